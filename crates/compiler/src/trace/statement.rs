//! Statements.

use hmcc_autodiff::{Graph, set_site};

use super::meter::LEVEL_BYTES;
use super::{Tracer, label, with_stack};
use crate::stop::{Result, Stop};
use crate::typed::{Expr, Pattern, Printed, Slot, Statement, StatementKind};
use crate::types::Type;
use crate::value::Value;

/// How many times its own size a value takes while it is put into words.
const PRINTING: usize = 16;
/// A printed line counts for much, so that an endless loop does not flood the screen for long.
const STEPS_OF_A_LINE: u64 = 500;
/// Going round a `while` loop takes as long as several operations, even if it does nothing.
const STEPS_OF_A_TEST: u64 = 8;

/// Where execution goes after a statement.
pub(super) enum Control {
    Next,
    Break,
    Continue,
    Return(Option<Value>),
}

impl<'p> Tracer<'p> {
    /// Runs the statements of one of the program's blocks.
    pub fn run(&mut self, block: &'p [Statement]) -> Result<()> {
        block.iter().try_for_each(|statement| {
            let step = |tracer: &mut Self| tracer.step(statement, &[]);
            let result = self.capped(|tracer| match statement.kind {
                StatementKind::Declare(_) => step(tracer),
                _ => tracer.by_cases(&step),
            });
            result.map(drop).map_err(|stop| stop.at(statement.span))
        })
    }

    /// Runs the `model` block, whose variables are local.
    pub fn run_model(&mut self) -> Result<()> {
        let block = &self.context.program.typed().model;
        match self.ints.are_summed() {
            true => self.capped(|tracer| tracer.statements(block)).map(drop),
            false => self.run(block),
        }
    }

    pub(super) fn statements(&mut self, statements: &'p [Statement]) -> Result<Control> {
        let held = self.meter.held;
        let inside = held.saturating_add(LEVEL_BYTES);
        self.meter.held = inside;
        let control = with_stack(|| {
            for (i, statement) in statements.iter().enumerate() {
                let ran = match self.ints.are_summed() {
                    true => self.first_by_cases(&statements[i..]),
                    false => self.step(statement, &statements[i + 1..]).map(|next| (next, false)),
                };
                match ran.map_err(|stop| stop.at(statement.span))? {
                    (Control::Next, false) => {}
                    (exit, _) => return Ok(exit),
                }
            }
            Ok(Control::Next)
        });
        if self.meter.held > inside && control.is_ok() {
            for statement in statements {
                if let StatementKind::Declare(declaration) = &statement.kind {
                    self.frame.values[declaration.slot] = Value::Int(0);
                }
            }
        }
        self.meter.held = held;
        control
    }

    /// Runs a statement, after which only what it declares is still held.
    #[inline]
    pub(super) fn step(
        &mut self,
        statement: &'p Statement,
        rest: &'p [Statement],
    ) -> Result<Control> {
        let held = self.meter.held;
        self.spend(1)?;
        let control = self.statement(statement, rest)?;
        if !matches!(statement.kind, StatementKind::Declare(_)) {
            self.meter.held = held;
        }
        Ok(control)
    }

    fn statement(&mut self, statement: &'p Statement, rest: &'p [Statement]) -> Result<Control> {
        if self.calls.is_empty() {
            self.in_block = statement.span;
        }
        if self.statement_as_region(statement)? {
            return Ok(Control::Next);
        }
        match &statement.kind {
            StatementKind::Declare(declaration) => self.declare(declaration)?,
            StatementKind::Assign(place, value) => {
                let value = self.evaluate(value)?;
                self.assign(place, value)?;
            }
            StatementKind::Unpack(patterns, tuple) => {
                let tuple = self.evaluate(tuple)?;
                self.unpack(patterns, &tuple)?;
            }
            StatementKind::Target(terms) | StatementKind::Jacobian(terms) => {
                let value = self.evaluate(terms)?;
                set_site(label(statement.span));
                let total = if value.is_scalar() {
                    value.real()
                } else {
                    self.pass_over(value.bytes())?;
                    value.reals().iter().copied().sum()
                };
                if total.value().is_some_and(f64::is_nan)
                    && let Some(stop) = self.blame_term(terms)
                {
                    return Err(stop);
                }
                match statement.kind {
                    StatementKind::Jacobian(_) => self.add_jacobian(total),
                    _ => self.add_to_target(Some(statement.span), total),
                }
            }
            StatementKind::Tilde(tilde) => self.tilde(tilde, statement.span)?,
            StatementKind::Call(callee, arguments) => {
                self.call_with(*callee, arguments, &Type::Int, statement.span)?;
            }
            StatementKind::If(condition, yes, no) => {
                let holds = self.evaluate(condition)?.real();
                return match self.holds(holds, condition) {
                    Some(holds) => self.statements(if holds { yes } else { no }),
                    None => self
                        .branch(holds, [yes, no], rest)
                        .map_err(|stop| stop.for_want_of(holds).at(condition.span)),
                };
            }
            StatementKind::While(condition, body) => {
                let outer = self.lockstep;
                let control =
                    self.open_ended("this `while` loop", Some(condition.span), |tracer| {
                        tracer.repeat(body, |tracer| tracer.goes_on(condition))
                    });
                self.lockstep = outer;
                return control;
            }
            StatementKind::For { slot, first, last, body } => {
                let range = self.int(first)?..=self.int(last)?;
                self.foresee(*slot, &range, body).map_err(|stop| stop.at(last.span))?;
                return self.counted(range.size_hint().0 as u64, body, last.span, |tracer| {
                    tracer.for_range(*slot, range, body)
                });
            }
            StatementKind::ForEach { slot, container, body } => {
                return match self.evaluate(container)? {
                    Value::Array(items) => self.for_each(*slot, items.iter().cloned(), body),
                    // Row by row, as Stan does, although its manual says column by column.
                    Value::Matrix(m) => {
                        self.hold(size_of_val(m.as_slice()))?;
                        self.for_each(*slot, m.transpose().iter().map(|&x| x.into()), body)
                    }
                    other => self.for_each(*slot, other.reals().iter().map(|&x| x.into()), body),
                };
            }
            StatementKind::Block(body) => return self.statements(body),
            StatementKind::Break => return Ok(Control::Break),
            StatementKind::Continue => return Ok(Control::Continue),
            StatementKind::Return(value) => {
                return Ok(Control::Return(
                    value.as_ref().map(|value| self.evaluate(value)).transpose()?,
                ));
            }
            StatementKind::Print(_) if self.prints == Some(false) => {}
            StatementKind::Print(_) if self.watchers.iter().any(|one| !one.prints()) => {}
            StatementKind::Print(parts) => {
                if self.prints.is_none() && Graph::is_recording_for_every_point() {
                    return Err(Stop::retrace("it prints"));
                }
                self.spend(STEPS_OF_A_LINE)?;
                let line = self.text(parts)?;
                (self.context.printer.0)(&line);
            }
            StatementKind::Reject(parts) => return Err(Stop::reject(self.text(parts)?)),
            StatementKind::FatalError(parts) => return Err(Stop::fault(self.text(parts)?)),
        }
        Ok(Control::Next)
    }

    pub(super) fn for_each(
        &mut self,
        slot: Slot,
        mut items: impl Iterator<Item = Value>,
        body: &'p [Statement],
    ) -> Result<Control> {
        self.repeat(body, |tracer| {
            Ok(items.next().map(|item| tracer.frame.values[slot] = item).is_some())
        })
    }

    fn repeat(
        &mut self,
        body: &'p [Statement],
        mut again: impl FnMut(&mut Self) -> Result<bool>,
    ) -> Result<Control> {
        while again(self)? {
            self.spend(1)?;
            let pass = |tracer: &mut Self| match tracer.statements(body)? {
                Control::Continue => Ok(Control::Next),
                control => Ok(control),
            };
            match if self.ints.are_summed() { self.by_cases(&pass) } else { pass(self) }? {
                Control::Next => {}
                Control::Break => break,
                exit => return Ok(exit),
            }
        }
        Ok(Control::Next)
    }

    fn goes_on(&mut self, condition: &'p Expr) -> Result<bool> {
        self.spend(STEPS_OF_A_TEST)?;
        self.lockstep = self.lockstep.map(|number| number + 1);
        let holds = self.evaluate(condition)?.real();
        holds.tested().ok_or_else(|| {
            let varies = Stop::retrace("the length of a `while` loop depends on a parameter");
            varies.for_want_of(holds).at(condition.span)
        })
    }

    fn unpack(&mut self, patterns: &'p [Pattern], tuple: &Value) -> Result<()> {
        patterns.iter().zip(tuple.items()).try_for_each(|(pattern, field)| match pattern {
            Pattern::Place(place) => self.assign(place, field.clone()),
            Pattern::Tuple(inner) => self.unpack(inner, field),
        })
    }

    fn text(&mut self, parts: &'p [Printed]) -> Result<String> {
        let part = |part: &'p Printed| match part {
            Printed::Text(text) => self.hold(text.len() * PRINTING).map(|()| text.clone()),
            Printed::Value(expr) => {
                let value = self.evaluate(expr)?;
                self.hold(value.bytes().saturating_mul(PRINTING))?;
                Ok(value.to_string())
            }
        };
        parts.iter().map(part).collect()
    }
}
