//! How each observation is drawn: a generator with its arguments, or a mixture of such.

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use super::dependence::OUTCOME;
use super::families::Piece;
use super::groups::{Observation, holds_ints};
use super::image::Image;
use super::names::Names;
use super::obstacle::Obstacle;
use super::recording::Density;
use super::{Analysis, Purpose};
use crate::diagnostic::Diagnostic;
use crate::library::LIBRARY;
use crate::model::Bound;
use crate::stop::Stop;
use crate::trace::{Tracer, Truncated};
use crate::typed::Callee;
use crate::types::Type;
use crate::value::Value;

/// One distribution that an outcome may come from.
#[derive(Clone, Debug)]
pub struct Component {
    pub log_weight: Real,
    pub generator: Callee,
    pub arguments: Vec<Value>,
    pub truncation: Option<Truncated>,
    pub span: Span,
}

impl Component {
    pub fn substitute(&self, f: &mut impl FnMut(Real) -> Real) -> Self {
        Self {
            log_weight: f(self.log_weight),
            arguments: self.arguments.iter().map(|one| one.substitute(f)).collect(),
            truncation: self.truncation.as_ref().map(|one| one.substitute(f)),
            ..*self
        }
    }
}

/// The components of each observation.
pub type Recipes = Vec<Vec<Component>>;

fn refusal(reason: impl Into<String>, span: Span) -> Diagnostic {
    Obstacle::NoGenerator(reason.into()).diagnostic(Some(span), Purpose::Replicates)
}

impl Analysis {
    /// The outcomes' names, and their recipes at `point`. Outcomes are `known` unless new data lack them.
    pub fn recipes(
        &self,
        bound: &Bound,
        point: &[Real],
        known: bool,
    ) -> Result<(Names, Recipes), Diagnostic> {
        let (dependence, recording) = (&self.dependence, &self.dependence.recording);
        let failed = |stop: Stop| stop.diagnostic();
        self.observations.iter().try_for_each(|one| self.require_mixture(one))?;
        let mut tracer = bound.plain_tracer();
        let weights = self.log_weights(&mut tracer, point).map_err(failed)?;
        let pieces = || self.observations.iter().flat_map(|one| &one.pieces);
        let densities = pieces().filter_map(|&piece| recording.density(piece));
        let densities: FxHashMap<usize, &Density> =
            densities.map(|one| (one.pieces.start, one)).collect();
        let wanted = densities
            .values()
            .flat_map(|one| [one.givens(), one.arguments[0].reals().into_owned()]);
        let image = Image::new(dependence, &mut tracer, point, wanted.flatten(), |_| None)
            .map_err(failed)?;
        let calls: FxHashMap<_, _> =
            densities.iter().map(|(&first, one)| (first, image.call(one))).collect();

        let mut generators = FxHashMap::default();
        let mut component = |piece: usize, log_weight| {
            let density = recording.density(piece).expect("pieces belong to densities");
            let ((arguments, truncation), span) = (&calls[&density.pieces.start], density.span);
            let name = tracer.name(density.callee);
            let at = Piece { index: piece - density.pieces.start, count: density.pieces.len() };
            let (mut family, mut arguments) = match density.callee {
                Callee::User(_) if truncation.is_some() && !arguments[0].is_scalar() => {
                    return Err(refusal(
                        "a user's density is truncated for several outcomes at once",
                        span,
                    ));
                }
                Callee::User(_) => (&name[..name.len() - "_lpdf".len()], arguments[1..].to_vec()),
                Callee::Builtin(_) if name.contains("multinomial") && !known => {
                    return Err(refusal("the number of trials is the sum of the outcome", span));
                }
                Callee::Builtin(_) => at.distribution(name, arguments).ok_or_else(|| {
                    Obstacle::Weighted.diagnostic(Some(span), Purpose::Replicates)
                })?,
            };
            if let (Callee::Builtin(_), "multi_normal_prec") = (density.callee, family) {
                let inverse = builtin("inverse_spd").expect("the library has it");
                arguments[1] =
                    tracer.apply(inverse, &arguments[1..], &Type::Matrix, span).map_err(failed)?;
                family = "multi_normal";
            }
            let generator =
                *generators.entry(span).or_insert_with(|| generator(bound, density.callee, family));
            let missing = || {
                refusal(
                    format!("there is no `{family}_rng` that takes this density's arguments"),
                    span,
                )
            };
            Ok(Component {
                log_weight,
                generator: generator.ok_or_else(missing)?,
                arguments,
                truncation: truncation.clone(),
                span,
            })
        };
        let recipe = |(one, weights): (&Observation, Vec<Real>)| {
            one.pieces
                .iter()
                .zip(weights)
                .map(|(&piece, weight)| component(piece, weight))
                .collect()
        };
        let recipes =
            self.observations.iter().zip(weights).map(recipe).collect::<Result<_, _>>()?;
        Ok((self.names(bound).map_err(failed)?, recipes))
    }

    /// Refuses an observation unless each of its pieces is a density of its whole outcome.
    fn require_mixture(&self, one: &Observation) -> Result<(), Diagnostic> {
        let (dependence, recording) = (&self.dependence, &self.dependence.recording);
        let covers = |&piece: &usize| {
            dependence.elements(recording.below(piece)).len() == one.elements.len()
        };
        let is_count = |&piece: &usize| {
            recording.density(piece).is_some_and(|one| holds_ints(&one.arguments[0]))
        };
        let has_own = |&piece: &usize| {
            recording.below(piece).iter().all(|&x| dependence.of(x) & OUTCOME != 0)
        };
        let reason = if one.terms[0].part_of.is_some() {
            "this is a user's density of many outcomes at once"
        } else if one.branches(dependence) {
            "which term applies depends on the outcome"
        } else if !one.pieces.iter().all(|piece| {
            covers(piece) && has_own(piece) && is_count(piece) == is_count(&one.pieces[0])
        }) {
            "this term joins several densities of different outcomes"
        } else {
            return Ok(());
        };
        Err(refusal(reason, one.statement()))
    }

    /// A component's log weight is its observation's value when its own piece is zero and the
    /// others are minus infinity.
    fn log_weights(&self, tracer: &mut Tracer, point: &[Real]) -> Result<Vec<Vec<Real>>, Stop> {
        let mut weights: Vec<_> =
            self.observations.iter().map(|one| vec![Real::ZERO; one.pieces.len()]).collect();
        let most = weights.iter().map(Vec::len).max().filter(|&most| most > 1);
        for component in 0..most.unwrap_or(0) {
            let has_it = |one: &Observation| one.pieces.len() > component.max(1);
            let mixtures = || self.observations.iter().filter(|one| has_it(one));
            let nodes = |one: &Observation| {
                one.terms.iter().map(|term| Real::of_node(term.node)).collect::<Vec<_>>()
            };
            let value =
                |(at, &piece)| (piece, if at == component { 0.0 } else { f64::NEG_INFINITY });
            let fixed: FxHashMap<usize, f64> =
                mixtures().flat_map(|one| one.pieces.iter().enumerate().map(value)).collect();
            let fixed = |piece| fixed.get(&piece).copied();
            let image =
                Image::new(&self.dependence, tracer, point, mixtures().flat_map(nodes), fixed)?;
            for (one, weights) in
                self.observations.iter().zip(&mut weights).filter(|(one, _)| has_it(one))
            {
                weights[component] = nodes(one).into_iter().map(|x| image.of(x)).sum();
            }
        }
        Ok(weights)
    }
}

pub fn builtin(name: &str) -> Option<Callee> {
    LIBRARY.named(name).next().map(Callee::Builtin)
}

/// A user's density has the user's generator of the same name and arguments.
fn generator(bound: &Bound, density: Callee, family: &str) -> Option<Callee> {
    let (name, functions) = (format!("{family}_rng"), &bound.context.program.typed().functions);
    let Callee::User(index) = density else { return builtin(&name) };
    let arguments = &functions[index].arguments[1..];
    functions
        .iter()
        .position(|one| one.name == name && one.arguments == arguments)
        .map(Callee::User)
}
