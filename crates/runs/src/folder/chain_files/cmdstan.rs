//! What CmdStan says of a run, in the words that ArviZ, CmdStanPy and CmdStanR look for.

use hmcc_inference::Adaptation;
use serde_json::{Value, json};

use super::csv;
use crate::folder::csv_file;
use crate::folder::manifest::Manifest;

/// The version of Stan whose language and file layout hmcc follows.
pub const STAN: [&str; 3] = ["2", "39", "0"];

/// The comment after warmup's rows.
pub const WARMUP_ENDS: &str = "# Adaptation terminated";
/// The comment before the diagonal of the inverse metric.
pub const METRIC_FOLLOWS: &str = "# Diagonal elements of inverse mass matrix:";
/// The comment in place of a metric with no entries, which ArviZ cannot read.
pub(crate) const NO_PARAMETERS: &str = "# No free parameters in the model";
pub(super) const LENGTHS_START: &str = "#     num_samples = ";
pub(super) const ALGORITHM_START: &str = "#     algorithm = ";

/// The transitions that a CSV file claims to cover.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lengths {
    pub warmup: usize,
    pub draws: usize,
}

impl Lengths {
    /// Readers count the saved warmup rows by dividing by `thin`. Some round up and some down, so
    /// the warmup that they are told is a multiple of it.
    pub fn new(manifest: &Manifest, warmup: usize, draws: usize) -> Self {
        // CmdStanPy 1 refuses a warmup of 0. Without parameters CmdStan has none either, but
        // still states its default.
        let warmup = if manifest.variables.dimension() == 0 { 1000 } else { warmup };
        let unit = if manifest.saves_warmup() { manifest.settings.thin } else { 1 };
        Self { warmup: warmup.div_ceil(unit).saturating_mul(unit), draws }
    }

    /// Two lines that always take the same bytes, so that they can be written again in place.
    pub fn comments(self) -> String {
        format!("{LENGTHS_START}{:<20}\n#     num_warmup = {:<20}\n", self.draws, self.warmup)
    }
}

/// The comments above the header. The algorithm is `hmc` even without parameters, as in CmdStan,
/// because CmdStanR cannot make a fit of files that say `fixed_param`.
pub(super) fn preamble(manifest: &Manifest, chain: usize, lengths: Lengths) -> String {
    let ([major, minor, patch], settings) = (STAN, &manifest.settings);
    let lengths = lengths.comments();
    format!(
        "# hmcc_version = {version}
# stan_version_major = {major}
# stan_version_minor = {minor}
# stan_version_patch = {patch}
# model = {model}_model
# method = sample
#   sample
{lengths}#     save_warmup = {save_warmup}
#     thin = {thin}
{ALGORITHM_START}hmc
#       engine = {engine}
#       max_depth = {max_depth}
#       metric = {metric}
#       stepsize = {step_size}
# id = {chain}
# init = {radius}
# random
#   seed = {seed}
# num_threads = 1
",
        version = manifest.hmcc,
        model = manifest.stem(),
        save_warmup = u8::from(manifest.saves_warmup()),
        thin = settings.thin,
        engine = settings.sampler.name(),
        max_depth = settings.max_depth,
        metric = if manifest.variables.dimension() == 0 { "unit_e" } else { "diag_e" },
        step_size = settings.step_size.unwrap_or(1.0),
        radius = settings.init.radius,
        seed = settings.seed,
    )
}

/// The comments between warmup and the draws. Stan has no low-rank metric, so every metric is
/// shown by its diagonal.
pub(super) fn push_adaptation(text: &mut Vec<u8>, adaptation: &Adaptation) {
    let (step_size, diagonal) = (adaptation.step_size, adaptation.metric.inverse_diagonal());
    text.extend(format!("{WARMUP_ENDS}\n# Step size = {step_size}\n").bytes());
    let lead = if diagonal.is_empty() { NO_PARAMETERS } else { &format!("{METRIC_FOLLOWS}\n# ") };
    text.extend(lead.bytes());
    csv::push_row(text, [&diagonal[..]]);
}

/// The comments after the draws.
pub fn timing(warmup: f64, sampling: f64) -> String {
    format!(
        "# \n#  Elapsed Time: {warmup:.3} seconds (Warm-up)\n\
         #                {sampling:.3} seconds (Sampling)\n\
         #                {:.3} seconds (Total)\n# \n",
        warmup + sampling
    )
}

/// The settings once more, since CmdStanPy 2 reads them from JSON and not from the comments.
pub(crate) fn config(manifest: &Manifest, lengths: Lengths) -> Value {
    let settings = &manifest.settings;
    json!({
        "stan_major_version": STAN[0],
        "stan_minor_version": STAN[1],
        "stan_patch_version": STAN[2],
        "model_name": manifest.stem() + "_model",
        "method": {
            "value": "sample",
            "sample": {
                "num_samples": lengths.draws,
                "num_warmup": lengths.warmup,
                "save_warmup": manifest.saves_warmup(),
                "thin": settings.thin,
                "algorithm": "hmc",
                "max_depth": settings.max_depth,
                "num_chains": settings.chains,
            },
        },
        "id": settings.first_chain,
        "random": { "seed": settings.seed },
        "output": { "file": manifest.chains().map(csv_file).collect::<Vec<_>>().join(",") },
    })
}

/// The value in a comment such as `#   thin = 1 (Default)`.
pub(crate) fn setting<'a>(comments: &'a [String], key: &str) -> Option<&'a str> {
    let mut pairs = comments.iter().filter_map(|line| line.trim_start_matches('#').split_once('='));
    pairs.find(|(name, _)| name.trim() == key)?.1.split_whitespace().next()
}
