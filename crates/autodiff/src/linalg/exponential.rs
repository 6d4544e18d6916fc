//! The matrix exponential, by scaling, a Taylor series and squaring: Higham, Functions of Matrices,
//! sections 4.2 and 10.3. Its derivative along a direction is that of each of those steps
//! (section 10.6). Like calls on small matrices run side by side, one in each lane.

use std::sync::Arc;

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut, Scalar};
use num_dual::Dual64;

use super::Matrix;
use super::routine::{joined, split, square};
use crate::graph::{Block, Evaluation, Likeness, Real, Scratch};
use crate::kernels::lanes::{self, Portable, Vector, Work, numbers, numbers_mut};
use crate::settings::Settings;

/// The exponential of a square matrix.
pub fn exponential(a: &Matrix) -> Matrix {
    Exponential { size: a.nrows(), is_derivative: false }.apply(&[a])
}

/// The derivative of the exponential at `a` along `direction`.
fn derivative(a: &Matrix, direction: &Matrix) -> Matrix {
    Exponential { size: a.nrows(), is_derivative: true }.apply(&[a, direction])
}

/// Up to this norm, the Taylor series of degree 15 is exact to rounding.
const SERIES_NORM: f64 = 0.65;
const COEFFICIENTS: [f64; 16] = {
    let (mut coefficients, mut k) = ([1.0; 16], 1);
    while k < 16 {
        coefficients[k] = coefficients[k - 1] / k as f64;
        k += 1;
    }
    coefficients
};
/// Larger matrices fill the processor's vectors by themselves.
const MAX_ROWS_IN_LANES: usize = 12;

/// The exponential of its input, or the derivative at its first input along its second.
#[derive(Clone, Copy, Debug)]
struct Exponential {
    size: usize,
    is_derivative: bool,
}

impl Exponential {
    fn apply(self, inputs: &[&Matrix]) -> Matrix {
        if self.size == 0 {
            return inputs[0].clone();
        }
        square(&Real::block(self, &joined(inputs)).expect("it gives NaN where it fails"), self.size)
    }

    fn inputs(self) -> usize {
        self.outputs() << usize::from(self.is_derivative)
    }

    /// Runs the calls whose inputs lie end to end, as many at a time as there are lanes.
    #[inline(always)]
    fn run<V: Vector + Send + 'static>(self, all: &[f64], outputs: &mut [f64], work: &mut Scratch) {
        let (each, entries) = (self.inputs(), self.outputs());
        let work = work.get(Vec::<V>::new);
        work.resize(6 * each, V::splat(0.0));
        for (calls, outputs) in
            all.chunks(V::LANES * each).zip(outputs.chunks_mut(V::LANES * entries))
        {
            for (lane, call) in calls.chunks_exact(each).cycle().take(V::LANES).enumerate() {
                let to = numbers_mut(work).chunks_exact_mut(V::LANES);
                to.zip(call).for_each(|(to, &x)| to[lane] = x);
            }
            let result = numbers(&self.exponentiate(work)[each - entries..]);
            for (lane, outputs) in (0..V::LANES).zip(outputs.chunks_mut(entries)) {
                outputs
                    .iter_mut()
                    .zip(result.chunks_exact(V::LANES))
                    .for_each(|(x, y)| *x = y[lane]);
            }
        }
    }

    /// `work` has room for six matrices, each with its derivative if that is wanted, and begins with
    /// the inputs. The series is a cubic in the fourth power.
    #[inline(always)]
    fn exponentiate<V: Vector>(self, work: &mut [V]) -> &[V] {
        let (n, each) = (self.size, self.inputs());
        let (powers, rest) = work.split_at_mut(4 * each);
        let (mut result, mut spare) = rest.split_at_mut(each);
        let mut scale = scale_for_series(&powers[..n * n], n);
        for x in &mut powers[..each] {
            *x = *x * scale;
        }
        for k in 1..4 {
            let (lower, next) = powers.split_at_mut(k * each);
            self.multiply::<V, false>(&lower[..each], &lower[(k - 1) * each..], &mut next[..each]);
        }
        let [first, second, third, fourth] = [0, 1, 2, 3].map(|k| &powers[k * each..][..each]);
        for (step, c) in COEFFICIENTS.chunks_exact(4).rev().enumerate() {
            for (i, sum) in spare[..each].iter_mut().enumerate() {
                let higher = second[i].mul_add(V::splat(c[2]), third[i] * V::splat(c[3]));
                *sum = first[i].mul_add(V::splat(c[1]), higher);
            }
            if step > 0 {
                self.multiply::<V, true>(result, fourth, spare);
            }
            for i in 0..n {
                spare[i * (n + 1)] = spare[i * (n + 1)] + V::splat(c[0]);
            }
            std::mem::swap(&mut result, &mut spare);
        }
        loop {
            let is_scaled = scale.less(V::splat(1.0));
            if V::bits(is_scaled) == 0 {
                return result;
            }
            self.multiply::<V, false>(result, result, spare);
            std::mem::swap(&mut result, &mut spare);
            if V::bits(is_scaled).count_ones() < V::LANES as u32 {
                let is_done = lanes::mask::<V>(!V::bits(is_scaled));
                for (square, &x) in result.iter_mut().zip(&*spare) {
                    lanes::replace(square, is_done, x);
                }
            }
            scale = scale + scale;
        }
    }

    /// Writes the product, or adds it, with its derivative if the factors have theirs.
    #[inline(always)]
    fn multiply<V: Vector, const ADD: bool>(self, a: &[V], b: &[V], product: &mut [V]) {
        let (n, entries) = (self.size, self.outputs());
        multiply(n, a, b, product, ADD);
        if self.is_derivative {
            multiply(n, &a[entries..], b, &mut product[entries..], ADD);
            multiply(n, a, &b[entries..], &mut product[entries..], true);
        }
    }
}

/// The power of a half that brings a matrix within reach of the series, or NaN if it is not finite.
#[inline(always)]
fn scale_for_series<V: Vector>(a: &[V], n: usize) -> V {
    let (mut norm, mut scale) = (V::splat(0.0), V::splat(1.0));
    for column in a.chunks_exact(n) {
        let mut sum = V::splat(0.0);
        for x in column {
            sum = sum + x.abs();
        }
        (norm, scale) = (norm.max(sum), sum.mul_add(V::splat(0.0), scale));
    }
    loop {
        let is_large = V::splat(SERIES_NORM).less(norm * scale);
        if V::bits(is_large) == 0 {
            return scale;
        }
        scale = V::select(is_large, scale * V::splat(0.5), scale);
    }
}

/// Each slice begins with a square matrix of `n` rows.
#[inline(always)]
fn multiply<V: Vector>(n: usize, a: &[V], b: &[V], product: &mut [V], add: bool) {
    macro_rules! by_size {
        ($($size:literal)*) => {
            match n {
                $($size => return multiply_small::<V, $size>(a, b, product, add),)*
                _ => assert_eq!(V::LANES, 1, "only small matrices run in lanes"),
            }
        };
    }
    V::apart(
        #[inline(always)]
        || {
            by_size!(1 2 3 4 5 6 7 8 9 10 11 12);
            let [a, b] = [a, b].map(|x| DMatrixView::from_slice(numbers(x), n, n));
            DMatrixViewMut::from_slice(numbers_mut(product), n, n).gemm(1.0, &a, &b, add.into());
        },
    )
}

#[inline(always)]
fn multiply_small<V: Vector, const N: usize>(a: &[V], b: &[V], product: &mut [V], add: bool) {
    let (a, b) = (&a.as_chunks::<N>().0[..N], &b.as_chunks::<N>().0[..N]);
    for (column, weights) in product.as_chunks_mut::<N>().0[..N].iter_mut().zip(b) {
        let mut sums = if add { *column } else { [V::splat(0.0); N] };
        for k in 0..N {
            for (sum, x) in sums.iter_mut().zip(&a[k]) {
                *sum = x.mul_add(weights[k], *sum);
            }
        }
        *column = sums;
    }
}

/// Like calls, with their inputs and their outputs end to end.
struct Calls<'a>(Exponential, &'a [f64], &'a mut [f64], &'a mut Scratch);

impl Work for Calls<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector + Send + 'static>(self) {
        self.0.run::<V>(self.1, self.2, self.3);
    }
}

/// `[[a, direction], [0, a]]`, whose exponential has the derivative along `direction` as its top right
/// quarter (Higham, theorem 3.6). That gives the derivative its own derivatives.
fn doubled<T: Scalar + Copy + Default>(a: &DMatrix<T>, direction: &DMatrix<T>) -> DMatrix<T> {
    let n = a.nrows();
    DMatrix::from_fn(2 * n, 2 * n, |i, j| match (i < n, j < n) {
        (true, false) => direction[(i, j - n)],
        (false, true) => T::default(),
        _ => a[(i % n, j % n)],
    })
}

impl Block for Exponential {
    fn outputs(&self) -> usize {
        self.size * self.size
    }

    fn evaluate(&self, x: &[f64], outputs: &mut [f64], work: &mut Scratch) -> Result<(), String> {
        self.run::<Portable<1>>(x, outputs, work);
        Ok(())
    }

    fn evaluate_dual(&self, inputs: &[Dual64], outputs: &mut [Dual64]) -> Result<(), String> {
        let n = self.size;
        let (at, along): (Vec<f64>, Vec<f64>) = inputs.iter().map(|x| (x.re, x.eps)).unzip();
        let mut values = vec![0.0; n * n];
        self.evaluate(&at, &mut values, &mut Scratch::default())?;
        let [at, along] = [at, along].map(|x| match self.is_derivative {
            true => doubled(&square(&x, n), &square(&x[n * n..], n)).map(Real::new),
            false => square(&x, n).map(Real::new),
        });
        let all = derivative(&at, &along);
        let top_right = all.view((0, all.ncols() - n), (n, n));
        for ((output, value), derivative) in outputs.iter_mut().zip(values).zip(top_right) {
            *output = Dual64::new(value, derivative.number());
        }
        Ok(())
    }

    fn pull_back(&self, inputs: &[Real], _: &[Real], adjoints: &[Real], _: &[bool]) -> Vec<Real> {
        let (n, adjoint) = (self.size, square(adjoints, self.size));
        if !self.is_derivative {
            return joined(&[&derivative(&square(inputs, n).transpose(), &adjoint)]);
        }
        let [a, direction] = split(inputs, [(n, n); 2]);
        let seed = doubled(&Matrix::from_element(n, n, Real::ZERO), &adjoint);
        let all = derivative(&doubled(&a, &direction).transpose(), &seed);
        let of_a = Matrix::from_fn(n, n, |i, j| all[(i, j)] + all[(n + i, n + j)]);
        joined(&[&of_a, &all.view((0, n), (n, n)).into_owned()])
    }

    fn identity(&self) -> Option<(&'static str, [usize; 3])> {
        Some(("exponential", [self.size, self.is_derivative.into(), 0]))
    }

    fn cost(&self) -> usize {
        (if self.is_derivative { 90 } else { 30 }) * self.size.pow(3)
    }

    fn likeness(&self, _: usize) -> Option<Likeness> {
        let key = vec![self.size as u64, self.is_derivative.into()];
        (self.size <= MAX_ROWS_IN_LANES).then_some(Likeness { key, outputs: self.outputs() })
    }

    fn merge(&self, _: usize, groups: &[Vec<Arc<dyn Block>>], on: Settings) -> Vec<Evaluation> {
        let block = *self;
        let evaluate = move |inputs: &[f64], outputs: &mut [f64], scratch: &mut Scratch| {
            lanes::run(on, Calls(block, inputs, outputs, scratch));
            Ok(())
        };
        groups.iter().map(|_| Box::new(evaluate) as Evaluation).collect()
    }
}
