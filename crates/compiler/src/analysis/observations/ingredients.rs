//! The point masses, densities and CDFs that an observation's recipe is made of.

use hmcc_autodiff::{Op, Real};
use rustc_hash::FxHashSet;

use super::Observation;
use super::obstacle::{Obstacle, Purpose};
use crate::analysis::graph::dependence::{CASE, CDF, OUTCOME, RAW};
use crate::analysis::graph::distribution::Distribution;
use crate::analysis::graph::{Factor, FactorGraph, Term};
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
    /// The reason to give if its probabilities turn out not to add up to one.
    pub doubt: String,
}

/// What a walk down from an observation's factors finds.
#[derive(Default)]
struct Contents<'g> {
    atoms: Vec<f64>,
    densities: Vec<(Term<'g>, Distribution)>,
    cdfs: Vec<Term<'g>>,
    doubt: Option<String>,
    /// Whether the outcome is read other than by its densities and by tests for a value.
    is_raw: bool,
    /// Whether `y > 0` stands for `y != 0`.
    tests_sign: bool,
}

const BY_CASES: &str = "which term applies depends on the outcome, other than as in a hurdle";
const NO_MIXTURE: &str =
    "this is not a mixture whose weights add up to one, or an outcome is counted twice";
const MANY: &str = "this is a user's density of many outcomes at once";
const JOINS: &str = "this term joins several densities of different outcomes";

impl FactorGraph {
    /// Whether a factor is the probability of a censored outcome.
    pub(super) fn censors(&self, factor: &Factor) -> bool {
        let is_users = factor.within.is_some() && self.term(factor.node).is_none();
        self.is_cdf(factor) && factor.weight > 0.0 && !is_users
    }

    /// `numbers` are the observation's outcome, and `are_known` unless they are just placeholders.
    pub(super) fn ingredients<'g>(
        &'g self,
        one: &'g Observation,
        numbers: &[Real],
        are_known: bool,
    ) -> Result<Ingredients<'g>, Diagnostic> {
        let span = Some(one.statement());
        let refuse = |cause: &str| Err(Purpose::Replicates.refusal(cause, span));
        let (mut factors, is_within_users_density) =
            (one.factors.clone(), self.is_within_users_density(one));
        let mut main_term =
            self.main_terms(one).next().expect("an observation without a main_term is refused");
        let outcome = match numbers {
            &[only] if is_within_users_density => only,
            _ if is_within_users_density => return refuse(MANY),
            _ => self.links(main_term).outcome,
        };
        // A user's density may do no more than pick the density or the CDF for its row.
        let inner = main_term.call.body.and_then(|body| self.term(body)).filter(|&inner| {
            self.links(inner).outcome == outcome && self.distribution(main_term).is_none()
        });
        if let (Some(inner), Some(factor)) =
            (inner, factors.iter_mut().find(|one| one.node == main_term.node()))
        {
            (factor.node, main_term) = (inner.node(), inner);
        }
        let mut found = if factors.iter().any(|factor| self.censors(factor)) {
            let cases =
                Vec::from_iter(factors.extract_if(.., |factor| !self.is_normaliser(factor)));
            if !self.have_one_distribution(&cases, main_term) {
                return refuse("this censored outcome has several distributions");
            }
            let Some(distribution) = self.distribution(main_term) else {
                return refuse(&self.lacks_generator(main_term));
            };
            let found = self.walk(outcome, factors.iter().map(|factor| factor.node).collect());
            factors.push(Factor {
                node: main_term.node(),
                weight: one.weight,
                path: Real::ONE,
                ..cases[0]
            });
            Contents { densities: vec![(main_term, distribution)], ..found }
        } else {
            self.walk(outcome, factors.iter().flat_map(|one| [one.node, one.path]).collect())
        };

        let usual = if is_within_users_density {
            MANY
        } else if self.has_cases(one) {
            BY_CASES
        } else {
            NO_MIXTURE
        };
        let doubt = found.doubt.take().unwrap_or(usual.to_owned());
        let Contents { atoms, densities, cdfs, is_raw, tests_sign, .. } = found;
        let terms = self.terms_under(one.factors.iter().map(|factor| factor.node));
        let fits = |(term, _): &(Term, _)| {
            term.is_discrete() == main_term.is_discrete()
                && (!tests_sign || term.domain().low >= 0.0)
        };
        let has_fixed_total =
            |term: &Term| term.call.family().is_some_and(|one| one.has_fixed_total);
        // Point masses alone may read the outcome as they like, and need only add up to one.
        let is_drawn = match densities[..] {
            [] => !atoms.is_empty() && main_term.is_discrete(),
            _ => !is_raw && densities.iter().all(fits),
        };
        if terms
            .into_iter()
            .chain(densities.iter().map(|one| one.0))
            .any(|term| self.is_lagged(term))
        {
            Err(Obstacle::Lagged.diagnostic(span, Purpose::Replicates))
        } else if !are_known && densities.iter().any(|(term, _)| has_fixed_total(term)) {
            refuse("the number of trials is the sum of the outcome")
        } else if numbers.iter().any(|&x| !self.has(x, OUTCOME)) {
            refuse("a part of this outcome is a fixed number")
        } else if !is_drawn {
            refuse(&doubt)
        } else {
            Ok(Ingredients { observation: one, factors, outcome, atoms, densities, cdfs, doubt })
        }
    }

    /// Whether each case of a censored outcome is the density, a CDF or an interval of one distribution.
    fn have_one_distribution(&self, cases: &[Factor], main_term: Term) -> bool {
        cases.iter().all(|case| {
            let terms = self.terms_under([case.node]);
            (self.term(case.node).is_some() || self.is_cdf(case) && terms.len() == 2)
                && terms
                    .iter()
                    .all(|&term| self.distribution_key(term) == self.distribution_key(main_term))
                && (cases.len() == 1 || self.factor_flags(case) & CASE != 0)
        })
    }

    fn lacks_generator(&self, term: Term) -> String {
        format!("there is no `{}_rng` that takes this density's arguments", self.family_name(term))
    }

    /// Walks down to an outcome, and into those users' densities of it that have no generator.
    fn walk(&self, outcome: Real, mut roots: Vec<Real>) -> Contents<'_> {
        let mut found = Contents::default();
        // The path of `if (y)` is `y` itself.
        found.atoms.extend(roots.extract_if(.., |x| *x == outcome).map(|_| 0.0));
        visit_below(roots, &mut FxHashSet::default(), |node, below| {
            let (x, operands) = (Real::of_node(node), self.graph.operands(node));
            let term = self.term(x).map(|term| (term, self.links(term).outcome));
            match (term, self.graph.op(node), operands) {
                _ if !self.has(x, OUTCOME | CDF) => {}
                (Some((term, at)), ..) if !term.is_density() => {
                    found.is_raw |= self.has(at, OUTCOME);
                    found.cdfs.push(term);
                }
                (Some((term, at)), ..) if self.identity(at) == self.identity(outcome) => {
                    if let Some(distribution) = self.distribution(term) {
                        return found.densities.push((term, distribution));
                    }
                    found.doubt.get_or_insert_with(|| self.lacks_generator(term));
                    found.is_raw |= term.call.body.is_none();
                    below.extend(term.call.body);
                }
                (Some((_, at)), ..) if self.has(at, RAW) => {
                    found.doubt.get_or_insert_with(|| JOINS.to_owned());
                    found.is_raw = true;
                }
                (Some((_, at)), ..) => below.push(at),
                (_, Op::Equal, &[y, value] | &[value, y])
                    if y == outcome && value.node().is_none() =>
                {
                    found.atoms.extend(value.known());
                }
                (_, Op::Less, &[Real::ZERO, y]) | (_, Op::LessEqual, &[y, Real::ZERO])
                    if y == outcome =>
                {
                    found.atoms.push(0.0);
                    found.tests_sign = true;
                }
                (_, Op::Select, &[y, yes, no]) if y == outcome => {
                    found.atoms.push(0.0);
                    below.extend([yes, no]);
                }
                (_, Op::Input, _) => found.is_raw = true,
                _ => below.extend(operands),
            }
        });
        let Contents { atoms, densities, cdfs, .. } = &mut found;
        // Indexing by the outcome tests it for 2, 3 and so on, and otherwise takes element 1.
        atoms.extend((densities.is_empty() && atoms.contains(&2.0)).then_some(1.0));
        atoms.sort_by(f64::total_cmp);
        atoms.dedup();
        densities.sort_by_key(|(term, _)| term.node().node());
        cdfs.sort_by_key(|term| self.identity(term.node()));
        cdfs.dedup_by_key(|term| self.identity(term.node()));
        found
    }
}
