//! The transforms of constrained types, as functions.

use hmcc_autodiff::Real;

use crate::library::require::{self, matching};
use crate::library::{Call, Library};
use crate::shape::{Constraint, Element, Shape, Structure};
use crate::stop::Result;
use crate::value::{Matrix, Value};

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Constrain,
    /// Constrains, and adds to the log Jacobian.
    Jacobian,
    Unconstrain,
}

const DIRECTIONS: [(Direction, &str, &str); 3] = [
    (Direction::Constrain, "constrain", "Maps unconstrained numbers to"),
    (Direction::Jacobian, "jacobian", "Adds the log Jacobian, and maps unconstrained numbers to"),
    (Direction::Unconstrain, "unconstrain", "The unconstrained numbers of"),
];

/// The stem of the names, the parameters, what the constrained side is, and the constraint.
type Elementwise = (
    &'static str,
    &'static [&'static str],
    &'static str,
    fn(Option<Value>, Option<Value>) -> Constraint,
);

const ELEMENTWISE: [Elementwise; 4] = [
    ("lower_bound", &["lower"], "numbers above `lower`", |lower, _| Constraint::Bounds {
        lower,
        upper: None,
    }),
    ("upper_bound", &["upper"], "numbers below `upper`", |upper, _| Constraint::Bounds {
        lower: None,
        upper,
    }),
    ("lower_upper_bound", &["lower", "upper"], "numbers between the bounds", |lower, upper| {
        Constraint::Bounds { lower, upper }
    }),
    (
        "offset_multiplier",
        &["offset", "multiplier"],
        "shifted and scaled numbers",
        |offset, multiplier| Constraint::Affine { offset, multiplier },
    ),
];

/// The stem of the names, the structure, the unconstrained and constrained types, and any sizes.
const STRUCTURES: [(&str, Structure, [&str; 3], &str); 12] = [
    ("ordered", Structure::Ordered, ["vector", "vector", ""], "an ordered vector"),
    (
        "positive_ordered",
        Structure::PositiveOrdered,
        ["vector", "vector", ""],
        "a positive ordered vector",
    ),
    ("simplex", Structure::Simplex, ["vector", "vector", ""], "a simplex"),
    ("unit_vector", Structure::UnitVector, ["vector", "vector", ""], "a unit vector"),
    ("sum_to_zero", Structure::SumToZero, ["vector", "vector", ""], "a vector that sums to zero"),
    (
        "sum_to_zero",
        Structure::SumToZero,
        ["matrix", "matrix", ""],
        "a matrix whose rows and columns sum to zero",
    ),
    (
        "stochastic_row",
        Structure::RowStochastic,
        ["matrix", "matrix", ""],
        "a matrix whose rows are simplexes",
    ),
    (
        "stochastic_column",
        Structure::ColumnStochastic,
        ["matrix", "matrix", ""],
        "a matrix whose columns are simplexes",
    ),
    ("corr_matrix", Structure::CorrMatrix, ["vector", "matrix", ", int K"], "a correlation matrix"),
    ("cov_matrix", Structure::CovMatrix, ["vector", "matrix", ", int K"], "a covariance matrix"),
    (
        "cholesky_factor_corr",
        Structure::CholeskyFactorCorr,
        ["vector", "matrix", ", int K"],
        "a correlation's factor",
    ),
    (
        "cholesky_factor_cov",
        Structure::CholeskyFactorCov,
        ["vector", "matrix", ", int M, int N"],
        "a covariance's factor",
    ),
];

pub fn register(library: &mut Library) {
    library.section("Constraining transforms");
    for (stem, parameters, what, constraint) in ELEMENTWISE {
        let signature = format!("(each x, each {}) -> each", parameters.join(", each "));
        for (direction, ending, lead) in DIRECTIONS {
            library.function(
                &format!("{stem}_{ending}"),
                &signature,
                &format!("{lead} {what}."),
                move |call| {
                    // A scalar `x` beside a container of bounds stands for each of its elements.
                    let x = call.args[1..]
                        .iter()
                        .try_fold(call.args[0].clone(), |x, bound| x.zip(bound, &|x, _| x))?;
                    let like_x = |bound: &Value| {
                        if bound.is_scalar() { Ok(bound.clone()) } else { x.zip(bound, &|_, b| b) }
                    };
                    let [a, b] = [1, 2].map(|i| call.args.get(i).map(like_x).transpose());
                    let shape = shape_of(&x, constraint(a?, b?));
                    if direction != Direction::Unconstrain {
                        return constrained(call, direction, &shape, &x.reals());
                    }
                    let mut free = unconstrained(call, &shape, &x)?.into_iter();
                    Ok(x.map(&mut |_| free.next().expect("each number has a coordinate")))
                },
            );
        }
    }
    for (stem, structure, [free, bound, sizes], what) in STRUCTURES {
        for (direction, ending, lead) in DIRECTIONS {
            let signature = match direction {
                Direction::Unconstrain => format!("(array[...] {bound} x) -> array[...] {free}"),
                _ => format!("(array[...] {free} y{sizes}) -> array[...] {bound}"),
            };
            library.function(
                &format!("{stem}_{ending}"),
                &signature,
                &format!("{lead} {what}."),
                move |call| {
                    call.args[0].under_arrays(&mut |x| match direction {
                        Direction::Unconstrain => from_structure(call, structure, x),
                        _ => to_structure(call, direction, structure, x),
                    })
                },
            );
        }
    }
}

fn shape_of(x: &Value, constraint: Constraint) -> Shape {
    let (mut dims, mut inner) = (Vec::new(), Some(x));
    while let Some(Value::Array(items)) = inner {
        dims.push(items.len());
        inner = items.first();
    }
    let element = match inner {
        Some(Value::Vector(v)) => Element::Vector(v.len()),
        Some(Value::RowVector(v)) => Element::RowVector(v.len()),
        Some(Value::Matrix(m)) => Element::Matrix(m.nrows(), m.ncols()),
        _ => Element::Real,
    };
    Shape { dims, element, constraint }
}

fn constrained(
    call: &mut Call,
    direction: Direction,
    shape: &Shape,
    free: &[Real],
) -> Result<Value> {
    let (x, jacobian) = super::constrain(call, shape, free)?;
    if direction == Direction::Jacobian {
        call.add_jacobian(jacobian);
    }
    Ok(x)
}

fn unconstrained(call: &mut Call, shape: &Shape, x: &Value) -> Result<Vec<Real>> {
    super::validate(call, "x", shape, x)?;
    super::unconstrain(call, shape, x)
}

/// How many rows and columns the transform adds, if it keeps the kind of container.
fn growth(structure: Structure) -> Option<(usize, usize)> {
    match structure {
        Structure::Ordered | Structure::PositiveOrdered | Structure::UnitVector => Some((0, 0)),
        Structure::Simplex | Structure::ColumnStochastic => Some((1, 0)),
        Structure::RowStochastic => Some((0, 1)),
        Structure::SumToZero => Some((1, 1)),
        _ => None,
    }
}

fn to_structure(
    call: &mut Call,
    direction: Direction,
    structure: Structure,
    y: &Value,
) -> Result<Value> {
    let element = match (growth(structure), y) {
        (None, _) => Element::Matrix(call.size(1)?, call.size(call.args.len() - 1)?),
        (Some((rows, columns)), Value::Matrix(y)) => {
            Element::Matrix(y.nrows() + rows, y.ncols() + columns)
        }
        (Some((rows, _)), _) => Element::Vector(y.reals().len() + rows),
    };
    let shape = Shape { dims: Vec::new(), element, constraint: Constraint::Structure(structure) };
    if growth(structure).is_none() {
        matching(
            "the size of y",
            y.reals().len(),
            "the number of free coordinates",
            super::coordinates(&shape)?,
        )?;
    }
    constrained(call, direction, &shape, &y.reals())
}

fn from_structure(call: &mut Call, structure: Structure, x: &Value) -> Result<Value> {
    if structure == Structure::CholeskyFactorCorr {
        require::square("x", &x.matrix())?;
    }
    let free = unconstrained(call, &shape_of(x, Constraint::Structure(structure)), x)?;
    Ok(match (growth(structure), x) {
        (Some((rows, columns)), Value::Matrix(x)) => {
            Matrix::from_vec(x.nrows() - rows, x.ncols() - columns, free).into()
        }
        _ => Value::vector(free),
    })
}
