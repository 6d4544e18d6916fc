//! Samples an hmcc or Stan program: the compiler and the sampler, joined to files.
//!
//! [`Inputs`] are a checked program and its data. A [`Run`] compiles them and streams draws into a
//! run folder, and a [`StoredRun`] reads that folder again. Both give a [`Summary`] with a verdict.
//!
//! ```
//! use hmcc::{Destination, Inputs, Run, RunOptions, Source, Trust};
//! use std::sync::atomic::AtomicBool;
//!
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path().join("bell");
//! let source = Source::new("bell.hmc", "parameters { real x; } model { x ~ normal(3, 1); }")?;
//! let inputs = Inputs::new(source);
//! let run = Run::new(&inputs, RunOptions::new(Destination::Folder(folder)))?;
//! let summary = run.sample(&|_chain, _progress| {}, &AtomicBool::new(false))?.summary()?;
//! assert_eq!(summary.verdict.trust, Trust::Sound);
//! assert!((summary.row("x").unwrap().statistics.mean - 3.0).abs() < 0.1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod access;
#[cfg(feature = "cli")]
pub mod cli;
mod draws;
mod error;
mod evidence;
mod files;
mod folder;
mod inputs;
mod json;
mod layout;
mod optimize;
mod parallel;
mod plot;
mod predictive;
mod report;
mod run;
mod sampling;
mod summary;
mod tables;
mod trajectories;
mod words;

pub use draws::Draws;
pub use error::Error;
pub use evidence::{
    BayesFactor, Evidence, EvidenceMethod, EvidenceOptions, NoBayesFactor, bayes_factor, evidence,
    evidence_of_run,
};
pub use folder::{
    Destination, Ending, Manifest, Outcome, StoredChain, StoredDraw, StoredRun, UntilEss,
};
pub use hmcc_compiler as compiler;
pub use hmcc_inference as inference;
pub use inputs::{Coding, Inputs, LabelSet, Source, read_data};
pub use layout::{Block, Layout, Variable};
pub use optimize::{Estimate, Mode, NoMode, OptimizeOptions, optimize};
pub use plot::{Page, PageFormat};
pub use predictive::{
    Comparison, LogLikelihood, Loo, Origin, PointwiseLoo, PredictOptions, Predicted, PredictedRow,
    Prediction, Ranked, ReplicateCheck, Replicated, compare, log_likelihood, loo, observed,
    predict, replicate,
};
pub use report::{Report, ReportOptions, report};
pub use run::{Fit, ResumeOptions, Run, RunOptions};
pub use sampling::{Incident, IncidentKind, ModelTarget, Unsettled, reason};
pub use summary::{
    Check, Finding, Row, Show, Summary, SummaryOptions, Transitions, Trust, Verdict, summarise_csv,
};
pub use tables::{Choices, Column, DataSources, Decimal, Rebound, Table, TableError};
pub use trajectories::{Trajectories, TrajectoryOptions, trajectories};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
