//! Compiles an hmcc or Stan program with its data to a log density and its gradient.
//!
//! A [`Program`] is checked once and bound to any number of data sets. Each [`Model`] is shared
//! between threads, with one [`Workspace`] for each.

mod centring;
mod check;
mod constraint;
mod data;
mod diagnostic;
mod library;
mod lint;
mod model;
mod program;
mod shape;
mod stop;
mod trace;
mod typed;
mod types;
mod value;

pub use centring::Hierarchy;
pub use data::{Data, DataError};
pub use diagnostic::{Diagnostic, Error};
pub use hmcc_autodiff::{Kernels, Optimisation, Settings};
pub use hmcc_parser::{Resolver, SourceFile, Span};
pub use library::function_reference;
pub use model::{Engine, Model, Options, Rejection, RejectionKind, Role, Variable, Workspace};
pub use program::Program;
pub use trace::{Limits, Printer};
