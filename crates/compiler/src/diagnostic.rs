//! Messages about a program or its data.

use hmcc_parser::Span;

/// One fault or caution, with the places that it is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// What is wrong, in one sentence.
    pub message: String,
    /// The place in the program, if there is one.
    pub span: Option<Span>,
    /// Other places, each with its part in the matter.
    pub related: Vec<(Span, String)>,
    /// Further lines, such as the fix.
    pub notes: Vec<String>,
    /// Whether this is a caution, and not an error.
    pub warning: bool,
}

impl Diagnostic {
    pub(crate) fn error(message: impl Into<String>, span: Option<Span>) -> Self {
        Self {
            message: message.into(),
            span,
            related: Vec::new(),
            notes: Vec::new(),
            warning: false,
        }
    }
}

/// Why a program could not be compiled or bound to its data. It displays with source excerpts.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{rendered}")]
pub struct Error {
    /// The faults.
    pub diagnostics: Vec<Diagnostic>,
    pub(crate) rendered: String,
}
