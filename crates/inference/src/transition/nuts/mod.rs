//! Multinomial NUTS (Betancourt, arXiv:1701.02434) over steps that refine themselves.

mod refinement;
mod turning;

use std::mem::swap;

use rand::RngExt;

use super::leapfrog::{Leapfrog, Phase};
use super::{Context, DIVERGENCE, Kernel, Trail, Transition, Tuning};
use crate::density::Point;
use crate::error::Halt;
use crate::random::Stream;
use crate::sink::Statistics;
use refinement::{Refiner, Step};
use turning::Turning;

/// A trajectory may hold this many times the leapfrog steps of an unrefined one at the depth limit.
const REFINEMENT_ALLOWANCE: u64 = 16;

/// The buffers of a trajectory, allocated once.
pub(crate) struct Nuts {
    scratch: Vec<f64>,
    tree: Tree,
}

struct Tree {
    ends: [Phase; 2],
    /// The point drawn from the newest subtree.
    candidate: Point,
    turning: Turning,
    refiner: Refiner,
}

/// Running totals over a trajectory.
#[derive(Default)]
struct Tally {
    start_energy: f64,
    steps: u32,
    acceptance: f64,
    plain_acceptance: f64,
    /// The leapfrog steps that make up the trajectory, without failed attempts and checks.
    length: u64,
    refined: bool,
    irreversible: bool,
    divergent: bool,
    cut_off: bool,
}

/// The total weight of a subtree, and the energy of the point drawn from it.
struct Subtree {
    weight: f64,
    energy: f64,
}

impl Nuts {
    pub fn new(dimension: usize, max_depth: u32) -> Self {
        let tree = Tree {
            ends: [Phase::new(dimension), Phase::new(dimension)],
            candidate: Point::new(dimension),
            turning: Turning::new(dimension, max_depth),
            refiner: Refiner::new(dimension),
        };
        Nuts { scratch: vec![0.0; dimension], tree }
    }

    /// Plants a bias, which the invariance tests must detect.
    #[cfg(test)]
    pub fn without_reversibility_check(mut self) -> Self {
        self.tree.refiner.skip_reversibility_check = true;
        self
    }
}

impl Kernel for Nuts {
    fn transition(&mut self, context: Context) -> Result<Transition, Halt> {
        let Context { density, tuning, point, rng, trail } = context;
        let mut leapfrog = Leapfrog::new(density, tuning.metric, &mut self.scratch);
        let tree = &mut self.tree;
        let [back, front] = &mut tree.ends;
        leapfrog.launch(point, back, rng);
        front.copy_from(back);
        tree.turning.start(&back.momentum);
        let mut tally = Tally { start_energy: back.energy, ..Tally::default() };
        let (mut weight, mut energy, mut depth) = (1.0, back.energy, 0);
        loop {
            let side = usize::from(rng.random::<bool>());
            let Some(subtree) =
                tree.extend(&mut leapfrog, tuning, (side, depth), &mut tally, rng, trail)?
            else {
                break;
            };
            // Favouring the new half over the old moves further, and is still in balance.
            if rng.random::<f64>() * weight < subtree.weight {
                swap(point, &mut tree.candidate);
                energy = subtree.energy;
            }
            weight += subtree.weight;
            let turned = tree.turning.join(depth, side);
            depth += 1;
            tally.cut_off =
                !turned && (depth == tuning.max_depth || tally.length > tuning.longest());
            if turned || tally.cut_off {
                break;
            }
        }
        let statistics = Statistics {
            log_density: point.log_density,
            accept_stat: tally.acceptance / f64::from(tally.steps),
            step_size: tuning.step_size,
            tree_depth: depth,
            n_leapfrog: leapfrog.steps,
            divergent: tally.divergent,
            energy,
        };
        let plain_acceptance = tally.plain_acceptance / f64::from(tally.steps);
        let Tally { refined, irreversible, cut_off, .. } = tally;
        let unsolved = false;
        Ok(Transition { statistics, plain_acceptance, refined, irreversible, cut_off, unsolved })
    }

    fn probe(&mut self, Context { density, tuning, point, rng, .. }: Context) -> Result<f64, Halt> {
        let mut leapfrog = Leapfrog::new(density, tuning.metric, &mut self.scratch);
        let [from, to] = &mut self.tree.ends;
        leapfrog.launch(point, from, rng);
        leapfrog.step(from, tuning.step_size, to)?;
        Ok((to.energy - from.energy).abs())
    }

    fn last_sound_point(&self) -> &Point {
        self.tree.refiner.previous()
    }
}

impl Tuning<'_> {
    /// The most leapfrog steps between the ends of a tree. Like the U-turn test, this limit holds for
    /// every subtree alike, whichever of its points the trajectory started from.
    fn longest(&self) -> u64 {
        REFINEMENT_ALLOWANCE << self.max_depth
    }
}

impl Tree {
    /// Adds `2^height` points to one side and draws a candidate from them, unless they must be discarded.
    fn extend(
        &mut self,
        leapfrog: &mut Leapfrog,
        tuning: Tuning,
        (side, height): (usize, u32),
        tally: &mut Tally,
        rng: &mut Stream,
        trail: &mut Trail,
    ) -> Result<Option<Subtree>, Halt> {
        let step = if side == 1 { tuning.step_size } else { -tuning.step_size };
        let end = &mut self.ends[side];
        let mut subtree = Subtree { weight: 0.0, energy: tally.start_energy };
        let mut inner_length = 0;
        for leaf in 0..1u32 << height {
            let outcome = if tuning.refine {
                self.refiner.refined(leapfrog, end, step)?
            } else {
                self.refiner.plain(leapfrog, end, step)?
            };
            tally.steps += 1;
            tally.refined |= outcome != Step::Taken { level: 0 };
            tally.irreversible = outcome == Step::Irreversible;
            let error = end.energy - tally.start_energy;
            tally.divergent = outcome == Step::Blocked || error > DIVERGENCE;
            let (Step::Taken { level }, false) = (outcome, tally.divergent) else {
                if tally.divergent {
                    // A blocked step leaves the end where it was, though its first parts may be sound.
                    let (last_sound_point, is_blocked) =
                        (self.refiner.previous(), outcome == Step::Blocked);
                    if is_blocked && last_sound_point.position != end.point.position {
                        trail.visit(side == 1, last_sound_point);
                    }
                    trail.diverge(side == 1);
                    if !is_blocked {
                        trail.visit(side == 1, &end.point);
                    }
                }
                return Ok(None);
            };
            trail.visit(side == 1, &end.point);

            // The cap keeps the sums finite. Only a chain far from any mass loses so much energy.
            let weight = (-error).min(600.0).exp();
            tally.acceptance += weight.min(1.0);
            tally.plain_acceptance += if level == 0 { weight.min(1.0) } else { 0.0 };
            subtree.weight += weight;
            if leaf == 0 || rng.random::<f64>() * subtree.weight < weight {
                self.candidate.copy_from(&end.point);
                subtree.energy = end.energy;
            }
            tally.length += 1 << level;
            inner_length += u64::from(leaf > 0) << level;
            tally.cut_off = inner_length > tuning.longest();
            if tally.cut_off || self.turning.add_leaf(leaf, &end.momentum) {
                return Ok(None);
            }
        }
        Ok(Some(subtree))
    }
}
