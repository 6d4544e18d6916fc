//! Which observations are held out of which refit, and the score that those refits give.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_common::words::{counted, grouped};
use hmcc_inference::{Purpose, stream};
use rand::seq::SliceRandom;

use super::compare::require_same_outcomes;
use super::likelihood::{Kind, Terms};
use super::refit::{Refit, Refitter};
use super::{Loo, LooOptions};
use crate::folder::stored::StoredRun;
use crate::parallel;
use crate::predictive::covariates::groups;
use crate::predictive::elpd::MAX_MCSE;
use crate::summary::finding::Trust;

/// The usual budget: as many refits as take this long at the run's own pace, up to a limit.
const BUDGET_SECONDS: f64 = 300.0;
const MAX_REFITS: usize = 200;
/// Pareto k is itself an estimate: of observations that each have a parameter to themselves, about
/// one in fifteen falls under the threshold by chance, with a score that is far too high. Those
/// still show a k and a part of `p_loo` above these.
const DOUBTFUL_K: f64 = 0.5;
const DOUBTFUL_P_LOO: f64 = 0.4;

/// A run's score by importance sampling, and the refits that are to improve on it.
pub struct CrossValidation<'a> {
    terms: Terms<'a>,
    options: &'a LooOptions,
    loo: Loo,
    /// The observations' columns, such as `y.3`.
    columns: Vec<String>,
    folds: Vec<Vec<usize>>,
}

impl<'a> CrossValidation<'a> {
    /// Prepares runs that are to be compared. They must have the same outcomes, and get the same
    /// folds. Only one of them need have the variable that gives the groups.
    pub fn of_each(
        runs: &'a [StoredRun],
        options: &'a LooOptions,
        cancel: &AtomicBool,
    ) -> Result<Vec<Self>, Error> {
        let mut all = runs
            .iter()
            .map(|run| Self::new(run, options, cancel))
            .collect::<Result<Vec<_>, _>>()?;
        require_same_outcomes(&Vec::from_iter(all.iter().map(|one| &one.loo)))?;
        let has_groups = |one: &&Self| {
            options.by.iter().all(|name| one.terms.subject.inputs.data.contains(name))
        };
        let Some(first) =
            all.iter().find(has_groups).or(all.first()).filter(|_| options.has_folds())
        else {
            all.iter_mut().for_each(Self::choose_unreliable);
            return Ok(all);
        };
        let by = |name: &String| groups(&first.terms.subject.inputs, &first.columns, name);
        let groups = options.by.as_ref().map(by).transpose()?.unwrap_or_default();
        let folds = first.deal(&groups)?;
        for one in &mut all {
            (one.loo.folds, one.loo.by) = (Some(folds.len()), options.by.clone());
            (one.folds, one.loo.groups) = (folds.clone(), groups.clone());
            if matches!(one.terms.kind, Kind::Own(_)) && one.terms.matched().is_none() {
                one.loo.notes.push(format!(
                    "Each fold's terms are subtracted from the log density of {}. That is right \
                     only if they are parts of it.",
                    one.loo.model
                ));
            }
        }
        Ok(all)
    }

    fn new(
        run: &'a StoredRun,
        options: &'a LooOptions,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        if run.manifest.prior_only {
            let problem =
                "this run has draws of the prior alone, and leave-one-out needs the posterior";
            return Err(Error::content(&run.folder, problem));
        }
        let terms = Terms::new(run, options.program.as_ref(), &options.outcomes, cancel)?;
        let likelihood = terms.at_draws(options.threads.max(1), cancel)?;
        let columns = likelihood.draws.names().to_vec();
        let loo = Loo::by_importance(&terms, likelihood, options.threads.max(1), cancel)?;
        Ok(Self { terms, options, loo, columns, folds: Vec::new() })
    }

    /// Gives each unreliable observation a refit, if the budget allows that for all of them. What is
    /// left of it then goes to the doubtful ones.
    fn choose_unreliable(&mut self) {
        let seconds =
            self.terms.run.outcome.as_ref().map_or(f64::INFINITY, |outcome| outcome.seconds);
        let budget =
            self.options.refits.unwrap_or(MAX_REFITS.min((BUDGET_SECONDS / seconds) as usize));
        let (needed, each) = (self.loo.unreliable, &self.loo.pointwise);
        let has_ints = self.terms.subject.model.variables().iter().any(|one| one.is_summed());
        // A model with ints cannot be fitted again, and refits would fail as untrusted draws did.
        if needed == 0 || has_ints || self.loo.trust_in_draws == Trust::Untrusted {
            return;
        }
        if needed <= budget {
            let is_doubtful = |at: usize| {
                each.pareto_k[at] > DOUBTFUL_K && each.lpd[at] - each.elpd_loo[at] > DOUBTFUL_P_LOO
            };
            let all = 0..each.names.len();
            let unreliable = all.clone().filter(|&at| !each.reliable[at]);
            let doubtful = all.filter(|&at| each.reliable[at] && is_doubtful(at));
            self.folds = unreliable.chain(doubtful).take(budget).map(|at| vec![at]).collect();
        } else {
            self.loo.advice = Some(message![
                format!(
                    "Exact scores need {}, and the budget is {}. Allow more with ",
                    counted(needed, "refit"),
                    grouped(budget)
                ),
                Setting::Refits,
                ", or use ",
                Setting::Folds.to("10"),
                "."
            ]);
        }
    }

    /// Deals the observations, or whole groups of them, into folds.
    fn deal(&self, groups: &[Vec<usize>]) -> Result<Vec<Vec<usize>>, Error> {
        let (mut units, noun) = match groups {
            [_, ..] => (groups.to_vec(), "group"),
            [] => ((0..self.columns.len()).map(|at| vec![at]).collect(), "observation"),
        };
        let count = self.options.folds.unwrap_or(units.len());
        if !(2..=units.len()).contains(&count) {
            let range =
                format!(" must be at least 2, and at most the {}", counted(units.len(), noun));
            return Err(Error::Setting(message![Setting::Folds, range]));
        }
        units.shuffle(&mut stream(self.options.seed, 0, 0, Purpose::Output));
        let mut folds = vec![Vec::new(); count];
        units.into_iter().enumerate().for_each(|(at, unit)| folds[at % count].extend(unit));
        folds.iter_mut().for_each(|fold| fold.sort_unstable());
        Ok(folds)
    }

    /// The observations that each refit leaves out, by their indices.
    pub fn folds(&self) -> &[Vec<usize>] {
        &self.folds
    }

    /// The score before any refit.
    pub fn into_loo(self) -> Loo {
        self.loo
    }

    /// Makes the refits on this process's threads, and tells `progress` how many are done.
    pub fn run(self, progress: &(dyn Fn(usize) + Sync), cancel: &AtomicBool) -> Result<Loo, Error> {
        if self.folds.is_empty() {
            return Ok(self.loo);
        }
        let (refitter, done) =
            (Refitter::new(&self.terms, self.options, cancel)?, AtomicUsize::new(0));
        // A few refits give the threads to their chains.
        let threads =
            if self.folds.len() < self.options.threads { 1 } else { self.options.threads.max(1) };
        let refits = parallel::each(threads, self.folds.len(), |at| {
            let refit = refitter.refit(&self.folds[at], cancel);
            progress(done.fetch_add(1, Ordering::Relaxed) + 1);
            refit
        })?;
        Ok(self.loo.with_refits(&self.folds, refits))
    }
}

impl Loo {
    /// The score with a refit for each of the [folds](CrossValidation::folds).
    pub fn with_refits(mut self, folds: &[Vec<usize>], refits: Vec<Refit>) -> Self {
        let (mut troubled, mut worst) = (0, None::<Refit>);
        for ((fold, refit), number) in folds.iter().zip(refits).zip(1..) {
            let is_sampled = refit.trust != Trust::Untrusted;
            // Importance sampling is all that remains where a refit of one observation fails.
            for ((&at, elpd), mcse) in fold.iter().zip(&refit.elpd).zip(&refit.mcse) {
                if self.folds.is_some() || is_sampled && elpd.is_some() {
                    self.pointwise.elpd_loo[at] = elpd.unwrap_or(f64::NEG_INFINITY);
                    self.pointwise.reliable[at] =
                        is_sampled && mcse.is_some_and(|mcse| mcse <= MAX_MCSE);
                    self.pointwise.refit[at] = Some(number);
                }
            }
            troubled += usize::from(refit.trouble.is_some());
            worst = worst.filter(|other| other.trust >= refit.trust).or(Some(refit));
        }
        self.refits = folds.len();
        if let Some(Refit { trust, trouble: Some(trouble), .. }) = worst {
            self.trust_in_draws =
                self.trust_in_draws.max(if self.folds.is_some() { trust } else { Trust::Caution });
            let refits = counted(folds.len(), "refit");
            self.notes
                .push(format!("Of {refits}, {troubled} had trouble. In the worst, {trouble}."));
        }
        self.totalled()
    }
}
