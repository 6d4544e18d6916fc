//! Powers, logarithms, trigonometry, and their compositions that keep more digits than the parts would.

use hmcc_autodiff::{Interval, Real, Special};

use super::math::{
    expm1, log_chances, log_diff_exp, log_inv_logit, log_inv_logit_diff, log1m, log1m_exp,
    multiply_log, tanh,
};
use super::{X, Y, int, of_one, of_two};
use crate::library::Library;

pub fn register(library: &mut Library) {
    library.section("Powers and logarithms");
    library.unary("sqrt", X, "The square root.", Real::sqrt);
    library.unary("cbrt", X, "The cube root.", of_one(Special::Cbrt));
    library.unary("square", X, "`x * x`.", Real::square);
    library.unary("exp", X, "The exponential.", Real::exp);
    library.unary("exp2", X, "`2 ^ x`.", |x| Real::new(2.0).pow(x));
    library.unary("log", X, "The natural logarithm.", Real::ln);
    library.unary("log2", X, "The logarithm to base 2.", of_one(Special::Log2));
    library.unary("log10", X, "The logarithm to base 10.", of_one(Special::Log10));
    library.unary("inv", X, "`1 / x`.", Real::recip);
    library.unary("inv_sqrt", X, "`1 / sqrt(x)`.", |x| x.sqrt().recip());
    library.unary("inv_square", X, "`1 / (x * x)`.", |x| x.square().recip());
    let branch_point = -(-1f64).exp();
    let (upper, lower) = (X.at_least(branch_point), X.within(Interval::new(branch_point, 0.0)));
    library.unary(
        "lambert_w0",
        upper,
        "The `w` above -1 with `w * exp(w) == x`.",
        of_one(Special::LambertW0),
    );
    library.unary(
        "lambert_wm1",
        lower,
        "The `w` below -1 with `w * exp(w) == x`.",
        of_one(Special::LambertWm1),
    );

    library.section("Trigonometric and hyperbolic functions");
    library.binary(
        "hypot",
        [X, Y],
        "`sqrt(x * x + y * y)`, without overflow.",
        of_two(Special::Hypot),
    );
    library.unary("cos", X, "The cosine of an angle in radians.", of_one(Special::Cos));
    library.unary("sin", X, "The sine of an angle in radians.", of_one(Special::Sin));
    library.unary("tan", X, "The tangent of an angle in radians.", of_one(Special::Tan));
    library.unary("acos", X, "The inverse cosine.", of_one(Special::Acos));
    library.unary("asin", X, "The inverse sine.", of_one(Special::Asin));
    library.unary("atan", X, "The inverse tangent.", of_one(Special::Atan));
    library.binary(
        "atan2",
        [Y, X],
        "The angle of the point `(x, y)`, from -pi to pi.",
        of_two(Special::Atan2),
    );
    library.unary("cosh", X, "The hyperbolic cosine.", of_one(Special::Cosh));
    library.unary("sinh", X, "The hyperbolic sine.", of_one(Special::Sinh));
    library.unary("tanh", X, "The hyperbolic tangent.", tanh);
    library.unary(
        "acosh",
        X.at_least(1.0),
        "The inverse hyperbolic cosine.",
        of_one(Special::Acosh),
    );
    library.unary("asinh", X, "The inverse hyperbolic sine.", of_one(Special::Asinh));
    library.unary(
        "atanh",
        X.within(Interval::new(-1.0, 1.0)),
        "The inverse hyperbolic tangent.",
        of_one(Special::Atanh),
    );

    library.section("Composed functions");
    library.unary("expm1", X, "`exp(x) - 1`.", expm1);
    let signatures = "(real x, real y, real z) -> real; \
        (T:vector|row_vector|matrix x, T y, T z) -> T; (T:vector|row_vector|matrix x, T y, real z) -> T; \
        (T:vector|row_vector|matrix x, real y, T z) -> T; (T:vector|row_vector|matrix x, real y, real z) -> T; \
        (real x, T:vector|row_vector|matrix y, T z) -> T; (real x, T:vector|row_vector|matrix y, real z) -> T; \
        (real x, real y, T:vector|row_vector|matrix z) -> T";
    library.function("fma", signatures, "`x * y + z`, element by element.", |call| {
        call.args[0]
            .zip(&call.args[1], &|x, y| x * y)?
            .zip(&call.args[2], &|product, z| product + z)
    });
    library.binary("ldexp", [X, int("y")], "`x * 2 ^ y`.", |x, y| {
        // The whole power may overflow where the product does not.
        let half = Real::special(Special::Trunc, &[0.5 * y]);
        x * Real::new(2.0).pow(half) * Real::new(2.0).pow(y - half)
    });
    library.binary("lmultiply", [X, Y], "`x * log(y)`, or 0 if both are 0.", |x, y| {
        match !x.is_data() && !y.is_data() || x.is_known_to(|x| x == 0.0) {
            true => (x.equals(0.0) * y.equals(0.0)).select(0.0, x * y.ln()),
            false => multiply_log(x, y),
        }
    });
    library.unary("log1p", X.at_least(-1.0), "`log(1 + x)`.", Real::ln_1p);
    library.unary("log1m", X.within(Interval::new(f64::NEG_INFINITY, 1.0)), "`log(1 - x)`.", log1m);
    library.unary("log1p_exp", X, "`log(1 + exp(x))`.", Real::softplus);
    library.unary("log1m_exp", X, "`log(1 - exp(x))`.", log1m_exp);
    library.binary("log_diff_exp", [X, Y], "`log(exp(x) - exp(y))`.", log_diff_exp);
    library.binary("log_sum_exp", [X, Y], "`log(exp(x) + exp(y))`.", Real::ln_add_exp);
    let doc = "`log(theta * exp(lp1) + (1 - theta) * exp(lp2))`.";
    library.function("log_mix", "(real theta, real lp1, real lp2) -> real", doc, |call| {
        let theta = call.real(0);
        call.require(theta, Interval::UNIT, "the proportion theta")?;
        let [first, second] = log_chances(theta);
        Ok((first + call.real(1)).ln_add_exp(second + call.real(2)).into())
    });
    library.unary("log_inv_logit", X, "`log(inv_logit(x))`.", log_inv_logit);
    library.unary("log1m_inv_logit", X, "`log(1 - inv_logit(x))`.", |x| -x.softplus());
    library.binary(
        "log_inv_logit_diff",
        [X, Y],
        "`log(inv_logit(x) - inv_logit(y))`.",
        log_inv_logit_diff,
    );
}
