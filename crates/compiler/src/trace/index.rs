//! Indexing and assignment.

use hmcc_autodiff::{Interval, Real, set_site};

use super::cases::Change;
use super::parts::{ALL, Pick, read, write};
use super::{Tracer, label, rows};
use crate::stop::{Cause, Result, Stop};
use crate::typed::{Access, Expr, ExprKind, Index, Place};
use crate::types::Type;
use crate::value::Value;

/// The longest dimension that an index which varies can read through a chain of selects, unless ints
/// are summed out.
const MAX_SELECTS: usize = 32;

impl<'p> Tracer<'p> {
    /// What [`Tracer::access`] gives for a number of a variable at one or two plain indexes, as loops
    /// over data mostly read, without its bookkeeping. Faults are left to it.
    #[inline]
    pub(super) fn plain_element(&self, expr: &Expr) -> Option<Value> {
        let (ExprKind::Access(base, Access::Index(indexes)), Type::Int | Type::Real) =
            (&expr.kind, &expr.ty)
        else {
            return None;
        };
        let variable = |expr: &Expr| match expr.kind {
            ExprKind::Variable(slot) if self.frame.windows.is_empty() => {
                Some(&self.frame.values[slot])
            }
            _ => None,
        };
        let pick = |index: &Index| match index {
            Index::Single(expr) => match (&expr.kind, variable(expr)) {
                (ExprKind::Int(i), _) | (_, Some(Value::Int(i))) => Some(Pick::One(*i)),
                _ => None,
            },
            _ => None,
        };
        match &indexes[..] {
            [i] => read(variable(base)?, &[pick(i)?]).ok(),
            [i, j] => read(variable(base)?, &[pick(i)?, pick(j)?]).ok(),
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
        let mut picks = self.picks(std::slice::from_ref(access))?;
        if let ExprKind::Variable(slot) = base.kind
            && let Some(window) = self.frame.windows.iter_mut().find(|window| window.slot == slot)
        {
            window.translate(access, &mut picks);
            return window.read(&picks);
        }
        let container = match base.kind {
            ExprKind::Variable(slot) => &self.frame.values[slot],
            _ => computed.as_ref().expect("evaluated above"),
        };
        if picks.iter().any(|pick| matches!(pick, Pick::Many(_) | Pick::ManyVarying(_))) {
            // Indexes may repeat, so the result can be far larger than the container.
            let mut dims = container.dims();
            dims.iter_mut().zip(&picks).for_each(|(size, pick)| *size = pick.count(*size));
            self.room_for(&dims)?;
        }
        if picks.iter().any(|pick| matches!(pick, Pick::Varying(index) if index.is_data()))
            && let Some(gathered) = rows::gather(container, &picks)
        {
            return Ok(gathered);
        }
        let result = match read(container, &picks) {
            Err(stop) if stop.0.cause == Cause::Retrace => {
                set_site(label(base.span));
                self.read_by_selects(&container.clone(), &picks, stop.at(base.span))
            }
            Err(stop) => Err(self.blame_indexes(stop, access.indexes())),
            found => found,
        };
        self.recycle(picks);
        result.map_err(|stop| match base.base_variable() {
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
        for (at, pick) in picks.iter().enumerate() {
            if let Pick::ManyVarying(indexes) = pick {
                return self.read_each(container, picks, (at, indexes), otherwise);
            }
        }
        let Some((at, index)) = picks.iter().enumerate().find_map(varying) else {
            return read(container, picks);
        };
        let most = if self.ints.are_summed() { usize::MAX } else { MAX_SELECTS };
        let fits = |size: &&usize| (1..=most).contains(*size) && !index.is_data();
        let Some(&size) = container.dims().get(at).filter(fits) else { return Err(otherwise) };
        let within = Interval::new(1.0, size as f64);
        if self.ints.are_summed() {
            let fault = Stop::fault(format!("an index is out of range for a size of {size}"));
            self.fault_outside(index, within, fault.at(otherwise.0.span.unwrap_or(self.in_block)));
        } else {
            self.guard(index, within);
        }
        let mut picks = picks.to_vec();
        let mut candidate = |i: usize| {
            picks[at] = Pick::One(i as i32);
            self.read_by_selects(container, &picks, otherwise.clone())
        };
        (2..=size).try_fold(candidate(1)?, |chosen, i| {
            candidate(i)?.or_else(&chosen, index.equals(i as f64))
        })
    }

    /// Reads at an array of indexes, some of which vary, one index at a time.
    fn read_each(
        &mut self,
        container: &Value,
        picks: &[Pick],
        (at, indexes): (usize, &[Real]),
        otherwise: Stop,
    ) -> Result<Value> {
        let first = |pick: &Pick| match pick {
            Pick::Varying(_) => Pick::One(1),
            Pick::ManyVarying(all) => Pick::Many(vec![1; all.len()]),
            known => known.clone(),
        };
        let mut result = read(container, &Vec::from_iter(picks.iter().map(first)))?;
        let is_kept = |pick: &&Pick| !matches!(pick, Pick::One(_) | Pick::Varying(_));
        let mut place = vec![ALL; picks[..at].iter().filter(is_kept).count() + 1];
        let mut picks = picks.to_vec();
        for (position, &index) in (1..).zip(indexes) {
            picks[at] = index.known().map_or(Pick::Varying(index), |i| Pick::One(i as i32));
            *place.last_mut().expect("there is one") = Pick::One(position);
            self.spend(1)?;
            write(
                &mut result,
                &place,
                self.read_by_selects(container, &picks, otherwise.clone())?,
            )?;
        }
        Ok(result)
    }

    pub(super) fn assign(&mut self, place: &'p Place, mut value: Value) -> Result<()> {
        if !value.is_scalar() {
            self.pass_over(value.bytes())?;
        }
        let mut picks = self.picks(&place.path)?;
        if let Some(window) = self.frame.windows.iter_mut().find(|window| window.slot == place.slot)
        {
            window.translate(&place.path[0], &mut picks);
            if self.frame.depths[place.slot] < self.depth {
                value = value.or_else(&window.read(&picks)?, self.path)?;
            }
            return window.write(&picks, value);
        }
        let variable = &mut self.frame.values[place.slot];
        let named = |stop: Stop| stop.within(&self.frame.names[place.slot]);
        if self.frame.depths[place.slot] < self.depth {
            set_site(label(place.span));
            value = value.or_else(&read(variable, &picks).map_err(named)?, self.path)?;
        }
        let before = self.ints.are_summed().then(|| read(variable, &picks));
        write(variable, &picks, value)
            .map_err(|stop| self.blame_indexes(named(stop), place.indexes()))?;
        if let Some(before) = before {
            self.note(Change::Assigned(place.slot, picks.clone(), before?));
        }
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
                Value::VaryingInt(column) if column.is_array() => Pick::Varying(column),
                other => other
                    .real()
                    .decided()
                    .map_or(Pick::Varying(other.real()), |i| Pick::One(i as i32)),
            },
            Index::Many(expr) => {
                let indexes = self.evaluate(expr)?;
                indexes
                    .ints()
                    .map_or_else(|_| Pick::ManyVarying(indexes.reals().into()), Pick::Many)
            }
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
