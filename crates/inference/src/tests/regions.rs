//! Posteriors with several modes, whose weights are known.

use std::sync::atomic::AtomicBool;

use rand::RngExt;

use super::Fit;
use super::targets::{Funnel, Mixture, normal};
use crate::chain::Chain;
use crate::density::Density;
use crate::evidence::{Posterior, bridge, importance};
use crate::regions::{Atlas, Region, Shape};
use crate::vector::{mean, variance};
use crate::{
    Centring, Discard, Init, Metric, Purpose, Settings, Target, WithGradient, resume, stream,
};

static NEVER: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq)]
enum Bias {
    None,
    DroppedJacobian,
    IgnoredMembership,
}

/// The greatest change in some means over two transitions from exact draws, in standard errors, and
/// the jumps for each draw.
fn departure(
    mut target: impl Target,
    exact: impl Fn(&mut crate::Stream) -> Vec<f64>,
    regions: &[Region],
    draws: usize,
    bias: Bias,
) -> (f64, f64) {
    let (settings, sink) = (Settings::default(), &mut Discard);
    let mut chain = Chain::new(1, &settings, Density::new(&mut target, &NEVER), sink);
    let mut atlas = Atlas::new(regions);
    atlas.drops_jacobian = bias == Bias::DroppedJacobian;
    atlas.ignores_membership = bias == Bias::IgnoredMembership;
    let measures = |x: &[f64]| {
        let (first, last) = (x[0], x[x.len() - 1]);
        [f64::from(first > 0.0), first, first * first, (first * last).atan(), last.cos()]
    };
    let mut changes = [const { Vec::new() }; 5];
    for draw in 0..draws {
        let start = exact(&mut stream(7, 0, draw, Purpose::Start));
        chain.point = chain.density.point_at(start.clone()).unwrap();
        for _ in 0..2 {
            atlas.transition(&mut chain, false).unwrap();
            chain.report.draws += 1;
        }
        let pairs = measures(&chain.point.position).into_iter().zip(measures(&start));
        changes.iter_mut().zip(pairs).for_each(|(all, (end, start))| all.push(end - start));
    }
    let errors = |all: &Vec<f64>| mean(all).abs() / (variance(all) / draws as f64).sqrt();
    let jumps = chain.report.jumps.iter().sum::<usize>() as f64 / draws as f64;
    (changes.iter().map(errors).fold(0.0, f64::max), jumps)
}

#[test]
fn jumps_keep_unequal_and_correlated_modes_and_give_their_weights() {
    for (dimension, draws) in [(1, 5000), (20, 2000), (100, 500)] {
        let target = Mixture::apart(dimension);
        let fit = Fit::new(target.clone(), &Settings { draws: 500, ..Settings::default() });
        let regions = &fit.adaptation().regions;
        assert_eq!(regions.len(), 2, "{dimension}");
        fit.expect(|x| f64::from(x[0] > 0.0), Mixture::WEIGHT, 400.0);

        let test = |bias| departure(target.clone(), |rng| target.draw(rng), regions, draws, bias);
        let (errors, jumps) = test(Bias::None);
        assert!(errors < 4.5 && jumps > 0.5, "{dimension}: {errors}, {jumps}");
        assert!(test(Bias::DroppedJacobian).0 > 4.5, "{dimension}");
    }
}

/// A region with this centre and scale in every coordinate, and a kernel to match.
fn region(dimension: usize, centre: f64, scale: f64, centring: Option<Centring>) -> Region {
    let metric = Metric::diagonal(vec![scale; dimension]);
    let adaptation = crate::Adaptation {
        warps: Vec::new(),
        shelves: Vec::new(),
        ladder: None,
        warmup: 0,
        step_size: 0.8,
        steps: None,
        varies_step_size: false,
        usual_depth: None,
        metric: metric.clone(),
        centring,
        regions: Vec::new(),
        search: Default::default(),
    };
    let (position, deviations) = (vec![centre; dimension], vec![scale; dimension]);
    let shape = Shape { centre: position.clone(), metric };
    Region { position, deviations, most_share: 1.0, exit_rate: 1.0, adaptation, shape }
}

#[test]
fn regions_that_overlap_and_fit_badly_keep_the_target() {
    let target = Mixture { dimension: 1, offset: 1.0 };
    let regions =
        [region(1, 1.3, 0.1, None), region(1, -0.5, 2.0, None), region(1, 0.0, 0.7, None)];
    let test = |bias| departure(target.clone(), |rng| target.draw(rng), &regions, 20_000, bias);
    let (errors, jumps) = test(Bias::None);
    assert!(errors < 4.5 && jumps > 0.5, "{errors}, {jumps}");
    assert!(test(Bias::IgnoredMembership).0 > 4.5);
}

#[test]
fn regions_with_different_centrings_keep_a_funnel() {
    let regions = [region(3, -1.0, 1.5, Some(Centring::non_centred(2))), region(3, 1.0, 2.0, None)];
    let exact = |rng: &mut crate::Stream| {
        let v = 3.0 * normal(rng);
        vec![v, (0.5 * v).exp() * normal(rng), (0.5 * v).exp() * normal(rng)]
    };
    let test = |bias| departure(Funnel::new(&[0.0; 2]), exact, &regions, 5000, bias);
    let (errors, jumps) = test(Bias::None);
    assert!(errors < 4.5 && jumps > 0.2, "{errors}, {jumps}");
    assert!(test(Bias::DroppedJacobian).0 > 4.5);
}

#[test]
fn a_chain_that_runs_apart_finds_the_weights() {
    for first_chain in 1..=4 {
        let settings = Settings { chains: 1, first_chain, ..Settings::default() };
        let fit = Fit::new(Mixture::apart(5), &settings);
        fit.expect(|x| f64::from(x[0] > 0.0), Mixture::WEIGHT, 300.0);
    }
}

/// Two normal modes at -10 and 10; the second has this log weight and standard deviation.
fn two_modes(log_weight: f64, sd: f64) -> impl Target + Clone {
    WithGradient::new(1, move |x, gradient| {
        let (left, right) = (x[0] + 10.0, (x[0] - 10.0) / sd);
        let (a, b) = (-0.5 * left * left, log_weight - sd.ln() - 0.5 * right * right);
        gradient[0] = if a > b { -left } else { -right / sd };
        a.max(b)
    })
}

fn starting_at(points: &[f64]) -> Settings {
    let points = points.iter().map(|&x| vec![Some(x)]).collect();
    Settings { init: Init { points, ..Init::default() }, ..Settings::default() }
}

#[test]
fn a_chain_that_is_started_in_negligible_mass_jumps_out() {
    let fit = Fit::new(two_modes(-25.0, 0.5), &starting_at(&[-10.0, -10.0, 10.0, -10.0]));
    assert!(fit.adaptation().regions.is_empty());
    fit.expect(|x| x[0], -10.0, 400.0);
}

#[test]
fn a_needle_that_a_chain_is_started_in_gets_its_weight() {
    let fit = Fit::new(two_modes(0.0, 1e-6), &starting_at(&[10.0]));
    fit.expect(|x| f64::from(x[0] > 0.0), 0.5, 400.0);
}

#[test]
fn with_no_search_the_chains_stay_where_they_start_and_disagree() {
    let settings = Settings { starts: Some(0), ..starting_at(&[-10.0, 10.0, -10.0, 10.0]) };
    assert!(Fit::new(two_modes(0.0, 1.0), &settings).summary(|x| x[0]).rhat > 1.5);
}

/// The second mode is a thin ring, which no affine map takes to the first.
#[test]
fn regions_that_no_jump_joins_get_a_chain_each_or_are_reported() {
    let target = WithGradient::new(2, |x, gradient| {
        let (blob, radius) = ([x[0] + 30.0, x[1]], (x[0] - 30.0).hypot(x[1]));
        let of_blob = -0.5 * (blob[0] * blob[0] + blob[1] * blob[1]);
        let off_ring = (radius - 10.0) / 0.02;
        let of_ring = -0.5 * off_ring * off_ring;
        let pull = -off_ring / 0.02 / radius;
        let slopes =
            if x[0] < 0.0 { blob.map(|x| -x) } else { [pull * (x[0] - 30.0), pull * x[1]] };
        gradient.copy_from_slice(&slopes);
        if x[0] < 0.0 { of_blob } else { of_ring }
    });
    for seed in 0..3 {
        let fit = Fit::new(target.clone(), &Settings { seed, draws: 200, ..Settings::default() });
        let (search, side) = (&fit.adaptation().search, fit.summary(|x| f64::from(x[0] > 0.0)));
        let share = 10.0 * 0.02 * std::f64::consts::TAU.sqrt();
        let is_right = (side.mean - share / (1.0 + share)).abs() < 4.5 * side.mcse;
        assert!(is_right || side.rhat > 1.1 || search.unreached > 0 || search.is_incomplete);
    }
}

#[test]
fn a_direction_in_which_the_density_never_falls_is_reported() {
    // The logarithm of a positive parameter with a flat prior, whose likelihood levels off.
    #[derive(Clone)]
    struct Improper;
    impl Target for Improper {
        fn dimension(&self) -> usize {
            1
        }
        fn log_density(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, crate::Fault> {
            let bump = 60.0 * (-0.5 * x[0] * x[0]).exp();
            gradient[0] = 1.0 - x[0] * bump;
            Ok(if x[0] < 700.0 { x[0] + bump } else { f64::NEG_INFINITY })
        }
        fn is_logarithmic(&self, _: usize) -> bool {
            true
        }
        fn magnitude(&mut self, x: &[f64]) -> f64 {
            x[0].exp()
        }
    }
    let fit = Fit::new(Improper, &Settings::default());
    assert!(fit.adaptation().search.runaway.as_ref().is_some_and(|x| x[0] > 200.0));
    assert!(fit.summary(|x| x[0]).mean.abs() < 0.1);
}

#[test]
fn jumping_chains_repeat_on_any_threads_and_across_a_stop() {
    let (target, settings) =
        (Mixture::apart(3), |draws, threads| Settings { draws, threads, ..Settings::default() });
    let (whole, mut parts) =
        (Fit::new(target.clone(), &settings(40, 1)), Fit::new(target.clone(), &settings(15, 3)));
    let (adaptation, states) = (parts.adaptation().clone(), parts.report.states.clone());
    let (targets, sinks) = (&mut vec![target; 4], &mut parts.chains);
    let report = resume(&settings(40, 2), &adaptation, &states, targets, sinks, &NEVER).unwrap();
    assert!(whole.total(|chain| chain.jumps.iter().sum()) > 40);
    assert_eq!((parts.chains, report), (whole.chains, whole.report));
}

/// The mixture integrates to one. Leaving out half of one mode's draws must not change that.
#[test]
fn the_evidence_adds_up_the_regions_whatever_their_shares_of_the_draws() {
    let mut target = Mixture::apart(10);
    let fit = Fit::new(target.clone(), &Settings { draws: 1500, ..Settings::default() });
    let rng = &mut stream(1, 0, 0, Purpose::Start);
    let mut thinned = |chain: &crate::Recorder| {
        let kept = chain.positions.iter().filter(|x| x[0] < 0.0 || rng.random());
        kept.cloned().collect()
    };
    let chains = fit.chains.iter().map(&mut thinned).collect();
    let posterior = Posterior { chains, adaptation: fit.adaptation().clone() };
    for estimate in [bridge, importance] {
        let integral = estimate(&mut target, posterior.clone(), 1, &NEVER).unwrap();
        assert!(integral.log_value.abs() < 4.5 * integral.standard_error, "{integral:?}");
        assert!(integral.standard_error < 0.02 && integral.doubts.is_empty(), "{integral:?}");
    }
}
