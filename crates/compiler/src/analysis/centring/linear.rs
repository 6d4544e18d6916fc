//! The coordinates in which a small expression is linear.

use hmcc_autodiff::{Graph, Op, Real};

use super::prior::{coordinate, parts};

/// The most nodes of one expression that are examined. The rest count as opaque.
const MOST_NODES: usize = 24;

#[derive(Default)]
pub(super) struct Linear {
    /// The coordinates that the expression reaches once, through sums, products and numerators. One may
    /// also hide in an opaque part; ordering then finds that its prior depends on itself.
    pub coordinates: Vec<usize>,
    /// Whether a known number other than zero is added somewhere.
    pub has_offset: bool,
    /// Whether the whole is a weighted sum of coordinates and known numbers.
    pub is_affine: bool,
    /// The nodes that were opened.
    opened: Vec<Real>,
}

impl Linear {
    pub fn new(graph: &Graph, expression: Real) -> Self {
        let mut linear = Linear { is_affine: true, ..Linear::default() };
        let (mut pending, mut reached) = (vec![expression], Vec::new());
        while let Some(x) = pending.pop() {
            let Some((op, operands)) = parts(graph, x) else { continue };
            if let Some(coordinate) = coordinate(graph, x) {
                reached.push(coordinate);
                continue;
            }
            let is_small = linear.opened.len() + pending.len() + operands.len() / 2 < MOST_NODES;
            let stride = if op == Op::Sum { 2 } else { 1 };
            match (op, operands) {
                (Op::Add | Op::Sub | Op::Sum, _) if is_small => {
                    let terms = operands.iter().step_by(stride);
                    linear.has_offset |=
                        terms.clone().any(|term| term.known().is_some_and(|known| known != 0.0));
                    pending.extend(terms);
                }
                (Op::Mul, &[a, b]) if is_small => {
                    linear.is_affine &= a.known().or(b.known()).is_some();
                    pending.extend([a, b]);
                }
                (Op::Div, &[a, b]) if is_small => {
                    linear.is_affine &= b.known().is_some();
                    pending.push(a);
                }
                _ => {
                    linear.is_affine = false;
                    continue;
                }
            }
            linear.opened.push(x);
        }
        let is_single = |c: &usize| reached.iter().filter(|&other| other == c).count() == 1;
        linear.coordinates = reached.iter().copied().filter(is_single).collect();
        linear
    }

    /// The intercept and the slope of a part `x` of the expression, in one of its coordinates.
    pub fn split(&self, graph: &Graph, x: Real, wanted: usize) -> (Real, Real) {
        if coordinate(graph, x) == Some(wanted) {
            return (Real::ZERO, Real::ONE);
        }
        let Some((op, operands)) = parts(graph, x).filter(|_| self.opened.contains(&x)) else {
            return (x, Real::ZERO);
        };
        let searched = if op == Op::Div { 1 } else { operands.len() };
        let splits = operands[..searched]
            .iter()
            .map(|&operand| self.split(graph, operand, wanted))
            .enumerate();
        let Some((i, (intercept, slope))) =
            splits.into_iter().find(|(_, split)| split.1 != Real::ZERO)
        else {
            return (x, Real::ZERO);
        };
        let times = |a: Real, b: Real| if a == Real::ZERO { a } else { a * b };
        match (op, i) {
            (Op::Add, _) => (intercept + operands[1 - i], slope),
            (Op::Sub, 0) => (intercept - operands[1], slope),
            (Op::Sub, _) => (operands[0] - intercept, -slope),
            (Op::Mul, _) => (times(intercept, operands[1 - i]), slope * operands[1 - i]),
            (Op::Div, _) => (times(intercept, operands[1].recip()), slope / operands[1]),
            _ => {
                let term =
                    |j: usize| (operands[j - 1], if j == i { intercept } else { operands[j] });
                (
                    operands[0] + Real::dot((2..operands.len()).step_by(2).map(term)),
                    slope * operands[i - 1],
                )
            }
        }
    }
}
