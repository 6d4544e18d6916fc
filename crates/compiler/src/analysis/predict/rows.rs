//! Which sizes of the data count rows that are new, and data with other rows.

use crate::analysis::graph::candidates::{self, is_container};
use crate::diagnostic::Diagnostic;
use crate::flow::{self, CONTROL, Flow, VALUE};
use crate::shape::Element;
use crate::typed::{Declaration, ExprKind, Slot, Typed};
use crate::value::{Matrix, Value};

/// The data variable that gives each of a variable's sizes, where one does by itself.
fn sizes(declared: &Declaration) -> Vec<Option<Slot>> {
    let slot =
        |kind: &ExprKind| if let ExprKind::Variable(slot) = *kind { Some(slot) } else { None };
    declared.shape.sizes().into_iter().map(|size| slot(&size.kind)).collect()
}

/// The data variables that are not as they were in the fit.
pub fn changed<'t>(
    typed: &'t Typed,
    fit: &[Value],
    new: &[Value],
    absent: &[Slot],
) -> Vec<&'t Declaration> {
    let differs = |one: &&Declaration| {
        let (old, new) = (&fit[one.slot], &new[one.slot]);
        let first = |one| sizes(one).first().copied();
        let is_shown = |other| first(other) == first(one) && !absent.contains(&other.slot);
        // Rows that lack their outcomes are the fit's own if all else about them is the same.
        old.dims() != new.dims()
            || if absent.contains(&one.slot) {
                !typed.data.iter().any(is_shown)
            } else {
                old.reals() != new.reals()
            }
    };
    typed.data.iter().filter(differs).collect()
}

/// The ints of the data that count new rows.
///
/// `sizing` is the flow in which summaries of the data are constants, as in `J = max(group)`.
pub fn axes(
    typed: &Typed,
    flow: &Flow,
    sizing: &Flow,
    changed: &[&Declaration],
) -> Result<Vec<Slot>, Diagnostic> {
    let (fitted, outcomes) = (flow.of_density(typed), candidates::all(typed, flow, false));
    let counts_outcomes = |size| outcomes.iter().any(|one| sizes(one).first() == Some(&Some(size)));
    let parameter_of = |size: Slot| {
        let reach = |slot| sizing.reach(&[(VALUE, flow::sizes(slot))], VALUE | CONTROL);
        typed.parameters.iter().find(|one| reach(one.slot)[flow::value(size)])
    };
    let mut axes = Vec::new();
    for variable in changed.iter().filter(|one| is_container(one)) {
        let is_fitted = fitted[flow::value(variable.slot)];
        let all: Vec<Slot> = sizes(variable).into_iter().flatten().collect();
        let resized = all.iter().filter(|&&size| changed.iter().any(|one| one.slot == size));
        let mut own: Vec<Slot> = resized.copied().collect();
        own.extend(all.iter().find(|&&size| is_fitted && counts_outcomes(size)));
        if own.is_empty() {
            let free = all.iter().find(|&&size| parameter_of(size).is_none());
            own.extend(free.or(all.first().filter(|_| is_fitted)));
        }
        if own.is_empty() && is_fitted {
            let message = format!(
                "the new data change `{}`, and its sizes do not show what its rows are",
                variable.name
            );
            let advice =
                "give its rows a size of their own in the data, as in `vector[N]`".to_owned();
            return Err(Diagnostic::error(message, Some(variable.span)).with_notes([advice]));
        }
        if let Some((parameter, size)) =
            own.iter().find_map(|&size| Some((parameter_of(size)?, size)))
        {
            return Err(latent(parameter, &typed.names[size]));
        }
        axes.extend(own);
    }
    axes.sort_unstable();
    axes.dedup();
    Ok(axes)
}

/// The refusal of a parameter that has elements for each of the rows that `size` counts.
pub fn latent(parameter: &Declaration, size: &str) -> Diagnostic {
    let message = format!(
        "the size of the parameter `{}` follows `{size}`, whose rows the new data replace, and \
         its draws belong to the rows of the fit",
        parameter.name
    );
    let advice = "draw values for new rows in `generated quantities`, from data of their own";
    Diagnostic::error(message, Some(parameter.span)).with_notes([advice.to_owned()])
}

/// How many rows there are.
pub fn count(data: &[Value], axis: Slot) -> usize {
    data[axis].int().map_or(0, |n| n.max(0) as usize)
}

/// The arrays of the data that are declared to hold numbers of these rows.
fn indexes(typed: &Typed, axis: Slot) -> impl Iterator<Item = &Declaration> {
    typed.data.iter().filter(move |one| match (&one.shape.element, one.shape.bounds()) {
        (Element::Int, [Some(lower), Some(upper)]) if is_container(one) => {
            lower.literal() == Some(1.0)
                && matches!(upper.kind, ExprKind::Variable(slot) if slot == axis)
        }
        _ => false,
    })
}

/// The rows to try where an index refers to them, so that none can be removed: all in reverse order, and
/// then every second one again.
pub fn with_extra(typed: &Typed, axis: Slot, count: usize) -> Option<Vec<usize>> {
    indexes(typed, axis).next().map(|_| (0..count).rev().chain((0..count).step_by(2)).collect())
}

/// The same data with just these rows, in this order. Indexes follow the rows that they refer to.
pub fn subset(typed: &Typed, data: &[Value], axis: Slot, rows: &[usize]) -> Vec<Value> {
    let mut subset = data.to_vec();
    for variable in &typed.data {
        let along: Vec<bool> = sizes(variable).into_iter().map(|size| size == Some(axis)).collect();
        subset[variable.slot] = select(&data[variable.slot], &along, rows);
    }
    subset[axis] = Value::Int(rows.len() as i32);
    for index in indexes(typed, axis) {
        let (count, mut at) = (count(data, axis), 0);
        let (mut first, mut last) = (vec![0; count + 1], vec![0; count + 1]);
        for (place, &row) in (1..).zip(rows) {
            *(if place <= count { &mut first[row + 1] } else { &mut last[row + 1] }) = place;
        }
        // An extra row's own index refers to the extra rows, where it can.
        let is_own = sizes(index) == [Some(axis)];
        subset[index.slot] = subset[index.slot].substitute(&mut |x| {
            let row = (x.known().unwrap_or(0.0) as usize).min(count);
            at += 1;
            (if is_own && at > count && last[row] > 0 { last[row] } else { first[row] } as f64)
                .into()
        });
    }
    subset
}

fn select(value: &Value, along: &[bool], rows: &[usize]) -> Value {
    let places = |dim: usize, size| if along[dim] { rows.to_vec() } else { (0..size).collect() };
    match value {
        _ if !along.contains(&true) => value.clone(),
        Value::Array(items) => Value::array(
            places(0, items.len()).into_iter().map(|at| select(&items[at], &along[1..], rows)),
        ),
        Value::Vector(v) => Value::vector(rows.iter().map(|&at| v[at])),
        Value::RowVector(v) => Value::row_vector(rows.iter().map(|&at| v[at])),
        Value::Matrix(m) => {
            let (is, js) = (places(0, m.nrows()), places(1, m.ncols()));
            Matrix::from_fn(is.len(), js.len(), |i, j| m[(is[i], js[j])]).into()
        }
        _ => value.clone(),
    }
}

/// Some rows out of `count`.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub rows: &'a [usize],
    pub count: usize,
}

impl Selection<'_> {
    /// Where the element at `place` of a variable of these rows lies in the variable of the whole.
    /// There is none unless their sizes differ in the rows alone.
    pub fn in_whole(self, place: usize, dims: &[usize], whole: &[usize]) -> Option<usize> {
        let (mut rest, mut found, mut stride) = (place, 0, 1);
        for (&size, &all) in dims.iter().zip(whole) {
            let index = rest % size;
            let is_rows = (size, all) == (self.rows.len(), self.count);
            found += stride
                * if size == all { index } else { *self.rows.get(index).filter(|_| is_rows)? };
            (rest, stride) = (rest / size, stride * all);
        }
        (dims.len() == whole.len()).then_some(found + stride * rest)
    }
}
