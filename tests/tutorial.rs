//! The tutorial's commands run, and show what its text says of them.

use crate::harness::{has, repository};
use crate::manual::Transcript;

#[test]
fn the_tutorial_runs() {
    let page = Transcript::of("docs/tutorial.md");

    let bell = &page.said("bell.hmc --method uniform").out;
    let line = bell.lines().find_map(|line| line.strip_prefix("Integral")).unwrap();
    let [estimate, error] =
        [0, 2].map(|at| line.split_whitespace().nth(at).unwrap().parse::<f64>().unwrap());
    assert!(
        (estimate - std::f64::consts::TAU.sqrt()).abs() < 4.5 * error && error < 0.02,
        "{bell}"
    );
    // 99% of a normal lies within 2.576 of its centre, which is that share of the box.
    has(bell, &["26% of the draws"]);
    page.said("D=10 --method uniform").prints(&["Do not trust"]);

    page.said("run examples/tutorial/funnel.hmc --sampler hmc").prints(&["diverged", "E-BFMI"]);
    page.said("funnel.hmc --no-centring --seed").prints(&["E-BFMI"]);
    page.said("funnel.hmc --seed").prints(&["re-centred x", "No sign of trouble"]);

    for picture in ["metropolis", "hmc", "funnel", "riemannian"] {
        has(&page.scratch.read(&format!("{picture}.svg")), &["<svg"]);
        assert!(repository(&format!("docs/tutorial/{picture}.svg")).exists());
    }
}
