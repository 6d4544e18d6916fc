//! Missing cells of the data, as parameters with the bounds that their variable declares.

use hmcc_autodiff::{Real, record};

use super::blocks::run_and_validate;
use super::{BoundModel, Variable, flatten};
use crate::library::constraint;
use crate::shape::{Constraint, Element, Shape};
use crate::stop::{Cause, Result, Stop};
use crate::trace::Tracer;
use crate::typed::{Declaration, Expr, Slot, Statement};
use crate::value::Value;

/// The missing cells of one variable, in the order of their columns.
#[derive(Clone, Debug)]
pub(crate) struct Imputed {
    pub slot: Slot,
    /// Their places among [`Value::reals`].
    pub places: Vec<usize>,
    /// That of an array of just these cells.
    pub shape: Shape,
}

impl Imputed {
    /// Finds the cells that were read as nodes, and defines the variable with its other cells checked.
    pub(super) fn find<'p>(
        tracer: &mut Tracer<'p>,
        declaration: &'p Declaration,
        shape: &Shape,
        value: &Value,
    ) -> Result<Self> {
        let (name, numbers) = (&declaration.name, value.reals());
        let refuse = |why: &str| {
            Err(Stop::fault(format!("`{name}` has a missing cell, {why}")).at(declaration.span))
        };
        let is_int = matches!(shape.element, Element::Int);
        match (&shape.element, &shape.constraint) {
            (Element::Tuple(_), _) => return refuse("but a tuple cannot be imputed"),
            (_, Constraint::Structure(_)) => {
                return refuse("but its type ties that to the other cells");
            }
            _ if is_int && !shape.is_bounded() => {
                return refuse(
                    "and an int needs both bounds to be summed out; declare it as in \
                     `int<lower=0, upper=200>`, with bounds beyond which it has next to no probability",
                );
            }
            _ => {}
        }
        let bounds =
            constraint::bounds(shape).map_err(|stop| stop.within(name).at(declaration.span))?;
        let places =
            Vec::from_iter(in_columns(value).filter(|&place| numbers[place].node().is_some()));
        let [lower, upper] =
            [0, 1].map(|side| Some(Value::array(places.iter().map(|&at| bounds[at][side]))));
        let element = if is_int { Element::Int } else { Element::Real };
        let shape = Shape {
            dims: vec![places.len()],
            element,
            constraint: Constraint::Bounds { lower, upper },
        };
        let this = Self { slot: declaration.slot, places, shape };

        let within =
            |&place: &usize| bounds[place].into_iter().find(|end| end.is_known_to(f64::is_finite));
        let allowed: Vec<Real> =
            this.places.iter().map(|at| within(at).unwrap_or_default()).collect();
        tracer.define(this.slot, this.filled(value, &allowed));
        tracer.validate(declaration)?;
        tracer.variables()[this.slot] = unset(value);
        Ok(this)
    }

    fn filled(&self, variable: &Value, cells: &[Real]) -> Value {
        let mut numbers = variable.reals().into_owned();
        self.places.iter().zip(cells).for_each(|(&place, &x)| numbers[place] = x);
        let mut numbers = numbers.into_iter();
        variable.substitute(&mut |_| numbers.next().expect("there are as many"))
    }
}

/// The place among [`Value::reals`] of each of a value's columns.
fn in_columns(value: &Value) -> impl Iterator<Item = usize> {
    let (mut places, mut row) = (0u32.., Vec::new());
    flatten(&value.map(&mut |_| f64::from(places.next().unwrap_or_default()).into()), &mut row);
    row.into_iter().filter_map(|place| Some(place.known()? as usize))
}

/// The value with what varies in it as if it had never been assigned.
fn unset(value: &Value) -> Value {
    match value {
        _ if !value.varies() => value.clone(),
        Value::VaryingInt(_) => Value::Int(i32::MIN),
        Value::Array(items) => Value::array(items.iter().map(unset)),
        Value::Tuple(fields) => Value::tuple(fields.iter().map(unset)),
        _ => value.map(&mut |x| if x.node().is_some() { Real::NAN } else { x }),
    }
}

impl BoundModel {
    /// Each variable that has missing cells, with its output variable.
    pub(crate) fn imputed(&self) -> impl Iterator<Item = (&Imputed, &Variable)> {
        self.imputed.iter().zip(&self.variables[self.context.program.typed().parameters.len()..])
    }

    /// Whether `transformed data` reads a variable with missing cells, and so runs again at each state.
    pub(crate) fn transforms_imputed(&self) -> bool {
        let statements = Statement::walk(&self.context.program.typed().transformed_data);
        let mut read = statements.flat_map(Statement::expressions).flat_map(Expr::variables);
        !self.imputed.is_empty()
            && read.any(|(slot, _)| self.imputed.iter().any(|one| one.slot == slot))
    }

    /// Fills in the missing cells, and returns them as arrays.
    pub(super) fn impute<'p>(
        &'p self,
        tracer: &mut Tracer<'p>,
        state: &[Real],
    ) -> Result<Vec<(Shape, Value)>> {
        let mut all = Vec::new();
        for (one, variable) in self.imputed() {
            let numbers = self.numbers_of(variable, state);
            let cells = match variable.is_summed() {
                true => Value::array(numbers.into_iter().map(Value::int_of)),
                false => tracer.library(variable.span, |call| {
                    let (cells, log_jacobian) = constraint::constrain(call, &one.shape, &numbers)?;
                    call.add_jacobian(log_jacobian);
                    Ok(cells)
                })?,
            };
            let data = &mut tracer.variables()[one.slot];
            *data = one.filled(data, &cells.reals());
            all.push((one.shape.clone(), cells));
        }
        if self.transforms_imputed() {
            let (block, prints) =
                (&self.context.program.typed().transformed_data, tracer.prints.replace(false));
            let ran = tracer.with_key(self.data_key(), |tracer| run_and_validate(tracer, block));
            tracer.prints = prints;
            ran?;
        }
        Ok(all)
    }

    /// Runs `run` with the missing cells unknown. What comes to depend on them is left unset.
    pub(super) fn with_unknown_cells<'p, T>(
        &'p self,
        tracer: &mut Tracer<'p>,
        run: impl FnOnce(&mut Tracer<'p>) -> Result<T>,
    ) -> Result<T> {
        if self.imputed.is_empty() {
            return run(tracer);
        }
        tracer.prints = Some(true);
        let (_, result) =
            record(self.imputed.iter().map(|one| one.places.len()).sum(), |mut unknown| {
                for one in &self.imputed {
                    let cells = unknown.split_off(..one.places.len()).expect("they were counted");
                    let data = &mut tracer.variables()[one.slot];
                    *data = one.filled(data, cells);
                    if matches!(one.shape.element, Element::Int) {
                        let domains = super::ints::domains(&one.shape, 0, &[])?;
                        cells
                            .iter()
                            .zip(domains)
                            .for_each(|(&int, domain)| tracer.sum_over(int, domain));
                    }
                }
                run(tracer)
            });
        tracer.variables().iter_mut().for_each(|value| *value = unset(value));
        result.map_err(|mut stop| {
            if stop.0.cause == Cause::Retrace {
                let reason =
                    stop.0.message.replace(" or a random draw", "").replace("a parameter", "one");
                stop.0.message = format!("the missing cells cannot be imputed, because {reason}");
            }
            stop
        })
    }
}
