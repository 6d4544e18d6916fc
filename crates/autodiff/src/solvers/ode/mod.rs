//! Initial value problems, with forward sensitivities.

mod bdf;
mod dormand_prince;
mod flow;

use flow::Flow;

use super::problem::Problem;
use super::system::{Evaluator, System};
use crate::Real;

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
        system: System,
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
        InitialValue {
            ode: self,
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
    /// The time that has been reached.
    fn time(&self) -> f64;

    /// Tries one step, which ends no later than `end`. After a failure the next is shorter.
    fn attempt(&mut self, flow: &mut Flow, ode: &Ode, end: f64);

    /// The length of the next step.
    fn step_size(&self) -> f64;

    /// The state at a time within the step that just succeeded.
    fn interpolate(&self, time: f64, state: &mut [f64]);
}

#[derive(Default)]
struct Memory {
    state: Vec<f64>,
    slope: Vec<f64>,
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
        let mut flow = Flow::new(&self.system, evaluator, self.states, width);

        let Memory { state, slope, dormand_prince, bdf } = memory;
        state.clear();
        for (i, &y) in inputs[..self.states].iter().enumerate() {
            state.push(y);
            state.extend(varied.iter().map(|&input| f64::from(input == i)));
        }
        slope.resize(state.len(), 0.0);
        if varied.last() == Some(&self.start_at) {
            // Starting later is the same as starting from a state that is further back.
            flow.require_slope(start, state, slope)?;
            (0..self.states).for_each(|i| state[(i + 1) * width - 1] = -slope[i * width]);
        }
        flow.require_slope(start, state, slope)?;
        let stepper: &mut dyn Stepper = match self.ode.method {
            Method::DormandPrince => dormand_prince.start(start, state, slope),
            Method::Bdf => bdf.start(&self.ode, start, times[0], state, slope),
        };

        let each = partials.len() / solution.len();
        for (output, &time) in times.iter().enumerate() {
            self.advance(stepper, &mut flow, time, times[times.len() - 1])?;
            stepper.interpolate(time, state);
            if each > varied.len() {
                flow.require_slope(time, state, slope)?;
            }
            for (i, row) in state.chunks_exact(width).enumerate() {
                let number = output * self.states + i;
                let (sensitivities, in_time) =
                    partials[number * each..][..each].split_at_mut(varied.len());
                solution[number] = row[0];
                sensitivities.copy_from_slice(&row[1..]);
                in_time.fill(slope[i * width]);
            }
        }
        Ok(())
    }
}

impl InitialValue {
    /// Steps until `time` has been passed.
    fn advance(
        &self,
        stepper: &mut dyn Stepper,
        flow: &mut Flow,
        time: f64,
        end: f64,
    ) -> Result<(), String> {
        let mut steps = 0;
        while stepper.time() < time {
            let now = stepper.time();
            if steps >= self.ode.max_steps {
                let stiff = if self.ode.method == Method::Bdf {
                    ""
                } else {
                    "; if the system is stiff, use ode_bdf"
                };
                return Err(format!(
                    "{steps} steps led only to time {now}, short of {time}{stiff}"
                ));
            }
            stepper.attempt(flow, &self.ode, end);
            if stepper.time() > now {
                steps += 1;
            } else if stepper.step_size() <= (4.0 * f64::EPSILON * now.abs()).max(1e-200) {
                let reason =
                    flow.fault().unwrap_or("the solution may grow without bound there".to_owned());
                return Err(format!("no step from time {now} is short enough: {reason}"));
            }
        }
        Ok(())
    }
}
