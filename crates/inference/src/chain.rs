//! One chain: its state, its kernel and its sink.

use crate::density::{Density, Point};
use crate::error::Halt;
use crate::nuts::Nuts;
use crate::{
    Adaptation, ChainReport, Draw, Metric, Progress, Purpose, Settings, Sink, Statistics, Stream,
};

pub(crate) struct Chain<'a> {
    pub settings: &'a Settings,
    pub density: Density<'a>,
    pub point: Point,
    pub report: ChainReport,
    sink: &'a mut dyn Sink,
    nuts: Nuts,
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
        let nuts = Nuts::new(dimension, settings.max_depth);
        Chain { settings, density, point: Point::new(dimension), report, sink, nuts }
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
        metric: &Metric,
        step_size: f64,
        warmup: bool,
        planned: usize,
    ) -> Result<Statistics, Halt> {
        let mut rng = self.stream(Purpose::Transition);
        let statistics = if self.point.position.is_empty() {
            self.density.signals.check()?;
            Statistics { log_density: self.point.log_density, ..Statistics::default() }
        } else {
            self.nuts.transition(&mut self.density, metric, step_size, &mut self.point, &mut rng)?
        };
        let iteration = self.iteration();
        let done = if warmup { &mut self.report.warmup } else { &mut self.report.draws };
        if done.is_multiple_of(self.settings.thin) && (!warmup || self.settings.save_warmup) {
            self.sink.record(&Draw {
                iteration,
                warmup,
                position: &self.point.position,
                statistics,
            })?;
        }
        *done += 1;
        self.sink.progress(Progress { warmup, done: *done, planned });
        Ok(statistics)
    }

    /// Makes every transition after warmup.
    pub fn sample(&mut self, adaptation: &Adaptation) -> Result<(), Halt> {
        self.density.target.warmup_ended();
        self.sink.adapted(adaptation)?;
        for _ in 0..self.settings.draws {
            let statistics =
                self.advance(&adaptation.metric, adaptation.step_size, false, self.settings.draws)?;
            self.report.divergences += usize::from(statistics.divergent);
            self.report.depth_limited +=
                usize::from(statistics.tree_depth == self.settings.max_depth);
        }
        Ok(())
    }
}
