//! Distributions on a half line.

use hmcc_autodiff::{Interval, Real, Special};

use super::argument::{Argument, finite, outcome, positive, require_order};
use super::distribution::{Distribution, IMPOSSIBLE, Side};
use super::unbounded::{gumbel_tail, normal_lpdf};
use super::{is_huge, random};
use crate::library::Library;
use crate::library::family::Form;
use crate::library::scalar::math::{lgamma, log_inv_logit, multiply_log, normal_lcdf};

const ANY: Argument = outcome(Interval::NUMBER);
const FROM_ZERO: Argument = outcome(Interval::NON_NEGATIVE);
const ABOVE_ZERO: Argument = outcome(Interval::POSITIVE);
const NU: Argument = positive("degrees of freedom nu");
const ALPHA: Argument = positive("shape alpha");
const SIGMA: Argument = positive("scale sigma");
const HALF: Real = Real::new(0.5);

/// A tail of the gamma distribution at rate one.
pub fn gamma_tail(shape: Real, x: Real, side: Side) -> Real {
    Real::special(side.pick(Special::LogGammaP, Special::LogGammaQ), &[shape, x])
}

pub fn register(library: &mut Library) {
    library.section("Distributions on a half line");
    gamma_family(library);
    log_location_scale(library);
    power_laws(library);
}

fn gamma_lpdf(y: Real, shape: Real, rate: Real) -> Real {
    if is_huge(shape) && !y.is_known_to(|y| y == 0.0) {
        return Real::special(Special::GammaKernel, &[shape, rate * y]) - y.ln();
    }
    multiply_log(shape - 1.0, y) - rate * y + (shape * rate.ln() - lgamma(shape))
}

fn inv_gamma_lpdf(y: Real, shape: Real, scale: Real) -> Real {
    let varying = || match is_huge(shape) {
        true => Real::special(Special::GammaKernel, &[shape, scale / y]) - y.ln(),
        false => -(shape + 1.0) * y.ln() - scale / y + (shape * scale.ln() - lgamma(shape)),
    };
    y.greater(0.0).branch(varying, || IMPOSSIBLE)
}

fn gamma_family(library: &mut Library) {
    Distribution::new("exponential", [FROM_ZERO, positive("rate beta")], |[y, beta]| {
        beta.ln() - beta * y
    })
    .non_negative()
    .tails(|[y, beta], side| side.given(Side::Upper, -(beta * y)))
    .mean(|p| 1.0 / p[0])
    .sample(|rng, p| random::exponential(rng) / p[0])
    .form(Form::Exponential)
    .register(library, "The exponential with mean `1 / beta`.");

    Distribution::new("gamma", [ABOVE_ZERO, ALPHA, positive("rate beta")], |[y, alpha, beta]| {
        gamma_lpdf(y, alpha, beta)
    })
    .non_negative()
    .tails(|[y, alpha, beta], side| gamma_tail(alpha, beta * y, side))
    .mean(|p| p[0] / p[1])
    .sample(|rng, p| random::gamma(rng, p[0]) / p[1])
    .form(Form::Gamma)
    .register(library, "The gamma with mean `alpha / beta`.");

    Distribution::new("chi_square", [FROM_ZERO, NU], |[y, nu]| gamma_lpdf(y, 0.5 * nu, HALF))
        .non_negative()
        .tails(|[y, nu], side| gamma_tail(0.5 * nu, 0.5 * y, side))
        .mean(|p| p[0])
        .sample(|rng, p| 2.0 * random::gamma(rng, 0.5 * p[0]))
        .register(library, "The sum of `nu` squared standard normals.");

    Distribution::new("inv_gamma", [ANY, ALPHA, positive("scale beta")], |[y, alpha, beta]| {
        inv_gamma_lpdf(y, alpha, beta)
    })
    .non_negative()
    .tails(|[y, alpha, beta], side| gamma_tail(alpha, beta / y, side.opposite()))
    .mean(|p| p[0].greater(1.0).select(p[1] / (p[0] - 1.0), f64::NAN))
    .sample(|rng, p| p[1] / random::gamma(rng, p[0]))
    .form(Form::InverseGamma)
    .register(library, "The reciprocal of a gamma.");

    Distribution::new("inv_chi_square", [ANY, NU], |[y, nu]| inv_gamma_lpdf(y, 0.5 * nu, HALF))
        .non_negative()
        .tails(|[y, nu], side| gamma_tail(0.5 * nu, 0.5 / y, side.opposite()))
        .mean(|p| p[0].greater(2.0).select(1.0 / (p[0] - 2.0), f64::NAN))
        .sample(|rng, p| 0.5 / random::gamma(rng, 0.5 * p[0]))
        .register(library, "The reciprocal of a chi-square.");

    Distribution::new("scaled_inv_chi_square", [ANY, NU, SIGMA], |[y, nu, sigma]| {
        inv_gamma_lpdf(y, 0.5 * nu, 0.5 * nu * sigma.square())
    })
    .non_negative()
    .tails(|[y, nu, sigma], side| {
        gamma_tail(0.5 * nu, 0.5 * nu * sigma.square() / y, side.opposite())
    })
    .mean(|p| p[0].greater(2.0).select(p[0] * p[1].square() / (p[0] - 2.0), f64::NAN))
    .sample(|rng, p| 0.5 * p[0] * p[1] * p[1] / random::gamma(rng, 0.5 * p[0]))
    .register(library, "`nu * sigma ^ 2` over a chi-square.");

    Distribution::new("rayleigh", [ABOVE_ZERO, SIGMA], |[y, sigma]| {
        y.ln() - 0.5 * (y / sigma).square() - 2.0 * sigma.ln()
    })
    .non_negative()
    .tails(|[y, sigma], side| match side {
        Side::Lower => gumbel_tail(2f64.ln() - log_power(y, sigma, 2.0.into()), Side::Upper),
        Side::Upper => -0.5 * (y / sigma).square(),
    })
    .mean(|p| p[0] * std::f64::consts::FRAC_PI_2.sqrt())
    .sample(|rng, p| p[0] * (2.0 * random::exponential(rng)).sqrt())
    .register(library, "The length of a pair of normals of scale `sigma`.");
}

/// The logarithm of `(y / scale) ^ power`.
fn log_power(y: Real, scale: Real, power: Real) -> Real {
    power * (y.ln() - scale.ln())
}

fn log_location_scale(library: &mut Library) {
    Distribution::new("lognormal", [FROM_ZERO, finite("location mu"), SIGMA], |[y, mu, sigma]| {
        if y.is_known_to(|y| y == 0.0) {
            return IMPOSSIBLE;
        }
        let log_y = y.ln();
        normal_lpdf(log_y, mu, sigma) - log_y
    })
    .non_negative()
    .tails(|[y, mu, sigma], side| normal_lcdf(side.reflect((y.ln() - mu) / sigma)))
    .mean(|p| (p[0] + 0.5 * p[1].square()).exp())
    .sample(|rng, p| (p[0] + p[1] * random::normal(rng)).exp())
    .form(Form::LogNormal)
    .register(library, "The exponential of a normal.");

    Distribution::new("weibull", [outcome(Interval::FINITE), ALPHA, SIGMA], |[y, alpha, sigma]| {
        if y.is_known_to(|y| y == 0.0) {
            return multiply_log(alpha - 1.0, y) - sigma.ln();
        }
        let w = log_power(y, sigma, alpha);
        y.less(0.0).branch(|| IMPOSSIBLE, || w - w.exp() + alpha.ln() - y.ln())
    })
    .non_negative()
    .tails(|[y, alpha, sigma], side| gumbel_tail(-log_power(y, sigma, alpha), side.opposite()))
    .mean(|p| p[1] * lgamma(1.0 + 1.0 / p[0]).exp())
    .sample(|rng, p| p[1] * random::exponential(rng).powf(1.0 / p[0]))
    .form(Form::Weibull)
    .register(library, "A lifetime whose survival function is `exp(-(y / sigma) ^ alpha)`.");

    Distribution::new("frechet", [ABOVE_ZERO, ALPHA, SIGMA], |[y, alpha, sigma]| {
        let w = log_power(y, sigma, alpha);
        -w - (-w).exp() + alpha.ln() - y.ln()
    })
    .non_negative()
    .tails(|[y, alpha, sigma], side| gumbel_tail(log_power(y, sigma, alpha), side))
    .mean(|p| p[0].greater(1.0).select(p[1] * lgamma(1.0 - 1.0 / p[0]).exp(), f64::NAN))
    .sample(|rng, p| p[1] * random::exponential(rng).powf(-1.0 / p[0]))
    .register(library, "The distribution whose CDF is `exp(-(sigma / y) ^ alpha)`.");

    Distribution::new(
        "loglogistic",
        [ABOVE_ZERO, positive("scale alpha"), positive("shape beta")],
        |[y, alpha, beta]| {
            let w = log_power(y, alpha, beta);
            w - 2.0 * w.softplus() + beta.ln() - y.ln()
        },
    )
    .non_negative()
    .tails(|[y, alpha, beta], side| log_inv_logit(side.reflect(log_power(y, alpha, beta))))
    .without(&["lcdf", "lccdf"])
    .mean(|p| {
        p[1].greater(1.0)
            .select(p[0] * (lgamma(1.0 + 1.0 / p[1]) + lgamma(1.0 - 1.0 / p[1])).exp(), f64::NAN)
    })
    .sample(|rng, p| p[0] * (random::logistic(rng) / p[1]).exp())
    .register(library, "The exponential of a logistic, with median `alpha`.");
}

fn power_laws(library: &mut Library) {
    Distribution::new("pareto", [ANY, positive("minimum y_min"), ALPHA], |[y, y_min, alpha]| {
        y.less(y_min).select(IMPOSSIBLE, alpha.ln() + alpha * y_min.ln() - (alpha + 1.0) * y.ln())
    })
    .non_negative()
    .support(|[_, y_min, _]| [y_min, f64::INFINITY.into()])
    .tails(|[y, y_min, alpha], side| {
        side.given(Side::Upper, -alpha * ((y - y_min) / y_min).ln_1p())
    })
    .mean(|p| p[1].greater(1.0).select(p[0] * p[1] / (p[1] - 1.0), f64::NAN))
    .sample(|rng, p| p[0] * (random::exponential(rng) / p[1]).exp())
    .register(library, "A power law from `y_min` up.");

    let arguments = [ANY, finite("location mu"), positive("scale lambda"), ALPHA];
    Distribution::new("pareto_type_2", arguments, |[y, mu, lambda, alpha]| {
        alpha.ln() - lambda.ln() - (alpha + 1.0) * ((y - mu) / lambda).ln_1p()
    })
    .outcome_fits(|call, [y, mu, ..]| {
        require_order(call, ("the location mu", mu), ("the outcome y", y))
    })
    .support(|[_, mu, ..]| [mu, f64::INFINITY.into()])
    .tails(|[y, mu, lambda, alpha], side| {
        side.given(Side::Upper, -alpha * ((y - mu) / lambda).ln_1p())
    })
    .mean(|p| p[2].greater(1.0).select(p[0] + p[1] / (p[2] - 1.0), f64::NAN))
    .sample(|rng, p| p[0] + p[1] * (random::exponential(rng) / p[2]).exp_m1())
    .register(library, "A power law moved to start at `mu`.");
}
