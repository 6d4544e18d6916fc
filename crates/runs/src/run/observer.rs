//! How a caller follows a run draw by draw.

use std::fmt::Debug;

use hmcc_common::error::Error;
use hmcc_inference::{Adaptation, Draw};

/// Sees what each chain does, on that chain's thread. An error stops the run.
pub trait Observer: Debug + Sync {
    /// Takes a draw that thinning has kept, with all its output columns.
    fn draw(&self, chain: usize, draw: &Draw, outputs: &[f64]) -> Result<(), Error>;

    /// Called once for each chain, after any warmup draws and before the others.
    fn adapted(&self, chain: usize, adaptation: &Adaptation) -> Result<(), Error>;
}
