//! What a declaration says of a variable: its sizes and its constraint.

use hmcc_autodiff::Real;

use crate::stop::Result;
use crate::value::Value;

/// A declared type. In a typed program its sizes `S` and bounds `B` are expressions; once the
/// evaluator has reached the declaration they are numbers.
#[derive(Clone, Debug)]
pub struct Shape<S = usize, B = Value> {
    /// The array dimensions, outermost first.
    pub dims: Vec<S>,
    pub element: Element<S, B>,
    pub constraint: Constraint<B>,
}

/// What an array holds, or the whole variable if it is no array.
#[derive(Clone, Debug)]
pub enum Element<S = usize, B = Value> {
    Int,
    Real,
    Vector(S),
    RowVector(S),
    /// Rows and columns; a square type such as `cov_matrix[K]` repeats its size.
    Matrix(S, S),
    Tuple(Vec<Shape<S, B>>),
}

/// A constraint. A bound is a scalar, or has the type of the element or of the whole variable.
#[derive(Clone, Debug)]
pub enum Constraint<B = Value> {
    None,
    Bounds { lower: Option<B>, upper: Option<B> },
    Affine { offset: Option<B>, multiplier: Option<B> },
    Structure(Structure),
}

/// A constraint on a whole vector or matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structure {
    Ordered,
    PositiveOrdered,
    Simplex,
    UnitVector,
    /// Of a vector or of a matrix.
    SumToZero,
    CholeskyFactorCorr,
    CholeskyFactorCov,
    CorrMatrix,
    CovMatrix,
    RowStochastic,
    ColumnStochastic,
}

impl<S, B> Shape<S, B> {
    /// Whether a bound or a structure confines it on some side.
    pub fn is_constrained(&self) -> bool {
        match self.constraint {
            Constraint::Bounds { .. } => true,
            Constraint::Structure(structure) => structure != Structure::SumToZero,
            Constraint::None | Constraint::Affine { .. } => false,
        }
    }

    /// Whether it is confined on every side, so that a flat prior is a proper one.
    pub fn is_bounded(&self) -> bool {
        use Structure::*;
        match (&self.element, &self.constraint) {
            (Element::Tuple(fields), _) => fields.iter().all(Self::is_bounded),
            (_, Constraint::Bounds { lower, upper }) => lower.is_some() && upper.is_some(),
            (_, Constraint::Structure(structure)) => matches!(
                structure,
                Simplex
                    | UnitVector
                    | CholeskyFactorCorr
                    | CorrMatrix
                    | RowStochastic
                    | ColumnStochastic
            ),
            _ => false,
        }
    }
}

impl<S, B> Element<S, B> {
    /// A vector's length, or a matrix's rows and columns.
    pub fn sizes(&self) -> Vec<&S> {
        match self {
            Element::Vector(size) | Element::RowVector(size) => vec![size],
            Element::Matrix(rows, columns) => vec![rows, columns],
            _ => Vec::new(),
        }
    }
}

impl<B> Constraint<B> {
    /// Its bounds, or its offset and multiplier.
    pub fn operands(&self) -> impl Iterator<Item = &B> {
        let pair = match self {
            Constraint::Bounds { lower: a, upper: b }
            | Constraint::Affine { offset: a, multiplier: b } => [a.as_ref(), b.as_ref()],
            _ => [None, None],
        };
        pair.into_iter().flatten()
    }
}

impl<S, B> Shape<S, B> {
    /// The array dimensions, then the sizes of an element.
    pub fn sizes(&self) -> Vec<&S> {
        self.dims.iter().chain(self.element.sizes()).collect()
    }

    /// Its lower and upper bounds.
    pub fn bounds(&self) -> [Option<&B>; 2] {
        match &self.constraint {
            Constraint::Bounds { lower, upper } => [lower.as_ref(), upper.as_ref()],
            _ => [None, None],
        }
    }
}

impl Shape {
    /// Its [sizes](Self::sizes), as numbers.
    pub fn all_dims(&self) -> Vec<usize> {
        self.sizes().into_iter().copied().collect()
    }

    /// How many numbers a value of this shape holds.
    pub fn numbers(&self) -> usize {
        let each = match &self.element {
            Element::Int | Element::Real => 1,
            Element::Vector(n) | Element::RowVector(n) => *n,
            Element::Matrix(rows, columns) => rows * columns,
            Element::Tuple(fields) => fields.iter().map(Shape::numbers).sum(),
        };
        self.dims.iter().product::<usize>() * each
    }

    /// The same shape, with `f` applied to the numbers of its own bounds.
    pub fn substitute(&self, f: &mut impl FnMut(Real) -> Real) -> Self {
        let mut shape = self.clone();
        if let Constraint::Bounds { lower: a, upper: b }
        | Constraint::Affine { offset: a, multiplier: b } = &mut shape.constraint
        {
            a.iter_mut().chain(b).for_each(|bound| *bound = bound.substitute(f));
        }
        shape
    }

    /// Visits the parts of `value` that hold no tuple, in order, each with its name and shape.
    pub fn for_each_field(
        &self,
        name: &str,
        value: &Value,
        visit: &mut impl FnMut(&str, &Shape, &Value) -> Result<()>,
    ) -> Result<()> {
        let Element::Tuple(fields) = &self.element else { return visit(name, self, value) };
        value.items().iter().enumerate().try_for_each(|(i, item)| match value {
            Value::Array(_) => self.for_each_field(&format!("{name}[{}]", i + 1), item, visit),
            _ => fields[i].for_each_field(&format!("{name}.{}", i + 1), item, visit),
        })
    }

    /// Builds a value from the parts that hold no tuple, in the order of [`Shape::for_each_field`].
    pub fn build(&self, part: &mut impl FnMut(&Shape) -> Result<Value>) -> Result<Value> {
        fn tuples(
            dims: &[usize],
            fields: &[Shape],
            part: &mut impl FnMut(&Shape) -> Result<Value>,
        ) -> Result<Value> {
            Ok(match dims {
                [] => Value::tuple(
                    fields.iter().map(|field| field.build(part)).collect::<Result<Vec<_>>>()?,
                ),
                [size, rest @ ..] => Value::array(
                    (0..*size).map(|_| tuples(rest, fields, part)).collect::<Result<Vec<_>>>()?,
                ),
            })
        }
        match &self.element {
            Element::Tuple(fields) => tuples(&self.dims, fields, part),
            _ => part(self),
        }
    }
}
