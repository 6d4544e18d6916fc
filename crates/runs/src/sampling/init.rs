//! Starting points.

use hmcc_common::error::Error;
use hmcc_compiler::{Data, Model, Role};
use hmcc_inference::{Init, Purpose, Settings, Stream, Target, stream};
use rand::RngExt;

use super::target::ModelTarget;

const ATTEMPTS: usize = 100;

fn random_point(model: &Model, radius: f64, rng: &mut Stream) -> Vec<f64> {
    (0..model.dimension()).map(|_| radius * rng.random_range(-1.0..1.0)).collect()
}

/// Refuses initial values that would have no effect.
pub(crate) fn require_parameter(model: &Model, values: &Data) -> Result<(), Error> {
    let parameters = model.variables().iter().filter(|one| one.role == Role::Parameter);
    let parameters = parameters.filter(|one| !one.is_summed());
    let names: Vec<&str> = parameters.map(|one| one.name.as_str()).collect();
    if names.iter().any(|name| values.contains(name)) {
        return Ok(());
    }
    let names = names.join(", ");
    Err(Error::setting(format!("the initial values name none of the parameters ({names})")))
}

/// The first random point that has a finite log density and gradient, with that log density.
pub fn try_gradient(model: &Model) -> Result<(Vec<f64>, f64), Error> {
    start(
        ModelTarget::new(model),
        None,
        Init::default().radius,
        &mut stream(0, 0, 0, Purpose::Start),
    )
}

/// A starting point with a finite log density and gradient, for a seed and a chain's number. The
/// parameters that `values` names are at those values, and the other coordinates within `radius` of zero.
pub fn random_start(
    model: &Model,
    values: Option<&Data>,
    radius: f64,
    (seed, chain): (u64, usize),
) -> Result<Vec<f64>, Error> {
    if !(0.0..f64::INFINITY).contains(&radius) {
        return Err(Error::setting("the initial radius must be finite and not negative"));
    }
    let rng = &mut stream(seed, chain, 0, Purpose::Start);
    Ok(start(ModelTarget::new(model), values, radius, rng)?.0)
}

/// The same with its log density, and with the parameters that `values` names at those values.
pub(crate) fn start(
    mut target: ModelTarget,
    values: Option<&Data>,
    radius: f64,
    rng: &mut Stream,
) -> Result<(Vec<f64>, f64), Error> {
    let model = &target.model().clone();
    let mut gradient = vec![0.0; model.dimension()];
    for attempt in 0..ATTEMPTS {
        // Where wide starts overflow or leave the support, narrower ones may not.
        let radius = radius * 0.9f64.powi(attempt.saturating_sub(ATTEMPTS / 2) as i32);
        let mut point = random_point(model, radius, rng);
        if let Some(values) = values {
            let given = initial_point(model, values, radius, rng)?;
            point.iter_mut().zip(given).for_each(|(x, given)| *x = given.unwrap_or(*x));
        }
        let value = target.log_density(&point, &mut gradient).map_err(super::own_error)?;
        if value.is_finite() && gradient.iter().all(|x| x.is_finite()) {
            return Ok((point, value));
        }
    }
    Err(target.no_start(ATTEMPTS))
}

/// Each chain's starting coordinates, from one set of values or from one for each.
pub fn initial_points(
    model: &Model,
    init: &[Data],
    settings: &Settings,
) -> Result<Vec<Vec<Option<f64>>>, Error> {
    if init.len() != 1 && init.len() != settings.chains {
        let (sets, chains) = (init.len(), settings.chains);
        let why = format!(
            "{sets} sets of initial values do not fit {chains} chains; give one, or one for each"
        );
        return Err(Error::setting(why));
    }
    init.iter().try_for_each(|values| require_parameter(model, values))?;
    let chains = (settings.first_chain..).zip(init.iter().cycle()).take(settings.chains);
    let point = |(chain, values)| {
        // The sampler's own search uses iteration 0.
        let mut rng = stream(settings.seed, chain, usize::MAX, Purpose::Start);
        initial_point(model, values, settings.init.radius, &mut rng)
    };
    chains.map(point).collect()
}

/// The coordinates of the parameters that `values` names, and `None` for those left to the sampler.
///
/// A given parameter may have a bound that depends on one that is not given. Its coordinates then
/// mean the given value only beside one value of the other, so that is drawn here and fixed.
fn initial_point(
    model: &Model,
    values: &Data,
    radius: f64,
    rng: &mut Stream,
) -> Result<Vec<Option<f64>>, Error> {
    let mut attempt = |radius| {
        let mut point = random_point(model, radius, rng);
        model.unconstrain(values, &mut point).map(|()| point)
    };
    let point = (1..ATTEMPTS).fold(attempt(radius), |last, _| last.or_else(|_| attempt(radius)));
    let point = point.map_err(Error::Init)?;
    let other = attempt(Init::default().radius).ok();
    let mut given = vec![None; point.len()];
    for variable in model.variables().iter().filter(|variable| values.contains(&variable.name)) {
        let own = variable.coordinates.clone();
        let alone = other.as_ref().is_some_and(|other| other[own.clone()] == point[own.clone()]);
        for at in if alone { own } else { 0..own.end } {
            given[at] = Some(point[at]);
        }
    }
    Ok(given)
}
