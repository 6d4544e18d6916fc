"""Models whose posteriors mostly have several modes, of unequal mass."""

import numpy as np
from scipy import stats

from ..model import Model, Rng, Values, beta, log_normal, normal


def mirror(rng: Rng) -> tuple[Values, Values]:
    x, sigma = rng.normal(30, 100), rng.lognormal(0, 0.5)
    return {"x": x, "sigma": sigma}, {"y": rng.normal(abs(x), sigma, 6)}


MIRROR = Model(
    "mirror",
    """data { vector[6] y; }
    parameters { real x; real<lower=0> sigma; }
    model {
      x ~ normal(30, 100);
      sigma ~ lognormal(0, 0.5);
      y ~ normal(abs(x), sigma);
    }""",
    mirror,
    lambda p, d: (
        normal(p["x"], 30, 100)
        + log_normal(p["sigma"], 0, 0.5)
        + normal(d["y"], abs(p["x"]), p["sigma"])
    ),
    "regions",
)


def labels(rng: Rng) -> tuple[Values, Values]:
    mu, share = rng.normal([160, 175], 25), rng.beta(3, 4)
    y = rng.normal(np.where(rng.random(12) < share, mu[0], mu[1]), 3)
    return {"mu": mu, "share": share}, {"y": y}


LABELS = Model(
    "labels",
    """data { vector[12] y; }
    parameters { vector[2] mu; real<lower=0, upper=1> share; }
    model {
      mu ~ normal([160, 175], 25);
      share ~ beta(3, 4);
      for (v in y) target += log_mix(share, normal_lpdf(v | mu[1], 3), normal_lpdf(v | mu[2], 3));
    }""",
    labels,
    lambda p, d: (
        normal(p["mu"], [160, 175], 25)
        + beta(p["share"], 3, 4)
        + np.log(stats.norm.pdf(d["y"][:, None], p["mu"], 3) @ [p["share"], 1 - p["share"]]).sum()
    ),
    "regions",
)

TIME = np.array([1.0, 2.1, 2.9, 4.0, 6.1, 7.0])


def aliases(rng: Rng) -> tuple[Values, Values]:
    frequency, height = 10 * rng.random(), rng.lognormal(0, 0.3)
    y = rng.normal(height * np.sin(frequency * TIME), 0.4)
    return {"frequency": frequency, "height": height}, {"time": TIME, "y": y}


ALIASES = Model(
    "aliases",
    """data { vector[6] time; vector[6] y; }
    parameters { real<lower=0, upper=10> frequency; real<lower=0> height; }
    model {
      frequency ~ uniform(0, 10);
      height ~ lognormal(0, 0.3);
      y ~ normal(height * sin(frequency * time), 0.4);
    }""",
    aliases,
    lambda p, d: (
        beta(p["frequency"] / 10, 1, 1)
        + log_normal(p["height"], 0, 0.3)
        + normal(d["y"], p["height"] * np.sin(p["frequency"] * TIME), 0.4)
    ),
    "regions",
)


def spikes(rng: Rng) -> tuple[Values, Values]:
    b = rng.normal(0, rng.choice([0.01, 1], 2))
    return {"b": b}, {"y": rng.normal(b, 0.5)}


SPIKES = Model(
    "spikes",
    """data { vector[2] y; }
    parameters { vector[2] b; }
    model {
      for (v in b) target += log_mix(0.5, normal_lpdf(v | 0, 1), normal_lpdf(v | 0, 0.01));
      y ~ normal(b, 0.5);
    }""",
    spikes,
    lambda p, d: (
        np.log(stats.norm.pdf(p["b"][:, None], 0, [0.01, 1]).mean(axis=1)).sum()
        + normal(d["y"], p["b"], 0.5)
    ),
    "ladder",
)

MODELS = [MIRROR, LABELS, ALIASES, SPIKES]
