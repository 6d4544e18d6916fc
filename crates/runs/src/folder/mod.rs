//! The run folder. `docs/run-folder.md` defines its format, which must stay readable.

pub mod chain_files;
pub(crate) mod checkpoint;
pub mod claim;
pub mod manifest;
pub mod reports;
pub mod stored;

use std::fs::{self, OpenOptions};
use std::io::{BufWriter, ErrorKind, Write};
use std::path::Path;

use hmcc_common::access::Access;
use hmcc_common::error::Error;
use hmcc_inference::Adaptation;
use hmcc_tables::inputs::Inputs;
use serde::Serialize;
use serde::de::DeserializeOwned;

use chain_files::cmdstan;
use manifest::{Manifest, Outcome};

const MANIFEST: &str = "run.json";
const DATA: &str = "model.data.json";
const ADAPTATION: &str = "adaptation.json";
const CHECKPOINT: &str = "checkpoint.json";
const OUTCOME: &str = "outcome.json";
/// The usual name of the page that `hmcc report` writes.
pub const REPORT: &str = "report.html";
/// Where a JSON file is written before it takes its name.
const PARTIAL: &str = ".hmcc-partial";

fn is_run(folder: &Path) -> bool {
    folder.join(MANIFEST).exists()
}

fn source_file(index: usize) -> String {
    if index == 0 { "model.hmc".to_owned() } else { format!("include-{index}.hmc") }
}

fn csv_file(chain: usize) -> String {
    format!("chain-{chain}.csv")
}

fn binary_file(chain: usize) -> String {
    format!("chain-{chain}.bin")
}

fn config_file(manifest: &Manifest) -> String {
    format!("chain-{}_config.json", manifest.settings.first_chain)
}

/// The files that say what is sampled, with the sources first.
fn input_files(manifest: &Manifest) -> Vec<String> {
    (0..manifest.sources.len()).map(source_file).chain([DATA.to_owned()]).collect()
}

/// The files that sampling writes, in the order of deletion: a file that says that others are
/// complete comes before them.
fn result_files(manifest: &Manifest) -> Vec<String> {
    let chains = manifest.chains().flat_map(|chain| [csv_file(chain), binary_file(chain)]);
    let fixed = [OUTCOME, CHECKPOINT, ADAPTATION, PARTIAL].map(String::from);
    fixed.into_iter().chain([config_file(manifest)]).chain(chains).collect()
}

/// Every file that a run may write, with the manifest last. No name is taken from a file's text,
/// so that none can point outside the folder.
fn files(manifest: &Manifest) -> Vec<String> {
    [result_files(manifest), input_files(manifest), vec![MANIFEST.to_owned()]].concat()
}

/// Writes what a run starts from.
pub(crate) fn write_inputs(
    folder: &Path,
    manifest: &Manifest,
    inputs: &Inputs,
) -> Result<(), Error> {
    // The data come first, since every later file takes its permissions from them.
    let path = folder.join(DATA);
    let written = inputs.access.options(folder).create_new(true).open(&path).and_then(|file| {
        let mut file = BufWriter::with_capacity(1 << 16, file);
        inputs.write_data(&mut file).and_then(|()| file.flush())
    });
    written.map_err(Error::file("write", &path))?;
    for (index, file) in inputs.source.program().files().iter().enumerate() {
        let path = folder.join(source_file(index));
        let created = file_options(folder).create_new(true).open(&path);
        let written = created.and_then(|mut to| to.write_all(file.text.as_bytes()));
        written.map_err(Error::file("write", &path))?;
    }
    write_json(folder, MANIFEST, manifest)
}

/// Who can read the data of the run in a folder.
fn access(folder: &Path) -> Access {
    Access::of(&folder.join(DATA))
}

/// Options for writing a file of a run. Draws and labels reveal the data, so each file is as
/// private as the run's copy of those.
fn file_options(folder: &Path) -> OpenOptions {
    access(folder).options(folder)
}

/// Writes what warmup settled on.
pub(crate) fn write_adaptation(
    folder: &Path,
    manifest: &Manifest,
    adaptation: &Adaptation,
) -> Result<(), Error> {
    write_json(folder, ADAPTATION, adaptation)?;
    write_config(folder, manifest, adaptation.warmup, manifest.settings.draws)
}

/// Writes the settings for CmdStanPy, with these numbers of transitions.
pub(crate) fn write_config(
    folder: &Path,
    manifest: &Manifest,
    warmup: usize,
    draws: usize,
) -> Result<(), Error> {
    let lengths = cmdstan::Lengths::new(manifest, warmup, draws);
    write_json(folder, &config_file(manifest), &cmdstan::config(manifest, lengths))
}

/// Writes new settings for a stored run, which then has no outcome until it ends again.
pub(crate) fn write_plan(folder: &Path, manifest: &Manifest) -> Result<(), Error> {
    reports::remove(folder);
    remove(&folder.join(OUTCOME))?;
    write_json(folder, MANIFEST, manifest)
}

/// Deletes what is left of a warmup that did not end, and keeps the inputs.
pub(crate) fn start_again(folder: &Path, manifest: &Manifest) -> Result<(), Error> {
    result_files(manifest).iter().try_for_each(|name| remove(&folder.join(name)))?;
    write_plan(folder, manifest)
}

/// Writes what a run did, after everything else. A report that was made meanwhile lacks draws.
pub(crate) fn write_outcome(folder: &Path, outcome: &Outcome) -> Result<(), Error> {
    reports::remove(folder);
    write_json(folder, OUTCOME, outcome)
}

/// Deletes a file, if it is there.
fn remove(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(Error::file("delete", path)),
    }
}

fn write_json(folder: &Path, name: &str, value: &impl Serialize) -> Result<(), Error> {
    write_whole(folder, name, serde_json::to_string_pretty(value))
}

/// Writes a file that appears whole or not at all.
fn write_whole(folder: &Path, name: &str, json: serde_json::Result<String>) -> Result<(), Error> {
    let (partial, path) = (folder.join(PARTIAL), folder.join(name));
    let text = json.map_err(|why| Error::content(&path, why.to_string()))?;
    // One that a killed run left behind would keep its old permissions.
    remove(&partial)?;
    let written = file_options(folder).create_new(true).open(&partial).and_then(|mut file| {
        file.write_all((text + "\n").as_bytes())?;
        // No run opens without its manifest, so a power cut must not empty it.
        if name == MANIFEST && path.exists() {
            file.sync_all()?;
        }
        fs::rename(&partial, &path)
    });
    written.inspect_err(|_| drop(fs::remove_file(&partial))).map_err(Error::file("write", &path))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = fs::read(path).map_err(Error::file("read", path))?;
    serde_json::from_slice(&bytes).map_err(|why| damaged(path, why))
}

fn damaged(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::content(path, format!("the file is damaged: {why}"))
}
