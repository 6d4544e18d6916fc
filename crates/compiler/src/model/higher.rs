//! Second and third derivatives of the log density.

use std::sync::OnceLock;

use hmcc_autodiff::interrupt::uninterrupted;
use hmcc_autodiff::{Hessian, HigherDerivatives, Optimisation, Site};
use hmcc_parser::Span;

use super::{BoundModel, Model, Plan, Rejection, Workspace};
use crate::trace::labelled;

/// Why there is no higher derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DerivativeError {
    /// A slice does not have the length that the model's dimension gives it.
    #[error("expected {expected} numbers, but found {found}")]
    Size {
        /// The right length.
        expected: usize,
        /// The slice's length.
        found: usize,
    },
    /// The point has no density; or, for differences, neither have the points beside it.
    #[error("the model rejects the point")]
    Rejected(Rejection),
    /// The density depends on an ODE, quadrature or root solver, and these are of first order.
    #[error("a solver has no third derivatives")]
    Solver {
        /// The call of the solver.
        span: Span,
    },
}

type Result<T> = std::result::Result<T, DerivativeError>;

/// The differentiated graph, or the site of a solver in it.
type Duals = std::result::Result<HigherDerivatives, Site>;

/// The higher derivatives of a model that has one graph for every point, each made on first use.
#[derive(Debug, Default)]
pub(super) struct Higher {
    compiled: OnceLock<Option<Hessian>>,
    /// There are none if the graph is too large without its arrays.
    duals: OnceLock<Option<Duals>>,
}

impl Model {
    /// The call of a solver on which the log density depends, if there is one. In a model that is
    /// retraced or has a loop on a parameter, only [`Workspace::third_derivatives`] at a point can tell.
    pub fn solver(&self) -> Option<Span> {
        self.0.duals()?.as_ref().err().map(|&site| labelled(site))
    }
}

impl BoundModel {
    fn has_one_graph(&self) -> bool {
        matches!((self.density(), self.regions()), (Plan::Compiled(_), None))
    }

    fn hessian(&self) -> Option<&Hessian> {
        self.has_one_graph().then_some(())?;
        let differentiate = || {
            // A scan is of first order.
            let settings = self.context.settings.without(Optimisation::Scans);
            let (graph, target) = self.trace_under(self.policy_with(settings), &mut self.tracer());
            Hessian::new(graph, target.ok()?, settings, self.context.program.limits().memory)
        };
        self.higher.compiled.get_or_init(|| uninterrupted(differentiate)).as_ref()
    }

    fn duals(&self) -> Option<&Duals> {
        self.has_one_graph().then_some(())?;
        let differentiate = || {
            let (graph, target) = self.trace(&mut self.tracer());
            Some(HigherDerivatives::new(graph, target.ok()?, self.context.settings))
        };
        self.higher.duals.get_or_init(|| uninterrupted(differentiate)).as_ref()
    }
}

impl Workspace {
    /// The Hessian of the [log density](Self::log_density) at an unconstrained point: a symmetric
    /// matrix of `dimension²` numbers, which may not all be finite. It takes the work of two or three
    /// gradients for each dimension, or for fewer if it is sparse. If the density depends on a solver, it
    /// comes from central differences of gradients.
    pub fn hessian(&mut self, point: &[f64], hessian: &mut [f64]) -> Result<()> {
        self.fit(2, hessian)?;
        if self.compiled(point)?.is_some_and(|compiled| compiled.whole(point, hessian)) {
            return Ok(());
        }
        match self.by_duals(point, |higher| higher.hessian(point, hessian)) {
            Err(DerivativeError::Solver { .. }) => self.hessian_by_differences(point, hessian),
            result => result,
        }
    }

    /// The [Hessian](Self::hessian) times `direction`, for the work of one of its columns.
    pub fn hessian_vector(
        &mut self,
        point: &[f64],
        direction: &[f64],
        product: &mut [f64],
    ) -> Result<()> {
        self.fit(1, direction)?;
        self.fit(1, product)?;
        if self.compiled(point)?.is_some_and(|compiled| compiled.times(point, direction, product)) {
            return Ok(());
        }
        match self.by_duals(point, |higher| higher.hessian_vector(point, direction, product)) {
            Err(DerivativeError::Solver { .. }) => self.differences(point, direction, product),
            result => result,
        }
    }

    /// Every third derivative of the log density: a symmetric array of `dimension³` numbers. It takes
    /// a pass of second-order dual numbers for each pair of dimensions.
    pub fn third_derivatives(&mut self, point: &[f64], third: &mut [f64]) -> Result<()> {
        self.fit(3, third)?;
        self.admit(point)?;
        self.by_duals(point, |higher| higher.third(point, third))
    }

    fn fit(&self, order: u32, numbers: &[f64]) -> Result<()> {
        let (expected, found) = (self.model().dimension().saturating_pow(order), numbers.len());
        if expected == found { Ok(()) } else { Err(DerivativeError::Size { expected, found }) }
    }

    /// Higher derivatives run no guards, so the gradient must first accept the point.
    fn admit(&mut self, point: &[f64]) -> Result<()> {
        self.fit(1, point)?;
        let density = self.log_density(point, &mut vec![0.0; point.len()]);
        density.map(drop).map_err(DerivativeError::Rejected)
    }

    fn compiled(&mut self, point: &[f64]) -> Result<Option<&Hessian>> {
        self.admit(point).map(|()| self.model().0.hessian())
    }

    fn by_duals(&self, point: &[f64], work: impl FnOnce(&HigherDerivatives)) -> Result<()> {
        let bound = &*self.model().0;
        let at_point;
        let higher = match bound.duals() {
            Some(higher) => higher,
            None => {
                let (graph, target) = bound.trace_at(point);
                let target = target.map_err(|stop| DerivativeError::Rejected(stop.rejection()))?;
                at_point = HigherDerivatives::new(graph, target, bound.context.settings);
                &at_point
            }
        };
        higher.as_ref().map(work).map_err(|&site| DerivativeError::Solver { span: labelled(site) })
    }

    fn hessian_by_differences(&mut self, point: &[f64], hessian: &mut [f64]) -> Result<()> {
        let size = point.len();
        for (j, column) in hessian.chunks_exact_mut(size).enumerate() {
            let axis: Vec<f64> = (0..size).map(|i| f64::from(i == j)).collect();
            self.differences(point, &axis, column)?;
        }
        for (i, j) in (0..size).flat_map(|i| (0..i).map(move |j| (i, j))) {
            let mean = hessian[i * size + j].midpoint(hessian[j * size + i]);
            (hessian[i * size + j], hessian[j * size + i]) = (mean, mean);
        }
        Ok(())
    }

    /// A first difference measures the curvature, so that the one that counts can span a fixed small
    /// share of the density's width: far more than a solver's noise, whatever the parameters' units.
    fn differences(&mut self, point: &[f64], direction: &[f64], product: &mut [f64]) -> Result<()> {
        const SHARE: f64 = 0.003;
        let relative = point.iter().zip(direction).map(|(x, v)| v.abs() / x.abs().max(1.0));
        let longest = SHARE / relative.fold(0.0, f64::max);
        if longest.is_infinite() {
            product.fill(0.0);
            return Ok(());
        }
        let mut step = 0.01 * longest;
        for _ in 0..2 {
            self.difference(point, direction, step, product)?;
            let curvature: f64 = product.iter().zip(direction).map(|(hv, v)| hv * v).sum();
            step = longest.min(SHARE / curvature.abs().sqrt());
        }
        self.difference(point, direction, step, product)
    }

    /// One central difference. The step shrinks while it reaches a rejected point.
    fn difference(
        &mut self,
        point: &[f64],
        direction: &[f64],
        mut step: f64,
        product: &mut [f64],
    ) -> Result<()> {
        let shortest = 1e-4 * step;
        let mut behind = vec![0.0; point.len()];
        loop {
            let moved = |by: f64| point.iter().zip(direction).map(|(x, v)| x + by * v).collect();
            let [forth, back]: [Vec<f64>; 2] = [moved(step), moved(-step)];
            match self.log_density(&forth, product).and(self.log_density(&back, &mut behind)) {
                Ok(_) => break,
                Err(_) if step > shortest => step *= 0.1,
                Err(rejection) => return Err(DerivativeError::Rejected(rejection)),
            }
        }
        product.iter_mut().zip(behind).for_each(|(g, behind)| *g = (*g - behind) / (2.0 * step));
        Ok(())
    }
}
