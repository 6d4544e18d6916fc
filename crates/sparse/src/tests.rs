//! The map of a crossed design, against the quadratic that it must make standard and against differences.

use crate::{Coupling, Design, Effect, Fit, NormalMap};

const SIZE: usize = 12;
const FACTORS: [f64; 3] = [1.0, 0.7, -1.9];

fn number(i: usize) -> f64 {
    (1.7 * (i + 1) as f64).sin()
}

type Rows = Vec<Vec<(u32, f64)>>;

/// Two crossed sets of levels with a factor each, an offset, and a prior on every variable.
fn crossed() -> (Vec<Effect>, Rows, Fit) {
    let effect = |variable: usize, factor| Effect { variable: variable as u32, factor, scale: 0 };
    let mut effects = vec![effect(SIZE, 0)];
    effects.extend((0..SIZE).map(|i| effect(i, 0)));
    effects.extend((0..SIZE).map(|i| effect(i, 1 + u32::from(i >= 7))));
    let observation = |row: u32| {
        vec![(0, number(row as usize)), (13 + row % 7, 1.0), (20 + row % 5, 0.5), (1, 0.3)]
    };
    let rows: Rows =
        (0..16).map(observation).chain((1..=12).map(|effect| vec![(effect, 1.0)])).collect();
    let precisions = (0..rows.len()).map(|row| 1.5 + number(row)).collect();
    let fit = Fit {
        precisions,
        slopes: (0..16).map(|row| number(3 * row)).collect(),
        means: (0..25).map(number).collect(),
    };
    (effects, rows, fit)
}

fn log_density(factors: &[f64], u: &[f64]) -> f64 {
    let (effects, rows, fit) = crossed();
    let value = |e: Effect| factors[e.factor as usize] * u.get(e.variable as usize).unwrap_or(&1.0);
    let term = |(row, entries): (usize, &Vec<(u32, f64)>)| {
        let sum: f64 = entries.iter().map(|&(e, weight)| weight * value(effects[e as usize])).sum();
        fit.slopes.get(row).unwrap_or(&0.0) * sum - 0.5 * fit.precisions[row] * sum * sum
    };
    rows.iter().enumerate().map(term).sum()
}

fn map(coupling: Coupling) -> (NormalMap, Vec<f64>) {
    let (effects, rows, fit) = crossed();
    let design = Design::new(SIZE, effects, rows, 16);
    let map = NormalMap::new(&design, coupling, &Vec::from_iter(0..SIZE), usize::MAX).unwrap();
    assert!(NormalMap::new(&design, coupling, &Vec::from_iter(0..SIZE), 10).is_none());
    let coefficients = map.coefficients(&design, &fit);
    (map, coefficients)
}

fn slopes(f: impl Fn(&[f64]) -> f64, at: &[f64]) -> Vec<f64> {
    let moved = |i: usize, by: f64| {
        f(&Vec::from_iter(at.iter().enumerate().map(|(j, x)| x + by * f64::from(i == j))))
    };
    (0..at.len()).map(|i| (moved(i, 1e-5) - moved(i, -1e-5)) / 2e-5).collect()
}

#[track_caller]
fn assert_close(got: &[f64], want: &[f64]) {
    assert!(got.iter().zip(want).all(|(a, b)| (a - b).abs() < 1e-6), "{got:?}, expected {want:?}");
}

#[test]
fn the_joint_map_makes_the_quadratic_a_standard_normal() {
    let ((map, coefficients), z) = (map(Coupling::Joint), Vec::from_iter((0..SIZE).map(number)));
    let standardised = |z: &[f64]| {
        let mut u = z.to_vec();
        let memory = &mut map.memory();
        map.factor(memory, &coefficients, &FACTORS);
        map.expand(memory, &mut u);
        log_density(&FACTORS, &u)
    };
    assert_close(&slopes(standardised, &z), &Vec::from_iter(z.iter().map(|z| -z)));
}

#[test]
fn the_gradient_and_the_inverse_belong_to_the_map() {
    for coupling in [Coupling::Joint, Coupling::Grouped] {
        let ((map, coefficients), z) = (map(coupling), Vec::from_iter((0..SIZE).map(number)));
        let objective = |u: &[f64]| u.iter().map(|u| (u + 0.3).sin()).sum::<f64>();
        let whole = |factors: &[f64], z: &[f64]| {
            let (mut u, memory) = (z.to_vec(), &mut map.memory());
            let log_jacobian = map.factor(memory, &coefficients, factors);
            map.expand(memory, &mut u);
            log_jacobian + objective(&u)
        };
        let (memory, mut u, mut of_factors) = (&mut map.memory(), z.clone(), [0.0; 3]);
        map.factor(memory, &coefficients, &FACTORS);
        map.expand(memory, &mut u);
        let mut gradient = slopes(objective, &u);
        map.pull_back(memory, &mut gradient);
        map.pull_back_to_factors(memory, &coefficients, &FACTORS, &mut of_factors);
        assert_close(&gradient, &slopes(|z| whole(&FACTORS, z), &z));
        assert_close(&of_factors, &slopes(|factors| whole(factors, &z), &FACTORS));
        map.standardise(memory, &mut u);
        assert_close(&u, &z);
    }
}

#[test]
fn variables_that_are_orthogonal_over_known_rows_are_not_joined() {
    let terms = |is_known: bool| {
        let effects =
            Vec::from_iter((0..2).map(|variable| Effect { variable, factor: 0, scale: 0 }));
        let rows = vec![vec![(0, 1.0), (1, 1.0)], vec![(0, 1.0), (1, -1.0)]];
        let mut design = Design::new(2, effects, rows, 0);
        (0..2).filter(|_| is_known).for_each(|row| design.fix_precision(row, 3.0));
        NormalMap::new(&design, Coupling::Joint, &[0, 1], usize::MAX).unwrap().terms()
    };
    assert_eq!([terms(true), terms(false)], [2, 3]);
}
