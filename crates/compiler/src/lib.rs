//! Compiles an hmcc or Stan program with its data to a log density and its gradient.
//!
//! A [`Program`] is checked once and bound to any number of data sets. Each [`Model`] is shared
//! between threads, with one [`Workspace`] for each.
//!
//! ```
//! use hmcc_compiler::{Data, Model, Options, Program};
//!
//! let source = "data { real y; } parameters { real mu; } model { y ~ normal(mu, 1); }";
//! let program = Program::new("bell.hmc", source)?;
//! let data = Data::from_json("bell.json", r#"{"y": 3}"#)?;
//! let model = Model::new(&program, &data, &Options::default())?;
//! let mut gradient = [0.0];
//! let log_density = model.workspace().log_density(&[1.0], &mut gradient)?;
//! assert!((log_density + 2.0 + 0.5 * std::f64::consts::TAU.ln()).abs() < 1e-12);
//! assert_eq!(gradient, [2.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | check a program, and see what it declares | [`Program`], [`Limits`], [`Schema`] |
//! | give it data | [`Data`], [`Model::new`], [`Options`] |
//! | compute gradients, Hessians and outputs | [`Model::workspace`], [`Workspace`] |
//! | stop a slow evaluation, or cap its solvers | [`interruptible`], [`Workspace::set_solver_budget`] |
//! | move between values and coordinates | [`Model::constrain`], [`Model::unconstrain`], [`Variable`] |
//! | straighten a funnel for a sampler | [`Model::hierarchy`], [`Model::latent_block`] |
//! | draw starting points from the prior | [`Model::prior`] |
//! | score, replicate or predict observations | [`analysis`] |
//!
//! A fault in a program or its data is an [`Error`], and a point that has no density is a
//! [`Rejection`]. Both carry a [`Span`]. The crate touches no file, terminal or clock.

#![warn(missing_docs)]

// These three come first so that the methods of `Model` are documented in this order.
mod compile;
mod model;

pub mod analysis;

mod check;
mod data;
mod diagnostic;
mod elimination;
mod flow;
mod library;
mod limits;
mod lint;
mod program;
mod shape;
mod stop;
mod trace;
mod typed;
mod types;
mod value;

pub use analysis::FactorGraph;
pub use analysis::ancestral::Prior;
pub use analysis::centring::Hierarchy;
pub use analysis::latent::{Coupling, LatentBlock};
pub use data::{Axis, Data, DataError, DataValue, DataVariable, Extent, Schema};
pub use diagnostic::{Diagnostic, Error};
pub use hmcc_autodiff::interrupt::{Interrupted, interruptible};
pub use hmcc_autodiff::{Kernels, Optimisation, Settings};
pub use hmcc_parser::{Resolver, SourceFile, Span, SyntaxLimits};
pub use library::function_reference;
pub use limits::Limits;
pub use model::{
    Declared, DeclaredType, DerivativeError, Engine, Model, Options, OutputError, Rejection,
    RejectionKind, Role, Variable, Workspace,
};
pub use program::Program;
pub use trace::Printer;
