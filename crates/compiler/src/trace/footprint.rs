//! Roughly how much memory a value takes. Parts that are shared count each time, since a write
//! would copy them.

use std::sync::Arc;

use crate::shape::{Element, Shape};
use crate::value::Value;

const SCALAR: usize = size_of::<Value>();
const NUMBER: usize = size_of::<f64>();
/// A container's handle, counts and lengths.
const CONTAINER: usize = 80;

fn container(length: usize, each: usize) -> usize {
    length.saturating_mul(each).saturating_add(CONTAINER)
}

impl Value {
    pub(super) fn bytes(&self) -> usize {
        match self {
            Value::Vector(v) | Value::RowVector(v) => container(v.len(), NUMBER),
            Value::Matrix(m) => container(m.len(), NUMBER),
            Value::Array(items) => container(items.len(), items.first().map_or(0, Value::bytes)),
            Value::Tuple(fields) => {
                fields.iter().map(Value::bytes).fold(CONTAINER, usize::saturating_add)
            }
            _ => SCALAR,
        }
    }

    /// Whether this is a container that was just made, and not another handle on a variable's.
    #[inline]
    pub(super) fn is_new_container(&self) -> bool {
        match self {
            Value::Vector(v) | Value::RowVector(v) => Arc::strong_count(v) == 1,
            Value::Matrix(m) => Arc::strong_count(m) == 1,
            Value::Array(items) | Value::Tuple(items) => Arc::strong_count(items) == 1,
            _ => false,
        }
    }
}

impl Shape {
    pub(super) fn bytes(&self) -> usize {
        let element = match &self.element {
            Element::Int | Element::Real => SCALAR,
            Element::Vector(n) | Element::RowVector(n) => container(*n, NUMBER),
            Element::Matrix(rows, columns) => container(rows.saturating_mul(*columns), NUMBER),
            Element::Tuple(fields) => {
                fields.iter().map(Shape::bytes).fold(CONTAINER, usize::saturating_add)
            }
        };
        self.dims.iter().rev().fold(element, |each, &length| container(length, each))
    }
}
