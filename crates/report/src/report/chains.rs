//! The sections that compare chains: densities, traces and ranks.

use hmcc_common::error::Error;
use hmcc_common::words::grouped;
use hmcc_runs::summary::table::cells;
use maud::{Markup, html};

use super::chain_plots::{Chain, Plot, rank_shares};
use super::contents::{Column, Contents};
use super::{captioned, guide, left_out};
use crate::plot::Swatch;
use crate::plot::sample::Sample;

/// The classes of the chains' colours, which are Okabe and Ito's for colour-blind readers.
const COLOURS: [&str; 8] = ["c1", "c2", "c3", "c4", "c5", "c6", "c7", "c8"];

/// The section of densities, and that of traces and ranks.
pub(super) fn sections(contents: &Contents) -> Result<[Markup; 2], Error> {
    let columns = contents.featured();
    if columns.is_empty() {
        return Ok([(); 2].map(|()| guide("Every column in this report is constant.")));
    }
    let (chains, divergent) = (choose(contents, &columns)?, contents.divergent()?);
    let diverged = |at: &usize| divergent.iter().any(|chain| chain[*at]);
    let divergences: Vec<usize> = (0..contents.summary.draws).filter(diverged).collect();
    let (mut densities, mut traces) = (Vec::new(), Vec::new());
    for column in &columns {
        let plot = Plot::new(column.name(), column.draws()?);
        densities.push(plot.density(&chains));
        let [.., bulk, tail, rhat] = cells(column.row);
        let mixing = (!column.row.statistics.rhat.is_nan())
            .then(|| format!("R-hat {rhat}, bulk ESS {bulk}, tail ESS {tail}"));
        let plots =
            html! { div.twin { (plot.trace(&chains, &divergences)) (plot.ranks(&chains)) } };
        traces.push(captioned(&plot.name, mixing, plots));
    }
    let (all, varying) = (contents.summary.chains.len(), contents.varying().len());
    let keys = html! {
        @for one in &chains { (Swatch::Line.key(one.colour, &format!("chain {}", one.number))) }
    };
    let notes = html! {
        @if chains.len() < all {
            p.note {
                "Of " (grouped(all)) " chains, these " (chains.len()) " differ most from the rest."
            }
        }
        @if columns.len() < varying {
            (left_out(&format!(
                "These {} of {} columns mix worst, overall or within their variable.",
                columns.len(), grouped(varying)
            )))
        }
    };
    let densities = html! {
        (guide("The distribution in each chain, worst-mixing first. The chains should agree."))
        div.legend { (Swatch::Block.key("pooled", "all chains")) (keys) }
        div.cards { @for one in densities { (one) } }
        (notes)
    };
    let traces = html! {
        (guide(
            "A trace should look like noise, with no drift, flat stretch or chain apart. The ranks \
             show how each chain's draws fall among all of them, and should be level with the line."
        ))
        div.legend {
            (keys)
            @if !divergences.is_empty() { (Swatch::Diamond.key("divergent", "divergence")) }
        }
        div.stack { @for one in traces { (one) } }
        (notes)
    };
    Ok([densities, traces])
}

/// All the chains if there are colours enough, and else those whose ranks are least even.
fn choose(contents: &Contents, columns: &[Column]) -> Result<Vec<Chain>, Error> {
    let numbers = &contents.summary.chains;
    let mut unevenness = vec![0.0_f64; numbers.len()];
    for column in columns.iter().filter(|_| numbers.len() > COLOURS.len()) {
        let draws = column.draws()?;
        let pooled = Sample::new(draws.iter().flatten());
        for (worst, chain) in unevenness.iter_mut().zip(&draws) {
            let excess = rank_shares(&pooled, chain).map(|share| (share - 1.0).powi(2));
            *worst = worst.max(excess.iter().sum());
        }
    }
    let mut indices: Vec<usize> = (0..numbers.len()).collect();
    indices.sort_by(|&a, &b| unevenness[b].total_cmp(&unevenness[a]));
    indices.truncate(COLOURS.len());
    indices.sort_unstable();
    let chain = |(index, colour)| Chain { index, number: numbers[index], colour };
    Ok(indices.into_iter().zip(COLOURS).map(chain).collect())
}
