//! One draw from a recipe whose arguments are known numbers.

use hmcc_autodiff::Real;
use rand::RngExt;
use rand::distr::Open01;

use super::recipe::Component;
use crate::stop::{Result, Stop};
use crate::trace::{Tracer, Truncated, draw};
use crate::types::Type;
use crate::value::Value;

/// How often a draw may fall outside a truncation before the distribution function is inverted.
const ATTEMPTS: usize = 20;
/// How often a draw may be zero where it must not be.
const MOST_ZEROS: usize = 100_000;

fn number(x: Real) -> f64 {
    x.known().unwrap_or(f64::NAN)
}

fn uniform(tracer: &mut Tracer) -> f64 {
    number(draw(tracer.next_stream(), &[], |rng, _| rng.sample(Open01)))
}

/// Picks a component with probability in proportion to its weight, by the Gumbel trick.
pub fn choose<'c>(
    tracer: &mut Tracer,
    all: &'c [Component],
    value: &mut impl FnMut(Real) -> Real,
) -> &'c Component {
    if let [only] = all {
        return only;
    }
    let scored =
        all.iter().map(|one| (number(value(one.log_weight)) - (-uniform(tracer).ln()).ln(), one));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(&all[0], |(_, one)| one)
}

/// Draws an outcome of `size` numbers.
pub fn sample(tracer: &mut Tracer, component: &Component, size: usize) -> Result<Value> {
    for _ in 0..MOST_ZEROS {
        let drawn = truncated(tracer, component, size)?;
        if !component.nonzero || number(drawn.real()) != 0.0 {
            return Ok(drawn);
        }
    }
    Err(Stop::reject("this distribution gives next to nothing but zeros"))
}

fn truncated(tracer: &mut Tracer, component: &Component, size: usize) -> Result<Value> {
    let &Component { generator, ref arguments, span, .. } = component;
    if !number(component.log_weight).is_finite() {
        return Err(Stop::reject("the weights of this mixture are not finite"));
    }
    for _ in 0..ATTEMPTS {
        let drawn = tracer.apply(generator, arguments, &Type::Real, span)?;
        if drawn.reals().len() != size {
            return Err(Stop::fault("the generator's draw does not have the size of the outcome"));
        }
        let Some(Truncated { lower, upper, .. }) = &component.truncation else { return Ok(drawn) };
        let y = number(drawn.real());
        if lower.iter().all(|low| number(low.real()) <= y)
            && upper.iter().all(|high| y <= number(high.real()))
        {
            return Ok(drawn);
        }
    }
    invert(tracer, component).map(Value::from)
}

/// Draws from a truncated distribution by bisection, however little mass lies between its bounds.
fn invert(tracer: &mut Tracer, component: &Component) -> Result<f64> {
    let truncation = component.truncation.as_ref().expect("only truncation rejects a draw");
    let chance = uniform(tracer).ln();
    let scalar = |y: f64| if truncation.discrete { Value::Int(y as i32) } else { y.into() };
    let end = |bound: &Option<Value>| bound.as_ref().map(|bound| number(bound.real()));
    let (lower, upper) = (end(&truncation.lower), end(&truncation.upper));
    let mut log_mass = |lower: Option<f64>, upper: Option<f64>| {
        let part =
            Truncated { lower: lower.map(scalar), upper: upper.map(scalar), ..truncation.clone() };
        let arguments =
            [&[scalar(lower.or(upper).unwrap_or_default())], &component.arguments[..]].concat();
        tracer
            .log_masses(&part, &arguments, component.span)
            .map(|masses| masses.first().map_or(f64::NAN, |&x| number(x)))
    };
    let wanted = chance + log_mass(lower, upper)?;
    if !wanted.is_finite() {
        return Err(Stop::reject("the truncation leaves no probability to draw from"));
    }
    // The draw is the last point from which the wanted mass reaches to the upper bound, or, with
    // no lower bound, the first up to which it lies. A user's family may have only that one CDF.
    let (start, sign) = lower.map_or((upper.unwrap_or_default(), -1.0), |lower| (lower, 1.0));
    let mut is_short_of_draw = |distance: f64| {
        let y = start + sign * distance;
        let mass = if lower.is_some() { log_mass(Some(y), upper) } else { log_mass(None, Some(y)) };
        mass.is_ok_and(|mass| mass >= wanted)
    };
    let farthest = if truncation.discrete { f64::from(i32::MAX) } else { f64::MAX / 4.0 };
    let (mut near, mut far) = (0.0, 1.0);
    while far < farthest && is_short_of_draw(far) {
        (near, far) = (far, 2.0 * far);
    }
    loop {
        let middle =
            if truncation.discrete { (0.5 * (near + far)).floor() } else { 0.5 * (near + far) };
        if middle <= near || far - near <= 1e-13 * far {
            return Ok(start + sign * near);
        }
        *(if is_short_of_draw(middle) { &mut near } else { &mut far }) = middle;
    }
}
