//! The language from outside: the programs in `tests/language`, and those in the manual.

mod conformance;
mod faults;
mod limits;
mod manual;
mod meaning;

use std::fs;
use std::path::{Path, PathBuf};

use hmcc_compiler::{Data, Model, Options, Program};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The `.hmc` files in a folder of `tests/language`.
fn programs(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(root().join("tests/language").join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "hmc"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

fn file_name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// The program in a file, bound to the data beside it, or the message that a user would get.
fn bind(path: &Path, options: &Options) -> Result<Model, String> {
    let program = Program::new(file_name(path), &fs::read_to_string(path).unwrap());
    let program = program.map_err(|error| error.to_string())?;
    let data_path = path.with_extension("data.json");
    let data = match fs::read_to_string(&data_path) {
        Ok(text) => {
            Data::from_json(file_name(&data_path), &text).map_err(|error| error.to_string())?
        }
        Err(_) => Data::default(),
    };
    Model::new(&program, &data, options).map_err(|error| error.to_string())
}
