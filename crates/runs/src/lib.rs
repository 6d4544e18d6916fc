//! Runs of a model, and all that is computed from them.
//!
//! [`sampling`] joins a compiled model to the sampler, and [`run`] drives the chains and stores
//! their draws in a [`folder`]. [`summary`], [`predictive`], [`sensitivity`] and [`evidence`] read a
//! stored run. [`optimize`] and [`approximate`] need no run, and [`calibration`] makes many.

#![warn(missing_docs)]

pub mod approximate;
pub mod calibration;
pub mod draws;
pub mod evidence;
pub mod folder;
pub mod layout;
pub mod optimize;
mod parallel;
pub mod predictive;
pub mod run;
pub mod sampling;
pub mod sensitivity;
pub mod summary;
