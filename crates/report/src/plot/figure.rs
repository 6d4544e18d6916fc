//! A figure: a frame with two axes, and the marks inside it.

use std::fmt::Write;

use maud::{Markup, html};

use super::axis::Axis;
use super::shortened;

/// A horizontal and a vertical coordinate.
pub(crate) type Point = [f64; 2];

/// The width that is allowed for a character of a tick, in pixels.
const CHARACTER: f64 = 7.4;
/// Browsers draw nothing that lies very much further out than this, in pixels.
const HORIZON: f64 = 5000.0;

/// Two axes in a frame. Its marks take values on those axes.
pub(crate) struct Figure {
    pub x: Axis,
    pub y: Axis,
    size: Point,
    /// The top left corner of the frame, in the figure.
    corner: Point,
    /// The width and height of the frame.
    pub frame: Point,
}

impl Figure {
    pub fn new(size: Point, x: Axis, y: Axis) -> Self {
        let mut figure = Self { x, y, size, corner: [0.0, 8.0], frame: [0.0, size[1] - 48.0] };
        let ticks = widest(&figure.y_ticks());
        let label = if figure.y.label.is_empty() { 0.0 } else { 18.0 };
        // Room for four digits lines up the frames of most figures that stand in a column.
        let ticks = if ticks > 0.0 { ticks.max(4.0 * CHARACTER) + 8.0 } else { 4.0 };
        figure.corner[0] = (label + ticks).max(14.0).round();
        figure.frame[0] = size[0] - figure.corner[0] - 14.0;
        figure
    }

    fn y_ticks(&self) -> Vec<(f64, String)> {
        self.y.ticks((self.frame[1] / 24.0).clamp(3.0, 10.0) as usize)
    }

    /// As many ticks as have room for their words.
    fn x_ticks(&self) -> Vec<(f64, String)> {
        let fits = |ticks: &Vec<(f64, String)>| {
            let gap = |pair: &[(f64, String)]| self.x.share(pair[1].0) - self.x.share(pair[0].0);
            ticks.windows(2).all(|pair| gap(pair) * self.frame[0] >= widest(ticks) + 14.0)
        };
        (3..=10).rev().map(|most| self.x.ticks(most)).find(fits).unwrap_or_else(|| self.x.ticks(2))
    }

    /// Where a point lies in the frame. One that is far outside comes nearer along its bearing.
    pub fn pixel(&self, [x, y]: Point) -> Point {
        let pixel = [self.x.share(x) * self.frame[0], (1.0 - self.y.share(y)) * self.frame[1]];
        let excess = (pixel[0].abs().max(pixel[1].abs()) / HORIZON).max(1.0);
        pixel.map(|coordinate| coordinate / excess)
    }

    pub fn holds(&self, [x, y]: Point) -> bool {
        self.x.holds(x) && self.y.holds(y)
    }

    /// The nearest point that is in the frame.
    pub fn pinned(&self, [x, y]: Point) -> Point {
        let pin = |axis: &Axis, value| match axis.holds(value) {
            true => value,
            false => axis.at(axis.share(value).clamp(0.01, 0.99)),
        };
        [pin(&self.x, x), pin(&self.y, y)]
    }

    /// A line through points, broken at any that is not finite.
    pub fn line(&self, class: &'static str, points: impl IntoIterator<Item = Point>) -> Markup {
        self.lines(class, [points])
    }

    pub fn lines(
        &self,
        class: &'static str,
        lines: impl IntoIterator<Item = impl IntoIterator<Item = Point>>,
    ) -> Markup {
        let mut pen = Pen::default();
        for line in lines {
            pen.line(line.into_iter().map(|point| self.pixel(point)));
        }
        pen.path(class)
    }

    /// The area between a curve and zero.
    pub fn area(&self, class: &'static str, curve: &[Point]) -> Markup {
        let foot = |end: Option<&Point>| end.map(|&[x, _]| [x, 0.0]);
        let (first, last) = (foot(curve.first()), foot(curve.last()));
        self.line(class, first.into_iter().chain(curve.iter().copied()).chain(last))
    }

    /// Rectangles, each given by opposite corners.
    pub fn bars(&self, class: &'static str, bars: impl IntoIterator<Item = [Point; 2]>) -> Markup {
        let mut pen = Pen::default();
        bars.into_iter().for_each(|[from, to]| pen.rectangle(self.pixel(from), self.pixel(to)));
        pen.path(class)
    }

    /// A `shape`, such as [`Pen::dot`], at each point that is in the frame.
    pub fn marks(
        &self,
        class: &'static str,
        shape: fn(&mut Pen, Point),
        points: impl IntoIterator<Item = Point>,
    ) -> Markup {
        let mut pen = Pen::default();
        for point in points.into_iter().filter(|&point| self.holds(point)) {
            shape(&mut pen, self.pixel(point));
        }
        pen.path(class)
    }

    /// The figure as an element of a page. `description` is for those who cannot see it.
    pub fn svg(&self, description: &str, marks: Markup) -> Markup {
        let view = format!("0 0 {} {}", self.size[0], self.size[1]);
        html! { svg.plot viewBox=(view) role="img" aria-label=(description) { (self.drawn(marks)) } }
    }

    /// The axes, with the marks clipped to the frame.
    pub fn drawn(&self, marks: Markup) -> Markup {
        let ([left, top], [width, height]) = (self.corner, self.frame);
        let across = |value| (self.x.share(value) * width).round();
        let down = |value| ((1.0 - self.y.share(value)) * height).round();
        let (x_ticks, y_ticks) = (self.x_ticks(), self.y_ticks());
        let (mut grid, mut frame) = (Pen::default(), Pen::default());
        frame.line([[0.0, 0.0], [0.0, height], [width, height]]);
        for x in x_ticks.iter().map(|tick| across(tick.0)) {
            grid.line([[x, 0.0], [x, height]]);
            frame.line([[x, height], [x, height + 4.0]]);
        }
        for y in y_ticks.iter().map(|tick| down(tick.0)) {
            grid.line([[0.0, y], [width, y]]);
            frame.line([[-4.0, y], [0.0, y]]);
        }
        html! {
            g transform={ "translate(" (left) " " (top) ")" } {
                (grid.path("grid"))
                svg width=(width) height=(height) { (marks) }
                (frame.path("frame"))
                g.x-ticks {
                    @for (value, words) in &x_ticks {
                        text x=(across(*value)) y=(height + 17.0) { (words) }
                    }
                }
                g.y-ticks {
                    @for (value, words) in &y_ticks {
                        text x="-7" y=(down(*value) + 4.0) { (words) }
                    }
                }
                text.label x=(width / 2.0) y=(height + 34.0) { (title(&self.x, width)) }
                text.label transform="rotate(-90)" x=(-height / 2.0) y=(12.0 - left) {
                    (title(&self.y, height + 16.0))
                }
            }
        }
    }
}

fn widest(ticks: &[(f64, String)]) -> f64 {
    CHARACTER * ticks.iter().map(|(_, words)| words.chars().count()).max().unwrap_or(0) as f64
}

fn title(axis: &Axis, room: f64) -> String {
    let scale = axis.scale();
    shortened(&axis.label, ((room / CHARACTER) as usize).saturating_sub(scale.len()).max(8))
        + &scale
}

/// The data of one SVG path. It counts in tenths of a pixel from the last point, which is short to
/// write and lets no error build up.
#[derive(Default)]
pub(crate) struct Pen {
    data: String,
    at: [i32; 2],
}

impl Pen {
    /// Moves or draws to a pixel. A line that would have no length is left out.
    fn go(&mut self, command: char, to: Point) {
        let to = to.map(|coordinate| (10.0 * coordinate).round() as i32);
        if command == 'm' || to != self.at {
            let [dx, dy] = [0, 1].map(|side| f64::from(to[side] - self.at[side]) / 10.0);
            let _ = write!(self.data, "{command}{dx} {dy}");
            self.at = to;
        }
    }

    pub fn line(&mut self, pixels: impl IntoIterator<Item = Point>) {
        let mut is_down = false;
        for pixel in pixels {
            let is_finite = pixel.iter().all(|coordinate| coordinate.is_finite());
            if is_finite {
                self.go(if is_down { 'l' } else { 'm' }, pixel);
            }
            is_down = is_finite;
        }
    }

    pub fn rectangle(&mut self, [left, top]: Point, [right, bottom]: Point) {
        self.line([[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]);
    }

    /// A stroke with no length, which round caps make into a dot.
    pub fn dot(&mut self, pixel: Point) {
        self.go('m', pixel);
        self.data += "h0";
    }

    pub fn cross(&mut self, pixel: Point) {
        self.go('m', pixel);
        self.data += "m-4-4l8 8m0-8l-8 8m4-4";
    }

    pub fn diamond(&mut self, pixel: Point) {
        self.go('m', pixel);
        self.data += "m0-5l5 5-5 5-5-5zm0 5";
    }

    pub fn arrow(&mut self, tail: Point, tip: Point) {
        let bearing = (tail[1] - tip[1]).atan2(tail[0] - tip[0]);
        let barb = |angle: f64| [tip[0] + 3.5 * angle.cos(), tip[1] + 3.5 * angle.sin()];
        self.line([tail, tip]);
        self.line([barb(bearing - 0.5), tip, barb(bearing + 0.5)]);
    }

    pub fn path(self, class: &'static str) -> Markup {
        html! { @if !self.data.is_empty() { path class=(class) d=(self.data) {} } }
    }
}
