//! The built-in functions, operators and distributions. Each is one entry, with its signatures, its
//! line in the manual and its meaning, in the file of its family.

mod call;
pub mod constraint;
mod containers;
pub mod family;
mod higher_order;
mod matrix;
mod multivariate;
mod operators;
mod reference;
mod require;
pub mod scalar;
pub mod signature;
mod suffix;
mod univariate;
mod vectors;

use std::fmt;
use std::sync::{LazyLock, OnceLock};

use hmcc_autodiff::{Interval, Real};
use rustc_hash::FxHashMap;

pub use call::Call;
pub use matrix::definite::Definite;
pub use reference::function_reference;
pub use suffix::{Suffix, defined_name};
pub use univariate::Side;

use self::family::Family;
use self::signature::Signature;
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
    signatures: String,
    /// Read when they are first needed, since a program calls few of the entries.
    overloads: OnceLock<Vec<Signature>>,
    /// One line for the manual.
    doc: String,
    /// The heading that the manual lists it under.
    section: &'static str,
    pub body: Body,
    /// For a univariate density, where its outcome and each parameter can lie.
    pub domains: Vec<Interval>,
    /// For a density or a CDF, the facts of its distribution.
    pub family: Option<Family>,
    /// Why its result is positive semi-definite, where it may be.
    pub definite: Option<Definite>,
    /// For a higher-order function, the signature of the user's function, without the arguments
    /// that are only handed on. `T` is the type of the argument that follows the function.
    pub callback: Option<&'static str>,
}

impl Builtin {
    pub fn overloads(&self) -> &[Signature] {
        self.overloads.get_or_init(|| signature::parse(&self.signatures))
    }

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
    constraint::register(&mut library);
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

    /// Adds a function whose first argument is a user's function with the signature `callback`.
    fn higher_order(
        &mut self,
        name: &str,
        signatures: &str,
        callback: &'static str,
        doc: &str,
        body: impl Fn(&mut Call) -> Result<Value> + Send + Sync + 'static,
    ) {
        self.add(name, signatures, doc, Body::Value(Box::new(body))).callback = Some(callback);
    }

    /// Adds an `_lpdf`, `_lpmf`, `_lcdf` or `_lccdf`.
    fn density(
        &mut self,
        name: &str,
        signatures: &str,
        doc: &str,
        terms: impl Fn(&mut Call) -> Result<Vec<Real>> + Send + Sync + 'static,
    ) -> &mut Builtin {
        self.add(name, signatures, doc, Body::Terms(Box::new(terms)))
    }

    fn add(&mut self, name: &str, signatures: &str, doc: &str, body: Body) -> &mut Builtin {
        let index = self.entries.len();
        self.by_name.entry(name.into()).or_default().push(index);
        self.entries.push(Builtin {
            name: name.into(),
            signatures: signatures.into(),
            overloads: OnceLock::new(),
            doc: doc.into(),
            section: self.section,
            body,
            domains: Vec::new(),
            family: Family::named(name),
            definite: None,
            callback: None,
        });
        &mut self.entries[index]
    }
}
