//! Targets with exact answers, and tolerances in standard errors.

mod adapters;
mod diagnostics;
mod driver;
mod invariance;
mod mode;
mod parallel;
mod regions;
mod resume;
mod samplers;
mod targets;
mod tempering;
mod warmup;

use std::sync::atomic::AtomicBool;

use crate::diagnostics::{Summariser, Summary};
use crate::{Recorder, Report, Settings, Target, sample};

struct Fit {
    report: Report,
    chains: Vec<Recorder>,
}

impl Fit {
    fn new(target: impl Target + Clone, settings: &Settings) -> Fit {
        let (mut targets, mut chains) =
            (vec![target; settings.chains], vec![Recorder::default(); settings.chains]);
        let report = sample(settings, &mut targets, &mut chains, &AtomicBool::new(false)).unwrap();
        Fit { report, chains }
    }

    fn summary(&self, quantity: impl Fn(&[f64]) -> f64) -> Summary {
        let draws =
            |chain: &Recorder| chain.positions.iter().map(|x| quantity(x)).collect::<Vec<_>>();
        Summariser::new(&[]).summarise(&self.chains.iter().map(draws).collect::<Vec<_>>())
    }

    /// Asserts that a quantity has this mean, and at least so many effective draws.
    #[track_caller]
    fn expect(&self, quantity: impl Fn(&[f64]) -> f64, mean: f64, effective_draws: f64) {
        let summary = self.summary(quantity);
        assert!((summary.mean - mean).abs() < 4.5 * summary.mcse, "expected {mean}: {summary:?}");
        assert!(summary.ess_bulk > effective_draws, "{summary:?}");
    }

    fn adaptation(&self) -> &crate::Adaptation {
        self.report.adaptation.as_ref().unwrap()
    }

    fn total(&self, count: impl Fn(&crate::ChainReport) -> usize) -> usize {
        self.report.chains.iter().map(count).sum()
    }
}
