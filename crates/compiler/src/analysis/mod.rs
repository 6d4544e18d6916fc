//! What a model's density means: which terms are observations, and which are priors.
//!
//! | question | method | answer |
//! | --- | --- | --- |
//! | What is the log likelihood of each observation? | [`pointwise`] | [`Pointwise`] |
//! | How are the outcomes drawn anew? | [`replicates`] | [`Replicates`] |
//! | What do the draws predict, also for new rows? | [`predictor`] | [`Predictor`] |
//! | Is the density's integral the evidence? | [`normalisation`] | [`Normalisation`] |
//!
//! Each traces the model again, and refuses, with the line, where its answer could be wrong.
//!
//! [`pointwise`]: crate::Model::pointwise
//! [`replicates`]: crate::Model::replicates
//! [`predictor`]: crate::Model::predictor
//! [`normalisation`]: crate::Model::normalisation

// Each folder is one analysis, and the files beside them are what they share. `predict` and
// `normalisation` build on `observe`, and there is no other edge between the folders.
pub(crate) mod ancestral;
mod candidates;
pub(crate) mod centring;
mod explain;
mod families;
mod normalisation;
mod observe;
mod predict;
mod sites;
mod space;
mod walk;

pub use normalisation::{Flaw, Normalisation, Unnormalised};
pub(crate) use observe::leave_out_observations;
pub use observe::{Observed, Outcomes, Pointwise, Replicates};
pub use predict::{NewData, Predictor};
pub use sites::FactorGraph;
