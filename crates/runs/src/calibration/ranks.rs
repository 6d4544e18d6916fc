//! Whether ranks are uniform.
//!
//! The number of ranks below each twentieth of their range is binomial. The least of those two-sided
//! tail probabilities, times the number of such tests in all, bounds the chance of so uneven a result.

use super::{CalibrationRow, Recovery};

/// How many draws of each fit the truth is ranked among. They are far enough apart to be independent.
pub(super) const DRAWS: usize = 99;
const CUTS: usize = 19;

fn quantile(values: &mut [f64], probability: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(probability * (values.len() - 1) as f64).round() as usize]
}

/// The width of the 90% interval.
pub(super) fn width(values: &mut [f64]) -> f64 {
    quantile(values, 0.95) - quantile(values, 0.05)
}

/// Twice the lesser tail of a binomial, from `count` outward.
fn two_sided(count: usize, trials: usize, chance: f64) -> f64 {
    let (mut log_mass, mut tails) = (trials as f64 * (-chance).ln_1p(), [0.0; 2]);
    for k in 0..=trials {
        tails[0] += if k <= count { log_mass.exp() } else { 0.0 };
        tails[1] += if k >= count { log_mass.exp() } else { 0.0 };
        log_mass += ((trials - k) as f64 / (k + 1) as f64 * chance / (1.0 - chance)).ln();
    }
    2.0 * tails[0].min(tails[1])
}

fn unevenness(ranks: &[usize]) -> f64 {
    let tail = |cut: usize| {
        let below = ranks.iter().filter(|&&rank| rank * (CUTS + 1) < cut * (DRAWS + 1)).count();
        two_sided(below, ranks.len(), cut as f64 / (CUTS + 1) as f64)
    };
    CUTS as f64 * (1..=CUTS).map(tail).fold(1.0, f64::min)
}

/// A row for each quantity that varies under the prior.
pub(super) fn rows(names: impl Iterator<Item = String>, fits: &[Recovery]) -> Vec<CalibrationRow> {
    let row = |(at, name): (usize, String)| {
        let own = || fits.iter().map(|fit| fit.quantities[at]);
        let ranks: Vec<usize> = own().map(|one| one.rank).collect();
        let cover = |outside: usize| {
            ranks.iter().filter(|rank| (outside..=DRAWS - outside).contains(rank)).count() as f64
                / ranks.len() as f64
        };
        let mut truths = Vec::from_iter(own().map(|one| one.truth));
        let prior = width(&mut truths);
        let posterior = quantile(&mut Vec::from_iter(own().map(|one| one.width)), 0.5);
        // The log density has another scale for each data set.
        let width = if at == 0 { f64::NAN } else { posterior / prior };
        let (cover_50, cover_90, p) = (cover(25), cover(5), unevenness(&ranks));
        let varies = at == 0 || prior > 1e-12 * truths[0].abs();
        varies.then_some(CalibrationRow { name, ranks, cover_50, cover_90, width, p })
    };
    let mut rows: Vec<CalibrationRow> = names.enumerate().filter_map(row).collect();
    let count = rows.len() as f64;
    rows.iter_mut().for_each(|row| row.p = (row.p * count).min(1.0));
    rows
}

#[test]
fn tails_are_those_of_the_binomial() {
    assert!((two_sided(1, 10, 0.5) - 22.0 / 1024.0).abs() < 1e-14);
    assert!((two_sided(3, 3, 0.1) - 0.002).abs() < 1e-14);
    let even: Vec<usize> = (0..200).map(|at| at / 2).collect();
    assert!(unevenness(&even) > 1.0);
    assert!(unevenness(&Vec::from_iter(even.iter().map(|rank| 25 + rank / 2))) < 1e-9);
}
