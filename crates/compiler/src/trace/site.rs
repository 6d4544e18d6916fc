//! Sites: the density calls that reach the target, as the program wrote them.

use hmcc_autodiff::{Graph, Real};
use hmcc_parser::Span;

use super::Tracer;
use crate::value::Value;

/// Which sites a trace keeps. They cost memory, so the gradient's trace keeps none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    None,
    /// Those whose outcome depends on parameters: the priors.
    Latent,
    All,
}

/// One call of a built-in `_lpdf` or `_lpmf`.
#[derive(Clone, Debug)]
pub struct Site {
    pub span: Span,
    /// The distribution's name, such as `normal`.
    pub family: &'static str,
    /// The outcome, then the parameters.
    pub arguments: Vec<Value>,
    /// The log density of each observation, truncation included.
    pub terms: Vec<Real>,
    /// The sum of the terms.
    pub total: Real,
}

impl Tracer<'_> {
    pub fn keep_sites(&mut self, keep: Keep) {
        self.keep = keep;
    }

    pub fn take_sites(&mut self) -> Vec<Site> {
        std::mem::take(&mut self.sites)
    }

    /// Sums the terms of the built-in `name`, and leaves a site if it is a density.
    pub(super) fn total(
        &mut self,
        name: &'static str,
        arguments: &[Value],
        terms: Vec<Real>,
        span: Span,
    ) -> Real {
        let total = if let [only] = terms[..] { only } else { terms.iter().copied().sum() };
        let total = self.enter_call(name, arguments, terms.len(), total, span);
        let kept = match self.keep {
            Keep::None => false,
            Keep::Latent => arguments[0].varies(),
            Keep::All => true,
        };
        if kept && let Some(family) = name.strip_suffix("_lpdf").or(name.strip_suffix("_lpmf")) {
            self.sites.push(Site { span, family, arguments: arguments.to_vec(), terms, total });
        }
        total
    }
}

impl Site {
    /// Keeps the sites that `target` adds once at every point, by whatever sums and functions they
    /// get there. Mixture components and sites under a branch on a parameter are not among them.
    pub fn retain_reaching(sites: &mut Vec<Site>, graph: &Graph, target: Real) {
        let mut weights = vec![0.0; graph.nodes()];
        target.node().into_iter().for_each(|node| weights[node] = 1.0);
        for node in (0..graph.nodes()).rev() {
            let weight = weights[node];
            graph.each_term(node, |factor, x| {
                x.node().into_iter().for_each(|x| weights[x] += weight * factor)
            });
        }
        sites.retain(|site| site.total.node().is_some_and(|node| weights[node] == 1.0));
    }
}
