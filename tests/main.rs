//! End-to-end tests of the `hmcc` command.

mod approximate;
mod arrays;
mod check;
#[cfg(unix)]
mod discrete;
mod eval;
mod evidence;
mod examples;
#[cfg(unix)]
mod files;
mod folder;
#[cfg(unix)]
mod guide;
mod harness;
mod loo;
#[cfg(unix)]
mod manual;
mod memory;
mod model_checks;
mod optimize;
mod pictures;
mod predict;
#[cfg(unix)]
mod process;
mod questions;
mod refits;
#[cfg(unix)]
mod resume;
mod run;
mod sampler;
mod samplers;
mod summary;
mod tables;
#[cfg(unix)]
mod tutorial;
mod verdict;
