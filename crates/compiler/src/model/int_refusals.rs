//! Why the ints cannot be summed out, in the program's own words.

use super::BoundModel;
use crate::diagnostic::Diagnostic;
use crate::elimination::{Fault, MAX_ENTRIES, MAX_IN_ALL, Refusal};
use crate::trace::labelled;

/// How many ints a message names.
const NAMED: usize = 6;

impl BoundModel {
    pub(crate) fn refused(&self, refusal: Refusal, faults: &[Fault]) -> Diagnostic {
        let declared = |int: usize| self.int_variable(int).span;
        match refusal {
            Refusal::Tied(ints, site) => {
                let mut names: Vec<_> = ints
                    .iter()
                    .take(NAMED)
                    .map(|&int| format!("`{}`", self.int_name(int)))
                    .collect();
                names.extend((ints.len() > NAMED).then(|| format!("{} more", ints.len() - NAMED)));
                let last = names.pop().unwrap_or_default();
                let mut variables: Vec<_> =
                    ints.iter().map(|&int| self.int_variable(int)).collect();
                variables.dedup_by_key(|one| &one.name);
                let digits: f64 =
                    ints.iter().map(|&int| (self.ints[int].size_hint().0 as f64).log10()).sum();
                let who = if site.is_some() { "this ties" } else { "the model ties" };
                let message = format!(
                    "the ints cannot be summed out: {who} {} and {last} together, and their {:.1}e{} \
                     combinations are over the limit of {MAX_ENTRIES}",
                    names.join(", "),
                    10f64.powf(digits.fract()),
                    digits.floor(),
                );
                let span = site.map_or(variables[0].span, labelled);
                let others = variables.iter().filter(|one| one.span != span);
                let related =
                    others.map(|one| (one.span, format!("`{}` is declared here", one.name)));
                let advice = "ints are cheap to sum out if each meets only a few others, as in a chain or a tree";
                Diagnostic { related: related.collect(), ..Diagnostic::error(message, Some(span)) }
                    .with_notes([advice.to_owned()])
            }
            Refusal::TooLarge => {
                let most = (0..self.ints.len()).max_by_key(|&int| self.ints[int].size_hint().0);
                let message = format!(
                    "the ints cannot be summed out: their tables together would have more numbers than \
                     the limit of {MAX_IN_ALL}"
                );
                Diagnostic::error(message, most.map(declared)).with_notes([
                    "narrow their bounds, or let fewer of them meet in one term".to_owned(),
                ])
            }
            Refusal::Impossible(int, site) => {
                let (name, domain) = (self.int_name(int), &self.ints[int]);
                let (low, high) = (domain.start(), domain.end());
                let message =
                    format!("every value of `{name}` from {low} to {high} has probability zero");
                let related = vec![(labelled(site), "this rules some of them out".to_owned())];
                Diagnostic { related, ..Diagnostic::error(message, Some(declared(int))) }
            }
            Refusal::Fault(number, values) => {
                let case =
                    |&(int, value): &(usize, i32)| format!("`{}` is {value}", self.int_name(int));
                let cases: Vec<String> = values.iter().rev().map(case).collect();
                let when = match cases[..] {
                    [] => "whatever the ints are".to_owned(),
                    _ => format!("when {}", cases.join(" and ")),
                };
                let note = format!(
                    "this can happen {when}; narrow the bounds, or `reject` that case first"
                );
                faults[number].stop.diagnostic().with_notes([note])
            }
        }
    }
}
