//! Matrix products within a tile, in blocks that stay in registers.

use super::Stream;
use super::steps::Tile;
use crate::kernels::vector::Vector;

/// The vectors of rows in a block.
const HEIGHT: usize = 4;

#[inline(always)]
pub(super) fn product<V: Vector>(tile: Tile, to: &[u32], from: &[Stream], coefficients: usize) {
    V::apart(
        #[inline(always)]
        || {
            for first in (0..tile.rows).step_by(HEIGHT * V::LANES) {
                for (i, to) in to.chunks(3).enumerate() {
                    let coefficients = coefficients + 3 * i * from.len();
                    match *to {
                        [a, b, c] => sums::<V, 3>(tile, first, [a, b, c], from, coefficients),
                        [a, b] => sums::<V, 2>(tile, first, [a, b], from, coefficients),
                        _ => sums::<V, 1>(tile, first, [to[0]], from, coefficients),
                    }
                }
            }
        },
    );
}

#[inline(always)]
fn sums<V: Vector, const N: usize>(
    tile: Tile,
    first: usize,
    to: [u32; N],
    from: &[Stream],
    coefficients: usize,
) {
    let (mut sums, inner) = ([[V::splat(0.0); HEIGHT]; N], from.len());
    for (k, &stream) in from.iter().enumerate() {
        let (from, mut scales) = (tile.at(stream), [V::splat(0.0); N]);
        for (j, scale) in scales.iter_mut().enumerate() {
            *scale = V::splat(tile.coefficient(coefficients + j * inner + k));
        }
        for i in 0..HEIGHT {
            let x: V = tile.load(from, first + i * V::LANES);
            for (sums, scale) in sums.iter_mut().zip(scales) {
                sums[i] = scale.mul_add(x, sums[i]);
            }
        }
    }
    for (sums, to) in sums.iter().zip(to) {
        for (i, &sum) in sums.iter().enumerate() {
            tile.store(tile.result(to), first + i * V::LANES, sum);
        }
    }
}

#[inline(always)]
pub(super) fn dots<V: Vector>(tile: Tile, left: &[Stream], right: &[Stream], totals: usize) {
    V::apart(
        #[inline(always)]
        || {
            for (i, left) in left.chunks(3).enumerate() {
                let totals = totals + 3 * i * right.len();
                match *left {
                    [a, b, c] => row_of_blocks::<V, 3, 4>(tile, [a, b, c], right, totals),
                    [a, b] => row_of_blocks::<V, 2, 4>(tile, [a, b], right, totals),
                    _ => row_of_blocks::<V, 1, 8>(tile, [left[0]], right, totals),
                }
            }
        },
    );
}

#[inline(always)]
fn row_of_blocks<V: Vector, const M: usize, const N: usize>(
    tile: Tile,
    left: [Stream; M],
    right: &[Stream],
    totals: usize,
) {
    let ((blocks, rest), width) = (right.as_chunks::<N>(), right.len());
    for (j, &right) in blocks.iter().enumerate() {
        block::<V, M, N>(tile, left, right, totals + j * N, width);
    }
    let (totals, (pairs, last)) = (totals + blocks.len() * N, rest.as_chunks::<2>());
    for (j, &right) in pairs.iter().enumerate() {
        block::<V, M, 2>(tile, left, right, totals + 2 * j, width);
    }
    if let [last] = *last {
        block::<V, M, 1>(tile, left, [last], totals + 2 * pairs.len(), width);
    }
}

#[inline(always)]
fn block<V: Vector, const M: usize, const N: usize>(
    tile: Tile,
    left: [Stream; M],
    right: [Stream; N],
    totals: usize,
    width: usize,
) {
    let zero = V::splat(0.0);
    let (left, right, mut sums) =
        (left.map(|x| tile.at(x)), right.map(|x| tile.at(x)), [[zero; N]; M]);
    macro_rules! add {
        ($lane:expr, |$x:ident| $masked:expr) => {
            let mut factors = [zero; M];
            for (factor, from) in factors.iter_mut().zip(left) {
                let $x: V = tile.load(from, $lane);
                *factor = $masked;
            }
            for (j, &from) in right.iter().enumerate() {
                let $x: V = tile.load(from, $lane);
                for (sums, factor) in sums.iter_mut().zip(factors) {
                    sums[j] = factor.mul_add($masked, sums[j]);
                }
            }
        };
    }
    let whole = tile.rows / V::LANES * V::LANES;
    for lane in (0..whole).step_by(V::LANES) {
        add!(lane, |x| x);
    }
    if whole < tile.rows {
        add!(whole, |x| x.first(tile.rows - whole, zero));
    }
    for (i, sums) in sums.iter().enumerate() {
        for (j, &sum) in sums.iter().enumerate() {
            tile.add(totals + i * width + j, sum);
        }
    }
}
