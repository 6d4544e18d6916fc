//! The draws that generators are made of. Given invalid parameters, each returns some number at once.

use std::f64::consts::PI;

use rand::RngExt;
use rand::distr::Open01;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Binomial, Gamma, Poisson, StandardNormal};

pub type Stream = Xoshiro256PlusPlus;

/// Strictly between zero and one.
pub fn uniform(rng: &mut Stream) -> f64 {
    rng.sample(Open01)
}

pub fn normal(rng: &mut Stream) -> f64 {
    rng.sample(StandardNormal)
}

pub fn exponential(rng: &mut Stream) -> f64 {
    -uniform(rng).ln()
}

pub fn logistic(rng: &mut Stream) -> f64 {
    let u = uniform(rng);
    (u / (1.0 - u)).ln()
}

/// At rate one.
pub fn gamma(rng: &mut Stream, shape: f64) -> f64 {
    Gamma::new(shape, 1.0).map_or(f64::NAN, |gamma| rng.sample(gamma))
}

/// The logarithm of a gamma draw, which is finite where a small shape makes the draw underflow.
pub fn log_gamma(rng: &mut Stream, shape: f64) -> f64 {
    if shape < 1.0 {
        gamma(rng, shape + 1.0).ln() - exponential(rng) / shape
    } else {
        gamma(rng, shape).ln()
    }
}

/// The log odds of a beta draw.
pub fn beta_log_odds(rng: &mut Stream, a: f64, b: f64) -> f64 {
    log_gamma(rng, a) - log_gamma(rng, b)
}

pub fn beta(rng: &mut Stream, a: f64, b: f64) -> f64 {
    let z = beta_log_odds(rng, a, b);
    let smaller = 1.0 / (1.0 + z.abs().exp());
    if z < 0.0 { smaller } else { 1.0 - smaller }
}

pub fn bernoulli(rng: &mut Stream, p: f64) -> f64 {
    f64::from(uniform(rng) < p)
}

pub fn binomial(rng: &mut Stream, n: f64, p: f64) -> f64 {
    Binomial::new((n as u32).into(), p).map_or(f64::NAN, |binomial| rng.sample(binomial) as f64)
}

pub fn poisson(rng: &mut Stream, rate: f64) -> f64 {
    // A rate that is refused is zero, invalid or far beyond any int, and serves as the draw.
    Poisson::new(rate).map_or(rate, |poisson| rng.sample(poisson))
}

/// The successes among `n` draws without replacement from `a` successes and `b` failures, by inversion.
pub fn hypergeometric(rng: &mut Stream, n: f64, a: f64, b: f64) -> f64 {
    if ![n, a, b, a + b - n].iter().all(|count| (0.0..1e10).contains(count)) {
        return f64::NAN;
    }
    let total = (a + b).max(2.0);
    let mean = n * a / total;
    let reach = 10.0 + 10.0 * (mean * b / total * (total - n) / (total - 1.0)).sqrt();
    let (first, last) = ((mean - reach).ceil().max(n - b).max(0.0), (mean + reach).min(n).min(a));
    let next = |&(k, weight): &(f64, f64)| {
        (k + 1.0 <= last)
            .then(|| (k + 1.0, weight * (a - k) * (n - k) / ((k + 1.0) * (b - n + k + 1.0))))
    };
    let weights = || std::iter::successors(Some((first, 1e-150)), next);
    let mut left = uniform(rng) * weights().map(|(_, weight)| weight).sum::<f64>();
    let reached = weights().find(|(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    reached.map_or(last.floor(), |(k, _)| k)
}

/// An angle about zero, by rejection from a uniform or, since `1 - cos(t) >= 2 (t / pi)^2`, a normal.
pub fn von_mises(rng: &mut Stream, kappa: f64) -> f64 {
    if !(0.0..f64::INFINITY).contains(&kappa) {
        return f64::NAN;
    }
    loop {
        let (angle, envelope) = if kappa < 0.5 {
            (PI * (2.0 * uniform(rng) - 1.0), 0.0)
        } else {
            let z = normal(rng);
            (0.5 * PI * z / kappa.sqrt(), 0.5 * z * z)
        };
        if angle.abs() <= PI
            && exponential(rng) >= 2.0 * (kappa * (0.5 * angle).sin().powi(2)) - envelope
        {
            return angle;
        }
    }
}
