//! The values that programs compute with. Containers are shared and copied on write.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use hmcc_autodiff::Real;
use hmcc_autodiff::arrays::Formula;
use nalgebra::DMatrix;

use crate::stop::{Result, Stop};
use crate::types::Type;

/// A matrix, stored column by column.
pub type Matrix = DMatrix<Real>;

/// A value of any type.
///
/// The accessors panic on a value of another type, which the type checker has ruled out.
#[derive(Clone, Debug)]
pub enum Value {
    Int(i32),
    /// An int that depends on parameters or random draws, such as `x > 0`. Arithmetic can use it;
    /// an index or a size cannot, and asks for retracing.
    VaryingInt(Real),
    Real(Real),
    Vector(Arc<Vec<Real>>),
    RowVector(Arc<Vec<Real>>),
    Matrix(Arc<Matrix>),
    Array(Arc<Vec<Value>>),
    Tuple(Arc<Vec<Value>>),
    /// A user's function, as the argument of a higher-order function.
    Function(usize),
}

impl Value {
    pub fn vector(elements: impl IntoIterator<Item = Real>) -> Self {
        Value::Vector(Arc::new(elements.into_iter().collect()))
    }

    pub fn row_vector(elements: impl IntoIterator<Item = Real>) -> Self {
        Value::RowVector(Arc::new(elements.into_iter().collect()))
    }

    pub fn array<T: Into<Value>>(elements: impl IntoIterator<Item = T>) -> Self {
        Value::Array(Arc::new(elements.into_iter().map(Into::into).collect()))
    }

    pub fn tuple(fields: impl IntoIterator<Item = Value>) -> Self {
        Value::Tuple(Arc::new(fields.into_iter().collect()))
    }

    /// The int that a whole-numbered real holds. The caller has checked its range.
    pub fn int_of(x: Real) -> Self {
        x.value().map_or(Value::VaryingInt(x), |x| Value::Int(x as i32))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Value::Int(_) | Value::VaryingInt(_) | Value::Real(_))
    }

    pub fn is_int(&self) -> bool {
        matches!(self, Value::Int(_) | Value::VaryingInt(_))
    }

    /// Whether it is an int or an array of ints. An empty array may be one.
    pub fn holds_ints(&self) -> bool {
        match self {
            Value::Array(items) => items.first().is_none_or(Value::holds_ints),
            other => other.is_int(),
        }
    }

    /// Whether any of its numbers is a node of the graph.
    pub fn varies(&self) -> bool {
        match self {
            Value::Array(items) | Value::Tuple(items) => items.iter().any(Value::varies),
            Value::Int(_) => false,
            _ => self.reals().iter().any(|x| x.node().is_some()),
        }
    }

    /// The numbers of a vector or a row vector.
    pub fn as_vector(&self) -> Option<&[Real]> {
        match self {
            Value::Vector(v) | Value::RowVector(v) => Some(v),
            _ => None,
        }
    }

    /// A scalar as a real.
    #[inline]
    pub fn real(&self) -> Real {
        match *self {
            Value::Int(n) => Real::new(n.into()),
            Value::VaryingInt(x) | Value::Real(x) => x,
            _ => unreachable!("not a scalar: {self:?}"),
        }
    }

    /// An int that must be at hand, such as a size or an index.
    #[inline]
    pub fn int(&self) -> Result<i32> {
        match *self {
            Value::Int(n) => Ok(n),
            Value::VaryingInt(x) => x.decided().map(|x| x as i32).ok_or_else(|| {
                Stop::retrace("an index, size or count depends on a parameter or a random draw")
                    .for_want_of(x)
            }),
            _ => unreachable!("not an int: {self:?}"),
        }
    }

    /// An array of ints that must be at hand.
    pub fn ints(&self) -> Result<Vec<i32>> {
        self.items().iter().map(Value::int).collect()
    }

    /// The elements of an array or the fields of a tuple.
    pub fn items(&self) -> &[Value] {
        match self {
            Value::Array(items) | Value::Tuple(items) => items,
            _ => unreachable!("not an array or a tuple: {self:?}"),
        }
    }

    /// A matrix, or a vector as one column, or a row vector as one row.
    pub fn matrix(&self) -> Cow<'_, Matrix> {
        match self {
            Value::Matrix(m) => Cow::Borrowed(m),
            Value::Vector(v) => Cow::Owned(Matrix::from_column_slice(v.len(), 1, v)),
            Value::RowVector(v) => Cow::Owned(Matrix::from_column_slice(1, v.len(), v)),
            _ => unreachable!("not a matrix or a vector: {self:?}"),
        }
    }

    /// Every number in the value, as reals: arrays in order, and matrices column by column.
    pub fn reals(&self) -> Cow<'_, [Real]> {
        match self {
            Value::VaryingInt(x) | Value::Real(x) => Cow::Borrowed(std::slice::from_ref(x)),
            Value::Int(_) => Cow::Owned(vec![self.real()]),
            Value::Vector(v) | Value::RowVector(v) => Cow::Borrowed(v),
            Value::Matrix(m) => Cow::Borrowed(m.as_slice()),
            Value::Array(items) | Value::Tuple(items) => {
                let mut all = Vec::with_capacity(items.len());
                for item in items.iter() {
                    if item.is_scalar() {
                        all.push(item.real())
                    } else {
                        all.extend_from_slice(&item.reals())
                    }
                }
                Cow::Owned(all)
            }
            Value::Function(_) => Cow::Borrowed(&[]),
        }
    }

    /// The array dimensions, then a vector's length or a matrix's rows and columns. An empty array
    /// has no dimensions after its zero.
    pub fn dims(&self) -> Vec<usize> {
        match self {
            Value::Vector(v) | Value::RowVector(v) => vec![v.len()],
            Value::Matrix(m) => vec![m.nrows(), m.ncols()],
            Value::Array(items) => [items.len()]
                .into_iter()
                .chain(items.iter().take(1).flat_map(Value::dims))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// A value of the same form with `f` applied to each number, in the order of [`Value::reals`].
    /// Ints become reals.
    pub fn map(&self, f: &mut impl FnMut(Real) -> Real) -> Value {
        match self {
            Value::Vector(v) => Value::vector(v.iter().map(|&x| f(x))),
            Value::RowVector(v) => Value::row_vector(v.iter().map(|&x| f(x))),
            Value::Matrix(m) => {
                Matrix::from_iterator(m.nrows(), m.ncols(), m.iter().map(|&x| f(x))).into()
            }
            Value::Array(items) => Value::array(items.iter().map(|item| item.map(f))),
            Value::Tuple(fields) => Value::tuple(fields.iter().map(|field| field.map(f))),
            scalar => Value::Real(f(scalar.real())),
        }
    }

    /// Like [`Value::map`], for a formula that may be recorded once for all the numbers.
    pub fn each(&self, formula: impl Fn(Real) -> Real) -> Value {
        match self.is_scalar() {
            true => formula(self.real()).into(),
            false => self.with_formula([&self.reals()], &mut |[x]: [Real; 1]| formula(x)),
        }
    }

    /// A container of the same form, with a formula's value at each position of `lists`.
    #[inline(never)]
    fn with_formula<const N: usize>(
        &self,
        lists: [&[Real]; N],
        formula: &mut dyn Formula<N>,
    ) -> Value {
        match self {
            Value::Matrix(m) => formula.over_cells(m.shape(), lists).into(),
            Value::Vector(_) => Value::Vector(formula.over_lists(lists).into()),
            Value::RowVector(_) => Value::RowVector(formula.over_lists(lists).into()),
            _ => {
                let mut numbers = formula.over_lists(lists).into_iter();
                self.map(&mut |_| numbers.next().expect("there are as many numbers"))
            }
        }
    }

    /// Applies `f` to whatever lies under the array dimensions.
    pub fn under_arrays(&self, f: &mut impl FnMut(&Value) -> Result<Value>) -> Result<Value> {
        let Value::Array(items) = self else { return f(self) };
        Ok(Value::array(items.iter().map(|x| x.under_arrays(f)).collect::<Result<Vec<_>>>()?))
    }

    /// Like [`Value::map`], but ints stay ints.
    pub fn substitute(&self, f: &mut impl FnMut(Real) -> Real) -> Value {
        match self {
            Value::Int(_) | Value::VaryingInt(_) => Value::int_of(f(self.real())),
            Value::Array(items) => Value::array(items.iter().map(|item| item.substitute(f))),
            Value::Tuple(fields) => Value::tuple(fields.iter().map(|field| field.substitute(f))),
            reals => reals.map(f),
        }
    }

    /// The value with its ints turned into reals wherever `ty` has reals.
    pub fn promoted(&self, ty: &Type) -> Value {
        match (self, ty) {
            (Value::Int(_) | Value::VaryingInt(_), Type::Real) => Value::Real(self.real()),
            (Value::Array(items), Type::Array(inner)) => {
                Value::array(items.iter().map(|item| item.promoted(inner)))
            }
            (Value::Tuple(fields), Type::Tuple(types)) => {
                Value::tuple(fields.iter().zip(types).map(|(field, ty)| field.promoted(ty)))
            }
            _ => self.clone(),
        }
    }

    /// `self` unless `condition` is zero, else `other`, which has the same type. The choice is made
    /// number by number, so it needs equal sizes.
    pub fn or_else(&self, other: &Value, condition: Real) -> Result<Value> {
        let differ = || Stop::retrace("the size of a value depends on a parameter");
        Ok(match (self, other) {
            (Value::Array(a), Value::Array(b)) | (Value::Tuple(a), Value::Tuple(b)) => {
                if a.len() != b.len() {
                    return Err(differ());
                }
                let items = a
                    .iter()
                    .zip(b.iter())
                    .map(|(a, b)| a.or_else(b, condition))
                    .collect::<Result<Vec<_>>>()?;
                if matches!(self, Value::Array(_)) {
                    Value::array(items)
                } else {
                    Value::tuple(items)
                }
            }
            _ if self.is_int() => Value::int_of(condition.select(self.real(), other.real())),
            _ => self.zip(other, &|a, b| condition.select(a, b)).map_err(|_| differ())?,
        })
    }

    /// Applies a formula to pairs of numbers, perhaps once for all. A scalar pairs with every element
    /// of the other side, and two containers must have the same sizes. The result has the form of the
    /// container that is not an array, if there is one.
    pub fn zip(&self, other: &Value, f: &impl Fn(Real, Real) -> Real) -> Result<Value> {
        match self.is_scalar() && other.is_scalar() {
            true => Ok(f(self.real(), other.real()).into()),
            false => self.zip_formula(other, &mut |[x, y]: [Real; 2]| f(x, y)),
        }
    }

    fn zip_formula(&self, other: &Value, formula: &mut dyn Formula<2>) -> Result<Value> {
        if !self.is_scalar() && !other.is_scalar() {
            let (ours, theirs) = (self.dims(), other.dims());
            if ours.iter().zip(&theirs).any(|(a, b)| a != b) {
                let (ours, theirs) = (sizes(&ours), sizes(&theirs));
                return Err(Stop::fault(format!("the sizes differ: {ours} and {theirs}")));
            }
        }
        let form = match (self, other) {
            (Value::Array(a), Value::Array(b)) => {
                let items = a.iter().zip(b.iter()).map(|(a, b)| a.zip_formula(b, formula));
                return Ok(Value::array(items.collect::<Result<Vec<_>>>()?));
            }
            _ if self.is_scalar() && other.is_scalar() => {
                return Ok(formula.at([self.real(), other.real()]).into());
            }
            _ if other.is_scalar() => self,
            _ if self.is_scalar() || matches!(self, Value::Array(_)) => other,
            _ => self,
        };
        Ok(form.with_formula([&self.reals_as_in(form), &other.reals_as_in(form)], formula))
    }

    /// Its numbers, in the order of those of `other`, a container of the same sizes.
    fn reals_as_in(&self, other: &Value) -> Cow<'_, [Real]> {
        match (self, other) {
            (Value::Array(_), Value::Matrix(m)) => {
                Matrix::from_row_slice(m.nrows(), m.ncols(), &self.reals())
                    .as_slice()
                    .to_vec()
                    .into()
            }
            _ => self.reals(),
        }
    }
}

/// Sizes as they are written in messages: `3` or `2 by 3`.
pub fn sizes(dims: &[usize]) -> String {
    dims.iter().map(usize::to_string).collect::<Vec<_>>().join(" by ")
}

impl From<i32> for Value {
    fn from(n: i32) -> Self {
        Value::Int(n)
    }
}

impl From<f64> for Value {
    fn from(x: f64) -> Self {
        Value::Real(x.into())
    }
}

impl From<Real> for Value {
    fn from(x: Real) -> Self {
        Value::Real(x)
    }
}

impl From<Matrix> for Value {
    fn from(m: Matrix) -> Self {
        Value::Matrix(Arc::new(m))
    }
}

/// A number as it is written in messages and by `print`.
pub fn show(x: Real) -> String {
    match x.value() {
        None => "?".to_owned(),
        Some(x) if x.is_nan() => "nan".to_owned(),
        Some(x) if x != 0.0 && !(1e-5..1e16).contains(&x.abs()) => format!("{x:e}"),
        Some(x) => x.to_string(),
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list(items: impl Iterator<Item = String>) -> String {
            items.collect::<Vec<_>>().join(",")
        }
        match self {
            Value::Vector(v) | Value::RowVector(v) => {
                write!(f, "[{}]", list(v.iter().copied().map(show)))
            }
            Value::Matrix(m) => {
                write!(
                    f,
                    "[{}]",
                    list(
                        m.row_iter()
                            .map(|row| format!("[{}]", list(row.iter().copied().map(show))))
                    )
                )
            }
            Value::Array(items) => write!(f, "[{}]", list(items.iter().map(Value::to_string))),
            Value::Tuple(fields) => write!(f, "({})", list(fields.iter().map(Value::to_string))),
            Value::Function(_) => f.write_str("a function"),
            scalar => f.write_str(&show(scalar.real())),
        }
    }
}
