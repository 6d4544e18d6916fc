//! The log predictive density of new rows that have outcomes.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::json::{number, numbers};
use hmcc_common::words::listed;
use hmcc_compiler::Model;
use hmcc_compiler::analysis::Pointwise;
use hmcc_tables::inputs::coding::Coding;
use serde::Serialize;

use crate::folder::chain_files::binary::StoredDraw;
use crate::folder::stored::StoredRun;
use crate::folder::stored::chain::StoredChain;
use crate::predictive::elpd::{MAX_MCSE, average, standard_error};

/// How well a fit predicts observations that it has not seen.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    /// The sum of their log predictive densities. Higher is better.
    #[serde(serialize_with = "number")]
    pub elpd: f64,
    /// Its standard error, which is NaN for one observation, or for one new group.
    #[serde(serialize_with = "number")]
    pub se: f64,
    /// Their names, as in `y[3]`.
    pub names: Vec<String>,
    /// The log predictive density of each.
    #[serde(serialize_with = "numbers")]
    pub pointwise: Vec<f64>,
    /// The Monte Carlo standard error of each.
    #[serde(serialize_with = "numbers")]
    pub mcse: Vec<f64>,
}

impl Score {
    /// The note on the observations whose estimates rest on too few draws, if there are any.
    pub(super) fn caution(&self) -> Option<String> {
        let far = self.names.iter().zip(&self.mcse).filter(|(_, mcse)| **mcse > MAX_MCSE);
        let far: Vec<String> = far.map(|(name, _)| name.clone()).collect();
        (!far.is_empty())
            .then(|| format!("Too few draws come near {} to score reliably.", listed(&far)))
    }

    /// Allows for the effects that a new group's rows share, by the grouping that matters most.
    pub(super) fn grouped(self, groupings: impl Iterator<Item = Vec<Vec<usize>>>) -> Self {
        let errors = groupings.map(|groups| standard_error(&self.pointwise, &groups));
        Self { se: errors.reduce(f64::max).unwrap_or(self.se), ..self }
    }

    pub(super) fn new(
        run: &StoredRun,
        (model, observations): (&Model, &Pointwise),
        point: &(dyn Fn(&StoredChain, &StoredDraw) -> Vec<f64> + Sync),
        coding: &Coding,
        threads: usize,
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        let names = Vec::from_iter(observations.names().iter().map(|name| coding.spell(name)));
        let terms = observations.unseen(&Vec::from_iter(0..names.len()))?;
        let draws = run.compute(names.clone(), threads, cancel, || {
            let (mut evaluate, mut with_ints) = (terms.evaluator(), model.with_ints());
            move |chain, draw| Ok(evaluate(&with_ints(&point(chain, draw), chain.stream(draw)))?)
        })?;
        let each =
            draws.map_columns(threads, cancel, || (), |(), _, chains| Ok(average(chains)))?;
        let (pointwise, mcse): (Vec<f64>, _) =
            each.into_iter().map(|[elpd, mcse]| (elpd, mcse)).unzip();
        Ok(Self {
            elpd: pointwise.iter().sum(),
            se: standard_error(&pointwise, &[]),
            names,
            pointwise,
            mcse,
        })
    }
}
