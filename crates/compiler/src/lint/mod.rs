//! Cautions about programs that are valid but probably not what was meant.
//!
//! The lints read the typed program and need no data. Where they cannot tell, they say nothing.

mod density;
mod division;
mod jacobian;
mod prior;
mod support;
#[cfg(test)]
mod tests;

use hmcc_parser::{Sources, Span};

use crate::diagnostic::Diagnostic;
use crate::typed::Typed;
use density::Density;

/// How many cautions are spelled out. The rest are counted.
const MAX_CAUTIONS: usize = 20;

pub(crate) fn program(typed: &Typed, sources: &Sources) -> Vec<Diagnostic> {
    let density = Density::new(typed);
    let mut cautions = prior::cautions(&density);
    cautions.extend(support::cautions(&density));
    cautions.extend(jacobian::cautions(&density));
    cautions.extend(division::cautions(typed, sources));
    cautions.sort_by_key(|caution| caution.span);
    cautions.dedup();
    if cautions.len() > MAX_CAUTIONS {
        let message = format!("there are {} more cautions", cautions.drain(MAX_CAUTIONS..).count());
        cautions.push(Diagnostic::error(message, None).into_warning());
    }
    cautions
}

fn caution(message: String, span: Span, fix: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message, Some(span)).with_notes([fix.into()]).into_warning()
}
