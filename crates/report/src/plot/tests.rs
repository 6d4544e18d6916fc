use std::fs;
use std::path::Path;

use maud::html;

use super::axis::Axis;
use super::figure::Figure;
use super::page::Page;
use super::sample::Sample;
use super::*;

fn ticks(axis: &Axis, most: usize) -> String {
    axis.ticks(most).into_iter().map(|(_, words)| words).collect::<Vec<_>>().join(" ")
}

#[test]
fn ticks_are_round_and_tell_their_neighbours_apart() {
    let linear = |ends| ticks(&Axis::new("", ends), 5);
    assert_eq!(linear([-0.31, 0.52]), "−0.2 0 0.2 0.4");
    let far = Axis::new("", [1e9 - 0.012, 1e9 + 0.025]);
    assert_eq!([ticks(&far, 5), far.scale()], ["−0.01 0 0.01 0.02", " − 1e9"]);
    assert_eq!(Axis::new("", [-2.500_001, -2.499_999]).scale(), " + 2.5");
    assert_eq!(linear([0.0, 2.2e-9]), "0 5e−10 1.0e−9 1.5e−9 2.0e−9");
    assert_eq!(linear([3.0, 3.0]), "2.8 3.0 3.2");
    assert_eq!(ticks(&Axis::new("", [0.5, 2.5]).whole(), 10), "1 2");
    assert_eq!(ticks(&Axis::log("", [0.005, 200.0]), 6), "0.01 0.1 1 10 100");
    assert_eq!(ticks(&Axis::log("", [0.2, 12.0]), 6), "0.3 1 3 10");
}

#[test]
fn no_numbers_give_a_figure_a_coordinate_that_is_not_finite() {
    let odd = [f64::NAN, f64::INFINITY, f64::MIN, f64::MAX, 5e-324, 0.0, 1.0, 1.0 + f64::EPSILON];
    for (a, b) in odd.iter().flat_map(|&a| odd.map(|b| (a, b))) {
        let sample = Sample::new(&[a, a, b]);
        let axis = sample.axis("x", sample.range()[0] > 0.0);
        let figure = Figure::new([300.0, 200.0], axis.clone(), Axis::new("y", sample.range()));
        let marks = html! {
            (figure.line("a", [[a, b], [b, a], [a, a]]))
            (figure.area("b", &sample.density(&axis)))
            (figure.marks("c", Pen::dot, [[a, b]]))
        };
        let svg = figure.svg("", marks).into_string();
        assert!(!svg.contains("NaN") && !svg.contains("inf"), "{a} and {b}: {svg}");
    }
}

#[test]
fn a_density_is_right_up_to_a_bound() {
    let quantiles: Vec<f64> = (0..4000).map(|i| -(1.0 - (f64::from(i) + 0.5) / 4e3).ln()).collect();
    let curve = Sample::new(&quantiles).density(&Axis::new("", [0.0, 4.0]));
    assert!(curve[0][0] < 0.001);
    // Further out, a kernel covers too few of the numbers.
    for [x, height] in curve.into_iter().filter(|point| point[0] < 3.0) {
        // A reflected kernel of width h = 0.14 errs by 1 - 2 exp(h²/2) Φ(-h) = 0.10 at the bound.
        // Without reflection, the peak would be halved.
        assert!((height / 4.0 / (-x).exp() - 1.0).abs() < 0.12, "{height} at {x}");
    }
}

#[test]
fn an_axis_leaves_out_heavy_tails_only() {
    let beyond = |quantile: fn(f64) -> f64| {
        let values: Vec<f64> = (1..1000).map(|i| quantile(f64::from(i) / 1e3)).collect();
        let sample = Sample::new(&values);
        sample.share_beyond(&sample.axis("", false))
    };
    assert_eq!(beyond(|p| (p / (1.0 - p)).ln()), 0.0);
    assert!((0.02..0.05).contains(&beyond(|p| (std::f64::consts::PI * (p - 0.5)).tan())));
}

#[test]
fn text_stays_text() {
    let label = "<b a=\"\u{1}\">&";
    let figure = Figure::new([300.0, 200.0], Axis::new(label, [0.0, 1.0]), Axis::height("", 1.0));
    let page = Page::svg(label, "", [300.0, 200.0], figure.svg(label, html! {}));
    assert_eq!(page.text().matches("&lt;b a=&quot;\u{fffd}&quot;&gt;&amp;").count(), 3);
}

/// Style sheets are escaped like all other text, so they must have nothing that needs it.
#[test]
fn no_source_file_gets_round_the_escaping() {
    fn check(path: &Path) {
        if path.is_dir() {
            return fs::read_dir(path).unwrap().for_each(|entry| check(&entry.unwrap().path()));
        }
        let text = fs::read_to_string(path).unwrap();
        let barred: &[&str] = match path.extension().unwrap_or_default().to_str() {
            Some("css") => &["<", ">", "&", "\""],
            _ => &[concat!("Pre", "Escaped"), concat!("fn render", "_to")],
        };
        assert!(!barred.iter().any(|one| text.contains(one)), "{}", path.display());
    }
    check(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
}

#[test]
fn a_page_replaces_only_a_page() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/page");
    let pages = [Page::html("a", "", html! {}), Page::svg("b", "", [1.0, 1.0], html! {})];
    for page in pages.iter().cycle().take(3) {
        page.save(&path, false).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), page.text());
    }
    fs::write(&path, "<!DOCTYPE html>mine").unwrap();
    assert!(pages[0].save(&path, false).unwrap_err().to_string().contains("--force"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "<!DOCTYPE html>mine");
    pages[0].save(&path, true).unwrap();
    assert!(pages[0].save(path.parent().unwrap(), true).is_err());
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}
