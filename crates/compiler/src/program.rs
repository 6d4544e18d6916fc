//! A program that has been parsed and checked, and can be bound to any number of data sets.

use std::sync::Arc;

use hmcc_parser::{Resolver, SourceFile, Sources, Span};

use crate::diagnostic::{Diagnostic, Error};
use crate::limits::Limits;
use crate::typed::Typed;
use crate::{check, lint};

/// A checked program with its source text. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Program {
    typed: Arc<Tree>,
    sources: Arc<Sources>,
    limits: Limits,
}

/// A typed program, and the stack that is enough to walk it.
#[derive(Debug)]
struct Tree(Typed, usize);

impl Drop for Tree {
    fn drop(&mut self) {
        // Dropping recurses too, though with far smaller frames.
        stacker::maybe_grow(self.1 / 64, self.1, || drop(std::mem::take(&mut self.0)));
    }
}

impl Program {
    /// Parses and checks a program that has no `#include`. `name` is the file name in messages.
    pub fn new(name: &str, source: &str) -> Result<Self, Error> {
        Self::with_includes(name, source, &mut |_, _| Err("no other files are available".into()))
    }

    /// Parses and checks a program, asking `resolver` for each file that it includes.
    pub fn with_includes(name: &str, source: &str, resolver: &mut Resolver) -> Result<Self, Error> {
        Self::with_limits(name, source, resolver, Limits::default())
    }

    /// Like [`Program::with_includes`], with other limits. Every model of the program keeps to them.
    pub fn with_limits(
        name: &str,
        source: &str,
        resolver: &mut Resolver,
        limits: Limits,
    ) -> Result<Self, Error> {
        let mut sources = Sources::new(SourceFile::new(name, source));
        let parsed = hmcc_parser::parse(&mut sources, resolver, limits.syntax);
        // A file may be included many times, so its length says little of the tree's height.
        let stack = limits.syntax.stack_bytes(if sources.files().len() == 1 {
            source.len()
        } else {
            usize::MAX
        });
        let checked = match parsed {
            Ok(tree) => {
                stacker::grow(stack, move || check::program(&tree, limits.syntax.source_bytes / 4))
            }
            Err(error) => return Err(Error::of_syntax(error, &sources)),
        };
        match checked {
            Ok(typed) => {
                Ok(Self { typed: Arc::new(Tree(typed, stack)), sources: Arc::new(sources), limits })
            }
            Err(diagnostics) => Err(Error::new(diagnostics, &sources)),
        }
    }

    pub(crate) fn typed(&self) -> &Typed {
        &self.typed.0
    }

    /// The limits that the program and its models keep to.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The same program with [another limit on steps](Limits::with_steps).
    pub fn with_step_limit(self, steps: u64) -> Self {
        Self { limits: self.limits.with_steps(steps), ..self }
    }

    /// Runs a recursive walk over the typed program, with stack enough for it.
    pub(crate) fn walk<'a, T>(&'a self, walk: impl FnOnce(&'a Typed) -> T) -> T {
        stacker::grow(self.typed.1, || walk(self.typed()))
    }

    /// A variant of this program, whose spans lie in the same sources.
    pub(crate) fn variant(&self, typed: Typed) -> Self {
        Self { typed: Arc::new(Tree(typed, self.typed.1)), ..self.clone() }
    }

    /// The source at `span`, on one line.
    pub(crate) fn text(&self, span: Span) -> String {
        self.sources.text(span).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Cautions about what is valid but probably a mistake, in the order of the source.
    pub fn lint(&self) -> Vec<Diagnostic> {
        self.walk(|typed| lint::program(typed, &self.sources))
    }

    /// The name by which the model's own file was given.
    pub fn name(&self) -> &str {
        &self.files()[0].name
    }

    /// The model's own file, then each file that it includes.
    pub fn files(&self) -> &[SourceFile] {
        self.sources.files()
    }

    /// The names that the `data` block declares, in order.
    pub fn data_names(&self) -> impl Iterator<Item = &str> {
        self.typed().data.iter().map(|declaration| declaration.name.as_str())
    }

    /// The file name and the line number, from one, at which `span` starts. A span that lies outside
    /// the program has line 0.
    pub fn locate(&self, span: Span) -> (&str, usize) {
        if !self.holds(span) {
            return (self.name(), 0);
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
