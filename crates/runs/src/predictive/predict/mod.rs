//! Generated quantities and replicated outcomes from a run's draws, for its data or new rows.

pub mod checks;
mod columns;
mod computed;
pub mod score;
mod setup;
mod text;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::{Error, excerpt};
use hmcc_common::files::require_replaceable;
use hmcc_common::json::{Number, number};

use hmcc_common::words::{counted, listed};
use hmcc_compiler::{Diagnostic, OutputError, Program, RejectionKind, interruptible};
use hmcc_tables::inputs::coding::Coding;
use hmcc_tables::inputs::source::Source;
use hmcc_tables::sources::DataSources;
use serde::{Serialize, Serializer};

use crate::draws::Draws;
use crate::folder::chain_files::binary::StoredDraw;
use crate::folder::stored::StoredRun;
use crate::folder::stored::chain::StoredChain;
use crate::predictive::covariates;
use crate::predictive::edited::FittedProgram;
use crate::predictive::{trust_in_draws, trust_note};
use crate::summary::finding::Trust;
use crate::summary::rows::heavy_tails;
use checks::{ReplicateCheck, checks};
use columns::{Chosen, choose, summarise, write};
use score::Score;
use setup::Setup;

/// What a caller may choose about predictions.
#[derive(Clone, Debug, Default)]
pub struct PredictOptions {
    /// New data, which need no outcomes. What they leave out is as in the fit.
    pub data: Option<DataSources>,
    /// The ints, or their sizes, for which the new data may have new groups. The effects of those are
    /// drawn from their distribution at each draw.
    pub new_groups: Vec<String>,
    /// An edited program with the run's density, to take the place of the run's own.
    pub program: Option<Source>,
    /// More generated quantities, each written `NAME = EXPRESSION`. An index may be a label.
    pub compute: Vec<String>,
    /// Whether to give each outcome's expected value at each draw, in place of a replicate.
    pub expected: bool,
    /// The outputs and outcomes to predict. If none is named, they are those that are computed, or
    /// else all generated quantities and all outcomes.
    pub keep: Vec<String>,
    /// Seeds the random draws. Without it, the fit's data give the stored values again.
    pub seed: Option<u64>,
    /// A CSV file for the draws.
    pub output: Option<PathBuf>,
    /// Whether that file may replace one.
    pub replace: bool,
    /// The most threads to use. Zero means one.
    pub threads: usize,
}

/// Predictions at every draw of a run.
#[derive(Debug, Serialize)]
pub struct Prediction {
    /// The run's folder.
    pub run: String,
    /// The model's file.
    pub model: String,
    /// Where the new data came from. It is empty for the fit's own.
    pub data: Vec<String>,
    /// Whether the draws are of the prior alone.
    pub prior_only: bool,
    /// What was predicted, in the order of the columns.
    pub variables: Vec<Predicted>,
    /// One row for each column.
    pub summary: Vec<PredictedRow>,
    /// For the fit's own data, statistics of the outcomes and of their replicates.
    pub checks: Vec<ReplicateCheck>,
    /// How well the outcomes of new rows are predicted, if they have any.
    pub score: Option<Score>,
    /// Whether the outcomes' columns are expected values, rather than replicates.
    pub expected: bool,
    /// The CSV file that was written.
    pub output: Option<String>,
    /// The verdict on the run's draws, or a caution if that is better and a prediction is not finite.
    pub trust: Trust,
    /// What a user should know. A note may go on with an excerpt of the source.
    pub notes: Vec<String>,
    /// The labels of the data that the predictions are for.
    #[serde(skip)]
    pub coding: Coding,
    /// The draws. Large ones wait in a temporary file.
    #[serde(skip)]
    pub draws: Draws,
}

/// A variable that was predicted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Predicted {
    /// Its name. A replicate has the name of its outcome.
    pub name: String,
    /// Its sizes. The first index changes fastest along its columns.
    pub dims: Vec<usize>,
    /// Whether its values are ints.
    pub integer: bool,
    /// The lines that observe it, if it is a replicated outcome. An output has none.
    pub lines: Vec<usize>,
    /// Whether it is declared with both bounds.
    #[serde(skip)]
    pub bounded: bool,
    /// Its columns among the draws, and its rows in the summary.
    #[serde(skip)]
    pub columns: Range<usize>,
}

/// What the draws of one predicted number say.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PredictedRow {
    /// Its name, with labels.
    pub name: String,
    /// The mean.
    #[serde(serialize_with = "number")]
    pub mean: f64,
    /// The Monte Carlo standard error of the mean, unless the tails are too heavy for one.
    #[serde(serialize_with = "optional_number")]
    pub mcse: Option<f64>,
    /// The standard deviation.
    #[serde(serialize_with = "number")]
    pub sd: f64,
    /// The 5% quantile.
    #[serde(serialize_with = "number")]
    pub q5: f64,
    /// The median.
    #[serde(serialize_with = "number")]
    pub q50: f64,
    /// The 95% quantile.
    #[serde(serialize_with = "number")]
    pub q95: f64,
    /// For an outcome whose values have labels, each label with its share of the draws.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<(String, f64)>,
}

fn optional_number<S: Serializer>(x: &Option<f64>, to: S) -> Result<S::Ok, S::Error> {
    x.map(Number).serialize(to)
}

/// Predicts from every draw of a run.
///
/// It fails, and names the line, where the new data do not suit the draws, or where a row's
/// prediction would depend on the rows that come with it.
pub fn predict(
    run: &StoredRun,
    options: &PredictOptions,
    cancel: &AtomicBool,
) -> Result<Prediction, Error> {
    interruptible(cancel, || predictions(run, options, cancel))?
}

fn predictions(
    run: &StoredRun,
    options: &PredictOptions,
    cancel: &AtomicBool,
) -> Result<Prediction, Error> {
    options.output.iter().try_for_each(|path| require_replaceable(path, options.replace))?;
    let (given, threads) = (options.data.as_ref(), options.threads.max(1));
    let mut subject = FittedProgram::new(run, options.program.as_ref(), given)?;
    let computed = subject.compute(run, &options.compute)?;
    let keep = if options.keep.is_empty() { &computed } else { &options.keep };
    let Setup { model, predictor, groups, inputs } = Setup::new(run, &subject, options, keep)?;
    let mut notes: Vec<String> =
        inputs.iter().flat_map(|one| &one.notes).chain(predictor.notes()).cloned().collect();
    let Chosen { variables, names, places } = choose(&predictor, keep, &mut notes)?;

    let failures = Mutex::new(Failures::default());
    // A draw's point, with the effects of any new groups, and the seed and stream of its random numbers.
    let source = |chain: &StoredChain, draw: &StoredDraw| {
        let (seed, stream) = match options.seed {
            None => (chain.seed(), chain.stream(draw)),
            Some(seed) => (seed, [chain.number as u64, draw.iteration as u64]),
        };
        let larger = groups.as_ref().map(|groups| groups.extend(&draw.position, seed, stream));
        (larger.unwrap_or_else(|| draw.position.clone()), seed, stream)
    };
    let sampler = || {
        let (mut sample, places, source) = (predictor.sampler(), &places, &source);
        move |chain: &StoredChain, draw: &StoredDraw| {
            let (point, seed, stream) = source(chain, draw);
            let (row, failure) = sample(&point, seed, stream);
            (places.iter().map(|&place| row[place]).collect::<Vec<f64>>(), failure)
        }
    };
    let draws = run.compute(names, threads, cancel, || {
        let (mut sample, failures, program) = (sampler(), &failures, model.program());
        move |chain, draw| {
            let (row, failure) = sample(chain, draw);
            if let Some(OutputError { rejection, diagnostic }) = failure {
                if rejection.kind == RejectionKind::Fatal {
                    return Err(Error::fatal(program, &diagnostic));
                }
                let mut failures = failures.lock().expect("nothing panics with this lock");
                failures.add([chain.number, draw.iteration], *diagnostic);
            }
            Ok(row)
        }
    })?;
    let failures = failures.into_inner().expect("nothing panics with this lock");
    notes.extend(failures.note(model.program(), draws.count() + draws.left_out())?);

    let grouping = |name: &String| {
        covariates::groups(inputs.as_ref()?, predictor.new_observations()?.names(), name).ok()
    };
    let groupings = Vec::from_iter(options.new_groups.iter().filter_map(grouping));
    let access = inputs.as_ref().map_or_else(|| run.access(), |one| one.access.clone());
    let (data, coding) =
        inputs.map_or_else(|| (Vec::new(), subject.inputs.coding), |one| (one.origins, one.coding));
    let summary = summarise(&draws, &variables, &coding, threads, cancel)?;
    let outcomes = predictor.observed().ok().filter(|_| given.is_none() && !options.expected);
    let checks = checks(&draws, &variables, outcomes.unwrap_or_default(), cancel)?;
    let point = |chain: &StoredChain, draw: &StoredDraw| source(chain, draw).0;
    let score = |pointwise| Score::new(run, (&model, pointwise), &point, &coding, threads, cancel);
    let score = predictor.new_observations().map(score).transpose()?;
    let score = score.map(|score| score.grouped(groupings.into_iter()));
    let mut trust = trust_in_draws(run, threads, cancel)?;
    notes.extend(trust_note(run, trust));
    for caution in score.as_ref().and_then(Score::caution).into_iter().chain(not_finite(&summary)) {
        trust = trust.max(Trust::Caution);
        notes.push(caution);
    }
    notes.extend(heavy_tails(summary.iter().filter(|row| row.mcse.is_none()).map(|row| &row.name)));
    if let Some(path) = &options.output {
        let mut sample = sampler();
        write(path, options.replace, &access, run, &draws, cancel, |chain, draw| {
            sample(chain, draw).0
        })?;
    }
    Ok(Prediction {
        run: run.folder.to_string_lossy().into_owned(),
        model: model.program().name().to_owned(),
        data,
        prior_only: run.manifest.prior_only,
        variables,
        summary,
        checks,
        score,
        expected: options.expected,
        output: options.output.as_ref().map(|path| path.to_string_lossy().into_owned()),
        trust,
        notes,
        coding,
        draws,
    })
}

/// The caution on the columns that have a NaN or an infinity, if there are any.
fn not_finite(summary: &[PredictedRow]) -> Option<String> {
    let names = Vec::from_iter(
        summary.iter().filter(|row| !row.mean.is_finite()).map(|row| row.name.clone()),
    );
    (!names.is_empty()).then(|| format!("Some draws of {} are NaN or infinite.", listed(&names)))
}

/// The draws at which a prediction failed.
#[derive(Default)]
struct Failures {
    count: usize,
    /// The chain and the iteration of the first, and its reason.
    first: Option<([usize; 2], Diagnostic)>,
}

impl Failures {
    fn add(&mut self, at: [usize; 2], why: Diagnostic) {
        self.count += 1;
        if self.first.as_ref().is_none_or(|(first, _)| at < *first) {
            self.first = Some((at, why));
        }
    }

    /// A note if some of the `draws` failed, and an error if all did.
    fn note(self, program: &Program, draws: usize) -> Result<Option<String>, Error> {
        let Some((_, first)) = self.first else { return Ok(None) };
        let excerpt = excerpt(program, &first);
        if self.count >= draws {
            return Err(Error::Fatal {
                excerpt: format!("the predictions fail at every draw: {excerpt}"),
            });
        }
        let count = counted(self.count, "draw");
        Ok(Some(format!(
            "At {count}, some predictions failed and are NaN. At the first:\n{excerpt}"
        )))
    }
}
