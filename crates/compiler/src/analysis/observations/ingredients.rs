//! The point masses, densities and CDFs that an observation's recipe is made of.

use hmcc_autodiff::{Op, Real};
use rustc_hash::FxHashSet;

use super::obstacle::{Obstacle, Purpose};
use super::{Observation, Split};
use crate::analysis::graph::dependence::{CASE, CDF, OUTCOME, RAW};
use crate::analysis::graph::distribution::Distribution;
use crate::analysis::graph::{Factor, Term};
use crate::analysis::walk::visit_below;
use crate::diagnostic::Diagnostic;

/// What an observation is made of.
pub(super) struct Ingredients<'g> {
    pub observation: &'g Observation,
    /// Its factors, with its plain density in place of any censoring.
    pub factors: Vec<Factor>,
    pub outcome: Real,
    /// The values that its outcome is tested for.
    pub atoms: Vec<f64>,
    /// The densities of its outcome that have generators, also inside a user's density that has none.
    pub densities: Vec<(Term<'g>, Distribution)>,
    /// The CDFs that may truncate it.
    pub cdfs: Vec<Term<'g>>,
    /// Why it cannot be drawn, if it does not add up.
    pub doubt: String,
}

impl Split {
    /// Whether a factor is the probability of a censored outcome.
    pub(super) fn censors(&self, factor: &Factor) -> bool {
        self.graph.is_cdf(factor)
            && factor.weight > 0.0
            && factor.within.is_none_or(|_| self.graph.term(factor.node).is_some())
    }

    pub(super) fn ingredients<'g>(
        &'g self,
        one: &'g Observation,
        are_known: bool,
    ) -> Result<Ingredients<'g>, Diagnostic> {
        let (graph, span) = (&self.graph, Some(one.statement()));
        let refusal = |cause: &str| Purpose::Replicates.refusal(cause, span);
        let lead = graph.leads(one).next().filter(|_| !graph.is_part(one));
        let lead =
            lead.ok_or_else(|| refusal("this is a user's density of many outcomes at once"))?;
        let lacks = |term| {
            format!(
                "there is no `{}_rng` that takes this density's arguments",
                graph.family_name(term)
            )
        };
        let (outcome, key) = (graph.links(lead).outcome, |term| graph.distribution_key(term));
        let (mut factors, mut densities, mut roots) = (one.factors.clone(), Vec::new(), Vec::new());
        if one.factors.iter().any(|factor| self.censors(factor)) {
            // Whichever case applies, the outcome came from the one distribution that they all have.
            let cases: Vec<Factor> =
                factors.extract_if(.., |factor| !graph.is_normaliser(factor)).collect();
            let fits = |factor: &Factor| {
                let terms = graph.terms_under([factor.node]);
                (graph.term(factor.node).is_some() || graph.is_cdf(factor) && terms.len() == 2)
                    && terms.into_iter().all(|term| key(term) == key(lead))
                    && (cases.len() == 1 || graph.factor_flags(factor) & CASE != 0)
            };
            if !cases.iter().all(fits) {
                return Err(refusal("this censored outcome has several distributions"));
            }
            roots.extend(factors.iter().map(|factor| factor.node));
            factors.push(Factor {
                node: lead.node(),
                weight: one.weight,
                path: Real::ONE,
                ..cases[0]
            });
            densities.push((lead, graph.distribution(lead).ok_or_else(|| refusal(&lacks(lead)))?));
        } else {
            roots.extend(factors.iter().flat_map(|factor| [factor.node, factor.path]));
        }

        let (mut atoms, mut cdfs, mut doubt) = (Vec::new(), Vec::new(), None);
        // Whether the outcome is read other than by its densities and by tests for a value.
        let (mut is_raw, mut tests_sign) = (false, false);
        atoms.extend(roots.extract_if(.., |x| *x == outcome).map(|_| 0.0));
        visit_below(roots, &mut FxHashSet::default(), |node, below| {
            let (x, op, operands) =
                (Real::of_node(node), graph.graph.op(node), graph.graph.operands(node));
            let tested = |other: Real| other.known().filter(|_| operands.contains(&outcome));
            match (graph.term(x), op, operands) {
                _ if !graph.has(x, OUTCOME | CDF) => {}
                (Some(term), _, &[_, at, _]) if !term.is_density() => {
                    is_raw |= graph.has(at, OUTCOME);
                    cdfs.push(term);
                }
                (Some(term), _, &[_, at, _]) if graph.identity(at) == graph.identity(outcome) => {
                    match (graph.distribution(term), term.call.body) {
                        (Some(distribution), _) => densities.push((term, distribution)),
                        (None, body) => {
                            doubt.get_or_insert_with(|| lacks(term));
                            is_raw |= body.is_none();
                            below.extend(body);
                        }
                    }
                }
                (Some(_), _, &[_, at, _]) if graph.has(at, RAW) => {
                    is_raw = true;
                    doubt.get_or_insert_with(|| {
                        "this term joins several densities of different outcomes".to_owned()
                    });
                }
                (Some(_), _, &[_, at, _]) => below.push(at),
                (_, Op::Equal, &[a, b]) if tested(a).or(tested(b)).is_some() => {
                    atoms.extend(tested(a).or(tested(b)))
                }
                (_, Op::Less, &[Real::ZERO, y]) | (_, Op::LessEqual, &[y, Real::ZERO])
                    if y == outcome =>
                {
                    atoms.push(0.0);
                    tests_sign = true;
                }
                (_, Op::Select, &[y, yes, no]) if y == outcome => {
                    atoms.push(0.0);
                    below.extend([yes, no]);
                }
                (_, Op::Input, _) => is_raw = true,
                _ => below.extend(operands),
            }
        });
        // An index picks the first element where it tests for no other.
        atoms.extend((densities.is_empty() && atoms.contains(&2.0)).then_some(1.0));
        atoms.sort_by(f64::total_cmp);
        atoms.dedup();
        densities.sort_by_key(|(term, _)| term.node().node());
        let mut terms = graph.terms_under(one.factors.iter().map(|factor| factor.node));
        terms.extend(densities.iter().map(|&(term, _)| term));
        if terms.iter().any(|&term| {
            graph.has(graph.links(term).parameters, OUTCOME)
                || graph.has(graph.links(term).truncation, OUTCOME)
        }) {
            return Err(Obstacle::Lagged.diagnostic(span, Purpose::Replicates));
        } else if !are_known && lead.call.family().is_some_and(|family| family.has_fixed_total) {
            return Err(refusal("the number of trials is the sum of the outcome"));
        } else if lead.outcome().iter().any(|&x| !graph.has(x, OUTCOME)) {
            return Err(refusal("a part of this outcome is a fixed number"));
        }
        let doubt = doubt.unwrap_or_else(|| match graph.has_cases(one) {
            true => "which term applies depends on the outcome, other than as in a hurdle or an inflation".to_owned(),
            false => "this is not a mixture with weights that add up to one, or an outcome is counted twice".to_owned(),
        });
        let fits = |&(term, _): &(Term, _)| {
            term.is_discrete() == lead.is_discrete() && (!tests_sign || term.domain().low >= 0.0)
        };
        // Point masses alone need only add up to one.
        let is_drawn = if densities.is_empty() {
            lead.is_discrete() && !atoms.is_empty()
        } else {
            !is_raw && densities.iter().all(fits)
        };
        if !is_drawn {
            return Err(refusal(&doubt));
        }
        cdfs.sort_by_key(|term| graph.identity(term.node()));
        cdfs.dedup_by_key(|term| graph.identity(term.node()));
        Ok(Ingredients { observation: one, factors, outcome, atoms, densities, cdfs, doubt })
    }
}
