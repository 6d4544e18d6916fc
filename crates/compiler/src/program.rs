//! A program that has been parsed and checked, and can be bound to any number of data sets.

use std::sync::Arc;

use hmcc_parser::{Resolver, SourceFile, Sources, Span};

use crate::diagnostic::{Diagnostic, Error};
use crate::typed::Typed;
use crate::{check, lint};

/// Enough for the tallest tree that the parser allows, also in an unoptimised build. Only the pages
/// that are used cost anything.
pub(crate) const STACK_BYTES: usize = 256 << 20;

/// A checked program with its source text. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Program {
    typed: Arc<Typed>,
    sources: Arc<Sources>,
}

impl Program {
    /// Parses and checks a program that has no `#include`. `name` is the file name in messages.
    pub fn new(name: &str, source: &str) -> Result<Self, Error> {
        Self::with_includes(name, source, &mut |_, _| Err("no other files are available".into()))
    }

    /// Parses and checks a program, asking `resolver` for each file that it includes.
    pub fn with_includes(name: &str, source: &str, resolver: &mut Resolver) -> Result<Self, Error> {
        let mut sources = Sources::new(SourceFile::new(name, source));
        let checked = match hmcc_parser::parse(&mut sources, resolver) {
            Ok(tree) => stacker::grow(STACK_BYTES, move || check::program(&tree)),
            Err(error) => Err(vec![error.into()]),
        };
        match checked {
            Ok(typed) => Ok(Self { typed: Arc::new(typed), sources: Arc::new(sources) }),
            Err(diagnostics) => Err(Error::new(diagnostics, &sources)),
        }
    }

    pub(crate) fn typed(&self) -> &Typed {
        &self.typed
    }

    /// A variant of this program, whose spans lie in the same sources.
    pub(crate) fn variant(&self, typed: Typed) -> Self {
        Self { typed: Arc::new(typed), ..self.clone() }
    }

    /// The source at `span`, on one line.
    pub(crate) fn text(&self, span: Span) -> String {
        self.sources.file(span).text[span.range()].split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Cautions about what is valid but probably a mistake, in the order of the source.
    pub fn lint(&self) -> Vec<Diagnostic> {
        stacker::grow(STACK_BYTES, || lint::program(&self.typed, &self.sources))
    }

    /// The model's own file, then each file that it includes.
    pub fn files(&self) -> &[SourceFile] {
        self.sources.files()
    }

    /// The names that the `data` block declares, in order.
    pub fn data_names(&self) -> impl Iterator<Item = &str> {
        self.typed.data.iter().map(|declaration| declaration.name.as_str())
    }

    /// The file name and the line number, from one, at which `span` starts. A span that lies outside
    /// the program has line 0.
    pub fn locate(&self, span: Span) -> (&str, usize) {
        if !self.holds(span) {
            return (&self.files()[0].name, 0);
        }
        (&self.sources.file(span).name, self.sources.line(span))
    }

    /// A message with `FILE:LINE:COLUMN` and the source line over a caret. Spans that lie outside
    /// the program are left out.
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        let mut diagnostic = diagnostic.clone();
        diagnostic.span.take_if(|span| !self.holds(*span));
        diagnostic.related.retain(|(span, _)| self.holds(*span));
        diagnostic.render(&self.sources)
    }

    fn holds(&self, span: Span) -> bool {
        let file = self.files().get(span.file as usize);
        file.is_some_and(|file| file.text.get(span.range()).is_some())
    }

    pub(crate) fn error(&self, diagnostics: Vec<Diagnostic>) -> Error {
        Error::new(diagnostics, &self.sources)
    }
}
