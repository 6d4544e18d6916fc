//! Observations: the terms that depend on outcomes, grouped so that no two groups share one.

use hmcc_autodiff::{Op, Real};
use hmcc_parser::Span;

use super::dependence::{
    BRANCH, Dependence, Kind, LATENT, LOOSE, OBSERVED, OUTCOME, PARAMETER, SUMMARY, TAIL,
};
use super::obstacle::{Obstacle, Obstacles};
use super::recording::Density;
use super::terms::Term;

#[derive(Default)]
pub struct Observation {
    /// Their sum is its log likelihood.
    pub terms: Vec<Term>,
    /// The pieces of densities in those terms.
    pub pieces: Vec<usize>,
    /// The numbers of the data that it consists of.
    pub elements: Vec<usize>,
}

impl Observation {
    /// The first statement that adds to it.
    pub fn statement(&self) -> Span {
        self.terms[0].statement
    }

    /// The nodes of its terms.
    pub fn nodes(&self) -> Vec<Real> {
        self.terms.iter().map(|term| Real::of_node(term.node)).collect()
    }

    /// Whether it is one piece and nothing else.
    pub fn is_plain(&self) -> bool {
        matches!((&self.terms[..], &self.pieces[..]), ([term], [piece]) if term.node == *piece)
    }

    /// Whether its form depends on its outcome, as a hurdle's does.
    pub fn branches(&self, dependence: &Dependence) -> bool {
        self.terms.iter().any(|term| dependence.has(term.node, BRANCH))
    }

    /// The piece that tells what its outcome is.
    pub fn lead(&self) -> Option<usize> {
        self.terms[0].part_of.or(self.pieces.first().copied())
    }
}

/// Joins the terms that meet in a node which depends on outcomes.
pub fn group(dependence: &Dependence, terms: &[Term]) -> Vec<Observation> {
    let recording = &dependence.recording;
    let mut owners = vec![u32::MAX; recording.graph.nodes()];
    let mut leaders: Vec<usize> = (0..terms.len()).collect();
    let mut pending = Vec::new();
    for (index, term) in terms.iter().enumerate() {
        pending.push(Real::of_node(term.node));
        while let Some(x) = pending.pop() {
            let Some(node) = x.node().filter(|&node| dependence.has(node, OUTCOME)) else {
                continue;
            };
            if owners[node] == u32::MAX {
                owners[node] = index as u32;
                pending.extend(recording.below(node));
            } else {
                let [a, b] = [index, owners[node] as usize].map(|at| leader(&mut leaders, at));
                leaders[a.max(b)] = a.min(b);
            }
        }
    }
    let mut groups: Vec<Observation> = terms.iter().map(|_| Observation::default()).collect();
    for (index, &term) in terms.iter().enumerate() {
        groups[leader(&mut leaders, index)].terms.push(term);
    }
    for (node, &owner) in owners.iter().enumerate().filter(|(_, owner)| **owner != u32::MAX) {
        let group = &mut groups[leader(&mut leaders, owner as usize)];
        if recording.is_data(node) {
            group.elements.push(node);
        } else if recording.density(node).is_some() {
            group.pieces.push(node);
        }
    }
    groups.retain(|group| !group.terms.is_empty());
    groups
}

fn leader(leaders: &mut [usize], mut at: usize) -> usize {
    while leaders[at] != at {
        leaders[at] = leaders[leaders[at]];
        at = leaders[at];
    }
    at
}

/// Notes all that keeps these groups from being the densities of their outcomes.
pub fn examine(dependence: &Dependence, groups: &[Observation], obstacles: &mut Obstacles) {
    let recording = &dependence.recording;
    let lagged: Vec<bool> = (recording.densities.iter())
        .map(|density| dependence.of_all(&density.givens()) & OUTCOME != 0)
        .collect();
    for group in groups {
        for &piece in &group.pieces {
            let index = recording.densities.partition_point(|one| one.pieces.end <= piece);
            let density = &recording.densities[index];
            match dependence.kind(density, piece) {
                // What a user's density does with its own outcome is its own affair.
                _ if group.terms[0].part_of.is_some() => {}
                Kind::Observed if lagged[index] => obstacles.add(Obstacle::Lagged, density.span),
                Kind::Observed => {}
                Kind::Mixed => obstacles.add(Obstacle::Residual, density.span),
                _ => obstacles.add(Obstacle::OtherTerm, density.span),
            }
        }
        group.terms.iter().for_each(|term| examine_term(dependence, group, term, obstacles));
        let is_whole = |(_, nodes): &(_, std::ops::Range<usize>)| {
            nodes.len() > 1
                && group.elements.len() >= nodes.len()
                && group.elements.iter().filter(|node| nodes.contains(node)).count() == nodes.len()
        };
        if recording.inputs.iter().any(is_whole) {
            let obstacle = if group.is_plain() { Obstacle::Joint } else { Obstacle::Mixture };
            obstacles.add(obstacle, group.statement());
        }
    }
}

fn examine_term(dependence: &Dependence, group: &Observation, term: &Term, found: &mut Obstacles) {
    let recording = &dependence.recording;
    let has = |flags| dependence.has(term.node, flags);
    let mut refuse_if = |holds: bool, obstacle| {
        if holds {
            found.add(obstacle, term.statement);
        }
    };
    refuse_if(term.weight != 1.0, Obstacle::Weighted);
    refuse_if(has(LATENT), Obstacle::HoldsPrior);
    refuse_if(has(SUMMARY), Obstacle::Summary);
    let first = &group.terms[0];
    refuse_if(term.part_of != first.part_of, Obstacle::Twice);
    if term.part_of.is_some() {
        return;
    }
    refuse_if(has(TAIL), Obstacle::Censoring);
    refuse_if(has(LOOSE) || group.pieces.is_empty(), Obstacle::OtherTerm);
    let is_piece = |term: &Term| recording.density(term.node).is_some();
    refuse_if(term.node != first.node && is_piece(term) && is_piece(first), Obstacle::Twice);
    if has(BRANCH) {
        // Only a term under a condition can be one case of a density. A real outcome has one case
        // with a density, or else the cases do not integrate to one.
        let is_case = |term: &Term| {
            recording.graph.op(term.node) == Op::Select && dependence.has(term.node, BRANCH)
        };
        let is_count = |&piece: &usize| {
            recording.density(piece).is_some_and(|one| one.arguments[0].holds_ints())
        };
        let cases_fit = group.pieces.len() == 1 || group.pieces.first().is_some_and(is_count);
        let all_cases = is_case(term) && is_case(first);
        refuse_if(!cases_fit || group.terms.len() > 1 && !all_cases, Obstacle::OtherTerm);
    } else {
        refuse_if(!has(OBSERVED) && !is_piece(term), Obstacle::OtherTerm);
        refuse_if(dependence.has(first.node, BRANCH), Obstacle::OtherTerm);
        // A density that counts only at some points has a weight of zero at the others.
        let is_conditional = |one: &Density| dependence.of(one.path) & PARAMETER != 0;
        let lone = recording
            .density(group.lead().unwrap_or(term.node))
            .filter(|_| group.pieces.len() == 1);
        refuse_if(lone.is_some_and(is_conditional), Obstacle::Weighted);
    }
}
