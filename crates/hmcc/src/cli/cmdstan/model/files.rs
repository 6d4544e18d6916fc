//! The names of a model's files, and the writing of them.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hmcc_common::error::Error;
use hmcc_common::words::{plain, rounded};
use hmcc_compiler::{Model, RejectionKind, Workspace};
use hmcc_runs::folder::chain_files::csv::push_row;
use serde_json::Value;

use super::{Job, tell};

/// A name with `tag` before its ending. A file keeps its own ending, unless it must be JSON.
pub fn tagged(name: &str, tag: &str, ending: &str) -> PathBuf {
    let own = Path::new(name).extension().and_then(|own| own.to_str());
    let stem = own.map_or(name, |own| &name[..name.len() - own.len() - 1]);
    format!("{stem}{tag}.{}", own.filter(|_| ending != "json").unwrap_or(ending)).into()
}

impl Job {
    /// The files of so many chains. `names` lists them with commas, or is one name that takes each
    /// chain's number.
    pub fn file_names(
        &self,
        names: &str,
        (tag, ending): (&str, &str),
        chains: usize,
    ) -> Result<Vec<PathBuf>> {
        if chains == 1 {
            return Ok(vec![tagged(names, tag, ending)]);
        } else if !names.contains(',') {
            let numbers = self.id..self.id + chains;
            return Ok(numbers
                .map(|chain| tagged(names, &format!("{tag}_{chain}"), ending))
                .collect());
        }
        let listed: Vec<PathBuf> = names.split(',').map(|name| tagged(name, tag, ending)).collect();
        ensure!(listed.len() == chains, "{} files are named for {chains} chains", listed.len());
        Ok(listed)
    }

    /// Likewise for files that are read. If the numbered ones are not there, one file serves every chain.
    pub fn input_files(&self, names: &str, chains: usize) -> Result<Vec<PathBuf>> {
        let own = self.file_names(names, ("", "R"), chains)?;
        let is_shared =
            Path::new(names).exists() && (chains == 1 || !own.iter().all(|path| path.exists()));
        Ok(if is_shared { vec![names.into(); chains] } else { own })
    }

    pub fn create(&self, path: &Path) -> Result<File, Error> {
        let mut options = self.inputs.access.options(path.parent().unwrap_or(path));
        options.create(true).truncate(true).open(path).map_err(Error::file("write", path))
    }

    pub fn write_json(&self, path: &Path, value: &Value) -> Result<(), Error> {
        self.create(path)?
            .write_all(format!("{value:#}\n").as_bytes())
            .map_err(Error::file("write", path))
    }

    /// Begins a CSV file whose chain has this number. It has the `columns`, unless there are none.
    pub fn csv(&self, path: &Path, id: usize, columns: &[String]) -> Result<CsvFile> {
        let figures = usize::try_from(self.arguments.number("output.sig_figs") as i64).ok();
        let file = BufWriter::with_capacity(1 << 16, self.create(path)?);
        let mut csv = CsvFile { path: path.to_owned(), file, figures, line: Vec::new() };
        self.preamble(id)?.iter().try_for_each(|line| csv.comment(line))?;
        if !columns.is_empty() {
            csv.text(&(columns.join(",") + "\n"))?;
        }
        Ok(csv)
    }

    /// Begins the output file of each of so many chains, and saves the arguments if that is asked for.
    /// None may be one of the files that were `read`.
    pub fn outputs(
        &self,
        chains: usize,
        columns: &[String],
        read: &[PathBuf],
    ) -> Result<Vec<CsvFile>> {
        let names = self.arguments.text("output.file");
        let paths = self.file_names(names, ("", "csv"), chains)?;
        let others = ["data.file", "init"].map(|key| PathBuf::from(self.arguments.text(key)));
        let read: Vec<PathBuf> =
            read.iter().chain(&others).flat_map(|path| path.canonicalize()).collect();
        for path in &paths {
            let is_read = path.canonicalize().is_ok_and(|path| read.contains(&path));
            ensure!(!is_read, "{} is an input, so it cannot be the output file", path.display());
        }
        if self.arguments.flag("output.save_cmdstan_config") {
            let first = names.split(',').next().filter(|_| chains > 1).unwrap_or(names);
            self.write_json(&tagged(first, "_config", "json"), &self.config())?;
        }
        paths.iter().zip(self.id..).map(|(path, id)| self.csv(path, id, columns)).collect()
    }

    /// The one output file of a method that has these columns before the model's.
    pub fn output(&self, lead: &[&str], model: &Model, read: &[PathBuf]) -> Result<CsvFile> {
        Ok(self.outputs(1, &columns(lead, model), read)?.remove(0))
    }
}

/// Some columns, and then the model's.
pub fn columns(lead: &[&str], model: &Model) -> Vec<String> {
    lead.iter().map(ToString::to_string).chain(model.columns()).collect()
}

/// A CSV file in Stan's layout.
#[derive(Debug)]
pub struct CsvFile {
    path: PathBuf,
    file: BufWriter<File>,
    figures: Option<usize>,
    line: Vec<u8>,
}

impl CsvFile {
    pub fn text(&mut self, text: &str) -> Result<(), Error> {
        self.file.write_all(text.as_bytes()).map_err(Error::file("write", &self.path))
    }

    pub fn comment(&mut self, line: &str) -> Result<(), Error> {
        self.text(&format!("# {}\n", plain(line)))
    }

    /// Writes a row. Whole numbers keep all their digits, since they may be counts.
    pub fn row(&mut self, parts: &[&[f64]]) -> Result<(), Error> {
        let mut numbers = parts.concat();
        if let Some(figures) = self.figures {
            numbers.iter_mut().filter(|x| x.fract() != 0.0).for_each(|x| *x = rounded(*x, figures));
        }
        self.line.clear();
        push_row(&mut self.line, [&numbers[..]]);
        self.file.write_all(&self.line).map_err(Error::file("write", &self.path))
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        self.file.flush().map_err(Error::file("write", &self.path))
    }
}

/// Computes a model's output columns at one point after another.
pub struct Outputs {
    workspace: Workspace,
    row: Vec<f64>,
    has_failed: bool,
}

impl Outputs {
    pub fn new(model: &Model) -> Self {
        Self { workspace: model.workspace(), row: vec![0.0; model.width()], has_failed: false }
    }

    /// A block that fails leaves NaN, and the first such failure is told. `stream` keys the random draws.
    pub fn at(&mut self, point: &[f64], stream: [usize; 2]) -> Result<&[f64], Error> {
        if let Err(why) = self.workspace.outputs(point, stream.map(|key| key as u64), &mut self.row)
        {
            let error = Error::fatal(self.workspace.model().program(), &why.diagnostic);
            if why.rejection.kind == RejectionKind::Fatal {
                return Err(error);
            } else if !std::mem::replace(&mut self.has_failed, true) {
                tell(&format!(
                    "Exception: {error}\nEach draw where the outputs fail has NaN for them."
                ));
            }
        }
        Ok(&self.row)
    }
}
