//! What every block of linear algebra has in common.

use std::fmt::Debug;

use nalgebra::{DMatrix, Scalar};
use num_dual::Dual64;

use super::Matrix;
use crate::graph::{Block, Real, Scratch};

/// A function of matrices. Its inputs, and its outputs, lie end to end and column by column.
pub(super) trait Routine: Debug + Send + Sync + Sized + 'static {
    /// A name and sizes that identify the function.
    fn identity(&self) -> (&'static str, [usize; 3]);

    fn outputs(&self) -> usize;

    /// Computes all the outputs. `work` keeps its memory between calls.
    /// A function of two matrices defines [`Routine::evaluate_pair`] instead.
    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], work: &mut Vec<f64>) {
        let second = self.second_matrix().expect("a function of one matrix defines this");
        self.evaluate_pair(inputs.split_at(second).into(), outputs, work);
    }

    /// Where the second matrix starts among the inputs, if there are two.
    fn second_matrix(&self) -> Option<usize> {
        None
    }

    fn evaluate_pair(&self, _inputs: [&[f64]; 2], _outputs: &mut [f64], _work: &mut Vec<f64>) {
        unreachable!("a function of two matrices defines this")
    }

    /// The outputs' derivatives as the inputs move along `direction`.
    fn push_forward(&self, inputs: &[f64], outputs: &[f64], direction: &[f64]) -> Vec<f64>;

    /// The adjoints of the inputs, given those of the outputs.
    fn pull_back(&self, inputs: &[Real], outputs: &[Real], adjoints: &[Real]) -> Vec<Real>;

    /// Roughly how many arithmetic operations one evaluation takes.
    fn cost(&self) -> usize;

    fn apply(self, inputs: &[&Matrix]) -> Vec<Real> {
        self.apply_to(&joined(inputs))
    }

    fn apply_to(self, inputs: &[Real]) -> Vec<Real> {
        if self.outputs() == 0 {
            return Vec::new();
        }
        Real::block(Dense(self), inputs).expect("linear algebra gives NaN where it fails")
    }
}

#[derive(Debug)]
struct Dense<R>(R);

impl<R: Routine> Block for Dense<R> {
    fn outputs(&self) -> usize {
        self.0.outputs()
    }

    fn evaluate(
        &self,
        inputs: &[f64],
        outputs: &mut [f64],
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        let (all, work) = scratch.get(<(Vec<f64>, Vec<f64>)>::default);
        if outputs.len() == self.outputs() {
            self.0.evaluate(inputs, outputs, work);
        } else {
            all.resize(self.outputs(), 0.0);
            self.0.evaluate(inputs, all, work);
            outputs.copy_from_slice(&all[..outputs.len()]);
        }
        Ok(())
    }

    fn evaluate_dual(&self, inputs: &[Dual64], outputs: &mut [Dual64]) -> Result<(), String> {
        let (inputs, direction): (Vec<f64>, Vec<f64>) =
            inputs.iter().map(|x| (x.re, x.eps)).unzip();
        let mut values = vec![0.0; outputs.len()];
        self.0.evaluate(&inputs, &mut values, &mut Vec::new());
        let derivatives = self.0.push_forward(&inputs, &values, &direction);
        for (i, output) in outputs.iter_mut().enumerate() {
            *output = Dual64::new(values[i], derivatives[i]);
        }
        Ok(())
    }

    fn pull_back(
        &self,
        inputs: &[Real],
        outputs: &[Real],
        adjoints: &[Real],
        _: &[bool],
    ) -> Vec<Real> {
        self.0.pull_back(inputs, outputs, adjoints)
    }

    fn takes_arrays(&self) -> bool {
        true
    }

    fn second_array(&self) -> Option<usize> {
        self.0.second_matrix()
    }

    fn evaluate_pair(&self, inputs: [&[f64]; 2], outputs: &mut [f64], scratch: &mut Scratch) {
        let (_, work) = scratch.get(<(Vec<f64>, Vec<f64>)>::default);
        self.0.evaluate_pair(inputs, outputs, work);
    }

    fn identity(&self) -> Option<(&'static str, [usize; 3])> {
        Some(self.0.identity())
    }

    fn cost(&self) -> usize {
        self.0.cost()
    }
}

/// The matrices of these sizes that lie end to end in `numbers`.
pub(super) fn split<T: Scalar, const N: usize>(
    mut numbers: &[T],
    sizes: [(usize, usize); N],
) -> [DMatrix<T>; N] {
    sizes.map(|(rows, columns)| {
        let (first, rest) = numbers.split_at(rows * columns);
        numbers = rest;
        DMatrix::from_column_slice(rows, columns, first)
    })
}

/// The one square matrix that `numbers` begins with.
pub(super) fn square<T: Scalar>(numbers: &[T], size: usize) -> DMatrix<T> {
    DMatrix::from_column_slice(size, size, &numbers[..size * size])
}

/// The inverse of [`split`].
pub(super) fn joined<T: Scalar>(matrices: &[&DMatrix<T>]) -> Vec<T> {
    matrices.iter().map(|matrix| matrix.as_slice()).collect::<Vec<_>>().concat()
}
