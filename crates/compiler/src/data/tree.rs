//! JSON values in memory. Lists of numbers, which are nearly all of a large file, are laid out as a
//! model's vectors and matrices are, so that the model shares them and makes no copy.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use hmcc_autodiff::Real;

use crate::value::Matrix;

/// A JSON value. A list has the first form that fits it, so equal lists have the same form.
#[derive(Clone, Debug)]
pub enum Json {
    Number(Real),
    /// A list of nothing but numbers. It may be empty.
    Numbers(Arc<Vec<Real>>),
    /// A list of equally long lists of numbers, with at least one number.
    Rows(Arc<Matrix>),
    List(Vec<Json>),
    Object(BTreeMap<String, Json>),
    Text(String),
    /// `true`, `false` or `null`.
    Word(&'static str),
}

/// A number of the data, which is never a node of a graph.
#[inline]
pub fn float(x: Real) -> f64 {
    x.known().expect("data are known numbers")
}

/// NaN equals itself, and zero equals its negative.
impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        let same = |a: &[Real], b: &[Real]| {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b || float(*a) == float(*b))
        };
        match (self, other) {
            (Json::Number(a), Json::Number(b)) => same(&[*a], &[*b]),
            (Json::Numbers(a), Json::Numbers(b)) => same(a, b),
            (Json::Rows(a), Json::Rows(b)) => {
                a.shape() == b.shape() && same(a.as_slice(), b.as_slice())
            }
            (Json::List(a), Json::List(b)) => a == b,
            (Json::Object(a), Json::Object(b)) => a == b,
            (Json::Text(a), Json::Text(b)) => a == b,
            (Json::Word(a), Json::Word(b)) => a == b,
            _ => false,
        }
    }
}

impl Json {
    pub fn with_nan_as_null(&self) -> Self {
        let cell = |&x: &Real| if x == Real::NAN { Json::Word("null") } else { Json::Number(x) };
        match self {
            Json::Number(x) => cell(x),
            Json::Numbers(all) if all.contains(&Real::NAN) => all.iter().map(cell).collect(),
            Json::Rows(rows) if rows.as_slice().contains(&Real::NAN) => {
                rows.row_iter().map(|row| row.iter().map(cell).collect()).collect()
            }
            Json::List(items) => items.iter().map(Self::with_nan_as_null).collect(),
            other => other.clone(),
        }
    }

    /// The rows that these numbers make, `width` at a time. There is at least one.
    pub fn rows<T: Copy + Into<Real>>(numbers: &[T], width: usize) -> Self {
        /// So many rows stay in the cache while each column is taken from them.
        const BLOCK: usize = 64;
        let height = numbers.len() / width;
        let mut columns = vec![Real::ZERO; numbers.len()];
        for (block, rows) in numbers.chunks(BLOCK * width).enumerate() {
            for (j, column) in columns.chunks_mut(height).enumerate() {
                for (to, row) in column[block * BLOCK..].iter_mut().zip(rows.chunks(width)) {
                    *to = row[j].into();
                }
            }
        }
        Json::Rows(Arc::new(Matrix::from_vec(height, width, columns)))
    }
}

impl FromIterator<Json> for Json {
    fn from_iter<I: IntoIterator<Item = Json>>(values: I) -> Self {
        let mut list = ListBuilder::default();
        values.into_iter().for_each(|value| list.push(value));
        list.finish()
    }
}

/// Collects a list, with no allocation for each number or row.
#[derive(Default)]
pub struct ListBuilder {
    /// The numbers so far, or the rows so far one after another.
    numbers: Vec<Real>,
    /// The length of those rows, or zero if the items are numbers.
    width: usize,
    /// All the items, once they are neither all numbers nor all such rows.
    items: Vec<Json>,
}

impl ListBuilder {
    #[inline]
    pub fn push_number(&mut self, x: Real) {
        if self.is_flat() { self.numbers.push(x) } else { self.push_item(Json::Number(x)) }
    }

    pub fn push(&mut self, value: Json) {
        match value {
            Json::Number(x) => self.push_number(x),
            Json::Numbers(row) if self.take_row(&row) => {}
            item => self.push_item(item),
        }
    }

    /// Adds `inner` as one item, and leaves it empty for the next.
    pub fn push_list(&mut self, inner: &mut ListBuilder) {
        match inner.is_flat() && self.take_row(&inner.numbers) {
            true => inner.numbers.clear(),
            false => self.push_item(take(inner).finish()),
        }
    }

    pub fn finish(mut self) -> Json {
        if self.is_flat() {
            self.numbers.shrink_to_fit();
            Json::Numbers(self.numbers.into())
        } else if self.items.is_empty() {
            Json::rows(&self.numbers, self.width)
        } else {
            Json::List(self.items)
        }
    }

    #[inline]
    fn is_flat(&self) -> bool {
        self.width == 0 && self.items.is_empty()
    }

    /// Adds a row if it is like all the items so far.
    fn take_row(&mut self, row: &[Real]) -> bool {
        let is_first = self.numbers.is_empty() && self.items.is_empty();
        let fits = !row.is_empty() && (is_first || row.len() == self.width);
        if fits {
            self.width = row.len();
            self.numbers.extend_from_slice(row);
        }
        fits
    }

    fn push_item(&mut self, item: Json) {
        let numbers = take(&mut self.numbers);
        match take(&mut self.width) {
            0 => self.items.extend(numbers.into_iter().map(Json::Number)),
            width => {
                let rows = numbers.chunks(width);
                self.items.extend(rows.map(|row| Json::Numbers(row.to_vec().into())));
            }
        }
        self.items.push(item);
    }
}
