"""Whether ranks are uniform, by the whole of their empirical CDF.

The statistic is the least binomial tail probability of the count of ranks up to each value, as in
Säilynoja, Bürkner and Vehtari (arXiv:2103.10522). Its null distribution is simulated.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from .ranks import DRAWS

SIMULATIONS = 100_000


def least_tail(counts: NDArray[np.int64], total: int) -> NDArray[np.float64]:
    shares, all_counts = np.arange(1, DRAWS + 1)[:, None] / (DRAWS + 1), np.arange(total + 1)
    below = stats.binom.cdf(all_counts, total, shares)
    tails = np.minimum(below, stats.binom.sf(all_counts - 1, total, shares))
    return np.asarray(tails[np.arange(DRAWS), counts.cumsum(axis=-1)[..., :-1]].min(axis=-1))


@cache
def null(total: int) -> NDArray[np.float64]:
    even = np.full(DRAWS + 1, 1 / (DRAWS + 1))
    return least_tail(np.random.default_rng(0).multinomial(total, even, SIMULATIONS), total)


def p_value(ranks: Sequence[int]) -> float:
    """The ranks must be independent, so of different data sets."""
    found = least_tail(np.bincount(ranks, minlength=DRAWS + 1), len(ranks))
    return float(1 + np.sum(null(len(ranks)) <= found)) / (1 + SIMULATIONS)


def adjusted(p_values: Sequence[float]) -> float:
    """Bonferroni's p-value of the least, which holds for dependent quantities too."""
    return min(1.0, min(p_values) * len(p_values))
