//! The fallback for chains that disagree: more rounds of warmup, which tune a [`Ladder`].
//!
//! After each round the reference takes the moments of all the chains' draws (Surjanovic et al.,
//! arXiv:2206.00080), and the rungs move so that every gap rejects as many swaps.

use std::mem::take;

use super::fisher;
use super::step_size::StepSize;
use super::window::{Window, moments};
use crate::adaptation::Adaptation;
use crate::chain::Chain;
use crate::chains::{Chains, Outcome};
use crate::constants::{HIGHEST_BARRIER, LADDER_ROUNDS, REFERENCE_WIDTH, RUNGS};
use crate::error::Halt;
use crate::tempering::{Ladder, Reference, Rung};
use crate::vector::mean;

/// What one chain saw in a round. The lists run over the rungs, and end with the chain itself.
struct Round {
    windows: Vec<Window>,
    step_sizes: Vec<StepSize>,
    /// For each gap, the mean chance that a swap is rejected.
    rejections: Vec<f64>,
    /// The share of the chain's own trajectories that ended at an irreversible step.
    irreversible: f64,
}

/// Goes on from an ordinary warmup, whose last draws are in `windows`. The ladder is kept if states travel along it.
pub(super) fn tune(
    chains: &mut Chains,
    plain: Adaptation,
    windows: &[Window],
) -> Outcome<Adaptation> {
    let rung = |number: usize| Rung {
        beta: (number as f64 / (RUNGS + 1) as f64).powi(3),
        step_size: plain.step_size,
        metric: plain.metric.clone(),
    };
    let mut ladder =
        Ladder { reference: reference(windows), rungs: (1..=RUNGS).map(rung).collect() };
    let mut own = rung(RUNGS + 1);
    let warmup = plain.warmup + LADDER_ROUNDS.iter().sum::<usize>();
    chains.all.iter_mut().for_each(|chain| chain.replicas = vec![chain.point.clone(); RUNGS]);
    let (mut barrier, mut irreversible) = (0.0, 0.0);
    for (number, length) in (1..).zip(LADDER_ROUNDS) {
        let mut rounds =
            chains.each(|chain| run(chain, ladder.clone(), own.clone(), length, warmup))?;
        let rejection = |gap| mean(&Vec::from_iter(rounds.iter().map(|one| one.rejections[gap])));
        let rejections = Vec::from_iter((0..=RUNGS).map(rejection));
        barrier = rejections.iter().sum();
        irreversible = mean(&Vec::from_iter(rounds.iter().map(|one| one.irreversible)));
        let is_last = number == LADDER_ROUNDS.len();
        let (betas, operations) =
            (even_betas(&ladder.betas(), &rejections), chains.all[0].density.target.operations());
        for (index, rung) in ladder.rungs.iter_mut().chain([&mut own]).enumerate() {
            rung.step_size = StepSize::pooled(rounds.iter().map(|one| one.step_sizes[index])).get();
            let windows =
                Vec::from_iter(rounds.iter_mut().map(|one| take(&mut one.windows[index])));
            if !is_last {
                let choice = chains.settings.metric;
                let metric = fisher::estimate(choice, &windows, &rung.metric, operations);
                (rung.beta, rung.metric) = (betas[index + 1], metric);
                if index == RUNGS {
                    ladder.reference = reference(&windows);
                }
            }
        }
    }
    if barrier > HIGHEST_BARRIER || !ladder.fits(chains.dimension()) {
        chains.all.iter_mut().for_each(|chain| chain.replicas.clear());
        return Ok(Adaptation { warmup, ..plain });
    }
    let (step_size, metric) = (StepSize::new(own.step_size).shortened(irreversible), own.metric);
    Ok(Adaptation { warmup, step_size, metric, usual_depth: None, ladder: Some(ladder), ..plain })
}

fn run(
    chain: &mut Chain,
    mut ladder: Ladder,
    mut own: Rung,
    length: usize,
    planned: usize,
) -> Result<Round, Halt> {
    let settings = chain.settings;
    let target = settings.acceptance_target(chain.point.position.len());
    let mut round = Round {
        windows: (0..=RUNGS).map(|_| Window::default()).collect(),
        step_sizes: ladder.rungs.iter().chain([&own]).map(|r| StepSize::new(r.step_size)).collect(),
        rejections: vec![0.0; RUNGS + 1],
        irreversible: 0.0,
    };
    for _ in 0..length {
        let (chances, mut moves) = ladder.advance(chain)?;
        moves.push(chain.transition(own.tuning(settings.max_depth), true)?);
        chain.record(&moves[RUNGS], true, planned)?;
        round.irreversible += f64::from(moves[RUNGS].irreversible) / length as f64;
        let states = chain.replicas.iter().chain([&chain.point]);
        for (index, (rung, state)) in
            ladder.rungs.iter_mut().chain([&mut own]).zip(states).enumerate()
        {
            round.rejections[index] += (1.0 - chances[index]) / length as f64;
            round.step_sizes[index].update(moves[index].plain_acceptance, target);
            rung.step_size = round.step_sizes[index].get();
            let mut tempered = state.clone();
            ladder.reference.temper(rung.beta, &mut tempered);
            round.windows[index].points.push(tempered.into());
        }
    }
    Ok(round)
}

fn reference(windows: &[Window]) -> Reference {
    let points = Vec::from_iter(windows.iter().flat_map(|window| &window.points));
    let (locations, squares) = moments(points.iter().map(|point| &point.position));
    let scale = |sum: &f64| (REFERENCE_WIDTH * (sum / points.len() as f64).sqrt()).max(1e-100);
    Reference { locations, scales: squares.iter().map(scale).collect() }
}

/// The powers that divide the sum of the gaps' rejection rates evenly, if it grows linearly within each gap.
fn even_betas(betas: &[f64], rejections: &[f64]) -> Vec<f64> {
    // A gap that rejects nothing still takes a little room, so that the powers stay apart.
    let rates = Vec::from_iter(rejections.iter().map(|rate| rate + 0.01));
    let share = rates.iter().sum::<f64>() / rates.len() as f64;
    let beta = |number: usize| {
        let mut left = number as f64 * share;
        for (gap, rate) in rates.iter().enumerate() {
            if left < *rate {
                return betas[gap] + (betas[gap + 1] - betas[gap]) * left / rate;
            }
            left -= rate;
        }
        1.0
    };
    (0..rates.len()).map(beta).chain([1.0]).collect()
}
