//! From the parameters' columns, as Stan's files and interfaces hold them, back to coordinates.

use super::Model;
use crate::data::{Data, DataValue};
use crate::diagnostic::{Diagnostic, Error};
use crate::library::constraint;
use crate::shape::{Constraint, Element, Shape};

impl Model {
    /// How many of the first output columns belong to the parameters.
    pub fn parameter_columns(&self) -> usize {
        let parameters = self.parameters();
        parameters.map(|one| one.columns.len()).sum()
    }

    /// The point at which the parameters' columns hold these numbers. A value that lies on its bound, as
    /// a rounded one may, gives an infinite coordinate.
    pub fn unconstrain_columns(&self, columns: &[f64]) -> Result<Vec<f64>, Error> {
        let (found, expected) = (columns.len(), self.parameter_columns());
        if found != expected {
            let message = format!("there are {found} numbers for {expected} parameter columns");
            return Err(self.refusal(Diagnostic::error(message, None)));
        }
        let mut values = Data::named("the parameters' values");
        for one in self.parameters() {
            values.insert(&one.name, value(&one.shape, &columns[one.columns.clone()]));
        }
        let mut point = vec![0.0; self.dimension()];
        self.unconstrain_with(&values, &mut point, true).map(|()| point)
    }

    /// A name for each coordinate, in the style of the columns. The coordinates of a simplex or
    /// another structure are numbered from one.
    pub fn coordinate_columns(&self) -> Vec<String> {
        let mut names = Vec::with_capacity(self.dimension());
        for one in self.variables().iter().filter(|one| !one.coordinates.is_empty()) {
            name_coordinates(&one.name, &one.shape.dims, &one.shape, &mut names);
        }
        names
    }
}

/// The value whose columns start `numbers`.
fn value(shape: &Shape, numbers: &[f64]) -> DataValue {
    let width = match &shape.element {
        Element::Tuple(fields) => fields.iter().map(Shape::numbers).sum(),
        _ => 1,
    };
    nested(&shape.all_dims(), &shape.element, numbers, width)
}

/// The first of `dims` takes steps of `stride` through `numbers`.
fn nested(dims: &[usize], element: &Element, numbers: &[f64], stride: usize) -> DataValue {
    let from = |start: usize| numbers.get(start..).unwrap_or_default();
    match (dims, element) {
        (&[size, ref rest @ ..], _) => {
            (0..size).map(|i| nested(rest, element, from(i * stride), stride * size)).collect()
        }
        ([], Element::Tuple(fields)) => DataValue::tuple(fields.iter().scan(0, |end, field| {
            let start = std::mem::replace(end, *end + field.numbers());
            Some(value(field, from(start)))
        })),
        ([], _) => numbers[0].into(),
    }
}

fn name_coordinates(stem: &str, dims: &[usize], shape: &Shape, names: &mut Vec<String>) {
    let numbered = |count: usize| (1..=count).map(|i| format!("{stem}.{i}"));
    match (dims, &shape.element, &shape.constraint) {
        (&[size, ref rest @ ..], ..) => {
            numbered(size).for_each(|stem| name_coordinates(&stem, rest, shape, names));
        }
        (_, Element::Tuple(fields), _) => (1..).zip(fields).for_each(|(number, field)| {
            name_coordinates(&format!("{stem}:{number}"), &field.dims, field, names);
        }),
        (.., Constraint::Structure(_)) => {
            let item = Shape { dims: Vec::new(), ..shape.clone() };
            names.extend(numbered(constraint::coordinates(&item).unwrap_or_default()));
        }
        (_, &Element::Vector(size) | &Element::RowVector(size), _) => names.extend(numbered(size)),
        (_, &Element::Matrix(rows, columns), _) => {
            names.extend(
                (1..=columns).flat_map(|j| numbered(rows).map(move |i| format!("{i}.{j}"))),
            );
        }
        _ => names.push(stem.to_owned()),
    }
}
