//! Like solves side by side, one in each lane. A single solve is a group of one.
//!
//! The solves of one vector share a stepper, and try their steps together. In each round every vector
//! asks for the right-hand side somewhere, and one evaluation of the system answers them all. A lane
//! whose solve is complete takes the next call. No lane reads another, so what a solve computes does
//! not depend on its neighbours.

use super::bdf::Bdf;
use super::dormand_prince::DormandPrince;
use super::integration::{Integration, States};
use super::layout::{Lanes, Layout, at_most, less};
use super::sensitivities::SensitivityEquations;
use super::stepper::{Request, Stepper};
use super::{InitialValue, Method, Ode};
use crate::graph::Scratch;
use crate::kernels::lanes::{Vector, Work, mask, numbers, numbers_mut, replace, store};
use crate::solvers::budget::take_evaluations;
use crate::solvers::problem::Call;
use crate::solvers::system::{Evaluator, Rows};

pub(super) struct Group<'g, 'a> {
    /// The first of the like problems.
    pub problem: &'g InitialValue,
    /// The calls that have not begun.
    pub calls: &'g mut dyn Iterator<Item = Call<'a, InitialValue>>,
    pub with_partials: bool,
    pub evaluator: &'g mut Evaluator,
    pub memory: &'g mut Scratch,
}

impl Work for Group<'_, '_> {
    type Output = Result<(), String>;

    #[inline(always)]
    fn run<V: Vector + Send + 'static>(self) -> Self::Output {
        match self.problem.ode.method {
            Method::DormandPrince => V::apart(
                #[inline(always)]
                || self.solve::<V, DormandPrince<V>>(),
            ),
            Method::Bdf => V::apart(
                #[inline(always)]
                || self.solve::<V, Bdf<V>>(),
            ),
        }
    }
}

impl Group<'_, '_> {
    #[inline(always)]
    fn solve<V, S>(self) -> Result<(), String>
    where
        V: Vector + Send + 'static,
        S: Stepper<V> + Send + 'static,
    {
        let Self { problem, calls, with_partials, evaluator, memory } = self;
        let (lanes, width) = (evaluator.lanes(), problem.width(with_partials));
        let layout = Layout::new(problem.states, width, lanes == 1, V::LANES);
        let (equations, packs) = memory.get(|| {
            let new = |_| Pack::<V, S>::new(problem.ode, layout);
            let packs: Vec<_> = (0..lanes.div_ceil(V::LANES)).map(new).collect();
            (SensitivityEquations::new(layout, &evaluator.compiled.entries), packs)
        });
        let mut solves: Vec<Option<Integration>> = (0..lanes).map(|_| None).collect();
        for pack in packs.iter_mut() {
            (pack.live, pack.waiting, pack.is_stepping, pack.unpaid) = (0, 0, false, 0);
            pack.state.fill(V::splat(0.0));
        }
        let mut has_calls = true;
        loop {
            let mut live = 0;
            for (k, (pack, solves)) in packs.iter_mut().zip(solves.chunks_mut(V::LANES)).enumerate()
            {
                if !pack.is_stepping {
                    pack.settle(solves)?;
                    for solve in layout.solves(!pack.live & ((1 << solves.len()) - 1)) {
                        let Some(call) = has_calls.then(|| calls.next()).flatten() else {
                            has_calls = false;
                            break;
                        };
                        let (state, lane) = (numbers_mut(&mut pack.state), k * V::LANES + solve);
                        let new =
                            Integration::new(call, (layout, solve), state, (evaluator, lane))?;
                        pack.follow(solve, solves[solve].insert(new));
                    }
                    pack.go_on();
                }
                if pack.live != 0 {
                    pack.ask(&mut evaluator.inputs()[k * V::LANES..], lanes, problem.start_at);
                }
                live |= pack.live;
            }
            if live == 0 {
                return Ok(());
            }
            let results = evaluator.run(&problem.system);
            for (k, (pack, solves)) in packs.iter_mut().zip(solves.chunks_mut(V::LANES)).enumerate()
            {
                if pack.live != 0 {
                    let results = Rows::new(results, lanes, k * V::LANES);
                    pack.hear(results, equations, solves)?;
                }
            }
        }
    }
}

/// The solves of one vector.
struct Pack<V, S> {
    layout: Layout,
    max_steps: f64,
    stepper: S,
    /// Whether an attempt is under way.
    is_stepping: bool,
    /// The lanes that have a solve, and those that [need](super::integration::Need) the right-hand side.
    live: Lanes,
    waiting: Lanes,
    /// Those in which the system's results have not been finite, since the last step began.
    spoilt: Lanes,
    /// The time, state and derivative of each solve that is not stepping.
    time: V,
    state: Vec<V>,
    derivative: Vec<V>,
    /// Copies of what each [`Integration`] has.
    output_time: V,
    stop: V,
    piece: [V; 2],
    is_searching: bool,
    watching: Lanes,
    /// The time from which the last attempt began, and the steps since the last output.
    from: V,
    steps: V,
    /// Evaluations that the budget has not been told of.
    unpaid: u64,
}

impl<V: Vector, S: Stepper<V>> Pack<V, S> {
    #[inline(always)]
    fn new(ode: Ode, layout: Layout) -> Self {
        let zero = V::splat(0.0);
        Self {
            layout,
            max_steps: ode.max_steps as f64,
            stepper: S::new(ode, layout),
            is_stepping: false,
            live: 0,
            waiting: 0,
            spoilt: 0,
            time: zero,
            state: vec![zero; layout.vectors()],
            derivative: vec![zero; layout.vectors()],
            output_time: zero,
            stop: zero,
            piece: [zero; 2],
            is_searching: false,
            watching: 0,
            from: zero,
            steps: zero,
            unpaid: 0,
        }
    }

    /// Copies what a solve wants next.
    #[inline(always)]
    fn follow(&mut self, solve: usize, integration: &Integration) {
        let lanes = self.layout.lanes_of(solve);
        let (own, was_live) = (mask::<V>(lanes), self.live & lanes);
        (self.live, self.waiting) = (self.live & !lanes, self.waiting & !lanes);
        let Some(output_time) = integration.output_time() else { return };
        self.live |= lanes;
        self.waiting |= if integration.need.is_some() { lanes } else { 0 };
        self.is_searching = integration.is_searching();
        self.watching = self.watching & !lanes | if integration.is_watching() { lanes } else { 0 };
        replace(&mut self.steps, mask::<V>(lanes & !was_live), V::splat(0.0));
        replace(&mut self.time, own, V::splat(integration.time));
        replace(&mut self.output_time, own, V::splat(output_time));
        replace(&mut self.stop, own, V::splat(integration.stop()));
        replace(&mut self.piece[0], own, V::splat(integration.piece[0]));
        replace(&mut self.piece[1], own, V::splat(integration.piece[1]));
    }

    /// Deals with the output times and the stops that have been reached.
    #[inline(always)]
    fn settle(&mut self, solves: &mut [Option<Integration>]) -> Result<(), String> {
        loop {
            let now = self.stepper.time().min(self.stop);
            let free = self.live & !self.waiting;
            let due = free & at_most(self.output_time, now);
            let tired = free & !due & at_most(V::splat(self.max_steps), self.steps);
            if let Some(solve) = self.layout.solves(tired).next() {
                return Err(live(solves, solve).out_of_steps(now.lane(solve)));
            }
            let reached = due | free & at_most(self.stop, now);
            if reached == 0 {
                return Ok(());
            }
            let time = self.output_time.min(now);
            self.stepper.interpolate(reached, time, &mut self.state);
            replace(&mut self.steps, mask::<V>(due), V::splat(0.0));
            for solve in self.layout.solves(reached) {
                let integration = live(solves, solve);
                match due >> solve & 1 {
                    1 => integration.write_output(time.lane(solve), numbers(&self.state)),
                    _ => integration.reach_stop(time.lane(solve), numbers_mut(&mut self.state)),
                }
                self.follow(solve, integration);
            }
        }
    }

    /// Begins an attempt, unless a solve waits.
    #[inline(always)]
    fn go_on(&mut self) {
        (self.spoilt, self.is_stepping) = (0, self.live != 0 && self.waiting == 0);
        if self.is_stepping {
            self.from = self.stepper.time();
            self.stepper.attempt(self.live, self.stop);
        }
    }

    #[inline(always)]
    fn request(&mut self) -> Request<'_, V> {
        let request = if self.is_stepping {
            self.stepper.request()
        } else {
            let (state, derivative) = (&self.state[..], &mut self.derivative[..]);
            Request { lanes: self.waiting, time: self.time, state, derivative }
        };
        Request { time: request.time.max(self.piece[0]).min(self.piece[1]), ..request }
    }

    /// Writes the states and the time among the system's inputs, whose rows are `stride` apart.
    #[inline(always)]
    fn ask(&mut self, inputs: &mut [f64], stride: usize, time_at: usize) {
        let (layout, Request { time, state, .. }) = (self.layout, self.request());
        if layout.is_alone {
            for (i, input) in inputs[..layout.states].iter_mut().enumerate() {
                *input = state[i * layout.row].lane(0);
            }
            inputs[time_at] = time.lane(0);
        } else {
            for i in 0..layout.states {
                store(inputs, i * stride, state[i * layout.row]);
            }
            store(inputs, time_at * stride, time);
        }
    }

    /// Takes the system's results where it asked for them.
    #[inline(always)]
    fn hear(
        &mut self,
        results: Rows,
        equations: &mut SensitivityEquations<V>,
        solves: &mut [Option<Integration>],
    ) -> Result<(), String> {
        let (layout, known) = (self.layout, self.spoilt);
        let Request { lanes, time, state, derivative } = self.request();
        let spoilt = equations.derivative(results, lanes, state, derivative);
        for solve in layout.solves(spoilt & !known) {
            live(solves, solve).note_suspect(time.lane(solve), numbers(state));
        }
        self.spoilt |= spoilt;
        self.unpaid += u64::from(if layout.is_alone { lanes & 1 } else { lanes.count_ones() });
        if self.is_stepping && !self.stepper.resume(equations) {
            return Ok(());
        }
        if !take_evaluations(std::mem::take(&mut self.unpaid)) {
            return Err("it may evaluate the system no more".to_owned());
        }
        match std::mem::take(&mut self.is_stepping) {
            true => self.end_attempt(solves),
            false => self.answer_needs(solves),
        }
    }

    /// The solve, which forgets a suspect point from before the last step began.
    #[inline(always)]
    fn current<'s, 'a>(
        &self,
        solves: &'s mut [Option<Integration<'a>>],
        solve: usize,
    ) -> &'s mut Integration<'a> {
        let integration = live(solves, solve);
        if self.spoilt >> solve & 1 == 0 {
            integration.suspect.clear();
        }
        integration
    }

    #[inline(always)]
    fn end_attempt(&mut self, solves: &mut [Option<Integration>]) -> Result<(), String> {
        let now = self.stepper.time();
        let moved = self.live & less(self.from, now);
        self.steps = self.steps + V::select(mask::<V>(moved), V::splat(1.0), V::splat(0.0));
        if moved != self.live {
            let shortest = (V::splat(4.0 * f64::EPSILON) * now.abs()).max(V::splat(1e-200));
            let stuck = self.live & !moved & !less(shortest, self.stepper.step_size());
            if let Some(solve) = self.layout.solves(stuck).next() {
                return Err(self.current(solves, solve).stuck(now.lane(solve)));
            }
        }
        for solve in self.layout.solves(moved & self.watching) {
            let (layout, integration) = (self.layout, live(solves, solve));
            integration.examine_step(now.lane(solve), &mut |time| {
                let lanes = layout.lanes_of(solve);
                V::apart(
                    #[inline(always)]
                    || self.stepper.interpolate(lanes, V::splat(time), &mut self.state),
                );
                layout.gather(solve, numbers(&self.state))
            });
            self.follow(solve, integration);
        }
        // Only a function that is retraced has a search, and it is alone.
        if self.is_searching && moved != 0 {
            self.stepper.interpolate(moved, now, &mut self.state);
            live(solves, 0).look_ahead(now.lane(0), numbers(&self.state))?;
            self.follow(0, live(solves, 0));
        }
        Ok(())
    }

    #[inline(always)]
    fn answer_needs(&mut self, solves: &mut [Option<Integration>]) -> Result<(), String> {
        let (mut starting, mut first_stop) = (0, self.stop);
        for solve in self.layout.solves(self.waiting) {
            let (integration, lanes) = (self.current(solves, solve), self.layout.lanes_of(solve));
            let (state, derivative) = (numbers_mut(&mut self.state), numbers(&self.derivative));
            if let Some(stop) = integration.receive(States { state, derivative })? {
                replace(&mut first_stop, mask::<V>(lanes), V::splat(stop));
                starting |= lanes;
            }
            self.follow(solve, integration);
        }
        if starting != 0 {
            self.stepper.start(starting, self.time, first_stop, &self.state, &self.derivative);
        }
        Ok(())
    }
}

#[inline(always)]
fn live<'s, 'a>(solves: &'s mut [Option<Integration<'a>>], k: usize) -> &'s mut Integration<'a> {
    solves[k].as_mut().expect("a live lane has a solve")
}
