//! One chain: its state, its transition and its sink.

use crate::adaptation::Adaptation;
use crate::counts::ChainReport;
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::metric::Metric;
use crate::random::{Purpose, Stream};
use crate::regions::{Atlas, Wall};
use crate::settings::Settings;
use crate::shelf::Shelf;
use crate::sink::{Draw, Progress, Sink, Statistics};
use crate::transition::{Context, Kernel, Trail, Transition, Tuning, kernel};

const MOST_DIVERGENT_POSITIONS: usize = 16;

pub(crate) struct Chain<'a> {
    pub settings: &'a Settings,
    pub density: Density<'a>,
    /// The state, in the sampler's coordinates.
    pub point: Point,
    /// Likewise the state on each rung of a ladder, with the target's own density.
    pub replicas: Vec<Point>,
    kernel: Box<dyn Kernel>,
    pub report: ChainReport,
    /// Where the first few trajectories diverged after warmup, in the target's coordinates.
    pub divergent_positions: Vec<Vec<f64>>,
    pub sink: &'a mut dyn Sink,
    /// A transition that ends beyond one of these is rejected. Only a pilot chain has any.
    pub walls: Vec<Wall>,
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
        let kernel = kernel(settings.sampler, dimension, settings.max_depth);
        Chain {
            settings,
            density,
            point: Point::new(dimension),
            replicas: Vec::new(),
            kernel,
            report,
            divergent_positions: Vec::new(),
            sink,
            walls: Vec::new(),
        }
    }

    pub fn iteration(&self) -> usize {
        self.report.warmup + self.report.draws
    }

    pub fn stream(&self, purpose: Purpose) -> Stream {
        crate::random::stream(self.settings.seed, self.report.chain, self.iteration(), purpose)
    }

    /// Makes one transition, in the sampler's coordinates.
    pub fn transition(&mut self, tuning: Tuning, warmup: bool) -> Result<Transition, Halt> {
        let mut trail = if !warmup && self.sink.observes_moves() {
            Trail::starting_at(&self.point)
        } else {
            Trail::default()
        };
        let start = (!self.walls.is_empty()).then(|| self.point.clone());
        let mut transition = if self.point.position.is_empty() {
            self.density.unless_cancelled()?;
            Transition::default()
        } else {
            let rng = &mut self.stream(Purpose::Transition);
            let Chain { density, point, kernel, .. } = self;
            kernel.transition(Context { density, tuning, point, rng, trail: &mut trail })?
        };
        // A lower limit than the caller's is the sampler's own choice, and no sign of trouble.
        transition.cut_off &= tuning.max_depth == self.settings.max_depth;
        if let Some(start) = start {
            let from = self.density.declared(&start).0.to_vec();
            let end = self.density.declared(&self.point).0;
            if self
                .walls
                .iter_mut()
                .fold(false, |is_stopped, wall| wall.stops(&from, end) | is_stopped)
            {
                self.point = start;
            }
        }
        if let Some(made) = trail.finish(&mut self.density, &self.point) {
            self.sink.moved(&made);
        }
        let has_room = self.divergent_positions.len() < MOST_DIVERGENT_POSITIONS;
        if transition.statistics.divergent && !warmup && has_room {
            let position = self.density.declared(self.kernel.last_sound_point()).0;
            self.divergent_positions.push(position.to_vec());
        }
        Ok(transition)
    }

    /// Makes one transition of a replica, under whatever density is set.
    pub fn move_replica(
        &mut self,
        rung: usize,
        tuning: Tuning,
        rng: &mut Stream,
    ) -> Result<Transition, Halt> {
        let (density, point) = (&mut self.density, &mut self.replicas[rung]);
        self.kernel.transition(Context {
            density,
            tuning,
            point,
            rng,
            trail: &mut Trail::default(),
        })
    }

    /// Counts a transition, of `planned` in this phase, and hands the chain's state to the sink.
    pub fn record(&mut self, made: &Transition, warmup: bool, planned: usize) -> Result<(), Halt> {
        let (iteration, report) = (self.iteration(), &mut self.report);
        if !warmup {
            report.divergences += usize::from(made.statistics.divergent);
            report.depth_limited += usize::from(made.cut_off);
            report.refined += usize::from(made.refined);
            report.irreversible += usize::from(made.irreversible);
            report.unsolved += usize::from(made.unsolved);
        }
        let done = if warmup { &mut report.warmup } else { &mut report.draws };
        if done.is_multiple_of(self.settings.thin) && (!warmup || self.settings.save_warmup) {
            let (position, log_density) = self.density.declared(&self.point);
            let statistics = Statistics { log_density, ..made.statistics };
            self.sink.record(&Draw { iteration, warmup, position, statistics })?;
        }
        *done += 1;
        self.sink.progress(Progress { warmup, done: *done, planned });
        Ok(())
    }

    /// The size of the error of one step from the chain's state; see [`Kernel::probe`].
    pub fn probe(
        &mut self,
        metric: &Metric,
        step_size: f64,
        rng: &mut Stream,
    ) -> Result<f64, Halt> {
        let tuning = Tuning { metric, step_size, steps: 1, max_depth: 1, refine: false };
        let Chain { density, point, kernel, .. } = self;
        kernel.probe(Context { density, tuning, point, rng, trail: &mut Trail::default() })
    }

    fn try_shelves(&mut self, shelves: &[Shelf]) -> Result<(), Halt> {
        let mut rng = None;
        for shelf in shelves {
            let rng = rng.get_or_insert_with(|| self.stream(Purpose::Jump));
            shelf.propose(&mut self.density, &mut self.point, rng)?;
        }
        Ok(())
    }

    /// Makes every transition after warmup that is still to be made.
    pub fn sample(&mut self, adaptation: &Adaptation) -> Result<(), Halt> {
        self.density.target.warmup_ended();
        let Settings { max_depth, draws, .. } = *self.settings;
        let atlas = Atlas::new(&adaptation.regions);
        for draw in self.report.draws..draws {
            if let Some(ladder) = &adaptation.ladder {
                ladder.advance(self)?;
            }
            let made = if adaptation.regions.is_empty() {
                self.try_shelves(&adaptation.shelves)?;
                self.transition(adaptation.tuning(draw, max_depth), false)?
            } else {
                atlas.transition(self, false)?
            };
            self.record(&made, false, draws)?;
        }
        Ok(())
    }
}
