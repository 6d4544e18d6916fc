//! Draws from a mixture of normals, and their importance weights.

use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;

use super::Normal;
use crate::psis::{log_sum_exp, smooth};
use crate::random::{Purpose, stream};

/// The same number of draws from each of some normals. A draw is made again from its index whenever
/// it is wanted, so none is stored.
#[derive(Clone, Debug)]
pub struct Proposals {
    /// The normals, each with the number that keys its random stream.
    pub normals: Vec<(usize, Normal)>,
    /// How many draws each gives.
    pub each: usize,
    /// The seed of the streams.
    pub seed: u64,
}

impl Proposals {
    /// How many draws there are.
    pub fn count(&self) -> usize {
        self.normals.len() * self.each
    }

    /// The number of the normal that gives a draw.
    pub fn source(&self, index: usize) -> usize {
        self.normals[index / self.each].0
    }

    /// A draw, with the log density there of the whole mixture. Weights by that density give each mode
    /// its due, however many of the normals lie on it (Veach and Guibas, 1995).
    pub fn draw(&self, index: usize) -> (Vec<f64>, f64) {
        let (number, normal) = &self.normals[index / self.each];
        let (position, own) =
            normal.draw(&mut stream(self.seed, *number, 1 + index % self.each, Purpose::Proposal));
        let density = |(other, normal): &(usize, Normal)| {
            if other == number { own } else { normal.log_density(&position) }
        };
        let each: Vec<f64> = self.normals.iter().map(density).collect();
        (position, log_sum_exp(&each) - (each.len() as f64).ln())
    }
}

/// Pareto-smoothed importance weights.
#[derive(Clone, Debug)]
pub struct Weights {
    /// The shape of the ratios' tail: infinite if none could be fitted, and minus infinity if they have none.
    pub pareto_k: f64,
    /// To how many independent draws of the target they amount.
    pub effective_draws: f64,
    shares: Vec<f64>,
}

impl Weights {
    /// The weights of draws with these log ratios, unless the target rejects them all.
    pub fn new(mut log_ratios: Vec<f64>) -> Option<Self> {
        let pareto_k = smooth(&mut log_ratios, 1.0);
        let total = Some(log_sum_exp(&log_ratios)).filter(|total| total.is_finite())?;
        let shares: Vec<f64> = log_ratios.iter().map(|x| (x - total).exp()).collect();
        let effective_draws = shares.iter().map(|x| x * x).sum::<f64>().recip();
        Some(Self { pareto_k, effective_draws, shares })
    }

    /// The indices of some draws, each chosen by weight and with replacement.
    pub fn resample(&self, count: usize, seed: u64) -> Vec<usize> {
        let choice = WeightedIndex::new(&self.shares).expect("the shares sum to one");
        choice.sample_iter(stream(seed, usize::MAX, 0, Purpose::Proposal)).take(count).collect()
    }
}
