//! `hmcc report` and `hmcc trajectories`. `python/test_pictures.py` looks at them in a browser.

use std::fs;

use crate::harness::{BELL, Scratch, has};

const PLANE: &str = "parameters { real a; real<lower=0> b; }
model { a ~ normal(0, 1); b ~ lognormal(0, 1); }";

/// Runs the model with these options into `fit`, and returns its report.
#[track_caller]
fn report(scratch: &Scratch, options: &str) -> String {
    scratch.hmcc(&format!("run m.hmc --seed 1 -o fit --force --no-fail {options}"), 0);
    scratch.hmcc("report fit", 0);
    let page = scratch.read("fit/report.html");
    for geometry in page.split('"').filter(|part| part.starts_with(['m', '-'])) {
        assert!(!geometry.contains("NaN") && !geometry.contains("inf"), "{geometry}");
    }
    page
}

fn section<'a>(page: &'a str, id: &str) -> &'a str {
    let rest = page.split_once(&format!("<section id=\"{id}\">")).unwrap().1;
    rest.split_once("</section>").unwrap().0
}

#[test]
fn a_run_says_how_to_get_its_report_which_has_the_same_verdict() {
    let scratch = Scratch::with(BELL);
    scratch.hmcc("run m.hmc --seed 1 -o fit --draws 20", 3).prints(&["hmcc report fit"]);
    let verdict = scratch.hmcc("summary fit --json", 3).json()["verdict"].clone();
    let report = scratch.hmcc("report fit --json", 0).json();
    assert_eq!(report["verdict"], verdict);
    let page = scratch.read(report["output"].as_str().unwrap());
    has(
        page.split_once("<table").unwrap().0,
        &[verdict["findings"][0]["message"].as_str().unwrap()],
    );
}

#[test]
fn only_pages_of_hmcc_are_replaced() {
    let scratch = Scratch::with(BELL);
    report(&scratch, "--draws 50");
    scratch.hmcc("report fit", 0);
    scratch.hmcc("run m.hmc -o fit --force --no-fail --draws 50", 0);
    assert!(!scratch.path("fit/report.html").exists(), "it would describe other draws");

    scratch.write("fit/report.html", "mine");
    scratch.hmcc("run m.hmc -o fit --force --no-fail --draws 50", 0);
    for command in ["report fit", "trajectories m.hmc -o fit/report.html"] {
        scratch.hmcc(command, 1).complains(&["report.html", "--force"]);
    }
    scratch.hmcc("report fit -o fit/chain-1.csv", 1);
    assert_eq!(scratch.read("fit/report.html"), "mine");
    scratch.hmcc("report fit --force", 0);
    has(&scratch.read("fit/report.html"), &["Verdict"]);
}

#[test]
fn the_one_element_of_ten_thousand_that_does_not_mix_comes_first() {
    let scratch = Scratch::with(
        "parameters { vector[10000] x; real last; }
         model { x[:7776] ~ std_normal(); x[7778:] ~ std_normal(); last ~ std_normal();
                 x[7777] ~ normal(0, 1e3); }",
    );
    let options = "--metric unit --max-depth 4 --warmup 30 --draws 50 --chains 2";
    let page = report(&scratch, options);
    assert!(page.len() < 1_000_000);
    has(section(&page, "traces"), &["12 of 10,002 columns", "<b>last</b>", "--show"]);
    assert!(section(&page, "traces").split_once("<b>").unwrap().1.starts_with("x[7777]"));
    has(section(&page, "table"), &["x[7777]"]);
    has(section(&page, "intervals"), &["10,000 elements"]);
}

#[test]
fn a_page_says_what_its_limits_left_out() {
    let variables: String =
        (0..40).map(|at| format!("vector[100] {}{at};", "v".repeat(70))).collect();
    let priors: String =
        (0..40).map(|at| format!("{}{at} ~ std_normal();", "v".repeat(70))).collect();
    let comments = format!("// {}\n", "\"".repeat(60)).repeat(4000);
    let scratch =
        Scratch::with(&format!("parameters {{ {variables} }} model {{ {priors} }}\n{comments}"));
    report(&scratch, "--sampler hmc --steps 1 --warmup 0 --draws 10 --chains 9");
    scratch.hmcc("report fit --show *", 0);
    let page = scratch.read("fit/report.html");
    assert!(page.len() < 5_000_000, "{}", page.len());
    has(&page, &["Of 9 chains, these 8", "lines are only in the run folder", "10 variables"]);
}

#[test]
fn columns_of_every_kind_are_shown_for_what_they_are() {
    let scratch = Scratch::with(
        "parameters { real x; } model { x ~ student_t(2, 0, 1); }
         generated quantities { int k = x > 0; real one = 1; real half = log(x); real huge = exp(50 * asinh(x));
                                real none = not_a_number(); array[0] real empty; vector[60] wide = rep_vector(x, 60); }",
    );
    let page = report(&scratch, "");
    scratch.hmcc("report fit --show k,one,half,huge,none -o some.html", 0);
    let some = scratch.read("some.html");
    let densities = section(&some, "densities");
    has(densities, &["share of draws", "NaN or infinite", "huge, log scale"]);
    assert!(!densities.contains("<b>one</b>") && !densities.contains("wide"));
    has(section(&page, "intervals"), &["wide[60]"]);
    scratch.hmcc("report fit --show nothing", 2).complains(&["nothing"]);
}

#[test]
fn every_kind_of_run_has_a_report() {
    let scratch = Scratch::with(PLANE);
    has(section(&report(&scratch, "--keep a"), "pairs"), &["b, log scale"]);
    has(section(&report(&scratch, "--thin 3"), "energy"), &["thinned"]);
    has(section(&report(&scratch, "--sampler metropolis"), "energy"), &["no momentum"]);
    has(section(&report(&scratch, "--sampler riemannian --draws 50"), "energy"), &["E-BFMI"]);
    has(&report(&scratch, "--chains 1 --draws 1"), &["1 chain of 1 draw"]);

    report(&scratch, "--draws 100");
    fs::remove_file(scratch.path("fit/outcome.json")).unwrap();
    scratch.hmcc("report fit", 0).prints(&["has not finished"]);
    (1..=4).for_each(|chain| scratch.write(&format!("fit/chain-{chain}.csv"), ""));
    scratch.hmcc("report fit", 0).prints(&["no draws"]);

    for chain in [3, 7] {
        scratch.hmcc(&format!("run m.hmc --seed 1 --chain {chain} -o jobs/{chain} --no-fail"), 0);
    }
    scratch.hmcc("report jobs", 0);
    has(section(&scratch.read("jobs/report.html"), "traces"), &["chain 3", "chain 7"]);

    scratch.write("m.hmc", "generated quantities { real z = normal_rng(0, 1); }");
    let page = report(&scratch, "");
    has(section(&page, "densities"), &["<b>z</b>"]);
    has(section(&page, "energy"), &["no parameters"]);
}

#[test]
fn replicates_show_a_misfit_or_give_way_to_the_reason() {
    let model = |statement: &str| {
        format!(
            "data {{ array[40] int y; }} parameters {{ real<lower=0> rate; }}
             model {{ rate ~ gamma(2, 1); y ~ poisson(rate);\n{statement} }}"
        )
    };
    let scratch = Scratch::with(&model(""));
    scratch.write("m.data.json", format!("{{\"y\": {:?}}}", [0, 12].repeat(20)));
    // At a rate near 6, no replicate has half zeros or a standard deviation of 6.
    let page = report(&scratch, "");
    let misfits = ["Share of zeros", "Standard deviation"];
    let misfits = misfits.map(|what| format!("{what}</b> <span>100% lower, 0% higher"));
    has(section(&page, "replicates"), &["40 observations", &misfits[0], &misfits[1]]);

    let page = report(&scratch, "--prior-only");
    has(page.split_once("<table").unwrap().0, &["from the prior alone"]);
    has(section(&page, "replicates"), &["from the priors alone", "<svg"]);

    scratch.write("m.hmc", model("target += -square(y[1] - rate);"));
    let page = report(&scratch, "");
    has(section(&page, "replicates"), &["no replicated data", "m.hmc:3"]);
    assert!(!section(&page, "replicates").contains("<svg"));
}

#[test]
fn a_seed_gives_the_same_picture_of_the_chosen_coordinates() {
    let scratch = Scratch::with(PLANE);
    let draw = |options: &str| {
        let said = scratch.hmcc(&format!("trajectories m.hmc --json -o p.svg {options}"), 0);
        (said.json()["coordinates"].to_string(), scratch.read("p.svg"))
    };
    let first = draw("--seed 1");
    assert_eq!(first.0, r#"["a","log(b)"]"#);
    assert_eq!(first, draw("--seed 1 --coordinates a,2"));
    assert_ne!(first, draw("--seed 2"));
    has(&draw("--coordinates b").1, &["other coordinate", ">transition<"]);
}

#[test]
fn what_cannot_be_drawn_is_refused() {
    let scratch = Scratch::with(PLANE);
    for (options, why) in [
        ("--coordinates a,c", "`c` is not an element"),
        ("--coordinates a,1", "the same"),
        ("--draws 2001", "2,000"),
        ("--window 1,0", "greater"),
        ("--window 1,2,3", "two or four"),
        ("-o p.png", ".html or .svg"),
    ] {
        scratch.hmcc(&format!("trajectories m.hmc {options}"), 2).complains(&[why]);
    }
    scratch.write("m.hmc", "generated quantities { real z = 1; }");
    scratch.hmcc("trajectories m.hmc", 1).complains(&["no parameters"]);
    assert_eq!(scratch.list(""), ["m.hmc"]);
}
