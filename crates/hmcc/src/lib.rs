//! Samples an hmcc or Stan program: the compiler and the sampler, joined to files.
//!
//! [`Inputs`] are a checked program and its data. A [`Run`] compiles them and keeps its draws in
//! memory or in a run folder, which a [`StoredRun`] reads again. Both give a [`Summary`] with a
//! verdict. This crate gathers the public names of the others, and holds the command.
//!
//! ```
//! use hmcc::{Inputs, Run, RunOptions, Source, Trust};
//!
//! let source = Source::new("bell.hmc", "parameters { real x; } model { x ~ normal(3, 1); }")?;
//! let summary = Run::new(&Inputs::new(source), RunOptions::default())?.fit()?.summary()?;
//! assert_eq!(summary.verdict.trust, Trust::Sound);
//! assert!((summary.row("x").unwrap().statistics.mean - 3.0).abs() < 0.1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "cli")]
pub mod request;

pub use hmcc_common::error::Error;
pub use hmcc_common::error::table::TableError;
pub use hmcc_common::message::{Hint, Message, Setting};
pub use hmcc_compiler as compiler;
pub use hmcc_inference as inference;
pub use hmcc_report::plot::page::{Page, PageFormat};
pub use hmcc_report::report::{Report, ReportOptions, report};
pub use hmcc_report::trajectories::{Trajectories, TrajectoryOptions, trajectories};
pub use hmcc_runs::approximate::{
    ApproximateMethod, ApproximateOptions, ApproximateRow, ApproximateVerdict, Approximation,
    approximate,
};
pub use hmcc_runs::calibration::{Calibration, CalibrationOptions, CalibrationRow, calibrate};
pub use hmcc_runs::draws::Draws;
pub use hmcc_runs::evidence::factor::{BayesFactor, NoBayesFactor, bayes_factor};
pub use hmcc_runs::evidence::{
    Evidence, EvidenceMethod, EvidenceOptions, evidence, evidence_of_run,
};
pub use hmcc_runs::folder::chain_files::binary::StoredDraw;
pub use hmcc_runs::folder::claim::Destination;
pub use hmcc_runs::folder::manifest::{Ending, Manifest, Outcome, UntilEss};
pub use hmcc_runs::folder::stored::StoredRun;
pub use hmcc_runs::folder::stored::chain::StoredChain;
pub use hmcc_runs::layout::{Block, Layout, Variable};
pub use hmcc_runs::optimize::{Estimate, Mode, NoMode, OptimizeOptions, optimize};
pub use hmcc_runs::predictive::loo::compare::{Comparison, Ranked, compare};
pub use hmcc_runs::predictive::loo::cross_validation::CrossValidation;
pub use hmcc_runs::predictive::loo::likelihood::{LogLikelihood, Origin, log_likelihood};
pub use hmcc_runs::predictive::loo::refit::{Refit, refit};
pub use hmcc_runs::predictive::loo::{Loo, LooOptions, PointwiseLoo, loo};
pub use hmcc_runs::predictive::predict::checks::ReplicateCheck;
pub use hmcc_runs::predictive::predict::score::Score;
pub use hmcc_runs::predictive::predict::{
    PredictOptions, Predicted, PredictedRow, Prediction, predict,
};
pub use hmcc_runs::predictive::replicate::{Replicated, observed, replicate};
pub use hmcc_runs::run::observer::Observer;
pub use hmcc_runs::run::resume::ResumeOptions;
pub use hmcc_runs::run::{Fit, Run, RunOptions};
pub use hmcc_runs::sampling::incident::{Incident, IncidentKind, reason};
pub use hmcc_runs::sampling::regions::Unsettled;
pub use hmcc_runs::sampling::target::ModelTarget;
pub use hmcc_runs::sensitivity::{
    Diagnosis, Sensitivity, SensitivityOptions, SensitivityRow, StatedPrior, sensitivity,
};
pub use hmcc_runs::summary::cmdstan::summarise_csv;
pub use hmcc_runs::summary::finding::{Check, Finding, Trust};
pub use hmcc_runs::summary::rows::Row;
pub use hmcc_runs::summary::selection::Show;
pub use hmcc_runs::summary::transitions::Transitions;
pub use hmcc_runs::summary::verdict::Verdict;
pub use hmcc_runs::summary::{Summary, SummaryOptions};
pub use hmcc_tables::inputs::coding::{Coding, LabelSet};
pub use hmcc_tables::inputs::source::Source;
pub use hmcc_tables::inputs::{Inputs, read_data};
pub use hmcc_tables::rebind::Rebound;
pub use hmcc_tables::sources::{Choices, DataSources, Decimal};
pub use hmcc_tables::table::{Column, Table};
