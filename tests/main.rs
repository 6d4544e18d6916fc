//! End-to-end tests of the `hmcc` command.

mod arrays;
mod check;
mod eval;
mod examples;
mod folder;
mod harness;
#[cfg(unix)]
mod process;
mod run;
mod sampler;
mod verdict;
