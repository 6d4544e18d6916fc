//! What the search for modes and the jumps between regions mean for the user.

use hmcc_common::message::Setting;
use hmcc_common::words::{counted, listed, rough, spelled};
use hmcc_compiler::{Model, Role, Variable};
use hmcc_inference::{Region, Report};
use serde::{Deserialize, Serialize};

/// With fewer jumps into a region than this, its share of the draws means little.
const FEWEST_JUMPS: usize = 10;
/// The shares of the mass over which such a region calls for caution, and for distrust.
const MISSED: [f64; 2] = [0.02, 0.1];
/// A parameter beyond this is one of those that ran off to infinity.
const HUGE: f64 = 1e30;

/// A part of the posterior that the run found, and could not give its due weight.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unsettled {
    /// Whether the draws must not be used.
    pub is_grave: bool,
    /// What was found.
    pub message: String,
    /// The setting to raise, if that would help.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raise: Option<Setting>,
}

pub(super) fn unsettled(model: &Model, report: &Report) -> Vec<Unsettled> {
    let Some(adaptation) = &report.adaptation else { return Vec::new() };
    let (search, mut all) = (&adaptation.search, Vec::new());
    let mut add = |is_grave, raise, message| all.push(Unsettled { is_grave, message, raise });
    if search.runaway.is_some() || !search.level.is_empty() {
        let values = search.runaway.iter().flat_map(|at| model.constrain(at).unwrap_or_default());
        let huge = column_names(model).zip(values).filter(|(_, value)| value.abs() > HUGE);
        let mut names: Vec<String> = huge.map(|(name, _)| name).collect();
        if names.is_empty() {
            names.extend(search.level.iter().map(|&coordinate| model.coordinate_name(coordinate)));
        }
        add(
            true,
            None,
            format!(
                "The density never falls towards one end of the range of {}, so the posterior \
                 seems to be improper. The draws describe at most a local mode. Add a proper prior.",
                listed(&names)
            ),
        );
    }
    if search.unreached > 0 {
        add(
            true,
            Some(Setting::Chains),
            format!(
                "The search found {} that no chain started in or could jump to, and that may hold \
                 much of the posterior.",
                counted(search.unreached, "separate region")
            ),
        );
    }
    if search.is_incomplete {
        let message = "The posterior has many modes, and the search may not have found all that \
                       matter. If they mirror each other, add an ordering or a sign constraint.";
        add(false, None, message.to_owned());
    }
    let jumps = totals(report, |chain| &chain.jumps);
    // The share of the most visited region is right if those of all the others are.
    let visits = totals(report, |chain| &chain.visits);
    let most_visited = (0..visits.len()).max_by_key(|&index| visits[index]);
    for (index, (region, jumps)) in adaptation.regions.iter().zip(jumps).enumerate() {
        let most_share = region.most_share_after(jumps, visits.iter().sum());
        if jumps < FEWEST_JUMPS && most_share > MISSED[0] && Some(index) != most_visited {
            let (name, places) = places(model, &adaptation.regions);
            add(
                most_share > MISSED[1],
                Some(Setting::Draws),
                format!(
                    "The chains made only {} into the region where {name} is near {}, so its share \
                     of the draws may be far off.",
                    counted(jumps, "jump"),
                    places[index]
                ),
            );
        }
    }
    all
}

/// A sentence on the regions that the chains visited, if there are several.
pub(super) fn note(model: &Model, report: &Report) -> Option<String> {
    let visits = totals(report, |chain| &chain.visits);
    let visited = visits.iter().filter(|&&count| count > 0).count();
    (visited > 1).then_some(())?;
    let (name, places) = places(model, &report.adaptation.as_ref()?.regions);
    let all = visits.iter().sum::<usize>() as f64;
    let mut shares: Vec<_> = visits.into_iter().zip(places).filter(|one| one.0 > 0).collect();
    shares.sort_by_key(|one| std::cmp::Reverse(one.0));
    let share = |(count, place): &(usize, String)| match 100.0 * *count as f64 / all {
        ..1.0 => format!("{place} in under 1%"),
        percent => format!("{place} in {percent:.0}%"),
    };
    Some(format!(
        "The chains jump between {visited} regions of the posterior. Of the draws, {name} is near {}. A \
         mean may lie between the regions. If they mirror each other, add an ordering or a sign \
         constraint.",
        listed(&shares.iter().map(share).collect::<Vec<_>>())
    ))
}

/// A count for each region, over all the chains.
fn totals(report: &Report, counts: fn(&hmcc_inference::ChainReport) -> &Vec<usize>) -> Vec<usize> {
    let regions = report.adaptation.as_ref().map_or(0, |adaptation| adaptation.regions.len());
    let total = |region| report.chains.iter().filter_map(|chain| counts(chain).get(region)).sum();
    (0..regions).map(total).collect()
}

fn column_names(model: &Model) -> impl Iterator<Item = String> {
    let parameters = model.variables().iter().filter(|variable| variable.role == Role::Parameter);
    parameters.flat_map(Variable::column_names).map(|name| spelled(&name))
}

/// The parameter that best tells the regions apart, and its value in each.
fn places(model: &Model, regions: &[Region]) -> (String, Vec<String>) {
    let ends = |region: &Region| {
        [-1.0, 0.0, 1.0].map(|side| {
            let moved = region.position.iter().zip(&region.deviations).map(|(x, sd)| x + side * sd);
            model.constrain(&moved.collect::<Vec<_>>()).unwrap_or_default()
        })
    };
    let ends: Vec<_> = regions.iter().map(ends).collect();
    let at = |values: &Vec<f64>, column: usize| values.get(column).copied().unwrap_or(f64::NAN);
    // The log of the gap between two regions' ranges, in widths of the narrower, over all pairs.
    let separation = |column: usize| {
        let range = |[low, _, high]: &[Vec<f64>; 3]| (at(low, column), at(high, column));
        let ranges: Vec<_> = ends.iter().map(range).map(|(a, b)| (a.min(b), a.max(b))).collect();
        let gap = |(a, b): (&(f64, f64), &(f64, f64))| {
            ((b.0 - a.1) / (a.1 - a.0).min(b.1 - b.0)).max(0.0).ln_1p()
        };
        let pairs = ranges.iter().flat_map(|a| ranges.iter().map(move |b| (a, b)));
        pairs.map(gap).filter(|gap| gap.is_finite()).sum::<f64>()
    };
    let columns = column_names(model).enumerate().map(|(at, name)| (separation(at), at, name));
    let (_, column, name) = columns.min_by(|a, b| b.0.total_cmp(&a.0)).unwrap_or_default();
    (name, ends.iter().map(|[_, centre, _]| rough(at(centre, column))).collect())
}
