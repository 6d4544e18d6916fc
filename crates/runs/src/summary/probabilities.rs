//! The probability of each value of an int parameter.

use std::collections::BTreeMap;

use hmcc_common::words::aligned;

use super::rows::Row;

/// The most values of one int that the table lists.
const LISTED: usize = 5;

/// Each value that was drawn, in ascending order, with its share of the draws.
pub(super) fn of_draws(chains: &[Vec<f64>]) -> Vec<(i32, f64)> {
    let mut counts = BTreeMap::<i32, usize>::new();
    let drawn = chains.iter().flatten().filter(|x| x.is_finite());
    drawn.for_each(|&x| *counts.entry(x as i32).or_default() += 1);
    let all = counts.values().sum::<usize>() as f64;
    counts.into_iter().map(|(value, count)| (value, count as f64 / all)).collect()
}

impl Row {
    /// Its `most` likeliest values in ascending order, and the probability of the others, if it has any.
    pub fn likeliest(&self, most: usize) -> (Vec<(i32, f64)>, Option<f64>) {
        let mut values = self.probabilities.clone();
        values.sort_by(|a, b| b.1.total_cmp(&a.1));
        let others = values.drain(most.min(values.len())..).map(|one| one.1).reduce(|a, b| a + b);
        values.sort_by_key(|one| one.0);
        (values, others)
    }
}

/// A line for each int that is printed, if any is.
pub(super) fn table(rows: &[Row]) -> Option<String> {
    let line = |row: &Row| {
        let (values, others) = row.likeliest(LISTED);
        let values = values.into_iter().map(|(value, p)| format!("{value}: {p:.3}"));
        let others = others.map(|p| format!("other: {p:.3}"));
        Vec::from_iter([row.name.clone()].into_iter().chain(values).chain(others))
    };
    let ints = rows.iter().filter(|row| row.printed && !row.probabilities.is_empty());
    let mut lines: Vec<Vec<String>> = ints.map(line).collect();
    let width = lines.iter().map(Vec::len).max()?;
    lines.iter_mut().for_each(|line| line.resize(width, String::new()));
    Some(format!("Probability of each value\n{}", aligned(&lines)))
}
