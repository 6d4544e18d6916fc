//! Hamiltonian Monte Carlo with warmup, and convergence diagnostics.
//!
//! Implement [`Target`] for a log density, and call [`sample`] with one target and one [`Sink`] for
//! each chain. The crate knows no modelling language, and touches no file, terminal or clock.
//!
//! ```
//! use hmcc_inference::{Fault, Recorder, Settings, Target, sample};
//! use std::sync::atomic::AtomicBool;
//!
//! #[derive(Clone)]
//! struct Bell;
//!
//! impl Target for Bell {
//!     fn dimension(&self) -> usize {
//!         1
//!     }
//!     fn log_density(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
//!         gradient[0] = -x[0];
//!         Ok(-0.5 * x[0] * x[0])
//!     }
//! }
//!
//! let mut draws = vec![Recorder::default(); 4];
//! sample(&Settings::default(), &mut vec![Bell; 4], &mut draws, &AtomicBool::new(false))?;
//! assert_eq!(draws[0].coordinate(0).len(), 1000);
//! # Ok::<(), hmcc_inference::Error>(())
//! ```

mod centring;
mod chain;
mod density;
pub mod diagnostics;
mod driver;
mod error;
mod metric;
mod nuts;
mod random;
mod settings;
mod sink;
mod target;
#[cfg(test)]
mod tests;
mod vector;
mod warmup;

pub use centring::{Centring, Element, Hierarchy};
pub use driver::{ChainReport, Gradients, Report, sample};
pub use error::{Error, Fault};
pub use metric::Metric;
pub use random::{Purpose, Stream, stream};
pub use settings::{Init, MetricChoice, Settings};
pub use sink::{Draw, Progress, Recorder, Sink, Statistics};
pub use target::Target;
pub use warmup::Adaptation;
