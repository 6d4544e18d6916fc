//! Results go to standard output and messages to standard error. Either may have been closed.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use hmcc_common::json::Number;
use hmcc_common::words::shell_word;
use hmcc_compiler::{Diagnostic, Printer, Program};
use serde::Serialize;
use serde_json::{Value, json};

/// The form of a command's result.
#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn result(self, text: impl FnOnce() -> String, json: impl FnOnce() -> Value) -> Result<()> {
        print(&if self.json { json().to_string() + "\n" } else { text() })
    }

    /// Prints a result that has both forms. With `all`, its table has every row.
    pub fn show(self, result: &(impl Display + Serialize), all: bool) -> Result<()> {
        self.result(
            || if all { format!("{result:#}") } else { result.to_string() },
            || json!(result),
        )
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

/// Sends the program's `print` to standard error.
pub fn printer() -> Printer {
    Printer(Arc::new(say))
}

/// A path as one word of a command that the user may paste into a shell.
pub fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shell_word(&if path.starts_with('-') { format!("./{path}") } else { path.into_owned() })
}

pub fn number(x: f64) -> Value {
    json!(Number(x))
}

pub fn numbers(all: &[f64]) -> Value {
    all.iter().copied().map(number).collect()
}

/// A result that has a page, with where that was saved.
pub fn with_path(result: &impl Serialize, path: &Path) -> Value {
    let mut json = json!(result);
    json["output"] = path.to_string_lossy().into();
    json
}

/// A diagnostic's place and reason, as JSON.
pub fn located(program: &Program, diagnostic: &Diagnostic) -> Value {
    let (file, line) = diagnostic.span.map(|span| program.locate(span)).unzip();
    json!({ "file": file, "line": line, "reason": diagnostic.message })
}
