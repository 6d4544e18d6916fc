//! `method=laplace`, `pathfinder` and `variational`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hmcc_compiler::Model;
use hmcc_inference::approximate::{Ascent, Proposals};
use hmcc_runs::approximate::{self, Paths, Weighted};
use hmcc_runs::summary::finding::{Finding, Trust};
use serde_json::json;

use super::evaluate::read_points;
use super::files::{CsvFile, Outputs, columns, tagged};
use super::{Job, NEVER, optimize, tell, verdict};
use crate::cli::output::{number, numbers};

/// Proposals, with their weights unless `calculate_lp` is off.
struct Drawn<'a> {
    model: &'a Model,
    proposals: Proposals,
    weighted: Option<Weighted>,
    findings: Vec<Finding>,
}

impl<'a> Drawn<'a> {
    fn new(
        job: &Job,
        model: &'a Model,
        proposals: Proposals,
        weighs: bool,
        findings: Vec<Finding>,
    ) -> Result<Self> {
        require_room(model, proposals.count())?;
        let weighted = weighs
            .then(|| Weighted::new(model, proposals.clone(), job.threads, &NEVER))
            .transpose()?;
        Ok(Self { model, proposals, weighted, findings })
    }

    /// Writes the `chosen` proposals. `lead` makes a row's first columns from the model's log density and
    /// the approximation's.
    fn write<const N: usize>(
        &self,
        file: &mut CsvFile,
        chosen: impl IntoIterator<Item = usize>,
        lead: impl Fn([f64; 2]) -> [f64; N],
    ) -> Result<()> {
        let mut outputs = Outputs::new(self.model);
        for (row, index) in chosen.into_iter().enumerate() {
            let ((position, log_proposal), path) =
                (self.proposals.draw(index), self.proposals.source(index));
            let log_density =
                self.weighted.as_ref().map_or(f64::NAN, |all| all.log_densities[index]);
            file.row(&[&lead([log_density, log_proposal]), outputs.at(&position, [path, row])?])?;
        }
        Ok(file.flush()?)
    }

    /// Gives the verdict, and ends the file with it.
    fn finish(self, mut file: CsvFile, resampled: bool) -> Result<()> {
        let line = match self.weighted {
            Some(weighted) => {
                let verdict = weighted.verdict(resampled, self.findings);
                verdict::line(verdict.trust, &verdict.message, &verdict.findings, &[])
            }
            None => verdict::line(
                Trust::Caution,
                "Without calculate_lp there is no Pareto k to check these draws by.",
                &self.findings,
                &[],
            ),
        };
        tell(&line);
        file.comment(&line)?;
        Ok(file.flush()?)
    }
}

/// Each draw has a few numbers in memory, such as its weight, however wide the model is.
fn require_room(model: &Model, draws: usize) -> Result<()> {
    let fits = draws <= model.program().limits().memory / 64;
    ensure!(fits, "{draws} draws are too many to fit in memory");
    Ok(())
}

pub fn laplace(job: &Job) -> Result<()> {
    let arguments = &job.arguments;
    let (path, jacobian) =
        (PathBuf::from(arguments.text("laplace.mode")), arguments.flag("laplace.jacobian"));
    ensure!(
        arguments.is_given("laplace.mode"),
        "laplace needs a mode: the output of optimize, or a JSON file"
    );
    let model = job.compile(jacobian)?;
    // A file that has every iteration ends at the mode.
    let mode = read_points(&model, &path, Some("optimize"))?.pop().unwrap_or_default();
    ensure!(mode.len() == model.dimension(), "{} has no row", path.display());
    let (normal, hessian) = approximate::laplace(&model, &mode)?;
    let mut file = job.output(&["log_p__", "log_q__"], &model, &[path])?;
    let name = arguments.text("output.diagnostic_file");
    if !name.is_empty() {
        let mut gradient = vec![0.0; mode.len()];
        let height = model.workspace().log_density(&mode, &mut gradient)?;
        let rows: Vec<_> = hessian.chunks(mode.len()).map(numbers).collect();
        let at_mode =
            json!({ "lp_mode": number(height), "gradient": numbers(&gradient), "Hessian": rows });
        job.write_json(&tagged(name, "", "json"), &at_mode)?;
    }
    let message =
        "Without the Jacobian, these draws do not approximate the posterior of bounded parameters.";
    let is_bounded =
        model.variables().iter().any(|one| one.constrained && !one.coordinates.is_empty());
    let finding = (!jacobian && is_bounded).then(|| Finding {
        check: None,
        trust: Trust::Caution,
        message: message.into(),
    });
    let proposals = Proposals {
        normals: vec![(job.id, normal)],
        each: arguments.count("laplace.draws"),
        seed: job.seed,
    };
    let drawn = Drawn::new(
        job,
        &model,
        proposals,
        arguments.flag("laplace.calculate_lp"),
        finding.into_iter().collect(),
    )?;
    drawn.write(&mut file, 0..drawn.proposals.count(), |[target, proposal]| [target, proposal])?;
    drawn.finish(file, false)
}

/// Climbs `count` paths, and draws `each` time from the best normal of each.
fn along_paths<'a>(
    job: &Job,
    model: &'a Model,
    paths: Paths,
    each: usize,
    weighs: bool,
) -> Result<Drawn<'a>> {
    let (radius, init) = job.init(paths.count)?;
    let paths =
        Paths { first: job.id, seed: job.seed, threads: job.threads, radius, init, ..paths };
    let (normals, findings) = paths.fit(model, &NEVER)?;
    Drawn::new(job, model, Proposals { normals, each, seed: job.seed }, weighs, findings)
}

pub fn pathfinder(job: &Job) -> Result<()> {
    // CmdStan adds `path__`, with which brms cannot read the file.
    const LEAD: [&str; 2] = ["lp_approx__", "lp__"];
    let lead = |[target, proposal]: [f64; 2]| [proposal, target];
    let (arguments, model) = (&job.arguments, job.compile(true)?);
    let count = |name| arguments.count(&format!("pathfinder.{name}"));
    let ascent = optimize::ascent(arguments, "pathfinder", count("max_lbfgs_iters"));
    let paths = Paths {
        count: count("num_paths"),
        ascent,
        elbo_draws: count("num_elbo_draws"),
        ..Paths::default()
    };
    let (each, is_single) = (count("num_draws"), paths.count == 1);
    require_room(&model, count("num_psis_draws"))?;
    let drawn = along_paths(job, &model, paths, each, arguments.flag("pathfinder.calculate_lp"))?;
    let mut file = job.output(&LEAD, &model, &[])?;
    if arguments.flag("pathfinder.save_single_paths") && !is_single {
        for first in (0..drawn.proposals.count()).step_by(each) {
            let number = drawn.proposals.source(first);
            let path = tagged(arguments.text("output.file"), &format!("_path_{number}"), "csv");
            drawn.write(
                &mut job.csv(&path, number, &columns(&LEAD, &model))?,
                first..first + each,
                lead,
            )?;
        }
    }
    let weighted = drawn
        .weighted
        .as_ref()
        .filter(|_| arguments.flag("pathfinder.psis_resample") && !is_single);
    match weighted {
        Some(weighted) => {
            drawn.write(&mut file, weighted.resample(count("num_psis_draws")), lead)?
        }
        None => drawn.write(&mut file, 0..drawn.proposals.count(), lead)?,
    }
    let resampled = weighted.is_some();
    drawn.finish(file, resampled)
}

/// Pathfinder's draws, in the layout of ADVI's.
pub fn variational(job: &Job) -> Result<()> {
    const NOTICE: &str =
        "hmcc has no ADVI: these draws are Pathfinder's, for meanfield and fullrank alike.";
    tell(NOTICE);
    let (arguments, model) = (&job.arguments, job.compile(true)?);
    let mut ascent =
        Ascent { iterations: arguments.count("variational.iter"), ..Ascent::default() };
    let asked = arguments.number("variational.tol_rel_obj") / f64::EPSILON;
    ascent.tolerances.relative_gain = ascent.tolerances.relative_gain.min(asked);
    let paths = Paths {
        ascent,
        elbo_draws: arguments.count("variational.elbo_samples"),
        ..Paths::default()
    };
    let draws = arguments.count("variational.output_samples");
    let drawn = along_paths(job, &model, paths, draws.max(1000), true)?;
    let chosen: Vec<usize> =
        drawn.weighted.iter().flat_map(|weighted| weighted.resample(draws)).collect();
    let mut mean = vec![0.0; model.dimension()];
    for &index in &chosen {
        mean.iter_mut()
            .zip(drawn.proposals.draw(index).0)
            .for_each(|(mean, x)| *mean += x / draws as f64);
    }
    let mut file = job.output(&["lp__", "log_p__", "log_g__"], &model, &[])?;
    // CmdStanPy requires the first two.
    ["Stepsize adaptation complete.", "eta = 1", NOTICE]
        .iter()
        .try_for_each(|line| file.comment(line))?;
    file.row(&[&[0.0; 3], Outputs::new(&model).at(&mean, [job.id, usize::MAX])?])?;
    drawn.write(&mut file, chosen, |[target, proposal]| [0.0, target, proposal])?;
    drawn.finish(file, true)
}
