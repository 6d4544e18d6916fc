//! Things that go wrong at single points, counted by their place in the program.

use std::collections::BTreeMap;

use hmcc_compiler::{Diagnostic, Model, Rejection, Span};
use serde::{Deserialize, Serialize};

/// Something that went wrong at one place in the program, at some points after warmup.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Incident {
    /// What came of it.
    pub kind: IncidentKind,
    /// At how many points.
    pub count: usize,
    /// `FILE:LINE`, where it is known.
    pub place: Option<String>,
    /// The reason at the first such point.
    pub reason: String,
}

/// What came of an [`Incident`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IncidentKind {
    /// The model gave the point no density.
    Rejection,
    /// A solver gave up, and the point was rejected.
    SolverFailure,
    /// The draw was kept, with NaN for its generated quantities.
    OutputFailure,
}

impl Incident {
    /// The place and the reason, in one line.
    pub fn cause(&self) -> String {
        match &self.place {
            Some(place) => format!("{place}: {}", self.reason),
            None => self.reason.clone(),
        }
    }

    /// Adds its count to the incident of the same kind and place, or else joins the list.
    pub(crate) fn add_to(&self, all: &mut Vec<Self>) {
        match all.iter_mut().find(|one| one.kind == self.kind && one.place == self.place) {
            Some(one) => one.count = one.count.saturating_add(self.count),
            None => all.push(self.clone()),
        }
    }
}

/// Why the model rejected a point, at `span` if that is known.
///
/// The reason comes from tracing the program as written, which may not overflow where the
/// simplified graph does.
pub fn reason(model: &Model, point: &[f64], span: Option<Span>) -> Diagnostic {
    model.diagnose(point).unwrap_or_else(|| Diagnostic {
        message: "the log density or its gradient overflows".to_owned(),
        span,
        related: Vec::new(),
        notes: Vec::new(),
        warning: false,
    })
}

/// The first occurrence of an incident.
#[derive(Debug)]
pub(crate) enum Example {
    /// A rejected point. Finding its reason means tracing the model again, so that waits until
    /// all the chains' counts are in.
    Point(Vec<f64>),
    Reason(Box<Diagnostic>),
}

/// Counts of incidents, each with its first example.
#[derive(Debug, Default)]
pub(crate) struct Tally(BTreeMap<(IncidentKind, Rejection), (usize, Example)>);

impl Tally {
    /// Counts one more. `example` is called only for the first of its kind and place.
    pub fn count(
        &mut self,
        kind: IncidentKind,
        rejection: Rejection,
        example: impl FnOnce() -> Example,
    ) {
        self.0.entry((kind, rejection)).or_insert_with(|| (0, example())).0 += 1;
    }

    /// The incidents, the commonest first. A rejection that did not recur is none.
    pub fn into_incidents(self, model: &Model) -> Vec<Incident> {
        let mut incidents = Vec::new();
        for ((kind, rejection), (count, example)) in self.0 {
            let why = match example {
                _ if kind == IncidentKind::Rejection && count == 1 => continue,
                Example::Point(point) => reason(model, &point, rejection.span),
                Example::Reason(why) => *why,
            };
            let place = why.span.or(rejection.span).map(|span| model.program().locate(span));
            let place = place.map(|(file, line)| format!("{file}:{line}"));
            incidents.push(Incident { kind, count, place, reason: why.message });
        }
        incidents.sort_by_key(|incident| std::cmp::Reverse(incident.count));
        incidents
    }
}

impl FromIterator<Tally> for Tally {
    fn from_iter<I: IntoIterator<Item = Tally>>(tallies: I) -> Self {
        let mut all = Tally::default();
        for (key, (count, example)) in tallies.into_iter().flat_map(|tally| tally.0) {
            all.0.entry(key).or_insert((0, example)).0 += count;
        }
        all
    }
}
