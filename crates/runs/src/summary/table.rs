//! The summary's table, as text.

use hmcc_common::words::{aligned, grouped, listed, rounded, significant, wrapped};

use super::Summary;
use super::rows::Row;
use super::selection::Show;

const UNDEFINED: &str = "-";

type Line = Vec<String>;

pub(super) fn table(summary: &Summary) -> String {
    let [before, after] = [vec!["", "mean", "mcse", "sd"], vec!["ess_bulk", "ess_tail", "r_hat"]]
        .map(|words| words.into_iter().map(String::from));
    let percents = summary.percents().map(|percent| format!("{percent}%"));
    let mut lines: Vec<Line> = vec![before.chain(percents).chain(after).collect()];
    let is_screenful = summary.options.show == Show::Screenful;
    for rows in summary.rows.chunk_by(|a, b| a.variable == b.variable) {
        let (printed, hidden): (Vec<&Row>, Vec<&Row>) = rows.iter().partition(|row| row.printed);
        lines.extend(printed.iter().map(|row| line(row, &row.quantiles)));
        if is_screenful && !printed.is_empty() && !hidden.is_empty() {
            lines.push(elision(&hidden, lines[0].len()));
        }
    }
    let text = aligned(&lines);
    if is_screenful { text + &omissions(summary) } else { text }
}

/// The variables of which nothing fitted the screen.
fn omissions(summary: &Summary) -> String {
    let absent = summary.layout.ranges().filter(|(variable, all)| {
        variable.kept && !all.is_empty() && summary.selection.printed.count_in(all.clone()) == 0
    });
    let absent: Vec<String> = absent.map(|(variable, _)| variable.name.clone()).collect();
    if absent.is_empty() { String::new() } else { wrapped("Not shown: ", &listed(&absent)) + "\n" }
}

/// A row's numbers as the table writes them, with the usual quantiles.
pub fn cells(row: &Row) -> [String; 9] {
    let line = line(row, &row.statistics.quantiles);
    std::array::from_fn(|at| line[at + 1].clone())
}

fn line(row: &Row, quantiles: &[f64]) -> Line {
    let statistics = &row.statistics;
    let [low, median, high] = [0, 1, 2].map(|at| statistics.quantiles[at]);
    // The quantiles of a heavy-tailed column are all that it has, so its shorter side sets the digits.
    let scale =
        if statistics.heavy_tailed { (median - low).min(high - median) } else { statistics.sd };
    let spread = spread(statistics.mean, scale, [low, high]);
    let numbers = [&[statistics.mean, statistics.mcse, statistics.sd], quantiles].concat();
    let numbers =
        numbers.into_iter().map(|x| if row.fixed { constant(x) } else { number(x, spread) });
    [row.name.clone()].into_iter().chain(numbers).chain(diagnostics(&[row])).collect()
}

/// The line that stands for the `hidden` columns, with their worst diagnostics.
fn elision(hidden: &[&Row], cells: usize) -> Line {
    let mut line = vec![String::new(); cells];
    line[0] = format!("({} more)", grouped(hidden.len()));
    line[cells - 4] = "worst:".to_owned();
    line[cells - 3..].clone_from_slice(&diagnostics(hidden));
    line
}

fn diagnostics(rows: &[&Row]) -> [String; 3] {
    let all = || rows.iter().map(|row| &row.statistics);
    let shown = |x: f64, decimals| {
        if x.is_nan() { UNDEFINED.to_owned() } else { format!("{x:.decimals$}") }
    };
    [
        shown(all().map(|one| one.ess_bulk).fold(f64::NAN, f64::min).floor(), 0),
        shown(all().map(|one| one.ess_tail).fold(f64::NAN, f64::min).floor(), 0),
        shown(all().map(|one| one.rhat).fold(f64::NAN, f64::max), 3),
    ]
}

/// The scale to which a row's numbers are written, given its 5% and 95% quantiles.
pub(crate) fn spread(mean: f64, sd: f64, [low, high]: [f64; 2]) -> f64 {
    // Heavy tails inflate the standard deviation, and would hide the digits of the quantiles.
    let spreads = [sd, (high - low) / 2.0].into_iter().filter(|spread| spread.is_normal());
    spreads.reduce(f64::min).unwrap_or(mean.abs())
}

/// A number that has no spread, to at most six digits.
pub(crate) fn constant(x: f64) -> String {
    if x.is_nan() { UNDEFINED.to_owned() } else { significant(rounded(x, 6) + 0.0, 6, 1e-6..1e9) }
}

/// `x` down to the third significant digit of `spread`.
pub(crate) fn number(x: f64, spread: f64) -> String {
    let magnitude = |x: f64| if x.is_normal() { x.abs().log10().floor() as i32 } else { 0 };
    let decimals = 2 - magnitude(spread);
    match x {
        _ if x.is_nan() => UNDEFINED.to_owned(),
        _ if decimals <= 6 && x.abs() < 1e9 && decimals >= -6 => {
            format!("{x:.*}", decimals.max(0) as usize)
        }
        0.0 => "0".to_owned(),
        _ if (0..4).contains(&magnitude(x)) && decimals > 6 => {
            format!("{x:.*}", decimals.min(12) as usize)
        }
        _ => format!("{x:.*e}", (magnitude(x) + decimals).clamp(1, 12) as usize),
    }
}

#[cfg(test)]
mod tests {
    use super::number;

    #[test]
    fn numbers_keep_the_digits_that_their_spread_warrants() {
        assert_eq!(number(4.41234, 3.3), "4.41");
        assert_eq!(number(-1234.567, 0.05), "-1234.5670");
        assert_eq!(number(25_000.4, 800.0), "25000");
        assert_eq!(number(1.23456e-9, 2e-10), "1.235e-9");
        assert_eq!(number(5.000_000_123, 2e-6), "5.00000012");
        assert_eq!(number(3.21e40, 1e40), "3.21e40");
        assert_eq!(number(f64::NEG_INFINITY, f64::NAN), "-inf");
        assert_eq!(number(f64::NAN, 1.0), "-");
    }
}
