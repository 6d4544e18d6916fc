//! How much each posterior moves when the prior or the likelihood is raised to a power near one
//! (Kallioinen et al., arXiv:2107.14054). The stored draws are weighted, and nothing is fitted again.

mod distance;
mod text;

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::json::number;
use hmcc_compiler::interruptible;
use hmcc_inference::psis;
use serde::Serialize;

use crate::folder::stored::StoredRun;
use crate::parallel;
use crate::predictive::trust_note;
use crate::summary::SummaryOptions;
use crate::summary::finding::Trust;
use crate::summary::rows::Row;
use crate::summary::selection::Show;

/// The power, which is taken with its reciprocal, and the sensitivity that counts. Both are the paper's.
const POWER: f64 = 1.01;
const THRESHOLD: f64 = 0.05;

/// What a caller may choose about a [`sensitivity`] analysis.
#[derive(Clone, Debug, Default)]
pub struct SensitivityOptions {
    /// The parameters whose priors are scaled. If none is named, they are those at the top of the hierarchy.
    pub priors: Vec<String>,
    /// Names or patterns of the columns to examine. If there are none, they are the parameters.
    pub show: Vec<String>,
    /// The most threads to use. Zero means one.
    pub threads: usize,
}

/// How a run's posterior depends on its prior and on its data.
#[derive(Clone, Debug, Serialize)]
pub struct Sensitivity {
    /// The run's folder.
    pub run: String,
    /// The model's file.
    pub model: String,
    /// The priors that were scaled.
    pub scaled: Vec<StatedPrior>,
    /// Those that were not.
    pub unscaled: Vec<StatedPrior>,
    /// The least sensitivity that counts.
    pub threshold: f64,
    /// One for each column that varies.
    pub rows: Vec<SensitivityRow>,
    /// The columns whose prior and data conflict, the most sensitive to the prior first.
    pub conflicts: Vec<String>,
    /// The verdict on the draws, or a caution if that is better and a column has a diagnosis.
    pub trust: Trust,
    /// What a user should know, a sentence each.
    pub notes: Vec<String>,
}

/// A prior as the program has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct StatedPrior {
    /// Its line.
    pub line: usize,
    /// Its text.
    pub text: String,
}

/// The sensitivities of one column.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SensitivityRow {
    /// Its name, with labels.
    pub name: String,
    /// How fast its distribution moves with the logarithm to base 2 of the prior's power.
    #[serde(serialize_with = "number")]
    pub prior: f64,
    /// The same for the likelihood.
    #[serde(serialize_with = "number")]
    pub likelihood: f64,
    /// What the two say together, if the prior matters.
    pub diagnosis: Option<Diagnosis>,
}

/// Why a posterior is sensitive to the prior.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Diagnosis {
    /// It is sensitive to the likelihood too: the two pull it in different directions.
    Conflict,
    /// It is not, so the data say little of it.
    WeakData,
}

/// Examines a run. It fails, and names the line, if the prior cannot be told from the likelihood.
pub fn sensitivity(
    run: &StoredRun,
    options: &SensitivityOptions,
    cancel: &AtomicBool,
) -> Result<Sensitivity, Error> {
    if run.manifest.prior_only {
        let problem = "this run has draws of the prior alone, and sensitivity needs the posterior";
        return Err(Error::content(&run.folder, problem));
    }
    let (threads, _has_draws) = (options.threads.max(1), run.points()?);
    let model = interruptible(cancel, || run.model())??;
    let powers = interruptible(cancel, || model.powers(&options.priors))??;
    let parts = run.compute(vec![String::new(); 2], threads, cancel, || {
        let (mut evaluate, mut with_ints) = (powers.sums.evaluator(), model.with_ints());
        move |chain, draw| Ok(evaluate(&with_ints(&draw.position, chain.stream(draw)))?)
    })?;
    let scaled = |part| Ok::<_, Error>(Scaled::new(&parts.column(part)?.concat()));
    let scaled = [scaled(0)?, scaled(1)?];
    let largest_k = scaled[0].largest_k.max(scaled[1].largest_k);

    let show =
        if options.show.is_empty() { Show::Screenful } else { Show::Named(options.show.clone()) };
    let (summary, draws) =
        run.summarise(&SummaryOptions { show, threads, ..Default::default() }, cancel)?;
    let is_wanted = |row: &&Row| {
        let is_usual =
            if model.dimension() > 0 { row.is_parameter } else { !row.probabilities.is_empty() };
        let is_shown = if options.show.is_empty() { is_usual } else { row.printed };
        is_shown && row.variable.is_some() && !row.fixed && row.statistics.mean.is_finite()
    };
    let wanted: Vec<&Row> = summary.rows.iter().filter(is_wanted).collect();
    let rows = parallel::each(threads, wanted.len(), |at| {
        Error::unless_cancelled(cancel)?;
        let sample = distance::Sample::new(&draws.of(wanted[at])?.concat());
        let [prior, likelihood] = scaled.each_ref().map(|part| part.sensitivity(&sample));
        let cause = if likelihood >= THRESHOLD { Diagnosis::Conflict } else { Diagnosis::WeakData };
        let (name, diagnosis) = (wanted[at].name.clone(), (prior >= THRESHOLD).then_some(cause));
        Ok::<_, Error>(SensitivityRow { name, prior, likelihood, diagnosis })
    })?;

    let mut conflicts =
        Vec::from_iter(rows.iter().filter(|row| row.diagnosis == Some(Diagnosis::Conflict)));
    conflicts.sort_by(|a, b| b.prior.total_cmp(&a.prior));
    let mut notes = Vec::from_iter(trust_note(run, summary.verdict.trust));
    let mut trust =
        if rows.iter().any(|row| row.diagnosis.is_some()) { Trust::Caution } else { Trust::Sound };
    if largest_k > psis::k_threshold(parts.count()) {
        trust = Trust::Untrusted;
        notes.push(format!(
            "Do not trust these numbers, since the weights have a Pareto k of {largest_k:.2}."
        ));
    }
    let stated = |all: &[(usize, String)]| {
        all.iter().cloned().map(|(line, text)| StatedPrior { line, text }).collect()
    };
    Ok(Sensitivity {
        run: run.folder.to_string_lossy().into_owned(),
        model: run.manifest.model().to_owned(),
        scaled: stated(&powers.scaled),
        unscaled: stated(&powers.unscaled),
        threshold: THRESHOLD,
        conflicts: conflicts.iter().map(|row| row.name.clone()).collect(),
        rows,
        trust: trust.max(summary.verdict.trust),
        notes,
    })
}

/// The weights of the draws when the prior or the likelihood is raised to the power, and to its reciprocal.
struct Scaled {
    weights: [Vec<f64>; 2],
    /// The greater Pareto k of those that are uneven.
    largest_k: f64,
}

impl Scaled {
    fn new(log_densities: &[f64]) -> Self {
        let mut largest_k = f64::NEG_INFINITY;
        let weights = [POWER, POWER.recip()].map(|power| {
            let mut ratios: Vec<f64> =
                log_densities.iter().map(|log| (power - 1.0) * log).collect();
            let (k, total) = (psis::smooth(&mut ratios, 1.0), psis::log_sum_exp(&ratios));
            let weights: Vec<f64> = ratios.iter().map(|ratio| (ratio - total).exp()).collect();
            // Weights that are all about equal do no harm, whatever the shape of their tail.
            if weights.iter().any(|weight| weight * weights.len() as f64 > 10.0) {
                largest_k = largest_k.max(k);
            }
            weights
        });
        Self { weights, largest_k }
    }

    /// How fast a column's distribution moves with the logarithm of the power.
    fn sensitivity(&self, sample: &distance::Sample) -> f64 {
        self.weights.iter().map(|weights| sample.distance(weights)).sum::<f64>()
            / (2.0 * POWER.log2())
    }
}
