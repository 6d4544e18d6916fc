//! Quick, approximate draws: from Pathfinder, or from the Laplace approximation at the mode.

mod normals;
mod spread;
mod table;
mod weighted;

use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use hmcc_common::access::Access;
use hmcc_common::error::Error;
use hmcc_common::files::{persist, temporary_with};
use hmcc_common::json::number;
use hmcc_compiler::{Data, Model, Options, Printer, RejectionKind, interruptible};
use hmcc_inference::approximate::Proposals;
use hmcc_inference::diagnostics::Summariser;
use hmcc_tables::inputs::Inputs;
use serde::Serialize;

use crate::folder::chain_files::csv::push_row;
use crate::optimize::{OptimizeOptions, optimize};
use crate::summary::finding::Finding;
pub use normals::{Paths, laplace};
pub use weighted::{ApproximateVerdict, Weighted};

/// How many proposals there are for each draw that is resampled from them.
const PROPOSALS_PER_DRAW: usize = 4;
const MIN_PROPOSALS: usize = 4000;

/// How the posterior is approximated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ApproximateMethod {
    /// By the best normal on each of several climbs.
    Pathfinder,
    /// By the normal at the mode of the unconstrained coordinates.
    Laplace,
}

/// What a caller may choose about [`approximate`].
#[derive(Clone, Debug)]
pub struct ApproximateOptions {
    /// The method.
    pub method: ApproximateMethod,
    /// How many draws to make.
    pub draws: usize,
    /// The seed, the starts and the compiler. Each start gives Pathfinder one path, and it has 8 by
    /// default. The Jacobian is always kept.
    pub search: OptimizeOptions,
}

/// Draws from an approximation, resampled by their importance weights. It displays as a table and a
/// verdict; `{:#}` shows every element of large variables.
#[derive(Clone, Debug, Serialize)]
pub struct Approximation {
    /// The name by which the model's file was given.
    pub model: String,
    /// Where the data came from.
    pub data: Vec<String>,
    /// The method.
    pub method: ApproximateMethod,
    /// The seed.
    pub seed: u64,
    /// How many draws there are.
    pub draws: usize,
    /// From how many proposals they were resampled.
    pub proposals: usize,
    /// What the draws say of each output column.
    pub summary: Vec<ApproximateRow>,
    /// Whether to believe them.
    #[serde(flatten)]
    pub verdict: ApproximateVerdict,
    /// The output columns, as CSV files spell them.
    #[serde(skip)]
    pub columns: Vec<String>,
    /// Each draw's outputs.
    #[serde(skip)]
    pub rows: Vec<Vec<f64>>,
    #[serde(skip)]
    access: Access,
}

/// One column of an [`Approximation`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ApproximateRow {
    /// The column's name as a program spells it, such as `a[1,2]`.
    pub name: String,
    /// The name of its variable.
    pub variable: String,
    /// Its mean.
    #[serde(serialize_with = "number")]
    pub mean: f64,
    /// Its standard deviation.
    #[serde(serialize_with = "number")]
    pub sd: f64,
    /// Its 5% quantile.
    #[serde(serialize_with = "number")]
    pub q5: f64,
    /// Its median.
    #[serde(serialize_with = "number")]
    pub q50: f64,
    /// Its 95% quantile.
    #[serde(serialize_with = "number")]
    pub q95: f64,
}

/// Fits normals to the posterior, draws from them, and resamples those draws by importance.
pub fn approximate(
    inputs: &Inputs,
    options: &ApproximateOptions,
    cancel: &AtomicBool,
) -> Result<Approximation, Error> {
    let ApproximateOptions { method, draws, ref search } = *options;
    let OptimizeOptions { seed, compiler, threads, radius, ref printer, .. } = *search;
    let compiling =
        Options { settings: compiler, seed, printer: printer.clone(), ..Options::default() };
    let model = interruptible(cancel, || inputs.compile(&compiling))??;
    model.check_outputs()?;
    normals::require_coordinates(&model)?;
    let bytes = draws.saturating_mul(model.width() + 4 * PROPOSALS_PER_DRAW).saturating_mul(8);
    if draws == 0 || bytes > model.program().limits().memory {
        return Err(Error::setting(
            "the draws must be at least 1, and few enough to fit in memory",
        ));
    }
    let (normals, mut findings) = match method {
        ApproximateMethod::Pathfinder => {
            let init: Vec<Data> = search.init.iter().cloned().collect();
            init.iter()
                .try_for_each(|values| crate::sampling::init::require_parameter(&model, values))?;
            let count = search.starts.unwrap_or(8);
            Paths { count, seed, radius, init, threads, ..Paths::default() }.fit(&model, cancel)?
        }
        ApproximateMethod::Laplace => {
            let search =
                OptimizeOptions { jacobian: true, printer: Printer::default(), ..search.clone() };
            let mode = optimize(inputs, &search, cancel)?;
            let normal = laplace(&model, &mode.position).map(|(normal, _)| normal);
            let normal = normal.map_err(|error| match mode.findings.first() {
                Some(why) if mode.no_mode.is_some() => Error::Fatal {
                    excerpt: format!("there is no mode to approximate. {}", why.message),
                },
                _ => error,
            })?;
            (vec![(1, normal)], mode.findings)
        }
    };
    let each = (PROPOSALS_PER_DRAW * draws).max(MIN_PROPOSALS).div_ceil(normals.len());
    let weighted = Weighted::new(&model, Proposals { normals, each, seed }, threads, cancel)?;
    let chosen = weighted.resample(draws);
    let (rows, failure) = outputs(&model, &weighted.proposals, &chosen, threads, cancel)?;
    findings.extend(failure);
    let columns = model.columns();
    Ok(Approximation {
        model: model.program().name().to_owned(),
        data: inputs.origins.clone(),
        method,
        seed,
        draws,
        proposals: weighted.proposals.count(),
        summary: summarise(&model, inputs, &rows),
        verdict: weighted.verdict(true, findings),
        columns,
        rows,
        access: inputs.access.clone(),
    })
}

/// The outputs at the `chosen` proposals, and a finding if any failed.
fn outputs(
    model: &Model,
    proposals: &Proposals,
    chosen: &[usize],
    threads: usize,
    cancel: &AtomicBool,
) -> Result<(Vec<Vec<f64>>, Option<Finding>), Error> {
    let compute = |workspace: &mut hmcc_compiler::Workspace, draw: usize| {
        Error::unless_cancelled(cancel)?;
        let (position, mut row) = (proposals.draw(chosen[draw]).0, vec![0.0; model.width()]);
        match interruptible(cancel, || workspace.outputs(&position, [0, draw as u64], &mut row))? {
            Err(why) if why.rejection.kind == RejectionKind::Fatal => {
                Err(Error::fatal(model.program(), &why.diagnostic))
            }
            result => Ok((row, result.err())),
        }
    };
    let (rows, failures): (_, Vec<_>) =
        crate::parallel::map(threads, chosen.len(), || model.workspace(), compute)?
            .into_iter()
            .unzip();
    let finding = failures.iter().flatten().next().map(|first| {
        let draws = hmcc_common::words::counted(failures.iter().flatten().count(), "draw");
        let cause = &first.diagnostic.message;
        Finding::caution(format!(
            "Generated quantities failed in {draws}, and are NaN there: {cause}"
        ))
    });
    Ok((rows, finding))
}

fn summarise(model: &Model, inputs: &Inputs, rows: &[Vec<f64>]) -> Vec<ApproximateRow> {
    let mut summariser = Summariser::new(&[0.05, 0.5, 0.95]);
    let names = (model.variables().iter())
        .flat_map(|one| one.column_names().into_iter().map(|column| (column, one.name.clone())));
    let row = |(at, (column, variable)): (usize, (String, String))| {
        let all = summariser.summarise(&[rows.iter().map(|row| row[at]).collect::<Vec<f64>>()]);
        let (name, [q5, q50, q95]) =
            (inputs.coding.spell(&column), [0, 1, 2].map(|i| all.quantiles[i]));
        ApproximateRow { name, variable, mean: all.mean, sd: all.sd, q5, q50, q95 }
    };
    names.enumerate().map(row).collect()
}

impl Approximation {
    /// Writes the draws as CSV. A file that is there stays, unless `replace`.
    pub fn save(&self, path: &Path, replace: bool) -> Result<(), Error> {
        let write = || {
            let mut file = BufWriter::new(temporary_with(path, &self.access)?);
            writeln!(file, "{}", self.columns.join(","))?;
            for row in &self.rows {
                let mut line = Vec::new();
                push_row(&mut line, [&row[..]]);
                file.write_all(&line)?;
            }
            persist(file.into_inner()?, path, replace)
        };
        write().map_err(Error::file("write", path))
    }
}
