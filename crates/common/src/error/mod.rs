//! The ways in which reading, running or summarising can fail.

pub mod table;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use hmcc_compiler::{Diagnostic, Interrupted, Program};

use table::TableError;

use crate::message::{Hint, Message, Setting};

/// Why there is no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program or its data is at fault.
    #[error(transparent)]
    Model(#[from] hmcc_compiler::Error),
    /// A file of data or initial values is not in Stan's JSON format.
    #[error(transparent)]
    Data(#[from] hmcc_compiler::DataError),
    /// A table does not fit the program, or could be read in more than one way.
    #[error(transparent)]
    Table(#[from] TableError),
    /// Initial values do not fit their declarations.
    #[error("the initial values cannot be used: {}", .0.to_string().trim_start_matches("error: "))]
    Init(hmcc_compiler::Error),
    /// No starting point has a finite log density and gradient.
    #[error("no starting point works ({attempts} tried). At the last, {excerpt}")]
    NoStart {
        /// How many points were tried.
        attempts: usize,
        /// The statement and the value at fault, with the source line.
        excerpt: String,
    },
    /// The program met a fault of its own, such as an index out of range, at some point.
    #[error("{excerpt}")]
    Fatal {
        /// The fault, with the source line.
        excerpt: String,
    },
    /// An option is out of its range, or names something that the model does not have.
    #[error("{0}")]
    Setting(Message),
    /// The caller's flag was raised before there was a result.
    #[error("interrupted")]
    Cancelled,
    /// The time limit came before a run could begin or go on, so it changed no draws.
    #[error("the time limit came before sampling could begin; allow more time")]
    TimeLimit,
    /// The operating system refused to read or write a file.
    #[error("cannot {action} {}: {cause}", path.display())]
    File {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The refusal.
        cause: io::Error,
    },
    /// A file or folder does not hold what it should.
    #[error("{}: {problem}", path.display())]
    Content {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        problem: Message,
    },
}

impl From<Interrupted> for Error {
    fn from(_: Interrupted) -> Self {
        Self::Cancelled
    }
}

impl Error {
    /// For `map_err` on a file operation.
    pub fn file(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { action, path: path.to_owned(), cause }
    }

    /// [`Error::Cancelled`], if the flag is raised.
    pub fn unless_cancelled(cancel: &AtomicBool) -> Result<(), Self> {
        if cancel.load(Ordering::Relaxed) { Err(Self::Cancelled) } else { Ok(()) }
    }

    /// An [`Error::Setting`] that suggests no option.
    pub fn setting(why: impl ToString) -> Self {
        Self::Setting(why.to_string().into())
    }

    /// An [`Error::Fatal`].
    pub fn fatal(program: &Program, diagnostic: &Diagnostic) -> Self {
        Self::Fatal { excerpt: excerpt(program, diagnostic) }
    }

    /// An [`Error::Content`].
    pub fn content(path: &Path, problem: impl Into<Message>) -> Self {
        Self::Content { path: path.to_owned(), problem: problem.into() }
    }

    /// Its message without a leading `error: `, to be part of another message.
    pub fn reason(&self) -> String {
        self.to_string().trim_start_matches("error: ").to_owned()
    }

    /// What to try, for a fault of the model that an option can lift.
    pub fn remedy(&self) -> Option<Message> {
        let Self::Model(error) = self else { return None };
        if error.diagnostics.iter().any(|fault| fault.is_missing_cell()) {
            return Some(crate::message![
                "To make each missing cell a parameter, give ",
                Setting::Impute,
                "."
            ]);
        }
        error.diagnostics.iter().any(|fault| fault.is_over_steps).then(|| {
            crate::message![
                "If it is meant to run this long, allow more steps with ",
                Setting::StepLimit,
                "."
            ]
        })
    }

    /// Writes the options that it suggests as `spell` does.
    pub fn respell(&mut self, spell: impl Fn(&Hint) -> String) {
        match self {
            Self::Setting(problem)
            | Self::Content { problem, .. }
            | Self::Table(TableError { problem, .. }) => problem.respell(spell),
            _ => {}
        }
    }
}

/// A diagnostic with its source line, fit to be part of another message.
pub fn excerpt(program: &Program, diagnostic: &Diagnostic) -> String {
    program.render(diagnostic).trim_start_matches("error: ").trim_end().to_owned()
}
