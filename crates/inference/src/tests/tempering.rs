//! Swaps along a ladder must keep exact draws exact, and warmup must use one where chains disagree.

use std::sync::atomic::AtomicBool;

use rand::RngExt;

use super::Fit;
use super::targets::{normal, standard_normal};
use crate::chain::Chain;
use crate::density::{Density, Point};
use crate::tempering::Reference;
use crate::{
    Discard, Fault, Ladder, Metric, Purpose, Rung, Settings, Stream, Target, WithGradient, resume,
    stream,
};

/// A standard normal. As a planted bias, replicas see it raised to a power.
struct Normal {
    power: f64,
    is_replica: bool,
}

impl Target for Normal {
    fn dimension(&self) -> usize {
        1
    }

    fn log_density(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        Ok(standard_normal(x, gradient) * if self.is_replica { self.power } else { 1.0 })
    }

    fn set_searching(&mut self, is_searching: bool) {
        self.is_replica = is_searching;
    }
}

/// An exact draw between the normal and a Student's t with 3 degrees of freedom about 1, by rejection.
fn tempered_draw(beta: f64, rng: &mut Stream) -> f64 {
    loop {
        let x: f64 = rng.random_range(-20.0..20.0);
        let of_reference = -2.0 * ((x - 1.0).powi(2) / 3.0).ln_1p();
        if rng.random::<f64>().ln() < -0.5 * beta * x * x + (1.0 - beta) * of_reference {
            return x;
        }
    }
}

/// How far the first two moments are off, in standard errors, after swaps with no transition of the chain's own.
fn departure(power: f64) -> f64 {
    const DRAWS: usize = 20_000;
    let rung = |beta| Rung { beta, step_size: 0.8, metric: Metric::diagonal(vec![1.0]) };
    let reference = Reference { locations: vec![1.0], scales: vec![1.0] };
    let ladder = Ladder { reference, rungs: vec![rung(0.1), rung(0.4)] };
    let (settings, never) = (Settings::default(), AtomicBool::new(false));
    let (mut target, mut sink) = (Normal { power, is_replica: false }, Discard);
    let mut chain = Chain::new(1, &settings, Density::new(&mut target, &never), &mut sink);
    let (mut sums, mut moved) = ([0.0; 2], 0);
    let exact = |x: f64| Point { position: vec![x], gradient: vec![-x], log_density: -0.5 * x * x };
    for draw in 0..DRAWS {
        let rng = &mut stream(2, 1, draw, Purpose::Search);
        let start = normal(rng);
        chain.point = exact(start);
        chain.replicas = ladder.rungs.iter().map(|r| exact(tempered_draw(r.beta, rng))).collect();
        for _ in 0..6 {
            ladder.advance(&mut chain).unwrap();
            chain.report.draws += 1;
        }
        let x = chain.point.position[0];
        sums = [sums[0] + x, sums[1] + (x * x - 1.0) / 2f64.sqrt()];
        moved += usize::from(x != start);
    }
    assert!(moved > DRAWS / 2, "{moved}");
    sums[0].abs().max(sums[1].abs()) / (DRAWS as f64).sqrt()
}

#[test]
fn swaps_keep_a_normal_unless_replicas_see_another_density() {
    let [fair, biased] = [1.0, 0.8].map(departure);
    assert!(fair < 4.5 && biased > 4.5, "{fair}, {biased}");
}

/// In each coordinate, half of the mass is a spike on a slab that is a hundred times as wide.
fn spikes() -> impl Target + Clone {
    WithGradient::new(2, |x, gradient| {
        let one = |(x, gradient): (&f64, &mut f64)| {
            let (slab, spike) = (-0.5 * (x - 2.0).powi(2), 100f64.ln() - 5e3 * x * x);
            let total = crate::psis::log_sum_exp(&[slab, spike]);
            *gradient = (2.0 - x) * (slab - total).exp() - 1e4 * x * (spike - total).exp();
            total
        };
        x.iter().zip(gradient).map(one).sum()
    })
}

#[test]
fn spikes_are_tempered_and_go_on_as_one_run() {
    let settings = |seed, draws| Settings { seed, draws, ..Settings::default() };
    let is_tempered =
        |&seed: &u64| Fit::new(spikes(), &settings(seed, 0)).adaptation().ladder.is_some();
    let seed = (0..10).find(is_tempered).expect("some seeds are tempered");
    let whole = Fit::new(spikes(), &settings(seed, 4000));
    whole.expect(|x| x[0] * x[1], 1.0, 400.0);

    let mut parts = Fit::new(spikes(), &settings(seed, 75));
    let (adaptation, never) = (parts.adaptation().clone(), AtomicBool::new(false));
    let (states, targets) = (&parts.report.states, &mut vec![spikes(); 4]);
    resume(&settings(seed, 4000), &adaptation, states, targets, &mut parts.chains, &never).unwrap();
    assert!(parts.chains == whole.chains);
}
