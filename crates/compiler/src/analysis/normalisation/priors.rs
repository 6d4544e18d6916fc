//! Matches the stated priors with the parameters' numbers, and finds what falls short.

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::rejections::Checks;
use super::{Finding, Flaw, NEGLIGIBLE};
use crate::analysis::graph::dependence::{PARAMETER, PRIOR};
use crate::analysis::graph::evaluator::Evaluator;
use crate::analysis::graph::{Element, Factor, FactorGraph, Term, UNBOUNDED};
use crate::analysis::observations::Split;
use crate::analysis::observations::obstacle::Obstacle;
use crate::analysis::observations::roles::Role;
use crate::analysis::walk::{depth_first, visit_below};
use crate::model::known;

pub(super) struct Priors<'g> {
    pub graph: &'g FactorGraph,
    /// The built-in densities that the target adds once at every point, by the numbers in their outcomes.
    stated: FxHashMap<Real, Vec<Term<'g>>>,
    /// The numbers that stand in for censored outcomes, whose densities are the likelihood's.
    imputed: FxHashSet<Real>,
    /// All else that is not the likelihood's.
    rest: Vec<Factor>,
}

impl<'g> Priors<'g> {
    pub fn new(split: &'g Split, mut factors: Vec<Factor>) -> Self {
        let graph = &split.graph;
        let imputed =
            split.factors(Role::Unread(Obstacle::Imputed)).filter_map(|one| graph.stated(one));
        let imputed = imputed.flat_map(Term::outcome).collect();
        let mut this = Self { graph, stated: FxHashMap::default(), imputed, rest: Vec::new() };
        while let Some(factor) = factors.pop() {
            match graph
                .stated(&factor)
                .filter(|_| graph.has(factor.node, PRIOR))
                .map(|term| (term, term.call.body))
            {
                Some((_, Some(body))) => {
                    factors.extend(graph.addends(Factor { node: body, ..factor }, &|_| true))
                }
                Some((term, _)) if graph.is_of_elements(term) => {
                    let numbers = term.outcome().into_iter().filter(|x| x.node().is_some());
                    numbers.for_each(|x| this.stated.entry(x).or_default().push(term));
                }
                _ => this.rest.push(factor),
            }
        }
        this
    }

    /// The priors that have a number in their outcomes.
    pub fn of(&self, number: Real) -> &[Term<'g>] {
        self.stated.get(&number).map_or(&[], Vec::as_slice)
    }

    /// Where an element's last prior is stated.
    fn place(&self, element: &Element) -> Option<Span> {
        element.numbers.iter().flat_map(|&x| self.of(x)).map(|term| term.call.span).max()
    }

    /// The elements whose masses are unknown, or are not made up for by the rest of the target.
    pub fn flaws(&self, points: &[Vec<f64>], checks: &Checks) -> Vec<Finding> {
        let elements = &self.graph.elements;
        let mut bounds: Vec<[Real; 2]> = elements.iter().map(Element::bounds).collect();
        let (mut flawed, mut off) = self.balance(points, &bounds);
        // A bound beyond which the likelihood is zero cuts nothing from the integral.
        let (mut are_cut, declared) = (FxHashSet::default(), bounds.clone());
        for &index in off.iter().flatten().filter(|&&index| self.place(&elements[index]).is_some())
        {
            let (element, own) = (&elements[index], &mut bounds[index]);
            if !are_cut.contains(&element.variable) {
                (0..2)
                    .filter(|&side| checks.is_implied_by_likelihood(element, side))
                    .for_each(|side| own[side] = UNBOUNDED[side]);
            }
            are_cut.extend((*own == declared[index]).then_some(element.variable));
        }
        if bounds != declared {
            (flawed, off) = self.balance(points, &bounds);
        }

        let (touched, normalised) = self.touched();
        let blame = |index: usize, flaw| {
            let (element, variable) = (&elements[index], Some(elements[index].variable));
            match (self.place(element), touched.get(&index)) {
                (Some(place), _) => (variable, flaw, place),
                (None, Some(&statement)) => (variable, Flaw::Unread, statement),
                (None, None) => {
                    (variable, flaw, self.graph.model.variables()[element.variable].span)
                }
            }
        };
        let mut found: Vec<Finding> =
            flawed.into_iter().map(|(index, flaw)| blame(index, flaw)).collect();
        let Some(off) = off else { return found };

        // Only the total is known to be wrong. Blame first the priors whose CDFs the target never subtracts.
        let has_normaliser = |&index: &usize| {
            let prior = self.of(elements[index].numbers[0]).first();
            prior.is_some_and(|&term| normalised.contains(&self.graph.distribution_key(term)))
        };
        let (treated, untreated): (Vec<usize>, Vec<usize>) =
            off.into_iter().partition(has_normaliser);
        let cut = |index: usize| match (self.place(&elements[index]), elements[index].structure()) {
            (None, _) => blame(index, Flaw::Flat),
            (_, None) => blame(index, Flaw::Cut),
            _ => blame(index, Flaw::Constrained),
        };
        let again = |(&index, &statement): (&usize, &Span)| match self.place(&elements[index]) {
            None => blame(index, Flaw::Unread),
            Some(_) => (Some(elements[index].variable), Flaw::Repeated, statement),
        };
        found.extend(untreated.into_iter().map(cut));
        let suspects: [Vec<Finding>; 4] = [
            found,
            touched.iter().map(again).collect(),
            treated.into_iter().map(cut).collect(),
            self.rest.iter().map(|factor| (None, Flaw::Constant, factor.statement)).collect(),
        ];
        suspects.into_iter().find(|all| !all.is_empty()).unwrap_or_default()
    }

    /// Returns the elements whose prior masses within `bounds` are unknown, and those whose masses are not one.
    /// The second is `None` if the normalising terms in the target cancel all those masses.
    fn balance(
        &self,
        points: &[Vec<f64>],
        bounds: &[[Real; 2]],
    ) -> (FxHashMap<usize, Flaw>, Option<FxHashSet<usize>>) {
        let (graph, mut flawed, mut off) = (self.graph, FxHashMap::default(), FxHashSet::default());
        // A penalty may be zero at the points that are checked, and still a wall elsewhere.
        let is_penalty = |one: &Factor| {
            graph.factor_flags(one) & PARAMETER != 0
                && !(graph.is_normaliser(one) && one.path == Real::ONE)
        };
        let mut is_balanced = !self.rest.iter().any(is_penalty);
        for point in points {
            let mut values = Evaluator::new(graph, &known(point));
            let mut total = values.total(&self.rest).known().unwrap_or(f64::NAN);
            for (index, element) in graph.elements.iter().enumerate() {
                let is_imputed = element
                    .numbers
                    .iter()
                    .all(|&x| self.imputed.contains(&x) && self.of(x).is_empty());
                match if is_imputed {
                    Ok(0.0)
                } else {
                    self.log_mass(element, bounds[index], &mut values)
                } {
                    Ok(log_mass) => {
                        total += log_mass;
                        off.extend(
                            (log_mass.abs() * bounds.len() as f64 > NEGLIGIBLE).then_some(index),
                        );
                    }
                    Err(flaw) => _ = flawed.insert(index, flaw),
                }
            }
            is_balanced &= total.abs() <= NEGLIGIBLE;
        }
        (flawed, (!is_balanced).then_some(off))
    }

    /// The elements that the rest of the target is a function or a density of, each with a statement,
    /// and the distributions whose CDFs it has.
    fn touched(&self) -> (FxHashMap<usize, Span>, FxHashSet<u64>) {
        let (graph, mut seen) = (self.graph, FxHashSet::default());
        let (mut touched, mut normalised) = (FxHashMap::default(), FxHashSet::default());
        for factor in &self.rest {
            visit_below(vec![factor.node, factor.path], &mut seen, |node, below| {
                let x = Real::of_node(node);
                normalised.extend(
                    graph
                        .term(x)
                        .filter(|term| !term.is_density())
                        .map(|term| graph.distribution_key(term)),
                );
                match graph.owner(x) {
                    Some(index) => _ = touched.insert(index, factor.statement),
                    None => below.extend(graph.toward_outcomes(node)),
                }
            });
        }
        (touched, normalised)
    }

    /// The priors that depend on their own outcomes. Such conditionals multiply to no normalised density.
    pub fn cycles(&self) -> Vec<Finding> {
        let (graph, mut found) = (self.graph, Vec::new());
        let element =
            |node: &usize| graph.owner(Real::of_node(*node)).map(|index| &graph.elements[index]);
        let parents = |node: usize| {
            let Some(element) = element(&node) else {
                return graph.graph.operands(node).iter().filter_map(|x| x.node()).collect();
            };
            let x = Real::of_node(node);
            let given = self
                .of(x)
                .first()
                .map(|&term| graph.links(term))
                .map(|links| [links.truncation, links.parameters]);
            let before = element
                .numbers
                .windows(2)
                .take_while(|_| element.is_ordered())
                .find(|pair| pair[1] == x);
            let bounds = before.map_or(element.bounds(), |pair| [pair[0], Real::ZERO]);
            bounds.into_iter().chain(given.into_iter().flatten()).filter_map(Real::node).collect()
        };
        let roots =
            graph.elements.iter().flat_map(|one| &one.numbers).filter_map(|x| x.node()).collect();
        depth_first(graph.graph.nodes(), roots, parents, |path| {
            let last = path.iter().rev().find_map(element);
            found.extend(last.map(|one| {
                (
                    Some(one.variable),
                    Flaw::Circular,
                    self.place(one).unwrap_or(graph.model.variables()[one.variable].span),
                )
            }));
        });
        found
    }
}
