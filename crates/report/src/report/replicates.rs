//! The outcomes beside those that the model simulates.

use std::ops::RangeInclusive;
use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::words::{counted, listed};
use hmcc_compiler::analysis::Censoring;
use hmcc_inference::diagnostics::mean_and_sd;
use hmcc_runs::folder::stored::StoredRun;
use hmcc_runs::predictive::replicate::{Replicated, replicate_by_size};
use hmcc_tables::inputs::coding::LabelSet;
use maud::{Markup, html};

use super::{SKEW, captioned, guide, survival};
use crate::plot::axis::Axis;
use crate::plot::figure::{Figure, Pen, Point};
use crate::plot::sample::{Sample, tallest};
use crate::plot::{Swatch, percent, shortened, spaced};

const CARD: Point = [320.0, 200.0];
const MAX_OUTCOMES: usize = 6;
/// There are fewer replicates of large data, so that all of them have about this many numbers.
const NUMBERS: usize = 4_000_000;
const MIN_REPLICATES: usize = 10;
const MAX_REPLICATES: usize = 400;
const MAX_CURVES: usize = 30;
/// The most observations that are drawn one by one, and the fewest that have a distribution.
const MAX_APART: usize = 100;
const MIN_POOLED: usize = 20;

type Statistic = (&'static str, fn(&Sample) -> f64);
const MEAN: Statistic = ("Mean", |sample| mean_and_sd(sample.values())[0]);
const SPREAD: Statistic = ("Standard deviation", |sample| mean_and_sd(sample.values())[1]);
const MINIMUM: Statistic = ("Minimum", |sample| sample.quantile(0.0));
const MAXIMUM: Statistic = ("Maximum", |sample| sample.quantile(1.0));
const ZEROS: Statistic = ("Share of zeros", |sample| sample.share_at(0.0));

/// The outcomes with their replicates, or the reason why there are none.
pub(super) fn outcomes(
    run: &StoredRun,
    cancel: &AtomicBool,
) -> Result<Result<Vec<Replicated>, String>, Error> {
    let draws = |size: usize| (NUMBERS / size.max(1)).clamp(MIN_REPLICATES, MAX_REPLICATES);
    let is_drawn = |one: &Replicated| !one.observed.values.is_empty() && !one.draws.is_empty();
    match replicate_by_size(run, draws, cancel) {
        Ok(outcomes) => Ok(Ok(outcomes.into_iter().filter(is_drawn).collect())),
        Err(Error::Cancelled) => Err(Error::Cancelled),
        Err(error) => Ok(Err(error.reason())),
    }
}

pub(super) fn section(run: &StoredRun, outcomes: &Result<Vec<Replicated>, String>) -> Markup {
    let outcomes = match outcomes.as_deref() {
        Ok([]) => return guide("There are no replicated data, since the model observes no data."),
        Ok(outcomes) => outcomes,
        Err(reason) => {
            return html! {
                (guide("There are no replicated data, for this reason:"))
                pre.reason { (shortened(reason, 3000)) }
            };
        }
    };
    let rest: Vec<String> = outcomes.iter().skip(MAX_OUTCOMES).map(name).collect();
    // A survival curve allows for the censoring, which a lone note would then be about.
    let is_noted = outcomes[0].notes.len() > 1 || !outcomes.iter().all(is_survival);
    html! {
        (guide(if run.manifest.prior_only {
            "Each replicate is a data set simulated from the priors alone. They should cover what \
             you thought possible before you saw the data, and little else."
        } else {
            "Each replicate is a data set simulated from one draw. If the model fits, the data \
             look like one of them; where they stand apart is what the model misses."
        }))
        div.legend {
            (Swatch::Line.key("observed", "data"))
            (Swatch::Line.key("replicated", "replicates, or the middle 90% of them"))
        }
        @for outcome in outcomes.iter().take(MAX_OUTCOMES) {
            (figures(outcome, run.manifest.coding.values(&outcome.observed.name)))
        }
        @if is_noted { @for note in &outcomes[0].notes { p.note { (note) } } }
        @if !rest.is_empty() { p.note { "Not drawn: " (listed(&rest)) "." } }
    }
}

fn is_survival(outcome: &Replicated) -> bool {
    let has = |how| outcome.censoring.contains(&how);
    has(Censoring::Right) && !has(Censoring::Left) && !has(Censoring::Other)
}

fn name(outcome: &Replicated) -> String {
    shortened(&outcome.observed.name, 60)
}

fn figures(outcome: &Replicated, labels: Option<&LabelSet>) -> Markup {
    let (name, count) = (name(outcome), outcome.observed.values.len());
    let data = Sample::new(&outcome.observed.values);
    let replicates: Vec<Sample> = outcome.draws.iter().map(Sample::new).collect();
    let spoilt: usize = replicates.iter().map(|one| one.not_finite).sum();
    let is_binary = outcome.observed.integer && {
        let mut ranges = replicates.iter().chain([&data]).map(Sample::range);
        ranges.all(|[low, high]| low >= 0.0 && high <= 1.0)
    };
    let statistics: &[Statistic] = match count {
        ..5 => &[],
        _ if is_binary => &[MEAN],
        // Codes of labels are not amounts.
        _ if labels.is_some() => &[],
        _ if outcome.observed.integer && data.quantile(0.0) == 0.0 => {
            &[MEAN, SPREAD, ZEROS, MAXIMUM]
        }
        _ => &[MEAN, SPREAD, MINIMUM, MAXIMUM],
    };
    let codes = labels.iter().flat_map(|set| set.labels.iter().zip(i64::from(set.first)..));
    let codes: Vec<String> = codes.map(|(label, code)| format!("{code} is {label}")).collect();
    html! {
        h3 { (name) }
        p.note {
            (counted(count, "observation")) " and " (counted(replicates.len(), "replicate")) "."
            @if !codes.is_empty() { " On the axes, " (shortened(&codes.join("; "), 500)) "." }
            @if spoilt > 0 {
                " Of their values, " (percent(spoilt as f64 / (count * replicates.len()) as f64))
                " could not be simulated or are infinite, and are left out."
            }
        }
        @if is_survival(outcome) { div.twin { (survival::figure(&name, outcome)) } } @else { div.cards {
            @if count >= MIN_POOLED { (distribution(&name, outcome, &data, &replicates)) }
            @if count <= MAX_APART && !is_binary || count < MIN_POOLED { (apart(&name, outcome)) }
            @for &one in statistics { (statistic(&name, one, &data, &replicates)) }
        } }
    }
}

fn distribution(name: &str, outcome: &Replicated, data: &Sample, replicates: &[Sample]) -> Markup {
    let some: Vec<&Sample> =
        spaced(replicates.len(), MAX_CURVES).map(|at| &replicates[at]).collect();
    // The data weigh as much as all the replicates, so that the axis has room for both.
    let sketch = |one: &Sample, most| -> Vec<f64> {
        spaced(one.values().len(), most).map(|at| one.values()[at]).collect()
    };
    let mut both: Vec<f64> = some.iter().flat_map(|one| sketch(one, 1000)).collect();
    both.extend(sketch(data, 1000).repeat(some.len()));
    let both = Sample::new(&both);
    let (figure, marks) = match both.bars().filter(|_| outcome.observed.integer) {
        Some(values) => bars(name, values, data, replicates),
        None => {
            let x = both.axis(name, both.is_skewed(SKEW));
            let observed = data.density(&x);
            let curves: Vec<_> = some.iter().map(|one| one.density(&x)).collect();
            let peaks: Vec<f64> = curves.iter().map(|curve| tallest([curve])).collect();
            let top = Sample::new(&peaks).quantile(0.9).max(tallest([&observed]));
            let figure = Figure::new(CARD, x, Axis::height("density", top));
            let marks = html! {
                @for curve in curves { (figure.line("replicated faint", curve)) }
                (figure.line("observed", observed))
            };
            (figure, marks)
        }
    };
    let beyond = data.share_beyond(&figure.x);
    let remark = (beyond > 0.0).then(|| format!("{} of the data beyond the axis", percent(beyond)));
    let plot = figure.svg(&format!("Distribution of {name} and its replicates"), marks);
    captioned("Distribution", remark, plot)
}

fn middle(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let sample = Sample::new(&values.collect::<Vec<_>>());
    [0.05, 0.95].map(|probability| sample.quantile(probability))
}

fn bars(
    name: &str,
    values: RangeInclusive<i64>,
    data: &Sample,
    replicates: &[Sample],
) -> (Figure, Markup) {
    let x = Axis::bars(name, &values);
    let of = |x: f64| (x, data.share_at(x), middle(replicates.iter().map(|one| one.share_at(x))));
    let all: Vec<_> = values.map(|value| of(value as f64)).collect();
    let top = all.iter().map(|(_, share, [_, high])| share.max(*high)).fold(0.0, f64::max);
    let figure = Figure::new(CARD, x, Axis::new("share of observations", [0.0, 1.08 * top]));
    let span = |x: f64, [low, high]: [f64; 2]| [[x - 0.4, low], [x + 0.4, high]];
    let marks = html! {
        (figure.bars("pooled", all.iter().map(|&(x, share, _)| span(x, [0.0, share]))))
        (figure.bars("replicated band", all.iter().map(|&(x, _, middle)| span(x, middle))))
        (figure.lines("observed", all.iter().map(|&(x, share, _)| span(x, [share; 2]))))
    };
    (figure, marks)
}

/// Each observation against the interval of its own replicates.
fn apart(name: &str, outcome: &Replicated) -> Markup {
    let values = &outcome.observed.values;
    let interval = |at: usize| middle(outcome.draws.iter().map(|draw| draw[at]));
    let intervals: Vec<[f64; 2]> = (0..values.len()).map(interval).collect();
    let y = Axis::new(name, Sample::new(intervals.iter().flatten().chain(values)).range());
    let x = Axis::bars("observation", &(1..=values.len() as i64));
    let figure = Figure::new(CARD, x, y.padded(0.05));
    let places = || (1..).map(f64::from);
    let half = 0.3_f64.min(values.len() as f64 / 60.0);
    let span = |(x, [low, high]): (f64, &[f64; 2])| [[x - half, *low], [x + half, *high]];
    let marks = html! {
        (figure.bars("replicated band", places().zip(&intervals).map(span)))
        (figure.marks("observed point", Pen::dot, places().zip(values).map(|(x, &y)| [x, y])))
    };
    let inside = intervals.iter().zip(values).filter(|([low, high], y)| (low..=high).contains(y));
    let remark = format!("{} of {} within their intervals", inside.count(), values.len());
    let plot = figure.svg(&format!("Each of {name} and the interval of its replicates"), marks);
    captioned("One by one", [remark], plot)
}

/// A histogram of a statistic over the replicates, and its value in the data.
fn statistic(name: &str, (title, of): Statistic, data: &Sample, replicates: &[Sample]) -> Markup {
    const BINS: usize = 24;
    let (what, observed) = (title.to_lowercase(), of(data));
    let values = Sample::new(&replicates.iter().map(of).collect::<Vec<_>>());
    let [low, high] = values.bulk(false);
    let ends = [low.min(observed), high.max(observed)];
    let x = Axis::new(&format!("{name}: {what}"), ends).padded(0.05);
    let edge = |bin: usize| x.at(bin as f64 / BINS as f64);
    let count = |bin| (values.ranks(edge(bin + 1))[0] - values.ranks(edge(bin))[0]) as f64;
    let y = Axis::new("replicates", [0.0, 1.06 * (0..BINS).map(count).fold(1.0, f64::max)]);
    let figure = Figure::new(CARD, x.clone(), y.whole());
    let bars = (0..BINS).filter(|&bin| count(bin) > 0.0);
    let marks = html! {
        (figure.bars("replicated band", bars.map(|at| [[edge(at), 0.0], [edge(at + 1), count(at)]])))
        (figure.line("observed", [[observed, 0.0], [observed, figure.y.at(1.0)]]))
    };
    let (all, [below, through]) = (values.values().len(), values.ranks(observed));
    let share = |count: usize| percent(count as f64 / all.max(1) as f64);
    let remark = format!("{} lower, {} higher", share(below), share(all - through));
    let plot = figure.svg(&format!("The {what} of {name} and of its replicates"), marks);
    captioned(title, [remark], plot)
}
