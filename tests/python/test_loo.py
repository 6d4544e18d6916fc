"""ArviZ gives the same leave-one-out figures from the same draws."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import arviz as az
import numpy as np
import pytest

PROGRAM = """
data { int N; vector[N] x, y; }
parameters { real a, b; real<lower=0> s; }
transformed parameters { real slope = b / s; }
model { a ~ normal(0, 5); b ~ normal(0, 5); s ~ exponential(1); y ~ FAMILY(SHAPE a + b * x, s); }
"""
LOG_LIK = """
generated quantities {
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = FAMILY_lpdf(y[n] | SHAPE a + b * x[n], s);
}
"""
FAMILIES = {"normal": "", "student_t": "3,"}

pytestmark = pytest.mark.filterwarnings("ignore:Estimated shape parameter")


@pytest.mark.parametrize("options", [(), ("--chains", 1), ("--draws", 901, "--thin", 3)])
def test_arviz_agrees(hmcc: Callable[..., Any], tmp_path: Path, options: tuple[object]) -> None:
    # Simulated data, with an outlier that gives the normal model a high Pareto k.
    random = np.random.default_rng(1)
    x = np.sort(random.normal(size=25))
    y = 1 + 2 * x + random.normal(size=25) + 15 * (x == x[-1])
    (tmp_path / "d.json").write_text(json.dumps({"N": 25, "x": x.tolist(), "y": y.tolist()}))
    fits = {}
    for family, shape in FAMILIES.items():
        # One seed gives both programs the same draws, and only one of them writes its terms.
        for name, text in [(family, PROGRAM + LOG_LIK), (f"{family}-sites", PROGRAM)]:
            (tmp_path / "m.hmc").write_text(text.replace("FAMILY", family).replace("SHAPE", shape))
            hmcc("run", "m.hmc", "--data", "d.json", "--seed", 1, "-o", name, *options)
        files = sorted(str(path) for path in (tmp_path / family).glob("chain-*.csv"))
        fits[family] = az.from_cmdstan(files, log_likelihood="log_lik")
    table = az.compare(fits, method="pseudo-BMA")

    for suffix in ["", "-sites"]:
        # Under the normal model the outlier's term is unreliable, and matters.
        said = hmcc("loo", *(name + suffix for name in fits), "--json", status=3)
        runs = json.loads(said.stdout)["runs"]
        assert [run["run"].removesuffix(suffix) for run in runs] == list(table.index)
        for ours, family in zip(runs, table.index, strict=True):
            theirs = az.loo(fits[family], pointwise=True)
            for key in ["elpd_loo", "se", "p_loo"]:
                assert ours[key] == pytest.approx(theirs[key], rel=1e-9)
            assert ours["pointwise"]["elpd_loo"] == pytest.approx(theirs.loo_i.values, rel=1e-9)
            assert ours["pointwise"]["pareto_k"] == pytest.approx(theirs.pareto_k.values, abs=1e-8)
            assert ours["k_threshold"] == pytest.approx(theirs.good_k)
            assert (ours["unreliable"] > 0) == theirs.warning == (family == "normal")
            assert -ours["elpd_diff"] == pytest.approx(table.elpd_diff[family], abs=1e-8)
            assert ours["se_diff"] == pytest.approx(table.dse[family], abs=1e-8)
            posterior = fits[family].posterior
            sizes = az.ess(posterior, method="mean").to_array().values
            r_eff = 1 if posterior.sizes["chain"] == 1 else sizes.mean() / ours["draws"]
            assert ours["r_eff"] == pytest.approx(r_eff, rel=1e-6)
