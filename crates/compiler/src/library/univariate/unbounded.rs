//! Distributions on the whole line.

use std::f64::consts::{LN_2, PI};

use hmcc_autodiff::{Interval, Real, Special};

use super::argument::{Argument, finite, outcome, positive, real};
use super::distribution::{Distribution, Side};
use super::random;
use crate::library::Library;
use crate::library::family::Form;
use crate::library::scalar::math::{
    LN_SQRT_2PI, log_gamma_ratio, log_inv_logit, log1m, log1m_exp, normal_lcdf,
};

const Y: Argument = outcome(Interval::NUMBER);
const MU: Argument = finite("location mu");
const SIGMA: Argument = positive("scale sigma");

pub fn normal_lpdf(y: Real, mu: Real, sigma: Real) -> Real {
    -0.5 * ((y - mu) / sigma).square() - sigma.ln() - LN_SQRT_2PI
}

/// A tail of the standard Gumbel distribution.
pub fn gumbel_tail(z: Real, side: Side) -> Real {
    let rate = (-z).exp();
    match side {
        Side::Lower => -rate,
        // Far to the right the rate underflows, while its logarithm does not.
        Side::Upper => z.greater(30.0).branch(|| -z - 0.5 * rate, || log1m_exp(-rate)),
    }
}

pub fn register(library: &mut Library) {
    library.section("Distributions on the whole line");
    normal_family(library);
    heavy_tailed(library);
}

fn normal_family(library: &mut Library) {
    Distribution::new(
        "normal",
        [Y, MU, real("scale sigma", Interval::POSITIVE)],
        |[y, mu, sigma]| normal_lpdf(y, mu, sigma),
    )
    .tails(|[y, mu, sigma], side| normal_lcdf(side.reflect((y - mu) / sigma)))
    .mean(|p| p[0])
    .sample(|rng, p| p[0] + p[1] * random::normal(rng))
    .form(Form::Normal)
    .register(library, "The normal with mean `mu` and standard deviation `sigma`.");

    Distribution::new("std_normal", [Y], |[y]| normal_lpdf(y, Real::ZERO, Real::ONE))
        .tails(|[y], side| normal_lcdf(side.reflect(y)))
        .mean(|_| Real::ZERO)
        .sample(|rng, _| random::normal(rng))
        .form(Form::StandardNormal)
        .register(library, "The normal with mean 0 and standard deviation 1.");

    Distribution::new(
        "exp_mod_normal",
        [Y, MU, SIGMA, positive("rate lambda")],
        |[y, mu, sigma, lambda]| lambda.ln() + log_delayed(y - mu, sigma, lambda),
    )
    .tails(|[y, mu, sigma, lambda], side| exp_mod_normal_tail(y - mu, sigma, lambda, side))
    .mean(|p| p[0] + 1.0 / p[2])
    .sample(|rng, p| p[0] + p[1] * random::normal(rng) + random::exponential(rng) / p[2])
    .register(library, "A normal plus an exponential of rate `lambda`.");

    let arguments = [Y, finite("location xi"), positive("scale omega"), finite("shape alpha")];
    Distribution::new("skew_normal", arguments, |[y, xi, omega, alpha]| {
        normal_lpdf(y, xi, omega) + normal_lcdf(alpha * ((y - xi) / omega)) + LN_2
    })
    .tails(|[y, xi, omega, alpha], side| {
        Real::special(
            Special::SkewNormalLcdf,
            &[side.reflect((y - xi) / omega), side.reflect(alpha)],
        )
    })
    .mean(|p| p[0] + p[1] * p[2] / (0.5 * PI * (1.0 + p[2].square())).sqrt())
    .sample(|rng, p| {
        p[0] + p[1] * (p[2] * random::normal(rng).abs() + random::normal(rng)) / p[2].hypot(1.0)
    })
    .form(Form::SkewNormal)
    .register(library, "A normal that leans to the right for positive `alpha`.");
}

fn heavy_tailed(library: &mut Library) {
    Distribution::new(
        "student_t",
        [Y, positive("degrees of freedom nu"), MU, SIGMA],
        |[y, nu, mu, sigma]| {
            let height = log_gamma_ratio(0.5 * nu, 0.5.into()) - LN_SQRT_2PI;
            -0.5 * (nu + 1.0) * (((y - mu) / sigma).square() / nu).ln_1p() - sigma.ln() + height
        },
    )
    .tails(|[y, nu, mu, sigma], side| match y == mu {
        true => Real::new(-LN_2),
        false => Real::special(Special::StudentLcdf, &[side.reflect((y - mu) / sigma), nu]),
    })
    .mean(|p| p[0].greater(1.0).select(p[1], f64::NAN))
    .sample(|rng, p| {
        p[1] + p[2]
            * random::normal(rng)
            * (0.5 * ((0.5 * p[0]).ln() - random::log_gamma(rng, 0.5 * p[0]))).exp()
    })
    .form(Form::Student)
    .register(library, "Student's t with `nu` degrees of freedom.");

    Distribution::new("cauchy", [Y, MU, SIGMA], |[y, mu, sigma]| {
        -((y - mu) / sigma).square().ln_1p() - sigma.ln() - PI.ln()
    })
    .tails(|[y, mu, sigma], side| {
        let z = side.reflect((y - mu) / sigma);
        let left = z.less(0.0);
        let tail = Real::special(Special::Atan2, &[Real::ONE, left.select(-z, z)]) / PI;
        left.branch(|| tail.ln(), || log1m(tail))
    })
    .sample(|rng, p| p[0] + p[1] * (PI * (random::uniform(rng) - 0.5)).tan())
    .form(Form::Cauchy)
    .register(library, "Student's t with one degree of freedom.");

    Distribution::new("double_exponential", [Y, MU, SIGMA], |[y, mu, sigma]| {
        -((y - mu).abs() / sigma) - sigma.ln() - LN_2
    })
    .tails(|[y, mu, sigma], side| laplace_tail((y - mu) / sigma, 0.5.into(), side))
    .mean(|p| p[0])
    .sample(|rng, p| p[0] + p[1] * (random::exponential(rng) - random::exponential(rng)))
    .form(Form::Laplace)
    .register(library, "The Laplace distribution.");

    Distribution::new(
        "skew_double_exponential",
        [Y, MU, SIGMA, real("skewness tau", Interval::UNIT)],
        |[y, mu, sigma, tau]| {
            -2.0 * (tau - y.less(mu)) * ((y - mu) / sigma) - sigma.ln()
                + tau.ln()
                + log1m(tau)
                + LN_2
        },
    )
    .tails(|[y, mu, sigma, tau], side| laplace_tail((y - mu) / sigma, tau, side))
    .mean(|p| p[0] + 0.5 * p[1] * (1.0 / p[2] - 1.0 / (1.0 - p[2])))
    .sample(|rng, p| {
        p[0] + 0.5
            * p[1]
            * (random::exponential(rng) / p[2] - random::exponential(rng) / (1.0 - p[2]))
    })
    .register(library, "A Laplace distribution with probability `tau` below `mu`.");

    Distribution::new("logistic", [Y, MU, SIGMA], |[y, mu, sigma]| {
        let z = (y - mu) / sigma;
        z - 2.0 * z.softplus() - sigma.ln()
    })
    .tails(|[y, mu, sigma], side| log_inv_logit(side.reflect((y - mu) / sigma)))
    .mean(|p| p[0])
    .sample(|rng, p| p[0] + p[1] * random::logistic(rng))
    .form(Form::Logistic)
    .register(library, "The distribution whose CDF is `inv_logit`.");

    Distribution::new("gumbel", [Y, MU, positive("scale beta")], |[y, mu, beta]| {
        let z = (y - mu) / beta;
        -z - (-z).exp() - beta.ln()
    })
    .tails(|[y, mu, beta], side| gumbel_tail((y - mu) / beta, side))
    .mean(|p| p[0] + 0.577_215_664_901_532_9 * p[1])
    .sample(|rng, p| p[0] - p[1] * random::exponential(rng).ln())
    .form(Form::Gumbel)
    .register(library, "The extreme value distribution of maxima.");
}

fn scaled_lcdf(z: Real) -> Real {
    Real::special(Special::ScaledNormalLcdf, &[z])
}

/// The log probability that a normal about zero is below `x` until an exponential is added to it.
fn log_delayed(x: Real, sigma: Real, lambda: Real) -> Real {
    let (z, rate) = (x / sigma, lambda * sigma);
    let w = z - rate;
    // The exponent is `-z^2 / 2` on the left and `rate^2 / 2 - lambda x` on the right. Choosing its
    // factors, and not between the products, leaves the gradient no untaken side to mask.
    let left = w.less(0.0);
    let exponent = left.select(0.0, lambda) * (0.5 * rate * sigma - x);
    scaled_lcdf(w) - 0.5 * left.select(z, 0.0).square() + exponent
}

fn exp_mod_normal_tail(x: Real, sigma: Real, lambda: Real, side: Side) -> Real {
    let (z, rate) = (x / sigma, lambda * sigma);
    if side == Side::Upper {
        return normal_lcdf(-z).ln_add_exp(log_delayed(x, sigma, lambda));
    }
    // The share of the normal's lower tail that is delayed. Far out, that tail is an exponential's.
    let left =
        || z.less(-1e5).branch(|| -(-rate / z).ln_1p(), || scaled_lcdf(z - rate) - scaled_lcdf(z));
    normal_lcdf(z)
        + log1m_exp(z.less(0.0).branch(left, || log_delayed(x, sigma, lambda) - normal_lcdf(z)))
}

fn laplace_tail(z: Real, tau: Real, side: Side) -> Real {
    let below = || side.given(Side::Lower, tau.ln() + 2.0 * (1.0 - tau) * z);
    z.less(0.0).branch(below, || side.given(Side::Upper, log1m(tau) - 2.0 * tau * z))
}
