//! Finding a starting point, and improving it.

use rand::RngExt;

use super::stranded;
use crate::chain::Chain;
use crate::climb::Climb;
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::{Purpose, stream};

const ATTEMPTS: usize = 100;
const MOST_CLIMBING_STEPS: usize = 60;
/// The extra starts that a scouting chain tries.
const SCOUTS: usize = 6;

/// The coordinates that the caller gave for this chain, if any.
pub(super) fn given<'a>(chain: &Chain<'a>) -> Option<&'a [Option<f64>]> {
    let points = &chain.settings.init.points;
    let point = points.get(chain.report.chain - chain.settings.first_chain).or(points.first())?;
    point.iter().any(Option::is_some).then_some(point)
}

/// A point of the target with a finite log density and gradient.
pub(super) fn find(chain: &mut Chain) -> Result<Point, Halt> {
    let (settings, number, given) = (chain.settings, chain.report.chain, given(chain));
    // Chains 1 and 2, 3 and 4 and so on start opposite each other. Each start is still uniform, but
    // together they seldom all fall to one side, where R-hat could not see a second mode.
    let mut rng = stream(settings.seed, number.div_ceil(2), 0, Purpose::Start);
    let radius = if number % 2 == 0 { -settings.init.radius } else { settings.init.radius };
    let is_fixed = radius == 0.0 || chain.point.position.is_empty();
    let attempts =
        if is_fixed || given.is_some_and(|point| !point.contains(&None)) { 1 } else { ATTEMPTS };
    let mut point = chain.point.clone();
    for attempt in 0..attempts {
        // Where wide starts overflow or leave the support, narrower ones may not.
        let radius = radius * 0.9f64.powi(attempt.saturating_sub(ATTEMPTS / 2) as i32);
        for (i, x) in point.position.iter_mut().enumerate() {
            *x = given
                .and_then(|point| point[i])
                .unwrap_or_else(|| radius * rng.random_range(-1.0..1.0) + 0.0);
        }
        chain.density.evaluate_declared(&mut point)?;
        if point.is_finite() {
            return Ok(point);
        }
    }
    Err(Halt::NoStart { attempts })
}

/// Improves the chain's random start.
///
/// A local mode can catch most starts, and if it caught every chain nothing would show. So every
/// second chain also climbs from other starts, and moves to one that ends far higher. The others keep
/// their own, since a lower mode may be wider and hold as much mass.
pub(super) fn improve(chain: &mut Chain, start: &Point) -> Result<(), Halt> {
    // Read as the sampler's coordinates, a random start puts each element within reach of its prior.
    let mut own = start.clone();
    chain.density.evaluate(&mut own)?;
    if own.is_finite() {
        chain.point = own;
    }
    climb(&mut chain.density, &mut chain.point)?;
    let (settings, number) = (chain.settings, chain.report.chain);
    if settings.init.radius == 0.0 || (number % 2 == 1 && settings.chains > 1) {
        return Ok(());
    }
    let mut rng = stream(settings.seed, number, 1, Purpose::Start);
    for _ in 0..SCOUTS {
        let mut scout = chain.point.clone();
        scout.position.fill_with(|| settings.init.radius * rng.random_range(-1.0..1.0));
        chain.density.evaluate(&mut scout)?;
        if scout.is_finite() {
            climb(&mut chain.density, &mut scout)?;
            if scout.log_density > chain.point.log_density + stranded::margin(scout.position.len())
            {
                chain.point = scout;
            }
        }
    }
    Ok(())
}

/// Climbs for as long as each step gains much. It stops well short of the mode, which may
/// be the neck of a funnel, and leaves the chains dispersed wherever the density is flat.
fn climb(density: &mut Density, point: &mut Point) -> Result<(), Halt> {
    let small_gain = 1.0 + 0.25 * point.position.len() as f64;
    let (mut climb, mut small_gains) = (Climb::rough(), 0);
    for _ in 0..MOST_CLIMBING_STEPS {
        let Some(next) = climb.step(density, point)? else { break };
        small_gains =
            if next.log_density - point.log_density < small_gain { small_gains + 1 } else { 0 };
        *point = next;
        if small_gains == 2 {
            break;
        }
    }
    Ok(())
}
