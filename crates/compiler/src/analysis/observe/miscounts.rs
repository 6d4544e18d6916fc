//! What the evidence needs to know of the observations.

use hmcc_parser::Span;

use super::dependence::OUTCOME;
use super::obstacle::Obstacle;
use super::{Analysis, Purpose};
use crate::model::Bound;
use crate::typed::Callee;

/// The places at which a likelihood of built-in densities may still not integrate to one over the data.
pub struct Miscounts {
    /// A mixture whose weights do not add up to one, or densities that are combined as no mixture is.
    pub mixture: Option<Span>,
    /// Weights, further terms and users' densities, which may well be right, as when a row stands
    /// for several.
    pub unchecked: Vec<Span>,
}

impl Miscounts {
    /// `point` is any at which the model has a density. There is no answer if the target cannot be
    /// divided.
    pub fn new(bound: &Bound, point: &[f64]) -> Option<Self> {
        let mut analysis = Analysis::divide(bound, Purpose::Replicates, &[]).ok()?;
        // A lagged outcome is in two terms, and rightly so.
        if analysis.obstacles.place(&Obstacle::Lagged).is_some() {
            return None;
        }
        analysis.examine_weights(&mut bound.plain_tracer(), point).ok()?;
        let place = |obstacle| analysis.obstacles.place(obstacle);
        let doubts = [Obstacle::OtherTerm, Obstacle::Twice, Obstacle::Weighted];
        let mut unchecked: Vec<Span> = doubts.iter().filter_map(place).collect();
        // Beside data, the density of a fixed number is more often a soft constraint than an observation.
        unchecked.extend(place(&Obstacle::Constant).filter(|_| !analysis.observations.is_empty()));
        let recording = &analysis.dependence.recording;
        let users = recording.densities.iter().filter(|one| {
            matches!(one.callee, Callee::User(_))
                && !one.nested
                && analysis.dependence.has(one.pieces.start, OUTCOME)
        });
        unchecked.extend(users.map(|one| one.span));
        unchecked.sort_unstable();
        unchecked.dedup();
        Some(Self {
            mixture: place(&Obstacle::Unnormalised).or(place(&Obstacle::Combined)),
            unchecked,
        })
    }
}
