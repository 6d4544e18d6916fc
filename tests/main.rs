//! End-to-end tests of the `hmcc` command.

mod arrays;
mod check;
mod eval;
mod evidence;
mod examples;
#[cfg(unix)]
mod files;
mod folder;
mod harness;
#[cfg(unix)]
mod loo;
mod optimize;
mod pictures;
mod predict;
mod process;
#[cfg(unix)]
mod resume;
mod run;
mod sampler;
mod summary;
mod tables;
mod verdict;
