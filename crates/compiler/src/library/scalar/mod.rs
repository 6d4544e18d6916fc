//! Functions of a few scalars, applied element by element to containers.

mod combinatorial;
mod elementary;
mod hypergeometric;
pub mod math;
mod probability;
mod stepped;

use hmcc_autodiff::{Interval, Real, Special};

use super::{Call, Library};
use crate::stop::Result;
use crate::value::Value;

pub(super) fn register(library: &mut Library) {
    stepped::register(library);
    elementary::register(library);
    probability::register(library);
    combinatorial::register(library);
    hypergeometric::register(library);
}

/// An argument's name, and the values that the function accepts if it does not accept them all.
#[derive(Clone, Copy)]
struct Argument {
    kind: &'static str,
    name: &'static str,
    domain: Option<Interval>,
}

const X: Argument = real("x");
const Y: Argument = real("y");

const fn real(name: &'static str) -> Argument {
    Argument { kind: "each", name, domain: None }
}

const fn int(name: &'static str) -> Argument {
    Argument { kind: "each_int", name, domain: None }
}

impl Argument {
    const fn within(self, domain: Interval) -> Self {
        Self { domain: Some(domain), ..self }
    }

    const fn at_least(self, low: f64) -> Self {
        self.within(Interval::new(low, f64::INFINITY))
    }

    fn check(self, call: &mut Call, index: usize) -> Result<()> {
        let (Some(domain), args) = (self.domain, call.args) else { return Ok(()) };
        if !args[index].is_scalar() && call.guards_at_once(&args[index].reals(), domain) {
            return Ok(());
        }
        // Missing data passes through these functions as NaN.
        let present = |x: &&Real| **x != Real::NAN;
        args[index]
            .reals()
            .iter()
            .filter(present)
            .try_for_each(|&x| call.require(x, domain, self.name))
    }
}

impl Library {
    fn unary(
        &mut self,
        name: &str,
        x: Argument,
        doc: &str,
        f: impl Fn(Real) -> Real + Send + Sync + 'static,
    ) {
        self.function(name, &format!("({} {}) -> each", x.kind, x.name), doc, move |call| {
            x.check(call, 0)?;
            Ok(call.args[0].each(&f))
        });
    }

    fn binary(
        &mut self,
        name: &str,
        [x, y]: [Argument; 2],
        doc: &str,
        f: impl Fn(Real, Real) -> Real + Send + Sync + 'static,
    ) {
        self.function(
            name,
            &format!("({} {}, {} {}) -> each", x.kind, x.name, y.kind, y.name),
            doc,
            move |call| pairwise(call, [x, y], &f),
        );
    }
}

fn pairwise(
    call: &mut Call,
    [x, y]: [Argument; 2],
    f: impl Fn(Real, Real) -> Real,
) -> Result<Value> {
    x.check(call, 0)?;
    y.check(call, 1)?;
    call.args[0].zip(&call.args[1], &f)
}

fn of_one(function: Special) -> impl Fn(Real) -> Real {
    move |x| Real::special(function, &[x])
}

fn of_two(function: Special) -> impl Fn(Real, Real) -> Real {
    move |x, y| Real::special(function, &[x, y])
}

/// A scalar or an array of whole numbers, as ints.
fn to_ints(call: &mut Call, whole: &Value) -> Result<Value> {
    whole.under_arrays(&mut |x| call.int(x.real()))
}
