//! The columns of a prediction: which there are, what their draws say, and their CSV file.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use hmcc_common::access::Access;
use hmcc_common::error::Error;
use hmcc_common::files;
use hmcc_compiler::analysis::Predictor;
use hmcc_inference::diagnostics::Summariser;
use hmcc_tables::inputs::coding::Coding;

use super::{Predicted, PredictedRow};
use crate::draws::Draws;
use crate::folder::chain_files::binary::StoredDraw;
use crate::folder::chain_files::csv::push_row;
use crate::folder::stored::StoredRun;
use crate::folder::stored::chain::StoredChain;
use crate::summary::rows::withhold_mcse;

#[derive(Default)]
pub struct Chosen {
    pub variables: Vec<Predicted>,
    pub names: Vec<String>,
    /// Each column's place in the predictor's rows.
    pub places: Vec<usize>,
}

/// The columns that `keep` asks for. Outcomes that cannot be replicated are an error if they were
/// asked for by name or there is nothing else, and otherwise a note.
pub fn choose(
    predictor: &Predictor,
    keep: &[String],
    notes: &mut Vec<String>,
) -> Result<Chosen, Error> {
    let observed = match predictor.observed() {
        Ok(observed) => observed,
        Err(why) if predictor.variables().is_empty() || !keep.is_empty() => {
            return Err(why.clone().into());
        }
        Err(why) => {
            notes.push(format!(
                "These are the generated quantities alone, since {}",
                Error::from(why.clone()).reason()
            ));
            &[]
        }
    };
    let outputs = predictor.variables().iter().map(|one| {
        (&one.name, one.dims(), one.is_integer(), one.bounded, Vec::new(), one.column_names())
    });
    let outcomes = observed.iter().map(|one| {
        (&one.name, one.dims.clone(), one.integer, false, one.lines.clone(), one.columns.clone())
    });
    let (mut chosen, mut place) = (Chosen::default(), 0);
    for (name, dims, integer, bounded, lines, names) in outputs.chain(outcomes) {
        let (first, count) = (chosen.names.len(), names.len());
        if keep.is_empty() || keep.contains(name) {
            chosen.variables.push(Predicted {
                name: name.clone(),
                dims,
                integer,
                bounded,
                lines,
                columns: first..first + count,
            });
            chosen.names.extend(names);
            chosen.places.extend(place..place + count);
        }
        place += count;
    }
    let remarks = predictor.notes().join(" ");
    if let Some(name) =
        keep.iter().find(|name| chosen.variables.iter().all(|one| one.name != **name))
    {
        let why = format!(
            "`{name}` is neither an output nor an outcome that can be predicted. {remarks}"
        );
        return Err(Error::setting(why.trim_end().to_owned()));
    }
    if chosen.variables.is_empty() {
        let excerpt = format!("there is nothing to predict for these data. {remarks}");
        return Err(Error::Fatal { excerpt: excerpt.trim_end().to_owned() });
    }
    Ok(chosen)
}

pub fn summarise(
    draws: &Draws,
    variables: &[Predicted],
    coding: &Coding,
    threads: usize,
    cancel: &AtomicBool,
) -> Result<Vec<PredictedRow>, Error> {
    let summariser = || Summariser::new(&[0.05, 0.5, 0.95]);
    draws.map_columns(threads, cancel, summariser, |summariser, index, chains| {
        let (mut found, all) = (summariser.estimate(chains), chains.concat());
        let variable = &variables[variables.partition_point(|one| one.columns.end <= index)];
        withhold_mcse(&mut found, variable.bounded);
        let labels = coding
            .values(&variable.name)
            .filter(|_| !variable.lines.is_empty() && variable.integer);
        let share = |code: i32| {
            all.iter().filter(|&&x| x == f64::from(code)).count() as f64 / all.len() as f64
        };
        let labels = labels.iter().flat_map(|set| set.labels.iter().zip(set.first..));
        let [q5, q50, q95] = [0, 1, 2].map(|at| found.quantiles[at]);
        Ok(PredictedRow {
            name: coding.spell(&draws.names()[index]),
            mean: found.mean,
            mcse: (!found.heavy_tailed).then_some(found.mcse),
            sd: found.sd,
            q5,
            q50,
            q95,
            shares: labels.map(|(label, code)| (label.clone(), share(code))).collect(),
        })
    })
}

/// Writes a line for each of the `draws`, which `row` computes again so that none need be held.
/// The file appears whole or not at all.
pub fn write(
    path: &Path,
    replace: bool,
    access: &Access,
    run: &StoredRun,
    draws: &Draws,
    cancel: &AtomicBool,
    mut row: impl FnMut(&StoredChain, &StoredDraw) -> Vec<f64>,
) -> Result<(), Error> {
    let failed = Error::file("write", path);
    let mut partial = files::temporary_with(path, access).map_err(&failed)?;
    let mut file = BufWriter::new(partial.as_file_mut());
    writeln!(file, "chain__,draw__,{}", draws.names().join(",")).map_err(&failed)?;
    let (chains, mut line) = (draws.chains(), Vec::new());
    for chain in run.chains().iter().filter(|chain| chains.contains(&chain.number)) {
        for (draw, number) in chain.draws()?.zip(1..=draws.length()) {
            Error::unless_cancelled(cancel)?;
            line.clear();
            push_row(&mut line, [&[chain.number as f64, number as f64][..], &row(chain, &draw?)]);
            file.write_all(&line).map_err(&failed)?;
        }
    }
    file.flush().map_err(&failed)?;
    drop(file);
    // The flag may have cut the last row short.
    Error::unless_cancelled(cancel)?;
    files::persist(partial, path, replace).map_err(failed)
}
