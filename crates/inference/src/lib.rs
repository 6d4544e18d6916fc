//! Hamiltonian Monte Carlo with warmup, and convergence diagnostics.
//!
//! Call [`sample`] with one [`Target`] and one [`Sink`] for each chain. A target is a closure
//! [`WithGradient`], a [`Differentiated`] function of dual numbers, or a type of your own. The crate
//! knows no modelling language, and touches no file, terminal or clock.
//!
//! ```
//! use hmcc_inference::{Recorder, Settings, WithGradient, sample};
//! use std::sync::atomic::AtomicBool;
//!
//! let bell = WithGradient::new(1, |x, gradient| {
//!     gradient[0] = -x[0];
//!     -0.5 * x[0] * x[0]
//! });
//! let mut draws = vec![Recorder::default(); 4];
//! sample(&Settings::default(), &mut vec![bell; 4], &mut draws, &AtomicBool::new(false))?;
//! assert_eq!(draws[0].coordinate(0).len(), 1000);
//! # Ok::<(), hmcc_inference::Error>(())
//! ```

#![warn(missing_docs)]

mod adaptation;
mod adapters;
pub mod approximate;
mod block;
mod centring;
mod chain;
mod chains;
mod climb;
mod constants;
mod counts;
mod density;
pub mod diagnostics;
mod driver;
mod error;
pub mod evidence;
mod metric;
pub mod mode;
mod parallel;
pub mod psis;
mod random;
mod regions;
mod report;
mod sampler;
mod search;
mod settings;
mod shelf;
mod sink;
mod state;
mod target;
mod tempering;
#[cfg(test)]
mod tests;
mod transition;
mod vector;
mod warmup;
mod warp;

pub use adaptation::Adaptation;
pub use adapters::{Differentiated, DualDensity, WithGradient};
pub use block::{BlockMap, Coupling, LatentBlock};
pub use centring::{Centring, Element, Hierarchy};
pub use counts::{ChainReport, Gradients};
pub use driver::{resume, sample};
pub use error::{Error, Fault, Stopped};
pub use metric::Metric;
pub use num_dual;
pub use parallel::{parallel_map, useful_threads, with_threads};
pub use random::{Purpose, Stream, stream};
pub use regions::Region;
pub use report::Report;
pub use sampler::Sampler;
pub use search::SearchReport;
pub use settings::{Init, MetricChoice, Settings};
pub use shelf::Shelf;
pub use sink::{Discard, Draw, Move, Progress, Recorder, Sink, Statistics};
pub use state::ChainState;
pub use target::Target;
pub use tempering::{Ladder, Rung};
pub use warmup::memory_bound;
pub use warp::Warp;
