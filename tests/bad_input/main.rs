//! Bad input must end in a message: never in a panic, a hang, or a great allocation.
//!
//! Each fuzzer damages the project's own samples. `HMCC_INPUTS=1000000` sets how many inputs each
//! tries, and `HMCC_FIRST_SEED` where it starts. `docs/testing.md` has the figures.

mod calls;
#[cfg(target_os = "linux")]
mod cmdstan;
mod data;
mod expressions;
mod folders;
mod formats;
mod fuzz;
mod mutate;
mod programs;
mod runaways;

use std::path::{Path, PathBuf};

use hmcc::compiler::{Error, Limits, Program, SourceFile};

#[cfg(target_os = "linux")]
const HMCC: &str = env!("CARGO_BIN_EXE_hmcc-under-test");

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Limits under which no program takes long.
fn small_limits() -> Limits {
    Limits {
        elements: 2000,
        memory: 1 << 20,
        call_depth: 50,
        steps: 200_000,
        loop_steps: 20_000,
        retraced_loop_steps: 5_000,
        ..Limits::default()
    }
}

/// Checks a program under small limits. Every file that it includes is the program itself.
fn check(text: &str) -> Result<Program, Error> {
    let resolver = &mut |name: &str, _: &str| Ok(SourceFile::new(name, text));
    Program::with_limits("m.hmc", text, resolver, small_limits())
}
