//! From a program and its data to a model.

use std::sync::Arc;

use crate::analysis::imputed::require_distributions;
use crate::analysis::observations::leave_out_observations;
use crate::data::Data;
use crate::diagnostic::Error;
use crate::model::{BoundModel, Model, Options};
use crate::program::Program;

impl Model {
    /// Reads the data, runs `transformed data` and compiles the log density.
    pub fn new(program: &Program, data: &Data, options: &Options) -> Result<Self, Error> {
        let mut bound = BoundModel::new(program, data, options)?;
        require_distributions(&bound).map_err(|faults| program.error(faults))?;
        if options.prior_only {
            let whole = Self(Arc::new(bound));
            let omission =
                leave_out_observations(&whole.joint()).map_err(|why| whole.refusal(why))?;
            bound = Arc::into_inner(whole.0).expect("the analysis keeps no clone");
            bound.omission = Some(omission);
        }
        Self::compile(bound)
    }
}
