//! Warmup.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::driver::{Outcome, Team};
use crate::error::Halt;
use crate::vector::{mean, variance};
use crate::{Metric, MetricChoice, Purpose};

/// What warmup settled on. Every kept draw comes from the one kernel that this fixes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Adaptation {
    /// How many warmup transitions each chain made.
    pub warmup: usize,
    /// The leapfrog step size.
    pub step_size: f64,
    /// The metric.
    pub metric: Metric,
}

pub(crate) fn run(team: &mut Team) -> Outcome<Adaptation> {
    let settings = team.settings;
    team.each(start)?;
    let dimension = team.chains[0].point.position.len();
    let warmup = if dimension == 0 { 0 } else { settings.warmup.unwrap_or(500) };
    let mut metric = Metric::diagonal(vec![1.0; dimension]);
    let mut step_size = settings.step_size.unwrap_or(0.1);
    let target = settings.target_accept.unwrap_or(0.8);
    for window in 0..10 {
        let length = (window + 1) * warmup / 10 - window * warmup / 10;
        let windows = team.each(|_, chain| {
            let (mut log_step, mut points) = (step_size.ln(), Vec::new());
            for done in 0..length {
                let statistics = chain.advance(&metric, log_step.exp(), true, warmup)?;
                log_step += 2.0 * (statistics.accept_stat - target) / (1.0 + done as f64).sqrt();
                points.push(chain.point.clone());
            }
            Ok((log_step, points))
        })?;
        step_size = mean(&windows.iter().map(|w| w.0).collect::<Vec<_>>()).exp();
        if window < 8 && settings.metric != MetricChoice::Unit {
            let scale = |i: usize| {
                let points = windows.iter().flat_map(|w| &w.1);
                let (x, g): (Vec<_>, Vec<_>) =
                    points.map(|p| (p.position[i], p.gradient[i])).unzip();
                Some((variance(&x) / variance(&g)).powf(0.25))
                    .filter(|s| s.is_normal())
                    .unwrap_or(1.0)
            };
            metric = Metric::diagonal((0..dimension).map(scale).collect());
        }
    }
    Ok(Adaptation { warmup, step_size, metric })
}

fn start(index: usize, chain: &mut Chain) -> Result<(), Halt> {
    let init = &chain.settings.init;
    let given = init.points.get(index).or(init.points.first());
    let mut rng = chain.stream(Purpose::Start);
    for _ in 0..100 {
        for (i, x) in chain.point.position.iter_mut().enumerate() {
            *x = given
                .and_then(|point| point[i])
                .unwrap_or_else(|| init.radius * rng.random_range(-1.0..1.0));
        }
        chain.density.evaluate(&mut chain.point)?;
        if chain.point.is_finite() {
            return Ok(());
        }
    }
    Err(Halt::NoStart { attempts: 100 })
}
