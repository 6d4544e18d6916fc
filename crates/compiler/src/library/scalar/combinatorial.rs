//! The gamma, beta and Bessel functions.

use hmcc_autodiff::{Interval, Real, Special};

use super::math::{lbeta, lchoose, lgamma, lmgamma, log_rising, logit};
use super::{Argument, X, int, of_one, of_two, pairwise, real, to_ints};
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Value, show};

/// The most dimensions of `lmgamma`, which is a sum of as many terms.
const MAX_DIMENSIONS: f64 = 1e5;

const COUNT: Argument = int("n").at_least(0.0);

pub fn register(library: &mut Library) {
    library.section("Gamma and beta functions");
    library.function("tgamma", "(each x) -> each", "The gamma function.", |call| {
        let args = call.args;
        for &x in args[0].reals().iter() {
            let pole = x.less_equal(0.0) * Real::special(Special::Floor, &[x]).equals(x);
            call.require_that(1.0 - pole, || {
                format!("x is {}, but must not be 0 or a negative whole number", show(x))
            })?;
        }
        Ok(args[0].each(of_one(Special::Tgamma)))
    });
    library.unary("lgamma", X, "`log(abs(tgamma(x)))`.", lgamma);
    library.unary("digamma", X, "The derivative of `lgamma`.", of_one(Special::Digamma));
    library.unary("trigamma", X, "The derivative of `digamma`.", of_one(Special::Trigamma));
    let doc = "The logarithm of the multivariate gamma function in `n` dimensions, up to 100,000.";
    library.function("lmgamma", "(each_int n, each x) -> each", doc, |call| {
        for &n in call.args[0].reals().iter() {
            call.decide(n, "the dimension of lmgamma depends on a parameter")?;
        }
        let dimensions = int("n").within(Interval::new(0.0, MAX_DIMENSIONS));
        pairwise(call, [dimensions, X], |n, x| lmgamma(n.decided().unwrap_or_default() as usize, x))
    });
    let incomplete = [real("a").within(Interval::POSITIVE), real("z").at_least(0.0)];
    library.binary(
        "gamma_p",
        incomplete,
        "The regularised lower incomplete gamma function.",
        |a, z| Real::special(Special::LogGammaP, &[a, z]).exp(),
    );
    library.binary("gamma_q", incomplete, "`1 - gamma_p(a, z)`.", |a, z| {
        Real::special(Special::LogGammaQ, &[a, z]).exp()
    });

    let shapes = [real("a").at_least(0.0), real("b").at_least(0.0)];
    library.binary("beta", shapes, "The beta function.", |a, b| lbeta(a, b).exp());
    library.binary("lbeta", shapes, "`log(beta(a, b))`.", lbeta);
    library.function(
        "inc_beta",
        "(real a, real b, real x) -> real",
        "The regularised incomplete beta function.",
        |call| {
            on_unit_interval(call, "x", |[a, b, x]| {
                Real::special(Special::LogIncBeta, &[a, b, logit(x)]).exp()
            })
        },
    );
    library.function(
        "inv_inc_beta",
        "(real a, real b, real p) -> real",
        "The `x` with `inc_beta(a, b, x) == p`.",
        |call| {
            on_unit_interval(call, "p", |arguments| {
                Real::special(Special::BetaQuantile, &arguments).inv_logit()
            })
        },
    );

    library.section("Factorials and binomial coefficients");
    library.function(
        "choose",
        "(each_int n, each_int k) -> each_int",
        "The binomial coefficient.",
        |call| {
            let ways = pairwise(call, [COUNT, int("k").at_least(0.0)], |n, k| {
                k.greater(n)
                    .branch(|| Real::ZERO, || Real::special(Special::Round, &[lchoose(n, k).exp()]))
            })?;
            to_ints(call, &ways)
        },
    );
    library.function(
        "lchoose",
        "(each n, each k) -> each",
        "`log(choose(n, k))`, for reals too.",
        |call| {
            let gaps =
                pairwise(call, [real("n").at_least(-1.0), real("k").at_least(-1.0)], |n, k| n - k)?;
            for &gap in gaps.reals().iter().filter(|&&gap| gap != Real::NAN) {
                call.require(gap, Interval::new(-1.0, f64::INFINITY), "n - k")?;
            }
            call.args[0].zip(&call.args[1], &lchoose)
        },
    );
    let mut factorial = |name, doc, f: fn(Real, Real) -> Real| {
        library.function(
            name,
            "(each_int x, each_int n) -> each_int; (each x, each_int n) -> each",
            doc,
            move |call| {
                let product = pairwise(call, [X, COUNT], f)?;
                if call.args[0].holds_ints() { to_ints(call, &product) } else { Ok(product) }
            },
        );
    };
    factorial("rising_factorial", "`x * (x + 1) * ... * (x + n - 1)`.", |x, n| {
        Real::special(Special::RisingFactorial, &[x, n])
    });
    factorial("falling_factorial", "`x * (x - 1) * ... * (x - n + 1)`.", |x, n| {
        Real::new(-1.0).pow(n) * Real::special(Special::RisingFactorial, &[-x, n])
    });
    let factors = [X.within(Interval::POSITIVE), real("n")];
    library.binary("log_rising_factorial", factors, "`lgamma(x + n) - lgamma(x)`.", log_rising);
    library.binary(
        "log_falling_factorial",
        factors,
        "`lgamma(x + 1) - lgamma(x - n + 1)`.",
        |x, n| -log_rising(x + 1.0, -n),
    );

    library.section("Bessel functions");
    let order =
        int("v").within(Interval::new(-Special::MAX_BESSEL_ORDER, Special::MAX_BESSEL_ORDER));
    let from_zero = X.at_least(0.0);
    for (name, arguments, doc, function) in [
        ("bessel_first_kind", [order, X], "`J`, of order up to 100,000.", Special::BesselJ),
        (
            "bessel_second_kind",
            [order, from_zero],
            "`Y`, of order up to 100,000.",
            Special::BesselY,
        ),
        ("modified_bessel_first_kind", [int("v"), X], "`I`, of order `v`.", Special::BesselI),
        (
            "modified_bessel_second_kind",
            [int("v"), from_zero],
            "`K`, of order `v`.",
            Special::BesselK,
        ),
        (
            "log_modified_bessel_first_kind",
            [real("v").at_least(0.0), from_zero],
            "`log(I)`, of real order.",
            Special::LogBesselI,
        ),
    ] {
        library.binary(name, arguments, doc, of_two(function));
    }
}

/// A function of two shapes that maps the unit interval onto itself.
fn on_unit_interval(call: &mut Call, name: &str, f: fn([Real; 3]) -> Real) -> Result<Value> {
    let [a, b, x] = [0, 1, 2].map(|i| call.real(i));
    call.require(a, Interval::POSITIVE_FINITE, "the shape a")?;
    call.require(b, Interval::POSITIVE_FINITE, "the shape b")?;
    call.require(x, Interval::UNIT, name)?;
    Ok((x.equals(0.0) + x.equals(1.0)).branch(|| x.equals(1.0), || f([a, b, x])).into())
}
