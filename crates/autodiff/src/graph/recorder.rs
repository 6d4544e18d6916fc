//! The graph that this thread is recording, which lets [`Real`] use ordinary operators.
//!
//! Recording only appends. Sharing and algebra come later, so the plain engine that checks them
//! sees exactly what the program wrote.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::range;
use super::{Allowance, Block, BlockCall, Graph, Interval, Op, Operation, Real, Scratch, Site};
use crate::arrays;

#[derive(Default)]
pub(crate) struct Recorder {
    active: bool,
    pub graph: Graph,
    pub site: Site,
    pub arrays: arrays::Recording,
    /// Blocks are too large to record again for every observation that repeats one.
    calls: FxHashMap<BlockCall, usize>,
    operand_values: Vec<f64>,
    pub allowance: Allowance,
    /// The ranges of the first nodes, found only when one is asked for.
    ranges: Vec<Option<Interval>>,
}

thread_local! {
    static RECORDER: RefCell<Recorder> = RefCell::default();
}

/// Runs `build` on fresh inputs, and returns the graph of what it computed beside its result.
///
/// Recordings nest. A node means something only in the graph that it was recorded in.
pub fn record<T>(inputs: usize, build: impl FnOnce(&[Real]) -> T) -> (Graph, T) {
    start(Graph::new(inputs), build)
}

/// Like [`record`], but every node's value at `point` is at hand through [`Real::value`].
pub fn record_at<T>(point: &[f64], build: impl FnOnce(&[Real]) -> T) -> (Graph, T) {
    start(Graph { values: Some(point.to_vec()), ..Graph::new(point.len()) }, build)
}

fn start<T>(mut graph: Graph, build: impl FnOnce(&[Real]) -> T) -> (Graph, T) {
    let inputs: Vec<Real> = (0..graph.inputs).map(Real::of_node).collect();
    let result = graph.extend(|| build(&inputs));
    (graph, result)
}

/// Works on this thread's recorder. `work` must not compute with a [`Real`].
#[inline]
pub(crate) fn with<T>(work: impl FnOnce(&mut Recorder) -> T) -> T {
    RECORDER.with_borrow_mut(work)
}

/// Labels the nodes that are recorded from now on.
#[inline]
pub fn set_site(site: Site) {
    RECORDER.with_borrow_mut(|recorder| recorder.site = site);
}

/// Sets what this recording may take from now on, and returns what was left. One that is started
/// inside it has no cap.
pub fn allow(allowance: Allowance) -> Allowance {
    RECORDER.with_borrow_mut(|recorder| std::mem::replace(&mut recorder.allowance, allowance))
}

/// Pays for so many arithmetic operations, and tells whether they may be done.
pub(crate) fn affords(operations: usize) -> bool {
    RECORDER.with_borrow_mut(|recorder| recorder.allowance.take_work(operations))
}

/// Ends a recording when it is dropped.
struct Restore<'a> {
    graph: &'a mut Graph,
    outer: Recorder,
}

impl Drop for Restore<'_> {
    fn drop(&mut self) {
        *self.graph = RECORDER.replace(std::mem::take(&mut self.outer)).graph;
    }
}

impl Graph {
    /// Records more nodes in this graph. If `build` panics, the graph keeps its nodes and the
    /// recording around this one can go on.
    pub fn extend<T>(&mut self, build: impl FnOnce() -> T) -> T {
        let outer = RECORDER.replace(Recorder {
            active: true,
            graph: std::mem::take(self),
            ..Recorder::default()
        });
        let _restore = Restore { graph: self, outer };
        build()
    }

    /// Records a copy of `node` in the graph that this thread is recording, and stores it in
    /// `images`, which also gives the copies of its operands. A block stores all of its outputs.
    pub fn repeat(&self, node: usize, images: &mut [Real]) -> Result<(), String> {
        let x: Vec<Real> = self.operands(node).iter().map(|x| x.image(images)).collect();
        set_site(self.site(node));
        match self.op(node) {
            Op::Input | Op::Output => {}
            Op::Block(index) => {
                images[self.block_outputs(node)]
                    .copy_from_slice(&push_block(self.block(index).clone(), &x)?);
            }
            op if op.is_structural() => images[node] = arrays::repeat(self, node, &x),
            op => images[node] = Real::operation(op, &x),
        }
        Ok(())
    }

    /// The same in a graph without a point. A block whose inputs have become known, and which fails on
    /// them, stays a node and fails when it is run.
    pub fn repeat_for_every_point(&self, node: usize, images: &mut [Real]) {
        if let (Err(_), Op::Block(index)) = (self.repeat(node, images), self.op(node)) {
            let x = Vec::from_iter(self.operands(node).iter().map(|x| x.image(images)));
            let block = self.block(index).clone();
            let head = with(|new| new.graph.push_block(block, &x, new.site));
            for (old, new) in self.block_outputs(node).zip(head + 1..) {
                images[old] = Real::of_node(new);
            }
        }
    }

    /// Whether this thread is recording a graph without a point, which must then serve for all.
    pub fn is_recording_for_every_point() -> bool {
        RECORDER.with_borrow(|recorder| recorder.active && recorder.graph.values.is_none())
    }

    /// Looks at the graph that this thread is recording. `look` must not record.
    pub fn recording<T>(look: impl FnOnce(&Graph) -> T) -> T {
        RECORDER.with_borrow(|recorder| look(&recorder.graph))
    }
}

pub(super) fn value(x: Real) -> Option<f64> {
    Graph::recording(|graph| graph.value(x))
}

pub(crate) fn range_of(node: usize) -> Option<Interval> {
    RECORDER.with_borrow_mut(|Recorder { graph, ranges, .. }| {
        for next in ranges.len()..=node {
            ranges.push(range::of_node(graph, next, |earlier| ranges[earlier]));
        }
        ranges[node]
    })
}

pub(super) fn push(op: Op, operands: &[Real]) -> Real {
    with(|recorder| (!recorder.graph.has_arrays()).then(|| recorder.push(op, operands)))
        .unwrap_or_else(|| arrays::operation(op, operands))
}

impl Recorder {
    /// Appends a node whose operands are known numbers and nodes.
    #[inline]
    pub fn push(&mut self, op: Op, operands: &[Real]) -> Real {
        let Recorder { graph, site, operand_values, allowance, .. } = self;
        if !allowance.take_nodes(1, operands.len()) {
            return Real::NAN;
        }
        if let Some(values) = &mut graph.values {
            operand_values.clear();
            operand_values.extend(operands.iter().map(|x| x.image(values)));
            values.push(op.evaluate(operand_values));
        }
        graph.push(op, operands, *site)
    }
}

pub(super) fn push_guard([x, low, high]: [Real; 3]) {
    let Some(x) = arrays::guarded(x, Interval::new(low.number(), high.number())) else { return };
    let operands = [x, low, high];
    RECORDER.with_borrow_mut(|Recorder { graph, site, allowance, .. }| {
        if !allowance.take_nodes(1, operands.len()) {
            return;
        }
        if let Some(values) = &mut graph.values {
            values.push(0.0);
        }
        graph.push(Op::Guard, &operands, *site);
    });
}

pub(crate) fn push_block(block: Arc<dyn Block>, inputs: &[Real]) -> Result<Vec<Real>, String> {
    let call = block.identity().map(|identity| (identity, inputs.to_vec()));
    let outputs_of = |node: usize| (node + 1..).take(block.outputs()).map(Real::of_node).collect();
    if let Some(node) = RECORDER.with_borrow(|recorder| recorder.calls.get(call.as_ref()?).copied())
    {
        return Ok(outputs_of(node));
    }
    // The inputs are kept twice: as operands, and to recognise the same call.
    let (nodes, operands) = (1 + block.outputs(), 2 * inputs.len() + block.outputs());
    let is_known = inputs.iter().all(|x| x.node().is_none());
    let fits =
        || RECORDER.with_borrow_mut(|recorder| recorder.allowance.take_nodes(nodes, operands));
    if !affords(block.cost()) || !(is_known || fits()) {
        return Ok(vec![Real::NAN; block.outputs()]);
    }
    let mut outputs = Vec::new();
    if let Some(values) = inputs.iter().map(|x| x.value()).collect::<Option<Vec<f64>>>() {
        outputs.resize(block.outputs(), 0.0);
        block.evaluate(&values, &mut outputs, &mut Scratch::default())?;
    }
    if is_known {
        return Ok(outputs.into_iter().map(Real::new).collect());
    }
    Ok(outputs_of(RECORDER.with_borrow_mut(|Recorder { graph, site, calls, .. }| {
        if let Some(values) = &mut graph.values {
            values.push(0.0);
            values.append(&mut outputs);
        }
        let node = graph.push_block(block.clone(), inputs, *site);
        calls.extend(call.map(|call| (call, node)));
        node
    })))
}
