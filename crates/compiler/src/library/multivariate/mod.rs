//! Distributions over categories, vectors and matrices, and the models that are built of them.

mod categorical;
mod correlation;
mod counts;
mod glm;
mod hmm;
mod kalman;
mod normal;
mod ordered;
mod wishart;

use std::borrow::Cow;
use std::ops::Index;

use hmcc_autodiff::Real;

use super::univariate::random;
use super::{Call, Library};
use crate::library::require::matching;
use crate::stop::Result;
use crate::value::Value;

pub(super) fn register(library: &mut Library) {
    library.section("Distributions over categories and counts");
    categorical::register(library);
    ordered::register(library);
    counts::register(library);
    library.section("Distributions over vectors");
    normal::register(library);
    kalman::register(library);
    library.section("Distributions over matrices");
    correlation::register(library);
    wishart::register(library);
    library.section("Generalised linear models");
    glm::register(library);
    library.section("Hidden Markov models");
    hmm::register(library);
}

/// An argument that has an item for each observation, or one that serves them all.
struct Each<T> {
    name: &'static str,
    items: Vec<T>,
    shared: bool,
}

impl Each<Real> {
    fn numbers(name: &'static str, x: &Value) -> Self {
        Self { name, items: x.reals().into_owned(), shared: x.is_scalar() }
    }
}

impl<'a> Each<Cow<'a, [Real]>> {
    fn vectors(name: &'static str, x: &'a Value) -> Self {
        match x {
            Value::Array(items) => {
                Self { name, items: items.iter().map(Value::reals).collect(), shared: false }
            }
            _ => Self { name, items: vec![x.reals()], shared: true },
        }
    }
}

impl<T> Each<T> {
    fn size(&self) -> Option<(&'static str, usize)> {
        (!self.shared).then_some((self.name, self.items.len()))
    }

    /// Computes something once for each distinct item. `f` also gets the item's name.
    fn try_map<U>(&self, mut f: impl FnMut(&str, &T) -> Result<U>) -> Result<Each<U>> {
        let name = |i: usize| {
            if self.shared {
                Cow::from(self.name)
            } else {
                format!("{}[{}]", self.name, i + 1).into()
            }
        };
        let items = self
            .items
            .iter()
            .enumerate()
            .map(|(i, item)| f(&name(i), item))
            .collect::<Result<_>>()?;
        Ok(Each { name: self.name, items, shared: self.shared })
    }
}

impl<T> Index<usize> for Each<T> {
    type Output = T;

    fn index(&self, observation: usize) -> &T {
        &self.items[if self.shared { 0 } else { observation }]
    }
}

/// How many observations there are, if the arguments with these [`Each::size`]s agree on it.
fn observations(sizes: &[Option<(&str, usize)>]) -> Result<usize> {
    let mut sizes = sizes.iter().flatten();
    let Some(&(first, count)) = sizes.next() else { return Ok(1) };
    if let Some((name, size)) = sizes.find(|(_, size)| *size != count) {
        matching(&format!("the size of {first}"), count, &format!("that of {name}"), *size)?;
    }
    Ok(count)
}

fn standard_normal(call: &mut Call) -> Real {
    call.draw(&[], |rng, _| random::normal(rng))
}

fn chi_square(call: &mut Call, degrees: Real) -> Real {
    call.draw(&[degrees], |rng, p| 2.0 * random::gamma(rng, 0.5 * p[0]))
}
