//! A program with its data.

pub mod coding;
mod memory;
mod packed;
pub mod slot;
pub mod source;

use std::io::{self, Write};
use std::path::Path;

use hmcc_common::access::Access;
use hmcc_common::error::Error;
use hmcc_common::files::{decode, open_text};
use hmcc_compiler::{Data, Model, Options};

use coding::Coding;
use source::Source;

/// Reads a file of named values in Stan's JSON format, or in R's dump format if its name ends in `.R`.
pub fn read_data(path: &Path) -> Result<Data, Error> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if ["csv", "tsv"].iter().any(|other| extension == *other) {
        return Err(Error::content(path, r#"this must be JSON, such as {"mu": 2, "z": [1.5, 3]}"#));
    }
    if extension == "r" {
        let bytes = std::fs::read(path).map_err(Error::file("read", path))?;
        return Ok(Data::from_dump(&path.to_string_lossy(), &decode(&bytes))?);
    }
    let data = open_text(path).and_then(|text| Data::read_json(&path.to_string_lossy(), text));
    Ok(data.map_err(Error::file("read", path))??)
}

/// A program with the data for it.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// The program.
    pub source: Source,
    /// The data.
    pub data: Data,
    /// The files and assignments that the data came from.
    pub origins: Vec<String>,
    /// The labels that its codes stand for.
    pub coding: Coding,
    /// What a user should know of how its tables were read, a sentence each.
    pub notes: Vec<String>,
    /// Who could read the data where they came from.
    pub access: Access,
}

impl Inputs {
    /// A program with no data. [`Inputs::bind`] gives it some.
    pub fn new(source: Source) -> Self {
        Self {
            source,
            data: Data::default(),
            origins: Vec::new(),
            coding: Coding::default(),
            notes: Vec::new(),
            access: Access::PRIVATE,
        }
    }

    /// The same data and labels, for an edited program.
    pub fn with_source(&self, source: Source) -> Self {
        let mut edited =
            Self { source: source.with_step_limit(self.source.step_limit()), ..self.clone() };
        edited.coding.extend_to(edited.source.program());
        edited
    }

    /// Binds the program to the data.
    pub fn compile(&self, options: &Options) -> Result<Model, Error> {
        Ok(Model::new(self.source.program(), &self.data, options)?)
    }

    /// Writes the values that the program declares, as JSON.
    pub fn write_data(&self, to: &mut impl Write) -> io::Result<()> {
        self.data.write_json(self.source.program().data_names(), to)
    }

    /// Refuses sources of data that differ on a variable. Only then does it compile the model.
    pub fn require_agreement(&self) -> Result<(), Error> {
        if self.source.program().data_names().any(|name| self.data.is_disputed(name)) {
            self.compile(&Options::default())?;
        }
        Ok(())
    }
}
