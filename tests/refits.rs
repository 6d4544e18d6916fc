//! Cross-validation that fits again, against the exact answers of normal models.

use serde_json::Value;

use crate::harness::Scratch;
use crate::questions::{HIERARCHIES, MEANS, hierarchy, log_normal, mu_given};

const Y: [f64; 8] = [1.2, -0.3, 0.8, 2.1, 1.7, 0.2, 1.1, 20.0];

fn fitted(y: &[f64], rest: &str) -> Scratch {
    let scratch = Scratch::with(&format!(
        "data {{ int N; vector[N] y, z; }} parameters {{ real mu; }} model {{ mu ~ normal(0, 2); {rest}"
    ));
    scratch.write("m.data.json", format!(r#"{{"N": {}, "y": {y:?}, "z": {y:?}}}"#, y.len()));
    scratch.hmcc("run m.hmc --seed 1 -o fit", 0);
    scratch
}

/// The log density of `y` given some other observations of `mu`.
fn given(y: f64, others: impl Iterator<Item = f64>) -> f64 {
    let (precision, sum) =
        others.fold((0.25, 0.0), |(precision, sum), y| (precision + 1.0, sum + y));
    log_normal(y, sum / precision, 1.0 + 1.0 / precision)
}

#[track_caller]
fn assert_scores(loo: &Value, exact: impl Iterator<Item = f64>, tolerance: f64) {
    let found: Vec<f64> = serde_json::from_value(loo["pointwise"]["elpd_loo"].clone()).unwrap();
    let exact = Vec::from_iter(exact);
    assert_eq!(found.len(), exact.len());
    let is_near = found.iter().zip(&exact).all(|(found, exact)| (found - exact).abs() < tolerance);
    assert!(is_near, "{found:?}, not {exact:?}");
}

#[test]
fn an_outlier_is_refitted_however_the_terms_are_written() {
    let exact = || (0..8).map(|at| given(Y[at], (0..8).filter(|&n| n != at).map(|n| Y[n])));
    for model in [
        "y ~ normal(mu, 1); }",
        "y - mu ~ normal(0, 1); } generated quantities { vector[N] log_lik;
         for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | mu, 1); }",
    ] {
        let scratch = fitted(&Y, model);
        let loo = scratch.hmcc("loo fit --json", 0).json();
        assert!(loo["pointwise"]["refit"][7].is_number());
        // The outlier's score is -159, and importance sampling alone misses it by several units.
        assert_scores(&loo, exact(), 0.6);
        assert_eq!(scratch.hmcc("loo fit --json --threads 1", 0).json(), loo);
        scratch.hmcc("loo fit --refits 0", 3).prints(&["the budget is 0", "--refits"]);
    }
}

#[test]
fn folds_hold_out_only_the_chosen_outcome() {
    let y = &Y[..7];
    let scratch = fitted(y, "y ~ normal(mu, 1); z ~ normal(mu, 1); }");
    let loo = scratch.hmcc("loo fit --folds 3 --outcome y --json", 0).json();
    let folds: Vec<usize> = serde_json::from_value(loo["pointwise"]["refit"].clone()).unwrap();
    assert!((1..=3).all(|fold| folds.iter().filter(|&&one| one == fold).count() >= 2));
    let folds = &folds;
    let kept = |at: usize| (0..7).filter(move |&n| folds[n] != folds[at]).map(|n| y[n]);
    assert_scores(&loo, (0..7).map(|at| given(y[at], kept(at).chain(y.iter().copied()))), 0.05);

    scratch.hmcc("loo fit --folds 15", 2).complains(&["at most the 14 observations"]);
    scratch.hmcc("loo fit --by site", 2).complains(&["`site`"]);
}

#[test]
fn a_group_that_is_held_out_is_predicted_as_a_new_one() {
    let exact = |site: usize| {
        let (mean, variance) = mu_given(&[MEANS[(site + 1) % 3], MEANS[(site + 2) % 3]]);
        [-1.0, 1.0].map(|step| log_normal(MEANS[site] + step, mean, variance + 5.0))
    };
    for model in HIERARCHIES {
        let loo = hierarchy(model).hmcc("loo fit --by site --json", 0).json();
        assert_eq!(loo["folds"], 3);
        assert_scores(&loo, (0..3).flat_map(exact), 0.3);
    }
}

/// A site's four rows are alike, so a sum over the rows varies as four times a sum over the sites.
#[test]
fn the_standard_errors_of_groups_count_each_group_once() {
    let scratch = hierarchy(HIERARCHIES[0]);
    scratch.write("alike.csv", format!("site,y\n{}", "ash,2\nbeech,6\ncedar,0\n".repeat(4)));
    let source = scratch.read("m.hmc");
    scratch.write("wide.hmc", source.replace("normal(mu, 2)", "normal(mu, 4)"));
    scratch.hmcc("run m.hmc --data alike.csv --seed 1 -o narrow", 0);
    scratch.hmcc("run wide.hmc --data alike.csv --seed 1 -o wide", 0);
    let of_sites = |terms: [f64; 3]| {
        let mean = terms.iter().sum::<f64>() / 3.0;
        4.0 * (1.5 * terms.iter().map(|term| (term - mean).powi(2)).sum::<f64>()).sqrt()
    };
    let sites = |terms: &Value| [0, 1, 2].map(|at| terms[at].as_f64().unwrap());
    let assert_near = |found: &Value, wanted: f64| {
        assert!((found.as_f64().unwrap() / wanted - 1.0).abs() < 1e-6, "{found}, not {wanted}");
    };

    let runs = &scratch.hmcc("loo narrow wide --by site --json", 0).json()["runs"];
    let [best, other] = [0, 1].map(|at| sites(&runs[at]["pointwise"]["elpd_loo"]));
    assert_near(&runs[0]["se"], of_sites(best));
    assert_near(&runs[1]["se_diff"], of_sites([0, 1, 2].map(|at| other[at] - best[at])));

    scratch.write("new.csv", format!("site,y\n{}", "elm,1\nfir,5\nyew,3\n".repeat(4)));
    let report = scratch.hmcc("predict narrow --data new.csv --new-groups site --json", 0).json();
    assert_near(&report["score"]["se"], of_sites(sites(&report["score"]["pointwise"])));
}

#[test]
fn no_observation_with_a_parameter_to_itself_escapes_by_a_lucky_pareto_k() {
    let scratch = Scratch::with(
        "data { int N; vector[N] y; } parameters { vector[N] m; }
         model { m ~ normal(0, 10); y ~ normal(m, 0.1); }",
    );
    let y = Vec::from_iter((-15..15).map(f64::from));
    scratch.write("m.data.json", format!(r#"{{"N": 30, "y": {y:?}}}"#));
    scratch.hmcc("run m.hmc --seed 1 -o fit", 0);
    let loo = scratch.hmcc("loo fit --json", 0).json();
    assert_scores(&loo, y.iter().map(|&y| log_normal(y, 0.0, 100.01)), 0.6);
}
