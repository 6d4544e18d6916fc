//! Link functions, and the integrals of the normal density.

use std::f64::consts::FRAC_1_SQRT_2;

use hmcc_autodiff::{Interval, Real, Special};

use super::math::{expm1, log1m, logit};
use super::{X, int, of_one, of_two, real};
use crate::library::Library;

pub fn register(library: &mut Library) {
    library.section("Links and normal integrals");
    library.unary("logit", X, "The log odds, `log(x / (1 - x))`.", logit);
    library.unary("inv_logit", X, "The logistic function, `1 / (1 + exp(-x))`.", Real::inv_logit);
    library.unary("inv_cloglog", X, "`1 - exp(-exp(x))`.", |x| {
        x.greater(700.0).select(1.0, -expm1(-x.exp()))
    });
    library.unary("erf", X, "The error function.", of_one(Special::Erf));
    library.unary("erfc", X, "`1 - erf(x)`.", of_one(Special::Erfc));
    library.unary("inv_erfc", X.within(Interval::new(0.0, 2.0)), "The inverse of `erfc`.", |x| {
        -FRAC_1_SQRT_2 * Real::special(Special::NormalQuantile, &[0.5 * x])
    });
    library.unary("Phi", X.within(Interval::NUMBER), "The standard normal CDF.", |x| {
        0.5 * Real::special(Special::Erfc, &[-FRAC_1_SQRT_2 * x])
    });
    library.unary("Phi_approx", X, "A logistic curve within 0.00015 of `Phi`.", |x| {
        (x * (0.07056 * x.square() + 1.5976)).inv_logit()
    });
    for name in ["inv_Phi", "std_normal_qf"] {
        library.unary(
            name,
            real("p").within(Interval::UNIT),
            "The inverse of `Phi`.",
            of_one(Special::NormalQuantile),
        );
    }
    let log_p = real("log_p").within(Interval::new(f64::NEG_INFINITY, 0.0));
    library.unary(
        "std_normal_log_qf",
        log_p,
        "`inv_Phi(exp(log_p))`.",
        of_one(Special::NormalLogQuantile),
    );
    let signature = "(each p, each nu, each mu, each sigma) -> each";
    library.function("student_t_qf", signature, "The `p` quantile of `student_t`.", |call| {
        let positive = |name| real(name).within(Interval::POSITIVE_FINITE);
        let arguments =
            [real("p").within(Interval::UNIT), positive("nu"), real("mu"), positive("sigma")];
        arguments.iter().enumerate().try_for_each(|(i, argument)| argument.check(call, i))?;
        let standard = call.args[0].zip(&call.args[1], &of_two(Special::StudentQuantile))?;
        standard.zip(&call.args[3], &|t, sigma| t * sigma)?.zip(&call.args[2], &|x, mu| x + mu)
    });
    library.binary(
        "owens_t",
        [real("h"), real("a")],
        "Owen's T function.",
        of_two(Special::OwensT),
    );
    library.binary(
        "binary_log_loss",
        [int("y"), real("p")],
        "`-log(1 - p)` if `y` is 0, else `-log(p)`.",
        |y, p| -y.branch(|| p.ln(), || log1m(p)),
    );
}
