//! Products of nodes that read only hyperparameters, each kept once.

use hmcc_autodiff::Real;
use rustc_hash::FxHashMap;

/// The number of a product.
pub(super) type Factor = u32;
pub(super) const ONE: Factor = 0;

/// How a product is made from earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    Times(Factor, Real),
    Over(Factor, Real),
    Product(Factor, Factor),
    /// Of the absolute value.
    Root(Factor),
}

#[derive(Debug, Default)]
pub(super) struct Factors {
    steps: Vec<Step>,
    numbers: FxHashMap<Step, Factor>,
}

impl Factors {
    fn number(&mut self, step: Step) -> Factor {
        *self.numbers.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.steps.len() as Factor
        })
    }

    /// A weight and a factor, multiplied or divided by a number or a node.
    pub fn scale(
        &mut self,
        (weight, factor): (f64, Factor),
        by: Real,
        divides: bool,
    ) -> (f64, Factor) {
        match (by.known(), divides) {
            (Some(by), false) => (weight * by, factor),
            (Some(by), true) => (weight / by, factor),
            (None, false) => (weight, self.number(Step::Times(factor, by))),
            (None, true) => (weight, self.number(Step::Over(factor, by))),
        }
    }

    pub fn product(&mut self, a: Factor, b: Factor) -> Factor {
        if a == ONE || b == ONE { a.max(b) } else { self.number(Step::Product(a, b)) }
    }

    pub fn root(&mut self, factor: Factor) -> Factor {
        if factor == ONE { ONE } else { self.number(Step::Root(factor)) }
    }

    /// The nodes that these factors read.
    pub fn nodes(&self, wanted: &[Factor]) -> Vec<Real> {
        let (mut is_wanted, mut nodes) = (vec![false; self.steps.len() + 1], Vec::new());
        wanted.iter().for_each(|&factor| is_wanted[factor as usize] = true);
        for (index, &step) in self.steps.iter().enumerate().rev() {
            let parts = match step {
                _ if !is_wanted[index + 1] => continue,
                Step::Times(factor, node) | Step::Over(factor, node) => {
                    nodes.push(node);
                    [factor; 2]
                }
                Step::Product(a, b) => [a, b],
                Step::Root(factor) => [factor; 2],
            };
            parts.into_iter().for_each(|factor| is_wanted[factor as usize] = true);
        }
        nodes
    }

    /// Records these factors, given the images of the nodes that they read. Other images must be known numbers or nodes too.
    pub fn record(&self, wanted: &[Factor], images: &[Real]) -> Vec<Real> {
        let mut all = vec![Real::ONE];
        for &step in &self.steps {
            all.push(match step {
                Step::Times(factor, node) => all[factor as usize] * node.image::<Real>(images),
                Step::Over(factor, node) => all[factor as usize] / node.image::<Real>(images),
                Step::Product(a, b) => all[a as usize] * all[b as usize],
                Step::Root(factor) => all[factor as usize].abs().sqrt(),
            });
        }
        wanted.iter().map(|&factor| all[factor as usize]).collect()
    }
}
