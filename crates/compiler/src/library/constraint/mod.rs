//! Constraints: the transforms to and from unconstrained space, and the checks of declared bounds.
//!
//! No shape here holds a tuple: the evaluator takes tuples apart and calls these for each field.

mod bounds;
mod functions;
mod matrix;
mod vector;

use std::borrow::Cow;

use hmcc_autodiff::Real;

pub(super) use functions::register;
pub use vector::contrast_length;

use crate::library::Call;
use crate::library::require;
use crate::shape::{Constraint, Element, Shape, Structure};
use crate::stop::{Result, Stop};
use crate::value::{Matrix, Value, sizes};

/// How many unconstrained coordinates a parameter has, or why its sizes are impossible.
pub fn coordinates(shape: &Shape) -> Result<usize> {
    match shape.constraint {
        Constraint::Structure(Structure::UnitVector) if shape.element.rows_and_columns().0 < 2 => {
            Err(Stop::fault("a unit vector cannot vary smoothly unless its size is at least 2"))
        }
        Constraint::Structure(structure) => {
            Ok(shape.items() * coordinates_of_one(structure, &shape.element)?)
        }
        _ => Ok(shape.numbers()),
    }
}

/// The parameter at these unconstrained coordinates, in Stan's order, and the log Jacobian.
pub fn constrain(call: &mut Call, shape: &Shape, free: &[Real]) -> Result<(Value, Real)> {
    let (mut numbers, mut jacobian) = (Vec::with_capacity(shape.numbers()), Vec::new());
    if let Constraint::Structure(structure) = shape.constraint {
        let each = coordinates_of_one(structure, &shape.element)?;
        for item in 0..shape.items() {
            let (value, term) =
                constrain_one(call, structure, &shape.element, &free[item * each..][..each])?;
            numbers.extend(value);
            jacobian.push(term);
        }
    } else {
        let transforms = bounds::Transforms::new(shape)?;
        for (i, &u) in free.iter().enumerate() {
            let (x, term) = transforms.at(i).constrain(call, u)?;
            numbers.push(x);
            jacobian.push(term);
        }
    }
    Ok((
        assemble(&shape.dims, &shape.element, &mut numbers.into_iter()),
        jacobian.into_iter().sum(),
    ))
}

/// The inverse of [`constrain`], for a value that satisfies the constraint.
pub fn unconstrain(call: &mut Call, shape: &Shape, value: &Value) -> Result<Vec<Real>> {
    let numbers = value.reals();
    let Constraint::Structure(structure) = shape.constraint else {
        let transforms = bounds::Transforms::new(shape)?;
        return numbers
            .iter()
            .enumerate()
            .map(|(i, &x)| transforms.at(i).unconstrain(call, x))
            .collect();
    };
    coordinates_of_one(structure, &shape.element)?;
    Ok(matrices(shape, &numbers)
        .flat_map(|x| unconstrain_one(structure, &shape.element, &x))
        .collect())
}

/// The smallest parts of a value that are constrained apart from each other: each number, or each
/// vector or matrix that has a structure. Each has its shape, its numbers, and its coordinates, which
/// are counted from `first`.
pub fn split(shape: &Shape, value: &Value, first: usize) -> Vec<(Shape, Vec<Real>, Vec<usize>)> {
    let numbers = value.reals();
    if let Constraint::Structure(structure) = shape.constraint {
        let each = coordinates_of_one(structure, &shape.element).expect("they were counted before");
        let simplex = |numbers: Vec<Real>, start: usize, stride: usize| {
            let coordinates = (start..).step_by(stride).take(numbers.len() - 1).collect();
            let (element, constraint) =
                (Element::Vector(numbers.len()), Constraint::Structure(Structure::Simplex));
            (Shape { dims: Vec::new(), element, constraint }, numbers, coordinates)
        };
        let item = |(x, start): (Matrix, usize)| match structure {
            Structure::RowStochastic => (0..x.nrows())
                .map(|i| simplex(x.row(i).iter().copied().collect(), start + i, x.nrows()))
                .collect(),
            Structure::ColumnStochastic => (0..x.ncols())
                .map(|j| {
                    simplex(x.column(j).iter().copied().collect(), start + j * (x.nrows() - 1), 1)
                })
                .collect(),
            _ => {
                let item = Shape { dims: Vec::new(), ..shape.clone() };
                vec![(item, x.data.into(), (start..start + each).collect())]
            }
        };
        return matrices(shape, &numbers)
            .zip((0..).map(|i| first + i * each))
            .flat_map(item)
            .collect();
    }
    let transforms = bounds::Transforms::new(shape).expect("the value was constrained by them");
    let number = |(i, &x): (usize, &Real)| {
        let constraint = match transforms.at(i) {
            bounds::Transform::Bounds { lower, upper } => {
                Constraint::Bounds { lower: Some(lower.into()), upper: Some(upper.into()) }
            }
            bounds::Transform::Affine { offset, multiplier } => Constraint::Affine {
                offset: Some(offset.into()),
                multiplier: Some(multiplier.into()),
            },
        };
        (Shape { dims: Vec::new(), element: Element::Real, constraint }, vec![x], vec![first + i])
    };
    numbers.iter().enumerate().map(number).collect()
}

/// The lower and upper bounds of each number, which are infinite where there are none.
pub fn bounds(shape: &Shape) -> Result<Vec<[Real; 2]>> {
    let transforms = bounds::Transforms::new(shape)?;
    let ends = |place| match transforms.at(place) {
        bounds::Transform::Bounds { lower, upper } => [lower, upper],
        bounds::Transform::Affine { .. } => [f64::NEG_INFINITY, f64::INFINITY].map(Real::new),
    };
    Ok((0..shape.numbers()).map(ends).collect())
}

/// Rejects unless `value` satisfies its constraint. The message names the element, as in
/// `sigma[2] is -4.25, but must be at least 0`, and says so if further elements fail.
pub fn validate(call: &mut Call, name: &str, shape: &Shape, value: &Value) -> Result<()> {
    match shape.constraint {
        Constraint::None | Constraint::Affine { .. } => Ok(()),
        Constraint::Bounds { .. } => {
            let transforms = bounds::Transforms::new(shape).map_err(|stop| stop.within(name))?;
            let numbers = value.reals();
            if transforms.surely_allow(&numbers) {
                return Ok(());
            }
            let results = numbers.iter().copied().enumerate();
            first_failure(
                results.map(|(i, x)| {
                    transforms.at(i).validate(call, x, || element_name(name, shape, i))
                }),
            )
        }
        Constraint::Structure(structure) => {
            let is_matrix = matches!(shape.element, Element::Matrix(..));
            first_failure(matrices(shape, &value.reals()).enumerate().map(|(i, x)| {
                let name = indexed(name, &array_index(&shape.dims, i));
                require::structure(call, structure, is_matrix, &name, &x)
            }))
        }
    }
}

fn first_failure(results: impl Iterator<Item = Result<()>>) -> Result<()> {
    let mut failures = results.filter_map(Result::err);
    let Some(mut first) = failures.next() else { return Ok(()) };
    match failures.count() {
        0 => {}
        1 => first.0.message += "; 1 more element fails too",
        more => first.0.message += &format!("; {more} more elements fail too"),
    }
    Err(first)
}

fn coordinates_of_one(structure: Structure, element: &Element) -> Result<usize> {
    let (rows, columns) = element.rows_and_columns();
    let one_less = |size: usize| {
        size.checked_sub(1).ok_or_else(|| Stop::fault("a size is 0, but must be at least 1"))
    };
    let below_diagonal = columns * columns.saturating_sub(1) / 2;
    Ok(match (structure, element) {
        (Structure::CholeskyFactorCov, _) if rows < columns => {
            return Err(Stop::fault(format!(
                "a Cholesky factor is {rows} by {columns}, but must not be wider than tall"
            )));
        }
        (Structure::Ordered | Structure::PositiveOrdered | Structure::UnitVector, _) => rows,
        (Structure::SumToZero, Element::Matrix(..)) => one_less(rows)? * one_less(columns)?,
        (Structure::Simplex | Structure::SumToZero | Structure::ColumnStochastic, _) => {
            one_less(rows)? * columns
        }
        (Structure::RowStochastic, _) => rows * one_less(columns)?,
        (Structure::CholeskyFactorCorr | Structure::CorrMatrix, _) => below_diagonal,
        (Structure::CholeskyFactorCov | Structure::CovMatrix, _) => rows * columns - below_diagonal,
    })
}

fn constrain_one(
    call: &mut Call,
    structure: Structure,
    element: &Element,
    free: &[Real],
) -> Result<(Vec<Real>, Real)> {
    let (rows, columns) = element.rows_and_columns();
    let (x, jacobian) = match (structure, element) {
        (Structure::Ordered, _) => return Ok(vector::ordered(free, false)),
        (Structure::PositiveOrdered, _) => return Ok(vector::ordered(free, true)),
        (Structure::Simplex, _) => return Ok(vector::simplex(free)),
        (Structure::UnitVector, _) => return vector::unit(call, free),
        (Structure::SumToZero, Element::Matrix(..)) => {
            (matrix::sum_to_zero(free, rows, columns), Real::ZERO)
        }
        (Structure::SumToZero, _) => return Ok((vector::sum_to_zero(free), Real::ZERO)),
        (Structure::ColumnStochastic, _) => {
            matrix::stochastic(&Matrix::from_column_slice(rows - 1, columns, free))
        }
        (Structure::RowStochastic, _) => {
            let (x, jacobian) =
                matrix::stochastic(&Matrix::from_row_slice(columns - 1, rows, free));
            (x.transpose(), jacobian)
        }
        (Structure::CholeskyFactorCorr, _) => matrix::correlation_factor(free, rows),
        (Structure::CorrMatrix, _) => matrix::correlation(free, rows),
        (Structure::CholeskyFactorCov, _) => matrix::covariance_factor(free, rows, columns),
        (Structure::CovMatrix, _) => matrix::covariance(free, rows),
    };
    Ok((x.data.into(), jacobian))
}

fn unconstrain_one(structure: Structure, element: &Element, x: &Matrix) -> Vec<Real> {
    match (structure, element) {
        (Structure::Ordered, _) => vector::free_ordered(x.as_slice(), false),
        (Structure::PositiveOrdered, _) => vector::free_ordered(x.as_slice(), true),
        (Structure::UnitVector, _) => x.as_slice().to_vec(),
        (Structure::SumToZero, Element::Matrix(..)) => matrix::free_sum_to_zero(x).data.into(),
        (Structure::SumToZero, _) => vector::free_sum_to_zero(x.as_slice()),
        (Structure::Simplex | Structure::ColumnStochastic, _) => {
            matrix::free_stochastic(x).data.into()
        }
        (Structure::RowStochastic, _) => {
            matrix::free_stochastic(&x.transpose()).transpose().data.into()
        }
        (Structure::CholeskyFactorCorr, _) => matrix::free_correlation_factor(x),
        (Structure::CorrMatrix, _) => matrix::free_correlation(x),
        (Structure::CholeskyFactorCov, _) => matrix::free_covariance_factor(x),
        (Structure::CovMatrix, _) => matrix::free_covariance(x),
    }
}

impl Element {
    /// The sizes of an element, with a scalar or any vector as one column.
    fn rows_and_columns(&self) -> (usize, usize) {
        match *self {
            Element::Vector(size) | Element::RowVector(size) => (size, 1),
            Element::Matrix(rows, columns) => (rows, columns),
            _ => (1, 1),
        }
    }
}

impl Shape {
    /// How many elements the arrays hold.
    fn items(&self) -> usize {
        self.dims.iter().product()
    }

    /// The numbers of a bound, which repeat over those of the variable.
    fn spread<'a>(&self, what: &str, bound: &'a Value) -> Result<Cow<'a, [Real]>> {
        let skipped = if matches!(bound, Value::Array(_)) { 0 } else { self.dims.len() };
        let (found, expected) = (bound.dims(), self.all_dims().split_off(skipped));
        if found.iter().zip(&expected).any(|(a, b)| a != b) {
            return Err(Stop::fault(format!(
                "the {what} has size {}, but needs {}",
                sizes(&found),
                sizes(&expected)
            )));
        }
        Ok(bound.reals())
    }
}

/// Each element of the arrays, as a matrix.
fn matrices(shape: &Shape, numbers: &[Real]) -> impl Iterator<Item = Matrix> {
    let (rows, columns) = shape.element.rows_and_columns();
    let each = rows * columns;
    (0..shape.items())
        .map(move |i| Matrix::from_column_slice(rows, columns, &numbers[i * each..][..each]))
}

/// The inverse of [`Value::reals`].
pub fn assemble(
    dims: &[usize],
    element: &Element,
    numbers: &mut impl Iterator<Item = Real>,
) -> Value {
    match (dims, element) {
        ([size, rest @ ..], _) => {
            Value::array((0..*size).map(|_| assemble(rest, element, numbers)))
        }
        (_, &Element::Vector(size)) => Value::vector(numbers.take(size)),
        (_, &Element::RowVector(size)) => Value::row_vector(numbers.take(size)),
        (_, &Element::Matrix(rows, columns)) => {
            Matrix::from_iterator(rows, columns, numbers.take(rows * columns)).into()
        }
        (_, Element::Int) => Value::int_of(numbers.next().expect("there is a number for each int")),
        _ => numbers.next().expect("there is a number for each element").into(),
    }
}

/// The indexes, from zero, of an array's element at this place in order.
fn array_index(dims: &[usize], mut place: usize) -> Vec<usize> {
    let mut index = vec![0; dims.len()];
    for (index, size) in index.iter_mut().zip(dims).rev() {
        (*index, place) = (place % size, place / size);
    }
    index
}

/// The name of the number at this place in [`Value::reals`].
pub fn element_name(name: &str, shape: &Shape, place: usize) -> String {
    let (rows, columns) = shape.element.rows_and_columns();
    let (item, within) = (place / (rows * columns), place % (rows * columns));
    let inner = [within % rows, within / rows];
    indexed(
        name,
        &[&array_index(&shape.dims, item), &inner[..shape.element.sizes().len()]].concat(),
    )
}

fn indexed(name: &str, index: &[usize]) -> String {
    if index.is_empty() {
        return name.to_owned();
    }
    format!("{name}[{}]", index.iter().map(|i| (i + 1).to_string()).collect::<Vec<_>>().join(","))
}
