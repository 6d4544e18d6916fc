//! Quantiles and normal scores, all from one sort.

use std::f64::consts::{PI, SQRT_2};
use std::hint::select_unpredictable;

use crate::vector::vectorised;

/// The place of a draw that splitting leaves out: the middle one of a chain of odd length.
const LEFT_OUT: usize = usize::MAX;

/// How many leading bytes of a key are sorted, and the bits that are left for an index.
const SORTED_BYTES: usize = 3;
const INDEX: u64 = u64::MAX >> (8 * SORTED_BYTES);

#[derive(Clone, Debug, Default)]
pub(super) struct Ranks {
    /// Each draw with its place among the split chains, in ascending order.
    sorted: Vec<(f64, usize)>,
    ranked: Vec<(f64, usize)>,
    keys: [Vec<u64>; 2],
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
        // A radix sort orders the draws by their leading bits, each with its index in the others.
        // The few that share those bits are put in order afterwards.
        let [least, most] = extremes(draws);
        let shift = (most - least).leading_zeros().min(u64::BITS - 1);
        let leading = |x: f64| (ordered_bits(x) - least) << shift & !INDEX;
        let [keys, spare] = &mut self.keys;
        keys.clear();
        keys.extend(draws.iter().enumerate().map(|(at, &x)| leading(x) | at as u64));
        radix_sort(keys, spare);
        self.sorted.clear();
        self.sorted.extend(keys.iter().map(|key| self.ranked[(key & INDEX) as usize]));
        let mut at = 1;
        while at < keys.len() {
            if self.sorted[at - 1].0 > self.sorted[at].0 {
                let ours = keys[at] & !INDEX;
                let is_alike = |key: &&u64| **key & !INDEX == ours;
                let start = at - keys[..at].iter().rev().take_while(is_alike).count();
                at += keys[at..].iter().take_while(is_alike).count();
                self.sorted[start..at].sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            }
            at += 1;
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

/// Sorts keys by their leading bytes, from the least significant of those.
fn radix_sort(keys: &mut Vec<u64>, spare: &mut Vec<u64>) {
    let digit = |key: u64, byte: usize| usize::from(key.to_le_bytes()[8 - SORTED_BYTES + byte]);
    let mut counts = [[0_usize; 256]; SORTED_BYTES];
    for &key in keys.iter() {
        (0..SORTED_BYTES).for_each(|byte| counts[byte][digit(key, byte)] += 1);
    }
    spare.resize(keys.len(), 0);
    for (byte, places) in counts.iter_mut().enumerate() {
        if places[digit(keys[0], byte)] == keys.len() {
            continue;
        }
        places.iter_mut().fold(0, |before, place| before + std::mem::replace(place, before));
        let (from, to) = (&keys[..], &mut spare[..]);
        for &key in from {
            let place = &mut places[digit(key, byte)];
            to[*place] = key;
            *place += 1;
        }
        std::mem::swap(keys, spare);
    }
}

vectorised! {
    /// The [`ordered_bits`] of the least draw and of the greatest.
    fn extremes(draws: &[f64]) -> [u64; 2] {
        let (mut least, mut most) = (u64::MAX, 0);
        for &x in draws {
            (least, most) = (least.min(ordered_bits(x)), most.max(ordered_bits(x)));
        }
        [least, most]
    }
}

/// An integer that is in the same order as the number.
#[inline(always)]
fn ordered_bits(x: f64) -> u64 {
    let bits = x.to_bits();
    bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | 1 << 63)
}

/// Abramowitz and Stegun's approximation 26.2.22, polished by Halley's method.
pub fn normal_quantile(probability: f64) -> f64 {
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
        let spread = (0..4000).map(|i| f64::from(i).sin()).collect();
        let counts = (0..300).map(|i| f64::from(i * i % 7)).collect();
        let mut ranks = super::Ranks::default();
        for mut draws in [draws, spread, counts, vec![2.5; 4]] {
            ranks.sort(&draws, draws.len() / 2);
            assert!(ranks.sorted.iter().all(|&(x, place)| draws[place] == x));
            draws.sort_by(f64::total_cmp);
            assert_eq!(ranks.ascending().collect::<Vec<_>>(), draws);
        }
    }
}
