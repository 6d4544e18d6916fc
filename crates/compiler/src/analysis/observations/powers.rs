//! The log prior and the log likelihood, for raising each to a power (Kallioinen et al.,
//! arXiv:2107.14054).
//!
//! As there, only the priors at the top of a hierarchy are scaled: those whose arguments read no
//! parameter. A standard vector that the program multiplies by other parameters is a lower level
//! that is written non-centred, so it is not scaled either.

use std::collections::BTreeSet;
use std::sync::Arc;

use hmcc_autodiff::Real;

use super::Split;
use super::obstacle::Purpose;
use super::roles::Role;
use super::sums::Sums;
use crate::analysis::graph::dependence::PARAMETER;
use crate::analysis::graph::{Factor, Term};
use crate::analysis::walk;
use crate::diagnostic::{Diagnostic, Error};
use crate::flow::{self, VALUE};
use crate::model::Model;
use crate::typed::{Callee, Expr};

/// The built-ins that multiply their arguments.
const PRODUCTS: [&str; 8] = [
    "multiply",
    "elt_multiply",
    "fma",
    "dot_product",
    "rows_dot_product",
    "columns_dot_product",
    "diag_pre_multiply",
    "diag_post_multiply",
];

/// The two parts of a log density that are scaled.
#[derive(Debug)]
pub struct Powers {
    /// The log prior and the log likelihood, of a [point with its ints](Model::with_ints).
    pub sums: Sums,
    /// The line and the text of each prior that is in the first sum.
    pub scaled: Vec<(usize, String)>,
    /// Those of the others.
    pub unscaled: Vec<(usize, String)>,
}

impl Model {
    /// Divides the log density, or says which line prevents that. The priors are those of the
    /// `parameters` that are named, or else those at the top level.
    pub fn powers(&self, parameters: &[String]) -> Result<Powers, Error> {
        Powers::new(&self.joint(), parameters).map_err(|why| self.refusal(why))
    }
}

impl Powers {
    fn new(model: &Model, parameters: &[String]) -> Result<Self, Diagnostic> {
        let split = Split::for_purpose(model, Purpose::Prior, &[])?;
        split.require_observations(Purpose::Prior)?;
        let (graph, program) = (&split.graph, model.program());
        let (is_named, is_multiplied) = (split.reading(parameters)?, split.multiplied());
        let is_standard = |term: Term| {
            let owner = term.outcome().iter().find_map(|&x| graph.owner(x));
            // A vector of scales is multiplied too, but it has a bound.
            let is_free = |&at: &usize| !program.typed().parameters[at].shape.is_constrained();
            let variable = owner.map(|at| graph.elements[at].variable).filter(is_free);
            let given = Vec::from_iter(
                term.arguments()[1..].iter().flat_map(|one| one.reals().into_owned()),
            );
            variable.is_some_and(|at| is_multiplied[at] && model.variables()[at].columns.len() > 1)
                && (given.is_empty() || given.ends_with(&[Real::ZERO, Real::ONE]))
        };
        let is_scaled = |factor: &Factor| {
            let terms = graph.terms_under([factor.node]);
            let is_top = |&term: &Term| {
                !graph.has(graph.links(term).parameters, PARAMETER) && !is_standard(term)
            };
            match parameters {
                [] => !terms.is_empty() && terms.iter().all(is_top),
                _ => factor.node.node().is_some_and(|node| is_named[node]),
            }
        };
        let priors = split
            .factors(Role::Prior)
            .filter(|one| !one.is_jacobian && graph.has(one.node, PARAMETER));
        let (scaled, unscaled): (Vec<Factor>, Vec<Factor>) = priors.partition(|one| is_scaled(one));
        let [scaled_lines, unscaled_lines] = [&scaled, &unscaled].map(|factors| {
            let span =
                |one: &Factor| graph.term(one.node).map_or(one.statement, |term| term.call.span);
            let spans: BTreeSet<_> = factors.iter().map(span).collect();
            let text = |span| program.text(span).trim_end_matches(';').to_owned();
            spans.into_iter().map(|span| (program.locate(span).1, text(span))).collect()
        });
        let likelihood = split.factors(Role::Likelihood).chain(split.factors(Role::Normaliser));
        let sets = vec![scaled, likelihood.copied().collect()];
        let sums = Sums::new(Arc::new(split.graph), sets, false)?;
        Ok(Self { sums, scaled: scaled_lines, unscaled: unscaled_lines })
    }
}

impl Split {
    /// Whether each node reads one of these parameters, other than as a density's argument.
    fn reading(&self, parameters: &[String]) -> Result<Vec<bool>, Diagnostic> {
        let (graph, mut reads) = (&self.graph, vec![false; self.graph.graph.nodes()]);
        for name in parameters {
            let found = graph.model.variable(name).filter(|one| !one.coordinates.is_empty());
            let unknown =
                || Diagnostic::error(format!("the model has no parameter `{name}`"), None);
            reads[found.ok_or_else(unknown)?.coordinates.clone()].fill(true);
        }
        for node in graph.graph.inputs()..reads.len() {
            reads[node] =
                graph.toward_outcomes(node).iter().any(|x| x.node().is_some_and(|x| reads[x]));
        }
        Ok(reads)
    }

    /// Whether each parameter is multiplied by another, or goes into a user's function with another.
    fn multiplied(&self) -> Vec<bool> {
        let typed = self.graph.model.program().typed();
        let read = |argument: &Expr| {
            let roots =
                Vec::from_iter(argument.variables().map(|(slot, _)| (VALUE, flow::value(slot))));
            let reached = self.flow.reach(&roots, VALUE);
            Vec::from_iter(
                (0..typed.parameters.len())
                    .filter(|&at| reached[flow::value(typed.parameters[at].slot)]),
            )
        };
        let multiplies = |callee: Callee| match callee {
            Callee::Builtin(builtin) => PRODUCTS.contains(&&*builtin.name),
            Callee::User(_) => !typed.suffix(callee).is_probability(),
        };
        let mut found = vec![false; typed.parameters.len()];
        let statements = walk::statements([&typed.transformed_parameters[..], &typed.model]);
        for (_, arguments) in
            statements.flat_map(|one| one.calls()).filter(|call| multiplies(*call.0))
        {
            let each: Vec<Vec<usize>> = arguments.iter().map(read).collect();
            for (place, own) in each.iter().enumerate() {
                let others = || each[..place].iter().chain(&each[place + 1..]).flatten();
                own.iter().for_each(|&at| found[at] |= others().any(|&other| other != at));
            }
        }
        found
    }
}
