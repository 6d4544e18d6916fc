//! `run.json`, which says what a run set out to do, and `outcome.json`, which says what it did.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::ops::Range;
use std::path::Path;

use hmcc_common::error::Error;
use hmcc_compiler::{Kernels, Optimisation};
use hmcc_inference::{ChainReport, Gradients, Settings};
use hmcc_tables::inputs::Inputs;
use hmcc_tables::inputs::coding::Coding;
use hmcc_tables::inputs::source::SourceEntry;
use serde::{Deserialize, Serialize};

use super::{MANIFEST, damaged, read_json};
use crate::draws::spill::ChainDraws;
use crate::layout::Layout;
use crate::sampling::incident::Incident;
use crate::sampling::regions::Unsettled;

/// The version of the folder's format. It rises only when an older reader would misread a run.
const FORMAT: u64 = 1;
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What a run set out to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    format: u64,
    /// The version of hmcc that made the run.
    pub hmcc: String,
    /// The method that made the draws.
    pub sampler: String,
    /// The sampler's settings.
    pub settings: Settings,
    /// The effective sample size that the run aims at. The settings' draws grow until it is met.
    #[serde(default)]
    pub until: Option<UntilEss>,
    /// The most transitions of each chain, if the run goes on by itself while it has too few effective draws.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub most_draws: Option<usize>,
    /// Whether the observations were left out, so that the draws are of the prior.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub prior_only: bool,
    /// The family of kernels that computed the gradients.
    pub kernels: String,
    /// The optimisations that were switched off.
    pub without: Vec<String>,
    /// The limit on a program's steps, if it was not the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_limit: Option<NonZeroU64>,
    pub(super) sources: Vec<SourceEntry>,
    /// Where the data came from.
    pub data: Vec<String>,
    /// The labels that the data's codes stand for.
    #[serde(default, skip_serializing_if = "Coding::is_empty")]
    pub coding: Coding,
    /// The model's output variables.
    pub variables: Layout,
}

/// A goal for the bulk and tail effective sample size of every column that the verdict looks at.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UntilEss {
    /// The goal.
    pub ess: f64,
    /// The most transitions after warmup that each chain makes for it.
    pub most_draws: usize,
}

impl UntilEss {
    /// The goal, with at most a million draws in each chain.
    pub fn new(ess: f64) -> Self {
        Self { ess, most_draws: 1_000_000 }
    }

    /// Refuses a goal that no run could have.
    pub fn validate(&self) -> Result<(), Error> {
        if self.ess > 0.0 && self.ess.is_finite() && self.most_draws > 0 {
            return Ok(());
        }
        Err(Error::setting("the effective sample size and its most draws must be positive"))
    }
}

/// What a run did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// Whether every chain made all its draws.
    pub finished: bool,
    /// Why the run stopped. Early runs do not say.
    pub ending: Option<Ending>,
    /// The time on the clock for warmup and sampling.
    pub seconds: f64,
    /// The evaluations of the log density.
    pub gradients: Gradients,
    /// Each chain's counts.
    pub chains: Vec<ChainReport>,
    /// What went wrong at single points after warmup.
    pub incidents: Vec<Incident>,
    /// What the search for modes found, and the run could not settle.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsettled: Vec<Unsettled>,
    /// What the sampler did that a user should know, a sentence each.
    pub notes: Vec<String>,
    /// Each parameter column's median where trajectories diverged, if enough did to tell.
    pub divergent_at: BTreeMap<String, f64>,
}

/// Why a run stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// It made the draws that were asked for.
    Draws,
    /// It reached its effective sample size.
    Ess,
    /// It gave up on its effective sample size.
    EssOutOfReach,
    /// Its time ran out.
    TimeLimit,
    /// It was cancelled, as by Ctrl-C.
    Interrupted,
    /// A later version of hmcc has a reason that this one does not know.
    #[serde(other)]
    Unknown,
}

impl Manifest {
    /// The most chains in one run.
    pub const MAX_CHAINS: usize = 10_000;

    pub(crate) fn new(
        inputs: &Inputs,
        compiler: hmcc_compiler::Settings,
        settings: Settings,
        variables: Layout,
    ) -> Self {
        let without = Optimisation::ALL.iter().filter(|&&one| !compiler.uses(one));
        Self {
            format: FORMAT,
            hmcc: VERSION.to_owned(),
            sampler: settings.sampler.name().to_owned(),
            settings,
            until: None,
            most_draws: None,
            prior_only: false,
            kernels: compiler.kernels().name().to_owned(),
            without: without.map(|one| one.name().to_owned()).collect(),
            step_limit: inputs.source.step_limit(),
            sources: inputs.source.entries().to_vec(),
            data: inputs.origins.clone(),
            coding: inputs.coding.clone(),
            variables,
        }
    }

    /// Refuses settings with which no run can be made.
    pub(crate) fn validate(settings: &Settings) -> Result<(), Error> {
        if settings.chains > Self::MAX_CHAINS {
            return Err(Error::setting(format!("a run has at most {} chains", Self::MAX_CHAINS)));
        }
        settings.validate().map_err(Error::setting)
    }

    pub(super) fn read(folder: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
            hmcc: String,
        }
        let path = folder.join(MANIFEST);
        let Version { format, hmcc } = read_json(&path)?;
        if format > FORMAT {
            let problem = format!(
                "this run has format {format}, from hmcc {hmcc}, and this hmcc reads up to \
                 format {FORMAT}; use a newer hmcc"
            );
            return Err(Error::content(folder, problem));
        }
        let manifest: Self = read_json(&path)?;
        Self::validate(&manifest.settings).map_err(|why| damaged(&path, why))?;
        manifest
            .until
            .iter()
            .try_for_each(UntilEss::validate)
            .map_err(|why| damaged(&path, why))?;
        let mut sizes = manifest.variables.0.iter().flat_map(|one| [one.columns, one.coordinates]);
        if manifest.sources.is_empty() || sizes.any(|size| size > i32::MAX as usize) {
            return Err(damaged(&path, "it describes no possible model"));
        }
        Ok(manifest)
    }

    /// How this build with these kernels is known to differ from the one that began the run.
    pub(crate) fn changed_build(&self, kernels: Kernels) -> Option<String> {
        let (was, kernels) = (&self.kernels, kernels.name());
        if self.hmcc != VERSION {
            return Some(format!("hmcc {} began it, and hmcc {VERSION} went on", self.hmcc));
        }
        (was != kernels).then(|| format!("it began with {was} kernels, and went on with {kernels}"))
    }

    /// Makes this build with these kernels the one that began the run.
    pub(crate) fn set_build(&mut self, kernels: Kernels) {
        (self.hmcc, self.kernels) = (VERSION.to_owned(), kernels.name().to_owned());
    }

    /// The name by which the model's file was given.
    pub fn model(&self) -> &str {
        &self.sources[0].name
    }

    /// The model's name, in letters, digits and underscores.
    pub(crate) fn stem(&self) -> String {
        let stem = Path::new(self.model()).file_stem().unwrap_or_default().to_string_lossy();
        stem.chars().take(64).map(|c| if c.is_alphanumeric() { c } else { '_' }).collect()
    }

    /// The chains' numbers.
    pub fn chains(&self) -> Range<usize> {
        self.settings.first_chain..self.settings.first_chain + self.settings.chains
    }

    /// How many draws of a finished chain thinning keeps.
    pub fn kept_draws(&self) -> usize {
        self.settings.draws.div_ceil(self.settings.thin)
    }

    /// A buffer for this many columns of one chain.
    pub(crate) fn chain_draws(&self, chain: usize, columns: usize) -> ChainDraws {
        let most = self.until.map_or(self.kept_draws(), |until| until.most_draws);
        ChainDraws::new(chain, columns, self.settings.chains, most)
    }

    /// Whether the CSV files begin with warmup's draws. Without parameters there is no warmup.
    pub(crate) fn saves_warmup(&self) -> bool {
        self.settings.save_warmup && self.variables.dimension() > 0
    }
}
