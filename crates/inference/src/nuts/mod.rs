//! Multinomial NUTS (Betancourt, arXiv:1701.02434).

mod turning;

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::density::{Density, Point};
use crate::error::Halt;
use crate::vector::{add_scaled, dot};
use crate::{Metric, Statistics, Stream};
use turning::Turning;

const DIVERGENCE: f64 = 1000.0;

#[derive(Clone)]
struct Phase {
    point: Point,
    momentum: Vec<f64>,
    force: Vec<f64>,
}

pub(crate) struct Nuts {
    ends: [Phase; 2],
    candidate: Point,
    turning: Turning,
    max_depth: u32,
}

impl Nuts {
    pub fn new(dimension: usize, max_depth: u32) -> Self {
        let zeros = vec![0.0; dimension];
        let end = Phase { point: Point::new(dimension), momentum: zeros.clone(), force: zeros };
        let turning = Turning::new(dimension, max_depth);
        Nuts { ends: [end.clone(), end], candidate: Point::new(dimension), turning, max_depth }
    }

    pub fn transition(
        &mut self,
        density: &mut Density,
        metric: &Metric,
        step_size: f64,
        point: &mut Point,
        rng: &mut Stream,
    ) -> Result<Statistics, Halt> {
        let [back, front] = &mut self.ends;
        back.point.copy_from(point);
        front.point.copy_from(point);
        back.momentum.fill_with(|| rng.sample(StandardNormal));
        front.momentum.copy_from_slice(&back.momentum);
        metric.whiten(&point.gradient, &mut back.force);
        front.force.copy_from_slice(&back.force);
        self.turning.start(&back.momentum);
        let start = 0.5 * dot(&back.momentum, &back.momentum) - point.log_density;
        let mut stats = Statistics { step_size, energy: start, ..Statistics::default() };
        let mut total = 1.0;
        'doubling: while stats.tree_depth < self.max_depth {
            let side = usize::from(rng.random::<bool>());
            let step = if side == 1 { step_size } else { -step_size };
            let end = &mut self.ends[side];
            let (mut weight, mut chosen_energy) = (0.0, start);
            for leaf in 0..1u32 << stats.tree_depth {
                add_scaled(&mut end.momentum, 0.5 * step, &end.force);
                metric.drift(&mut end.point.position, step, &end.momentum);
                density.evaluate(&mut end.point)?;
                metric.whiten(&end.point.gradient, &mut end.force);
                add_scaled(&mut end.momentum, 0.5 * step, &end.force);
                stats.n_leapfrog += 1;
                let energy = 0.5 * dot(&end.momentum, &end.momentum) - end.point.log_density;
                if energy.is_nan() || energy - start > DIVERGENCE {
                    stats.divergent = true;
                    break 'doubling;
                }
                let leaf_weight = (start - energy).min(600.0).exp();
                stats.accept_stat += leaf_weight.min(1.0);
                weight += leaf_weight;
                if rng.random::<f64>() * weight < leaf_weight {
                    self.candidate.copy_from(&end.point);
                    chosen_energy = energy;
                }
                if self.turning.add_leaf(leaf, &end.momentum) {
                    break 'doubling;
                }
            }
            if rng.random::<f64>() * total < weight {
                std::mem::swap(point, &mut self.candidate);
                stats.energy = chosen_energy;
            }
            total += weight;
            stats.tree_depth += 1;
            if self.turning.join(stats.tree_depth - 1, side) {
                break;
            }
        }
        stats.accept_stat /= stats.n_leapfrog as f64;
        stats.log_density = point.log_density;
        Ok(stats)
    }
}
