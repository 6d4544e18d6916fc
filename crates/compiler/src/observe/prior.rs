//! The log density without its observations.

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashSet;

use super::dependence::{Kind, OUTCOME, PARAMETER};
use super::obstacle::Obstacle;
use super::{Analysis, Purpose};
use crate::diagnostic::Diagnostic;
use crate::model::Bound;
use crate::stop::Result;
use crate::trace::{Invocation, Tracer, Watcher};
use crate::value::Value;

/// What a trace of the prior leaves out.
#[derive(Debug, Default)]
pub struct Omitted {
    /// The densities of outcomes. They are zero, and make no checks.
    calls: FxHashSet<Span>,
    /// The statements that add more than such a density, as a mixture does.
    statements: FxHashSet<Span>,
    /// The lines of all the statements that add observations.
    pub lines: Vec<usize>,
}

impl Watcher for &Omitted {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let is_omitted = self.calls.contains(&call.span) && tracer.is_density(call.callee);
        if is_omitted { Ok(Real::ZERO.into()) } else { tracer.perform(call) }
    }

    fn admits(&self, statement: Span, _: Real, _: Real) -> bool {
        !self.statements.contains(&statement)
    }

    fn prints(&self) -> bool {
        true
    }
}

impl Omitted {
    /// Finds the observations, and refuses a prior that is plainly improper without them.
    pub(crate) fn new(bound: &Bound) -> Result<Self, Diagnostic> {
        let analysis = Analysis::new(bound, Purpose::Prior, None, &[])?;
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
        let statements = analysis.observations.iter().flat_map(|one| &one.terms);
        let statements: FxHashSet<Span> = statements.map(|term| term.statement).collect();
        this.lines = statements.iter().map(|&at| bound.context.program.locate(at).1).collect();
        this.lines.sort_unstable();
        this.lines.dedup();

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
            .filter(|(at, x)| dependence.of(*x) & OUTCOME != 0 && !statements.contains(at));
        let unknown = unknown.map(|&(at, _)| at).filter(|_| !this.statements.is_empty());
        if let Some(span) =
            shared_calls.map(|one| one.span).chain(shared_statements).chain(unknown).next()
        {
            return Err(Obstacle::Inseparable.diagnostic(Some(span), Purpose::Prior));
        }
        let flat = analysis.flat_parameters(bound).map_err(|stop| stop.diagnostic())?;
        let [first, others @ ..] = &flat[..] else { return Ok(this) };
        let names: Vec<String> = flat.iter().map(|one| format!("`{}`", one.name)).collect();
        let message = format!(
            "the prior is improper, so it has no draws: nothing gives {} a prior",
            names.join(", ")
        );
        let advice =
            "a parameter needs a distribution for each element, or both a lower and an upper bound";
        let related =
            others.iter().map(|one| (one.span, "this has none either".to_owned())).collect();
        Err(Diagnostic { related, ..Diagnostic::error(message, Some(first.span)) }
            .with_notes([advice.to_owned()]))
    }
}
