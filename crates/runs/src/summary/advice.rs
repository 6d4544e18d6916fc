//! Which variables are behind the trouble that the verdict found, and what to try.

use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_common::message::{Message, Setting};
use hmcc_common::words::{chains, grouped, listed, rough};
use hmcc_inference::Sampler;
use hmcc_inference::diagnostics::Summariser;

use super::Background;
use super::finding::{Check, Finding};
use super::rows::{Diagnosed, Row};
use super::transitions::Transitions;
use crate::folder::manifest::Outcome;

/// The R-hat over which chains are examined one by one.
const DISAGREEING: f64 = 1.05;
/// The R-hat under which the halves of one chain agree.
const STEADY: f64 = 1.1;
/// A standard deviation that a proper posterior seldom has.
const ABSURD: f64 = 1e10;
/// How many of the columns that disagree most are examined.
const EXAMINED: usize = 20;

/// Sentences to print under the verdict's findings.
pub(super) fn advise(
    diagnosed: &Diagnosed,
    findings: &[Finding],
    Background { outcome, sampler, .. }: Background,
    transitions: &Transitions,
) -> Result<Vec<Message>, Error> {
    let found = |check| findings.iter().any(|finding| finding.check == Some(check));
    let mixes_poorly = found(Check::Rhat) || found(Check::Ess);
    if (mixes_poorly || found(Check::Stuck) || found(Check::Divergences) || found(Check::Unsolved))
        && let Some(advice) = steps_too_long(sampler, transitions.acceptance)
    {
        return Ok(vec![advice]);
    }
    if found(Check::Stuck) {
        let stuck = message![
            "A chain sticks where the density jumps or is rejected all around, or when its \
                step is far too long. Try other ",
            Setting::Init,
            " values, and leave ",
            Setting::Warmup,
            " and ",
            Setting::StepSize,
            " to the sampler."
        ];
        return Ok(vec![stuck]);
    }
    let mut advice =
        Vec::from_iter(disagreement(diagnosed, sampler)?.into_iter().map(Message::from));
    let is_explained = !advice.is_empty();
    if found(Check::Divergences) {
        advice.push(divergences(diagnosed, outcome));
    }
    if found(Check::Irreversible) {
        advice.push(message![
            "Steps fail to reverse where the posterior's scale changes abruptly, as in a \
                funnel or at a bound that is not declared. Try ",
            Setting::TargetAccept.to("0.95"),
            ", and see whether the estimates change; or a prior that keeps a scale away \
                from zero."
        ]);
    }
    if found(Check::Unsolved) {
        advice.push(message![
            "Try ",
            Setting::TargetAccept.to("0.99"),
            ", or a smaller ",
            Setting::StepSize,
            "."
        ]);
    }
    if found(Check::Energy) && !is_explained {
        advice.extend(energy(diagnosed)?.map(Message::from));
    }
    if found(Check::Depth) && !is_explained {
        advice.push(message![
            "Try a greater ",
            Setting::MaxDepth,
            ", or priors that pin down weakly identified parameters."
        ]);
    }
    if mixes_poorly && !is_explained {
        advice.extend(more_draws(diagnosed));
    }
    if mixes_poorly || found(Check::Divergences) {
        advice.extend(other_sampler(sampler));
    }
    Ok(advice)
}

/// With so few proposals accepted, any other trouble follows from that.
fn steps_too_long(sampler: Sampler, acceptance: f64) -> Option<Message> {
    let least = match sampler {
        Sampler::Nuts => return None,
        Sampler::Metropolis => 0.05,
        Sampler::Hmc | Sampler::Riemannian => 0.3,
    };
    let advice = message![
        "Most proposals are rejected, because the steps are too long or leave the \
                model's support. Try a smaller ",
        Setting::StepSize,
        ", or leave ",
        Setting::StepSize,
        " and ",
        Setting::Warmup,
        " to the sampler."
    ];
    (acceptance < least).then_some(advice)
}

fn other_sampler(sampler: Sampler) -> Option<Message> {
    match sampler {
        Sampler::Nuts => None,
        Sampler::Metropolis => Some(message![
            "A random walk needs at least three steps for each dimension to make one \
                effective draw. ",
            Setting::Sampler.to("nuts"),
            " needs far fewer."
        ]),
        Sampler::Hmc | Sampler::Riemannian => Some(message![
            "One length of trajectory may not suit the whole posterior. Try other ",
            Setting::Steps,
            ", or ",
            Setting::Sampler.to("nuts"),
            ", which chooses the length each time and refines steps that are too long."
        ]),
    }
}

fn parameters<'e>(diagnosed: &'e Diagnosed) -> impl Iterator<Item = &'e Row> {
    diagnosed.rows.iter().filter(|row| row.is_parameter && !row.fixed)
}

/// Tells separate modes, where each chain is steady in its own place, from drift, where none is.
/// Samplers other than NUTS may just be slow, so their drift counts only if it goes absurdly far.
fn disagreement(diagnosed: &Diagnosed, sampler: Sampler) -> Result<Vec<String>, Error> {
    let mut rows: Vec<&Row> =
        parameters(diagnosed).filter(|row| row.statistics.rhat > DISAGREEING).collect();
    rows.sort_by(|a, b| b.statistics.rhat.total_cmp(&a.statistics.rhat));
    let mut summariser = Summariser::new(&[0.05, 0.5, 0.95]);
    let (mut modes, mut drifting) = (None, Vec::new());
    for row in rows.into_iter().take(EXAMINED) {
        let each: Vec<_> =
            diagnosed.draws.of(row)?.iter().map(|draws| summariser.summarise(&[draws])).collect();
        let steady = each.iter().filter(|chain| chain.rhat < STEADY).count();
        if 2 * steady > each.len() {
            let ranges = each
                .iter()
                .zip(diagnosed.draws.chains())
                .map(|(one, chain)| (&one.quantiles[..], chain));
            modes = modes.or_else(|| separate_modes(&row.name, ranges.collect()));
        } else if row.statistics.ess_bulk < 5.0 * each.len() as f64
            && diagnosed.draws.length() >= 100
            && (sampler == Sampler::Nuts || row.statistics.sd > ABSURD)
        {
            drifting.push(row);
        }
    }
    let drift = drifting.first().map(|worst| {
        let names: Vec<String> = drifting.iter().map(|row| row.name.clone()).collect();
        let [low, high] = [0, 2].map(|at| rough(worst.statistics.quantiles[at]));
        format!(
            "The chains drift without settling in {}: {} ranges from {low} to {high}. If that is \
             implausible, the posterior may be improper, and needs a proper prior there.",
            listed(&names),
            worst.name
        )
    });
    Ok(modes.into_iter().chain(drift).collect())
}

/// Groups chains whose central ranges overlap. Each comes as its 5%, 50% and 95% quantiles and its number.
fn separate_modes(name: &str, mut ranges: Vec<(&[f64], usize)>) -> Option<String> {
    ranges.sort_by(|a, b| a.0[1].total_cmp(&b.0[1]));
    let place = |group: &[(&[f64], usize)]| {
        let mut numbers: Vec<usize> = group.iter().map(|chain| chain.1).collect();
        numbers.sort_unstable();
        Some(format!("near {} in {}", rough(group[group.len() / 2].0[1]), chains(numbers)?))
    };
    let places: Vec<String> =
        ranges.chunk_by(|low, high| low.0[2] >= high.0[0]).filter_map(place).collect();
    (places.len() > 1).then(|| {
        format!(
            "The chains are in separate modes: {name} is {}. More draws will not help. If the modes \
             mirror each other, add an ordering or a sign constraint; otherwise, a prior that chooses.",
            places.join(", but ")
        )
    })
}

/// Names the parameters that were far out in a tail where trajectories diverged.
fn divergences(diagnosed: &Diagnosed, outcome: Option<&Outcome>) -> Message {
    let place = |row: &Row| {
        let (at, quantiles) =
            (*outcome?.divergent_at.get(&row.numbered)?, &row.statistics.quantiles);
        let (side, edge) =
            if at < quantiles[1] { ("low", quantiles[0]) } else { ("high", quantiles[2]) };
        let distance = (at - quantiles[1]) / (edge - quantiles[1]);
        (distance > 1.0)
            .then(|| (distance, format!("{} is {side} (about {})", row.name, rough(at))))
    };
    let mut places: Vec<(f64, String)> = parameters(diagnosed).filter_map(place).collect();
    places.sort_by(|a, b| b.0.total_cmp(&a.0));
    let places: Vec<String> = places.into_iter().map(|place| place.1).collect();
    if places.is_empty() {
        message![
            "No one place stands out for the divergences. Try ",
            Setting::TargetAccept.to("0.95"),
            "."
        ]
    } else {
        message![
            format!(
                "The divergences gather where {}. If the model rejects points there, declare \
                that bound on the parameter; otherwise try a prior that keeps away from there, \
                or ",
                listed(&places)
            ),
            Setting::TargetAccept.to("0.95"),
            "."
        ]
    }
}

/// Names the parameter that moves most with the energy, which is the one that the momenta cannot shift.
fn energy(diagnosed: &Diagnosed) -> Result<Option<String>, Error> {
    let energies = diagnosed.draws.statistic("energy__")?.concat();
    let mean = energies.iter().sum::<f64>() / energies.len() as f64;
    let mut closest = (0.0, None);
    for row in parameters(diagnosed) {
        let (draws, median) = (diagnosed.draws.of(row)?.concat(), row.statistics.quantiles[1]);
        let tie = draws
            .iter()
            .zip(&energies)
            .map(|(x, energy)| (x - median).signum() * (energy - mean))
            .sum::<f64>();
        if tie.abs() > closest.0 {
            closest = (tie.abs(), Some(&row.name));
        }
    }
    Ok(closest
        .1
        .map(|name| format!("The energy moves most with {name}. Try a narrower prior on it.")))
}

/// How many draws would bring the least effective sample size to a safe level.
fn more_draws(diagnosed: &Diagnosed) -> Option<Message> {
    let ess = Row::least_ess;
    let slowest = diagnosed
        .rows
        .iter()
        .filter(|row| ess(row) > 0.0)
        .min_by(|a, b| ess(a).total_cmp(&ess(b)))?;
    let times = (600.0 / ess(slowest)).ceil().max(2.0) as usize;
    Some(message![
        format!("{} mixes most slowly. Try {} times as many ", slowest.name, grouped(times)),
        Setting::Draws,
        "."
    ])
}
