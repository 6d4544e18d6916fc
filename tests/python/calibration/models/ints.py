"""Models with int parameters. Their log densities sum over every combination of the ints."""

import itertools

import numpy as np
from scipy import special, stats

from ..model import Model, Rng, Values, beta, log_normal, normal

# A row for each change point, which says of each time whether it is late.
IS_LATE = (np.arange(1, 13) >= np.arange(2, 13)[:, None]).astype(int)


def change(rng: Rng) -> tuple[Values, Values]:
    rate, at = rng.lognormal(3, 0.5, 2), rng.integers(2, 13)
    return {"rate": rate, "change": at}, {"y": rng.poisson(rate[IS_LATE[at - 2]])}


CHANGE = Model(
    "change",
    """data { array[12] int y; }
    parameters { vector<lower=0>[2] rate; int<lower=2, upper=12> change; }
    model {
      rate ~ lognormal(3, 0.5);
      change ~ discrete_range(2, 12);
      for (t in 1:12) y[t] ~ poisson(rate[1 + (t >= change)]);
    }""",
    change,
    lambda p, d: (
        log_normal(p["rate"], 3, 0.5)
        + special.logsumexp(stats.poisson.logpmf(d["y"], p["rate"][IS_LATE]).sum(1), b=1 / 11)
    ),
)

PATHS = np.array(list(itertools.product([0, 1], repeat=6)))


def hidden(rng: Rng) -> tuple[Values, Values]:
    stay, gap = rng.beta(4, 2), rng.lognormal(0.5, 0.5)
    state = np.cumsum([rng.integers(2), *(rng.random(5) > stay)]) % 2
    return {"stay": stay, "gap": gap, "state": state}, {"y": rng.normal(gap * state, 1)}


def hidden_density(p: Values, d: Values) -> float:
    moves = np.log(np.where(np.diff(PATHS), 1 - p["stay"], p["stay"])).sum(1)
    paths = np.log(0.5) + moves + stats.norm.logpdf(d["y"], p["gap"] * PATHS).sum(1)
    return beta(p["stay"], 4, 2) + log_normal(p["gap"], 0.5, 0.5) + special.logsumexp(paths)


HIDDEN = Model(
    "hidden",
    """data { vector[6] y; }
    parameters {
      real<lower=0, upper=1> stay; real<lower=0> gap; array[6] int<lower=0, upper=1> state;
    }
    model {
      stay ~ beta(4, 2);
      gap ~ lognormal(0.5, 0.5);
      state[1] ~ bernoulli(0.5);
      for (t in 2:6) state[t] ~ bernoulli(state[t - 1] ? stay : 1 - stay);
      y ~ normal(gap * to_vector(state), 1);
    }""",
    hidden,
    hidden_density,
)

SUBSETS = np.array(list(itertools.product([0, 1], repeat=2)))


def selection(rng: Rng) -> tuple[Values, Values]:
    b, used, x = rng.normal(0, 2, 2), rng.integers(0, 2, 2), rng.normal(0, 1, (10, 2))
    return {"b": b, "used": used}, {"x": x, "y": rng.normal(x @ (b * used), 1)}


SELECTION = Model(
    "selection",
    """data { matrix[10, 2] x; vector[10] y; }
    parameters { vector[2] b; array[2] int<lower=0, upper=1> used; }
    model {
      b ~ normal(0, 2);
      used ~ bernoulli(0.5);
      y ~ normal(x * (b .* to_vector(used)), 1);
    }""",
    selection,
    lambda p, d: (
        normal(p["b"], 0, 2)
        + special.logsumexp([normal(d["y"], d["x"] @ (p["b"] * one), 1) for one in SUBSETS], b=0.25)
    ),
)

MODELS = [CHANGE, HIDDEN, SELECTION]
