//! Sites: the calls of built-in densities and log CDFs, as the program wrote them.

use std::cell::RefCell;
use std::rc::Rc;

use hmcc_autodiff::{Graph, Real};
use hmcc_parser::Span;

use crate::model::{Bound, Model};
use crate::shape::Shape;
use crate::stop::Result;
use crate::trace::{Invocation, Tracer, Watcher, total};
use crate::typed::Callee;
use crate::value::Value;

/// One call of a built-in `_lpdf`, `_lpmf`, `_lcdf` or `_lccdf`.
pub struct Site {
    pub span: Span,
    /// The distribution's name, such as `normal`.
    pub family: &'static str,
    pub suffix: &'static str,
    /// The outcome, then the parameters.
    pub arguments: Vec<Value>,
    /// The bounds of `T[,]`. One that is left out is infinite.
    pub truncation: Option<[Real; 2]>,
    /// How many observations it has.
    pub terms: usize,
    /// The sum of their terms, truncation included.
    pub total: Real,
}

impl Site {
    /// Makes the call, if it is such a one and `wanted` takes its suffix.
    pub fn perform(
        tracer: &mut Tracer,
        call: &Invocation,
        wanted: impl FnOnce(&str) -> bool,
    ) -> Result<Option<Self>> {
        let &Invocation { callee, arguments, truncation, span, .. } = call;
        let Callee::Builtin(builtin) = callee else { return Ok(None) };
        let is_wanted =
            |suffix: &str| matches!(suffix, "lpdf" | "lpmf" | "lcdf" | "lccdf") && wanted(suffix);
        let Some((family, suffix)) = builtin.name.rsplit_once('_').filter(|name| is_wanted(name.1))
        else {
            return Ok(None);
        };
        let terms = tracer.density(callee, arguments, truncation, span)?;
        let or = |bound: &Option<Value>, end: f64| bound.as_ref().map_or(end.into(), Value::real);
        Ok(Some(Self {
            span,
            family,
            suffix,
            arguments: arguments.to_vec(),
            truncation: truncation
                .map(|one| [or(&one.lower, f64::NEG_INFINITY), or(&one.upper, f64::INFINITY)]),
            terms: terms.len(),
            total: total(&terms),
        }))
    }

    /// The arguments of each term, outcome first. They mean something only for a univariate family.
    pub fn rows(&self) -> impl Iterator<Item = Vec<Real>> {
        let columns: Vec<_> = self.arguments.iter().map(Value::reals).collect();
        let count = if columns.iter().any(|column| column.is_empty()) { 0 } else { self.terms };
        (0..count).map(move |row| columns.iter().map(|one| one[row.min(one.len() - 1)]).collect())
    }
}

/// A model's log density, factor by factor. It takes one trace, however many queries follow.
pub struct FactorGraph {
    pub(super) model: Model,
    pub(super) traced: Traced,
}

impl Model {
    /// The model's factor graph, unless it is retraced at each point.
    pub fn factor_graph(&self) -> Option<FactorGraph> {
        let traced = Traced::new(&self.0, Value::varies).ok()?;
        Some(FactorGraph { model: self.clone(), traced })
    }
}

/// The log density before any rewriting. The graph's inputs are the unconstrained coordinates.
pub struct Traced {
    /// Each parameter's type and value.
    pub parameters: Vec<(Shape, Value)>,
    pub graph: Graph,
    pub target: Real,
    /// The densities that the target adds once at every point, by whatever sums and functions they
    /// get there. Mixture components and those under a branch on a parameter are not among them.
    pub sites: Vec<Site>,
}

impl Traced {
    /// Traces again, for the sites whose outcomes it `keeps`. It fails for a model that is retraced.
    pub fn new(bound: &Bound, keeps: fn(&Value) -> bool) -> Result<Self> {
        let densities = Rc::new(Densities { keeps, sites: RefCell::default() });
        let mut tracer = bound.tracer();
        tracer.watch(densities.clone());
        let (mut graph, target) = bound.trace(&mut tracer);
        let (target, mut sites) = (target?, densities.sites.take());
        let declared = bound.context.program.typed().parameters.iter();
        let parameters = graph.extend(|| {
            declared
                .map(|one| Ok((tracer.shape(one)?, tracer.variables()[one.slot].clone())))
                .collect::<Result<_>>()
        })?;

        let mut weights = vec![0.0; graph.nodes()];
        target.node().into_iter().for_each(|node| weights[node] = 1.0);
        for node in (0..graph.nodes()).rev() {
            let weight = weights[node];
            graph.each_term(node, |factor, x| {
                x.node().into_iter().for_each(|x| weights[x] += weight * factor)
            });
        }
        sites.retain(|site| site.total.node().is_some_and(|node| weights[node] == 1.0));
        Ok(Self { parameters, graph, target, sites })
    }
}

/// It only looks on, so the graph is the one that is sampled.
struct Densities {
    keeps: fn(&Value) -> bool,
    sites: RefCell<Vec<Site>>,
}

impl Watcher for Densities {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let wanted = |suffix: &str| !suffix.ends_with("cdf") && (self.keeps)(&call.arguments[0]);
        let Some(site) = Site::perform(tracer, call, wanted)? else { return tracer.perform(call) };
        let total = site.total;
        self.sites.borrow_mut().push(site);
        Ok(total.into())
    }

    fn prints(&self) -> bool {
        true
    }
}
