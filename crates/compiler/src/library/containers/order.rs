//! Sorting, ranks and quantiles.

use hmcc_autodiff::{Interval, Real};

use super::sequence;
use crate::library::require::{self, not_empty};
use crate::library::{Call, Library};
use crate::stop::{Result, Stop};
use crate::value::Value;

/// Beyond this many elements a sorting network costs more than retracing.
const LARGEST_NETWORK: usize = 1 << 12;

pub(super) fn register(library: &mut Library) {
    library.section("Sorting");
    let lines = "(array[] int x) -> array[] int; (array[] real x) -> array[] real; (T:vector|row_vector x) -> T";
    library.function("sort_asc", lines, "The elements in ascending order.", |call| {
        Ok(sequence(call.result, sorted(call)?))
    });
    library.function("sort_desc", lines, "The elements in descending order.", |call| {
        Ok(sequence(call.result, sorted(call)?.into_iter().rev()))
    });
    let of_line = |rest: &str| format!("(array[] real x{rest}; (vector|row_vector x{rest}");
    for (name, order, sign) in
        [("sort_indices_asc", "ascending", 1.0), ("sort_indices_desc", "descending", -1.0)]
    {
        let doc = format!("The indexes that put `x` in {order} order.");
        library.function(name, &of_line(") -> array[] int"), &doc, move |call| {
            Ok(Value::array(
                permutation(&call.args[0].reals(), sign)?.into_iter().map(|i| i as i32 + 1),
            ))
        });
    }
    library.function(
        "rank",
        &of_line(", int s) -> int"),
        "How many elements are less than `x[s]`.",
        |call| {
            let (x, s) = (call.args[0].reals(), call.args[1].int()?);
            let pivot = usize::try_from(s).ok().and_then(|s| x.get(s.checked_sub(1)?));
            let pivot = *pivot.ok_or_else(|| {
                Stop::fault(format!("s is {s}, but must be from 1 to {}", x.len()))
            })?;
            Ok(Value::int_of(x.iter().map(|x| x.less(pivot)).sum()))
        },
    );
    let quantiles =
        [of_line(", real p) -> real"), of_line(", array[] real p) -> array[] real")].join("; ");
    let doc = "The sample quantile at each `p`, by linear interpolation as in R's default.";
    library.function(
        "quantile",
        &quantiles.replace("(", "(data ").replace(", ", ", data "),
        doc,
        quantile,
    );
}

/// The places of `x` in ascending order of `sign * x`, with equals left in their order.
fn permutation(x: &[Real], sign: f64) -> Result<Vec<usize>> {
    // Adding zero makes the two zeros equal.
    let varies = || Stop::retrace("an order depends on a parameter or a random draw");
    let key = |&x: &Real| Ok(sign * x.value().ok_or_else(|| varies().for_want_of(x))? + 0.0);
    let keys = x.iter().map(key).collect::<Result<Vec<f64>>>()?;
    let mut places: Vec<usize> = (0..x.len()).collect();
    places.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
    // The graph keeps the comparisons, so that a solver can see when the order changes.
    places.windows(2).for_each(|pair| _ = x[pair[0]].less(x[pair[1]]));
    Ok(places)
}

/// The first argument in ascending order.
fn sorted(call: &mut Call) -> Result<Vec<Real>> {
    let x = call.args[0].reals();
    require::each(call, "x", &x, Interval::NUMBER)?;
    match permutation(&x, 1.0) {
        Ok(places) => Ok(places.into_iter().map(|i| x[i]).collect()),
        Err(_) if x.len() <= LARGEST_NETWORK => Ok(sort_by_selects(x.into_owned())),
        Err(retrace) => Err(retrace),
    }
}

/// Batcher's odd-even merge sort, whose comparisons do not depend on the values.
fn sort_by_selects(mut x: Vec<Real>) -> Vec<Real> {
    for level in 0..x.len().next_power_of_two().ilog2() {
        let run = 1 << level;
        for gap in (0..=level).rev().map(|power| 1 << power) {
            for i in gap % run..x.len() - gap {
                if (i - gap % run) / gap % 2 == 0 && i / (2 * run) == (i + gap) / (2 * run) {
                    let (a, b) = (x[i], x[i + gap]);
                    let swap = b.less(a);
                    (x[i], x[i + gap]) = (swap.select(b, a), swap.select(a, b));
                }
            }
        }
    }
    x
}

fn quantile(call: &mut Call) -> Result<Value> {
    let (x, p) = (sorted(call)?, &call.args[1]);
    not_empty("x", x.len())?;
    let mut quantiles = Vec::new();
    for &p in p.reals().iter() {
        call.require(p, Interval::UNIT, "p")?;
        let place = (x.len() - 1) as f64
            * call.decide(p, "the level of a quantile depends on a parameter")?;
        let (below, share) = (place as usize, place.fract());
        quantiles.push(if share == 0.0 {
            x[below]
        } else {
            (1.0 - share) * x[below] + share * x[below + 1]
        });
    }
    Ok(if p.is_scalar() { quantiles[0].into() } else { Value::array(quantiles) })
}
