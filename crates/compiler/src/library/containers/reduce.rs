//! Sums, extremes, moments and norms.

use hmcc_autodiff::{Interval, Real};

use super::sequence;
use crate::library::require::{self, matching, not_empty};
use crate::library::vectors::{log_softmax, softmax, sum_of_squares};
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::types::Type;
use crate::value::Value;

const OF_REALS: &str = "(array[] real x) -> real; (vector|row_vector|matrix x) -> real";
const OF_TWO: &str = "(vector|row_vector x, vector|row_vector y) -> real";

pub(super) fn register(library: &mut Library) {
    library.section("Reductions");
    let of_any = format!("(array[] int x) -> int; {OF_REALS}");
    library.function("sum", &of_any, "The sum.", |call| typed(call, sum(&call.args[0].reals())));
    library.function("prod", &of_any, "The product.", |call| {
        typed(call, reduce("prod", &call.args[0].reals(), |a, b| a * b).unwrap_or(Real::ONE))
    });
    library.function("min", &of_any, "The least element, or infinity for no reals.", |call| {
        extreme(call, "min", f64::INFINITY, |a, b| b.less(a).select(b, a))
    });
    library.function(
        "max",
        &of_any,
        "The greatest element, or minus infinity for no reals.",
        |call| extreme(call, "max", f64::NEG_INFINITY, |a, b| a.less(b).select(b, a)),
    );

    let mut reduction = |name, signatures, doc, f: fn(&[Real]) -> Result<Real>| {
        library.function(name, signatures, doc, move |call| Ok(f(&call.args[0].reals())?.into()));
    };
    reduction("log_sum_exp", OF_REALS, "`log(sum(exp(x)))`, without overflow.", |x| {
        let shared = Real::reduce_slice("log_sum_exp", x, |a, b| a.ln_add_exp(b));
        Ok(shared.unwrap_or_else(|| Real::log_sum_exp(x)))
    });
    reduction("mean", OF_REALS, "The mean.", mean);
    reduction("variance", OF_REALS, "The sample variance, which is 0 for one element.", variance);
    reduction("sd", OF_REALS, "The sample standard deviation.", |x| Ok(variance(x)?.sqrt()));
    let of_line = "(vector|row_vector x) -> real; (array[] real x) -> real";
    reduction("norm1", of_line, "The sum of absolute values.", |x| {
        Ok(x.iter().map(|x| x.abs()).sum())
    });
    reduction("norm2", of_line, "The Euclidean length.", |x| Ok(sum_of_squares(x).sqrt()));

    library.function("distance", OF_TWO, "The Euclidean distance.", |call| {
        Ok(squared_distance(call)?.sqrt().into())
    });
    let signatures = format!("(real x, real y) -> real; {OF_TWO}");
    library.function("squared_distance", &signatures, "The squared Euclidean distance.", |call| {
        Ok(squared_distance(call)?.into())
    });

    let lines = "(array[] int x) -> array[] int; (array[] real x) -> array[] real; (T:vector|row_vector x) -> T";
    library.function("cumulative_sum", lines, "The running totals.", cumulative_sum);
    let vectors = "(T:vector|row_vector x) -> T; (array[] vector x) -> array[] vector; \
        (array[] row_vector x) -> array[] row_vector";
    let mut normaliser = |name, doc, f: fn(&[Real]) -> Vec<Real>| {
        library.function(name, vectors, doc, move |call| {
            call.args[0].under_arrays(&mut |x| Ok(sequence(call.result.element().0, f(&x.reals()))))
        });
    };
    normaliser("softmax", "`exp(x) / sum(exp(x))`, without overflow.", softmax);
    normaliser("log_softmax", "`x - log_sum_exp(x)`.", log_softmax);

    let weights = ["vector|row_vector", "array[] real"];
    let mixtures = weights.map(|ty| {
        format!("({ty} theta, vectors lp) -> real; ({ty} theta, array[] real lp) -> real")
    });
    let doc = "`log_sum_exp(log(theta) + lp)`, summed over an array of vectors `lp`.";
    library.function("log_mix", &mixtures.join("; "), doc, log_mix);
}

/// The result as the call's type, which for an int must not overflow.
fn typed(call: &mut Call, x: Real) -> Result<Value> {
    if *call.result.element().0 == Type::Int { call.int(x) } else { Ok(x.into()) }
}

fn sum(x: &[Real]) -> Real {
    Real::reduce_slice("sum", x, |a, b| a + b).unwrap_or_else(|| x.iter().copied().sum())
}

fn reduce(name: &'static str, x: &[Real], combine: fn(Real, Real) -> Real) -> Option<Real> {
    Real::reduce_slice(name, x, combine).or_else(|| pairwise(x, combine))
}

/// Combines neighbours level by level, so that each level is one batch.
fn pairwise(x: &[Real], combine: impl Fn(Real, Real) -> Real) -> Option<Real> {
    let mut level = x.to_vec();
    while level.len() > 1 {
        level = level.chunks(2).filter_map(|pair| pair.iter().copied().reduce(&combine)).collect();
    }
    level.pop()
}

/// Among equals the first wins, and takes the gradient.
fn extreme(
    call: &mut Call,
    name: &'static str,
    of_none: f64,
    winner: fn(Real, Real) -> Real,
) -> Result<Value> {
    let x = call.args[0].reals();
    if *call.result == Type::Int {
        not_empty("x", x.len())?;
    }
    Ok(reduce(name, &x, winner).unwrap_or(of_none.into()).into())
}

fn mean(x: &[Real]) -> Result<Real> {
    not_empty("x", x.len())?;
    Ok(sum(x) / x.len() as f64)
}

fn variance(x: &[Real]) -> Result<Real> {
    let mean = mean(x)?;
    Ok(if x.len() == 1 {
        Real::ZERO
    } else {
        x.iter().map(|&x| (x - mean).square()).sum::<Real>() / (x.len() - 1) as f64
    })
}

fn squared_distance(call: &Call) -> Result<Real> {
    let (x, y) = (call.args[0].reals(), call.args[1].reals());
    matching("the size of x", x.len(), "that of y", y.len())?;
    Ok(x.iter().zip(y.iter()).map(|(&x, &y)| (x - y).square()).sum())
}

fn cumulative_sum(call: &mut Call) -> Result<Value> {
    let mut totals = call.args[0].reals().into_owned();
    for i in 1..totals.len() {
        totals[i] = typed(call, totals[i - 1] + totals[i])?.real();
    }
    Ok(sequence(call.result, totals))
}

fn log_mix(call: &mut Call) -> Result<Value> {
    let (theta, lp) = (call.args[0].reals(), &call.args[1]);
    require::each(call, "theta", &theta, Interval::UNIT)?;
    let log_theta: Vec<Real> = theta.iter().map(|theta| theta.ln()).collect();
    let observations = match lp {
        Value::Array(items) if !items.first().is_some_and(Value::is_scalar) => items,
        _ => std::slice::from_ref(lp),
    };
    let mixture = |lp: &Value| {
        let lp = lp.reals();
        matching("the size of theta", theta.len(), "that of lp", lp.len())?;
        require::each(call, "lp", &lp, Interval::NUMBER)?;
        Ok(Real::log_sum_exp(
            &log_theta.iter().zip(lp.iter()).map(|(&weight, &lp)| weight + lp).collect::<Vec<_>>(),
        ))
    };
    Ok(observations.iter().map(mixture).sum::<Result<Real>>()?.into())
}
