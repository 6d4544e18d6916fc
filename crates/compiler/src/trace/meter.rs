//! Counts the steps and the memory of one run through a program, and holds them to their limits.
//!
//! Memory is counted like a stack: an expression gives back what its operands held, and a block what
//! it declared. What a built-in does within one call is capped by the recorder's [`Allowance`].

use std::ops::RangeInclusive;

use hmcc_autodiff::interrupt::{self, is_interrupted};
use hmcc_autodiff::solvers::take_evaluation;
use hmcc_autodiff::{Allowance, allow};
use hmcc_parser::Span;

use super::Tracer;
use super::least_steps::of_a_pass;
use crate::limits::{Limits, amount};
use crate::stop::{Cause, Result, Stop};
use crate::typed::{Slot, Statement};
use crate::value::Value;

// Each of these takes about as long as one operation on scalars.
const VALUE_BYTES_IN_A_STEP: usize = 16;
const GRAPH_BYTES_IN_A_STEP: u64 = 4;
const ARITHMETIC_IN_A_STEP: u64 = 32;

/// So many steps also count as one evaluation in the solvers' budget.
pub const STEPS_BETWEEN_CHECKS: u64 = 256;

/// Bounding the steps of a loop takes as long as a few of its passes.
const PASSES_WORTH_A_LOOK: u64 = 200;

/// The stack that the evaluator takes for an expression or a block inside another.
pub(super) const LEVEL_BYTES: usize = 1024;

pub(super) struct Meter {
    limits: Limits,
    steps: u64,
    next_check: u64,
    /// The bytes of variables, intermediate results and stack.
    pub held: usize,
    graph: usize,
    /// The step by which the outermost `while` loop or recursion must end.
    deadline: Option<u64>,
    /// Whether a loop has been named for missing the deadline.
    blamed: bool,
    /// What the recorder was last allowed, while it has a cap.
    allowed: Option<Allowance>,
    /// The fault of having overdrawn an allowance, after which no number can be trusted.
    overdrawn: Option<Stop>,
}

impl Meter {
    pub fn new(limits: &Limits, held: usize) -> Self {
        // The graph counts its operands in 32 bits, and sizes are ints.
        let memory = (limits.memory as u64).min(16 << 30) as usize;
        let limits = Limits { memory, elements: limits.elements.min(i32::MAX as usize), ..*limits };
        Self {
            limits,
            steps: 0,
            next_check: 0,
            held,
            graph: 0,
            deadline: None,
            blamed: false,
            allowed: None,
            overdrawn: None,
        }
    }

    pub fn total(&self) -> usize {
        self.held.saturating_add(self.graph)
    }

    /// Counts memory that lasts as long as the graph.
    pub fn keep(&mut self, bytes: usize) {
        self.graph = self.graph.saturating_add(bytes);
    }

    pub fn has_deadline(&self) -> bool {
        self.deadline.is_some()
    }

    fn steps_left(&self) -> u64 {
        self.limits.steps.min(self.deadline.unwrap_or(u64::MAX)).saturating_sub(self.steps)
    }

    fn out_of_memory(&self) -> Stop {
        let limit = amount(self.limits.memory);
        Stop::over_limit(format!(
            "this takes the model's variables and graph over their limit of {limit}"
        ))
    }

    fn out_of_steps(&self) -> Stop {
        Stop::over_steps(format!(
            "this takes the program over its limit of {} steps",
            self.limits.steps
        ))
    }

    /// Counts what the recorder has used, and allows it what is left.
    fn settle(&mut self) {
        let bytes = |meter: &Self| meter.limits.memory.saturating_sub(meter.total()) as i64;
        let left = allow(Allowance::default());
        if let Some(allowed) = self.allowed {
            let (nodes, work) =
                (allowed.bytes.abs_diff(left.bytes), allowed.work.abs_diff(left.work));
            self.graph = self.graph.saturating_add(nodes as usize);
            self.steps = self
                .steps
                .saturating_add(nodes / GRAPH_BYTES_IN_A_STEP + work / ARITHMETIC_IN_A_STEP);
            if left.bytes < 0 || left.work < 0 {
                let stop = if left.bytes < 0 { self.out_of_memory() } else { self.out_of_steps() };
                self.overdrawn.get_or_insert(stop);
            }
        }
        let work = self
            .steps_left()
            .saturating_add(1)
            .saturating_mul(ARITHMETIC_IN_A_STEP)
            .min(i64::MAX as u64) as i64;
        let allowance = Allowance { bytes: bytes(self), work };
        allow(allowance);
        self.allowed = Some(allowance);
    }
}

/// Gives the recorder its earlier allowance back when it is dropped, also after a panic.
struct OuterAllowance(Allowance);

impl Drop for OuterAllowance {
    fn drop(&mut self) {
        allow(self.0);
    }
}

impl Tracer<'_> {
    /// Gives loops the lower limit of code that is traced again and again.
    pub fn limit_as_retraced(&mut self) {
        self.meter.limits.loop_steps = self.meter.limits.retraced_loop_steps;
    }

    /// How many steps this tracer has taken.
    pub fn steps(&self) -> u64 {
        self.meter.steps
    }

    /// Gives a variable of the blocks its value.
    pub fn define(&mut self, slot: Slot, value: Value) {
        self.meter.held = self.meter.held.saturating_add(value.bytes());
        self.frame.values[slot] = value;
    }

    #[inline]
    pub(super) fn spend(&mut self, steps: u64) -> Result<()> {
        self.meter.steps += steps;
        if self.meter.steps < self.meter.next_check { Ok(()) } else { self.check_limits() }
    }

    /// Counts the time to go through so many bytes of values.
    pub(super) fn pass_over(&mut self, bytes: usize) -> Result<()> {
        self.spend((bytes / VALUE_BYTES_IN_A_STEP) as u64)
    }

    /// Counts the memory of a new value, and the time to make it.
    pub(super) fn hold(&mut self, bytes: usize) -> Result<()> {
        self.meter.held = self.meter.held.saturating_add(bytes);
        self.pass_over(bytes)
    }

    /// Faults unless so many more bytes are within the limit.
    pub fn room(&self, bytes: usize) -> Result<()> {
        // The terms of the target grow by doubling.
        let terms = size_of_val(&self.target[..]) * 2;
        match self.meter.total().saturating_add(bytes).saturating_add(terms)
            <= self.meter.limits.memory
        {
            true => Ok(()),
            false => Err(self.meter.out_of_memory()),
        }
    }

    /// How many numbers a container of these sizes holds, if that is within the limit for one.
    pub(super) fn count(&self, dims: &[usize]) -> Result<usize> {
        let count = dims.iter().fold(1usize, |count, &size| count.saturating_mul(size.max(1)));
        let limit = self.meter.limits.elements;
        if count > limit {
            return Err(Stop::over_limit(format!(
                "{count} numbers in one container are over the limit of {limit}"
            )));
        }
        Ok(dims.iter().product())
    }

    /// Like [`Tracer::count`], for a container that is about to be made.
    pub fn room_for(&self, dims: &[usize]) -> Result<usize> {
        let count = self.count(dims)?;
        self.room(count.saturating_mul(size_of::<Value>())).map(|()| count)
    }

    #[cold]
    fn check_limits(&mut self) -> Result<()> {
        if is_interrupted() {
            return Err(Stop::fault(interrupt::REASON));
        }
        if hmcc_autodiff::arrays::is_hindered() {
            return Err(Stop::retrace("the passes of a loop differ"));
        }
        // A loop whose length depends on a parameter may be as slow as a solver, and shares its budget.
        if self.meter.steps >= STEPS_BETWEEN_CHECKS && !take_evaluation() {
            return Err(Stop::new(Cause::SolverFailed, "the budget of work is spent"));
        }
        let meter = &mut self.meter;
        if meter.allowed.is_some() {
            meter.settle();
        }
        meter.overdrawn.clone().map_or(Ok(()), Err)?;
        if meter.steps_left() == 0 {
            return Err(meter.out_of_steps());
        }
        meter.next_check = meter.steps + STEPS_BETWEEN_CHECKS.min(meter.steps_left());
        self.room(0)
    }

    /// Runs `trace` with the recorder capped. Going over the cap outweighs whatever came of it.
    pub(super) fn capped<T>(&mut self, trace: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.meter.allowed.is_some() {
            return trace(self);
        }
        let outer = OuterAllowance(allow(Allowance::default()));
        self.meter.settle();
        let result = trace(self);
        self.meter.settle();
        self.meter.allowed = None;
        drop(outer);
        match (self.meter.overdrawn.clone(), result) {
            (Some(stop), Ok(_)) => Err(stop),
            (Some(mut stop), Err(other)) if !other.0.is_over_limit => {
                stop.0.span = other.0.span;
                Err(stop)
            }
            (_, result) => result,
        }
    }

    /// Runs something that might never end. Of those under way when the steps run out, the innermost
    /// that took most of them is named, as `what`.
    pub(super) fn open_ended<T>(
        &mut self,
        what: &str,
        span: Option<Span>,
        trace: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let (start, limit, outer) =
            (self.meter.steps, self.meter.limits.loop_steps, self.meter.deadline);
        let deadline = *self.meter.deadline.get_or_insert(start.saturating_add(limit));
        let result = trace(self);
        self.meter.deadline = outer;
        let is_at_fault = !self.meter.blamed
            && self.meter.steps >= deadline
            && self.meter.steps - start >= limit / 2;
        match result {
            Err(stop) if stop.0.is_over_limit && is_at_fault => {
                self.meter.blamed = true;
                let mut stop =
                    Stop::over_steps(format!("{what} has not ended after {limit} steps"));
                stop.0.span = span;
                Err(stop)
            }
            result => result,
        }
    }

    /// Refuses a `for` loop that is sure to take the program over its limit of steps.
    #[inline]
    pub(super) fn foresee(
        &self,
        counter: Slot,
        range: &RangeInclusive<i32>,
        body: &[Statement],
    ) -> Result<()> {
        let (passes, limit) = (range.size_hint().0 as u64, self.meter.limits.steps);
        if passes < PASSES_WORTH_A_LOOK || Statement::may_end_loop(body) {
            return Ok(());
        }
        // A watcher may stand in for a call.
        let functions = &self.context.program.typed().functions[..];
        let functions = if self.watchers.is_empty() { functions } else { &[] };
        let least = passes.saturating_mul(of_a_pass(counter, body, &self.frame.values, functions));
        if least <= limit {
            return Ok(());
        }
        Err(Stop::over_steps(format!(
            "{passes} passes of this loop take at least {least} steps, which is over the limit of {limit} steps"
        )))
    }

    /// Runs a `for` loop. One that has too many passes but can be left early is a `while` loop in all but name.
    pub(super) fn counted<T>(
        &mut self,
        passes: u64,
        body: &[Statement],
        span: Span,
        trace: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        match passes.saturating_mul(2) > self.meter.limits.steps && Statement::may_end_loop(body) {
            true => self.open_ended("this `for` loop", Some(span), trace),
            false => trace(self),
        }
    }
}
