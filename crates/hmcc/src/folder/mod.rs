//! The run folder. `docs/run-folder.md` defines its format, which must stay readable.

mod binary;
mod chain;
mod claim;
mod cmdstan;
mod columns;
mod copy;
mod csv;
mod join;
mod manifest;
mod stored;
mod writer;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use hmcc_inference::Adaptation;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Inputs};
pub use chain::{StoredChain, StoredDraw};
pub(crate) use claim::Claim;
pub use claim::Destination;
pub use manifest::{Manifest, Outcome};
pub use stored::StoredRun;
pub(crate) use writer::ChainWriter;

const MANIFEST: &str = "run.json";
const DATA: &str = "model.data.json";
const ADAPTATION: &str = "adaptation.json";
const OUTCOME: &str = "outcome.json";
/// Where a JSON file is written before it takes its name.
const PARTIAL: &str = ".hmcc-partial";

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

/// Every file that a run may write, with the manifest last. No name is taken from a file's text,
/// so that none can point outside the folder.
fn files(manifest: &Manifest) -> Vec<String> {
    let inputs = input_files(manifest).into_iter();
    let chains = manifest.chains().flat_map(|chain| [csv_file(chain), binary_file(chain)]);
    let fixed = [ADAPTATION, OUTCOME, PARTIAL, MANIFEST].map(String::from);
    inputs.chain(chains).chain([config_file(manifest)]).chain(fixed).collect()
}

/// Writes what a run starts from. The manifest comes first, since it marks the rest as hmcc's.
pub(crate) fn write_inputs(
    folder: &Path,
    manifest: &Manifest,
    inputs: &Inputs,
) -> Result<(), Error> {
    write_json(folder, MANIFEST, manifest)?;
    for (index, file) in inputs.source.program().files().iter().enumerate() {
        write(&folder.join(source_file(index)), &file.text)?;
    }
    let path = folder.join(DATA);
    let mut file = BufWriter::with_capacity(
        1 << 16,
        File::create(&path).map_err(Error::file("write", &path))?,
    );
    inputs.write_data(&mut file).and_then(|()| file.flush()).map_err(Error::file("write", &path))
}

/// Writes what warmup settled on.
pub(crate) fn write_adaptation(
    folder: &Path,
    manifest: &Manifest,
    adaptation: &Adaptation,
) -> Result<(), Error> {
    write_json(folder, ADAPTATION, adaptation)?;
    let lengths = cmdstan::Lengths::new(manifest, adaptation.warmup, manifest.settings.draws);
    write_json(folder, &config_file(manifest), &cmdstan::config(manifest, lengths))
}

/// Writes what a run did, after everything else.
pub(crate) fn write_outcome(folder: &Path, outcome: &Outcome) -> Result<(), Error> {
    write_json(folder, OUTCOME, outcome)
}

fn write(path: &Path, text: &str) -> Result<(), Error> {
    fs::write(path, text).map_err(Error::file("write", path))
}

/// Writes a file that appears whole or not at all.
fn write_json(folder: &Path, name: &str, value: &impl Serialize) -> Result<(), Error> {
    let (partial, path) = (folder.join(PARTIAL), folder.join(name));
    let text = serde_json::to_string_pretty(value).map_err(|why| Error::content(&path, why))?;
    let written = fs::write(&partial, text + "\n").and_then(|()| fs::rename(&partial, &path));
    written.map_err(Error::file("write", &path))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = fs::read(path).map_err(Error::file("read", path))?;
    serde_json::from_slice(&bytes).map_err(|why| damaged(path, why))
}

fn damaged(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::content(path, format!("the file is damaged: {why}"))
}
