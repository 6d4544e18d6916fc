//! Copying a run, without harm to anything else at either end.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use hmcc_common::error::Error;
use hmcc_common::files::{sync_folder, sync_names};

use super::{Job, StoredRun};
use crate::folder::claim::Claim;
use crate::folder::{OUTCOME, PARTIAL, access, files, is_run};

impl StoredRun {
    /// Copies the run's own files into `folder`, and opens the copy. A run of several folders goes
    /// into subfolders named `chain-K`.
    ///
    /// A run of either layout that is already there is deleted if `replace` is set, and is an error
    /// otherwise. No other file is touched, and nothing changes until every check has passed.
    pub fn copy(&self, folder: &Path, replace: bool) -> Result<Self, Error> {
        if self.in_memory().is_some() {
            return Err(Error::setting("a run in memory has no files to copy"));
        }
        let mut chains: Vec<_> = self.chains.iter().collect();
        chains.dedup_by_key(|chain| chain.folder());
        let place = |number| match chains.len() {
            1 => folder.to_owned(),
            _ => folder.join(format!("chain-{number}")),
        };
        let jobs: Vec<(&Job, PathBuf)> =
            chains.iter().map(|chain| (&*chain.job, place(chain.number))).collect();

        let old = existing_runs(folder, jobs.len() > 1)?;
        if !replace && !old.is_empty() {
            let problem = "a run is already there; choose another folder, or force its replacement";
            return Err(Error::content(folder, problem));
        }
        let is_source = |old: &&PathBuf| {
            jobs.iter().any(|(job, _)| job.folder.canonicalize().ok() == old.canonicalize().ok())
        };
        if let Some(source) = old.iter().find(is_source) {
            return Err(Error::content(source, "a run cannot replace itself"));
        }
        let claim = |to: &Path, job: &Job| Claim::replacing(to, &job.manifest);
        let claims: Vec<Claim> =
            jobs.iter().map(|(job, to)| claim(to, job)).collect::<Result<_, _>>()?;
        let stale = old.iter().filter(|old| jobs.iter().all(|(_, to)| to != *old));
        let stale: Vec<Claim> =
            stale.map(|old| claim(old, &Job::read(old)?)).collect::<Result<_, _>>()?;

        for (claim, (job, _)) in claims.iter().zip(&jobs) {
            claim.install(|staging| job.copy(staging))?;
        }
        if !stale.is_empty() {
            jobs.iter().for_each(|(_, to)| sync_names(to));
            sync_names(folder);
        }
        stale.iter().try_for_each(Claim::clear)?;
        drop((claims, stale));
        // Only a subfolder that is now empty goes.
        old.iter().filter(|old| *old != folder).for_each(|old| _ = fs::remove_dir(old));
        Self::open(folder)
    }
}

/// The folders of the run that is in `folder`. Other runs inside it are not ours to delete, and
/// would be read together with a copy that is made of subfolders.
fn existing_runs(folder: &Path, into_subfolders: bool) -> Result<Vec<PathBuf>, Error> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(Error::file("write in", folder))?,
    };
    let is_job = |run: &PathBuf| {
        let number = run.file_name().and_then(|name| name.to_str()?.strip_prefix("chain-"));
        number.is_some_and(|number| number.parse::<usize>().is_ok()) && !run.is_symlink()
    };
    let (mut runs, others): (Vec<_>, Vec<_>) =
        entries.flatten().map(|entry| entry.path()).filter(|path| is_run(path)).partition(is_job);
    if into_subfolders && let Some(other) = others.first() {
        let problem = "this run would be read together with the copy; choose another folder";
        return Err(Error::content(other, problem));
    }
    runs.extend(is_run(folder).then(|| folder.to_owned()));
    Ok(runs)
}

impl Job {
    /// `outcome.json` says that the other files are complete, so it is left out if it was written
    /// after the run was opened.
    fn copy(&self, to: &Path) -> Result<(), Error> {
        let mut names = files(&self.manifest);
        names.retain(|name| name != PARTIAL && (name != OUTCOME || self.outcome.is_some()));
        let mut options = access(&self.folder).options(to);
        options.create_new(true);
        for name in names.iter().filter(|name| self.folder.join(name).exists()) {
            let (from, to) = (self.folder.join(name), to.join(name));
            let mut original = File::open(&from).map_err(Error::file("read", &from))?;
            let copied = options.open(&to).and_then(|mut copy| io::copy(&mut original, &mut copy));
            copied.map_err(Error::file("write", &to))?;
        }
        // The copy may replace a run in another subfolder.
        sync_folder(to).map_err(Error::file("write", to))
    }
}
