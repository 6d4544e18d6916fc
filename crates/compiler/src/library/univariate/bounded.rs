//! Distributions on an interval or a circle.

use std::f64::consts::{PI, TAU};

use hmcc_autodiff::{Interval, Real, Special};

use super::argument::{finite, outcome, positive, real};
use super::distribution::{Distribution, IMPOSSIBLE, Side};
use super::{is_huge, random};
use crate::library::Library;
use crate::library::family::Form;
use crate::library::scalar::math::{lbeta, log1m, logit, multiply_log};
use crate::value::show;

/// A tail of the beta distribution, at the outcome with log odds `z`.
pub fn beta_tail(a: Real, b: Real, z: Real, side: Side) -> Real {
    let [a, b] = side.pick([a, b], [b, a]);
    Real::special(Special::LogIncBeta, &[a, b, side.reflect(z)])
}

fn beta_lpdf(y: Real, a: Real, b: Real) -> Real {
    let at_an_end = y.is_known_to(|y| y == 0.0 || y == 1.0);
    if is_huge(a) && is_huge(b) && !at_an_end {
        return Real::special(Special::BetaKernel, &[a, b, logit(y)]) - y.ln() - log1m(y);
    }
    let failures = if at_an_end || b.is_known_to(|b| b == 1.0) {
        multiply_log(b - 1.0, 1.0 - y)
    } else {
        (b - 1.0) * log1m(y)
    };
    multiply_log(a - 1.0, y) + failures - lbeta(a, b)
}

pub fn register(library: &mut Library) {
    library.section("Distributions on an interval");
    let y = outcome(Interval::UNIT);
    Distribution::new("beta", [y, positive("shape alpha"), positive("shape beta")], |[y, a, b]| {
        beta_lpdf(y, a, b)
    })
    .support(|_| [Real::ZERO, Real::ONE])
    .cdf_domain(Interval::UNIT)
    .tails(|[y, a, b], side| beta_tail(a, b, logit(y), side))
    .form(Form::Beta)
    .mean(|p| p[0] / (p[0] + p[1]))
    .sample(|rng, p| random::beta(rng, p[0], p[1]))
    .register(library, "A proportion with mean `alpha / (alpha + beta)`.");

    let mean = real("mean mu", Interval::new(0f64.next_up(), 1f64.next_down()));
    Distribution::new(
        "beta_proportion",
        [y, mean, positive("precision kappa")],
        |[y, mu, kappa]| beta_lpdf(y, mu * kappa, (1.0 - mu) * kappa),
    )
    .support(|_| [Real::ZERO, Real::ONE])
    .cdf_domain(Interval::UNIT)
    .tails(|[y, mu, kappa], side| beta_tail(mu * kappa, (1.0 - mu) * kappa, logit(y), side))
    .without(&["cdf"])
    .form(Form::BetaProportion)
    .mean(|p| p[0])
    .sample(|rng, p| random::beta(rng, p[0] * p[1], (1.0 - p[0]) * p[1]))
    .register(library, "The beta with mean `mu`, whose shapes sum to `kappa`.");

    let arguments =
        [outcome(Interval::NUMBER), finite("lower bound alpha"), finite("upper bound beta")];
    Distribution::new("uniform", arguments, |[y, low, high]| {
        (low.less_equal(y) * y.less_equal(high)).select(0.0, IMPOSSIBLE) - (high - low).ln()
    })
    .parameters_agree(|call, [_, low, high]| {
        call.require_that(low.less(high), || {
            format!(
                "the upper bound beta is {}, but must be above the lower bound alpha, which is {}",
                show(high),
                show(low)
            )
        })
    })
    .support(|[_, low, high]| [low, high])
    .tails(|[y, low, high], side| {
        let (below, above) = (y - low, high - y);
        -side.pick(above / below, below / above).ln_1p()
    })
    .mean(|p| 0.5 * (p[0] + p[1]))
    .sample(|rng, p| p[0] + (p[1] - p[0]) * random::uniform(rng))
    .register(library, "Flat from `alpha` to `beta`.");

    let arguments = [
        outcome(Interval::FINITE),
        finite("location mu"),
        real("concentration kappa", Interval::NON_NEGATIVE_FINITE),
    ];
    Distribution::new("von_mises", arguments, |[y, mu, kappa]| {
        let half_chord = Real::special(Special::Sin, &[0.5 * (y - mu)]);
        -2.0 * kappa * half_chord.square()
            - Real::special(Special::ScaledLogBesselI, &[Real::ZERO, kappa])
            - TAU.ln()
    })
    .support(|_| [Real::new(-PI), Real::new(PI)])
    .cdf_domain(Interval::new(-PI, PI))
    .tails(|[y, mu, kappa], side| {
        Real::special(Special::VonMisesArc, &[side.reflect(mu - y), PI + side.reflect(y), kappa])
    })
    .sample(|rng, p| p[0].rem_euclid(TAU) + random::von_mises(rng, p[1]))
    .circular()
    .register(library, "An angle about `mu`. The CDFs start at -pi.");
}
