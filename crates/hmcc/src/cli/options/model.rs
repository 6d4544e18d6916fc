//! The options of every command that compiles a model.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use hmcc_common::error::Error;
use hmcc_common::words::wrapped;
use hmcc_tables::inputs::Inputs;
use hmcc_tables::inputs::source::Source;

use super::data::DataArgs;
use crate::cli::output::say;

#[derive(Clone, clap::Args)]
pub struct ModelArgs {
    /// The program, a .hmc or .stan file; with no --data, it takes the MODEL.data.json or
    /// MODEL.data.csv beside it
    model: PathBuf,
    /// The most steps of one pass through the program, as through a long `transformed data`
    /// [default: 3000000000]
    #[arg(long, value_name = "N", help_heading = "Compiler")]
    step_limit: Option<NonZeroU64>,
    #[command(flatten)]
    data: DataArgs,
}

impl ModelArgs {
    pub fn read(&self) -> Result<Inputs, Error> {
        let source = Source::read(&self.model)?.with_step_limit(self.step_limit);
        let wants_data = source.program().data_names().next().is_some();
        let mut data = self.data.clone();
        if wants_data && data.data.is_empty() {
            let beside = ["data.json", "data.csv"].map(|kind| self.model.with_extension(kind));
            data.data.extend(beside.into_iter().filter(|path| path.exists()));
        }
        let inputs = Inputs::bind(source, &data.sources()?)?;
        inputs.notes.iter().for_each(|note| say(&wrapped("Data: ", note)));
        Ok(inputs)
    }

    pub fn path(&self) -> &Path {
        &self.model
    }

    pub fn names_data(&self) -> bool {
        self.data != DataArgs::default()
    }

    /// The same data for another model, without what is said of the `foreign` names.
    pub fn for_other(&self, model: &Path, foreign: &[String]) -> Self {
        Self { model: model.to_owned(), data: self.data.clone().without(foreign), ..*self }
    }

    /// As [`Self::read`], for a command that cannot do without the data.
    pub fn read_with_data(&self) -> Result<Inputs, Error> {
        let inputs = self.read()?;
        if lacks_data(&inputs) {
            let beside = self.model.with_extension("data.json");
            say(&format!("note: there is no --data or --set, and no {} or .csv", beside.display()));
        }
        Ok(inputs)
    }
}

/// Whether the program declares data and none at all was given.
pub fn lacks_data(inputs: &Inputs) -> bool {
    inputs.origins.is_empty() && inputs.source.program().data_names().next().is_some()
}
