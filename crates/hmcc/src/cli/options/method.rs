//! The options for how a chain starts and moves, which `run` and `trajectories` share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hmcc_inference::{Init, MetricChoice, Sampler, Settings};

use super::{MOST, between, radius, random_seed};

const METRICS: [&str; 5] = ["auto", "unit", "diag", "dense", "low-rank"];

#[derive(clap::Args)]
#[command(next_help_heading = "Sampling", allow_negative_numbers = true)]
pub struct Method {
    /// Warmup transitions in each chain [default: until the chains have settled]
    #[arg(long, value_name = "N", value_parser = between(0, MOST))]
    warmup: Option<usize>,
    /// Gives the same draws at any number of threads [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// A radius for random starts, or a JSON file of parameters' values; repeat for
    /// a file for each chain [default: 2]
    #[arg(long, value_name = "RADIUS|FILE")]
    init: Vec<PathBuf>,
    /// The starts of the search for modes; 0 turns it off [default: by the cost of a gradient]
    #[arg(long, value_name = "N")]
    starts: Option<usize>,
    /// How the chains move
    #[arg(long, value_name = "NAME", default_value = "nuts")]
    #[arg(value_parser = PossibleValuesParser::new(Sampler::ALL.map(Sampler::name)).try_map(named::<Sampler>))]
    sampler: Sampler,
    /// The form of the metric that warmup estimates
    #[arg(long, value_name = "FORM", default_value = "auto")]
    #[arg(value_parser = PossibleValuesParser::new(METRICS).try_map(named::<MetricChoice>))]
    metric: MetricChoice,
    /// The mean acceptance to aim at, Stan's adapt_delta [default: the sampler's choice]
    #[arg(long, value_name = "P")]
    target_accept: Option<f64>,
    /// The most times that a trajectory doubles
    #[arg(long, value_name = "N", default_value_t = 10)]
    max_depth: u32,
    /// The step size after warmup; for nuts, only where warmup starts from [default: tuned]
    #[arg(long, value_name = "SIZE")]
    step_size: Option<f64>,
    /// The steps of each trajectory, for hmc and riemannian [default: chosen in warmup]
    #[arg(long, value_name = "N")]
    steps: Option<u32>,
    /// Sample hierarchical parameters just as they are written
    #[arg(long)]
    no_centring: bool,
}

fn named<T: serde::de::DeserializeOwned>(name: String) -> serde_json::Result<T> {
    serde_json::from_value(name.into())
}

impl Method {
    pub fn settings(&self) -> Settings {
        let radius = self.init.iter().rev().find_map(|init| radius(init));
        Settings {
            warmup: self.warmup,
            seed: self.seed.unwrap_or_else(random_seed),
            sampler: self.sampler,
            steps: self.steps,
            metric: self.metric,
            target_accept: self.target_accept,
            max_depth: self.max_depth,
            step_size: self.step_size,
            init: Init { radius: radius.unwrap_or(Init::default().radius), points: Vec::new() },
            starts: self.starts,
            centring: !self.no_centring,
            ..Settings::default()
        }
    }

    pub fn init_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.init.iter().filter(|init| radius(init).is_none())
    }
}
