//! What the type checker decides about a program's meaning: overloads, promotions and rewrites.

use hmcc_compiler::{Data, Model, Options, Program, RejectionKind};

/// The output columns of a program with these functions and generated quantities.
fn outputs(functions: &str, quantities: &str) -> Vec<f64> {
    let text = format!("functions {{ {functions} }} generated quantities {{ {quantities} }}");
    let program = Program::new("model.hmc", &text).unwrap_or_else(|error| panic!("{error}"));
    let model = Model::new(&program, &Data::default(), &Options::default()).unwrap();
    let mut row = vec![0.0; model.width()];
    model.workspace().outputs(&[], [0, 0], &mut row).unwrap();
    row
}

#[test]
fn promoted_ints_divide_as_reals() {
    let functions = "real half(real x) { return x / 2; } real one() { return 1; }";
    for statements in [
        "x = half(1);",
        "x = one() / 2;",
        "x = 1; x /= 2;",
        "x = (1 ? 1 : 2.5) / 2;",
        "x = {1, 2.5}[1] / 2;",
        "x = [1, 2][1] / 2;",
        "x = append_array({1}, {2.5})[1] / 2;",
        "x = 1 ^ 1 / 2;",
        "array[1, 1] real a = {{1}}; x = a[1, 1] / 2;",
        "tuple(real, int) t = (1, 2); x = t.1 / t.2;",
        "int n; (x, n) = (1, 2); x /= n;",
    ] {
        assert_eq!(
            outputs(functions, &format!("real x; {{ {statements} }}")),
            [0.5],
            "{statements}"
        );
    }
    assert_eq!(
        outputs("", "real x = 1 / 2, y = abs(-3) / 2, z = sum({1, 2}) / 2;"),
        [0.0, 1.0, 1.0]
    );
}

#[test]
fn the_overload_with_the_fewest_promotions_is_called() {
    let functions = "int f(real a, real b) { return 1; } int f(int a, real b) { return 2; }
        real exp(real a, real b) { return 3; } real multiply(tuple(real, real) t) { return 4; }";
    let calls = "f(1.0, 1), f(1, 1), exp(0, 0), exp(0), multiply((1, 2)), 2 * 3";
    assert_eq!(
        outputs(functions, &format!("array[6] real x = {{{calls}}};")),
        [1.0, 2.0, 3.0, 1.0, 4.0, 6.0]
    );
}

#[test]
fn a_compound_assignment_draws_its_index_once() {
    let tally = "array[3] int count = {0, 0, 0};
        for (n in 1:100) count[discrete_range_rng(1, 3)] += 1;";
    assert_eq!(outputs("", tally).iter().sum::<f64>(), 100.0);
}

#[test]
fn a_declaration_sees_its_own_sizes_and_the_variables_before_it() {
    assert_eq!(
        outputs("", "vector[2] x = rep_vector(7, rows(x)); real a = 1, b = a + 1;"),
        [7.0, 7.0, 1.0, 2.0]
    );
}

#[test]
fn a_variable_may_have_the_name_of_a_function() {
    assert_eq!(outputs("real f(real x) { return x; }", "real f = 2;"), [2.0]);
    assert_eq!(outputs("", "real sum = sum({1, 2}); real twice = sum({sum, sum});"), [3.0, 6.0]);
}

#[test]
fn overlapping_places_are_assigned_in_the_documented_order() {
    assert_eq!(outputs("", "array[2] int x = {2, 5}; x[x[1]] = 9;"), [2.0, 9.0]);
    assert_eq!(outputs("", "array[1] int x; { int i = 1, j = 1; (x[i], x[j]) = (3, 4); }"), [4.0]);
}

#[test]
fn what_stan_refuses_has_its_plain_meaning() {
    let functions = "real twice(real x) return 2 * x; int log10(int n) { return 7; }
        real same(data real x) { return x; }";
    let text = format!(
        "functions {{ {functions} }} parameters {{ real a; }}
        model {{ target += twice(a) + log10(100) + log10(100.0) + same(3 * (a > 0)); }}"
    );
    let program = Program::new("model.hmc", &text).unwrap();
    let mut workspace =
        Model::new(&program, &Data::default(), &Options::default()).unwrap().workspace();
    assert_eq!([1.0, -1.0].map(|a| workspace.log_density(&[a], &mut [0.0]).unwrap()), [14.0, 7.0]);
}

#[test]
fn a_truncation_is_refused_where_a_sum_would_stand_for_each_outcomes_mass() {
    let functions = "real f_lpdf(vector y, vector m) { return 0; } real f_lpdf(real y, vector m) { return 0; }
        real f_lcdf(real y, vector m) { return 0; } real normal_lpdf(matrix y, vector m, real s) { return 0; }";
    for (statement, is_refused) in [
        ("v ~ f(v) T[0, 1];", true),
        ("[v'] ~ normal(v, 1) T[0, ];", true),
        ("v ~ f(v) T[, 1];", false),
        ("v[1] ~ f(v) T[0, 1];", false),
        ("v ~ normal(v, 1) T[0, 1];", false),
    ] {
        let text = format!(
            "functions {{ {functions} }} parameters {{ vector[2] v; }} model {{ {statement} }}"
        );
        let refusal = Program::new("model.hmc", &text).err().map(|error| error.to_string());
        assert_eq!(
            refusal.map(|why| why.contains("a CDF for each outcome")),
            is_refused.then_some(true),
            "{statement}"
        );
    }
}

fn model(statements: &str) -> (String, Model) {
    let text = format!("parameters {{ real a; }} model {{ {statements} }}");
    let program = Program::new("model.hmc", &text).unwrap();
    (text, Model::new(&program, &Data::default(), &Options::default()).unwrap())
}

#[test]
fn the_caret_of_a_density_that_is_not_finite_marks_the_whole_operation() {
    for (statements, marked) in [
        ("target += 2 * a + log(a - 1);", "log(a - 1)"),
        ("target += 1 + (a + 2) / abs(a + 1);", "(a + 2) / abs(a + 1)"),
        ("target += sqrt(a) * 2;", "sqrt(a)"),
        ("1 ~ bernoulli(a + 1);", "1 ~ bernoulli(a + 1);"),
    ] {
        let (text, model) = model(statements);
        assert_eq!(&text[model.diagnose(&[-1.0]).unwrap().span.unwrap().range()], marked);
    }
}

/// The compiled engine may meet the guards in any order.
#[test]
fn a_fatal_error_is_not_assumed_where_the_program_rejects_first() {
    let (_, model) =
        model(r#"if (exp(sin(a)) < 1) reject("first"); if (a < 1) fatal_error("second");"#);
    let mut workspace = model.workspace();
    let kinds = [0.5, -0.5].map(|a| workspace.log_density(&[a], &mut [0.0]).unwrap_err().kind);
    assert_eq!(kinds, [RejectionKind::Fatal, RejectionKind::Domain]);
}
