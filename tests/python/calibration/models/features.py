"""Tidy models, each of which exercises one feature of the compiler or the sampler."""

from typing import Any

import numpy as np
from scipy import special, stats

from ..model import Model, Rng, Values, beta, half_normal, log_normal, normal


def regression(rng: Rng) -> tuple[Values, Values]:
    a, b, sigma = rng.normal(0, 2), rng.normal(0, 1, 2), rng.lognormal(0, 0.5)
    x = rng.normal(3, 1, (30, 1)) + rng.normal(0, 0.3, (30, 2))
    return {"a": a, "b": b, "sigma": sigma}, {"x": x, "y": rng.normal(a + x @ b, sigma)}


REGRESSION = Model(
    "regression",
    """data { matrix[30, 2] x; vector[30] y; }
    parameters { real a; vector[2] b; real<lower=0> sigma; }
    model {
      a ~ normal(0, 2);
      b ~ normal(0, 1);
      sigma ~ lognormal(0, 0.5);
      y ~ normal(a + x * b, sigma);
    }""",
    regression,
    lambda p, d: (
        normal(p["a"], 0, 2)
        + normal(p["b"], 0, 1)
        + log_normal(p["sigma"], 0, 0.5)
        + normal(d["y"], p["a"] + d["x"] @ p["b"], p["sigma"])
    ),
    "squares collapsed",
)


def logistic(rng: Rng) -> tuple[Values, Values]:
    a, b, dose = rng.normal(0, 1.5), rng.normal(0, 1), rng.integers(0, 4, 60)
    return {"a": a, "b": b}, {"dose": dose, "y": rng.binomial(1, special.expit(a + b * dose))}


LOGISTIC = Model(
    "logistic",
    """data { vector[60] dose; array[60] int y; }
    parameters { real a; real b; }
    model {
      a ~ normal(0, 1.5);
      b ~ normal(0, 1);
      for (n in 1:60) y[n] ~ bernoulli_logit(a + b * dose[n]);
    }""",
    logistic,
    lambda p, d: (
        normal(p["a"], 0, 1.5)
        + normal(p["b"], 0, 1)
        + special.log_expit((2 * d["y"] - 1) * (p["a"] + p["b"] * d["dose"])).sum()
    ),
    "repeated terms merged",
)


def groups(rng: Rng) -> tuple[Values, Values]:
    mu, tau = rng.normal(0, 2), abs(rng.normal(0, 1))
    theta, se = rng.normal(mu, tau, 5), np.array([0.1, 0.3, 1, 2, 4])
    return {"mu": mu, "tau": tau, "theta": theta}, {"se": se, "y": rng.normal(theta, se)}


GROUPS = Model(
    "groups",
    """data { vector[5] se; vector[5] y; }
    parameters { real mu; real<lower=0> tau; vector[5] theta; }
    model {
      mu ~ normal(0, 2);
      tau ~ normal(0, 1) T[0, ];
      theta ~ normal(mu, tau);
      y ~ normal(theta, se);
    }""",
    groups,
    lambda p, d: (
        normal(p["mu"], 0, 2)
        + half_normal(p["tau"], 1)
        + normal(p["theta"], p["mu"], p["tau"])
        + normal(d["y"], p["theta"], d["se"])
    ),
    "centred",
)


def walk(rng: Rng) -> tuple[Values, Values]:
    step = abs(rng.normal(0, 0.5))
    level = rng.normal(1.5, 1) + np.cumsum([0, *rng.normal(0, step, 4)])
    return {"step": step, "level": level}, {"y": rng.poisson(np.exp(level))}


WALK = Model(
    "walk",
    """data { array[5] int y; }
    parameters { real<lower=0> step; vector[5] level; }
    model {
      step ~ normal(0, 0.5) T[0, ];
      level[1] ~ normal(1.5, 1);
      level[2:] ~ normal(level[:4], step);
      y ~ poisson_log(level);
    }""",
    walk,
    lambda p, d: (
        half_normal(p["step"], 0.5)
        + normal(p["level"][0], 1.5, 1)
        + normal(np.diff(p["level"]), 0, p["step"])
        + stats.poisson.logpmf(d["y"], np.exp(p["level"])).sum()
    ),
    "centred",
)


def neck(rng: Rng) -> tuple[Values, Values]:
    mu, sigma = rng.normal(0, 3), rng.lognormal(-2, 3)
    return {"mu": mu, "sigma": sigma}, {"y": mu + sigma * rng.standard_cauchy(2)}


# The posterior has a neck at each observation. No prior states them, so centring leaves them.
NECK = Model(
    "neck",
    """data { vector[2] y; }
    parameters { real mu; real<lower=0> sigma; }
    model {
      mu ~ normal(0, 3);
      sigma ~ lognormal(-2, 3);
      y ~ cauchy(mu, sigma);
    }""",
    neck,
    lambda p, d: (
        normal(p["mu"], 0, 3)
        + log_normal(p["sigma"], -2, 3)
        + stats.cauchy.logpdf(d["y"], p["mu"], p["sigma"]).sum()
    ),
    "refined",
)

CONCENTRATION = [0.5, 1, 2, 4]


def shares(rng: Rng) -> tuple[Values, Values]:
    w = rng.dirichlet(CONCENTRATION)
    return {"w": w}, {"y": rng.multinomial(12, w)}


SHARES = Model(
    "simplex",
    """data { array[4] int y; }
    parameters { simplex[4] w; }
    model {
      w ~ dirichlet([0.5, 1, 2, 4]');
      y ~ multinomial(w);
    }""",
    shares,
    lambda p, d: (
        stats.dirichlet.logpdf(p["w"], CONCENTRATION)
        + stats.multinomial.logpmf(d["y"], 12, p["w"])
        + np.log(p["w"]).sum()
        + np.log(4) / 2
    ),
)


def correlations(rng: Rng) -> tuple[Values, Values]:
    # The correlations of a Wishart matrix with 2 eta + K - 1 degrees of freedom are LKJ(eta).
    rows = rng.normal(size=(3, 6))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    factor = np.linalg.cholesky(rows @ rows.T)
    return {"L": factor}, {"y": rng.normal(size=(6, 3)) @ factor.T}


def correlations_density(p: Values, d: Values) -> float:
    # Under LKJ(2), the canonical partial correlations are independent, and symmetric betas over
    # (-1, 1). Each is the tanh of a coordinate, which makes it the logistic of twice that.
    factor = p["L"]
    partial = [factor[1, 0], factor[2, 0], factor[2, 1] / np.sqrt(1 - factor[2, 0] ** 2)]
    prior = sum(
        beta((1 + z) / 2, a, a) + np.log(2) for z, a in zip(partial, [2.5, 2.5, 2], strict=True)
    )
    return float(prior + stats.multivariate_normal.logpdf(d["y"], cov=factor @ factor.T).sum())


CORRELATIONS = Model(
    "correlations",
    """data { array[6] vector[3] y; }
    parameters { cholesky_factor_corr[3] L; }
    model {
      L ~ lkj_corr_cholesky(2);
      y ~ multi_normal_cholesky(zeros_vector(3), L);
    }""",
    correlations,
    correlations_density,
)


def truncated_normal(p: Values) -> Any:
    mu, sigma = p["mu"], p["sigma"]
    return stats.truncnorm(-mu / sigma, (3 - mu) / sigma, mu, sigma)


def truncation(rng: Rng) -> tuple[Values, Values]:
    parameters = {"mu": rng.normal(0.5, 1), "sigma": rng.lognormal(0, 0.4)}
    return parameters, {"y": truncated_normal(parameters).rvs(10, random_state=rng)}


TRUNCATION = Model(
    "truncation",
    """data { vector[10] y; }
    parameters { real mu; real<lower=0> sigma; }
    model {
      mu ~ normal(0.5, 1);
      sigma ~ lognormal(0, 0.4);
      y ~ normal(mu, sigma) T[0, 3];
    }""",
    truncation,
    lambda p, d: (
        normal(p["mu"], 0.5, 1)
        + log_normal(p["sigma"], 0, 0.4)
        + truncated_normal(p).logpdf(d["y"]).sum()
    ),
)


def mixture(rng: Rng) -> tuple[Values, Values]:
    mu, share = np.sort(rng.normal(0, 2, 2)), rng.beta(3, 3)
    y = rng.normal(np.where(rng.random(16) < share, mu[0], mu[1]), 1)
    return {"mu": mu, "share": share}, {"y": y}


MIXTURE = Model(
    "mixture",
    """data { vector[16] y; }
    parameters { ordered[2] mu; real<lower=0, upper=1> share; }
    model {
      mu ~ normal(0, 2);
      share ~ beta(3, 3);
      for (v in y) target += log_mix(share, normal_lpdf(v | mu[1], 1), normal_lpdf(v | mu[2], 1));
    }""",
    mixture,
    lambda p, d: (
        normal(p["mu"], 0, 2)
        + np.log(p["mu"][1] - p["mu"][0])
        + beta(p["share"], 3, 3)
        + np.log(stats.norm.pdf(d["y"][:, None], p["mu"]) @ [p["share"], 1 - p["share"]]).sum()
    ),
)


def variances(p: Values, y: Any) -> list[float]:
    """The variance of each of these observations, and of the next."""
    all_of_them = [1.0]
    for value in y:
        all_of_them.append(p["omega"] + 0.3 * value**2 + 0.6 * p["memory"] * all_of_them[-1])
    return all_of_them


def garch(rng: Rng) -> tuple[Values, Values]:
    parameters = {"omega": rng.lognormal(-0.5, 0.7), "memory": rng.beta(2, 2)}
    y: list[float] = []
    for _ in range(24):
        y.append(rng.normal(0, np.sqrt(variances(parameters, y)[-1])))
    return parameters, {"y": np.array(y)}


GARCH = Model(
    "garch",
    """data { vector[24] y; }
    parameters { real<lower=0> omega; real<lower=0, upper=1> memory; }
    model {
      real v = 1;
      omega ~ lognormal(-0.5, 0.7);
      memory ~ beta(2, 2);
      for (t in 1:24) {
        y[t] ~ normal(0, sqrt(v));
        v = omega + 0.3 * square(y[t]) + 0.6 * memory * v;
      }
    }""",
    garch,
    lambda p, d: (
        log_normal(p["omega"], -0.5, 0.7)
        + beta(p["memory"], 2, 2)
        + normal(d["y"], 0, np.sqrt(variances(p, d["y"])[:-1]))
    ),
    "run one by one",
)


PLATE, SAMPLE = np.divmod(np.arange(24), 4)


def crossed(rng: Rng) -> tuple[Values, Values]:
    mean, sd = rng.normal(0, 3), rng.lognormal(0, 0.7, 2)
    a, b = rng.normal(0, 1, 6), rng.normal(0, 1, 4)
    y = rng.normal(mean + sd[0] * a[PLATE] + sd[1] * b[SAMPLE], 0.2)
    return {"mean": mean, "sd": sd, "a": a, "b": b}, {"i": PLATE + 1, "j": SAMPLE + 1, "y": y}


CROSSED = Model(
    "crossed",
    """data { array[24] int i; array[24] int j; vector[24] y; }
    parameters { real mean; vector<lower=0>[2] sd; vector[6] a; vector[4] b; }
    model {
      mean ~ normal(0, 3);
      sd ~ lognormal(0, 0.7);
      a ~ std_normal();
      b ~ std_normal();
      y ~ normal(mean + sd[1] * a[i] + sd[2] * b[j], 0.2);
    }""",
    crossed,
    lambda p, d: (
        normal(p["mean"], 0, 3)
        + log_normal(p["sd"], 0, 0.7)
        + normal([*p["a"], *p["b"]], 0, 1)
        + normal(d["y"], p["mean"] + p["sd"][0] * p["a"][PLATE] + p["sd"][1] * p["b"][SAMPLE], 0.2)
    ),
    "block",
)

BASIS = np.exp(-8 * np.subtract.outer(np.linspace(0, 1, 30), np.linspace(0, 1, 6)) ** 2)


def spline(rng: Rng) -> tuple[Values, Values]:
    sd, z, sigma = rng.lognormal(1, 0.7), rng.normal(0, 1, 6), rng.lognormal(-2, 0.3)
    y = BASIS @ (sd * z) + sigma * rng.standard_t(5, 30)
    return {"sd": sd, "z": z, "sigma": sigma}, {"basis": BASIS, "y": y}


SPLINE = Model(
    "spline",
    """data { matrix[30, 6] basis; vector[30] y; }
    parameters { real<lower=0> sd; vector[6] z; real<lower=0> sigma; }
    model {
      sd ~ lognormal(1, 0.7);
      z ~ std_normal();
      sigma ~ lognormal(-2, 0.3);
      y ~ student_t(5, basis * (sd * z), sigma);
    }""",
    spline,
    lambda p, d: (
        log_normal(p["sd"], 1, 0.7)
        + normal(p["z"], 0, 1)
        + log_normal(p["sigma"], -2, 0.3)
        + stats.t.logpdf(d["y"], 5, BASIS @ (p["sd"] * p["z"]), p["sigma"]).sum()
    ),
    "block",
)

# The neighbours in a grid of three by three.
EDGES = np.array([(i, i + 1) for i in range(9) if i % 3 < 2] + [(i, i + 3) for i in range(6)]).T


def field(rng: Rng) -> tuple[Values, Values]:
    differences = np.eye(9)[EDGES[0]] - np.eye(9)[EDGES[1]]
    covariance = np.linalg.inv(differences.T @ differences + 1)
    sd, w = rng.lognormal(-0.5, 0.5), rng.multivariate_normal(np.zeros(9), covariance)
    return {"sd": sd, "w": w}, {"edges": EDGES + 1, "y": rng.poisson(np.exp(8 + sd * w))}


FIELD = Model(
    "field",
    """data { array[2, 12] int edges; array[9] int y; }
    parameters { real<lower=0> sd; vector[9] w; }
    model {
      sd ~ lognormal(-0.5, 0.5);
      target += -0.5 * dot_self(w[edges[1]] - w[edges[2]]);
      sum(w) ~ std_normal();
      y ~ poisson_log(8 + sd * w);
    }""",
    field,
    lambda p, d: (
        log_normal(p["sd"], -0.5, 0.5)
        - 0.5 * np.sum((p["w"][EDGES[0]] - p["w"][EDGES[1]]) ** 2)
        + normal(p["w"].sum(), 0, 1)
        + stats.poisson.logpmf(d["y"], np.exp(8 + p["sd"] * p["w"])).sum()
    ),
    "block",
)

MODELS = [
    REGRESSION,
    LOGISTIC,
    GROUPS,
    WALK,
    NECK,
    SHARES,
    CORRELATIONS,
    TRUNCATION,
    MIXTURE,
    GARCH,
    CROSSED,
    SPLINE,
    FIELD,
]
