//! The normals that stand in for a model's posterior.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::words::{counted, grouped};
use hmcc_compiler::{Data, Model};
use hmcc_inference::approximate::{Ascent, Normal, pathfinder};
use hmcc_inference::{Init, Purpose, Target, stream};

use crate::parallel;
use crate::sampling::target::ModelTarget;
use crate::sampling::{self, init};
use crate::summary::finding::Finding;

const MAX_PATHS: usize = 1000;
/// A dense Hessian of this many coordinates takes 200 MB.
const MAX_LAPLACE_DIMENSIONS: usize = 5000;

/// Pathfinder's climbs.
#[derive(Clone, Debug)]
pub struct Paths {
    /// How many there are.
    pub count: usize,
    /// The number of the first, which keys its random streams.
    pub first: usize,
    /// The seed of those streams.
    pub seed: u64,
    /// Starting values of some or all parameters: no sets, one for all paths, or one for each.
    pub init: Vec<Data>,
    /// The other coordinates start between minus and plus this.
    pub radius: f64,
    /// How each climbs.
    pub ascent: Ascent,
    /// By how many draws each normal on the way is judged.
    pub elbo_draws: usize,
    /// The most threads to use. The result does not depend on it.
    pub threads: usize,
}

impl Default for Paths {
    fn default() -> Self {
        Self {
            count: 4,
            first: 1,
            seed: 0,
            init: Vec::new(),
            radius: Init::default().radius,
            ascent: Ascent::default(),
            elbo_draws: 25,
            threads: 1,
        }
    }
}

impl Paths {
    /// The best normal of each path that has one, with the path's number, and a finding if some have none.
    #[expect(clippy::type_complexity)]
    pub fn fit(
        &self,
        model: &Model,
        cancel: &AtomicBool,
    ) -> Result<(Vec<(usize, Normal)>, Vec<Finding>), Error> {
        require_coordinates(model)?;
        if !(1..=MAX_PATHS).contains(&self.count) {
            return Err(Error::setting(format!(
                "the number of paths must be from 1 to {MAX_PATHS}"
            )));
        }
        let climb = |path: usize| {
            let (number, values) = (self.first + path, self.init.get(path).or(self.init.first()));
            let start = init::random_start(model, values, self.radius, (self.seed, number))?;
            let target = &mut ModelTarget::new(model).with_cancel(cancel);
            let judging = (self.elbo_draws, &stream(self.seed, number, 0, Purpose::Proposal));
            let fitted = pathfinder(target, &start, self.ascent, judging, cancel);
            Ok::<_, Error>(fitted.map_err(sampling::stopped)?.map(|fitted| (number, fitted.normal)))
        };
        let normals: Vec<_> =
            parallel::each(self.threads, self.count, climb)?.into_iter().flatten().collect();
        if normals.is_empty() {
            let why = "Pathfinder found no normal: the density curves down along no step of its paths. \
                It may be improper, or they may have started at its mode";
            return Err(Error::Fatal { excerpt: why.to_owned() });
        }
        let failed = (normals.len() < self.count).then(|| {
            let (failed, all) = (self.count - normals.len(), counted(self.count, "path"));
            Finding::caution(format!("On {failed} of {all} no normal could be fitted."))
        });
        Ok((normals, failed.into_iter().collect()))
    }
}

/// The Laplace approximation at a `mode` of the unconstrained coordinates, and the Hessian there.
pub fn laplace(model: &Model, mode: &[f64]) -> Result<(Normal, Vec<f64>), Error> {
    require_coordinates(model)?;
    if mode.len() > MAX_LAPLACE_DIMENSIONS {
        let [size, most] = [mode.len(), MAX_LAPLACE_DIMENSIONS].map(grouped);
        let why = format!(
            "the Laplace approximation takes at most {most} coordinates, and there are {size}; use Pathfinder"
        );
        return Err(Error::setting(why));
    }
    let mut hessian = vec![0.0; mode.len().pow(2)];
    let result = ModelTarget::new(model).hessian(mode, &mut hessian);
    result.map_err(|fault| sampling::stopped(hmcc_inference::Stopped::Fault(fault)))?;
    let why =
        "the density does not curve down all around this point, so it has no Laplace approximation";
    let normal = Normal::laplace(mode, &hessian).ok_or(Error::Fatal { excerpt: why.to_owned() })?;
    Ok((normal, hessian))
}

pub(super) fn require_coordinates(model: &Model) -> Result<(), Error> {
    match model.dimension() {
        0 => Err(Error::setting("the model has no continuous parameters to approximate")),
        _ => Ok(()),
    }
}
