//! Survival curves, for outcomes that are censored on the right.

use hmcc_compiler::analysis::Censoring;
use hmcc_runs::predictive::replicate::Replicated;
use maud::{Markup, html};

use super::captioned;
use crate::plot::axis::Axis;
use crate::plot::figure::{Figure, Point};
use crate::plot::sample::Sample;
use crate::plot::spaced;

const MAX_CURVES: usize = 30;
const MAX_STEPS: usize = 200;

/// The steps of Kaplan and Meier's estimate, from each time and whether it is censored.
fn kaplan_meier(times: impl Iterator<Item = (f64, bool)>) -> Vec<Point> {
    let mut times = Vec::from_iter(times.filter(|(time, _)| !time.is_nan()));
    // A time that is censored outlasts an event at that time.
    times.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let mut surviving = 1.0;
    let step = |(at_risk, &(time, is_censored)): (usize, &(f64, bool))| {
        surviving *= if is_censored { 1.0 } else { 1.0 - 1.0 / at_risk as f64 };
        [time, surviving]
    };
    (1..=times.len()).rev().zip(&times).map(step).collect()
}

fn staircase(from: f64, steps: &[Point]) -> Vec<Point> {
    let mut level = 1.0;
    let corners = spaced(steps.len(), MAX_STEPS)
        .flat_map(|at| [[steps[at][0], std::mem::replace(&mut level, steps[at][1])], steps[at]]);
    [[from, 1.0]].into_iter().chain(corners).collect()
}

/// The data's curve beside those of the replicates, which are not censored.
pub(super) fn figure(name: &str, outcome: &Replicated) -> Markup {
    let [least, most] = Sample::new(&outcome.observed.values).range();
    let x = Axis::new(name, [least.min(0.0), most]);
    let (from, figure) =
        (x.at(0.0), Figure::new([420.0, 260.0], x, Axis::new("share beyond", [0.0, 1.02])));
    let is_censored = outcome.censoring.iter().map(|&how| how == Censoring::Right);
    let observed = kaplan_meier(outcome.observed.values.iter().copied().zip(is_censored));
    // A time beyond the axis ends just outside it.
    let replicate = |at: usize| {
        kaplan_meier(
            outcome.draws[at].iter().map(|&time| (time.clamp(from, figure.x.at(1.1)), false)),
        )
    };
    let marks = html! {
        @for at in spaced(outcome.draws.len(), MAX_CURVES) {
            (figure.line("replicated faint", staircase(from, &replicate(at))))
        }
        (figure.line("observed", staircase(from, &observed)))
    };
    let plot = figure.svg(&format!("Survival curves of {name} and its replicates"), marks);
    captioned("Survival", ["the data by Kaplan and Meier's estimate".to_owned()], plot)
}

#[test]
fn censored_times_leave_the_risk_set_without_a_step() {
    let times = [(3.0, false), (1.0, false), (2.0, true), (2.0, false), (4.0, true)];
    let steps = kaplan_meier(times.into_iter());
    for (step, exact) in steps.iter().zip([0.8, 0.6, 0.6, 0.3, 0.3]) {
        assert!((step[1] - exact).abs() < 1e-12, "{steps:?}");
    }
}
