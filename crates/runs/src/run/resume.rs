//! Taking up a stored run, to finish or extend it.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_common::words::counted;
use hmcc_compiler::{Kernels, Printer, interruptible};
use hmcc_inference::Settings;

use super::recovery::Search;
use super::{Run, Start, deadline, pace};
use crate::folder::chain_files::scan::Scan;
use crate::folder::checkpoint::Checkpoint;
use crate::folder::claim::Claim;
use crate::folder::manifest::{Manifest, UntilEss};
use crate::folder::stored::StoredRun;
use crate::parallel;
use crate::sampling::{self, Targets};

/// What a caller may choose about a resumed run. By default it goes on as it was planned.
#[derive(Clone, Debug, Default)]
pub struct ResumeOptions {
    /// The transitions after warmup that each chain is to have in all.
    pub draws: Option<usize>,
    /// An effective sample size to aim at, in place of any number of draws.
    pub until: Option<UntilEss>,
    /// How long it may take from now.
    pub time_limit: Option<Duration>,
    /// The most threads to use, if not as many as before.
    pub threads: Option<usize>,
    /// Kernels to use in place of the run's own.
    pub kernels: Option<Kernels>,
    /// Where the program's `print` writes.
    pub printer: Printer,
}

impl Run<'static> {
    /// Reserves a stored run, to finish or extend it with [`sample`](Self::sample).
    ///
    /// With the same build and kernels, the draws are those of an unbroken run. Where they are
    /// known not to be, the run's notes say so.
    pub fn resume(
        folder: &Path,
        options: ResumeOptions,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        let deadline = deadline(options.time_limit);
        pace::before(deadline, cancel, |stop| Self::take_up(folder, options, deadline, stop))
    }

    fn take_up(
        folder: &Path,
        options: ResumeOptions,
        deadline: Option<Instant>,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        let claim = match StoredRun::open(folder)?.folders()[..] {
            [only] => Claim::existing(only)?,
            _ => return Err(Error::content(folder, "holds the jobs of an array; resume each one")),
        };
        // The run may have changed before it was locked.
        let stored = StoredRun::open(claim.folder())?;
        let mut compiler = stored.options();
        let kernels = options.kernels.and_then(|kernels| compiler.settings.with_kernels(kernels));
        compiler.settings = kernels.unwrap_or(compiler.settings);
        compiler.printer = options.printer.clone();
        let inputs = stored.inputs()?;
        let model = interruptible(cancel, || inputs.compile(&compiler))??;
        drop(inputs);
        interruptible(cancel, || stored.recognise(&model))??;

        let mut manifest = stored.manifest.clone();
        manifest.settings.threads = options.threads.unwrap_or(manifest.settings.threads);
        let Settings { first_chain, chains, threads, .. } = manifest.settings;
        let scan =
            |(): &mut (), index| Scan::new(claim.folder(), &manifest, first_chain + index, cancel);
        let scans = parallel::map(threads, chains, || (), scan)?;
        let checkpoint = Checkpoint::read(claim.folder());
        let states = checkpoint.iter().flat_map(|checkpoint| &checkpoint.chains);
        let reports = (states.map(|state| &state.report))
            .chain(scans.iter().map(|scan| &scan.estimate))
            .chain(stored.outcome.iter().flat_map(|outcome| &outcome.chains));
        plan(&mut manifest, &options, reports.map(|report| report.draws).max().unwrap_or(0))?;

        let structure = sampling::prepare(&model, &manifest.settings, cancel)?;
        let changed = manifest.changed_build(compiler.settings.kernels());
        let is_whole = |one: &Scan| [one.records, one.rows()] == [manifest.kept_draws(); 2];
        let is_same = (manifest.settings.draws, manifest.until)
            == (stored.manifest.settings.draws, stored.manifest.until);
        let has_draws = scans.iter().any(|one| one.records + one.rows() > 0);
        let start = match stored.chains()[0].adaptation()? {
            _ if stored.finished() && is_same && scans.iter().all(is_whole) => {
                Start::Finished(Box::new(stored))
            }
            Some(adaptation) if has_draws || checkpoint.is_some() => {
                let settings = &manifest.settings;
                let targets = Targets::new(&model, &structure, settings.chains, cancel);
                let search = Search { stored: &stored, targets, settings, changed, cancel };
                Start::Sampling(Box::new(search.recover(adaptation, checkpoint, scans)?))
            }
            None if has_draws => {
                return Err(Error::content(&stored.folder, "its adaptation.json is missing"));
            }
            _ => {
                manifest.set_build(compiler.settings.kernels());
                Start::Warmup(changed)
            }
        };
        Ok(Self { model, structure, manifest, claim: Some(claim), start, deadline, observer: None })
    }
}

/// Sets the draws to aim at, given the most that any chain has `made`.
fn plan(manifest: &mut Manifest, options: &ResumeOptions, made: usize) -> Result<(), Error> {
    let settings = &mut manifest.settings;
    match (options.until, options.draws) {
        (Some(until), _) if manifest.until != Some(until) => {
            until.validate()?;
            let first = until.first(settings.chains, settings.thin);
            settings.draws = first.max(made).min(until.most_draws);
            (manifest.until, manifest.most_draws) = (Some(until), None);
        }
        (None, Some(draws)) => {
            (settings.draws, manifest.until, manifest.most_draws) = (draws, None, None)
        }
        _ => {}
    }
    if settings.draws < made {
        return Err(Error::Setting(message![
            format!(
                "a chain of this run already has {}, and none is thrown away; ",
                counted(made, "draw")
            ),
            Setting::Draws,
            " is the number that each is to have in all"
        ]));
    }
    Manifest::validate(settings)
}
