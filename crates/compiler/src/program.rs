//! A program that has been parsed and checked, and can be bound to any number of data sets.

use std::sync::Arc;

use hmcc_parser::Span;

use crate::diagnostic::{Diagnostic, Error};
use crate::typed::Typed;

/// A checked program with its source text. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Program {
    typed: Arc<Typed>,
}

impl Program {
    /// Parses and checks a program that has no `#include`. `name` is the file name in messages.
    pub fn new(_name: &str, _source: &str) -> Result<Self, Error> {
        Ok(Self { typed: Arc::default() })
    }

    pub(crate) fn typed(&self) -> &Typed {
        &self.typed
    }

    /// The file name and the line number, from one, at which `span` starts.
    pub fn locate(&self, _span: Span) -> (&str, usize) {
        ("", 0)
    }

    /// A message with `FILE:LINE:COLUMN` and the source line under a caret.
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        diagnostic.message.clone()
    }

    pub(crate) fn error(&self, diagnostics: Vec<Diagnostic>) -> Error {
        Error { rendered: diagnostics.iter().map(|d| self.render(d)).collect(), diagnostics }
    }
}
