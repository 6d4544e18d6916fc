"""A normal linear model given its scales, whose coefficients integrate out in closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .quadrature import Array, Rng, in_chunks


@dataclass(frozen=True)
class Linear:
    """`b ~ normal(0, prior)` and `y ~ normal(x * b, noise)`."""

    y: Array
    # From columns of the other parameters to `x`, `prior` and `noise`. Each may have a first
    # dimension that runs over the points.
    given: Callable[..., tuple[Any, Any, Any]]

    def solve(self, *others: Array) -> tuple[Array, Array, Array, Array]:
        """The prior's scales; the mean and the precision's factor of `b / prior`; the evidence."""
        x, prior, noise = self.given(*others)
        prior = np.broadcast_to(prior, (len(others[0]), x.shape[-1]))
        noise = np.broadcast_to(noise, (len(others[0]), len(self.y)))
        design, y = x * prior[:, None, :] / noise[:, :, None], (self.y / noise)[:, :, None]
        precision = design.mT @ design + np.eye(x.shape[-1])
        factor, mean = np.linalg.cholesky(precision), np.linalg.solve(precision, design.mT @ y)
        squares = np.sum((y - design @ mean) ** 2, axis=1) + np.sum(mean**2, axis=1)
        volume = np.log(noise).sum(1) + np.log(np.linalg.diagonal(factor)).sum(1)
        return prior, mean, factor, -squares / 2 - volume[:, None]

    def log_marginal(self, *others: Array) -> Array:
        return self.solve(*others)[3]

    def coefficients(self, rng: Rng, *others: Array) -> Array:
        """A draw of `b` for each draw of the other parameters, with a row for each coefficient."""

        def draw(*chunk: Array) -> Array:
            prior, mean, factor, _ = self.solve(*chunk)
            return prior * (mean + np.linalg.solve(factor.mT, rng.normal(size=mean.shape)))[..., 0]

        return in_chunks(draw, *others).T


def side_by_side(*parts: Any) -> Array:
    """Joins numbers and arrays along their last dimension, broadcasting the others."""
    arrays = [np.atleast_1d(part) for part in parts]
    shape = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
    return np.concatenate([np.broadcast_to(a, (*shape, a.shape[-1])) for a in arrays], axis=-1)
