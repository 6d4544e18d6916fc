//! The generalised hypergeometric function, from its series (DLMF, chapters 13, 15 and 16).

use std::f64::consts::LN_2;

use super::numerics::NEGLIGIBLE;
use crate::dual::Scalar;

const MAX_TERMS: usize = 1_000_000;
/// A sum that is less than this share of its greatest term has lost half its digits.
const MIN_SHARE: f64 = 1e-8;

/// `pFq(a; b; z)`, or NaN where it diverges or cannot be summed to eight digits.
pub fn generalised<S: Scalar>(a: &[S], b: &[S], z: S) -> S {
    if !a.iter().chain(b).chain([&z]).all(|x| x.re().is_finite()) {
        return S::from(f64::NAN);
    }
    let ends = a.iter().any(|&a| a.is_constant() && a.re() <= 0.0 && a.re().fract() == 0.0);
    let direct = || Series::new(a, b, z).sum();
    let or_direct = |sum: S| if sum.re().is_nan() { direct() } else { sum };
    match (a, b) {
        ([], []) => z.exp(),
        (&[a], []) if z.re() < 1.0 => (-a * (-z).ln_1p()).exp(),
        _ if ends || z.re() == 0.0 => direct(),
        // Kummer's and Pfaff's transformations turn an alternating series into a positive one.
        (&[a], &[b]) if z.re() < 0.0 => or_direct(z.exp() * Series::new(&[b - a], &[b], -z).sum()),
        (&[a, b], &[c]) if z.re() < 0.0 => {
            let (least, most) = if a.re() <= b.re() { (a, b) } else { (b, a) };
            let sum = Series::new(&[least, c - most], &[c], z / (z - 1.0)).sum();
            if !sum.re().is_nan() {
                return sum * (-least * (-z).ln_1p()).exp();
            }
            // Where that one alternates too, Euler's may cancel less.
            or_direct(
                Series::new(&[c - a, c - b], &[c], z).sum() * ((c - a - b) * (-z).ln_1p()).exp(),
            )
        }
        _ if a.len() == b.len() + 1 && z.re() == 1.0 => Series::new(a, b, z).extrapolated(),
        _ if a.len() == b.len() + 1 && (-1.0..-0.9).contains(&z.re()) => {
            Series::new(a, b, z).averaged()
        }
        _ => direct(),
    }
}

/// A series, summed up to and including its `term`.
struct Series<'a, S> {
    upper: &'a [S],
    lower: &'a [S],
    z: S,
    terms: usize,
    term: S,
    total: S,
    /// The size of the term. A factor of zero ends the value and not its derivatives, and so counts here
    /// only if it has none.
    size: f64,
    greatest: f64,
}

impl<'a, S: Scalar> Series<'a, S> {
    fn new(upper: &'a [S], lower: &'a [S], z: S) -> Self {
        Self {
            upper,
            lower,
            z,
            terms: 1,
            term: S::one(),
            total: S::one(),
            size: 1.0,
            greatest: 1.0,
        }
    }

    /// Adds a term, and returns the ratio of its size to the last.
    fn advance(&mut self) -> f64 {
        let n = (self.terms - 1) as f64;
        let size = |x: S| x.re().abs().max(if x.is_constant() { 0.0 } else { 1e-3 });
        let (mut factor, mut ratio) = (self.z / (n + 1.0), size(self.z) / (n + 1.0));
        for &a in self.upper {
            (factor, ratio) = (factor * (a + n), ratio * size(a + n));
        }
        if ratio > 0.0 {
            for &b in self.lower {
                (factor, ratio) = (factor / (b + n), ratio / (b.re() + n).abs());
            }
        }
        self.term *= factor;
        self.total += self.term;
        self.terms += 1;
        self.size *= ratio;
        self.greatest = self.greatest.max(self.term.re().abs());
        ratio
    }

    fn unless_cancelled(&self, sum: S) -> S {
        // A short polynomial is exact to its terms' rounding, and may have a root here.
        let is_sound = sum.re().abs() >= MIN_SHARE * self.greatest || self.greatest <= 1e3;
        if is_sound && sum.re().is_finite() { sum } else { S::from(f64::NAN) }
    }

    fn sum(mut self) -> S {
        // The terms may grow again for as long as a lower parameter is negative.
        let steady = self.lower.iter().fold(3.0, |most, b| f64::max(most, 3.0 - b.re()));
        let converges = self.upper.len() <= self.lower.len()
            || (self.upper.len() == self.lower.len() + 1 && self.z.re().abs() < 1.0)
            || self.z.re() == 0.0;
        while self.terms < MAX_TERMS && self.size.is_finite() {
            let ratio = self.advance();
            let is_spent = self.size <= 0.01 * NEGLIGIBLE * self.greatest * (1.0 - ratio);
            if ratio == 0.0 || (converges && is_spent && self.terms as f64 > steady) {
                return self.unless_cancelled(self.total);
            }
        }
        S::from(f64::NAN)
    }

    /// After how many terms their size follows a power of their number, unless that is too many.
    fn asymptotic_start(&self) -> Option<usize> {
        let squares: f64 = self.upper.iter().chain(self.lower).map(|x| x.re() * x.re()).sum();
        (squares < MAX_TERMS as f64).then(|| 32 + squares as usize)
    }

    fn sum_of(&mut self, terms: usize) -> S {
        while self.terms < terms {
            self.advance();
        }
        self.total
    }

    /// The sum at `z = 1`. What `n` terms leave out is `n^-s` times a series in `1 / n`, where `s` is
    /// the lower parameters' sum less the upper ones'. Richardson's rule removes one power after another.
    fn extrapolated(mut self) -> S {
        const LEVELS: usize = 8;
        let total = |all: &[S]| all.iter().fold(S::zero(), |sum, &x| sum + x);
        // Each derivative in `z` multiplies a term by its number.
        let lost = if self.z.is_constant() { 0 } else { S::NDERIV };
        let excess = total(self.lower) - total(self.upper);
        if excess.re() <= 0.0 {
            return S::from(f64::NAN);
        }
        let Some(start) = self.asymptotic_start().filter(|start| start << LEVELS <= 2 * MAX_TERMS)
        else {
            let sum = self.sum_of(MAX_TERMS);
            let is_spent = self.size * MAX_TERMS as f64 <= 1e-10 * sum.re().abs() * excess.re();
            return if is_spent { self.unless_cancelled(sum) } else { S::from(f64::NAN) };
        };
        let mut sums: [S; LEVELS] = std::array::from_fn(|level| self.sum_of(start << level));
        for level in 1..LEVELS {
            let power = excess + (level as f64 - 1.0 - lost as f64);
            if power.re() < 60.0 {
                let gain = (power * LN_2).exp_m1();
                (level..LEVELS).rev().for_each(|i| sums[i] += (sums[i] - sums[i - 1]) / gain);
            }
        }
        self.unless_cancelled(sums[LEVELS - 1])
    }

    /// The sum near `z = -1`, by Euler's rule: neighbouring partial sums are averaged, over and over.
    fn averaged(mut self) -> S {
        const LEVELS: usize = 24;
        let Some(start) = self.asymptotic_start() else { return self.sum() };
        let mut sums: [S; LEVELS] = std::array::from_fn(|level| self.sum_of(start + level));
        for level in 1..LEVELS {
            (level..LEVELS).rev().for_each(|i| sums[i] = (sums[i] + sums[i - 1]) * 0.5);
        }
        self.unless_cancelled(sums[LEVELS - 1])
    }
}

#[cfg(test)]
mod tests {
    use num_dual::Dual64;

    use super::generalised;

    /// From mpmath. The fourth and fifth are `pi^2 / 6` and `pi^2 / 12`.
    const VALUES: [(&[f64], &[f64], f64, f64); 10] = [
        (&[], &[1.5], -9.0, -0.04656924969982098),
        (&[2.5], &[0.7], -60.0, 1.6519541725319143e-05),
        (&[0.3], &[-2.5], 4.0, -553.1466400319084),
        (&[1.0, 1.0, 1.0], &[2.0, 2.0], 1.0, 1.6449340668482264),
        (&[1.0, 1.0, 1.0], &[2.0, 2.0], -1.0, 0.8224670334241132),
        (&[0.5, 1.5, 2.0], &[2.2, 2.1], 1.0, 3.198207354671337),
        (&[0.5, 1.5, 2.0], &[1.2, 2.1], -0.95, 0.6768036545865399),
        (&[-4.0, 2.0, 3.0], &[], 0.3, 227.08),
        (&[-2.0], &[-3.0], 5.0, 8.5),
        (&[1.5, 2.0], &[3.0, 0.5, 4.0], 200.0, 932895267.478529),
    ];

    #[test]
    fn values_and_a_derivative() {
        for (a, b, z, expected) in VALUES {
            let found = generalised(a, b, z);
            assert!((found / expected - 1.0).abs() < 1e-10, "{a:?} {b:?} {z}: {found}");
            let Some((&last, rest)) = b.split_last().filter(|(last, _)| **last != -3.0) else {
                continue;
            };
            let at = |x: Dual64| {
                let duals = |all: &[f64]| all.iter().map(|&x| x.into()).collect::<Vec<Dual64>>();
                generalised(&duals(a), &[duals(rest), vec![x]].concat(), z.into())
            };
            let difference = (at((last + 1e-5).into()).re - at((last - 1e-5).into()).re) / 2e-5;
            let derivative = at(Dual64::new(last, 1.0)).eps;
            assert!((derivative / difference - 1.0).abs() < 1e-6, "{a:?} {b:?} {z}: {derivative}");
        }
    }

    #[test]
    fn what_cannot_be_summed_is_nan() {
        let cases: [(&[f64], &[f64], f64); 5] = [
            (&[1.0, 1.0], &[2.0], 1.0),
            (&[1.0, 1.0], &[2.5], 1.5),
            (&[1.0, 1.0], &[], 0.1),
            (&[1.0], &[-2.0], 0.5),
            (&[], &[1.5], -1e4),
        ];
        cases.iter().for_each(|&(a, b, z)| assert!(generalised(a, b, z).is_nan(), "{a:?} {b:?}"));
    }
}
