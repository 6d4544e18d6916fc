//! The report's table: a few rows of each variable, and the rest folded away.

use hmcc_common::words::{counted, grouped, listed};
use hmcc_runs::layout::Variable;
use hmcc_runs::summary::finding::Trust;
use hmcc_runs::summary::table::cells;
use maud::{Markup, html};

use super::contents::{Column, Contents, Group};
use super::{guide, left_out, text};
use crate::plot::shortened;

const HEADINGS: [&str; 9] =
    ["mean", "MCSE", "sd", "5%", "50%", "95%", "bulk ESS", "tail ESS", "R-hat"];
/// The most rows in the open table, by default and when the user has chosen, and in the folded one.
const OPEN: [usize; 2] = [40, 200];
const FOLDED: usize = 1000;

pub(super) fn section(contents: &Contents) -> Markup {
    let all = contents.columns().count();
    let open = OPEN[usize::from(contents.is_chosen)];
    let mut known = vec![0; contents.run.manifest.variables.0.len()];
    contents.columns().filter_map(|column| column.row.variable).for_each(|at| known[at] += 1);
    let variables = contents.run.manifest.variables.0.iter().zip(known);
    let absent = variables.filter(|&(variable, known)| known < variable.columns);
    let absent = absent.map(|(Variable { name, columns, .. }, known)| match known {
        0 => name.clone(),
        _ => format!("{} of the {} elements of {name}", grouped(columns - known), grouped(columns)),
    });
    let absent: Vec<String> = absent.map(|words| shortened(&words, 120)).collect();
    html! {
        (guide(
            "MCSE is how far the mean may be off for want of draws. ESS is how many independent \
             draws these are worth, and should be over 400. R-hat compares the chains, and should \
             be under 1.01. Values beyond those limits are marked, with an allowance for chance \
             among more than 100 columns."
        ))
        (table(contents, open))
        p.note.narrow { "The table scrolls sideways." }
        @if all > open {
            details {
                summary {
                    @if all > FOLDED { "More rows" } @else { "All " (counted(all, "row")) }
                }
                (table(contents, FOLDED))
            }
        }
        @if !absent.is_empty() { (left_out(&format!("Not in this report: {}.", listed(&absent)))) }
    }
}

/// Every variable gets the same number of rows, or fewer if it needs fewer.
fn table(contents: &Contents, most: usize) -> Markup {
    let groups = &contents.groups;
    let rows = |each: usize| groups.iter().map(|one| one.columns.len().min(each)).sum::<usize>();
    let each = (1..=most).rfind(|&each| rows(each) <= most).unwrap_or(1);
    let shown: Vec<&Group> = if groups.len() <= most {
        groups.iter().collect()
    } else {
        let worst = |one: &Group| one.columns.iter().map(concern).fold(0.0, f64::max);
        let mut scored: Vec<_> = groups.iter().map(|group| (worst(group), group)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().take(most).map(|(_, group)| group).collect()
    };
    let judges = contents.has_parameters();
    html! {
        div.scroll tabindex="0" {
            table {
                thead { tr { td {} @for heading in HEADINGS { th { (heading) } } } }
                tbody {
                    @for group in &shown { (rows_of(group, each, judges)) }
                    @if shown.len() < groups.len() {
                        (elision(&counted(groups.len() - shown.len(), "more variable"), judges, false))
                    }
                }
            }
        }
    }
}

fn rows_of(group: &Group, most: usize, judges: bool) -> Markup {
    let rest = group.columns.len().saturating_sub(most);
    let mut columns = group.columns.clone();
    if rest > 0 {
        columns.sort_by(|a, b| concern(b).total_cmp(&concern(a)));
    }
    let is_rest_sound = columns.iter().skip(most).all(|column| concern(column) == 0.0);
    html! {
        @for column in columns.iter().take(most) {
            @let trusts = [[Trust::Sound; 3], [Trust::Sound; 3], column.trust()].concat();
            tr {
                th { (column.name()) }
                @for (cell, trust) in cells(column.row).iter().zip(trusts) {
                    @let class = (judges && trust != Trust::Sound).then(|| text::class(trust));
                    td class=[class] { (cell) }
                }
            }
        }
        @if rest > 0 { (elision(&counted(rest, "more element"), judges, is_rest_sound)) }
    }
}

/// Columns within the limits keep their order, since chance decides which of them mixes worst.
fn concern(column: &Column) -> f64 {
    if column.trouble() > 1.0 { column.trouble() } else { 0.0 }
}

fn elision(what: &str, judges: bool, is_sound: bool) -> Markup {
    html! {
        tr.elision {
            td colspan=(1 + HEADINGS.len()) {
                (what)
                @if judges && is_sound { ", none beyond the limits" }
                @else if judges { ", none of more concern" }
            }
        }
    }
}
