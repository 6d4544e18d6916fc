//! Starting points: the caller's, and the random ones of the search.

use rand::RngExt;

use crate::chain::Chain;
use crate::constants::{ATTEMPTS, WIDEST_START};
use crate::density::{Density, Point};
use crate::error::Halt;
use crate::random::{Purpose, Stream, stream};

/// The coordinates that the caller gave for this chain, if any.
fn given<'a>(chain: &Chain<'a>) -> Option<&'a [Option<f64>]> {
    let points = &chain.settings.init.points;
    let point = points.get(chain.report.chain - chain.settings.first_chain).or(points.first())?;
    point.iter().any(Option::is_some).then_some(point)
}

/// Whether the caller said where this chain starts.
pub(super) fn is_given(chain: &Chain) -> bool {
    chain.settings.init.radius == 0.0 || given(chain).is_some()
}

/// A point of the box, with the caller's coordinates, that has a finite log density and gradient.
pub(crate) fn in_the_box(chain: &mut Chain) -> Result<Point, Halt> {
    let (settings, number, given) = (chain.settings, chain.report.chain, given(chain));
    // Chains 1 and 2, 3 and 4 and so on start opposite each other. Each start is still uniform, but
    // together they seldom all fall to one side.
    let mut rng = stream(settings.seed, number.div_ceil(2), 0, Purpose::Start);
    let radius = if number % 2 == 0 { -settings.init.radius } else { settings.init.radius };
    let is_fixed = radius == 0.0
        || chain.point.position.is_empty()
        || given.is_some_and(|point| !point.contains(&None));
    let attempts = if is_fixed { 1 } else { ATTEMPTS[1] };
    let mut point = chain.point.clone();
    for attempt in 0..attempts {
        // Where wide starts overflow or leave the support, narrower ones may not.
        let radius = radius * 0.9f64.powi(attempt.saturating_sub(attempts / 2) as i32);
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

/// The search's start with this number, unless several attempts at it are rejected. The four kinds take
/// turns.
pub(super) fn random(
    density: &mut Density,
    number: usize,
    radius: f64,
    rng: &mut Stream,
) -> Result<Option<Point>, Halt> {
    // Successive multiples of the golden ratio cover the range of scales evenly, however many there are.
    let mut share = ((number / 4 + 1) as f64 * 0.618_033_988_749_895).fract();
    for _ in 0..ATTEMPTS[0] {
        let (log_scale, is_shifted, has_prior) = match number % 4 {
            0 => (0.0, false, false),
            1 => (0.0, true, true),
            2 => (0.25 * WIDEST_START * share * share, true, false),
            _ => (WIDEST_START * share, true, true),
        };
        // In many dimensions all points of a box are alike, and none has coordinates that agree, as those
        // of a vector of like effects do. So in most starts they are spread about a shared shift.
        let (shift, spread) = match is_shifted {
            true => (rng.random_range(-1.0..1.0), rng.random::<f64>().powi(2)),
            false => (0.0, 1.0),
        };
        let coordinate = |i| {
            let is_logarithmic = density.target.is_logarithmic(i);
            let scale = if is_logarithmic { radius + log_scale } else { radius * log_scale.exp() };
            // Some coordinates start very near zero, where a prior may have a spike.
            let is_small = number % 8 == 4 && !is_logarithmic && rng.random();
            let scale = if is_small { 1e-4 * scale } else { scale };
            let own = rng.random_range(-1.0..1.0);
            scale * if is_logarithmic { own } else { shift + spread * own }
        };
        let mut position: Vec<f64> = (0..density.target.dimension()).map(coordinate).collect();
        if has_prior {
            density.target.draw_from_prior(rng.random(), &mut position);
        }
        let point = density.point_at(position)?;
        if point.is_finite() {
            return Ok(Some(point));
        }
        share *= 0.7;
    }
    Ok(None)
}
