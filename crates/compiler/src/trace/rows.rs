//! Many rows at once: values whose numbers are [arrays](hmcc_autodiff::arrays), with a row for each
//! outcome of a density or each pass of a loop.

use hmcc_autodiff::Real;
use hmcc_autodiff::arrays::{Group, by_rows, is_tall, pays_for};

use super::Tracer;
use super::parts::{Pick, read};
use crate::library::family::Family;
use crate::stop::Result;
use crate::value::Value;

impl Tracer<'_> {
    /// The terms of a density or a CDF with many outcomes, traced once. `terms` gives those of any arguments.
    pub(super) fn terms_at_once(
        &mut self,
        family: &Family,
        arguments: &[Value],
        terms: impl Fn(&mut Self, &[Value]) -> Result<Vec<Real>>,
    ) -> Option<Vec<Real>> {
        let counts: Vec<_> =
            (0..).zip(arguments).map(|(place, x)| family.items(place, x)).collect();
        let count = counts.iter().flatten().copied().next()?;
        let vectors: Vec<&[Real]> = arguments.iter().filter_map(Value::as_vector).collect();
        let is_tall = |x: &Value| matches!(x, Value::Matrix(m) if is_tall(count, m.len()));
        let pays = (pays_for(count, &vectors) || arguments.iter().any(is_tall))
            && count > 1
            && arguments.iter().any(Value::varies);
        (pays && counts.iter().flatten().all(|&other| other == count)).then_some(())?;
        let groups = by_rows(count, |rows| {
            let item = |(x, count): (&Value, &Option<usize>)| match count {
                Some(_) => items(x, rows),
                None => Some(x.clone()),
            };
            let items: Vec<Value> =
                arguments.iter().zip(&counts).map(item).collect::<Option<_>>()?;
            let [term] = terms(self, &items).ok()?[..] else { return None };
            Some(term.scalar())
        })?;
        Some(Group::joined(count, groups))
    }
}

/// What a container has at these positions of its first dimension, which ascend from zero.
fn items(container: &Value, rows: &[u32]) -> Option<Value> {
    match container {
        Value::Vector(v) | Value::RowVector(v) => Real::array_at(v, rows).map(Value::Real),
        Value::Matrix(m) => {
            let columns = m.as_slice().chunks(m.nrows()).map(|column| Real::array_at(column, rows));
            Some(Value::row_vector(columns.collect::<Option<Vec<_>>>()?))
        }
        _ => stacked(rows.len(), |row| Some(container.items()[rows[row] as usize].clone())),
    }
}

/// The value whose every number is the array of those of so many values, if they have the same sizes.
pub(super) fn stacked(rows: usize, mut value: impl FnMut(usize) -> Option<Value>) -> Option<Value> {
    let first = value(0)?;
    let (dims, width) = (first.dims(), first.reals().len());
    let mut columns = vec![Vec::with_capacity(rows); width];
    for row in 0..rows {
        let value = value(row)?;
        if first.is_scalar() {
            columns[0].push(value.real());
        } else {
            let numbers = value.reals();
            (numbers.len() == width && (dims.len() == 1 || value.dims() == dims)).then_some(())?;
            columns.iter_mut().zip(numbers.iter()).for_each(|(column, &x)| column.push(x));
        }
    }
    let mut arrays = columns
        .into_iter()
        .map(|column| Real::array(&column))
        .collect::<Option<Vec<_>>>()?
        .into_iter();
    Some(first.substitute(&mut |_| arrays.next().expect("there is an array for each number")))
}

/// Reads a container at indexes of which some are columns of data.
pub(super) fn gather(container: &Value, picks: &[Pick]) -> Option<Value> {
    let column = |(at, pick): (usize, &Pick)| match pick {
        Pick::Varying(index) => Some((at, index.data()?)),
        _ => None,
    };
    let columns: Vec<_> = picks.iter().enumerate().filter_map(column).collect();
    let (rows, mut picks) = (columns.first()?.1.len(), picks.to_vec());
    stacked(rows, |row| {
        columns.iter().for_each(|(at, column)| picks[*at] = Pick::One(column[row] as i32));
        read(container, &picks).ok()
    })
}
