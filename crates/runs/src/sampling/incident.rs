//! Things that go wrong at single points, counted by their place in the program.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hmcc_common::words::file_and_line;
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
        is_over_steps: false,
    })
}

/// The first occurrence of an incident.
#[derive(Debug)]
pub(crate) enum Example {
    /// A rejected point. Finding its reason means tracing the model again, so that waits until
    /// it is known to be needed.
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
}

/// One chain's incidents in words, which can be stored. Each is under a key for its exact place.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Incidents(BTreeMap<String, Incident>);

impl Incidents {
    /// Incidents of which the exact places are no longer known.
    pub fn of(incidents: &[Incident]) -> Self {
        Self((0..).map(|key: usize| key.to_string()).zip(incidents.iter().cloned()).collect())
    }

    /// Adds a tally. Only the first chain that has an incident gives its reason in the end, so
    /// none is sought for one that the `earlier` chains have.
    pub fn add(&mut self, tally: Tally, model: &Model, earlier: &[Self]) {
        for ((kind, rejection), (count, example)) in tally.0 {
            let key = format!("{kind:?} {rejection:?}");
            let known = earlier.iter().find_map(|chain| chain.0.get(&key));
            let describe = || {
                let why = match example {
                    Example::Point(point) => reason(model, &point, rejection.span),
                    Example::Reason(why) => *why,
                };
                let place =
                    why.span.or(rejection.span).map(|span| file_and_line(model.program(), span));
                Incident { kind, count, place, reason: why.message }
            };
            let first = || Incident { count: 0, ..known.cloned().unwrap_or_else(describe) };
            let incident = self.0.entry(key).or_insert_with(first);
            incident.count = incident.count.saturating_add(count);
        }
    }

    /// The incidents of all chains, the commonest first. A rejection that did not recur is none.
    pub fn merged(chains: &[Self]) -> Vec<Incident> {
        let mut all = Vec::new();
        for chain in chains {
            let mut own: Vec<&Incident> = chain.0.values().collect();
            own.sort_by_key(|incident| Reverse(incident.count));
            own.iter().for_each(|incident| incident.add_to(&mut all));
        }
        all.retain(|incident| incident.kind != IncidentKind::Rejection || incident.count > 1);
        all.sort_by_key(|incident| Reverse(incident.count));
        all
    }
}
