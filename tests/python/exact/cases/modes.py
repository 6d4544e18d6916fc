"""Several modes of unequal mass, and spikes on plateaus."""

import numpy as np
from scipy.special import i0e
from scipy.stats import cauchy, norm, t

from ..case import Solution, case
from ..linear import Linear, side_by_side
from ..quadrature import Rng, bounded, positive, real, sample


@case("""
    data { vector[14] pressure; }
    parameters { real mu; real<lower=0> sigma; }
    model {
      mu ~ normal(0, 15);
      sigma ~ cauchy(0, 2.5);
      pressure ~ normal(mu, sigma);
    }
""")
def default_prior(rng: Rng) -> Solution:
    """Either the prior on the mean is wrong, or the noise is huge."""
    pressure = 135 + 7 * norm.ppf((np.arange(14) + 0.5) / 14)
    model = Linear(pressure, lambda s: (np.ones((14, 1)), 15, s))
    (sigma,) = sample(
        rng, lambda s: [model.log_marginal(s), cauchy.logpdf(s, 0, 2.5)], positive(1, 1e4)
    )
    return {"pressure": pressure}, {"mu": model.coefficients(rng, sigma), "sigma": sigma}


@case("""
    data { vector[14] day; vector[14] velocity; }
    parameters { real<lower=2, upper=50> period; real a; real b; }
    model {
      a ~ normal(0, 20);
      b ~ normal(0, 20);
      velocity ~ normal(a * sin(2 * pi() * day / period) + b * cos(2 * pi() * day / period), 5);
    }
""")
def orbital_period(rng: Rng) -> Solution:
    day = np.sort(rng.uniform(0, 120, 14))
    velocity = rng.normal(12 * np.sin(2 * np.pi * day / 7.3 + 1), 5)

    def given(period):
        angle = 2 * np.pi * day / period
        return np.stack([np.sin(angle), np.cos(angle)], axis=-1), 20, 5

    model = Linear(velocity, given)
    (period,) = sample(rng, lambda p: [model.log_marginal(p)], bounded(2, 50))
    a, b = model.coefficients(rng, period)
    return {"day": day, "velocity": velocity}, {"period": period, "a": a, "b": b}


@case("""
    data { vector[3] east, north, metres; }
    parameters { real x; real y; }
    model { metres ~ normal(hypot(east - x, north - y), 5); }
""")
def trilateration(rng: Rng) -> Solution:
    """The beacons are nearly in line, so the mirror image fits almost as well."""
    east, north = np.array([5000.0, 5400, 5900]), np.array([2000.0, 2005, 2000])
    metres = np.hypot(east - 5300, north - 2350)
    x, y = sample(
        rng,
        lambda x, y: [norm.logpdf(metres, np.hypot(east - x, north - y), 5)],
        real(5200, 5400),
        real(1550, 2450),
    )
    return {"east": east, "north": north, "metres": metres}, {"x": x, "y": y}


@case("""
    data { vector[30] height; }
    parameters { vector[2] mu; }
    model {
      mu ~ normal(170, 30);
      for (h in height)
        target += log_mix(0.4, normal_lpdf(h | mu[1], 3), normal_lpdf(h | mu[2], 3));
    }
""")
def unequal_labels(rng: Rng) -> Solution:
    height = rng.normal(np.repeat([160, 181], [13, 17]), 3)
    first, second = sample(
        rng,
        lambda a, b: [
            np.log(0.4 * norm.pdf(height, a, 3) + 0.6 * norm.pdf(height, b, 3)),
            norm.logpdf(a, 170, 30) + norm.logpdf(b, 170, 30),
        ],
        real(145, 195),
        real(145, 195),
    )
    return {"height": height}, {"mu.1": first, "mu.2": second}


@case("""
    functions {
      vector body(real t, vector amount, real ka, real ke) {
        return [-ka * amount[1], ka * amount[1] - ke * amount[2]]';
      }
    }
    data { array[7] real hours; vector[7] level; }
    parameters { real<lower=0> ka, ke, volume; }
    model {
      vector[7] amount = to_vector(ode_rk45(body, [500, 0]', 0, hours, ka, ke)[:, 2]);
      ka ~ lognormal(-0.5, 1);
      ke ~ lognormal(-1, 1);
      volume ~ lognormal(3, 1);
      level ~ lognormal(log(amount / volume), 0.1);
    }
""")
def flip_flop(rng: Rng) -> Solution:
    """Absorption and elimination can change places, with another volume."""
    hours = np.array([0.5, 1, 2, 4, 6, 9, 12])

    def log_amount(ka, ke):
        gap = np.abs(ka - ke) + 1e-12
        return np.log(-500 * ka * np.expm1(-gap * hours) / gap) - np.minimum(ka, ke) * hours

    level = rng.lognormal(log_amount(1.1, 0.25) - np.log(30), 0.1)

    def volume_given(ka, ke):
        residual = log_amount(ka, ke) - np.log(level)
        mean = (3 + 100 * residual.sum(1, keepdims=True)) / 701
        return mean, [norm.logpdf(residual, mean, 0.1), norm.logpdf(mean, 3, 1)]

    ka, ke = sample(
        rng,
        lambda ka, ke: [
            *volume_given(ka, ke)[1],
            norm.logpdf(np.log(ka), -0.5) + norm.logpdf(np.log(ke), -1) - np.log(ka * ke),
        ],
        positive(0.1, 6),
        positive(0.1, 6),
    )
    volume = rng.lognormal(volume_given(ka, ke)[0], 701**-0.5)
    return {"hours": hours, "level": level}, {"ka": ka, "ke": ke, "volume": volume}


@case("""
    data { vector[40] mass; }
    parameters { real<lower=100, upper=160> peak; real<lower=0, upper=1> share; }
    model {
      share ~ beta(1, 5);
      for (m in mass)
        target += log_mix(share, normal_lpdf(m | peak, 0.3), uniform_lpdf(m | 100, 160));
    }
""")
def bump_hunt(rng: Rng) -> Solution:
    mass = np.append(rng.uniform(100, 160, 35), rng.normal(125, 0.3, 5))
    peak, share = sample(
        rng,
        lambda m, w: [np.log(w * norm.pdf(mass, m, 0.3) + (1 - w) / 60), 4 * np.log1p(-w)],
        bounded(100, 160),
        bounded(0, 1),
    )
    return {"mass": mass}, {"peak": peak, "share": share}


@case("""
    data { vector[15] bearing; }
    parameters { real<lower=-pi(), upper=pi()> mu; real<lower=0> kappa; }
    model {
      kappa ~ exponential(0.1);
      bearing ~ von_mises(mu, kappa);
    }
""")
def wrapped_angle(rng: Rng) -> Solution:
    """The bounds cut one mode in two."""
    bearing = rng.vonmises(3.1, 8, 15)
    mu, kappa = sample(
        rng,
        lambda m, k: [k * (np.cos(bearing - m) - 1) - np.log(i0e(k)), -0.1 * k],
        bounded(-np.pi, np.pi),
        positive(0.1, 200),
    )
    return {"bearing": bearing}, {"mu": mu, "kappa": kappa}


@case("""
    data { array[12] real x; vector[12] y; }
    parameters { real<lower=0> length, noise; }
    model {
      length ~ lognormal(0, 1.5);
      noise ~ lognormal(-1, 1.5);
      y ~ multi_normal(zeros_vector(12), add_diag(gp_exp_quad_cov(x, 1, length), square(noise)));
    }
""")
def signal_or_noise(rng: Rng) -> Solution:
    x = np.linspace(0, 10, 12)
    y = rng.normal(0.2 * (x - 5) + 0.6 * np.sin(1.7 * x), 0.1)

    def log_density(length, noise):
        kernel = np.exp(-(np.subtract.outer(x, x) ** 2) / (2 * length[..., None] ** 2))
        factor = np.linalg.cholesky(kernel + noise[..., None] ** 2 * np.eye(12))
        return [
            -(np.linalg.solve(factor, y) ** 2) / 2 - np.log(np.linalg.diagonal(factor)),
            norm.logpdf(np.log(length), 0, 1.5) - np.log(length),
            norm.logpdf(np.log(noise), -1, 1.5) - np.log(noise),
        ]

    length, noise = sample(rng, log_density, positive(1e-4, 1e4), positive(1e-4, 20))
    return {"x": x, "y": y}, {"length": length, "noise": noise}


@case("""
    data { vector[24] year; vector[24] y; }
    parameters { real<lower=1995, upper=2018> knot; real level; real before; real after; }
    model {
      level ~ normal(0, 1000);
      before ~ normal(0, 10);
      after ~ normal(0, 10);
      for (n in 1:24)
        y[n] ~ normal(level + (year[n] < knot ? before : after) * (year[n] - knot), 3);
    }
""")
def broken_stick(rng: Rng) -> Solution:
    year = np.arange(1995.0, 2019)
    y = rng.normal(320 + 0.7 * np.maximum(year - 2008, 0), 3)

    def given(knot):
        since = (year - knot)[..., None]
        return side_by_side(1, np.minimum(since, 0), np.maximum(since, 0)), [1000, 10, 10], 3

    model = Linear(y, given)
    (knot,) = sample(rng, lambda k: [model.log_marginal(k)], bounded(1995, 2018))
    level, before, after = model.coefficients(rng, knot)
    return {"year": year, "y": y}, {"knot": knot, "level": level, "before": before, "after": after}


@case("""
    data { vector[12] y; }
    parameters { vector[12] effect; }
    model {
      effect ~ student_t(4, 0, 0.02);
      y ~ normal(effect, 1);
    }
""")
def each_in_conflict(rng: Rng) -> Solution:
    """Three effects may each follow either the prior or the data, which makes eight modes."""
    y = np.append([6.1, -6.4, 6.7], rng.normal(size=9))

    def effect(value):
        return sample(
            rng, lambda x: [t.logpdf(x, 4, 0, 0.02), norm.logpdf(value, x)], real(-15, 15)
        )

    return {"y": y}, {f"effect.{i + 1}": effect(y[i])[0] for i in range(4)}


@case("""
    data { array[30] vector[2] y; }
    parameters { vector[2] loading; vector[30] score; }
    model {
      loading ~ normal(0.3, 1);
      score ~ std_normal();
      for (n in 1:30) y[n] ~ normal(loading * score[n], 0.5);
    }
""")
def factor_sign(rng: Rng) -> Solution:
    y = rng.normal(np.outer(rng.normal(size=30), [1.2, 0.8]), 0.5)

    def log_density(a, b):
        variance = 0.25 + a**2 + b**2
        fit = 2 * (a * y[:, 0] + b * y[:, 1]) ** 2 / variance - np.log(variance) / 2
        return [fit, norm.logpdf(a, 0.3) + norm.logpdf(b, 0.3)]

    first, second = sample(rng, log_density, real(-3, 3), real(-3, 3))
    return {"y": y}, {"loading.1": first, "loading.2": second}
