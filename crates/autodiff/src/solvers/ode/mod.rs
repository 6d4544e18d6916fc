//! Initial value problems, with forward sensitivities.

mod bdf;
mod dormand_prince;
mod integration;
mod sensitivities;

use integration::Integration;
use sensitivities::SensitivityEquations;

use super::problem::Problem;
use super::switches::{Inputs, Switching};
use super::system::{Evaluator, System};
use crate::graph::Real;

/// How often the right-hand side may switch in one solve.
const MOST_SWITCHES: usize = 1_000_000;

/// A method of integration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The explicit Runge-Kutta pair of orders 5 and 4.
    DormandPrince,
    /// Backward differentiation of orders 1 to 5, for stiff systems.
    Bdf,
}

/// How to solve an initial value problem.
#[derive(Clone, Copy, Debug)]
pub struct Ode {
    /// The method.
    pub method: Method,
    /// The error that a step may add, relative to the state.
    pub relative_tolerance: f64,
    /// The error that a step may add besides.
    pub absolute_tolerance: f64,
    /// The most steps between one output time and the next.
    pub max_steps: u64,
}

impl Ode {
    /// The state at each of `times`, which ascend from after `start`, one state after another.
    ///
    /// The inputs of `system` are the state, then `parameters`, then the time, and it is
    /// differentiated in all but the time. The state and `times` are not empty.
    pub fn solve(
        self,
        mut system: System,
        state: &[Real],
        parameters: &[Real],
        start: Real,
        times: &[Real],
    ) -> Result<Vec<Real>, String> {
        let inputs = [state, parameters, &[start], times].concat();
        let start_at = state.len() + parameters.len();
        let is_parameter = |input| (state.len()..start_at).contains(&input);
        let mut varied: Vec<usize> =
            (0..=start_at).filter(|&i| is_parameter(i) || inputs[i].node().is_some()).collect();
        varied.sort_by_key(|&input| !is_parameter(input));
        let times_vary = times.iter().any(|time| time.node().is_some());
        let span = [start, times[times.len() - 1]];
        let layout = Inputs { state: 0..state.len(), parameters: state.len()..start_at };
        let switching = Switching::new(&mut system, layout, span, MOST_SWITCHES)?;
        InitialValue {
            ode: self,
            switching,
            system,
            states: state.len(),
            start_at,
            times: times.len(),
            varied,
            times_vary,
        }
        .apply(&inputs)
    }
}

/// The inputs are the initial state, the parameters, the initial time and the output times.
#[derive(Debug)]
struct InitialValue {
    ode: Ode,
    system: System,
    switching: Switching,
    states: usize,
    /// The input that is the initial time.
    start_at: usize,
    times: usize,
    /// The inputs that have a sensitivity, parameters first.
    varied: Vec<usize>,
    times_vary: bool,
}

/// An adaptive method that is under way.
trait Stepper {
    /// Begins afresh. Nothing is wanted of it before `first_stop`, which suggests a scale of time.
    fn start(&mut self, ode: &Ode, time: f64, first_stop: f64, state: &[f64], derivative: &[f64]);

    /// The time that has been reached.
    fn time(&self) -> f64;

    /// Tries one step, which ends no later than `end`. After a failure the next is shorter.
    fn attempt(&mut self, equations: &mut SensitivityEquations, ode: &Ode, end: f64);

    /// The length of the next step.
    fn step_size(&self) -> f64;

    /// The state at a time within the step that just succeeded, or at the start if there was none.
    fn interpolate(&self, time: f64, state: &mut [f64]);
}

#[derive(Default)]
struct Memory {
    state: Vec<f64>,
    derivative: Vec<f64>,
    dormand_prince: dormand_prince::DormandPrince,
    bdf: bdf::Bdf,
}

impl Problem for InitialValue {
    type Memory = Memory;

    fn system(&self) -> &System {
        &self.system
    }

    fn size(&self) -> (usize, usize) {
        (self.times * self.states, self.varied.len() + usize::from(self.times_vary))
    }

    fn input(&self, number: usize, k: usize) -> usize {
        self.varied.get(k).copied().unwrap_or(self.start_at + 1 + number / self.states)
    }

    fn solve(
        &self,
        inputs: &[f64],
        solution: &mut [f64],
        partials: &mut [f64],
        evaluator: &mut Evaluator,
        memory: &mut Memory,
    ) -> Result<(), String> {
        let varied = if partials.is_empty() { &[] } else { &self.varied[..] };
        let (width, start, times) =
            (1 + varied.len(), inputs[self.start_at], &inputs[self.start_at + 1..]);
        inputs[..=self.start_at].clone_into(&mut evaluator.inputs);
        let mut equations = SensitivityEquations::new(&self.system, evaluator, self.states, width);

        let Memory { state, derivative, dormand_prince, bdf } = memory;
        state.clear();
        for (i, &y) in inputs[..self.states].iter().enumerate() {
            state.push(y);
            state.extend(varied.iter().map(|&input| f64::from(input == i)));
        }
        derivative.resize(state.len(), 0.0);

        let end = times[times.len() - 1];
        let (switches, search) =
            self.switching.find(&self.system, equations.inputs(state), [start, end])?;
        let stepper: &mut dyn Stepper = match self.ode.method {
            Method::DormandPrince => dormand_prince,
            Method::Bdf => bdf,
        };
        let mut integration = Integration {
            ode: &self.ode,
            equations,
            stepper,
            state,
            derivative,
            switches,
            next: 0,
            search,
            end,
        };
        integration.start(start, times[0], varied.last() == Some(&self.start_at))?;

        let each = partials.len() / solution.len();
        for (output, &time) in times.iter().enumerate() {
            integration.advance(time)?;
            let Integration { equations, state, derivative, .. } = &mut integration;
            if each > varied.len() {
                equations.require_right_hand_side(time, state, derivative)?;
            }
            for (i, row) in state.chunks_exact(width).enumerate() {
                let number = output * self.states + i;
                let (sensitivities, in_time) =
                    partials[number * each..][..each].split_at_mut(varied.len());
                solution[number] = row[0];
                sensitivities.copy_from_slice(&row[1..]);
                in_time.fill(derivative[i * width]);
            }
        }
        Ok(())
    }
}
