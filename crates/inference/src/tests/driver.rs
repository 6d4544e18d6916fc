//! The promises of `sample`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::Fit;
use super::targets::{Funnel, funnel, standard_normal};
use crate::{Draw, Error, Fault, Init, Recorder, Settings, Sink, Target, WithGradient, sample};

fn short() -> Settings {
    Settings { warmup: Some(60), draws: 50, ..Settings::default() }
}

/// A sink that calls a function.
#[derive(Clone)]
struct Callback<F>(F);

impl<F: FnMut(&Draw) -> Result<(), Fault> + Send> Sink for Callback<F> {
    fn record(&mut self, draw: &Draw) -> Result<(), Fault> {
        self.0(draw)
    }
}

#[test]
fn a_seed_gives_the_same_draws_on_any_number_of_threads() {
    let draws = |seed, threads| {
        Fit::new(Funnel::new(&[0.0, 1.0]), &Settings { seed, threads, ..short() }).chains
    };
    let first = draws(1, 1);
    assert!(first == draws(1, 3) && first == draws(1, 8));
    assert!(first[0] != draws(2, 1)[0] && first[0] != first[1]);
}

#[test]
fn a_chain_alone_has_the_stream_of_its_number() {
    let settings = Settings { warmup: Some(0), step_size: Some(0.5), ..short() };
    let together = Fit::new(WithGradient::new(2, standard_normal), &settings);
    let alone = Fit::new(
        WithGradient::new(2, standard_normal),
        &Settings { chains: 1, first_chain: 3, ..settings },
    );
    assert_eq!(alone.chains[0], together.chains[2]);
    assert_eq!(alone.adaptation().step_size, 0.5);
}

#[test]
fn every_evaluation_is_counted() {
    let calls = Arc::new(AtomicU64::new(0));
    let counter = calls.clone();
    let target = WithGradient::new(3, move |x, gradient| {
        counter.fetch_add(1, Ordering::Relaxed);
        funnel(x, gradient)
    });
    let fit = Fit::new(target, &short());
    assert!(fit.total(|chain| chain.refined) > 0);
    let gradients = fit.report.gradients;
    assert_eq!(gradients.warmup + gradients.sampling, calls.load(Ordering::Relaxed));
    let steps = fit
        .chains
        .iter()
        .flat_map(|chain| &chain.statistics)
        .map(|statistics| statistics.n_leapfrog);
    assert_eq!(gradients.sampling, steps.sum());
}

#[test]
fn thinning_keeps_the_first_of_each_interval_in_both_phases() {
    let settings =
        Settings { chains: 1, warmup: Some(5), draws: 7, thin: 3, save_warmup: true, ..short() };
    let mut seen = Vec::new();
    let sink = Callback(|draw: &Draw| {
        seen.push((draw.iteration, draw.warmup));
        Ok(())
    });
    sample(
        &settings,
        &mut [WithGradient::new(1, standard_normal)],
        &mut [sink],
        &AtomicBool::new(false),
    )
    .unwrap();
    assert_eq!(seen, [(0, true), (3, true), (5, false), (8, false), (11, false)]);
}

#[test]
fn cancelling_keeps_the_counts_so_far() {
    let cancel = AtomicBool::new(false);
    let sink = Callback(|draw: &Draw| {
        cancel.store(draw.iteration == 69, Ordering::Relaxed);
        Ok(())
    });
    let settings = Settings { chains: 1, ..short() };
    let report =
        sample(&settings, &mut [WithGradient::new(1, standard_normal)], &mut [sink], &cancel)
            .unwrap();
    assert!(report.cancelled && report.adaptation.is_some());
    assert_eq!(report.chains[0].draws, 10);
}

#[test]
fn a_fault_comes_back_with_its_chain() {
    let sink = |fails: bool| {
        Callback(move |_: &Draw| if fails { Err("disk full".into()) } else { Ok(()) })
    };
    let settings = Settings { chains: 2, threads: 2, ..short() };
    let mut targets = vec![WithGradient::new(1, standard_normal); 2];
    let error =
        sample(&settings, &mut targets, &mut [sink(false), sink(true)], &AtomicBool::new(false));
    assert_eq!(error.unwrap_err().to_string(), "chain 2: disk full");
}

#[test]
fn a_density_that_is_nowhere_finite_is_an_error() {
    let attempts = |init| {
        let settings = Settings { chains: 1, init, ..short() };
        let target = WithGradient::new(1, |_, _| f64::NAN);
        match sample(&settings, &mut [target], &mut [Recorder::default()], &AtomicBool::new(false))
        {
            Err(Error::NoStart { chain: 1, attempts }) => attempts,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(attempts(Init::default()), 100);
    assert_eq!(attempts(Init { points: vec![vec![Some(1.0)]], ..Init::default() }), 1);
}

#[test]
fn settings_out_of_range_are_refused() {
    let bad = [
        Settings { chains: 0, ..short() },
        Settings { thin: 0, ..short() },
        Settings { max_depth: 64, ..short() },
        Settings { target_accept: Some(1.0), ..short() },
        Settings { step_size: Some(f64::NAN), ..short() },
        Settings { init: Init { radius: -1.0, points: Vec::new() }, ..short() },
        Settings { init: Init { radius: 1.0, points: vec![Vec::new(); 3] }, ..short() },
    ];
    for settings in bad {
        assert!(matches!(settings.validate(), Err(Error::Setting { .. })), "{settings:?}");
    }
}

#[test]
fn a_target_with_no_coordinates_gives_empty_draws() {
    let fit = Fit::new(WithGradient::new(0, |_, _| -1.5), &short());
    assert_eq!(
        (fit.chains[3].positions.len(), fit.chains[3].statistics[0].log_density),
        (50, -1.5)
    );
    assert_eq!(fit.adaptation().warmup, 0);
}

#[test]
fn a_wall_is_respected_and_reported() {
    let half_normal = |x: &[f64], g: &mut [f64]| {
        if x[0] < 0.0 { f64::NEG_INFINITY } else { standard_normal(x, g) }
    };
    let fit = Fit::new(WithGradient::new(1, half_normal), &Settings::default());
    fit.expect(|x| x[0], (2.0 / std::f64::consts::PI).sqrt(), 200.0);
    assert!(fit.total(|chain| chain.divergences) > 0);
    assert!(fit.report.divergent_positions.iter().all(|x| (0.0..0.5).contains(&x[0])));
}

/// A program whose loop never ends. It counts the evaluations that run to the limit on steps.
#[derive(Clone, Default)]
struct Endless {
    budget: Option<u64>,
    is_searching: bool,
    at_the_limit: usize,
}

impl Target for Endless {
    fn dimension(&self) -> usize {
        1
    }

    fn log_density(&mut self, _: &[f64], _: &mut [f64]) -> Result<f64, Fault> {
        let reaches_limit = self.budget.is_none_or(|budget| budget > 200_000);
        self.at_the_limit += usize::from(reaches_limit);
        match reaches_limit && !self.is_searching {
            true => Err("the loop has not ended".into()),
            false => Ok(f64::NEG_INFINITY),
        }
    }

    fn set_budget(&mut self, work: Option<u64>) {
        self.budget = work;
    }

    fn set_searching(&mut self, is_searching: bool) {
        self.is_searching = is_searching;
    }
}

#[test]
fn an_endless_loop_runs_to_its_limit_once() {
    let (targets, sinks) = (&mut vec![Endless::default(); 4], &mut vec![Recorder::default(); 4]);
    let outcome = sample(&short(), targets, sinks, &AtomicBool::new(false));
    assert!(outcome.unwrap_err().to_string().contains("has not ended"));
    assert_eq!(targets.iter().map(|target| target.at_the_limit).sum::<usize>(), 1);
}
