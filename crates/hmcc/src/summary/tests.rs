//! The verdict, on each side of each threshold.

use hmcc_inference::diagnostics;

use super::verdict::Facts;
use super::{Row, Transitions, Trust, Verdict};
use crate::{Incident, IncidentKind};

/// A run of 4,000 transitions.
struct Case {
    statistics: diagnostics::Summary,
    transitions: Transitions,
    solver_failures: usize,
}

/// The trust in a sound run after `spoil` has changed it.
fn trust(spoil: impl FnOnce(&mut Case)) -> Trust {
    let mut statistics = diagnostics::Summariser::new(&[]).summarise(&[[0.0, 1.0]]);
    (statistics.rhat, statistics.ess_bulk, statistics.ess_tail) = (1.0, 4000.0, 4000.0);
    let transitions = Transitions { count: 4000, e_bfmi: vec![1.0; 4], ..Transitions::default() };
    let mut case = Case { statistics, transitions, solver_failures: 0 };
    spoil(&mut case);
    let Case { statistics, transitions, solver_failures: count } = case;
    let name = "x".to_owned();
    let row = Row {
        numbered: String::new(),
        name,
        variable: Some(0),
        is_parameter: true,
        printed: true,
        statistics,
        fixed: false,
        quantiles: Vec::new(),
        column: None,
    };
    let incident =
        Incident { kind: IncidentKind::SolverFailure, count, place: None, reason: String::new() };
    let facts = Facts {
        rows: &[row],
        chains: &[1, 2, 3, 4],
        draws: 1000,
        transitions: &transitions,
        incidents: if count > 0 { &[incident] } else { &[] },
        finished: true,
        independent: false,
    };
    Verdict::new(&facts).trust
}

const STEPS: [Trust; 4] = [Trust::Sound, Trust::Caution, Trust::Caution, Trust::Untrusted];

#[test]
fn rhat_and_ess_have_two_thresholds() {
    assert_eq!([1.01, 1.0101, 1.05, 1.0501].map(|x| trust(|case| case.statistics.rhat = x)), STEPS);
    let sizes = [400.0, 399.9, 100.0, 99.9];
    assert_eq!(sizes.map(|x| trust(|case| case.statistics.ess_bulk = x)), STEPS);
    assert_eq!(sizes.map(|x| trust(|case| case.statistics.ess_tail = x)), STEPS);
}

#[test]
fn divergences_and_solver_failures_are_grave_above_one_in_a_hundred() {
    let counts = [0, 1, 40, 41];
    assert_eq!(counts.map(|n| trust(|case| case.transitions.divergent = n)), STEPS);
    assert_eq!(counts.map(|n| trust(|case| case.solver_failures = n)), STEPS);
}

#[test]
fn energy_and_depth_only_call_for_caution() {
    assert_eq!([0.3, 0.29, 0.0].map(|x| trust(|case| case.transitions.e_bfmi[2] = x)), STEPS[..3]);
    assert_eq!(
        [40, 41, 4000].map(|n| trust(|case| case.transitions.depth_limited = n)),
        STEPS[..3]
    );
}

#[test]
fn a_parameter_must_move_and_be_finite() {
    assert_eq!(trust(|case| case.statistics.still_chains = vec![2]), Trust::Untrusted);
    assert_eq!(trust(|case| case.statistics.mean = f64::INFINITY), Trust::Untrusted);
}
