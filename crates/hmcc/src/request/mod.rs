//! What a user asks for, in any front end.
//!
//! Each request is both a group of the command's options and a serde type, which Python fills by
//! name. Its `options` method applies the defaults and checks the ranges, so those are written
//! once. The comment on a field is its line in `--help`.

pub mod approximate;
pub mod checks;
pub mod compiler;
pub mod estimates;
pub mod method;
pub mod run;

use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_common::words::grouped;

/// Stan's readers and R take counts and seeds as 32-bit integers.
const MAX_COUNT: usize = i32::MAX as usize;
const MAX_THREADS: usize = 4096;

/// A seed for a user who gave none.
pub fn random_seed() -> u64 {
    rand::random_range(1..=MAX_COUNT as u64)
}

/// The number of cores that the process may use.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn threads(given: Option<usize>) -> Result<usize, Error> {
    Ok(within(Setting::Threads, given, [1, MAX_THREADS])?.unwrap_or_else(cores))
}

/// Refuses a count that is out of its range.
fn within(
    setting: Setting,
    count: Option<usize>,
    [least, most]: [usize; 2],
) -> Result<Option<usize>, Error> {
    let Some(count) = count.filter(|count| !(least..=most).contains(count)) else {
        return Ok(count);
    };
    let range = format!(" must be from {least} to {}, and it is {count}", grouped(most));
    Err(Error::Setting(message![setting, range]))
}
