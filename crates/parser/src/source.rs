//! The files that a program is made of.

use crate::span::Span;

/// Finds an included file. It gets the name after `#include` and the name of the file which has
/// that line, and returns the file or says why it cannot. Files with equal names are one file.
pub type Resolver<'a> = dyn FnMut(&str, &str) -> Result<SourceFile, String> + 'a;

/// A file's text, and the name by which messages call it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

impl SourceFile {
    /// A file with this text, less any byte-order mark.
    pub fn new(name: impl Into<String>, text: &str) -> Self {
        Self { name: name.into(), text: text.trim_start_matches('\u{feff}').to_owned() }
    }
}

/// A model and the files that it includes, numbered as in [`Span::file`].
#[derive(Clone, Debug)]
pub struct Sources {
    files: Vec<SourceFile>,
}

impl Sources {
    /// A model whose includes have not been read yet.
    pub fn new(model: SourceFile) -> Self {
        Self { files: vec![model] }
    }

    /// The model, then each included file once.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// The file that a span lies in.
    pub fn file(&self, span: Span) -> &SourceFile {
        &self.files[span.file as usize]
    }

    /// The text that a span covers.
    pub fn text(&self, span: Span) -> &str {
        &self.file(span).text[span.range()]
    }

    /// The line that a span starts on, from 1.
    pub fn line(&self, span: Span) -> usize {
        let before = &self.file(span).text.as_bytes()[..span.start as usize];
        1 + before.iter().filter(|&&byte| byte == b'\n').count()
    }

    /// The file's number, which is a new one unless a file of that name is already here.
    pub(crate) fn add(&mut self, file: SourceFile) -> u32 {
        let known = self.files.iter().position(|other| other.name == file.name);
        known.unwrap_or_else(|| {
            self.files.push(file);
            self.files.len() - 1
        }) as u32
    }
}
