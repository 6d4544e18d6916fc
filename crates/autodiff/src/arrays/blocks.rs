//! Blocks in a graph that may have arrays.

use std::sync::Arc;

use super::{is_in_rows, pays_for, rows};
use crate::graph::{Block, Graph, Real, affords, apply_block, recorder};

/// Applies a block. A large one that cannot fail takes one array and gives another.
pub(crate) fn block(block: Arc<dyn Block>, inputs: &[Real]) -> Result<Vec<Real>, String> {
    let outputs = block.outputs();
    if pays_for(inputs.len().max(outputs), &[])
        && outputs > 1
        && !block.can_fail()
        && block.takes_arrays()
        && inputs.iter().any(|x| x.node().is_some())
    {
        return Ok(on_arrays(block, inputs).elements(outputs));
    }
    if !Graph::recording(Graph::has_arrays) && !is_in_rows() {
        return apply_block(block, inputs);
    }
    let inputs: Vec<Real> = inputs.iter().map(|x| x.scalar()).collect();
    let of_rows = inputs.iter().any(|x| x.is_array());
    if is_in_rows() && block.can_fail()
        || of_rows && (!block.takes_arrays() || inputs.iter().all(|x| x.is_data()))
    {
        rows::refuse();
        return Ok(vec![Real::NAN; outputs]);
    }
    apply_block(block, &inputs)
}

fn on_arrays(block: Arc<dyn Block>, inputs: &[Real]) -> Real {
    let parts = match block.second_array().filter(|&at| at > 1 && at + 1 < inputs.len()) {
        Some(at) => vec![&inputs[..at], &inputs[at..]],
        None => vec![inputs],
    };
    let operand = |list: &[Real]| {
        let array = Real::array(list).expect("only the lists within rows have arrays");
        [array, Real::new(list.len() as f64)]
    };
    let operands: Vec<Real> = parts.into_iter().flat_map(operand).collect();
    let keys = |graph: &Graph| operands.iter().flat_map(|&x| key(graph, x)).collect();
    let call = block.identity().map(|identity| (identity, Graph::recording(keys)));
    if let Some(known) =
        recorder::with(|recorder| recorder.arrays.calls.get(call.as_ref()?).copied())
    {
        return known;
    }
    if !affords(block.cost()) {
        return Real::NAN;
    }
    let output = Real::array_block(block, &operands);
    recorder::with(|recorder| recorder.arrays.calls.extend(call.map(|call| (call, output))));
    output
}

/// What two arrays have in common if they were made from the same list.
fn key(graph: &Graph, x: Real) -> Vec<Real> {
    use crate::graph::Op::{Column, Gather, Pack, Scatter};
    let kind = x.node().and_then(|node| match graph.op(node) {
        Column(number) => Some((0, number)),
        Gather(number) => Some((1, number)),
        Pack => Some((2, 0)),
        Scatter => Some((3, 0)),
        _ => None,
    });
    let Some((kind, number)) = kind else { return vec![x] };
    let operands = graph.operands(x.index());
    let head = [
        Real::NAN,
        f64::from(kind).into(),
        f64::from(number).into(),
        (operands.len() as f64).into(),
    ];
    head.into_iter().chain(operands.iter().flat_map(|&x| key(graph, x))).collect()
}
