//! Checks that an observation which is more than one piece is still the density of its outcome.
//!
//! Give every piece the value `s` for each of its outcomes. A density then has that value too: its
//! slope in `s` shows weights and outcomes that count twice, and its value at zero is the logarithm
//! of the total of a mixture's weights. A mixture is also linear in its components, which shows when
//! the first piece gets another `s` than the others.

use hmcc_autodiff::Real;
use rustc_hash::FxHashMap;

use super::Analysis;
use super::dependence::OBSERVED;
use super::groups::Observation;
use super::image::Image;
use super::obstacle::Obstacle;
use crate::model::known;
use crate::stop::Result;
use crate::trace::Tracer;
use crate::typed::Callee;

const TOLERANCE: f64 = 1e-6;
/// The pieces' outcomes may be made of this many numbers of the data for each node of the graph. Those
/// of `y - sum(y) / N` are each made of all, and would take quadratic time to count.
const EFFORT: usize = 16;

impl Analysis {
    /// `point` is any at which the model has a density. Outcomes that turn out to have no term
    /// there, as under `if (y[n] != missing)`, are dropped.
    pub(super) fn examine_weights(&mut self, tracer: &mut Tracer, point: &[f64]) -> Result<()> {
        let (dependence, recording) = (&self.dependence, &self.dependence.recording);
        let is_users = |piece| {
            recording.density(piece).is_some_and(|one| matches!(one.callee, Callee::User(_)))
        };
        let is_opaque =
            |piece| !is_users(piece) || dependence.of(recording.wrapped(piece)) & OBSERVED == 0;
        let is_simple = |one: &Observation| match one.pieces[..] {
            [] => true,
            [piece] => one.is_plain() && is_opaque(piece),
            _ => false,
        };
        let composite = || self.observations.iter().filter(|one| !is_simple(one));
        let wanted: Vec<Real> = composite().flat_map(Observation::nodes).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        // Whether each piece is the first of its observation, and how many outcomes it has.
        let (mut pieces, mut effort) = (FxHashMap::default(), 0);
        for one in composite() {
            for &piece in &one.pieces {
                let outcomes = dependence.elements(recording.below(piece)).len();
                pieces.insert(piece, (piece == one.pieces[0], outcomes));
                effort += outcomes;
                if effort > EFFORT * recording.graph.nodes() {
                    self.obstacles.add(Obstacle::Twice, one.statement());
                    return Ok(());
                }
            }
        }
        let outcomes = |piece| match pieces.get(&piece) {
            Some(&(_, outcomes)) => outcomes,
            // It lies inside a user's density.
            None => dependence.elements(recording.below(piece)).len(),
        };
        let point = known(point);
        let mut image = |first: f64, others: f64| {
            Image::new(dependence, tracer, &point, wanted.iter().copied(), |piece| {
                let s =
                    if pieces.get(&piece).is_some_and(|found| found.0) { first } else { others };
                (dependence.has(piece, OBSERVED) && is_opaque(piece))
                    .then(|| s * outcomes(piece) as f64)
            })
        };
        let images = [image(0.0, 0.0)?, image(-1.0, -1.0)?, image(0.0, -1.0)?, image(-1.0, 0.0)?];
        self.observations.retain(|one| {
            if is_simple(one) {
                return true;
            }
            let [level, lowered, first, others] =
                images.each_ref().map(|image| image.total(one).known().unwrap_or(f64::NAN));
            let slope = (level - lowered) / one.elements.len() as f64;
            let near = |x: f64, wanted: f64| (x - wanted).abs() < TOLERANCE;
            let has_cases = one.branches(dependence)
                || one.terms[0].part_of.is_some()
                || one.pieces.iter().any(|&piece| is_users(piece) && !is_opaque(piece));
            // A zero may come from a point mass as well as from the density.
            let value = |&node: &usize| recording.data[node - recording.anchor - 1];
            let is_inflated = one.elements.iter().map(value).all(|y| y == 0.0) && slope < 1.0;
            if !(near(slope, 1.0) || has_cases && (near(slope, 0.0) || is_inflated)) {
                self.obstacles.add(Obstacle::Weighted, one.statement());
            } else if !(has_cases || near(level, 0.0)) {
                self.obstacles.add(Obstacle::Unnormalised, one.statement());
            } else if !has_cases
                && one.pieces.iter().all(|&piece| outcomes(piece) == one.elements.len())
                && !near(first.exp() + others.exp(), level.exp() + lowered.exp())
            {
                self.obstacles.add(Obstacle::Combined, one.statement());
            }
            (level, lowered) != (0.0, 0.0)
        });
        Ok(())
    }
}
