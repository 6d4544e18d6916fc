//! Backward differentiation formulas of variable order, in the backward difference form of
//! Shampine and Reichelt, "The MATLAB ODE suite", 1997.
//!
//! The state and its sensitivities are corrected together. One Newton matrix serves them all,
//! since each sensitivity's equation has the state's own Jacobian.

use nalgebra::DMatrix;

use super::sensitivities::SensitivityEquations;
use super::{Ode, Stepper};
use crate::linalg::slices::add_multiple;
use crate::solvers::system::all_finite;

const MAX_ORDER: usize = 5;
/// The sums `1 + 1/2 + ... + 1/k`.
const HARMONIC: [f64; MAX_ORDER + 1] = [0.0, 1.0, 1.5, 11.0 / 6.0, 25.0 / 12.0, 137.0 / 60.0];
const NEWTON_ITERATIONS: usize = 4;
/// The fraction of a step's tolerance that Newton's method may leave.
const NEWTON_TOLERANCE: f64 = 0.1;
/// After this many steps the Newton matrix is renewed, even if nothing has gone wrong.
const MATRIX_LIFE: usize = 20;

#[derive(Default)]
pub(super) struct Bdf {
    time: f64,
    step: f64,
    order: usize,
    /// Steps since the order or the step size changed.
    equal_steps: usize,
    /// The state, and its backward differences at the present step size.
    differences: [Vec<f64>; MAX_ORDER + 3],
    /// The inverse of `I - c J`, and how many more steps it may serve.
    inverse: DMatrix<f64>,
    matrix_life: usize,
    /// How fast Newton's method has converged with that matrix.
    rate: f64,
    state: Vec<f64>,
    /// The state less its prediction.
    correction: Vec<f64>,
    history: Vec<f64>,
    residual: Vec<f64>,
    change: Vec<f64>,
    /// The reciprocal of each number's tolerance.
    weights: Vec<f64>,
}

impl Bdf {
    fn weigh(&mut self, ode: &Ode) {
        for (weight, y) in self.weights.iter_mut().zip(&self.differences[0]) {
            *weight = (ode.absolute_tolerance + ode.relative_tolerance * y.abs()).recip();
        }
    }

    /// The largest element relative to its tolerance.
    fn norm(&self, x: &[f64]) -> f64 {
        x.iter()
            .zip(&self.weights)
            .fold(0.0, |largest, (x, weight)| f64::max(largest, (x * weight).abs()))
    }

    /// Multiplies the step size, and takes the differences of the same polynomial at the new one.
    fn rescale(&mut self, factor: f64) {
        let order = self.order;
        let mut table = [[0.0; MAX_ORDER + 1]; MAX_ORDER + 1];
        for (back, row) in table.iter_mut().enumerate() {
            *row = newton_basis(-factor * back as f64);
        }
        for level in 1..=order {
            for back in (level..=order).rev() {
                table[back] = std::array::from_fn(|j| table[back - 1][j] - table[back][j]);
            }
        }
        // A new difference depends on none of lower order, so they can be replaced in turn.
        for (k, row) in table.iter().enumerate().take(order + 1).skip(1) {
            let (lower, higher) = self.differences[..=order].split_at_mut(k + 1);
            lower[k].iter_mut().for_each(|x| *x *= row[k]);
            higher
                .iter()
                .zip(&row[k + 1..])
                .for_each(|(other, &weight)| add_multiple(&mut lower[k], weight, other));
        }
        (self.step, self.equal_steps, self.matrix_life) = (self.step * factor, 0, 0);
    }

    fn renew_matrix(
        &mut self,
        equations: &mut SensitivityEquations,
        time: f64,
        c: f64,
    ) -> Option<()> {
        if self.inverse.nrows() != equations.states {
            self.inverse = DMatrix::zeros(equations.states, equations.states);
        }
        equations.jacobian(time, &self.state, &mut self.inverse)?;
        self.inverse *= -c;
        (0..equations.states).for_each(|i| self.inverse[(i, i)] += 1.0);
        self.inverse.try_inverse_mut().then(|| (self.matrix_life, self.rate) = (MATRIX_LIFE, 1.0))
    }

    /// Predicts the state at `time` and solves for its correction, if Newton's method converges.
    fn correct(&mut self, equations: &mut SensitivityEquations, time: f64) -> Option<()> {
        let (order, width, c) = (self.order, equations.width, self.step / HARMONIC[self.order]);
        self.state.copy_from_slice(&self.differences[0]);
        self.history.fill(0.0);
        self.correction.fill(0.0);
        for (difference, harmonic) in self.differences.iter().zip(HARMONIC).take(order + 1).skip(1)
        {
            add_multiple(&mut self.state, 1.0, difference);
            add_multiple(&mut self.history, harmonic / HARMONIC[order], difference);
        }
        if self.matrix_life == 0 {
            self.renew_matrix(equations, time, c)?;
        }
        let mut last = f64::INFINITY;
        for iteration in 0..NEWTON_ITERATIONS {
            equations.right_hand_side(time, &self.state, &mut self.residual)?;
            for (i, residual) in self.residual.iter_mut().enumerate() {
                *residual = c * *residual - self.history[i] - self.correction[i];
            }
            self.change.fill(0.0);
            for (residual, column) in self
                .residual
                .chunks_exact(width)
                .zip(self.inverse.as_slice().chunks_exact(equations.states))
            {
                self.change
                    .chunks_exact_mut(width)
                    .zip(column)
                    .for_each(|(row, &weight)| add_multiple(row, weight, residual));
            }
            all_finite(&self.change).then_some(())?;
            add_multiple(&mut self.state, 1.0, &self.change);
            add_multiple(&mut self.correction, 1.0, &self.change);
            let size = self.norm(&self.change);
            if iteration > 0 {
                self.rate = (0.3 * self.rate).max(size / last);
            }
            if size * self.rate.min(1.0) <= NEWTON_TOLERANCE * (order + 1) as f64 {
                return Some(());
            }
            // The sensitivities lag the state by one iteration, so their second change may be the larger.
            (iteration < 2 || size < 2.0 * last).then_some(())?;
            last = size;
        }
        None
    }

    /// The factor by which a step of this order may grow, given the difference that is its error.
    fn growth(&self, order: usize, difference: &[f64]) -> f64 {
        // Aiming at a fraction of the tolerance makes failed steps rare.
        (6.0 * self.norm(difference) / (order + 1) as f64).powf(-1.0 / (order + 1) as f64)
    }

    /// Moves to the neighbouring order that allows the longest step, if that is worth a new matrix.
    fn adapt(&mut self) {
        let orders = (self.order - 1).max(1)..=(self.order + 1).min(MAX_ORDER);
        let choices = orders.map(|order| (self.growth(order, &self.differences[order + 1]), order));
        match choices.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((factor, order)) if !(0.8..1.2).contains(&factor) => {
                self.order = order;
                self.rescale(factor.min(10.0));
            }
            _ => self.equal_steps -= 2,
        }
    }
}

impl Stepper for Bdf {
    fn start(&mut self, ode: &Ode, time: f64, first_stop: f64, state: &[f64], derivative: &[f64]) {
        let vectors = [
            &mut self.state,
            &mut self.correction,
            &mut self.history,
            &mut self.residual,
            &mut self.change,
            &mut self.weights,
        ];
        for vector in vectors.into_iter().chain(&mut self.differences) {
            vector.clear();
            vector.resize(state.len(), 0.0);
        }
        self.differences[0].copy_from_slice(state);
        self.weigh(ode);
        // The first step is of order one, so its error is about the square of its relative change.
        let cautious = (ode.relative_tolerance.sqrt() * self.norm(derivative))
            .recip()
            .min(1e-3 * (first_stop - time));
        self.step = cautious.max(1e-13 * time.abs()).max(1e-150);
        (self.time, self.order, self.equal_steps, self.matrix_life) = (time, 1, 0, 0);
        self.differences[1]
            .iter_mut()
            .zip(derivative)
            .for_each(|(difference, derivative)| *difference = self.step * derivative);
    }

    fn time(&self) -> f64 {
        self.time
    }

    fn attempt(&mut self, equations: &mut SensitivityEquations, ode: &Ode, end: f64) {
        self.weigh(ode);
        if self.equal_steps > self.order {
            self.adapt();
        }
        let last_step = self.time + self.step > end;
        if last_step {
            self.rescale((end - self.time) / self.step);
        }
        let (time, order, fresh) = (
            if last_step { end } else { self.time + self.step },
            self.order,
            self.matrix_life == 0,
        );
        if time <= self.time || self.correct(equations, time).is_none() {
            return if fresh { self.rescale(0.25) } else { self.matrix_life = 0 };
        }
        if self.norm(&self.correction) > (order + 1) as f64 {
            return self.rescale(self.growth(order, &self.correction).max(0.1));
        }
        for (i, &correction) in self.correction.iter().enumerate() {
            self.differences[order + 2][i] = correction - self.differences[order + 1][i];
            self.differences[order + 1][i] = correction;
        }
        for k in (0..=order).rev() {
            let (lower, higher) = self.differences.split_at_mut(k + 1);
            add_multiple(&mut lower[k], 1.0, &higher[0]);
        }
        (self.time, self.equal_steps, self.matrix_life) =
            (time, self.equal_steps + 1, self.matrix_life - 1);
    }

    fn step_size(&self) -> f64 {
        self.step
    }

    fn interpolate(&self, time: f64, state: &mut [f64]) {
        state.fill(0.0);
        let basis = newton_basis((time - self.time) / self.step);
        self.differences[..=self.order]
            .iter()
            .zip(basis)
            .for_each(|(difference, weight)| add_multiple(state, weight, difference));
    }
}

/// The weight of each backward difference in the value at `x` steps from now.
fn newton_basis(x: f64) -> [f64; MAX_ORDER + 1] {
    let mut basis = [1.0; MAX_ORDER + 1];
    (1..=MAX_ORDER).for_each(|k| basis[k] = basis[k - 1] * (x + (k - 1) as f64) / k as f64);
    basis
}
