//! The map's graphs, copied from the parts of the model's graph that the priors need.

use hmcc_autodiff::{Graph, Real, Settings, Tape, record, set_site};

use super::order::Order;
use super::prior::Prior;

/// Each tape's inputs begin with a position, each element's `q`, and each element's `q y`.
#[derive(Debug)]
pub(super) struct Tapes {
    pub dimension: usize,
    pub coordinates: Vec<usize>,
    /// From a standardised position: the log Jacobian, and the model's position.
    pub expand: Tape,
    /// From a standardised position and, last, the model's gradient: the standardised gradient.
    pub pull_back: Tape,
    /// From the model's position: each element's `m`, `s` and prior gradient.
    pub describe: Tape,
}

impl Tapes {
    pub fn new(model: &Graph, order: &Order, settings: Settings) -> Self {
        let (dimension, elements) = (model.inputs(), order.priors.len());
        let inputs = dimension + 2 * elements;

        let (graph, outputs) = record(inputs, |inputs| Replica::new(model, order, inputs).expand());
        let expand = Tape::new(graph, &outputs, settings);

        let (graph, outputs) =
            record(inputs + dimension, |inputs| Replica::new(model, order, inputs).expand());
        let (mut graph, outputs) = graph.simplified(&outputs, settings);
        let adjoints = std::iter::once(Real::ONE).chain((inputs..).map(Real::of_node));
        let gradient =
            graph.pull_back(&outputs.into_iter().zip(adjoints).collect::<Vec<_>>(), dimension);
        let pull_back = Tape::new(graph, &gradient, settings);

        let (graph, outputs) =
            record(inputs, |inputs| Replica::new(model, order, inputs).describe());
        let describe = Tape::new(graph, &outputs, settings);

        let coordinates = order.priors.iter().map(|prior| prior.coordinate).collect();
        Tapes { dimension, coordinates, expand, pull_back, describe }
    }
}

/// A copy of the model's nodes, in the graph that is being recorded.
struct Replica<'a> {
    model: &'a Graph,
    order: &'a Order,
    inputs: &'a [Real],
    /// What each node of the model has become. Inputs start as themselves.
    images: Vec<Real>,
}

impl<'a> Replica<'a> {
    fn new(model: &'a Graph, order: &'a Order, inputs: &'a [Real]) -> Self {
        let mut images = inputs[..model.inputs()].to_vec();
        images.resize(model.nodes(), Real::NAN);
        Replica { model, order, inputs, images }
    }

    /// An element's `m` and `s`.
    fn shift_and_spread(&self, element: usize) -> (Real, Real) {
        let Prior { intercept, slope, .. } = self.order.priors[element];
        let (intercept, slope) = (intercept.image(&self.images), slope.image(&self.images));
        let fitted = &self.inputs[self.model.inputs() + element..];
        set_site(0);
        let spread = (slope.square() + fitted[0]).sqrt().recip();
        ((fitted[self.order.priors.len()] - slope * intercept) * spread.square(), spread)
    }

    fn expand(mut self) -> Vec<Real> {
        let mut log_spreads = Vec::new();
        for &node in &self.order.nodes {
            if node >= self.model.inputs() {
                self.model.repeat_for_every_point(node, &mut self.images);
            } else if let Ok(element) =
                self.order.priors.binary_search_by_key(&node, |prior| prior.coordinate)
            {
                let (shift, spread) = self.shift_and_spread(element);
                self.images[node] = shift + spread * self.inputs[node];
                log_spreads.push(spread.ln());
            }
        }
        [&[log_spreads.into_iter().sum()], &self.images[..self.model.inputs()]].concat()
    }

    fn describe(mut self) -> Vec<Real> {
        let roots = self
            .order
            .priors
            .iter()
            .flat_map(|prior| [prior.intercept, prior.slope, prior.gradient]);
        let is_needed = self.model.ancestors(roots);
        for node in (self.model.inputs()..self.model.nodes()).filter(|&node| is_needed[node]) {
            self.model.repeat_for_every_point(node, &mut self.images);
        }
        let describe = |(element, prior): (usize, &Prior)| {
            let (shift, spread) = self.shift_and_spread(element);
            [shift, spread, prior.gradient.image(&self.images)]
        };
        self.order.priors.iter().enumerate().flat_map(describe).collect()
    }
}
