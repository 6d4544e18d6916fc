//! The density that the moves are drawn over.
//!
//! With further coordinates, a slice would mislead: a funnel's, through the middle of the others,
//! peaks far down the neck. So the picture has the marginal density, as the average over draws of
//! the exact conditional density given their other coordinates (Gelfand and Smith, 1990). Its
//! gradient is the mean force on a trajectory that passes over that point.

use std::sync::atomic::{AtomicBool, Ordering};

use hmcc_common::error::Error;
use hmcc_common::words::counted;
use hmcc_compiler::Model;
use hmcc_inference::diagnostics::Summariser;
use hmcc_inference::{Draw, Fault, Settings, Sink};
use hmcc_runs::sampling;

use super::field::Field;
use crate::plot::figure::{Figure, Point};
use crate::plot::sample::Sample;

const CHAINS: usize = 4;
const DRAWS: usize = 1000;
/// About how many arithmetic operations the density may take.
const BUDGET: usize = 2_000_000_000;
/// The grid's lines on each axis, for an average and for an exact density.
const COARSE: usize = 64;
const FINE: usize = 240;
/// With fewer conditional densities, or a lumpier average of them, kernels do better.
const MIN_LAYERS: usize = 100;
const MAX_LUMPY: f64 = 0.03;

/// Draws from a run of NUTS with its default settings.
pub(super) struct Reference<'a> {
    shown: &'a [usize],
    /// The shown coordinates of every draw. The second is zero if there is only one.
    pub points: Vec<Point>,
    /// Every coordinate of as many draws as the budget allows.
    positions: Vec<Vec<f64>>,
    is_sound: bool,
}

pub(super) struct Landscape {
    pub field: Field,
    /// What it is, in words.
    pub meaning: String,
}

#[derive(Clone)]
struct Collector<'a> {
    shown: &'a [usize],
    stride: Option<usize>,
    points: Vec<Point>,
    positions: Vec<Vec<f64>>,
}

impl Sink for Collector<'_> {
    fn record(&mut self, draw: &Draw<'_>) -> Result<(), Fault> {
        if self.stride.is_some_and(|stride| self.points.len().is_multiple_of(stride)) {
            self.positions.push(draw.position.to_vec());
        }
        self.points.push(projected(self.shown, draw.position));
        Ok(())
    }
}

fn projected(shown: &[usize], position: &[f64]) -> Point {
    [0, 1].map(|side| shown.get(side).map_or(0.0, |&at| position[at]))
}

fn evaluations(model: &Model) -> usize {
    BUDGET / (model.cost() + model.dimension() + 300)
}

fn side(shown: &[usize]) -> usize {
    if shown.len() == 1 { FINE } else { COARSE }
}

impl<'a> Reference<'a> {
    pub fn new(
        model: &Model,
        like: &Settings,
        shown: &'a [usize],
        cancel: &AtomicBool,
    ) -> Result<Self, Error> {
        let (seed, threads, init) = (like.seed, like.threads, like.init.clone());
        let settings =
            Settings { chains: CHAINS, draws: DRAWS, seed, threads, init, ..Settings::default() };
        let layers = evaluations(model) / side(shown).pow(shown.len() as u32);
        let stride = (layers >= MIN_LAYERS).then(|| (CHAINS * DRAWS).div_ceil(layers).max(6));
        let collector = Collector { shown, stride, points: Vec::new(), positions: Vec::new() };
        let mut sinks = vec![collector; CHAINS];
        let report = sampling::sample(model, &settings, &mut sinks, cancel)?;
        if report.cancelled {
            return Err(Error::Cancelled);
        }
        let agree = |side: usize| {
            let of = |sink: &Collector| sink.points.iter().map(|at| at[side]).collect::<Vec<_>>();
            Summariser::new(&[]).summarise(&sinks.iter().map(of).collect::<Vec<_>>()).rhat < 1.05
        };
        let divergences: usize = report.chains.iter().map(|chain| chain.divergences).sum();
        Ok(Self {
            shown,
            is_sound: (0..shown.len()).all(agree) && 100 * divergences <= CHAINS * DRAWS,
            points: sinks.iter().flat_map(|sink| sink.points.clone()).collect(),
            positions: sinks.into_iter().flat_map(|sink| sink.positions).collect(),
        })
    }

    pub fn landscape(
        &self,
        model: &Model,
        figure: &Figure,
        cancel: &AtomicBool,
    ) -> Result<Landscape, Error> {
        let share = |[x, y]: Point| [figure.x.share(x), figure.y.share(y)];
        let is_in_view =
            |at: &Point| at[..self.shown.len()].iter().all(|x| (0.0..=1.0).contains(x));
        let points: Vec<Point> =
            self.points.iter().map(|&at| share(at)).filter(is_in_view).collect();
        let along = |side| Sample::new(points.iter().map(|at| &at[side]));
        let draws: Vec<Sample> = (0..self.shown.len()).map(along).collect();
        let others = model.dimension() - self.shown.len();
        if others == 0 {
            let mut field = Field::new(evaluations(model).isqrt().clamp(COARSE / 2, FINE), &draws);
            field.add(self.conditional(model, figure, vec![0.0; model.dimension()], cancel));
            return finished(field, "the model's density".to_owned(), cancel);
        }

        // A layer has mass 1 in view. Their average is then right if only draws in view give one.
        let mut field = Field::new(side(self.shown), &draws);
        let in_view = |position: &&Vec<f64>| is_in_view(&share(projected(self.shown, position)));
        for (done, position) in self.positions.iter().filter(in_view).enumerate() {
            // Layers that barely overlap show it early.
            if done == MIN_LAYERS && field.lumpiness() > 0.9 {
                break;
            }
            field.add(self.conditional(model, figure, position.clone(), cancel));
        }
        if field.lumpiness() > MAX_LUMPY {
            field = Field::new(side(self.shown), &draws);
            add_kernels(&mut field, &points, self.shown.len());
        }
        let doubt = if self.is_sound { "" } else { " that had trouble, so it may be far out" };
        let others = match others {
            1 => "coordinate".to_owned(),
            _ => counted(others, "coordinate"),
        };
        let subject = format!(
            "the marginal density, with the other {others} integrated out, as estimated from a \
             separate run of NUTS{doubt}"
        );
        finished(field, subject, cancel)
    }

    /// The density over the picture with the other coordinates as in `position`.
    fn conditional(
        &self,
        model: &Model,
        figure: &Figure,
        mut position: Vec<f64>,
        cancel: &AtomicBool,
    ) -> impl FnMut(Point) -> Option<(f64, Point)> {
        let axes = [&figure.x, &figure.y];
        let lengths = axes.map(|axis| axis.at(1.0) - axis.at(0.0));
        let (mut workspace, mut gradient) = (model.workspace(), position.clone());
        move |place| {
            (!cancel.load(Ordering::Relaxed)).then_some(())?;
            for (side, &at) in self.shown.iter().enumerate() {
                position[at] = axes[side].at(place[side]);
            }
            let value = workspace.log_density(&position, &mut gradient).ok()?;
            let [dx, dy] = projected(self.shown, &gradient);
            Some((value, [dx * lengths[0], dy * lengths[1]]))
        }
    }
}

fn finished(field: Field, subject: String, cancel: &AtomicBool) -> Result<Landscape, Error> {
    let arrows = "Arrows point up its gradient, and are longer where its logarithm is steeper.";
    Error::unless_cancelled(cancel)?;
    let meaning = match field.is_plane() {
        _ if field.is_empty() => "The density has too little mass in view to be drawn.".to_owned(),
        true => format!(
            "Contours show {subject}. They enclose 25, 50, 75, 90 and 99% of its mass in view. \
             {arrows}"
        ),
        false => format!("The shaded curve is {subject}. {arrows}"),
    };
    Ok(Landscape { field, meaning })
}

/// A Gaussian kernel at each point, shaped like all of them, with Scott's rule for its size.
fn add_kernels(field: &mut Field, points: &[Point], dimension: usize) {
    if points.len() < MIN_LAYERS {
        return;
    }
    let count = points.len() as f64;
    let mean = |of: &dyn Fn(&Point) -> f64| points.iter().map(of).sum::<f64>() / count;
    let centre = [0, 1].map(|side| mean(&|at| at[side]));
    let shrink = count.powf(-2.0 / (4.0 + dimension as f64));
    let moment =
        |i: usize, j: usize| shrink * mean(&|at: &Point| (at[i] - centre[i]) * (at[j] - centre[j]));
    // No kernel is narrower than the grid can show.
    let least = (0.5 / COARSE as f64).powi(2);
    let (xx, xy, yy) = (moment(0, 0) + least, moment(0, 1), moment(1, 1) + least);
    let determinant = xx * yy - xy * xy;
    for point in points {
        field.add(|place| {
            let dx = place[0] - point[0];
            let dy = if dimension == 2 { place[1] - point[1] } else { 0.0 };
            let gradient = [xy * dy - yy * dx, xy * dx - xx * dy].map(|x| x / determinant);
            Some((0.5 * (gradient[0] * dx + gradient[1] * dy), gradient))
        });
    }
}
