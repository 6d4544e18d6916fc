//! The plain engine: runs a graph node by node, on floats or on num-dual's numbers.
//!
//! Dual numbers define what a derivative is here. Every fast path is tested against this file.

use num_dual::{Dual, Dual64, DualNum};

use crate::graph::{Block, Failure, Graph, Interval, Op, Real, Scratch};

/// A float, or a dual number over one at any depth.
pub trait Scalar: DualNum<Primitive = f64> + Copy {
    /// Whether every derivative that the number carries is zero.
    fn is_constant(self) -> bool;

    /// `self` to the power `exponent`, with finite derivatives at a base of zero where they exist
    /// and for a negative base under a constant exponent.
    fn power(self, exponent: Self) -> Self;
}

impl Scalar for f64 {
    fn is_constant(self) -> bool {
        true
    }

    fn power(self, exponent: Self) -> Self {
        self.powf(exponent)
    }
}

impl<S: Scalar> Scalar for Dual<S> {
    fn is_constant(self) -> bool {
        self.re.is_constant() && self.eps.is_constant() && self.eps.re() == 0.0
    }

    fn power(self, exponent: Self) -> Self {
        let (a, b) = (self.re, exponent.re);
        let mut result = Dual::from_re(a.power(b));
        if !self.is_constant() && (b.re() != 0.0 || a.re() != 0.0) {
            result.eps += self.eps * b * a.power(b - 1.0);
        }
        if !exponent.is_constant() && a.re() != 0.0 {
            result.eps += exponent.eps * result.re * a.ln();
        }
        result
    }
}

impl Graph {
    /// The values of `outputs` at a point.
    pub fn evaluate(&self, inputs: &[f64], outputs: &[Real]) -> Result<Vec<f64>, Failure> {
        self.run(&self.uses(outputs), inputs, outputs, |block, inputs, outputs| {
            block.evaluate(inputs, outputs, &mut Scratch::default())
        })
    }

    /// The values of `outputs` at a point, with their derivatives in the direction that `inputs` carry.
    pub fn evaluate_dual(
        &self,
        inputs: &[Dual64],
        outputs: &[Real],
    ) -> Result<Vec<Dual64>, Failure> {
        self.run(&self.uses(outputs), inputs, outputs, dual_block)
    }

    /// The gradient of `output` at a point, by one pass of dual numbers for each input.
    pub fn dual_gradient(&self, point: &[f64], output: Real) -> Result<Vec<f64>, Failure> {
        let uses = self.uses(&[output]);
        let partial = |along: usize| {
            let seeded =
                point.iter().enumerate().map(|(i, &x)| Dual64::new(x, f64::from(i == along)));
            Ok(self.run(&uses, &seeded.collect::<Vec<_>>(), &[output], dual_block)?[0].eps)
        };
        (0..point.len()).map(partial).collect()
    }

    fn run<S: Scalar>(
        &self,
        uses: &[u32],
        inputs: &[S],
        outputs: &[Real],
        run_block: impl Fn(&dyn Block, &[S], &mut [S]) -> Result<(), String>,
    ) -> Result<Vec<S>, Failure> {
        let mut values = inputs.to_vec();
        values.resize(self.nodes(), S::from(0.0));
        self.run_nodes((0..self.nodes()).filter(|&node| uses[node] > 0), &mut values, run_block)?;
        Ok(outputs.iter().map(|x| x.image(&values)).collect())
    }

    /// Computes some nodes, in order, in a table that has the values of their other operands.
    pub(crate) fn run_dual(
        &self,
        nodes: impl Iterator<Item = usize>,
        values: &mut [Dual64],
    ) -> Result<(), Failure> {
        self.run_nodes(nodes, values, dual_block)
    }

    fn run_nodes<S: Scalar>(
        &self,
        nodes: impl Iterator<Item = usize>,
        values: &mut [S],
        run_block: impl Fn(&dyn Block, &[S], &mut [S]) -> Result<(), String>,
    ) -> Result<(), Failure> {
        let (mut x, mut plain) = (Vec::new(), Vec::new());
        for node in nodes {
            x.clear();
            x.extend(self.operands(node).iter().map(|x| x.image(values)));
            let failure = |reason| Failure { site: self.site(node), reason };
            match self.op(node) {
                Op::Input | Op::Output => {}
                Op::Guard if Interval::new(x[1].re(), x[2].re()).contains(x[0].re()) => {}
                Op::Guard => return Err(failure(None)),
                Op::Block(index) => {
                    run_block(&**self.block(index), &x, &mut values[self.block_outputs(node)])
                        .map_err(|reason| failure(Some(reason)))?
                }
                // A direction that does not move the operands does not move the result, however steep it is.
                op if x.iter().all(|x| x.is_constant()) => {
                    plain.clear();
                    plain.extend(x.iter().map(|x| x.re()));
                    values[node] = S::from(op.evaluate(&plain));
                }
                op => values[node] = op.evaluate(&x),
            }
        }
        Ok(())
    }
}

fn dual_block(block: &dyn Block, inputs: &[Dual64], outputs: &mut [Dual64]) -> Result<(), String> {
    if !inputs.iter().all(|x| x.is_constant()) {
        return block.evaluate_dual(inputs, outputs);
    }
    let mut plain = vec![0.0; outputs.len()];
    block.evaluate(
        &inputs.iter().map(|x| x.re).collect::<Vec<_>>(),
        &mut plain,
        &mut Scratch::default(),
    )?;
    outputs.iter_mut().zip(plain).for_each(|(output, x)| *output = x.into());
    Ok(())
}
