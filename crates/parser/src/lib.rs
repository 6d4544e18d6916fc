//! The parser of the hmcc probabilistic programming language.

mod span;

pub use span::Span;
