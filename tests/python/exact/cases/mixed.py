"""Mixed models, splines and walks, with their effects written as `sd * z`."""

import numpy as np
from scipy.special import log_expit, logsumexp
from scipy.stats import cauchy, norm, t

from ..case import Solution, case
from ..linear import Linear, side_by_side
from ..quadrature import Rng, positive, real, sample


@case("""
    data { array[24] int herd; vector[24] litres; }
    parameters { real mu; real<lower=0> sd_herd, sigma; vector[6] z; }
    model {
      mu ~ normal(0, 1e5);
      sd_herd ~ cauchy(0, 25);
      sigma ~ cauchy(0, 25);
      z ~ std_normal();
      litres ~ normal(mu + sd_herd * z[herd], sigma);
    }
""")
def milk_yields(rng: Rng) -> Solution:
    """The herds differ by far more than the prior expects, or not at all."""
    herd = np.repeat(np.arange(6), 4)
    litres = rng.normal(8200 + 600 * np.array([-1.3, -0.6, 0, 0.1, 0.7, 1.2])[herd], 400)
    x = side_by_side(1, np.eye(6)[herd])
    model = Linear(litres, lambda sd, s: (x, side_by_side(1e5, sd * np.ones(6)), s))
    sd, sigma = sample(
        rng,
        lambda sd, s: [model.log_marginal(sd, s), cauchy.logpdf(side_by_side(sd, s), 0, 25)],
        positive(1e-4, 3e4),
        positive(100, 3000),
    )
    mu, first, *_ = model.coefficients(rng, sd, sigma)
    draws = {"mu": mu, "sd_herd": sd, "sigma": sigma, "z.1": first / sd[:, 0]}
    return {"herd": herd + 1, "litres": litres}, draws


@case("""
    data { array[15] int part, gauge; vector[15] microns; }
    parameters { real mu; real<lower=0> sd_part, sd_gauge; vector[5] a; vector[3] b; }
    model {
      mu ~ normal(25000, 1000);
      sd_part ~ student_t(3, 0, 100);
      sd_gauge ~ student_t(3, 0, 100);
      a ~ std_normal();
      b ~ std_normal();
      microns ~ normal(mu + sd_part * a[part] + sd_gauge * b[gauge], 1);
    }
""")
def three_gauges(rng: Rng) -> Solution:
    part, gauge = np.divmod(np.arange(15), 3)
    microns = rng.normal(25_400 + rng.normal(0, 40, 5)[part] + rng.normal(0, 0.7, 3)[gauge], 1)
    x = side_by_side(1, np.eye(5)[part], np.eye(3)[gauge])
    model = Linear(
        microns - 25_000, lambda a, b: (x, side_by_side(1000, a * np.ones(5), b * np.ones(3)), 1)
    )
    sd_part, sd_gauge = sample(
        rng,
        lambda a, b: [model.log_marginal(a, b), t.logpdf(side_by_side(a, b), 3, 0, 100)],
        positive(1, 5000),
        positive(1e-5, 5000),
    )
    mu = 25_000 + model.coefficients(rng, sd_part, sd_gauge)[0]
    data = {"part": part + 1, "gauge": gauge + 1, "microns": microns}
    return data, {"mu": mu, "sd_part": sd_part, "sd_gauge": sd_gauge}


@case("""
    data { array[10] int infected; }
    parameters { real mu; real<lower=0> tau; vector[10] z; }
    model {
      mu ~ normal(0, 10);
      tau ~ normal(0, 5);
      z ~ std_normal();
      infected ~ binomial_logit(20, mu + tau * z);
    }
""")
def mostly_clean_wards(rng: Rng) -> Solution:
    infected = np.array([0, 0, 0, 0, 0, 0, 1, 0, 9, 2])
    z = np.linspace(-6, 6, 401)

    def log_density(mu, tau):
        yes, no = log_expit(mu + tau * z), log_expit(-mu - tau * z)
        wards = [
            count * logsumexp(k * yes + (20 - k) * no - z**2 / 2, axis=1, keepdims=True)
            for k, count in zip(*np.unique(infected, return_counts=True), strict=True)
        ]
        return [*wards, norm.logpdf(mu, 0, 10) + norm.logpdf(tau, 0, 5)]

    mu, tau = sample(rng, log_density, real(-40, 10), positive(0.05, 30))
    return {"infected": infected}, {"mu": mu, "tau": tau}


@case("""
    data { vector[14] index; }
    parameters { real start; real<lower=0> drift_sd, sigma; vector[13] z; }
    model {
      start ~ normal(0, 1e4);
      drift_sd ~ exponential(0.01);
      sigma ~ exponential(0.01);
      z ~ std_normal();
      index ~ normal(start + append_row(0, cumulative_sum(drift_sd * z)), sigma);
    }
""")
def summed_walk(rng: Rng) -> Solution:
    """The noise may be nil, and then the data pin every `z`."""
    index = rng.normal(2900 + np.cumsum(rng.normal(0, 30, 14)), 15)
    x = np.tri(14)
    model = Linear(index, lambda sd, s: (x, side_by_side(1e4, sd * np.ones(13)), s))
    sd, sigma = sample(
        rng,
        lambda sd, s: [model.log_marginal(sd, s), -0.01 * (sd + s)],
        positive(1e-3, 1000),
        positive(1e-3, 1000),
    )
    draws = {"start": model.coefficients(rng, sd, sigma)[0], "drift_sd": sd, "sigma": sigma}
    return {"index": index}, draws


@case("""
    data { matrix[16, 16] kinship_factor; vector[16] grams; }
    parameters { real mu; real<lower=0> sd_genes, sigma; vector[16] z; }
    model {
      mu ~ normal(0, 100);
      sd_genes ~ exponential(0.5);
      sigma ~ exponential(0.5);
      z ~ std_normal();
      grams ~ normal(mu + sd_genes * (kinship_factor * z), sigma);
    }
""")
def heritability(rng: Rng) -> Solution:
    """With one record for each animal, either scale may be nil."""
    factor = np.linalg.cholesky(np.kron(np.eye(4), 0.5 + 0.5 * np.eye(4)))
    grams = rng.normal(19 + 1.5 * factor @ rng.normal(size=16), 1)
    x = side_by_side(1, factor)
    model = Linear(grams, lambda sd, s: (x, side_by_side(100, sd * np.ones(16)), s))
    sd, sigma = sample(
        rng,
        lambda sd, s: [model.log_marginal(sd, s), -0.5 * (sd + s)],
        positive(1e-5, 20),
        positive(1e-5, 20),
    )
    return {"kinship_factor": factor, "grams": grams}, {"sd_genes": sd, "sigma": sigma}


@case("""
    data { array[18] int shop; vector[18] sales; }
    parameters { real mu; real<lower=0> tau, sigma; vector[6] z; }
    model {
      mu ~ normal(0, 100);
      tau ~ cauchy(0, 2.5);
      sigma ~ cauchy(0, 2.5);
      z ~ std_normal();
      sales ~ normal(mu + tau * z[shop], sigma);
    }
""")
def effects_as_intercept(rng: Rng) -> Solution:
    """The level is far out in the intercept's prior, so the effects may carry it instead."""
    shop = np.repeat(np.arange(6), 3)
    sales = rng.normal(520 + 40 * np.array([-1.3, -0.6, 0, 0.1, 0.7, 1.2])[shop], 15)
    x = side_by_side(1, np.eye(6)[shop])
    model = Linear(sales, lambda sd, s: (x, side_by_side(100, sd * np.ones(6)), s))
    tau, sigma = sample(
        rng,
        lambda sd, s: [model.log_marginal(sd, s), cauchy.logpdf(side_by_side(sd, s), 0, 2.5)],
        positive(1e-4, 3e4),
        positive(2, 3000),
    )
    draws = {"mu": model.coefficients(rng, tau, sigma)[0], "tau": tau, "sigma": sigma}
    return {"shop": shop + 1, "sales": sales}, draws
