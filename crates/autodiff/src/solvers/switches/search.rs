//! The search for switches.
//!
//! It moves through time in windows, over each of which interval arithmetic proves that no branch's
//! argument reaches a threshold. So none is missed, however short a pulse is. Where the argument is
//! affine in time, one window reaches the threshold; elsewhere the windows shrink toward it.
//!
//! An argument that is within rounding error of its threshold is *tied*. In a tie the engines may
//! disagree on the branch, so each switch has a time on either side at which they cannot.

use num_dual::Dual64;

use super::branches::{Branches, Inputs};
use super::enclosure::Enclosure;
use crate::graph::{Interval, record_at};
use crate::solvers::budget::take_evaluation;
use crate::solvers::system::System;

/// A tie that lasts for more than this fraction of the whole time is no crossing. Its argument rests
/// at the threshold, as that of `tanh(t) < 1` does in the end.
const LONGEST_TIE: f64 = 1e-5;
/// How many windows may lie between two switches.
const MAX_WINDOWS: usize = 100_000;
/// The factor by which a window grows after a success, or shrinks after a failure.
const GROWTH: f64 = 4.0;
/// The largest relative change of a parameter that may part two switches.
const LARGEST_NUDGE: f64 = 1e-8;

/// A time at which the function may jump or bend.
#[derive(Clone, Debug)]
pub struct Switch {
    pub time: f64,
    /// Times next to it at which the function surely has its earlier form, and its later one.
    pub before: f64,
    pub after: f64,
    /// The derivative of `time` in each parameter, where an argument crosses its threshold there.
    gradient: Option<Vec<f64>>,
    /// That of another branch at the same time, if it differs.
    rival: Option<Vec<f64>>,
}

impl Switch {
    /// The derivative of the time in each parameter, unless all are zero.
    pub fn movement(&self) -> Option<&[f64]> {
        self.gradient.as_deref().filter(|gradient| gradient.iter().any(|&x| x != 0.0))
    }

    /// Whether a branch surely changes here. Otherwise one is only near its threshold, or at a pole.
    pub fn is_crossing(&self) -> bool {
        self.gradient.is_some()
    }
}

/// One branch at the start of a window.
struct Standing {
    /// Where its argument may go within the window. There is no such place for NaN, which must stay so.
    allowed: Option<Interval>,
    /// The width of the argument's bounds from rounding alone.
    rounding: f64,
}

/// What holds at the start of a window.
#[derive(Default)]
struct Ties {
    count: usize,
    /// The branches that are crossing a threshold, each with the time at which it does so and the
    /// time for which it is tied on either side.
    crossings: Vec<(usize, f64, f64)>,
    /// Whether an argument is at a pole or at the edge of a function's domain.
    singular: bool,
}

/// The search within one solve.
pub struct Search<'a> {
    system: &'a System,
    layout: &'a Inputs,
    span: [f64; 2],
    /// The branches of a compiled system. Those of any other are traced at the start of each window.
    compiled: Option<&'a Branches>,
    traced: Option<Branches>,
    /// Whether a trace has branched on the state, so that other states may bring other switches.
    pub depends_on_state: bool,
    values: Vec<Dual64>,
    bounds: Vec<Enclosure>,
    standings: Vec<Standing>,
}

impl<'a> Search<'a> {
    pub fn new(
        system: &'a System,
        compiled: Option<&'a Branches>,
        layout: &'a Inputs,
        span: [f64; 2],
    ) -> Self {
        // An infinite range is searched as far as any model is likely to branch.
        let bound = |other: f64| if other.is_finite() { 1e9 * other.abs().max(1.0) } else { 1e9 };
        let [start, end] = span;
        let span = [
            if start.is_finite() { start } else { -bound(end) },
            if end.is_finite() { end } else { bound(start) },
        ];
        let (values, bounds, standings) = Default::default();
        let depends_on_state = false;
        Self {
            system,
            layout,
            span,
            compiled,
            traced: None,
            depends_on_state,
            values,
            bounds,
            standings,
        }
    }

    /// Every switch at the system's `inputs`, in order, unless there are over `most`.
    ///
    /// Two switches that move differently with a parameter may meet at one value of it, where their
    /// jumps cannot be told apart. That input is then changed in its last digits to part them.
    pub fn all(&mut self, inputs: &mut [f64], most: usize) -> Result<Vec<Switch>, String> {
        let mut nudged = Vec::new();
        loop {
            let switches = self.list(inputs, self.span[0], most + 1)?;
            if switches.len() > most {
                return Err(format!("the function switches at over {most} times"));
            }
            let parameters = &mut inputs[self.layout.parameters.clone()];
            let parting = |switch: &Switch| {
                let differences =
                    switch.rival.iter().flatten().zip(switch.gradient.iter().flatten());
                let nudges =
                    differences.map(|(a, b)| 64.0 * (switch.after - switch.before) / (a - b));
                nudges.enumerate().find(|&(k, nudge)| {
                    let scale = if parameters[k] == 0.0 { 1.0 } else { parameters[k].abs() };
                    nudge.abs() <= LARGEST_NUDGE * scale && !nudged.contains(&k)
                })
            };
            let Some((k, nudge)) = switches.iter().find_map(parting) else { return Ok(switches) };
            // Unequal nudges keep parameters that were equal from meeting again.
            nudged.push(k);
            parameters[k] += nudge.abs() * nudged.len() as f64;
        }
    }

    /// The first switches from the time `from` on, up to `most` of them.
    pub fn list(&mut self, inputs: &[f64], from: f64, most: usize) -> Result<Vec<Switch>, String> {
        let whole = self.span[1] - self.span[0];
        if whole <= 0.0 {
            return Ok(Vec::new());
        }
        if let Some(branches) = self.compiled {
            branches.start(inputs, &mut self.values, &mut self.bounds);
        }
        let (mut switches, mut open) = (Vec::<Switch>::new(), None::<Switch>);
        let (mut time, mut window, mut windows, mut tied) = (from, whole, 0, None);
        while switches.len() < most && (time <= self.span[1] || open.is_some()) {
            windows += 1;
            let lingers =
                open.as_ref().is_some_and(|open| time - open.time > 64.0 * LONGEST_TIE * whole);
            if windows > MAX_WINDOWS || lingers || !take_evaluation() {
                return Err(format!(
                    "near time {time} it cannot be settled whether the function switches, since it \
                     compares two values that stay very close or have no bound"
                ));
            }
            let ties = self.stand_at(inputs, time)?;
            let is_crossing = ties.singular || !ties.crossings.is_empty();
            if is_crossing || tied.replace(ties.count).is_some_and(|count| count != ties.count) {
                let earliest = switches.last().map_or(from, |last| last.after);
                self.note(&ties, time, earliest, &mut open);
                tied = Some(ties.count).filter(|_| !is_crossing);
            }
            if let Some(switch) = open.take_if(|_| !is_crossing) {
                switches.push(Switch { time: switch.time.min(time), after: time, ..switch });
                windows = 0;
            }
            time += match &open {
                Some(open) if ties.singular => (time - open.before).max(self.resolution(time)),
                _ => self.advance(time, &mut window),
            };
        }
        Ok(switches)
    }

    fn branches(&self) -> &Branches {
        self.compiled.or(self.traced.as_ref()).expect("the system has been traced")
    }

    /// Times that are closer than this are not told apart.
    fn resolution(&self, time: f64) -> f64 {
        2.0 * f64::EPSILON * time.abs().max(1e-9 * (self.span[1] - self.span[0]))
    }

    fn enclose(&mut self, time: f64, window: f64) {
        let blur = self.resolution(time);
        let time = Enclosure { rate: 1.0, low: time - blur, high: time + blur };
        let mut bounds = std::mem::take(&mut self.bounds);
        self.branches().enclose(time, window, &self.values, &mut bounds);
        self.bounds = bounds;
    }

    /// Finds where each branch stands at `time`.
    fn stand_at(&mut self, inputs: &[f64], time: f64) -> Result<Ties, String> {
        if self.compiled.is_none() {
            let point = [&inputs[..inputs.len() - 1], &[time]].concat();
            // A trace that rejects the point still has the branches that led there.
            let (graph, _) = record_at(&point, &self.system.trace);
            let branches = Branches::new(graph, self.layout, |_| true)?;
            branches.start(&point, &mut self.values, &mut self.bounds);
            self.depends_on_state |= branches.on_state;
            self.traced = Some(branches);
        }
        let branches = self.compiled.or(self.traced.as_ref()).expect("the system has been traced");
        branches.evaluate(time, &mut self.values);
        self.enclose(time, 0.0);

        let branches = self.compiled.or(self.traced.as_ref()).expect("the system has been traced");
        let mut ties = Ties::default();
        self.standings.clear();
        for &branch in &branches.on_time {
            let bounds = branches.argument_bounds(branch, 0.0, &self.bounds);
            let Dual64 { re: argument, eps: rate, .. } = branches.argument(branch, &self.values);
            let ((threshold, spacing), rounding) =
                (branches.threshold(branch, argument), bounds.width());
            ties.singular |= rounding.is_infinite();
            let allowed = if bounds.low - rounding > threshold {
                Interval::new(threshold.next_up(), threshold + spacing)
            } else if bounds.high + rounding < threshold {
                Interval::new(threshold - spacing, threshold.next_down())
            } else {
                ties.count += usize::from(!bounds.is_constant());
                // A window may carry the argument far enough to end the tie, and no further.
                let margin = 4.0 * rounding;
                let is_brief = margin < rate.abs() * LONGEST_TIE * (self.span[1] - self.span[0]);
                if is_brief && !bounds.is_constant() {
                    let crossing = time - (argument - threshold) / rate;
                    ties.crossings.push((branch, crossing, 2.0 * rounding / rate.abs()));
                }
                Interval::new(threshold - margin, threshold + margin)
            };
            self.standings
                .push(Standing { allowed: (!bounds.is_nan()).then_some(allowed), rounding });
        }
        Ok(ties)
    }

    /// Adds the ties at `time` to the switch that is open, or opens one no sooner than `earliest`.
    fn note(&self, ties: &Ties, time: f64, earliest: f64, open: &mut Option<Switch>) {
        let before = (time - self.resolution(time)).max(earliest);
        let new = Switch { time, before, after: time, gradient: None, rival: None };
        let switch = open.get_or_insert(new);
        for &(branch, crossing, duration) in &ties.crossings {
            let rate = self.branches().argument(branch, &self.values).eps;
            let mut gradient = self.branches().gradient(branch, &self.values);
            gradient.iter_mut().for_each(|x| *x /= -rate);
            switch.before = switch.before.min(crossing - duration).max(earliest);
            let differs = |(a, b): (&f64, &f64)| (a - b).abs() > 1e-6 * (a.abs() + b.abs());
            match &switch.gradient {
                None => {
                    (switch.time, switch.gradient) = (crossing.max(switch.before), Some(gradient))
                }
                Some(first) if gradient.iter().zip(first).any(differs) => {
                    switch.rival = Some(gradient)
                }
                Some(_) => {}
            }
        }
    }

    /// For how long from `time` every argument surely stays where it is allowed. `window` is how far
    /// to look, and is adapted for the next call.
    fn advance(&mut self, time: f64, window: &mut f64) -> f64 {
        let least = self.resolution(time);
        loop {
            self.enclose(time, *window);
            let (branches, mut length, mut is_loose) = (self.branches(), *window, false);
            for (&branch, standing) in branches.on_time.iter().zip(&self.standings) {
                let bounds = branches.argument_bounds(branch, *window, &self.bounds);
                let own = match standing.allowed {
                    Some(allowed) => bounds.time_within(allowed),
                    None if bounds.is_nan() => f64::INFINITY,
                    None => 0.0,
                };
                // Bounds that are wider than rounding makes them would narrow with the window.
                is_loose |=
                    own < *window && (own == 0.0 || bounds.width() > 2.0 * standing.rounding);
                length = length.min(own);
            }
            let is_least = *window <= least;
            if is_loose {
                *window = (*window / GROWTH).max(least);
            } else if length == *window {
                *window = (*window * GROWTH).min(self.span[1] - self.span[0]);
            }
            if length >= least || is_least || !is_loose {
                return length.max(least);
            }
        }
    }
}
