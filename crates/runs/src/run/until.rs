//! When a run that aims at an effective sample size stops.
//!
//! The draws are judged at lengths that follow from the draws alone, so a seed gives the same run
//! on any number of threads, and however often it is resumed.

use hmcc_common::words::{counted, grouped};

use crate::folder::manifest::UntilEss;
use crate::summary::Summary;

/// The kept draws of each chain at the first judgement. Fewer give a rough estimate, and a run that
/// stops on a lucky one overstates its precision.
const FIRST: [f64; 2] = [200.0, 1000.0];
/// Chains that need this many kept draws for one effective draw are stuck, adrift or in separate
/// modes. Their effective sample size does not grow.
const HOPELESS: f64 = 5000.0;

/// What to do after a judgement.
pub(super) enum Judgement {
    Reached,
    /// Go on until each chain has made this many transitions.
    GoOn(usize),
    /// Stop, and say this.
    OutOfReach(String),
}

impl UntilEss {
    /// The transitions in each chain at the first judgement.
    pub(super) fn first(&self, chains: usize, thin: usize) -> usize {
        let kept = (self.ess / chains as f64).clamp(FIRST[0], FIRST[1]) as usize;
        kept.saturating_mul(thin).min(self.most_draws)
    }

    /// Judges the summary of chains that have each made `draws` transitions.
    pub(super) fn judge(&self, summary: &Summary, draws: usize) -> Judgement {
        let sizes = summary.rows.iter().map(|row| {
            let (least, name) = (row.least_ess(), &row.name);
            // A parameter that has never moved has no estimate, and is worth one draw.
            (if least.is_nan() && row.is_parameter && !row.fixed { 1.0 } else { least }, name)
        });
        let slowest = sizes.filter(|size| !size.0.is_nan()).min_by(|a, b| a.0.total_cmp(&b.0));
        let (least, name) = slowest.map_or((1.0, "every column"), |(size, name)| (size, name));
        let kept = (summary.chains.len() * summary.draws) as f64;
        let factor = self.ess / least;
        let why = if least >= self.ess {
            return Judgement::Reached;
        } else if kept >= HOPELESS * least {
            "and it hardly grows, so more draws would not help".to_owned()
        } else if draws >= self.most_draws {
            "which is the most that were allowed".to_owned()
        } else if summary.draws as f64 >= 4.0 * FIRST[1]
            && factor * draws as f64 > 10.0 * self.most_draws as f64
        {
            format!("and the {} that are allowed would be far too few", grouped(self.most_draws))
        } else {
            // A tenth more than the estimate asks for, so that the next judgement is often the last.
            let next = (draws as f64 * (1.1 * factor).min(4.0)).ceil() as usize;
            return Judgement::GoOn(next.min(self.most_draws));
        };
        Judgement::OutOfReach(format!(
            "The run stopped short of an ESS of {}. That of {name} is {} after {} in each chain, {why}.",
            grouped(self.ess.ceil()),
            grouped(least.floor()),
            counted(draws, "draw"),
        ))
    }
}
