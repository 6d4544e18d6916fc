//! Rolling: the many like rows of a large sum become a loop again.
//!
//! Rows that differ only in their data, and in which outer nodes they read, are one [`Template`]. A
//! tile of a few hundred such rows is compiled once, with those leaves as its inputs, and a block runs
//! it over all the rows. So compiling costs little more than recording did, and a gradient works
//! within the cache. Each row computes what it did before, so only the order of the sum changes.
//!
//! Rows that the simplifier can shrink, as it does a normal regression's, are left to it.

mod rows;
mod template;
#[cfg(test)]
mod tests;
mod tiles;

use rows::Rows;
use template::{Template, templates};
use tiles::{Layout, Tiles};

use crate::graph::{Graph, Real, set_site};
use crate::note::{Change, Note};
use crate::settings::{Optimisation, Settings};

/// When rolling pays.
#[derive(Clone, Copy)]
pub struct Thresholds {
    /// A graph with fewer operands is left alone.
    pub operands: usize,
    /// A sum of more nodes than this is not one row but several.
    pub row_nodes: u16,
    /// A tile has from one to eight times this many rows.
    pub lanes: usize,
    /// A template with fewer rows is not rolled.
    pub rows: usize,
    /// A rolled row may take this many times the arithmetic of a simplified one.
    pub largest_slowdown: usize,
}

impl Thresholds {
    pub const USUAL: Self =
        Self { operands: 1 << 19, row_nodes: 1000, lanes: 32, rows: 4096, largest_slowdown: 2 };
    pub const EAGER: Self =
        Self { operands: 0, row_nodes: 24, lanes: 2, rows: 4, largest_slowdown: 1000 };
}

impl Graph {
    /// An equivalent graph in which the rows of the sum `output` are rolled, and `output` in it.
    /// It can be differentiated once.
    pub(crate) fn rolled(self, output: Real, settings: Settings, when: Thresholds) -> (Self, Real) {
        if self.size() < when.operands || !settings.uses(Optimisation::Rolling) {
            return (self, output);
        }
        let Some(mut rows) = Rows::new(&self, output, when) else { return (self, output) };
        let (mut loops, mut notes) = (Vec::new(), Vec::new());
        for mut template in templates(&self, &rows) {
            let (site, before) = (template.site(), template.rows.len());
            if before >= when.rows && settings.uses(Optimisation::Sharing) {
                template.merge_repeats(&mut rows);
            }
            let count = template.rows.len();
            if count < before {
                notes.push(Note { site, change: Change::Merged, before, after: count });
            }
            if let Some(tiles) = worthwhile(&template, &rows, settings, when) {
                let (before, after) = (count - count % tiles.lanes(), tiles.lanes());
                template.rows[..before].iter().for_each(|&row| rows.remove(row));
                notes.push(Note { site, change: Change::Rolled, before, after });
                loops.push((site, tiles));
            }
        }
        if notes.is_empty() {
            return (self, output);
        }
        let mut graph = self.alike();
        let output = graph.extend(|| {
            let mut images: Vec<Real> = (0..self.nodes()).map(Real::of_node).collect();
            for node in (self.inputs()..self.nodes()).filter(|&node| rows.keeps(node)) {
                self.repeat(node, &mut images).expect("a block runs only on known inputs");
            }
            let mut terms: Vec<(Real, Real)> = rows
                .kept_terms()
                .map(|(weight, term)| (weight.into(), term.image(&images)))
                .collect();
            for (site, tiles) in loops {
                set_site(site);
                terms.push((Real::ONE, tiles.record(&images)));
            }
            set_site(self.site(output.index()));
            Real::dot(terms)
        });
        graph.notes.append(&mut notes);
        (graph, output)
    }
}

/// The loop over a template's rows, unless they are few or the simplifier would do much better.
fn worthwhile(
    template: &Template,
    rows: &Rows,
    settings: Settings,
    when: Thresholds,
) -> Option<Tiles> {
    if template.rows.len() < when.rows {
        return None;
    }
    let columns = template.columns(rows);
    // A node that only the untaken side of a select reads may have a NaN derivative. The reverse
    // sweep masks that within a graph, but cannot across the edge of a block.
    if template.selects() && columns.iter().any(|column| column.range.is_none()) {
        return None;
    }
    let lanes = (when.lanes * (256 / template.size()).clamp(1, 8)).min(when.rows);
    let layout = Layout::new(template, &columns, lanes);
    let tile = layout.compile(settings);
    let (cost, sampled) = template.simplified_cost(&columns, settings);
    (tile.cost() * sampled <= when.largest_slowdown.saturating_mul(cost * lanes))
        .then(|| Tiles::new(tile, layout))
}
