//! Messages about a program or its data.

use codespan_reporting::diagnostic::{self as report, Label, Severity};
use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term;
use hmcc_parser::{Sources, Span, SyntaxError};

/// Lines longer than this are not quoted, since the excerpt would bury the message.
const LONGEST_QUOTED_LINE: usize = 500;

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
    /// Whether the fault is only that the program needs [more steps](crate::Limits::with_steps).
    pub is_over_steps: bool,
}

impl Diagnostic {
    /// An error with no notes.
    pub fn error(message: impl Into<String>, span: Option<Span>) -> Self {
        let message = message.into();
        Self {
            message,
            span,
            related: Vec::new(),
            notes: Vec::new(),
            warning: false,
            is_over_steps: false,
        }
    }

    /// The same as a caution.
    pub fn into_warning(self) -> Self {
        Self { warning: true, ..self }
    }

    /// The same with further lines.
    pub fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    /// The message with `FILE:LINE:COLUMN` and the source line over a caret.
    pub(crate) fn render(&self, sources: &Sources) -> String {
        let mut files = SimpleFiles::new();
        for file in sources.files() {
            files.add(&file.name, &file.text);
        }
        let primary = self.span.map(|span| Label::primary(span.file as usize, span.range()));
        let related = self.related.iter().map(|(span, part)| {
            Label::secondary(span.file as usize, span.range()).with_message(part)
        });
        let report =
            report::Diagnostic::new(if self.warning { Severity::Warning } else { Severity::Error })
                .with_message(&self.message)
                .with_labels_iter(primary.into_iter().chain(related))
                .with_notes(self.notes.clone());
        let mut config = term::Config { chars: term::Chars::ascii(), ..Default::default() };
        let mut spans = self.span.iter().chain(self.related.iter().map(|(span, _)| span));
        if spans.any(|&span| !is_quotable(sources, span)) {
            config.display_style = term::DisplayStyle::Medium;
        }
        let text =
            term::emit_into_string(&config, &files, &report).expect("spans lie in their files");
        // Control characters in a file must not reach a terminal.
        text.replace(|c: char| c.is_control() && c != '\n', " ")
    }
}

fn is_quotable(sources: &Sources, span: Span) -> bool {
    let text = &sources.file(span).text;
    let start = text[..span.start as usize].rfind('\n').unwrap_or(0);
    let end = text[span.end as usize..].find('\n').map_or(text.len(), |at| span.end as usize + at);
    text[start..end].lines().all(|line| line.len() <= LONGEST_QUOTED_LINE)
}

impl From<SyntaxError> for Diagnostic {
    fn from(error: SyntaxError) -> Self {
        Self::error(error.to_string(), Some(error.span)).with_notes(error.fault.help())
    }
}

/// Why a program could not be compiled or bound to its data. It displays with source excerpts.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{rendered}")]
pub struct Error {
    /// The faults.
    pub diagnostics: Vec<Diagnostic>,
    /// Whether the program could not even be parsed.
    pub is_syntax: bool,
    rendered: String,
    places: Vec<(Span, String, usize)>,
}

impl Error {
    pub(crate) fn new(diagnostics: Vec<Diagnostic>, sources: &Sources) -> Self {
        let rendered: String = diagnostics.iter().map(|fault| fault.render(sources)).collect();
        let place = |span| (span, sources.file(span).name.clone(), sources.line(span));
        let places = diagnostics.iter().filter_map(|fault| fault.span).map(place).collect();
        Self { diagnostics, is_syntax: false, rendered: rendered.trim_end().to_owned(), places }
    }

    pub(crate) fn of_syntax(error: SyntaxError, sources: &Sources) -> Self {
        Self { is_syntax: true, ..Self::new(vec![error.into()], sources) }
    }

    /// The file name and the line number, from one, of one of the faults, if it has a place.
    pub fn locate(&self, fault: &Diagnostic) -> Option<(&str, usize)> {
        let (_, file, line) = self.places.iter().find(|place| Some(place.0) == fault.span)?;
        Some((file, *line))
    }
}
