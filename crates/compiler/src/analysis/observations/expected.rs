//! What else a recipe tells of an outcome: its expected value, and whether it is censored.

use hmcc_autodiff::Real;

use super::Split;
use super::names::Names;
use super::recipe::Recipe;
use crate::analysis::graph::distribution::Distribution;
use crate::diagnostic::Diagnostic;
use crate::library::LIBRARY;
use crate::library::family::Probability;
use crate::trace::Tracer;
use crate::typed::Callee;
use crate::value::Value;

/// How an outcome's value in the data stands to the quantity that is replicated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Censoring {
    /// It is that quantity.
    None,
    /// The quantity lies above it.
    Right,
    /// The quantity is at most that value.
    Left,
    /// It is one end of an interval, or censored in some other way.
    Other,
}

impl Split {
    /// The censoring of each column.
    pub(super) fn censoring(&self, names: &Names) -> Vec<Censoring> {
        let (graph, mut all) = (&self.graph, vec![Censoring::None; names.cells.len()]);
        let mut values = graph.known_values();
        for (one, columns) in self.observations.iter().zip(&names.columns) {
            let mut cases = one.factors.iter().filter(|factor| graph.censors(factor));
            let Some(case) = cases.find(|case| values.number(case.path) != 0.0) else { continue };
            let censoring = match graph.term(case.node).map(|term| term.call.function) {
                Some(Probability::LogCdf(side)) => side.pick(Censoring::Left, Censoring::Right),
                _ => Censoring::Other,
            };
            columns.iter().for_each(|&column| all[column] = censoring);
        }
        all
    }
}

impl Distribution {
    /// The mean, without regard to truncation.
    fn mean(&self, tracer: &Tracer) -> Result<Vec<Real>, String> {
        let name = tracer.name(self.generator).trim_end_matches("_rng");
        let densities = ["lpdf", "lpmf"].map(|suffix| format!("{name}_{suffix}"));
        let mut entries = densities.iter().flat_map(|name| LIBRARY.named(name));
        let mean = entries.find_map(|entry| entry.family.as_ref()?.mean);
        let mean = mean.filter(|_| matches!(self.generator, Callee::Builtin(_)));
        Ok(mean.ok_or(format!("`{name}` has no mean that hmcc knows"))?.of(&self.parameters()))
    }
}

impl Recipe {
    /// The expected value of each of the outcome's numbers.
    pub(super) fn expected(&self, tracer: &mut Tracer) -> Result<Vec<Real>, Diagnostic> {
        let mut sum = vec![self.atoms.iter().map(|&(y, log)| y * log.exp()).sum::<Real>()];
        for (log_weight, one) in &self.components {
            let refuse = |cause: &str| {
                let advice = "the mean of the replicates estimates the posterior mean of that";
                Diagnostic::error(format!("there is no expected value: {cause}"), Some(one.span))
                    .with_notes([advice.to_owned()])
            };
            let mean = one.mean(tracer).map_err(|why| refuse(&why))?;
            // A count's zeros add nothing to its mean, whether a point mass or a truncation takes them.
            if one.arguments[0].holds_ints() && self.atoms.iter().any(|&(y, _)| y != 0.0) {
                return Err(refuse("this count has cases other than zero"));
            }
            let weight = match (&one.truncation, one.ends()) {
                (None, _) => log_weight.exp(),
                (Some(cut), [Some(1.0), None]) if cut.discrete && self.components.len() == 1 => {
                    let arguments = [&[Value::Int(1)], &one.arguments[1..]].concat();
                    let masses = tracer.log_masses(cut, &arguments, one.span);
                    let left = 1.0 - self.atoms.iter().map(|&(_, log)| log.exp()).sum::<Real>();
                    left / masses.map_err(|stop| stop.diagnostic())?[0].exp()
                }
                _ => return Err(refuse("this distribution is truncated")),
            };
            sum.resize(mean.len(), Real::ZERO);
            sum.iter_mut().zip(mean).for_each(|(sum, mean)| *sum += weight * mean);
        }
        Ok(sum)
    }
}
