//! The syntax of hmcc programs, as the parser that pest generates from `hmc.pest`.
//!
//! `hmcc-parser` builds the syntax tree from its pairs.

#[derive(pest_derive::Parser)]
#[grammar = "hmc.pest"]
pub struct Grammar;
