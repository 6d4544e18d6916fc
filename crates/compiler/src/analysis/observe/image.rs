//! Copies part of a recording, with the data's values in place of its inputs.

use hmcc_autodiff::{Op, Real};

use super::dependence::{Dependence, Kind};
use super::groups::Observation;
use super::obstacle::{Obstacle, Purpose};
use super::recording::Density;
use crate::analysis::families;
use crate::stop::{Result, Stop};
use crate::trace::{Tracer, Truncated, labelled};
use crate::typed::Callee;
use crate::value::Value;

/// The copies of a recording's nodes. They are known numbers if the coordinates are, and otherwise
/// nodes of the graph that is being recorded.
pub struct Image(Vec<Real>);

impl Image {
    /// Copies what `wanted` needs. A piece or a number of the data has the value that `fixed`
    /// gives it, if any.
    pub fn new(
        dependence: &Dependence,
        tracer: &mut Tracer,
        point: &[Real],
        wanted: impl IntoIterator<Item = Real>,
        fixed: impl Fn(usize) -> Option<f64>,
    ) -> Result<Self> {
        let (recording, graph) = (&dependence.recording, &dependence.recording.graph);
        let data = recording.data.iter().zip(recording.anchor + 1..);
        let data = data.map(|(&x, node)| Real::new(fixed(node).unwrap_or(x)));
        let fixed = |node| recording.density(node).and_then(|_| fixed(node));
        let builtin =
            |node| recording.density(node).filter(|one| matches!(one.callee, Callee::Builtin(_)));
        let mut needed = vec![false; graph.nodes()];
        let need = |needed: &mut [bool], xs: &[Real]| {
            xs.iter().filter_map(|x| x.node()).for_each(|node| needed[node] = true)
        };
        need(&mut needed, &Vec::from_iter(wanted));
        let mut last = usize::MAX;
        for node in (graph.inputs()..graph.nodes()).rev() {
            match builtin(node) {
                _ if !needed[node] || fixed(node).is_some() => {}
                Some(density) if density.pieces.start == last => {}
                Some(density) => {
                    last = density.pieces.start;
                    for xs in
                        [&density.arguments[0].reals()[..], &density.givens(), &[density.path]]
                    {
                        need(&mut needed, xs);
                    }
                }
                None => need(&mut needed, graph.operands(node)),
            }
        }

        let mut image = Self(point.iter().copied().chain([Real::ONE]).chain(data).collect());
        image.0.resize(graph.nodes(), Real::NAN);
        let mut evaluated = (usize::MAX, Vec::new());
        for node in (graph.inputs()..graph.nodes()).filter(|&node| needed[node]) {
            if let Some(value) = fixed(node) {
                image.0[node] = value.into();
            } else if let Some(density) = builtin(node) {
                let first = density.pieces.start;
                if evaluated.0 != first {
                    evaluated = (first, image.evaluate(dependence, tracer, density)?);
                }
                image.0[node] = evaluated.1[node - first];
            } else if let (Op::Select, &[condition, yes, no]) =
                (graph.op(node), graph.operands(node))
            {
                image.0[node] = image.of(condition).select(image.of(yes), image.of(no));
            } else {
                let failed = |why| Stop::fault(why).at(labelled(graph.site(node)));
                graph.repeat(node, &mut image.0).map_err(failed)?;
            }
        }
        Ok(image)
    }

    fn evaluate(
        &self,
        dependence: &Dependence,
        tracer: &mut Tracer,
        density: &Density,
    ) -> Result<Vec<Real>> {
        let &Density { callee, span, .. } = density;
        let (path, count) = (self.of(density.path), density.pieces.len());
        if path.known() == Some(0.0) {
            return Ok(vec![Real::NAN; count]);
        }
        let (arguments, truncation) = self.call(density);
        let path = if path.known().is_some() { Real::ONE } else { path };
        let terms = tracer
            .under(path, |tracer| tracer.density(callee, &arguments, truncation.as_ref(), span));
        match terms {
            Err(_) if path != Real::ONE => Ok(vec![Real::NAN; count]),
            Err(stop) => Err(stop.at(span)),
            Ok(terms) if terms.len() == count => Ok(terms),
            Ok(_)
                if dependence.kind(density, density.pieces.start) == Kind::Observed
                    && !families::is_joint(tracer.name(callee)) =>
            {
                let counted_again = Obstacle::Weighted.diagnostic(None, Purpose::LeaveOneOut);
                Err(Stop::fault(counted_again.message).at(span))
            }
            Ok(terms) => Ok(vec![terms.into_iter().sum(); count]),
        }
    }

    pub fn of(&self, x: Real) -> Real {
        x.image(&self.0)
    }

    /// The log likelihood of an observation.
    pub fn total(&self, one: &Observation) -> Real {
        one.nodes().into_iter().map(|x| self.of(x)).sum()
    }

    pub fn value(&self, value: &Value) -> Value {
        value.substitute(&mut |x| self.of(x))
    }

    /// The arguments and the truncation of a density.
    pub fn call(&self, density: &Density) -> (Vec<Value>, Option<Truncated>) {
        let arguments = density.arguments.iter().map(|one| self.value(one)).collect();
        (arguments, density.truncation.as_ref().map(|one| one.substitute(&mut |x| self.of(x))))
    }
}
