//! A picture of how a sampler moves over one or two of a model's coordinates.

mod coordinates;
mod field;
mod landscape;
mod moves;
mod page;
mod picture;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::words::{counted, grouped};
use hmcc_compiler::Data;
use hmcc_inference::{Sampler, Settings};
use hmcc_runs::sampling::init;
use hmcc_tables::inputs::Inputs;
use serde::Serialize;

use crate::plot::page::{Page, PageFormat};
use landscape::Reference;
use picture::Picture;

/// What a caller may choose about [`trajectories`].
#[derive(Clone, Debug, Default)]
pub struct TrajectoryOptions {
    /// The sampler's settings. One chain runs, whatever they say of chains, draws and thinning.
    pub settings: Settings,
    /// How many transitions after warmup are drawn: by default 15, or 100 of Metropolis.
    pub transitions: Option<usize>,
    /// The horizontal and the vertical coordinate, each as an element's name, such as `a[1,2]`, or
    /// a number from 1. With one, the vertical axis is time. With none, they are the first two.
    /// One string may hold both, with a comma between them.
    pub coordinates: Vec<String>,
    /// The least and the greatest value in view, for the first axis or for both.
    pub window: Vec<[f64; 2]>,
    /// Starting values of some or all parameters.
    pub init: Option<Data>,
    /// The compiler's kernels and optimisations.
    pub compiler: hmcc_compiler::Settings,
    /// The kind of file.
    pub format: PageFormat,
}

impl TrajectoryOptions {
    /// The most transitions in one picture.
    pub const MAX_TRANSITIONS: usize = 2000;

    /// The settings of the one chain.
    fn chain(&self) -> Result<Settings, Error> {
        let usual = if self.settings.sampler == Sampler::Metropolis { 100 } else { 15 };
        let draws = self.transitions.unwrap_or(usual);
        if !(1..=Self::MAX_TRANSITIONS).contains(&draws) {
            let most = grouped(Self::MAX_TRANSITIONS);
            return Err(Error::setting(format!("a picture has from 1 to {most} transitions")));
        }
        if !self.window.iter().all(|[low, high]| low < high && (high - low).is_finite()) {
            let why = "each side of the window goes from a number to a greater one";
            return Err(Error::setting(why));
        }
        let settings =
            Settings { chains: 1, draws, thin: 1, save_warmup: false, ..self.settings.clone() };
        settings.validate().map_err(Error::setting)?;
        Ok(settings)
    }
}

/// A picture of a sampler's moves, and what it shows.
#[derive(Clone, Debug, Serialize)]
pub struct Trajectories {
    /// The picture.
    #[serde(skip)]
    pub page: Page,
    /// The name of the model's file.
    pub model: String,
    /// The sampler.
    pub sampler: Sampler,
    /// The seed, with which the same picture is drawn again.
    pub seed: u64,
    /// What each axis shows, such as `log(sigma)`.
    pub coordinates: Vec<String>,
    /// How many transitions are drawn.
    pub transitions: usize,
    /// How many of them moved the chain.
    pub accepted: usize,
    /// How many of them diverged.
    pub divergent: usize,
    /// What the contours and the arrows show, in words.
    pub contours: String,
}

/// Warms up one chain, and draws its next transitions over the contours of the density.
///
/// A short run of NUTS beside it finds the region to show and, where the model has further
/// coordinates, averages the density over them.
pub fn trajectories(
    inputs: &Inputs,
    options: &TrajectoryOptions,
    cancel: &AtomicBool,
) -> Result<Trajectories, Error> {
    let mut settings = options.chain()?;
    let compiler = hmcc_compiler::Options {
        settings: options.compiler,
        seed: settings.seed,
        ..Default::default()
    };
    let model = inputs.compile(&compiler)?;
    let coordinates = coordinates::choose(&model, &inputs.coding, &options.coordinates)?;
    if options.window.len() > coordinates.len() {
        return Err(Error::setting("the window has more sides than there are coordinates"));
    }
    if let Some(values) = &options.init {
        settings.init.points =
            init::initial_points(&model, std::slice::from_ref(values), &settings)?;
    }
    let shown: Vec<usize> = coordinates.iter().map(|coordinate| coordinate.index).collect();
    let moves = moves::record(&model, &settings, &shown, cancel)?;
    let reference = Reference::new(&model, &settings, &shown, cancel)?;
    let figure = picture::figure(&coordinates, &options.window, &reference, &moves);
    let landscape = reference.landscape(&model, &figure, cancel)?;
    let mut result = Trajectories {
        page: Page::default(),
        model: model.program().name().to_owned(),
        sampler: settings.sampler,
        seed: settings.seed,
        coordinates: coordinates.into_iter().map(|coordinate| coordinate.label).collect(),
        transitions: moves.len(),
        accepted: moves.iter().filter(|one| one.accepted).count(),
        divergent: moves.iter().filter(|one| one.divergence.is_some()).count(),
        contours: landscape.meaning,
    };
    let picture = Picture::new(figure, landscape.field, moves, settings.sampler);
    result.page = page::page(&result, &settings, &picture, options.format).showing(inputs);
    Ok(result)
}

impl Trajectories {
    fn tally(&self) -> String {
        let divergent = match self.sampler {
            Sampler::Metropolis => String::new(),
            _ => format!("; {} diverged", grouped(self.divergent)),
        };
        format!(
            "{}: {} accepted, {} rejected{divergent}",
            counted(self.transitions, "transition"),
            grouped(self.accepted),
            grouped(self.transitions - self.accepted),
        )
    }
}

impl fmt::Display for Trajectories {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Model   {}, over {}", self.model, self.coordinates.join(" and "))?;
        writeln!(f, "Sampler {}, seed {}", self.sampler.name(), self.seed)?;
        writeln!(f, "Moves   {}", self.tally())
    }
}
