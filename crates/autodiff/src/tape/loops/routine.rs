//! Work on whole arrays, which reads them where they lie in the arena.

use std::sync::Arc;

use num_dual::Dual64;

use crate::graph::tables::Indexes;
use crate::graph::{Block, Real, Scratch};
use crate::kernels::tiles::{Runs, Tiles};

#[derive(Debug)]
pub struct Routine {
    work: Work,
    /// Where each array starts: within its node, and once that has its slots, among the block's inputs.
    starts: Vec<usize>,
}

#[derive(Debug)]
enum Work {
    Tiles(Box<Tiles>),
    /// So many zeros, to which each array is added at its indexes.
    Scatter(usize, Vec<Result<Runs, Indexes>>),
    /// A block and the length of each array of its inputs.
    Block(Arc<dyn Block>, Vec<usize>),
}

impl Routine {
    pub(super) fn tiles(tiles: Tiles) -> Self {
        Self { work: Work::Tiles(tiles.into()), starts: Vec::new() }
    }

    pub(super) fn scatter(rows: usize, indexes: &[&Indexes]) -> Self {
        let form =
            |&indexes: &&Indexes| Runs::of(indexes, indexes.len()).ok_or_else(|| indexes.clone());
        Self { work: Work::Scatter(rows, indexes.iter().map(form).collect()), starts: Vec::new() }
    }

    pub(super) fn block(block: Arc<dyn Block>, lengths: Vec<usize>) -> Self {
        Self { work: Work::Block(block, lengths), starts: Vec::new() }
    }

    pub(super) fn within(self, starts: Vec<usize>) -> Self {
        Self { starts, ..self }
    }

    /// The block whose inputs have the node of each array at these places.
    pub fn at(mut self, nodes: Vec<usize>) -> Arc<dyn Block> {
        self.starts.iter_mut().zip(nodes).for_each(|(start, node)| *start += node);
        Arc::new(self)
    }
}

impl Block for Routine {
    fn outputs(&self) -> usize {
        match &self.work {
            Work::Tiles(tiles) => tiles.outputs(),
            Work::Scatter(rows, _) => *rows,
            Work::Block(block, _) => block.outputs(),
        }
    }

    fn evaluate(
        &self,
        inputs: &[f64],
        outputs: &mut [f64],
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        match &self.work {
            Work::Tiles(tiles) => tiles.run(inputs, &self.starts, outputs, scratch),
            Work::Scatter(_, parts) => {
                outputs.fill(0.0);
                for (part, &start) in parts.iter().zip(&self.starts) {
                    match part {
                        Ok(runs) => runs.add(&inputs[start..], outputs),
                        Err(listed) => listed
                            .iter()
                            .zip(&inputs[start..])
                            .for_each(|(&row, x)| outputs[row as usize] += x),
                    }
                }
            }
            Work::Block(block, lengths) => {
                let array = |k: usize| &inputs[self.starts[k]..][..lengths[k]];
                match lengths.len() {
                    1 => block.evaluate(array(0), outputs, scratch)?,
                    _ => block.evaluate_pair([array(0), array(1)], outputs, scratch),
                }
            }
        }
        Ok(())
    }

    fn evaluate_dual(&self, _: &[Dual64], _: &mut [Dual64]) -> Result<(), String> {
        unreachable!("a routine exists only in a tape")
    }

    fn pull_back(&self, _: &[Real], _: &[Real], _: &[Real], _: &[bool]) -> Vec<Real> {
        unreachable!("a routine exists only in a tape")
    }

    fn cost(&self) -> usize {
        match &self.work {
            Work::Tiles(tiles) => tiles.cost(),
            Work::Scatter(rows, _) => 2 * rows,
            Work::Block(block, _) => block.cost(),
        }
    }
}
