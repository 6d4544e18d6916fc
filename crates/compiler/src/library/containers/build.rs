//! Containers made from a few numbers, and containers joined together.

use hmcc_autodiff::linalg::identity;
use hmcc_autodiff::{Interval, Real};

use super::sequence;
use crate::library::require::{matching, not_empty, same_sizes};
use crate::library::vectors::diagonal_matrix;
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::types::Type;
use crate::value::{Matrix, Value, show};

/// The ending of a function's name, and the type that it makes.
const KINDS: [(&str, &str); 4] = [
    ("array", "array[] real"),
    ("int_array", "array[] int"),
    ("vector", "vector"),
    ("row_vector", "row_vector"),
];

pub(super) fn register(library: &mut Library) {
    library.section("Building containers");
    let arrays = "(T x, int n) -> array[] T; (T x, int m, int n) -> array[,] T; (T x, int k, int m, int n) -> array[,,] T";
    library.function("rep_array", arrays, "An array of copies of `x`.", |call| {
        let dims = (1..call.args.len()).map(|i| call.size(i)).collect::<Result<Vec<_>>>()?;
        call.elements(&[&dims[..], &call.args[0].dims()].concat())?;
        Ok(dims
            .iter()
            .rev()
            .fold(call.args[0].clone(), |inner, &size| Value::array(vec![inner; size])))
    });
    for ty in ["vector", "row_vector"] {
        library.function(
            &format!("rep_{ty}"),
            &format!("(real x, int n) -> {ty}"),
            "`n` copies of `x`.",
            |call| Ok(sequence(call.result, vec![call.real(0); call.size(1)?])),
        );
    }
    let matrices = "(real x, int m, int n) -> matrix; (vector|row_vector x, int n) -> matrix";
    library.function(
        "rep_matrix",
        matrices,
        "A matrix of copies of a number, a column or a row.",
        rep_matrix,
    );
    for (kind, ty) in KINDS {
        for (name, x) in [("zeros", Real::ZERO), ("ones", Real::ONE)] {
            library.function(
                &format!("{name}_{kind}"),
                &format!("(int n) -> {ty}"),
                &format!("`n` {name}."),
                move |call| Ok(sequence(call.result, vec![x; call.size(0)?])),
            );
        }
        let doc = "`n` zeros, but for a one at `k`.";
        library.function(
            &format!("one_hot_{kind}"),
            &format!("(int n, int k) -> {ty}"),
            doc,
            one_hot,
        );
        let end = if kind == "int_array" { "int" } else { "real" };
        let signature = format!("(int n, {end} lower, {end} upper) -> {ty}");
        let doc = "`n` evenly spaced numbers from `lower` to `upper`.";
        library.function(&format!("linspaced_{kind}"), &signature, doc, linspaced);
    }
    library.function("uniform_simplex", "(int n) -> vector", "`n` copies of `1 / n`.", |call| {
        let size = call.size(0)?;
        not_empty("a simplex", size)?;
        Ok(Value::vector(vec![Real::new(1.0 / size as f64); size]))
    });
    library.function("identity_matrix", "(int n) -> matrix", "The identity matrix.", |call| {
        let size = call.size(0)?;
        call.elements(&[size, size])?;
        Ok(identity(size).into())
    });
    library.function(
        "diag_matrix",
        "(vector x) -> matrix",
        "The diagonal matrix of `x`.",
        |call| {
            let x = call.args[0].reals();
            call.elements(&[x.len(), x.len()])?;
            Ok(diagonal_matrix(&x).into())
        },
    );

    library.function(
        "append_array",
        "(array[] T x, array[] T y) -> array[] T",
        "`x`, then `y`.",
        |call| {
            let (x, y) = (call.args[0].items(), call.args[1].items());
            if let (Some(x), Some(y)) = (x.first(), y.first()) {
                same_sizes(x, y)?;
            }
            call.elements(&[&[x.len() + y.len()], &call.args[0].dims()[1..]].concat())?;
            Ok(Value::array([x, y].concat()).promoted(call.result))
        },
    );
    let joins = |slice: &str, line: &str| {
        format!(
            "(matrix|{slice} x, matrix|{slice} y) -> matrix; ({line} x, {line} y) -> {line}; \
             (real x, {line} y) -> {line}; ({line} x, real y) -> {line}"
        )
    };
    let (columns, rows) = (joins("vector", "row_vector"), joins("row_vector", "vector"));
    library
        .function("append_col", &columns, "`x` with `y` on its right.", |call| append(call, false));
    library.function("append_row", &rows, "`x` with `y` below it.", |call| append(call, true));
}

fn rep_matrix(call: &mut Call) -> Result<Value> {
    let (x, copies) = (call.args[0].reals(), call.size(1)?);
    let (rows, columns, steps) = match call.args[0] {
        Value::Vector(_) => (x.len(), copies, (1, 0)),
        Value::RowVector(_) => (copies, x.len(), (0, 1)),
        _ => (copies, call.size(2)?, (0, 0)),
    };
    call.elements(&[rows, columns])?;
    Ok(Matrix::from_fn(rows, columns, |i, j| x[i * steps.0 + j * steps.1]).into())
}

fn one_hot(call: &mut Call) -> Result<Value> {
    let (size, k) = (call.size(0)?, call.real(1));
    call.require(k, Interval::new(1.0, size as f64), "k")?;
    Ok(sequence(call.result, (1..=size).map(|i| k.equals(i as f64))))
}

fn linspaced(call: &mut Call) -> Result<Value> {
    let (size, lower, upper) = (call.size(0)?, call.real(1), call.real(2));
    call.require(lower, Interval::FINITE, "lower")?;
    call.require(upper, Interval::FINITE, "upper")?;
    call.require_that(lower.less_equal(upper), || {
        format!("upper is {}, but must be at least {}", show(upper), show(lower))
    })?;
    if size <= 1 {
        return Ok(sequence(call.result, vec![upper; size]));
    }
    if *call.result.element().0 == Type::Int {
        // Steps are whole: where there are more places than values, each value repeats.
        let (size, lower) = (size as i64, i64::from(call.args[1].int()?));
        let span = i64::from(call.args[2].int()?) - lower;
        let offset = |i: i64| {
            if span + 1 < size { i / ((size + span) / (span + 1)) } else { i * (span / (size - 1)) }
        };
        return Ok(Value::array((0..size).map(|i| (lower + offset(i)) as i32)));
    }
    let step = (upper - lower) / (size - 1) as f64;
    Ok(sequence(call.result, (0..size - 1).map(|i| lower + i as f64 * step).chain([upper])))
}

fn append(call: &mut Call, below: bool) -> Result<Value> {
    let (x, y) = (&call.args[0], &call.args[1]);
    let joined = || [x.reals(), y.reals()].concat();
    call.elements(&[x.reals().len() + y.reals().len()])?;
    if *call.result != Type::Matrix {
        return Ok(sequence(call.result, joined()));
    }
    let (a, b) = (x.matrix(), y.matrix());
    if !below {
        matching("the rows of x", a.nrows(), "those of y", b.nrows())?;
        return Ok(Matrix::from_vec(a.nrows(), a.ncols() + b.ncols(), joined()).into());
    }
    matching("the columns of x", a.ncols(), "those of y", b.ncols())?;
    let cell = |i: usize, j| if i < a.nrows() { a[(i, j)] } else { b[(i - a.nrows(), j)] };
    Ok(Matrix::from_fn(a.nrows() + b.nrows(), a.ncols(), cell).into())
}
