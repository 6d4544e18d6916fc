//! A solver's function as a tape, which evaluates it at one point or at several side by side.

use super::shape::{Shape, repeat_on};
use crate::graph::{Graph, Op, Real, Site, record, set_site};
use crate::settings::Optimisation;
use crate::tape::Tape;

/// What one evaluation computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Form {
    /// At how many points. Each input and each result is a row with one number for each.
    pub lanes: usize,
    pub with_jacobian: bool,
}

/// The inputs are the function's own, and then the holes of its shape that were left open. The
/// results are its outputs, and then the entries of its Jacobian.
#[derive(Debug)]
pub(super) struct Compiled {
    /// There is none for a function that is traced at each point.
    pub tape: Option<Tape>,
    pub form: Form,
    pub open_holes: Vec<usize>,
    /// The output and the input of each entry of the Jacobian that may not be zero, in order.
    pub entries: Vec<(usize, usize)>,
}

impl Compiled {
    pub fn new(shape: &Shape, holes: &[Option<f64>], form: Form) -> Self {
        let (graph, outputs) = shape.filled(holes);
        // That rewrite is for the first output, and so would set the first lane apart.
        let settings = shape.settings.without(Optimisation::Logs);
        let (mut graph, mut results) = graph.simplified(&outputs, settings);
        let mut entries = Vec::new();
        for output in (0..outputs.len()).filter(|_| form.with_jacobian) {
            let row = graph.pull_back(&[(results[output], Real::ONE)], shape.varied);
            for (input, derivative) in row.into_iter().enumerate() {
                if derivative != Real::ZERO {
                    entries.push((output, input));
                    results.push(derivative);
                }
            }
        }
        if form.lanes > 1 {
            (graph, results) = side_by_side(&graph, &results, form.lanes);
        }
        let open_holes = (0..holes.len()).filter(|&hole| holes[hole].is_none()).collect();
        Self { tape: Some(Tape::new(graph, &results, settings)), form, open_holes, entries }
    }

    pub fn retraced(outputs: usize, varied: usize, form: Form) -> Self {
        let rows = (0..outputs).filter(|_| form.with_jacobian);
        let entries =
            rows.flat_map(|output| (0..varied).map(move |input| (output, input))).collect();
        Self { tape: None, form, open_holes: Vec::new(), entries }
    }
}

/// A copy of the graph for each lane. The copies of a node have a site of their own, so they become one
/// batch whose operands are contiguous. Where a guard fails, only that lane's first result is NaN.
fn side_by_side(graph: &Graph, results: &[Real], lanes: usize) -> (Graph, Vec<Real>) {
    let uses = graph.uses(results);
    record(graph.inputs() * lanes, |_| {
        let inputs =
            |lane| (0..graph.nodes()).map(move |input| Real::of_node(input * lanes + lane));
        let mut images: Vec<Vec<Real>> = (0..lanes).map(|lane| inputs(lane).collect()).collect();
        let (mut accepted, mut x) = (vec![Real::ONE; lanes], Vec::new());
        for node in (graph.inputs()..graph.nodes()).filter(|&node| uses[node] > 0) {
            set_site(node as Site);
            for (images, accepted) in images.iter_mut().zip(&mut accepted) {
                x.clear();
                x.extend(graph.operands(node).iter().map(|x| x.image(images)));
                match graph.op(node) {
                    Op::Guard => *accepted *= x[1].less_equal(x[0]) * x[0].less_equal(x[2]),
                    _ => repeat_on(graph, node, &x, images),
                }
            }
        }
        set_site(0);
        let rows = results.iter().flat_map(|x| images.iter().map(|images| x.image(images)));
        let mut rows: Vec<Real> = rows.collect();
        rows.iter_mut().zip(accepted).for_each(|(x, accepted)| *x = accepted.select(*x, Real::NAN));
        rows
    })
}
