"""A program with its simulator and log density, and the terms that those densities share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

Values = dict[str, Any]
Rng = np.random.Generator


@dataclass(frozen=True)
class Model:
    """A program, the generative process that it states, and what it must exercise."""

    name: str
    source: str
    # Parameters from the prior, and data given them.
    simulate: Callable[[Rng], tuple[Values, Values]]
    # What `lp__` should be: with constants and Stan's Jacobians, and with any ints summed out.
    log_density: Callable[[Values, Values], float]
    # A phrase of `check --explain`, or what the sampler must do: "centred", "block", "refined",
    # "regions", "warps", "shelves" or "ladder".
    exercises: str | None = None


def normal(x: Any, location: Any, scale: Any) -> float:
    return float(np.sum(stats.norm.logpdf(x, location, scale)))


def log_normal(x: Any, location: float, scale: float) -> float:
    """A lognormal prior with the Jacobian of `<lower=0>`."""
    return normal(np.log(x), location, scale)


def half_normal(x: float, scale: float) -> float:
    """A half-normal prior with the Jacobian of `<lower=0>`."""
    return normal(x, 0, scale) + float(np.log(2 * x))


def beta(x: float, a: float, b: float) -> float:
    """A beta prior with the Jacobian of `<lower=0, upper=1>`."""
    return float(stats.beta.logpdf(x, a, b) + np.log(x * (1 - x)))
