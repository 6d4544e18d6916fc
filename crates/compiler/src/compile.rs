//! From a program and its data to a model.

use crate::analysis::leave_out_observations;
use crate::data::Data;
use crate::diagnostic::Error;
use crate::model::{Bound, Model, Options};
use crate::program::Program;

impl Model {
    /// Reads the data, runs `transformed data` and compiles the log density.
    pub fn new(program: &Program, data: &Data, options: &Options) -> Result<Self, Error> {
        let mut bound = Bound::new(program, data, options)?;
        if options.prior_only {
            leave_out_observations(&mut bound).map_err(|why| program.error(vec![why]))?;
        }
        Self::compile(bound)
    }
}
