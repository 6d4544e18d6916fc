"""Simulated data for the programs in `workloads/`: each name has a generator and its size."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Data = dict[str, Any]

random = np.random.default_rng(1)


def normal(*shape: int) -> Array:
    return random.normal(size=shape).round(3)


def coins(log_odds: Array) -> Array:
    return np.asarray(random.binomial(1, 1 / (1 + np.exp(-log_odds))))


def design(n: int, k: int) -> tuple[Data, Array]:
    x = normal(n, k)
    return {"N": n, "K": k, "X": x}, x @ normal(k) / k**0.5


def logistic(k: int) -> Callable[[int], Data]:
    def make(n: int) -> Data:
        data, predictor = design(n, k)
        return data | {"H": 50, "y": coins(predictor)}

    return make


def categories(n: int) -> Data:
    data, _ = design(n, 20)
    return data | {
        "C": 20,
        "y": (0.3 * data["X"] @ normal(20, 20) + random.gumbel(size=(n, 20))).argmax(1) + 1,
    }


def ordinal(n: int) -> Data:
    data, predictor = design(n, 10)
    return data | {
        "C": 7,
        "y": np.digitize(predictor + random.logistic(size=n), [-2, -1, 0, 0.5, 1, 2]) + 1,
    }


def curve(n: int) -> Data:
    x = np.sort(random.uniform(-5, 5, n)).round(5)
    return {
        "N": n,
        "x": x,
        "y": np.sin(x) + 0.3 * normal(n),
        "k": random.poisson(np.exp(np.sin(x))),
    }


def multivariate(n: int) -> Data:
    x = normal(n, 5)
    return {
        "N": n,
        "D": 10,
        "K": 5,
        "x": x,
        "y": (x @ normal(5, 10) + normal(n, 10) + normal(n, 1)).round(3),
    }


def many_groups(n: int) -> Data:
    g, x = random.integers(0, n // 5, n), normal(n)
    return {
        "N": n,
        "J": n // 5,
        "g": g + 1,
        "x": x,
        "y": (normal(n // 5)[g] + x + normal(n)).round(3),
    }


def crossed(n: int) -> Data:
    a, b = normal(n // 100), normal(n // 1000)
    j, k = random.integers(0, len(a), n), random.integers(0, len(b), n)
    return {"N": n, "J": len(a), "K": len(b), "j": j + 1, "k": k + 1, "y": coins(a[j] + b[k])}


def returns(n: int) -> Data:
    y, variance = np.zeros(n), 1.0
    for t in range(1, n):
        variance = 0.1 + 0.2 * y[t - 1] ** 2 + 0.7 * variance
        y[t] = variance**0.5 * random.normal()
    return {"T": n, "y": y.round(4)}


def regimes(n: int) -> Data:
    return {
        "T": n,
        "K": 10,
        "y": (2 * np.repeat(random.integers(0, 10, n // 10), 10) - 9 + normal(n) / 2).round(3),
    }


def subjects(n: int) -> Data:
    ts = np.arange(1.0, 11)
    return {
        "J": n,
        "T": 10,
        "ts": ts,
        "y": (10 * (np.exp(-0.15 * ts) - np.exp(-ts)) + 0.3 * normal(n, 10)).round(3),
    }


def counts(n: int) -> Data:
    x = normal(n)
    return {"N": n, "x": x, "y": random.poisson(np.exp(1 + 0.3 * x))}


def factorisation(n: int) -> Data:
    j, k = n // 100, n // 60
    return {
        "N": n,
        "J": j,
        "K": k,
        "D": 10,
        "j": random.integers(1, j + 1, n),
        "k": random.integers(1, k + 1, n),
        "y": normal(n),
    }


def censored(n: int) -> Data:
    return {
        "N": n,
        "x": normal(n),
        "t": random.gamma(2, 0.5, n).round(3) + 0.001,
        "c": random.binomial(1, 0.4, n),
    }


def moves(n: int) -> Data:
    return {
        "N": n,
        "S": 4,
        "dt": random.uniform(0.1, 2, n).round(3),
        "a": random.integers(1, 5, n),
        "b": random.integers(1, 5, n),
    }


DATA: dict[str, tuple[Callable[[int], Data], int]] = {
    "categories": (categories, 5000),
    "censored_gamma": (censored, 5000),
    "crossed": (crossed, 500_000),
    "factorisation": (factorisation, 10_000),
    "gp": (curve, 500),
    "hidden_markov": (regimes, 2000),
    "kalman": (lambda n: {"T": n, "D": 6, "M": 3, "y": normal(n, 3), "H": normal(3, 6)}, 500),
    "latent_gp": (curve, 300),
    "many_groups": (many_groups, 100_000),
    "multi_state": (moves, 500),
    "multivariate_rows": (multivariate, 5000),
    "network": (logistic(20), 2000),
    "ode_subjects": (subjects, 200),
    "one_newton_loop": (counts, 10_000),
    "ordinal": (ordinal, 50_000),
    "risk_sets": (lambda n: design(n, 5)[0], 1000),
    "series": (counts, 500),
    "stiff_subjects": (subjects, 50),
    "volatility": (returns, 10_000),
    "wide_logistic": (logistic(300), 10_000),
}
