//! Parameters that have no proper prior once the observations are left out.

use hmcc_autodiff::{Real, record};

use super::Analysis;
use crate::model::Bound;
use crate::shape::{Constraint, Element, Shape, Structure};
use crate::stop::Result;
use crate::typed::Declaration;
use crate::value::Value;

impl Analysis {
    /// The parameters with an unbounded element that is in no density's outcome and in no other term.
    pub(super) fn flat_parameters<'b>(&self, bound: &'b Bound) -> Result<Vec<&'b Declaration>> {
        let (typed, recording) = (bound.context.program.typed(), &self.dependence.recording);
        let values = |one: &Declaration| &recording.variables[one.slot];
        let mut is_parameter = vec![false; recording.graph.nodes()];
        let elements = typed.parameters.iter().flat_map(|one| values(one).reals().into_owned());
        elements.filter_map(Real::node).for_each(|node| is_parameter[node] = true);
        let mut has_prior = vec![false; is_parameter.len()];
        self.rest.iter().for_each(|term| has_prior[term.node] = true);
        for node in (0..has_prior.len()).rev() {
            if has_prior[node] && !is_parameter[node] {
                recording
                    .below(node)
                    .iter()
                    .filter_map(|x| x.node())
                    .for_each(|x| has_prior[x] = true);
            }
        }

        let (mut tracer, mut flat) = (bound.tracer(), Vec::new());
        let (_, result) = record(bound.dimension, |point| {
            bound.parameters(&mut tracer, point)?;
            typed.parameters.iter().try_for_each(|parameter| {
                let mut is_flat = false;
                tracer.shape(parameter)?.for_each_field(
                    "",
                    values(parameter),
                    &mut |_, shape, value| {
                        let covered: Vec<_> = value
                            .reals()
                            .iter()
                            .filter_map(|x| Some(has_prior[x.node()?]))
                            .collect();
                        is_flat |= !is_proper(shape, &covered);
                        Ok(())
                    },
                )?;
                flat.extend(is_flat.then_some(parameter));
                Ok(())
            })
        });
        result.map(|()| flat)
    }
}

/// Whether a parameter has finite mass if these of its elements have priors.
fn is_proper(shape: &Shape, covered: &[bool]) -> bool {
    let is_finite =
        |bound: &Value| !bound.reals().iter().any(|x| x.known().is_some_and(f64::is_infinite));
    match &shape.constraint {
        _ if covered.iter().all(|&one| one) => true,
        Constraint::Bounds { lower: Some(lower), upper: Some(upper) } => {
            is_finite(lower) && is_finite(upper)
        }
        Constraint::Structure(Structure::Ordered | Structure::PositiveOrdered) => {
            let Element::Vector(size) = shape.element else { return false };
            let is_positive =
                matches!(shape.constraint, Constraint::Structure(Structure::PositiveOrdered));
            covered.chunks(size).all(|one| one[one.len() - 1] && (one[0] || is_positive))
        }
        // These have more elements than freedoms.
        Constraint::Structure(
            Structure::SumToZero | Structure::CovMatrix | Structure::CholeskyFactorCov,
        ) => covered.contains(&true),
        Constraint::Structure(_) => true,
        _ => false,
    }
}
