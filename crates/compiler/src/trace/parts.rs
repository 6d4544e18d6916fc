//! Reading and writing parts of values. Neither leaves anything in the graph.

use std::sync::Arc;

use hmcc_autodiff::Real;

use crate::stop::{Result, Stop};
use crate::value::{Matrix, Value, sizes};

/// An evaluated index, counted from one.
#[derive(Clone)]
pub enum Pick {
    One(i32),
    Varying(Real),
    Many(Vec<i32>),
    ManyVarying(Vec<Real>),
    Range(Option<i32>, Option<i32>),
    Field(usize),
}

pub const ALL: Pick = Pick::Range(None, None);

impl Pick {
    /// How many positions this picks from a dimension of `size`, at most.
    pub fn count(&self, size: usize) -> usize {
        match *self {
            Pick::Many(ref all) => all.len(),
            Pick::ManyVarying(ref all) => all.len(),
            Pick::Range(first, last) => {
                let skipped = first.map_or(0, |first| first.max(1) as usize - 1);
                last.map_or(size, |last| size.min(last.max(0) as usize)).saturating_sub(skipped)
            }
            _ => 1,
        }
    }

    /// The positions, from zero, that this picks from a dimension of `size`.
    fn positions(&self, size: usize) -> Result<Vec<usize>> {
        match *self {
            Pick::One(i) => Ok(vec![position(i, size)?]),
            Pick::Many(ref all) => all.iter().map(|&i| position(i, size)).collect(),
            Pick::Range(first, last) => match (first.unwrap_or(1), last.unwrap_or(size as i32)) {
                (first, last) if last < first => Ok(Vec::new()),
                (first, last) => Ok((position(first, size)?..=position(last, size)?).collect()),
            },
            Pick::Varying(index) => {
                index.split_rows();
                Err(undecided(index))
            }
            Pick::ManyVarying(ref all) => {
                Err(undecided(*all.iter().find(|x| x.node().is_some()).expect("one varies")))
            }
            Pick::Field(field) => Ok(vec![field]),
        }
    }
}

fn undecided(index: Real) -> Stop {
    Stop::retrace("an index depends on a parameter or a random draw").for_want_of(index)
}

#[inline]
fn position(index: i32, size: usize) -> Result<usize> {
    let position = (index as isize - 1) as usize;
    if position < size { Ok(position) } else { Err(out_of_range(index, size)) }
}

#[cold]
fn out_of_range(index: i32, size: usize) -> Stop {
    let hint = match index {
        0 => "; indexes start at 1",
        i32::MIN => "; that is the value of an int that was never assigned",
        _ => "",
    };
    Stop::fault(format!("index {index} is out of range for a size of {size}{hint}"))
        .about(Some(index.into()))
}

pub fn read(value: &Value, picks: &[Pick]) -> Result<Value> {
    Ok(match (value, picks) {
        (_, []) => value.clone(),
        (Value::Tuple(fields), [Pick::Field(field), rest @ ..]) => read(&fields[*field], rest)?,
        (Value::Array(items), [Pick::One(i), rest @ ..]) => {
            read(&items[position(*i, items.len())?], rest)?
        }
        (Value::Array(items), [pick, rest @ ..]) => {
            let picked = pick.positions(items.len())?.into_iter().map(|i| read(&items[i], rest));
            Value::Array(Arc::new(picked.collect::<Result<_>>()?))
        }
        (Value::Vector(v) | Value::RowVector(v), [Pick::One(i)]) => {
            v[position(*i, v.len())?].into()
        }
        (Value::Vector(v), [pick]) => {
            Value::vector(pick.positions(v.len())?.into_iter().map(|i| v[i]))
        }
        (Value::RowVector(v), [pick]) => {
            Value::row_vector(pick.positions(v.len())?.into_iter().map(|i| v[i]))
        }
        (Value::Matrix(m), [Pick::One(i), Pick::One(j)]) => {
            m[(position(*i, m.nrows())?, position(*j, m.ncols())?)].into()
        }
        (Value::Matrix(m), [rows, rest @ ..]) => {
            let columns = rest.first().unwrap_or(&ALL);
            let (is, js) = (rows.positions(m.nrows())?, columns.positions(m.ncols())?);
            match (rows, columns) {
                (Pick::One(_), _) => Value::row_vector(js.iter().map(|&j| m[(is[0], j)])),
                (_, Pick::One(_)) => Value::vector(is.iter().map(|&i| m[(i, js[0])])),
                _ => Matrix::from_fn(is.len(), js.len(), |i, j| m[(is[i], js[j])]).into(),
            }
        }
        _ => unreachable!("the checker counts indexes"),
    })
}

pub fn write(place: &mut Value, picks: &[Pick], value: Value) -> Result<()> {
    match (place, picks) {
        (place, []) => replace(place, value)?,
        (Value::Tuple(fields), [Pick::Field(field), rest @ ..]) => {
            write(&mut Arc::make_mut(fields)[*field], rest, value)?
        }
        (Value::Array(items), [Pick::One(i), rest @ ..]) => {
            let i = position(*i, items.len())?;
            write(&mut Arc::make_mut(items)[i], rest, value)?;
        }
        (Value::Array(items), [pick, rest @ ..]) => {
            let positions = pick.positions(items.len())?;
            fit(&[positions.len()], &[value.items().len()])?;
            for (i, item) in positions.into_iter().zip(value.items()) {
                write(&mut Arc::make_mut(items)[i], rest, item.clone())?;
            }
        }
        (Value::Vector(v) | Value::RowVector(v), [Pick::One(i)]) => {
            let i = position(*i, v.len())?;
            Arc::make_mut(v)[i] = value.real();
        }
        (Value::Vector(v) | Value::RowVector(v), [pick]) => {
            let (positions, v) = (pick.positions(v.len())?, Arc::make_mut(v));
            fit(&[positions.len()], &value.dims())?;
            positions.into_iter().zip(value.reals().iter()).for_each(|(i, &x)| v[i] = x);
        }
        (Value::Matrix(m), [Pick::One(i), Pick::One(j)]) => {
            let at = (position(*i, m.nrows())?, position(*j, m.ncols())?);
            Arc::make_mut(m)[at] = value.real();
        }
        (Value::Matrix(m), [rows, rest @ ..]) => {
            let (is, js) =
                (rows.positions(m.nrows())?, rest.first().unwrap_or(&ALL).positions(m.ncols())?);
            match value {
                Value::Matrix(_) => fit(&[is.len(), js.len()], &value.dims())?,
                _ => fit(&[is.len() * js.len()], &value.dims())?,
            }
            let (m, cells) =
                (Arc::make_mut(m), js.iter().flat_map(|&j| is.iter().map(move |&i| (i, j))));
            cells.zip(value.reals().iter()).for_each(|(at, &x)| m[at] = x);
        }
        _ => unreachable!("the checker counts indexes"),
    }
    Ok(())
}

/// Overwrites a whole value, whose sizes must stay as they were declared.
pub fn replace(place: &mut Value, value: Value) -> Result<()> {
    same_sizes(place, &value)?;
    *place = value;
    Ok(())
}

fn same_sizes(place: &Value, value: &Value) -> Result<()> {
    match (place, value) {
        _ if place.is_scalar() => Ok(()),
        (Value::Array(ours), Value::Array(theirs)) | (Value::Tuple(ours), Value::Tuple(theirs)) => {
            fit(&[ours.len()], &[theirs.len()])?;
            ours.iter().zip(theirs.iter()).try_for_each(|(place, value)| same_sizes(place, value))
        }
        _ => fit(&place.dims(), &value.dims()),
    }
}

fn fit(place: &[usize], value: &[usize]) -> Result<()> {
    if place == value {
        return Ok(());
    }
    Err(Stop::fault(format!(
        "the left side has size {}, but the right side has size {}",
        sizes(place),
        sizes(value)
    )))
}
