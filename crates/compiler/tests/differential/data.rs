//! Simulated data for the random programs, often of a kind that is hard on an optimiser.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

#[rustfmt::skip]
pub const VARIABLES: &[(&str, &str)] = &[
    ("N", "int"), ("K", "int"), ("J", "int"), ("X", "matrix[N, K]"), ("M", "matrix[K, K]"),
    ("x", "vector[N]"), ("y", "vector[N]"), ("z", "vector[N]"), ("w", "vector[N]"), ("q", "vector[N]"),
    ("x_far", "vector[N]"), ("y_far", "vector[N]"), ("dK", "vector[K]"), ("dJ", "vector[J]"),
    ("g", "array[N] int"), ("h", "array[N] int"), ("back", "array[N] int"), ("turn", "array[K] int"),
    ("hit", "array[N] int"), ("count", "array[N] int"), ("trials", "array[N] int"), ("tally", "array[K] int"),
];

pub struct Dataset<'a> {
    rng: &'a mut Xoshiro256PlusPlus,
    /// Whether columns have few distinct values, so that rows repeat.
    coarse: bool,
    reckless: bool,
}

impl<'a> Dataset<'a> {
    /// A value for each of [`VARIABLES`]. Reckless data has some infinities and NaN.
    pub fn draw(rng: &'a mut Xoshiro256PlusPlus, reckless: bool) -> Value {
        // Around the widths of the kernels, and the counts at which optimisations begin.
        let n = *[1, 2, 3, 4, 5, 7, 8, 9, 12, 17, 24, 35, 67].choose(rng).unwrap();
        let k = *[2, 2, 2, 3, 3, 4, 5].choose(rng).unwrap();
        let j = *[1, 2, 2, 3, 3, 5, 9].choose(rng).unwrap();
        let mut data = Self { coarse: rng.random_bool(0.4), rng, reckless };
        let x = data.column(n);
        let z = data.beside(&x);
        let mut design = vec![data.column(n)];
        (1..k).for_each(|i| design.push(data.beside(&design[i - 1])));
        let design: Vec<_> =
            (0..n).map(|i| numbers(design.iter().map(|column| column[i]))).collect();
        let square: Vec<_> = (0..k).map(|_| numbers(data.column(k))).collect();
        let mut groups = data.ints(n, 1, j);
        if data.rng.random_bool(0.5) {
            groups.sort();
        }
        let count = data.ints(n, 0, 5);
        let trials: Vec<_> = count.iter().zip(data.ints(n, 0, 3)).map(|(a, b)| a + b).collect();
        let mut mapped = |n, f: fn(f64) -> f64| numbers(data.column(n).into_iter().map(f));
        json!({
            "N": n, "K": k, "J": j, "X": design, "M": square, "x": numbers(x), "z": numbers(z),
            "y": mapped(n, |y| y), "w": mapped(n, f64::exp), "q": mapped(n, |x| 0.5 + x / 4.0),
            "x_far": mapped(n, |x| 1e8 + x), "y_far": mapped(n, |y| 1e8 + y),
            "dK": mapped(k, |x| x), "dJ": mapped(j, |x| x),
            "g": groups, "h": data.ints(n, 1, k), "back": (1..=n).rev().collect::<Vec<_>>(),
            "turn": (1..=k).map(|i| i % k + 1).collect::<Vec<_>>(),
            "hit": data.ints(n, 0, 1), "count": count, "trials": trials, "tally": data.ints(k, 0, 4),
        })
    }

    fn ints(&mut self, n: usize, low: usize, high: usize) -> Vec<usize> {
        (0..n).map(|_| self.rng.random_range(low..=high)).collect()
    }

    fn column(&mut self, n: usize) -> Vec<f64> {
        let style = self.rng.random_range(0..16);
        let mut cell = || match style {
            0 => 0.0,
            1 => 1.0,
            2 | 3 if self.rng.random_bool(0.7) => 0.0,
            4 if self.coarse => *[-1.0, 1.0].choose(self.rng).unwrap(),
            _ if self.coarse => f64::from(self.rng.random_range(0..2)),
            _ => self.rng.random_range(-1.5..1.5),
        };
        let mut column: Vec<f64> = (0..n).map(|_| cell()).collect();
        if self.reckless && self.rng.random_bool(0.05) {
            column[self.rng.random_range(0..n)] =
                *[f64::INFINITY, f64::NEG_INFINITY, f64::NAN].choose(self.rng).unwrap();
        }
        column
    }

    /// A predictor that is sometimes collinear with `other`, or nearly so.
    fn beside(&mut self, other: &[f64]) -> Vec<f64> {
        let column = self.column(other.len());
        match [0.0, 1e-9, 1e-5].get(self.rng.random_range(0..10)) {
            Some(gap) => other.iter().zip(column).map(|(a, b)| a + gap * b).collect(),
            None => column,
        }
    }
}

fn numbers(all: impl IntoIterator<Item = f64>) -> Value {
    let number = |x: f64| match x {
        f64::INFINITY => json!("Inf"),
        f64::NEG_INFINITY => json!("-Inf"),
        _ if x.is_nan() => json!("NaN"),
        _ => json!(x),
    };
    all.into_iter().map(number).collect()
}
