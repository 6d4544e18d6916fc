//! The Dormand-Prince pair with its dense output: Hairer, Norsett and Wanner, Solving Ordinary
//! Differential Equations I, sections II.5 and II.6.
//!
//! Steps are chosen by the rules that Stan's `ode_rk45` has, so tolerances mean what they do there.

use std::array::from_fn;

use super::sensitivities::SensitivityEquations;
use super::{Ode, Stepper};

const FIRST_STEP: f64 = 0.1;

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

#[derive(Default)]
pub(super) struct DormandPrince {
    /// The start of the last attempt, and the state there.
    from: f64,
    before: Vec<f64>,
    /// The time that has been reached. If it is past `from`, the last attempt succeeded.
    time: f64,
    after: Vec<f64>,
    step: f64,
    stages: [Vec<f64>; 7],
}

impl DormandPrince {
    /// Moves along the first `N` stages, and evaluates the next there.
    #[inline]
    fn stage<const N: usize>(
        &mut self,
        equations: &mut SensitivityEquations,
        step: f64,
        time: f64,
        weights: [f64; N],
    ) -> Option<()> {
        combine(&self.before, &self.stages, weights.map(|weight| step * weight), &mut self.after);
        equations.right_hand_side(time, &self.after, &mut self.stages[N])
    }

    /// Steps to `time`, and gives the largest error relative to its tolerance, if that is finite.
    fn try_step(
        &mut self,
        equations: &mut SensitivityEquations,
        ode: &Ode,
        time: f64,
    ) -> Option<f64> {
        let (from, step) = (self.from, time - self.from);
        self.stage(equations, step, from + 0.2 * step, A2)?;
        self.stage(equations, step, from + 0.3 * step, A3)?;
        self.stage(equations, step, from + 0.8 * step, A4)?;
        self.stage(equations, step, from + 8.0 / 9.0 * step, A5)?;
        self.stage(equations, step, time, A6)?;
        self.stage(equations, step, time, SOLUTION)?;
        let stages = self.stages.each_ref().map(|stage| &stage[..self.before.len()]);
        let (mut largest, mut total) = (0.0, 0.0);
        for (i, y) in self.before.iter().enumerate() {
            let error =
                (1..7).fold(ERROR[0] * stages[0][i], |sum, k| sum + ERROR[k] * stages[k][i]);
            let allowed = ode.absolute_tolerance
                + ode.relative_tolerance * (y.abs() + step * stages[0][i].abs());
            let ratio = error.abs() / allowed;
            largest = if ratio > largest { ratio } else { largest };
            total += ratio;
        }
        total.is_finite().then_some(step * largest)
    }
}

impl Stepper for DormandPrince {
    fn start(&mut self, _: &Ode, time: f64, _: f64, state: &[f64], derivative: &[f64]) {
        (self.from, self.time, self.step) = (time, time, FIRST_STEP.max(1e-12 * time.abs()));
        state.clone_into(&mut self.before);
        state.clone_into(&mut self.after);
        self.stages.iter_mut().for_each(|stage| derivative.clone_into(stage));
    }

    fn time(&self) -> f64 {
        self.time
    }

    fn attempt(&mut self, equations: &mut SensitivityEquations, ode: &Ode, end: f64) {
        if self.time > self.from {
            self.from = self.time;
            std::mem::swap(&mut self.before, &mut self.after);
            self.stages.swap(0, 6);
        }
        let (time, step) = ((self.from + self.step).min(end), self.step.min(end - self.from));
        let error = self
            .try_step(equations, ode, time)
            .filter(|_| time > self.from)
            .unwrap_or(f64::INFINITY);
        if error > 1.0 {
            self.step = step * (0.9 / error.cbrt()).max(0.2);
        } else {
            self.time = time;
            self.step = step * if error < 0.5 { (0.9 * error.powf(-0.2)).min(4.5) } else { 1.0 };
        }
    }

    fn step_size(&self) -> f64 {
        self.step
    }

    fn interpolate(&self, time: f64, state: &mut [f64]) {
        let step = self.time - self.from;
        let x = if step > 0.0 { (time - self.from) / step } else { 0.0 };
        let mut weights: [f64; 7] = from_fn(|k| {
            x * x
                * ((3.0 - 2.0 * x) * SOLUTION.get(k).unwrap_or(&0.0)
                    + (1.0 - x) * (1.0 - x) * DENSE[k])
        });
        weights[0] += x * (1.0 - x) * (1.0 - x);
        weights[6] -= x * x * (1.0 - x);
        combine(&self.before, &self.stages, weights.map(|weight| step * weight), state);
    }
}

/// `sum` becomes `base` plus the weighted first `N` stages.
#[inline]
fn combine<const N: usize>(base: &[f64], stages: &[Vec<f64>], weights: [f64; N], sum: &mut [f64]) {
    let (base, stages): (_, [&[f64]; N]) =
        (&base[..sum.len()], from_fn(|k| &stages[k][..sum.len()]));
    for i in 0..sum.len() {
        sum[i] = (0..N).fold(base[i], |sum, k| sum + weights[k] * stages[k][i]);
    }
}
