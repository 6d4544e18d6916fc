"""What is measured of hmcc and of each peer alike."""

from dataclasses import dataclass

import arviz
import numpy as np

from .simulate import Array

CHAINS = 4


class NoAnswer(Exception):
    """Why a program gave no figure for a model."""


@dataclass(frozen=True)
class Gradient:
    seconds: float
    compile_seconds: float
    values: list[float]
    """The gradient at the first point."""


@dataclass(frozen=True)
class Settings:
    seed: int
    threads: int
    seconds: int
    """How long one sampler may take for one model."""


@dataclass(frozen=True)
class Fit:
    seconds: float
    """From source text to draws."""
    gradients: int
    """Those of warmup too."""
    ess: float

    @property
    def ess_per_second(self) -> float:
        return self.ess / self.seconds

    @property
    def ess_per_gradient(self) -> float:
        return self.ess / self.gradients


def least_ess(variables: list[Array]) -> float:
    """ArviZ's least bulk or tail ESS over all that varies. Each array starts (chains, draws)."""
    columns = np.concatenate([one.reshape(*one.shape[:2], -1) for one in variables], axis=2)
    varying = [column for column in np.moveaxis(columns, 2, 0) if np.ptp(column) > 1e-12]
    each = (arviz.ess(column, method=method) for column in varying for method in ("bulk", "tail"))
    return float(min(each, default=1))
