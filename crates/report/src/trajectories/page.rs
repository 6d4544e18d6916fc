//! The picture with its title, legend and caption, as one SVG or as a web page.

use std::slice;

use hmcc_common::words::{counted, wrapped};
use hmcc_inference::{Sampler, Settings};
use maud::html;

use super::Trajectories;
use super::moves::Transition;
use super::picture::{Picture, SIZE};
use crate::plot::figure::Pen;
use crate::plot::file_name;
use crate::plot::page::{Page, PageFormat};
use crate::plot::sample::Sample;

const STYLE: &str = include_str!("picture.css");
/// The most transitions that a web page also shows one by one.
const MAX_ALONE: usize = 12;

pub(super) fn page(
    result: &Trajectories,
    settings: &Settings,
    picture: &Picture,
    format: PageFormat,
) -> Page {
    let method = match result.sampler {
        Sampler::Nuts => "NUTS",
        Sampler::Hmc => "HMC",
        Sampler::Metropolis => "Metropolis",
        Sampler::Riemannian => "Riemannian HMC",
    };
    let title = format!("{method} on {}", file_name(&result.model, 50));
    let sizes = Sample::new(picture.moves.iter().map(|one| &one.statistics.step_size));
    let step_size = sizes.quantile(0.5);
    let digits = (1.0 - step_size.log10().floor()).clamp(0.0, 12.0) as usize;
    let centring = if settings.centring { "" } else { ", no centring" };
    let facts = format!(
        "{}. Step size about {step_size:.digits$}{centring}, seed {}.",
        result.tally(),
        result.seed
    );
    let unseen = picture.moves.iter().filter(|one| !picture.figure.holds(one.proposal));
    let caption = match unseen.filter(|one| one.divergence.is_none()).count() {
        0 => result.contours.clone(),
        count => format!("{} Out of view: {}.", result.contours, counted(count, "proposal")),
    };
    match format {
        PageFormat::Svg => svg(&title, &facts, &caption, picture),
        PageFormat::Html => html(&title, &facts, &caption, picture),
    }
}

fn svg(title: &str, facts: &str, caption: &str, picture: &Picture) -> Page {
    const TOP: f64 = 76.0;
    const LINE: f64 = 17.0;
    let caption = wrapped("", caption);
    let bottom = TOP + SIZE[1] + 8.0;
    let mut left = 14.0;
    let legend = picture.legend().into_iter().map(|(swatch, class, meaning)| {
        let at = left;
        left += 42.0 + 6.5 * meaning.len() as f64;
        html! { (swatch.at(class, [at + 9.0, 64.0])) text x=(at + 23.0) y="68" { (meaning) } }
    });
    let marks = html! {
        (picture.landscape()) (picture.paths(&picture.moves)) (picture.outcomes(&picture.moves))
        (picture.numbers())
    };
    let body = html! {
        text.heading x="14" y="24" { (title) }
        text x="14" y="44" { (facts) }
        @for key in legend { (key) }
        g transform={ "translate(0 " (TOP) ")" } { (picture.figure.drawn(marks)) }
        @for (line, words) in caption.lines().enumerate() {
            text x="14" y=(bottom + LINE * (line as f64 + 0.5)) { (words) " " }
        }
    };
    let height = bottom + LINE * caption.lines().count() as f64 + 6.0;
    Page::svg(title, STYLE, [SIZE[0], height], body)
}

fn html(title: &str, facts: &str, caption: &str, picture: &Picture) -> Page {
    let transition = |one: &Transition| {
        html! { (picture.paths(slice::from_ref(one))) (picture.outcomes(slice::from_ref(one))) }
    };
    let marks = html! {
        g #landscape { (picture.landscape()) }
        g.moves {
            @for one in &picture.moves {
                g.move { title { (described(one, picture.sampler)) } (transition(one)) }
            }
        }
        (picture.numbers())
    };
    // Divergences come first, since they are what a reader looks for.
    let mut alone: Vec<&Transition> = picture.moves.iter().collect();
    alone.sort_by_key(|one| one.divergence.is_none());
    alone.truncate(if picture.field.is_plane() { MAX_ALONE } else { 0 });
    alone.sort_by_key(|one| one.number);
    let [width, height] = picture.figure.frame;
    let body = html! {
        h1 { (title) }
        p { (facts) }
        div.legend {
            @for (swatch, class, meaning) in picture.legend() { (swatch.key(class, meaning)) }
        }
        figure.whole { (picture.figure.svg(title, marks)) }
        p.guide { (caption) }
        p.guide { (guide(picture.sampler)) " Point at a path to see it alone." }
        @if !alone.is_empty() {
            h2 { "One at a time" }
            p.guide { "The first transitions and any divergent ones, on the same axes." }
            div.cards {
                @for one in alone {
                    figure.alone {
                        svg.plot viewBox={ "0 0 " (width) " " (height) } role="img"
                            aria-label={ "Transition " (one.number) } {
                            use href="#landscape" {}
                            (picture.figure.marks("start", Pen::dot, [one.start]))
                            (transition(one))
                        }
                        figcaption { (described(one, picture.sampler)) }
                    }
                }
            }
        }
    };
    Page::html(title, concat!(include_str!("picture.css"), include_str!("page.css")), body)
}

fn described(one: &Transition, sampler: Sampler) -> String {
    let outcome = match (one.divergence, one.accepted) {
        (Some(_), true) => "diverged, and moved to an earlier point",
        (Some(_), false) => "diverged",
        (None, true) => "accepted",
        (None, false) => "rejected",
    };
    let steps = match sampler {
        Sampler::Metropolis => String::new(),
        _ => counted(one.statistics.n_leapfrog as usize, "step") + ", ",
    };
    format!("Transition {}: {steps}{outcome}", one.number)
}

fn guide(sampler: Sampler) -> &'static str {
    match sampler {
        Sampler::Nuts => {
            "NUTS extends a path both ways from its start until it turns back, and then picks one \
             of its points. A transition counts as rejected when it picks the start."
        }
        Sampler::Metropolis => {
            "Metropolis proposes a random jump, and knows nothing of the gradient. After a \
             rejection the chain stays where it was."
        }
        Sampler::Hmc | Sampler::Riemannian => {
            "Each path starts with a random push and is bent by the gradient. Its end is rejected, \
             now and then, when the steps have let the energy rise."
        }
    }
}
