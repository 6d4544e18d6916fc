use hmcc_compiler::Model;
use hmcc_tables::inputs::source::Source;

use super::*;
use crate::plot::axis::Axis;
use crate::plot::figure::{Figure, Point};

fn compiled(text: &str) -> Model {
    Inputs::new(Source::new("m.hmc", text).unwrap()).compile(&Default::default()).unwrap()
}

/// The landscape of the first two coordinates, in a square about zero.
fn landscape(text: &str, reach: f64) -> (field::Field, impl Fn(Point) -> Point + use<>) {
    let (model, cancel) = (compiled(text), AtomicBool::new(false));
    let axis = || Axis::new("", [-reach, reach]);
    let reference = Reference::new(&model, &Settings::default(), &[0, 1], &cancel).unwrap();
    let figure = Figure::new([500.0; 2], axis(), axis());
    let field = reference.landscape(&model, &figure, &cancel).unwrap().field;
    (field, move |place: Point| place.map(|share| reach * (2.0 * share - 1.0)))
}

/// A standard normal in the plane has the share `p` of its mass within `sqrt(-2 log(1 - p))`.
#[track_caller]
fn assert_standard_normal(text: &str, tolerance: f64) {
    let (field, value) = landscape(text, 4.5);
    for share in [0.5, 0.9] {
        let outline = field.outlines(share).concat();
        assert!(outline.len() > 20);
        for [x, y] in outline.into_iter().map(&value) {
            let exact = (-2.0 * (1.0_f64 - share).ln()).sqrt();
            assert!((x.hypot(y) / exact - 1.0).abs() < tolerance, "{share}: {x}, {y}");
        }
    }
}

#[test]
fn contours_of_two_coordinates_are_exact() {
    assert_standard_normal("parameters { vector[2] x; } model { x ~ std_normal(); }", 0.01);
}

/// Given `z`, `x` has standard deviation 0.71 in the first model and 0.01 in the second.
#[test]
fn contours_of_more_coordinates_are_marginal_and_not_a_slice() {
    let model = |scale| {
        format!(
            "parameters {{ vector[2] x; vector[2] z; }}
             model {{ x ~ std_normal(); z ~ normal(x, {scale}); }}"
        )
    };
    assert_standard_normal(&model(1.0), 0.12);
    assert_standard_normal(&model(0.01), 0.15);
}

#[test]
fn the_arrows_of_a_funnel_are_those_of_its_marginal_density() {
    let funnel = "parameters { real v; vector[9] x; }
                  model { v ~ normal(0, 3); x ~ normal(0, exp(v / 2)); }";
    let (field, value) = landscape(funnel, 6.0);
    let mut errors = Vec::new();
    for [place, gradient] in field.gradients() {
        let [v, x] = value(place);
        if v.abs() < 4.0 && x.abs() < 2.0 * (v / 2.0).exp() {
            let exact = [-v / 9.0 - 0.5 + 0.5 * x * x * (-v).exp(), -x * (-v).exp()];
            errors.push((gradient[0] / 12.0 - exact[0]).hypot(gradient[1] / 12.0 - exact[1]));
        }
    }
    // On a slice through zero, the error would be 4.
    assert!(errors.len() > 50 && errors.iter().all(|&error| error < 0.6), "{errors:?}");
}

#[test]
fn names_find_their_coordinates_in_any_order_and_under_any_constraint() {
    let model = compiled(
        "parameters { array[2] vector[3] a; real<lower=0> s; real<lower=0, upper=1> p;
                      real<lower=2> b; simplex[3] w; matrix[2, 2] m; }",
    );
    let choose = |name: &str| {
        let found = coordinates::choose(&model, &Default::default(), &[name.to_owned()]);
        found.map_or_else(|why| why.to_string(), |all| format!("{} {}", all[0].index, all[0].label))
    };
    assert_eq!(choose("a[1, 2]"), "1 a[1,2]");
    assert_eq!(choose("a[2,1]"), "3 a[2,1]");
    assert_eq!(choose("s"), "6 log(s)");
    assert_eq!(choose("p"), "7 logit(p)");
    assert_eq!(choose("b"), "8 b, unconstrained");
    assert_eq!(choose("11"), "10 coordinate 2 of w");
    assert_eq!(choose("m[1,2]"), "13 m[1,2]");
    assert!(choose("w[2]").ends_with("have the numbers 10 to 11"));
    assert!(choose("a").contains("such as a[1,1], s, p"));
    assert!(choose("16").ends_with("from 1 to 15"));
}
