//! The options that several commands share, with their ranges and defaults.

pub mod data;
pub mod method;
pub mod model;

use std::path::Path;

use clap::builder::RangedU64ValueParser;

/// Stan's readers and R take counts and seeds as 32-bit integers.
pub const MOST: u64 = i32::MAX as u64;
pub const MOST_THREADS: u64 = 4096;

pub fn between(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..=most)
}

pub fn random_seed() -> u64 {
    rand::random_range(1..=MOST)
}

/// The value of `--init`, if it is a number and not a file.
pub fn radius(init: &Path) -> Option<f64> {
    init.to_str()?.parse().ok()
}

/// The number of cores that the process may use.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
