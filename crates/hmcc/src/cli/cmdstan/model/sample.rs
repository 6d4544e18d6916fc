//! `method=sample`.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use anyhow::{Result, ensure};
use hmcc_common::error::Error;
use hmcc_compiler::{Data, Model, Workspace};
use hmcc_inference::{
    Adaptation, Draw, Init, Metric, MetricChoice, Progress, Settings, Statistics,
};
use hmcc_runs::folder::chain_files::cmdstan::timing;
use hmcc_runs::run::observer::Observer;
use hmcc_runs::run::{Run, RunOptions};

use super::files::{CsvFile, Outputs, columns};
use super::metric::{self, Adapted};
use super::{Job, NEVER, tell, verdict};

pub fn run(job: &Job) -> Result<()> {
    let arguments = &job.arguments;
    let chains = arguments.count("sample.num_chains");
    if arguments.text("sample.algorithm") == "fixed_param" {
        return without_moves(job, &job.compile(true)?, false);
    }
    let adapts = arguments.flag("adapt.engaged");
    ensure!(
        !adapts || arguments.count("sample.num_warmup") > 0,
        "num_warmup must be above zero while adaptation is engaged"
    );
    ensure!(
        adapts || !arguments.flag("adapt.save_metric"),
        "save_metric needs adaptation to be engaged"
    );
    let (form, file) = (arguments.text("hmc.metric"), arguments.text("hmc.metric_file"));
    let mut metrics = vec![None; chains];
    if !file.is_empty() {
        let read = |path: &PathBuf| metric::read(path, form).map(Some);
        metrics = job.input_files(file, chains)?.iter().map(read).collect::<Result<_, _>>()?;
    }
    let (radius, init) = job.init(chains)?;
    // Chains that run together share one metric.
    let together = if metrics.iter().all(|metric| *metric == metrics[0]) { chains } else { 1 };
    let mut files = None;
    for first in (0..chains).step_by(together) {
        let (group, clock) = (first..first + together, Instant::now());
        let init = init.get(group.clone()).unwrap_or_default().to_vec();
        let run = Run::new(
            &job.inputs,
            options(job, group.clone(), metrics[first].take(), (radius, init)),
        )?;
        if run.model().dimension() == 0 {
            return without_moves(job, run.model(), true);
        }
        let files: &Files = match &mut files {
            Some(files) => files,
            None => files.insert(Files::new(job, run.model(), true)?),
        };
        let fit = run
            .observed_by(files)
            .sample(&|chain, progress| files.progress(chain, progress), &NEVER)?;
        let mut comments = Vec::new();
        if files.draws > 0 {
            let mut found = fit.summary()?.verdict;
            verdict::respell(&mut found);
            comments = verdict::unseen(&found);
            verdict::of_chains(found, together).iter().for_each(|line| tell(line));
        }
        group.into_iter().try_for_each(|chain| files.finish(job.id + chain, clock, &comments))?;
    }
    Ok(())
}

/// The options for the `group` of chains, counted from zero.
fn options(
    job: &Job,
    group: Range<usize>,
    metric: Option<Metric>,
    (radius, init): (f64, Vec<Data>),
) -> RunOptions {
    let arguments = &job.arguments;
    let given = |key| arguments.is_given(key).then(|| arguments.number(key));
    let fixed_kernel = !arguments.flag("adapt.engaged");
    // A metric that is named or given is Stan's, so it is over the coordinates as they are declared.
    let is_stans = arguments.is_given("hmc.metric") || metric.is_some() || fixed_kernel;
    let settings = Settings {
        chains: group.len(),
        first_chain: job.id + group.start,
        draws: arguments.count("sample.num_samples"),
        warmup: Some(arguments.count("sample.num_warmup")),
        thin: arguments.count("sample.thin"),
        save_warmup: arguments.flag("sample.save_warmup"),
        seed: job.seed,
        threads: job.threads,
        metric: match arguments.text("hmc.metric") {
            _ if !is_stans => MetricChoice::Auto,
            "unit_e" => MetricChoice::Unit,
            "dense_e" => MetricChoice::Dense,
            _ => MetricChoice::Diag,
        },
        centring: !is_stans,
        initial_metric: metric,
        fixed_kernel,
        target_accept: given("adapt.delta"),
        max_depth: arguments.count("nuts.max_depth") as u32,
        step_size: given("hmc.stepsize").or(fixed_kernel.then_some(1.0)),
        init: Init { radius, ..Init::default() },
        ..Settings::default()
    };
    RunOptions { settings, init, printer: Job::printer(), ..RunOptions::default() }
}

/// Chains that stay at their starts, while the generated quantities are drawn. A model with no
/// coordinates gets the files of a sampler if it was asked for one, since clients expect those.
fn without_moves(job: &Job, model: &Model, as_sampler: bool) -> Result<()> {
    let (arguments, mut outputs) = (&job.arguments, Outputs::new(model));
    let starts = job.starts(model, arguments.count("sample.num_chains"))?;
    let files = Files::new(job, model, as_sampler)?;
    let (thin, saves_warmup) =
        (arguments.count("sample.thin"), arguments.flag("sample.save_warmup"));
    for (position, chain) in starts.iter().zip(job.id..) {
        let clock = Instant::now();
        for (warmup, first, planned) in
            [(true, 0, files.warmup), (false, files.warmup, files.draws)]
        {
            if !warmup && as_sampler {
                files.end_warmup(chain, None)?;
            }
            for (done, iteration) in (0..planned).zip(first..) {
                if done % thin == 0 && (saves_warmup || !warmup) {
                    let draw =
                        Draw { iteration, warmup, position, statistics: Statistics::default() };
                    files.draw(chain, &draw, outputs.at(position, [chain, iteration])?)?;
                }
                files.progress(chain, Progress { warmup, done: done + 1, planned });
            }
        }
        files.finish(chain, clock, &[])?;
    }
    Ok(())
}

/// What is written and printed for the chains.
#[derive(Debug)]
struct Files {
    chains: Vec<Mutex<Chain>>,
    first: usize,
    /// How many of the sampler's statistics lead each row.
    statistics: usize,
    warmup: usize,
    draws: usize,
    refresh: usize,
    /// The form in which the metric is stated.
    form: String,
}

#[derive(Debug)]
struct Chain {
    output: CsvFile,
    /// The file of unconstrained draws, and where their gradients are computed.
    diagnostics: Option<(CsvFile, Workspace)>,
    metric: Option<(PathBuf, std::fs::File)>,
    warmup_ended: Option<Instant>,
}

impl Files {
    fn new(job: &Job, model: &Model, as_sampler: bool) -> Result<Self> {
        let arguments = &job.arguments;
        let count = arguments.count("sample.num_chains");
        let lead = &Statistics::NAMES[..if as_sampler { Statistics::NAMES.len() } else { 2 }];
        let chain = |output| Chain { output, diagnostics: None, metric: None, warmup_ended: None };
        let mut chains: Vec<Chain> =
            job.outputs(count, &columns(lead, model), &[])?.into_iter().map(chain).collect();
        if as_sampler && arguments.flag("adapt.save_metric") {
            let paths =
                job.file_names(arguments.text("output.file"), ("_metric", "json"), count)?;
            for (chain, path) in chains.iter_mut().zip(paths) {
                chain.metric = Some((path.clone(), job.create(&path)?));
            }
        }
        let names = arguments.text("output.diagnostic_file");
        if !names.is_empty() {
            let coordinates = model.coordinate_columns();
            let each = ["", "p_", "g_"]
                .into_iter()
                .flat_map(|kind| coordinates.iter().map(move |name| format!("{kind}{name}")));
            let columns: Vec<String> = lead.iter().map(ToString::to_string).chain(each).collect();
            for ((chain, path), id) in
                chains.iter_mut().zip(job.file_names(names, ("", "csv"), count)?).zip(job.id..)
            {
                chain.diagnostics = Some((job.csv(&path, id, &columns)?, model.workspace()));
            }
        }
        Ok(Self {
            chains: chains.into_iter().map(Mutex::new).collect(),
            first: job.id,
            statistics: lead.len(),
            warmup: if as_sampler { arguments.count("sample.num_warmup") } else { 0 },
            draws: arguments.count("sample.num_samples"),
            refresh: arguments.count("output.refresh"),
            form: if as_sampler { arguments.text("hmc.metric").to_owned() } else { String::new() },
        })
    }

    fn chain(&self, number: usize) -> MutexGuard<'_, Chain> {
        self.chains[number - self.first].lock().expect("a chain that panics ends the process")
    }

    /// The last line waits for [`finish`](Self::finish), since CmdStanR shows nothing after it.
    fn progress(&self, chain: usize, Progress { warmup, done, .. }: Progress) {
        let iteration = if warmup { done } else { self.warmup + done };
        if self.refresh > 0
            && iteration < self.warmup + self.draws
            && (done == 1 || done % self.refresh == 0)
        {
            self.tell_iteration(chain, iteration);
        }
    }

    fn tell_iteration(&self, chain: usize, iteration: usize) {
        let total = self.warmup + self.draws;
        let lead = if self.chains.len() > 1 { format!("Chain [{chain}] ") } else { String::new() };
        let (width, percent) = (total.to_string().len(), 100 * iteration / total);
        let phase = if iteration <= self.warmup { "Warmup" } else { "Sampling" };
        tell(&format!("{lead}Iteration: {iteration:width$} / {total} [{percent:3}%]  ({phase})"));
    }

    fn end_warmup(&self, chain: usize, adaptation: Option<&Adaptation>) -> Result<(), Error> {
        let (mut chain, adapted) = (self.chain(chain), Adapted::new(&self.form, adaptation));
        chain.warmup_ended = Some(Instant::now());
        if let Some((path, file)) = &mut chain.metric {
            let text = format!("{:#}\n", adapted.json());
            std::io::Write::write_all(file, text.as_bytes()).map_err(Error::file("write", path))?;
        }
        chain.output.text(&adapted.comments())?;
        chain.output.flush()
    }

    fn finish(&self, number: usize, started: Instant, comments: &[String]) -> Result<(), Error> {
        let mut chain = self.chain(number);
        let ended = chain.warmup_ended.unwrap_or(started);
        let times = timing((ended - started).as_secs_f64(), ended.elapsed().as_secs_f64());
        chain.output.text(&times)?;
        comments.iter().try_for_each(|line| chain.output.comment(line))?;
        chain.output.flush()?;
        chain.diagnostics.iter_mut().try_for_each(|(file, _)| file.flush())?;
        if self.refresh > 0 && self.warmup + self.draws > 0 {
            self.tell_iteration(number, self.warmup + self.draws);
        }
        tell(&times.replace("# ", ""));
        Ok(())
    }
}

impl Observer for Files {
    fn draw(&self, chain: usize, draw: &Draw, outputs: &[f64]) -> Result<(), Error> {
        let (mut chain, statistics) =
            (self.chain(chain), &draw.statistics.values()[..self.statistics]);
        if let Some((file, workspace)) = &mut chain.diagnostics {
            // The sampler's momenta are in coordinates of its own, so those columns are NaN.
            let unknown = vec![f64::NAN; draw.position.len()];
            let mut gradient = unknown.clone();
            let sign =
                workspace.log_density(draw.position, &mut gradient).map_or(f64::NAN, |_| -1.0);
            gradient.iter_mut().for_each(|x| *x *= sign);
            file.row(&[statistics, draw.position, &unknown, &gradient])?;
        }
        chain.output.row(&[statistics, outputs])
    }

    fn adapted(&self, chain: usize, adaptation: &Adaptation) -> Result<(), Error> {
        self.end_warmup(chain, Some(adaptation))
    }
}
