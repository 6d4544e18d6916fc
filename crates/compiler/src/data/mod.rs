//! Named values from outside the program: its data, or initial values of its parameters.

mod dump;
mod json;
mod read;
mod schema;
#[cfg(test)]
mod tests;
mod tree;
mod value;
mod write;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

pub use json::DataError;
pub(crate) use read::Missing;
pub use schema::{Axis, DataVariable, Extent, Schema};
use tree::Json;
pub use value::DataValue;

/// Values by name, not yet checked against any declaration. Cloning does not copy them.
///
/// ```
/// use hmcc_compiler::Data;
///
/// let mut data = Data::from_json("trial.json", r#"{"N": 3, "y": [0.4, 1.1, "Inf"]}"#)?;
/// data.merge(Data::from_assignment("prior_scale=2.5")?);
/// assert!(data.contains("y") && data.contains("prior_scale"));
/// # Ok::<(), hmcc_compiler::DataError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Data {
    /// What each source says of a name. Sources that disagree are a fault only if the name is read.
    values: BTreeMap<String, Vec<Given>>,
    sources: Vec<Arc<str>>,
    is_imputed: bool,
}

#[derive(Clone, Debug)]
struct Given {
    source: Arc<str>,
    value: Arc<Json>,
}

impl Data {
    /// Reads a JSON object in Stan's format. `source` is the file's name in messages.
    pub fn from_json(source: &str, text: &str) -> Result<Self, DataError> {
        Self::read_json(source, text.as_bytes()).expect("memory can be read")
    }

    /// Like [`Data::from_json`], for UTF-8 that is read a piece at a time and never held whole.
    pub fn read_json(source: &str, mut text: impl io::Read) -> io::Result<Result<Self, DataError>> {
        Ok(json::document(source, &mut text)?.map(|members| Self::new(source, members)))
    }

    /// Reads `NAME=VALUE`, where the value is JSON.
    pub fn from_assignment(text: &str) -> Result<Self, DataError> {
        let (name, value) = json::assignment(text)?;
        Ok(Self::new("--set", [(name, value)]))
    }

    fn new(source: &str, values: impl IntoIterator<Item = (String, Json)>) -> Self {
        let source: Arc<str> = source.into();
        let given = |value| vec![Given { source: source.clone(), value: Arc::new(value) }];
        let values = values.into_iter().map(|(name, value)| (name, given(value))).collect();
        Self { values, sources: vec![source], is_imputed: false }
    }

    /// Adds another source's values. If two sources differ on a variable that a program declares,
    /// binding that program fails and names both.
    pub fn merge(&mut self, other: Data) {
        for (name, given) in other.values {
            self.values.entry(name).or_default().extend(given);
        }
        self.sources.extend(other.sources);
        self.sources.dedup();
    }

    /// Lets a model take each missing cell, which JSON writes as `null` or `"NA"`, as a parameter.
    #[must_use]
    pub fn imputed(self, is_imputed: bool) -> Self {
        Self { is_imputed, ..self }
    }

    /// The same data with a missing cell for each NaN.
    #[must_use]
    pub fn with_nan_as_missing(mut self) -> Self {
        for given in self.values.values_mut().flatten() {
            given.value = Arc::new(given.value.with_nan_as_null());
        }
        self
    }

    /// Whether missing cells are to be [imputed](Self::imputed).
    pub fn is_imputed(&self) -> bool {
        self.is_imputed
    }

    /// Whether there is a value of this name.
    pub fn contains(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// Whether the sources give this name different values.
    pub fn is_disputed(&self, name: &str) -> bool {
        self.values
            .get(name)
            .is_some_and(|all| all[1..].iter().any(|one| one.value != all[0].value))
    }

    /// The names that have values, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    /// Writes the values of these names as one JSON object, which reads back to the same bits.
    /// It makes many small writes, so `out` should be buffered.
    pub fn write_json<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
        out: &mut impl io::Write,
    ) -> io::Result<()> {
        let present = |name| Some((name, &*self.values.get(name)?[0].value));
        write::document(names.into_iter().filter_map(present), out)
    }
}
