//! What the sampler did that a user should know.

use std::collections::BTreeMap;

use hmcc_common::words::{grouped, listed, spelled};
use hmcc_compiler::{Model, Role, Variable};
use hmcc_inference::Report;

use super::Structure;

/// Fewer divergences than this gather somewhere by chance alone.
const FEWEST_DIVERGENCES: usize = 6;

/// A sentence each for what was re-centred, for the regions that the chains jump between, and for tempering.
pub(super) fn notes(model: &Model, structure: &Structure, report: &Report) -> Vec<String> {
    [recentred(model, structure, report), super::regions::note(model, report), tempered(report)]
        .into_iter()
        .flatten()
        .collect()
}

fn tempered(report: &Report) -> Option<String> {
    let rungs = report.adaptation.as_ref()?.ladder.as_ref()?.rungs.len();
    Some(format!(
        "The chains mixed poorly in warmup, so the sampler used tempering, with {rungs} flattened copies \
         of the posterior. The draws are of the posterior itself."
    ))
}

fn recentred(model: &Model, structure: &Structure, report: &Report) -> Option<String> {
    let centring = report.adaptation.as_ref()?.centring.as_ref()?;
    let coordinates: Vec<usize> = if centring.block.is_some() {
        structure.block.as_ref()?.coordinates().to_vec()
    } else {
        let elements = structure.hierarchy.as_ref()?.coordinates();
        centring.recentred().map(|element| elements[element]).collect()
    };
    let before = |end: usize| coordinates.partition_point(|&coordinate| coordinate < end);
    let describe = |Variable { name, coordinates: own, .. }: &Variable| match before(own.end)
        - before(own.start)
    {
        0 => None,
        all if all == own.len() => Some(name.clone()),
        some => Some(format!("{name} ({} of {})", grouped(some), grouped(own.len()))),
    };
    let names: Vec<String> = model.variables().iter().filter_map(describe).collect();
    Some(format!(
        "The sampler re-centred {}. The draws are of the variables as declared.",
        listed(&names)
    ))
}

/// The median of each parameter column over the points where trajectories diverged. The draws cannot
/// tell this, since a draw comes from the sound part of its trajectory.
pub(super) fn divergent_at(model: &Model, report: &Report) -> BTreeMap<String, f64> {
    if report.divergent_positions.len() < FEWEST_DIVERGENCES {
        return BTreeMap::new();
    }
    let parameters = model.variables().iter().filter(|variable| variable.role == Role::Parameter);
    let mut columns: Vec<_> =
        parameters.flat_map(Variable::column_names).map(|name| (name, Vec::new())).collect();
    let (mut workspace, mut row) = (model.workspace(), vec![0.0; model.width()]);
    for position in &report.divergent_positions {
        // The parameters' columns are filled even if a later block fails.
        let _ = workspace.outputs(position, [0, 0], &mut row);
        columns.iter_mut().zip(&row).for_each(|((_, values), &value)| values.push(value));
    }
    let median = |(name, mut values): (String, Vec<f64>)| {
        values.sort_by(f64::total_cmp);
        (spelled(&name), values[values.len() / 2])
    };
    columns.into_iter().map(median).filter(|(_, median)| median.is_finite()).collect()
}
