//! Reading and writing parts of containers. Neither leaves anything in the graph.

use std::sync::Arc;

use hmcc_autodiff::{Interval, Real, set_site};

use super::{Tracer, label};
use crate::stop::{Cause, Result, Stop};
use crate::typed::{Access, Expr, ExprKind, Index, Place};
use crate::value::{Matrix, Value, sizes};

/// The longest dimension that an index which varies can read through a chain of selects.
const MOST_SELECTS: usize = 32;

/// An evaluated index, counted from one.
#[derive(Clone)]
pub(super) enum Pick {
    One(i32),
    Varying(Real),
    Many(Vec<i32>),
    Range(Option<i32>, Option<i32>),
    Field(usize),
}

const ALL: Pick = Pick::Range(None, None);

impl Pick {
    /// How many positions this picks from a dimension of `size`, at most.
    fn count(&self, size: usize) -> usize {
        match *self {
            Pick::Many(ref all) => all.len(),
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
            Pick::Varying(_) => {
                Err(Stop::retrace("an index depends on a parameter or a random draw"))
            }
            Pick::Field(field) => Ok(vec![field]),
        }
    }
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

impl<'p> Tracer<'p> {
    /// One number of a variable at plain indexes that are in range, as loops over data mostly read.
    #[inline]
    pub(super) fn plain_element(&self, expr: &Expr) -> Option<Value> {
        let ExprKind::Access(base, Access::Index(indexes)) = &expr.kind else { return None };
        let variable = |expr: &Expr| match expr.kind {
            ExprKind::Variable(slot) => Some(&self.frame.values[slot]),
            _ => None,
        };
        let at = |index: &Index| match index {
            Index::Single(expr) => match (&expr.kind, variable(expr)) {
                (ExprKind::Int(i), _) | (_, Some(Value::Int(i))) => {
                    usize::try_from(*i).ok()?.checked_sub(1)
                }
                _ => None,
            },
            _ => None,
        };
        match (variable(base)?, &indexes[..]) {
            (Value::Vector(v) | Value::RowVector(v), [i]) => Some((*v.get(at(i)?)?).into()),
            (Value::Matrix(m), [i, j]) => Some((*m.get((at(i)?, at(j)?))?).into()),
            (Value::Array(items), [i]) => {
                items.get(at(i)?).filter(|item| item.is_scalar()).cloned()
            }
            _ => None,
        }
    }

    pub(super) fn access(&mut self, base: &'p Expr, access: &'p Access) -> Result<Value> {
        // A variable is read in place, which spares its containers' shared counts.
        let computed = if matches!(base.kind, ExprKind::Variable(_)) {
            None
        } else {
            Some(self.evaluate(base)?)
        };
        let picks = self.picks(std::slice::from_ref(access))?;
        let container = match base.kind {
            ExprKind::Variable(slot) => &self.frame.values[slot],
            _ => computed.as_ref().expect("evaluated above"),
        };
        if picks.iter().any(|pick| matches!(pick, Pick::Many(_))) {
            // Indexes may repeat, so the result can be far larger than the container.
            let mut dims = container.dims();
            dims.iter_mut().zip(&picks).for_each(|(size, pick)| *size = pick.count(*size));
            self.room_for(&dims)?;
        }
        let result = match read(container, &picks) {
            Err(stop) if stop.0.cause == Cause::Retrace => {
                set_site(label(base.span));
                self.read_by_selects(&container.clone(), &picks, stop)
            }
            Err(stop) => Err(self.blame_indexes(stop, access.indexes())),
            found => found,
        };
        self.recycle(picks);
        result.map_err(|stop| match root(base) {
            Some(slot) => stop.within(&self.frame.names[slot]),
            None => stop,
        })
    }

    /// Reads every element that a varying index could pick, and selects among them.
    fn read_by_selects(
        &mut self,
        container: &Value,
        picks: &[Pick],
        otherwise: Stop,
    ) -> Result<Value> {
        let varying = |(at, pick): (usize, &Pick)| {
            if let Pick::Varying(index) = *pick { Some((at, index)) } else { None }
        };
        let Some((at, index)) = picks.iter().enumerate().find_map(varying) else {
            return read(container, picks);
        };
        let Some(&size @ 1..=MOST_SELECTS) = container.dims().get(at) else {
            return Err(otherwise);
        };
        self.guard(index, Interval::new(1.0, size as f64));
        let mut picks = picks.to_vec();
        let mut candidate = |i: usize| {
            picks[at] = Pick::One(i as i32);
            self.read_by_selects(container, &picks, otherwise.clone())
        };
        (2..=size).try_fold(candidate(1)?, |chosen, i| {
            candidate(i)?.or_else(&chosen, index.equals(i as f64))
        })
    }

    pub(super) fn assign(&mut self, place: &'p Place, mut value: Value) -> Result<()> {
        if !value.is_scalar() {
            self.pass_over(value.bytes())?;
        }
        let picks = self.picks(&place.path)?;
        let variable = &mut self.frame.values[place.slot];
        let named = |stop: Stop| stop.within(&self.frame.names[place.slot]);
        if self.frame.depths[place.slot] < self.depth {
            set_site(label(place.span));
            value = value.or_else(&read(variable, &picks).map_err(named)?, self.path)?;
        }
        write(variable, &picks, value)
            .map_err(|stop| self.blame_indexes(named(stop), place.indexes()))?;
        self.recycle(picks);
        Ok(())
    }

    /// Joins the brackets of a path. That is sound since only the last may pick several elements.
    fn picks(&mut self, path: &'p [Access]) -> Result<Vec<Pick>> {
        let mut picks = self.spare_picks.pop().unwrap_or_default();
        for access in path {
            match access {
                Access::Field(field) => picks.push(Pick::Field(*field)),
                Access::Index(indexes) => {
                    for index in indexes {
                        picks.push(self.pick(index)?);
                    }
                }
            }
        }
        Ok(picks)
    }

    #[inline]
    fn pick(&mut self, index: &'p Index) -> Result<Pick> {
        Ok(match index {
            Index::Single(expr) => match self.evaluate(expr)? {
                Value::Int(i) => Pick::One(i),
                varying => Pick::Varying(varying.real()),
            },
            Index::Many(expr) => Pick::Many(self.evaluate(expr)?.ints()?),
            Index::Range(first, last) => {
                let mut end =
                    |end: &'p Option<Expr>| end.as_ref().map(|end| self.int(end)).transpose();
                Pick::Range(end(first)?, end(last)?)
            }
        })
    }

    fn recycle(&mut self, mut picks: Vec<Pick>) {
        picks.clear();
        self.spare_picks.push(picks);
    }
}

/// The variable that an expression is a part of.
pub(super) fn root(expr: &Expr) -> Option<usize> {
    match &expr.kind {
        ExprKind::Variable(slot) => Some(*slot),
        ExprKind::Access(base, _) => root(base),
        _ => None,
    }
}

fn read(value: &Value, picks: &[Pick]) -> Result<Value> {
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

fn write(place: &mut Value, picks: &[Pick], value: Value) -> Result<()> {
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
pub(super) fn replace(place: &mut Value, value: Value) -> Result<()> {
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
