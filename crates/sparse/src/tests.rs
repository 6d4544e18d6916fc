//! The maps of crossed designs, against the quadratic that they must make standard and against differences.

use crate::{Coupling, Design, Effect, Fit, Memory, NormalMap};

const FACTORS: [f64; 3] = [1.0, 0.7, -1.9];
/// The levels of two sets and the observations. They give borders of no, one and several blocks.
const SIZES: [[u32; 3]; 5] = [[7, 5, 16], [9, 1, 9], [31, 6, 150], [40, 7, 280], [29, 19, 500]];

fn number(i: usize) -> f64 {
    (1.7 * (i + 1) as f64).sin()
}

struct Crossed {
    size: usize,
    effects: Vec<Effect>,
    rows: Vec<Vec<(u32, f64)>>,
    fit: Fit,
}

impl Crossed {
    /// Two crossed sets of levels with a factor each, an offset, and a prior on every variable.
    fn new([first, second, observations]: [u32; 3]) -> Self {
        let (size, effect) =
            (first + second, |variable, factor| Effect { variable, factor, scale: 0 });
        let mut effects = vec![effect(size, 0)];
        effects.extend((0..size).map(|i| effect(i, 0)));
        effects.extend((0..size).map(|i| effect(i, 1 + u32::from(i >= first))));
        let observation = |row: u32| {
            let (a, b) = (size + 1 + row % first, size + 1 + first + row % second);
            vec![(0, number(row as usize)), (a, 1.0), (b, 0.5), (1, 0.3)]
        };
        let priors = (1..=size).map(|effect| vec![(effect, 1.0)]);
        let rows = Vec::from_iter((0..observations).map(observation).chain(priors));
        let fit = Fit {
            precisions: (0..rows.len()).map(|row| 1.5 + number(row)).collect(),
            slopes: (0..observations as usize).map(|row| number(3 * row)).collect(),
            means: (0..effects.len()).map(number).collect(),
        };
        Self { size: size as usize, effects, rows, fit }
    }

    fn log_density(&self, u: &[f64]) -> f64 {
        let value =
            |e: Effect| FACTORS[e.factor as usize] * u.get(e.variable as usize).unwrap_or(&1.0);
        let term = |(row, entries): (usize, &Vec<(u32, f64)>)| {
            let sum: f64 =
                entries.iter().map(|&(e, weight)| weight * value(self.effects[e as usize])).sum();
            self.fit.slopes.get(row).unwrap_or(&0.0) * sum
                - 0.5 * self.fit.precisions[row] * sum * sum
        };
        self.rows.iter().enumerate().map(term).sum()
    }

    /// A map with its coefficients loaded, and a point.
    fn map(&self, coupling: Coupling) -> (NormalMap, Memory, Vec<f64>) {
        let design =
            Design::new(self.size, self.effects.clone(), self.rows.clone(), self.fit.slopes.len());
        let places = Vec::from_iter(0..self.size);
        let map = NormalMap::new(&design, coupling, &places, usize::MAX).unwrap();
        assert!(NormalMap::new(&design, coupling, &places, 10).is_none());
        let mut memory = map.memory();
        map.load(&mut memory, &map.coefficients(&design, &self.fit));
        (map, memory, (0..self.size).map(number).collect())
    }
}

/// The log Jacobian and `u`.
fn expanded(map: &NormalMap, memory: &mut Memory, factors: &[f64], z: &[f64]) -> (f64, Vec<f64>) {
    let (log_jacobian, mut u) = (map.factor(memory, factors), z.to_vec());
    map.expand(memory, &mut u);
    (log_jacobian, u)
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
    for crossed in SIZES.map(Crossed::new) {
        let (map, memory, z) = crossed.map(Coupling::Joint);
        let standardised =
            |z: &[f64]| crossed.log_density(&expanded(&map, &mut memory.clone(), &FACTORS, z).1);
        assert_close(&slopes(standardised, &z), &Vec::from_iter(z.iter().map(|z| -z)));
    }
}

#[test]
fn the_gradient_and_the_inverse_belong_to_the_map() {
    for crossed in SIZES.map(Crossed::new) {
        for coupling in [Coupling::Joint, Coupling::Grouped] {
            let (map, fresh, z) = crossed.map(coupling);
            let objective = |u: &[f64]| u.iter().map(|u| (u + 0.3).sin()).sum::<f64>();
            let whole = |factors: &[f64], z: &[f64]| {
                let (log_jacobian, u) = expanded(&map, &mut fresh.clone(), factors, z);
                log_jacobian + objective(&u)
            };
            let (memory, mut of_factors) = (&mut fresh.clone(), [0.0; 3]);
            // An undefined point must leave no trace.
            let mut undefined = expanded(&map, memory, &[f64::NAN; 3], &z).1;
            map.pull_back(memory, &mut undefined);
            map.pull_back_to_factors(memory, &[f64::NAN; 3], &mut of_factors);

            let mut u = expanded(&map, memory, &FACTORS, &z).1;
            let mut gradient = slopes(objective, &u);
            map.pull_back(memory, &mut gradient);
            map.pull_back_to_factors(memory, &FACTORS, &mut of_factors);
            assert_close(&gradient, &slopes(|z| whole(&FACTORS, z), &z));
            assert_close(&of_factors, &slopes(|factors| whole(factors, &z), &FACTORS));
            map.standardise(memory, &mut u);
            assert_close(&u, &z);
        }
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
