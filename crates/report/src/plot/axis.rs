//! An axis: its range, its scale and its ticks.

use std::ops::RangeInclusive;

/// A range of values along one side of a figure.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub label: String,
    /// The ends, as common logarithms on a log scale.
    ends: [f64; 2],
    log: bool,
    ticks: Ticks,
}

#[derive(Clone, Debug)]
enum Ticks {
    Round,
    Whole,
    Named(Vec<(f64, String)>),
}

/// No end lies further out, so that the length of a padded axis is finite.
const FARTHEST: f64 = 1e307;

impl Axis {
    /// A linear axis. A range with no length is widened, and one with no finite end is about zero.
    pub fn new(label: &str, ends: [f64; 2]) -> Self {
        let [low, high] = ends.map(|x| if x.is_nan() { 0.0 } else { x.clamp(-FARTHEST, FARTHEST) });
        let size = low.abs().max(high.abs());
        let ends = if high - low > (1e-14 * size).max(1e-300) {
            [low, high]
        } else {
            let room = if size > 1e-290 { size / 10.0 } else { 1.0 };
            [low - room, low + room]
        };
        Self { label: label.to_owned(), ends, log: false, ticks: Ticks::Round }
    }

    /// A logarithmic axis between positive ends.
    pub fn log(label: &str, ends: [f64; 2]) -> Self {
        Self { log: true, ..Self::new(label, ends.map(f64::log10)) }.padded(0.0)
    }

    /// An axis from zero for heights whose units mean nothing to the reader.
    pub fn height(label: &str, tallest: f64) -> Self {
        Self::new(label, [0.0, 1.06 * tallest]).named(Vec::new())
    }

    /// An axis with room for a bar at each of some whole numbers.
    pub fn bars(label: &str, values: &RangeInclusive<i64>) -> Self {
        Self::new(label, [*values.start() as f64 - 0.7, *values.end() as f64 + 0.7]).whole()
    }

    /// With this share of its length added at each end.
    pub fn padded(self, share: f64) -> Self {
        let [low, high] = self.ends;
        let room = share * (high - low);
        let ends = match self.log {
            // Beyond these, a power of ten is not a normal number.
            true => [(low - room).clamp(-307.0, 307.0), (high + room).clamp(-306.0, 308.0)],
            false => [low - room, high + room],
        };
        Self { ends, ..self }
    }

    /// With ticks at whole numbers only.
    pub fn whole(self) -> Self {
        Self { ticks: Ticks::Whole, ..self }
    }

    /// With these ticks and no others.
    pub fn named(self, ticks: Vec<(f64, String)>) -> Self {
        Self { ticks: Ticks::Named(ticks), ..self }
    }

    /// The words after the label that say what the ticks count.
    pub(super) fn scale(&self) -> String {
        match self.offset() {
            Some((offset, words)) if offset < 0.0 => format!(" + {}", words.replacen('−', "", 1)),
            Some((_, words)) => format!(" − {words}"),
            None if self.log => ", log scale".to_owned(),
            None => String::new(),
        }
    }

    /// A round number that the ticks count from, if their own digits would be too many to read.
    fn offset(&self) -> Option<(f64, String)> {
        let [low, high] = [self.at(0.0), self.at(1.0)];
        if !matches!(self.ticks, Ticks::Round) || high - low > 1e-5 * low.abs() {
            return None;
        }
        let within = |digits| {
            let value: f64 = format!("{:.digits$e}", (low + high) / 2.0).parse().ok()?;
            let words = if (1e-4..1e6).contains(&value.abs()) {
                value.to_string()
            } else {
                format!("{value:e}")
            };
            (low..=high).contains(&value).then(|| (value, words.replace('-', "−")))
        };
        (0..17).find_map(within)
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let [low, high] = self.ends;
        (if self.log { value.log10() } else { value } - low) / (high - low)
    }

    /// The value at a share of the axis.
    pub fn at(&self, share: f64) -> f64 {
        let [low, high] = self.ends;
        let value = low + share * (high - low);
        if self.log { 10f64.powf(value) } else { value }
    }

    pub fn holds(&self, value: f64) -> bool {
        (0.0..=1.0).contains(&self.share(value))
    }

    /// The ticks' values and words, about `most` of them or fewer unless they are named.
    pub(super) fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let [low, high] = self.ends;
        match &self.ticks {
            Ticks::Named(ticks) => ticks.clone(),
            _ if self.log && high - low >= 2.0 => {
                let power = |(exponent, _)| (10f64.powf(exponent), decade(exponent as i32));
                round_numbers(self.ends, most, 1.0).into_iter().map(power).collect()
            }
            _ if self.log && high - low >= 1.0 => {
                let decades = low.floor() as i32..=high as i32;
                let all = decades.flat_map(|exponent| [1.0, 3.0].map(|digit| (digit, exponent)));
                let tick = |(digit, exponent): (f64, i32)| {
                    let value = digit * 10f64.powi(exponent);
                    (value, written(value, exponent, exponent))
                };
                all.map(tick).filter(|&(value, _)| self.holds(value)).collect()
            }
            Ticks::Round => {
                let offset = self.offset().map_or(0.0, |(offset, _)| offset);
                let ticks = round_numbers([0.0, 1.0].map(|end| self.at(end) - offset), most, 0.0);
                ticks.into_iter().map(|(value, words)| (value + offset, words)).collect()
            }
            Ticks::Whole => round_numbers([self.at(0.0), self.at(1.0)], most, 1.0),
        }
    }
}

/// The multiples in a range of the least step, 1, 2 or 5 times a power of ten, that gives at most
/// `most` intervals.
fn round_numbers([low, high]: [f64; 2], most: usize, least_step: f64) -> Vec<(f64, String)> {
    let rough = ((high - low) / most as f64).max(least_step);
    let exponent = rough.log10().floor() as i32;
    let step = |(digit, exponent): (f64, i32)| digit * 10f64.powf(exponent.into());
    let mut steps = [1.0, 2.0, 5.0].map(|digit| (digit, exponent)).into_iter();
    let chosen = steps.find(|&one| step(one) >= rough).unwrap_or((1.0, exponent + 1));
    let (first, step) = ((low / step(chosen)).ceil(), step(chosen));
    let magnitude = low.abs().max(high.abs()).log10().floor() as i32;
    let values = (0..=most).map(|index| (first + index as f64) * step);
    values.filter(|&x| x <= high).map(|x| (x, written(x, magnitude, chosen.1))).collect()
}

fn decade(exponent: i32) -> String {
    written(10f64.powf(exponent.into()), exponent, exponent)
}

/// A number down to the digit of `10^last`, in the notation that suits numbers near `10^magnitude`.
fn written(value: f64, magnitude: i32, last: i32) -> String {
    let text = if value == 0.0 {
        "0".to_owned()
    } else if (-4..6).contains(&magnitude) || (magnitude > 0 && last < 3) {
        format!("{value:.*}", (-last).max(0) as usize)
    } else {
        let own = (value.abs().log10() + 1e-9).floor() as i32;
        format!("{value:.*e}", own.saturating_sub(last).clamp(0, 17) as usize)
    };
    text.replace('-', "−")
}
