//! Results go to standard output and messages to standard error. Either may have been closed.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

/// The form of a command's result.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn result(self, text: impl FnOnce() -> String, json: impl FnOnce() -> Value) -> Result<()> {
        print(&if self.json { json().to_string() + "\n" } else { text() })
    }
}

/// A reader that has seen enough, as `head` has, is no fault.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// Writes a line to standard error, or nowhere if that fails.
pub fn say(message: &str) {
    let _ = io::stderr().write_all(format!("{}\n", message.trim_end_matches('\n')).as_bytes());
}

/// A path as one word of a command that the user may paste into a shell.
pub fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path = if path.starts_with('-') { format!("./{path}") } else { path.into_owned() };
    shlex::try_quote(&path).map_or_else(|_| path.clone(), String::from)
}

/// A number as JSON, which has none that is not finite.
pub fn number(x: f64) -> Value {
    if x.is_finite() { x.into() } else { x.to_string().to_lowercase().into() }
}

pub fn numbers(all: &[f64]) -> Value {
    all.iter().copied().map(number).collect()
}
