//! Convergence diagnostics, after Vehtari et al. (arXiv:1903.08008).

mod autocorrelation;
mod chance;
mod moments;
mod ranks;
mod tails;

use autocorrelation::{effective_size, potential_scale_reduction};
pub use chance::{ess_limit, rhat_limit};
use moments::{mean, variance};
pub use moments::{mean_and_sd, unit};
use ranks::Ranks;
pub use ranks::normal_quantile;

/// The fewest draws in a chain for which R-hat and effective sample sizes are defined.
const FEWEST_DRAWS: usize = 4;

/// What the draws of one quantity say. A statistic that is undefined for them is NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// The mean over all chains.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The Monte Carlo standard error of the mean. It means nothing if the draws are `heavy_tailed`.
    pub mcse: f64,
    /// Whether the Pareto shape of either tail says that there is no variance (Vehtari et al.,
    /// arXiv:1507.02646). It never does for whole numbers.
    pub heavy_tailed: bool,
    /// The quantiles that the [`Summariser`] was made for, interpolated linearly.
    pub quantiles: Vec<f64>,
    /// The effective sample size for the mean.
    pub ess_mean: f64,
    /// The effective sample size of the rank-normalised draws.
    pub ess_bulk: f64,
    /// The lesser effective sample size of the 5% and 95% quantiles, of those that split the draws.
    pub ess_tail: f64,
    /// The rank-normalised split R-hat: the greater of those for location and for spread.
    pub rhat: f64,
    /// Whether every draw of every chain is the same number.
    pub constant: bool,
    /// The indices of the chains in which the quantity never changed.
    pub still_chains: Vec<usize>,
}

/// Summarises one quantity after another. It keeps tables and scratch space, so use one for each thread.
#[derive(Clone, Debug, Default)]
pub struct Summariser {
    probabilities: Vec<f64>,
    ranks: Ranks,
    halves: Vec<f64>,
    scratch: Vec<f64>,
}

impl Summariser {
    /// A summariser that reports the quantiles at these probabilities. Outside 0 to 1 they are NaN.
    pub fn new(probabilities: &[f64]) -> Self {
        Summariser { probabilities: probabilities.to_vec(), ..Summariser::default() }
    }

    /// Summarises a quantity, given its draws in each chain. Chains are cut to the shortest one's length.
    pub fn summarise(&mut self, chains: &[impl AsRef<[f64]>]) -> Summary {
        self.summary(&chains.iter().map(AsRef::as_ref).collect::<Vec<_>>(), true)
    }

    /// The same in less time, with NaN for R-hat and for the bulk and tail effective sample sizes.
    pub fn estimate(&mut self, chains: &[impl AsRef<[f64]>]) -> Summary {
        let summary = self.summary(&chains.iter().map(AsRef::as_ref).collect::<Vec<_>>(), false);
        Summary { ess_tail: f64::NAN, ..summary }
    }

    fn summary(&mut self, chains: &[&[f64]], with_convergence: bool) -> Summary {
        let length = chains.iter().map(|chain| chain.len()).min().unwrap_or(0);
        let chains: Vec<&[f64]> = chains.iter().map(|chain| &chain[..length]).collect();
        let all = chains.concat();
        let is_constant = |draws: &[f64]| draws.iter().all(|&x| x == draws[0]);
        let constant = is_constant(&all);
        let unit = unit(&all);
        let inverse = unit.recip();
        let scaled = &mut self.scratch;
        scaled.clear();
        scaled.extend(all.iter().map(|x| x * inverse));
        let centre = mean(scaled);
        let may_be_heavy = tails::few_dominate(scaled, centre) && !tails::are_counts(&all);
        let mut summary = Summary {
            mean: if constant { all.first().copied().unwrap_or(f64::NAN) } else { centre * unit },
            sd: if constant && all.len() > 1 { 0.0 } else { variance(scaled).sqrt() * unit },
            mcse: f64::NAN,
            heavy_tailed: false,
            ess_mean: f64::NAN,
            quantiles: vec![f64::NAN; self.probabilities.len()],
            ess_bulk: f64::NAN,
            ess_tail: f64::NAN,
            rhat: f64::NAN,
            constant,
            still_chains: (0..chains.len())
                .filter(|&c| length > 1 && is_constant(chains[c]))
                .collect(),
        };
        if all.is_empty() || (centre.is_nan() && all.iter().any(|x| x.is_nan())) {
            return summary;
        }
        self.ranks.sort(&all, length);
        let quantile =
            |&p| if (0.0..=1.0).contains(&p) { self.ranks.quantile(p) } else { f64::NAN };
        summary.quantiles = self.probabilities.iter().map(quantile).collect();
        if constant || length < FEWEST_DRAWS {
            return summary;
        }

        let half = length / 2;
        self.halves.clear();
        for chain in chains {
            self.halves.extend_from_slice(&chain[..half]);
            self.halves.extend_from_slice(&chain[length - half..]);
        }
        let scratch = &mut self.scratch;
        scratch.clear();
        scratch.extend(self.halves.iter().map(|x| x * inverse));
        summary.ess_mean = effective_size(scratch, half);
        summary.mcse = summary.sd / summary.ess_mean.sqrt();
        if !(with_convergence || may_be_heavy) {
            return summary;
        }
        for probability in [0.05, 0.95] {
            let cut = self.ranks.quantile(probability);
            scratch
                .iter_mut()
                .zip(&self.halves)
                .for_each(|(below, &x)| *below = f64::from(x <= cut));
            summary.ess_tail = summary.ess_tail.min(effective_size(scratch, half));
        }
        if may_be_heavy {
            let draws = self.ranks.ascending().map(|x| x * inverse);
            let r_eff = summary.ess_tail / all.len() as f64;
            summary.heavy_tailed =
                tails::is_heavy(draws.clone(), r_eff) || tails::is_heavy(draws.rev(), r_eff);
        }
        if !with_convergence {
            return summary;
        }
        self.ranks.normal_scores(scratch);
        summary.rhat = potential_scale_reduction(scratch, half);
        summary.ess_bulk = effective_size(scratch, half);
        self.ranks.folded_normal_scores(scratch);
        summary.rhat = summary.rhat.max(potential_scale_reduction(scratch, half));
        summary
    }
}

/// [`Summary::ess_mean`] alone, of chains of one length whose squares stay in range.
pub fn ess_mean(chains: &[Vec<f64>]) -> f64 {
    let half = chains.first().map_or(0, Vec::len) / 2;
    let halves = chains.iter().flat_map(|chain| [&chain[..half], &chain[chain.len() - half..]]);
    let mut halves = halves.collect::<Vec<_>>().concat();
    if 2 * half < FEWEST_DRAWS { f64::NAN } else { effective_size(&mut halves, half) }
}

/// The energy Bayesian fraction of missing information of one chain (Betancourt, arXiv:1604.00695).
///
/// It is low when fresh momenta change the energy too little to cover its range.
pub fn e_bfmi(energies: &[f64]) -> f64 {
    let jumps: f64 = energies.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    jumps / (energies.len() as f64 - 1.0) / variance(energies)
}
