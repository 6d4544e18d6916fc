"""A program with its data and exact draws."""

import json
import textwrap
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .quadrature import Rng

Values = dict[str, Any]
# The data, and independent draws of some columns from the posterior given those data.
Solution = tuple[Values, Values]


@dataclass(frozen=True)
class Case:
    name: str
    source: str
    options: tuple[str, ...]
    solve: Callable[[Rng], Solution]

    def prepare(self, folder: Path) -> tuple[Path, Values]:
        """Writes the program with its data beside it. Returns its path and the exact draws."""
        data, draws = self.solve(np.random.default_rng(zlib.crc32(self.name.encode())))
        program = folder / f"{self.name}.hmc"
        program.write_text(self.source)
        lists = {name: np.asarray(value).tolist() for name, value in data.items()}
        program.with_suffix(".data.json").write_text(json.dumps(lists))
        return program, {name: np.ravel(column) for name, column in draws.items()}


def case(source: str, *options: str) -> Callable[[Callable[[Rng], Solution]], Case]:
    """Makes a case of a program and the function that solves it."""
    return lambda solve: Case(solve.__name__, textwrap.dedent(source), options, solve)
