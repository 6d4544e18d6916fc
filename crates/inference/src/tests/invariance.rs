//! Exact draws must still be exact after a few transitions.

use std::sync::atomic::AtomicBool;

use super::targets::{
    BlockFunnel, CurvedFunnel, Funnel, autoregression, funnel, normal, standard_normal,
};
use crate::density::{Density, Point};
use crate::transition::{Context, Nuts, Trail, Transition, Tuning, kernel};
use crate::{Centring, Metric, Purpose, Sampler, Shelf, Target, Warp, WithGradient, stream};

const DRAWS: usize = 20_000;
const TRANSITIONS: usize = 4;
/// A right kernel exceeds this, in one statistic, once in 150,000 tries.
const MOST_ERRORS: f64 = 4.5;

/// A map from independent standard normals to exact draws of a target, and its inverse.
type Exact = (fn(&mut [f64]), fn(&mut [f64]));

const IDENTITY: Exact = (|_| {}, |_| {});
const FUNNEL: Exact = (
    |x| {
        x[0] *= 3.0;
        (1..x.len()).for_each(|i| x[i] *= (x[0] / 2.0).exp());
    },
    |x| {
        (1..x.len()).for_each(|i| x[i] /= (x[0] / 2.0).exp());
        x[0] /= 3.0;
    },
);
const AUTOREGRESSION: Exact = (
    |x| (1..x.len()).for_each(|i| x[i] = 0.8 * x[i - 1] + 0.6 * x[i]),
    |x| (1..x.len()).rev().for_each(|i| x[i] = (x[i] - 0.8 * x[i - 1]) / 0.6),
);

#[derive(Default)]
struct Setup {
    sampler: Sampler,
    centring: Option<Centring>,
    warps: Vec<Warp>,
    shelf: Option<Shelf>,
    skips_reversibility_check: bool,
    counts: Option<fn(&Transition) -> bool>,
}

/// The largest departure from standard normality after the transitions, in standard errors, and the
/// share of transitions that the setup counts: by default, those that were refined or unsolved.
fn departure(
    mut target: impl Target,
    (colour, whiten): Exact,
    tuning: Tuning,
    setup: Setup,
) -> (f64, f64) {
    let dimension = target.dimension();
    let lowered = AtomicBool::new(false);
    let density = &mut Density::new(&mut target, &lowered);
    density.set_centring(setup.centring.as_ref());
    density.set_warps(&setup.warps);
    let mut kernel = kernel(setup.sampler, dimension, tuning.max_depth);
    if setup.skips_reversibility_check {
        kernel = Box::new(Nuts::new(dimension, tuning.max_depth).without_reversibility_check());
    }
    let (mut sums, mut refined, mut moved) = (vec![[0.0; 4]; dimension], 0, 0);
    for draw in 0..DRAWS {
        let mut rng = stream(1, 1, draw, Purpose::Transition);
        let mut start = Point::new(dimension);
        start.position.fill_with(|| normal(&mut rng));
        colour(&mut start.position);
        density.evaluate_declared(&mut start).unwrap();
        let mut point = density.standardise(&start).0;
        for _ in 0..TRANSITIONS {
            let (point, rng, trail) = (&mut point, &mut rng, &mut Trail::default());
            setup.shelf.iter().for_each(|shelf| shelf.propose(density, point, rng).unwrap());
            let made = kernel.transition(Context { density, tuning, point, rng, trail }).unwrap();
            refined += usize::from(
                setup.counts.map_or(made.refined || made.unsolved, |counts| counts(&made)),
            );
        }
        let mut end = density.declared(&point).0.to_vec();
        moved += usize::from((end[0] - start.position[0]).abs() > 1e-6);
        whiten(&mut end);
        for (sums, x) in sums.iter_mut().zip(end) {
            // The normalised Hermite polynomials have mean 0 and variance 1.
            let hermite = [x, x * x - 1.0, x.powi(3) - 3.0 * x, x.powi(4) - 6.0 * x * x + 3.0];
            for ((sum, h), factorial) in sums.iter_mut().zip(hermite).zip([1.0f64, 2.0, 6.0, 24.0])
            {
                *sum += h / factorial.sqrt();
            }
        }
    }
    assert!(moved > DRAWS / 2, "a kernel that stays put is invariant too");
    let worst = sums.iter().flatten().fold(0.0, |worst, sum| sum.abs().max(worst));
    (worst / (DRAWS as f64).sqrt(), refined as f64 / (DRAWS * TRANSITIONS) as f64)
}

fn tuning(metric: &Metric, step_size: f64, refine: bool) -> Tuning<'_> {
    Tuning { metric, step_size, steps: 3, max_depth: 4, refine }
}

#[test]
fn plain_steps_keep_a_normal() {
    let metric = Metric::diagonal(vec![1.0, 0.3]);
    let (errors, _) = departure(
        WithGradient::new(2, standard_normal),
        IDENTITY,
        tuning(&metric, 1.5, false),
        Setup::default(),
    );
    assert!(errors < MOST_ERRORS, "{errors}");
}

#[test]
fn every_form_of_metric_keeps_a_correlated_normal() {
    let scales = vec![0.5, 1.0, 0.7];
    let (first, second) = ([0.6, 0.8, 0.0], [0.0, 0.0, 1.0]);
    let low_rank = Metric::corrected(scales.clone(), &[(&first, 2.0)]);
    let dense = Metric::corrected(scales, &[(&first, 2.0), (&second, 0.5)]);
    assert_eq!((low_rank.rank(), dense.rank()), (1, 3));
    for metric in [low_rank, dense] {
        let target = WithGradient::new(3, |x, gradient| autoregression(0.8, x, gradient));
        let (errors, _) =
            departure(target, AUTOREGRESSION, tuning(&metric, 0.7, true), Setup::default());
        assert!(errors < MOST_ERRORS, "{errors}");
    }
}

fn refined_funnel(skips_reversibility_check: bool) -> f64 {
    let metric = Metric::diagonal(vec![1.0; 3]);
    let setup = Setup { skips_reversibility_check, ..Setup::default() };
    let (errors, refined) =
        departure(WithGradient::new(3, funnel), FUNNEL, tuning(&metric, 1.0, true), setup);
    assert!(refined > 0.2, "{refined}");
    errors
}

#[test]
fn refined_steps_keep_a_funnel() {
    let errors = refined_funnel(false);
    assert!(errors < MOST_ERRORS, "{errors}");
}

#[test]
fn a_skipped_reversibility_check_is_detected() {
    let errors = refined_funnel(true);
    assert!(errors > MOST_ERRORS, "{errors}");
}

#[test]
fn the_limit_on_refined_length_keeps_a_funnel() {
    let metric = Metric::diagonal(vec![1.0; 3]);
    let tuning = Tuning { max_depth: 2, ..tuning(&metric, 3.0, true) };
    // Short of the greatest depth, only that limit cuts a trajectory off.
    let counts =
        Some((|made| made.cut_off && made.statistics.tree_depth < 2) as fn(&Transition) -> bool);
    let setup = Setup { counts, ..Setup::default() };
    let (errors, limited) = departure(WithGradient::new(3, funnel), FUNNEL, tuning, setup);
    assert!(errors < MOST_ERRORS && limited > 0.002, "{errors}, {limited}");
}

fn centred_funnel(drops_jacobian: bool) -> f64 {
    let mut target = Funnel::new(&[0.0; 3]);
    target.drops_jacobian = drops_jacobian;
    let centring = Centring {
        precision: vec![0.0, 0.1, 2.0],
        centre: vec![0.0, 1.0, -0.5],
        ..Centring::default()
    };
    let metric = Metric::diagonal(vec![1.0; 4]);
    departure(
        target,
        FUNNEL,
        tuning(&metric, 0.7, true),
        Setup { centring: Some(centring), ..Setup::default() },
    )
    .0
}

#[test]
fn any_centring_keeps_a_funnel() {
    let errors = centred_funnel(false);
    assert!(errors < MOST_ERRORS, "{errors}");
}

#[test]
fn a_dropped_jacobian_is_detected() {
    let errors = centred_funnel(true);
    assert!(errors > MOST_ERRORS, "{errors}");
}

#[test]
fn any_map_over_a_block_keeps_a_funnel_unless_its_jacobian_is_dropped() {
    for drops_jacobian in [false, true] {
        let (mut target, metric) = (BlockFunnel::default(), Metric::diagonal(vec![1.0; 3]));
        target.drops_jacobian = drops_jacobian;
        let setup =
            Setup { centring: Some(Centring::of_block(BlockFunnel::map())), ..Setup::default() };
        let errors = departure(target, FUNNEL, tuning(&metric, 0.7, true), setup).0;
        assert_eq!(errors > MOST_ERRORS, drops_jacobian, "{errors}");
    }
}

#[test]
fn any_warp_keeps_a_normal_unless_its_jacobian_is_dropped() {
    let warps = [(0, false), (1, true)].map(|(coordinate, is_reflected)| Warp {
        coordinate,
        is_reflected,
        log_knee: -0.5,
        range: 4.0,
    });
    for drops_jacobian in [false, true] {
        let target = WithGradient::new(2, move |x, gradient| {
            let log_jacobian = warps[1].at(warps[1].inverse(x[1])).log_jacobian();
            standard_normal(x, gradient) - f64::from(drops_jacobian) * log_jacobian
        });
        let (metric, setup) =
            (Metric::diagonal(vec![2.0; 2]), Setup { warps: warps.to_vec(), ..Setup::default() });
        let errors = departure(target, IDENTITY, tuning(&metric, 0.7, true), setup).0;
        assert_eq!(errors > MOST_ERRORS, drops_jacobian, "{errors}");
    }
}

/// As a planted bias, the target is weighted so that the proposal's density drops out of the ratio.
#[test]
fn proposals_for_a_shelf_keep_a_normal_unless_they_are_taken_for_symmetric() {
    let shelf = Shelf { coordinate: 0, location: 0.7, scale: 1.5 };
    for is_biased in [false, true] {
        let target = WithGradient::new(1, move |x, gradient| {
            let weight = ((x[0] - shelf.location) / shelf.scale).powi(2).ln_1p();
            standard_normal(x, gradient) - f64::from(is_biased) * weight
        });
        let (metric, setup) =
            (Metric::diagonal(vec![1.0]), Setup { shelf: Some(shelf), ..Setup::default() });
        let errors = departure(target, IDENTITY, tuning(&metric, 1e-9, false), setup).0;
        assert_eq!(errors > MOST_ERRORS, is_biased, "{errors}");
    }
}

fn with(sampler: Sampler) -> Setup {
    Setup { sampler, ..Setup::default() }
}

#[test]
fn metropolis_and_hmc_keep_a_correlated_normal_and_a_funnel() {
    let metric = Metric::corrected(vec![0.5, 1.0, 0.7], &[(&[0.6, 0.8, 0.0], 2.0)]);
    for sampler in [Sampler::Metropolis, Sampler::Hmc] {
        let tuning = tuning(&metric, 0.6, false);
        let target = WithGradient::new(3, |x, gradient| autoregression(0.8, x, gradient));
        let (errors, _) = departure(target, AUTOREGRESSION, tuning, with(sampler));
        assert!(errors < MOST_ERRORS, "{sampler:?}: {errors}");
        let (errors, _) = departure(WithGradient::new(3, funnel), FUNNEL, tuning, with(sampler));
        assert!(errors < MOST_ERRORS, "{sampler:?}: {errors}");
    }
}

/// The steps are so long that many cannot be solved.
#[test]
fn riemannian_steps_keep_a_funnel() {
    let metric = Metric::corrected(vec![2.0, 1.5], &[(&[0.6, 0.8], 1.5)]);
    let tuning = Tuning { steps: 2, ..tuning(&metric, 0.6, false) };
    let (errors, unsolved) = departure(CurvedFunnel(2), FUNNEL, tuning, with(Sampler::Riemannian));
    assert!(errors < MOST_ERRORS && unsolved > 0.05, "{errors}, {unsolved}");
}
