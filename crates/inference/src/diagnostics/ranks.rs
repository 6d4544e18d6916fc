//! Quantiles and normal scores, all from one sort.

use std::f64::consts::{PI, SQRT_2};

/// The place of a draw that splitting leaves out: the middle one of a chain of odd length.
const LEFT_OUT: usize = usize::MAX;

#[derive(Clone, Debug, Default)]
pub(super) struct Ranks {
    /// Each draw with its place among the split chains, in ascending order.
    sorted: Vec<(f64, usize)>,
    ranked: Vec<(f64, usize)>,
    /// The normal score of each whole and half rank; ties share their mean rank.
    scores: Vec<f64>,
}

impl Ranks {
    /// Sorts chains of `length` draws that lie end to end. None may be NaN.
    pub fn sort(&mut self, draws: &[f64], length: usize) {
        let half = length / 2;
        self.sorted.clear();
        for (chain, draws) in draws.chunks_exact(length).enumerate() {
            let place = |i: usize| match i {
                _ if i < half => 2 * half * chain + i,
                _ if i >= length - half => 2 * half * chain + i - length % 2,
                _ => LEFT_OUT,
            };
            self.sorted.extend(draws.iter().enumerate().map(|(i, &x)| (x, place(i))));
        }
        self.sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    }

    pub fn ascending(&self) -> impl DoubleEndedIterator<Item = f64> + ExactSizeIterator + Clone {
        self.sorted.iter().map(|draw| draw.0)
    }

    pub fn quantile(&self, probability: f64) -> f64 {
        let at = probability.clamp(0.0, 1.0) * (self.sorted.len() - 1) as f64;
        let (low, high) = (self.sorted[at.floor() as usize].0, self.sorted[at.ceil() as usize].0);
        if low == high || low.is_infinite() { low } else { low + at.fract() * (high - low) }
    }

    /// Writes the normal score of each draw's rank, in the order of the split chains.
    pub fn normal_scores(&mut self, out: &mut [f64]) {
        self.ranked.clear();
        self.ranked.extend(self.sorted.iter().filter(|draw| draw.1 != LEFT_OUT));
        self.score(out);
    }

    /// The same for each draw's distance from the median.
    pub fn folded_normal_scores(&mut self, out: &mut [f64]) {
        let median = self.quantile(0.5);
        self.ranked.clear();
        // The farthest of the remaining draws is always at one end.
        let mut rest = &self.sorted[..];
        while let (Some(low), Some(high)) = (rest.first(), rest.last()) {
            let (draw, others) = if median - low.0 > high.0 - median {
                (low, &rest[1..])
            } else {
                (high, &rest[..rest.len() - 1])
            };
            if draw.1 != LEFT_OUT {
                self.ranked.push(((draw.0 - median).abs(), draw.1));
            }
            rest = others;
        }
        self.ranked.reverse();
        self.score(out);
    }

    fn score(&mut self, out: &mut [f64]) {
        let count = self.ranked.len();
        if self.scores.len() != 2 * count - 1 {
            self.scores = vec![f64::NAN; 2 * count - 1];
        }
        let mut below = 0;
        for ties in self.ranked.chunk_by(|a, b| a.0 == b.0) {
            let half_ranks = 2 * below + ties.len() - 1;
            let score = &mut self.scores[half_ranks];
            if score.is_nan() {
                *score = normal_quantile((0.5 * half_ranks as f64 + 0.625) / (count as f64 + 0.25));
            }
            ties.iter().for_each(|draw| out[draw.1] = *score);
            below += ties.len();
        }
    }
}

/// Abramowitz and Stegun's approximation 26.2.22, polished by Halley's method.
pub(super) fn normal_quantile(probability: f64) -> f64 {
    let tail = probability.min(1.0 - probability);
    let t = (-2.0 * tail.ln()).sqrt();
    let mut x = (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t)) - t;
    for _ in 0..2 {
        let newton =
            (0.5 * libm::erfc(-x / SQRT_2) - tail) * (2.0 * PI).sqrt() * (0.5 * x * x).exp();
        x -= newton / (1.0 + 0.5 * x * newton);
    }
    if probability < 0.5 { x } else { -x }
}
