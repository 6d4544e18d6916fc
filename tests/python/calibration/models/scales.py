"""Models on raw scales far from zero, and with vague priors."""

import numpy as np
from scipy import special, stats

from ..model import Model, Rng, Values, beta, half_normal, log_normal, normal

YEAR = np.arange(2001.0, 2013)


def trend(rng: Rng) -> tuple[Values, Values]:
    a, b, sigma = rng.normal(0, 1e5), rng.normal(0, 100), rng.lognormal(2, 2)
    return {"a": a, "b": b, "sigma": sigma}, {"year": YEAR, "y": rng.normal(a + b * YEAR, sigma)}


TREND = Model(
    "trend",
    """data { vector[12] year; vector[12] y; }
    parameters { real a; real b; real<lower=0> sigma; }
    model {
      a ~ normal(0, 1e5);
      b ~ normal(0, 100);
      sigma ~ lognormal(2, 2);
      y ~ normal(a + b * year, sigma);
    }""",
    trend,
    lambda p, d: (
        normal(p["a"], 0, 1e5)
        + normal(p["b"], 0, 100)
        + log_normal(p["sigma"], 2, 2)
        + normal(d["y"], p["a"] + p["b"] * YEAR, p["sigma"])
    ),
)


def births(rng: Rng) -> tuple[Values, Values]:
    mu, tau, sigma = rng.normal(3400, 1000), abs(rng.normal(0, 300)), rng.lognormal(5, 1)
    theta = rng.normal(mu, tau, 6)
    y = rng.normal(theta, sigma, (3, 6))
    return {"mu": mu, "tau": tau, "sigma": sigma, "theta": theta}, {"y": y}


BIRTHS = Model(
    "births",
    """data { array[3] vector[6] y; }
    parameters { real mu; real<lower=0> tau; real<lower=0> sigma; vector[6] theta; }
    model {
      mu ~ normal(3400, 1000);
      tau ~ normal(0, 300) T[0, ];
      sigma ~ lognormal(5, 1);
      theta ~ normal(mu, tau);
      for (row in y) row ~ normal(theta, sigma);
    }""",
    births,
    lambda p, d: (
        normal(p["mu"], 3400, 1000)
        + half_normal(p["tau"], 300)
        + log_normal(p["sigma"], 5, 1)
        + normal(p["theta"], p["mu"], p["tau"])
        + normal(d["y"], p["theta"], p["sigma"])
    ),
    "centred",
)


def any_units(rng: Rng) -> tuple[Values, Values]:
    mu, sigma = 100 * rng.standard_cauchy(), rng.lognormal(0, 3)
    return {"mu": mu, "sigma": sigma}, {"y": rng.normal(mu, sigma, 5)}


ANY_UNITS = Model(
    "units",
    """data { vector[5] y; }
    parameters { real mu; real<lower=0> sigma; }
    model {
      mu ~ cauchy(0, 100);
      sigma ~ lognormal(0, 3);
      y ~ normal(mu, sigma);
    }""",
    any_units,
    lambda p, d: (
        stats.cauchy.logpdf(p["mu"], 0, 100)
        + log_normal(p["sigma"], 0, 3)
        + normal(d["y"], p["mu"], p["sigma"])
    ),
)

DOSE = np.linspace(-1, 2, 12)


def separation(rng: Rng) -> tuple[Values, Values]:
    a, b = rng.normal(0, 30, 2)
    return {"a": a, "b": b}, {"dose": DOSE, "y": rng.binomial(1, special.expit(a + b * DOSE))}


# Most data sets are separated, and the posterior is then a wedge cut from the prior.
SEPARATION = Model(
    "separation",
    """data { vector[12] dose; array[12] int y; }
    parameters { real a; real b; }
    model {
      a ~ normal(0, 30);
      b ~ normal(0, 30);
      y ~ bernoulli_logit(a + b * dose);
    }""",
    separation,
    lambda p, d: (
        normal([p["a"], p["b"]], 0, 30)
        + special.log_expit((2 * d["y"] - 1) * (p["a"] + p["b"] * DOSE)).sum()
    ),
)


def rates(rng: Rng) -> tuple[Values, Values]:
    mean, kappa = rng.beta(6, 6), rng.lognormal(5, 1.5)
    theta = rng.beta(2 + mean * kappa, 2 + (1 - mean) * kappa, 5)
    return {"mean": mean, "kappa": kappa, "theta": theta}, {"y": rng.binomial(40, theta)}


RATES = Model(
    "rates",
    """data { array[5] int y; }
    parameters {
      real<lower=0, upper=1> mean; real<lower=0> kappa; vector<lower=0, upper=1>[5] theta;
    }
    model {
      mean ~ beta(6, 6);
      kappa ~ lognormal(5, 1.5);
      theta ~ beta(2 + mean * kappa, 2 + (1 - mean) * kappa);
      y ~ binomial(40, theta);
    }""",
    rates,
    lambda p, d: (
        beta(p["mean"], 6, 6)
        + log_normal(p["kappa"], 5, 1.5)
        + sum(
            beta(theta, 2 + p["mean"] * p["kappa"], 2 + (1 - p["mean"]) * p["kappa"])
            for theta in p["theta"]
        )
        + stats.binom.logpmf(d["y"], 40, p["theta"]).sum()
    ),
    "centred",
)


def components(rng: Rng) -> tuple[Values, Values]:
    between, within = abs(rng.normal(0, 1)), abs(rng.normal(0, 3))
    y = rng.normal(0, np.hypot(1, [[between], [within]]), (2, 12))
    return {"between": between, "within": within}, {"y": y}


COMPONENTS = Model(
    "components",
    """data { array[2] vector[12] y; }
    parameters { real<lower=0> between, within; }
    model {
      between ~ normal(0, 1) T[0, ];
      within ~ normal(0, 3) T[0, ];
      y[1] ~ normal(0, hypot(1, between));
      y[2] ~ normal(0, hypot(1, within));
    }""",
    components,
    lambda p, d: (
        half_normal(p["between"], 1)
        + half_normal(p["within"], 3)
        + normal(d["y"], 0, np.hypot(1, [[p["between"]], [p["within"]]]))
    ),
    "warps",
)


def shelf(rng: Rng) -> tuple[Values, Values]:
    tau = rng.lognormal(0, rng.choice([0.5, 8], p=[0.97, 0.03]))
    return {"tau": tau}, {"y": rng.normal(0, np.hypot(1, tau), 5)}


SHELF = Model(
    "shelf",
    """data { vector[5] y; }
    parameters { real<lower=0> tau; }
    model {
      target += log_mix(0.97, lognormal_lpdf(tau | 0, 0.5), lognormal_lpdf(tau | 0, 8));
      y ~ normal(0, hypot(1, tau));
    }""",
    shelf,
    lambda p, d: (
        np.log(stats.norm.pdf(np.log(p["tau"]), 0, [0.5, 8]) @ [0.97, 0.03])
        + normal(d["y"], 0, np.hypot(1, p["tau"]))
    ),
    "shelves",
)

MODELS = [TREND, BIRTHS, ANY_UNITS, SEPARATION, RATES, COMPONENTS, SHELF]
