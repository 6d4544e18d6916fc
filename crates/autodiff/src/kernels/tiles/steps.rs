//! Runs the steps of a loop. Nothing here checks bounds: see [`Tiles::new`].

use std::ops::Range;

use super::{BLOCK, GAP, Given, Input, Layout, Shared, Step, Stream, Term, Tiles, Work, products};
use crate::kernels::instruction::{Operand, Slot};
use crate::kernels::vector::{Vector, WIDEST};
use crate::kernels::{Memory, elementwise, sum_log};

/// The slots before a tile's results, for the scalar operands of an elementwise kernel.
pub(super) const SCALARS: usize = 8;

/// The memory of one tile of a verified loop. Its methods are handed only what that loop's steps name.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    /// The first result, and the distance from one to the next.
    results: (*mut f64, usize),
    given: *const usize,
    coefficients: *const f64,
    totals: *mut f64,
    /// The rows that count, and those rounded up to whole blocks.
    pub rows: usize,
    pub lanes: usize,
}

impl Tile {
    #[inline(always)]
    pub fn at(self, stream: Stream) -> *const f64 {
        match stream.is_given {
            // SAFETY: see the type.
            true => {
                std::ptr::with_exposed_provenance(unsafe { *self.given.add(stream.place as usize) })
            }
            false => self.result(stream.place),
        }
    }

    #[inline(always)]
    pub fn result(self, place: u32) -> *mut f64 {
        self.results.0.wrapping_add(place as usize * self.results.1)
    }

    #[inline(always)]
    pub fn coefficient(self, number: usize) -> f64 {
        // SAFETY: see the type.
        unsafe { *self.coefficients.add(number) }
    }

    #[inline(always)]
    pub fn load<V: Vector>(self, from: *const f64, lane: usize) -> V {
        // SAFETY: see the type.
        unsafe { V::load(from.add(lane)) }
    }

    #[inline(always)]
    pub fn store<V: Vector>(self, to: *mut f64, lane: usize, x: V) {
        // SAFETY: see the type.
        unsafe { x.store(to.add(lane)) }
    }

    /// Adds to a total, whose lanes are added up when the chunk ends.
    #[inline(always)]
    pub fn add<V: Vector>(self, total: usize, x: V) {
        self.store(
            self.totals,
            total * V::LANES,
            self.load::<V>(self.totals, total * V::LANES) + x,
        );
    }
}

/// # Safety
/// `shared`, the work and `reduced` must have the sizes that the loop's layout gives them.
#[inline(always)]
pub(super) unsafe fn run<V: Vector>(
    all: &Tiles,
    tiles: Range<usize>,
    shared: &Shared,
    Work { numbers: work, addresses }: &mut Work,
    reduced: &mut [f64],
) {
    let Layout { rows, height, places, columns, totals, .. } = all.layout;
    let skipped = work.as_ptr().align_offset(8 * WIDEST).min(WIDEST);
    let (results, sums) = work[skipped..].split_at_mut(SCALARS + places * (height + GAP));
    sums[..totals * V::LANES].fill(0.0);
    reduced[totals..].fill(0.0);
    let memory = Memory::of_slots(results.as_mut_ptr());
    let slot = |place: u32| Slot::FIRST + SCALARS + place as usize * (height + GAP);
    let input = |number: usize| shared.inputs.as_ptr().wrapping_add(shared.starts[number]);
    let (coefficients, sums) = (input(all.sources.len()), sums.as_mut_ptr());
    for number in tiles {
        let first = number * height;
        let rows = height.min(rows - first);
        for (address, &given) in addresses.iter_mut().zip(&all.layout.given) {
            let start = match given {
                Given::Column(column) => all.data.part(number * columns + column),
                Given::Source { number, first: skipped } => {
                    input(number).wrapping_add(skipped + first)
                }
            };
            *address = start.expose_provenance();
        }
        let tile = Tile {
            results: (memory.at(slot(0)), height + GAP),
            given: addresses.as_ptr(),
            coefficients,
            totals: sums,
            rows,
            lanes: rows.next_multiple_of(BLOCK),
        };
        let list = |indexes: u32| &all.indexes[indexes as usize].0;
        for step in &all.steps {
            match *step {
                Step::Gather { to, source, indexes } => {
                    // SAFETY: the indexes were verified to lie in the source.
                    unsafe {
                        list(indexes).gather::<V>(
                            number,
                            first,
                            tile,
                            input(source as usize),
                            tile.result(to),
                        )
                    }
                }
                Step::Sum { to, ref terms } => sum::<V>(tile, tile.result(to), terms),
                Step::Product { ref to, ref from, coefficients } => {
                    products::product::<V>(tile, to, from, coefficients as usize)
                }
                Step::Map { op, to, ref inputs } => {
                    let mut operands = [Operand::Splat(Slot::FIRST); SCALARS];
                    for (i, input) in inputs.iter().enumerate() {
                        operands[i] = match *input {
                            Input::Tile(place) => Operand::Run(slot(place)),
                            Input::Coefficient(number) => {
                                memory.set(Slot::FIRST + i, tile.coefficient(number as usize));
                                Operand::Splat(Slot::FIRST + i)
                            }
                        };
                    }
                    elementwise::map::<V>(memory, op, slot(to), rows, &operands[..inputs.len()]);
                }
                Step::Total { term, total } => {
                    tile.add(total as usize, self::total::<V>(tile, term))
                }
                Step::Dots { ref left, ref right, totals } => {
                    products::dots::<V>(tile, left, right, totals as usize)
                }
                Step::TotalLog { from, plus_one, total } => {
                    let sum = sum_log::sum_log::<V>(
                        memory,
                        &[(Operand::Run(slot(from)), rows as u32)],
                        plus_one,
                    );
                    tile.add(total as usize, V::splat(sum).first(1, V::splat(0.0)));
                }
                Step::Guard { from, low, high, total } => {
                    let (from, zero, one) = (tile.at(from), V::splat(0.0), V::splat(1.0));
                    let outside = add_up(
                        tile,
                        #[inline(always)]
                        |lane, count: V| {
                            let x: V = tile.load(from, lane);
                            count
                                + V::select(
                                    V::splat(low).less_equal(x),
                                    V::select(x.less_equal(V::splat(high)), zero, one),
                                    one,
                                )
                        },
                    );
                    tile.add(total as usize, outside);
                }
                Step::Reduce { from, coefficient, indexes, to } => {
                    // SAFETY: the indexes were verified to lie in the array at `to`.
                    unsafe {
                        list(indexes).reduce::<V>(
                            number,
                            first,
                            tile,
                            (tile.coefficient(coefficient as usize), tile.at(from)),
                            reduced.as_mut_ptr().add(to as usize),
                        )
                    }
                }
                // SAFETY: the array was verified to lie in the outputs, and these rows are this tile's alone.
                Step::Store { from, to } => unsafe {
                    tile.at(from).copy_to_nonoverlapping(
                        shared.outputs.wrapping_add(to as usize + first),
                        rows,
                    )
                },
            }
        }
    }
    for (number, total) in reduced[..totals].iter_mut().enumerate() {
        // SAFETY: there is a vector for each total.
        *total = unsafe { V::load(sums.add(number * V::LANES)) }.sum();
    }
}

#[inline(always)]
fn sum<V: Vector>(tile: Tile, to: *mut f64, terms: &[Term]) {
    let whole = tile.lanes / (8 * V::LANES) * (8 * V::LANES);
    sum_by::<V, 8>(tile, 0..whole, to, terms);
    if V::LANES == WIDEST {
        sum_by::<V, 4>(tile, whole..tile.lanes, to, terms);
    }
}

/// Keeps `N` vectors in registers while the terms go by.
#[inline(always)]
fn sum_by<V: Vector, const N: usize>(
    tile: Tile,
    lanes: Range<usize>,
    to: *mut f64,
    terms: &[Term],
) {
    for first in lanes.step_by(N * V::LANES) {
        let mut sums = [V::splat(0.0); N];
        for term in terms {
            let scale = V::splat(tile.coefficient(term.coefficient as usize));
            let at = |factor: usize| tile.at(term.streams[factor]).wrapping_add(first);
            macro_rules! add {
                ($a:expr $(, $more:expr)*) => {{
                    let all = [at($a) $(, at($more))*];
                    for (i, sum) in sums.iter_mut().enumerate() {
                        let product = tile.load::<V>(all[$a], i * V::LANES) $(* tile.load(all[$more], i * V::LANES))*;
                        *sum = scale.mul_add(product, *sum);
                    }
                }};
            }
            match term.count {
                1 => add!(0),
                2 => add!(0, 1),
                3 => add!(0, 1, 2),
                _ => (0..N).for_each(|i| sums[i] = sums[i] + scale),
            }
        }
        for (i, &sum) in sums.iter().enumerate() {
            tile.store(to, first + i * V::LANES, sum);
        }
    }
}

/// Adds up the rows that count. `add` adds those from a lane on to a sum.
#[inline(always)]
fn add_up<V: Vector>(tile: Tile, add: impl Fn(usize, V) -> V) -> V {
    let (zero, mut lane) = (V::splat(0.0), 0);
    let mut sums = [zero; 4];
    while lane + 4 * V::LANES <= tile.rows {
        for sum in &mut sums {
            (*sum, lane) = (add(lane, *sum), lane + V::LANES);
        }
    }
    while lane < tile.rows {
        (sums[0], lane) = (add(lane, sums[0]).first(tile.rows - lane, sums[0]), lane + V::LANES);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

#[inline(always)]
fn total<V: Vector>(tile: Tile, term: Term) -> V {
    let (a, b, c) = (tile.at(term.streams[0]), tile.at(term.streams[1]), tile.at(term.streams[2]));
    macro_rules! add_up {
        (|$lane:ident, $sum:ident| $result:expr) => {
            add_up(
                tile,
                #[inline(always)]
                |$lane, $sum: V| $result,
            )
        };
    }
    match term.count {
        1 => add_up!(|lane, sum| sum + tile.load(a, lane)),
        2 => add_up!(|lane, sum| tile.load::<V>(a, lane).mul_add(tile.load(b, lane), sum)),
        3 => add_up!(|lane, sum| (tile.load::<V>(a, lane) * tile.load(b, lane))
            .mul_add(tile.load(c, lane), sum)),
        _ => add_up!(|_lane, sum| sum + V::splat(1.0)),
    }
}
