//! Summarising CmdStan's CSV files, which have no run folder around them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::words::spelled;
use hmcc_inference::{Sampler, Statistics};
use hmcc_tables::inputs::coding::Coding;

use super::Background;
use super::pattern::Names;
use super::selection::Selection;
use crate::draws::Draws;
use crate::draws::spill::ChainDraws;
use crate::folder::chain_files::cmdstan::{NO_PARAMETERS, setting};
use crate::folder::chain_files::csv::CsvReader;
use crate::layout::{Block, Layout, Variable};
use crate::parallel;
use crate::summary::{Summary, SummaryOptions};

/// Summarises the output of CmdStan's sampler, given one CSV file for each chain.
pub fn summarise_csv(
    files: &[impl AsRef<Path> + Sync],
    options: &SummaryOptions,
    cancel: &AtomicBool,
) -> Result<Summary, Error> {
    let read = |at: usize| Chain::read(files[at].as_ref(), at + 1, files.len(), cancel);
    let chains = parallel::each(options.threads, files.len(), read)?;
    let first = chains.first().ok_or_else(|| Error::setting("no file was named"))?;
    let independent = first.dimension == 0;
    let mut starts = HashMap::new();
    for chain in &chains {
        let refuse = |other: &Path, why: &str| {
            let problem = format!("cannot be read as one run with {}: {why}", other.display());
            Err(Error::content(chain.path, problem))
        };
        if chain.names != first.names || chain.setting("model") != first.setting("model") {
            return refuse(first.path, "their models or columns differ");
        }
        if chain.setting("thin") != first.setting("thin") {
            return refuse(first.path, "they are thinned differently");
        }
        let start = chain.start.as_ref().filter(|_| !independent);
        if let Some(earlier) = start.and_then(|start| starts.insert(start, chain.path)) {
            return refuse(
                earlier,
                "they begin with the same draw, so they repeat a random stream",
            );
        }
    }

    let (layout, columns) = (first.layout(), first.names.clone());
    let background = Background {
        layout: &layout,
        coding: &Coding::default(),
        outcome: None,
        finished: chains.iter().all(Chain::is_finished),
        independent,
        max_depth: first.number("max_depth").map_or(u32::MAX, |depth| depth as u32),
        sampler: first.sampler(),
    };
    let printed = || columns.iter().map(|name| spelled(name)).collect();
    let names = || Ok(Names { columns: columns.clone(), printed: printed() });
    let selection = Selection::new(&layout, &options.show, names)?;
    let chains = chains.into_iter().map(|chain| chain.draws).collect();
    Summary::new(
        background,
        &selection,
        &Draws::new(columns, chains, background.finished),
        options,
        cancel,
    )
}

struct Chain<'a> {
    path: &'a Path,
    comments: Vec<String>,
    /// The model's columns.
    names: Vec<String>,
    /// How many coordinates the sampler moved, or 1 if it moved an unknown number.
    dimension: usize,
    /// The bits of the first draw.
    start: Option<Vec<u64>>,
    draws: ChainDraws,
}

impl<'a> Chain<'a> {
    fn read(path: &'a Path, number: usize, of: usize, cancel: &AtomicBool) -> Result<Self, Error> {
        let mut reader = CsvReader::open(path)?;
        let header = reader.names.clone();
        let lead = header.iter().take_while(|name| name.ends_with("__")).count();
        let is_name = |name: &String| {
            name.starts_with(char::is_alphabetic) && !name.contains(char::is_control)
        };
        if header.first().is_none_or(|first| first != "lp__") || !header.iter().all(is_name) {
            return Err(Error::content(
                path,
                "neither a run folder nor a CSV file of Stan's draws",
            ));
        }
        if let Some(method) = reader.setting("method").filter(|&one| one != "sample") {
            let problem = format!("holds the output of Stan's `{method:.40}`, and not of `sample`");
            return Err(Error::content(path, problem));
        }
        // Given no parameters, CmdStan may drop its sampler and warmup and still state them.
        let has_sampler = reader.setting("algorithm") != Some("fixed_param")
            && header[..lead] != Statistics::NAMES[..2];
        if has_sampler && reader.has_warmup() {
            reader.skip_warmup()?;
        }
        // Samplers differ in their statistics.
        let places =
            Statistics::NAMES.map(|name| header[..lead].iter().position(|one| one == name));
        // A cell takes at least two bytes. A pipe has no length.
        let bytes = path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
        let most = bytes.map_or(usize::MAX, |bytes| (bytes / 2 / header.len() as u64) as usize);
        let mut draws = ChainDraws::new(number, header.len() - lead, of, most);
        let (wanted, mut numbers, mut start) = (vec![true; header.len()], Vec::new(), None);
        while reader.next(&wanted, &mut numbers)? {
            Error::unless_cancelled(cancel)?;
            let statistics = places.map(|place| place.map_or(f64::NAN, |at| numbers[at]));
            draws.push([&statistics, &numbers[lead..]])?;
            start.get_or_insert_with(|| numbers.iter().map(|x| x.to_bits()).collect());
        }
        let comments = reader.comments;
        let metric = comments.iter().skip_while(|line| !line.contains("mass matrix")).nth(1);
        let cells = |line: &String| line[1..].trim().split_terminator(',').count();
        let has_parameters =
            has_sampler && !comments.iter().any(|line| line.trim_end() == NO_PARAMETERS);
        let dimension = if has_parameters { metric.map_or(1, cells) } else { 0 };
        Ok(Self { path, comments, names: header[lead..].to_vec(), dimension, start, draws })
    }

    fn setting(&self, key: &str) -> Option<&str> {
        setting(&self.comments, key)
    }

    fn number(&self, key: &str) -> Option<usize> {
        self.setting(key)?.parse().ok()
    }

    fn is_finished(&self) -> bool {
        let thin = self.number("thin").unwrap_or(1).max(1);
        self.number("num_samples").is_none_or(|draws| self.draws.len() >= draws.div_ceil(thin))
    }

    fn sampler(&self) -> Sampler {
        let engine = self.setting("engine").map(|name| if name == "static" { "hmc" } else { name });
        Sampler::ALL.into_iter().find(|one| Some(one.name()) == engine).unwrap_or(Sampler::Nuts)
    }

    /// Parameters come first, and have at least as many columns as the metric has. So a variable
    /// that starts within those is one.
    fn layout(&self) -> Layout {
        let stem =
            |name: &String| name.split(['.', ':', '[']).next().unwrap_or_default().to_owned();
        let mut start = 0;
        let variable = |names: &[String]| {
            let block =
                if start < self.dimension { Block::Parameters } else { Block::GeneratedQuantities };
            let (name, columns) = (stem(&names[0]), names.len());
            start += columns;
            Variable {
                name,
                block,
                dims: Vec::new(),
                columns,
                coordinates: 0,
                bounded: false,
                summed: false,
                kept: true,
            }
        };
        Layout(self.names.chunk_by(|a, b| stem(a) == stem(b)).map(variable).collect())
    }
}
