//! Expressions.

use hmcc_autodiff::{Real, set_site};
use hmcc_parser::Span;

use super::function::or_runaway;
use super::meter::LEVEL_BYTES;
use super::{Invocation, Tracer, label, total, with_stack};
use crate::library::{Body, Builtin, Call};
use crate::stop::{Result, Stop};
use crate::typed::{Callee, Expr, ExprKind};
use crate::types::Type;
use crate::value::{Matrix, Value, sizes};

impl<'p> Tracer<'p> {
    #[inline]
    pub fn evaluate(&mut self, expr: &'p Expr) -> Result<Value> {
        if self.ints.are_summed() {
            return self.evaluate_by_cases(expr);
        }
        self.evaluate_once(expr)
    }

    #[cold]
    fn evaluate_by_cases(&mut self, expr: &'p Expr) -> Result<Value> {
        let value = self.by_cases(&|tracer| tracer.evaluate_once(expr))?;
        Ok(if self.ints.open_cases() > 0 { self.ints.settled(value) } else { value })
    }

    #[inline]
    fn evaluate_once(&mut self, expr: &'p Expr) -> Result<Value> {
        match expr.kind {
            ExprKind::Int(n) => Ok(Value::Int(n)),
            ExprKind::Real(x) => Ok(x.into()),
            ExprKind::Variable(slot) => Ok(self.frame.values[slot].clone()),
            _ => match self.plain_element(expr) {
                Some(number) => self.spend(1).map(|()| number),
                None => with_stack(|| self.metered(expr)),
            }
            .map_err(|stop| stop.at(expr.span)),
        }
    }

    #[inline]
    fn metered(&mut self, expr: &'p Expr) -> Result<Value> {
        let held = self.meter.held;
        self.meter.held = held.saturating_add(LEVEL_BYTES);
        self.spend(1)?;
        let value = self.compound(expr)?;
        self.meter.held = held;
        if value.is_new_container() {
            self.hold(value.bytes())?;
        }
        Ok(value)
    }

    /// Counts a built-in's pass over its arguments, and the copy of them that it may make.
    #[inline]
    fn meter_arguments(&mut self, builtin: &Builtin, args: &[Value]) -> Result<()> {
        if args.iter().all(Value::is_scalar) || !builtin.reads_all() {
            return Ok(());
        }
        let bytes = args.iter().map(Value::bytes).fold(0, usize::saturating_add);
        self.room(bytes).and_then(|()| self.pass_over(bytes))
    }

    pub(super) fn int(&mut self, expr: &'p Expr) -> Result<i32> {
        self.evaluate(expr)?.int().map_err(|stop| stop.at(expr.span))
    }

    fn compound(&mut self, expr: &'p Expr) -> Result<Value> {
        let truth = |tracer: &mut Self, x: &'p Expr| {
            Ok(Value::int_of(tracer.evaluate(x)?.real().select(1.0, 0.0)))
        };
        match &expr.kind {
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Variable(_) => self.evaluate(expr),
            ExprKind::Function(index) => Ok(Value::Function(*index)),
            ExprKind::Promote(inner) => Ok(self.evaluate(inner)?.promoted(&expr.ty)),
            ExprKind::Call(callee, arguments) => {
                self.call_with(*callee, arguments, &expr.ty, expr.span)
            }
            ExprKind::And(a, b) => self.choose(a, |tracer| truth(tracer, b), |_| Ok(Value::Int(0))),
            ExprKind::Or(a, b) => self.choose(a, |_| Ok(Value::Int(1)), |tracer| truth(tracer, b)),
            ExprKind::Conditional(parts) => {
                let [condition, yes, no] = &**parts;
                self.choose(condition, |tracer| tracer.evaluate(yes), |tracer| tracer.evaluate(no))
            }
            ExprKind::Access(base, access) => self.access(base, access),
            ExprKind::Array(items) => array(self.evaluate_all(items)?),
            ExprKind::Row(items) => row(&self.evaluate_all(items)?),
            ExprKind::Tuple(fields) => Ok(Value::tuple(self.evaluate_all(fields)?)),
            ExprKind::Target => Ok(self.target().into()),
        }
    }

    pub(super) fn evaluate_all(&mut self, exprs: &'p [Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.evaluate(expr)).collect()
    }

    pub(super) fn call_with(
        &mut self,
        callee: Callee,
        arguments: &'p [Expr],
        ty: &Type,
        span: Span,
    ) -> Result<Value> {
        let mut values = self.spare_arguments.pop().unwrap_or_default();
        for argument in arguments {
            values.push(self.evaluate(argument)?);
        }
        let result = match (callee, self.watchers.len()) {
            (Callee::Builtin(builtin), 0) => self.call_builtin(builtin, &values, ty, span),
            (Callee::User(index), 0) => return self.call_user(index, values, Some(span)),
            (_, unseen) => self.perform(&Invocation {
                callee,
                expressions: arguments,
                arguments: &values,
                truncation: None,
                ty,
                span,
                unseen,
            }),
        };
        let result = result.map_err(|stop| self.blame_arguments(stop, arguments, &values));
        values.clear();
        self.spare_arguments.push(values);
        result
    }

    pub(super) fn call_builtin(
        &mut self,
        builtin: &'static Builtin,
        args: &[Value],
        ty: &Type,
        span: Span,
    ) -> Result<Value> {
        let Body::Value(meaning) = &builtin.body else {
            let terms = self.terms(Callee::Builtin(builtin), args, span)?;
            return Ok(total(&terms).into());
        };
        self.meter_arguments(builtin, args)?;
        set_site(label(span));
        let value = meaning(&mut Call::new(self, args, ty))
            .map_err(|stop| or_runaway(stop).within(&builtin.name))?;
        Ok(match (&value, ty) {
            (Value::Int(_) | Value::VaryingInt(_), Type::Real) => value.promoted(ty),
            (Value::Real(x), Type::Int) => Value::int_of(*x),
            _ => value,
        })
    }

    /// The pointwise terms of a log density or log CDF. A user's function has just one.
    pub(super) fn terms(
        &mut self,
        callee: Callee,
        args: &[Value],
        span: Span,
    ) -> Result<Vec<Real>> {
        let value = match callee {
            Callee::Builtin(builtin @ Builtin { body: Body::Terms(terms), name, .. }) => {
                self.meter_arguments(builtin, args)?;
                set_site(label(span));
                let terms = |tracer: &mut Self, args: &[Value]| {
                    terms(&mut Call::new(tracer, args, &Type::Real))
                };
                let family = builtin.family.as_ref().filter(|_| !args.iter().all(Value::is_scalar));
                return match family.and_then(|family| self.terms_at_once(family, args, terms)) {
                    Some(terms) => Ok(terms),
                    None => terms(self, args).map_err(|stop| stop.within(name)),
                };
            }
            Callee::Builtin(builtin) => self.call_builtin(builtin, args, &Type::Real, span)?,
            Callee::User(index) => {
                self.call_user(index, self.promote_arguments(index, args), Some(span))?
            }
        };
        Ok(vec![value.real()])
    }
}

fn array(items: Vec<Value>) -> Result<Value> {
    same_sizes(&items, "elements of an array")?;
    Ok(Value::array(items))
}

fn row(items: &[Value]) -> Result<Value> {
    if items.iter().all(Value::is_scalar) {
        return Ok(Value::row_vector(items.iter().map(Value::real)));
    }
    same_sizes(items, "rows of a matrix")?;
    let rows: Vec<_> = items.iter().map(Value::reals).collect();
    Ok(Matrix::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j]).into())
}

fn same_sizes(items: &[Value], what: &str) -> Result<()> {
    match items.windows(2).find(|pair| pair[0].dims() != pair[1].dims()) {
        None => Ok(()),
        Some(pair) => {
            let (one, other) = (sizes(&pair[0].dims()), sizes(&pair[1].dims()));
            Err(Stop::fault(format!(
                "the {what} must have the same size, but have {one} and {other}"
            )))
        }
    }
}
