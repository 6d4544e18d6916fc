//! The scalar nodes of one row of an array, as a trace without arrays would have recorded them.

use crate::graph::{Graph, Op, Operation, Real, parts, recorder, set_site};

fn unrolled(x: Real, row: u32) -> Option<Real> {
    recorder::with(|recorder| match recorder.graph.column(x) {
        _ if recorder.graph.rows(x) == 1 => Some(x),
        Some(column) => Some(column[row as usize].into()),
        None => recorder.arrays.unrolled.get(&(x, row)).copied(),
    })
}

/// The operation that gives a row, and its operands as rows of nodes. A block's output has none.
fn formula(graph: &Graph, x: Real, row: u32) -> Option<(Op, Vec<(Real, u32)>)> {
    let (op, operands) = (graph.op(x.index()), graph.operands(x.index()));
    let same = |x: Real, row: u32| Some((Op::Mul, vec![(Real::ONE, 0), (x, row)]));
    match op {
        Op::Pack => same(operands[row as usize], 0),
        Op::Gather(number) => same(operands[0], graph.indexes.get(number)[row as usize]),
        // A trace scatters only to join lists, at indexes that ascend.
        Op::Scatter => {
            let find = |(number, x)| Some((x, graph.indexes.get(number).binary_search(&row).ok()?));
            let (x, row) = parts(operands).find_map(find).unwrap_or_default();
            same(x, row as u32)
        }
        _ if op.is_structural() => None,
        _ => Some((op, operands.iter().map(|&x| (x, row)).collect())),
    }
}

pub(super) fn row(x: Real, row: u32) -> Real {
    let (site, mut pending) = (recorder::with(|recorder| recorder.site), vec![(x, row)]);
    while let Some(&(x, row)) = pending.last() {
        if unrolled(x, row).is_some() {
            pending.pop();
            continue;
        }
        let (formula, own_site) =
            Graph::recording(|graph| (formula(graph, x, row), graph.site(x.index())));
        set_site(own_site);
        let scalar = match formula {
            None => x.opaque_row(row),
            Some((op, operands)) => {
                let found: Option<Vec<Real>> =
                    operands.iter().map(|&(x, row)| unrolled(x, row)).collect();
                match (op, found.as_deref()) {
                    (Op::Mul, Some(&[a, b])) => a * b,
                    (Op::Add, Some(&[a, b])) => a + b,
                    (Op::Sub, Some(&[a, b])) => a - b,
                    (_, Some(found)) => Real::operation(op, found),
                    (_, None) => {
                        pending.extend(operands.into_iter().rev());
                        continue;
                    }
                }
            }
        };
        recorder::with(|recorder| recorder.arrays.unrolled.insert((x, row), scalar));
    }
    set_site(site);
    unrolled(x, row).expect("the row has just been recorded")
}
