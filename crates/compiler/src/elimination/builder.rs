//! Records nodes so that equal ones are one, and knows where each lies.

use hmcc_autodiff::{Graph, Interval, Op, Real};
use rustc_hash::FxHashMap;

use super::factors::each_term;

/// A guard may come after its node's first uses, as in a Cholesky factor. So many later nodes gain from it.
const REVISITED: usize = 256;

/// Where the nodes of a graph lie, for those that only overflow can make infinite or NaN.
#[derive(Default)]
pub struct Ranges(Vec<Option<Interval>>);

impl Ranges {
    pub fn new(inputs: impl IntoIterator<Item = Interval>) -> Self {
        Self(inputs.into_iter().map(Some).collect())
    }

    pub fn of(&self, x: Real) -> Option<Interval> {
        match x.known() {
            Some(x) => x.is_finite().then_some(Interval::new(x, x)),
            None => self.0[x.node()?],
        }
    }

    /// Takes in the nodes before `end`.
    pub fn extend(&mut self, graph: &Graph, end: usize) {
        for node in self.0.len()..end {
            self.0.push(self.range(graph, node));
        }
    }

    fn range(&self, graph: &Graph, node: usize) -> Option<Interval> {
        let mut range = graph.op(node).range(graph.operands(node), |x| self.of(x))?;
        if graph.op(node) == Op::Softmax2 {
            // A probability reaches one only as it reaches zero: by rounding.
            range.high = 1f64.next_down();
        }
        Some(range)
    }

    /// Whether `x` is within `wanted` at every point.
    pub fn prove(&self, x: Real, wanted: Interval) -> bool {
        let is_within = |range: Interval| {
            wanted.low <= range.low.max(f64::MIN) && range.high.min(f64::MAX) <= wanted.high
        };
        x.known().map_or_else(|| self.of(x).is_some_and(is_within), |x| wanted.contains(x))
    }

    /// Takes note that a point has no density unless `x` is within `wanted`.
    pub fn narrow(&mut self, graph: &Graph, x: Real, wanted: Interval) {
        let finite = (wanted.low > f64::NEG_INFINITY).then_some(wanted);
        if let Some((node, range)) = x.node().zip(self.of(x).or(finite)) {
            let end = |x: f64| if x.abs() == f64::MAX { x * f64::INFINITY } else { x };
            let (low, high) = (range.low.max(wanted.low), range.high.min(wanted.high));
            let narrowed = (low <= high).then_some(Interval::new(end(low), end(high)));
            if std::mem::replace(&mut self.0[node], narrowed).is_none() {
                for next in node + 1..self.0.len().min(node + REVISITED) {
                    self.0[next] = self.0[next].or_else(|| self.range(graph, next));
                }
            }
        }
    }
}

/// Where some nodes of the graph that is being recorded lie, given where its inputs do.
pub fn range_in(
    inputs: impl IntoIterator<Item = Interval>,
    nodes: &[Real],
) -> Vec<Option<Interval>> {
    let mut ranges = Ranges::new(inputs);
    if nodes.iter().any(|x| x.node().is_some()) {
        Graph::recording(|graph| ranges.extend(graph, graph.nodes()));
    }
    nodes.iter().map(|&x| ranges.of(x)).collect()
}

pub struct Builder {
    nodes: FxHashMap<Op, FxHashMap<Box<[Real]>, Real>>,
    pub ranges: Ranges,
    /// Whether a node is the operand of more than sums, and so is computed in any case.
    is_needed: Vec<bool>,
}

/// A constant plus weighted nodes.
#[derive(Default)]
pub struct Form {
    pub constant: f64,
    pub terms: Vec<(f64, Real)>,
}

impl Builder {
    pub fn new(inputs: usize) -> Self {
        let ranges = Ranges::new(vec![Interval::FINITE; inputs]);
        Self { nodes: FxHashMap::default(), ranges, is_needed: vec![true; inputs] }
    }

    /// The node of an operation that is no guard and no block.
    pub fn node(&mut self, op: Op, x: &[Real]) -> Real {
        if x.iter().all(|x| x.node().is_none()) {
            return Real::operation(op, x);
        } else if let Some(&found) = self.nodes.get(&op).and_then(|nodes| nodes.get(x)) {
            return found;
        }
        let node = match op {
            Op::Add => x[0] + x[1],
            Op::Sub => x[0] - x[1],
            Op::Mul => x[0] * x[1],
            Op::Select => x[0].select(x[1], x[2]),
            _ => Real::operation(op, x),
        };
        self.nodes.entry(op).or_default().insert(x.into(), node);
        self.catch_up();
        node
    }

    /// Like [`Builder::node`], for one case of some ints. Zero times anything is then zero, so that
    /// an indicator switches a term off.
    pub fn case(&mut self, op: Op, x: &[Real]) -> Real {
        let is_zero = |x: &Real| x.known() == Some(0.0);
        match op {
            Op::Mul if x.iter().any(is_zero) => Real::ZERO,
            Op::Select if x[0].known().is_some() => x[0].select(x[1], x[2]),
            Op::Sub if x[0] == x[1] && self.ranges.of(x[0]).is_some() => Real::ZERO,
            Op::Pow if is_zero(&x[1]) => Real::ONE,
            Op::Pow if x[1] == Real::ONE => x[0],
            Op::Sum if x[1..].iter().any(is_zero) => {
                let terms = x[1..].chunks(2).filter(|term| !term.iter().any(is_zero));
                self.node(op, &Vec::from_iter(x[..1].iter().chain(terms.flatten()).copied()))
            }
            _ => self.node(op, x),
        }
    }

    /// Takes in the nodes that were recorded by other means.
    pub fn catch_up(&mut self) {
        Graph::recording(|graph| {
            for node in self.is_needed.len()..graph.nodes() {
                self.is_needed.push(false);
                if graph.op(node) != Op::Guard && !each_term(graph, node, |_, _| {}) {
                    let operands = graph.operands(node).iter().filter_map(|x| x.node());
                    operands.for_each(|operand| self.is_needed[operand] = true);
                }
            }
            self.ranges.extend(graph, graph.nodes());
        });
    }

    /// `weight * x`, with the sums in it opened unless they are needed as they are.
    pub fn form(&self, weight: f64, x: Real) -> Form {
        let (mut form, mut terms) = (Form::default(), vec![(weight, x)]);
        let mut weights = std::collections::BTreeMap::new();
        Graph::recording(|graph| {
            loop {
                for (weight, x) in terms.drain(..) {
                    match x.node() {
                        Some(node) => *weights.entry(node).or_insert(0.0) += weight,
                        None => form.constant += weight * x.known().unwrap_or(f64::NAN),
                    }
                }
                let Some((node, weight)) = weights.pop_last() else { return form };
                if self.is_needed[node]
                    || !each_term(graph, node, |w, x| terms.push((weight * w, x)))
                {
                    form.terms.push((weight, Real::of_node(node)));
                }
            }
        })
    }
}
