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
        let (mut element, mut dimensions) = (self, 0);
        while let Type::Array(inner) = element {
            (element, dimensions) = (inner, dimensions + 1);
        }
        (element, dimensions)
    }

    /// This type under so many more array dimensions.
    pub fn in_arrays(self, dimensions: usize) -> Type {
        (0..dimensions).fold(self, |element, _| Type::Array(Box::new(element)))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Type::Int | Type::Real)
    }

    /// How many indices a value takes: its array dimensions, and those of a vector or a matrix.
    pub fn rank(&self) -> usize {
        match self.element() {
            (Type::Vector | Type::RowVector, dimensions) => dimensions + 1,
            (Type::Matrix, dimensions) => dimensions + 2,
            (_, dimensions) => dimensions,
        }
    }

    /// How many types this is made of, itself included.
    pub fn parts(&self) -> usize {
        match self {
            Type::Array(element) => 1 + element.parts(),
            Type::Tuple(fields) => 1 + fields.iter().map(Type::parts).sum::<usize>(),
            _ => 1,
        }
    }

    /// Whether any of the numbers in a value are of this scalar type.
    pub fn holds(&self, scalar: &Type) -> bool {
        match self.element().0 {
            Type::Tuple(fields) => fields.iter().any(|field| field.holds(scalar)),
            element => (*element == Type::Int) == (*scalar == Type::Int),
        }
    }

    /// The same type with reals for ints.
    pub fn promoted(&self) -> Type {
        match self {
            Type::Int => Type::Real,
            Type::Array(element) => element.promoted().in_arrays(1),
            Type::Tuple(fields) => Type::Tuple(fields.iter().map(Type::promoted).collect()),
            other => other.clone(),
        }
    }

    /// In how many places an int must become a real to give `wanted`, if that is all that differs.
    pub fn promotions_to(&self, wanted: &Type) -> Option<usize> {
        match (self, wanted) {
            (Type::Int, Type::Real) => Some(1),
            (Type::Array(ours), Type::Array(theirs)) => ours.promotions_to(theirs),
            (Type::Tuple(ours), Type::Tuple(theirs)) if ours.len() == theirs.len() => {
                ours.iter().zip(theirs).map(|(ours, theirs)| ours.promotions_to(theirs)).sum()
            }
            _ => (self == wanted).then_some(0),
        }
    }

    /// The least type that both can be promoted to.
    pub fn join(&self, other: &Type) -> Option<Type> {
        match (self, other) {
            (Type::Int, Type::Real) | (Type::Real, Type::Int) => Some(Type::Real),
            (Type::Array(ours), Type::Array(theirs)) => Some(ours.join(theirs)?.in_arrays(1)),
            (Type::Tuple(ours), Type::Tuple(theirs)) if ours.len() == theirs.len() => {
                let fields = ours.iter().zip(theirs).map(|(ours, theirs)| ours.join(theirs));
                fields.collect::<Option<_>>().map(Type::Tuple)
            }
            _ => (self == other).then(|| self.clone()),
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
