//! The verdict, on each side of each threshold.

use hmcc_inference::diagnostics;

use super::finding::Trust;
use super::limits::{Limits, allow_for_chance};
use super::rows::Row;
use super::transitions::Transitions;
use super::verdict::{Facts, MAX_IRREVERSIBLE, Verdict};
use crate::sampling::incident::{Incident, IncidentKind};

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
        probabilities: Vec::new(),
        printed: true,
        statistics,
        fixed: false,
        quantiles: Vec::new(),
        limits: Limits::AMONG_FEW,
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
        unsettled: &[],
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
fn many_irreversible_steps_call_for_caution() {
    let most = (MAX_IRREVERSIBLE[0] * 4000.0) as usize;
    let counts = [Some(most), Some(most + 1), Some(4000), None];
    let trusts = counts.map(|n| trust(|case| case.transitions.irreversible = n));
    assert_eq!(trusts, [Trust::Sound, Trust::Caution, Trust::Caution, Trust::Sound]);
}

#[test]
fn fewer_irreversible_steps_call_for_caution_in_slow_chains_and_funnels() {
    let cases = [
        (1, 1199.0, 0.79),
        (0, 1199.0, 0.79),
        (1, 1200.0, 0.79),
        (100, 1199.0, 0.8),
        (101, 1199.0, 0.8),
    ];
    let trusts = cases.map(|(count, ess, e_bfmi)| {
        trust(|case| {
            (case.transitions.irreversible, case.transitions.e_bfmi[2]) = (Some(count), e_bfmi);
            case.statistics.ess_tail = ess;
        })
    });
    assert_eq!(trusts, [Trust::Caution, Trust::Sound, Trust::Sound, Trust::Sound, Trust::Caution]);
}

/// The limits of each variable, given how many columns of each vary. As many again are constant.
fn limits(sizes: &[usize]) -> Vec<Limits> {
    let rows = |(variable, &size)| {
        [1.0, f64::NAN]
            .map(|rhat| vec![Row { variable: Some(variable), ..row(rhat) }; size])
            .concat()
    };
    let mut rows: Vec<Row> = sizes.iter().enumerate().flat_map(rows).collect();
    allow_for_chance(&mut rows, 4, 1000);
    rows.chunk_by(|a, b| a.variable == b.variable).map(|rows| rows[0].limits).collect()
}

#[test]
fn only_columns_among_many_get_an_allowance_for_chance() {
    assert_eq!(limits(&[1, 90, 9]), [Limits::AMONG_FEW; 3]);
    let [scale, effects, slopes] = limits(&[1, 9979, 20])[..] else { panic!() };
    assert_eq!([scale, slopes], [Limits::AMONG_FEW; 2]);
    assert!(
        effects.rhat > 1.02 && effects.rhat < 1.03 && effects.ess > 250.0 && effects.ess < 300.0
    );
    assert_eq!(limits(&[1; 10_000]), [effects; 10_000]);
}
