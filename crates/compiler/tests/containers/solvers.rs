//! Solvers against exact solutions, and on problems that have none.

use std::f64::consts::PI;

use hmcc_compiler::RejectionKind;

use crate::{assert_close, compile, evaluate};

type Outcome = Result<Vec<f64>, (RejectionKind, String)>;

/// The value of `call` and its gradient in `a` and `b`, where `function` defines `f`.
fn solve(function: &str, call: &str, point: [f64; 2]) -> Outcome {
    evaluate(
        &compile(&format!(
            "functions {{ {function} }} parameters {{ real a, b; }} model {{ target += {call}; }}"
        )),
        &point,
    )
}

fn ode(method: &str, body: &str, start: &str, end: &str, point: [f64; 2]) -> Outcome {
    let function = format!("vector f(real t, vector y, real a) {{ {body} }}");
    solve(
        &function,
        &format!("ode_{method}_tol(f, {start}, 0, {{{end}}}, 1e-10, 1e-12, 20000, a)[1, 1]"),
        point,
    )
}

fn integral(integrand: &str, limits: &str, point: [f64; 2]) -> Outcome {
    let arguments = "real x, real xc, array[] real p, array[] real x_r, array[] int x_i";
    let function = format!("real f({arguments}) {{ real a = p[1]; return {integrand}; }}");
    solve(&function, &format!("integrate_1d(f, {limits}, {{a}}, {{0.0}}, {{0}})"), point)
}

fn root(residual: &str, guess: &str, point: [f64; 2]) -> Outcome {
    let function = format!("vector f(vector y, real a) {{ return {residual}; }}");
    solve(&function, &format!("solve_newton(f, {guess}, a)[1]"), point)
}

#[track_caller]
fn assert_gives_up(outcome: Outcome, reason: &str) {
    assert!(
        matches!(&outcome, Err((RejectionKind::Solver, said)) if said.contains(reason)),
        "{outcome:?}"
    );
}

#[test]
fn logistic_growth() {
    let (a, b) = (1.3, 0.2);
    let y = 1.0 / (1.0 + (1.0 / b - 1.0) * f64::exp(-2.0 * a));
    for method in ["rk45", "bdf"] {
        let found = ode(method, "return a * y .* (1 - y);", "[b]'", "2", [a, b]).unwrap();
        assert_close(&found, &[y, 2.0 * y * (1.0 - y), y * (1.0 - y) / (b * (1.0 - b))], 1e-8);
    }
}

/// Prothero and Robinson's problem, whose solution is `cos(t)` at any stiffness. The derivative in the
/// end time is `a` times any rounding of the solution, so the end is where the solution is small.
#[test]
fn only_the_stiff_method_solves_a_stiff_problem() {
    let run = |method| ode(method, "return -a * (y - cos(t)) - sin(t);", "[1]'", "b", [1e9, 11.0]);
    assert_close(&run("bdf").unwrap(), &[11f64.cos(), 0.0, -11f64.sin()], 1e-8);
    assert_gives_up(run("rk45"), "if the system is stiff");
}

/// The values are from the Test Set for IVP Solvers (Mazzia and Magherini, release 2.4).
#[test]
fn robertson_and_van_der_pol() {
    let kinetics =
        "real u = a * y[1] - 1e4 * y[2] * y[3]; real w = 3e7 * y[2] ^ 2; return [-u, u - w, w]';";
    let found = ode("bdf", kinetics, "[1, 0, 0]'", "1e11", [0.04, 0.0]).unwrap();
    assert_close(&[found[0] / 2.083340149701255e-8], &[1.0], 1e-3);
    let oscillator = "return [y[2], 1000 * (1 - y[1] ^ 2) * y[2] - y[1]]';";
    assert_close(
        &ode("bdf", oscillator, "[2, 0]'", "2000", [0.0, 0.0]).unwrap()[..1],
        &[1.706167732170469],
        1e-7,
    );
}

#[test]
fn a_system_may_branch_or_loop_on_its_state() {
    let y = f64::exp(-1.5);
    for method in ["rk45", "bdf"] {
        let switched =
            ode(method, "if (t < 1) return -a * y; return 0 * y;", "[b]'", "3", [1.5, 1.0]);
        assert_close(&switched.unwrap(), &[y, -y, y], 1e-7);
        let looping = "real rate = a; while (rate > 1 + y[1] * 0) rate -= 1; return -rate * y;";
        assert_close(
            &ode(method, looping, "[b]'", "3", [2.5, 1.0]).unwrap(),
            &[y, -3.0 * y, y],
            1e-8,
        );
    }
}

#[test]
fn a_trial_step_that_is_rejected_is_only_shortened() {
    let body = "if (y[1] < 0) reject(\"negative\"); return -a * y;";
    assert_close(
        &ode("rk45", body, "[b]'", "0.1", [50.0, 1.0]).unwrap()[..1],
        &[f64::exp(-5.0)],
        1e-10,
    );
}

#[test]
fn an_ode_without_a_solution_says_why() {
    for method in ["rk45", "bdf"] {
        assert_gives_up(ode(method, "return a * y .* y;", "[b]'", "2", [1.0, 1.0]), "time 0.99");
        assert_gives_up(ode(method, "return log(a) * y;", "[b]'", "2", [-1.0, 1.0]), "not finite");
        let body = "if (y[1] < 0) reject(\"ran dry\"); return [-a]';";
        assert_gives_up(ode(method, body, "[b]'", "2", [1.0, 1.0]), "ran dry");
    }
}

#[test]
fn hard_integrals() {
    let whole_line = "negative_infinity(), positive_infinity()";
    let cases = [
        ("x ^ (a - 1)", "0, b", [0.25, 1.0], [4.0, -16.0, 1.0]),
        ("a / sqrt(x > 1.5 ? xc : 2 - x)", "1, 2", [3.0, 0.0], [6.0, 2.0, 0.0]),
        ("1 / (a + x ^ 2)", whole_line, [1.0, 0.0], [PI, -PI / 2.0, 0.0]),
        ("x ^ 9 * exp(-a * x) / 362880", "0, positive_infinity()", [1.0, 0.0], [1.0, -10.0, 0.0]),
        ("exp(x / a) / (1 + exp(x / a)) ^ 2", whole_line, [100.0, 0.0], [100.0, 1.0, 0.0]),
        ("x * exp(normal_lpdf(x | a, 1))", whole_line, [300.0, 0.0], [300.0, 1.0, 0.0]),
        ("a * abs(x)", "-1, b", [1.0, 2.0], [2.5, 2.5, 2.0]),
        ("a * sin(x)", "0, b", [1.0, 2.0 * PI], [0.0, 0.0, 0.0]),
        ("a * 0", "0, b", [1.0, 2.0], [0.0, 0.0, 0.0]),
    ];
    for (integrand, limits, point, expected) in cases {
        assert_close(&integral(integrand, limits, point).expect(integrand), &expected, 1e-9);
    }
}

/// The gamma and Pareto densities, with their mass ever further toward an end.
#[test]
fn an_integral_meets_its_tolerance_or_is_rejected() {
    let cases = [
        ("exp(gamma_lpdf(x | a, 1))", "0, positive_infinity()"),
        ("a * x ^ (a - 1)", "0, 1"),
        ("a * (1 - x) ^ (a - 1)", "0, 1"),
        ("a * x ^ (-1 - a)", "1, positive_infinity()"),
        ("a * (x * x) ^ (-0.5 - a / 2)", "1, positive_infinity()"),
    ];
    for (integrand, limits) in cases {
        for a in [0.005, 0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1, 0.3, 0.45, 0.5, 0.7, 2.0] {
            match integral(integrand, limits, [a, 0.0]) {
                Ok(found) => {
                    assert!((found[0] - 1.0).abs() < 1.5e-8, "{integrand} at {a}: {found:?}");
                    assert!(found[1].abs() < 3e-8 / a, "{integrand} at {a}: {found:?}");
                }
                Err((kind, _)) => {
                    assert!(kind == RejectionKind::Solver && a < 0.7, "{integrand} at {a}")
                }
            }
        }
    }
    assert_close(&integral(cases[0].0, cases[0].1, [0.05, 0.0]).unwrap()[..1], &[1.0], 1e-10);
}

#[test]
fn an_integral_is_split_where_its_function_branches() {
    let (whole_line, tail) = ("negative_infinity(), positive_infinity()", f64::exp(-0.7));
    let cases = [
        ("x > a && x < a + 0.001 ? 1000 * x : 0", "0, 100", 37.0, [37.0005, 1.0, 0.0]),
        ("abs(x - a)", "0, 1", 0.3, [0.29, -0.4, 0.0]),
        ("exp(-abs(x - a))", whole_line, 4.2, [2.0, 0.0, 0.0]),
        ("step(x - a) * exp(-x)", "0, positive_infinity()", 0.7, [tail, -tail, 0.0]),
        ("step(x - a)", "-1, 1", 0.0, [1.0, -1.0, 0.0]),
        ("floor(a * x)", "0, 1", 2.5, [0.8, 0.48, 0.0]),
        ("a * abs(x) ^ -0.5", "-1, 1", 1.0, [4.0, 4.0, 0.0]),
    ];
    for (integrand, limits, a, expected) in cases {
        let found = integral(integrand, limits, [a, 0.0]).expect(integrand);
        assert_close(&found, &expected, f64::EPSILON.sqrt());
    }
    // The complement still refers to the limits that the program gave.
    assert_close(
        &integral("x > a ? xc : 0", "1, 3", [2.5, 0.0]).unwrap(),
        &[0.125, -0.5, 0.0],
        1e-9,
    );
}

#[test]
fn an_integral_without_a_value_says_why() {
    assert_gives_up(integral("a / x", "1, positive_infinity()", [1.0, 0.0]), "does not settle");
    assert_gives_up(integral("sqrt(a - x)", "0, b", [1.5, 2.0]), "the integrand fails at 1.5");
}

#[test]
fn roots_are_found_from_poor_guesses() {
    // A full Newton step diverges from the first guess, and the Jacobian is singular at the second.
    assert_close(&root("atan(y - a)", "[b]'", [1.0, 30.0]).unwrap(), &[1.0, 1.0, 0.0], 1e-12);
    assert_close(
        &root("[y[1] * y[2] - a, y[2] - 2]'", "[0, 0]'", [3.0, 0.0]).unwrap(),
        &[1.5, 0.5, 0.0],
        1e-12,
    );
    assert_close(
        &root("1e-9 * atan(y - a)", "[b]'", [1.0, 30.0]).unwrap(),
        &[1.0, 1.0, 0.0],
        1e-12,
    );
    assert_close(&root("log(y) - a", "[b]'", [0.0, 50.0]).unwrap(), &[1.0, 1.0, 0.0], 1e-12);
}

#[test]
fn a_search_leaves_a_guess_at_which_nothing_descends() {
    let r = 0.8f64.sqrt();
    let cases = [
        ("[y[1] ^ 2 + y[2] ^ 2 - a, y[1] - 2 * y[2]]'", "[0, 0]'", [r, 0.5 * r]),
        ("[y[1] * y[2] * y[3] - a, y[1] - y[2], y[2] - y[3]]'", "[0, 0, 0]'", [1.0, 1.0 / 3.0]),
        ("[(y[1] - y[2]) ^ 2 - 4 * a, y[1] + y[2]]'", "[0, 0]'", [1.0, 0.5]),
        ("y .^ 7 + a", "[0]'", [1.0, 1.0 / 7.0]),
        ("cbrt(y) - a", "[0]'", [1.0, 3.0]),
        ("square(y - 3) - 4 * a", "[3]'", [5.0, 1.0]),
    ];
    for (residual, guess, expected) in cases {
        let found = root(residual, guess, [1.0, 0.0]).expect(residual);
        assert_close(&[found[0].abs(), found[1].abs()], &expected, 1e-10);
    }
}

#[test]
fn a_root_is_judged_at_the_scale_of_its_equation() {
    for scale in [1e-30, 1e-12, 1.0, 1e12, 1e30f64] {
        let (unit, r) = (scale.sqrt(), 2f64.sqrt());
        let found =
            root(&format!("square(y) - a * {scale:e}"), &format!("[{unit:e}]'"), [2.0, 0.0])
                .unwrap();
        assert_close(&[found[0] / unit, found[1] / unit], &[r, 0.5 / r], 1e-12);
        let mixed = format!("[1e-9 * atan(y[1] - a), y[2] ^ 2 - 2 * {scale:e}]'");
        let found = root(&mixed, &format!("[30, {unit:e}]'"), [1.0, 0.0]).expect(&mixed);
        assert_close(&found, &[1.0, 1.0, 0.0], 1e-10);
        assert_gives_up(
            root(&format!("{scale:e} * (square(y) + a)"), "[3]'", [1.0, 0.0]),
            "is off by",
        );
    }
    assert_gives_up(root("a * exp(-y)", "[0]'", [1.0, 0.0]), "not small beside its terms");
    assert_close(&root("exp(y) - a", "[b]'", [1.0, 3.0]).unwrap(), &[0.0, 1.0, 0.0], 1e-14);
}

#[test]
fn equations_without_a_root_say_why() {
    assert_gives_up(root("square(y) + a", "[b]'", [1.0, 3.0]), "is off by 1");
    assert_gives_up(root("log(y) - a", "[b]'", [1.0, -3.0]), "at the guess");
}

/// The rate at which the integral of `exp(-rate * x)` over the positive numbers is `a`.
#[test]
fn solvers_nest() {
    let functions = "real g(real x, real xc, array[] real p, array[] real x_r, array[] int x_i) { return exp(-p[1] * x); }
        vector f(vector y, real a) { return [integrate_1d(g, 0, positive_infinity(), {exp(y[1])}, {0.0}, {0}) - a]'; }";
    assert_close(
        &solve(functions, "exp(solve_newton(f, [b]', a)[1])", [2.0, 0.0]).unwrap(),
        &[0.5, -0.25, 0.0],
        1e-8,
    );
}
