//! The output columns, in Stan's order: within a variable the first index changes fastest.

use std::ops::Range;

use hmcc_autodiff::Real;
use hmcc_parser::Span;

use crate::library::constraint;
use crate::shape::{Element, Shape};
use crate::typed::{Declaration, Typed, declarations};
use crate::value::Value;

/// The block that declares a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `parameters`, or the missing cells of `data`
    Parameter,
    /// `transformed parameters`
    Transformed,
    /// `generated quantities`
    Generated,
}

/// The [outputs](Typed::outputs), each with its block.
pub(super) fn roles(typed: &Typed) -> impl Iterator<Item = (Role, &Declaration)> {
    let derived = |role: Role, block| declarations(block).map(move |one| (role, one));
    (typed.parameters.iter().map(|one| (Role::Parameter, one)))
        .chain(derived(Role::Transformed, &typed.transformed_parameters))
        .chain(derived(Role::Generated, &typed.generated_quantities))
}

/// A variable that has output columns.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Its block.
    pub role: Role,
    /// Its declaration.
    pub span: Span,
    /// Its columns in a row of outputs.
    pub columns: Range<usize>,
    /// Its unconstrained coordinates. Only a parameter of reals has any.
    pub coordinates: Range<usize>,
    /// Its coordinates, or its ints, in a state.
    pub(crate) state: Range<usize>,
    /// For data, the places of the missing cells among its numbers. Only those have columns.
    pub(super) missing: Option<Vec<usize>>,
    /// Whether its declaration bounds every number in it on both sides.
    pub bounded: bool,
    /// Whether a bound or its type confines it, so that its coordinates are logarithms or logits.
    pub constrained: bool,
    pub(super) shape: Shape,
}

impl Variable {
    /// The array dimensions, then a vector's length or a matrix's rows and columns. For data of which
    /// only some cells are missing, the number of those.
    pub fn dims(&self) -> Vec<usize> {
        match self.columns.len() {
            all if all == self.shape.numbers() => self.shape.all_dims(),
            some => vec![some],
        }
    }

    /// Whether it is a parameter of ints, which are summed out of the density and drawn with the outputs.
    pub fn is_summed(&self) -> bool {
        self.role == Role::Parameter && self.is_integer()
    }

    /// Whether it is the missing cells of a variable of the data.
    pub fn is_imputed(&self) -> bool {
        self.missing.is_some()
    }

    /// The name, as in `z[2,1]`, of one of a parameter's ints or missing cells.
    pub(crate) fn element_name(&self, number: usize) -> String {
        let place = self.missing.as_ref().map_or(number, |places| places[number]);
        constraint::element_name(&self.name, &self.shape, place)
    }

    /// How the left side of a `~` would spell it, or each of its columns.
    pub(crate) fn as_outcome(&self) -> String {
        match self.shape.all_dims().len() {
            0 | 1 => self.name.clone(),
            rank => {
                format!("{}[:{}]", self.name, [", j", ", k", ", l"][..(rank - 1).min(3)].concat())
            }
        }
    }

    /// Whether every number in the variable is an int.
    pub fn is_integer(&self) -> bool {
        matches!(self.shape.element, Element::Int)
    }

    /// The names of its columns, such as `a.1.2`, and `t:1` in a tuple.
    pub fn column_names(&self) -> Vec<String> {
        let mut names = Vec::with_capacity(self.columns.len());
        if self.is_imputed() {
            let column = |cell| self.element_name(cell).replace(['[', ','], ".").replace(']', "");
            return (0..self.columns.len()).map(column).collect();
        }
        name_columns(&self.name, &self.shape, &mut names);
        names
    }
}

/// Calls `visit` with every index into `dims`, from zero, the first changing fastest.
fn for_each_index(dims: &[usize], mut visit: impl FnMut(&[usize])) {
    let mut index = vec![0; dims.len()];
    for _ in 0..dims.iter().product() {
        visit(&index);
        for (i, &size) in index.iter_mut().zip(dims) {
            *i = (*i + 1) % size;
            if *i != 0 {
                break;
            }
        }
    }
}

fn name_columns(stem: &str, shape: &Shape, names: &mut Vec<String>) {
    for_each_index(&shape.all_dims(), |index| {
        let name = index.iter().fold(stem.to_owned(), |name, i| name + "." + &(i + 1).to_string());
        match &shape.element {
            Element::Tuple(fields) => {
                fields.iter().zip(1..).for_each(|(field, number)| {
                    name_columns(&format!("{name}:{number}"), field, names)
                });
            }
            _ => names.push(name),
        }
    });
}

/// Appends the numbers of a value in the order of its columns.
pub(crate) fn flatten(value: &Value, row: &mut Vec<Real>) {
    for_each_index(&value.dims(), |mut index| {
        let mut element = value;
        while let Value::Array(items) = element {
            (element, index) = (&items[index[0]], &index[1..]);
        }
        match element {
            Value::Vector(v) | Value::RowVector(v) => row.push(v[index[0]]),
            Value::Matrix(m) => row.push(m[(index[0], index[1])]),
            Value::Tuple(fields) => fields.iter().for_each(|field| flatten(field, row)),
            scalar => row.push(scalar.real()),
        }
    });
}
