//! One column's density, trace and ranks, chain by chain.

use std::ops::RangeInclusive;

use hmcc_common::words::grouped;
use maud::{Markup, html};

use super::{SKEW, captioned};
use crate::plot::axis::Axis;
use crate::plot::figure::{Figure, Pen, Point};
use crate::plot::percent;
use crate::plot::sample::{Sample, tallest};

const CARD: Point = [320.0, 180.0];
const WIDE: Point = [420.0, 170.0];
/// A trace has this many bins at most, and shows the lowest and highest draw of each.
const BINS: usize = 200;
const RANK_BINS: usize = 20;

/// A chain that is drawn.
pub(super) struct Chain {
    /// Its place among the summary's chains.
    pub index: usize,
    pub number: usize,
    pub colour: &'static str,
}

/// A histogram of a chain's ranks among all draws, as multiples of an even share. Tied draws are
/// spread over all their ranks, so that a discrete quantity that mixes well is level too.
pub(super) fn rank_shares(pooled: &Sample, chain: &[f64]) -> [f64; RANK_BINS] {
    let (own, mut bins) = (Sample::new(chain), [0.0; RANK_BINS]);
    let scale = RANK_BINS as f64 / pooled.values().len() as f64;
    for tied in own.values().chunk_by(|a, b| a == b) {
        let [low, high] = pooled.ranks(tied[0]).map(|rank| rank as f64 * scale);
        let share = (tied.len() * RANK_BINS) as f64 / own.values().len() as f64;
        for (bin, count) in bins.iter_mut().enumerate().take(high as usize + 1).skip(low as usize) {
            let overlap = high.min(bin as f64 + 1.0) - low.max(bin as f64);
            *count += share * overlap / (high - low);
        }
    }
    bins
}

/// The lowest and the highest draw of each bin, in the order in which they came.
fn envelope(chain: &[f64]) -> Vec<Point> {
    let bin_width = chain.len().div_ceil(BINS).max(1);
    let extremes = |(index, draws): (usize, &[f64])| {
        let finite = || (0..draws.len()).filter(|&at| draws[at].is_finite());
        let order = |a: &usize, b: &usize| draws[*a].total_cmp(&draws[*b]);
        let [low, high] =
            [finite().min_by(order), finite().max_by(order)].map(|at| at.unwrap_or(0));
        [low.min(high), low.max(high)].map(|at| [(index * bin_width + at + 1) as f64, draws[at]])
    };
    chain.chunks(bin_width).enumerate().flat_map(extremes).collect()
}

/// One column's draws.
pub(super) struct Plot {
    pub name: String,
    draws: Vec<Vec<f64>>,
    pooled: Sample,
}

impl Plot {
    pub fn new(name: String, draws: Vec<Vec<f64>>) -> Self {
        Self { name, pooled: Sample::new(draws.iter().flatten()), draws }
    }

    pub fn density(&self, chains: &[Chain]) -> Markup {
        let samples = chains.iter().map(|one| (one.colour, Sample::new(&self.draws[one.index])));
        let (figure, marks) = match self.pooled.bars() {
            Some(values) => self.bars(values, samples.collect()),
            None => self.curves(samples.collect()),
        };
        let (beyond, spoilt) = (self.pooled.share_beyond(&figure.x), self.pooled.not_finite);
        let remarks = [
            (beyond > 0.0).then(|| format!("{} beyond the axis", percent(beyond))),
            (spoilt > 0).then(|| format!("without {} NaN or infinite", grouped(spoilt))),
        ];
        let plot = figure.svg(&format!("Density of {}", self.name), marks);
        captioned(&self.name, remarks.into_iter().flatten(), plot)
    }

    fn curves(&self, samples: Vec<(&'static str, Sample)>) -> (Figure, Markup) {
        let x = self.pooled.axis(&self.name, self.pooled.is_skewed(SKEW));
        let pooled = self.pooled.density(&x);
        let curves: Vec<_> = samples.iter().map(|(_, sample)| sample.density(&x)).collect();
        let y = Axis::height("density", tallest(curves.iter().chain([&pooled])));
        let figure = Figure::new(CARD, x, y);
        let marks = html! {
            (figure.area("pooled", &pooled))
            @for (curve, (colour, _)) in curves.into_iter().zip(&samples) {
                (figure.line(colour, curve))
            }
        };
        (figure, marks)
    }

    fn bars(
        &self,
        values: RangeInclusive<i64>,
        samples: Vec<(&'static str, Sample)>,
    ) -> (Figure, Markup) {
        let x = Axis::bars(&self.name, &values);
        let values = || values.clone().map(|value| value as f64);
        let all = samples.iter().map(|(_, sample)| sample).chain([&self.pooled]);
        let top = all.flat_map(|one| values().map(|x| one.share_at(x))).fold(0.0, f64::max);
        let figure = Figure::new(CARD, x, Axis::new("share of draws", [0.0, 1.08 * top]));
        let bar = |x: f64| [[x - 0.45, 0.0], [x + 0.45, self.pooled.share_at(x)]];
        let width = 0.9 / samples.len() as f64;
        let marks = html! {
            (figure.bars("pooled", values().map(bar)))
            @for (index, (colour, sample)) in samples.iter().enumerate() {
                @let left = width * index as f64 - 0.45;
                @let dash = |x| [left, left + width].map(|dx| [x + dx, sample.share_at(x)]);
                g.dashes { (figure.lines(colour, values().map(dash))) }
            }
        };
        (figure, marks)
    }

    pub fn trace(&self, chains: &[Chain], divergences: &[usize]) -> Markup {
        let length = self.draws[0].len();
        let scale = if self.pooled.is_skewed(SKEW) { Axis::log } else { Axis::new };
        let y = scale(&self.name, self.pooled.range()).padded(0.07);
        let figure = Figure::new(WIDE, Axis::new("draw", [0.0, length as f64]).whole(), y);
        let mut divergences = divergences.to_vec();
        divergences.dedup_by_key(|at| *at * BINS / 2 / length);
        let foot = |at: usize| [at as f64 + 1.0, figure.y.at(0.03)];
        let marks = html! {
            g.trace {
                @for one in chains { (figure.line(one.colour, envelope(&self.draws[one.index]))) }
            }
            (figure.marks("divergent", Pen::diamond, divergences.into_iter().map(foot)))
        };
        figure.svg(&format!("Trace of {}", self.name), marks)
    }

    /// A histogram for each chain, one below another.
    pub fn ranks(&self, chains: &[Chain]) -> Markup {
        let shares = chains.iter().map(|one| rank_shares(&self.pooled, &self.draws[one.index]));
        let shares: Vec<_> = shares.collect();
        let even = 0.9 / shares.iter().flatten().copied().fold(1.5, f64::max);
        let floors = || (1..=chains.len()).map(|row| -(row as f64));
        let names = floors().zip(chains).map(|(y, one)| (y + 0.4, one.number.to_string()));
        let y = Axis::new("chain", [-(chains.len() as f64), 0.0]).named(names.collect());
        let figure = Figure::new(WIDE, Axis::new("rank among all draws, %", [0.0, 100.0]), y);
        let bar = |floor: f64, (bin, share): (usize, &f64)| {
            let [left, right] = [0.06, 0.94].map(|x| 100.0 * (bin as f64 + x) / RANK_BINS as f64);
            [[left, floor], [right, floor + even * share]]
        };
        let marks = html! {
            g.ranks {
                @for ((floor, one), shares) in floors().zip(chains).zip(&shares) {
                    (figure.bars(one.colour, shares.iter().enumerate().map(|at| bar(floor, at))))
                }
            }
            (figure.lines("even", floors().map(|y| [[0.0, y + even], [100.0, y + even]])))
        };
        figure.svg(&format!("Ranks of {}", self.name), marks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_level_for_chains_that_agree_however_many_draws_tie() {
        let chain: Vec<f64> = (0..100).map(|draw| f64::from(draw % 7 == 0)).collect();
        let shares = rank_shares(&Sample::new(chain.iter().chain(&chain)), &chain);
        assert!(shares.iter().all(|share| (share - 1.0).abs() < 1e-12), "{shares:?}");
    }

    #[test]
    fn a_chain_below_another_has_the_lower_half_of_the_ranks() {
        let draws: Vec<f64> = (0..86).map(f64::from).collect();
        for (bin, share) in rank_shares(&Sample::new(&draws), &draws[..43]).iter().enumerate() {
            assert!((share - if bin < RANK_BINS / 2 { 2.0 } else { 0.0 }).abs() < 1e-9);
        }
    }

    #[test]
    fn a_long_trace_keeps_a_single_excursion() {
        let mut chain = vec![0.0; 1_000_000];
        (chain[123_456], chain[123_457]) = (9.0, f64::NAN);
        let points = envelope(&chain);
        assert!(points.len() <= 2 * BINS && points.contains(&[123_457.0, 9.0]));
    }
}
