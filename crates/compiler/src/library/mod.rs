//! The built-in functions, operators and distributions. Each is one entry, with its signatures, its
//! line in the manual and its meaning, in the file of its family.

mod call;
mod containers;
mod higher_order;
mod matrix;
mod multivariate;
mod operators;
mod reference;
pub mod scalar;
pub mod signature;
mod univariate;

use std::fmt;
use std::sync::LazyLock;

use hmcc_autodiff::{Interval, Real};
use rustc_hash::FxHashMap;

pub use call::Call;
pub use reference::function_reference;

use crate::stop::Result;
use crate::value::Value;

type Meaning<T> = Box<dyn Fn(&mut Call) -> Result<T> + Send + Sync>;

/// What a built-in does with its arguments, for all of its overloads.
pub enum Body {
    Value(Meaning<Value>),
    /// A log density or log CDF, as one term for each observation. Its value is their sum.
    Terms(Meaning<Vec<Real>>),
}

/// One entry of the library.
pub struct Builtin {
    pub name: String,
    /// In the notation of [`signature`].
    pub signatures: String,
    /// One line for the manual.
    pub doc: String,
    /// The heading that the manual lists it under.
    pub section: &'static str,
    pub body: Body,
    /// For a univariate density, where its outcome and each parameter can lie.
    pub domains: Vec<Interval>,
}

impl Builtin {
    /// Whether its time grows with the size of its arguments, and not just with that of its result.
    pub fn reads_all(&self) -> bool {
        self.section != containers::SLICES
    }
}

impl fmt::Debug for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// The table of built-ins.
#[derive(Default)]
pub struct Library {
    entries: Vec<Builtin>,
    by_name: FxHashMap<String, Vec<usize>>,
    section: &'static str,
}

pub static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::default();
    operators::register(&mut library);
    scalar::register(&mut library);
    containers::register(&mut library);
    matrix::register(&mut library);
    higher_order::register(&mut library);
    univariate::register(&mut library);
    multivariate::register(&mut library);
    library
});

impl Library {
    /// The entries of this name. There are several where its overloads belong to different
    /// families, as with `log_sum_exp` of two scalars and of a container.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Builtin> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.entries[index])
    }

    /// Every entry, in the manual's order.
    pub fn entries(&self) -> &[Builtin] {
        &self.entries
    }

    /// Starts a section of the manual.
    fn section(&mut self, heading: &'static str) {
        self.section = heading;
    }

    fn function(
        &mut self,
        name: &str,
        signatures: &str,
        doc: &str,
        body: impl Fn(&mut Call) -> Result<Value> + Send + Sync + 'static,
    ) {
        self.add(name, signatures, doc, Body::Value(Box::new(body)));
    }

    /// Adds an `_lpdf`, `_lpmf`, `_lcdf` or `_lccdf`.
    fn density(
        &mut self,
        name: &str,
        signatures: &str,
        doc: &str,
        terms: impl Fn(&mut Call) -> Result<Vec<Real>> + Send + Sync + 'static,
    ) {
        self.add(name, signatures, doc, Body::Terms(Box::new(terms)));
    }

    /// Gives the last entry its domains.
    fn domains(&mut self, domains: &[Interval]) {
        self.entries.last_mut().expect("an entry comes first").domains = domains.to_vec();
    }

    fn add(&mut self, name: &str, signatures: &str, doc: &str, body: Body) {
        self.by_name.entry(name.to_owned()).or_default().push(self.entries.len());
        let (name, signatures, doc) = (name.to_owned(), signatures.to_owned(), doc.to_owned());
        self.entries.push(Builtin {
            name,
            signatures,
            doc,
            section: self.section,
            body,
            domains: Vec::new(),
        });
    }
}
