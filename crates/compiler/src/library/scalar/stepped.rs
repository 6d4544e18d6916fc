//! Constants, and the functions that have steps or kinks.

use std::f64::consts::{E, LN_2, LN_10, PI, SQRT_2};

use hmcc_autodiff::{Real, Special};

use super::{X, Y, of_one, of_two, to_ints};
use crate::library::Library;
use crate::value::Value;

pub fn register(library: &mut Library) {
    library.section("Constants");
    for (name, doc, value) in [
        ("pi", "The ratio of a circle's circumference to its diameter.", PI),
        ("e", "The base of the natural logarithm.", E),
        ("sqrt2", "The square root of 2.", SQRT_2),
        ("log2", "The natural logarithm of 2.", LN_2),
        ("log10", "The natural logarithm of 10.", LN_10),
        ("not_a_number", "NaN.", f64::NAN),
        ("positive_infinity", "Infinity.", f64::INFINITY),
        ("negative_infinity", "Minus infinity.", f64::NEG_INFINITY),
        ("machine_precision", "The gap between 1 and the next larger real.", f64::EPSILON),
    ] {
        library.function(name, "() -> real", doc, move |_| Ok(value.into()));
    }

    library.section("Integer functions");
    let mut test = |name, doc, holds: fn(Real) -> Real| {
        library.function(name, "(real x) -> int", doc, move |call| {
            Ok(Value::int_of(holds(call.real(0))))
        });
    };
    test("int_step", "1 if `x` is positive, else 0.", |x| x.greater(0.0));
    test("is_inf", "1 if `x` is infinite, else 0.", |x| x.abs().equals(f64::INFINITY));
    test("is_nan", "1 if `x` is NaN, else 0.", is_nan);
    test("size", "1, the size of a scalar.", |_| Real::ONE);
    for (name, doc, pick) in
        [("min", "The smaller int.", fmin as fn(_, _) -> _), ("max", "The larger int.", fmax)]
    {
        library.function(name, "(int x, int y) -> int", doc, move |call| {
            Ok(Value::int_of(pick(call.real(0), call.real(1))))
        });
    }
    let doc = "`x` rounded toward zero. It is an error if that does not fit an int.";
    library.function("to_int", "(data array[...] real x) -> array[...] int", doc, |call| {
        let whole = call.args[0].each(of_one(Special::Trunc));
        to_ints(call, &whole)
    });

    library.section("Steps and rounding");
    library.function(
        "abs",
        "(each_int x) -> each_int; (each x) -> each",
        "The absolute value.",
        |call| {
            let magnitudes = call.args[0].each(Real::abs);
            if call.args[0].holds_ints() { to_ints(call, &magnitudes) } else { Ok(magnitudes) }
        },
    );
    library.function("step", "(real x) -> real", "0 if `x` is negative, else 1.", |call| {
        Ok((1.0 - call.real(0).less(0.0)).into())
    });
    library.binary("fdim", [X, Y], "`x - y` if that is positive, else 0.", |x, y| {
        x.less_equal(y).select(0.0, x - y)
    });
    library.binary("fmin", [X, Y], "The smaller of the two, ignoring a NaN.", fmin);
    library.binary("fmax", [X, Y], "The larger of the two, ignoring a NaN.", fmax);
    library.binary(
        "fmod",
        [X, Y],
        "The remainder of `x / y`, with the sign of `x`.",
        of_two(Special::Fmod),
    );
    library.unary("floor", X, "`x` rounded down.", of_one(Special::Floor));
    library.unary("ceil", X, "`x` rounded up.", of_one(Special::Ceil));
    library.unary(
        "round",
        X,
        "The nearest whole number, with halves rounded away from zero.",
        of_one(Special::Round),
    );
    library.unary("trunc", X, "`x` rounded toward zero.", of_one(Special::Trunc));
}

fn is_nan(x: Real) -> Real {
    x.equals(x).equals(0.0)
}

fn fmin(x: Real, y: Real) -> Real {
    prefer(x, y, if y.is_data() { x.less_equal(y) } else { x.less(y) })
}

fn fmax(x: Real, y: Real) -> Real {
    prefer(x, y, if y.is_data() { x.greater_equal(y) } else { x.greater(y) })
}

/// `x` if it wins or `y` is NaN. The callers give a tie to the side that has a gradient, as Stan does.
fn prefer(x: Real, y: Real, wins: Real) -> Real {
    y.equals(y).select(wins, 1.0).select(x, y)
}
