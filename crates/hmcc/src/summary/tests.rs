//! The verdict, on each side of each threshold.

use hmcc_inference::diagnostics;

use super::advice::chance;
use super::verdict::Facts;
use super::{Row, Transitions, Trust, Verdict};
use crate::{Incident, IncidentKind};

/// A run of 4,000 transitions.
struct Case {
    statistics: diagnostics::Summary,
    transitions: Transitions,
    solver_failures: usize,
}

/// A parameter with 4,000 effective draws.
fn row(rhat: f64) -> Row {
    let mut statistics = diagnostics::Summariser::new(&[]).summarise(&[[0.0, 1.0]]);
    (statistics.rhat, statistics.ess_bulk, statistics.ess_tail) = (rhat, 4000.0, 4000.0);
    Row {
        numbered: String::new(),
        name: "x".to_owned(),
        variable: Some(0),
        is_parameter: true,
        printed: true,
        statistics,
        fixed: false,
        quantiles: Vec::new(),
        column: None,
    }
}

/// The trust in a sound run after `spoil` has changed it.
fn trust(spoil: impl FnOnce(&mut Case)) -> Trust {
    let transitions = Transitions { count: 4000, e_bfmi: vec![1.0; 4], ..Transitions::default() };
    let mut case = Case { statistics: row(1.0).statistics, transitions, solver_failures: 0 };
    spoil(&mut case);
    let Case { statistics, transitions, solver_failures: count } = case;
    let incident =
        Incident { kind: IncidentKind::SolverFailure, count, place: None, reason: String::new() };
    let facts = Facts {
        rows: &[Row { statistics, ..row(1.0) }],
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

#[test]
fn only_a_few_narrow_rhats_among_many_may_be_chance() {
    let advice = |sound: usize, over: usize, rhat: f64| {
        chance(&[vec![row(1.0); sound], vec![row(rhat); over]].concat())
    };
    assert!(advice(9992, 8, 1.012).unwrap().contains("8 of 10,000"));
    for (sound, over, rhat) in [(1000, 0, 1.0), (999, 1, 1.03), (990, 10, 1.012), (50, 1, 1.012)] {
        assert_eq!(advice(sound, over, rhat), None);
    }
}
