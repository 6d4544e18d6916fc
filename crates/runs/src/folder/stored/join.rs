//! Opening runs, and reading the folders of a job array as one.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_common::message::{Message, Setting};
use hmcc_inference::Settings;

use super::{Job, StoredRun};
use crate::folder::manifest::{Manifest, Outcome};
use crate::folder::{input_files, is_run};

impl StoredRun {
    /// Reads a run's description, and none of its draws. A folder that is no run itself stands for
    /// the runs that are directly inside it, as the jobs of an array are.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        Self::open_all(&[folder])
    }

    /// Reads several runs as one. They must sample one posterior in one way, and no two chains may
    /// have both seed and number in common.
    pub fn open_all(folders: &[impl AsRef<Path>]) -> Result<Self, Error> {
        let mut runs = Vec::new();
        for folder in folders {
            runs.extend(within(folder.as_ref())?);
        }
        let mut run = joined(runs)?;
        if let [only] = folders {
            run.folder = only.as_ref().to_owned();
        }
        Ok(run)
    }

    /// Reads runs that are to be compared. Those of a single chain are jobs of an array, and are
    /// read as one where they sample the same posterior.
    pub fn open_each(folders: &[impl AsRef<Path>]) -> Result<Vec<Self>, Error> {
        let mut groups: Vec<Vec<Self>> = Vec::new();
        'runs: for folder in folders {
            let run = Self::open(folder.as_ref())?;
            for group in groups.iter_mut().filter(|group| group[0].chains.len() == 1) {
                if run.chains.len() == 1 && difference(&group[0], &run)?.is_none() {
                    group.push(run);
                    continue 'runs;
                }
            }
            groups.push(vec![run]);
        }
        groups.into_iter().map(joined).collect()
    }
}

/// The run in a folder, or else the runs in its subfolders.
fn within(folder: &Path) -> Result<Vec<StoredRun>, Error> {
    let mut folders: Vec<PathBuf> = Vec::new();
    if folder.is_dir() && !is_run(folder) {
        let entries = fs::read_dir(folder).map_err(Error::file("read", folder))?.flatten();
        let visible = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
        folders.extend(visible.map(|entry| entry.path()).filter(|path| is_run(path)));
        folders.sort();
    }
    if folders.is_empty() {
        folders.push(folder.to_owned());
    }
    folders.iter().map(|folder| Job::read(folder).map(StoredRun::of)).collect()
}

fn joined(mut runs: Vec<StoredRun>) -> Result<StoredRun, Error> {
    // The result does not depend on the order in which a shell lists the folders.
    runs.sort_by_key(|run| (run.manifest.settings.seed, run.manifest.settings.first_chain));
    let (first, others) = match &runs[..] {
        [] => return Err(Error::setting("no run folder was named")),
        [only] => return Ok(only.clone()),
        [first, others @ ..] => (first, others),
    };
    let refuse = |one: &Path, other: &Path, why: Message| {
        Err(Error::content(
            other,
            message![format!("cannot be read as one run with {}: ", one.display()), why],
        ))
    };
    for other in others {
        if let Some(why) = difference(first, other)? {
            return refuse(&first.folder, &other.folder, why.into());
        }
    }
    let mut chains: Vec<_> = runs.iter().flat_map(|run| run.chains.iter().cloned()).collect();
    let mut streams = HashMap::new();
    for chain in &chains {
        if let Some(earlier) = streams.insert((chain.seed(), chain.own), chain.folder()) {
            let why = message![
                format!(
                    "both have chain {} of seed {}, so they repeat a random stream; give each job \
                its own ",
                    chain.own,
                    chain.seed()
                ),
                Setting::Chain
            ];
            return refuse(earlier, chain.folder(), why);
        }
    }
    if let Some(other) = others.iter().find(|run| run.chains[0].seed() != first.chains[0].seed())
        && first.model()?.depends_on_seed()
    {
        let why = "`transformed data` makes random draws, so their seeds give them different data";
        return refuse(&first.folder, &other.folder, why.into());
    }
    if chains.iter().map(|chain| chain.own).collect::<HashSet<_>>().len() < chains.len() {
        chains.iter_mut().zip(1..).for_each(|(chain, number)| chain.number = number);
    }

    let mut manifest = first.manifest.clone();
    manifest.settings.chains = chains.len();
    for other in others.iter().map(|run| &run.manifest) {
        manifest.settings.draws = manifest.settings.draws.max(other.settings.draws);
        let pairs = manifest.variables.0.iter_mut().zip(&other.variables.0);
        pairs.for_each(|(variable, other)| variable.kept &= other.kept);
    }
    let mut outcome =
        runs.iter().map(|run| run.outcome.as_ref()).collect::<Option<_>>().map(merged);
    for (report, chain) in outcome.iter_mut().flat_map(|all| &mut all.chains).zip(&chains) {
        report.chain = chain.number;
    }
    chains.sort_by_key(|chain| chain.number);
    Ok(StoredRun { folder: first.folder.clone(), manifest, outcome, chains })
}

/// Why two runs are not chains of one, if they are not.
fn difference(one: &StoredRun, other: &StoredRun) -> Result<Option<&'static str>, Error> {
    let content = |run: &StoredRun, name: &str| {
        let path = run.chains[0].folder().join(name);
        match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(Error::file("read", &path)),
        }
    };
    for (index, name) in input_files(&one.manifest).iter().enumerate() {
        if content(one, name)? != content(other, name)? {
            let is_source = index < one.manifest.sources.len();
            return Ok(Some(if is_source { "their models differ" } else { "their data differ" }));
        }
    }
    let (one, other) = (shared_part(&one.manifest), shared_part(&other.manifest));
    Ok(if one.settings.thin != other.settings.thin {
        Some("they are thinned differently")
    } else if one.sampler != other.sampler {
        Some("their samplers differ")
    } else {
        (one != other).then_some("they do not sample the same posterior")
    })
}

/// A manifest without what may differ between jobs. Whatever is not named here must agree.
fn shared_part(manifest: &Manifest) -> Manifest {
    let mut manifest = manifest.clone();
    manifest.settings = Settings { thin: manifest.settings.thin, ..Settings::default() };
    (manifest.until, manifest.most_draws) = (None, None);
    manifest.step_limit = None;
    manifest.hmcc.clear();
    manifest.kernels.clear();
    manifest.without.clear();
    manifest.data.clear();
    manifest.sources.iter_mut().for_each(|source| source.name.clear());
    manifest.variables.0.iter_mut().for_each(|one| (one.kept, one.bounded) = (true, false));
    manifest
}

/// What jobs that ran side by side did together.
fn merged(outcomes: Vec<&Outcome>) -> Outcome {
    let mut all = Outcome { finished: true, ..Outcome::default() };
    for one in &outcomes {
        all.finished &= one.finished;
        all.ending = all.ending.max(one.ending);
        all.seconds = all.seconds.max(one.seconds);
        all.gradients.warmup = all.gradients.warmup.saturating_add(one.gradients.warmup);
        all.gradients.sampling = all.gradients.sampling.saturating_add(one.gradients.sampling);
        all.chains.extend_from_slice(&one.chains);
        one.incidents.iter().for_each(|incident| incident.add_to(&mut all.incidents));
        for unsettled in &one.unsettled {
            if !all.unsettled.contains(unsettled) {
                all.unsettled.push(unsettled.clone());
            }
        }
        for note in &one.notes {
            if !all.notes.contains(note) {
                all.notes.push(note.clone());
            }
        }
    }
    all.incidents.sort_by_key(|incident| std::cmp::Reverse(incident.count));
    let divergences = |one: &&Outcome| one.chains.iter().map(|chain| chain.divergences).max();
    if let Some(worst) = outcomes.into_iter().max_by_key(divergences) {
        all.divergent_at = worst.divergent_at.clone();
    }
    all
}
