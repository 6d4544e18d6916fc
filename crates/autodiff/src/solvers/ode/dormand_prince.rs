//! The Dormand-Prince pair with its dense output: Hairer, Norsett and Wanner, Solving Ordinary
//! Differential Equations I, sections II.5 and II.6.
//!
//! Steps are chosen by the rules that Stan's `ode_rk45` has, so tolerances mean what they do there.

use super::Ode;
use super::layout::{Lanes, Largest, Layout, at_most, less};
use super::sensitivities::SensitivityEquations;
use super::stepper::{Request, Stepper};
use crate::kernels::lanes::{Vector, exp, log, mask, replace};

const FIRST_STEP: f64 = 0.1;

/// How far into a step the stages are, before the two at its end.
const NODES: [f64; 5] = [0.0, 0.2, 0.3, 0.8, 8.0 / 9.0];
const A2: [f64; 1] = [1.0 / 5.0];
const A3: [f64; 2] = [3.0 / 40.0, 9.0 / 40.0];
const A4: [f64; 3] = [44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0];
const A5: [f64; 4] = [19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0];
const A6: [f64; 5] =
    [9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0];
const SOLUTION: [f64; 6] =
    [35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0];
const ERROR: [f64; 7] = [
    71.0 / 57600.0,
    0.0,
    -71.0 / 16695.0,
    71.0 / 1920.0,
    -17253.0 / 339200.0,
    22.0 / 525.0,
    -1.0 / 40.0,
];
const DENSE: [f64; 7] = [
    -12715105075.0 / 11282082432.0,
    0.0,
    87487479700.0 / 32700410799.0,
    -10690763975.0 / 1880347072.0,
    701980252875.0 / 199316789632.0,
    -1453857185.0 / 822651844.0,
    69997945.0 / 29380423.0,
];

pub(super) struct DormandPrince<V> {
    ode: Ode,
    layout: Layout,
    /// The start of the last attempt, and the state there.
    from: V,
    before: Vec<V>,
    /// The time that has been reached. If it is past `from`, the last attempt succeeded.
    time: V,
    after: Vec<V>,
    step: V,
    stages: [Vec<V>; 7],
    /// The attempt under way: its lanes, its end, and the stage that is evaluated next.
    lanes: Lanes,
    to: V,
    stage: usize,
}

impl<V: Vector> DormandPrince<V> {
    /// Moves along the first `N` stages, to where the next is evaluated.
    #[inline(always)]
    fn move_along<const N: usize>(&mut self, weights: [f64; N]) {
        let (step, after) = (self.to - self.from, &mut self.after[..]);
        let (before, stages) =
            (&self.before[..after.len()], first::<V, N>(&self.stages, after.len()));
        let mut scaled = [step; N];
        for k in 0..N {
            scaled[k] = step * V::splat(weights[k]);
        }
        for i in 0..after.len() {
            let mut sum = before[i];
            for k in 0..N {
                sum = scaled[k].mul_add(stages[k][i], sum);
            }
            after[i] = sum;
        }
        self.stage = N;
    }

    /// The largest error relative to its tolerance, or NaN if any number of the step is not finite.
    #[inline(always)]
    fn error(&self) -> V {
        let (step, size) = (self.to - self.from, self.before.len());
        let (stages, after) = (first::<V, 7>(&self.stages, size), &self.after[..size]);
        let (absolute, relative) =
            (V::splat(self.ode.absolute_tolerance), V::splat(self.ode.relative_tolerance));
        let mut largest = Largest::new();
        for (i, y) in self.before.iter().enumerate() {
            let mut error = after[i] * V::splat(0.0);
            for k in 0..7 {
                error = V::splat(ERROR[k]).mul_add(stages[k][i], error);
            }
            let size = step.mul_add(stages[0][i].abs(), y.abs());
            largest.include(error / relative.mul_add(size, absolute));
        }
        step * largest.get(self.layout)
    }

    /// Accepts or rejects each lane's step, and chooses the length of its next.
    #[inline(always)]
    fn judge(&mut self) {
        let (error, one) = (self.error(), V::splat(1.0));
        let accepted = mask::<V>(self.lanes & at_most(error, one) & less(self.from, self.to));
        let power = V::select(accepted, V::splat(-0.2), V::splat(-1.0 / 3.0));
        let factor = V::splat(0.9) * exp(power * log(error));
        let growth = V::select(error.less(V::splat(0.5)), factor.min(V::splat(4.5)), one);
        let shrinkage = V::select(one.less(error), factor.max(V::splat(0.2)), V::splat(0.2));
        self.step = self.step * V::select(accepted, growth, shrinkage);
        replace(&mut self.time, accepted, self.to);
    }
}

/// The first `N` stages, whose size the compiler then knows.
#[inline(always)]
fn first<V, const N: usize>(stages: &[Vec<V>; 7], size: usize) -> [&[V]; N] {
    let mut slices = [&stages[0][..size]; N];
    for k in 1..N {
        slices[k] = &stages[k][..size];
    }
    slices
}

impl<V: Vector> Stepper<V> for DormandPrince<V> {
    #[inline(always)]
    fn new(ode: Ode, layout: Layout) -> Self {
        let zero = V::splat(0.0);
        let state = || vec![zero; layout.vectors()];
        let (before, after, stages) = (state(), state(), std::array::from_fn(|_| state()));
        let [from, time, step, to] = [zero; 4];
        Self { ode, layout, from, before, time, after, step, stages, lanes: 0, to, stage: 0 }
    }

    #[inline(always)]
    fn start(&mut self, lanes: Lanes, time: V, _: V, state: &[V], derivative: &[V]) {
        let lanes = mask::<V>(lanes);
        replace(&mut self.from, lanes, time);
        replace(&mut self.time, lanes, time);
        replace(&mut self.step, lanes, V::splat(FIRST_STEP).max(V::splat(1e-12) * time.abs()));
        for (y, &new) in self.before.iter_mut().zip(state) {
            replace(y, lanes, new);
        }
        for stage in &mut self.stages {
            for (rate, &new) in stage.iter_mut().zip(derivative) {
                replace(rate, lanes, new);
            }
        }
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
        let stayed = lanes & !less(self.from, self.time);
        std::mem::swap(&mut self.before, &mut self.after);
        self.stages.swap(0, 6);
        if stayed != 0 {
            let ([first, .., last], stayed) = (&mut self.stages, mask::<V>(stayed));
            for (new, old) in [(&mut self.before, &self.after), (first, last)] {
                for (new, &old) in new.iter_mut().zip(old) {
                    replace(new, stayed, old);
                }
            }
        }
        (self.lanes, self.from) = (lanes, self.time);
        (self.to, self.step) = ((self.from + self.step).min(end), self.step.min(end - self.from));
        self.move_along(A2);
    }

    #[inline(always)]
    fn request(&mut self) -> Request<'_, V> {
        let time = match NODES.get(self.stage) {
            Some(&node) => V::splat(node).mul_add(self.to - self.from, self.from),
            None => self.to,
        };
        let derivative = &mut self.stages[self.stage];
        Request { lanes: self.lanes, time, state: &self.after, derivative }
    }

    #[inline(always)]
    fn resume(&mut self, _: &SensitivityEquations<V>) -> bool {
        match self.stage {
            1 => self.move_along(A3),
            2 => self.move_along(A4),
            3 => self.move_along(A5),
            4 => self.move_along(A6),
            5 => self.move_along(SOLUTION),
            _ => {
                self.judge();
                return true;
            }
        }
        false
    }

    #[inline(always)]
    fn interpolate(&self, lanes: Lanes, time: V, state: &mut [V]) {
        let (step, zero) = (self.time - self.from, V::splat(0.0));
        let x = V::select(zero.less(step), (time - self.from) / step, zero);
        let (rest, square) = (V::splat(1.0) - x, step * x * x);
        let (cubic, quartic) = (square * (V::splat(1.0) + rest + rest), square * rest * rest);
        let mut weights = [zero; 7];
        for k in 0..7 {
            let solution = V::splat(SOLUTION.get(k).copied().unwrap_or(0.0));
            weights[k] = cubic.mul_add(solution, quartic * V::splat(DENSE[k]));
        }
        weights[0] = weights[0] + step * x * rest * rest;
        weights[6] = weights[6] - square * rest;
        let (before, stages) =
            (&self.before[..state.len()], first::<V, 7>(&self.stages, state.len()));
        let lanes = mask::<V>(lanes);
        for i in 0..state.len() {
            let mut sum = before[i];
            for k in 0..7 {
                sum = weights[k].mul_add(stages[k][i], sum);
            }
            replace(&mut state[i], lanes, sum);
        }
    }
}
