//! What a declaration says of a variable: its sizes and its constraint.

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
