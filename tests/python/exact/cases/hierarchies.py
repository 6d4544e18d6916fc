"""Hierarchies written in their centred form, most of them not normal."""

import numpy as np
from scipy.special import betaln, gammaln, log_ndtr, logsumexp, ndtr
from scipy.stats import cauchy, invgamma, nbinom, norm, truncnorm

from ..case import Solution, case
from ..linear import Linear, side_by_side
from ..quadrature import Rng, bounded, choose, in_chunks, positive, real, sample


@case("""
    data { vector[7] effect, se; }
    parameters { real mu; real<lower=0> variance; vector[7] theta; }
    model {
      mu ~ normal(0, 1000);
      variance ~ inv_gamma(0.001, 0.001);
      theta ~ normal(mu, sqrt(variance));
      effect ~ normal(theta, se);
    }
""")
def meta_analysis(rng: Rng) -> Solution:
    se = rng.uniform(20, 90, 7)
    effect = rng.normal(-240, np.hypot(se, 70))
    x = side_by_side(1, np.eye(7))
    model = Linear(effect, lambda v: (x, side_by_side(1000, v**0.5 * np.ones(7)), se))
    (variance,) = sample(
        rng,
        lambda v: [model.log_marginal(v), invgamma.logpdf(v, 0.001, scale=0.001)],
        positive(1e-5, 1e8),
    )
    mu, first, *_ = model.coefficients(rng, variance)
    return {"effect": effect, "se": se}, {"mu": mu, "variance": variance, "theta.1": mu + first}


@case("""
    data { array[10] int visits, sales; }
    parameters { real<lower=0> a, b; vector<lower=0, upper=1>[10] rate; }
    model {
      a ~ exponential(0.01);
      b ~ exponential(0.0001);
      rate ~ beta(a, b);
      sales ~ binomial(visits, rate);
    }
""")
def conversion_rates(rng: Rng) -> Solution:
    visits = rng.integers(100, 3000, 10)
    sales = rng.binomial(visits, rng.beta(6, 400, 10))
    a, ratio = sample(
        rng,
        lambda a, r: [
            betaln(a + sales, a * r + visits - sales) - betaln(a, a * r),
            -0.01 * a - 0.0001 * a * r + np.log(a),
        ],
        positive(0.05, 3000),
        positive(5, 500),
    )
    rate = rng.beta(a + sales[0], a * ratio + visits[0] - sales[0])
    return {"visits": visits, "sales": sales}, {"a": a, "b": a * ratio, "rate.1": rate}


@case("""
    data { array[6, 3] int votes; }
    parameters { simplex[3] overall; real<lower=0> kappa; array[6] simplex[3] share; }
    model {
      kappa ~ lognormal(3, 2);
      for (j in 1:6) {
        share[j] ~ dirichlet(kappa * overall);
        votes[j] ~ multinomial(share[j]);
      }
    }
""")
def dirichlet_districts(rng: Rng) -> Solution:
    votes = rng.multinomial(30, rng.dirichlet([20, 14, 4], 6))

    def log_density(kappa, first, second):
        alpha = kappa * side_by_side(first, (1 - first) * second, (1 - first) * (1 - second))
        return [
            *(gammaln(alpha + row) - gammaln(alpha) for row in votes),
            6 * (gammaln(kappa) - gammaln(kappa + 30)) + np.log1p(-first),
            norm.logpdf(np.log(kappa), 3, 2) - np.log(kappa),
        ]

    kappa, first, _ = sample(rng, log_density, positive(0.1, 1e6), bounded(0, 1), bounded(0, 1))
    share = rng.beta(kappa * first + votes[0, 0], kappa * (1 - first) + 30 - votes[0, 0])
    return {"votes": votes}, {"kappa": kappa, "overall.1": first, "share.1.1": share}


@case("""
    data { vector[9] hours; array[9] int failures; }
    parameters { real<lower=0> shape, mean_rate; vector<lower=0>[9] rate; }
    model {
      shape ~ cauchy(0, 10);
      mean_rate ~ exponential(1);
      rate ~ gamma(shape, shape / mean_rate);
      failures ~ poisson(rate .* hours);
    }
""")
def failure_rates(rng: Rng) -> Solution:
    hours = rng.uniform(2e3, 4e4, 9)
    failures = rng.poisson(hours * rng.gamma(5, 3e-4 / 5, 9))
    shape, mean = sample(
        rng,
        lambda a, m: [nbinom.logpmf(failures, a, a / (a + m * hours)), cauchy.logpdf(a, 0, 10) - m],
        positive(0.01, 1e7),
        positive(1e-5, 1),
    )
    rate = rng.gamma(shape + failures[0], 1 / (shape / mean + hours[0]))
    draws = {"shape": shape, "mean_rate": mean, "rate.1": rate}
    return {"hours": hours, "failures": failures}, draws


@case("""
    data { vector[8] score; }
    parameters {
      real<lower=0, upper=100> mu;
      real<lower=0> tau;
      vector<lower=0, upper=100>[8] ability;
    }
    model {
      tau ~ normal(0, 20);
      ability ~ normal(mu, tau) T[0, 100];
      score ~ normal(ability, 6);
    }
""")
def bounded_abilities(rng: Rng) -> Solution:
    score = np.array([88.0, 95, 79, 99, 91, 84, 97, 90])

    def given(mu, tau):
        weight = tau**2 / (tau**2 + 36)
        return mu + weight * (score - mu), 6 * weight**0.5

    def log_inside(mean, sd):
        return np.log(ndtr((100 - mean) / sd) - ndtr(-mean / sd))

    mu, tau = sample(
        rng,
        lambda m, s: [
            norm.logpdf(score, m, np.hypot(s, 6)) + log_inside(*given(m, s)) - log_inside(m, s),
            norm.logpdf(s, 0, 20),
        ],
        bounded(0, 100),
        positive(1e-5, 150),
    )
    mean, sd = given(mu, tau)
    mean = mean[:, 3:4]
    ability = truncnorm.ppf(rng.random(sd.shape), -mean / sd, (100 - mean) / sd, mean, sd)
    return {"score": score}, {"mu": mu, "tau": tau, "ability.4": ability}


def horseshoe_means(rng: Rng) -> Solution:
    y = np.array([4.5, 2.8, -0.3, 0.8, -1.1, 0.1, 0.5, -0.6])
    local = np.exp(np.linspace(-12, 16, 141))

    def log_weights(tau, value):
        return norm.logpdf(value, 0, np.hypot(tau * local, 1)) + np.log(local / (1 + local**2))

    def draw(tau, value):
        variance = (tau[:, 0] * local[choose(rng, log_weights(tau, value))]) ** 2
        weight = variance / (1 + variance)
        return rng.normal(weight * value, weight**0.5)

    (tau,) = sample(
        rng,
        lambda s: [
            *(logsumexp(log_weights(s, value), axis=1, keepdims=True) for value in y),
            cauchy.logpdf(s, 0, 0.1),
        ],
        positive(1e-5, 100),
    )
    second = in_chunks(lambda s: draw(s, y[1]), tau)
    third = in_chunks(lambda s: draw(s, y[2]), tau)
    return {"y": y}, {"tau": tau, "beta.2": second, "beta.3": third}


@case("""
    data { vector[8] y; }
    parameters { real<lower=0> tau; vector<lower=0>[8] lambda; vector[8] beta; }
    model {
      tau ~ cauchy(0, 0.1);
      lambda ~ cauchy(0, 1);
      beta ~ normal(0, tau * lambda);
      y ~ normal(beta, 1);
    }
""")
def horseshoe(rng: Rng) -> Solution:
    return horseshoe_means(rng)


@case("""
    data { vector[8] y; }
    parameters { real<lower=0> tau; vector<lower=0>[8] lambda; vector[8] z; }
    transformed parameters { vector[8] beta = tau * lambda .* z; }
    model {
      tau ~ cauchy(0, 0.1);
      lambda ~ cauchy(0, 1);
      z ~ std_normal();
      y ~ normal(beta, 1);
    }
""")
def horseshoe_as_product(rng: Rng) -> Solution:
    return horseshoe_means(rng)


@case("""
    data { vector[8] y; }
    parameters { real mu; real<lower=0> scale; vector[8] theta; }
    model {
      scale ~ exponential(0.05);
      theta ~ double_exponential(mu, scale);
      y ~ normal(theta, 10);
    }
""")
def laplace_effects(rng: Rng) -> Solution:
    y = np.array([3412.0, 3398, 3405, 3391, 3446, 3402, 3409, 3395])

    def log_density(mu, scale):
        z, ratio = (y - mu) / 10, 10 / scale
        sides = np.logaddexp(log_ndtr(z - ratio) - ratio * z, log_ndtr(-z - ratio) + ratio * z)
        return [sides + ratio**2 / 2 - np.log(scale), -0.05 * scale]

    mu, scale = sample(rng, log_density, real(3300, 3500), positive(1e-4, 300))
    return {"y": y}, {"mu": mu, "scale": scale}
