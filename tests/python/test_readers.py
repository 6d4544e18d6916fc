"""ArviZ and CmdStanPy open our runs, and ArviZ agrees with our diagnostics."""

import json
from pathlib import Path

import arviz
import cmdstanpy
import numpy as np
import pytest
from conftest import Command

MODEL = """
data { vector[4] y; }
parameters { real mu; real<lower=0> tau; vector[4] theta; }
model { mu ~ normal(0, 5); tau ~ cauchy(0, 5); theta ~ normal(mu, tau); y ~ normal(theta, 10); }
generated quantities { matrix[2, 2] m = [[mu, tau], [theta[1], normal_rng(mu, 1)]]; }
"""
RUN = "run m.hmc --set y=[28,8,-3,7] --seed 1 --no-fail -o r"

# For each way to make a run: its commands, and the draws that each chain keeps.
WAYS = {
    "plain": ([RUN], 1000),
    "extended": ([f"{RUN} --draws 300", "resume r --draws 701 --no-fail"], 701),
    "thinned": (
        [f"{RUN} --thin 3 --save-warmup --draws 500", "resume r --draws 1000 --no-fail"],
        334,
    ),
    "metropolis": ([f"{RUN} --sampler metropolis --draws 2000"], 2000),
    "killed": ([RUN, "kill", "resume r --no-fail"], 1000),
}


def kill(folder: Path) -> None:
    """Leaves a folder as `kill -9` does: with no outcome, and files that end within a row."""
    (folder / "outcome.json").unlink()
    for path in folder.glob("chain-?.csv"):
        path.write_bytes(path.read_bytes()[:50_001])


@pytest.fixture(params=WAYS)
def length(request: pytest.FixtureRequest, hmcc: Command) -> int:
    """Makes a run in `r`, and returns the length of its chains."""
    (hmcc.folder / "m.hmc").write_text(MODEL)
    lines, length = WAYS[request.param]
    for line in lines:
        if line == "kill":
            kill(hmcc.folder / "r")
        else:
            hmcc(*line.split())
    return length


def summary(hmcc: Command) -> dict[str, dict[str, float]]:
    report = json.loads(hmcc("summary", "r", "--all", "--json", "--no-fail").stdout)
    return {row["name"]: row for row in report["summary"]}


def test_arviz_agrees(hmcc: Command, length: int) -> None:
    data, ours = arviz.from_cmdstan(str(hmcc.folder / "r/chain-*.csv")), summary(hmcc)
    assert data.posterior["m"].shape == (4, length, 2, 2)
    assert data.sample_stats["diverging"].shape == (4, length)
    columns = {
        "lp__": data.sample_stats["lp"].values,
        "tau": data.posterior["tau"].values,
        "theta[2]": data.posterior["theta"].values[..., 1],
        "m[2,1]": data.posterior["m"].values[..., 1, 0],
        "m[2,2]": data.posterior["m"].values[..., 1, 1],
    }
    for name, draws in columns.items():
        theirs = {
            "mean": draws.mean(),
            "sd": draws.std(ddof=1),
            "q5": np.quantile(draws, 0.05),
            "rhat": arviz.rhat(draws),
            "ess_bulk": arviz.ess(draws, method="bulk"),
            "ess_tail": arviz.ess(draws, method="tail"),
            "mcse": float(np.squeeze(arviz.mcse(draws, method="mean"))),
        }
        assert {key: ours[name][key] for key in theirs} == pytest.approx(theirs, rel=1e-8), name


def test_cmdstanpy_opens_it(hmcc: Command, length: int) -> None:
    fit = cmdstanpy.from_output_files(str(hmcc.folder / "r"))
    assert fit.draws().shape == (length, 4, 7 + 10)
    assert fit.stan_variable("m")[:, 0, 1].mean() == pytest.approx(summary(hmcc)["tau"]["mean"])


def test_both_open_a_run_that_chose_its_own_length(hmcc: Command) -> None:
    (hmcc.folder / "m.hmc").write_text(MODEL)
    length = json.loads(hmcc(*RUN.split(), "--until-ess", 3000, "--json").stdout)["draws"]
    posterior = arviz.from_cmdstan(str(hmcc.folder / "r/chain-*.csv")).posterior
    assert cmdstanpy.from_output_files(str(hmcc.folder / "r")).draws().shape[0] == length
    assert posterior["tau"].shape == (4, length)
    assert min(arviz.ess(posterior["tau"].values, method=m) for m in ("bulk", "tail")) >= 3000


def test_both_open_a_simulation(hmcc: Command) -> None:
    (hmcc.folder / "m.hmc").write_text("generated quantities { real y = normal_rng(5, 1); }")
    hmcc("run", "m.hmc", "--seed", 1, "--draws", 100, "-o", "r")
    hmcc("resume", "r", "--draws", 500)
    assert cmdstanpy.from_output_files(str(hmcc.folder / "r")).stan_variable("y").shape == (2000,)
    y = arviz.from_cmdstan(str(hmcc.folder / "r/chain-*.csv")).posterior["y"].values
    assert y.shape == (4, 500)
    assert y.mean() == pytest.approx(5, abs=0.1)
