//! What holds for every sampler: the moves that a sink sees, the counts, and the options.

use std::sync::atomic::AtomicBool;

use num_dual::DualNum;

use super::Fit;
use super::targets::{CurvedFunnel, Funnel, normal, standard_normal};
use crate::density::{Density, Point};
use crate::transition::{Context, Trail, Tuning, kernel};
use crate::{
    Differentiated, Draw, DualDensity, Error, Fault, Move, Recorder, Sampler, Settings, Sink,
    Target, WithGradient, sample,
};
use crate::{Metric, Purpose, stream};

#[derive(Default)]
struct Watcher {
    draws: Recorder,
    moves: Vec<Move>,
}

impl Sink for Watcher {
    fn record(&mut self, draw: &Draw<'_>) -> Result<(), Fault> {
        self.draws.record(draw)
    }

    fn observes_moves(&self) -> bool {
        true
    }

    fn moved(&mut self, made: &Move) {
        self.moves.push(made.clone());
    }
}

fn one_chain(sampler: Sampler) -> Settings {
    Settings { sampler, chains: 1, draws: 100, warmup: Some(60), ..Settings::default() }
}

/// Checks that the moves lead from each draw to the next, and that watching changes no draw.
fn watch(target: impl Target + Clone, settings: &Settings) -> Vec<Move> {
    let mut watchers = [Watcher::default()];
    sample(settings, &mut [target.clone()], &mut watchers, &AtomicBool::new(false)).unwrap();
    let [Watcher { draws, moves }] = watchers;
    assert_eq!(draws, Fit::new(target, settings).chains[0]);
    assert_eq!(moves.len(), settings.draws);
    for (draw, made) in moves.iter().enumerate().skip(1) {
        assert_eq!(made.path[made.start], draws.positions[draw - 1]);
        let end = if made.accepted { made.proposal } else { made.start };
        assert_eq!(made.path[end], draws.positions[draw]);
        assert_eq!(made.divergence.is_some(), draws.statistics[draw].divergent);
    }
    moves
}

#[test]
fn moves_lead_from_draw_to_draw_in_the_declared_coordinates() {
    let moves = watch(Funnel::new(&[0.0; 3]), &one_chain(Sampler::Nuts));
    assert!(moves.iter().any(|made| made.start > 0 && made.start + 1 < made.path.len()));

    let moves = watch(Funnel::new(&[0.0; 3]), &one_chain(Sampler::Metropolis));
    assert!(moves.iter().all(|made| (made.path.len(), made.start, made.proposal) == (2, 0, 1)));
    assert!(moves.iter().any(|made| made.accepted) && moves.iter().any(|made| !made.accepted));

    for sampler in [Sampler::Hmc, Sampler::Riemannian] {
        let moves = watch(CurvedFunnel(3), &Settings { steps: Some(5), ..one_chain(sampler) });
        assert!(moves.iter().all(|made| !made.accepted || (made.start, made.proposal) == (0, 5)));
    }
}

#[test]
fn a_divergence_is_marked_on_the_sound_side_of_a_wall() {
    let walled = |x: &[f64], gradient: &mut [f64]| {
        if x[0] > 1.0 { f64::NEG_INFINITY } else { standard_normal(x, gradient) }
    };
    for sampler in [Sampler::Nuts, Sampler::Hmc] {
        let settings = Settings { warmup: Some(0), step_size: Some(0.1), ..one_chain(sampler) };
        let moves = watch(WithGradient::new(1, walled), &settings);
        let divergent_positions: Vec<f64> =
            moves.iter().filter_map(|made| Some(made.path[made.divergence?][0])).collect();
        assert!(
            divergent_positions.len() > 5
                && divergent_positions.iter().all(|x| (0.5..=1.0).contains(x)),
            "{divergent_positions:?}"
        );
    }
}

#[test]
fn hmc_keeps_the_steps_that_it_is_given_and_jitters_their_size() {
    // Without jitter, these trajectories would end where they began.
    let step_size = std::f64::consts::TAU / 20.0;
    let settings = Settings {
        sampler: Sampler::Hmc,
        steps: Some(20),
        step_size: Some(step_size),
        ..Settings::default()
    };
    let fit = Fit::new(WithGradient::new(2, standard_normal), &settings);
    assert_eq!(fit.report.gradients.sampling, 4 * 1000 * 20);
    let sizes = fit.chains[0].statistics.iter().map(|one| one.step_size / step_size);
    assert!(sizes.clone().all(|size| (0.7..=1.3).contains(&size)));
    assert!((sizes.sum::<f64>() / 1000.0 - 1.0).abs() < 0.03);
    fit.expect(|x| x[0] * x[0], 1.0, 400.0);
}

#[test]
fn metropolis_adapts_to_scales_far_apart_and_counts_one_evaluation_a_draw() {
    let scaled = |x: &[f64], gradient: &mut [f64]| {
        let z = [x[0] * 1e4, x[1] * 1e-3];
        let value = standard_normal(&z, gradient);
        (gradient[0], gradient[1]) = (gradient[0] * 1e4, gradient[1] * 1e-3);
        value
    };
    for warmup in [None, Some(1003)] {
        let settings =
            Settings { sampler: Sampler::Metropolis, warmup, draws: 5000, ..Settings::default() };
        let fit = Fit::new(WithGradient::new(2, scaled), &settings);
        assert_eq!(fit.report.gradients.sampling, 4 * 5000);
        assert_eq!(fit.report.chains[0].warmup, fit.adaptation().warmup);
        assert!(warmup.is_none_or(|length| length == fit.adaptation().warmup));
        fit.expect(|x| (x[0] * 1e4).powi(2), 1.0, 1500.0);
        fit.expect(|x| (x[1] * 1e-3).powi(2), 1.0, 1500.0);
    }
}

/// Only a right force keeps the energy as the steps shrink. A wrong one would still be invariant.
#[test]
fn short_riemannian_steps_keep_the_energy() {
    let (mut target, lowered) = (CurvedFunnel(4), AtomicBool::new(false));
    let density = &mut Density::new(&mut target, &lowered);
    let metric = Metric::corrected(vec![1.5, 1.0, 0.7, 1.2], &[(&[0.6, 0.0, 0.8, 0.0], 1.5)]);
    let tuning =
        Tuning { metric: &metric, step_size: 0.001, steps: 100, max_depth: 1, refine: false };
    let mut kernel = kernel(Sampler::Riemannian, 4, 1);
    for draw in 0..30 {
        let (mut point, mut rng) = (Point::new(4), stream(1, 1, draw, Purpose::Transition));
        point.position.fill_with(|| normal(&mut rng));
        density.evaluate(&mut point).unwrap();
        let (point, rng, trail) = (&mut point, &mut rng, &mut Trail::default());
        let made = kernel.transition(Context { density, tuning, point, rng, trail }).unwrap();
        assert!(made.statistics.accept_stat > 0.999, "{made:?}");
    }
    // Each step has a gradient, ten passes for third derivatives, and a Hessian each way at least.
    assert!(density.evaluations >= 30 * 100 * (1 + 10 + 2 * 4));
}

#[test]
fn riemannian_steps_too_long_to_solve_are_rejected_and_counted() {
    let settings =
        Settings { step_size: Some(2.0), steps: Some(3), ..one_chain(Sampler::Riemannian) };
    let fit = Fit::new(CurvedFunnel(4), &settings);
    let refused = fit.chains[0].statistics.iter().filter(|one| one.accept_stat == 0.0).count();
    assert!((50..=refused).contains(&fit.total(|chain| chain.unsolved)), "{:?}", fit.report.chains);
}

#[test]
fn a_density_written_for_duals_has_the_derivatives_of_the_closed_form() {
    struct Dual;
    impl DualDensity for Dual {
        fn dimension(&self) -> usize {
            2
        }
        fn log_density<D: DualNum<Primitive = f64> + Copy>(&self, x: &[D]) -> D {
            -x[0].powi(2) / 18.0 - (x[1].powi(2) * (-x[0]).exp() + x[0]) / 2.0
        }
    }
    let derivatives = |target: &mut dyn Target| {
        let mut all = [0.0; 12];
        target.hessian(&[0.7, -1.3], &mut all[..4]).unwrap();
        target.third_derivatives(&[0.7, -1.3], &mut all[4..]).unwrap();
        all
    };
    let found = derivatives(&mut Differentiated::new(Dual));
    assert!(
        found.iter().zip(derivatives(&mut CurvedFunnel(2))).all(|(a, b)| (a - b).abs() < 1e-14)
    );
}

#[test]
fn settings_that_a_sampler_cannot_take_are_refused() {
    let run = |dimension, settings: &Settings| {
        let (target, sink) = (WithGradient::new(dimension, standard_normal), Recorder::default());
        sample(settings, &mut [target], &mut [sink], &AtomicBool::new(false))
    };
    let riemannian = one_chain(Sampler::Riemannian);
    assert!(matches!(run(101, &riemannian), Err(Error::TooManyDimensions { dimension: 101 })));
    assert!(run(2, &riemannian).unwrap_err().to_string().contains("Hessian"));
    for (sampler, steps) in [(Sampler::Nuts, 5), (Sampler::Metropolis, 5), (Sampler::Hmc, 0)] {
        let settings = Settings { steps: Some(steps), ..one_chain(sampler) };
        assert!(matches!(run(2, &settings), Err(Error::Setting { .. })));
    }
}
