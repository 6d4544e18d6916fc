//! The program that a run's draws are used with: its own, or an edited one with the same density.

use std::path::Path;

use hmcc_common::error::Error;
use hmcc_compiler::{Model, RejectionKind, Workspace};
use hmcc_tables::inputs::Inputs;
use hmcc_tables::inputs::source::Source;
use hmcc_tables::sources::DataSources;

use super::spread_draws;
use crate::folder::stored::StoredRun;

/// At how many draws two densities are compared.
const COMPARED: usize = 200;
/// The relative difference that another way of writing one density may explain.
const ROUNDING: f64 = 1e-9;
const SOLVER_BUDGET: u64 = 1_000_000;

/// A program with its data, whose log density is that of a run.
pub(crate) struct FittedProgram {
    pub inputs: Inputs,
    pub model: Model,
}

impl FittedProgram {
    /// The run's own program, or else an edited one. Data that this adds come from `given`.
    pub fn new(
        run: &StoredRun,
        program: Option<&Source>,
        given: Option<&DataSources>,
    ) -> Result<Self, Error> {
        let inputs = run.inputs()?;
        let fitted = inputs.compile(&run.options())?;
        run.recognise(&fitted)?;
        let Some(program) = program else { return Ok(Self { inputs, model: fitted }) };
        let mut inputs = inputs.with_source(program.clone());
        let declared = program.program().data_names().map(String::from);
        let (known, added): (Vec<_>, Vec<_>) =
            declared.partition(|name| inputs.data.contains(name));
        if let Some(given) = given.filter(|_| !added.is_empty()) {
            let data = inputs.rebind(given, &known)?.inputs.data;
            added
                .iter()
                .filter_map(|name| Some((name, data.get(name)?)))
                .for_each(|(name, value)| inputs.data.insert(name, value));
        }
        let model = inputs.compile(&run.options())?;
        if let Some(difference) = difference(run, &fitted, &model)? {
            let (name, folder) = (model.program().name(), run.folder.display());
            let problem = format!(
                "the draws in {folder} are not of this program, since {difference}; change only \
                 what the density does not read, or run it"
            );
            return Err(Error::content(Path::new(name), problem));
        }
        model.check_outputs()?;
        Ok(Self { inputs, model })
    }
}

/// How two models' parameters or densities differ: at the draws, or well beyond them.
fn difference(run: &StoredRun, fitted: &Model, edited: &Model) -> Result<Option<String>, Error> {
    let parameters = |model: &Model| -> Vec<_> {
        let all = model.parameters();
        all.map(|one| (one.name.clone(), one.dims(), one.coordinates.clone())).collect()
    };
    let near = |a: f64, b: f64| a == b || (a - b).abs() <= ROUNDING * (1.0 + a.abs());
    let first = &run.points()?[0];
    if parameters(fitted) != parameters(edited) {
        return Ok(Some("it declares other parameters, or declares them in another order".into()));
    } else if !fitted
        .constrain(first)?
        .into_iter()
        .zip(edited.constrain(first)?)
        .all(|(a, b)| near(a, b))
    {
        return Ok(Some("its parameters have other constraints".into()));
    }
    let (mut workspaces, mut gradient) = ([fitted, edited].map(Model::workspace), first.clone());
    workspaces.iter_mut().for_each(|one| one.set_solver_budget(Some(SOLVER_BUDGET)));
    let mut densities = |point: &[f64]| {
        let at =
            |one: &mut Workspace| one.log_density(point, &mut gradient).map_err(|why| why.kind);
        workspaces.each_mut().map(at)
    };
    for (_, draw) in spread_draws(run, COMPARED)? {
        let beyond =
            Vec::from_iter(draw.position.iter().zip(first).map(|(x, from)| x + 3.0 * (x - from)));
        for (point, place) in [(&draw.position, "at a draw"), (&beyond, "beyond the draws")] {
            let how = match densities(point) {
                [Ok(a), Ok(b)] if !near(a, b) => {
                    format!("its log density differs by {:.3e}", b - a)
                }
                [Ok(_), Err(RejectionKind::Domain | RejectionKind::Fatal)]
                | [Err(RejectionKind::Domain), Ok(_)] => "only one of them has a density".into(),
                [Ok(_), Err(RejectionKind::NotFinite)] if *point == draw.position => {
                    "it has no density".into()
                }
                _ => continue,
            };
            return Ok(Some(format!("{how} {place}")));
        }
    }
    Ok(None)
}
