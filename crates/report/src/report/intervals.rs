//! Posterior intervals, with a figure for each variable.

use hmcc_common::words::{counted, grouped};
use hmcc_inference::diagnostics::mean_and_sd;
use maud::{Markup, html};

use super::contents::{Column, Contents, Group};
use super::{captioned, guide, left_out};
use crate::plot::axis::Axis;
use crate::plot::figure::{Figure, Pen, Point};
use crate::plot::sample::Sample;
use crate::plot::{Swatch, shortened, spaced};

const WIDTH: f64 = 420.0;
const SCALAR_WIDTH: f64 = 320.0;
const MAX_VARIABLES: usize = 30;
/// The most elements that are named one by one, and that are drawn side by side.
const MAX_NAMED: usize = 100;
const MAX_DRAWN: usize = 500;
const MAX_UNSPLIT: usize = 30;
/// How many of the lowest and of the highest elements of a larger variable are named.
const EXTREMES: usize = 6;

pub(super) fn section(contents: &Contents) -> Markup {
    let varies = |group: &&Group| group.columns.iter().any(|column| !column.row.fixed);
    let is_whole = |group: &&Group| {
        let variable = group.variable.filter(|one| !one.summed);
        variable.is_some_and(|one| contents.is_chosen || one.columns == group.columns.len())
    };
    let groups: Vec<&Group> = contents.groups.iter().filter(is_whole).filter(varies).collect();
    if groups.is_empty() {
        return guide("No variable in this report has an interval.");
    }
    let shown = &groups[..groups.len().min(MAX_VARIABLES)];
    let (scalars, arrays): (Vec<&Group>, _) = shown.iter().partition(|one| one.columns.len() == 1);
    html! {
        (guide("Where each quantity probably lies. Every variable has an axis of its own."))
        (legend())
        div.cards { @for group in scalars { (figures(group)) } }
        div.twin.ragged { @for group in arrays { (figures(group)) } }
        @if groups.len() > MAX_VARIABLES {
            (left_out(&format!("Not drawn: {}.", counted(groups.len() - shown.len(), "variable"))))
        }
    }
}

fn legend() -> Markup {
    html! {
        div.legend {
            (Swatch::Dot.key("median", "median"))
            (Swatch::Line.key("inner", "50% interval"))
            (Swatch::Line.key("outer", "90% interval"))
        }
    }
}

fn figures(group: &Group) -> Markup {
    let name = shortened(group.variable.map_or("", |variable| &variable.name), 60);
    let columns = &group.columns;
    if let [only] = columns[..] {
        return html! { figure { (forest(values(&only.name(), columns.iter()), columns)) } };
    }
    if columns.len() <= MAX_UNSPLIT || columns.len() <= MAX_NAMED && !is_series(columns) {
        // Two halves on the same axis stand side by side, and each fits a printed page.
        let length =
            if columns.len() > MAX_UNSPLIT { columns.len().div_ceil(2) } else { MAX_UNSPLIT };
        return html! {
            @for (index, part) in columns.chunks(length).enumerate() {
                @let remark = (index > 0).then(|| "continued".to_owned());
                (captioned(&name, remark, forest(values(&name, columns.iter()), part)))
            }
        };
    }
    let mut sorted = columns.clone();
    sorted.retain(|column| !column.row.quantiles[2].is_nan());
    sorted.sort_by(|a, b| a.row.quantiles[2].total_cmp(&b.row.quantiles[2]));
    let (lowest, rest) = sorted.split_at(EXTREMES.min(sorted.len()));
    let extremes = [lowest, &rest[rest.len().saturating_sub(EXTREMES)..]].concat();
    let what = if columns.len() > MAX_DRAWN {
        format!("{MAX_DRAWN} evenly spaced of")
    } else {
        "all".to_owned()
    };
    let all = format!("{what} {}", counted(columns.len(), "element"));
    let ends = format!("the {EXTREMES} lowest and highest of {}", grouped(columns.len()));
    html! {
        (captioned(&name, [all], overview(&name, columns)))
        (captioned(&name, [ends], forest(values(&name, extremes.iter()), &extremes)))
    }
}

fn values<'a>(label: &str, columns: impl Iterator<Item = &'a Column<'a>>) -> Axis {
    Axis::new(label, Sample::new(columns.flat_map(|one| &one.row.quantiles)).range()).padded(0.04)
}

/// A named row for each column.
fn forest(x: Axis, columns: &[Column]) -> Markup {
    let count = columns.len() as f64;
    let rows = || (0..).map(|row| -f64::from(row)).zip(columns);
    let names = rows().filter(|_| count > 1.0).map(|(y, one)| (y, shortened(&one.row.name, 26)));
    let y = Axis::new("", [0.3 - count, 0.7]).named(names.collect());
    let width = if count > 1.0 { WIDTH } else { SCALAR_WIDTH };
    let figure = Figure::new([width, 54.0 + 15.0 * count], x, y);
    let marks = html! {
        (figure.line("zero", [[0.0, -count], [0.0, 1.0]]))
        (intervals(&figure, |quantile| rows().map(move |(y, one)| [one.row.quantiles[quantile], y])))
    };
    figure.svg(&format!("Intervals of {}", figure.x.label), marks)
}

/// Many columns in their own order. Neighbours that are alike, as in a time series, are joined.
fn overview(label: &str, columns: &[Column]) -> Markup {
    let drawn = || spaced(columns.len(), MAX_DRAWN).map(|at| (at as f64 + 1.0, &columns[at]));
    let x = Axis::new("element", [1.0, columns.len() as f64]).whole().padded(0.02);
    let figure = Figure::new([WIDTH, 234.0], x, values(label, drawn().map(|(_, one)| one)));
    let at = |quantile: usize| drawn().map(move |(x, one)| [x, one.row.quantiles[quantile]]);
    let outline = |low, high| at(low).chain(Vec::from_iter(at(high)).into_iter().rev());
    let marks = html! {
        @if is_series(columns) {
            (figure.line("ribbon", outline(0, 4)))
            (figure.line("ribbon core", outline(1, 3)))
            (figure.line("middle", at(2)))
        } @else { g.dense { (intervals(&figure, at)) } }
    };
    figure.svg(&format!("Intervals of {label}"), marks)
}

/// Whether the medians' correlation from one element to the next is over about one half.
fn is_series(columns: &[Column]) -> bool {
    let medians = Vec::from_iter(columns.iter().map(|one| one.row.quantiles[2]));
    let steps = Vec::from_iter(medians.windows(2).map(|pair| pair[1] - pair[0]));
    mean_and_sd(&steps)[1] < mean_and_sd(&medians)[1]
}

/// `at` gives the place of each column's quantile with that index.
fn intervals<I: Iterator<Item = Point>>(figure: &Figure, at: impl Fn(usize) -> I) -> Markup {
    let spans = |low, high| at(low).zip(at(high)).map(<[Point; 2]>::from);
    html! {
        (figure.lines("outer", spans(0, 4)))
        (figure.lines("inner", spans(1, 3)))
        (figure.marks("median", Pen::dot, at(2)))
    }
}
