//! Numbers in JSON, which has none that is not finite.

use serde::{Serialize, Serializer};

/// A number that is written as a string, such as `"-inf"`, unless it is finite.
pub struct Number(pub f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        number(&self.0, to)
    }
}

/// For `serialize_with`.
pub fn number<S: Serializer>(x: &f64, to: S) -> Result<S::Ok, S::Error> {
    if x.is_finite() {
        to.serialize_f64(*x)
    } else {
        to.serialize_str(&x.to_string().to_lowercase())
    }
}

/// For `serialize_with`, on a list.
pub fn numbers<S: Serializer>(all: &[f64], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(all.iter().copied().map(Number))
}
