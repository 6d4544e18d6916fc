//! What declared constraints refuse, and that each transform has its inverse.

use hmcc_compiler::{Data, Engine};

use crate::{assert_close, bind, compile, evaluate};

#[test]
fn data_outside_a_constraint_is_named() {
    let cases = [
        ("vector<lower=0>[3]", "[5, -4.25, 6]", "x[2] is -4.25, but must be at least 0"),
        (
            "array[4] int<lower=1, upper=3>",
            "[1, 4, 0, 7]",
            "x[2] is 4, but must be at most 3; 2 more elements fail too",
        ),
        ("array[2] matrix<upper=1>[2, 2]", "[[[0, 0], [0, 0]], [[0, 3], [0, 0]]]", "x[2,1,2] is 3"),
        ("real<lower=0>", "\"NaN\"", "x is nan, but must be a number"),
        (
            "array[2] simplex[2]",
            "[[0.5, 0.5], [0.5, 0.25]]",
            "x[2] sums to 0.75, but must sum to 1",
        ),
        ("simplex[2]", "[1.5, -0.5]", "x[2] is -0.5, but must be at least 0"),
        ("simplex[2]", "[0.5, 0.50000002]", "must sum to 1"),
        ("ordered[3]", "[1, 2, 2]", "x[3] is 2, but must be above x[2], which is 2"),
        ("positive_ordered[2]", "[-1, 2]", "x[1] is -1, but must be at least 0"),
        ("unit_vector[2]", "[1, 1]", "the squares of x sum to 2"),
        ("sum_to_zero_vector[2]", "[1, 1]", "x sums to 2, but must sum to 0"),
        ("sum_to_zero_matrix[2, 2]", "[[1, -1], [1, -1]]", "x[:,1] sums to 2"),
        ("row_stochastic_matrix[2, 2]", "[[1, 1], [0, 0]]", "x[1] sums to 2"),
        ("column_stochastic_matrix[2, 2]", "[[1, 0], [1, 0]]", "x[:,1] sums to 2"),
        (
            "cov_matrix[2]",
            "[[1, 0.5], [0.25, 1]]",
            "x must be symmetric, but [1,2] is 0.5 and [2,1] is 0.25",
        ),
        ("cov_matrix[2]", "[[1, 1], [1, 1]]", "x must be positive definite"),
        ("corr_matrix[2]", "[[1, 0], [0, 2]]", "x[2,2] is 2, but must be 1"),
        (
            "cholesky_factor_cov[2]",
            "[[1, 3], [0, 1]]",
            "x must be lower triangular, but [1,2] is 3",
        ),
        ("cholesky_factor_cov[2]", "[[1, 0], [0, 0]]", "x[2,2] is 0, but must be positive"),
        ("cholesky_factor_corr[2]", "[[1, 0], [1, 1]]", "the squares of x[2] sum to 2"),
    ];
    for (ty, value, message) in cases {
        let error =
            bind(&format!("data {{ {ty} x; }}"), &format!("{{\"x\": {value}}}"), Engine::Compiled)
                .err();
        assert!(error.as_ref().is_some_and(|error| error.contains(message)), "{ty}: {error:?}");
    }
}

#[test]
fn data_on_the_edge_of_a_constraint_is_accepted() {
    let source = "data { real<lower=0, upper=0> a; simplex[3] b; positive_ordered[2] c; cov_matrix[2] d; ordered[0] e; }";
    let data = r#"{"a": 0, "b": [0, 0.5, 0.500000005], "c": [0, 1], "d": [[1, 0.5], [0.500000005, 1]], "e": []}"#;
    assert_eq!(bind(source, data, Engine::Compiled).err(), None);
}

#[test]
fn a_bound_that_varies_rejects_only_beyond_it() {
    let model = compile(
        "parameters { real a, b; } transformed parameters { real<lower=-1, upper=b> c = a; }",
    );
    assert!(evaluate(&model, &[2.0, 2.0]).is_ok());
    assert_eq!(evaluate(&model, &[3.0, 2.0]).unwrap_err().1, "c is 3, but must be at most 2");
    assert_eq!(evaluate(&model, &[-2.0, 2.0]).unwrap_err().1, "c is -2, but must be at least -1");
}

#[test]
fn initial_values_map_to_their_coordinates() {
    let model = compile(
        "parameters { real<lower=1> a; array[2] real<lower=0, upper=a> b; simplex[2] c; cholesky_factor_corr[2] d; }",
    );
    let values = r#"{"a": 4, "b": [1, 2], "c": [0.75, 0.25], "d": [[1, 0], [-0.6, 0.8]]}"#;
    let mut point = [0.0; 5];
    model.unconstrain(&Data::from_json("init.json", values).unwrap(), &mut point).unwrap();
    let ln_3 = 3f64.ln();
    assert_close(&point, &[ln_3, -ln_3, 0.0, ln_3 / 2f64.sqrt(), (-0.6f64).atanh()], 1e-14);
}

#[test]
fn jacobian_functions_equal_declarations() {
    let pairs = [
        ("vector<lower=2>[6]", "vector[6] x = lower_bound_jacobian(u, 2)"),
        ("vector<upper=2>[6]", "vector[6] x = upper_bound_jacobian(u, 2)"),
        ("vector<lower=2, upper=5>[6]", "vector[6] x = lower_upper_bound_jacobian(u, 2, 5)"),
        ("vector<offset=2, multiplier=5>[6]", "vector[6] x = offset_multiplier_jacobian(u, 2, 5)"),
        ("ordered[6]", "vector[6] x = ordered_jacobian(u)"),
        ("positive_ordered[6]", "vector[6] x = positive_ordered_jacobian(u)"),
        ("simplex[7]", "vector[7] x = simplex_jacobian(u)"),
        ("unit_vector[6]", "vector[6] x = unit_vector_jacobian(u)"),
        ("sum_to_zero_vector[7]", "vector[7] x = sum_to_zero_jacobian(u)"),
        (
            "row_stochastic_matrix[2, 4]",
            "matrix[2, 4] x = stochastic_row_jacobian(to_matrix(u, 2, 3))",
        ),
        (
            "column_stochastic_matrix[3, 3]",
            "matrix[3, 3] x = stochastic_column_jacobian(to_matrix(u, 2, 3))",
        ),
        ("corr_matrix[4]", "matrix[4, 4] x = corr_matrix_jacobian(u, 4)"),
        ("cov_matrix[3]", "matrix[3, 3] x = cov_matrix_jacobian(u, 3)"),
        ("cholesky_factor_corr[4]", "matrix[4, 4] x = cholesky_factor_corr_jacobian(u, 4)"),
        ("cholesky_factor_cov[3]", "matrix[3, 3] x = cholesky_factor_cov_jacobian(u, 3, 3)"),
    ];
    let density = "model { target += log_sum_exp(cumulative_sum(to_vector(x))); }";
    for (ty, statement) in pairs {
        let declared = format!("parameters {{ {ty} x; }} {density}");
        let called = format!(
            "parameters {{ vector[6] u; }} transformed parameters {{ {statement}; }} {density}"
        );
        let [declared, called] = [declared, called]
            .map(|source| evaluate(&compile(&source), &[0.3, -1.1, 0.8, 0.2, -0.5, 1.4]).unwrap());
        assert_close(&called, &declared, 1e-13);
    }
}

/// Each `1 - tanh(u)^2` is far below rounding, yet the last diagonal element is their product.
#[test]
fn a_nearly_singular_correlation_factor_keeps_its_digits() {
    let model = compile("parameters { cholesky_factor_corr[3] L; }");
    let mut row = [0.0; 9];
    model.workspace().outputs(&[0.0, 30.0, -25.0], [0, 0], &mut row).unwrap();
    assert_close(&[row[8] * 30f64.cosh() * 25f64.cosh()], &[1.0], 1e-13);
}
