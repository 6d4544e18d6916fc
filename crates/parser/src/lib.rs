//! The parser of the hmcc probabilistic programming language: source text in, syntax tree out.
//!
//! ```
//! use hmcc_parser::{SourceFile, Sources, parse};
//!
//! let mut sources = Sources::new(SourceFile::new("coin.hmc", "parameters { real mu; }"));
//! let program = parse(&mut sources, &mut |_, _| Err("there are no other files".into()))?;
//! assert_eq!(program.blocks.len(), 1);
//! # Ok::<(), hmcc_parser::SyntaxError>(())
//! ```

pub mod ast;
mod build;
mod diagnose;
mod error;
mod grammar;
mod source;
mod span;
mod splice;
#[cfg(test)]
mod tests;

use pest::Parser;

pub use error::{Fault, SyntaxError};
pub use source::{Resolver, SourceFile, Sources};
pub use span::Span;

use grammar::{Grammar, Rule};
use splice::Spliced;

/// How deeply brackets of any kind may nest, and how many levels a type may have.
pub const MAX_NESTING: usize = 200;

/// How tall the tree may be. Each operator of an expression counts as a level, as does each
/// statement inside another and each `else if`.
pub const MAX_DEPTH: usize = 5_000;

/// How many `#include` lines a program may have, those of included files too.
pub const MAX_INCLUDES: usize = 1_000;

/// How long a chain of files that include one another may be.
pub const MAX_INCLUDE_DEPTH: usize = 32;

/// The size of a program with its included files, in bytes.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// Enough for [`MAX_DEPTH`] in an unoptimised build. Only the pages that are used cost anything.
const STACK_BYTES: usize = 128 << 20;

/// Parses the first file of `sources`, and adds to them the files that it includes.
pub fn parse(sources: &mut Sources, resolver: &mut Resolver) -> Result<ast::Program, SyntaxError> {
    let spliced = Spliced::new(sources, resolver)?;
    diagnose::check_nesting(&spliced)?;
    stacker::grow(STACK_BYTES, || match Grammar::parse(Rule::program, spliced.text()) {
        Ok(pairs) => build::program(pairs, &spliced),
        Err(error) => Err(diagnose::explain(&error, &spliced)),
    })
}
