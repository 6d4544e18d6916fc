//! Loops over the rows of arrays, a tile at a time, so that results stay in the cache.
//!
//! The tiles are cut into chunks by the size of the work alone. Each chunk has sums of its own, and those
//! are added in order. So the result has the same bits whether or not idle threads of a rayon pool help.

mod data;
mod indexes;
mod products;
mod step;
mod steps;

use rayon::prelude::*;

pub use data::Data;
pub use indexes::{Listed, Runs};
pub use step::{Input, Step, Stream, Term};

use super::vector::{Portable, Vector, WIDEST};
use crate::graph::Scratch;
use crate::settings::{Kernels, Settings};

/// A tile's rows are a multiple of this, so a kernel may always work on so many at once.
pub const BLOCK: usize = 32;
/// The gap after each result, into which a kernel may overrun.
const GAP: usize = 2 * WIDEST;

/// Rows that a loop reads where they lie.
#[derive(Clone, Copy, Debug)]
pub enum Given {
    /// The column of data of this number.
    Column(usize),
    /// The rows of a source from `first` on. The inputs must go on for a [`BLOCK`] after them.
    Source { number: usize, first: usize },
}

/// The sizes of a loop.
#[derive(Debug)]
pub struct Layout {
    pub rows: usize,
    /// The rows of a tile.
    pub height: usize,
    /// How many results a tile holds at once.
    pub places: usize,
    pub columns: usize,
    pub given: Vec<Given>,
    /// The outputs are so many totals, then arrays that are added to up to `reduced`, then stored arrays.
    pub totals: usize,
    pub reduced: usize,
    pub outputs: usize,
    pub coefficients: usize,
    pub chunks: usize,
    pub cost: usize,
}

/// A loop whose steps are known to stay within its memory.
#[derive(Debug)]
pub struct Tiles {
    steps: Vec<Step>,
    layout: Layout,
    data: Data,
    /// Each list of indexes, and how many rows it may index.
    indexes: Vec<(Listed, usize)>,
    /// The rows of each array that is gathered from.
    sources: Vec<usize>,
    kernels: Kernels,
}

/// The memory of one chunk.
#[derive(Default)]
struct Chunk {
    work: Work,
    reduced: Vec<f64>,
}

#[derive(Default)]
struct Work {
    /// A tile's results, then a vector for each total.
    numbers: Vec<f64>,
    /// The address of the tile's rows of all that is given.
    addresses: Vec<usize>,
}

/// What the chunks of one run share.
#[derive(Clone, Copy)]
struct Shared<'a> {
    inputs: &'a [f64],
    /// Where each source starts among the inputs, and then the coefficients.
    starts: &'a [usize],
    outputs: *mut f64,
}

// SAFETY: chunks write only their own rows of the stored arrays through `outputs`.
unsafe impl Sync for Shared<'_> {}

impl Tiles {
    pub fn new(
        steps: Vec<Step>,
        layout: Layout,
        data: Data,
        indexes: Vec<(Listed, usize)>,
        sources: Vec<usize>,
        settings: Settings,
    ) -> Self {
        let data = data.padded();
        let this = Self { steps, layout, data, indexes, sources, kernels: settings.kernels() };
        assert!(this.stays_in_bounds(), "a bug in the scheduler: a step leaves its tile");
        this
    }

    pub fn outputs(&self) -> usize {
        self.layout.outputs
    }

    pub fn cost(&self) -> usize {
        self.layout.cost
    }

    fn stays_in_bounds(&self) -> bool {
        let Layout { rows, height, columns, totals, reduced, outputs, .. } = self.layout;
        let is_there = |&given: &Given| match given {
            Given::Column(number) => number < columns,
            Given::Source { number, first } => first + rows <= self.sources[number],
        };
        height.is_multiple_of(BLOCK)
            && self.layout.given.iter().all(is_there)
            && totals <= reduced
            && reduced <= outputs
            && self.data.has(rows.div_ceil(height) * columns, height)
            && self.indexes.iter().all(|(list, of)| list.fits(rows, height, *of))
            && self.steps.iter().all(|step| step.fits(self))
    }

    /// Computes the outputs. The sources, and then the coefficients, start at `starts` among the inputs.
    pub fn run(
        &self,
        inputs: &[f64],
        starts: &[usize],
        outputs: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let Layout { reduced, chunks, coefficients, .. } = self.layout;
        let lengths = self.sources.iter().chain([&coefficients]);
        assert!(outputs.len() == self.layout.outputs && starts.len() == self.sources.len() + 1);
        assert!(
            starts
                .iter()
                .zip(lengths)
                .all(|(start, length)| start + length + BLOCK <= inputs.len())
        );
        let all: &mut Vec<Chunk> = scratch.get(|| (0..chunks).map(|_| Chunk::default()).collect());
        let (sums, stored) = outputs.split_at_mut(reduced);
        let shared = Shared { inputs, starts, outputs: stored.as_mut_ptr().wrapping_sub(reduced) };
        let add = |sums: &mut [f64], more: &[f64]| {
            sums.iter_mut().zip(more).for_each(|(sum, x)| *sum += x)
        };
        let apart = |number: usize, Chunk { work, reduced: own }: &mut Chunk, shared: &Shared| {
            own.resize(reduced, 0.0);
            self.chunk(number, shared, work, own);
        };
        if chunks > 1 && rayon::current_thread_index().is_some() && rayon::current_num_threads() > 1
        {
            all.par_iter_mut()
                .enumerate()
                .for_each(|(number, chunk)| apart(number, chunk, &shared));
            sums.copy_from_slice(&all[0].reduced);
            all[1..].iter().for_each(|chunk| add(sums, &chunk.reduced));
        } else {
            self.chunk(0, &shared, &mut all[0].work, sums);
            for number in 1..chunks {
                apart(number, &mut all[0], &shared);
                add(sums, &all[0].reduced);
            }
        }
    }

    fn chunk(&self, number: usize, shared: &Shared, work: &mut Work, reduced: &mut [f64]) {
        let Layout { rows, height, chunks, places, totals, .. } = self.layout;
        work.numbers
            .resize(WIDEST + steps::SCALARS + places * (height + GAP) + totals * WIDEST, 0.0);
        work.addresses.resize(self.layout.given.len(), 0);
        let tiles = rows.div_ceil(height);
        let tiles = number * tiles / chunks..(number + 1) * tiles / chunks;
        // SAFETY: the steps and the inputs were verified, `work` and `reduced` have the layout's sizes, and
        // `Settings` holds only kernels that the processor has.
        unsafe {
            match self.kernels {
                #[cfg(target_arch = "x86_64")]
                Kernels::Avx512 => self.run_on::<super::x86::Avx512>(tiles, shared, work, reduced),
                #[cfg(target_arch = "x86_64")]
                Kernels::Avx2 => self.run_on::<super::x86::Avx2>(tiles, shared, work, reduced),
                _ => self.run_on::<Portable<2>>(tiles, shared, work, reduced),
            }
        }
    }

    /// # Safety
    /// See the one call.
    unsafe fn run_on<V: Vector>(
        &self,
        tiles: std::ops::Range<usize>,
        shared: &Shared,
        work: &mut Work,
        reduced: &mut [f64],
    ) {
        V::apart(
            #[inline(always)]
            // SAFETY: the caller's promise is passed on.
            || unsafe { steps::run::<V>(self, tiles, shared, work, reduced) },
        );
    }
}
