//! Joins a model and its included files into one text without comments.

use std::ops::Range;

use pest::Parser;

use crate::error::{Fault, SyntaxError};
use crate::grammar::{Grammar, Rule};
use crate::limits::SyntaxLimits;
use crate::source::{Resolver, Sources};
use crate::span::Span;

/// The whole program as one text, with the way back to its files.
#[derive(Default)]
pub(crate) struct Spliced {
    text: String,
    /// Where each run of text starts, and the bytes of a file that it stands for, in order.
    runs: Vec<(usize, Span)>,
    includes: usize,
    /// The size of the files so far, each as often as it is included.
    bytes: usize,
    pub limits: SyntaxLimits,
}

impl Spliced {
    pub fn new(
        sources: &mut Sources,
        resolver: &mut Resolver,
        limits: SyntaxLimits,
    ) -> Result<Self, SyntaxError> {
        let mut spliced = Self { limits, ..Self::default() };
        spliced.count(sources, 0).map_err(|fault| fault.at(Span::default()))?;
        spliced.append_file(0, &mut Vec::new(), sources, resolver)?;
        Ok(spliced)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where a range of the text was written. One that leaves its file is cut off there.
    pub fn span(&self, range: Range<usize>) -> Span {
        let (first, run) = self.run_at(range.start);
        let start = run.end.min(run.start + (range.start - first) as u32);
        let (last, last_run) = self.run_at(range.end.saturating_sub(1).max(range.start));
        let end = last_run.end.min(last_run.start + (range.end - last) as u32);
        let end = if last_run.file == run.file && end >= start { end } else { run.end };
        Span { file: run.file, start, end }
    }

    fn run_at(&self, offset: usize) -> (usize, Span) {
        self.runs[self.runs.partition_point(|&(start, _)| start <= offset) - 1]
    }

    fn count(&mut self, sources: &Sources, file: u32) -> Result<(), Fault> {
        // A span's offsets have 32 bits.
        let limit = self.limits.source_bytes.min(1 << 31);
        self.bytes += sources.files()[file as usize].text.len();
        if self.bytes > limit { Err(Fault::TooLong(limit)) } else { Ok(()) }
    }

    fn append_file(
        &mut self,
        file: u32,
        including: &mut Vec<u32>,
        sources: &mut Sources,
        resolver: &mut Resolver,
    ) -> Result<(), SyntaxError> {
        let source = sources.files()[file as usize].clone();
        let place =
            |range: Range<usize>| Span { file, start: range.start as u32, end: range.end as u32 };
        including.push(file);
        self.runs.push((self.text.len(), place(0..source.text.len())));
        let mut copied = 0;
        let parsed = Grammar::parse(Rule::file, &source.text).expect("any text is a `file`");
        for piece in parsed.flat_map(|file| file.into_inner()) {
            let (start, end) = (piece.as_span().start(), piece.as_span().end());
            self.text.push_str(&source.text[copied..start]);
            copied = end;
            match piece.as_rule() {
                // Lines are kept for the messages that ask whether two tokens share one.
                Rule::comment => self.text.extend(piece.as_str().bytes().map(blank)),
                Rule::unclosed_comment => {
                    return Err(Fault::UnclosedComment.at(place(start..start + 2)));
                }
                Rule::unclosed_string => return Err(Fault::UnclosedString.at(place(start..end))),
                Rule::hash => return Err(Fault::HashComment.at(place(start..end))),
                Rule::include => {
                    let name = piece.into_inner().as_str().trim_matches(['"', '<', '>']);
                    let included = self
                        .resolve(name, including, sources, resolver)
                        .map_err(|fault| fault.at(place(start..end)))?;
                    stacker::maybe_grow(256 << 10, 4 << 20, || {
                        self.append_file(included, including, sources, resolver)
                    })?;
                    self.text.push('\n');
                    self.runs.push((self.text.len(), place(end..source.text.len())));
                }
                _ => self.text.push_str(piece.as_str()),
            }
        }
        including.pop();
        Ok(())
    }

    fn resolve(
        &mut self,
        name: &str,
        including: &[u32],
        sources: &mut Sources,
        resolver: &mut Resolver,
    ) -> Result<u32, Fault> {
        self.includes += 1;
        let SyntaxLimits { includes, include_depth, .. } = self.limits;
        if self.includes > includes || including.len() > include_depth {
            return Err(Fault::TooManyIncludes(includes, include_depth));
        }
        if name.is_empty() {
            return Err(Fault::Expected("a file name after `#include`".into(), "none".into()));
        }
        let from = &sources.files()[including[including.len() - 1] as usize].name;
        let found = resolver(name, from)
            .map_err(|reason| Fault::IncludeFailed { name: name.into(), reason })?;
        let file = sources.add(found);
        if including.contains(&file) {
            return Err(Fault::IncludeCycle(name.into()));
        }
        self.count(sources, file).map(|()| file)
    }
}

fn blank(byte: u8) -> char {
    if byte == b'\n' { '\n' } else { ' ' }
}
