//! Sums as sums of products, which they compute as they go. The scalar factors of a term are
//! multiplied outside the loop.

use rustc_hash::FxHashMap;

use super::Outliner;
use super::body::Body;
use crate::graph::{Op, Real, terms};
use crate::simplify::Lowered;

/// The most arrays that a term multiplies.
const MAX_FACTORS: usize = 3;

/// A product of a weight, scalars and arrays of the old graph.
#[derive(Clone)]
pub(super) struct Product {
    pub weight: f64,
    pub scalars: Vec<Real>,
    pub arrays: Vec<Real>,
}

/// The terms of each node that has a [form](Body::form).
pub(super) type Forms = FxHashMap<usize, Vec<Product>>;

impl Product {
    pub const ONE: Self = Self { weight: 1.0, scalars: Vec::new(), arrays: Vec::new() };

    pub fn of_scalar(x: Real) -> Self {
        Self { scalars: vec![x], ..Self::ONE }
    }

    pub fn of_arrays(arrays: Vec<Real>) -> Self {
        Self { arrays, ..Self::ONE }
    }
}

impl Outliner<'_> {
    /// The scalar part of a product, times `factor`, in the new graph.
    pub(super) fn product(&mut self, product: &Product, factor: Option<Real>, site: u32) -> Real {
        let factors: Vec<Real> =
            product.scalars.iter().map(|x| x.image(&self.images)).chain(factor).collect();
        let (known, nodes): (Vec<Real>, Vec<Real>) =
            factors.into_iter().partition(|x| x.known().is_some());
        let weight = known.iter().fold(product.weight, |weight, x| weight * x.number());
        match nodes.into_iter().reduce(|a, b| self.new.push(Op::Mul, &[a, b], site)) {
            None => weight.into(),
            Some(x) if weight == 1.0 => x,
            Some(x) => self.new.push(Op::Sum, &[Real::ZERO, weight.into(), x], site),
        }
    }
}

impl Body<'_, '_> {
    /// A sum, a product, or the operand of a total or a reduction, as a sum of products.
    pub(super) fn form(&self, node: usize) -> Option<Vec<Product>> {
        let (old, new) = (self.outliner.old, |weight| Product { weight, ..Product::ONE });
        let x = old.operands(node);
        let product = |weight: f64, factors: &[Real]| {
            let mut product = new(weight);
            for (i, &x) in factors.iter().enumerate() {
                let later = factors[i + 1..].iter().filter(|&&x| old.rows(x) > 1).count();
                self.multiply(&mut product, x, MAX_FACTORS - later, 0);
            }
            product
        };
        Some(match old.op(node) {
            Lowered::Recorded(Op::Sum) => {
                let offset = (x[0] != Real::ZERO).then(|| new(x[0].number()));
                offset
                    .into_iter()
                    .chain(terms(x).map(|(weight, x)| product(weight, &[x])))
                    .collect()
            }
            Lowered::Recorded(Op::Mul) => vec![product(1.0, x)],
            Lowered::Recorded(Op::Total) => vec![product(1.0, &x[..1])],
            Lowered::Reduce => {
                let mut scaled = new(1.0);
                self.multiply(&mut scaled, x[2], 1, 0);
                vec![scaled]
            }
            _ => return None,
        })
    }

    /// Multiplies a product by `x`, or by its factors if it then has at most `most` arrays.
    fn multiply(&self, product: &mut Product, x: Real, most: usize, depth: usize) {
        const DEEPEST: usize = 4;
        let old = self.outliner.old;
        if old.rows(x) == 1 {
            return product.scalars.push(x);
        }
        let opens = self.is_computed(x) && depth < DEEPEST;
        let is_read_once = || self.reads[&x.index()] == 1 && self.outliner.unread[x.index()] == 0;
        match (old.op(x.index()), old.operands(x.index())) {
            (Lowered::Recorded(Op::Sum), &[Real::ZERO, weight, inner]) if opens => {
                product.weight *= weight.number();
                self.multiply(product, inner, most, depth + 1);
            }
            (Lowered::Recorded(Op::Mul), &[a, b] | &[b, a]) if opens && old.rows(a) == 1 => {
                product.scalars.push(a);
                self.multiply(product, b, most, depth + 1);
            }
            (Lowered::Recorded(Op::Mul), &[a, b])
                if opens && is_read_once() && product.arrays.len() + 2 <= most =>
            {
                self.multiply(product, a, most - 1, depth + 1);
                self.multiply(product, b, most, depth + 1);
            }
            _ => product.arrays.push(x),
        }
    }
}
