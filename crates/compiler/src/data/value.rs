//! Data from Rust values.

use std::sync::Arc;

use hmcc_autodiff::Real;

use super::tree::{Json, float};
use super::{Data, DataError, Given};
use crate::value::Matrix;

/// The value of one variable: a number, nested lists of numbers, or a tuple. Cloning does not copy it.
///
/// Ints and reals are told apart by the declaration, so either may be given for both.
///
/// ```
/// use hmcc_compiler::DataValue;
///
/// let nested = DataValue::from([[1, 2, 3], [4, 5, 6]]);
/// assert_eq!(nested, DataValue::array(&[2, 3], &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?);
/// assert_eq!(nested.dims(), [2, 3]);
/// # Ok::<(), hmcc_compiler::DataError>(())
/// ```
#[derive(Clone, Debug)]
pub struct DataValue(Held);

/// A number stands apart so that a long list of them is collected without an allocation for each.
#[derive(Clone, Debug)]
enum Held {
    Number(Real),
    Other(Arc<Json>),
}

impl PartialEq for DataValue {
    fn eq(&self, other: &Self) -> bool {
        self.clone().shared() == other.clone().shared()
    }
}

impl DataValue {
    /// An array, vector or matrix from its sizes and its numbers, with the last index changing fastest.
    pub fn array(dims: &[usize], numbers: &[f64]) -> Result<Self, DataError> {
        fn nest(dims: &[usize], numbers: &[f64]) -> Json {
            match dims {
                [] => Json::Number(numbers[0].into()),
                [_, width] if !numbers.is_empty() => Json::rows(numbers, *width),
                [size, _, ..] if !numbers.is_empty() => {
                    let rows = numbers.chunks(numbers.len() / size);
                    Json::List(rows.map(|row| nest(&dims[1..], row)).collect())
                }
                _ => Json::Numbers(Arc::new(numbers.iter().copied().map(Real::new).collect())),
            }
        }
        let count = dims.iter().try_fold(1_usize, |count, &size| count.checked_mul(size));
        if count != Some(numbers.len()) || dims.len() > super::json::MAX_NESTING {
            return Err(DataError::Shape { dims: dims.to_vec(), numbers: numbers.len() });
        }
        Ok(Self::of(Arc::new(nest(dims, numbers))))
    }

    /// A matrix, or an array of two dimensions, from columns of one length.
    pub fn from_columns(columns: Vec<Vec<f64>>) -> Result<Self, DataError> {
        let (height, width) = (columns.first().map_or(0, Vec::len), columns.len());
        if columns.iter().any(|column| column.len() != height) {
            let numbers = columns.iter().map(Vec::len).sum();
            return Err(DataError::Shape { dims: vec![height, width], numbers });
        } else if height == 0 {
            return Self::array(&[0, width], &[]);
        }
        let mut numbers = Vec::with_capacity(height * width);
        columns.into_iter().for_each(|column| numbers.extend(column.into_iter().map(Real::new)));
        Ok(Self::of(Arc::new(Json::Rows(Arc::new(Matrix::from_vec(height, width, numbers))))))
    }

    /// A tuple of these fields.
    pub fn tuple(fields: impl IntoIterator<Item = DataValue>) -> Self {
        let members = (1..).zip(fields).map(|(at, field)| (at.to_string(), field.into_json()));
        Self::of(Arc::new(Json::Object(members.collect())))
    }

    /// The length of the list, of its first item, and so on. A number or a tuple has none.
    pub fn dims(&self) -> Vec<usize> {
        match &self.0 {
            Held::Number(_) => Vec::new(),
            Held::Other(json) => super::read::dims(json),
        }
    }

    /// The value, if it is one number.
    pub fn number(&self) -> Option<f64> {
        if let Held::Number(x) = self.0 { Some(float(x)) } else { None }
    }

    /// All its numbers, with the last index changing fastest, unless it holds anything else.
    pub fn numbers(&self) -> Option<Vec<f64>> {
        fn gather(json: &Json, all: &mut Vec<f64>) -> Option<()> {
            match json {
                Json::Number(x) => all.push(float(*x)),
                Json::Numbers(numbers) => all.extend(numbers.iter().copied().map(float)),
                Json::Rows(rows) => {
                    rows.row_iter().for_each(|row| all.extend(row.iter().copied().map(float)));
                }
                Json::List(items) => items.iter().try_for_each(|item| gather(item, all))?,
                _ => return None,
            }
            Some(())
        }
        let mut all = Vec::new();
        gather(&self.clone().shared(), &mut all).map(|()| all)
    }

    fn of(json: Arc<Json>) -> Self {
        Self(if let Json::Number(x) = *json { Held::Number(x) } else { Held::Other(json) })
    }

    fn shared(self) -> Arc<Json> {
        match self.0 {
            Held::Number(x) => Arc::new(Json::Number(x)),
            Held::Other(json) => json,
        }
    }

    fn into_json(self) -> Json {
        match self.0 {
            Held::Number(x) => Json::Number(x),
            Held::Other(json) => Arc::unwrap_or_clone(json),
        }
    }
}

impl From<f64> for DataValue {
    fn from(x: f64) -> Self {
        Self(Held::Number(x.into()))
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for DataValue {
            fn from(n: $integer) -> Self {
                (n as f64).into()
            }
        }
    )*};
}
from_integers!(i32, i64, u32, usize);

impl From<bool> for DataValue {
    fn from(truth: bool) -> Self {
        f64::from(truth).into()
    }
}

impl<T: Into<DataValue>> FromIterator<T> for DataValue {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self::of(Arc::new(values.into_iter().map(|value| value.into().into_json()).collect()))
    }
}

impl<T: Into<DataValue>> From<Vec<T>> for DataValue {
    fn from(values: Vec<T>) -> Self {
        values.into_iter().collect()
    }
}

impl<T: Into<DataValue>, const N: usize> From<[T; N]> for DataValue {
    fn from(values: [T; N]) -> Self {
        values.into_iter().collect()
    }
}

impl<T: Into<DataValue> + Clone> From<&[T]> for DataValue {
    fn from(values: &[T]) -> Self {
        values.iter().cloned().collect()
    }
}

impl Data {
    /// No values yet. `source` is what messages call the origin of those that are inserted.
    pub fn named(source: &str) -> Self {
        Self::new(source, [])
    }

    /// Sets a variable, in place of any value that it had.
    pub fn insert(&mut self, name: &str, value: impl Into<DataValue>) {
        if self.sources.is_empty() {
            self.sources.push("the data".into());
        }
        let given = Given { source: self.sources[0].clone(), value: value.into().shared() };
        self.values.insert(name.to_owned(), vec![given]);
    }

    /// The same data with one variable set, as by [`Data::insert`].
    ///
    /// ```
    /// let data = hmcc_compiler::Data::default().with("N", 3).with("y", [0.4, 1.1, 0.7]);
    /// assert_eq!(data.get("N").and_then(|n| n.number()), Some(3.0));
    /// ```
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<DataValue>) -> Self {
        self.insert(name, value);
        self
    }

    /// A variable's value, as the first source that has it gave it.
    pub fn get(&self, name: &str) -> Option<DataValue> {
        Some(DataValue::of(self.values.get(name)?[0].value.clone()))
    }

    /// The source of the value that [`Data::get`] gives.
    pub fn source(&self, name: &str) -> Option<&str> {
        Some(&self.values.get(name)?[0].source)
    }
}
