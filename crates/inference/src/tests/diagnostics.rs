//! The diagnostics, against ArviZ 0.23.4 on the same numbers.

use crate::diagnostics::{Summariser, Summary, e_bfmi};

/// Four autoregressive chains driven by the MINSTD generator; chain `c` is moved by `c * shift`.
fn chains(length: usize, rho: f64, shift: f64) -> Vec<Vec<f64>> {
    let mut state = 1u64;
    let chain = |c: i32| {
        let mut x = 0.0;
        let draw = |_| {
            state = state * 48271 % 2_147_483_647;
            x = rho * x + state as f64 / 2_147_483_647.0 - 0.5;
            x + shift * f64::from(c)
        };
        (0..length).map(draw).collect()
    };
    (0..4).map(chain).collect()
}

fn summarise(chains: &[impl AsRef<[f64]>]) -> Summary {
    Summariser::new(&[0.05, 0.5]).summarise(chains)
}

/// Compares the standard deviation, MCSE, 5% quantile, bulk and tail ESS and R-hat.
#[track_caller]
fn expect(chains: &[Vec<f64>], expected: [f64; 6]) {
    let s = summarise(chains);
    for (got, expected) in
        [s.sd, s.mcse, s.quantiles[0], s.ess_bulk, s.ess_tail, s.rhat].into_iter().zip(expected)
    {
        assert!((got / expected - 1.0).abs() < 1e-8, "{got} for {expected} in {s:?}");
    }
}

#[test]
fn correlated_chains() {
    let expected =
        [0.3968397361, 0.01461201814, -0.6318245829, 731.8380356, 1326.186455, 1.008941859];
    expect(&chains(1000, 0.7, 0.0), expected);
}

#[test]
fn antithetic_chains_of_odd_length() {
    let expected =
        [0.3449117035, 0.004244907175, -0.5499812407, 6602.059991, 1796.304793, 1.002397861];
    expect(&chains(501, -0.5, 0.0), expected);
}

#[test]
fn chains_that_disagree() {
    let expected =
        [0.3785551263, 0.1114924529, -0.3338257842, 11.56423748, 60.12783902, 1.274332782];
    expect(&chains(200, 0.3, 0.2), expected);
}

#[test]
fn chains_with_ties() {
    let mut chains = chains(400, 0.5, 0.0);
    chains.iter_mut().flatten().for_each(|x| *x = (*x * 4.0).round());
    expect(&chains, [1.365727733, 0.05777190738, -2.0, 556.0955716, 861.2560589, 1.002038169]);
}

#[test]
fn chains_with_a_long_memory() {
    expect(
        &chains(5000, 0.999, 0.0),
        [6.195266372, 2.178487981, -10.80943989, 8.636855483, 13.69558435, 1.437123678],
    );
}

#[test]
fn undefined_statistics_are_nan() {
    let constant = summarise(&[[0.1; 10]; 2]);
    assert!(constant.constant && constant.rhat.is_nan() && constant.ess_bulk.is_nan());
    assert_eq!((constant.mean, constant.sd), (0.1, 0.0));
    assert!(summarise(&[[1.0, f64::NAN, 2.0, 3.0]]).quantiles[1].is_nan());
    assert!(summarise(&[[0.0; 0]]).mean.is_nan());
    let short = summarise(&[[1.0, 2.0, 6.0]]);
    assert!(short.mean == 3.0 && short.quantiles[1] == 2.0 && short.rhat.is_nan());
}

#[test]
fn a_chain_that_never_moved_is_named() {
    let mut chains = chains(100, 0.0, 0.0);
    chains[2].fill(0.0);
    let summary = summarise(&chains);
    assert!(summary.still_chains == [2] && summary.rhat > 1.1, "{summary:?}");
}

#[test]
fn e_bfmi_is_the_squared_jumps_over_the_squared_deviations() {
    assert!((e_bfmi(&[1.0, 3.0, 2.0, 6.0]) - 21.0 / 14.0).abs() < 1e-15);
}

/// Chains of standard normal draws with this autocorrelation, each draw passed through `f`.
fn transformed(seed: u64, rho: f64, f: fn(f64) -> f64) -> Vec<Vec<f64>> {
    let mut state = 1 + 7919 * seed;
    let mut uniform = || {
        state = state * 48271 % 2_147_483_647;
        state as f64 / 2_147_483_647.0
    };
    let mut x = 0.0;
    let mut draw = |_| {
        let normal = (-2.0 * uniform().ln()).sqrt() * (std::f64::consts::TAU * uniform()).cos();
        x = rho * x + (1.0 - rho * rho).sqrt() * normal;
        f(x)
    };
    (0..4).map(|_| (0..1000).map(&mut draw).collect()).collect()
}

/// The chance that a standard normal exceeds `z`.
fn survival(z: f64) -> f64 {
    0.5 * libm::erfc(z / std::f64::consts::SQRT_2)
}

/// In how many of 40 runs, half of them strongly autocorrelated, a quantity is called heavy-tailed.
fn called_heavy(f: fn(f64) -> f64) -> usize {
    let chains = |seed: u64| transformed(seed, [0.0, 0.8][seed as usize % 2], f);
    (0..40).filter(|&seed| summarise(&chains(seed)).heavy_tailed).count()
}

#[test]
fn either_tail_may_be_too_heavy_at_any_scale() {
    assert_eq!(called_heavy(|z| (3.0 * z).exp()), 40);
    assert_eq!(called_heavy(|z| -1e170 / survival(z)), 40);
    assert_eq!(called_heavy(|z| 1e-170 / survival(z)), 40);
}

#[test]
fn light_discrete_and_saturating_tails_are_not_heavy() {
    assert_eq!(called_heavy(|z| z), 0);
    assert_eq!(called_heavy(|z| -survival(z).ln()), 0);
    assert_eq!(called_heavy(|z| (0.7 * z).exp()), 0);
    assert_eq!(called_heavy(|z| (3.0 * z).exp().round()), 0);
    assert_eq!(called_heavy(|z| 0.5 * f64::from(z > 3.0)), 0);
    assert_eq!(called_heavy(|z| 1.0 / (1.0 + (10.0 - 5.0 * z).exp())), 0);
}

#[test]
fn statistics_scale_with_draws_whose_squares_are_out_of_range() {
    let plain = chains(1000, 0.7, 0.0);
    let s = summarise(&plain);
    for scale in [1e-300, 1e-170, 1e170, 1e307] {
        let mut scaled = plain.clone();
        scaled.iter_mut().flatten().for_each(|x| *x *= scale);
        let [sd, mcse, quantile] = [s.sd, s.mcse, s.quantiles[0]].map(|x| x * scale);
        expect(&scaled, [sd, mcse, quantile, s.ess_bulk, s.ess_tail, s.rhat]);
    }
}

#[test]
fn estimates_are_those_of_the_whole_summary() {
    for chains in [chains(501, 0.7, 0.1), transformed(1, 0.8, |z| (3.0 * z).exp())] {
        let (whole, some) = (summarise(&chains), Summariser::new(&[0.05, 0.5]).estimate(&chains));
        let Summary { ess_bulk, ess_tail, rhat, .. } = whole;
        assert_eq!(Summary { ess_bulk, ess_tail, rhat, ..some }, whole);
    }
}
