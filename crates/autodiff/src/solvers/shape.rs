//! The shape of a solver's function: its graph, with a hole in place of each known number.
//!
//! Calls that differ only in their data, such as a dose or a covariate, have one shape, and so need
//! one compilation between them. The data have already decided each call's branches and loops.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::compiled::{Compiled, Form};
use crate::graph::{Graph, Op, Real, Site, apply_block, record, set_site};
use crate::settings::Settings;

/// Below this many shapes, none is forgotten.
const ALWAYS_KEPT: usize = 64;

/// The shapes that one model's solvers have met. It saves work and changes no result.
#[derive(Clone, Debug, Default)]
pub struct Shapes(Arc<Mutex<FxHashMap<Key, Arc<Shape>>>>);

#[derive(Debug, PartialEq, Eq, Hash)]
struct Key {
    /// How many inputs there are, and in how many the function is differentiated.
    inputs: [usize; 2],
    /// Each live node's number, operation, site and number of operands.
    nodes: Vec<(usize, Op, Site, usize)>,
    /// All of their operands and then the outputs, with zero for a hole.
    operands: Vec<Real>,
    blocks: Vec<(&'static str, [usize; 3])>,
    settings: Settings,
}

#[derive(Debug)]
pub(super) struct Shape {
    /// The function of some call with this shape.
    graph: Graph,
    pub outputs: Vec<Real>,
    pub varied: usize,
    pub settings: Settings,
    /// Otherwise it holds a block that is its own, such as a solver, and has no holes.
    pub is_shared: bool,
    /// The forms that have been compiled with an input for every hole.
    general: Mutex<Vec<(Form, Arc<Compiled>)>>,
}

/// Whether an operand, or with no `op` an output, is a hole. The inputs of a tape must be finite.
fn is_hole(op: Option<Op>, x: Real) -> bool {
    op != Some(Op::Guard) && x.known().is_some_and(f64::is_finite)
}

fn live_nodes(graph: &Graph, outputs: &[Real]) -> impl Iterator<Item = usize> + use<> {
    let uses = graph.uses(outputs);
    (graph.inputs()..graph.nodes()).filter(move |&node| uses[node] > 0)
}

/// The key of a function's shape and the numbers in its holes, if it can be shared.
fn describe(
    graph: &Graph,
    outputs: &[Real],
    varied: usize,
    settings: Settings,
) -> Option<(Key, Vec<f64>)> {
    let (mut nodes, mut operands, mut blocks, mut constants) =
        <(Vec<_>, Vec<_>, Vec<_>, Vec<_>)>::default();
    let mut add = |op: Option<Op>, all: &[Real]| {
        for &x in all {
            operands.push(if is_hole(op, x) { Real::ZERO } else { x });
            constants.extend(is_hole(op, x).then_some(x.number()));
        }
    };
    for node in live_nodes(graph, outputs) {
        let op = graph.op(node);
        if let Op::Block(index) = op {
            let block = graph.block(index);
            blocks.push(block.identity().filter(|_| !block.can_fail())?);
        }
        nodes.push((node, op, graph.site(node), graph.operands(node).len()));
        add(Some(op), graph.operands(node));
    }
    add(None, outputs);
    Some((Key { inputs: [graph.inputs(), varied], nodes, operands, blocks, settings }, constants))
}

impl Shapes {
    /// The shape of a function that is differentiated in its first `varied` inputs, and the numbers
    /// in its holes.
    pub(super) fn find(
        &self,
        graph: &Graph,
        outputs: &[Real],
        varied: usize,
        settings: Settings,
    ) -> (Arc<Shape>, Vec<f64>) {
        let new = |is_shared| {
            let (graph, outputs, general) = (graph.clone(), outputs.to_vec(), Mutex::default());
            Arc::new(Shape { graph, outputs, varied, settings, is_shared, general })
        };
        let Some((key, constants)) = describe(graph, outputs, varied, settings) else {
            return (new(false), Vec::new());
        };
        let mut shapes = self.0.lock().expect("nothing panics under this lock");
        // A retraced model may meet new shapes without end.
        if shapes.len() >= ALWAYS_KEPT && shapes.len() == shapes.capacity() {
            shapes.retain(|_, shape| Arc::strong_count(shape) > 1);
        }
        (shapes.entry(key).or_insert_with(|| new(true)).clone(), constants)
    }
}

impl Shape {
    /// How many operands the function's nodes have in all.
    pub fn size(&self) -> usize {
        self.graph.size()
    }

    /// The function with these numbers in its holes. Each hole that has none is one more input.
    pub fn filled(&self, holes: &[Option<f64>]) -> (Graph, Vec<Real>) {
        let (graph, open) = (&self.graph, holes.iter().filter(|hole| hole.is_none()).count());
        record(graph.inputs() + open, |inputs| {
            let mut open = inputs[graph.inputs()..].iter().copied();
            let mut holes = holes.iter().filter_map(|x| x.map(Real::new).or_else(|| open.next()));
            let mut fill = |op: Option<Op>, all: &[Real], images: &[Real]| -> Vec<Real> {
                let image = |&x: &Real| match self.is_shared && is_hole(op, x) {
                    true => holes.next().expect("each hole is listed"),
                    false => x.image(images),
                };
                all.iter().map(image).collect()
            };
            let mut images: Vec<Real> = (0..graph.nodes()).map(Real::of_node).collect();
            for node in live_nodes(graph, &self.outputs) {
                let x = fill(Some(graph.op(node)), graph.operands(node), &images);
                set_site(graph.site(node));
                repeat_on(graph, node, &x, &mut images);
            }
            fill(None, &self.outputs, &images)
        })
    }

    /// The function compiled so that it serves every call, each of which has `holes` numbers.
    pub fn general(&self, holes: usize, form: Form) -> Arc<Compiled> {
        let mut all = self.general.lock().expect("compiling does not panic");
        if let Some((_, compiled)) = all.iter().find(|(known, _)| *known == form) {
            return compiled.clone();
        }
        let compiled = Arc::new(Compiled::new(self, &vec![None; holes], form));
        all.push((form, compiled.clone()));
        compiled
    }
}

/// Records a node of `graph` with the operands `x`, and stores it, or a block's outputs, in `images`.
pub(super) fn repeat_on(graph: &Graph, node: usize, x: &[Real], images: &mut [Real]) {
    match graph.op(node) {
        Op::Input | Op::Output => {}
        Op::Block(index) => images[graph.block_outputs(node)].copy_from_slice(
            &apply_block(graph.block(index).clone(), x)
                .expect("a block that can fail reads a node"),
        ),
        op => images[node] = Real::operation(op, x),
    }
}
