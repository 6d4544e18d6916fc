//! The shell scripts that stand for CmdStan's programs and for built models.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::Path;

use hmcc_common::error::Error;
use hmcc_common::words::shell_word;
use serde::{Deserialize, Serialize};

use super::ENTRY;

/// The words that start this hmcc from any folder. With none, it is the running executable.
pub struct Launcher(pub Vec<OsString>);

impl Launcher {
    /// Writes a script that runs `program`, and has `payload` on a last line that the shell never reads.
    pub(super) fn write_script(
        &self,
        path: &Path,
        program: &str,
        payload: &str,
    ) -> anyhow::Result<()> {
        let words =
            if self.0.is_empty() { &vec![std::env::current_exe()?.into()] } else { &self.0 };
        let words: Vec<String> =
            words.iter().map(|word| shell_word(&word.to_string_lossy())).collect();
        let command = format!("exec {} {ENTRY} {program} \"$0\" \"$@\"", words.join(" "));
        Ok(write_executable(path, format!("#!/bin/sh\n{command}\n{payload}\n").as_bytes())?)
    }
}

/// Makes a new file, since a process may be running or may have loaded the old one.
pub fn write_executable(path: &Path, content: &[u8]) -> Result<(), Error> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
    // If the old file is still there, creating says so.
    let _ = fs::remove_file(path);
    let file = options.write(true).create_new(true).open(path);
    file.and_then(|mut file| file.write_all(content)).map_err(Error::file("write", path))
}

/// What a built model carries, so that it can be moved away from its source.
#[derive(Serialize, Deserialize)]
pub struct Built {
    pub name: String,
    /// Whether it was built with `STAN_THREADS`. Clients then give it all their chains at once.
    pub threads: bool,
    /// The packed program.
    pub program: String,
}

impl Built {
    pub fn read(script: &Path) -> Result<Self, Error> {
        let text = fs::read_to_string(script).map_err(Error::file("read", script))?;
        serde_json::from_str(text.lines().last().unwrap_or_default())
            .map_err(|_| Error::content(script, "this model is damaged; build it again"))
    }
}
