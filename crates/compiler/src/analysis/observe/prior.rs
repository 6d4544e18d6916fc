//! The log density without its observations.

use std::collections::BTreeSet;
use std::rc::Rc;

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashSet;

use super::dependence::{Kind, OUTCOME, PARAMETER};
use super::obstacle::Obstacle;
use super::{Analysis, Purpose};
use crate::analysis::space::{Domain, Part, Space};
use crate::analysis::walk::mark_below;
use crate::diagnostic::Diagnostic;
use crate::model::{Amendment, Bound};
use crate::shape::Structure;
use crate::stop::Result;
use crate::trace::{Increment, Invocation, Tracer, Watcher};
use crate::typed::Typed;
use crate::value::Value;

/// Makes the log density that of the prior, unless the observations cannot be told from it or it is
/// plainly improper without them.
pub(crate) fn leave_out_observations(bound: &mut Bound) -> Result<(), Diagnostic> {
    let (program, analysis) =
        (&bound.context.program, Analysis::new(bound, Purpose::Prior, None, &[])?);
    let terms = analysis.observations.iter().flat_map(|one| &one.terms);
    let observing: FxHashSet<Span> = terms.map(|term| term.statement).collect();
    let omitted = Omitted::new(&analysis, &observing)?;
    require_priors(&analysis, program.typed())?;
    let lines: BTreeSet<usize> = observing.iter().map(|&at| program.locate(at).1).collect();
    bound.omitted_lines = lines.into_iter().collect();
    bound.density_amendment = Some(Box::new(omitted));
    Ok(())
}

/// What a trace of the prior leaves out.
#[derive(Debug, Default)]
struct Omitted {
    /// The densities of outcomes. They are zero, and make no checks.
    calls: FxHashSet<Span>,
    /// The statements that add more than such a density, as a mixture does.
    statements: FxHashSet<Span>,
}

impl Amendment for Omitted {
    fn watcher(&self) -> Rc<dyn Watcher + '_> {
        Rc::new(self)
    }
}

impl Watcher for &Omitted {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let is_omitted = self.calls.contains(&call.span) && tracer.is_density(call.callee);
        if is_omitted { Ok(Real::ZERO.into()) } else { tracer.perform(call) }
    }

    fn admits(&self, increment: &Increment) -> bool {
        increment.statement.is_none_or(|statement| !self.statements.contains(&statement))
    }

    fn prints(&self) -> bool {
        true
    }
}

impl Omitted {
    /// `observing` are the statements that add observations.
    fn new(analysis: &Analysis, observing: &FxHashSet<Span>) -> Result<Self, Diagnostic> {
        let (dependence, recording) = (&analysis.dependence, &analysis.dependence.recording);
        let mut this = Self::default();
        for one in &analysis.observations {
            let whole = one.terms[0].part_of.as_slice();
            let pieces = if whole.is_empty() { &one.pieces } else { whole };
            this.calls
                .extend(pieces.iter().filter_map(|&piece| Some(recording.density(piece)?.span)));
            let composite = one.terms.iter().filter(|term| recording.density(term.node).is_none());
            this.statements
                .extend(composite.filter(|term| term.part_of.is_none()).map(|term| term.statement));
        }

        let shared_calls = recording.densities.iter().filter(|density| {
            let is_latent = |piece| dependence.kind(density, piece) != Kind::Observed;
            this.calls.contains(&density.span) && density.pieces.clone().any(is_latent)
        });
        let priors = analysis.rest.iter().filter(|term| dependence.has(term.node, PARAMETER));
        let shared_statements =
            priors.map(|term| term.statement).filter(|at| this.statements.contains(at));
        // A term that several statements add is known by only one of them.
        let unknown = recording
            .terms
            .iter()
            .filter(|(at, x)| dependence.of(*x) & OUTCOME != 0 && !observing.contains(at));
        let unknown = unknown.map(|&(at, _)| at).filter(|_| !this.statements.is_empty());
        match shared_calls.map(|one| one.span).chain(shared_statements).chain(unknown).next() {
            Some(span) => Err(Obstacle::Inseparable.diagnostic(Some(span), Purpose::Prior)),
            None => Ok(this),
        }
    }
}

/// Refuses the parameters with an unbounded part that is in no density's outcome and in no other term.
fn require_priors(analysis: &Analysis, typed: &Typed) -> Result<(), Diagnostic> {
    let recording = &analysis.dependence.recording;
    let space = Space::new(typed, &recording.shapes, &recording.variables);
    let terms = analysis.rest.iter().map(|term| Real::of_node(term.node));
    let has_prior = mark_below(recording.graph.nodes(), terms, |node| {
        if space.owner(Real::of_node(node)).is_some() { &[] } else { recording.below(node) }
    });
    let is_infinite = |bound: Real| bound.known().is_some_and(f64::is_infinite);
    let is_unbounded = |index: usize, part: &Part| match part.domain {
        Domain::Between(bounds) => bounds.into_iter().any(is_infinite),
        Domain::Ranked(_, [below, _]) => is_infinite(below) || !space.follows(index + 1),
        Domain::Whole(structure) => matches!(
            structure,
            Structure::SumToZero | Structure::CovMatrix | Structure::CholeskyFactorCov
        ),
    };
    let flat = space.parts.iter().enumerate().filter(|&(index, part)| {
        is_unbounded(index, part)
            && !part.numbers.iter().filter_map(|x| x.node()).any(|x| has_prior[x])
    });
    let mut flat: Vec<_> = flat.map(|(_, part)| &typed.parameters[part.variable]).collect();
    flat.dedup_by_key(|one| one.slot);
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
