//! The block that runs one compiled tile over all the rows of a template.

use num_dual::Dual64;
use rustc_hash::FxHashMap;

use super::template::{Column, Template};
use crate::graph::{Block, Graph, Interval, Real, Scratch, Site, set_site};
use crate::settings::{Optimisation, Settings};
use crate::tape::Tape;

/// Its inputs are the outer nodes that the rows read. Its outputs are the rows' total, the site of
/// a guard that failed or else minus one, and the total's derivative in each input.
#[derive(Debug)]
pub struct Tiles {
    /// The total of `lanes` rows and its gradient. Its inputs are the nodes that all rows read, then
    /// the lanes of each column of other nodes, then those of each column of data.
    tile: Tape,
    lanes: usize,
    tiles: usize,
    /// The block's inputs. The first `common` are read by every row.
    nodes: Vec<Real>,
    common: usize,
    /// For each tile in turn, the inputs that it gathers.
    gathered: Vec<u32>,
    /// For each tile in turn, its data.
    data: Vec<f64>,
    guard_sites: Vec<Site>,
}

/// A template's columns in the order of a tile's inputs.
pub struct Layout<'a> {
    template: &'a Template,
    columns: &'a [Column],
    lanes: usize,
    /// One column for each node that all rows read.
    common: Vec<usize>,
    gathered: Vec<usize>,
    data: Vec<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(template: &'a Template, columns: &'a [Column], lanes: usize) -> Self {
        let kind = |varies: bool, is_node: bool| -> Vec<usize> {
            let is = |column: &Column| {
                column.varies == varies && column.first.node().is_some() == is_node
            };
            (0..columns.len()).filter(|&i| is(&columns[i])).collect()
        };
        let mut common = kind(false, true);
        common.sort_by_key(|&i| columns[i].first.index());
        common.dedup_by_key(|i| columns[*i].first);
        Self {
            template,
            columns,
            lanes,
            common,
            gathered: kind(true, true),
            data: kind(true, false),
        }
    }

    /// Compiles a tile.
    pub fn compile(&self, settings: Settings) -> Tape {
        let Self { template, columns, lanes, ref common, ref gathered, ref data } = *self;
        let mut ranges: Vec<_> = common.iter().map(|&i| columns[i].range).collect();
        let input = |column: &Column| match column.first.node() {
            Some(node) if !column.varies => {
                Real::of_node(common.partition_point(|&i| columns[i].first.index() < node))
            }
            _ => column.first,
        };
        let mut first_lane: Vec<Real> = columns.iter().map(input).collect();
        for &i in gathered.iter().chain(data) {
            first_lane[i] = Real::of_node(ranges.len());
            ranges.extend(std::iter::repeat_n(columns[i].range, lanes));
        }
        let row = |lane: usize| {
            template.record(first_lane.iter().zip(columns).map(|(&first, column)| {
                if column.varies { Real::of_node(first.index() + lane) } else { first }
            }))
        };
        let mut graph = Graph::with_input_ranges(ranges);
        let total = graph.extend(|| (0..lanes).map(row).sum());
        let differentiated = common.len() + gathered.len() * lanes;
        Tape::gradient(graph, total, differentiated, settings.without(Optimisation::Rolling))
    }
}

impl Tiles {
    /// The loop over as many of the template's first rows as fill whole tiles.
    pub fn new(tile: Tape, layout: Layout) -> Self {
        let Layout { template, columns, lanes, .. } = layout;
        let tiles = template.rows.len() / lanes;
        let cells = |columns: Vec<usize>| {
            let each = columns.len();
            (0..tiles * each).flat_map(move |i| {
                let (first, column) = (i / each * lanes, columns[i % each]);
                (first..first + lanes).map(move |row| template.cells(row)[column])
            })
        };
        let mut nodes: Vec<Real> = layout.common.iter().map(|&i| columns[i].first).collect();
        let (common, mut numbers) = (nodes.len(), FxHashMap::default());
        let number = |node: Real| {
            *numbers.entry(node).or_insert_with(|| {
                nodes.push(node);
                nodes.len() as u32 - 1
            })
        };
        let gathered = cells(layout.gathered).map(number).collect();
        let mut data = Vec::with_capacity(tiles * lanes * layout.data.len());
        cells(layout.data).for_each(|cell| data.push(cell.number()));
        Self {
            tile,
            lanes,
            tiles,
            nodes,
            common,
            gathered,
            data,
            guard_sites: template.guard_sites(),
        }
    }

    /// How many rows a tile has.
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// Records the loop and its guards on the `images` of the outer nodes, and returns its total.
    pub fn record(self, images: &[Real]) -> Real {
        let inputs: Vec<Real> = self.nodes.iter().map(|x| x.image(images)).collect();
        let sites = self.guard_sites.clone();
        let outputs = Real::block(self, &inputs).expect("the loop reports failure in an output");
        for site in sites {
            set_site(site);
            outputs[1].equals(f64::from(site)).guard(Interval::new(0.0, 0.0));
        }
        outputs[0]
    }
}

impl Block for Tiles {
    fn outputs(&self) -> usize {
        2 + self.nodes.len()
    }

    fn evaluate(
        &self,
        inputs: &[f64],
        outputs: &mut [f64],
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        let (arena, all) = scratch.get(|| (self.tile.arena(), vec![0.0; self.outputs()]));
        all.fill(0.0);
        let [total, failed, derivatives @ ..] = &mut all[..] else {
            unreachable!("two outputs come first")
        };
        *failed = -1.0;
        let (gathers, data) = (self.gathered.len() / self.tiles, self.data.len() / self.tiles);
        for tile in 0..self.tiles {
            let gathered = &self.gathered[tile * gathers..][..gathers];
            let (common, rest) = self.tile.inputs(arena).split_at_mut(self.common);
            common.copy_from_slice(&inputs[..self.common]);
            rest.iter_mut().zip(gathered).for_each(|(x, &input)| *x = inputs[input as usize]);
            rest[gathers..].copy_from_slice(&self.data[tile * data..][..data]);
            match self.tile.run_in_place(arena) {
                Ok(results) => {
                    *total += results[0];
                    let (common, rest) = results[1..].split_at(self.common);
                    derivatives
                        .iter_mut()
                        .zip(common)
                        .for_each(|(derivative, term)| *derivative += term);
                    gathered
                        .iter()
                        .zip(rest)
                        .for_each(|(&input, term)| derivatives[input as usize] += term);
                }
                Err(failure) => {
                    *failed = failure.site.into();
                    break;
                }
            }
        }
        outputs.copy_from_slice(&all[..outputs.len()]);
        Ok(())
    }

    fn evaluate_dual(&self, _: &[Dual64], _: &mut [Dual64]) -> Result<(), String> {
        unreachable!("a graph is rolled only on its way to a tape")
    }

    fn pull_back(&self, _: &[Real], outputs: &[Real], adjoints: &[Real], _: &[bool]) -> Vec<Real> {
        outputs[2..].iter().map(|&derivative| adjoints[0] * derivative).collect()
    }

    fn cost(&self) -> usize {
        self.tiles * self.tile.cost()
    }
}
