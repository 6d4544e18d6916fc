//! The fit and its residuals against each predictor and by group.

use hmcc_common::words::{counted, listed};
use hmcc_compiler::analysis::Censoring;
use hmcc_inference::diagnostics::normal_quantile;
use hmcc_runs::predictive::covariates::{Covariate, covariates};
use hmcc_runs::predictive::quantiles::Quantiles;
use hmcc_runs::predictive::replicate::Replicated;
use hmcc_tables::inputs::Inputs;
use maud::{Markup, html};

use super::{captioned, guide};
use crate::plot::axis::Axis;
use crate::plot::figure::{Figure, Pen, Point};
use crate::plot::sample::Sample;
use crate::plot::{Swatch, shortened, spaced};

const PLOT: Point = [420.0, 220.0];
const MAX_OUTCOMES: usize = 3;
const MAX_PREDICTORS: usize = 10;
const MAX_POINTS: usize = 1000;
/// The most values of a predictor that get a bar each, and that are named if they are labels.
const FEW_VALUES: usize = 15;
/// Ints no larger than this, such as successes or ratings, would fill any band, so their means are drawn.
const MAX_GRADES: f64 = 7.0;
const MAX_NAMED: usize = 8;
/// The most bins of rows for averages.
const MAX_COARSE_BINS: usize = 15;
/// The most for a fit that is a smooth curve.
const MAX_FINE_BINS: usize = 300;
/// The most replicated values from which a bin's quantiles are taken.
const MAX_POOLED: usize = 4000;
/// The 95% quantile of the standard normal.
const Z_95: f64 = 1.645;

/// One outcome variable.
struct Outcome<'a> {
    replicated: &'a Replicated,
    /// The normal scores of its quantiles.
    residuals: Vec<f64>,
    /// The median of each one's replicates.
    medians: Vec<f64>,
}

/// Rows with like values of a predictor.
struct Bin {
    x: f64,
    rows: Vec<usize>,
}

/// There is none if no outcome has enough rows.
pub(super) fn section(
    inputs: &Inputs,
    outcomes: &[Replicated],
    quantiles: &[Quantiles],
) -> Option<Markup> {
    let large = outcomes.iter().zip(quantiles).filter(|(one, _)| one.observed.values.len() >= 5);
    let figures = Vec::from_iter(
        large.take(MAX_OUTCOMES).map(|(one, quantiles)| figures(inputs, one, quantiles)),
    );
    let is_censored =
        outcomes.iter().any(|one| one.censoring.iter().any(|&how| how != Censoring::None));
    (!figures.is_empty()).then(|| html! {
        (guide(
            "On the left, the data should fill the band of the replicates. On the right, each \
             residual is an observation's place among its predictions, on the scale of a standard \
             normal. They should be a level band of even width, with most of their means between \
             the dashes."
        ))
        div.legend {
            (Swatch::Dot.key("observed point", "data, or their mean"))
            @if is_censored { (Swatch::Cross.key("censored", "censored")) }
            (Swatch::Block.key("replicated band", "middle 90% of the replicates"))
            (Swatch::Line.key("trend", "their median, or the mean residual"))
        }
        @for one in figures { (one) }
    })
}

fn figures(inputs: &Inputs, replicated: &Replicated, quantiles: &Quantiles) -> Markup {
    let (observed, count) = (&replicated.observed, replicated.observed.values.len());
    let median =
        |row: usize| Sample::new(replicated.draws.iter().map(|draw| &draw[row])).quantile(0.5);
    let outcome = Outcome {
        replicated,
        residuals: quantiles.values.iter().map(|&p| normal_quantile(p)).collect(),
        medians: (0..count).map(median).collect(),
    };
    // What says which rows are censored is part of the outcome, and an interaction is no new view.
    let is_censored = |row: usize| replicated.censoring[row] != Censoring::None;
    let tells = |one: &Covariate| {
        let differs = |row: usize| one.values[row] != one.values[0];
        (0..count).any(differs)
            && !(0..count).all(|row| differs(row) == (is_censored(row) != is_censored(0)))
            && !one.name.contains(':')
    };
    let mut all: Vec<Covariate> = Vec::new();
    for one in covariates(inputs, &observed.columns).into_iter().filter(tells) {
        let is_new = all.iter().all(|other| other.values != one.values);
        all.extend(is_new.then_some(one));
    }
    all.sort_by_key(|one| one.is_group);
    let rest: Vec<String> =
        all.iter().skip(MAX_PREDICTORS).map(|one| shortened(&one.name, 60)).collect();
    all.truncate(MAX_PREDICTORS);
    if !all.iter().any(|one| one.values.is_sorted()) {
        let values = (1..=count).map(|row| row as f64).collect();
        all.push(Covariate {
            variable: String::new(),
            name: "row".into(),
            is_group: false,
            values,
        });
    }
    html! {
        h3 { (shortened(&observed.name, 60)) }
        div.stack { @for one in &all { (outcome.against(inputs, one)) } }
        @if count > MAX_POINTS {
            p.note { "Each plot has " (counted(MAX_POINTS, "point")) ". The bands and the means are of all the rows." }
        }
        @if !rest.is_empty() { p.note { "Not drawn: " (listed(&rest)) "." } }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.filter(|x| x.is_finite()).fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / count
}

/// About `most` bins of equal size, in which equal values stay together.
fn bins(values: &[f64], order: &[usize], most: usize) -> Vec<Bin> {
    let (mut bins, mut taken) = (Vec::<Vec<usize>>::new(), 0);
    let equal = Vec::from_iter(order.chunk_by(|&a, &b| values[a] == values[b]));
    for rows in &equal {
        if equal.len() <= most || taken * most >= bins.len() * order.len() {
            bins.push(Vec::new());
        }
        bins.last_mut().into_iter().for_each(|bin| bin.extend(*rows));
        taken += rows.len();
    }
    bins.into_iter()
        .map(|rows| Bin { x: mean(rows.iter().map(|&row| values[row])), rows })
        .collect()
}

impl Outcome<'_> {
    fn against(&self, inputs: &Inputs, predictor: &Covariate) -> Markup {
        let (values, observed) = (&predictor.values, &self.replicated.observed);
        let mut order = Vec::from_iter(0..values.len());
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let distinct = order.chunk_by(|&a, &b| values[a] == values[b]).count();
        let is_apart = predictor.is_group || distinct <= FEW_VALUES;
        let is_censored = self.replicated.censoring.iter().any(|&how| how != Censoring::None);
        let is_coarse = observed.integer && observed.values.iter().all(|&y| y.abs() <= MAX_GRADES);
        let has_means = !is_censored && (is_coarse || predictor.is_group);
        let coarse = match is_apart {
            true => bins(values, &order, distinct.min(MAX_FINE_BINS)),
            false => bins(values, &order, (order.len() / 10).clamp(3, MAX_COARSE_BINS)),
        };
        let fine = (!is_apart && !has_means && self.is_smooth(&order))
            .then(|| bins(values, &order, MAX_FINE_BINS));

        let name = shortened(&predictor.name, 60);
        let range = Sample::new(values).range();
        let mut x = Axis::new(&name, range).padded(if is_apart {
            0.6 / (coarse.len() as f64 - 1.0).max(1.5)
        } else {
            0.03
        });
        if let Some(set) =
            inputs.coding.values(&predictor.variable).filter(|_| distinct <= MAX_NAMED)
        {
            let tick = |bin: &Bin| {
                (bin.x, shortened(set.label(bin.x as i64).unwrap_or_default(), 44 / distinct))
            };
            x = x.named(coarse.iter().map(tick).collect());
        } else if values.iter().all(|x| x.fract() == 0.0) {
            x = x.whole();
        }
        let fit =
            self.fit(x.clone(), values, fine.as_ref().unwrap_or(&coarse), is_apart, has_means);
        let is_coded = predictor.is_group && distinct > MAX_NAMED;
        let remark = is_coded.then(|| format!("{}, by their codes", counted(distinct, "group")));
        let title = format!("{} {name}", if predictor.is_group { "By" } else { "Against" });
        captioned(
            &title,
            remark,
            html! { div.twin { (fit) (self.residuals(x, values, &coarse, is_apart)) } },
        )
    }

    /// Whether the fit changes little from one row to the next, as a time series' does.
    fn is_smooth(&self, order: &[usize]) -> bool {
        let centre = mean(self.medians.iter().copied());
        let steps = mean(
            order.windows(2).map(|pair| (self.medians[pair[1]] - self.medians[pair[0]]).powi(2)),
        );
        steps < 0.4 * mean(self.medians.iter().map(|median| (median - centre).powi(2)))
    }

    fn fit(
        &self,
        x: Axis,
        values: &[f64],
        bins: &[Bin],
        is_apart: bool,
        has_means: bool,
    ) -> Markup {
        let Replicated { observed, draws, censoring, .. } = self.replicated;
        let of_bin = |bin: &Bin| {
            let replicates: Vec<f64> = if has_means {
                draws.iter().map(|draw| mean(bin.rows.iter().map(|&row| draw[row]))).collect()
            } else {
                let some = spaced(draws.len(), (MAX_POOLED / bin.rows.len()).max(2));
                some.flat_map(|at| bin.rows.iter().map(move |&row| draws[at][row])).collect()
            };
            let sample = Sample::new(&replicates);
            [0.05, 0.5, 0.95].map(|probability| [bin.x, sample.quantile(probability)])
        };
        let bands: Vec<[Point; 3]> = bins.iter().map(of_bin).collect();
        let rows = |is_censored| {
            spaced(values.len(), MAX_POINTS)
                .filter(move |&row| (censoring[row] != Censoring::None) == is_censored)
        };
        let [mut points, censored] = [false, true].map(|is_censored| {
            Vec::from_iter(rows(is_censored).map(|row| [values[row], observed.values[row]]))
        });
        if has_means {
            points = bins
                .iter()
                .map(|bin| [bin.x, mean(bin.rows.iter().map(|&row| observed.values[row]))])
                .collect();
        }
        let heights = Sample::new(
            points.iter().chain(&censored).chain(bands.iter().flatten()).map(|point| &point[1]),
        );
        let name =
            format!("{}{}", if has_means { "mean " } else { "" }, shortened(&observed.name, 60));
        let scale = if heights.is_skewed(5.0) { Axis::log } else { Axis::new };
        let figure = Figure::new(PLOT, x, scale(&name, heights.range()).padded(0.05));
        let half = half_width(&figure, bins);
        let edge = |at: usize| bands.iter().map(move |band| band[at]);
        let marks = html! {
            @if is_apart {
                (figure.bars("replicated band", bands.iter().map(|[low, _, high]| [[low[0] - half, low[1]], [high[0] + half, high[1]]])))
                (figure.lines("trend", edge(1).map(|[x, y]| [[x - half, y], [x + half, y]])))
            } @else {
                (figure.line("replicated band", edge(0).chain(edge(2).rev()).chain(edge(0).take(1))))
                (figure.line("trend", edge(1)))
            }
            (figure.marks("censored", Pen::cross, censored))
            (figure.marks(if has_means { "observed point" } else { "observed point small" }, Pen::dot, points))
        };
        figure.svg(&format!("{name} and its replicates against {}", figure.x.label), marks)
    }

    fn residuals(&self, x: Axis, values: &[f64], bins: &[Bin], is_apart: bool) -> Markup {
        let figure = Figure::new(PLOT, x, Axis::new("residual", [-3.6, 3.6]));
        let points = spaced(values.len(), MAX_POINTS).map(|row| [values[row], self.residuals[row]]);
        let points = points.filter(|point| !point[1].is_nan()).map(|point| figure.pinned(point));
        let means = || {
            bins.iter().map(|bin| [bin.x, mean(bin.rows.iter().map(|&row| self.residuals[row]))])
        };
        let limit = |sign: f64| {
            bins.iter().map(move |bin| [bin.x, sign * Z_95 / (bin.rows.len() as f64).sqrt()])
        };
        let half = half_width(&figure, bins);
        let dash = |[x, y]: Point| [[x - half, y], [x + half, y]];
        let marks = html! {
            (figure.marks("draw", Pen::dot, points))
            @if is_apart {
                (figure.lines("even", limit(-1.0).chain(limit(1.0)).map(dash)))
                (figure.lines("trend", means().map(dash)))
            } @else {
                (figure.lines("even", [limit(-1.0), limit(1.0)]))
                (figure.line("trend", means()))
            }
        };
        figure.svg(&format!("Residuals against {}", figure.x.label), marks)
    }
}

/// Half the width of a bar, so that none touch.
fn half_width(figure: &Figure, bins: &[Bin]) -> f64 {
    let length = figure.x.at(1.0) - figure.x.at(0.0);
    let gap = bins.windows(2).map(|pair| pair[1].x - pair[0].x).fold(f64::INFINITY, f64::min);
    (0.35 * gap).clamp(length / 800.0, length / 16.0)
}
