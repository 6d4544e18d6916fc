"""Compares a run's draws with exact ones, by the share that lies below each of some quantiles."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .case import Values
from .quadrature import DRAWS, Array

LEVELS = [0.025, 0.1, 0.3, 0.5, 0.7, 0.9, 0.975]
# In standard errors. The whole suite makes some 20,000 comparisons.
LIMIT = 5
AS_IN_CSV = str.maketrans("[,", "..", "]")


@dataclass(frozen=True)
class Event:
    """That a column is at most some value, and the exact probability of that."""

    column: str
    value: float
    probability: float

    def describe(self, share: float) -> str:
        return f"P({self.column} <= {self.value:.6g}) is {self.probability:.3f}, not {share:.3f}"


@dataclass(frozen=True)
class Run:
    seed: int
    trust: str
    checks: list[str]
    # For each event: its share of the draws, and the effective size that the run claims.
    shares: Array
    sizes: Array


def events(exact: Values) -> list[Event]:
    """Those that are nearly certain, as ties can make them, have no normal error."""
    found = [
        Event(column, value, float(np.mean(draws <= value)))
        for column, draws in exact.items()
        for value in np.unique(np.quantile(draws, LEVELS, method="lower"))
    ]
    return [event for event in found if event.probability < 0.98]


def read_draws(folder: Path) -> Values:
    rows = []
    for chain in folder.glob("chain-*.csv"):
        header, *lines = (line for line in chain.read_text().splitlines() if line[0] != "#")
        rows += lines
    return dict(zip(header.split(","), np.loadtxt(rows, delimiter=",").T, strict=True))


def run(command: Sequence[str], seed: int, asked: Sequence[Event]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--seed", str(seed), "--threads", "1", "--output", f"{folder}/run", "--json"]
        done = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
        if done.returncode not in (0, 3):
            raise RuntimeError(f"{' '.join(command)}, seed {seed}: {done.stderr}")
        report, draws = json.loads(done.stdout), read_draws(Path(folder, "run"))
    count = len(draws["lp__"])
    claimed = {
        row["name"].translate(AS_IN_CSV): min(count, float(row["ess_bulk"]), float(row["ess_tail"]))
        for row in report["summary"]
    }
    return Run(
        seed,
        report["verdict"]["trust"],
        [finding["check"] for finding in report["verdict"]["findings"]],
        np.array([np.mean(draws[event.column] <= event.value) for event in asked]),
        np.array([claimed[event.column] for event in asked]),
    )


def worst_error(runs: Sequence[Run], asked: Sequence[Event]) -> tuple[float, str]:
    """The greatest error of these runs together, in standard errors, and what it is."""
    exact = np.array([event.probability for event in asked])
    shares = np.mean([one.shares for one in runs], axis=0)
    inverse_size = np.mean([1 / one.sizes for one in runs], axis=0) / len(runs) + 1 / DRAWS
    # The arcsine gives a share of n draws the variance 1 / 4n, whatever the probability.
    errors = 2 * np.abs(np.arcsin(shares**0.5) - np.arcsin(exact**0.5)) / inverse_size**0.5
    worst = int(np.argmax(errors))
    return float(errors[worst]), asked[worst].describe(shares[worst])
