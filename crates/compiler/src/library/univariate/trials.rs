//! Distributions of an int with a greatest value.

use hmcc_autodiff::{Interval, Real, Special};
use rand::RngExt;

use super::argument::{Argument, count, int, positive, real, require_order};
use super::bounded::beta_tail;
use super::distribution::{Distribution, IMPOSSIBLE, Side};
use super::{is_huge, random};
use crate::library::scalar::math::{
    lchoose, log_chances, log_multiset, log1m, logit, times, times_predictor,
};
use crate::library::{Call, Library};
use crate::stop::Result;

const FLAG: Argument = int("outcome y", Interval::UNIT);
const SUCCESSES: Argument = count("outcome n");
const TRIALS: Argument = count("number of trials N");
const THETA: Argument = real("probability theta", Interval::UNIT);

fn binomial_logit_lpmf([k, n, eta]: [Real; 3]) -> Real {
    if is_huge(k) && is_huge(n - k) {
        return huge_binomial(k, n, eta);
    }
    times_predictor(-k, || (-eta).softplus()) - times_predictor(n - k, || eta.softplus())
        + lchoose(n, k)
}

fn huge_binomial(k: Real, n: Real, log_odds: Real) -> Real {
    Real::special(Special::BetaKernel, &[k, n - k, log_odds]) + (n / (k * (n - k))).ln()
}

fn binomial_lpmf([k, n, theta]: [Real; 3]) -> Real {
    if is_huge(k) && is_huge(n - k) {
        return huge_binomial(k, n, logit(theta));
    }
    times(k, || theta.ln()) + times(n - k, || log1m(theta)) + lchoose(n, k)
}

/// The log probability that a `beta(a, b)` variable is on this side of a `beta(c, d)` one.
pub fn beta_order([a, b]: [Real; 2], [c, d]: [Real; 2], side: Side) -> Real {
    Real::special(Special::LogBetaOrder, &side.pick([a, b, c, d], [c, d, a, b]))
}

fn within_trials(call: &mut Call, [k, n, _]: [Real; 3]) -> Result<()> {
    require_order(call, ("the outcome n", k), ("the number of trials N", n))
}

pub fn register(library: &mut Library) {
    library.section("Distributions of bounded counts");
    Distribution::new("bernoulli", [FLAG, THETA], |[y, theta]| {
        y.branch(|| theta.ln(), || log1m(theta))
    })
    .support(|_| [Real::ZERO, Real::ONE])
    .tails(|[_, theta], side| if side == Side::Lower { log1m(theta) } else { theta.ln() })
    .mean(|p| p[0])
    .sample(|rng, p| random::bernoulli(rng, p[0]))
    .register(library, "1 with probability `theta`, else 0.");

    let log_odds = real("log odds alpha", Interval::NUMBER);
    Distribution::new("bernoulli_logit", [FLAG, log_odds], |[y, alpha]| {
        -((1.0 - 2.0 * y) * alpha).softplus()
    })
    .mean(|p| p[0].inv_logit())
    .sample(|rng, p| f64::from(random::logistic(rng) < p[0]))
    .register(library, "The Bernoulli with probability `inv_logit(alpha)`.");

    Distribution::new("binomial", [SUCCESSES, TRIALS, THETA], binomial_lpmf)
        .outcome_fits(within_trials)
        .support(|[_, n, _]| [Real::ZERO, n])
        .tails(|[k, n, theta], side| {
            let [success, failure] = log_chances(theta);
            beta_tail(k + 1.0, n - k, success - failure, side.opposite())
        })
        .mean(|p| p[0] * p[1])
        .sample(|rng, p| random::binomial(rng, p[0], p[1]))
        .register(
            library,
            "The successes in `N` trials that each succeed with probability `theta`.",
        );

    Distribution::new("binomial_logit", [SUCCESSES, TRIALS, log_odds], binomial_logit_lpmf)
        .outcome_fits(within_trials)
        .drawn_as("binomial", |x| vec![x[1].clone(), x[2].real().inv_logit().into()])
        .register(library, "The binomial with probability `inv_logit(alpha)`.");

    let arguments = [
        int("outcome n", Interval::NUMBER),
        TRIALS,
        positive("shape alpha"),
        positive("shape beta"),
    ];
    Distribution::new("beta_binomial", arguments, |[k, n, a, b]| {
        let inside = || log_multiset(a, k) + log_multiset(b, n - k) - log_multiset(a + b, n);
        (k.less(0.0) + k.greater(n)).branch(|| IMPOSSIBLE, inside)
    })
    .support(|[_, n, ..]| [Real::ZERO, n])
    .tails(|[k, n, a, b], side| beta_order([a, b], [k + 1.0, n - k], side))
    .mean(|p| p[0] * p[1] / (p[1] + p[2]))
    .sample(|rng, p| {
        let theta = random::beta(rng, p[1], p[2]);
        random::binomial(rng, p[0], theta)
    })
    .register(library, "A binomial whose probability is a beta.");

    let arguments = [
        SUCCESSES,
        count("number of draws N"),
        count("number of successes a"),
        count("number of failures b"),
    ];
    Distribution::new("hypergeometric", arguments, |[k, n, a, b]| {
        // Any probability cancels from this ratio of binomials. This one keeps each near its mode.
        let share = (n + 0.5) / (a + b + 1.0);
        binomial_lpmf([k, a, share]) + binomial_lpmf([n - k, b, share])
            - binomial_lpmf([n, a + b, share])
    })
    .parameters_agree(|call, [_, n, a, b]| {
        require_order(call, ("the number of draws N", n), ("a + b", a + b))
    })
    .outcome_fits(|call, [k, n, a, b]| {
        require_order(call, ("the outcome n", k), ("the number of draws N", n))?;
        require_order(call, ("the outcome n", k), ("the number of successes a", a))?;
        require_order(call, ("N - n", n - k), ("the number of failures b", b))
    })
    .mean(|p| p[0] * p[1] / (p[1] + p[2]))
    .sample(|rng, p| random::hypergeometric(rng, p[0], p[1], p[2]))
    .register(
        library,
        "The successes in `N` draws without replacement from `a` successes and `b` failures.",
    );

    let arguments =
        ["outcome y", "lower bound l", "upper bound u"].map(|label| int(label, Interval::NUMBER));
    Distribution::new("discrete_range", arguments, |[y, low, high]| {
        (y.less(low) + y.greater(high)).select(IMPOSSIBLE, -(high - low).ln_1p())
    })
    .parameters_agree(|call, [_, low, high]| {
        require_order(call, ("the lower bound l", low), ("the upper bound u", high))
    })
    .support(|[_, low, high]| [low, high])
    .tails(|[y, low, high], side| {
        let (below, above) = (y - low + 1.0, high - y);
        -side.pick(above / below, below / above).ln_1p()
    })
    .mean(|p| 0.5 * (p[0] + p[1]))
    .sample(|rng, p| rng.random_range(p[0] as i32..=(p[1] as i32).max(p[0] as i32)).into())
    .register(library, "Each int from `l` to `u` alike.");
}
