//! The choice of sampler, and what follows from it.

use serde::{Deserialize, Serialize};

/// How a chain moves from one state to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    /// Hamiltonian trajectories that grow until they turn back.
    #[default]
    Nuts,
    /// Hamiltonian trajectories of a fixed number of steps.
    Hmc,
    /// A random walk.
    Metropolis,
    /// Trajectories of a fixed number of steps, under a metric that follows the local curvature. It
    /// needs [`Target::hessian`](crate::Target::hessian) and third derivatives, and never re-centres.
    Riemannian,
}

impl Sampler {
    /// Every sampler.
    pub const ALL: [Self; 4] = [Self::Nuts, Self::Hmc, Self::Metropolis, Self::Riemannian];

    /// The most dimensions that [`Sampler::Riemannian`] takes. The work of a step grows at least as
    /// their cube.
    pub(crate) const MOST_RIEMANNIAN_DIMENSIONS: usize = 100;

    /// The name by which it is serialised.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nuts => "nuts",
            Self::Hmc => "hmc",
            Self::Metropolis => "metropolis",
            Self::Riemannian => "riemannian",
        }
    }

    /// Whether every trajectory has the same number of steps.
    pub(crate) fn has_fixed_steps(self) -> bool {
        matches!(self, Self::Hmc | Self::Riemannian)
    }

    /// Whether warmup may re-centre a hierarchy. The Riemannian metric is made of the target's own
    /// derivatives.
    pub(crate) fn recentres(self) -> bool {
        self != Self::Riemannian
    }

    /// Whether a step size that the caller gives holds after warmup, and is not only where warmup starts.
    pub(crate) fn keeps_given_step_size(self) -> bool {
        self != Self::Nuts
    }

    /// How many transitions count as one in the lengths of warmup. A random walk takes a few for each
    /// dimension to go as far as one trajectory does.
    pub(crate) fn pace(self, dimension: usize) -> usize {
        if self == Self::Metropolis { (2 * dimension + 8).min(200) } else { 1 }
    }

    /// The mean acceptance at which warmup aims, unless the caller chooses.
    pub(crate) fn target_accept(self, dimension: usize) -> f64 {
        match self {
            Self::Nuts | Self::Hmc => 0.8,
            // The best rate on a normal target falls from 0.44 in one dimension to 0.234 in many.
            Self::Metropolis => 0.234 + 0.206 / dimension as f64,
            // Steps that cannot be solved gather in places, which must not be shut off.
            Self::Riemannian => 0.95,
        }
    }
}
