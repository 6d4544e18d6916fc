//! The compiler's latent Gaussian block behind the sampler's trait.

use hmcc_inference::{BlockMap, Coupling, LatentBlock};

#[derive(Debug)]
pub(super) struct Block(pub hmcc_compiler::LatentBlock);

fn compiled(coupling: Coupling) -> hmcc_compiler::Coupling {
    match coupling {
        Coupling::Joint => hmcc_compiler::Coupling::Joint,
        Coupling::Grouped => hmcc_compiler::Coupling::Grouped,
        Coupling::Fixed => hmcc_compiler::Coupling::Fixed,
    }
}

impl LatentBlock for Block {
    fn analysis_operations(&self) -> usize {
        self.0.analysis_operations()
    }

    fn operations(&self, coupling: Coupling) -> Option<usize> {
        self.0.operations(compiled(coupling))
    }

    fn fit(&self, couplings: &[Coupling], draws: &[&[f64]]) -> Vec<BlockMap> {
        let fitted = self.0.fit(&Vec::from_iter(couplings.iter().copied().map(compiled)), draws);
        let map = |(&coupling, coefficients): (_, Option<_>)| {
            Some(BlockMap { coupling, coefficients: coefficients? })
        };
        couplings.iter().zip(fitted).filter_map(map).collect()
    }

    fn set_map(&mut self, map: &BlockMap) -> bool {
        self.0.set(compiled(map.coupling), &map.coefficients)
    }

    fn expand(&mut self, position: &mut [f64]) -> f64 {
        self.0.expand(position)
    }

    fn pull_back(&mut self, gradient: &mut [f64]) {
        self.0.pull_back(gradient);
    }

    fn standardise(&mut self, position: &mut [f64]) -> f64 {
        self.0.standardise(position)
    }
}
