//! The rest of the target, which must be a prior and nothing else.

use hmcc_autodiff::{Op, Real};
use hmcc_parser::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Analysis;
use super::dependence::{Kind, LATENT, LOOSE, OUTCOME, PARAMETER, SUMMARY, TAIL};
use super::obstacle::{Obstacle, Obstacles};
use super::terms::Term;
use crate::analysis::candidates::is_container;
use crate::flow::{self, ANY, BOUND, CONTROL, Flow, INDEX, PARAMETER_SIZE, VALUE};
use crate::shape::Element;
use crate::trace::labelled;
use crate::typed::{Declaration, Statement, Typed};

/// How close a statement comes to the rows of the data.
#[derive(Clone, Copy, PartialEq)]
enum Rows {
    Apart,
    /// It reads a count, an array of indexes, or a parameter that has an element for each row.
    Near,
    Read,
}

impl Analysis {
    /// Notes whatever else depends on the outcomes, or may be part of their likelihood.
    pub(super) fn examine_rest(
        &self,
        typed: &Typed,
        flow: &Flow,
        offsets: &FxHashSet<Span>,
    ) -> Obstacles {
        let mut found = Obstacles::default();
        self.examine_constraints(typed, &mut found);
        self.examine_guards(&mut found);
        let (dependence, recording) = (&self.dependence, &self.dependence.recording);
        let mut statements = FxHashMap::default();
        for &(statement, term) in &recording.terms {
            *statements.entry(statement).or_insert(0) |= dependence.of(term);
        }
        let mut nearness = FxHashMap::default();
        let mut rows = |at| *nearness.entry(at).or_insert_with(|| self.rows(typed, flow, at));
        let constants = self.rest.iter().filter(|term| !dependence.has(term.node, PARAMETER));
        for at in offsets.iter().copied().chain(constants.map(|term| term.statement)) {
            let flags = statements[&at];
            if flags & LATENT == 0 && (flags & OUTCOME != 0 || rows(at) == Rows::Read) {
                found.add(Obstacle::Offset, at);
            }
        }
        let mut priors = FxHashSet::default();
        for &Term { node, statement, .. } in &self.rest {
            let has = |flags| dependence.has(node, flags);
            let density = recording.density(node);
            let obstacle = match density.map(|density| (density, dependence.kind(density, node))) {
                Some((_, Kind::Pooled)) => Obstacle::Pooled,
                _ if has(SUMMARY) && has(LATENT) => Obstacle::Summary,
                Some((density, Kind::Latent)) => {
                    if !(priors.insert(density.span) && self.imputes_censored(typed, flow, node)) {
                        continue;
                    }
                    Obstacle::Censoring
                }
                _ if has(TAIL) => Obstacle::Censoring,
                _ if has(SUMMARY) => Obstacle::OtherTerm,
                _ if !has(PARAMETER) || has(LATENT) => continue,
                Some(_) => Obstacle::Constant,
                None if statements[&statement] & OUTCOME != 0 => Obstacle::HandWritten,
                None => match rows(statement) {
                    Rows::Apart => continue,
                    // A square of parameters is the kernel of a normal prior.
                    Rows::Near if self.is_square(node) => continue,
                    _ => Obstacle::HandWritten,
                },
            };
            found.add(obstacle, density.map_or(statement, |density| density.span));
        }
        found
    }

    fn is_square(&self, node: usize) -> bool {
        let graph = &self.dependence.recording.graph;
        matches!((graph.op(node), graph.operands(node)), (Op::Mul, [a, b]) if a == b)
    }

    fn rows(&self, typed: &Typed, flow: &Flow, statement: Span) -> Rows {
        let reads = &flow.statements[&statement];
        let inputs = &self.dependence.recording.inputs;
        let outcomes = typed.data.iter().filter(|one| inputs.iter().any(|(at, _)| *at == one.slot));
        let first_sizes = outcomes.filter(|one| is_container(one));
        let first_sizes = first_sizes.filter_map(|one| one.shape.expressions().first().copied());
        let counts: Vec<_> = first_sizes.flat_map(|size| size.variables()).collect();
        let counts_rows = |ways| {
            let reached = flow.reach(reads, ways);
            counts.iter().any(|&(slot, _)| reached[flow::value(slot)])
        };
        let (values, controls) = (flow.reach(reads, VALUE), flow.reach(reads, VALUE | CONTROL));
        let sizes: Vec<_> =
            typed.parameters.iter().map(|one| (VALUE, flow::sizes(one.slot))).collect();
        let sizes = flow.reach(&sizes, VALUE);
        // As the number of censored outcomes is.
        let is_count = |one: &Declaration| {
            let node = flow::value(one.slot);
            matches!(one.shape.element, Element::Int) && controls[node] && !sizes[node]
        };
        let has_container = |reached: &[bool]| {
            typed.data.iter().any(|one| is_container(one) && reached[flow::value(one.slot)])
        };
        if has_container(&values) || counts_rows(ANY & !PARAMETER_SIZE) {
            Rows::Read
        } else if counts_rows(ANY)
            || typed.data.iter().any(is_count)
            || has_container(&flow.reach(reads, VALUE | INDEX))
        {
            Rows::Near
        } else {
            Rows::Apart
        }
    }

    /// Whether a piece gives a parameter that the data bound the outcomes' own family, which is how
    /// censored outcomes are imputed.
    fn imputes_censored(&self, typed: &Typed, flow: &Flow, piece: usize) -> bool {
        let recording = &self.dependence.recording;
        let Some(density) = recording.density(piece) else { return false };
        let Some(call) = flow.densities.get(&density.span) else { return false };
        let reached = flow.reach(&call.outcome, VALUE);
        let is_bounded = |slot| {
            let bounds = flow.reach(&[(VALUE, flow::value(slot))], VALUE | BOUND);
            typed.data.iter().any(|one| bounds[flow::value(one.slot)])
        };
        let same_family = |piece| {
            let name = |callee| typed.name(callee);
            recording.density(piece).is_some_and(|other| name(other.callee) == name(density.callee))
        };
        typed.parameters.iter().any(|one| reached[flow::value(one.slot)] && is_bounded(one.slot))
            && self.dependence.of_all(&density.givens()) & PARAMETER != 0
            && self.observations.iter().filter_map(|one| one.lead()).any(same_family)
    }

    fn examine_constraints(&self, typed: &Typed, found: &mut Obstacles) {
        let (dependence, recording) = (&self.dependence, &self.dependence.recording);
        let mut explained = 0;
        for parameter in &typed.parameters {
            let flags = dependence.of_all(&recording.variables[parameter.slot].reals());
            if flags & OUTCOME != 0 {
                found.add(Obstacle::Bounds, parameter.span);
            } else if flags & SUMMARY != 0 {
                found.add(Obstacle::SummaryInBounds, parameter.span);
            }
            explained |= flags;
        }
        if dependence.of(recording.jacobian) & !explained & (OUTCOME | SUMMARY) != 0 {
            let mut statements = Statement::walk(&typed.transformed_parameters);
            let adding = statements.find(|statement| flow::adds_to_target(typed, statement));
            found.add(Obstacle::OtherTerm, adding.map(|statement| statement.span));
        }
    }

    /// A check that joins outcomes and parameters bounds the parameters, as a term would. Within a
    /// user's density it is part of that density.
    fn examine_guards(&self, found: &mut Obstacles) {
        let (dependence, recording) = (&self.dependence, &self.dependence.recording);
        let graph = &recording.graph;
        let mut in_density = vec![false; graph.nodes()];
        for density in recording.densities.iter().filter(|density| !density.nested) {
            in_density[density.body.clone()].fill(true);
        }
        for node in (0..graph.nodes()).filter(|&node| !in_density[node]) {
            let (Op::Guard, &[x, low, high]) = (graph.op(node), graph.operands(node)) else {
                continue;
            };
            let is_reject = (low, high) == (Real::ZERO, Real::ZERO);
            let joins = PARAMETER | if is_reject { OUTCOME } else { LOOSE };
            if dependence.of(x) & joins == joins {
                found.add(Obstacle::Rejects, labelled(graph.site(node)));
            }
        }
    }
}
