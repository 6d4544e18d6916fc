//! The parts of the report that are words: the verdict, the run's settings, and the source.

use hmcc_common::words::{counted, grouped, listed};
use hmcc_compiler::Program;
use hmcc_inference::Sampler;
use hmcc_runs::summary::finding::Trust;
use maud::{Markup, html};

use super::contents::Contents;
use crate::plot::shortened;

/// The most characters in one message, and the most messages in a list.
const LONGEST: usize = 1500;
const MAX_MESSAGES: usize = 12;

pub(super) fn class(trust: Trust) -> &'static str {
    match trust {
        Trust::Sound => "sound",
        Trust::Caution => "caution",
        Trust::Untrusted => "untrusted",
    }
}

pub(super) fn verdict(contents: &Contents) -> Markup {
    let verdict = &contents.summary.verdict;
    html! {
        section #verdict class=(class(verdict.trust)) {
            p.message { b { "Verdict:" } " " (verdict.message) }
            @if contents.run.manifest.prior_only {
                p { "These are draws from the prior alone. The outcomes took no part in them." }
            }
            @if !verdict.findings.is_empty() {
                ul { @for one in &verdict.findings { li { (with_code(&shortened(&one.message, LONGEST))) } } }
            }
            @if !verdict.advice.is_empty() {
                p { b { "What to try" } }
                ul {
                    @for one in verdict.advice.iter().take(MAX_MESSAGES) {
                        li { (with_code(&shortened(one, LONGEST))) }
                    }
                }
            }
        }
    }
}

/// Messages set code between backticks.
fn with_code(message: &str) -> Markup {
    html! {
        @for (index, part) in message.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

pub(super) fn facts(contents: &Contents) -> Markup {
    let (run, summary) = (contents.run, contents.summary);
    let (manifest, settings) = (&run.manifest, &run.manifest.settings);
    let (chains, draws) = (counted(summary.chains.len(), "chain"), counted(summary.draws, "draw"));
    let warmup = run.outcome.iter().flat_map(|outcome| &outcome.chains).map(|one| one.warmup).max();
    let transitions = &summary.transitions;
    let mut seeds: Vec<String> = run.chains().iter().map(|one| one.seed().to_string()).collect();
    seeds.dedup();
    html! {
        dl {
            @if !manifest.data.is_empty() {
                dt { "Data" } dd { (shortened(&manifest.data.join(", "), LONGEST)) }
            }
            dt { "Draws" }
            dd {
                (chains) " of " (draws)
                @if settings.thin > 1 { " (1 in " (settings.thin) ")" }
                @if let Some(warmup @ 1..) = warmup { ", after " (grouped(warmup)) " of warmup" }
                ", seed " (listed(&seeds))
            }
            @if contents.has_parameters() {
                dt { "Sampler" }
                dd {
                    (settings.sampler.name()) " over "
                    (counted(manifest.variables.dimension(), "coordinate"))
                    @if settings.sampler != Sampler::Metropolis {
                        "; " (grouped(transitions.divergent)) " of "
                        (counted(transitions.count, "transition")) " diverged"
                    }
                }
            }
            @for note in summary.notes.iter().take(MAX_MESSAGES) {
                dt { "Note" } dd { (with_code(&shortened(note, LONGEST))) }
            }
        }
    }
}

pub(super) fn source(program: &Program) -> Markup {
    const MAX_FILES: usize = 100;
    // A line's markup counts against the room too.
    let (mut room, mut left_out) = (400_000_usize, 0);
    let mut files = Vec::new();
    for (index, file) in program.files().iter().enumerate() {
        let lines = file.text.lines().map(|line| html! { span { (line) "\n" } });
        let lines: Vec<Markup> = lines
            .take_while(|line| {
                room = room.saturating_sub(line.0.len());
                room > 0 && index < MAX_FILES
            })
            .collect();
        left_out += file.text.lines().count() - lines.len();
        if !lines.is_empty() {
            files.push((shortened(&file.name, 200), lines));
        }
    }
    html! {
        (super::guide("The program as the run stored it. Messages refer to these line numbers."))
        @for (name, lines) in files { h3 { (name) } pre { @for line in lines { (line) } } }
        @if left_out > 0 {
            p.note { "The last " (counted(left_out, "line")) " are only in the run folder." }
        }
    }
}
