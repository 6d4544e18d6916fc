//! Differential equations whose right-hand side branches on time or on the state, or has a narrow peak.
//!
//! Each is `dy/dt = input(t) - k y` from `y = 0`. A unit input from `from` to `to` leaves
//! `(exp(-k (T - to)) - exp(-k (T - from))) / k` at a later time `T`.

use std::f64::consts::{PI, TAU};

use hmcc_compiler::Engine;

use crate::{bind, close, evaluate};

const END: f64 = 72.0;
/// The rate `k`, and the parameters `a` and `b` of the input.
const POINT: [f64; 3] = [0.01, 20.3, 0.05];

fn source(input: &str, call: &str) -> String {
    format!(
        "functions {{
            real pulse(real t, real from, real length) {{ return t >= from && t < from + length; }}
            real input(real t, real y, real a, real b) {{ array[3] real doses = {{5, 29, 53}}; {input} }}
            vector f(real t, vector y, real k, real a, real b) {{ return input(t, y[1], a, b) - k * y; }}
            array[] real old(real t, array[] real y, array[] real p, array[] real r, array[] int i) {{
                return {{input(t, y[1], p[2], p[3]) - p[1] * y[1]}};
            }}
        }}
        parameters {{ real k, a, b; }} model {{ target += {call}; }}"
    )
}

fn calls() -> [String; 3] {
    [
        format!("ode_rk45_tol(f, [0]', 0, {{{END}}}, 1e-10, 1e-10, 100000, k, a, b)[1, 1]"),
        format!("ode_bdf(f, [0]', 0, linspaced_array(72, 1, {END}), k, a, b)[72, 1]"),
        format!(
            "integrate_ode_adams(old, {{0.0}}, 0, {{{END}}}, {{k, a, b}}, {{0.0}}, {{0}})[1, 1]"
        ),
    ]
}

/// Compares the solution and its gradient with `exact`, and the differences of that.
#[track_caller]
fn check_at(point: [f64; 3], input: &str, exact: impl Fn([f64; 3]) -> f64) {
    let moved =
        |i: usize, by: f64| exact(std::array::from_fn(|j| point[j] + by * f64::from(i == j)));
    let gradient = (0..3).map(|i| (moved(i, 1e-6) - moved(i, -1e-6)) / 2e-6);
    let expected: Vec<f64> = [exact(point)].into_iter().chain(gradient).collect();
    for (call, engine) in calls().iter().zip([Engine::Dual, Engine::Compiled, Engine::Compiled]) {
        let found = evaluate(&bind(&source(input, call), "{}", engine).unwrap(), &point);
        let is_right = found.as_ref().is_ok_and(|found| close(found, &expected, 1e-6));
        assert!(is_right, "{input}\n{call}\nfound {found:?}, expected {expected:?}");
    }
}

fn left_by(k: f64, pulses: impl IntoIterator<Item = [f64; 2]>) -> f64 {
    let left =
        |[from, to]: [f64; 2]| f64::exp(-k * (END - from)) * f64::exp_m1(k * (to - from)) / k;
    pulses.into_iter().map(left).sum()
}

#[track_caller]
fn check<const N: usize>(input: &str, pulses: impl Fn(f64, f64) -> [[f64; 2]; N]) {
    check_at(POINT, input, |[k, a, b]| left_by(k, pulses(a, b)));
}

#[test]
fn a_dose_at_a_known_time() {
    for input in [
        "return t >= 20 && t < 20.05;",
        "if (t < 20) return 0; if (t > 20.05) return 0; return 1;",
        "return step(t - 20) - step(t - 20.05);",
        "return abs(t - 20.025) < 0.025;",
        "return 60 * t - 1200 < 3 && t / 10 > 2;",
        "return t + 1e6 > 1000020 && t + 1e6 - 1000020.05 < 0;",
    ] {
        check(input, |_, _| [[20.0, 20.05]]);
    }
    check("return t > 0 && t <= 1 || t >= 71 && t < 72;", |_, _| [[0.0, 1.0], [71.0, 72.0]]);
    check("return t == 20;", |_, _| []);
}

#[test]
fn a_dose_whose_time_is_a_parameter() {
    for input in [
        "return pulse(t, a, b);",
        "return t - a > 0 && (t - a) / b < 1;",
        "return step(t - a) * step(a + b - t);",
        "return floor((t - a) / b) == 0;",
        "return t > a ? log(t - a) < log(b) : 0;",
        "return square(t - a - b / 2) < square(b / 2);",
        "return exp(-0.5 * square((t - a - b / 2) / (b / 2))) > exp(-0.5);",
        "return t - fmin(t, a) > 0 && t < a + b;",
    ] {
        check(input, |a, b| [[a, a + b]]);
    }
}

#[test]
fn doses_in_a_loop() {
    for input in [
        "real r = 0; for (d in doses) r += pulse(t, d + a / 10, b); return r;",
        "for (d in doses) if (pulse(t, d + a / 10, b) > 0) return 1; return 0;",
        "int i = 1; while (i < 3 && t >= doses[i + 1]) i += 1; return pulse(t, doses[i] + a / 10, b);",
        "return pulse(t, doses[1 + (t > 29) + (t > 53)] + a / 10, b);",
        "return pulse(fmod(t, 24), 5 + a / 10, b);",
        "return pulse(t - 24 * floor(t / 24), 5 + a / 10, b);",
        "return t > 5 + a / 10 && fmod(t - 5 - a / 10, 24) < b;",
        "return abs(t - 5 - a / 10 - b / 2 - 24 * round((t - 5) / 24)) < b / 2;",
    ] {
        check(input, |a, b| [5.0, 29.0, 53.0].map(|dose| [dose + a / 10.0, dose + a / 10.0 + b]));
    }
}

#[test]
fn a_period_that_is_a_parameter() {
    check("return fmod(t, a) < b;", |a, b| [0.0, a, 2.0 * a, 3.0 * a].map(|t| [t, t + b]));
    check("return sin(2 * pi() * t / a) > cos(b);", |a, b| {
        [0.0, 1.0, 2.0, 3.0].map(|n| [-b, b].map(|side| a * (n + (PI / 2.0 + side) / TAU)))
    });
}

/// A triangle is the convolution of two rectangles.
#[test]
fn a_dose_with_kinks_and_no_jump() {
    for input in
        ["return fmax(0, b - abs(t - a)) / b;", "return fdim(fmin(t - a + b, a + b - t), 0) / b;"]
    {
        check_at(POINT, input, |[k, a, b]| {
            f64::exp(-k * (END - a)) * (2.0 * f64::sinh(k * b / 2.0) / k).powi(2) / b
        });
    }
}

#[test]
fn switches_that_meet_at_one_point_keep_their_own_derivatives() {
    let input = "return pulse(t, 10, 10) + 2 * pulse(t, a, 3) + 4 * pulse(t, b, 1);";
    check_at([0.01, 20.0, 20.0], input, |[k, a, b]| {
        left_by(k, [[10.0, 20.0]])
            + 2.0 * left_by(k, [[a, a + 3.0]])
            + 4.0 * left_by(k, [[b, b + 1.0]])
    });
}

/// The loop has the function traced at each point, and at first the state hides the second dose.
#[test]
fn a_dose_behind_a_branch_on_the_state() {
    let input = "while (y > 1e9) {} if (y < 0.5) return t < 2; return (t < 2) + pulse(t, a, b);";
    check_at([0.001, 20.3, 0.05], input, |[k, a, b]| left_by(k, [[0.0, 2.0], [a, a + b]]));
}

#[test]
fn a_branch_that_rests_at_its_threshold_is_no_obstacle() {
    check("return pulse(t, a, b) * fmin(1, tanh(t) + 1e-17) * (exp(-20 * t) >= 0);", |a, b| {
        [[a, a + b]]
    });
    check_at(POINT, "return fmax(0, exp(-b * t) - exp(-2 * b * t));", |[k, _, b]| {
        let left = |rate: f64| (f64::exp(-rate * END) - f64::exp(-k * END)) / (k - rate);
        left(b) - left(2.0 * b)
    });
}

#[test]
fn an_initial_time_and_an_output_time_that_move_with_the_dose() {
    let call = "ode_adams(f, [0]', a, {a + b}, k, a, b)[1, 1]";
    let model = bind(&source("return pulse(t, a, b);", call), "{}", Engine::Compiled).unwrap();
    let ([k, _, b], found) = (POINT, evaluate(&model, &POINT).unwrap());
    let expected = [-f64::exp_m1(-k * b) / k, 0.0, f64::exp(-k * b)];
    assert!(close(&[found[0], found[2], found[3]], &expected, 1e-8), "{found:?}");
}

#[test]
fn switches_that_cannot_be_found_are_refused() {
    let refusal = |input| bind(&source(input, &calls()[0]), "{}", Engine::Compiled).unwrap_err();
    assert!(refusal("return bessel_first_kind(0, t) > 0;").contains("through besselj"));
    assert!(refusal("return sin(t) ^ 2 + cos(t) ^ 2 > 1;").contains("stay very close"));
}

/// What a smooth input leaves, by the trapezoid rule on a grid that is finer than any peak here.
#[track_caller]
fn check_smooth(input: &str, function: fn(f64, f64, f64) -> f64) {
    const STEP: f64 = 0.002;
    check_at(POINT, input, |[k, a, b]| {
        let times = (1..(END / STEP) as u32).map(|i| f64::from(i) * STEP);
        times.map(|t| STEP * function(t, a, b) * f64::exp(-k * (END - t))).sum()
    });
}

#[test]
fn a_narrow_smooth_pulse() {
    for input in [
        "return exp(-0.5 * (t - a) * (t - a) / b ^ 2);",
        "return exp(normal_lpdf(t | a, b)) * b * sqrt(2 * pi());",
        "while (y > 1e9) {} return exp(-square((t - a) / b) / 2);",
    ] {
        check_smooth(input, |t, a, b| f64::exp(-0.5 * ((t - a) / b).powi(2)));
    }
    check_smooth("return (1 + square((t - a) / b)) ^ -9.5;", |t, a, b| {
        (1.0 + ((t - a) / b).powi(2)).powf(-9.5)
    });
    for input in [
        "return inv_logit((t - a) / 0.01) - inv_logit((t - a - b) / 0.01);",
        "return (tanh((t - a) / 0.02) - tanh((t - a - b) / 0.02)) / 2;",
    ] {
        check_smooth(input, |t, a, b| {
            0.5 * (((t - a) / 0.02).tanh() - ((t - a - b) / 0.02).tanh())
        });
    }
}

#[test]
fn a_narrow_smooth_pulse_in_each_period() {
    check_smooth("return exp(-square((fmod(t, 24) - a) / b));", |t, a, b| {
        f64::exp(-((t % 24.0 - a) / b).powi(2))
    });
    check_smooth("return exp(1e4 * (cos((t - a) / 2) - 1));", |t, a, _| {
        f64::exp(1e4 * (((t - a) / 2.0).cos() - 1.0))
    });
}

/// The state at the end, if the input is `rates[i]` between `levels[i]` and the next level.
fn after_levels(k: f64, levels: &[f64], rates: &[f64]) -> f64 {
    let time =
        |(ends, rate): (&[f64], &f64)| ((rate - k * ends[0]) / (rate - k * ends[1])).ln() / k;
    let spent: f64 = levels.windows(2).zip(rates).map(time).sum();
    let (level, limit) = (levels[levels.len() - 1], rates[rates.len() - 1] / k);
    limit + (level - limit) * f64::exp(-k * (END - spent))
}

#[test]
fn a_jump_at_a_level_of_the_state_moves_with_the_parameters() {
    for input in ["return y < a / 10 ? 1 : b;", "return 1 + (b - 1) * fmin(1, floor(10 * y / a));"]
    {
        check_at(POINT, input, |[k, a, b]| after_levels(k, &[0.0, a / 10.0], &[1.0, b]));
    }
}

#[test]
fn a_narrow_band_of_the_state_is_not_stepped_over() {
    for condition in
        ["y > a && y < a + b", "abs(y - a - b / 2) < b / 2", "square(y - a - b / 2) < b * b / 4"]
    {
        check_at(POINT, &format!("return {condition} ? 0.25 : 1;"), |[k, a, b]| {
            after_levels(k, &[0.0, a, a + b], &[1.0, 0.25, 1.0])
        });
    }
}

#[test]
fn solves_side_by_side_cross_at_their_own_times() {
    let solve =
        |j| format!("ode_rk45_tol(f, [0]', 0, {{{END}}}, 1e-10, 1e-10, 9999, k, a / {j}, b)[1, 1]");
    let call = Vec::from_iter((10..22).map(solve)).join(" + ");
    let model = bind(&source("return y < a ? 1 : b;", &call), "{}", Engine::Compiled).unwrap();
    let ([k, a, b], found) = (POINT, evaluate(&model, &POINT).unwrap());
    let exact = |a: f64| {
        (10..22).map(|j| after_levels(k, &[0.0, a / f64::from(j)], &[1.0, b])).sum::<f64>()
    };
    let expected = [exact(a), (exact(a + 1e-5) - exact(a - 1e-5)) / 2e-5];
    assert!(close(&[found[0], found[2]], &expected, 1e-6), "{found:?}, {expected:?}");
}

#[test]
fn a_state_that_slides_along_its_threshold_stays_there() {
    let call = format!("ode_rk45(f, [0]', 0, {{{END}}}, k, a, b)[1, 1]");
    let model =
        bind(&source("return y < 1 ? 0.03 : -0.01;", &call), "{}", Engine::Compiled).unwrap();
    assert!(close(&evaluate(&model, &POINT).unwrap()[..1], &[1.0], 1e-3));
}

/// Each density has the mean `m`, and lies on a background whose integral is 1.
#[test]
fn an_integral_finds_a_narrow_peak_far_from_its_limits() {
    for log_density in [
        "normal_lpdf(x | m, 1)",
        "logistic_lpdf(x | m, 1)",
        "student_t_lpdf(x | 30, m, 1)",
        "lognormal_lpdf(x | log(m) - 5e-9, 1e-4)",
        "gamma_lpdf(x | 1e6, 1e6 / m)",
        "log_mix(0.5, normal_lpdf(x | m - 999, 1), normal_lpdf(x | m + 999, 1))",
    ] {
        let source = format!(
            "functions {{ real f(real x, real xc, array[] real p, array[] real r, array[] int i) {{
                real m = p[1];
                return exp(-x) + exp(log(x) + {log_density});
            }} }}
            parameters {{ real m; }}
            model {{ target += integrate_1d(f, 0, positive_infinity(), {{m}}, {{0.0}}, {{0}}, 1e-6); }}"
        );
        for engine in [Engine::Dual, Engine::Compiled] {
            let found = evaluate(&bind(&source, "{}", engine).unwrap(), &[54_321.0]);
            let is_right = found.as_ref().is_ok_and(|found| close(found, &[54_322.0, 1.0], 1e-5));
            assert!(is_right, "{log_density}: {found:?}");
        }
    }
}

/// The state is `sin(t)`, which passes 0.9999 for a two-hundredth of its period.
#[test]
fn a_state_that_barely_passes_its_threshold_is_seen_to() {
    let source = "functions { vector f(real t, vector y, real a) { return [cos(t), y[1] > a]'; } }
        parameters { real a; }
        model { target += ode_rk45_tol(f, [0, 0]', 0, {20}, 1e-9, 1e-9, 9999, a)[1, 2]; }";
    let found = evaluate(&bind(source, "{}", Engine::Compiled).unwrap(), &[0.9999]).unwrap();
    let half = 0.9999f64.acos();
    assert!(close(&found, &[6.0 * half, -6.0 / half.sin()], 1e-3), "{found:?}");
}

#[test]
fn the_search_for_peaks_ends_among_endless_waves_and_rounding_noise() {
    for factor in [
        "exp(cos(x)) / exp(cos(x) + 0.5) * exp(0.5)",
        "2 * inv_logit(square(x / 0.7) - x * x / 0.7 / 0.7)",
    ] {
        let source = format!(
            "functions {{ real f(real x, real xc, array[] real p, array[] real r, array[] int i) {{
                return exp(-p[1] * x) * {factor};
            }} }}
            parameters {{ real m; }}
            model {{ target += integrate_1d(f, 0, positive_infinity(), {{m}}, {{0.0}}, {{0}}); }}"
        );
        let mut workspace = bind(&source, "{}", Engine::Compiled).unwrap().workspace();
        workspace.set_solver_budget(Some(100_000));
        let found = workspace.log_density(&[0.7], &mut [0.0]);
        assert!(found.is_ok_and(|found| (found - 1.0 / 0.7).abs() < 1e-7), "{factor}: {found:?}");
    }
}

/// The state crosses its threshold before the pulse, and adds the pulse's mass after it.
#[test]
fn a_smooth_pulse_after_a_crossing_is_still_found() {
    let input = "return (y < 2 ? 1 : 0.05) + exp(normal_lpdf(t | a, b));";
    check_at(POINT, input, |[k, a, b]| {
        after_levels(k, &[0.0, 2.0], &[1.0, 0.05]) + f64::exp(0.5 * (k * b).powi(2) - k * (END - a))
    });
}
