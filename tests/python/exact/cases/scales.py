"""Data in their own units, far from zero or from one."""

import numpy as np
from scipy.stats import cauchy, gamma, norm, t

from ..case import Solution, case
from ..linear import Linear
from ..quadrature import DRAWS, Rng, positive, real, sample


@case("""
    data { vector[30] year; vector[30] ppm; }
    parameters { real a; real b; real c; real<lower=0> sigma; }
    model { ppm ~ normal(a + b * year + c * square(year), sigma); }
""")
def calendar_trend(rng: Rng) -> Solution:
    year = np.arange(1991.0, 2021)
    ppm = rng.normal(355 + 1.5 * (year - 1990) + 0.015 * (year - 1990) ** 2, 0.5)
    q, r = np.linalg.qr(np.vander(year, 3, increasing=True))
    sigma = np.sqrt(np.sum((ppm - q @ q.T @ ppm) ** 2) / rng.chisquare(30 - 3 - 1, DRAWS))
    a, b, c = np.linalg.solve(r, rng.normal((q.T @ ppm)[:, None], sigma))
    return {"year": year, "ppm": ppm}, {"a": a, "b": b, "c": c, "sigma": sigma}


@case("""
    data { vector[25] area; vector[25] price; }
    parameters { real a; real b; real<lower=0> sigma; }
    model {
      a ~ normal(0, 1e6);
      b ~ normal(0, 1000);
      sigma ~ cauchy(0, 5);
      price ~ normal(a + b * area, sigma);
    }
""")
def house_prices(rng: Rng) -> Solution:
    area = rng.uniform(600, 3500, 25)
    price = rng.normal(80_000 + 190 * area, 45_000)
    model = Linear(price, lambda s: (np.vander(area, 2, increasing=True), [1e6, 1000], s))
    (sigma,) = sample(
        rng, lambda s: [model.log_marginal(s), cauchy.logpdf(s, 0, 5)], positive(1e3, 1e7)
    )
    a, b = model.coefficients(rng, sigma)
    return {"area": area, "price": price}, {"a": a, "b": b, "sigma": sigma}


@case("""
    data { vector[12] seconds; }
    parameters { real moment; real<lower=0> jitter; }
    model {
      jitter ~ exponential(0.1);
      seconds ~ student_t(3, moment, jitter);
    }
""")
def timestamps(rng: Rng) -> Solution:
    seconds = 1.7e9 + 2 * rng.standard_t(3, 12)
    moment, jitter = sample(
        rng,
        lambda m, s: [t.logpdf(seconds, 3, m, s), -0.1 * s],
        real(1.7e9 - 30, 1.7e9 + 30),
        positive(0.05, 100),
    )
    return {"seconds": seconds}, {"moment": moment, "jitter": jitter}


@case("""
    data { vector[10] seconds; vector[10] molar; }
    parameters { real<lower=0> start, rate, sigma; }
    model {
      start ~ normal(0, 1e-6);
      rate ~ lognormal(-8, 2);
      sigma ~ normal(0, 1e-6);
      molar ~ normal(start * exp(-rate * seconds), sigma);
    }
""")
def nanomolar_decay(rng: Rng) -> Solution:
    seconds = 1800.0 * np.arange(10)
    molar = rng.normal(4e-9 * np.exp(-1.5e-4 * seconds), 1e-10)
    start, rate, sigma = sample(
        rng,
        lambda a, k, s: [
            norm.logpdf(molar, a * np.exp(-k * seconds), s),
            norm.logpdf(np.log(k), -8, 2) - np.log(k),
            norm.logpdf(a, 0, 1e-6) + norm.logpdf(s, 0, 1e-6),
        ],
        positive(2e-9, 8e-9),
        positive(5e-5, 4e-4),
        positive(1e-11, 2e-9),
    )
    return {"seconds": seconds, "molar": molar}, {"start": start, "rate": rate, "sigma": sigma}


@case("""
    data { vector[20] grams; }
    parameters { real<lower=0> shape, rate; }
    model { grams ~ gamma(shape, rate); }
""")
def gamma_weights(rng: Rng) -> Solution:
    grams = rng.normal(500, 4, 20)
    shape, mean = sample(
        rng,
        lambda a, m: [gamma.logpdf(grams, a, scale=m / a), np.log(a / m**2)],
        positive(500, 5e5),
        real(485, 515),
    )
    return {"grams": grams}, {"shape": shape, "rate": shape / mean}


@case("""
    data { vector[40] hectopascals; }
    parameters { real mu; real<lower=-1, upper=1> rho; real<lower=0> sigma; }
    model {
      mu ~ normal(1000, 100);
      sigma ~ exponential(0.2);
      hectopascals[2:] ~ normal(mu + rho * (hectopascals[:39] - mu), sigma);
    }
""")
def near_unit_root(rng: Rng) -> Solution:
    """As `rho` nears one the data stop holding `mu`, which opens a funnel."""
    y = 1013 + np.cumsum(rng.normal(0, 2, 40))

    def given(gap, s):
        return (y[1:] - 1000) - (1 - gap) * (y[:-1] - 1000), s**2 + 39 * (100 * gap) ** 2

    def log_density(gap, s):
        rest, variance = given(gap, s)
        mean = rest.mean(1, keepdims=True)
        spread = -((rest - mean) ** 2) / (2 * s**2)
        return [
            spread,
            -39 * mean**2 / (2 * variance) - np.log(variance) / 2 - 38 * np.log(s) - s / 5,
        ]

    gap, sigma = sample(rng, log_density, positive(1e-8, 2), positive(0.5, 8))
    rest, variance = given(gap, sigma)
    mean = 1000 + 100**2 * gap * rest.sum(1, keepdims=True) / variance
    mu = rng.normal(mean, 100 * sigma / variance**0.5)
    return {"hectopascals": y}, {"mu": mu, "rho": 1 - gap, "sigma": sigma}


@case("""
    data { vector[8] serial; }
    parameters { real<upper=min(serial)> first; real<lower=max(serial)> last; }
    model { serial ~ uniform(first, last); }
""")
def serial_numbers(rng: Rng) -> Solution:
    serial = rng.uniform(4_100_000, 4_160_000, 8)
    width = np.ptp(serial) / rng.beta(8 - 2, 2, DRAWS)
    first = rng.uniform(serial.max() - width, serial.min())
    return {"serial": serial}, {"first": first, "last": first + width}


@case("""
    functions {
      vector growth(real t, vector n, real rate, real capacity) {
        return rate * n .* (1 - n / capacity);
      }
    }
    data { array[8] real hours; vector[8] cells; }
    parameters { real<lower=0> rate, capacity; }
    model {
      rate ~ normal(0, 1);
      capacity ~ lognormal(18, 3);
      cells ~ lognormal(log(ode_rk45(growth, [1e4]', 0, hours, rate, capacity)[:, 1]), 0.2);
    }
""")
def logistic_growth(rng: Rng) -> Solution:
    """The culture has barely begun to level off, so the capacity has a shoulder and a plateau."""
    hours = 2.0 * np.arange(1, 9)

    def log_size(rate, capacity):
        return -np.log(1 / capacity + (1e-4 - 1 / capacity) * np.exp(-rate * hours))

    cells = rng.lognormal(log_size(0.4, 1.2e7), 0.2)
    rate, capacity = sample(
        rng,
        lambda r, k: [
            norm.logpdf(np.log(cells), log_size(r, k), 0.2),
            norm.logpdf(r) + norm.logpdf(np.log(k), 18, 3) - np.log(k),
        ],
        real(0.2, 0.7),
        positive(1e5, 1e15),
    )
    return {"hours": hours, "cells": cells}, {"rate": rate, "capacity": capacity}
