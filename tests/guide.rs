//! The commands of the guide and of the page on data do what those pages say.

use crate::harness::statistic;
use crate::manual::Transcript;

/// The share of supporters in the population that the poll was simulated from.
const TRUE_SHARE: f64 = 0.530;

#[test]
fn the_guide_goes_from_a_table_to_predictions() {
    let page = Transcript::of("docs/guide.md");
    page.said("hmcc check").complains(&["600 rows", "1=18-34, 2=35-54 and 3=55+"]);
    page.said("predict prior").prints(&["support[1]"]);
    page.said("1 --output by_state").prints(&["alpha[Alder]", "beta[55+]", "No sign of trouble"]);
    assert!(page.scratch.read("by_state/report.html").contains("alpha[Alder]"));

    let compared = &page.said("hmcc loo").out;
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
