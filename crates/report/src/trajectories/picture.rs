//! The marks of the picture: the density underneath, and the moves on top.

use hmcc_inference::Sampler;
use maud::{Markup, html};

use super::coordinates::Coordinate;
use super::field::Field;
use super::landscape::Reference;
use super::moves::Transition;
use crate::plot::Swatch;
use crate::plot::axis::Axis;
use crate::plot::figure::{Figure, Pen, Point};
use crate::plot::sample::Sample;

pub(super) const SIZE: Point = [680.0, 460.0];
/// The shares of the mass that the contours enclose, from the outside in.
const LEVELS: [f64; 5] = [0.99, 0.9, 0.75, 0.5, 0.25];
/// Beyond these counts, numbers on the draws and dots on the steps would hide the paths.
const MAX_NUMBERS: usize = 30;
const MAX_DOTS: usize = 600;

pub(super) struct Picture {
    pub figure: Figure,
    pub field: Field,
    pub moves: Vec<Transition>,
    pub sampler: Sampler,
    /// Whether the steps are few enough, and far enough apart, for a dot each.
    has_dots: bool,
}

/// Axes over the window, or else over the bulk of the density and the moves that are near it.
pub(super) fn figure(
    coordinates: &[Coordinate],
    window: &[[f64; 2]],
    reference: &Reference,
    moves: &[Transition],
) -> Figure {
    let axis = |side: usize| {
        let Some(Coordinate { label, .. }) = coordinates.get(side) else {
            let end = moves.len() as f64;
            return Axis::new("transition", [-0.09 * end, 1.03 * end]).whole();
        };
        if let Some(&ends) = window.get(side) {
            return Axis::new(label, ends);
        }
        let draws = Sample::new(reference.points.iter().map(|point| &point[side]));
        let [low, high] = [0.05, 0.95].map(|p| draws.quantile(p));
        let room = 0.45 * (high - low);
        let near = |reach: f64| move |x: f64| x.clamp(low - reach * room, high + reach * room);
        let sound = moves.iter().filter(|one| one.divergence.is_none());
        let steps = Sample::new(sound.flat_map(|one| &one.path).map(|point| &point[side]));
        let states: Vec<f64> =
            moves.iter().flat_map(|one| [one.start[side], one.end()[side]]).collect();
        let states = Sample::new(&states);
        let all = [
            [low - room, high + room],
            [0.02, 0.98].map(|p| steps.quantile(p)).map(near(1.5)),
            states.range().map(near(2.5)),
            // A chain that is mostly far from the mass must still be seen.
            [0.25, 0.75].map(|p| states.quantile(p)),
        ];
        Axis::new(label, Sample::new(all.as_flattened()).range()).padded(0.03)
    };
    Figure::new(SIZE, axis(0), axis(1))
}

impl Picture {
    pub fn new(figure: Figure, field: Field, moves: Vec<Transition>, sampler: Sampler) -> Self {
        let length = |step: &[Point]| distance(figure.pixel(step[0]), figure.pixel(step[1]));
        let steps: Vec<f64> =
            moves.iter().flat_map(|one| one.path.windows(2)).map(length).collect();
        let has_dots = sampler != Sampler::Metropolis
            && steps.len() <= MAX_DOTS
            && Sample::new(&steps).quantile(0.5) >= 6.0;
        Self { figure, field, moves, sampler, has_dots }
    }

    fn at(&self, [x, y]: Point) -> Point {
        [self.figure.x.at(x), self.figure.y.at(y)]
    }

    /// The contours, or the curve of one coordinate, and the arrows.
    pub fn landscape(&self) -> Markup {
        html! {
            @if !self.field.is_empty() {
                @if self.field.is_plane() {
                    @for share in LEVELS { (self.contour(share)) }
                } @else {
                    (self.curve())
                }
                (self.arrows())
            }
        }
    }

    fn contour(&self, share: f64) -> Markup {
        let mut pen = Pen::default();
        for outline in self.field.outlines(share) {
            let mut pixels: Vec<Point> =
                outline.into_iter().map(|place| self.figure.pixel(self.at(place))).collect();
            pixels.dedup_by(|next, last| distance(*next, *last) < 4.0);
            pen.line(pixels.iter().chain(pixels.first()).copied());
        }
        pen.path("contour")
    }

    fn curve(&self) -> Markup {
        let curve = self.field.curve();
        let top = curve.iter().map(|point| point[1]).fold(f64::MIN_POSITIVE, f64::max);
        let scale = 0.95 * self.moves.len() as f64 / top;
        let point = |[share, height]: Point| [self.figure.x.at(share), scale * height];
        self.figure.area("curve", &curve.into_iter().map(point).collect::<Vec<_>>())
    }

    /// Gradients are taken on the page, so that they cross the contours at right angles.
    fn arrows(&self) -> Markup {
        let [width, height] = self.figure.frame;
        let on_page = |[place, [dx, dy]]: [Point; 2]| {
            let (dx, dy) = (dx / width, -dy / height);
            (self.figure.pixel(self.at(place)), dy.atan2(dx), dx.hypot(dy))
        };
        let arrows: Vec<_> = self.field.gradients().map(on_page).collect();
        let usual = Sample::new(arrows.iter().map(|arrow| &arrow.2)).quantile(0.5);
        let mut pen = Pen::default();
        for ([x, y], bearing, size) in arrows.into_iter().filter(|arrow| arrow.2 > 0.0) {
            let half = 2.0 + 9.0 * size / (size + usual);
            let (dx, dy) = (half * bearing.cos(), half * bearing.sin());
            pen.arrow([x - dx, y - dy], [x + dx, y + dy]);
        }
        pen.path("arrow")
    }

    /// The paths of some transitions.
    pub fn paths(&self, moves: &[Transition]) -> Markup {
        let figure = &self.figure;
        let paths = |is: fn(&Transition) -> bool| {
            moves.iter().filter(move |one| is(one)).map(|one| one.path.iter().copied())
        };
        let waits = moves.iter().map(|one| [one.end(), [one.end()[0], one.number as f64]]);
        html! {
            @if !self.field.is_plane() { (figure.lines("wait", waits)) }
            (figure.lines("path refused", paths(|one| !one.accepted && one.divergence.is_none())))
            (figure.lines("path", paths(|one| one.accepted && one.divergence.is_none())))
            (figure.lines("path broken", paths(|one| one.divergence.is_some())))
            @if self.has_dots {
                (figure.marks("step", Pen::dot, paths(|_| true).flatten()))
            }
        }
    }

    /// Where some transitions ended. A divergence out of view is marked at the edge.
    pub fn outcomes(&self, moves: &[Transition]) -> Markup {
        let figure = &self.figure;
        let accepted = moves.iter().filter(|one| one.accepted);
        let rejected = moves.iter().filter(|one| !one.accepted && one.divergence.is_none());
        let divergences = moves.iter().filter_map(|one| one.divergence);
        let start = moves.iter().filter(|one| one.number == 1).map(|one| one.start);
        html! {
            (figure.marks("start", Pen::dot, start))
            (figure.marks("rejected", Pen::cross, rejected.map(|one| one.proposal)))
            (figure.marks("accepted", Pen::dot, accepted.map(|one| one.proposal)))
            (figure.marks("divergent", Pen::diamond, divergences.map(|at| figure.pinned(at))))
        }
    }

    /// The numbers of the accepted points, but for those that would cover an earlier one.
    pub fn numbers(&self) -> Markup {
        let mut numbers: Vec<(Point, usize)> = Vec::new();
        let is_numbered = self.moves.len() <= MAX_NUMBERS && self.field.is_plane();
        for one in self.moves.iter().filter(|one| is_numbered && one.accepted) {
            let pixel = self.figure.pixel(one.proposal).map(f64::round);
            let has_room = numbers.iter().all(|&(other, _)| distance(pixel, other) > 15.0);
            if has_room && self.figure.holds(one.proposal) {
                numbers.push((pixel, one.number));
            }
        }
        html! { @for ([x, y], number) in numbers { text.number x=(x + 5.0) y=(y - 5.0) { (number) } } }
    }

    pub fn legend(&self) -> Vec<(Swatch, &'static str, &'static str)> {
        let is_walk = self.sampler == Sampler::Metropolis;
        let mut keys = vec![
            (Swatch::Dot, "start", "start"),
            (Swatch::Line, "path", if is_walk { "proposal" } else { "leapfrog path" }),
            (Swatch::Dot, "accepted", "accepted"),
            (Swatch::Cross, "rejected", "rejected"),
        ];
        keys.extend((!is_walk).then_some((Swatch::Diamond, "divergent", "divergence")));
        keys.push((Swatch::Arrow, "arrow", "gradient"));
        keys
    }
}

fn distance(from: Point, to: Point) -> f64 {
    (to[0] - from[0]).hypot(to[1] - from[1])
}
