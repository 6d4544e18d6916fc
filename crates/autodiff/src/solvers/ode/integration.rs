//! One solve under way, apart from its steps. It goes from switch to switch, begins afresh after each,
//! ends a step at each peak, and writes the state at its output times.

use std::borrow::Cow;

use super::layout::Layout;
use super::{InitialValue, Method};
use crate::solvers::problem::Call;
use crate::solvers::switches::{Point, Search, Switch, Watch};
use crate::solvers::system::Evaluator;

/// Why a solve waits for the right-hand side at its state before it takes more steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// For the sensitivity to the initial time.
    InitialRate,
    /// For the derivative in an output time.
    OutputRate,
    /// For the jump of the sensitivities at a switch that moves with a parameter.
    RateBeforeSwitch,
    RateAfterSwitch,
    /// For the stepper to begin with.
    Start,
    Restart,
}

/// The states of a vector's solves with their sensitivities, and their derivatives in time.
pub(super) struct States<'a> {
    pub state: &'a mut [f64],
    pub derivative: &'a [f64],
}

pub(super) struct Integration<'a> {
    call: Call<'a, InitialValue>,
    layout: Layout,
    /// Which solve of its vector this is.
    solve: usize,
    /// The switches, of which those from `next` on are ahead.
    switches: Cow<'a, [Switch]>,
    next: usize,
    /// Looks ahead again after each step, where the state may decide which branches are met. It
    /// comes with the system's inputs.
    search: Option<Box<(Search<'a>, Vec<f64>)>>,
    /// The peaks before the next switch, the nearest last.
    peaks: Vec<f64>,
    watch: Option<Box<Watch<'a>>>,
    /// Where the state crossed a threshold within the last step, whose rest does not count.
    crossing: Option<Point>,
    /// How many output times have been passed.
    outputs: usize,
    /// Times are moved into this range, so that near a switch the function keeps one form.
    pub piece: [f64; 2],
    /// What it waits for, and at which time.
    pub need: Option<Need>,
    pub time: f64,
    /// The system's inputs where its results were first not finite, since the last step began.
    pub suspect: Vec<f64>,
}

impl<'a> Integration<'a> {
    /// Begins a solve in a lane of the evaluator, and writes its initial state.
    pub fn new(
        call: Call<'a, InitialValue>,
        (layout, solve): (Layout, usize),
        state: &mut [f64],
        (evaluator, lane): (&mut Evaluator, usize),
    ) -> Result<Self, String> {
        let InitialValue { system, switching, crossings, varied, start_at, .. } = call.problem;
        let varied = &varied[..layout.width - 1];
        for (i, &y) in call.inputs[..layout.states].iter().enumerate() {
            state[layout.place(solve, i, 0)] = y;
            for (k, &input) in varied.iter().enumerate() {
                state[layout.place(solve, i, k + 1)] = f64::from(input == i);
            }
        }
        let (time, end) = (call.inputs[*start_at], call.inputs[call.inputs.len() - 1]);
        let mut inputs = Cow::from(&call.inputs[..=*start_at]);
        let (switches, search) = switching.find(system, &mut inputs, [time, end])?;
        evaluator.load(lane, system, &inputs);
        let time_varies = varied.last() == Some(start_at);
        let mut this = Self {
            layout,
            solve,
            switches,
            next: 0,
            peaks: Vec::new(),
            watch: crossings.as_ref().map(|all| Box::new(Watch::new(all, &inputs, varied))),
            crossing: None,
            search: search.map(|search| Box::new((search, inputs.into_owned()))),
            outputs: 0,
            piece: [f64::NEG_INFINITY, f64::INFINITY],
            need: Some(if time_varies { Need::InitialRate } else { Need::Start }),
            time,
            suspect: Vec::new(),
            call,
        };
        // A switch at the initial time has no earlier side.
        match this.switches.first() {
            Some(first) if first.before <= time => this.enter_next_piece(),
            first => this.piece[1] = first.map_or(f64::INFINITY, |first| first.before),
        }
        Ok(this)
    }

    /// The next output time, unless the solve is complete.
    #[inline]
    pub fn output_time(&self) -> Option<f64> {
        self.call.inputs.get(self.call.problem.start_at + 1 + self.outputs).copied()
    }

    /// The time that no step may pass.
    #[inline]
    pub fn stop(&self) -> f64 {
        let crossing = self.crossing.as_ref().map(|point| point.time);
        crossing.or(self.peaks.last().copied()).unwrap_or_else(|| self.end_of_piece())
    }

    #[inline]
    fn end_of_piece(&self) -> f64 {
        let end = self.call.inputs[self.call.inputs.len() - 1];
        self.switches.get(self.next).map_or(end, |switch| switch.time.min(end))
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    pub fn is_watching(&self) -> bool {
        self.watch.is_some()
    }

    /// Looks for a crossing in the step that ended at `time`; see [`Watch::step`].
    pub fn examine_step(&mut self, time: f64, state_at: &mut dyn FnMut(f64) -> Vec<f64>) {
        self.crossing = self.watch.as_mut().and_then(|watch| watch.step(time, state_at));
    }

    fn place(&self, i: usize, k: usize) -> usize {
        self.layout.place(self.solve, i, k)
    }

    /// How many partial derivatives each number of the solution has.
    fn partials(&self) -> usize {
        let with_time = self.call.problem.times_vary && !self.call.partials.is_empty();
        self.layout.width - 1 + usize::from(with_time)
    }

    /// Takes the state at the next output time. A switch at that very time is still ahead.
    #[inline]
    pub fn write_output(&mut self, time: f64, state: &[f64]) {
        let (Layout { states, width, .. }, each) = (self.layout, self.partials());
        for i in 0..states {
            let number = self.outputs * states + i;
            self.call.solution[number] = state[self.place(i, 0)];
            for k in 1..width {
                self.call.partials[number * each + k - 1] = state[self.place(i, k)];
            }
        }
        match each == width {
            true => (self.need, self.time) = (Some(Need::OutputRate), time),
            false => self.outputs += 1,
        }
    }

    /// Deals with the [stop](Self::stop) that the stepper has reached.
    pub fn reach_stop(&mut self, time: f64, state: &mut [f64]) {
        if let Some(crossing) = self.crossing.take() {
            self.layout.places(self.solve).zip(crossing.state).for_each(|(at, x)| state[at] = x);
            (self.need, self.time) = (Some(Need::Restart), time);
        } else if self.peaks.pop().is_none() {
            self.reach_switch(time);
        }
    }

    fn reach_switch(&mut self, time: f64) {
        let moves = self.layout.width > 1 && self.switches[self.next].movement().is_some();
        if !moves {
            self.enter_next_piece();
        }
        (self.need, self.time) =
            (Some(if moves { Need::RateBeforeSwitch } else { Need::Restart }), time);
    }

    fn enter_next_piece(&mut self) {
        let until = self.switches.get(self.next + 1).map_or(f64::INFINITY, |switch| switch.before);
        self.piece = [self.switches[self.next].after, until];
        self.next += 1;
    }

    /// Takes the right-hand side that it needed. If the stepper is now to begin afresh, this gives
    /// its first stop.
    pub fn receive(&mut self, States { state, derivative }: States) -> Result<Option<f64>, String> {
        let Layout { states, width, .. } = self.layout;
        if !(0..states).all(|i| (0..width).all(|k| derivative[self.place(i, k)].is_finite())) {
            let reason = self.fault().unwrap_or("the sensitivities are not finite".to_owned());
            return Err(format!("at time {}, {reason}", self.time));
        }
        match self.need.take().expect("only a solve that waits is answered") {
            // Starting later is the same as starting from a state that is further back.
            Need::InitialRate => {
                (0..states)
                    .for_each(|i| state[self.place(i, width - 1)] = -derivative[self.place(i, 0)]);
                self.need = Some(Need::Start);
            }
            Need::OutputRate => {
                for i in 0..states {
                    let number = self.outputs * states + i;
                    self.call.partials[(number + 1) * width - 1] = derivative[self.place(i, 0)];
                }
                self.outputs += 1;
            }
            Need::RateBeforeSwitch => {
                self.add_to_sensitivities(self.next, 1.0, state, derivative);
                self.enter_next_piece();
                self.need = Some(Need::RateAfterSwitch);
            }
            Need::RateAfterSwitch => {
                self.add_to_sensitivities(self.next - 1, -1.0, state, derivative);
                self.need = Some(Need::Restart);
            }
            Need::Start => {
                self.begin_afresh(state);
                return Ok(self.output_time());
            }
            Need::Restart => {
                let first_stop = self.end_of_piece();
                self.look_ahead(self.time, state)?;
                self.begin_afresh(state);
                return Ok(Some(first_stop));
            }
        }
        Ok(None)
    }

    fn begin_afresh(&mut self, state: &[f64]) {
        let InitialValue { system, peaks, start_at, .. } = self.call.problem;
        // After a crossing, the peaks that were found for this piece still lie ahead.
        if self.peaks.is_empty() {
            let range = [self.time.max(self.piece[0]), self.end_of_piece().min(self.piece[1])];
            let found = peaks.find(system, &self.call.inputs[..=*start_at], range);
            self.peaks = found.iter().rev().map(|peak| peak.start.midpoint(peak.end)).collect();
        }
        if let Some(watch) = &mut self.watch {
            watch.start(self.time, self.layout.gather(self.solve, state), self.piece);
        }
    }

    /// Were a switch later by `d`, the earlier right-hand side would act for that time in place of
    /// the later. So each sensitivity jumps by their difference times the derivative of the switch.
    fn add_to_sensitivities(&self, switch: usize, sign: f64, state: &mut [f64], rates: &[f64]) {
        for (k, speed) in self.switches[switch].movement().into_iter().flatten().enumerate() {
            for i in 0..self.layout.states {
                state[self.place(i, k + 1)] += sign * rates[self.place(i, 0)] * speed;
            }
        }
    }

    /// Searches for the next switch again, if the state at `time` may have changed it.
    pub fn look_ahead(&mut self, time: f64, state: &[f64]) -> Result<(), String> {
        let (from, until) = (time.max(self.piece[0]), self.piece[1]);
        if let Some((search, inputs)) = self.search.as_deref_mut().filter(|_| from < until) {
            (0..self.layout.states)
                .for_each(|i| inputs[i] = state[self.layout.place(self.solve, i, 0)]);
            (self.switches, self.next) = (search.list(inputs, from, 1)?.into(), 0);
            self.piece[1] = self.switches.first().map_or(f64::INFINITY, |first| first.before);
            self.peaks.retain(|&peak| peak < self.piece[1]);
        }
        Ok(())
    }

    /// Notes a point at which the system's results were not finite.
    #[cold]
    pub fn note_suspect(&mut self, time: f64, state: &[f64]) {
        let (layout, start_at) = (self.layout, self.call.problem.start_at);
        self.suspect.clear();
        self.suspect.extend((0..layout.states).map(|i| state[layout.place(self.solve, i, 0)]));
        self.suspect.extend(self.call.inputs[layout.states..start_at].iter().chain([&time]));
    }

    fn fault(&self) -> Option<String> {
        let point = Some(&self.suspect).filter(|point| !point.is_empty())?;
        self.call.problem.system.fault(point).map(|fault| format!("the system fails: {fault}"))
    }

    /// Why it cannot go on from `now`, where every step has failed.
    #[cold]
    pub fn stuck(&self, now: f64) -> String {
        let reason = self.fault().unwrap_or("the solution may grow without bound there".to_owned());
        format!("no step from time {now} is short enough: {reason}")
    }

    /// Why it cannot go on from `now`, after the most steps that it may take.
    #[cold]
    pub fn out_of_steps(&self, now: f64) -> String {
        let (ode, time) = (self.call.problem.ode, self.output_time().unwrap_or(now));
        let stiff = match ode.method {
            Method::Bdf => "",
            Method::DormandPrince => "; if the system is stiff, use ode_bdf",
        };
        format!("{} steps led only to time {now}, short of {time}{stiff}", ode.max_steps)
    }
}
