//! What a sampler needs to know of a distribution.

use crate::block::LatentBlock;
use crate::centring::Hierarchy;
use crate::error::Fault;

/// A log density over unconstrained coordinates. Each chain has its own, so it may hold scratch space.
pub trait Target: Send {
    /// The number of coordinates. With none, a run only hands empty draws to its sinks.
    fn dimension(&self) -> usize;

    /// The log density at `position`, with its gradient written to `gradient`.
    ///
    /// A rejected point has minus infinity, and its gradient is not read.
    ///
    /// # Errors
    /// An error stops every chain.
    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Fault>;

    /// Writes the log density's Hessian, `dimension²` numbers, or NaN at a rejected point. Only
    /// [`Sampler::Riemannian`](crate::Sampler::Riemannian) and [`mode`](crate::mode) ask for it.
    ///
    /// # Errors
    /// An error stops every chain, as the default does.
    fn hessian(&mut self, _position: &[f64], _hessian: &mut [f64]) -> Result<(), Fault> {
        Err("the Riemannian sampler and the search for a mode need the target's Hessian".into())
    }

    /// Likewise the third derivatives, `dimension³` numbers.
    ///
    /// # Errors
    /// An error stops every chain, as the default does.
    fn third_derivatives(&mut self, _position: &[f64], _third: &mut [f64]) -> Result<(), Fault> {
        Err("the Riemannian sampler needs the target's third derivatives".into())
    }

    /// About how many arithmetic operations one gradient takes. The automatic choice of metric
    /// weighs a metric's cost against it, since a clock would make the draws irreproducible.
    fn operations(&self) -> usize {
        100 * self.dimension()
    }

    /// The coordinates whose priors depend on others, if there are any, for warmup to re-centre.
    fn hierarchy(&mut self) -> Option<&mut dyn Hierarchy> {
        None
    }

    /// The coordinates that may be nearly normal given the others, for warmup to standardise together.
    fn latent_block(&mut self) -> Option<&mut dyn LatentBlock> {
        None
    }

    /// Whether a coordinate is the logarithm or the logit of a bounded quantity, so that 20 is far out.
    fn is_logarithmic(&self, _coordinate: usize) -> bool {
        false
    }

    /// Replaces the coordinates that have a stated prior by a draw from it, which depends on `key` and
    /// on the others. It is only a start for the search, so it need not be exact.
    fn draw_from_prior(&mut self, _key: u64, _position: &mut [f64]) {}

    /// The greatest absolute value of a parameter at this position, on its declared scale.
    fn magnitude(&mut self, position: &[f64]) -> f64 {
        position.iter().fold(0.0, |most, x| x.abs().max(most))
    }

    /// The work of the last evaluation, in any fixed unit, if that varies as it does with a solver.
    fn work(&self) -> u64 {
        0
    }

    /// Asks that a point be rejected once its evaluation has taken this much [`work`](Self::work).
    /// No budget is set for a transition that counts.
    fn set_budget(&mut self, _work: Option<u64>) {}

    /// Says whether the search for modes is running. It tries points far from any that a chain would
    /// visit, so a target may want to reject them where it would otherwise fail.
    fn set_searching(&mut self, _is_searching: bool) {}

    /// Called before the first transition that counts, and again at each [`resume`](crate::resume).
    fn warmup_ended(&mut self) {}
}
