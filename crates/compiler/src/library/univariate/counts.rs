//! Distributions of a count with no greatest value.

use hmcc_autodiff::{Interval, Real, Special};

use super::argument::{Argument, count, finite, int, positive, real};
use super::bounded::beta_tail;
use super::distribution::{Distribution, IMPOSSIBLE, Side};
use super::is_huge;
use super::positive::gamma_tail;
use super::random::{self, Stream};
use super::trials::beta_order;
use crate::library::Library;
use crate::library::scalar::math::{
    lbeta, lgamma, log_gamma_ratio, log_multiset, log_rising, times, times_predictor,
};

const N: Argument = count("outcome n");
const PHI: Argument = positive("precision phi");

fn poisson_log_lpmf([k, eta]: [Real; 2]) -> Real {
    if eta.is_known_to(|eta| eta == f64::INFINITY) {
        return IMPOSSIBLE;
    }
    let plain = times_predictor(k, || eta) - eta.exp() - lgamma(k + 1.0);
    if is_huge(k) { eta.greater(0.0).select(poisson_lpmf([k, eta.exp()]), plain) } else { plain }
}

fn poisson_lpmf([k, rate]: [Real; 2]) -> Real {
    if rate.is_known_to(|rate| rate == f64::INFINITY) {
        return IMPOSSIBLE;
    }
    if is_huge(k) {
        return Real::special(Special::GammaKernel, &[k, rate]) - k.ln();
    }
    times(k, || rate.ln()) - rate - lgamma(k + 1.0)
}

/// The negative binomial of mean `exp(eta)`, where `excess` is `ln(1 + mean / phi)`. No term grows
/// with `phi`, so the Poisson limit keeps its digits.
fn neg_binomial([k, eta, phi]: [Real; 3], k_eta: Real, excess: impl FnOnce() -> Real) -> Real {
    if is_huge(k) {
        return Real::special(Special::BetaKernel, &[k, phi, eta - phi.ln()]) - k.ln();
    }
    k_eta - (k + phi) * excess() + log_gamma_ratio(phi, k) - lgamma(k + 1.0)
}

/// A Poisson draw whose rate is a gamma draw, times `exp(log_scale)`.
fn mixed_poisson(rng: &mut Stream, shape: f64, log_scale: f64) -> f64 {
    let rate = (random::log_gamma(rng, shape) + log_scale).exp();
    random::poisson(rng, rate)
}

pub fn register(library: &mut Library) {
    library.section("Distributions of unbounded counts");
    Distribution::new("poisson", [N, real("rate lambda", Interval::NON_NEGATIVE)], poisson_lpmf)
        .non_negative()
        .tails(|[k, lambda], side| gamma_tail(k + 1.0, lambda, side.opposite()))
        .mean(|p| p[0])
        .sample(|rng, p| random::poisson(rng, p[0]))
        .register(library, "The Poisson with mean `lambda`.");

    Distribution::new(
        "poisson_log",
        [N, real("log rate alpha", Interval::NUMBER)],
        poisson_log_lpmf,
    )
    .mean(|p| p[0].exp())
    .sample(|rng, p| random::poisson(rng, p[0].exp()))
    .register(library, "The Poisson with mean `exp(alpha)`.");

    Distribution::new(
        "neg_binomial",
        [N, positive("shape alpha"), positive("rate beta")],
        |[k, alpha, beta]| {
            let eta = alpha.ln() - beta.ln();
            neg_binomial([k, eta, alpha], times(k, || eta), || beta.recip().ln_1p())
        },
    )
    .non_negative()
    .tails(|[k, alpha, beta], side| beta_tail(alpha, k + 1.0, beta.ln(), side))
    .mean(|p| p[0] / p[1])
    .sample(|rng, p| mixed_poisson(rng, p[0], -p[1].ln()))
    .register(library, "A Poisson whose mean is a `gamma(alpha, beta)`.");

    Distribution::new("neg_binomial_2", [N, positive("mean mu"), PHI], |[k, mu, phi]| {
        let eta = mu.ln();
        neg_binomial([k, eta, phi], times(k, || eta), || (mu / phi).ln_1p())
    })
    .non_negative()
    .tails(|[k, mu, phi], side| beta_tail(phi, k + 1.0, (phi / mu).ln(), side))
    .mean(|p| p[0])
    .sample(|rng, p| mixed_poisson(rng, p[1], p[0].ln() - p[1].ln()))
    .register(library, "The negative binomial with mean `mu` and variance `mu + mu ^ 2 / phi`.");

    Distribution::new("neg_binomial_2_log", [N, finite("log mean eta"), PHI], |[k, eta, phi]| {
        neg_binomial([k, eta, phi], times_predictor(k, || eta), || (eta - phi.ln()).softplus())
    })
    .mean(|p| p[0].exp())
    .sample(|rng, p| mixed_poisson(rng, p[1], p[0] - p[1].ln()))
    .register(library, "`neg_binomial_2` with mean `exp(eta)`.");

    let arguments =
        [N, positive("number of successes r"), positive("shape alpha"), positive("shape beta")];
    Distribution::new("beta_neg_binomial", arguments, |[k, r, a, b]| {
        log_multiset(r, k) + log_multiset(b, k) - log_multiset(a + b + r, k) + lbeta(a + b, r)
            - lbeta(a, r)
    })
    .non_negative()
    .tails(|[k, r, a, b], side| beta_order([r, k + 1.0], [a, b], side))
    .mean(|p| p[1].greater(1.0).select(p[0] * p[2] / (p[1] - 1.0), f64::NAN))
    .sample(|rng, p| {
        let log_odds = random::beta_log_odds(rng, p[2], p[1]);
        mixed_poisson(rng, p[0], log_odds)
    })
    .register(
        library,
        "The failures before `r` successes, in trials whose probability is a `beta(alpha, beta)`.",
    );

    let arguments = [int("outcome n", Interval::new(1.0, f64::INFINITY)), positive("shape alpha")];
    Distribution::new("yule_simon", arguments, |[k, alpha]| alpha.ln() + lbeta(k, alpha + 1.0))
        .support(|_| [Real::ONE, f64::INFINITY.into()])
        .tails(|[k, alpha], side| {
            let near_one = || log_gamma_ratio(Real::ONE, alpha) - log_rising(k + 1.0, alpha);
            side.given(
                Side::Upper,
                alpha.less(1.0).branch(near_one, || k.ln() + lbeta(k, alpha + 1.0)),
            )
        })
        .mean(|p| p[0].greater(1.0).select(p[0] / (p[0] - 1.0), f64::NAN))
        .sample(|rng, p| {
            let success = (-random::exponential(rng) / p[0]).exp();
            (random::exponential(rng) / -(-success).ln_1p()).ceil().max(1.0)
        })
        .register(
            library,
            "A power law on 1, 2, ... with probability `alpha * beta(n, alpha + 1)`.",
        );
}
