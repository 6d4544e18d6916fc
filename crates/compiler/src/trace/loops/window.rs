//! A variable that a loop indexes only by its counter `n`, plus or minus a literal, and always in the
//! same dimension: as in `mu[n] += ...`, or `a[t, k] = a[t - 1, k] + ...`.
//!
//! If all assignments have one offset, each pass writes a **slice** of its own. The slices at smaller
//! offsets are what earlier passes left, and so belong to the loop's state. The others are as they were
//! before the loop, and are gathered when they are first read.

use std::ops::RangeInclusive;

use hmcc_autodiff::Real;
use hmcc_autodiff::arrays::Pass;

use crate::stop::{Result, Stop};
use crate::trace::parts::{Pick, read, write};
use crate::trace::rows::stacked;
use crate::typed::{
    Access, Callee, Expr, ExprKind, Index, Pattern, Slot, Statement, StatementKind,
};
use crate::value::Value;

/// The widest range of offsets.
const MAX_OFFSETS: i32 = 64;
/// A number that has not been gathered yet is this node plus its place. No graph has so many.
const UNREAD: usize = 3 << 30;

#[derive(Clone)]
pub struct Window {
    pub slot: Slot,
    counter: Slot,
    dimension: usize,
    offsets: RangeInclusive<i32>,
    /// The offset of the assignments.
    own: i32,
    /// The variable as it was before the loop.
    before: Value,
    /// The indexes of each number of a slice. That of the counter's dimension is to be filled in.
    cells: Vec<Vec<Pick>>,
    /// While a body is traced: the counter in each row, and the variable cut down to the offsets.
    counters: Vec<i32>,
    view: Value,
    /// The numbers that have been gathered, by their place.
    gathered: Vec<Option<Real>>,
}

/// `c`, if the index is `counter + c`.
fn offset(index: &Index, counter: Slot) -> Option<i32> {
    let is_counter = |expr: &Expr| matches!(expr.kind, ExprKind::Variable(slot) if slot == counter);
    let Index::Single(expr) = index else { return None };
    let ExprKind::Call(Callee::Builtin(operator), operands) = &expr.kind else {
        return is_counter(expr).then_some(0);
    };
    let offset = match (&*operator.name, &operands[..]) {
        ("add", [a, b] | [b, a]) if is_counter(a) => b.literal()?,
        ("subtract", [a, b]) if is_counter(a) => -b.literal()?,
        _ => return None,
    };
    (offset.abs() <= MAX_OFFSETS.into()).then_some(offset as i32)
}

impl Window {
    /// The window on a variable, if the body uses it in no other way.
    pub fn find(slot: Slot, counter: Slot, body: &[Statement]) -> Option<Self> {
        let (mut written, mut accesses, mut mentions) = (Vec::new(), Vec::new(), 0);
        for statement in Statement::walk(body) {
            match &statement.kind {
                StatementKind::Assign(place, _) if place.slot == slot => {
                    written.push(place.path.first()?)
                }
                StatementKind::Unpack(patterns, _)
                    if Pattern::places(patterns).iter().any(|place| place.slot == slot) =>
                {
                    return None;
                }
                _ => {}
            }
            for expr in statement.expressions().into_iter().flat_map(Expr::walk) {
                match &expr.kind {
                    ExprKind::Variable(other) => mentions += usize::from(*other == slot),
                    ExprKind::Access(base, access) if matches!(base.kind, ExprKind::Variable(other) if other == slot) => {
                        accesses.push(access)
                    }
                    _ => {}
                }
            }
        }
        let Access::Index(indexes) = written.first().filter(|_| mentions == accesses.len())? else {
            return None;
        };
        let dimension = indexes.iter().position(|index| offset(index, counter).is_some())?;
        let offset_of = |access: &&Access| match access {
            Access::Index(indexes) => offset(indexes.get(dimension)?, counter),
            Access::Field(_) => None,
        };
        let own = offset_of(&written[0])?;
        written.iter().all(|access| offset_of(access) == Some(own)).then_some(())?;
        let others: Vec<i32> = accesses.iter().map(offset_of).collect::<Option<_>>()?;
        let offsets = others.iter().fold(own, |least, &x| least.min(x))
            ..=others.iter().fold(own, |most, &x| most.max(x));
        let (before, view) = (Value::Int(0), Value::Int(0));
        let (cells, counters, gathered) = Default::default();
        Some(Self {
            slot,
            counter,
            dimension,
            offsets,
            own,
            before,
            cells,
            counters,
            view,
            gathered,
        })
    }

    /// The least counter at which no index is below one.
    pub fn least_counter(&self) -> i32 {
        1 - self.offsets.start()
    }

    /// How many numbers a slice has.
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// Takes the variable, if it has the slices that these passes write and look back on.
    pub fn open(&mut self, variable: &Value, passes: RangeInclusive<i32>) -> Option<()> {
        let mut dims = variable.dims();
        let size = std::mem::replace(dims.get_mut(self.dimension)?, 1);
        let fits = *passes.start() >= self.least_counter()
            && i64::from(*passes.end()) + i64::from(self.own) <= size as i64;
        (fits && !dims.contains(&0)).then_some(())?;
        self.cells = dims.iter().fold(vec![Vec::new()], |cells, &size| {
            let longer = |cell: &Vec<Pick>| {
                Vec::from_iter((1..=size as i32).map(|i| [&cell[..], &[Pick::One(i)]].concat()))
            };
            cells.iter().flat_map(longer).collect()
        });
        read(variable, &self.cells[0]).ok().filter(Value::is_scalar)?;
        let mut picks = vec![Pick::Range(None, None); self.dimension];
        picks.push(Pick::Many(vec![1; self.offsets.clone().count()]));
        (self.view, self.before) = (read(variable, &picks).ok()?, variable.clone());
        Some(())
    }

    /// The indexes of a number of the slice at `index`.
    fn at(&self, cell: usize, index: i32) -> Vec<Pick> {
        let mut picks = self.cells[cell].clone();
        picks[self.dimension] = Pick::One(index);
        picks
    }

    /// The offset and the cell of each number of the view, of which those in the state come first.
    fn places(&self) -> impl Iterator<Item = (i32, usize)> + use<> {
        let width = self.width();
        self.offsets.clone().flat_map(move |offset| (0..width).map(move |cell| (offset, cell)))
    }

    fn in_view(&self, offset: i32, cell: usize) -> Vec<Pick> {
        self.at(cell, offset - self.offsets.start() + 1)
    }

    /// Appends the slices that the pass `first` looks back on.
    pub fn push_earlier(&self, first: i32, state: &mut Vec<Real>) {
        let earlier = self.places().take_while(|place| place.0 < self.own);
        state.extend(
            earlier.map(|(offset, cell)| number(&self.before, &self.at(cell, first + offset))),
        );
    }

    /// The window for passes with these counters. `state` gives the numbers that they look back on.
    pub fn over(&self, counters: &[i32], mut state: impl FnMut() -> Real) -> Self {
        let mut this = Self {
            counters: counters.to_vec(),
            gathered: vec![None; self.places().count()],
            ..self.clone()
        };
        for (place, (offset, cell)) in self.places().enumerate() {
            let x = if offset < self.own { state() } else { Real::of_node(UNREAD + place) };
            set(&mut this.view, &self.in_view(offset, cell), x);
        }
        this
    }

    /// Turns the indexes of an access of the variable into those of the view.
    pub fn translate(&self, access: &Access, picks: &mut [Pick]) {
        let Access::Index(indexes) = access else { unreachable!("the variable is indexed") };
        let offset =
            offset(&indexes[self.dimension], self.counter).expect("it is indexed by the counter");
        picks[self.dimension] = Pick::One(offset - self.offsets.start() + 1);
    }

    pub fn read(&mut self, picks: &[Pick]) -> Result<Value> {
        let mut is_found = true;
        let value = read(&self.view, picks)?.substitute(&mut |x| {
            let found = self.resolve(x);
            is_found &= found.is_some();
            found.unwrap_or(Real::ZERO)
        });
        is_found.then_some(value).ok_or_else(|| Stop::retrace("the passes of a loop differ"))
    }

    pub fn write(&mut self, picks: &[Pick], value: Value) -> Result<()> {
        write(&mut self.view, picks, value)
    }

    fn resolve(&mut self, x: Real) -> Option<Real> {
        let place = x.node().and_then(|node| node.checked_sub(UNREAD));
        let Some(place) = place.filter(|&place| place < self.gathered.len()) else {
            return Some(x);
        };
        if self.gathered[place].is_none() {
            let (offset, mut picks) = (
                self.offsets.start() + (place / self.width()) as i32,
                self.cells[place % self.width()].clone(),
            );
            let gathered = stacked(self.counters.len(), |row| {
                picks[self.dimension] = Pick::One(self.counters[row].checked_add(offset)?);
                read(&self.before, &picks).ok()
            });
            self.gathered[place] = Some(gathered?.real());
        }
        self.gathered[place]
    }

    /// Appends what the next pass looks back on, and as results what this one has written.
    pub fn close(&mut self, pass: &mut Pass) -> Option<()> {
        for (place, (offset, cell)) in self.places().enumerate() {
            let x = number(&self.view, &self.in_view(offset, cell));
            if offset == self.own {
                pass.results.push(Some(x).filter(|&x| x != Real::of_node(UNREAD + place)));
            }
            if *self.offsets.start() < offset && offset <= self.own {
                pass.state.push(self.resolve(x)?);
            }
        }
        Some(())
    }

    /// Lets go of the variable, so that it can be written in place.
    pub fn into_places(self) -> Self {
        Self { before: Value::Int(0), view: Value::Int(0), ..self }
    }

    /// Stores the results of some passes, which are counted from the one whose counter is `first`.
    pub fn store(&self, variable: &mut Value, first: i32, rows: &[u32], results: &[Option<Real>]) {
        for (cell, result) in self.cells.iter().zip(results) {
            let mut picks = cell.clone();
            for (&row, x) in rows.iter().zip(result.iter().flat_map(|x| x.elements(rows.len()))) {
                picks[self.dimension] = Pick::One(first + row as i32 + self.own);
                set(variable, &picks, x);
            }
        }
    }
}

const WITHIN: &str = "the sizes were checked when the window was opened";

fn number(container: &Value, picks: &[Pick]) -> Real {
    read(container, picks).expect(WITHIN).real()
}

fn set(container: &mut Value, picks: &[Pick], x: Real) {
    let value = match read(container, picks).expect(WITHIN).is_int() {
        true => x.known().map_or(Value::VaryingInt(x), |x| Value::Int(x as i32)),
        false => x.into(),
    };
    write(container, picks, value).expect(WITHIN);
}
