//! The energy plot (Betancourt, arXiv:1701.02434, section 6.1).

use hmcc_common::error::Error;
use hmcc_inference::Sampler;
use maud::{Markup, html};

use super::contents::Contents;
use super::{captioned, guide};
use crate::plot::Swatch;
use crate::plot::axis::Axis;
use crate::plot::figure::Figure;
use crate::plot::sample::{Sample, tallest};

pub(super) fn section(contents: &Contents) -> Result<Markup, Error> {
    let manifest = &contents.run.manifest;
    if !contents.has_parameters() {
        return Ok(guide("The model has no parameters, so there is no energy."));
    }
    if manifest.settings.sampler == Sampler::Metropolis {
        return Ok(guide("Metropolis has no momentum, so there is no energy."));
    }
    if manifest.settings.thin > 1 {
        return Ok(guide(
            "The plot compares the energy of one transition with that of the next, which a thinned \
             run does not keep. Run without --thin to see it.",
        ));
    }
    let (mut levels, mut changes) = (Vec::new(), Vec::new());
    for chain in contents.draws.statistic("energy__")? {
        let mean = chain.iter().sum::<f64>() / chain.len() as f64;
        levels.extend(chain.iter().map(|energy| energy - mean));
        changes.extend(chain.windows(2).map(|pair| pair[1] - pair[0]));
    }
    let x = Sample::new(levels.iter().chain(&changes)).axis("energy", false);
    let curves = [levels, changes].map(|values| Sample::new(&values).density(&x));
    let figure = Figure::new([420.0, 220.0], x, Axis::height("density", tallest(&curves)));
    let marks = html! { (figure.area("level", &curves[0])) (figure.area("change", &curves[1])) };
    let e_bfmi = match Sample::new(&contents.summary.transitions.e_bfmi).range() {
        [least, most] if most > least => format!("{least:.2} to {most:.2} over the chains"),
        [only, _] if only.is_finite() => format!("{only:.2}"),
        _ => "undefined".to_owned(),
    };
    Ok(html! {
        (guide(
            "The two should be about as wide. If the changes are much narrower, the sampler needs \
             many transitions to reach the tails; E-BFMI is then under 0.3."
        ))
        div.legend {
            (Swatch::Block.key("level", "energy, about its chain's mean"))
            (Swatch::Block.key("change", "change in one transition"))
        }
        div.twin { (captioned("E-BFMI", [e_bfmi], figure.svg("Energy and its changes", marks))) }
    })
}
