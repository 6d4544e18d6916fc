//! The operators, under the names that Stan gives them as functions.
//!
//! | operator | name |
//! | --- | --- |
//! | `+` `-` `*` `/` `%` `%/%` `^` | `add` `subtract` `multiply` `divide` `modulus` `divide` `pow` |
//! | `.*` `./` `.^` | `elt_multiply` `elt_divide` `pow` |
//! | `<` `<=` `>` `>=` `==` `!=` | `logical_lt` `logical_lte` `logical_gt` `logical_gte` `logical_eq` `logical_neq` |
//! | prefix `-` `+` `!`, postfix `'` | `minus` `plus` `logical_negation` `transpose` |
//! | `\`, and `/` by a matrix | `mdivide_left` and `mdivide_right`, with the other solves |

use hmcc_autodiff::{Real, product};

use super::vectors::dot;
use super::{Call, Library};
use crate::stop::{Result, Stop};
use crate::value::{Value, sizes};

const SCALARS: &str = "(int x, int y) -> int; (real x, real y) -> real";
const CONTAINERS: &str = "(T:vector|row_vector|matrix x, T y) -> T";
const BY_SCALAR: &str = "(T:vector|row_vector|matrix x, real y) -> T";
const OF_SCALAR: &str = "(real x, T:vector|row_vector|matrix y) -> T";
const PRODUCTS: &str = "(row_vector x, vector y) -> real; (vector x, row_vector y) -> matrix; \
    (matrix x, vector y) -> vector; (row_vector x, matrix y) -> row_vector; (matrix x, matrix y) -> matrix";

pub(super) fn register(library: &mut Library) {
    library.section("Operators");
    let any = [SCALARS, CONTAINERS, BY_SCALAR, OF_SCALAR].join("; ");
    library.function("add", &any, "`x + y`.", |call| arithmetic(call, |x, y| x + y));
    library.function("subtract", &any, "`x - y`.", |call| arithmetic(call, |x, y| x - y));
    library.function(
        "multiply",
        &[SCALARS, BY_SCALAR, OF_SCALAR, PRODUCTS].join("; "),
        "`x * y`.",
        multiply,
    );
    library.function("elt_multiply", &any, "`x .* y`, element by element.", |call| {
        arithmetic(call, |x, y| x * y)
    });
    library.function(
        "divide",
        &[SCALARS, BY_SCALAR, OF_SCALAR].join("; "),
        "`x / y`. Two ints divide as by `%/%`, rounding toward zero.",
        divide,
    );
    library.function("elt_divide", &any, "`x ./ y`, element by element.", divide);
    library.function(
        "modulus",
        "(int x, int y) -> int",
        "`x % y`, with the sign of `x`.",
        |call| {
            let (x, y) = dividend_and_divisor(call)?;
            Ok(Value::Int(x.wrapping_rem(y)))
        },
    );
    library.function(
        "pow",
        "(each x, each y) -> each",
        "`x ^ y` and `x .^ y`, which are always real.",
        |call| call.args[0].zip(&call.args[1], &Real::pow),
    );

    let signed = "(each_int x) -> each_int; (each x) -> each";
    library.function("plus", signed, "`+x`.", |call| Ok(call.args[0].clone()));
    library.function("minus", signed, "`-x`.", |call| {
        call.args[0].under_arrays(&mut |x| match x.is_int() {
            true => call.int(0.0 - x.real()),
            false => Ok(x.each(|x| -x)),
        })
    });
    library.function(
        "logical_negation",
        "(int x) -> int",
        "`!x`: 1 if `x` is zero, else 0.",
        |call| Ok(Value::int_of(call.real(0).equals(0.0))),
    );
    let flips = "(vector x) -> row_vector; (row_vector x) -> vector; (matrix x) -> matrix";
    library.function("transpose", flips, "`x'`.", |call| {
        Ok(match &call.args[0] {
            Value::Vector(v) => Value::RowVector(v.clone()),
            Value::RowVector(v) => Value::Vector(v.clone()),
            other => other.matrix().transpose().into(),
        })
    });

    let mut compare = |name, symbol, holds: fn(Real, Real) -> Real| {
        library.function(
            name,
            "(real x, real y) -> int",
            &format!("`x {symbol} y`, as 1 or 0."),
            move |call| Ok(Value::int_of(holds(call.real(0), call.real(1)))),
        );
    };
    compare("logical_lt", "<", |x, y| x.less(y));
    compare("logical_lte", "<=", |x, y| x.less_equal(y));
    compare("logical_gt", ">", |x, y| x.greater(y));
    compare("logical_gte", ">=", |x, y| x.greater_equal(y));
    compare("logical_eq", "==", |x, y| x.equals(y));
    compare("logical_neq", "!=", |x, y| x.equals(y).equals(0.0));
    compare("logical_and", "&&", |x, y| x.select(y.select(1.0, 0.0), 0.0));
    compare("logical_or", "||", |x, y| x.select(1.0, y.select(1.0, 0.0)));
}

#[inline]
fn arithmetic(call: &mut Call, f: impl Fn(Real, Real) -> Real) -> Result<Value> {
    match call.args {
        [x, y] if x.is_int() && y.is_int() => call.int(f(x.real(), y.real())),
        [x, y] if x.is_scalar() && y.is_scalar() => Ok(f(x.real(), y.real()).into()),
        args => args[0].zip(&args[1], &f),
    }
}

fn multiply(call: &mut Call) -> Result<Value> {
    let (x, y) = (&call.args[0], &call.args[1]);
    if x.is_scalar() || y.is_scalar() {
        return arithmetic(call, |x, y| x * y);
    }
    let mismatch = || {
        let (left, right) = (sizes(&x.dims()), sizes(&y.dims()));
        Stop::fault(format!(
            "the sizes do not fit a matrix product: {left} on the left and {right} on the right"
        ))
    };
    if let (Value::RowVector(a), Value::Vector(b)) = (x, y) {
        return (a.len() == b.len()).then(|| dot(a, b).into()).ok_or_else(mismatch);
    }
    let (a, b) = (x.matrix(), y.matrix());
    if a.ncols() != b.nrows() {
        return Err(mismatch());
    }
    call.elements(&[a.nrows(), b.ncols()])?;
    let result = product(&a, &b);
    Ok(match (x, y) {
        (_, Value::Vector(_)) => Value::vector(result.iter().copied()),
        (Value::RowVector(_), _) => Value::row_vector(result.iter().copied()),
        _ => result.into(),
    })
}

fn divide(call: &mut Call) -> Result<Value> {
    if !call.args.iter().all(Value::is_int) {
        return arithmetic(call, |x, y| x / y);
    }
    let (x, y) = dividend_and_divisor(call)?;
    call.int(Real::new((i64::from(x) / i64::from(y)) as f64))
}

fn dividend_and_divisor(call: &Call) -> Result<(i32, i32)> {
    match (call.args[0].int()?, call.args[1].int()?) {
        (x, 0) => Err(Stop::reject(format!("integer division of {x} by zero"))),
        both => Ok(both),
    }
}
