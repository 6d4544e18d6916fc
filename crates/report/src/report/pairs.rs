//! Scatter plots of pairs of columns, with the draws of divergent transitions marked.

use std::sync::atomic::AtomicBool;

use hmcc_common::error::Error;
use hmcc_common::words::{counted, grouped};
use maud::{Markup, html};

use super::contents::{Column, Contents, in_turns};
use super::{guide, left_out};
use crate::plot::axis::Axis;
use crate::plot::figure::{Figure, Pen};
use crate::plot::sample::Sample;
use crate::plot::{Swatch, spaced};

const MAX_COLUMNS: usize = 4;
const MAX_CHOSEN: usize = 5;
const MAX_DRAWS: usize = 1500;
const MAX_DIVERGENT: usize = 300;
/// A funnel shows only against the logarithm of its scale, so even a mild skew gets a log axis.
const SKEW: f64 = 2.0;

pub(super) fn section(contents: &Contents, cancel: &AtomicBool) -> Result<Markup, Error> {
    let divergent = contents.divergent()?.concat();
    let (bad, good): (Vec<usize>, Vec<usize>) = (0..divergent.len()).partition(|&at| divergent[at]);
    let (columns, candidates) = choose(contents, &bad, cancel)?;
    if columns.len() < 2 {
        return Ok(guide("Fewer than two columns of this report vary, so there are no pairs."));
    }
    let axes = columns.iter().map(|column| {
        let draws = column.draws()?.concat();
        let sample = Sample::new(&draws);
        let some = |all: &[usize], most| spaced(all.len(), most).map(|at| draws[all[at]]).collect();
        let values: [Vec<f64>; 2] = [some(&good, MAX_DRAWS), some(&bad, MAX_DIVERGENT)];
        Ok((sample.axis(&column.name(), sample.is_skewed(SKEW)), values))
    });
    let axes: Vec<_> = axes.collect::<Result<_, Error>>()?;
    let (all, marked) = (contents.summary.transitions.divergent, bad.len().min(MAX_DIVERGENT));
    Ok(html! {
        (guide(
            "A thin ridge means that the data tell only a combination of the two. Divergences that \
             gather in one place, such as the neck of a funnel, mark what the sampler cannot reach."
        ))
        div.legend {
            (Swatch::Dot.key("draw", "draw"))
            @if marked > 0 { (Swatch::Diamond.key("divergent", "draw of a divergent transition")) }
        }
        div.cards {
            @for (index, across) in axes.iter().enumerate() {
                @for up in &axes[index + 1..] { figure { (scatter(across, up)) } }
            }
        }
        p.note {
            @if good.len() > MAX_DRAWS {
                "Each plot has " (grouped(MAX_DRAWS)) " of the " (grouped(divergent.len()))
                " draws. "
            }
            "Very long tails are cut off. "
            @if marked < all {
                "Of " (counted(all, "divergence")) ", " (grouped(marked)) " are marked"
                @if marked == bad.len() { ": the others' draws are not among those kept" } "."
            }
        }
        @if columns.len() < candidates {
            (left_out(&format!(
                "These {} of {} columns are those {}, with each variable taken in turn.",
                columns.len(),
                grouped(candidates),
                if bad.is_empty() { "that mix worst" } else { "where divergences gather most" }
            )))
        }
    })
}

/// The columns to draw, and how many there were to choose from.
fn choose<'a>(
    contents: &Contents<'a>,
    divergent: &[usize],
    cancel: &AtomicBool,
) -> Result<(Vec<Column<'a>>, usize), Error> {
    let mut columns = contents.varying();
    columns.retain(|column| !column.row.quantiles[2].is_nan());
    // Derived quantities and `lp__` stand in only when there is no pair without them.
    let is_wanted = |one: &Column| match contents.is_chosen {
        true => one.row.variable.is_some(),
        false => one.row.is_parameter,
    };
    if columns.iter().filter(|column| is_wanted(column)).count() >= 2 {
        columns.retain(is_wanted);
    }
    let mut scored = Vec::new();
    for &column in &columns {
        Error::unless_cancelled(cancel)?;
        let score =
            if divergent.is_empty() { column.trouble() } else { gathering(&column, divergent)? };
        scored.push((score, column));
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut chosen = in_turns(scored.into_iter().map(|(_, column)| column).collect(), 0);
    chosen.truncate(if contents.is_chosen { MAX_CHOSEN } else { MAX_COLUMNS });
    Ok((chosen, columns.len()))
}

/// The greatest gap between the distribution of the divergent draws and that of all, at the
/// quantiles that the summary has.
fn gathering(column: &Column, divergent: &[usize]) -> Result<f64, Error> {
    let draws = column.draws()?.concat();
    let gap = |(&quantile, probability): (&f64, f64)| {
        let below = divergent.iter().filter(|&&at| draws[at] <= quantile).count();
        (below as f64 / divergent.len() as f64 - probability).abs()
    };
    Ok(column.row.quantiles.iter().zip(super::QUANTILES).map(gap).fold(0.0, f64::max))
}

/// An axis, with its values in the sound draws and in the divergent ones.
type Side = (Axis, [Vec<f64>; 2]);

fn scatter((x, across): &Side, (y, up): &Side) -> Markup {
    let figure = Figure::new([320.0, 270.0], x.clone(), y.clone());
    let points = |kind: usize| across[kind].iter().zip(&up[kind]).map(|(&x, &y)| [x, y]);
    // One path is evenly dark however its dots overlap. Several show where they are dense.
    const COATS: usize = 4;
    let marks = html! {
        @for coat in 0..COATS {
            (figure.marks("draw", Pen::dot, points(0).skip(coat).step_by(COATS)))
        }
        (figure.marks("divergent", Pen::diamond, points(1).map(|point| figure.pinned(point))))
    };
    figure.svg(&format!("{} against {}", y.label, x.label), marks)
}
