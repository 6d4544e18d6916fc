//! Missing cells, against the same models with those cells declared by hand.

use hmcc_compiler::Data;

use super::{assert_near, assert_same, compile, json, refusal};

fn gaps(text: &str) -> Data {
    json(text).imputed(true)
}

#[test]
fn a_real_has_its_bounds_and_transformed_data_follows_it() {
    let ours = compile(
        "data { vector<lower=0>[3] x; vector[3] y; }
         transformed data { vector[3] c = log(x) - mean(log(x)); int n = size(x); print(n); }
         parameters { real b; }
         model { x ~ gamma(2, 1); y ~ normal(b * c, n); }",
        &gaps(r#"{"x": [1.5, null, 0.5], "y": [0.2, 0.4, "NA"]}"#),
    );
    let theirs = compile(
        "parameters { real b; real<lower=0> x2; real y3; }
         model {
           vector[3] x = [1.5, x2, 0.5]';
           x ~ gamma(2, 1);
           [0.2, 0.4, y3] ~ normal(b * (log(x) - mean(log(x))), 3);
         }",
        &json("{}"),
    );
    assert_same(&ours, &theirs);
    assert_eq!(ours.columns(), ["b", "x.2", "y.3"]);
    assert_eq!(ours.coordinate_name(1), "x[2]");
    let mut point = [0.0; 3];
    ours.unconstrain(&json(r#"{"b": 1, "x": [2], "y": [3]}"#), &mut point).unwrap();
    assert_near(&point, &[1.0, 2f64.ln(), 3.0], "the coordinates");
    assert_near(&ours.constrain(&point).unwrap(), &[1.0, 2.0, 3.0], "the values");
}

#[test]
fn an_int_is_summed_out_also_through_transformed_data() {
    let ours = compile(
        "data { array[3] int<lower=1, upper=2> g; vector[3] y; }
         transformed data { matrix[3, 2] X = rep_matrix(0, 3, 2); for (n in 1:3) X[n, g[n]] = 1; }
         parameters { simplex[2] w; vector[2] mu; }
         model { g ~ categorical(w); y ~ normal(X * mu, 1); }",
        &gaps(r#"{"g": [1, null, 2], "y": [0.2, 0.4, 1.1]}"#),
    );
    let theirs = compile(
        "parameters { simplex[2] w; vector[2] mu; }
         model {
           {1, 2} ~ categorical(w);
           [0.2, 1.1] ~ normal(mu, 1);
           target += log_mix(w[1], normal_lpdf(0.4 | mu[1], 1), normal_lpdf(0.4 | mu[2], 1));
         }",
        &json("{}"),
    );
    assert_same(&ours, &theirs);
    assert_eq!(ours.columns().last().unwrap(), "g.2");
}

#[test]
fn cells_of_a_matrix_or_an_array_have_their_own_columns() {
    for declaration in ["matrix[2, 2] X", "array[2] vector[2] X", "array[2, 2] real X"] {
        let text = format!(
            "data {{ {declaration}; }} model {{ for (i in 1:2) X[i] ~ normal(0, 1); }}
             generated quantities {{ real below = X[2, 1], above = X[1, 2]; }}"
        );
        let (model, mut row) =
            (compile(&text, &gaps(r#"{"X": [[1, null], [null, 4]]}"#)), [0.0; 4]);
        assert_eq!(model.columns(), ["X.2.1", "X.1.2", "below", "above"]);
        model.workspace().outputs(&[7.0, 8.0], [0, 0], &mut row).unwrap();
        assert_eq!(row, [7.0, 8.0, 7.0, 8.0]);
    }
}

#[test]
fn a_long_column_is_imputed_among_arrays() {
    let y = (0..1000).map(|n| if n % 100 == 7 { f64::NAN } else { f64::from(n).sin() });
    let data =
        Data::default().with("y", Vec::from_iter(y.clone())).with_nan_as_missing().imputed(true);
    let ours = compile(
        "data { vector[1000] y; } parameters { real m; } model { y ~ logistic(m, 1); }",
        &data,
    );
    let theirs = compile(
        "data { vector[990] y; } parameters { real m; vector[10] rest; }
         model { y ~ logistic(m, 1); rest ~ logistic(m, 1); }",
        &Data::default().with("y", Vec::from_iter(y.filter(|y| !y.is_nan()))),
    );
    assert_same(&ours, &theirs);
}

#[test]
fn what_cannot_be_imputed_says_why() {
    let data = gaps(r#"{"y": [1, null, null], "n": [0, 0, 0]}"#);
    for (text, words) in [
        (
            "data { vector[3] y; } model { 0 ~ normal(y, 1); }",
            "`y[2]` is missing, but no statement gives it",
        ),
        ("data { vector[3] y; } model { y[1:2] ~ normal(0, 1); }", "`y[3]` is missing"),
        ("data { vector<lower=0>[3] y; } model { log(y) ~ normal(0, 1); }", "not a function of it"),
        ("data { array[3] int<lower=0> y; } model { y ~ poisson(1); }", "needs both bounds"),
        ("data { simplex[3] y; }", "its type ties"),
        ("data { vector<upper=0>[3] y; }", "y[1] is 1, but must be at most 0"),
        ("data { vector[3] y; vector<upper=y>[3] n; }", "`n` is declared in terms of `y`"),
        (
            "data { array[3] int<lower=1, upper=2> y; } parameters { vector[y[2]] x; }",
            "the missing cells cannot be imputed, because an index, size or count depends on one",
        ),
    ] {
        let message = refusal(text, &data);
        assert!(message.contains(words), "{message}");
    }
    assert!(refusal("data { vector[3] y; }", &data.imputed(false)).contains("or impute it"));
}
