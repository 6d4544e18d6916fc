//! One chain: its state, its transition and its sink.

use crate::density::{Density, Point};
use crate::error::Halt;
use crate::transition::{Context, Kernel, Mover, Trail, Transition, mover};
use crate::{
    Adaptation, ChainReport, Draw, Metric, Progress, Purpose, Settings, Sink, Statistics, Stream,
};

const MOST_BRINKS: usize = 16;

pub(crate) struct Chain<'a> {
    pub settings: &'a Settings,
    pub density: Density<'a>,
    /// The state, in the sampler's coordinates.
    pub point: Point,
    mover: Box<dyn Mover>,
    pub report: ChainReport,
    /// Where the first few trajectories diverged after warmup, in the target's coordinates.
    pub brinks: Vec<Vec<f64>>,
    pub sink: &'a mut dyn Sink,
}

impl<'a> Chain<'a> {
    pub fn new(
        number: usize,
        settings: &'a Settings,
        density: Density<'a>,
        sink: &'a mut dyn Sink,
    ) -> Self {
        let dimension = density.target.dimension();
        let report = ChainReport { chain: number, ..ChainReport::default() };
        let mover = mover(settings.sampler, dimension, settings.max_depth);
        Chain {
            settings,
            density,
            point: Point::new(dimension),
            mover,
            report,
            brinks: Vec::new(),
            sink,
        }
    }

    fn iteration(&self) -> usize {
        self.report.warmup + self.report.draws
    }

    pub fn stream(&self, purpose: Purpose) -> Stream {
        crate::stream(self.settings.seed, self.report.chain, self.iteration(), purpose)
    }

    /// Makes one transition, of `planned` in this phase, and tells the sink.
    pub fn advance(
        &mut self,
        kernel: Kernel,
        warmup: bool,
        planned: usize,
    ) -> Result<Transition, Halt> {
        let mut trail = if !warmup && self.sink.observes_moves() {
            Trail::starting_at(&self.point)
        } else {
            Trail::default()
        };
        let transition = if self.point.position.is_empty() {
            self.density.unless_cancelled()?;
            Transition::default()
        } else {
            let rng = &mut self.stream(Purpose::Transition);
            let Chain { density, point, mover, .. } = self;
            mover.transition(Context { density, kernel, point, rng, trail: &mut trail })?
        };
        let iteration = self.iteration();
        if let Some(made) = trail.finish(&mut self.density, &self.point) {
            self.sink.moved(&made);
        }
        let done = if warmup { &mut self.report.warmup } else { &mut self.report.draws };
        if done.is_multiple_of(self.settings.thin) && (!warmup || self.settings.save_warmup) {
            let (position, log_density) = self.density.declared(&self.point);
            let statistics = Statistics { log_density, ..transition.statistics };
            self.sink.record(&Draw { iteration, warmup, position, statistics })?;
        }
        *done += 1;
        self.sink.progress(Progress { warmup, done: *done, planned });
        Ok(transition)
    }

    /// The size of the error of one step from the chain's state; see [`Mover::probe`].
    pub fn probe(
        &mut self,
        metric: &Metric,
        step_size: f64,
        rng: &mut Stream,
    ) -> Result<f64, Halt> {
        let kernel = Kernel { metric, step_size, steps: 1, max_depth: 1, refine: false };
        let Chain { density, point, mover, .. } = self;
        mover.probe(Context { density, kernel, point, rng, trail: &mut Trail::default() })
    }

    /// Makes every transition after warmup that is still to be made.
    pub fn sample(&mut self, adaptation: &Adaptation) -> Result<(), Halt> {
        self.density.target.warmup_ended();
        let Settings { max_depth, draws, .. } = *self.settings;
        for draw in self.report.draws..draws {
            let kernel = adaptation.kernel(draw, max_depth);
            let transition = self.advance(kernel, false, draws)?;
            self.report.divergences += usize::from(transition.statistics.divergent);
            if transition.statistics.divergent && self.brinks.len() < MOST_BRINKS {
                self.brinks.push(self.density.declared(self.mover.brink()).0.to_vec());
            }
            self.report.depth_limited += usize::from(transition.cut_off);
            self.report.refined += usize::from(transition.refined);
            self.report.irreversible += usize::from(transition.irreversible);
            self.report.unsolved += usize::from(transition.unsolved);
        }
        Ok(())
    }
}
