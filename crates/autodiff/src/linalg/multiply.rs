//! The product of two matrices: one block if they are large and dense, and otherwise dot products.

use hmcc_dense::slices::add_multiple;
use hmcc_dense::{Layout, Product};

use super::packed::{pack, unpack, unpack_symmetric};
use super::routine::Routine;
use super::{Matrix, UNROLLED_ROWS, mirrored};
use crate::graph::{Real, affords};

/// The block beats unrolled arithmetic once the sizes are all at least this.
const MIN_SIZE: usize = 8;
/// It does not skip zeros, so at least one in this many of its multiplications must be of use.
const MAX_WASTE: usize = 12;
/// In a loop's body, which is compiled once, so many multiplications are still unrolled.
const MAX_IN_A_LOOP: usize = 2500;

/// `a * b`, where `a` has as many columns as `b` has rows.
pub fn product(a: &Matrix, b: &Matrix) -> Matrix {
    if let Some(by_columns) = crate::arrays::tall_product(a, b) {
        return by_columns;
    }
    let (rows, inner, columns) = (a.nrows(), a.ncols(), b.ncols());
    let is_large =
        rows.min(inner).min(columns) >= MIN_SIZE || is_square_of_nodes(a) || is_square_of_nodes(b);
    let is_unrolled = crate::arrays::is_in_rows() && rows * inner * columns <= MAX_IN_A_LOOP;
    if !is_large || is_unrolled || is_wasteful(a, b) {
        return dot_products(a, b, is_large);
    }
    // Among known numbers, a zero times infinity is NaN.
    let skips_zeros = !is_known(a.as_slice()) || !is_known(b.as_slice());
    let mut inputs = Vec::new();
    let [left, right] = [a, b].map(|x| append_factor(&mut inputs, x, skips_zeros));
    let product = Product { left, right, ..Product::new(rows, inner, columns) };
    Matrix::from_vec(rows, columns, product.apply_to(&inputs))
}

/// `a * a'`, exactly symmetric.
pub fn gram(a: &Matrix) -> Matrix {
    let ((rows, inner), transpose) = (a.shape(), a.transpose());
    if rows.min(inner) < MIN_SIZE || is_wasteful(a, &transpose) {
        return mirrored(&product(a, &transpose));
    }
    let mut inputs = Vec::new();
    let left = append_factor(&mut inputs, a, !is_known(a.as_slice()));
    inputs.extend_from_within(..);
    let product =
        Product { left, right: left.transpose(), lower: true, ..Product::new(rows, inner, rows) };
    unpack_symmetric(rows, &product.apply_to(&inputs))
}

/// A product of factors that lie as it says, for reverse rules.
pub(super) fn multiply(product: Product, a: &[Real], b: &[Real]) -> Vec<Real> {
    let Product { rows, inner, columns, left, right, lower, negated } = product;
    let is_tiny = rows.max(inner).max(columns) < MIN_SIZE;
    if (is_known(a) && is_known(b)) || !(is_tiny || is_mostly_zeros(a) || is_mostly_zeros(b)) {
        return product.apply_to(&[a, b].concat());
    }
    let (a, b) = (factor(a, left, rows, inner), factor(b, right, inner, columns));
    let c = self::product(
        &if negated { a.map(|x| if x == Real::ZERO { x } else { -x }) } else { a },
        &b,
    );
    if lower { pack(&c) } else { c.data.into() }
}

fn factor(numbers: &[Real], layout: Layout, rows: usize, columns: usize) -> Matrix {
    match layout {
        Layout::FULL => Matrix::from_column_slice(rows, columns, numbers),
        Layout::LOWER => unpack(rows, numbers),
        _ => factor(numbers, layout.transpose(), columns, rows).transpose(),
    }
}

/// Appends the numbers of `a`, or only those of a triangle if the rest are zeros that may be skipped.
fn append_factor(inputs: &mut Vec<Real>, a: &Matrix, skips_zeros: bool) -> Layout {
    let n = a.nrows();
    let is_zero = |rows: fn(usize, usize) -> std::ops::Range<usize>| {
        let part = |j: usize| &a.as_slice()[n * j..][rows(j, n)];
        skips_zeros && a.is_square() && (0..n).all(|j| super::all_zero(part(j)))
    };
    if is_zero(|j, _| 0..j) {
        inputs.append(&mut pack(a));
        Layout::LOWER
    } else if is_zero(|j, n| j + 1..n) {
        inputs.append(&mut pack(&a.transpose()));
        Layout::LOWER.transpose()
    } else {
        inputs.extend_from_slice(a.as_slice());
        Layout::FULL
    }
}

fn is_known(x: &[Real]) -> bool {
    x.iter().all(|x| x.node().is_none())
}

/// Such a matrix, as a Cholesky factor, is worth a block even beside a single vector.
fn is_square_of_nodes(a: &Matrix) -> bool {
    let nodes = || a.as_slice().iter().filter(|x| x.node().is_some()).count();
    a.is_square() && a.nrows() > UNROLLED_ROWS && 4 * nodes() > a.len()
}

fn filled(x: &[Real]) -> usize {
    x.iter().filter(|&&x| x != Real::ZERO).count()
}

fn is_mostly_zeros(x: &[Real]) -> bool {
    MAX_WASTE * filled(x) < x.len()
}

fn is_wasteful(a: &Matrix, b: &Matrix) -> bool {
    let (rows, inner) = a.shape();
    let mut in_rows = vec![0; inner];
    for column in b.as_slice().chunks_exact(inner) {
        in_rows
            .iter_mut()
            .zip(column)
            .for_each(|(count, &x)| *count += usize::from(x != Real::ZERO));
    }
    let useful: usize =
        (0..inner).map(|k| filled(&a.as_slice()[rows * k..][..rows]) * in_rows[k]).sum();
    MAX_WASTE * useful < a.len().saturating_mul(b.ncols())
}

fn dot_products(a: &Matrix, b: &Matrix, is_large: bool) -> Matrix {
    let (rows, inner, columns) = (a.nrows(), a.ncols(), b.ncols());
    if !affords(a.len().saturating_mul(columns)) {
        return Matrix::from_element(rows, columns, Real::NAN);
    }
    // Large matrices that get here are mostly zeros, whose terms would make the graph cubic in size.
    let counts = |&(a, b): &(Real, Real)| {
        !is_large || (a != Real::ZERO && b != Real::ZERO) || a.node().or(b.node()).is_none()
    };
    Matrix::from_fn(rows, columns, |i, j| {
        Real::dot((0..inner).map(|k| (a[(i, k)], b[(k, j)])).filter(counts))
    })
}

impl Routine for Product {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        let Self { left, right, lower, negated, .. } = *self;
        let flags = [left.lower, left.transposed, right.lower, right.transposed, lower, negated];
        let columns = flags.into_iter().fold(self.columns, |key, flag| 2 * key + usize::from(flag));
        ("product", [self.rows, self.inner, columns])
    }

    fn outputs(&self) -> usize {
        self.lengths()[2]
    }

    fn second_matrix(&self) -> Option<usize> {
        Some(self.lengths()[0])
    }

    fn evaluate_pair(&self, [a, b]: [&[f64]; 2], outputs: &mut [f64], work: &mut Vec<f64>) {
        self.compute(a, b, outputs, work);
    }

    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let [(a, b), (da, db)] = [inputs, direction].map(|x| x.split_at(self.lengths()[0]));
        let (mut first, mut second, mut work) = (outputs.to_vec(), outputs.to_vec(), Vec::new());
        self.compute(da, b, &mut first, &mut work);
        self.compute(a, db, &mut second, &mut work);
        add_multiple(&mut first, 1.0, &second);
        first
    }

    fn pull_back(&self, inputs: &[Real], _: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let Self { rows, inner, columns, left, right, negated, .. } = *self;
        let ((a, b), result) = (inputs.split_at(self.lengths()[0]), self.result());
        // The product of `x` and `y`, to lie as the factor whose adjoint it is.
        let adjoint = |of: Layout, [rows, inner, columns]: [usize; 3], (left, x), (right, y)| {
            let product = Product { rows, inner, columns, left, right, lower: of.lower, negated };
            if !of.transposed {
                return multiply(product, x, y);
            }
            let (left, right) = (right.transpose(), left.transpose());
            multiply(Product { rows: columns, columns: rows, left, right, ..product }, y, x)
        };
        let mut both =
            adjoint(left, [rows, columns, inner], (result, adjoints), (right.transpose(), b));
        both.extend(adjoint(
            right,
            [inner, rows, columns],
            (left.transpose(), a),
            (result, adjoints),
        ));
        both
    }

    fn cost(&self) -> usize {
        (self.rows * self.inner).saturating_mul(self.columns)
    }
}
