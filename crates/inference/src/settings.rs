//! What a caller may choose about a run.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::metric::Metric;
use crate::sampler::Sampler;

/// The options of a run. The defaults need no tuning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// How the chains move.
    pub sampler: Sampler,
    /// How many chains run together. They share what they learn in warmup.
    pub chains: usize,
    /// The number of the first chain, which keys its random stream; the others follow it.
    /// To run chain K alone, set this to K and `chains` to 1.
    pub first_chain: usize,
    /// Transitions after warmup in each chain, before thinning.
    pub draws: usize,
    /// Warmup transitions in each chain. With `None`, warmup lasts until the chains have settled.
    pub warmup: Option<usize>,
    /// The seed of every random stream.
    pub seed: u64,
    /// The most threads to use. The draws do not depend on it.
    pub threads: usize,
    /// The form of the metric.
    pub metric: MetricChoice,
    /// The mean acceptance statistic at which the step size aims; `None` leaves it to the sampler.
    pub target_accept: Option<f64>,
    /// The most times that a trajectory of NUTS doubles. Where warmup chooses a fixed number of
    /// steps, that is at most two to this power.
    pub max_depth: u32,
    /// For NUTS, the step size with which warmup starts, and which is kept if there is no warmup. The
    /// other samplers take it after warmup too. It is in the metric's units.
    pub step_size: Option<f64>,
    /// The steps of each trajectory, for [`Sampler::Hmc`] and [`Sampler::Riemannian`].
    /// `None` leaves it to warmup.
    pub steps: Option<u32>,
    /// Where the chains start.
    pub init: Init,
    /// From how many starts the search for modes climbs. `None` leaves it to the cost of a gradient
    /// and to what is found, and zero turns the search off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts: Option<usize>,
    /// Sinks receive the first draw of every `thin`.
    pub thin: usize,
    /// Whether sinks also receive warmup draws.
    pub save_warmup: bool,
    /// Whether hierarchical coordinates are re-centred.
    pub centring: bool,
    /// The metric with which warmup starts, in place of the identity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initial_metric: Option<Metric>,
    /// Whether warmup keeps that metric and the step size, and neither searches nor adapts.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fixed_kernel: bool,
}

/// The form of the metric that warmup estimates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MetricChoice {
    /// Whichever form promises the most effective draws for the work.
    #[default]
    Auto,
    /// The identity.
    Unit,
    /// A scale for each coordinate.
    Diag,
    /// A full matrix.
    Dense,
    /// A scale for each coordinate, corrected along a few directions.
    LowRank,
}

/// Where chains start, in unconstrained coordinates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Init {
    /// The box in which coordinates that are not given are drawn reaches this far from zero.
    pub radius: f64,
    /// No points, one for all chains, or one for each. `None` marks a coordinate that is not given.
    pub points: Vec<Vec<Option<f64>>>,
}

impl Default for Init {
    fn default() -> Self {
        Init { radius: 2.0, points: Vec::new() }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            sampler: Sampler::Nuts,
            chains: 4,
            first_chain: 1,
            draws: 1000,
            warmup: None,
            seed: 0,
            threads: 1,
            metric: MetricChoice::Auto,
            target_accept: None,
            max_depth: 10,
            step_size: None,
            steps: None,
            init: Init::default(),
            starts: None,
            thin: 1,
            save_warmup: false,
            centring: true,
            initial_metric: None,
            fixed_kernel: false,
        }
    }
}

impl Settings {
    /// The acceptance statistic at which the step size aims.
    pub(crate) fn acceptance_target(&self, dimension: usize) -> f64 {
        self.target_accept.unwrap_or(self.sampler.target_accept(dimension))
    }

    /// Checks each setting's range, as [`sample`](crate::sample) does before it starts.
    ///
    /// # Errors
    /// [`Error::Setting`] names the first that is out of range.
    pub fn validate(&self) -> Result<(), Error> {
        let is_probability = |p: f64| p > 0.0 && p < 1.0;
        let is_positive = |x: f64| x > 0.0 && x.is_finite();
        let radius = self.init.radius;
        require(self.chains >= 1, "the number of chains", "at least 1")?;
        require(
            self.first_chain.checked_add(self.chains).is_some(),
            "the chain's number",
            "smaller",
        )?;
        require(self.threads >= 1, "the number of threads", "at least 1")?;
        require(self.starts <= Some(10_000), "the number of starts", "at most 10,000")?;
        require(self.thin >= 1, "the thinning interval", "at least 1")?;
        require((1..=30).contains(&self.max_depth), "the maximum depth", "from 1 to 30")?;
        require(
            self.target_accept.is_none_or(is_probability),
            "the target acceptance",
            "between 0 and 1",
        )?;
        require(self.step_size.is_none_or(is_positive), "the step size", "positive and finite")?;
        require(self.steps != Some(0), "the number of steps", "at least 1")?;
        require(
            self.steps.is_none() || self.sampler.has_fixed_steps(),
            "the sampler",
            "hmc or riemannian to take a number of steps",
        )?;
        require(
            radius == 0.0 || is_positive(radius),
            "the initial radius",
            "finite and not negative",
        )?;
        let points = self.init.points.len();
        require(
            points <= 1 || points == self.chains,
            "the initial points",
            "one, or one for each chain",
        )
    }

    /// Checks that the sampler can take a target of this dimension, as [`sample`](crate::sample) does.
    ///
    /// # Errors
    /// [`Error::TooManyDimensions`].
    pub fn validate_for(&self, dimension: usize) -> Result<(), Error> {
        if self.sampler == Sampler::Riemannian && dimension > Sampler::MOST_RIEMANNIAN_DIMENSIONS {
            return Err(Error::TooManyDimensions { dimension });
        }
        let fits = self.initial_metric.as_ref().is_none_or(|metric| metric.fits(dimension));
        require(fits, "the initial metric", "of the target's dimension")
    }
}

pub(crate) fn require(
    holds: bool,
    setting: &'static str,
    requirement: &'static str,
) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Setting { setting, requirement }) }
}
