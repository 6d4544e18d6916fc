//! An adaptive method, for the solves in the lanes of one vector. Each has its own time and step size.
//!
//! A stepper does not call the right-hand side but asks for it, so that one evaluation serves the
//! steppers of several vectors.

use super::Ode;
use super::layout::{Lanes, Layout};
use super::sensitivities::SensitivityEquations;

/// Where the derivative in time is wanted, and where it is to go.
pub(super) struct Request<'a, V> {
    pub lanes: Lanes,
    pub time: V,
    pub state: &'a [V],
    pub derivative: &'a mut [V],
}

pub(super) trait Stepper<V> {
    fn new(ode: Ode, layout: Layout) -> Self;

    /// Begins afresh in some lanes. Nothing is wanted of them before `first_stop`, which suggests a
    /// scale of time.
    fn start(&mut self, lanes: Lanes, time: V, first_stop: V, state: &[V], derivative: &[V]);

    /// The time that has been reached.
    fn time(&self) -> V;

    /// The length of the next step.
    fn step_size(&self) -> V;

    /// Begins to try one step, which ends no later than `end`. After a failure the next is shorter.
    /// The other lanes are invalid until they start again.
    fn attempt(&mut self, lanes: Lanes, end: V);

    /// What the attempt needs next.
    fn request(&mut self) -> Request<'_, V>;

    /// Goes on once `equations` have met the request, and tells whether the attempt is over.
    fn resume(&mut self, equations: &SensitivityEquations<V>) -> bool;

    /// Writes some lanes of the state at a time within the step that just succeeded, or at the start
    /// if there was none.
    fn interpolate(&self, lanes: Lanes, time: V, state: &mut [V]);
}
