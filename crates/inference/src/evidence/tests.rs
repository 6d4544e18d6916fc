//! Integrals with exact values, and how often their intervals hold them.

use std::f64::consts::TAU;
use std::sync::atomic::AtomicBool;

use super::{Doubt, Integral, Posterior, bridge, importance, uniform};
use crate::{MetricChoice, Recorder, Sampler, Settings, Target, WithGradient, sample};

static NEVER: AtomicBool = AtomicBool::new(false);

fn posterior(target: &(impl Target + Clone), settings: &Settings) -> Posterior {
    let mut targets = vec![target.clone(); settings.chains];
    let mut chains = vec![Recorder::default(); settings.chains];
    let adaptation =
        sample(settings, &mut targets, &mut chains, &NEVER).unwrap().adaptation.unwrap();
    Posterior { chains: chains.into_iter().map(|chain| chain.positions).collect(), adaptation }
}

fn bell() -> impl Target + Clone {
    WithGradient::new(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = -x[0];
        -0.5 * x[0] * x[0]
    })
}

/// The log odds of a beta(0.5, 42) variable: skewed, with one exponential tail.
fn coin() -> impl Target + Clone {
    WithGradient::new(1, |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = 0.5 - 42.5 / (1.0 + (-x[0]).exp());
        0.5 * x[0] - 42.5 * x[0].exp().ln_1p()
    })
}

/// With 200 seeds, a true 95% lies in this range but for one time in a hundred.
#[track_caller]
fn assert_coverage(integrals: &[Integral], exact: f64) {
    assert!(integrals.iter().all(|one| one.doubts.is_empty()));
    let holds = |one: &&Integral| (one.log_value - exact).abs() < 1.96 * one.standard_error;
    let held = integrals.iter().filter(holds).count();
    assert!((180..=198).contains(&held), "{held} of {} intervals hold", integrals.len());
}

fn assert_intervals(mut target: impl Target + Clone, exact: f64, bounds: [f64; 2]) {
    let mut all = [const { Vec::new() }; 3];
    for seed in 1..=200 {
        let run = posterior(&target, &Settings { seed, draws: 250, ..Settings::default() });
        all[0].push(bridge(&mut target, run.clone(), seed, &NEVER).unwrap());
        all[1].push(importance(&mut target, run, seed, &NEVER).unwrap());
        all[2].push(uniform(&mut target, bounds, 1000, seed, &NEVER).unwrap());
    }
    all.iter().for_each(|integrals| assert_coverage(integrals, exact));
}

#[test]
fn intervals_hold_the_integral_of_a_bell() {
    assert_intervals(bell(), 0.5 * TAU.ln(), [-10.0, 10.0]);
}

#[test]
fn intervals_hold_the_integral_of_a_skewed_density() {
    let log_beta = libm::lgamma(0.5) + libm::lgamma(42.0) - libm::lgamma(42.5);
    assert_intervals(coin(), log_beta, [-30.0, 0.0]);
}

#[test]
fn the_bridge_allows_for_autocorrelation() {
    let log_beta = libm::lgamma(0.5) + libm::lgamma(42.0) - libm::lgamma(42.5);
    let estimate = |seed| {
        let sampler = Sampler::Metropolis;
        let mut run =
            posterior(&coin(), &Settings { seed, sampler, draws: 400, ..Settings::default() });
        // Each draw three times over tells no more than it did once.
        for chain in &mut run.chains {
            *chain = chain.iter().flat_map(|draw| [draw; 3]).cloned().collect();
        }
        bridge(&mut coin(), run, seed, &NEVER).unwrap()
    };
    assert_coverage(&(1..=200).map(estimate).collect::<Vec<_>>(), log_beta);
}

#[test]
fn every_form_of_metric_gives_the_same_integral() {
    // Scales from 1 to 12, and a variance of 1 + 12 * 3 along the diagonal of the scaled coordinates.
    let mut target = WithGradient::new(12, |x: &[f64], gradient: &mut [f64]| {
        let z = |i: usize| x[i] / (i + 1) as f64;
        let pull = (0..12).map(z).sum::<f64>() * 3.0 / 37.0;
        (0..12).for_each(|i| gradient[i] = (pull - z(i)) / (i + 1) as f64);
        0.5 * (0..12).map(|i| x[i] * gradient[i]).sum::<f64>()
    });
    let exact = 6.0 * TAU.ln() + libm::lgamma(13.0) + 0.5 * 37f64.ln();
    for metric in
        [MetricChoice::Unit, MetricChoice::Diag, MetricChoice::LowRank, MetricChoice::Dense]
    {
        let run = posterior(&target, &Settings { metric, ..Settings::default() });
        for method in [bridge, importance] {
            let found = method(&mut target, run.clone(), 1, &NEVER).unwrap();
            assert!(found.doubts.is_empty() && found.standard_error < 0.02, "{metric:?} {found:?}");
            assert!((found.log_value - exact).abs() < 4.5 * found.standard_error, "{metric:?}");
        }
    }
}

#[test]
fn a_box_that_is_too_narrow_or_too_wide_is_doubted() {
    let doubts = |bounds| uniform(&mut bell(), bounds, 20_000, 1, &NEVER).unwrap().doubts;
    // A standard normal has 4.55% of its mass beyond two.
    assert!(
        matches!(doubts([-2.0, 2.0])[..], [Doubt::Missed(share)] if (share - 0.0455).abs() < 0.003)
    );
    assert!(matches!(doubts([-1e4, 1e4])[..], [Doubt::FewEffective(_), ..]));
    assert!(doubts([50.0, 60.0]).iter().any(|doubt| matches!(doubt, Doubt::Missed(0.99..))));
}

#[test]
fn a_proposal_that_misses_the_posterior_is_doubted() {
    // A thin ring in the plane of each pair of coordinates.
    let mut rings = WithGradient::new(8, |x: &[f64], gradient: &mut [f64]| {
        let ring = |(x, gradient): (&[f64], &mut [f64])| {
            let miss = (x[0].hypot(x[1]) - 1.0) / 0.02;
            (0..2).for_each(|i| gradient[i] = -miss / 0.02 * x[i] / x[0].hypot(x[1]));
            -0.5 * miss * miss
        };
        x.chunks(2).zip(gradient.chunks_mut(2)).map(ring).sum()
    });
    let run = posterior(&rings, &Settings { draws: 200, ..Settings::default() });
    for method in [bridge, importance] {
        assert!(!method(&mut rings, run.clone(), 1, &NEVER).unwrap().doubts.is_empty());
    }
}
