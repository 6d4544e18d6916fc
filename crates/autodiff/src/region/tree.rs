//! The paths that a thread has traced through a region, and how calls run along them.
//!
//! Calls go down the tree side by side, one in each lane. At a decision the lanes part, and each
//! part runs on to its outputs and pulls its adjoints back before the next one starts. So registers
//! are a stack, and a pass of a loop runs once for all the calls that reach it.

use std::ops::Range;

use super::path::{FIRST_LENGTH, Path, outcome};
use super::{Region, lower};
use crate::graph::{Interval, Real};
use crate::interrupt::is_interrupted;
use crate::kernels::registers::{Lanes, Register, Registers, Rule, Step, each};
use crate::solvers::take_evaluations;

/// The most calls that run side by side.
const WIDEST: usize = 32;
/// Where the registers would hold more numbers than this, calls run in a single vector.
const MAX_NUMBERS: usize = 1 << 22;
/// A thread forgets its paths when they have more steps and rules than this, of some 32 bytes each.
const MAX_CODE: usize = 1 << 22;
/// What a segment counts for in that, beside its code.
const SEGMENT_OVERHEAD: usize = 8;
/// So many operations of one call count as one evaluation in the solvers' budget.
const WORK_IN_AN_EVALUATION: usize = 32;

/// The code between two decisions.
#[derive(Debug, Default)]
pub(super) struct Segment {
    pub steps: Box<[Step]>,
    pub rules: Box<[Rule]>,
    /// How many registers it needs, with those of the segments before it.
    pub registers: usize,
    pub work: usize,
    pub end: End,
}

#[derive(Debug, Default)]
pub(super) enum End {
    /// `next` has the segment for each outcome that was traced, by ascending outcome.
    Decision { on: Register, is_test: bool, next: Vec<(f64, usize)> },
    /// Each with whether it has a derivative.
    Outputs(Box<[(Real, bool)]>),
    /// The trace failed, or the path is too long.
    #[default]
    GiveUp,
}

/// A segment that is under way.
#[derive(Debug)]
struct Frame {
    segment: usize,
    lanes: Lanes,
    /// The lanes that have not gone on yet.
    waiting: Lanes,
    /// The outcome of those that went last.
    outcome: f64,
}

/// What one thread keeps for the regions that share a [`Paths`](super::Paths).
#[derive(Debug, Default)]
pub(super) struct Forest {
    segments: Vec<Segment>,
    /// The first segment of each region, by its number.
    roots: Vec<Option<usize>>,
    size: usize,
    registers: Registers,
    stack: Vec<Frame>,
}

/// Calls of one region, and where their results go.
pub(super) struct Job<'a> {
    pub region: &'a Region,
    pub calls: usize,
    /// For each call: its condition, its inputs and, with `has_seeds`, the adjoints of its outputs.
    pub inputs: &'a [f64],
    pub has_seeds: bool,
    /// For each call, its outputs unless it `has_seeds`, and then the adjoints of the inputs that vary
    /// if it `differentiates`. A call that does not run gives zeros.
    pub results: &'a mut [f64],
    pub differentiates: bool,
}

enum Halt {
    GiveUp,
    TooWide,
}

impl Job<'_> {
    fn of_call(&self, call: usize) -> &[f64] {
        let seeds = if self.has_seeds { self.region.outputs } else { 0 };
        let each = 1 + self.region.varies.len() + seeds;
        &self.inputs[call * each..][..each]
    }

    fn values(&self) -> usize {
        if self.has_seeds { 0 } else { self.region.outputs }
    }

    fn results_of(&mut self, call: usize) -> &mut [f64] {
        let each = self.values() + if self.differentiates { self.region.varied } else { 0 };
        &mut self.results[call * each..][..each]
    }
}

impl Forest {
    /// Runs the calls, and tells whether each reached its outputs.
    pub fn run(&mut self, mut job: Job) -> bool {
        job.results.fill(0.0);
        let kernels = job.region.settings.kernels();
        let (mut first, mut width, mut work) =
            (0, job.calls.min(WIDEST), WORK_IN_AN_EVALUATION - 1);
        while first < job.calls {
            self.registers.set_width(kernels, width);
            let calls = first..job.calls.min(first + width);
            match self.tile(&mut job, calls, &mut work) {
                Ok(()) => first += width,
                Err(halt) => {
                    self.registers.forget_adjoints();
                    let Halt::TooWide = halt else { return false };
                    width = Registers::narrowest(kernels);
                }
            }
        }
        true
    }

    fn tile(&mut self, job: &mut Job, calls: Range<usize>, work: &mut usize) -> Result<(), Halt> {
        let (varies, mut lanes) = (&job.region.varies, 0);
        self.registers.reserve(varies.len());
        for (lane, call) in calls.clone().enumerate() {
            let inputs = job.of_call(call);
            lanes |= Lanes::from(inputs[0] != 0.0) << lane;
            (0..varies.len()).for_each(|i| *self.registers.value(i, lane) = inputs[1 + i]);
        }
        if lanes == 0 {
            return Ok(());
        }
        self.stack.clear();
        self.enter(job, calls.start, lanes, work)?;
        while let Some(frame) = self.stack.last_mut() {
            let segment = &mut self.segments[frame.segment];
            match segment.end {
                End::Decision { on, is_test, .. } if frame.waiting != 0 => {
                    let value = *self.registers.value(on as usize, first_of(frame.waiting));
                    frame.outcome = outcome(value, is_test).ok_or(Halt::GiveUp)?;
                    let compared = if is_test { 0.0 } else { value };
                    let equal =
                        self.registers.within(on, Interval::new(compared, compared), frame.waiting);
                    let alike =
                        if is_test && value != 0.0 { frame.waiting & !equal } else { equal };
                    frame.waiting &= !alike;
                    self.enter(job, calls.start, alike, work)?;
                }
                _ => {
                    if job.differentiates {
                        self.registers.backward(&mut segment.rules, frame.lanes);
                    }
                    self.stack.pop();
                }
            }
        }
        if job.differentiates {
            let varied = (0..varies.len()).filter(|&i| varies[i]);
            for (input, place) in varied.zip(job.values()..) {
                for (lane, call) in calls.clone().enumerate() {
                    job.results_of(call)[place] = self.registers.take_adjoint(input, lane);
                }
            }
        }
        Ok(())
    }

    /// Runs the segment that follows the stack's outcomes. Lane zero has the call `first`.
    fn enter(
        &mut self,
        job: &mut Job,
        first: usize,
        lanes: Lanes,
        work: &mut usize,
    ) -> Result<(), Halt> {
        let index = match self.following(job.region) {
            Some(index) => index,
            None => {
                let point = &job.of_call(first + first_of(lanes))[1..][..job.region.varies.len()];
                self.trace(job.region, point)?
            }
        };
        let (segment, registers) = (&mut self.segments[index], &mut self.registers);
        *work += segment.work * lanes.count_ones() as usize;
        let evaluations = (*work / WORK_IN_AN_EVALUATION) as u64;
        if evaluations > 0 && !take_evaluations(evaluations) {
            return Err(Halt::GiveUp);
        }
        *work %= WORK_IN_AN_EVALUATION;
        if !registers.is_narrowest() && segment.registers * registers.width() > MAX_NUMBERS {
            return Err(Halt::TooWide);
        }
        registers.reserve(segment.registers);
        if matches!(segment.end, End::GiveUp) || !registers.forward(&mut segment.steps, lanes) {
            return Err(Halt::GiveUp);
        }
        if let End::Outputs(outputs) = &segment.end {
            let seeds = 1 + job.region.varies.len();
            for (i, &(output, is_active)) in outputs.iter().enumerate() {
                for lane in each(lanes) {
                    let mut seed = 1.0;
                    match job.has_seeds {
                        true => seed = job.of_call(first + lane)[seeds + i],
                        false => job.results_of(first + lane)[i] = registers.read(output, lane),
                    }
                    if job.differentiates && is_active && seed != 0.0 {
                        registers.add_adjoint(output.index(), lane, seed);
                    }
                }
            }
        }
        self.stack.push(Frame { segment: index, lanes, waiting: lanes, outcome: 0.0 });
        Ok(())
    }

    /// The segment that follows the stack's outcomes, if it has been traced.
    fn following(&self, region: &Region) -> Option<usize> {
        let Some(frame) = self.stack.last() else { return *self.roots.get(region.number)? };
        let End::Decision { next, .. } = &self.segments[frame.segment].end else { return None };
        let place = next.binary_search_by(|one| one.0.total_cmp(&frame.outcome));
        Some(next[place.ok()?].1)
    }

    /// Traces that segment, and those that `point` is likely to need after it.
    #[cold]
    fn trace(&mut self, region: &Region, point: &[f64]) -> Result<usize, Halt> {
        let given = self.stack.iter().map(|frame| frame.outcome).collect();
        let (graph, path, outputs) = Path::follow(point, given, FIRST_LENGTH, &region.trace);
        if is_interrupted() {
            return Err(Halt::GiveUp);
        }
        let mut known = self.stack.len();
        if self.size > MAX_CODE {
            (self.segments, self.roots, self.size, known) = (Vec::new(), Vec::new(), 0, 0);
            self.stack.iter_mut().enumerate().for_each(|(depth, frame)| frame.segment = depth);
        }
        let (first, outputs) = (self.segments.len(), outputs.ok());
        let mut before = known.checked_sub(1).map(|depth| self.stack[depth].segment);
        let segments = lower::segments(graph, &path, outputs.as_deref(), &region.varies, known);
        for (segment, depth) in segments.into_iter().zip(known..) {
            let index = self.segments.len();
            match before.replace(index).map(|before| &mut self.segments[before].end) {
                Some(End::Decision { next, .. }) => {
                    let outcome = path.outcomes[depth - 1];
                    next.insert(next.partition_point(|one| one.0 < outcome), (outcome, index));
                }
                _ => {
                    self.roots.resize(self.roots.len().max(region.number + 1), None);
                    self.roots[region.number] = Some(index);
                }
            }
            self.size += SEGMENT_OVERHEAD + segment.steps.len() + segment.rules.len();
            self.segments.push(segment);
        }
        Ok(first + self.stack.len() - known)
    }
}

fn first_of(lanes: Lanes) -> usize {
    lanes.trailing_zeros() as usize
}
