//! Branches on parameters.
//!
//! Both sides are traced, each under its own path condition. An assignment there becomes a select
//! between the new value and the old, a term of the target a select with zero, and a guard holds
//! only on the path.

use hmcc_autodiff::{Interval, Real, set_site};

use super::statement::Control;
use super::{Tracer, label};
use crate::stop::{Cause, Result, Stop};
use crate::typed::{Expr, Statement};
use crate::value::Value;

impl<'p> Tracer<'p> {
    /// The value of `condition ? yes : no`.
    pub(super) fn choose(
        &mut self,
        condition: &'p Expr,
        yes: impl FnOnce(&mut Self) -> Result<Value>,
        no: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let holds = self.evaluate(condition)?.real();
        if let Some(holds) = self.holds(holds, condition) {
            return if holds { yes(self) } else { no(self) };
        }
        let both = || {
            let sides = (self.side(holds, true, yes)?, self.side(holds, false, no)?);
            set_site(label(condition.span));
            match sides {
                (Some(yes), Some(no)) => yes.or_else(&no, holds),
                (Some(only), None) | (None, Some(only)) => Ok(only),
                (None, None) => Err(both_reject()),
            }
        };
        both().map_err(|stop| stop.for_want_of(holds))
    }

    /// Runs `if (holds) yes else no` where `holds` varies. If just one side returns, the statements
    /// that follow the branch, `rest`, are part of the other.
    pub(super) fn branch(
        &mut self,
        holds: Real,
        [yes, no]: [&'p [Statement]; 2],
        rest: &'p [Statement],
    ) -> Result<Control> {
        let mut run =
            |side, statements| self.side(holds, side, |tracer| tracer.statements(statements));
        let controls = match (run(true, yes)?, run(false, no)?) {
            (Some(Control::Next), Some(Control::Next)) => return Ok(Control::Next),
            (Some(only), None) | (None, Some(only)) => return Ok(only),
            (Some(Control::Next), no @ Some(Control::Return(_))) => (run(true, rest)?, no),
            (yes @ Some(Control::Return(_)), Some(Control::Next)) => (yes, run(false, rest)?),
            controls => controls,
        };
        match controls {
            (Some(Control::Return(Some(yes))), Some(Control::Return(Some(no)))) => {
                Ok(Control::Return(Some(yes.or_else(&no, holds)?)))
            }
            (Some(only @ Control::Return(_)), None) | (None, Some(only @ Control::Return(_))) => {
                Ok(only)
            }
            (None, None) => Err(both_reject()),
            _ => Err(Stop::retrace("a branch on a parameter leaves a loop or a function")),
        }
    }

    /// Runs one side of a branch. There is no result if that side always rejects.
    pub(super) fn side<T>(
        &mut self,
        holds: Real,
        taken_if: bool,
        run: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let outer = self.path;
        let path = match (taken_if, outer) {
            (true, Real::ONE) => holds,
            (true, _) => holds.select(outer, 0.0),
            (false, _) => holds.select(0.0, outer),
        };
        (self.path, self.depth) = (path, self.depth + 1);
        let result = run(self);
        (self.path, self.depth) = (outer, self.depth - 1);
        match result {
            Ok(result) => Ok(Some(result)),
            Err(stop) if stop.0.cause == Cause::Retrace || stop.0.is_over_limit => Err(stop),
            Err(stop) if stop.0.cause == Cause::Fault && self.ints.are_summed() => {
                let never = Interval::new(0.0, 0.0);
                self.under(Real::ONE, |tracer| tracer.fault_outside(path, never, stop));
                Ok(None)
            }
            // The guard only stops the compiled run. What went wrong there is found by retracing.
            Err(stop) => {
                set_site(label(stop.0.span.unwrap_or_default()));
                path.guard(Interval::new(0.0, 0.0));
                Ok(None)
            }
        }
    }
}

fn both_reject() -> Stop {
    Stop::retrace("both sides of a branch on a parameter end in an error")
}
