//! Tracing with ints that are to be summed out.
//!
//! Such an int is a node, so arithmetic, conditions and indexes need nothing special. Where its value
//! must be at hand, as for a slice or the end of a loop, the evaluator undoes the smallest expression or
//! statement around that place, and traces it once for each value, as the sides of a branch. If the cases
//! cannot be joined, because their sizes differ or only some leave a loop, the next larger part is tried.

use hmcc_autodiff::{Graph, Interval, Op, Real, set_site};
use rustc_hash::{FxHashMap, FxHashSet};

use super::parts::{Pick, write};
use super::statement::Control;
use super::{Tracer, label, with_stack};
use crate::elimination::{Domain, Fault, MAX_ENTRIES};
use crate::stop::{Result, Stop};
use crate::typed::{Slot, Statement, StatementKind};
use crate::value::Value;

/// The ints of one trace.
#[derive(Default)]
pub(super) struct Ints {
    /// By their nodes.
    domains: FxHashMap<Real, Domain>,
    /// The cases that are being traced, outermost first.
    fixed: Vec<(Real, i32)>,
    faults: Vec<Fault>,
}

/// What a statement did to a frame.
pub(super) enum Change {
    Declared(Slot),
    /// With the part as it was before.
    Assigned(Slot, Vec<Pick>, Value),
}

/// A moment that the trace can go back to.
#[derive(Clone, Copy)]
struct Mark {
    changes: usize,
    terms: usize,
    faults: usize,
    held: usize,
}

/// A result that the cases of an int can be joined in.
pub(super) trait Joined: Sized {
    /// `self` unless `condition` is zero, else `other`.
    fn joined(self, other: Self, condition: Real) -> Option<Self>;
}

impl Joined for Value {
    fn joined(self, other: Self, condition: Real) -> Option<Self> {
        self.or_else(&other, condition).ok()
    }
}

impl Joined for Control {
    fn joined(self, other: Self, condition: Real) -> Option<Self> {
        match (self, other) {
            (Self::Return(Some(ours)), Self::Return(Some(theirs))) => {
                Some(Self::Return(Some(ours.joined(theirs, condition)?)))
            }
            (ours, theirs) => {
                (std::mem::discriminant(&ours) == std::mem::discriminant(&theirs)).then_some(ours)
            }
        }
    }
}

impl Ints {
    #[inline]
    pub fn are_summed(&self) -> bool {
        !self.domains.is_empty()
    }

    /// How many of the open branches are cases.
    #[inline]
    pub fn open_cases(&self) -> u32 {
        self.fixed.len() as u32
    }

    /// The value of `x` in the present case. Otherwise, the first int that would have to be fixed as
    /// well, unless something else stands in the way first.
    fn resolve(&self, x: Real) -> Result<Real, Option<Real>> {
        Graph::recording(|graph| self.resolve_in(graph, x, &mut FxHashMap::default()))
    }

    fn resolve_in(
        &self,
        graph: &Graph,
        x: Real,
        found: &mut FxHashMap<Real, Real>,
    ) -> Result<Real, Option<Real>> {
        let Some(node) = x.node() else { return Ok(x) };
        if self.domains.contains_key(&x) {
            let case = self.fixed.iter().find(|case| case.0 == x);
            return case.map(|case| Real::new(case.1.into())).ok_or(Some(x));
        } else if let Some(&value) = found.get(&x) {
            return Ok(value);
        }
        let mut resolve = |x| with_stack(|| self.resolve_in(graph, x, found));
        let value = match (graph.op(node), graph.operands(node)) {
            (Op::Input | Op::Output, _) => return Err(None),
            (Op::Select, &[condition, yes, no]) => {
                let side = resolve(condition)?.select(yes, no);
                resolve(side)?
            }
            (op, operands) => {
                let known: Result<Vec<_>, _> = operands.iter().map(|&x| resolve(x)).collect();
                Real::operation(op, &known?)
            }
        };
        found.insert(x, value);
        Ok(value)
    }

    /// The value with known numbers for the ints that the present case settles.
    pub fn settled(&self, value: Value) -> Value {
        match value.holds_ints() && value.varies() {
            true => value.substitute(&mut |x| self.resolve(x).unwrap_or(x)),
            false => value,
        }
    }

    /// The int whose cases may get past what stopped the trace.
    fn needed_by(&self, stop: &Stop) -> Option<Real> {
        self.resolve(stop.0.undecided?).err()?
    }
}

impl<'p> Tracer<'p> {
    /// Says that a node is an int which takes just these values. The trace must be in scalars.
    pub fn sum_over(&mut self, int: Real, domain: Domain) {
        self.ints.domains.insert(int, domain);
    }

    /// The faults that some values of the ints may lead to.
    pub fn take_faults(&mut self) -> Vec<Fault> {
        std::mem::take(&mut self.ints.faults)
    }

    /// Like [`Tracer::guard`], where the program is at fault if `x` lies outside. A guard would only
    /// make those values of the ints impossible.
    pub(super) fn fault_outside(&mut self, x: Real, interval: Interval, stop: Stop) {
        let x = self.path.select(x, interval.low);
        self.ints.faults.push(Fault { x, interval, stop });
    }

    /// Remembers a change, so that it can be undone.
    pub(super) fn note(&mut self, change: Change) {
        self.meter.keep(size_of::<Change>() + size_of::<Pick>());
        self.frame.changes.push(change);
    }

    fn mark(&self) -> Mark {
        let (changes, terms) = (self.frame.changes.len(), self.target.len());
        Mark { changes, terms, faults: self.ints.faults.len(), held: self.meter.held }
    }

    /// Guards stay, since each holds on its own path whatever is traced next.
    fn go_back(&mut self, mark: Mark) {
        let changes = self.frame.changes.split_off(mark.changes);
        let local: FxHashSet<Slot> = (changes.iter())
            .filter_map(|one| if let Change::Declared(slot) = one { Some(*slot) } else { None })
            .collect();
        for change in changes.into_iter().rev() {
            if let Change::Assigned(slot, picks, before) = change
                && !local.contains(&slot)
            {
                write(&mut self.frame.values[slot], &picks, before).expect("it was read there");
            }
        }
        let withdrawn = self.target.drain(mark.terms..).count();
        self.watchers.iter().for_each(|watcher| watcher.withdraw(withdrawn));
        self.ints.faults.truncate(mark.faults);
        self.meter.held = mark.held;
    }

    /// Runs `run`, and if that needs the value of an int, runs it for each value.
    pub(super) fn by_cases<T: Joined>(
        &mut self,
        run: &dyn Fn(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if !self.ints.are_summed() {
            return run(self);
        }
        let mark = self.mark();
        run(self).or_else(|stop| self.again_by_cases(stop, mark, run))
    }

    /// Runs the first of these statements. If it cannot be split into cases alone, as the declaration of
    /// a variable whose size varies cannot, all are run together, and the flag is set.
    pub(super) fn first_by_cases(&mut self, all: &'p [Statement]) -> Result<(Control, bool)> {
        let (mark, (first, rest)) = (self.mark(), all.split_first().expect("there is one"));
        let alone = match first.kind {
            StatementKind::Declare(_) => self.step(first, rest),
            _ => self.by_cases(&|tracer| tracer.step(first, rest)),
        };
        alone.map(|control| (control, false)).or_else(|stop| {
            Ok((self.again_by_cases(stop, mark, &|tracer| tracer.statements(all))?, true))
        })
    }

    fn again_by_cases<T: Joined>(
        &mut self,
        mut stop: Stop,
        mark: Mark,
        run: &dyn Fn(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(int) = self.ints.needed_by(&stop) else {
            stop.0.undecided = None;
            return Err(stop);
        };
        let span = stop.0.span.unwrap_or(self.in_block);
        let open = self.ints.fixed.iter().map(|case| case.0).chain([int]);
        let counts = open.map(|int| self.ints.domains[&int].size_hint().0);
        if counts.fold(1, usize::saturating_mul) > MAX_ENTRIES {
            let message = format!(
                "this needs the values of so many ints at once that their combinations are over \
                 the limit of {MAX_ENTRIES}"
            );
            return Err(Stop::over_limit(message).at(span));
        }
        self.go_back(mark);
        let (mut joined, mut first_error) = (None, None);
        for value in self.ints.domains[&int].clone() {
            set_site(label(span));
            let holds = int.equals(f64::from(value));
            self.ints.fixed.push((int, value));
            let case = match self.ints.resolve(self.path) {
                Ok(Real::ZERO) => Ok(None),
                _ => self.side(holds, true, |tracer| {
                    let result = with_stack(|| tracer.by_cases(run)).map_err(|stop| stop.at(span));
                    result.inspect_err(|stop| _ = first_error.get_or_insert_with(|| stop.clone()))
                }),
            };
            self.ints.fixed.pop();
            set_site(label(span));
            joined = match (case?, joined) {
                (Some(case), Some(others)) => match case.joined(others, holds) {
                    None => return Err(stop.for_want_of(int)),
                    both => both,
                },
                (case, others) => case.or(others),
            };
        }
        joined.ok_or_else(|| first_error.unwrap_or_else(|| Stop::reject("no case gets here")))
    }
}
