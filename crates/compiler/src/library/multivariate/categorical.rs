//! The categorical distribution.

use hmcc_autodiff::{Interval, Real};

use crate::library::require::{self, not_empty};
use crate::library::univariate::random;
use crate::library::vectors::{log_softmax, softmax};
use crate::library::{Call, Library};
use crate::stop::{Result, Stop};
use crate::value::Value;

pub(super) fn register(library: &mut Library) {
    let doc = "Category `y` has probability `theta[y]`.";
    library
        .density("categorical_lpmf", "(ints y, vector theta) -> real", doc, |call| {
            let theta = probabilities(call, 1)?;
            call.args[0]
                .reals()
                .iter()
                .map(|&y| of_category(call, y, theta.len(), |k| theta[k].ln()))
                .collect()
        })
        .ranks(&[0, 1]);
    let doc = "The categorical distribution with probabilities `softmax(beta)`.";
    library
        .density("categorical_logit_lpmf", "(ints y, vector beta) -> real", doc, |call| {
            let log_theta = from_logits(call, 1, log_softmax)?;
            call.args[0]
                .reals()
                .iter()
                .map(|&y| of_category(call, y, log_theta.len(), |k| log_theta[k]))
                .collect()
        })
        .ranks(&[0, 1]);
    library.function(
        "categorical_rng",
        "(vector theta) -> int",
        "A draw from `categorical`.",
        |call| {
            let theta = probabilities(call, 0)?;
            Ok(Value::int_of(draw_category(call, &theta)))
        },
    );
    library.function(
        "categorical_logit_rng",
        "(vector beta) -> int",
        "A draw from `categorical_logit`.",
        |call| {
            let theta = from_logits(call, 0, softmax)?;
            Ok(Value::int_of(draw_category(call, &theta)))
        },
    );
}

/// Argument `i`, which must be a simplex.
pub(super) fn probabilities(call: &mut Call, i: usize) -> Result<Vec<Real>> {
    let theta = call.args[i].reals();
    require::simplex(call, "theta", &theta)?;
    Ok(theta.into_owned())
}

/// Log probabilities up to a constant. Minus infinity rules a category out.
pub(super) const LOG_WEIGHT: Interval = Interval::new(f64::NEG_INFINITY, f64::MAX);

/// `normalise`, a softmax or its logarithm, of the log odds in argument `i`.
pub(super) fn from_logits(
    call: &mut Call,
    i: usize,
    normalise: fn(&[Real]) -> Vec<Real>,
) -> Result<Vec<Real>> {
    let beta = call.args[i].reals();
    not_empty("beta", beta.len())?;
    require::each(call, "beta", &beta, LOG_WEIGHT)?;
    require_a_category(call, "beta", normalise(&beta))
}

/// A softmax, or its logarithm, is NaN throughout if its argument `name` rules out every category.
pub(super) fn require_a_category(
    call: &mut Call,
    name: &str,
    normalised: Vec<Real>,
) -> Result<Vec<Real>> {
    if let Some(&first) = normalised.first() {
        call.require_within(first, Interval::NUMBER, || {
            format!("every element of {name} is -inf, so no category is possible")
        })?;
    }
    Ok(normalised)
}

/// The `term` of an outcome's place, from zero, among `count` categories.
pub(super) fn of_category(
    call: &mut Call,
    y: Real,
    count: usize,
    term: impl Fn(usize) -> Real,
) -> Result<Real> {
    let y = match call.decide(y, "a category depends on a parameter or a random draw") {
        Err(_) if count > 0 && !y.is_data() => {
            call.require(y, Interval::new(1.0, count as f64), "the outcome")?;
            let chosen = |others, k| y.equals(k as f64 + 1.0).select(term(k), others);
            return Ok((1..count).fold(term(0), chosen));
        }
        decided => decided?,
    };
    if !(1.0..=count as f64).contains(&y) {
        return Err(Stop::reject(format!("the outcome is {y}, but must be from 1 to {count}")));
    }
    Ok(term(y as usize - 1))
}

/// A category, counted from one, with probability in proportion to its weight.
pub(super) fn draw_category(call: &mut Call, weights: &[Real]) -> Real {
    call.draw(weights, |rng, weights| {
        let mut left = random::uniform(rng) * weights.iter().sum::<f64>();
        let reached = weights.iter().position(|weight| {
            left -= weight;
            left < 0.0
        });
        // Rounding may leave a trace of the total over.
        reached.or_else(|| weights.iter().rposition(|&weight| weight > 0.0)).unwrap_or(0) as f64
            + 1.0
    })
}
