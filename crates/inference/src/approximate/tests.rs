//! Targets whose answers are known.

use std::sync::atomic::AtomicBool;

use super::{Ascent, Normal, Proposals, Termination, Weights, ascend, pathfinder};
use crate::random::{Purpose, stream};
use crate::{Target, WithGradient};

static NEVER: AtomicBool = AtomicBool::new(false);

/// The means are 300 and -2, the standard deviations 10 and 0.1, and the correlation is 0.6.
const PRECISION: [f64; 4] = [0.01 / 0.64, -0.6 / 0.64, -0.6 / 0.64, 100.0 / 0.64];
const LOG_INTEGRAL: f64 = 1.837_877_066_409_345_5 - 0.223_143_551_314_209_76;

fn correlated() -> impl Target {
    WithGradient::new(2, |x: &[f64], gradient: &mut [f64]| {
        let d = [x[0] - 300.0, x[1] + 2.0];
        (0..2).for_each(|i| gradient[i] = -PRECISION[2 * i] * d[0] - PRECISION[2 * i + 1] * d[1]);
        0.5 * (d[0] * gradient[0] + d[1] * gradient[1])
    })
}

fn fitted(target: &mut impl Target, start: &[f64]) -> super::Fitted {
    let rng = stream(1, 1, 0, Purpose::Proposal);
    pathfinder(target, start, Ascent::default(), (100, &rng), &NEVER).unwrap().unwrap()
}

fn log_ratios(target: &mut impl Target, proposals: &Proposals) -> Vec<f64> {
    let mut gradient = vec![0.0; target.dimension()];
    let ratio =
        |(x, proposal): (Vec<f64>, f64)| target.log_density(&x, &mut gradient).unwrap() - proposal;
    (0..proposals.count()).map(|index| proposals.draw(index)).map(ratio).collect()
}

#[test]
fn the_laplace_approximation_of_a_normal_is_exact() {
    let normal = Normal::laplace(&[300.0, -2.0], &PRECISION.map(|x| -x)).unwrap();
    let proposals =
        Proposals { normals: vec![(1, normal.clone()), (2, normal)], each: 50, seed: 1 };
    let ratios = log_ratios(&mut correlated(), &proposals);
    assert!(ratios.iter().all(|ratio| (ratio - LOG_INTEGRAL).abs() < 1e-10), "{ratios:?}");
    assert!(Normal::laplace(&[0.0; 2], &[-1.0, 2.0, 2.0, -1.0]).is_none());
    assert!(Normal::laplace(&[0.0], &[0.0]).is_none());
}

#[test]
fn pathfinder_finds_a_normal_on_odd_scales() {
    let fitted = fitted(&mut correlated(), &[1.0, 1.0]);
    assert!((fitted.elbo - LOG_INTEGRAL).abs() < 0.1, "{}", fitted.elbo);
    let (position, own) = fitted.normal.draw(&mut stream(2, 1, 0, Purpose::Proposal));
    assert!((fitted.normal.log_density(&position) - own).abs() < 1e-9);
}

#[test]
fn modes_get_their_weights_however_many_paths_end_on_them() {
    let mut target = WithGradient::new(1, |x: &[f64], gradient: &mut [f64]| {
        let [left, right] = [(0.25, -6.0), (0.75, 6.0)]
            .map(|(weight, centre): (f64, f64)| weight * (-0.5 * (x[0] - centre).powi(2)).exp());
        gradient[0] = 6.0 * (right - left) / (left + right) - x[0];
        (left + right).ln()
    });
    let normals = [-9.0, -5.0, -4.0, 8.0].map(|start| fitted(&mut target, &[start]).normal);
    let proposals = Proposals { normals: (1..).zip(normals).collect(), each: 1000, seed: 1 };
    let chosen = Weights::new(log_ratios(&mut target, &proposals)).unwrap().resample(4000, 1);
    let right = chosen.iter().filter(|&&index| proposals.draw(index).0[0] > 0.0).count();
    assert!((right as f64 / 4000.0 - 0.75).abs() < 0.03, "{right}");
}

#[test]
fn a_climb_keeps_to_its_limit_and_arrives_without_one() {
    let end = |iterations| {
        let (ascent, mut path) = (Ascent { iterations, ..Ascent::default() }, Vec::new());
        let visit = |x: &[f64], _| path.push(x[0]);
        (ascend(&mut correlated(), &[1.0, 1.0], ascent, &NEVER, visit).unwrap(), path)
    };
    let (termination, path) = end(2);
    assert_eq!((termination, path.len()), (Termination::Iterations, 3));
    let (termination, path) = end(1000);
    assert!(!matches!(termination, Termination::Iterations | Termination::LineSearch));
    assert!((path[path.len() - 1] - 300.0).abs() < 1e-2);
}
