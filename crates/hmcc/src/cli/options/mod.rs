//! The options that name a model and its data.

pub mod data;
pub mod model;
