//! A program's inputs and outputs, as far as they are known without data.

use std::collections::BTreeSet;

use super::Role;
use super::columns::roles;
use crate::program::Program;
use crate::shape::{Element, Shape};
use crate::typed::{Callee, Statement};

/// A variable that a program reads as data or writes as output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declared<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its block. Data has none.
    pub role: Option<Role>,
    /// Whether it is an int or an array of ints.
    pub integer: bool,
    /// Whether it is a tuple or an array of tuples.
    pub tuple: bool,
}

/// A declared type without its sizes and its constraint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeclaredType {
    /// How many indexes lead to a number or a tuple.
    pub dimensions: usize,
    /// Whether those are ints.
    pub integer: bool,
    /// The fields, if they are tuples.
    pub fields: Vec<DeclaredType>,
}

impl DeclaredType {
    fn of<S, B>(shape: &Shape<S, B>) -> Self {
        let fields = if let Element::Tuple(fields) = &shape.element { &fields[..] } else { &[] };
        Self {
            dimensions: shape.sizes().len(),
            integer: matches!(shape.element, Element::Int),
            fields: fields.iter().map(Self::of).collect(),
        }
    }
}

impl Program {
    /// The type of each variable that is [declared](Self::declared), in the same order.
    pub fn declared_types(&self) -> impl Iterator<Item = DeclaredType> {
        let typed = self.typed();
        typed.data.iter().chain(typed.outputs()).map(|one| DeclaredType::of(&one.shape))
    }

    /// The built-in functions and densities that it calls. An operator counts under its function's name.
    pub fn built_ins(&self) -> BTreeSet<&str> {
        let calls = self.typed().statements().flat_map(Statement::calls);
        let name = |(callee, _): (&Callee, _)| match callee {
            Callee::Builtin(entry) => Some(entry.name.as_str()),
            Callee::User(_) => None,
        };
        calls.filter_map(name).collect()
    }

    /// The data, and then the output variables, in order. A [`Model`](super::Model) has their sizes.
    pub fn declared(&self) -> impl Iterator<Item = Declared<'_>> {
        let typed = self.typed();
        (typed.data.iter().map(|one| (one, None)))
            .chain(roles(typed).map(|(role, one)| (one, Some(role))))
            .map(|(one, role)| Declared {
                name: &one.name,
                role,
                integer: matches!(one.shape.element, Element::Int),
                tuple: matches!(one.shape.element, Element::Tuple(_)),
            })
    }
}
