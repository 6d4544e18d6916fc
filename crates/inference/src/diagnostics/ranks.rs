//! Quantiles and normal scores, all from one sort.

use std::f64::consts::{PI, SQRT_2};
use std::hint::select_unpredictable;

/// The place of a draw that splitting leaves out: the middle one of a chain of odd length.
const LEFT_OUT: usize = usize::MAX;

#[derive(Clone, Debug, Default)]
pub(super) struct Ranks {
    /// Each draw with its place among the split chains, in ascending order.
    sorted: Vec<(f64, usize)>,
    ranked: Vec<(f64, usize)>,
    keys: Vec<u64>,
    /// The normal score of each whole and half rank; ties share their mean rank.
    scores: Vec<f64>,
}

impl Ranks {
    /// Sorts chains of `length` draws that lie end to end. None may be NaN.
    pub fn sort(&mut self, draws: &[f64], length: usize) {
        let half = length / 2;
        self.ranked.clear();
        for (chain, draws) in draws.chunks_exact(length).enumerate() {
            let place = |i: usize| match i {
                _ if i < half => 2 * half * chain + i,
                _ if i >= length - half => 2 * half * chain + i - length % 2,
                _ => LEFT_OUT,
            };
            self.ranked.extend(draws.iter().enumerate().map(|(i, &x)| (x, place(i))));
        }
        // Integers sort twice as fast as pairs, so each draw's index takes the place of its last
        // bits. Draws that differ only in those are put in order afterwards.
        let last_bits = draws.len().next_power_of_two() as u64 - 1;
        let first_bits = |x: f64| ordered_bits(x) & !last_bits;
        self.keys.clear();
        self.keys.extend(draws.iter().enumerate().map(|(at, &x)| first_bits(x) | at as u64));
        self.keys.sort_unstable();
        self.sorted.clear();
        self.sorted.extend(self.keys.iter().map(|key| self.ranked[(key & last_bits) as usize]));
        if !self.sorted.is_sorted_by(|a, b| a.0 <= b.0) {
            let alike = self.sorted.chunk_by_mut(|a, b| first_bits(a.0) == first_bits(b.0));
            alike.for_each(|alike| alike.sort_unstable_by(|a, b| a.0.total_cmp(&b.0)));
        }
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
        self.ranked.clone_from(&self.sorted);
        self.score(out);
    }

    /// The same for each draw's distance from the median of the split chains, as in ArviZ.
    pub fn folded_normal_scores(&mut self, out: &mut [f64]) {
        let mut split =
            self.sorted.iter().filter(|draw| draw.1 != LEFT_OUT).skip(out.len() / 2 - 1);
        let [below, above] = [(); 2].map(|()| split.next().map_or(f64::NAN, |draw| draw.0));
        let median = below.midpoint(above);
        self.ranked.resize(self.sorted.len(), (0.0, LEFT_OUT));
        // The farthest of the remaining draws is always at one end. Which end is too random to
        // branch on.
        let (mut low, mut high) = (0, self.sorted.len() - 1);
        for farthest in self.ranked.iter_mut().rev() {
            let is_low = median - self.sorted[low].0 > self.sorted[high].0 - median;
            let (x, place) = self.sorted[select_unpredictable(is_low, low, high)];
            *farthest = ((x - median).abs(), place);
            (low, high) = (low + usize::from(is_low), high.wrapping_sub(usize::from(!is_low)));
        }
        self.score(out);
    }

    fn score(&mut self, out: &mut [f64]) {
        if self.ranked.len() > out.len() {
            self.ranked.retain(|draw| draw.1 != LEFT_OUT);
        }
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

/// An integer that is in the same order as the number.
fn ordered_bits(x: f64) -> u64 {
    let bits = x.to_bits();
    bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | 1 << 63)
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_order_is_that_of_a_plain_sort() {
        let near_one = (0..500).map(|i| 1.0 + f64::from(i * 37 % 101) * f64::EPSILON);
        let mut draws: Vec<f64> = near_one.flat_map(|x| [x, -x, x.ln()]).collect();
        draws.extend([f64::INFINITY, -0.0, f64::NEG_INFINITY, 1e-320]);
        let mut ranks = super::Ranks::default();
        ranks.sort(&draws, draws.len() / 2);
        assert!(ranks.sorted.iter().all(|&(x, place)| draws[place] == x));
        draws.sort_by(f64::total_cmp);
        assert_eq!(ranks.ascending().collect::<Vec<_>>(), draws);
    }
}
