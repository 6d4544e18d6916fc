//! The thin singular value decomposition, with the derivatives of Townsend, "Differentiating the
//! singular value decomposition", 2016, and the pseudo-inverse, with those of Golub and Pereyra, 1973.

use nalgebra::DMatrix;

use super::cells::{by_column, cellwise};
use super::routine::{Routine, joined, split};
use super::{Matrix, all_zero, product, rotation_rate};
use crate::graph::Real;

/// `(u, d, v)` with `a = u * diag(d) * v'` and `d` descending. The element of largest magnitude in
/// each column of `v` is positive.
pub fn svd(a: &Matrix) -> (Matrix, Vec<Real>, Matrix) {
    let routine = Svd { rows: a.nrows(), columns: a.ncols() };
    let [d, u, v] = split(&routine.apply(&[a]), routine.output_sizes());
    (u, d.as_slice().to_vec(), v)
}

/// The Moore-Penrose inverse. Its derivative is the one that keeps the rank.
pub fn pseudo_inverse(a: &Matrix) -> Matrix {
    let (rows, columns) = a.shape();
    Matrix::from_vec(columns, rows, PseudoInverse { rows, columns }.apply(&[a]))
}

fn plus(a: &Matrix, b: &Matrix) -> Matrix {
    cellwise(a.shape(), [a.as_slice(), b.as_slice()], |[a, b]| a + b)
}

fn minus(a: &Matrix, b: &Matrix) -> Matrix {
    cellwise(a.shape(), [a.as_slice(), b.as_slice()], |[a, b]| a - b)
}

/// `x - a * (b * x)`.
fn residual(x: &Matrix, a: &Matrix, b: &Matrix) -> Matrix {
    minus(x, &product(a, &product(b, x)))
}

#[derive(Clone, Copy, Debug)]
struct Svd {
    rows: usize,
    columns: usize,
}

impl Svd {
    fn rank(&self) -> usize {
        self.rows.min(self.columns)
    }

    fn output_sizes(&self) -> [(usize, usize); 3] {
        [(self.rank(), 1), (self.rows, self.rank()), (self.columns, self.rank())]
    }
}

impl Routine for Svd {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("svd", [self.rows, self.columns, 0])
    }

    fn outputs(&self) -> usize {
        self.rank() * (1 + self.rows + self.columns)
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        let (d, vectors) = outputs.split_at_mut(self.rank());
        let (u, v) = vectors.split_at_mut(self.rows * self.rank());
        hmcc_dense::svd((self.rows, self.columns), inputs, [d, u, v], work);
    }

    fn push_forward(&self, _: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let ([d, u, v], [da]) =
            (split(outputs, self.output_sizes()), split(direction, [(self.rows, self.columns)]));
        let side = |u: &DMatrix<f64>, moved: DMatrix<f64>| {
            let p = u.tr_mul(&moved);
            let scale = p.amax() * d[0];
            let turn = p.map_with_location(|i, j, x| {
                let (mixing, gap) = (x * d[j] + p[(j, i)] * d[i], d[j] * d[j] - d[i] * d[i]);
                if i == j { 0.0 } else { rotation_rate(mixing, gap, scale) }
            });
            let outside = (moved - u * &p)
                .map_with_location(|_, j, x| if u.is_square() { 0.0 } else { x / d[j] });
            u * turn + outside
        };
        let (du, dv) = (side(&u, &da * &v), side(&v, da.tr_mul(&u)));
        [(u.tr_mul(&da) * v).diagonal().as_slice(), du.as_slice(), dv.as_slice()].concat()
    }

    fn pull_back(&self, _: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let ([d, u, v], [d_bar, u_bar, v_bar]) =
            (split(outputs, self.output_sizes()), split(adjoints, self.output_sizes()));
        let side = |u: &Matrix, u_bar: &Matrix, v: &Matrix| {
            if all_zero(u_bar.as_slice()) {
                return Matrix::from_element(u.nrows(), v.nrows(), Real::ZERO);
            }
            let p = product(&u.transpose(), u_bar);
            let of_column = p.map_with_location(|_, j, _| d[j]);
            let lists = [&p, &p.transpose(), &of_column, &of_column.transpose()];
            let turn = Real::elementwise(lists.map(Matrix::as_slice), |[x, y, own, other]| {
                let gap = own.square() - other.square();
                gap.select((x - y) * own / gap, 0.0)
            });
            let mut turn = Matrix::from_vec(d.len(), d.len(), turn);
            turn.fill_diagonal(Real::ZERO);
            let mut left = product(u, &turn);
            if !u.is_square() {
                left = plus(
                    &left,
                    &by_column(&residual(u_bar, u, &u.transpose()), d.as_slice(), |[x, d]| x / d),
                );
            }
            product(&left, &v.transpose())
        };
        let of_values =
            product(&by_column(&u, d_bar.as_slice(), |[x, bar]| x * bar), &v.transpose());
        joined(&[&plus(
            &of_values,
            &plus(&side(&u, &u_bar, &v), &side(&v, &v_bar, &u).transpose()),
        )])
    }

    fn cost(&self) -> usize {
        20 * self.rows * self.columns * self.rank()
    }
}

#[derive(Debug)]
struct PseudoInverse {
    rows: usize,
    columns: usize,
}

impl Routine for PseudoInverse {
    fn identity(&self) -> (&'static str, [usize; 3]) {
        ("pseudo-inverse", [self.rows, self.columns, 0])
    }

    fn outputs(&self) -> usize {
        self.rows * self.columns
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        let svd = Svd { rows: self.rows, columns: self.columns };
        let mut parts = vec![0.0; svd.outputs()];
        svd.evaluate(inputs, &mut parts, work);
        let [d, u, v] = split(&parts, svd.output_sizes());
        let negligible = d[0] * f64::EPSILON * self.rows.max(self.columns) as f64;
        let scaled = v.map_with_location(|_, j, x| if d[j] <= negligible { 0.0 } else { x / d[j] });
        outputs.copy_from_slice((scaled * u.transpose()).as_slice());
    }

    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64> {
        let [a, da] =
            [inputs, direction].map(|x| DMatrix::from_column_slice(self.rows, self.columns, x));
        let x = DMatrix::from_column_slice(self.columns, self.rows, outputs);
        let (left, right) = (&x * x.transpose() * da.transpose(), da.tr_mul(&x.transpose()) * &x);
        joined(&[&(&left - &left * &a * &x + &right - &x * &a * &right - &x * da * &x)])
    }

    fn pull_back(&self, inputs: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real> {
        let a = Matrix::from_column_slice(self.rows, self.columns, inputs);
        let [x, x_bar] =
            [outputs, adjoints].map(|x| Matrix::from_column_slice(self.columns, self.rows, x));
        let x_t = x.transpose();
        let left = product(&product(&residual(&x_bar.transpose(), &a, &x), &x), &x_t);
        let right = product(&product(&residual(&x_bar, &x, &a), &x_t), &x).transpose();
        let within = product(&product(&x_t, &x_bar), &x_t);
        joined(&[&minus(&plus(&left, &right), &within)])
    }

    fn cost(&self) -> usize {
        Svd { rows: self.rows, columns: self.columns }.cost()
    }
}
