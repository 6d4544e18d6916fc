//! What the analysis finds, which all chains share.

use std::sync::OnceLock;

use hmcc_autodiff::{Arena, Optimisation, Real, Settings, Tape, all_finite, record};
use hmcc_sparse::{Fit, NormalMap, Rotation};

use super::Coupling;
use super::curvature::Curvature;
use super::dependence::Marked;
use super::factors::Factors;
use super::rows::Rows;
use super::terms;
use crate::model::{Model, Variable};

/// A map is laid out only if factoring takes at most so many multiplications for each operation of a
/// gradient, and at most so many in all. No sampler would choose a dearer one.
const MOST_MULTIPLICATIONS: [usize; 2] = [12, 20_000_000];
/// The most nodes of a graph that is analysed. Each takes a few hundred bytes.
const MOST_NODES: usize = 3_000_000;
/// The draws at which curvatures are taken. Each takes a pass of dual numbers over the whole model.
const FITTED_DRAWS: usize = 8;
/// Factors are kept within this, so that their squares stay finite.
const LARGEST_FACTOR: f64 = 1e60;

#[derive(Debug)]
pub(super) struct Block {
    pub coordinates: Vec<usize>,
    /// The coordinates that the factors read.
    pub hyperparameters: Vec<usize>,
    /// From the hyperparameters to the factors.
    pub factors: Tape,
    /// From the hyperparameters and the factors' adjoints to the hyperparameters' adjoints.
    pub pull_back: Tape,
    rows: Rows,
    curvature: Curvature,
    maps: [OnceLock<Option<NormalMap>>; 2],
    most_multiplications: usize,
}

impl Block {
    pub fn new(model: &Model) -> Option<Self> {
        let marked = marked(model)?;
        let (graph, coordinates, mut factors) =
            (&marked.graph, marked.latent_coordinates(), Factors::default());
        (!coordinates.is_empty()).then_some(())?;
        let (squares, predictors) = terms::find(&marked, &mut factors);
        let rows = Rows::new(&marked, &mut factors, &predictors, &squares)?;
        let curvature = Curvature::new(&marked, &factors, &predictors, &squares, &rows.held);

        let is_read = graph.ancestors(factors.nodes(&rows.factors));
        let hyperparameters = Vec::from_iter((0..graph.inputs()).filter(|&i| is_read[i]));
        let record_factors = |inputs: &[Real]| {
            let mut images = vec![Real::NAN; graph.nodes()];
            hyperparameters.iter().zip(inputs).for_each(|(&coordinate, &x)| images[coordinate] = x);
            for node in (0..graph.nodes()).filter(|&node| is_read[node]) {
                graph.repeat_for_every_point(node, &mut images);
            }
            factors.record(&rows.factors, &images)
        };
        let (inputs, settings) = (hyperparameters.len(), model.0.context.settings);
        let (forward, outputs) = record(inputs, record_factors);
        let (mut backward, seeds) = record(inputs + outputs.len(), |all| {
            Vec::from_iter(record_factors(all).into_iter().zip(all[inputs..].iter().copied()))
        });
        let adjoints = backward.pull_back(&seeds, inputs);
        let [share, most] = MOST_MULTIPLICATIONS;
        Some(Self {
            coordinates,
            hyperparameters,
            factors: Tape::new(forward, &outputs, settings),
            pull_back: Tape::new(backward, &adjoints, settings),
            rows,
            curvature,
            maps: Default::default(),
            most_multiplications: share
                .saturating_mul(model.cost() + 10 * model.dimension() + 200)
                .min(most),
        })
    }

    pub fn map(&self, coupling: Coupling) -> Option<&NormalMap> {
        let coupling = match coupling {
            Coupling::Joint | Coupling::Fixed => hmcc_sparse::Coupling::Joint,
            Coupling::Grouped => hmcc_sparse::Coupling::Grouped,
        };
        let lay_out = || {
            NormalMap::new(
                &self.rows.design,
                coupling,
                &self.coordinates,
                self.most_multiplications,
            )
        };
        self.maps[coupling as usize].get_or_init(lay_out).as_ref()
    }

    pub fn rotations(&self) -> &[Rotation] {
        &self.rows.rotations
    }

    pub fn factor_count(&self) -> usize {
        self.rows.factors.len()
    }

    /// Writes the hyperparameters of a finite position, and the factors there. Any numbers give a valid
    /// map, so it is defined even where a factor is not, as on the untaken side of a branch.
    pub fn evaluate(
        &self,
        arena: &mut Arena,
        position: &[f64],
        hyperparameters: &mut [f64],
        factors: &mut [f64],
    ) {
        hyperparameters.iter_mut().zip(&self.hyperparameters).for_each(|(x, &i)| *x = position[i]);
        let found =
            self.factors.run(arena, hyperparameters).expect("it has no guard and no solver");
        for (factor, x) in factors.iter_mut().zip(found) {
            *factor = if x.is_nan() { 1.0 } else { x.clamp(-LARGEST_FACTOR, LARGEST_FACTOR) };
        }
    }

    /// The normal that stands in for the density near these draws, and the factors' means.
    pub fn fit(&self, draws: &[&[f64]]) -> (Fit, Vec<f64>) {
        let few =
            Vec::from_iter(draws.iter().rev().step_by(draws.len().div_ceil(FITTED_DRAWS)).copied());
        let (precisions, slopes) = self.curvature.fit(&few);
        let (effects, arena) = (self.rows.design.effects(), &mut self.factors.arena());
        let (mut inputs, mut factors) =
            (vec![0.0; self.hyperparameters.len()], vec![0.0; self.factor_count()]);
        let (mut means, mut usual) = (vec![0.0; effects.len()], vec![0.0; factors.len()]);
        for draw in draws {
            self.evaluate(arena, draw, &mut inputs, &mut factors);
            usual.iter_mut().zip(&factors).for_each(|(mean, x)| *mean += x / draws.len() as f64);
            let mut draw = draw.to_vec();
            self.rotations().iter().for_each(|one| one.resolve(&mut draw, &mut Vec::new()));
            for ((mean, effect), &factor) in means.iter_mut().zip(effects).zip(&self.rows.unscaled)
            {
                let value =
                    self.coordinates.get(effect.variable as usize).map_or(1.0, |&i| draw[i]);
                *mean += factors[factor as usize] * value / draws.len() as f64;
            }
        }
        (Fit { precisions, slopes, means }, usual)
    }

    /// A map's coefficients. Those of a fixed one are followed by its factors.
    pub fn coefficients(&self, coupling: Coupling, fit: &Fit, factors: &[f64]) -> Option<Vec<f64>> {
        let mut all = self.map(coupling)?.coefficients(&self.rows.design, fit);
        all.extend(factors.iter().filter(|_| coupling == Coupling::Fixed));
        Some(all).filter(|all| all_finite(all))
    }
}

/// The log density in scalars, unless it has no one graph or has a solver.
fn marked(model: &Model) -> Option<Marked> {
    let bound = &*model.0;
    (!model.is_retraced() && bound.regions().is_none()).then_some(())?;
    let (graph, target) = bound.trace(&mut bound.tracer());
    (graph.nodes() <= MOST_NODES && !(0..graph.nodes()).any(|node| graph.can_fail(node)))
        .then_some(())?;
    // These rewrites would mix the rows, or hide their terms.
    let mixing = [
        Optimisation::Collapse,
        Optimisation::Outcomes,
        Optimisation::Factors,
        Optimisation::Chains,
    ];
    let (graph, outputs) = graph.simplified(
        &[target.ok()?],
        mixing.into_iter().fold(Settings::default(), Settings::without),
    );
    let is_candidate = |one: &Variable| vec![!one.constrained; one.coordinates.len()];
    Some(Marked::new(graph, outputs[0], model.variables().iter().flat_map(is_candidate).collect()))
}
