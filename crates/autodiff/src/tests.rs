//! Random graphs must mean the same on the compiled engine, at every kernel width and with any
//! optimisation off, as on dual numbers.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use nalgebra::DMatrix;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::graph::{Graph, Interval, Real, record, record_at, set_site};
use crate::kernels::tests::run_eight_wide;
use crate::linalg::{exponential, product};
use crate::note::Change;
use crate::settings::{Kernels, Optimisation, Settings};
use crate::special::Special;
use crate::tape::Tape;

const INPUTS: usize = 6;

/// Builds the kinds of thing that models do, from vectors that are reused.
struct Author {
    rng: SmallRng,
    vectors: Vec<Vec<Real>>,
    /// Whether to write operations that can give NaN or infinity, or reject.
    reckless: bool,
}

impl Author {
    fn datum(&mut self) -> f64 {
        match self.rng.random_range(0..400) {
            0 if self.reckless => {
                *[f64::INFINITY, f64::NEG_INFINITY, f64::NAN].choose(&mut self.rng).unwrap()
            }
            0..80 => 0.0,
            80..160 => 1.0,
            _ => self.rng.random_range(-1.5..1.5),
        }
    }

    /// `n` numbers: data, or one node, or nodes in order, or nodes at random.
    fn operand(&mut self, n: usize) -> Vec<Real> {
        let from = self.vectors.choose(&mut self.rng).unwrap().clone();
        match self.rng.random_range(0..7) {
            0 => (0..n).map(|_| self.datum().into()).collect(),
            1 => vec![*from.choose(&mut self.rng).unwrap(); n],
            2 | 3 => (0..n).map(|_| *from.choose(&mut self.rng).unwrap()).collect(),
            _ => from.into_iter().cycle().take(n).collect(),
        }
    }

    fn predictor(&mut self, n: usize, repeats: bool) -> Vec<Real> {
        let (groups, slopes) = (self.operand(3), self.operand(2));
        let mut x = || {
            if repeats {
                f64::from(self.rng.random_range(0..2))
            } else {
                self.rng.random_range(-1.0..1.0)
            }
        };
        (0..n).map(|i| groups[i % 3] + slopes[0] * x() + slopes[1] * x()).collect()
    }

    fn vector(&mut self) -> Vec<Real> {
        let n = *[1, 2, 3, 5, 13, 19, 40, 70].choose(&mut self.rng).unwrap();
        let (a, b, c) = (self.operand(n), self.operand(n), self.operand(n));
        let reckless = self.reckless && self.rng.random_bool(0.3);
        let positive = |x: Real| if reckless { x + 1.0 } else { x.softplus() + 0.3 };
        let bounded = |x: Real| Real::special(Special::Tanh, &[x]);
        let each =
            |f: &dyn Fn(Real, Real, Real) -> Real| (0..n).map(|i| f(a[i], b[i], c[i])).collect();
        match self.rng.random_range(0..27) {
            0 => each(&|a, b, c| a + b - 0.7 * c),
            1 => each(&|a, b, c| bounded(a) * b + c / 3.0),
            2 => each(&|a, b, _| a / positive(b)),
            3 => each(&|a, _, _| positive(a).ln()),
            4 => each(&|a, _, _| (positive(a) - 1.0).ln_1p()),
            5 => each(&|a, b, _| (2.0 * bounded(a).exp()).ln() + positive(b).ln().exp()),
            6 => each(&|a, b, _| {
                (bounded(a) / positive(b).sqrt()).square() + positive(b).sqrt().ln()
            }),
            7 => each(&|a, b, _| positive(a).pow(bounded(b)) + positive(b).recip().ln()),
            8 => each(&|a, b, _| a.ln_add_exp(b) + b.inv_logit()),
            9 => each(&|a, b, c| Real::log_sum_exp(&[a, b, c])),
            10 => each(&|a, b, c| {
                a.greater(0.123).select((a - 0.123).ln() + (a - 0.123).sqrt(), bounded(b) * c)
            }),
            11 => each(&|a, b, _| (a + 0.321).abs() + 0.0 * positive(b).ln() + (b + 1.0 - b)),
            12 => a
                .iter()
                .zip(&b)
                .scan(c[0], |state, (&a, &b)| {
                    Some(std::mem::replace(state, *state * bounded(a) * 0.9 + b))
                })
                .collect(),
            13 => a
                .iter()
                .scan(c[0], |state, &a| {
                    Some(std::mem::replace(state, (*state - 0.4).ln_add_exp(a)))
                })
                .collect(),
            14 => {
                let scale = [Real::ONE, 1.7.into(), positive(c[0]), positive(c[0]).sqrt()]
                    [self.rng.random_range(0..4)];
                let repeats = self.rng.random_bool(0.5);
                let means = self.predictor(2 * n, repeats);
                vec![
                    means
                        .into_iter()
                        .map(|mean| -0.5 * ((self.datum() - mean) / scale).square())
                        .sum::<Real>()
                        / n as f64,
                ]
            }
            15 => {
                let terms = self.predictor(2 * n, true).into_iter();
                vec![
                    terms
                        .map(|eta| if self.rng.random_bool(0.5) { eta } else { -eta }.softplus())
                        .sum::<Real>()
                        / n as f64,
                ]
            }
            16 => vec![
                a.iter().map(|&a| bounded(a) * c[0] + a / positive(b[0])).sum::<Real>() / n as f64,
            ],
            17 => (0..n).map(|i| positive(a[i] + i as f64).ln() * 0.5).collect(),
            18 => {
                let (rows, columns) = (self.rng.random_range(1..30), self.rng.random_range(1..10));
                let left = DMatrix::from_vec(rows, n, self.operand(rows * n)).map(bounded);
                product(&left, &DMatrix::from_vec(n, columns, self.operand(n * columns)))
                    .iter()
                    .map(|&x| x / n as f64)
                    .collect()
            }
            19 if self.reckless => {
                let interval = *[
                    Interval::FINITE,
                    Interval::NUMBER,
                    Interval::POSITIVE,
                    Interval::new(-4.1, 4.1),
                ]
                .choose(&mut self.rng)
                .unwrap();
                a.iter().zip(&b).for_each(|(&a, &b)| (a + positive(b).ln() + 2.0).guard(interval));
                a
            }
            22 => each(&|a, b, _| {
                let special = |function, x| Real::special(function, &[positive(x)]);
                bounded(special(Special::Lgamma, a)) + special(Special::Digamma, b)
            }),
            // The forward algorithm of a hidden Markov model with two or three states.
            23 | 24 => {
                let states = self.rng.random_range(2..4);
                let (mut alpha, moves) = (self.operand(states), self.operand(states * states));
                for t in 0..n {
                    let next = |k: usize| {
                        let paths: Vec<Real> =
                            (0..states).map(|j| alpha[j] + moves[states * k + j]).collect();
                        Real::log_sum_exp(&paths) + [a[t], b[t], positive(c[t]).ln()][k]
                    };
                    alpha = (0..states).map(next).collect();
                }
                alpha.iter().map(|&x| x / n as f64).collect()
            }
            // Exponentials that need unequal numbers of squarings, and some that need others.
            26 => {
                let of = |entries: [Real; 4]| exponential(&DMatrix::from_row_slice(2, 2, &entries));
                let first = |i: usize| {
                    let (a, b, c) = (bounded(a[i]), bounded(b[i]), bounded(c[i]));
                    of([a - 1.0, b * (i % 7) as f64, -b * (i % 5) as f64, c])
                };
                let second = |x: DMatrix<Real>| of([x[0], x[1], x[2], x[3]].map(bounded))[2];
                (0..n)
                    .map(|i| if i % 3 == 2 { second(first(i)) } else { first(i)[i % 4] })
                    .collect()
            }
            21 => each(&|a, b, c| bounded(a).less_equal(1.0) * b + positive(b).less_equal(0.9) * c),
            20 => each(&|a, b, _| (a - 1e5 + 1e5) * bounded(b)),
            _ => self.predictor(n, false),
        }
    }
}

fn is_reckless(seed: u64) -> bool {
    seed.is_multiple_of(3)
}

fn random_function(seed: u64, inputs: &[Real]) -> Real {
    let mut author = Author {
        rng: SmallRng::seed_from_u64(seed),
        vectors: vec![inputs.to_vec()],
        reckless: is_reckless(seed),
    };
    let mut total = Real::ZERO;
    for _ in 0..author.rng.random_range(1..9) {
        set_site(author.rng.random_range(0..6));
        let vector = author.vector();
        let weight = author.rng.random_bool(0.5).then_some(-0.5);
        if author.rng.random_bool(0.7) {
            total += Real::dot(vector.iter().map(|&x| {
                (weight.unwrap_or_else(|| author.rng.random_range(-1.0..1.0)).into(), x)
            }));
        }
        author.vectors.push(vector);
    }
    total
}

/// The value and gradient by dual numbers, or nothing if the point is rejected.
fn by_duals(graph: &Graph, output: Real, point: &[f64]) -> Option<Vec<f64>> {
    let value = graph.evaluate(point, &[output]).ok()?;
    Some([value, graph.dual_gradient(point, output).ok()?].concat())
}

#[track_caller]
fn assert_same(got: Option<Vec<f64>>, want: &Option<Vec<f64>>, seed: u64, case: &str) {
    let case = format!("seed {seed}, {case}");
    let accepted = |answer: &Vec<f64>| answer[0].is_finite();
    let (got, want) = (got.filter(accepted), want.clone().filter(accepted));
    assert_eq!(got.is_some(), want.is_some(), "{case}: {got:?}, expected {want:?}");
    let (got, want) = (got.unwrap_or_default(), want.unwrap_or_default());
    // Where a derivative is infinite, the two directions of differentiation meet their zeros differently.
    let compared = if got.iter().chain(&want).all(|x| x.is_finite()) || !is_reckless(seed) {
        want.len()
    } else {
        1
    };
    let size = want[..compared].iter().fold(1f64, |size, x| size.max(x.abs()));
    let close =
        got.iter().zip(&want[..compared]).all(|(got, want)| (got - want).abs() <= 1e-8 * size);
    assert!(close, "{case}: {got:?}, expected {want:?}");
}

#[test]
fn random_graphs_agree_with_dual_numbers() {
    let all = Settings::default();
    let widths = Kernels::available().into_iter().filter_map(|kernels| all.with_kernels(kernels));
    let widths = widths.flat_map(|settings| {
        let interpreted =
            settings.generates_code().then(|| settings.without(Optimisation::MachineCode));
        [settings].into_iter().chain(interpreted)
    });
    let variants: Vec<Settings> =
        widths.chain(Optimisation::ALL.iter().map(|&one| all.without(one))).collect();
    let (mut accepted, mut rejected, mut changes) = (0, 0, Vec::new());
    for seed in
        0u64..std::env::var("HMCC_RANDOM_GRAPHS").map_or(400, |count| count.parse().unwrap())
    {
        let (graph, output) = record(INPUTS, |inputs| random_function(seed, inputs));
        let mut rng = SmallRng::seed_from_u64(seed);
        let points: Vec<Vec<f64>> =
            (0..3).map(|_| (0..INPUTS).map(|_| rng.random_range(-2.0..2.0)).collect()).collect();
        let answers: Vec<_> = points.iter().map(|point| by_duals(&graph, output, point)).collect();

        for &settings in &variants {
            let tape = Tape::gradient(graph.clone(), output, INPUTS, settings);
            let mut arena = tape.arena();
            for (point, want) in points.iter().zip(&answers) {
                let case = format!("{settings:?}");
                assert_same(
                    tape.run(&mut arena, point).ok().map(<[f64]>::to_vec),
                    want,
                    seed,
                    &case,
                );
                assert_same(run_eight_wide(&tape, point), want, seed, &case);
            }
            changes.extend(tape.notes().iter().map(|note| note.change));
        }
        for (point, want) in points.iter().zip(&answers) {
            if want.as_ref().is_some_and(|want| want[0].is_finite()) {
                let (mut graph, output) = record_at(point, |inputs| random_function(seed, inputs));
                let got =
                    [vec![graph.value(output).unwrap()], graph.recorded_gradient(output)].concat();
                assert_same(Some(got), want, seed, "retraced");
                accepted += 1;
            } else {
                rejected += 1;
            }
        }
    }
    assert!(accepted > 500 && rejected > 30, "{accepted} points accepted and {rejected} rejected");
    assert!(
        [Change::Merged, Change::Collapsed, Change::Batched, Change::Lanes]
            .iter()
            .all(|change| changes.contains(change))
    );
}

#[test]
fn a_recording_survives_a_caught_panic_in_another() {
    let (graph, y) = record(1, |x| {
        let before = x[0].exp();
        let (mut inner, sum) = record(2, |z| z[0] + z[1]);
        let panics = AssertUnwindSafe(|| inner.extend::<()>(|| resume_unwind(Box::new(sum.ln()))));
        let log: Box<Real> = catch_unwind(panics).unwrap_err().downcast().unwrap();
        assert_eq!(inner.evaluate(&[0.25, 0.75], &[sum, *log]), Ok(vec![1.0, 0.0]));
        before + 2.0 * x[0]
    });
    assert_eq!(graph.dual_gradient(&[0.0], y), Ok(vec![3.0]));
    assert!(!Graph::is_recording_for_every_point());
}
