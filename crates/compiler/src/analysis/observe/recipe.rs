//! How each observation is drawn: a generator with its arguments, or a mixture of such.

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use super::image::Image;
use super::names::Names;
use super::obstacle::Obstacle;
use super::recording::Density;
use super::{Analysis, Purpose};
use crate::analysis::families::{Piece, builtin};
use crate::diagnostic::Diagnostic;
use crate::model::Bound;
use crate::trace::Truncated;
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
    /// Whether a draw of zero is drawn again, since another component has all the zeros.
    pub nonzero: bool,
    pub span: Span,
}

impl Component {
    /// All the mass at zero.
    fn zero(log_weight: Real, span: Span) -> Self {
        let generator = builtin("discrete_range_rng").expect("the library has it");
        let arguments = vec![Value::Int(0); 2];
        Self { log_weight, generator, arguments, truncation: None, nonzero: false, span }
    }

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

pub fn refusal(reason: impl Into<String>, span: Span) -> Diagnostic {
    Obstacle::NoGenerator(reason.into()).diagnostic(Some(span), Purpose::Replicates)
}

impl Analysis {
    /// The outcomes' names, and their recipes at `point`. Outcomes are `known` unless new data
    /// lack them.
    pub fn recipes(
        &self,
        bound: &Bound,
        point: &[Real],
        known: bool,
    ) -> Result<(Names, Recipes), Diagnostic> {
        let (dependence, recording) = (&self.dependence, &self.dependence.recording);
        let mut tracer = bound.plain_tracer();
        let shares = self.shares(&mut tracer, point)?;
        let pieces = || self.observations.iter().flat_map(|one| &one.pieces);
        let densities = pieces().filter_map(|&piece| recording.density(piece));
        let densities: FxHashMap<usize, &Density> =
            densities.map(|one| (one.pieces.start, one)).collect();
        let wanted = densities
            .values()
            .flat_map(|one| [one.givens(), one.arguments[0].reals().into_owned()]);
        let image = Image::new(dependence, &mut tracer, point, wanted.flatten(), |_| None)?;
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
                    return Err(refusal("this truncates several outcomes at once", span));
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
                arguments[1] = tracer.apply(inverse, &arguments[1..], &Type::Matrix, span)?;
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
                nonzero: false,
                span,
            })
        };
        let mut recipes = Vec::new();
        for (one, shares) in self.observations.iter().zip(shares) {
            let nonzero = one.branches(dependence);
            let drawn = |(log_weight, piece)| match piece {
                Some(piece) => {
                    component(piece, log_weight).map(|made| Component { nonzero, ..made })
                }
                None => Ok(Component::zero(log_weight, one.statement())),
            };
            recipes.push(shares.into_iter().map(drawn).collect::<Result<_, _>>()?);
        }
        Ok((self.names(bound)?, recipes))
    }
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
