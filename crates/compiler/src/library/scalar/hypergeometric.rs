//! The hypergeometric functions.

use hmcc_autodiff::{Interval, Real, Variadic};

use crate::library::require::{self, matching};
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Value, show};

pub fn register(library: &mut Library) {
    library.section("Hypergeometric functions");
    let doc = "`(1 - z)^-a`, for `z` between -1 and 1.";
    library.function("hypergeometric_1F0", "(real a, real z) -> real", doc, |call| {
        let (a, z) = (call.real(0), call.real(1));
        call.require(z, Interval::new((-1f64).next_up(), 1f64.next_down()), "z")?;
        Ok((-a * (-z).ln_1p()).exp().into())
    });
    let signature = "(real a1, real a2, real b1, real z) -> real";
    library.function(
        "hypergeometric_2F1",
        signature,
        "Gauss's function, for `z` up to 1.",
        |call| {
            let [a1, a2, b1, z] = [0, 1, 2, 3].map(|i| call.real(i));
            series(call, &[a1, a2], &[b1], z)
        },
    );
    let list = "vector|row_vector|array[] real";
    let signature = format!("({list} a, {list} b, real z) -> real");
    let of_lists = |call: &mut Call| {
        let args = call.args;
        series(call, &args[0].reals(), &args[1].reals(), args[2].real())
    };
    let doc = "`hypergeometric_pFq` of three `a` and two `b`.";
    library.function("hypergeometric_3F2", &signature, doc, move |call| {
        matching("the size of a", call.args[0].reals().len(), "the number of upper parameters", 3)?;
        matching("the size of b", call.args[1].reals().len(), "the number of lower parameters", 2)?;
        of_lists(call)
    });
    let doc = "The sum over `n` of `z^n / n!`, times each `a`'s rising factorial and over each `b`'s. It rejects a point where that cannot be summed to eight digits.";
    library.function("hypergeometric_pFq", &signature, doc, of_lists);
}

fn series(call: &mut Call, a: &[Real], b: &[Real], z: Real) -> Result<Value> {
    require::each(call, "a", a, Interval::FINITE)?;
    require::each(call, "b", b, Interval::FINITE)?;
    call.require(z, Interval::FINITE, "z")?;
    let sum = Variadic::Hypergeometric(a.len()).apply(&[a, b, &[z]].concat());
    call.require_within(sum, Interval::FINITE, || {
        format!("at z = {} the series diverges, or cannot be summed to eight digits", show(z))
    })?;
    Ok(sum.into())
}
