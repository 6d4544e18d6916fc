"""Vague priors that the data do not overcome: plateaus, ridges and heavy tails."""

import numpy as np
from scipy.special import expit, log_expit
from scipy.stats import binom, cauchy, gamma, genpareto, norm, t

from ..case import Solution, case
from ..linear import Linear, side_by_side
from ..quadrature import DRAWS, Rng, bounded, positive, real, sample


@case("""
    data { vector[12] dose; array[12] int died; }
    parameters { real a; real b; }
    model {
      a ~ normal(0, 100);
      b ~ normal(0, 100);
      died ~ bernoulli_logit(a + b * dose);
    }
""")
def separation(rng: Rng) -> Solution:
    dose = np.arange(1.0, 13)
    died = (dose > 7).astype(int)
    middle, b = sample(
        rng,
        lambda m, b: [
            log_expit((2 * died - 1) * b * (dose - m)),
            norm.logpdf(m * b, 0, 100) + norm.logpdf(b, 0, 100) + np.log(b),
        ],
        real(0, 15),
        positive(0.01, 200),
    )
    return {"dose": dose, "died": died}, {"a": -middle * b, "b": b}


@case("""
    data { array[2] int events; vector[2] years; }
    parameters { vector<lower=0>[2] rate; }
    model {
      rate ~ gamma(0.01, 0.01);
      events ~ poisson(rate .* years);
    }
""")
def no_events(rng: Rng) -> Solution:
    rate = rng.gamma([0.01, 7.01], [1 / 1200.01, 1 / 1500.01], (DRAWS, 2)).T
    return {"events": [0, 7], "years": [1200, 1500]}, {"rate.1": rate[0], "rate.2": rate[1]}


@case("""
    data { vector[15] dose; vector[15] response; }
    parameters { real e0; real emax; real<lower=0> ed50; }
    model {
      e0 ~ normal(0, 100);
      emax ~ normal(0, 100);
      ed50 ~ lognormal(3, 3);
      response ~ normal(e0 + emax * dose ./ (ed50 + dose), 2);
    }
""")
def dose_response(rng: Rng) -> Solution:
    dose = np.repeat([0.0, 10, 25, 50, 100], 3)
    response = rng.normal(20 + 9 * dose / (60 + dose), 2)
    model = Linear(response, lambda d: (side_by_side(1, (dose / (d + dose))[..., None]), 100, 2))
    (ed50,) = sample(
        rng,
        lambda d: [model.log_marginal(d), norm.logpdf(np.log(d), 3, 3) - np.log(d)],
        positive(1e-6, 1e9),
    )
    e0, emax = model.coefficients(rng, ed50)
    return {"dose": dose, "response": response}, {"e0": e0, "emax": emax, "ed50": ed50}


@case("""
    data { vector[6] known; vector[6] signal; real reading; }
    parameters { real gain; real unknown; }
    model {
      gain ~ normal(0, 10);
      unknown ~ cauchy(0, 50);
      signal ~ normal(gain * known, 1);
      reading ~ normal(gain * unknown, 1);
    }
""")
def inverse_regression(rng: Rng) -> Solution:
    """The gain may be near zero, so the unknown has a long tail of each sign."""
    known, signal = np.arange(1.0, 7), np.array([0.9, -0.4, 1.1, 0.2, 1.9, 0.8])
    model = Linear(np.append(signal, 4), lambda x: (side_by_side(known, x)[..., None], 10, 1))
    (u,) = sample(
        rng,
        lambda u: [
            model.log_marginal(np.sinh(u)),
            cauchy.logpdf(np.sinh(u), 0, 50) + np.log(np.cosh(u)),
        ],
        real(-14, 14),
    )
    (gain,) = model.coefficients(rng, np.sinh(u))
    return {"known": known, "signal": signal, "reading": 4}, {"gain": gain, "unknown": np.sinh(u)}


@case("""
    data { vector[25] returns; }
    parameters { real<lower=0> sigma; real<lower=1, upper=1000> nu; }
    model { returns ~ student_t(nu, 0, sigma); }
""")
def degrees_of_freedom(rng: Rng) -> Solution:
    """An outlier makes a narrow peak at a small `nu`, beside the long plateau of its prior."""
    returns = np.append(rng.normal(0, 0.01, 24), 0.065)
    sigma, log_nu = sample(
        rng,
        lambda s, u: [t.logpdf(returns, np.exp(u), 0, s), u],
        positive(1e-3, 0.1),
        bounded(0, np.log(1000)),
    )
    return {"returns": returns}, {"sigma": sigma, "nu": np.exp(log_nu)}


@case("""
    data { vector[20] excess; }
    parameters { real<lower=0> sigma; real<lower=-sigma / max(excess)> xi; }
    model {
      sigma ~ gamma(2, 0.01);
      xi ~ normal(0, 0.3);
      target += -20 * log(sigma) - (1 + 1 / xi) * sum(log1p(xi * excess / sigma));
    }
""")
def flood_peaks(rng: Rng) -> Solution:
    excess = genpareto.rvs(0.1, 0, 300, 20, random_state=rng)
    sigma, slack = sample(
        rng,
        lambda s, g: [
            genpareto.logpdf(excess, g - s / excess.max(), 0, s),
            gamma.logpdf(s, 2, scale=100) + norm.logpdf(g - s / excess.max(), 0, 0.3),
        ],
        positive(20, 3000),
        positive(1e-8, 4),
    )
    return {"excess": excess}, {"sigma": sigma, "xi": slack - sigma / excess.max()}


@case("""
    parameters { real<lower=0, upper=1> prevalence, sensitivity, specificity; }
    model {
      103 ~ binomial(122, sensitivity);
      399 ~ binomial(401, specificity);
      500 ~ binomial(33000, prevalence * sensitivity + (1 - prevalence) * (1 - specificity));
    }
""")
def imperfect_test(rng: Rng) -> Solution:
    positives = rng.beta(501, 32_501, 4 * DRAWS)
    sensitivity, specificity = rng.beta(104, 20, 4 * DRAWS), rng.beta(400, 3, 4 * DRAWS)
    youden = sensitivity + specificity - 1
    prevalence = (positives + specificity - 1) / youden
    # By rejection, with the Jacobian from the share of positives to the prevalence.
    kept = (prevalence > 0) & (rng.random(4 * DRAWS) < 0.6 / youden)
    draws = {"prevalence": prevalence, "sensitivity": sensitivity, "specificity": specificity}
    return {}, {name: column[kept] for name, column in draws.items()}


@case("""
    data { vector[6] age; array[6] int right; }
    parameters { real middle; real<lower=0> width; }
    model {
      middle ~ normal(0, 1000);
      width ~ cauchy(0, 25);
      right ~ binomial(10, 0.5 + 0.5 * inv_logit((age - middle) / width));
    }
""")
def guessing_floor(rng: Rng) -> Solution:
    """Far from the data the curve is flat at one half or at one, and the likelihood is too."""
    age, right = np.array([24.0, 30, 36, 42, 48, 54]), np.array([5, 6, 5, 7, 8, 9])
    u, width = sample(
        rng,
        lambda u, w: [
            binom.logpmf(right, 10, 0.5 + 0.5 * expit((age - 45 - np.sinh(u)) / w)),
            norm.logpdf(45 + np.sinh(u), 0, 1000) + np.log(np.cosh(u)) + cauchy.logpdf(w, 0, 25),
        ],
        real(-10, 10),
        positive(1e-5, 1e9),
    )
    return {"age": age, "right": right}, {"middle": 45 + np.sinh(u), "width": width}


@case("""
    parameters { real<lower=0, upper=1> p; }
    model {
      p ~ beta(0.05, 0.05);
      12 ~ binomial(12, p);
    }
    generated quantities { int nearly_sure = p > 0.999999; }
""")
def no_failures(rng: Rng) -> Solution:
    """A fifth of the mass is nearer to one than floating point can tell."""
    return {}, {"nearly_sure": (rng.beta(0.05, 12.05, DRAWS) < 1e-6).astype(int)}
