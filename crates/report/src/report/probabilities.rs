//! The probability of each value of the int parameters.

use hmcc_common::words::{counted, grouped};
use maud::{Markup, html};

use super::contents::{Column, Contents, Group};
use super::{captioned, guide, left_out};
use crate::plot::axis::Axis;
use crate::plot::figure::Figure;
use crate::plot::{shortened, spaced};

const CARD: [f64; 2] = [320.0, 170.0];
const WIDE: [f64; 2] = [420.0, 234.0];
const MAX_VARIABLES: usize = 12;
/// The most elements that get a figure each, and that are drawn side by side.
const MAX_APART: usize = 6;
const MAX_DRAWN: usize = 300;
/// The most values of one element that are drawn, alone and beside others.
const MAX_VALUES_ALONE: usize = 500;
const MAX_VALUES_BESIDE: usize = 20;

/// There is none unless the report has an int parameter.
pub(super) fn section(contents: &Contents) -> Option<Markup> {
    let is_summed = |group: &&Group| group.variable.is_some_and(|one| one.summed);
    let groups: Vec<&Group> = contents.groups.iter().filter(is_summed).collect();
    let shown = &groups[..groups.len().min(MAX_VARIABLES)];
    let (few, many): (Vec<&Group>, _) =
        shown.iter().partition(|one| one.columns.len() <= MAX_APART);
    (!groups.is_empty()).then(|| html! {
        (guide(
            "The probability of each value of the int parameters. Where elements stand side by side, \
             a value's bar fills its row if the value is certain."
        ))
        div.cards { @for column in few.iter().flat_map(|one| &one.columns) { (alone(column)) } }
        div.twin.ragged { @for group in many { (side_by_side(group)) } }
        @if groups.len() > shown.len() {
            (left_out(&format!("Not drawn: {}.", counted(groups.len() - shown.len(), "variable"))))
        }
    })
}

fn ends(values: impl Iterator<Item = i32> + Clone) -> std::ops::RangeInclusive<i64> {
    values.clone().min().unwrap_or(0).into()..=values.max().unwrap_or(0).into()
}

fn alone(column: &Column) -> Markup {
    let (name, (values, _)) = (column.name(), column.row.likeliest(MAX_VALUES_ALONE));
    let x = Axis::bars(&name, &ends(values.iter().map(|one| one.0)));
    let top = values.iter().map(|one| one.1).fold(0.0, f64::max);
    let figure = Figure::new(CARD, x, Axis::new("probability", [0.0, 1.08 * top]));
    let bar =
        |&(value, p): &(i32, f64)| [[f64::from(value) - 0.4, 0.0], [f64::from(value) + 0.4, p]];
    let marks = figure.bars("mass", values.iter().map(bar));
    html! { figure { (figure.svg(&format!("The probability of each value of {name}"), marks)) } }
}

fn side_by_side(group: &Group) -> Markup {
    let (name, count) =
        (shortened(group.variable.map_or("", |one| &one.name), 60), group.columns.len());
    let own = |at: usize| {
        group.columns[at].row.likeliest(MAX_VALUES_BESIDE).0.into_iter().map(move |one| (at, one))
    };
    let all: Vec<(usize, (i32, f64))> = spaced(count, MAX_DRAWN).flat_map(own).collect();
    let y = Axis::bars("value", &ends(all.iter().map(|one| one.1.0)));
    let figure = Figure::new(WIDE, Axis::bars("element", &(1..=count as i64)), y);
    let half = 0.45 * (count as f64 / MAX_DRAWN as f64).max(1.0);
    let bar = |&(at, (value, p)): &(usize, (i32, f64))| {
        let (x, y) = (at as f64 + 1.0, f64::from(value));
        [[x - half, y - 0.45 * p], [x + half, y + 0.45 * p]]
    };
    let marks = figure.bars("mass", all.iter().map(bar));
    let remark =
        (count > MAX_DRAWN).then(|| format!("{MAX_DRAWN} evenly spaced of {}", grouped(count)));
    captioned(&name, remark, figure.svg(&format!("The probability of each value of {name}"), marks))
}
