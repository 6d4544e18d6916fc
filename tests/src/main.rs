//! The `hmcc` command once more, since Cargo gives tests only the binaries of their own package.

use std::process::ExitCode;

fn main() -> ExitCode {
    hmcc::cli::main(std::env::args_os()).into()
}
