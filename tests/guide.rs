//! The commands of the guide and of the page on data do what those pages say.

use crate::harness::{Said, statistic};
use crate::manual::Transcript;

/// The share of supporters in the population that the poll was simulated from.
const TRUE_SHARE: f64 = 0.530;

#[test]
fn the_guide_goes_from_tables_to_predictions() {
    let page = Transcript::of("docs/guide.md");
    the_poll(&page);
    the_chicks(&page);
    let compared = page.said("--folds 10").prints(&["weibull predicts better than exponential"]);
    compared.prints(&["160 observations", "in 10 folds"]);
    assert!(page.scratch.read("exponential/report.html").contains("Kaplan"));
}

/// The mean and sd in a row of a printed table.
fn mean_and_sd(said: &Said, name: &str) -> (f64, f64) {
    let row = said.out.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let cells = Vec::from_iter(row.split_whitespace());
    (cells[0].parse().unwrap(), cells[2].parse().unwrap())
}

/// They are simulated from 42 at time 0, with slopes of 9.5 on oats and 8 on wheat, which vary with sd 1.2.
fn the_chicks(page: &Transcript) {
    page.said("--output growth").prints(&["beta[Time:Dietoats]", "b[c1]"]);
    let (gain, sd) = mean_and_sd(page.said("--compute"), "gain");
    assert!(sd < 0.8 && (gain - 1.5).abs() < 2.0 * sd, "{gain} ± {sd}");
    let [(weight, new), (_, known)] =
        ["weight[2]", "weight[3]"].map(|name| mean_and_sd(page.said("--new-groups"), name));
    assert!((weight - (42.0 + 21.0 * 9.5)).abs() < 20.0, "{weight}");
    assert!((new - 21.0 * 1.2).abs() < 6.0 && known < 7.0, "{new} and {known}");
    page.said("hmcc sensitivity").prints(&["No sign of conflict"]);
}

fn the_poll(page: &Transcript) {
    page.said("hmcc check").complains(&["600 rows", "1=18-34, 2=35-54 and 3=55+"]);
    page.said("predict prior").prints(&["support[1]"]);
    page.said("1 --output by_state").prints(&["alpha[Alder]", "beta[55+]", "No sign of trouble"]);
    assert!(page.scratch.read("by_state/report.html").contains("alpha[Alder]"));

    let compared = &page.said("hmcc loo by_age").out;
    assert!(compared.find("by_state") < compared.find("by_age"), "{compared}");

    // The young are simulated with log odds 1.6 above those of the old.
    let draws = page.scratch.csv("predictions.csv");
    let share = |name| draws.column(name).iter().sum::<f64>() / draws.rows.len() as f64;
    assert!(share("support.1") > share("support.2") + 0.2);
    page.said("by_state --data rowan.csv").complains(&["rowan.csv:2", "`Rowan` is not among"]);

    // The survey's own share is 0.448, which this interval excludes.
    let report = page.scratch.hmcc("summary census --all --json", 0).json();
    let [mean, sd] = ["mean", "sd"].map(|key| statistic(&report, "overall", key));
    assert!(sd < 0.03 && (mean - TRUE_SHARE).abs() < 2.0 * sd, "{mean} ± {sd}");
    page.said("--keep overall").prints(&["overall"]);
    assert!(statistic(&report, "share[Rowan]", "sd") > statistic(&report, "share[Alder]", "sd"));
}

#[test]
fn the_page_on_data_exports_json() {
    let page = Transcript::of("docs/data.md");
    let groups = |file| {
        serde_json::from_str::<serde_json::Value>(&page.scratch.read(file)).unwrap()["J"].clone()
    };
    assert_eq!([groups("survey.json"), groups("poll.json")], [9, 10]);
}
