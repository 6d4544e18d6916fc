//! Named values from outside the program: its data, or initial values of its parameters.

use crate::diagnostic::Diagnostic;
use crate::shape::Shape;
use crate::typed::Declaration;
use crate::value::Value;

/// Values by name, not yet checked against any declaration.
#[derive(Clone, Debug, Default)]
pub struct Data {}

impl Data {
    /// Whether there is a value of this name.
    pub fn contains(&self, _name: &str) -> bool {
        false
    }

    /// The value of a variable, with the type and sizes of `shape`. Constraints are checked afterwards.
    pub(crate) fn read(
        &self,
        declaration: &Declaration,
        _shape: &Shape,
    ) -> Result<Value, Vec<Diagnostic>> {
        Err(vec![Diagnostic::error("no data", Some(declaration.span))])
    }
}
