//! One element's prior, as a residual with a fixed distribution.

use hmcc_autodiff::{Graph, Op, Real};

/// The prior of the coordinate `θ`, under which `intercept + slope θ` has a spread of about 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prior {
    pub coordinate: usize,
    pub intercept: Real,
    pub slope: Real,
    /// The derivative of the log prior in `θ`.
    pub gradient: Real,
}

/// The distribution of a residual.
#[derive(Clone, Copy, Debug)]
pub(super) enum Shape {
    Normal,
    /// With these degrees of freedom.
    Student(Real),
    Laplace,
    Logistic,
    Gumbel,
}

impl Shape {
    /// The derivative of the log density at a residual.
    pub fn score(self, residual: Real) -> Real {
        match self {
            Shape::Normal => -residual,
            Shape::Student(freedom) => -(freedom + 1.0) * residual / (freedom + residual.square()),
            Shape::Laplace => residual.less(0.0) - residual.greater(0.0),
            Shape::Logistic => 1.0 - 2.0 * residual.inv_logit(),
            Shape::Gumbel => (-residual).exp() - 1.0,
        }
    }
}

impl Prior {
    pub fn new(coordinate: usize, intercept: Real, slope: Real, shape: Shape) -> Self {
        let gradient = slope * shape.score(intercept + slope * Real::of_node(coordinate));
        Prior { coordinate, intercept, slope, gradient }
    }

    pub fn with_moments(coordinate: usize, mean: Real, variance: Real, gradient: Real) -> Self {
        let slope = variance.sqrt().recip();
        Prior { coordinate, intercept: -mean * slope, slope, gradient }
    }
}

/// Roughly the mean and the variance of the logarithm of a gamma variable with a rate of one.
pub(super) fn log_gamma_moments(shape: Real) -> (Real, Real) {
    ((shape + 0.5).ln() - shape.recip(), (shape + 1.0) / shape.square())
}

/// The prior found for each coordinate. The first that depends on other parameters is kept.
pub(super) struct Claims {
    priors: Vec<Option<Prior>>,
    /// Whether a statement gives the coordinate some prior, be it a fixed one.
    is_stated: Vec<bool>,
}

impl Claims {
    pub fn new(dimension: usize) -> Self {
        Claims { priors: vec![None; dimension], is_stated: vec![false; dimension] }
    }

    pub fn is_free(&self, coordinate: usize) -> bool {
        self.priors[coordinate].is_none()
    }

    pub fn is_stated(&self, coordinate: usize) -> bool {
        self.is_stated[coordinate]
    }

    /// Notes that the coordinate has a prior.
    pub fn note(&mut self, coordinate: usize) {
        self.is_stated[coordinate] = true;
    }

    /// Claims a coordinate, given the parameters of its prior; if they are all known, it is only noted.
    pub fn claim(&mut self, coordinate: usize, parameters: &[Real], prior: impl FnOnce() -> Prior) {
        self.note(coordinate);
        if self.is_free(coordinate) && parameters.iter().any(|x| x.node().is_some()) {
            self.priors[coordinate] = Some(prior());
        }
    }

    pub fn into_priors(self) -> Vec<Option<Prior>> {
        self.priors
    }
}

/// The operation and the operands of a node.
pub(super) fn parts(graph: &Graph, x: Real) -> Option<(Op, &[Real])> {
    x.node().map(|node| (graph.op(node), graph.operands(node)))
}

/// The coordinate that `x` is, also where it is written as the logarithm of a positive parameter.
pub(super) fn coordinate(graph: &Graph, x: Real) -> Option<usize> {
    match parts(graph, x)? {
        (Op::Input, _) => x.node(),
        (Op::Log, &[positive]) => log_coordinate(graph, positive),
        _ => None,
    }
}

/// The coordinate whose exponential `x` is: a parameter with a lower bound of zero.
pub(super) fn log_coordinate(graph: &Graph, x: Real) -> Option<usize> {
    match parts(graph, x)? {
        (Op::Exp, &[log]) => log.node().filter(|&node| node < graph.inputs()),
        _ => None,
    }
}
