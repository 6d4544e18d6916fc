//! A long `for` loop is traced once, with an array for its counter.
//!
//! The variables outside the loop that its body assigns to are of two kinds. One that is always indexed
//! by the counter is seen through a [`Window`]. Any other is the loop's state, as is the target, and
//! [`trace_loop`] finds whether the passes depend on each other through it. Whatever goes wrong, the
//! loop is then run pass by pass, which also gives a fault its message.

mod window;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use hmcc_autodiff::Real;
use hmcc_autodiff::arrays::{Pass, pays_for, trace_loop};

use super::Tracer;
use super::statement::Control;
use crate::stop::Result;
use crate::typed::{Slot, Statement, StatementKind};
use crate::value::Value;
pub(super) use window::Window;

impl<'p> Tracer<'p> {
    /// Runs `for (slot in passes) body`.
    pub(super) fn for_range(
        &mut self,
        slot: Slot,
        passes: RangeInclusive<i32>,
        body: &'p [Statement],
    ) -> Result<Control> {
        let (mut first, last) = passes.into_inner();
        let count = (i64::from(last) - i64::from(first) + 1).max(0) as usize;
        if pays_for(count, &[])
            && !self.plain_loops.contains(&body.as_ptr())
            && !Statement::may_end_loop(body)
        {
            let (windows, state) = assigned(slot, body);
            // The first passes may have no earlier ones to look back on.
            let lead =
                windows.iter().map(|window| window.least_counter().saturating_sub(first)).max();
            let lead = lead.unwrap_or(0).clamp(0, count as i32 / 2);
            self.for_each(slot, (first..first + lead).map(Value::Int), body)?;
            first += lead;
            if self.loop_at_once(slot, first..=last, body, windows, &state).is_some() {
                return Ok(Control::Next);
            }
            self.plain_loops.push(body.as_ptr());
        }
        self.for_each(slot, (first..=last).map(Value::Int), body)
    }

    fn loop_at_once(
        &mut self,
        slot: Slot,
        passes: RangeInclusive<i32>,
        body: &'p [Statement],
        mut windows: Vec<Window>,
        state: &[Slot],
    ) -> Option<()> {
        let (first, count) = (*passes.start(), passes.size_hint().0);
        for window in &mut windows {
            window.open(&self.frame.values[window.slot], passes.clone())?;
        }
        let (target, held, stream) = (self.target(), self.meter.held, self.stream);
        let before: Vec<Value> =
            state.iter().map(|&slot| self.frame.values[slot].clone()).collect();
        let mut initial = vec![target];
        before.iter().for_each(|value| initial.extend_from_slice(&value.reals()));
        windows.iter().for_each(|window| window.push_earlier(first, &mut initial));
        initial.iter_mut().for_each(|x| *x = x.scalar());

        let traced = trace_loop(count, &initial, |rows, numbers| {
            let counters: Vec<i32> = rows.iter().map(|&row| first + row as i32).collect();
            let counter =
                Real::array(&counters.iter().map(|&n| f64::from(n).into()).collect::<Vec<_>>())?;
            let mut numbers = numbers.iter().copied();
            let mut next = || numbers.next().expect("there is a number for each of the state");
            self.target = vec![next()];
            self.frame.values[slot] = Value::int_of(counter);
            for (&slot, value) in state.iter().zip(&before) {
                self.frame.values[slot] = value.substitute(&mut |_| next());
            }
            self.frame.windows =
                windows.iter().map(|window| window.over(&counters, &mut next)).collect();
            let control = self.statements(body);
            let mut views = std::mem::take(&mut self.frame.windows);
            matches!(control, Ok(Control::Next | Control::Continue)).then_some(())?;

            let mut pass = Pass { state: vec![self.target()], results: Vec::new() };
            state
                .iter()
                .for_each(|&slot| pass.state.extend_from_slice(&self.frame.values[slot].reals()));
            views.iter_mut().try_for_each(|view| view.close(&mut pass))?;
            Some(pass)
        });

        (self.meter.held, self.stream) = (held, stream);
        let mut numbers = traced.as_ref().map_or(&initial, |passes| &passes.state).iter().copied();
        self.target = Vec::from_iter(numbers.next());
        for (&slot, value) in state.iter().zip(before) {
            self.frame.values[slot] = match traced {
                Some(_) => {
                    value.substitute(&mut |_| numbers.next().expect("each number has a last value"))
                }
                None => value,
            };
        }
        let (groups, mut results) = (traced?.groups, 0);
        for window in windows {
            let (variable, width) = (&mut self.frame.values[window.slot], window.width());
            let places = window.into_places();
            for group in &groups {
                places.store(variable, first, &group.rows, &group.value[results..][..width]);
            }
            results += width;
        }
        Some(())
    }
}

/// The variables from outside that a body assigns to: those that it sees through windows, and the others.
fn assigned(counter: Slot, body: &[Statement]) -> (Vec<Window>, Vec<Slot>) {
    let (mut outer, mut inner) = (BTreeSet::new(), BTreeSet::new());
    for statement in Statement::walk(body) {
        match &statement.kind {
            StatementKind::Declare(declaration) => _ = inner.insert(declaration.slot),
            StatementKind::ForEach { .. } => {}
            _ => outer.extend(statement.assignments().into_iter().map(|(slot, _)| slot)),
        }
    }
    let (mut windows, mut state) = (Vec::new(), Vec::new());
    for &slot in outer.difference(&inner) {
        match Window::find(slot, counter, body) {
            Some(window) => windows.push(window),
            None => state.push(slot),
        }
    }
    (windows, state)
}
