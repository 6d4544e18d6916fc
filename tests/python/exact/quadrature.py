"""Independent draws from a posterior of up to three dimensions, by quadrature on a grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Rng = np.random.Generator
# It takes a column of values for each axis, and returns terms with a row for each point.
LogDensity = Callable[..., Sequence[Any]]

DRAWS = 100_000
# Along each axis, by the number of axes.
CELLS = {1: 20_000, 2: 250, 3: 80}
# The most that a marginal CDF may move from one grid to the next.
TOLERANCE = 0.002


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    logarithmic: bool = False
    # Whether the ends are the variable's own bounds. Otherwise they must have no mass.
    bounded: bool = False


def real(low: float, high: float) -> Axis:
    return Axis(low, high)


def positive(low: float, high: float) -> Axis:
    return Axis(np.log(low), np.log(high), logarithmic=True)


def bounded(low: float, high: float) -> Axis:
    return Axis(low, high, bounded=True)


def in_chunks(function: Callable[..., Array], *columns: Array) -> Array:
    """Applies a function to some thousands of rows at a time, to bound the memory."""
    starts = range(0, len(columns[0]), 4096)
    return np.concatenate([function(*(c[i : i + 4096] for c in columns)) for i in starts])


def values(axes: Sequence[Axis], coordinates: Sequence[Array]) -> list[Array]:
    pairs = zip(axes, coordinates, strict=True)
    return [(np.exp(u) if axis.logarithmic else u).reshape(-1, 1) for axis, u in pairs]


def masses(log_density: LogDensity, axes: Sequence[Axis], edges: Sequence[Array]) -> Array:
    """Each cell's probability, by the midpoint rule."""
    middles = np.meshgrid(*((e[1:] + e[:-1]) / 2 for e in edges), indexing="ij")
    widths = np.meshgrid(*(np.diff(e) for e in edges), indexing="ij")
    with np.errstate(all="ignore"):
        logs = in_chunks(
            lambda *point: sum(np.sum(term, axis=-1) for term in log_density(*point)),
            *values(axes, middles),
        ).reshape(middles[0].shape)
    for axis, middle, width in zip(axes, middles, widths, strict=True):
        logs += np.log(width) + middle * axis.logarithmic
    mass = np.exp(logs - logs.max())
    return mass / mass.sum()


def cumulative(mass: Array) -> Array:
    return np.append(0, mass.cumsum() / mass.sum())


def refined(edges: Array, marginal: Array) -> Array:
    """As many cells, narrower where the mass is."""
    width = np.diff(edges)
    weight = np.convolve(np.cbrt(marginal * width**2), [1, 2, 1], "same")
    share = 0.9 * cumulative(weight) + 0.1 * cumulative(width)
    return np.interp(np.linspace(0, 1, len(edges)), share, edges)


def sample(rng: Rng, log_density: LogDensity, *axes: Axis) -> list[Array]:
    """A column of draws for each axis. The grid is refined until the marginals settle."""
    edges = [np.linspace(axis.low, axis.high, CELLS[len(axes)] + 1) for axis in axes]
    before = [np.zeros_like(e) for e in edges]
    for _ in range(10):
        mass = masses(log_density, axes, edges)
        marginals = [
            np.moveaxis(mass, i, 0).reshape(len(mass), -1).sum(1) for i in range(mass.ndim)
        ]
        cdfs = [cumulative(marginal) for marginal in marginals]
        if np.max(np.abs(np.subtract(cdfs, before))) < TOLERANCE:
            break
        finer = [refined(*pair) for pair in zip(edges, marginals, strict=True)]
        before = [np.interp(*triple) for triple in zip(finer, edges, cdfs, strict=True)]
        edges = finer
    else:
        raise ArithmeticError("the quadrature did not settle")
    for axis, marginal in zip(axes, marginals, strict=True):
        if not axis.bounded and marginal[0] + marginal[-1] > 1e-4:
            raise ArithmeticError(f"{axis} cuts off some of the mass")
    cells = np.unravel_index(rng.choice(mass.size, DRAWS, p=mass.ravel()), mass.shape)
    return values(axes, [rng.uniform(e[i], e[i + 1]) for e, i in zip(edges, cells, strict=True)])


def choose(rng: Rng, log_weights: Array) -> NDArray[np.intp]:
    """For each row, an index drawn in proportion to the weights."""
    return np.argmax(log_weights + rng.gumbel(size=log_weights.shape), axis=-1)
