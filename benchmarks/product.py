"""Measures hmcc, through its command."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .cases import Case
from .figures import Fit, Gradient, NoAnswer, Settings, least_ess
from .simulate import Array


def _call(hmcc: Path, command: str, case: Case, *words: object, limit: int | None = None) -> Any:
    line = [str(word) for word in (hmcc, command, case.model, "--data", case.data, *words)]
    try:
        done = subprocess.run([*line, "--json"], capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"hmcc took over {limit} s") from None
    if done.returncode:
        raise RuntimeError(f"hmcc failed on {case.name}:\n{done.stderr}")
    return json.loads(done.stdout)


def dimension(hmcc: Path, case: Case) -> int:
    return int(_call(hmcc, "check", case)["dimension"])


def gradient(hmcc: Path, case: Case, points: Array) -> Gradient:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "points.json")
        path.write_text(json.dumps({"points": points.tolist()}))
        result = _call(hmcc, "eval", case, "--at", path, "--time")
    if any(result["rejection"]):
        raise NoAnswer("the model rejects one of the points")
    return Gradient(result["nanoseconds"] / 1e9, result["compile_seconds"], result["gradient"][0])


def fit(hmcc: Path, case: Case, settings: Settings) -> tuple[Fit, str, list[str]]:
    """A run at the default settings, its verdict, and the names of the model's parameters."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        words = ["--seed", settings.seed, "--threads", settings.threads, "--output", folder]
        start = time.perf_counter()
        report = _call(hmcc, "run", case, *words, "--no-fail", limit=settings.seconds)
        seconds = time.perf_counter() - start
        variables = json.loads((folder / "run.json").read_text())["variables"]
        names = [
            one["name"] for one in variables if one["block"] == "parameters" and one["columns"]
        ]
        chains = [
            pd.read_csv(path, comment="#", usecols=lambda column: column.split(".")[0] in names)
            for path in sorted(folder.glob("chain-*.csv"))
        ]
    ess = least_ess([np.array(chains)])
    return Fit(seconds, sum(report["gradients"].values()), ess), report["verdict"]["trust"], names
