//! The parser that pest generates. `hmc.pest` is a link to the workspace's `grammar/hmc.pest`,
//! which `cargo package` replaces with a copy.

#[derive(pest_derive::Parser)]
#[grammar = "hmc.pest"]
pub(crate) struct Grammar;

pub(crate) type Pair<'a> = pest::iterators::Pair<'a, Rule>;
pub(crate) type Pairs<'a> = pest::iterators::Pairs<'a, Rule>;
