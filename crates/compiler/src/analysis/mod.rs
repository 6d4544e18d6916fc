//! What a model's density means: which terms are observations, and which are priors.
//!
//! | question | method | answer |
//! | --- | --- | --- |
//! | What is the log likelihood of each observation? | [`pointwise`] | [`Pointwise`] |
//! | How are the outcomes drawn anew? | [`replicates`] | [`Replicates`] |
//! | What do the draws predict, also for new rows? | [`predictor`] | [`Predictor`] |
//! | What is the posterior without some observations? | [`Pointwise::without`] | a model |
//! | What are a new group's effects? | [`new_groups`] | [`NewGroups`] |
//! | What are the log prior and the log likelihood? | [`powers`] | [`Powers`] |
//! | Is the density's integral the evidence? | [`normalisation`] | [`Normalisation`] |
//!
//! Each is a query on the model's [`FactorGraph`], and refuses, with the line, where its answer could be wrong.
//!
//! [`pointwise`]: crate::Model::pointwise
//! [`replicates`]: crate::Model::replicates
//! [`predictor`]: crate::Model::predictor
//! [`new_groups`]: crate::Model::new_groups
//! [`powers`]: crate::Model::powers
//! [`normalisation`]: crate::Model::normalisation

// `graph` is what they all query. `predict` and `normalisation` build on `observations`, and there is
// no other edge between the folders.
pub(crate) mod ancestral;
pub(crate) mod centring;
mod explain;
mod graph;
pub(crate) mod imputed;
pub(crate) mod latent;
mod normalisation;
pub(crate) mod observations;
mod predict;
mod walk;

pub use graph::FactorGraph;
pub use normalisation::{Flaw, Normalisation, Unnormalised};
pub use observations::{Censoring, Observed, Outcomes, Pointwise, Powers, Replicates, Sums};
pub use predict::{NewData, NewGroups, Predictor};
