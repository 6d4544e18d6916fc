//! Checks of sizes, which are faults, and of the values in vectors and matrices, which reject the point.
//!
//! `name` is a variable or an argument, as in `theta[2]` or `Sigma`.

use hmcc_autodiff::linalg::{cholesky, is_lower_triangular, is_symmetric};
use hmcc_autodiff::{Interval, Real};

use super::Call;
use super::vectors::{diagonal, sum_of_squares};
use crate::shape::Structure;
use crate::stop::{Result, Stop};
use crate::value::{Matrix, Value, show, sizes};

/// How far an equality may be off, as in Stan.
const TOLERANCE: f64 = 1e-8;

/// Faults unless two sizes agree: "the rows of x (3) must match the size of y (4)".
pub fn matching(what: &str, size: usize, other: &str, other_size: usize) -> Result<()> {
    if size == other_size {
        Ok(())
    } else {
        Err(Stop::fault(format!("{what} ({size}) must match {other} ({other_size})")))
    }
}

/// Faults unless two containers have the same sizes.
pub fn same_sizes(x: &Value, y: &Value) -> Result<()> {
    let (x, y) = (x.dims(), y.dims());
    if x == y {
        Ok(())
    } else {
        Err(Stop::fault(format!("the sizes differ: {} and {}", sizes(&x), sizes(&y))))
    }
}

pub fn not_empty(name: &str, size: usize) -> Result<()> {
    if size > 0 { Ok(()) } else { Err(Stop::fault(format!("{name} must not be empty"))) }
}

/// Rejects unless every element is in `interval`.
pub fn each(call: &mut Call, name: &str, x: &[Real], interval: Interval) -> Result<()> {
    if call.guards_at_once(x, interval) {
        return Ok(());
    }
    x.iter()
        .enumerate()
        .try_for_each(|(i, &x)| call.require(x, interval, format_args!("{name}[{}]", i + 1)))
}

/// Rejects unless every element of a matrix is in `interval`.
pub fn each_cell(call: &mut Call, name: &str, x: &Matrix, interval: Interval) -> Result<()> {
    if call.guards_at_once(x.as_slice(), interval) {
        return Ok(());
    }
    let rows = x.nrows();
    x.iter().enumerate().try_for_each(|(i, &x)| {
        call.require(x, interval, format_args!("{name}[{},{}]", i % rows + 1, i / rows + 1))
    })
}

/// Applies a vector's check to each row.
pub fn rows(
    call: &mut Call,
    name: &str,
    x: &Matrix,
    check: fn(&mut Call, &str, &[Real]) -> Result<()>,
) -> Result<()> {
    (0..x.nrows()).try_for_each(|i| {
        let row: Vec<Real> = (0..x.ncols()).map(|j| x[(i, j)]).collect();
        check(call, &format!("{name}[{}]", i + 1), &row)
    })
}

fn columns(
    call: &mut Call,
    name: &str,
    x: &Matrix,
    check: fn(&mut Call, &str, &[Real]) -> Result<()>,
) -> Result<()> {
    let column = |j: usize| &x.as_slice()[j * x.nrows()..][..x.nrows()];
    (0..x.ncols()).try_for_each(|j| check(call, &format!("{name}[:,{}]", j + 1), column(j)))
}

fn near(call: &mut Call, x: Real, target: f64, message: impl FnOnce() -> String) -> Result<()> {
    call.require_within(x, Interval::new(target - TOLERANCE, target + TOLERANCE), message)
}

fn total(call: &mut Call, name: &str, x: &[Real], target: f64) -> Result<()> {
    let sum = x.iter().copied().sum();
    near(call, sum, target, || format!("{name} sums to {}, but must sum to {target}", show(sum)))
}

pub fn simplex(call: &mut Call, name: &str, x: &[Real]) -> Result<()> {
    total(call, name, x, 1.0)?;
    each(call, name, x, Interval::NON_NEGATIVE)
}

fn unit_length(call: &mut Call, name: &str, x: &[Real]) -> Result<()> {
    let squared = sum_of_squares(x);
    near(call, squared, 1.0, || {
        format!("the squares of {name} sum to {}, but must sum to 1", show(squared))
    })
}

pub fn ordered(call: &mut Call, name: &str, x: &[Real]) -> Result<()> {
    (1..x.len()).try_for_each(|i| {
        call.require_within(x[i] - x[i - 1], Interval::POSITIVE, || {
            format!(
                "{name}[{}] is {}, but must be above {name}[{i}], which is {}",
                i + 1,
                show(x[i]),
                show(x[i - 1])
            )
        })
    })
}

/// The number of rows, if there are as many columns.
pub fn square(name: &str, x: &Matrix) -> Result<usize> {
    let (rows, columns) = x.shape();
    if rows == columns {
        Ok(rows)
    } else {
        Err(Stop::fault(format!("{name} is {rows} by {columns}, but must be square")))
    }
}

pub fn symmetric(call: &mut Call, name: &str, x: &Matrix) -> Result<()> {
    let size = square(name, x)?;
    if is_symmetric(size, x.as_slice()) {
        return Ok(());
    }
    let places = || above_diagonal(x).filter(|&(i, j)| x[(i, j)] != x[(j, i)]);
    let (above, below): (Vec<Real>, Vec<Real>) =
        places().map(|(i, j)| (x[(i, j)], x[(j, i)])).unzip();
    let differences = Real::elementwise([&above, &below], |[above, below]| above - below);
    if call.guards_at_once(&differences, Interval::new(-TOLERANCE, TOLERANCE)) {
        return Ok(());
    }
    places().zip(differences).try_for_each(|((i, j), difference)| {
        near(call, difference, 0.0, || {
            let (above, below, row, column) = (show(x[(i, j)]), show(x[(j, i)]), i + 1, j + 1);
            format!(
                "{name} must be symmetric, but [{row},{column}] is {above} and [{column},{row}] is {below}"
            )
        })
    })
}

fn above_diagonal(x: &Matrix) -> impl Iterator<Item = (usize, usize)> {
    (0..x.ncols()).flat_map(|j| (0..j.min(x.nrows())).map(move |i| (i, j)))
}

fn guards_diagonal(call: &mut Call, x: &Matrix) -> bool {
    call.guards_at_once(&Vec::from_iter(diagonal(x)), Interval::POSITIVE)
}

/// The Cholesky factor of a matrix that must be symmetric and positive definite.
pub fn positive_definite(call: &mut Call, name: &str, x: &Matrix) -> Result<Matrix> {
    symmetric(call, name, x)?;
    let l = cholesky(x);
    call.report_factor(x, &l);
    if guards_diagonal(call, &l) {
        return Ok(l);
    }
    for k in 0..l.nrows() {
        call.require_within(l[(k, k)], Interval::POSITIVE, || match k + 1 {
            1 => {
                format!("{name} must be positive definite, but its first element is {}", show(x[0]))
            }
            size => format!(
                "{name} must be positive definite, but its leading {size} by {size} block is not"
            ),
        })?;
    }
    Ok(l)
}

/// The Cholesky factor of a matrix that must be a correlation matrix.
pub fn correlation(call: &mut Call, name: &str, x: &Matrix) -> Result<Matrix> {
    for k in 0..square(name, x)? {
        near(call, x[(k, k)], 1.0, || {
            format!("{name}[{0},{0}] is {1}, but must be 1", k + 1, show(x[(k, k)]))
        })?;
    }
    positive_definite(call, name, x)
}

pub fn lower_triangular(call: &mut Call, name: &str, x: &Matrix) -> Result<()> {
    let above = || Vec::from_iter(above_diagonal(x).map(|place| x[place]));
    if is_lower_triangular(x.nrows(), x.as_slice())
        || call.guards_at_once(&above(), Interval::new(0.0, 0.0))
    {
        return Ok(());
    }
    above_diagonal(x).try_for_each(|(i, j)| {
        call.require_within(x[(i, j)], Interval::new(0.0, 0.0), || {
            format!(
                "{name} must be lower triangular, but [{},{}] is {}",
                i + 1,
                j + 1,
                show(x[(i, j)])
            )
        })
    })
}

pub fn cholesky_factor(call: &mut Call, name: &str, x: &Matrix) -> Result<()> {
    let (rows, columns) = x.shape();
    if rows < columns {
        return Err(Stop::fault(format!(
            "{name} is {rows} by {columns}, but a Cholesky factor is not wider than tall"
        )));
    }
    lower_triangular(call, name, x)?;
    if guards_diagonal(call, x) {
        return Ok(());
    }
    (0..columns).try_for_each(|k| {
        call.require(x[(k, k)], Interval::POSITIVE, format_args!("{name}[{0},{0}]", k + 1))
    })
}

/// The check of a declared structure. A vector is a matrix of one column.
pub fn structure(
    call: &mut Call,
    structure: Structure,
    is_matrix: bool,
    name: &str,
    x: &Matrix,
) -> Result<()> {
    let zero_sum = |call: &mut Call, name: &str, x: &[Real]| total(call, name, x, 0.0);
    match structure {
        Structure::Ordered => ordered(call, name, x.as_slice()),
        Structure::PositiveOrdered => {
            each(call, name, &x.as_slice()[..x.len().min(1)], Interval::NON_NEGATIVE)?;
            ordered(call, name, x.as_slice())
        }
        Structure::Simplex => simplex(call, name, x.as_slice()),
        Structure::UnitVector => unit_length(call, name, x.as_slice()),
        Structure::SumToZero if is_matrix => {
            rows(call, name, x, zero_sum)?;
            columns(call, name, x, zero_sum)
        }
        Structure::SumToZero => zero_sum(call, name, x.as_slice()),
        Structure::RowStochastic => rows(call, name, x, simplex),
        Structure::ColumnStochastic => columns(call, name, x, simplex),
        Structure::CholeskyFactorCov => cholesky_factor(call, name, x),
        Structure::CholeskyFactorCorr => {
            cholesky_factor(call, name, x)?;
            rows(call, name, x, unit_length)
        }
        Structure::CorrMatrix => correlation(call, name, x).map(drop),
        Structure::CovMatrix => positive_definite(call, name, x).map(drop),
    }
}
