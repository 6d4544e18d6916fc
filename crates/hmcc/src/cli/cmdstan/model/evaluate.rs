//! The methods that evaluate a model at given points: `generate_quantities`, `log_prob` and `diagnose`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hmcc_common::error::Error;
use hmcc_common::words::rounded;
use hmcc_compiler::{Model, RejectionKind, Role, Workspace};
use hmcc_runs::folder::chain_files::csv::CsvReader;
use hmcc_runs::sampling::incident::reason;
use hmcc_tables::inputs::read_data;

use super::files::Outputs;
use super::{Job, tell};

/// The points in a file of parameters' values: each row of a CSV file, which may have to be the output of
/// a `method`, or else the one point of a JSON or dump file.
pub fn read_points(model: &Model, path: &Path, method: Option<&str>) -> Result<Vec<Vec<f64>>> {
    let mut parameters = model.parameters();
    if path.extension().is_none_or(|ending| ending != "csv") {
        let (values, mut point) = (read_data(path)?, vec![0.0; model.dimension()]);
        if let Some(one) =
            parameters.find(|one| !one.coordinates.is_empty() && !values.contains(&one.name))
        {
            bail!("{} has no value for the parameter `{}`", path.display(), one.name);
        }
        model.unconstrain(&values, &mut point)?;
        return Ok(vec![point]);
    }
    let mut reader = CsvReader::open(path)?;
    if let Some(method) = method.filter(|&method| reader.setting("method") != Some(method)) {
        bail!("{} is not the output of {method}", path.display());
    }
    let lead = reader.names.iter().take_while(|name| name.ends_with("__")).count();
    let expected: Vec<String> = parameters.flat_map(|one| one.column_names()).collect();
    if let Some((_, name)) =
        (lead..).zip(&expected).find(|&(at, name)| reader.names.get(at) != Some(name))
    {
        bail!(
            "Mismatch between the model and {}: it lacks the column {name} in its place",
            path.display()
        );
    }
    let wanted: Vec<bool> =
        (0..reader.names.len()).map(|at| (lead..lead + expected.len()).contains(&at)).collect();
    let (mut points, mut row) = (Vec::new(), Vec::new());
    while reader.next(&wanted, &mut row)? {
        let place = || format!("in row {} of {}", points.len() + 1, path.display());
        points.push(model.unconstrain_columns(&row).with_context(place)?);
    }
    Ok(points)
}

pub fn generate_quantities(job: &Job) -> Result<()> {
    let (names, chains) = (
        job.arguments.text("generate_quantities.fitted_params"),
        job.arguments.count("generate_quantities.num_chains"),
    );
    ensure!(!names.is_empty(), "generate_quantities needs fitted_params, a CSV file of draws");
    let model = job.compile(true)?;
    let variables = |role| model.variables().iter().filter(move |one| one.role == role);
    ensure!(
        !variables(Role::Parameter).any(|one| one.is_integer()),
        "int parameters are drawn with the outputs, so use `hmcc predict` for this model"
    );
    let generated: Vec<String> =
        variables(Role::Generated).flat_map(|one| one.column_names()).collect();
    ensure!(!generated.is_empty(), "the model has no generated quantities");
    let fitted = job.file_names(names, ("", "csv"), chains)?;
    let (files, mut outputs) = (job.outputs(chains, &generated, &fitted)?, Outputs::new(&model));
    for ((mut file, path), chain) in files.into_iter().zip(&fitted).zip(job.id..) {
        for (row, point) in read_points(&model, path, None)?.iter().enumerate() {
            // The sampler's own draws count up from zero, and may have this seed.
            file.row(&[
                &outputs.at(point, [chain, usize::MAX - row])?[model.width() - generated.len()..]
            ])?;
        }
        file.flush()?;
    }
    Ok(())
}

/// The log density and its gradient. A density of zero is an answer, and a rejection is an error.
fn evaluate(workspace: &mut Workspace, point: &[f64]) -> Result<(f64, Vec<f64>), Error> {
    let mut gradient = vec![0.0; point.len()];
    match workspace.log_density(point, &mut gradient) {
        Ok(log_density) => Ok((log_density, gradient)),
        Err(why) if why.kind == RejectionKind::NotFinite => {
            Ok((f64::NEG_INFINITY, vec![f64::NAN; point.len()]))
        }
        Err(why) => Err(Error::fatal(
            workspace.model().program(),
            &reason(workspace.model(), point, why.span),
        )),
    }
}

pub fn log_prob(job: &Job) -> Result<()> {
    let [free, constrained] = ["log_prob.unconstrained_params", "log_prob.constrained_params"]
        .map(|key| job.arguments.text(key));
    ensure!(
        free.is_empty() != constrained.is_empty(),
        "log_prob needs either unconstrained_params or constrained_params"
    );
    let (path, model) = (
        PathBuf::from(format!("{free}{constrained}")),
        job.compile(job.arguments.flag("log_prob.jacobian"))?,
    );
    let points = if free.is_empty() {
        read_points(&model, &path, None)?
    } else {
        read_coordinates(&path, model.dimension())?
    };
    let gradient = model.coordinate_columns().into_iter().map(|name| format!("g_{name}"));
    let columns: Vec<String> = ["lp__".to_owned()].into_iter().chain(gradient).collect();
    let (mut file, mut workspace) =
        (job.outputs(1, &columns, &[path])?.remove(0), model.workspace());
    for point in points {
        let (log_density, gradient) = evaluate(&mut workspace, &point)?;
        file.row(&[&[log_density], &gradient])?;
    }
    Ok(file.flush()?)
}

/// The points in `params_r`, which is a vector or has a row for each.
fn read_coordinates(path: &Path, dimension: usize) -> Result<Vec<Vec<f64>>, Error> {
    let fits = |dims: &[usize]| {
        dimension > 0 && dims.len() <= 2 && *dims.last().unwrap_or(&1) == dimension
    };
    let value = read_data(path)?.get("params_r").filter(|value| fits(&value.dims()));
    let problem = format!("`params_r` must have {dimension} numbers, or rows of that many");
    let numbers = value.and_then(|value| value.numbers()).filter(|all| all.len() % dimension == 0);
    Ok(numbers.ok_or(Error::content(path, problem))?.chunks(dimension).map(Vec::from).collect())
}

/// Compares the gradient at a start with central differences.
pub fn diagnose(job: &Job) -> Result<()> {
    let [step, tolerance] =
        ["gradient.epsilon", "gradient.error"].map(|key| job.arguments.number(key));
    let model = job.compile(true)?;
    let (mut point, mut workspace) = (job.starts(&model, 1)?.remove(0), model.workspace());
    let (log_density, gradient) = evaluate(&mut workspace, &point)?;
    let figures =
        Some(job.arguments.count("output.sig_figs")).filter(|&figures| figures > 0).unwrap_or(8);
    let row = |[first, rest @ ..]: [String; 5]| {
        rest.iter().fold(format!("{first:>10}"), |row, cell| format!("{row} {cell:>15}"))
    };
    let header = row(["param idx", "value", "model", "finite diff", "error"].map(String::from));
    let mut lines =
        vec![String::new(), format!(" Log probability={log_density}"), String::new(), header];
    let mut failures = 0;
    for (at, exact) in gradient.into_iter().enumerate() {
        let value = point[at];
        let mut height = |x| {
            point[at] = x;
            evaluate(&mut workspace, &point).map_or(f64::NAN, |(height, _)| height)
        };
        let difference = (height(value + step) - height(value - step)) / (2.0 * step);
        point[at] = value;
        failures += usize::from(difference.is_nan() || (exact - difference).abs() > tolerance);
        let [a, b, c, d] = [value, exact, difference, exact - difference]
            .map(|x| format!("{:?}", rounded(x, figures)));
        lines.push(row([at.to_string(), a, b, c, d]));
    }
    let mut file = job.outputs(1, &[], &[])?.remove(0);
    lines.iter().try_for_each(|line| file.comment(line))?;
    file.flush()?;
    tell(&lines.join("\n"));
    ensure!(
        failures == 0,
        "in {failures} of the coordinates, the gradient and the difference are more than {tolerance} apart"
    );
    Ok(())
}
