//! The target as a weighted sum of terms that are not sums themselves.

use hmcc_autodiff::{Op, Real};
use hmcc_parser::Span;
use rustc_hash::FxHashSet;

use super::dependence::{Dependence, Kind, OUTCOME, PARAMETER, Sources};
use super::recording::Mark;
use crate::typed::Callee;

#[derive(Clone, Copy)]
pub struct Term {
    pub node: usize,
    pub weight: f64,
    /// A statement that adds it.
    pub statement: Span,
    /// The user's density of which it is the part for one outcome.
    pub part_of: Option<usize>,
}

/// The terms in the order in which they were computed, and the statements that add constants too.
pub fn of_target(dependence: &Dependence) -> (Vec<Term>, FxHashSet<Span>) {
    let recording = &dependence.recording;
    let mut sweep = Sweep {
        shares: vec![(0.0, 0); recording.graph.nodes()],
        statements: &recording.terms,
        offsets: FxHashSet::default(),
    };
    (0..).zip(&recording.terms).for_each(|(origin, &(_, term))| sweep.pass(term, 1.0, origin));
    let mut terms = Vec::new();
    for node in (0..recording.graph.nodes()).rev() {
        let (weight, origin) = sweep.shares[node];
        if weight == 0.0 {
            continue;
        }
        let term = Term { node, weight, statement: recording.terms[origin].0, part_of: None };
        if let Some(addends) = addends(dependence, node) {
            addends.into_iter().for_each(|(factor, x)| sweep.pass(x, weight * factor, origin));
        } else if let Some(parts) = parts(dependence, node) {
            for part in parts {
                match recording.density(part) {
                    Some(_) => sweep.pass(Real::of_node(part), weight, origin),
                    None => terms.push(Term { node: part, part_of: Some(node), ..term }),
                }
            }
        } else {
            terms.push(term);
        }
    }
    terms.sort_by_key(|term| term.node);
    (terms, sweep.offsets)
}

struct Sweep<'a> {
    /// Each node's weight in the target, and one of the statements that give it.
    shares: Vec<(f64, usize)>,
    statements: &'a [(Span, Real)],
    offsets: FxHashSet<Span>,
}

impl Sweep<'_> {
    fn pass(&mut self, x: Real, weight: f64, origin: usize) {
        match x.node() {
            Some(node) => self.shares[node] = (self.shares[node].0 + weight, origin),
            None if x.known() == Some(0.0) || weight == 0.0 => {}
            None => _ = self.offsets.insert(self.statements[origin].0),
        }
    }
}

/// The weights and operands of a node that is a weighted sum.
fn addends(dependence: &Dependence, node: usize) -> Option<Vec<(f64, Real)>> {
    let (recording, graph) = (&dependence.recording, &dependence.recording.graph);
    if recording.marks[node] == Mark::Summary && dependence.has(node, PARAMETER) {
        return Some(vec![(1.0, recording.wrapped(node))]);
    }
    if let (Op::Div, &[a, b]) = (graph.op(node), graph.operands(node)) {
        return Some(vec![(b.known()?.recip(), a)]);
    }
    let mut addends = Vec::new();
    graph.each_term(node, |weight, x| addends.push((weight, x))).then_some(addends)
}

/// The parts of a user's density of several outcomes, if it is a plain sum with one for each.
///
/// Nothing may be left over. The parts must also be built alike, or the first could be a running
/// total that began with something that all the outcomes share.
fn parts(dependence: &Dependence, node: usize) -> Option<Vec<usize>> {
    let recording = &dependence.recording;
    let density = recording.density(node).filter(|one| matches!(one.callee, Callee::User(_)))?;
    if density.arguments[0].is_scalar()
        || dependence.kind(density, node) != Kind::Observed
        || dependence.of_all(&density.givens()) & OUTCOME != 0
    {
        return None;
    }
    let (mut parts, mut pending) = (Vec::new(), vec![recording.wrapped(node)]);
    while let Some(x) = pending.pop() {
        if x.known() == Some(0.0) {
            continue;
        }
        let part = x.node().filter(|&part| dependence.has(part, OUTCOME))?;
        let is_piece = |one| dependence.kind(one, part) == Kind::Observed;
        if recording.density(part).is_some_and(is_piece)
            || dependence.outcomes_of(&[x]) != Sources::Several
        {
            parts.push(part);
        } else {
            for (weight, x) in addends(dependence, part)? {
                pending.push((weight == 1.0).then_some(x)?);
            }
        }
        if parts.len() + pending.len() > density.body.len() + 1 {
            return None;
        }
    }
    let size = |&part: &usize| dependence.trail(&[Real::of_node(part)]).len();
    let first = size(parts.first()?);
    parts.iter().all(|part| size(part) == first).then_some(parts)
}
