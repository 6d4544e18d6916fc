//! How a model is compiled.

use hmcc_compiler::{Kernels, Optimisation, Settings};
use serde::{Deserialize, Deserializer, de};

/// The kernels and the optimisations.
#[derive(Clone, Default, clap::Args, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Compiler")]
pub struct CompilerRequest {
    /// portable, avx2 or avx512 [default: the fastest that the processor has]
    #[arg(long, env = "HMCC_KERNELS", value_name = "FAMILY")]
    #[serde(deserialize_with = "kernels")]
    kernels: Option<Kernels>,
    #[arg(long, env = "HMCC_WITHOUT", value_name = "NAMES", value_delimiter = ',')]
    #[arg(value_parser = optimisations, help = without_help())]
    #[serde(skip)]
    without: Vec<Vec<Optimisation>>,
}

fn optimisations(name: &str) -> Result<Vec<Optimisation>, String> {
    match name.trim() {
        "" => Ok(Vec::new()),
        "all" => Ok(Optimisation::ALL.to_vec()),
        name => Ok(vec![name.parse()?]),
    }
}

fn without_help() -> String {
    let names: Vec<&str> = Optimisation::ALL.iter().map(|one| one.name()).collect();
    format!("Switch off optimisations: all, or any of {}", names.join(", "))
}

fn kernels<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Kernels>, D::Error> {
    String::deserialize(from)?.parse().map(Some).map_err(de::Error::custom)
}

impl CompilerRequest {
    /// The compiler's settings.
    pub fn settings(&self) -> Settings {
        let chosen = self.kernels.and_then(|kernels| Settings::default().with_kernels(kernels));
        self.without.concat().into_iter().fold(chosen.unwrap_or_default(), Settings::without)
    }
}
