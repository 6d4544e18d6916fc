//! A model's latent Gaussian block: the coordinates that are nearly normal given the others, and a
//! change of coordinates that makes them standard.
//!
//! The unconstrained coordinates `u` enter the density through linear nodes, whose coefficients may read
//! the other coordinates, the hyperparameters `θ`. A node that is squared and added is exactly normal.
//! Any other term is replaced by a normal in its predictor, fitted at some draws. The sum has a precision
//! `P(θ) = L Lᵀ` and a mean `m(θ)`, and the sampler moves in `z`:
//!
//! ```text
//! u = m(θ) + L(θ)⁻ᵀ z
//! ```
//!
//! So it makes no difference whether effects are written centred or as `sd * z`. The hyperparameters
//! pass through unchanged and `L` has a positive diagonal, so whatever is misread or badly fitted can
//! cost efficiency, but cannot change the posterior (compare Osmundsen et al., arXiv:1812.07929).

mod axes;
mod block;
mod curvature;
mod dependence;
mod factors;
mod rows;
mod terms;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use hmcc_autodiff::interrupt::uninterrupted;
use hmcc_autodiff::{Arena, all_finite};
use hmcc_sparse::{Memory, NormalMap};

use crate::model::Model;
use crate::value::Value;
use block::Block;

/// What the analysis and its fits take for each number of the data and each operation of a gradient.
const ANALYSIS_OPERATIONS: [usize; 2] = [2000, 100];
/// Beyond this many operations there is no analysis, since a graph without arrays would take gigabytes.
const MOST_ANALYSIS_OPERATIONS: usize = 2_000_000_000;

/// Which map standardises a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coupling {
    /// It treats all coordinates together.
    Joint,
    /// It treats only small sets together, such as one group's effects.
    Grouped,
    /// The joint map at fixed hyperparameters, which is a sparse metric.
    Fixed,
}

/// A model's latent Gaussian block, which is looked for only when it is first needed. A clone shares that
/// analysis, and has no map set.
#[derive(Debug)]
pub struct LatentBlock {
    model: Model,
    block: Arc<OnceLock<Option<Block>>>,
    state: Option<State>,
}

/// The map that is set, with its memory.
#[derive(Debug)]
struct State {
    coupling: Coupling,
    memory: Memory,
    log_jacobian: f64,
    arenas: [Arena; 2],
    /// The hyperparameters, and the factors' adjoints.
    inputs: Vec<f64>,
    factors: Vec<f64>,
    work: Vec<f64>,
}

impl Model {
    /// The model's latent Gaussian block, if it turns out to have one.
    pub fn latent_block(&self) -> LatentBlock {
        LatentBlock { model: self.clone(), block: Arc::default(), state: None }
    }
}

impl LatentBlock {
    fn block(&self) -> Option<&Block> {
        let analyse = || {
            (self.analysis_operations() <= MOST_ANALYSIS_OPERATIONS)
                .then(|| Block::new(&self.model))
        };
        self.block.get_or_init(|| uninterrupted(analyse).flatten()).as_ref()
    }

    /// Roughly how many operations it takes to look for the block and to fit it. The model is traced again without arrays.
    pub fn analysis_operations(&self) -> usize {
        let data: usize = self.model.0.constants.iter().map(numbers).sum();
        ANALYSIS_OPERATIONS[0]
            .saturating_mul(data)
            .max(ANALYSIS_OPERATIONS[1].saturating_mul(self.model.cost()))
    }

    /// The coordinates of the block, in ascending order.
    pub fn coordinates(&self) -> &[usize] {
        self.block().map_or(&[], |block| &block.coordinates)
    }

    /// Roughly how many operations a map adds to a gradient, unless there is none or it is far too dear.
    pub fn operations(&self, coupling: Coupling) -> Option<usize> {
        let block = self.block()?;
        let rotations: usize = block.rotations().iter().map(|one| one.operations()).sum();
        let map = block.map(coupling)?;
        let moving = map.operations() + block.factors.cost() + block.pull_back.cost();
        Some(rotations + if coupling == Coupling::Fixed { map.solve_operations() } else { moving })
    }

    /// The coefficients of each of these maps near some draws, where they are finite.
    ///
    /// # Panics
    /// Unless there are draws, and each is finite and has the model's dimension.
    pub fn fit(&self, couplings: &[Coupling], draws: &[&[f64]]) -> Vec<Option<Vec<f64>>> {
        let fitted = self.block().map(|block| (block, block.fit(draws)));
        let coefficients = |&coupling| {
            fitted
                .as_ref()
                .and_then(|(block, (fit, factors))| block.coefficients(coupling, fit, factors))
        };
        couplings.iter().map(coefficients).collect()
    }

    /// Sets the map for the calls that follow, and tells whether the coefficients are of such a map.
    pub fn set(&mut self, coupling: Coupling, coefficients: &[f64]) -> bool {
        let old = self.state.take().filter(|state| state.coupling == coupling);
        let state = |block: &Block| {
            let map = block.map(coupling)?;
            let (coefficients, factors) = coefficients.split_at_checked(map.terms())?;
            let is_fixed = coupling == Coupling::Fixed;
            (factors.len() == if is_fixed { block.factor_count() } else { 0 }).then_some(())?;
            let mut state = old.unwrap_or_else(|| State {
                coupling,
                memory: map.memory(),
                log_jacobian: 0.0,
                arenas: [block.factors.arena(), block.pull_back.arena()],
                inputs: vec![0.0; block.hyperparameters.len() + block.factor_count()],
                factors: vec![0.0; block.factor_count()],
                work: Vec::new(),
            });
            map.load(&mut state.memory, coefficients);
            if is_fixed {
                state.log_jacobian = map.factor(&mut state.memory, factors);
            }
            Some(state)
        };
        self.state = self.block().and_then(state);
        self.state.is_some()
    }

    /// The parts of the map, if one is set and a vector has the model's dimension.
    fn parts(&mut self, vector: &[f64]) -> Option<(&Block, &NormalMap, &mut State)> {
        let state = self.state.as_mut().filter(|_| vector.len() == self.model.dimension())?;
        let block = self.block.get()?.as_ref()?;
        Some((block, block.map(state.coupling)?, state))
    }

    /// The same, factored at a position that is finite.
    fn at(&mut self, position: &[f64]) -> Option<(&Block, &NormalMap, &mut State)> {
        let (block, map, state) = self.parts(position).filter(|_| all_finite(position))?;
        if state.coupling != Coupling::Fixed {
            let hyperparameters = &mut state.inputs[..block.hyperparameters.len()];
            block.evaluate(&mut state.arenas[0], position, hyperparameters, &mut state.factors);
            state.log_jacobian = map.factor(&mut state.memory, &state.factors);
        }
        Some((block, map, state))
    }

    /// Turns a standardised position into the model's, and returns the log Jacobian. That is not finite
    /// where the map is undefined.
    pub fn expand(&mut self, position: &mut [f64]) -> f64 {
        let Some((block, map, state)) = self.at(position) else { return f64::NAN };
        map.expand(&mut state.memory, position);
        block.rotations().iter().for_each(|one| one.compose(position, &mut state.work));
        state.log_jacobian
    }

    /// Undoes [`expand`](Self::expand), and returns the same log Jacobian.
    pub fn standardise(&mut self, position: &mut [f64]) -> f64 {
        let Some((block, map, state)) = self.at(position) else { return f64::NAN };
        block.rotations().iter().for_each(|one| one.resolve(position, &mut state.work));
        map.standardise(&mut state.memory, position);
        state.log_jacobian
    }

    /// Turns the model's gradient at the last expanded position into the gradient in standardised
    /// coordinates, that of the log Jacobian included. A part that passes through an undefined factor is left out.
    pub fn pull_back(&mut self, gradient: &mut [f64]) {
        let Some((block, map, state)) = self.parts(gradient) else {
            return gradient.fill(f64::NAN);
        };
        block.rotations().iter().for_each(|one| one.resolve(gradient, &mut state.work));
        map.pull_back(&mut state.memory, gradient);
        if state.coupling == Coupling::Fixed {
            return;
        }
        let of_factors = &mut state.inputs[block.hyperparameters.len()..];
        map.pull_back_to_factors(&mut state.memory, &state.factors, of_factors);
        if all_finite(&state.inputs)
            && let Ok(adjoints) = block.pull_back.run(&mut state.arenas[1], &state.inputs)
        {
            let finite =
                block.hyperparameters.iter().zip(adjoints).filter(|entry| entry.1.is_finite());
            finite.for_each(|(&coordinate, adjoint)| gradient[coordinate] += adjoint);
        }
    }
}

/// How many numbers a variable holds.
fn numbers(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.len() * items.first().map_or(0, numbers),
        Value::Tuple(fields) => fields.iter().map(numbers).sum(),
        _ => value.dims().iter().product(),
    }
}

impl Clone for LatentBlock {
    fn clone(&self) -> Self {
        Self { model: self.model.clone(), block: self.block.clone(), state: None }
    }
}
