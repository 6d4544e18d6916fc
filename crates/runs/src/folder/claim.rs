//! Reserves and locks a folder for a run, without harm to anything that is already there.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hmcc_common::error::Error;
use hmcc_common::files::{sync_folder, sync_names};
use hmcc_common::message;
use hmcc_common::message::Setting;

use super::manifest::Manifest;
use super::{MANIFEST, files, is_run, remove, reports};

const LOCK: &str = ".hmcc-lock";
/// The folder in which a run's first files are written, before they take their places.
const STAGING: &str = ".hmcc-staging";

/// Where a run goes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Destination {
    /// No folder. The run lasts as long as its `Fit`, and cannot be resumed.
    #[default]
    Memory,
    /// A new folder inside this one, named after the model and numbered. A parent that has to be
    /// made is given a `.gitignore`, since runs hold data.
    Under(PathBuf),
    /// As [`Under`](Self::Under), for one job of an array: `MODEL-seed-S/chain-K`, so that the jobs
    /// lie side by side.
    Beside(PathBuf),
    /// This folder, which must not hold a run.
    Folder(PathBuf),
    /// This folder, in place of any run that it holds.
    Replace(PathBuf),
}

/// The sole right to write a run in a folder. Nothing there changes until [`Claim::install`], and a
/// folder that was made for the claim goes again if nothing was written in it.
#[derive(Debug)]
pub(crate) struct Claim {
    folder: PathBuf,
    made: bool,
    /// The files of the run to be replaced.
    old: Vec<String>,
    _lock: File,
}

impl Claim {
    /// Reserves the destination's folder, if it has one.
    pub fn new(destination: &Destination, manifest: &Manifest) -> Result<Option<Self>, Error> {
        let (folder, made) = match destination {
            Destination::Memory => return Ok(None),
            Destination::Under(parent) => (numbered(parent, &manifest.stem())?, true),
            Destination::Beside(parent) => (job(parent, manifest)?, true),
            Destination::Folder(folder) | Destination::Replace(folder) => {
                (folder.clone(), ensure(folder)?)
            }
        };
        let replace = matches!(destination, Destination::Replace(_));
        Self::reserve(folder, made, replace, manifest).map(Some)
    }

    /// The right to write a run in a folder, in place of any that is there.
    pub fn replacing(folder: &Path, manifest: &Manifest) -> Result<Self, Error> {
        Self::reserve(folder.to_owned(), ensure(folder)?, true, manifest)
    }

    fn reserve(
        folder: PathBuf,
        made: bool,
        replace: bool,
        manifest: &Manifest,
    ) -> Result<Self, Error> {
        let hint = match manifest.settings.first_chain {
            1 => String::new(),
            job => format!(". Each job of an array needs a folder of its own, such as fit/{job}"),
        };
        let mut claim = Self { _lock: lock(&folder, &hint)?, folder, made, old: Vec::new() };
        let folder = &claim.folder;
        if is_run(folder) {
            if !replace {
                let problem = message![
                    "a run is already there; choose another folder, or replace it with ",
                    Setting::Force
                ];
                return Err(Error::content(folder, message![problem, hint]));
            }
            claim.old = files(&Manifest::read(folder)?);
        }
        let old: HashSet<&String> = claim.old.iter().collect();
        for name in files(manifest).iter().filter(|name| !old.contains(name)) {
            let path = folder.join(name);
            if path.symlink_metadata().is_ok() {
                let problem = "the run would overwrite this file, which is not part of a run; \
                               choose another folder";
                return Err(Error::content(&path, problem));
            }
        }
        Ok(claim)
    }

    /// The right to go on with the run that is in a folder.
    pub fn existing(folder: &Path) -> Result<Self, Error> {
        let claim = Self {
            _lock: lock(folder, "")?,
            folder: folder.to_owned(),
            made: false,
            old: Vec::new(),
        };
        let staging = folder.join(STAGING);
        if staging.exists() && !is_run(&staging) {
            // The run was killed while its files were taking their places.
            claim.move_in_the_rest()?;
        }
        Ok(claim)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Deletes the files of the run that is being replaced.
    pub fn clear(&self) -> Result<(), Error> {
        if !self.old.is_empty() {
            reports::remove(&self.folder);
        }
        self.old.iter().try_for_each(|name| remove(&self.folder.join(name)))
    }

    /// Has `write` make a run's first files, and deletes the old run only once they are on the
    /// disk. So a full disk leaves the old run whole, and a power cut cannot lose both.
    pub fn install(&self, write: impl FnOnce(&Path) -> Result<(), Error>) -> Result<(), Error> {
        let staging = self.folder.join(STAGING);
        let _ = fs::remove_dir_all(&staging);
        ensure(&staging)?;
        let replace = || {
            write(&staging)?;
            if !self.old.is_empty() {
                sync_folder(&staging).map_err(Error::file("write", &staging))?;
                sync_names(&self.folder);
            }
            self.clear()?;
            // The manifest comes first, since it marks the rest as hmcc's.
            self.move_in(MANIFEST.as_ref())
        };
        replace().inspect_err(|_| drop(fs::remove_dir_all(&staging)))?;
        self.move_in_the_rest()
    }

    fn move_in(&self, name: &OsStr) -> Result<(), Error> {
        let (from, to) = (self.folder.join(STAGING).join(name), self.folder.join(name));
        fs::rename(from, &to).map_err(Error::file("write", &to))
    }

    fn move_in_the_rest(&self) -> Result<(), Error> {
        let staging = self.folder.join(STAGING);
        let entries = fs::read_dir(&staging).map_err(Error::file("read", &staging))?;
        let names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
        let mut absent = names.iter().filter(|name| !self.folder.join(name).exists());
        absent.try_for_each(|name| self.move_in(name))?;
        fs::remove_dir_all(&staging).map_err(Error::file("delete", &staging))
    }
}

impl Drop for Claim {
    /// The lock file stays beside a run: were it deleted, two processes could lock two files.
    fn drop(&mut self) {
        if Manifest::read(&self.folder).is_err() {
            let _ = fs::remove_file(self.folder.join(LOCK));
            if self.made {
                let _ = fs::remove_dir(&self.folder);
            }
        }
    }
}

/// Makes a folder unless it exists, and says whether it did.
fn ensure(folder: &Path) -> Result<bool, Error> {
    let missing = !folder.exists();
    fs::create_dir_all(folder).map_err(Error::file("create the folder", folder))?;
    Ok(missing)
}

fn ensure_ignored(parent: &Path) -> Result<(), Error> {
    if ensure(parent)? {
        let (path, text) = (parent.join(".gitignore"), "# Runs hold the data that they used.\n*\n");
        fs::write(&path, text).map_err(Error::file("write", &path))?;
    }
    Ok(())
}

/// Makes a folder, and says whether it is new. Only one process can make each.
fn make(folder: &Path) -> Result<bool, Error> {
    match fs::create_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(false),
        made => made.map(|()| true).map_err(Error::file("create the folder", folder)),
    }
}

/// Makes `parent/stem-seed-S/chain-K`. An array that is run again goes to `stem-seed-S-2`.
fn job(parent: &Path, manifest: &Manifest) -> Result<PathBuf, Error> {
    ensure_ignored(parent)?;
    let name = format!("{}-seed-{}", manifest.stem(), manifest.settings.seed);
    let (mut array, mut attempt) = (parent.join(&name), 1);
    loop {
        ensure(&array)?;
        let folder = array.join(format!("chain-{}", manifest.settings.first_chain));
        if make(&folder)? {
            return Ok(folder);
        }
        attempt += 1;
        array = parent.join(format!("{name}-{attempt}"));
    }
}

/// Makes `parent/stem-N`, with N above any that is there.
fn numbered(parent: &Path, stem: &str) -> Result<PathBuf, Error> {
    ensure_ignored(parent)?;
    let number = |entry: fs::DirEntry| {
        entry.file_name().to_str()?.strip_prefix(stem)?.strip_prefix('-')?.parse::<u32>().ok()
    };
    let entries = fs::read_dir(parent).map_err(Error::file("read", parent))?;
    let mut last = u64::from(entries.flatten().filter_map(number).max().unwrap_or(0));
    loop {
        last += 1;
        let folder = parent.join(format!("{stem}-{last}"));
        if make(&folder)? {
            return Ok(folder);
        }
    }
}

fn lock(folder: &Path, hint: &str) -> Result<File, Error> {
    let file = File::options().create(true).write(true).truncate(false).open(folder.join(LOCK));
    let file = file.map_err(Error::file("write in", folder))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(Error::content(folder, format!("another run is writing there{hint}")))
        }
        // Some clusters' file systems have no locks, and runs must work there too.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}
