//! Coordinates that take the funnel out of a hierarchical prior.
//!
//! An element `θ` whose prior has a location and a scale that depend on other coordinates is sampled
//! as `z`, where `θ = m + s z`. If the rest of the density acts on `θ` like a normal with precision `q`
//! and centre `y`, then `m` and `s` are the mean and standard deviation of `θ` given the others:
//!
//! ```text
//! w = 1 / (1 + q scale²)      s = scale √w      m = w location + (1 - w) y
//! ```
//!
//! So `q = 0` is the non-centred form, and a large `q` the centred one. Any `q` and `y` give a valid
//! change of coordinates; warmup fits them for efficiency alone.

use serde::{Deserialize, Serialize};

use crate::block::BlockMap;

/// The hierarchical elements of a [`Target`](crate::Target), and the map `θ = m + s z` over them.
///
/// The elements must have an order in which each one's prior depends only on earlier elements and on
/// coordinates that are not elements. Those other coordinates pass through the map unchanged.
pub trait Hierarchy {
    /// The coordinate of each element.
    fn coordinates(&self) -> &[usize];

    /// Fixes each element's `q` and `y` for the calls that follow.
    fn set_centring(&mut self, centring: &Centring);

    /// Writes the target's position for the sampler's, and returns the log Jacobian, `Σ log s`.
    /// That is not finite where the map is undefined.
    fn expand(&mut self, standardised: &[f64], position: &mut [f64]) -> f64;

    /// Turns the target's gradient at the last expanded position into the sampler's, Jacobian included.
    fn pull_back(&mut self, gradient: &mut [f64]);

    /// Describes each element at a position of the target.
    fn describe(&mut self, position: &[f64], elements: &mut [Element]);
}

/// One element of a [`Hierarchy`] at one position.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Element {
    /// The shift `m`.
    pub shift: f64,
    /// The spread `s`.
    pub spread: f64,
    /// The derivative of the element's own log prior with respect to it.
    pub prior_gradient: f64,
}

/// How the rest of the density acts on each element of a [`Hierarchy`], or else the map over a
/// [`LatentBlock`](crate::LatentBlock).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Centring {
    /// Each element's `q`.
    pub precision: Vec<f64>,
    /// Each element's `y`.
    pub centre: Vec<f64>,
    /// How much each element's map varied in warmup: the standard deviation of `log s`, together with
    /// that of `m` in units of `s`. Near zero, the element is in effect sampled as declared.
    pub influence: Vec<f64>,
    /// The map over the target's latent block. If there is one, there are no elements.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<BlockMap>,
}

impl Centring {
    /// The influence under which an element counts as unchanged.
    const NEGLIGIBLE: f64 = 0.1;

    /// The form in which each of this many elements is a multiple of its prior's scale.
    pub(crate) fn non_centred(elements: usize) -> Self {
        let zeros = vec![0.0; elements];
        Centring { precision: zeros.clone(), centre: zeros.clone(), influence: zeros, block: None }
    }

    pub(crate) fn of_block(map: BlockMap) -> Self {
        Centring { block: Some(map), ..Centring::default() }
    }

    /// Whether the map repays its cost, which can match the model's own: whether it changes some
    /// element much, or many elements a little.
    pub(crate) fn is_worthwhile(&self) -> bool {
        let influences = || self.recentred().map(|element| self.influence[element]);
        influences().any(|influence| influence > 0.3)
            || influences().map(|x| x * x).sum::<f64>() > 1.5
    }

    /// The indices of the elements that the map changes appreciably.
    pub fn recentred(&self) -> impl Iterator<Item = usize> {
        (0..self.influence.len()).filter(|&element| self.influence[element] > Self::NEGLIGIBLE)
    }
}
