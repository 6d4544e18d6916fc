"""ArviZ gives the same leave-one-out figures and sensitivities from the same draws."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import arviz as az
import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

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


def leave_one_out(terms):
    """The terms are by chain, draw and observation. Each has its own r_eff, as in R's loo."""
    rows = []
    for one in np.moveaxis(terms, -1, 0):
        r_eff = az.ess(np.exp(one - one.max()), method="mean") / one.size
        weights, k = az.psislw(-one.ravel(), r_eff)
        lpd = logsumexp(one) - np.log(one.size)
        rows.append((logsumexp(weights + one.ravel()), k, r_eff, lpd))
    return dict(zip(["elpd_loo", "pareto_k", "r_eff", "lpd"], np.array(rows).T, strict=True))


def standard_error(terms):
    return np.sqrt(len(terms) * terms.var(ddof=1))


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
        terms = az.from_cmdstan(files, log_likelihood="log_lik").log_likelihood["log_lik"]
        fits[family] = leave_one_out(terms.values)

    for suffix in ["", "-sites"]:
        # Under the normal model the outlier's term is unreliable, and matters.
        said = hmcc("loo", *(name + suffix for name in fits), "--refits", 0, "--json", status=3)
        for ours, family in zip(
            json.loads(said.stdout)["runs"], ["student_t", "normal"], strict=True
        ):
            theirs = fits[family]
            for key in ["elpd_loo", "pareto_k", "r_eff"]:
                assert ours["pointwise"][key] == pytest.approx(theirs[key], abs=1e-6)
            each, gaps = theirs["elpd_loo"], theirs["elpd_loo"] - fits["student_t"]["elpd_loo"]
            totals = {
                "elpd_loo": each.sum(),
                "se": standard_error(each),
                "p_loo": (theirs["lpd"] - each).sum(),
                "elpd_diff": gaps.sum(),
                "se_diff": standard_error(gaps),
                "k_threshold": min(0.7, 1 - 1 / np.log10(ours["draws"])),
            }
            assert {key: ours[key] for key in totals} == pytest.approx(totals, abs=1e-6)
            assert ours["run"] == family + suffix
            assert (ours["unreliable"] > 0) == (family == "normal")


def test_arviz_finds_the_same_sensitivities(hmcc, tmp_path):
    random = np.random.default_rng(2)
    x = random.normal(size=25)
    y = 30 + 2 * x + random.normal(size=25)
    (tmp_path / "d.json").write_text(json.dumps({"N": 25, "x": x.tolist(), "y": y.tolist()}))
    program = (PROGRAM + LOG_LIK).replace("FAMILY", "normal").replace("SHAPE", "")
    (tmp_path / "m.hmc").write_text(program)
    hmcc("run", "m.hmc", "--data", "d.json", "--seed", 1, "-o", "fit")
    files = sorted(str(path) for path in (tmp_path / "fit").glob("chain-*.csv"))
    fit = az.from_cmdstan(files, log_likelihood="log_lik")
    a, b, s = (fit.posterior[name].values for name in "abs")
    prior = stats.norm.logpdf(a, 0, 5) + stats.norm.logpdf(b, 0, 5) + stats.expon.logpdf(s)
    fit.add_groups(log_prior={"all": prior})

    rows = json.loads(hmcc("sensitivity", "fit", "--json").stdout)["rows"]
    assert [row["name"] for row in rows] == ["a", "b", "s"]
    for part in ["prior", "likelihood"]:
        theirs = az.psens(fit, component=part)
        for row in rows:
            assert row[part] == pytest.approx(float(theirs[row["name"]]), rel=0.02, abs=0.002)
