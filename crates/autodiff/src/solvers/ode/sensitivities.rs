//! The differential equation together with those of its sensitivities.

use nalgebra::DMatrix;

use crate::solvers::system::{Evaluator, System, all_finite};

/// A state here has one row for each equation: its value, its sensitivity to each parameter, and
/// then its sensitivities to the initial conditions.
pub(super) struct SensitivityEquations<'a> {
    system: &'a System,
    evaluator: &'a mut Evaluator,
    pub states: usize,
    /// The length of a row, which is one if no sensitivities are wanted.
    pub width: usize,
    /// Times are moved into this range, so that near a switch the function keeps one form.
    pub piece: [f64; 2],
}

impl<'a> SensitivityEquations<'a> {
    /// The evaluator's inputs already hold the parameters.
    pub fn new(
        system: &'a System,
        evaluator: &'a mut Evaluator,
        states: usize,
        width: usize,
    ) -> Self {
        Self { system, evaluator, states, width, piece: [f64::NEG_INFINITY, f64::INFINITY] }
    }

    /// The system's inputs for this state.
    #[inline]
    pub fn inputs(&mut self, state: &[f64]) -> &mut [f64] {
        let inputs = &mut self.evaluator.inputs;
        for (i, y) in inputs[..self.states].iter_mut().enumerate() {
            *y = state[i * self.width];
        }
        inputs
    }

    #[inline]
    fn evaluate(
        &mut self,
        time: f64,
        state: &[f64],
        with_jacobian: bool,
    ) -> Option<(&[f64], &[f64])> {
        let time = time.max(self.piece[0]).min(self.piece[1]);
        *self.inputs(state).last_mut()? = time;
        Some(self.system.evaluate(self.evaluator, with_jacobian)?.split_at(self.states))
    }

    /// Writes the state's derivative in time, which need not be finite, if it has one.
    #[inline]
    pub fn right_hand_side(
        &mut self,
        time: f64,
        state: &[f64],
        derivative: &mut [f64],
    ) -> Option<()> {
        let (system, states, width) = (self.system, self.states, self.width);
        let (values, jacobian) = self.evaluate(time, state, width > 1)?;
        derivative.fill(0.0);
        for (&(output, input), &entry) in system.entries.iter().zip(jacobian) {
            let row = &mut derivative[output * width..][..width];
            if input >= states {
                row[1 + input - states] += entry;
            } else if entry.is_finite() {
                row.iter_mut()
                    .zip(&state[input * width..][..width])
                    .for_each(|(x, s)| *x += entry * s);
            } else {
                // An infinite derivative is harmless where nothing moves its state, as with a root of zero.
                row.iter_mut()
                    .zip(&state[input * width..])
                    .filter(|(_, s)| **s != 0.0)
                    .for_each(|(x, _)| *x = entry);
            }
        }
        for (i, &value) in values.iter().enumerate() {
            derivative[i * width] = value;
        }
        Some(())
    }

    /// Like [`SensitivityEquations::right_hand_side`], where a shorter step is no remedy.
    pub fn require_right_hand_side(
        &mut self,
        time: f64,
        state: &[f64],
        derivative: &mut [f64],
    ) -> Result<(), String> {
        if self.right_hand_side(time, state, derivative).is_some() && all_finite(derivative) {
            return Ok(());
        }
        Err(format!(
            "at time {time}, {}",
            self.fault().unwrap_or("the sensitivities are not finite".to_owned())
        ))
    }

    /// Writes the Jacobian of the equations in their values, with zero for what is not finite.
    pub fn jacobian(
        &mut self,
        time: f64,
        state: &[f64],
        jacobian: &mut DMatrix<f64>,
    ) -> Option<()> {
        let (system, states) = (self.system, self.states);
        jacobian.fill(0.0);
        for (&(output, input), &entry) in
            system.entries.iter().zip(self.evaluate(time, state, true)?.1)
        {
            if input < states && entry.is_finite() {
                jacobian[(output, input)] = entry;
            }
        }
        Some(())
    }

    /// What was wrong at the last evaluation, if anything.
    pub fn fault(&self) -> Option<String> {
        self.system.fault(&self.evaluator.inputs).map(|fault| format!("the system fails: {fault}"))
    }
}
