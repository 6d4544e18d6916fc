//! Declarations: their sizes and bounds, and the value of a variable that was never assigned.

use hmcc_autodiff::Real;

use super::Tracer;
use super::cases::Change;
use super::parts::replace;
use crate::library::constraint;
use crate::shape::{Constraint, Element, Shape};
use crate::stop::{Result, Stop};
use crate::typed::{Declaration, Expr};
use crate::value::{Matrix, Value};

impl<'p> Tracer<'p> {
    pub(super) fn declare(&mut self, declaration: &'p Declaration) -> Result<()> {
        let (held, shape) = (self.meter.held, self.sizes(declaration)?);
        let mut variable = unset(&shape);
        let bytes = if variable.is_scalar() { 0 } else { shape.bytes() };
        self.hold(bytes)?;
        if let Some(value) = &declaration.value {
            replace(&mut variable, self.evaluate(value)?)
                .map_err(|stop| stop.within(&declaration.name))?;
        }
        self.meter.held = held + bytes;
        self.frame.values[declaration.slot] = variable;
        self.frame.depths[declaration.slot] = self.depth;
        if self.ints.are_summed() {
            self.note(Change::Declared(declaration.slot));
        }
        Ok(())
    }

    /// A declaration's sizes, without its constraint.
    pub fn sizes(&mut self, declaration: &'p Declaration) -> Result<Shape> {
        self.resolve(declaration, &declaration.shape, false)
    }

    /// A declaration's sizes and constraint.
    pub fn shape(&mut self, declaration: &'p Declaration) -> Result<Shape> {
        self.resolve(declaration, &declaration.shape, true)
    }

    /// Rejects unless the variable satisfies its declared constraint.
    pub fn validate(&mut self, declaration: &'p Declaration) -> Result<()> {
        let (shape, value) =
            (self.shape(declaration)?, self.frame.values[declaration.slot].clone());
        self.library(declaration.span, |call| {
            shape.for_each_field(&declaration.name, &value, &mut |name, shape, value| {
                constraint::validate(call, name, shape, value)
            })
        })
    }

    fn resolve(
        &mut self,
        declaration: &Declaration,
        shape: &'p Shape<Expr, Expr>,
        bounds: bool,
    ) -> Result<Shape> {
        let name = &declaration.name;
        let mut all = Vec::new();
        let mut size = |tracer: &mut Self, expr: &'p Expr| {
            let n = tracer.int(expr)?;
            let negative = |_| {
                Stop::fault(format!("a size of `{name}` is {n}, but must be at least 0"))
                    .at(expr.span)
            };
            all.push(usize::try_from(n).map_err(negative)?);
            Ok(n as usize)
        };
        let dims = shape.dims.iter().map(|dim| size(self, dim)).collect::<Result<_>>()?;
        let element = match &shape.element {
            Element::Int => Element::Int,
            Element::Real => Element::Real,
            Element::Vector(n) => Element::Vector(size(self, n)?),
            Element::RowVector(n) => Element::RowVector(size(self, n)?),
            Element::Matrix(rows, columns) => {
                Element::Matrix(size(self, rows)?, size(self, columns)?)
            }
            Element::Tuple(fields) => Element::Tuple(
                fields
                    .iter()
                    .map(|field| self.resolve(declaration, field, bounds))
                    .collect::<Result<_>>()?,
            ),
        };
        if let Element::Tuple(fields) = &element {
            all.push(fields.iter().map(Shape::numbers).sum());
        }
        let mut sized = Shape { dims, element, constraint: Constraint::None };
        self.count(&all)
            .and_then(|_| self.room(sized.bytes()))
            .map_err(|stop| stop.within(name).at(declaration.span))?;

        let mut bound =
            |bound: &'p Option<Expr>| bound.as_ref().map(|bound| self.evaluate(bound)).transpose();
        sized.constraint = match &shape.constraint {
            Constraint::Bounds { lower, upper } if bounds => {
                Constraint::Bounds { lower: bound(lower)?, upper: bound(upper)? }
            }
            Constraint::Affine { offset, multiplier } if bounds => {
                Constraint::Affine { offset: bound(offset)?, multiplier: bound(multiplier)? }
            }
            Constraint::Structure(structure) => Constraint::Structure(*structure),
            _ => Constraint::None,
        };
        Ok(sized)
    }
}

/// As in Stan, a real starts as NaN and an int as the least int.
fn unset(shape: &Shape) -> Value {
    let element = match shape.element {
        Element::Int => Value::Int(i32::MIN),
        Element::Real => Real::NAN.into(),
        Element::Vector(n) => Value::vector(vec![Real::NAN; n]),
        Element::RowVector(n) => Value::row_vector(vec![Real::NAN; n]),
        Element::Matrix(rows, columns) => Matrix::from_element(rows, columns, Real::NAN).into(),
        Element::Tuple(ref fields) => Value::tuple(fields.iter().map(unset)),
    };
    shape.dims.iter().rev().fold(element, |inner, &size| Value::array(vec![inner; size]))
}
