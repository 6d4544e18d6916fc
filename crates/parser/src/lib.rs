//! The parser of the hmcc probabilistic programming language: source text in, syntax tree out.
//!
//! ```
//! use hmcc_parser::{SourceFile, Sources, SyntaxLimits, parse};
//!
//! let mut sources = Sources::new(SourceFile::new("coin.hmc", "parameters { real mu; }"));
//! let no_includes = &mut |_: &str, _: &str| Err("there are no other files".into());
//! let program = parse(&mut sources, no_includes, SyntaxLimits::default())?;
//! assert_eq!(program.blocks.len(), 1);
//! # Ok::<(), hmcc_parser::SyntaxError>(())
//! ```

pub mod ast;
mod build;
mod diagnose;
mod error;
mod grammar;
mod limits;
mod source;
mod span;
mod spelling;
mod splice;
#[cfg(test)]
mod tests;

use pest::Parser;

pub use error::{Fault, SyntaxError};
pub use limits::SyntaxLimits;
pub use source::{Resolver, SourceFile, Sources};
pub use span::Span;
pub use spelling::nearest;

use grammar::{Grammar, Rule};
use splice::Spliced;

/// Parses the first file of `sources`, and adds to them the files that it includes.
pub fn parse(
    sources: &mut Sources,
    resolver: &mut Resolver,
    limits: SyntaxLimits,
) -> Result<ast::Program, SyntaxError> {
    let spliced = Spliced::new(sources, resolver, limits)?;
    diagnose::check_nesting(&spliced)?;
    stacker::grow(limits.stack_bytes(spliced.text().len()), || {
        match Grammar::parse(Rule::program, spliced.text()) {
            Ok(pairs) => build::program(pairs, &spliced),
            Err(error) => Err(diagnose::explain(&error, &spliced)),
        }
    })
}
