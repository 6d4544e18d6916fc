"""Censored, truncated and missing data."""

import numpy as np
from scipy.special import log_ndtr
from scipy.stats import norm, weibull_min

from ..case import Solution, case
from ..quadrature import DRAWS, Rng, bounded, positive, real, sample


@case("""
    data { vector[3] failed; }
    parameters { real<lower=0> shape, life; }
    model {
      shape ~ lognormal(0, 1);
      life ~ lognormal(10, 5);
      failed ~ weibull(shape, life);
      target += 197 * weibull_lccdf(5000 | shape, life);
    }
""")
def few_failures(rng: Rng) -> Solution:
    failed = np.array([1100.0, 2900, 4300])

    def life(shape, hazard):
        return 5000 * hazard ** (-1 / shape)

    shape, hazard = sample(
        rng,
        lambda k, h: [
            weibull_min.logpdf(failed, k, 0, life(k, h)),
            norm.logpdf(np.log(k)) + norm.logpdf(np.log(life(k, h)), 10, 5),
            -197 * h - np.log(k**2 * h),
        ],
        positive(0.05, 20),
        positive(1e-5, 0.3),
    )
    return {"failed": failed}, {"shape": shape, "life": life(shape, hazard)}


@case("""
    data { vector[4] detected; }
    parameters { real mu; real<lower=0> sigma; vector<lower=0, upper=0.005>[12] below; }
    model {
      mu ~ normal(0, 10);
      sigma ~ normal(0, 3);
      detected ~ lognormal(mu, sigma);
      below ~ lognormal(mu, sigma);
    }
""")
def detection_limit(rng: Rng) -> Solution:
    detected = np.array([0.0061, 0.0094, 0.013, 0.041])
    mu, sigma = sample(
        rng,
        lambda m, s: [
            norm.logpdf(np.log(detected), m, s),
            12 * log_ndtr((np.log(0.005) - m) / s) + norm.logpdf(m, 0, 10) + norm.logpdf(s, 0, 3),
        ],
        real(-30, 0),
        positive(0.2, 25),
    )
    below = np.exp(norm.ppf(rng.random(mu.shape) * norm.cdf(np.log(0.005), mu, sigma), mu, sigma))
    return {"detected": detected}, {"mu": mu, "sigma": sigma, "below.1": below}


@case("""
    data { vector[25] height; }
    parameters { real mu; real<lower=0> sigma; }
    model {
      mu ~ normal(170, 100);
      sigma ~ normal(0, 50);
      height ~ normal(mu, sigma) T[180, ];
    }
""")
def tall_recruits(rng: Rng) -> Solution:
    """Only a tail is seen, so the mean and the variance trade off along a curved ridge."""
    height = 180 + 4 * rng.weibull(1.2, 25)
    mu, sigma = sample(
        rng,
        lambda m, s: [
            norm.logpdf(height, m, s) - log_ndtr((m - 180) / s),
            norm.logpdf(m, 170, 100) + norm.logpdf(s, 0, 50),
        ],
        real(-400, 200),
        positive(1, 100),
    )
    return {"height": height}, {"mu": mu, "sigma": sigma}


@case(
    """
    data { vector[12] kelvin; vector[12] loss; }
    parameters { real a; }
    model {
      a ~ normal(0, 1);
      kelvin ~ normal(295, 8);
      loss ~ normal(a * square(kelvin - 293), 2);
    }
    """,
    "--impute",
)
def missing_predictor(rng: Rng) -> Solution:
    """Each missing temperature may lie on either side of the optimum."""
    kelvin = np.append([303, 285], rng.normal(295, 8, 10))
    loss = rng.normal(0.3 * (kelvin - 293) ** 2, 2)

    def log_density(a, first, second):
        filled = [(first, loss[0]), (second, loss[1]), (kelvin[2:], loss[2:])]
        rows = [norm.logpdf(y, a * (x - 293) ** 2, 2) + norm.logpdf(x, 295, 8) for x, y in filled]
        return [*rows, norm.logpdf(a)]

    a, first, second = sample(rng, log_density, real(0.2, 0.4), real(278, 308), real(278, 308))
    data = {"kelvin": [None, None, *kelvin[2:]], "loss": loss}
    return data, {"a": a, "kelvin.1": first, "kelvin.2": second}


@case(
    """
    data { vector[14] depth; }
    parameters { real<lower=0> sigma; }
    model { depth[2:] ~ normal(depth[:13], sigma); }
    """,
    "--impute",
)
def gap_in_a_series(rng: Rng) -> Solution:
    depth = 1840 + np.cumsum(rng.normal(0, 0.05, 14))
    seen = np.array([0, 1, 2, 3, 10, 11, 12, 13])
    squares = np.sum(np.diff(depth[seen]) ** 2 / np.diff(seen))
    sigma = np.sqrt(squares / rng.chisquare(7 - 1, DRAWS))
    seventh = rng.normal((4 * depth[3] + 3 * depth[10]) / 7, sigma * np.sqrt(12 / 7))
    data = {"depth": [value if i in seen else None for i, value in enumerate(depth)]}
    return data, {"sigma": sigma, "depth.7": seventh}


@case(
    """
    data { array[30] int<lower=0, upper=1> smoker, ill; }
    parameters { real<lower=0, upper=1> share; vector<lower=0, upper=1>[2] risk; }
    model {
      smoker ~ bernoulli(share);
      for (n in 1:30) ill[n] ~ bernoulli(risk[smoker[n] + 1]);
    }
    """,
    "--impute",
)
def missing_exposure(rng: Rng) -> Solution:
    counts = [9, 1, 2, 4, 5, 9]
    smoker = np.repeat(np.array([0, 0, 1, 1, None, None]), counts)

    def log_density(w, p, q):
        cells = [(1 - w) * (1 - p), (1 - w) * p, w * (1 - q), w * q]
        cells += [cells[0] + cells[2], cells[1] + cells[3]]
        return [count * np.log(cell) for count, cell in zip(counts, cells, strict=True)]

    w, p, q = sample(rng, log_density, bounded(0, 1), bounded(0, 1), bounded(0, 1))
    last = rng.random(w.shape) < w * q / (w * q + (1 - w) * p)
    data = {"smoker": smoker, "ill": np.repeat([0, 1] * 3, counts)}
    return data, {"share": w, "risk.1": p, "risk.2": q, "smoker.30": last.astype(int)}
