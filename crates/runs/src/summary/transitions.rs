//! How the sampler's transitions went.

use hmcc_common::error::Error;
use hmcc_common::words::grouped;
use hmcc_inference::Sampler;
use hmcc_inference::diagnostics::e_bfmi;

use super::Background;
use crate::draws::Draws;

/// How the transitions after warmup went, over all chains.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transitions {
    /// How many there were.
    pub count: usize,
    /// How many diverged.
    pub divergent: usize,
    /// How many ended at a refined step that could not be reversed. The draws do not show that, so
    /// it is unknown without the run's own counts.
    pub irreversible: Option<usize>,
    /// How many reached the depth limit.
    pub depth_limited: usize,
    /// How many Riemannian trajectories were rejected because a step could not be solved both ways.
    pub unsolved: usize,
    /// The mean of `accept_stat__`.
    pub acceptance: f64,
    /// The E-BFMI of each chain that is summarised. A random walk has no momentum, and so NaN.
    pub e_bfmi: Vec<f64>,
}

impl Transitions {
    /// The run's own counts cover what thinning dropped. Without them, the kept draws are counted.
    pub(super) fn new(background: Background, draws: &Draws) -> Result<Self, Error> {
        let has_momentum = background.sampler != Sampler::Metropolis;
        let e_bfmi = |energies: Vec<f64>| if has_momentum { e_bfmi(&energies) } else { f64::NAN };
        let e_bfmi = draws.statistic("energy__")?.into_iter().map(e_bfmi).collect();
        let accepted = draws.statistic("accept_stat__")?.concat();
        let acceptance = accepted.iter().sum::<f64>() / accepted.len() as f64;
        let mut all = Self { e_bfmi, acceptance, ..Self::default() };
        let at_least = |name, least: f64| -> Result<usize, Error> {
            Ok(draws.statistic(name)?.iter().flatten().filter(|&&x| x >= least).count())
        };
        for chain in background.outcome.iter().flat_map(|outcome| &outcome.chains) {
            all.count = all.count.saturating_add(chain.draws);
            all.divergent = all.divergent.saturating_add(chain.divergences);
            all.irreversible =
                Some(all.irreversible.unwrap_or(0).saturating_add(chain.irreversible));
            all.depth_limited = all.depth_limited.saturating_add(chain.depth_limited);
            all.unsolved = all.unsolved.saturating_add(chain.unsolved);
        }
        // A resumed run that is stopped early may not have counted all its stored draws again.
        all.count = all.count.max(draws.count());
        all.divergent = all.divergent.max(at_least("divergent__", 1.0)?);
        if background.outcome.is_none() {
            all.depth_limited = at_least("treedepth__", background.max_depth.into())?;
        }
        Ok(all)
    }
}

/// How many proposals were accepted, for the samplers that make one at each transition.
pub(super) fn acceptance(sampler: Sampler, transitions: &Transitions) -> Option<String> {
    let Transitions { acceptance, unsolved, count, .. } = *transitions;
    if sampler == Sampler::Nuts || acceptance.is_nan() {
        return None;
    }
    let mut note = format!("About {:.0}% of proposals were accepted.", 100.0 * acceptance);
    if unsolved > 0 {
        note += &format!(
            " A fixed-point iteration did not converge, or did not reverse, in {} of {} \
             trajectories, which count as rejected.",
            grouped(unsolved),
            grouped(count)
        );
    }
    Some(note)
}
