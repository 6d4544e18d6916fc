//! The sizes of containers, and their parts.

use std::ops::Range;

use super::sequence;
use crate::library::vectors::diagonal;
use crate::library::{Call, Library};
use crate::stop::{Result, Stop};
use crate::types::Type;
use crate::value::{Matrix, Value};

pub const SLICES: &str = "Sizes and slices";

pub(super) fn register(library: &mut Library) {
    library.section(SLICES);
    let (containers, dense) = (
        "(vector|row_vector|matrix x) -> int; (array[] T x) -> int",
        "(vector|row_vector|matrix x) -> int",
    );
    let doc = "The length of an array, or else how many numbers `x` holds.";
    library.function("size", containers, doc, |call| count(length(&call.args[0])));
    library.function("num_elements", containers, "How many numbers `x` holds.", |call| {
        count(call.args[0].dims().iter().product())
    });
    library.function("rows", dense, "The number of rows.", |call| {
        count(rows_and_columns(&call.args[0]).0)
    });
    library.function("cols", dense, "The number of columns.", |call| {
        count(rows_and_columns(&call.args[0]).1)
    });
    library.function(
        "dims",
        "(T x) -> array[] int",
        "The size of each dimension. A vector has two, as a matrix does.",
        |call| Ok(Value::array(dims(&call.args[0]).into_iter().map(|size| size as i32))),
    );

    let lines = |rest: &str| {
        format!("(T:vector|row_vector x{rest}) -> T; (array[] T x{rest}) -> array[] T")
    };
    library.function("head", &lines(", int n"), "The first `n` elements.", |call| {
        part(call, 1, call.size(1)?)
    });
    library.function("tail", &lines(", int n"), "The last `n` elements.", |call| {
        let size = call.size(1)?;
        part(call, length(&call.args[0]).saturating_sub(size) as i32 + 1, size)
    });
    library.function(
        "segment",
        &lines(", int i, int n"),
        "The `n` elements from `i` on.",
        |call| part(call, call.args[1].int()?, call.size(2)?),
    );
    library.function("reverse", &lines(""), "The elements in reverse order.", |call| {
        Ok(match &call.args[0] {
            Value::Array(items) => Value::array(items.iter().rev().cloned()),
            x => sequence(call.result, x.reals().iter().rev().copied()),
        })
    });

    library.function("row", "(matrix x, int i) -> row_vector", "Row `i`.", |call| {
        block(call, [call.args[1].int()?, 1], [1, call.args[0].matrix().ncols()])
    });
    library.function("col", "(matrix x, int j) -> vector", "Column `j`.", |call| {
        block(call, [1, call.args[1].int()?], [call.args[0].matrix().nrows(), 1])
    });
    let corner = |call: &Call| Ok::<_, Stop>([call.args[1].int()?, call.args[2].int()?]);
    let doc = "The `n` elements of row `i` from column `j` on.";
    library.function(
        "sub_row",
        "(matrix x, int i, int j, int n) -> row_vector",
        doc,
        move |call| block(call, corner(call)?, [1, call.size(3)?]),
    );
    let doc = "The `n` elements of column `j` from row `i` on.";
    library.function("sub_col", "(matrix x, int i, int j, int n) -> vector", doc, move |call| {
        block(call, corner(call)?, [call.size(3)?, 1])
    });
    let doc = "The `m` by `n` block that starts at row `i` and column `j`.";
    library.function(
        "block",
        "(matrix x, int i, int j, int m, int n) -> matrix",
        doc,
        move |call| block(call, corner(call)?, [call.size(3)?, call.size(4)?]),
    );
    library.function("diagonal", "(matrix x) -> vector", "The diagonal.", |call| {
        Ok(Value::vector(diagonal(&call.args[0].matrix())))
    });
}

fn count(n: usize) -> Result<Value> {
    Ok(Value::Int(n as i32))
}

fn length(x: &Value) -> usize {
    if let Value::Array(items) = x { items.len() } else { x.reals().len() }
}

fn dims(x: &Value) -> Vec<usize> {
    match x {
        Value::Array(items) => {
            [vec![items.len()], items.first().map(dims).unwrap_or_default()].concat()
        }
        Value::Vector(_) | Value::RowVector(_) => <[usize; 2]>::from(rows_and_columns(x)).into(),
        _ => x.dims(),
    }
}

fn rows_and_columns(x: &Value) -> (usize, usize) {
    match x {
        Value::Vector(v) => (v.len(), 1),
        Value::RowVector(v) => (1, v.len()),
        _ => x.matrix().shape(),
    }
}

/// The places, from zero, of `count` of the `size` things that `what` names.
fn span(what: &str, first: i32, count: usize, size: usize) -> Result<Range<usize>> {
    match usize::try_from(i64::from(first) - 1) {
        Ok(start) if start + count <= size => Ok(start..start + count),
        _ if count <= 1 => {
            Err(Stop::fault(format!("{what} {first} is out of range: x has {size}")))
        }
        _ => {
            let last = i64::from(first) + count as i64 - 1;
            Err(Stop::fault(format!("{what}s {first} to {last} are out of range: x has {size}")))
        }
    }
}

fn part(call: &Call, first: i32, count: usize) -> Result<Value> {
    let places = span("element", first, count, length(&call.args[0]))?;
    Ok(match &call.args[0] {
        Value::Array(items) => Value::array(items[places].iter().cloned()),
        x => sequence(call.result, x.reals()[places].iter().copied()),
    })
}

fn block(call: &Call, corner: [i32; 2], sizes: [usize; 2]) -> Result<Value> {
    let x = call.args[0].matrix();
    let (rows, columns) = (
        span("row", corner[0], sizes[0], x.nrows())?,
        span("column", corner[1], sizes[1], x.ncols())?,
    );
    let block = Matrix::from_fn(sizes[0], sizes[1], |i, j| x[(rows.start + i, columns.start + j)]);
    Ok(if *call.result == Type::Matrix {
        block.into()
    } else {
        sequence(call.result, Vec::from(block.data))
    })
}
