//! Backward differentiation formulas of variable order, in the backward difference form of
//! Shampine and Reichelt, "The MATLAB ODE suite", 1997.
//!
//! The state and its sensitivities are corrected together. One Newton matrix serves them all,
//! since each sensitivity's equation has the state's own Jacobian. Each lane has its own order, and
//! gives the differences above it a weight of zero.

use super::Ode;
use super::layout::{Lanes, Largest, Layout, at_most, less, multiply};
use super::newton_matrix::NewtonMatrix;
use super::sensitivities::SensitivityEquations;
use super::stepper::{Request, Stepper};
use crate::kernels::lanes::{Vector, exp, log, mask, replace};

const MAX_ORDER: usize = 5;
/// The sums `1 + 1/2 + ... + 1/k`.
const HARMONIC: [f64; MAX_ORDER + 1] = [0.0, 1.0, 1.5, 11.0 / 6.0, 25.0 / 12.0, 137.0 / 60.0];
const NEWTON_ITERATIONS: usize = 4;
/// The fraction of a step's tolerance that Newton's method may leave.
const NEWTON_TOLERANCE: f64 = 0.1;
/// After this many steps the Newton matrix is renewed, even if nothing has gone wrong.
const MATRIX_LIFE: f64 = 20.0;

pub(super) struct Bdf<V> {
    ode: Ode,
    layout: Layout,
    time: V,
    step: V,
    order: V,
    /// Steps since the order or the step size changed.
    equal_steps: V,
    /// Each number of the state, and its backward differences at the present step size.
    differences: Vec<[V; MAX_ORDER + 2]>,
    /// The inverse of `I - c J`, and how many more steps it may serve.
    matrix: NewtonMatrix<V>,
    matrix_life: V,
    /// How fast Newton's method has converged with that matrix.
    rate: V,
    state: Vec<V>,
    /// The state less its prediction.
    correction: Vec<V>,
    history: Vec<V>,
    residual: Vec<V>,
    change: Vec<V>,
    /// The reciprocal of each number's tolerance.
    weights: Vec<V>,
    attempt: Attempt<V>,
}

#[derive(Clone, Copy)]
struct Attempt<V> {
    lanes: Lanes,
    /// Those whose Newton matrix is made for this attempt.
    fresh: Lanes,
    iterating: Lanes,
    converged: Lanes,
    iterations: usize,
    to: V,
    c: V,
    /// The size of Newton's last change.
    last: V,
}

impl<V: Vector> Bdf<V> {
    #[inline(always)]
    fn weigh(&mut self) {
        let (absolute, relative) =
            (V::splat(self.ode.absolute_tolerance), V::splat(self.ode.relative_tolerance));
        for (weight, differences) in self.weights.iter_mut().zip(&self.differences) {
            *weight = V::splat(1.0) / relative.mul_add(differences[0].abs(), absolute);
        }
    }

    /// The largest element relative to its tolerance, or NaN if one is not finite.
    #[inline(always)]
    fn norm(&self, x: &[V]) -> V {
        let mut largest = Largest::new();
        for (&x, &weight) in x.iter().zip(&self.weights) {
            largest.include(x * weight);
        }
        largest.get(self.layout)
    }

    /// `x` in the lanes whose order is at least `k`, and zero in the rest.
    #[inline(always)]
    fn up_to_order(&self, k: usize, x: V) -> V {
        V::select(V::splat(k as f64).less_equal(self.order), x, V::splat(0.0))
    }

    /// The weight of each backward difference in the value at `x` steps from now.
    #[inline(always)]
    fn newton_basis(&self, x: V) -> [V; MAX_ORDER + 1] {
        let mut basis = [V::splat(1.0); MAX_ORDER + 1];
        for k in 1..MAX_ORDER + 1 {
            let factor = (x + V::splat((k - 1) as f64)) * V::splat(1.0 / k as f64);
            basis[k] = basis[k - 1] * self.up_to_order(k, factor);
        }
        basis
    }

    /// Multiplies the step size, and takes the differences of the same polynomial at the new one.
    #[inline(always)]
    fn rescale(&mut self, lanes: Lanes, factor: V) {
        let (lanes, zero) = (mask::<V>(lanes), V::splat(0.0));
        let mut table = [[zero; MAX_ORDER + 1]; MAX_ORDER + 1];
        for (back, row) in table.iter_mut().enumerate() {
            *row = self.newton_basis(factor * V::splat(-(back as f64)));
        }
        for level in 1..MAX_ORDER + 1 {
            for back in (level..MAX_ORDER + 1).rev() {
                let (earlier, row) = (table[back - 1], &mut table[back]);
                for (weight, earlier) in row.iter_mut().zip(earlier) {
                    *weight = earlier - *weight;
                }
            }
        }
        // A new difference depends on none of lower order, so they can be replaced in turn.
        for differences in &mut self.differences {
            for k in 1..MAX_ORDER + 1 {
                let mut sum = zero;
                for j in k..MAX_ORDER + 1 {
                    sum = table[k][j].mul_add(differences[j], sum);
                }
                replace(&mut differences[k], lanes, sum);
            }
        }
        self.step = V::select(lanes, self.step * factor, self.step);
        replace(&mut self.equal_steps, lanes, zero);
        replace(&mut self.matrix_life, lanes, zero);
    }

    /// Predicts the state at the end of the step.
    #[inline(always)]
    fn predict(&mut self) {
        let zero = V::splat(0.0);
        let (mut counts, mut harmonics) = ([zero; MAX_ORDER + 1], [zero; MAX_ORDER + 1]);
        for k in 1..MAX_ORDER + 1 {
            counts[k] = self.up_to_order(k, V::splat(1.0));
            harmonics[k] = self.up_to_order(k, V::splat(HARMONIC[k]));
            harmonics[0] = harmonics[0].max(harmonics[k]);
        }
        let scale = V::splat(1.0) / harmonics[0];
        self.attempt.c = self.step * scale;
        let each = self.state.iter_mut().zip(&mut self.history).zip(&mut self.correction);
        for (((state, history), correction), differences) in each.zip(&self.differences) {
            let (mut sum, mut weighted) = (differences[0], zero);
            for k in 1..MAX_ORDER + 1 {
                sum = counts[k].mul_add(differences[k], sum);
                weighted = harmonics[k].mul_add(differences[k], weighted);
            }
            (*state, *history, *correction) = (sum, weighted * scale, zero);
        }
    }

    /// One iteration of Newton's method, from the right-hand side in `residual`.
    #[inline(always)]
    fn correct(&mut self) {
        let Attempt { iterating, iterations, c, last, .. } = self.attempt;
        let (lanes, one) = (mask::<V>(iterating), V::splat(1.0));
        for ((x, &history), &correction) in
            self.residual.iter_mut().zip(&self.history).zip(&self.correction)
        {
            *x = c * *x - history - correction;
        }
        let matrix = &self.matrix;
        multiply(self.layout, |i| matrix.row(i), &self.residual, 0, &mut self.change);
        for ((state, correction), &change) in
            self.state.iter_mut().zip(&mut self.correction).zip(&self.change)
        {
            let change = V::select(lanes, change, V::splat(0.0));
            (*state, *correction) = (*state + change, *correction + change);
        }
        let size = self.norm(&self.change);
        let finite = iterating & at_most(size, size);
        if iterations > 0 {
            let rate = (V::splat(0.3) * self.rate).max(size / last);
            replace(&mut self.rate, mask::<V>(finite), rate);
        }
        let tolerance = V::splat(NEWTON_TOLERANCE) * (self.order + one);
        let converged = finite & at_most(size * self.rate.min(one), tolerance);
        // The sensitivities lag the state by one iteration, so their second change may be the larger.
        let hopeful = if iterations < 2 { finite } else { finite & less(size, last + last) };
        let attempt = &mut self.attempt;
        (attempt.iterating, attempt.converged) =
            (hopeful & !converged, attempt.converged | converged);
        (attempt.iterations, attempt.last) = (iterations + 1, size);
    }

    /// Moves to the neighbouring order that allows the longest step, if that is worth a new matrix.
    /// Gives the lanes that are to be rescaled, and the factor.
    #[inline(always)]
    fn adapt(&mut self, lanes: Lanes) -> (Lanes, V) {
        let mut largest = [Largest::new(); MAX_ORDER];
        for (differences, &weight) in self.differences.iter().zip(&self.weights) {
            for (largest, &difference) in largest.iter_mut().zip(&differences[2..]) {
                largest.include(difference * weight);
            }
        }
        let mut errors = [V::splat(f64::NAN); MAX_ORDER];
        for (error, largest) in errors.iter_mut().zip(largest) {
            *error = largest.get(self.layout);
        }
        let (mut best, mut best_order) = (V::splat(f64::NEG_INFINITY), self.order);
        for change in [-1.0, 0.0, 1.0] {
            let (order, mut error) = (self.order + V::splat(change), V::splat(f64::NAN));
            for (k, &own) in errors.iter().enumerate() {
                error = V::select(order.equal(V::splat((k + 1) as f64)), own, error);
            }
            let growth = log_growth(order, error);
            let is_best = best.less_equal(growth);
            (best, best_order) =
                (V::select(is_best, growth, best), V::select(is_best, order, best_order));
        }
        let kept = lanes & at_most(V::splat(0.8f64.ln()), best) & less(best, V::splat(1.2f64.ln()));
        self.equal_steps =
            self.equal_steps - V::select(mask::<V>(kept), V::splat(2.0), V::splat(0.0));
        replace(&mut self.order, mask::<V>(lanes & !kept), best_order);
        (lanes & !kept, exp(best).min(V::splat(10.0)))
    }

    /// Accepts or rejects each lane's step.
    #[inline(always)]
    fn judge(&mut self) {
        let (Attempt { lanes, fresh, converged, .. }, zero) = (self.attempt, V::splat(0.0));
        let error = self.norm(&self.correction);
        let accepted = converged & at_most(error, self.order + V::splat(1.0));
        self.accept(accepted);
        replace(&mut self.matrix_life, mask::<V>(lanes & !converged), zero);
        let shortened = (fresh | converged) & !accepted;
        if shortened != 0 {
            let factor = exp(log_growth(self.order, error)).max(V::splat(0.1));
            self.rescale(shortened, V::select(mask::<V>(converged), factor, V::splat(0.25)));
        }
    }

    /// The correction is the new difference just above the order. Each lower one grows by the next,
    /// and the one above it, which only guides the choice of order, is what it has changed by.
    #[inline(always)]
    fn accept(&mut self, lanes: Lanes) {
        let (accepted, zero, one) = (mask::<V>(lanes), V::splat(0.0), V::splat(1.0));
        let (mut counts, mut is_above) = ([zero; MAX_ORDER + 2], [accepted; MAX_ORDER + 2]);
        for k in 0..MAX_ORDER + 2 {
            counts[k] = self.up_to_order(k, one);
            is_above[k] = (self.order + one).less(V::splat(k as f64));
        }
        let each = self.differences.iter_mut().zip(&self.correction).zip(&self.state);
        for ((differences, &correction), &state) in each {
            // A stiff system would magnify any rounding between the state and what Newton's method found.
            replace(&mut differences[0], accepted, state);
            let mut sum = correction;
            for k in (1..MAX_ORDER + 2).rev() {
                sum = counts[k].mul_add(differences[k], sum);
                let new = match k {
                    1 | 2 => sum,
                    _ => V::select(is_above[k], correction - differences[k - 1], sum),
                };
                replace(&mut differences[k], accepted, new);
            }
        }
        let taken = V::select(accepted, one, zero);
        (self.equal_steps, self.matrix_life) = (self.equal_steps + taken, self.matrix_life - taken);
        replace(&mut self.time, accepted, self.attempt.to);
    }
}

/// The logarithm of the factor by which a step of this order may grow, given the size of the
/// difference that is its error. Aiming at a fraction of the tolerance makes failed steps rare.
#[inline(always)]
fn log_growth<V: Vector>(order: V, error: V) -> V {
    let power = V::splat(-1.0) / (order + V::splat(1.0));
    power * log(V::splat(-6.0) * power * error)
}

impl<V: Vector> Stepper<V> for Bdf<V> {
    #[inline(always)]
    fn new(ode: Ode, layout: Layout) -> Self {
        let zero = V::splat(0.0);
        let state = || vec![zero; layout.vectors()];
        let ([lanes, fresh, iterating, converged], [to, c, last]) = ([0; 4], [zero; 3]);
        Self {
            ode,
            layout,
            time: zero,
            step: zero,
            order: V::splat(1.0),
            equal_steps: zero,
            differences: vec![[zero; MAX_ORDER + 2]; layout.vectors()],
            matrix: NewtonMatrix::new(layout.states),
            matrix_life: zero,
            rate: zero,
            state: state(),
            correction: state(),
            history: state(),
            residual: state(),
            change: state(),
            weights: state(),
            attempt: Attempt { lanes, fresh, iterating, converged, iterations: 0, to, c, last },
        }
    }

    #[inline(always)]
    fn start(&mut self, lanes: Lanes, time: V, first_stop: V, state: &[V], derivative: &[V]) {
        let (lanes, zero, one) = (mask::<V>(lanes), V::splat(0.0), V::splat(1.0));
        for (differences, &y) in self.differences.iter_mut().zip(state) {
            for (k, difference) in differences.iter_mut().enumerate() {
                replace(difference, lanes, if k == 0 { y } else { zero });
            }
        }
        self.weigh();
        // The first step is of order one, so its error is about the square of its relative change.
        let speed = V::splat(self.ode.relative_tolerance.sqrt()) * self.norm(derivative);
        let cautious = (one / speed).max(zero).min(V::splat(1e-3) * (first_stop - time));
        let step = cautious.max(V::splat(1e-13) * time.abs()).max(V::splat(1e-150));
        for (differences, &rate) in self.differences.iter_mut().zip(derivative) {
            replace(&mut differences[1], lanes, step * rate);
        }
        replace(&mut self.step, lanes, step);
        replace(&mut self.time, lanes, time);
        replace(&mut self.order, lanes, one);
        replace(&mut self.equal_steps, lanes, zero);
        replace(&mut self.matrix_life, lanes, zero);
    }

    #[inline(always)]
    fn time(&self) -> V {
        self.time
    }

    #[inline(always)]
    fn step_size(&self) -> V {
        self.step
    }

    #[inline(always)]
    fn attempt(&mut self, lanes: Lanes, end: V) {
        self.weigh();
        let (steady, one) = (lanes & less(self.order, self.equal_steps), V::splat(1.0));
        let (changed, factor) = if steady == 0 { (0, one) } else { self.adapt(steady) };
        let factor = V::select(mask::<V>(changed), factor, one);
        let last_step = lanes & less(end, self.time + self.step * factor);
        let is_last = mask::<V>(last_step);
        if changed | last_step != 0 {
            let factor = V::select(is_last, (end - self.time) / self.step, factor);
            self.rescale(changed | last_step, factor);
        }
        let attempt = &mut self.attempt;
        attempt.to = V::select(is_last, end, self.time + self.step);
        attempt.fresh = lanes & at_most(self.matrix_life, V::splat(0.0));
        attempt.iterating = lanes & less(self.time, attempt.to);
        (attempt.lanes, attempt.converged, attempt.iterations) = (lanes, 0, 0);
        self.predict();
    }

    #[inline(always)]
    fn request(&mut self) -> Request<'_, V> {
        let Attempt { iterating: lanes, to: time, .. } = self.attempt;
        Request { lanes, time, state: &self.state, derivative: &mut self.residual }
    }

    #[inline(always)]
    fn resume(&mut self, equations: &SensitivityEquations<V>) -> bool {
        let Attempt { fresh, iterations, c, .. } = self.attempt;
        if iterations == 0 && fresh != 0 {
            self.matrix.renew(fresh, c, equations);
            replace(&mut self.matrix_life, mask::<V>(fresh), V::splat(MATRIX_LIFE));
            replace(&mut self.rate, mask::<V>(fresh), V::splat(1.0));
        }
        self.correct();
        let is_over = self.attempt.iterating == 0 || self.attempt.iterations == NEWTON_ITERATIONS;
        if is_over {
            self.judge();
        }
        is_over
    }

    #[inline(always)]
    fn interpolate(&self, lanes: Lanes, time: V, state: &mut [V]) {
        let (basis, lanes) = (self.newton_basis((time - self.time) / self.step), mask::<V>(lanes));
        for (y, differences) in state.iter_mut().zip(&self.differences) {
            let mut sum = differences[0];
            for k in 1..MAX_ORDER + 1 {
                sum = basis[k].mul_add(differences[k], sum);
            }
            replace(y, lanes, sum);
        }
    }
}
