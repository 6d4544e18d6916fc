//! Each parameter's prior beside its posterior.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::words::{counted, rough, rounded, spelled};
use hmcc_compiler::{Model, Role, Variable, interruptible};
use maud::{Markup, html};

use super::contents::{Column, Contents, in_turns};
use super::{captioned, guide, left_out};
use crate::plot::Swatch;
use crate::plot::axis::Axis;
use crate::plot::figure::Figure;
use crate::plot::sample::{Sample, tallest};

const MAX_COLUMNS: usize = 15;
/// A larger variable is a batch of effects, of which a few would say little.
const MAX_ELEMENTS: usize = 20;
/// There are fewer draws of a large model's prior, so that all have about this many numbers.
const NUMBERS: usize = 2_000_000;
const MIN_DRAWS: usize = 200;
const MAX_DRAWS: usize = 4000;
/// How many times the posterior's range an axis spans at most, on each side of it.
const MARGIN: f64 = 3.0;

/// There is none if no parameter of the report has a prior that can be drawn from.
pub(super) fn section(contents: &Contents, cancel: &AtomicBool) -> Result<Option<Markup>, Error> {
    let model = interruptible(cancel, || contents.run.model())??;
    let is_small = |column: &Column| {
        let variable = column.row.variable.map(|at| &model.variables()[at]);
        variable.is_some_and(|one| {
            one.role == Role::Parameter && (contents.is_chosen || one.columns.len() <= MAX_ELEMENTS)
        })
    };
    let columns = Vec::from_iter(contents.varying().into_iter().filter(is_small));
    let draws = interruptible(cancel, || prior_draws(&model, !columns.is_empty()))?;
    let names = Vec::from_iter(
        model.columns().iter().take(draws.first().map_or(0, Vec::len)).map(|name| spelled(name)),
    );
    let prior = |column: &Column| {
        let at = names.iter().position(|name| *name == column.row.numbered)?;
        Some(Sample::new(draws.iter().map(|draw| &draw[at])))
            .filter(|all| all.not_finite <= draws.len() / 100)
    };
    let mut drawn = Vec::from_iter(
        in_turns(columns, 0)
            .into_iter()
            .filter_map(|one| Some((one, prior(&one)?)))
            .take(MAX_COLUMNS + 1),
    );
    let has_more = drawn.len() > MAX_COLUMNS;
    drawn.truncate(MAX_COLUMNS);
    drawn.sort_by_key(|(column, _)| column.row.variable);
    let figures =
        drawn.iter().map(|(column, prior)| figure(column, prior)).collect::<Result<Vec<_>, _>>()?;
    Ok((!figures.is_empty()).then(|| html! {
        (guide(
            "A posterior that looks like its prior learnt little from the data. One far out in its \
             prior's tail is at odds with it. Each prior is drawn from the parameter's own statement."
        ))
        div.legend { (Swatch::Block.key("change", "prior")) (Swatch::Block.key("level", "posterior")) }
        div.cards { @for one in figures { (one) } }
        @if has_more { (left_out(&format!("These are the first {}.", counted(MAX_COLUMNS, "parameter")))) }
    }))
}

/// Rows of the parameters' values. A variable is NaN if it, or one that it depends on, has no prior.
fn prior_draws(model: &Model, is_wanted: bool) -> Vec<Vec<f64>> {
    let count = (NUMBERS / model.dimension().max(1)).min(MAX_DRAWS);
    let Some(mut prior) = (is_wanted && count >= MIN_DRAWS).then(|| model.prior()).flatten() else {
        return Vec::new();
    };
    let draw = |key: u64| {
        let mut point = vec![f64::NAN; model.dimension()];
        prior.draw(key, &mut point);
        let mut row = model
            .constrain(&Vec::from_iter(point.iter().map(|&x| if x.is_nan() { 0.0 } else { x })))
            .ok()?;
        let is_missing =
            |one: &&Variable| point[one.coordinates.clone()].iter().any(|x| x.is_nan());
        for variable in model.variables().iter().filter(is_missing) {
            row.get_mut(variable.columns.clone())?.fill(f64::NAN);
        }
        Some(row)
    };
    (0..count as u64).filter_map(draw).collect()
}

fn figure(column: &Column, prior: &Sample) -> Result<Markup, Error> {
    let (name, posterior) = (column.name(), Sample::new(column.draws()?.iter().flatten()));
    let ([low, high], wide) = (posterior.bulk(false), [0.01, 0.99].map(|p| prior.quantile(p)));
    let reach = MARGIN * (high - low);
    let x = Axis::new(&name, [wide[0].clamp(low - reach, low), wide[1].clamp(high, high + reach)])
        .padded(0.03);
    let curves = [prior, &posterior].map(|sample| sample.density(&x));
    let figure = Figure::new([320.0, 180.0], x, Axis::height("density", tallest(&curves)));
    let marks = html! { (figure.area("change", &curves[0])) (figure.area("level", &curves[1])) };
    let remark = format!(
        "prior 90%: {} to {}",
        two_digits(prior.quantile(0.05)),
        two_digits(prior.quantile(0.95))
    );
    Ok(captioned(&name, [remark], figure.svg(&format!("Prior and posterior of {name}"), marks)))
}

fn two_digits(x: f64) -> String {
    rough(rounded(x, 2))
}
