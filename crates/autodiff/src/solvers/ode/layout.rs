//! How states and their sensitivities lie in vectors.
//!
//! A state has one row for each equation: its value, its sensitivity to each parameter, and then its
//! sensitivities to the initial conditions. Where solves run side by side, each of those numbers is a
//! vector with one solve in each lane. A solve that is alone has each row laid along the lanes, and a
//! number of its own, such as its step size, is repeated in all of them. The steppers are the same.

use crate::kernels::lanes::Vector;

/// A set of lanes, one bit for each.
pub(super) type Lanes = u32;

#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub states: usize,
    /// The numbers in a row, which is one if no sensitivities are wanted.
    pub width: usize,
    /// The vectors in a row.
    pub row: usize,
    pub is_alone: bool,
    /// The lanes in a vector.
    lanes: usize,
}

impl Layout {
    pub fn new(states: usize, width: usize, is_alone: bool, lanes: usize) -> Self {
        let row = if is_alone { width.div_ceil(lanes) } else { width };
        Self { states, width, row, is_alone, lanes }
    }

    /// The vectors in a state.
    #[inline(always)]
    pub fn vectors(self) -> usize {
        self.states * self.row
    }

    /// Where a solve has number `k` of row `i`, among all the lanes of a state.
    #[inline(always)]
    pub fn place(self, solve: usize, i: usize, k: usize) -> usize {
        i * self.row * self.lanes + if self.is_alone { k } else { k * self.lanes + solve }
    }

    /// The place of each of a solve's numbers, row by row.
    pub fn places(self, solve: usize) -> impl Iterator<Item = usize> {
        (0..self.states).flat_map(move |i| (0..self.width).map(move |k| self.place(solve, i, k)))
    }

    /// The numbers in those places.
    pub fn gather(self, solve: usize, state: &[f64]) -> Vec<f64> {
        self.places(solve).map(|place| state[place]).collect()
    }

    /// The lanes that a solve has.
    #[inline(always)]
    pub fn lanes_of(self, solve: usize) -> Lanes {
        if self.is_alone { (1 << self.lanes) - 1 } else { 1 << solve }
    }

    /// The solves that have some lanes.
    #[inline(always)]
    pub fn solves(self, lanes: Lanes) -> impl Iterator<Item = usize> {
        let mut rest = if self.is_alone { lanes & 1 } else { lanes };
        std::iter::from_fn(move || {
            let first = (rest != 0).then_some(rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(first)
        })
    }
}

/// The lanes in which `a < b`.
#[inline(always)]
pub(super) fn less<V: Vector>(a: V, b: V) -> Lanes {
    V::bits(a.less(b))
}

/// The lanes in which `a <= b`.
#[inline(always)]
pub(super) fn at_most<V: Vector>(a: V, b: V) -> Lanes {
    V::bits(a.less_equal(b))
}

/// The largest magnitude among the numbers of a state.
#[derive(Clone, Copy)]
pub(super) struct Largest<V> {
    largest: V,
    total: V,
}

impl<V: Vector> Largest<V> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { largest: V::splat(0.0), total: V::splat(0.0) }
    }

    #[inline(always)]
    pub fn include(&mut self, x: V) {
        (self.largest, self.total) = (x.abs().max(self.largest), self.total + x);
    }

    /// That of each solve, or NaN if any of its numbers was not finite.
    #[inline(always)]
    pub fn get(self, layout: Layout) -> V {
        if !layout.is_alone {
            return self.total.mul_add(V::splat(0.0), self.largest);
        }
        let mut largest = self.largest.lane(0);
        for lane in 1..V::LANES {
            let x = self.largest.lane(lane);
            largest = if x > largest { x } else { largest };
        }
        V::splat(largest + 0.0 * self.total.sum())
    }
}

/// Multiplies a matrix into `state`, but for the `first` vectors of each row. `terms` gives each
/// entry in a row of the matrix, with its column.
#[inline(always)]
pub(super) fn multiply<V: Vector, T: Iterator<Item = (V, usize)>>(
    layout: Layout,
    terms: impl Fn(usize) -> T + Copy,
    state: &[V],
    mut first: usize,
    product: &mut [V],
) {
    while first < layout.row {
        let (state, product) = (&state[first..], &mut product[first..]);
        first += match layout.row - first {
            1 => multiply_tile::<V, T, 1>(layout, terms, state, product),
            2 => multiply_tile::<V, T, 2>(layout, terms, state, product),
            3 => multiply_tile::<V, T, 3>(layout, terms, state, product),
            4..8 => multiply_tile::<V, T, 4>(layout, terms, state, product),
            _ => multiply_tile::<V, T, 8>(layout, terms, state, product),
        };
    }
}

#[inline(always)]
fn multiply_tile<V: Vector, T: Iterator<Item = (V, usize)>, const N: usize>(
    layout: Layout,
    terms: impl Fn(usize) -> T,
    state: &[V],
    product: &mut [V],
) -> usize {
    for i in 0..layout.states {
        let mut sums = [V::splat(0.0); N];
        for (entry, j) in terms(i) {
            let start = j * layout.row;
            for (sum, &x) in sums.iter_mut().zip(&state[start..start + N]) {
                *sum = entry.mul_add(x, *sum);
            }
        }
        product[i * layout.row..i * layout.row + N].copy_from_slice(&sums);
    }
    N
}
