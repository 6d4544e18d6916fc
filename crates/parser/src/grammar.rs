//! The pairs that `grammar/hmc.pest` gives.

pub(crate) use hmcc_grammar::{Grammar, Rule};

pub(crate) type Pair<'a> = pest::iterators::Pair<'a, Rule>;
pub(crate) type Pairs<'a> = pest::iterators::Pairs<'a, Rule>;
