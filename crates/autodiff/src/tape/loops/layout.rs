//! The memory of a loop: how many rows a tile has, in which order the rows come, which results share a
//! place, and the data laid out tile by tile.

use rustc_hash::FxHashMap;

use crate::graph::tables::{Column, Indexes};
use crate::kernels::tiles::{BLOCK, Data, Given, Layout, Listed, Runs, Step, Stream, Tiles};
use crate::settings::Settings;

/// A tile's results and data should stay in the first cache.
const TILE_NUMBERS: usize = 3000;
const MIN_ROWS: usize = 2 * BLOCK;
const MAX_ROWS: usize = 256;
/// The arithmetic that repays handing a chunk of tiles to another thread.
const MIN_CHUNK: usize = 400_000;
const MAX_CHUNKS: usize = 16;

/// A stored array that a loop reads.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub number: usize,
    pub rows: usize,
}

enum Output {
    /// An array of so many rows, to which each tile adds.
    Reduced(usize),
    Stored,
}

/// Steps whose results each have a place of their own.
#[derive(Default)]
pub(super) struct Draft {
    rows: usize,
    steps: Vec<Step>,
    results: u32,
    totals: u32,
    columns: Vec<Column>,
    given: Vec<Given>,
    /// Lists of indexes, each with the rows of what it indexes.
    indexes: Vec<(Indexes, usize)>,
    sources: Vec<usize>,
    outputs: Vec<Output>,
    /// The arithmetic of one row.
    work: usize,
}

impl Draft {
    pub fn new(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }

    fn result(&mut self) -> u32 {
        self.results += 1;
        self.results - 1
    }

    pub fn compute(&mut self, step: impl FnOnce(u32) -> Step, work: usize) -> Stream {
        let place = self.result();
        self.steps.push(step(place));
        self.work += work;
        Stream { place, is_given: false }
    }

    pub fn column(&mut self, column: &Column) -> Stream {
        self.columns.push(column.clone());
        self.give(Given::Column(self.columns.len() - 1))
    }

    fn give(&mut self, given: Given) -> Stream {
        self.given.push(given);
        Stream { place: self.given.len() as u32 - 1, is_given: true }
    }

    fn list(&mut self, indexes: &Indexes, of: usize) -> u32 {
        let entry = (indexes.clone(), of);
        let number =
            self.indexes.iter().position(|other| *other == entry).unwrap_or(self.indexes.len());
        self.indexes.extend((number == self.indexes.len()).then_some(entry));
        number as u32
    }

    /// Some rows of a source, or all of them. Those that lie side by side are read in place.
    pub fn gather(&mut self, source: Source, indexes: Option<&Indexes>) -> Stream {
        self.sources.resize(self.sources.len().max(source.number + 1), 0);
        self.sources[source.number] = source.rows;
        let first = indexes.map_or(0, |indexes| indexes[0]);
        match indexes
            .filter(|indexes| (first..).zip(indexes.iter()).any(|(row, &index)| row != index))
        {
            Some(indexes) => {
                let (indexes, source) = (self.list(indexes, source.rows), source.number as u32);
                self.compute(|to| Step::Gather { to, source, indexes }, 4)
            }
            None => self.give(Given::Source { number: source.number, first: first as usize }),
        }
    }

    pub fn product(&mut self, from: Vec<Stream>, coefficients: u32, sums: usize) -> Vec<Stream> {
        let to: Vec<u32> = (0..sums).map(|_| self.result()).collect();
        self.work += from.len() * sums;
        self.steps.push(Step::Product { to: to.clone(), from, coefficients });
        to.into_iter().map(|place| Stream { place, is_given: false }).collect()
    }

    /// Adds a step that has one total, and returns its place among the outputs.
    pub fn total(&mut self, step: impl FnOnce(u32) -> Step) -> u32 {
        self.steps.push(step(self.totals));
        (self.totals, self.work) = (self.totals + 1, self.work + 2);
        self.totals - 1
    }

    pub fn dots(&mut self, left: Vec<Stream>, right: Vec<Stream>) -> u32 {
        let (first, count) = (self.totals, left.len() * right.len());
        (self.totals, self.work) = (first + count as u32, self.work + count);
        self.steps.push(Step::Dots { left, right, totals: first });
        first
    }

    /// Adds an array to the outputs, and returns its number.
    pub fn reduce(
        &mut self,
        from: Stream,
        coefficient: u32,
        indexes: &Indexes,
        rows: usize,
    ) -> usize {
        let (indexes, to) = (self.list(indexes, rows), self.outputs.len() as u32);
        self.steps.push(Step::Reduce { from, coefficient, indexes, to });
        self.outputs.push(Output::Reduced(rows));
        self.work += 6;
        self.outputs.len() - 1
    }

    /// Like [`Draft::reduce`].
    pub fn store(&mut self, from: Stream) -> usize {
        self.steps.push(Step::Store { from, to: self.outputs.len() as u32 });
        self.outputs.push(Output::Stored);
        self.work += 1;
        self.outputs.len() - 1
    }

    /// The loop, and where each of its arrays starts among its outputs.
    pub fn finish(mut self, coefficients: usize, settings: Settings) -> (Tiles, Vec<usize>) {
        let places = self.share_places();
        let most = (TILE_NUMBERS / (places + self.given.len()).max(1) / MIN_ROWS * MIN_ROWS)
            .clamp(MIN_ROWS, MAX_ROWS);
        let most = if settings.eager { BLOCK } else { most };
        let height = self.rows.div_ceil(self.rows.div_ceil(most)).next_multiple_of(BLOCK);

        let (mut starts, mut end) = (vec![0; self.outputs.len()], self.totals as usize);
        for (start, output) in starts.iter_mut().zip(&self.outputs) {
            if let Output::Reduced(rows) = output {
                (*start, end) = (end, end + rows);
            }
        }
        let reduced = end;
        for (start, _) in
            starts.iter_mut().zip(&self.outputs).filter(|entry| matches!(entry.1, Output::Stored))
        {
            (*start, end) = (end, end + self.rows);
        }
        for step in &mut self.steps {
            if let Step::Reduce { to, .. } | Step::Store { to, .. } = step {
                *to = starts[*to as usize] as u32;
            }
        }

        let is_in_order = end > reduced || self.given.len() > self.columns.len();
        let order = if is_in_order { None } else { self.order() };
        let row = |place: usize| order.as_ref().map_or(place, |order| order[place] as usize);
        // The last tile is filled up with its last row.
        let tile =
            |first: usize| (first..first + height).map(|place| row(place.min(self.rows - 1)));
        let firsts = || (0..self.rows).step_by(height);
        let mut data = Data::new(height, firsts().len() * self.columns.len());
        for first in firsts() {
            for column in &self.columns {
                match column.get(first..first + height).filter(|_| order.is_none()) {
                    Some(rows) => data.push(rows.iter().copied()),
                    None => data.push(tile(first).map(|row| column[row])),
                }
            }
        }
        let listed = |(indexes, of): &(Indexes, usize)| {
            let all: Vec<u32> = firsts().flat_map(tile).map(|row| indexes[row]).collect();
            (Runs::of(&all[..self.rows], height).map_or(Listed::Each(all), Listed::Runs), *of)
        };
        let (cost, tiles) = (self.rows * self.work, self.rows.div_ceil(height));
        let least_chunk = if settings.eager { 1 } else { MIN_CHUNK.max(100 * reduced) };
        let layout = Layout {
            rows: self.rows,
            height,
            places,
            columns: self.columns.len(),
            given: self.given.clone(),
            totals: self.totals as usize,
            reduced,
            outputs: end,
            coefficients,
            chunks: 1 << (cost / least_chunk).min(tiles).clamp(1, MAX_CHUNKS).ilog2(),
            cost,
        };
        let indexes: Vec<(Listed, usize)> = self.indexes.iter().map(listed).collect();
        (Tiles::new(self.steps, layout, data, indexes, self.sources, settings), starts)
    }

    /// Lets each result take the place of one that is no longer read, and returns how many places there are.
    fn share_places(&mut self) -> usize {
        let mut last_reads = vec![0; self.results as usize];
        for (i, step) in self.steps.iter_mut().enumerate() {
            step.visit(|&mut result, _| last_reads[result as usize] = i);
        }
        let (mut places, mut free, mut count) = (FxHashMap::<u32, u32>::default(), Vec::new(), 0);
        for (i, step) in self.steps.iter_mut().enumerate() {
            let mut ended = Vec::new();
            step.visit(|result, is_written| {
                if is_written {
                    count += u32::from(free.is_empty());
                    places.insert(*result, free.pop().unwrap_or(count - 1));
                }
                let place = places[result];
                ended.extend((last_reads[*result as usize] == i).then_some(place));
                *result = place;
            });
            ended.sort_unstable();
            ended.dedup();
            free.append(&mut ended);
        }
        count as usize
    }

    /// An order of the rows in which the longest list of indexes that can have long runs has them,
    /// unless the rows are as good as they come.
    fn order(&self) -> Option<Vec<u32>> {
        let lists = &self.indexes;
        let uses = |number: usize| {
            let uses = |step: &&Step| matches!(**step, Step::Gather { indexes, .. } | Step::Reduce { indexes, .. } if indexes as usize == number);
            self.steps.iter().filter(uses).count()
        };
        let (ordered, scattered): (Vec<usize>, Vec<usize>) =
            (0..lists.len()).partition(|&i| Runs::of(&lists[i].0, self.rows).is_some());
        let candidates =
            scattered.into_iter().filter(|&i| lists[i].1 * 2 * Runs::SHORTEST <= self.rows);
        let best = candidates.max_by_key(|&i| (uses(i), lists[i].1))?;
        (uses(best) > ordered.into_iter().map(uses).sum()).then_some(())?;

        let (ref list, of) = lists[best];
        let mut starts = vec![0u32; of + 1];
        list.iter().for_each(|&index| starts[index as usize + 1] += 1);
        (0..of).for_each(|index| starts[index + 1] += starts[index]);
        let mut order = vec![0; self.rows];
        for (row, &index) in (0..).zip(list.iter()) {
            order[starts[index as usize] as usize] = row;
            starts[index as usize] += 1;
        }
        Some(order)
    }
}
