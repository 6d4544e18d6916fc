//! A program's inputs and outputs, as far as they are known without data.

use super::Role;
use super::columns::roles;
use crate::program::Program;
use crate::shape::Element;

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

impl Program {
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
