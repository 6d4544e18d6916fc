//! A compiled model as the sampler's target.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::{Error, excerpt};
use hmcc_compiler::{
    DerivativeError, Hierarchy, LatentBlock, Model, Prior, Rejection, RejectionKind, Variable,
    Workspace, interruptible,
};
use hmcc_inference::{Centring, Element, Fault, Target};

use super::block::Block;
use super::incident::{Example, IncidentKind, Tally, reason};
use super::solver_refusal;

static NEVER: AtomicBool = AtomicBool::new(false);

/// One chain's view of a [`Model`].
#[derive(Debug)]
pub struct ModelTarget<'a> {
    workspace: Workspace,
    cancel: &'a AtomicBool,
    hierarchy: Option<Elements>,
    block: Option<Block>,
    prior: Option<Prior>,
    /// Whether each coordinate is the logarithm or the logit of a bounded quantity.
    logarithmic: Vec<bool>,
    is_searching: bool,
    /// The last point tried, until one has a finite log density and gradient.
    failed_start: Option<Vec<f64>>,
    /// Absent in warmup, whose wild steps are no news.
    rejections: Option<Tally>,
}

impl<'a> ModelTarget<'a> {
    /// A target with a workspace of its own.
    pub fn new(model: &Model) -> Self {
        let flags = |one: &Variable| vec![one.constrained; one.coordinates.len()];
        Self {
            workspace: model.workspace(),
            cancel: &NEVER,
            hierarchy: None,
            block: None,
            prior: None,
            logarithmic: model.variables().iter().flat_map(flags).collect(),
            is_searching: false,
            failed_start: Some(vec![0.0; model.dimension()]),
            rejections: None,
        }
    }

    /// Offers the model's hierarchy to the sampler, to be re-centred.
    pub fn with_hierarchy(self, hierarchy: Option<Hierarchy>) -> Self {
        Self { hierarchy: hierarchy.map(Elements), ..self }
    }

    /// Offers the model's latent Gaussian block to the sampler, to be standardised.
    pub fn with_latent_block(self, block: Option<LatentBlock>) -> Self {
        Self { block: block.map(Block), ..self }
    }

    /// Offers the model's prior to the search for modes, to draw starts from.
    pub fn with_prior(self, prior: Option<Prior>) -> Self {
        Self { prior, ..self }
    }

    /// Lets `cancel` stop a solver or a loop within one evaluation, which then fails with
    /// [`Error::Cancelled`].
    pub fn with_cancel(self, cancel: &'a AtomicBool) -> Self {
        Self { cancel, ..self }
    }

    pub(super) fn model(&self) -> &Model {
        self.workspace.model()
    }

    fn evaluate<T>(&mut self, work: impl FnOnce(&mut Workspace) -> T) -> Result<T, Error> {
        Ok(interruptible(self.cancel, || work(&mut self.workspace))?)
    }

    /// The error of a chain that found no starting point.
    pub(super) fn no_start(&self, attempts: usize) -> Error {
        let model = self.workspace.model();
        let explain = || self.failed_start.as_ref().map(|point| reason(model, point, None));
        let Ok(why) = interruptible(self.cancel, explain) else { return Error::Cancelled };
        Error::NoStart {
            attempts,
            excerpt: why.map(|why| excerpt(model.program(), &why)).unwrap_or_default(),
        }
    }

    pub(super) fn take_rejections(&mut self) -> Tally {
        self.rejections.take().unwrap_or_default()
    }

    #[cold]
    fn reject(&mut self, rejection: Rejection, point: &[f64]) -> Result<f64, Fault> {
        let model = self.workspace.model();
        let kind = match rejection.kind {
            RejectionKind::Length => return Err(Error::setting(rejection).into()),
            // No chain need ever come to such a point.
            RejectionKind::Fatal if self.is_searching => IncidentKind::Rejection,
            RejectionKind::Fatal => {
                return Err(
                    Error::fatal(model.program(), &reason(model, point, rejection.span)).into()
                );
            }
            RejectionKind::Solver => IncidentKind::SolverFailure,
            RejectionKind::Domain | RejectionKind::NotFinite => IncidentKind::Rejection,
        };
        if let Some(tally) = self.rejections.as_mut().filter(|_| !self.is_searching) {
            tally.count(kind, rejection, || Example::Point(point.to_vec()));
        }
        Ok(f64::NEG_INFINITY)
    }

    /// A rejection here is not tallied: the point is only an iteration's guess, not a proposal.
    fn derived(&self, result: Result<(), DerivativeError>, all: &mut [f64]) -> Result<(), Fault> {
        match result {
            Ok(()) => {}
            Err(DerivativeError::Rejected(_)) => all.fill(f64::NAN),
            Err(DerivativeError::Solver { span }) => {
                return Err(solver_refusal(self.workspace.model(), span).into());
            }
            Err(size) => return Err(Error::setting(size).into()),
        }
        Ok(())
    }
}

impl Target for ModelTarget<'_> {
    fn dimension(&self) -> usize {
        self.workspace.model().dimension()
    }

    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        let result = self.evaluate(|workspace| workspace.log_density(position, gradient))?;
        if self.failed_start.is_some() && !self.is_searching {
            let works = result.is_ok() && gradient.iter().all(|x| x.is_finite());
            self.failed_start = (!works).then(|| position.to_vec());
        }
        result.or_else(|rejection| self.reject(rejection, position))
    }

    fn hessian(&mut self, position: &[f64], hessian: &mut [f64]) -> Result<(), Fault> {
        let result = self.evaluate(|workspace| workspace.hessian(position, hessian))?;
        self.derived(result, hessian)
    }

    fn third_derivatives(&mut self, position: &[f64], third: &mut [f64]) -> Result<(), Fault> {
        let result = self.evaluate(|workspace| workspace.third_derivatives(position, third))?;
        self.derived(result, third)
    }

    fn operations(&self) -> usize {
        self.workspace.model().cost()
    }

    fn hierarchy(&mut self) -> Option<&mut dyn hmcc_inference::Hierarchy> {
        Some(self.hierarchy.as_mut()?)
    }

    fn latent_block(&mut self) -> Option<&mut dyn hmcc_inference::LatentBlock> {
        Some(self.block.as_mut()?)
    }

    fn is_logarithmic(&self, coordinate: usize) -> bool {
        self.logarithmic[coordinate]
    }

    fn draw_from_prior(&mut self, key: u64, position: &mut [f64]) {
        let Some(prior) = &mut self.prior else { return };
        // A draw that is cut short is not used, since the search sees the flag too.
        let _ = interruptible(self.cancel, || prior.draw(key, position));
    }

    fn magnitude(&mut self, position: &[f64]) -> f64 {
        let values = self.model().constrain(position).unwrap_or_default();
        values.iter().fold(0.0, |most, x| x.abs().max(most))
    }

    fn work(&self) -> u64 {
        // A loop that is short here may be endless elsewhere.
        self.workspace.solver_evaluations().max(self.model().is_retraced().into())
    }

    fn set_budget(&mut self, work: Option<u64>) {
        self.workspace.set_solver_budget(work);
    }

    fn set_searching(&mut self, is_searching: bool) {
        self.is_searching = is_searching;
    }

    fn warmup_ended(&mut self) {
        self.rejections = Some(Tally::default());
    }
}

/// The compiler's hierarchy behind the sampler's trait.
#[derive(Debug)]
struct Elements(Hierarchy);

impl hmcc_inference::Hierarchy for Elements {
    fn coordinates(&self) -> &[usize] {
        self.0.coordinates()
    }

    fn set_centring(&mut self, centring: &Centring) {
        self.0.set_centring(&centring.precision, &centring.centre);
    }

    fn expand(&mut self, standardised: &[f64], position: &mut [f64]) -> f64 {
        self.0.expand(standardised, position)
    }

    fn pull_back(&mut self, gradient: &mut [f64]) {
        self.0.pull_back(gradient);
    }

    fn describe(&mut self, position: &[f64], elements: &mut [Element]) {
        let described = self.0.describe(position);
        for (index, element) in elements.iter_mut().enumerate() {
            let [shift, spread, prior_gradient] = described.map_or([f64::NAN; 3], |all| all[index]);
            *element = Element { shift, spread, prior_gradient };
        }
    }
}
