//! The types of the language, without sizes or constraints.

use std::fmt;

/// The type of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Int,
    Real,
    Vector,
    RowVector,
    Matrix,
    Array(Box<Type>),
    Tuple(Vec<Type>),
}

impl Type {
    /// The type without its array dimensions, and how many it had.
    pub fn element(&self) -> (&Type, usize) {
        match self {
            Type::Array(inner) => (inner.element().0, inner.element().1 + 1),
            other => (other, 0),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Int => f.write_str("int"),
            Type::Real => f.write_str("real"),
            Type::Vector => f.write_str("vector"),
            Type::RowVector => f.write_str("row_vector"),
            Type::Matrix => f.write_str("matrix"),
            Type::Array(_) => {
                let (element, dimensions) = self.element();
                write!(f, "array[{}] {element}", ",".repeat(dimensions - 1))
            }
            Type::Tuple(fields) => {
                write!(
                    f,
                    "tuple({})",
                    fields.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
                )
            }
        }
    }
}
