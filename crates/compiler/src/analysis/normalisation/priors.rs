//! Matches density calls with the parts of the parameters, and finds what falls short.

use hmcc_autodiff::{Graph, Real};
use hmcc_parser::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::mass::Masses;
use super::terms::{Terms, distribution};
use super::values::Values;
use super::{Flaw, Found, NEGLIGIBLE};
use crate::analysis::families::has_cdf;
use crate::analysis::sites::Site;
use crate::analysis::space::{Domain, Space};
use crate::analysis::walk::visit_below;
use crate::value::Value;

/// The observations of one call.
#[derive(Default)]
pub(super) struct Pieces {
    /// Whether it is a density, and not a CDF.
    pub is_density: bool,
    pub is_univariate: bool,
    /// Whether some outcome is a function of the parameters, and not simply one of them.
    pub is_transformed: bool,
    /// Those whose outcome holds parameters.
    pub priors: Vec<Prior>,
}

pub(super) struct Prior {
    /// The index of its call.
    pub call: usize,
    pub outcome: Vec<Real>,
    /// The distribution's parameters, if it is univariate.
    pub parameters: Vec<Real>,
    /// A node that depends on all that the distribution does.
    pub given: Real,
}

/// Takes each call apart. It records the nodes for [`Prior::given`].
pub(super) fn pieces(calls: &[Site], space: &Space) -> Vec<Pieces> {
    let apart = |(index, call): (usize, &Site)| {
        let mut pieces = Pieces { is_density: !call.suffix.ends_with("cdf"), ..Pieces::default() };
        let outcomes = call.arguments[0].reals();
        let mut varying = outcomes.iter().filter(|x| x.node().is_some()).peekable();
        if !pieces.is_density || varying.peek().is_none() {
            return pieces;
        }
        pieces.is_univariate = has_cdf(call.family);
        pieces.is_transformed = varying.any(|&x| space.owner(x).is_none());
        if !pieces.is_transformed {
            pieces.priors = priors(index, call, pieces.is_univariate);
        }
        pieces
    };
    calls.iter().enumerate().map(apart).collect()
}

fn priors(index: usize, call: &Site, is_univariate: bool) -> Vec<Prior> {
    let joined = |xs: &[Real]| xs.iter().copied().filter(|x| x.node().is_some()).sum::<Real>();
    if is_univariate {
        let truncation = joined(call.truncation.as_ref().map_or(&[], |bounds| bounds));
        let prior = |row: Vec<Real>| Prior {
            call: index,
            outcome: row[..1].to_vec(),
            parameters: row[1..].to_vec(),
            given: truncation + joined(&row[1..]),
        };
        return call.rows().map(prior).collect();
    }
    // An array has an item for each observation, and any other argument serves them all. Rows of
    // one matrix or vector count as one observation.
    let (arrays, shared): (Vec<&Value>, Vec<&Value>) =
        call.arguments[1..].iter().partition(|argument| matches!(argument, Value::Array(_)));
    let shared: Real = shared.iter().map(|argument| joined(&argument.reals())).sum();
    let count = match &call.arguments[0] {
        Value::Array(items) => items.len(),
        _ => arrays.first().map_or(1, |array| array.items().len()),
    };
    let prior = |i: usize| {
        let item = |argument: &Value| match argument {
            Value::Array(items) if items.len() == count => items[i].reals().into_owned(),
            whole => whole.reals().into_owned(),
        };
        let given = shared + arrays.iter().map(|array| joined(&item(array))).sum::<Real>();
        Prior { call: index, outcome: item(&call.arguments[0]), parameters: Vec::new(), given }
    };
    (0..count).map(prior).collect()
}

/// The parts of the parameters, each with the stated priors that have it in their outcomes.
pub(super) struct Priors<'a> {
    pub space: Space,
    pub calls: &'a [Site],
    pub claims: Vec<Vec<&'a Prior>>,
    /// Whether each part is in an ordered vector whose elements all have one distribution.
    pub is_exchangeable: Vec<bool>,
}

impl<'a> Priors<'a> {
    pub fn new(space: Space, calls: &'a [Site], pieces: &'a [Pieces], stated: &[usize]) -> Self {
        let mut claims: Vec<Vec<&Prior>> = vec![Vec::new(); space.parts.len()];
        for prior in stated.iter().flat_map(|&call| &pieces[call].priors) {
            for part in prior.outcome.iter().filter_map(|&x| space.owner(x)) {
                let is_again = claims[part].last().is_some_and(|&last| std::ptr::eq(last, prior));
                if !is_again || space.parts[part].domain.bounds().is_some() {
                    claims[part].push(prior);
                }
            }
        }
        let mut priors = Self { space, calls, claims, is_exchangeable: Vec::new() };
        let indices: Vec<usize> = (0..priors.claims.len()).collect();
        let vectors = indices.chunk_by(|_, &next| priors.space.follows(next));
        let judge = |parts: &[usize]| {
            let each_has_one = parts.iter().all(|&part| priors.claims[part].len() == 1);
            let all = parts.iter().flat_map(|&part| priors.claims[part].iter().copied());
            vec![parts.len() > 1 && each_has_one && priors.are_alike(all); parts.len()]
        };
        priors.is_exchangeable = vectors.flat_map(judge).collect();
        priors
    }

    /// Whether these priors are univariate, and all of one distribution.
    pub fn are_alike(&self, priors: impl Iterator<Item = &'a Prior>) -> bool {
        let mut forms = priors.map(|prior| {
            let call = &self.calls[prior.call];
            (call.family, call.truncation, &prior.parameters)
        });
        forms.next().is_some_and(|first| has_cdf(first.0) && forms.all(|form| form == first))
    }

    /// Where a part's prior is stated, or else where it is declared.
    pub fn place(&self, part: usize) -> Span {
        let calls = self.claims[part].iter().map(|prior| self.calls[prior.call].span);
        calls.max().unwrap_or(self.space.parts[part].span)
    }

    /// The parts whose masses are unknown, or are not made up for by the rest of the target.
    pub fn flaws(
        &self,
        graph: &Graph,
        terms: &Terms,
        masses: &mut Masses,
        points: &mut [Values],
    ) -> Vec<Found> {
        let (mut flawed, mut off) = (FxHashMap::default(), FxHashSet::default());
        let mut is_balanced = !terms.has_penalty;
        for values in points.iter_mut() {
            let mut total: f64 = terms.rest.iter().map(|(_, sum)| sum.value(values)).sum();
            for part in 0..self.claims.len() {
                match masses.of_part(self, part, values) {
                    Ok(log_mass) => {
                        total += log_mass;
                        let is_off = log_mass.abs() * self.claims.len() as f64 > NEGLIGIBLE;
                        off.extend(is_off.then_some(part));
                    }
                    Err(flaw) => drop(flawed.insert(part, flaw)),
                }
            }
            is_balanced &= total.abs() <= NEGLIGIBLE;
        }
        let touched = self.touched(graph, terms);
        let blame = |part: usize, flaw| {
            let variable = Some(self.space.parts[part].variable);
            match (touched.get(&part), self.claims[part].is_empty()) {
                (Some(&span), true) => (variable, Flaw::Unread, span),
                _ => (variable, flaw, self.place(part)),
            }
        };
        let mut found: Vec<Found> = flawed.iter().map(|(&part, &flaw)| blame(part, flaw)).collect();
        if is_balanced {
            return found;
        }

        // The sum cannot tell which prior was left out. Those whose CDFs are never called come first.
        let has_normaliser = |&part: &usize| {
            let call = self.claims[part].first().map(|prior| &self.calls[prior.call]);
            let call = call.filter(|call| has_cdf(call.family));
            call.is_some_and(|call| terms.normalised.contains(&distribution(call, &mut points[0])))
        };
        let (treated, untreated): (Vec<usize>, Vec<usize>) =
            off.into_iter().partition(has_normaliser);
        let cut = |part: usize| match self.space.parts[part].domain {
            _ if self.claims[part].is_empty() => blame(part, Flaw::Flat),
            Domain::Between(_) => blame(part, Flaw::Cut),
            _ => blame(part, Flaw::Constrained),
        };
        found.extend(untreated.into_iter().map(cut));
        if found.is_empty() {
            let again = |(&part, &span): (&usize, &Span)| match self.claims[part].is_empty() {
                true => blame(part, Flaw::Unread),
                false => (Some(self.space.parts[part].variable), Flaw::Repeated, span),
            };
            found.extend(touched.iter().map(again));
        }
        if found.is_empty() {
            found.extend(treated.into_iter().map(cut));
        }
        if found.is_empty() {
            found.extend(terms.rest.iter().map(|&(span, _)| (None, Flaw::Constant, span)));
        }
        found
    }

    /// The parts that the rest of the target is a function or a density of, each with a statement.
    fn touched(&self, graph: &Graph, terms: &Terms) -> FxHashMap<usize, Span> {
        let calls: FxHashMap<Real, &Site> = self.calls.iter().map(|one| (one.total, one)).collect();
        let (mut touched, mut seen) = (FxHashMap::default(), FxHashSet::default());
        for (span, sum) in &terms.rest {
            let leaves = sum.leaves.iter().map(|leaf| Real::of_node(leaf.1)).collect();
            visit_below(leaves, &mut seen, |node, below| {
                let x = Real::of_node(node);
                match (self.space.owner(x), calls.get(&x)) {
                    (Some(part), _) => drop(touched.insert(part, *span)),
                    (_, Some(call)) => below.extend(call.arguments[0].reals().iter()),
                    _ => below.extend(graph.operands(node)),
                }
            });
        }
        touched
    }
}
