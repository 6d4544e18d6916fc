//! Simulation-based calibration of a user's model and design (Talts et al., arXiv:1804.06788).
//!
//! Parameters are drawn from the prior, outcomes from those parameters, and the model is fitted to
//! each such data set. If all is right, the truth's rank among the posterior draws is uniform. The
//! log density is ranked too, since it sees errors that no one parameter does (Modrák et al.,
//! arXiv:2211.02383).

mod ranks;
mod text;

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use hmcc_common::error::Error;
use hmcc_common::json::number;
use hmcc_common::words::counted;
use hmcc_compiler::analysis::Replicates;
use hmcc_compiler::{DataValue, Model, Options, interruptible};
use hmcc_inference::{Purpose, Settings, stream};
use hmcc_tables::inputs::Inputs;
use rand::RngExt;
use serde::Serialize;

use crate::folder::manifest::UntilEss;
use crate::parallel;
use crate::predictive::spread_draws;
use crate::run::{Run, RunOptions};
use crate::summary::finding::Trust;
use ranks::DRAWS;

/// The chance that a model which is right is called miscalibrated.
const LEVEL: f64 = 0.01;

/// What a caller may choose about a [`calibrate`] check.
#[derive(Clone, Debug)]
pub struct CalibrationOptions {
    /// How many data sets are simulated and fitted.
    pub simulations: usize,
    /// The settings of each fit. Their seed and their threads serve the whole check.
    pub settings: Settings,
}

impl Default for CalibrationOptions {
    fn default() -> Self {
        Self { simulations: 200, settings: Settings::default() }
    }
}

/// Whether a model recovers the parameters of data that it simulated.
#[derive(Clone, Debug, Serialize)]
pub struct Calibration {
    /// The model's file.
    pub model: String,
    /// Where the design came from.
    pub data: Vec<String>,
    /// The seed that gives this result again.
    pub seed: u64,
    /// How many data sets were fitted.
    pub simulations: usize,
    /// How many others could not be simulated or fitted.
    pub failed: usize,
    /// How many of the fits had the verdict that their draws must not be trusted.
    pub untrusted: usize,
    /// The log density, and then each element of the parameters that varies.
    pub rows: Vec<CalibrationRow>,
    /// The rows whose ranks are not uniform, the worst first.
    pub miscalibrated: Vec<String>,
    /// Distrust if there are any, and otherwise a caution if some fits failed or were not trusted.
    pub trust: Trust,
    /// What a user should know, a sentence each.
    pub notes: Vec<String>,
}

/// The calibration of one quantity.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CalibrationRow {
    /// Its name, with labels.
    pub name: String,
    /// In each fit, how many of 99 draws lie below the truth.
    pub ranks: Vec<usize>,
    /// The share of the fits whose 50% interval holds the truth.
    pub cover_50: f64,
    /// The same for the 90% interval.
    pub cover_90: f64,
    /// The median width of the posterior's 90% interval, over that of the prior's.
    #[serde(serialize_with = "number")]
    pub width: f64,
    /// A bound on the chance of ranks as uneven as these, in any of the rows, if all is right.
    pub p: f64,
}

/// How one fit recovered the truth.
struct Recovery {
    /// `lp__`, and then each element of the parameters.
    quantities: Vec<Ranked>,
    trust: Trust,
}

#[derive(Clone, Copy)]
struct Ranked {
    truth: f64,
    /// How many of the draws lie below it.
    rank: usize,
    /// The width of the posterior's 90% interval.
    width: f64,
}

/// Simulates and fits data sets with the sizes and predictors of `inputs`, and tells `progress` how
/// many are done. It fails, and says why, if the model cannot simulate its own data.
pub fn calibrate(
    inputs: &Inputs,
    options: &CalibrationOptions,
    progress: &(dyn Fn(usize) + Sync),
    cancel: &AtomicBool,
) -> Result<Calibration, Error> {
    let settings = &options.settings;
    let model = interruptible(cancel, || {
        inputs.compile(&Options { seed: settings.seed, ..Options::default() })
    })??;

    let (truths, replicates) = simulator(inputs, &model, options, cancel)?;

    let done = AtomicUsize::new(0);
    let results = parallel::each(settings.threads, truths.len(), |at| {
        let settings = Settings {
            seed: settings.seed.wrapping_add(1 + at as u64),
            threads: 1,
            ..settings.clone()
        };
        let result = recover(inputs, &replicates, &truths[at], settings, cancel);
        progress(done.fetch_add(1, Ordering::Relaxed) + 1);
        Error::unless_cancelled(cancel).map(|()| result)
    })?;
    let (fits, failures): (Vec<_>, Vec<_>) = results.into_iter().partition(Result::is_ok);
    let fits: Vec<Recovery> = fits.into_iter().flatten().collect();
    let mut notes = Vec::new();
    if let Some(Err(why)) = failures.first() {
        let (count, why) = (counted(failures.len(), "data set"), why.reason());
        let note = format!("{count} could not be simulated or fitted. At the first:\n{why}");
        if failures.len() > fits.len() {
            return Err(refusal(&model, &note));
        }
        notes.push(note);
    }
    let untrusted = fits.iter().filter(|fit| fit.trust == Trust::Untrusted).count();
    notes.extend((untrusted > 0).then(|| {
        format!("Of the fits, {untrusted} must not be trusted. Their ranks count all the same.")
    }));

    let columns = model.columns();
    let names = parameter_columns(&model).map(|at| inputs.coding.spell(&columns[at]));
    let rows = ranks::rows(["lp__".to_owned()].into_iter().chain(names), &fits);
    let mut miscalibrated = Vec::from_iter(rows.iter().filter(|row| row.p < LEVEL));
    miscalibrated.sort_by(|a, b| a.p.total_cmp(&b.p));
    Ok(Calibration {
        model: model.program().name().to_owned(),
        data: inputs.origins.clone(),
        seed: settings.seed,
        simulations: fits.len(),
        failed: failures.len(),
        untrusted,
        trust: match (&miscalibrated[..], &notes[..]) {
            ([], []) => Trust::Sound,
            ([], _) => Trust::Caution,
            _ => Trust::Untrusted,
        },
        miscalibrated: miscalibrated.iter().map(|row| row.name.clone()).collect(),
        rows,
        notes,
    })
}

fn refusal(model: &Model, why: &str) -> Error {
    Error::content(
        Path::new(model.program().name()),
        format!("this model cannot be calibrated. {why}"),
    )
}

/// A point from the prior for each simulation, and what draws outcomes at such a point.
fn simulator(
    inputs: &Inputs,
    model: &Model,
    options: &CalibrationOptions,
    cancel: &AtomicBool,
) -> Result<(Vec<Vec<f64>>, Replicates), Error> {
    let CalibrationOptions { simulations, ref settings } = *options;
    let refuse = |why: String| refusal(model, &why);
    let until = Some(UntilEss {
        ess: 4.0 * simulations.max(250) as f64,
        most_draws: 100 * simulations.max(250),
    });
    let of_prior =
        RunOptions { settings: settings.clone(), until, prior_only: true, ..RunOptions::default() };
    let prior = Run::with_cancel(inputs, of_prior, cancel)?;
    if let Some(note) = prior.model().prior_note() {
        return Err(refuse(format!("Its prior would change with each data set. {note}")));
    } else if model.depends_on_seed() {
        return Err(refuse("Its `transformed data` draws at random.".into()));
    } else if model.dimension() == 0 {
        return Err(refuse("It has no real parameter to rank.".into()));
    }
    // The ints of a simulation must come from their prior too.
    let prior_model = prior.model().clone();
    let prior = prior.sample(&|_, _| {}, cancel)?;
    Error::unless_cancelled(cancel)?;
    let verdict = prior.summary()?.verdict;
    if verdict.trust == Trust::Untrusted {
        return Err(refuse(format!("Its prior could not be sampled.\n{verdict}")));
    }
    let truths = spread_draws(&prior.stored, simulations)?;
    let truths = Vec::from_iter(truths.into_iter().map(|(_, draw)| draw.position));
    let replicates = interruptible(cancel, || prior_model.replicates(&truths[0]))??;
    if let Some(note) = replicates.notes().first() {
        return Err(refuse(format!("It does not say how all of its data arise. {note}")));
    } else if let Some(one) =
        replicates.observed().iter().find(|one| !inputs.data.contains(&one.name))
    {
        return Err(refuse(format!(
            "Its outcome `{}` is not itself a variable of the data.",
            one.name
        )));
    }
    Ok((truths, replicates))
}

fn parameter_columns(model: &Model) -> impl Iterator<Item = usize> {
    let parameters = model.parameters().filter(|one| !one.coordinates.is_empty());
    parameters.flat_map(|one| one.columns.clone())
}

/// The inputs with outcomes that are drawn at a point.
fn simulate(
    inputs: &Inputs,
    replicates: &Replicates,
    truth: &[f64],
    seed: u64,
) -> Result<Inputs, Error> {
    let ((drawn, failure), mut inputs) =
        (replicates.sampler()(truth, seed, [0, 0]), inputs.clone());
    if let Some(failure) = failure {
        return Err(Error::fatal(inputs.source.program(), &failure.diagnostic));
    }
    let mut drawn = drawn.into_iter();
    for one in replicates.observed() {
        let value =
            inputs.data.get(&one.name).and_then(|value| Some((value.dims(), value.numbers()?)));
        let (dims, mut numbers) = value
            .ok_or_else(|| Error::setting(format!("`{}` is not an array of numbers", one.name)))?;
        for (column, x) in one.columns.iter().zip(&mut drawn) {
            let indices = column.split('.').filter_map(|index| index.parse::<usize>().ok());
            numbers[indices.zip(&dims).fold(0, |place, (index, size)| place * size + index - 1)] =
                x;
        }
        inputs.data.insert(&one.name, DataValue::array(&dims, &numbers)?);
    }
    Ok(inputs)
}

fn recover(
    inputs: &Inputs,
    replicates: &Replicates,
    truth: &[f64],
    settings: Settings,
    cancel: &AtomicBool,
) -> Result<Recovery, Error> {
    let (inputs, mut rng) = (
        simulate(inputs, replicates, truth, settings.seed)?,
        stream(settings.seed, 0, 0, Purpose::Output),
    );
    let run = Run::with_cancel(&inputs, RunOptions { settings, ..RunOptions::default() }, cancel)?;
    let model = run.model().clone();
    let fit = run.sample(&|_, _| {}, cancel)?;
    let (mut workspace, mut row) = (model.workspace(), vec![0.0; model.width()]);
    let mut quantities = |point: &[f64]| -> Vec<f64> {
        let density =
            workspace.log_density(point, &mut point.to_vec()).unwrap_or(f64::NEG_INFINITY);
        // A failure in a later block leaves the parameters as they are.
        let _ = workspace.outputs(point, [0, 0], &mut row);
        [density].into_iter().chain(parameter_columns(&model).map(|at| row[at])).collect()
    };
    let draws = Vec::from_iter(
        spread_draws(&fit.stored, DRAWS)?.iter().map(|(_, draw)| quantities(&draw.position)),
    );
    if draws.len() < DRAWS {
        return Err(Error::setting(format!("each fit needs at least {DRAWS} draws")));
    }
    let each = quantities(truth).into_iter().enumerate().map(|(at, truth)| {
        let mut own: Vec<f64> = draws.iter().map(|draw| draw[at]).collect();
        let [below, through] = [
            own.iter().filter(|&&x| x < truth).count(),
            own.iter().filter(|&&x| x <= truth).count(),
        ];
        Ranked { truth, rank: rng.random_range(below..=through), width: ranks::width(&mut own) }
    });
    Ok(Recovery { quantities: each.collect(), trust: fit.summary()?.verdict.trust })
}
