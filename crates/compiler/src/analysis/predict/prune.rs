//! A program without whatever depends on data that are absent.

use crate::flow::{self, Flow};
use crate::shape::{Constraint, Element, Shape};
use crate::trace::with_stack;
use crate::typed::{Expr, ExprKind, Statement, StatementKind, Typed};

/// `lost` tells which nodes of the flow depend on the absent data. A lost variable stays unset, and
/// keeps its sizes if it can, since others may ask for them.
pub fn without(typed: &Typed, flow: &Flow, lost: &[bool]) -> Typed {
    let mut pruned = typed.clone();
    for declared in pruned.data.iter_mut().filter(|one| lost[flow::value(one.slot)]) {
        declared.shape.constraint = Constraint::None;
    }
    let Typed { transformed_data, transformed_parameters, model, generated_quantities, .. } =
        &mut pruned;
    for block in [transformed_data, transformed_parameters, model, generated_quantities] {
        prune(block, flow, lost);
    }
    pruned
}

fn prune(block: &mut Vec<Statement>, flow: &Flow, lost: &[bool]) {
    block.retain_mut(|statement| {
        let reads = flow.statements[&statement.span].iter().any(|&(_, node)| lost[node]);
        let stores = flow::stores(statement).iter().any(|&slot| lost[flow::value(slot)]);
        match &mut statement.kind {
            StatementKind::Declare(declared) => {
                let is_lost = |node| lost[node];
                let reads =
                    declared.shape.expressions().into_iter().flat_map(|one| one.variables());
                if reads.map(|(slot, _)| slot).chain([declared.slot]).map(flow::value).any(is_lost)
                {
                    declared.shape.constraint = Constraint::None;
                }
                declared.value.take_if(|_| is_lost(flow::value(declared.slot)));
                if is_lost(flow::sizes(declared.slot)) {
                    empty(&mut declared.shape);
                }
                return true;
            }
            StatementKind::If(_, yes, no) => {
                with_stack(|| [yes, no].into_iter().for_each(|side| prune(side, flow, lost)))
            }
            StatementKind::While(_, body)
            | StatementKind::For { body, .. }
            | StatementKind::ForEach { body, .. }
            | StatementKind::Block(body) => with_stack(|| prune(body, flow, lost)),
            _ => {}
        }
        !reads && !stores
    });
}

fn empty(shape: &mut Shape<Expr, Expr>) {
    let inner = match &mut shape.element {
        Element::Int | Element::Real => Vec::new(),
        Element::Vector(size) | Element::RowVector(size) => vec![size],
        Element::Matrix(rows, columns) => vec![rows, columns],
        Element::Tuple(fields) => {
            fields.iter_mut().for_each(empty);
            Vec::new()
        }
    };
    shape.dims.iter_mut().chain(inner).for_each(|size| size.kind = ExprKind::Int(0));
}
