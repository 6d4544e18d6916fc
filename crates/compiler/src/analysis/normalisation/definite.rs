//! Proofs that matrices are positive definite, which the ranges of their elements cannot give.
//!
//! A matrix is semi-definite if the library says so of the function that made it, given its arguments.
//! It stays so if its diagonal grows, and becomes definite if every element there grows strictly.

use hmcc_autodiff::Real;
use hmcc_autodiff::linalg::cholesky;
use rustc_hash::FxHashMap;

use super::ranges::Ranges;
use crate::analysis::graph::MatrixCall;
use crate::library::Definite;
use crate::value::{Matrix, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Unknown,
    SemiDefinite,
    Definite,
}

/// The matrices that are proved to be at least semi-definite.
pub(super) struct Proofs<'r> {
    ranges: &'r Ranges<'r>,
    /// The diagonal and the sign of each, by the elements off its diagonal.
    proved: FxHashMap<Vec<Real>, Vec<(Vec<Real>, Sign)>>,
}

impl<'r> Proofs<'r> {
    /// `declared` are definite by their types. The `calls` are in the order in which they ran.
    pub fn new(ranges: &'r Ranges<'r>, declared: &[Matrix], calls: &[MatrixCall]) -> Self {
        let mut this = Self { ranges, proved: FxHashMap::default() };
        declared.iter().for_each(|matrix| this.add(matrix, Sign::Definite));
        for (index, call) in calls.iter().enumerate() {
            this.add(&call.result.matrix(), this.of_call(call, calls[..index].last()));
        }
        this
    }

    pub fn is_definite(&self, matrix: &Matrix) -> bool {
        self.of_matrix(matrix) == Sign::Definite
    }

    fn add(&mut self, matrix: &Matrix, sign: Sign) {
        if sign != Sign::Unknown && !matrix.is_empty() {
            let (diagonal, rest) = split(matrix);
            self.proved.entry(rest).or_default().push((diagonal, sign));
        }
    }

    /// The sign of `a - b`, as a matrix of one element.
    fn of_difference(&self, a: Real, b: Real) -> Sign {
        match self.ranges.difference(a, b).map(|range| range.low) {
            Some(low) if low > 0.0 => Sign::Definite,
            Some(0.0) => Sign::SemiDefinite,
            _ => Sign::Unknown,
        }
    }

    fn of_matrix(&self, matrix: &Matrix) -> Sign {
        let is_positive = |x: &Real| x.known().is_some_and(|x| x > 0.0);
        let is_data = matrix.iter().all(|x| x.node().is_none()) && *matrix == matrix.transpose();
        if is_data && split(&cholesky(matrix)).0.iter().all(is_positive) {
            return Sign::Definite;
        }
        let (diagonal, rest) = split(matrix);
        // A matrix with one number everywhere, such as zero, is semi-definite unless that is negative.
        let level = rest.first().copied().unwrap_or(Real::ZERO);
        let is_level = rest.iter().all(|&x| x == level)
            && self.of_difference(level, Real::ZERO) != Sign::Unknown;
        let level = is_level.then(|| (vec![level; diagonal.len()], Sign::SemiDefinite));
        let above = |(base, sign): &(Vec<Real>, Sign)| {
            let growth = diagonal.iter().zip(base).map(|(&a, &b)| self.of_difference(a, b)).min();
            sum(*sign, growth.unwrap_or(Sign::Definite))
        };
        let bases = self.proved.get(&rest).into_iter().flatten().chain(&level);
        bases.map(above).max().unwrap_or(Sign::Unknown)
    }

    /// The sign of `B * B'`. It is definite if `B` is triangular, with no zero on its diagonal.
    fn of_gram(&self, b: &Value) -> Sign {
        let (diagonal, is_triangular) = match b {
            Value::Matrix(b) => {
                let is_lower =
                    |b: &Matrix| (0..b.ncols()).all(|j| (0..j).all(|i| b[(i, j)] == Real::ZERO));
                (split(b).0, b.is_square() && (is_lower(b) || is_lower(&b.transpose())))
            }
            vector => (vector.reals().into_owned(), true),
        };
        let is_nonzero = |&x: &Real| self.ranges.of(x).is_some_and(|range| !range.contains(0.0));
        let is_invertible = is_triangular && diagonal.iter().all(is_nonzero);
        if is_invertible { Sign::Definite } else { Sign::SemiDefinite }
    }

    fn of_call(&self, call: &MatrixCall, previous: Option<&MatrixCall>) -> Sign {
        let of = |x: &Value| match x {
            Value::Matrix(matrix) if matrix.is_square() => self.of_matrix(matrix),
            _ if x.is_scalar() => self.of_difference(x.real(), Real::ZERO),
            _ => Sign::Unknown,
        };
        match (call.rule, &call.arguments[..]) {
            (Definite::Kernel, [_, second, ..]) if second.is_scalar() => Sign::SemiDefinite,
            (Definite::KernelOnLine, [x, second, ..])
                if second.is_scalar() && x.reals().len() == x.items().len() =>
            {
                Sign::SemiDefinite
            }
            (Definite::Gram, [b]) => self.of_gram(b),
            (Definite::Congruence, [a, b]) => of(a).min(self.of_gram(b)),
            (Definite::Inverse, [a]) if of(a) == Sign::Definite => Sign::Definite,
            // A number that is added to every element is a matrix of rank one.
            (Definite::Sum, [a, b] | [b, a]) if b.is_scalar() => {
                sum(of(a), of(b).min(Sign::SemiDefinite))
            }
            (Definite::Sum, [a, b]) => sum(of(a), of(b)),
            (Definite::Product, [a, b]) if !a.is_scalar() && !b.is_scalar() => match a {
                // In `B * A * B'` the first two are multiplied first.
                _ if *a.matrix() != b.matrix().transpose() => {
                    let left = previous.filter(|one| {
                        one.rule == Definite::Product && one.result.matrix() == a.matrix()
                    });
                    match left.map(|one| &one.arguments[..]) {
                        Some([Value::Matrix(outer), inner @ Value::Matrix(_)])
                            if outer.transpose() == *b.matrix() =>
                        {
                            of(inner).min(self.of_gram(b))
                        }
                        _ => Sign::Unknown,
                    }
                }
                Value::Matrix(_) => self.of_gram(a),
                _ => Sign::SemiDefinite,
            },
            (Definite::Quotient, [a, b]) if b.is_scalar() && of(b) == Sign::Definite => of(a),
            // For two matrices this is Schur's product theorem.
            (Definite::Product | Definite::Elementwise, [a, b]) => of(a).min(of(b)),
            _ => Sign::Unknown,
        }
    }
}

fn sum(a: Sign, b: Sign) -> Sign {
    if a.min(b) == Sign::Unknown { Sign::Unknown } else { a.max(b) }
}

/// The elements on the diagonal, and the others.
pub(super) fn split(matrix: &Matrix) -> (Vec<Real>, Vec<Real>) {
    let (mut diagonal, mut rest) = (Vec::new(), Vec::new());
    for (at, &x) in matrix.iter().enumerate() {
        let is_diagonal = at % matrix.nrows() == at / matrix.nrows();
        if is_diagonal { diagonal.push(x) } else { rest.push(x) }
    }
    (diagonal, rest)
}
