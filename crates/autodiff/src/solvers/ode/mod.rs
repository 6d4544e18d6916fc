//! Initial value problems, with forward sensitivities.

mod bdf;
mod dormand_prince;
mod group;
mod integration;
mod layout;
mod newton_matrix;
mod sensitivities;
mod stepper;

use group::Group;

use super::compiled::Form;
use super::problem::{Call, Problem};
use super::switches::{Crossings, Inputs, Peaks, Switching};
use super::system::{Evaluator, System};
use crate::graph::{Real, Scratch};
use crate::kernels::lanes;

/// How often the right-hand side may switch in one solve.
const MAX_SWITCHES: usize = 1_000_000;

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
        let crossings = Crossings::of(&system, &layout);
        let peaks = Peaks::new(&system, layout.clone(), MAX_SWITCHES);
        let switching = Switching::new(&mut system, layout, span, MAX_SWITCHES)?;
        InitialValue {
            ode: self,
            switching,
            peaks,
            crossings,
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
    peaks: Peaks,
    crossings: Option<Crossings>,
    states: usize,
    /// The input that is the initial time.
    start_at: usize,
    times: usize,
    /// The inputs that have a sensitivity, parameters first.
    varied: Vec<usize>,
    times_vary: bool,
}

impl InitialValue {
    /// How many numbers each equation has: its value and its sensitivities.
    fn width(&self, with_partials: bool) -> usize {
        1 + if with_partials { self.varied.len() } else { 0 }
    }
}

impl Problem for InitialValue {
    fn system(&self) -> &System {
        &self.system
    }

    fn size(&self) -> (usize, usize) {
        (self.times * self.states, self.varied.len() + usize::from(self.times_vary))
    }

    fn input(&self, number: usize, k: usize) -> usize {
        self.varied.get(k).copied().unwrap_or(self.start_at + 1 + number / self.states)
    }

    fn likeness(&self) -> Vec<u64> {
        let Ode { method, relative_tolerance, absolute_tolerance, max_steps } = self.ode;
        let tolerances = [relative_tolerance, absolute_tolerance].map(f64::to_bits);
        let sizes = [method as usize, self.states].into_iter().chain(self.varied.iter().copied());
        sizes.map(|size| size as u64).chain(tolerances).chain([max_steps]).collect()
    }

    fn form(&self, calls: usize, with_partials: bool) -> Form {
        let width = self.width(with_partials);
        let lanes = self.system.lanes_for(calls, self.states * width);
        Form { lanes, with_jacobian: width > 1 || self.ode.method == Method::Bdf }
    }

    fn solve<'a>(
        &self,
        calls: &mut dyn Iterator<Item = Call<'a, Self>>,
        with_partials: bool,
        evaluator: &mut Evaluator,
        memory: &mut Scratch,
    ) -> Result<(), String> {
        let group = Group { problem: self, calls, with_partials, evaluator, memory };
        lanes::run(self.system.settings, group)
    }
}
