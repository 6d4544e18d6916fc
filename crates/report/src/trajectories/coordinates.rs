//! Unconstrained coordinates by the names of the elements that they stand for.
//!
//! Coordinates and columns come in different orders, and a constraint may tie several together. So
//! the two are matched by moving coordinates and seeing which columns follow.

use std::ops::Range;

use hmcc_common::error::Error;
use hmcc_common::words::{listed, spelled};
use hmcc_compiler::{Model, Variable};
use hmcc_runs::summary::pattern::{split, unspaced};
use hmcc_tables::inputs::coding::Coding;

/// Where every coordinate rests, and where it is moved to. No transform is special at either.
const REST: f64 = 0.3;
const MOVED: f64 = 0.7;

pub(super) struct Coordinate {
    pub index: usize,
    /// What it is, such as `log(sigma)`.
    pub label: String,
}

/// The coordinates with these names or numbers, or the first two.
pub(super) fn choose(
    model: &Model,
    coding: &Coding,
    lists: &[String],
) -> Result<Vec<Coordinate>, Error> {
    let refuse = |why: &str| Err(Error::setting(why));
    if model.dimension() == 0 {
        let file = model.program().name();
        let problem = "the model has no parameters, so a sampler has nowhere to move";
        return Err(Error::content(file.as_ref(), problem));
    }
    let names: Vec<&str> = lists.iter().flat_map(|list| split(list)).collect();
    let indices: Vec<usize> = match names[..] {
        [] => (0..model.dimension().min(2)).collect(),
        [_] | [_, _] => {
            names.iter().map(|name| find(model, coding, name)).collect::<Result<_, _>>()?
        }
        _ => return refuse("a picture has one or two coordinates"),
    };
    if indices.len() == 2 && indices[0] == indices[1] {
        return refuse("the two coordinates are the same");
    }
    Ok(indices
        .into_iter()
        .map(|index| Coordinate { index, label: label(model, coding, index) })
        .collect())
}

fn parameters(model: &Model) -> impl Iterator<Item = &Variable> {
    model.variables().iter().filter(|variable| !variable.coordinates.is_empty())
}

/// A variable's columns when some coordinates are moved.
fn values(model: &Model, variable: &Variable, moved: Range<usize>) -> Vec<f64> {
    let (mut point, mut row) = (vec![REST; model.dimension()], vec![0.0; model.width()]);
    point[moved].fill(MOVED);
    // The parameters' columns are filled even if a later block fails.
    let _ = model.workspace().outputs(&point, [0, 0], &mut row);
    row[variable.columns.clone()].to_vec()
}

/// The one element that a coordinate moves, with its values before and after.
fn element(model: &Model, variable: &Variable, index: usize) -> Option<(usize, [f64; 2])> {
    let [before, after] = [0..0, index..index + 1].map(|moved| values(model, variable, moved));
    let mut changed = (0..before.len()).filter(|&at| before[at].to_bits() != after[at].to_bits());
    let at = changed.next()?;
    changed.next().is_none().then_some((at, [before[at], after[at]]))
}

fn label(model: &Model, coding: &Coding, index: usize) -> String {
    let variable = parameters(model).find(|variable| variable.coordinates.contains(&index));
    let variable = variable.expect("every coordinate is a parameter's");
    let Some((at, values)) = element(model, variable, index) else {
        let own = index - variable.coordinates.start + 1;
        return format!("coordinate {own} of {}", variable.name);
    };
    let name = coding.spell(&variable.column_names()[at]);
    let undone_by = |inverse: fn(f64) -> f64| {
        values.iter().zip([REST, MOVED]).all(|(&x, free)| (inverse(x) - free).abs() < 1e-9)
    };
    if undone_by(|x| x) {
        name
    } else if undone_by(f64::ln) {
        format!("log({name})")
    } else if undone_by(|x| (x / (1.0 - x)).ln()) {
        format!("logit({name})")
    } else {
        format!("{name}, unconstrained")
    }
}

fn find(model: &Model, coding: &Coding, name: &str) -> Result<usize, Error> {
    let dimension = model.dimension();
    if let Ok(number) = name.trim().parse::<usize>() {
        let why = || Error::setting(format!("the coordinates are numbered from 1 to {dimension}"));
        return (1..=dimension).contains(&number).then(|| number - 1).ok_or_else(why);
    }
    let seek = |spell: &dyn Fn(&str) -> String| {
        parameters(model).find_map(|variable| {
            let is_it = |column: &String| unspaced(&spell(column)) == unspaced(name);
            Some((variable, variable.column_names().iter().position(is_it)?))
        })
    };
    // A label that is a number comes before the position with that number, as in a summary.
    let place = seek(&|column| coding.spell(column)).or_else(|| seek(&spelled));
    let Some((variable, at)) = place else {
        let first = |variable: &Variable| coding.spell(&variable.column_names()[0]);
        let examples = listed(&parameters(model).map(first).collect::<Vec<_>>());
        return Err(Error::setting(format!(
            "`{name}` is not an element of a parameter; name one such as {examples}, or give a \
             coordinate's number from 1 to {dimension}"
        )));
    };
    let (own, at_rest) = (variable.coordinates.clone(), values(model, variable, 0..0)[at]);
    let moves_it = |&from: &usize| values(model, variable, from..own.end)[at] != at_rest;
    let last = own.start + own.clone().collect::<Vec<_>>().partition_point(moves_it).max(1) - 1;
    if element(model, variable, last).is_some_and(|(found, _)| found == at) {
        return Ok(last);
    }
    Err(Error::setting(format!(
        "`{name}` has no coordinate of its own, since a constraint ties it to other elements; \
         the coordinates of `{}` have the numbers {} to {}",
        variable.name,
        own.start + 1,
        own.end
    )))
}
