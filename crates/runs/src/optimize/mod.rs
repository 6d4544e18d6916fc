//! The mode of a model, with Laplace standard errors.

mod collapse;
mod table;
mod trouble;

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::json::number;
use hmcc_compiler::{Data, Model, Options, Printer, Role};
use hmcc_inference::mode::{self, Shape, Starts};
use hmcc_inference::{Init, Purpose, Settings, stream};
use hmcc_tables::inputs::Inputs;
use serde::Serialize;

use crate::sampling::target::ModelTarget;
use crate::sampling::{self, init};
use crate::summary::finding::{Finding, Trust};

/// What a caller may choose about [`optimize`].
#[derive(Clone, Debug)]
pub struct OptimizeOptions {
    /// Whether the density has the Jacobians of the constraints and of `jacobian +=`. With them the
    /// mode is that of the unconstrained coordinates, and without, that of the declared parameters.
    pub jacobian: bool,
    /// Seeds the starts, and the draws of `transformed data`.
    pub seed: u64,
    /// How many random starts to climb from. With `None` the search chooses, or there is one if `init`
    /// is given.
    pub starts: Option<usize>,
    /// Starting values of some or all parameters.
    pub init: Option<Data>,
    /// The other coordinates start between minus and plus this.
    pub radius: f64,
    /// The most threads to use. The result does not depend on it.
    pub threads: usize,
    /// The compiler's kernels and optimisations.
    pub compiler: hmcc_compiler::Settings,
    /// Where the program's `print` writes.
    pub printer: Printer,
}

impl Default for OptimizeOptions {
    fn default() -> Self {
        Self {
            jacobian: false,
            seed: 0,
            starts: None,
            init: None,
            radius: Init::default().radius,
            threads: 1,
            compiler: hmcc_compiler::Settings::default(),
            printer: Printer::default(),
        }
    }
}

/// The highest point that was found, and whether it is a mode. It displays as a table and a verdict;
/// `{:#}` shows every element of large variables.
#[derive(Clone, Debug, Serialize)]
pub struct Mode {
    /// The name by which the model's file was given.
    pub model: String,
    /// Where the data came from.
    pub data: Vec<String>,
    /// The seed of the starts.
    pub seed: u64,
    /// How many starts there were.
    pub starts: usize,
    /// Whether the density has its Jacobians.
    pub jacobian: bool,
    /// The log density, with constants.
    #[serde(serialize_with = "number")]
    pub log_density: f64,
    /// Each column of the parameters and the transformed parameters.
    pub estimates: Vec<Estimate>,
    /// The int parameters. The mode is that of the density with these summed out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub summed: Vec<String>,
    /// The unconstrained coordinates.
    #[serde(skip)]
    pub position: Vec<f64>,
    /// Why the point is not a mode, if it is not.
    pub no_mode: Option<NoMode>,
    /// Evaluations of the log density. A Hessian counts as one for each dimension.
    pub gradients: u64,
    /// The worst of the findings.
    pub trust: Trust,
    /// The trouble, worst first.
    pub findings: Vec<Finding>,
}

/// One column at a [`Mode`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The column's name as a program spells it, such as `a[1,2]`.
    pub name: String,
    /// The name of its variable.
    pub variable: String,
    /// Its value.
    #[serde(serialize_with = "number")]
    pub estimate: f64,
    /// Its standard error on the declared scale, or NaN where no mode was confirmed.
    #[serde(serialize_with = "number")]
    pub standard_error: f64,
}

/// Why a climb found no finite mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NoMode {
    /// The density keeps rising as parameters go to infinity, as under separation.
    Infinite,
    /// The density grows without limit towards a bound, as when a hierarchical scale collapses.
    Collapse,
    /// The density is highest on a bound, or at the edge of what the model rejects.
    Boundary,
    /// The density is flat in some direction.
    Flat,
    /// The climb stopped on a slope, as it does at a kink.
    Stalled,
}

/// Finds the mode by L-BFGS from several starts, and standard errors from the Hessian there.
pub fn optimize(
    inputs: &Inputs,
    options: &OptimizeOptions,
    cancel: &AtomicBool,
) -> Result<Mode, Error> {
    let OptimizeOptions { jacobian, seed, compiler, ref printer, .. } = *options;
    let model = inputs.compile(&Options {
        settings: compiler,
        seed,
        printer: printer.clone(),
        without_jacobian: !jacobian,
        ..Options::default()
    })?;
    sampling::sharing_gradients(&model, options.threads, || {
        mode_of(&model, inputs, options, cancel)
    })
}

fn mode_of(
    model: &Model,
    inputs: &Inputs,
    options: &OptimizeOptions,
    cancel: &AtomicBool,
) -> Result<Mode, Error> {
    let OptimizeOptions { jacobian, seed, .. } = *options;
    let summed = model.variables().iter().filter(|one| one.is_summed());
    let summed: Vec<String> = summed.map(|one| one.name.clone()).collect();
    if model.dimension() == 0 && !summed.is_empty() {
        let why = "the parameters are all ints, so there is nothing to climb; sampling gives the probability of each value";
        return Err(Error::setting(why));
    }
    let starts = starts(model, options, cancel)?;
    let summit =
        mode::find(&mut ModelTarget::new(model).with_cancel(cancel), &starts.positions, cancel)
            .map_err(sampling::stopped)?;

    let directions =
        if let Shape::Peak(directions) = &summit.shape { Some(directions) } else { None };
    let columns = model.propagate(&summit.position, directions.map_or(&[], |all| all))?;
    let variables = model.variables().iter().filter(|variable| variable.role != Role::Generated);
    let names =
        variables.flat_map(|one| one.column_names().into_iter().map(|name| (name, &one.name)));
    let estimate =
        |((column, variable), [estimate, error]): ((String, &String), [f64; 2])| Estimate {
            name: inputs.coding.spell(&column),
            variable: variable.clone(),
            estimate,
            standard_error: if directions.is_some() { error } else { f64::NAN },
        };
    let mut estimates: Vec<Estimate> = names.zip(columns).map(estimate).collect();
    // The ints are summed out, so neither they nor what depends on them has a value at the mode.
    let all = model.variables().iter().zip(model.dependents(|one| one.is_summed()));
    let drawn: Vec<&String> = all.filter(|one| one.1).map(|one| &one.0.name).collect();
    estimates
        .iter_mut()
        .filter(|one| drawn.contains(&&one.variable))
        .for_each(|one| one.estimate = f64::NAN);
    let (no_mode, mut findings) = trouble::find(model, &summit, &estimates);
    estimates.retain(|one| !drawn.contains(&&one.variable));
    Ok(Mode {
        model: model.program().name().to_owned(),
        data: inputs.origins.clone(),
        seed,
        starts: starts.searched,
        jacobian,
        log_density: summit.log_density,
        estimates,
        summed,
        no_mode,
        gradients: starts.gradients + summit.gradients,
        trust: Finding::sort(&mut findings),
        findings,
        position: summit.position,
    })
}

/// The peaks that the search for modes finds, unless the caller says where to start.
fn starts(model: &Model, options: &OptimizeOptions, cancel: &AtomicBool) -> Result<Starts, Error> {
    const MAX_STARTS: usize = 10_000;
    let OptimizeOptions { seed, starts, ref init, radius, .. } = *options;
    let count = starts.unwrap_or(1);
    if !(1..=MAX_STARTS).contains(&count) {
        return Err(Error::setting(format!("the number of starts must be from 1 to {MAX_STARTS}")));
    }
    if !(0.0..f64::INFINITY).contains(&radius) {
        return Err(Error::setting("the initial radius must be finite and not negative"));
    }
    init.iter().try_for_each(|values| init::require_parameter(model, values))?;
    let target = || ModelTarget::new(model).with_cancel(cancel);
    if init.is_none() && radius > 0.0 && model.dimension() > 0 {
        let init = Init { radius, points: Vec::new() };
        let settings = Settings { seed, starts, init, ..Settings::default() };
        let found = mode::search(&mut target().with_prior(model.prior()), &settings, cancel);
        let found = found.map_err(sampling::failure)?.ok_or(Error::Cancelled)?;
        if !found.positions.is_empty() {
            return Ok(found);
        }
    }
    let start = |number| {
        let rng = &mut stream(seed, number, 0, Purpose::Start);
        init::start(target(), init.as_ref(), radius, rng).map(|(point, _)| point)
    };
    let positions = (1..=count).map(start).collect::<Result<_, _>>()?;
    Ok(Starts { positions, searched: count, gradients: 0 })
}
