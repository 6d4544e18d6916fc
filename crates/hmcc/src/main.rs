//! The `hmcc` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    hmcc::cli::main(std::env::args_os()).into()
}
