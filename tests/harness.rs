//! Runs the command in a folder of its own, and reads what it wrote.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const HMCC: &str = env!("CARGO_BIN_EXE_hmcc-under-test");

pub const BELL: &str = "parameters { real x; } model { x ~ normal(3, 2); }";

/// A path from the root of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub struct Scratch(TempDir);

impl Scratch {
    /// A new folder that holds `model` as `m.hmc`.
    pub fn with(model: &str) -> Self {
        let scratch = Self(TempDir::new().unwrap());
        scratch.write("m.hmc", model);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Copies a folder of the repository, with all that is in it.
    pub fn copy_in(&self, from: &str, to: &str) {
        for entry in fs::read_dir(repository(from)).unwrap().map(Result::unwrap) {
            let [from, to] =
                [from, to].map(|folder| format!("{folder}/{}", entry.file_name().display()));
            if entry.path().is_dir() {
                self.copy_in(&from, &to);
            } else {
                self.write(&to, fs::read(entry.path()).unwrap());
            }
        }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command with these space-separated arguments, not yet started.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(HMCC);
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// The same as [`hmcc`](Self::hmcc), with more arguments that may hold spaces.
    #[track_caller]
    pub fn hmcc_with(&self, arguments: &str, more: &[&str], status: i32) -> Said {
        Said::new(self.command(arguments).args(more).output().unwrap(), status)
    }

    /// Runs the command, which must end with `status`.
    #[track_caller]
    pub fn hmcc(&self, arguments: &str, status: i32) -> Said {
        Said::new(self.command(arguments).output().unwrap(), status)
    }

    pub fn csv(&self, name: &str) -> Csv {
        let text = self.read(name);
        let mut lines =
            text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(','));
        let names = lines.next().unwrap().map(String::from).collect();
        Csv {
            names,
            rows: lines.map(|cells| cells.map(|cell| cell.parse().unwrap()).collect()).collect(),
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Csv {
    pub names: Vec<String>,
    pub rows: Vec<Vec<f64>>,
}

impl Csv {
    pub fn column(&self, name: &str) -> Vec<f64> {
        let at = self.names.iter().position(|one| one == name).unwrap();
        self.rows.iter().map(|row| row[at]).collect()
    }
}

/// What the command printed.
pub struct Said {
    pub out: String,
    pub err: String,
}

impl Said {
    #[track_caller]
    pub fn new(output: Output, status: i32) -> Self {
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(status), "{out}\n{err}");
        Self { out, err }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    #[track_caller]
    pub fn prints(&self, phrases: &[&str]) -> &Self {
        has(&self.out, phrases);
        self
    }

    #[track_caller]
    pub fn complains(&self, phrases: &[&str]) -> &Self {
        has(&self.err, phrases);
        self
    }
}

/// Lines may break anywhere between a phrase's words.
#[track_caller]
pub fn has(text: &str, phrases: &[&str]) {
    let flat = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(flat.contains(phrase), "no `{phrase}` in:\n{text}");
    }
}

/// One statistic of one column in a JSON report.
#[track_caller]
pub fn statistic(report: &Value, name: &str, key: &str) -> f64 {
    let row = report["summary"].as_array().unwrap().iter().find(|row| row["name"] == name);
    row.unwrap_or_else(|| panic!("no row {name}"))[key].as_f64().unwrap()
}

/// A right sampler misses by 4.5 standard errors once in 150,000 comparisons.
#[track_caller]
pub fn assert_mean(report: &Value, name: &str, exact: f64) {
    let (mean, error) = (statistic(report, name, "mean"), statistic(report, name, "mcse"));
    assert!(
        (mean - exact).abs() < 4.5 * error,
        "{name} is {mean} ± {error}, and should be {exact}"
    );
}

/// All that a run has made, apart from times.
pub fn results(scratch: &Scratch, folder: &str) -> (Vec<Vec<u8>>, Value) {
    let content = |name: &String| match name.rsplit_once('.') {
        Some((_, "csv")) => {
            let text = scratch.read(&format!("{folder}/{name}"));
            let lines = text.split_inclusive('\n').filter(|line| !line.contains(" seconds ("));
            Some(lines.collect::<String>().into_bytes())
        }
        _ if name.starts_with("chain-") => fs::read(scratch.path(folder).join(name)).ok(),
        _ => None,
    };
    let outcome = scratch.read(&format!("{folder}/outcome.json"));
    let mut outcome: Value = serde_json::from_str(&outcome).unwrap();
    outcome["seconds"].take();
    (scratch.list(folder).iter().filter_map(content).collect(), outcome)
}
