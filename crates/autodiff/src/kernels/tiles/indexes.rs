//! Lists of indexes, and the kernels that gather from them and add to them.

use super::steps::Tile;
use crate::kernels::vector::Vector;

/// An index for each row of a loop.
#[derive(Debug)]
pub enum Listed {
    /// With the last tile filled up.
    Each(Vec<u32>),
    Runs(Runs),
}

/// Indexes in long runs, each of which repeats one index or counts up from it.
#[derive(Debug)]
pub struct Runs {
    runs: Vec<Run>,
    /// The first run of each tile, and then their end.
    firsts: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
struct Run {
    index: u32,
    rows: u32,
    rises: bool,
}

impl Runs {
    /// The mean length from which runs are faster than an index for each row.
    pub const SHORTEST: usize = 12;

    /// These indexes as runs that end with each tile of `height` rows, if those are long.
    pub fn of(indexes: &[u32], height: usize) -> Option<Self> {
        let (mut runs, mut firsts) = (Vec::new(), vec![0]);
        let most = indexes.len() / Self::SHORTEST + indexes.len().div_ceil(height);
        for mut rest in indexes.chunks(height) {
            while let [index, ref others @ ..] = *rest {
                let rises = others.first() == Some(&(index + 1));
                let rows = 1
                    + (1..)
                        .zip(others)
                        .take_while(|&(i, &x)| x == index + i * u32::from(rises))
                        .count();
                runs.push(Run { index, rows: rows as u32, rises });
                (runs.len() <= most).then_some(())?;
                rest = &rest[rows..];
            }
            firsts.push(runs.len() as u32);
        }
        Some(Self { runs, firsts })
    }

    #[inline(always)]
    fn of_tile(&self, tile: usize) -> &[Run] {
        &self.runs[self.firsts[tile] as usize..self.firsts[tile + 1] as usize]
    }

    /// Adds each number of `from` to its index.
    pub fn add(&self, mut from: &[f64], to: &mut [f64]) {
        for &Run { index, rows, rises } in &self.runs {
            let own = from.split_off(..rows as usize).unwrap_or_default();
            match rises {
                true => to[index as usize..].iter_mut().zip(own).for_each(|(sum, x)| *sum += x),
                false => to[index as usize] += own.iter().sum::<f64>(),
            }
        }
    }
}

impl Listed {
    /// Whether there is an index below `of` for each row of each tile.
    pub(super) fn fits(&self, rows: usize, height: usize, of: usize) -> bool {
        match self {
            Listed::Each(all) => {
                all.len() >= rows.next_multiple_of(height)
                    && all.iter().all(|&index| (index as usize) < of)
            }
            Listed::Runs(runs) => {
                let last = |run: &Run| run.index + u32::from(run.rises) * (run.rows - 1);
                let covers = |tile: usize| {
                    runs.of_tile(tile).iter().map(|run| run.rows as usize).sum::<usize>()
                        == height.min(rows - tile * height)
                };
                (0..rows.div_ceil(height)).all(covers)
                    && runs.runs.iter().all(|run| (last(run) as usize) < of)
            }
        }
    }

    /// # Safety
    /// The list must [fit](Self::fits) the loop and `from`, and `to` must be a result of this tile, which
    /// has the given number and first row.
    #[inline(always)]
    pub(super) unsafe fn gather<V: Vector>(
        &self,
        number: usize,
        first: usize,
        tile: Tile,
        from: *const f64,
        mut to: *mut f64,
    ) {
        match self {
            Listed::Each(all) => {
                let indexes = all[first..].as_ptr();
                for lane in (0..tile.rows).step_by(V::LANES) {
                    let x = V::from_fn(
                        #[inline(always)]
                        // SAFETY: the caller's promise.
                        |i| unsafe { *from.add(*indexes.add(lane + i) as usize) },
                    );
                    tile.store(to, lane, x);
                }
            }
            Listed::Runs(runs) => {
                for &Run { index, rows, rises } in runs.of_tile(number) {
                    let (from, rows) = (from.wrapping_add(index as usize), rows as usize);
                    if rises {
                        // SAFETY: the caller's promise.
                        unsafe { from.copy_to_nonoverlapping(to, rows) };
                    } else {
                        // SAFETY: the caller's promise.
                        let x = V::splat(unsafe { *from });
                        // The next run, or the gap after the result, takes the overrun.
                        for lane in (0..rows).step_by(2 * V::LANES) {
                            tile.store(to, lane, x);
                            tile.store(to, lane + V::LANES, x);
                        }
                    }
                    to = to.wrapping_add(rows);
                }
            }
        }
    }

    /// # Safety
    /// As for [`Listed::gather`], with the roles of `from` and `to` swapped.
    #[inline(always)]
    pub(super) unsafe fn reduce<V: Vector>(
        &self,
        number: usize,
        first: usize,
        tile: Tile,
        (scale, mut from): (f64, *const f64),
        to: *mut f64,
    ) {
        // SAFETY: the caller's promise.
        let add = |index: usize, from: *const f64| unsafe { *to.add(index) += scale * *from };
        match self {
            Listed::Each(all) => {
                // Neighbours often have one index, and each would wait for the last one's sum.
                let (indexes, quarter) = (all[first..].as_ptr(), tile.rows / 4);
                // SAFETY: the caller's promise.
                let add_row =
                    |row: usize| add(unsafe { *indexes.add(row) } as usize, from.wrapping_add(row));
                for row in 0..quarter {
                    (0..4).for_each(|part| add_row(part * quarter + row));
                }
                (4 * quarter..tile.rows).for_each(add_row);
            }
            Listed::Runs(runs) => {
                for &Run { index, rows, rises } in runs.of_tile(number) {
                    let (index, rows) = (index as usize, rows as usize);
                    let (whole, target) = (rows / V::LANES * V::LANES, to.wrapping_add(index));
                    if rises {
                        for lane in (0..whole).step_by(V::LANES) {
                            let x = V::splat(scale) * tile.load(from, lane);
                            tile.store(target, lane, x + tile.load(target, lane));
                        }
                        (whole..rows).for_each(|row| add(index + row, from.wrapping_add(row)));
                    } else {
                        let mut sum =
                            tile.load::<V>(from, whole).first(rows - whole, V::splat(0.0));
                        for lane in (0..whole).step_by(V::LANES) {
                            sum = sum + tile.load(from, lane);
                        }
                        add(index, &sum.sum());
                    }
                    from = from.wrapping_add(rows);
                }
            }
        }
    }
}
