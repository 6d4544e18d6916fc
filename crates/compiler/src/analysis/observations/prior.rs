//! The log density without its observations.

use std::rc::Rc;

use hmcc_autodiff::{Real, mark_below};
use hmcc_parser::Span;
use rustc_hash::FxHashSet;

use super::Split;
use super::obstacle::{Obstacle, Purpose};
use super::roles::Role;
use crate::analysis::graph::dependence::{OUTCOME, PARAMETER};
use crate::analysis::graph::{Element, Factor, UNBOUNDED};
use crate::diagnostic::Diagnostic;
use crate::library::family::Probability;
use crate::model::{Amendment, Model, Omission};
use crate::shape::Structure;
use crate::stop::Result;
use crate::trace::{Increment, Invocation, Tracer, Watcher};
use crate::value::Value;

/// What makes a model's log density that of its prior, unless the observations cannot be told from the
/// prior or it is plainly improper without them.
pub(crate) fn leave_out_observations(model: &Model) -> Result<Omission, Diagnostic> {
    let split = Split::for_purpose(model, Purpose::Prior, &[])?;
    split.require_observations(Purpose::Prior)?;
    let jacobians =
        split.factors(Role::Constant).filter(|factor| split.graph.has(factor.node, OUTCOME));
    let likelihood: Vec<&Factor> = split
        .factors(Role::Likelihood)
        .chain(split.factors(Role::Normaliser))
        .chain(jacobians)
        .collect();
    let amendment = Box::new(Omitted::new(&split, &likelihood)?);
    require_priors(&split)?;
    let lines = split.lines(likelihood.iter().map(|factor| factor.statement));
    Ok(Omission { amendment, lines, note: split.summary_note(split.factors(Role::Prior)) })
}

/// What a trace of the prior leaves out.
#[derive(Debug, Default)]
struct Omitted {
    /// The densities and CDFs of the likelihood. They are zero, and make no checks.
    calls: FxHashSet<Span>,
    /// The statements that add more than such terms, as a mixture does.
    statements: FxHashSet<Span>,
}

impl Amendment for Omitted {
    fn watcher(&self) -> Rc<dyn Watcher + '_> {
        Rc::new(self)
    }
}

impl Watcher for &Omitted {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let named =
            self.calls.contains(&call.span).then(|| Probability::named(tracer.name(call.callee)));
        match named.flatten() {
            Some((_, Probability::Cdf)) | None => tracer.perform(call),
            Some(_) => Ok(Real::ZERO.into()),
        }
    }

    fn admits(&self, increment: &Increment) -> bool {
        !self.statements.contains(&increment.statement.unwrap_or(increment.in_block))
    }

    fn prints(&self) -> bool {
        true
    }
}

impl Omitted {
    fn new(split: &Split, likelihood: &[&Factor]) -> Result<Self, Diagnostic> {
        let graph = &split.graph;
        let whole = |factor: &&Factor| factor.within.map_or(factor.node, Real::of_node);
        let calls = graph
            .terms_under(likelihood.iter().map(whole))
            .iter()
            .map(|term| term.call.span)
            .collect();
        let is_term = |x| graph.term(x).is_some_and(|term| term.call.function != Probability::Cdf);
        let composite = likelihood.iter().filter(|factor| !is_term(whole(factor)));
        let this = Self { calls, statements: composite.map(|factor| factor.statement).collect() };

        let priors = || {
            split.factors(Role::Prior).filter(|factor| graph.factor_flags(factor) & PARAMETER != 0)
        };
        let terms = graph.terms_under(priors().map(|factor| factor.node));
        let shared_calls =
            terms.iter().map(|term| term.call.span).filter(|at| this.calls.contains(at));
        let shared_statements =
            priors().map(|factor| factor.statement).filter(|at| this.statements.contains(at));
        match shared_calls.chain(shared_statements).next() {
            Some(span) => Err(Obstacle::Inseparable.diagnostic(Some(span), Purpose::Prior)),
            None => Ok(this),
        }
    }
}

/// Refuses the parameters with an unbounded element that is in no density's outcome and in no other term.
fn require_priors(split: &Split) -> Result<(), Diagnostic> {
    let graph = &split.graph;
    let priors = split.factors(Role::Prior).map(|factor| factor.node);
    let has_prior = mark_below(graph.graph.nodes(), priors, |node| {
        if graph.owner(Real::of_node(node)).is_some() { &[] } else { graph.toward_outcomes(node) }
    });
    let lacks =
        |numbers: &[Real]| !numbers.iter().filter_map(|x| x.node()).any(|node| has_prior[node]);
    let is_flat = |element: &&Element| {
        let (numbers, [lower, upper]) = (&element.numbers[..], element.bounds());
        match element.structure() {
            None => (lower == UNBOUNDED[0] || upper == UNBOUNDED[1]) && lacks(numbers),
            Some(_) if element.is_ordered() => {
                lower == UNBOUNDED[0] && lacks(&numbers[..1])
                    || lacks(&numbers[numbers.len() - 1..])
            }
            Some(Structure::SumToZero | Structure::CovMatrix | Structure::CholeskyFactorCov) => {
                lacks(numbers)
            }
            Some(_) => false,
        }
    };
    let mut flat: Vec<_> = graph
        .elements
        .iter()
        .filter(is_flat)
        .map(|one| &graph.model.variables()[one.variable])
        .collect();
    flat.dedup_by_key(|one| &one.name);
    let [first, others @ ..] = &flat[..] else { return Ok(()) };
    let names: Vec<String> = flat.iter().map(|one| format!("`{}`", one.name)).collect();
    let message = format!(
        "the prior is improper, so it has no draws: nothing gives {} a prior",
        names.join(", ")
    );
    let advice =
        "a parameter needs a distribution for each element, or both a lower and an upper bound";
    let related = others.iter().map(|one| (one.span, "this has none either".to_owned())).collect();
    Err(Diagnostic { related, ..Diagnostic::error(message, Some(first.span)) }
        .with_notes([advice.to_owned()]))
}
