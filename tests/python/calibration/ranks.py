"""Runs the command on simulated data sets, and ranks the truth among its draws."""

import json
import subprocess
import tempfile
import zlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .model import Model, Rng, Values

# One draw in 40 of the default 4,000 is ranked against, so those are all but independent.
THINNING = 40
DRAWS = 99
# What warmup may add to a run, as `adaptation.json` names them.
MOVES = ("warps", "shelves", "ladder")


@dataclass
class Calibration:
    """What one model's runs gave. Every run counts, whatever its verdict."""

    ranks: dict[str, list[int]] = field(default_factory=dict)
    # For each run: its least bulk ESS, and its share of transitions with a finely split step.
    ess: list[float] = field(default_factory=list)
    refined: list[float] = field(default_factory=list)
    # Counts of runs.
    centred: int = 0
    blocks: int = 0
    jumped: int = 0
    moves: Counter[str] = field(default_factory=Counter)
    diverged: int = 0
    untrusted: int = 0
    # The most that `lp__` differed from the model's own log density, at one draw of each run.
    density_error: float = 0.0
    explanation: str = ""

    def exercises(self, feature: str | None) -> bool:
        if feature == "centred":
            return self.centred > len(self.ess) / 2
        if feature == "block":
            return self.blocks > len(self.ess) / 2
        if feature == "regions":
            return self.jumped > len(self.ess) / 4
        if feature in MOVES:
            return self.moves[feature] > len(self.ess) / 10
        if feature == "refined":
            return bool(np.mean(self.refined) > 0.002)
        return feature is None or feature in self.explanation


def columns(name: str, shape: tuple[int, ...]) -> list[str]:
    return [".".join([name, *(str(i + 1) for i in index)]) for index in np.ndindex(shape)]


def thinned_draws(run: Path) -> Values:
    rows = []
    for chain in sorted(run.glob("chain-*.csv")):
        header, *lines = (line for line in chain.read_text().splitlines() if line[0] != "#")
        rows += [line.split(",") for line in lines[THINNING - 1 :: THINNING]]
    return dict(zip(header.split(","), np.array(rows[:DRAWS], dtype=float).T, strict=True))


def finely_split(run: Path) -> float:
    """The share of transitions with more leapfrog steps than a few halved steps could explain.

    Any model has a step halved now and then. Only a funnel has them split much further.
    """
    rows = [
        line.split(",", 5)[3:5]
        for chain in run.glob("chain-*.csv")
        for line in chain.read_text().splitlines()
        if not line.startswith(("#", "lp__"))
    ]
    depth, steps = np.array(rows, dtype=float).T
    return float(np.mean(steps > 4 * 2**depth + 8))


def calibrate(hmcc: str, model: Model, data_sets: int, seed: int) -> Calibration:
    result = Calibration()
    for index in range(data_sets):
        rng = np.random.default_rng([seed, zlib.crc32(model.name.encode()), index])
        truth, data = model.simulate(rng)
        with tempfile.TemporaryDirectory() as folder:
            source, run = Path(folder, "m.hmc"), Path(folder, "run")
            source.write_text(model.source)
            lists = {name: np.asarray(value).tolist() for name, value in data.items()}
            source.with_suffix(".data.json").write_text(json.dumps(lists))
            if index == 0:
                check = [hmcc, "check", str(source), "--explain", "--json"]
                lines = json.loads(subprocess.check_output(check))["explanation"]
                result.explanation = "\n".join(lines)
            options = ["--seed", str(rng.integers(2**31)), "--threads", "1", "--output", str(run)]
            command = [hmcc, "run", str(source), *options, "--draws", "1000", "--json"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode not in (0, 3):
                raise RuntimeError(f"{model.name}, data set {index}: {done.stderr}")
            count(result, json.loads(done.stdout), run)
            rank(result, model, truth, data, thinned_draws(run), rng)
    return result


def count(result: Calibration, report: Values, run: Path) -> None:
    sizes = [float(row["ess_bulk"]) for row in report["summary"]]
    result.ess.append(float(np.nanmin(sizes)))
    result.refined.append(finely_split(run))
    adaptation = json.loads((run / "adaptation.json").read_text())
    centring = adaptation["centring"]
    result.moves.update(move for move in MOVES if move in adaptation)
    result.centred += centring is not None
    result.blocks += "block" in (centring or {})
    result.jumped += any("jump between" in note for note in report["notes"])
    result.diverged += report["divergences"] > 0
    result.untrusted += report["verdict"]["trust"] == "untrusted"


def rank(
    result: Calibration, model: Model, truth: Values, data: Values, draws: Values, rng: Rng
) -> None:
    exact, first = {"lp__": model.log_density(truth, data)}, {}
    for name, value in truth.items():
        names = columns(name, np.shape(value))
        exact.update(zip(names, np.ravel(value), strict=True))
        first[name] = np.reshape([draws[column][0] for column in names], np.shape(value))
    error = abs(model.log_density(first, data) - draws["lp__"][0])
    result.density_error = float(np.maximum(result.density_error, error))
    for column, value in exact.items():
        # A Cholesky factor's first entry and upper triangle are the same in any draw and in truth.
        if not np.allclose(draws[column], value, rtol=1e-12, atol=0):
            # An int's truth takes a random place among the draws that equal it.
            below, tied = np.sum(draws[column] < value), np.sum(draws[column] == value)
            result.ranks.setdefault(column, []).append(int(below + rng.integers(tied + 1)))
