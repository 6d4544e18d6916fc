//! The sparse head of a Cholesky factor, with its reverse rule.
//!
//! A column holds its diagonal, then the rows below in ascending order. Once it is factored, the
//! diagonal holds its own reciprocal.

use std::ops::Range;

use multiversion::multiversion;

use crate::lanes::dot;

/// The reciprocal of a pivot's root. Any positive diagonal gives a valid change of coordinates.
#[inline(always)]
pub(crate) fn reciprocal_root(pivot: f64) -> f64 {
    pivot.max(1e-200).sqrt().recip()
}

/// The logarithm of a product, which takes a logarithm only when the product nears overflow.
pub(crate) struct LogProduct {
    log: f64,
    product: f64,
}

impl LogProduct {
    pub const ONE: Self = Self { log: 0.0, product: 1.0 };

    #[inline(always)]
    pub fn multiply(&mut self, x: f64) {
        self.product *= x;
        if !(1e-100..1e100).contains(&self.product) {
            *self = Self { log: self.log(), product: 1.0 };
        }
    }

    #[inline(always)]
    pub fn log(&self) -> f64 {
        self.log + self.product.ln()
    }
}

#[derive(Debug)]
pub(crate) struct Pattern {
    /// Where each column starts, and where the last ends.
    starts: Vec<u32>,
    rows: Vec<u32>,
    /// Each entry below a diagonal updates a later column with the entries from itself on. Unless they
    /// fill that column, these are their places in it.
    places: Vec<u32>,
    /// Where each column's places start.
    first_places: Vec<u32>,
}

impl Pattern {
    /// From the rows below each diagonal, in ascending order and with the fill.
    pub fn new<'a>(columns: impl Iterator<Item = &'a [u32]>) -> Self {
        let (mut starts, mut rows) = (vec![0], Vec::new());
        for (below, column) in columns.zip(0..) {
            rows.extend([column].iter().chain(below));
            starts.push(rows.len() as u32);
        }
        let mut this = Self { starts, rows, places: Vec::new(), first_places: Vec::new() };
        for column in 0..this.size() {
            this.first_places.push(this.places.len() as u32);
            let entries = this.column(column);
            for entry in entries.start + 1..entries.end {
                let (own, target) =
                    (&this.rows[entry..entries.end], this.column(this.rows[entry] as usize));
                if own.len() < target.len() {
                    let place =
                        |row: &u32| this.rows[target.clone()].partition_point(|x| x < row) as u32;
                    this.places.extend(own.iter().map(place));
                }
            }
        }
        this
    }

    pub fn size(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn entries(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    pub fn column(&self, column: usize) -> Range<usize> {
        self.starts[column] as usize..self.starts[column + 1] as usize
    }

    /// The row of each of these entries.
    #[inline(always)]
    pub fn rows(&self, entries: Range<usize>) -> &[u32] {
        &self.rows[entries]
    }

    /// A column's numbers, and the rows of those below its diagonal.
    #[inline(always)]
    pub fn read<'a>(&self, factor: &'a [f64], column: usize) -> (&'a [f64], &[u32]) {
        (&factor[self.column(column)], &self.rows[self.column(column)][1..])
    }

    /// The places of a column, and of all that follow.
    #[inline(always)]
    fn places(&self, column: usize) -> &[u32] {
        &self.places[self.first_places[column] as usize..]
    }

    /// Where the entry of two variables is.
    pub fn entry(&self, i: u32, j: u32) -> usize {
        let column = self.column(i.min(j) as usize);
        column.start + self.rows[column].partition_point(|&row| row < i.max(j))
    }

    /// About how long a column with so many entries below its diagonal takes to factor and to pull back, in
    /// the operations of a vectorised gradient.
    pub fn operations(below: usize) -> usize {
        30 + 40 * below + 2 * below * below
    }

    /// Solves `Lᵀ x = z` in place.
    pub fn solve(&self, factor: &[f64], x: &mut [f64]) {
        for j in (0..self.size()).rev() {
            let (column, rows) = self.read(factor, j);
            // The nearest row was solved last, so it is added last.
            let below = column[1..].iter().zip(rows).rev();
            x[j] = below.fold(x[j], |rest, (l, &i)| rest - l * x[i as usize]) * column[0];
        }
    }

    /// Undoes [`Pattern::solve`].
    pub fn multiply(&self, factor: &[f64], x: &mut [f64]) {
        for j in 0..self.size() {
            let (column, rows) = self.read(factor, j);
            let below = column[1..].iter().zip(rows);
            x[j] = below.fold(x[j] / column[0], |sum, (l, &i)| sum + l * x[i as usize]);
        }
    }

    /// Turns the adjoint of `x` in [`Pattern::solve`] into that of `z`.
    pub fn solve_adjoint(&self, factor: &[f64], adjoint: &mut [f64]) {
        for j in 0..self.size() {
            let (column, rows) = self.read(factor, j);
            let own = adjoint[j] * column[0];
            adjoint[j] = own;
            let below = column[1..].iter().zip(rows);
            below.for_each(|(l, &i)| adjoint[i as usize] -= l * own);
        }
    }
}

/// Calls a function with a column's length as a constant where that is short, so that its loops unroll
/// and the column stays in registers. Any other length is passed as zero.
macro_rules! by_length {
    ($length:expr, $function:ident $arguments:tt) => {
        match $length {
            1 => $function::<1> $arguments,
            2 => $function::<2> $arguments,
            3 => $function::<3> $arguments,
            _ => $function::<0> $arguments,
        }
    };
}

/// Factors a matrix in place, and returns `-log det L`.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn factor(pattern: &Pattern, matrix: &mut [f64]) -> f64 {
    let mut product = LogProduct::ONE;
    for j in 0..pattern.size() {
        product.multiply(by_length!(pattern.column(j).len(), factor_column(pattern, j, matrix)));
    }
    product.log()
}

/// Factors one column, takes it from the later ones, and returns the reciprocal of its diagonal.
#[inline(always)]
fn factor_column<const LENGTH: usize>(pattern: &Pattern, j: usize, matrix: &mut [f64]) -> f64 {
    let entries = pattern.column(j);
    let length = if LENGTH > 0 { LENGTH } else { entries.len() };
    let (done, later) = matrix.split_at_mut(entries.end);
    let (column, rows) =
        (&mut done[entries.start..][..length], &pattern.rows[entries.start..][..length]);
    let reciprocal = reciprocal_root(column[0]);
    column.iter_mut().for_each(|x| *x *= reciprocal);
    column[0] = reciprocal;
    let copy: [f64; LENGTH] = std::array::from_fn(|a| column[a]);
    let (column, mut places) = (if LENGTH > 0 { &copy[..] } else { column }, pattern.places(j));
    for a in 1..length {
        let (own, target) = (&column[a..], pattern.column(rows[a] as usize));
        let (target, first) =
            (&mut later[target.start - entries.end..target.end - entries.end], own[0]);
        if own.len() == target.len() {
            target.iter_mut().zip(own).for_each(|(x, l)| *x -= first * l);
        } else {
            let these = places.split_off(..own.len()).expect("each entry has its places");
            these.iter().zip(own).for_each(|(&place, l)| target[place as usize] -= first * l);
        }
    }
    reciprocal
}

/// The matrix's adjoint, through `x` in `Lᵀ x = z` and through `-log det L`, given the adjoint of `z`.
/// `adjoint` comes with what the factor's entries pass to the border.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn pull_back(
    pattern: &Pattern,
    factor: &[f64],
    x: &[f64],
    of_z: &[f64],
    adjoint: &mut [f64],
) {
    for j in (0..pattern.size()).rev() {
        by_length!(
            pattern.column(j).len(),
            pull_back_column(pattern, j, factor, x, of_z[j], adjoint)
        );
    }
}

#[inline(always)]
fn pull_back_column<const LENGTH: usize>(
    pattern: &Pattern,
    j: usize,
    factor: &[f64],
    x: &[f64],
    of_z: f64,
    adjoint: &mut [f64],
) {
    let entries = pattern.column(j);
    let length = if LENGTH > 0 { LENGTH } else { entries.len() };
    let (column, rows) =
        (&factor[entries.start..][..length], &pattern.rows[entries.start..][..length]);
    let (done, later) = adjoint.split_at_mut(entries.end);
    let (stored, mut copy, mut places) =
        (&mut done[entries.start..][..length], [0.0; LENGTH], pattern.places(j));
    copy.copy_from_slice(&stored[..LENGTH]);
    let of_column = if LENGTH > 0 { &mut copy[..] } else { &mut *stored };
    of_column.iter_mut().zip(rows).for_each(|(of, &i)| *of -= of_z * x[i as usize]);
    for a in 1..length {
        let (own, of_own, target) =
            (&column[a..], &mut of_column[a..], pattern.column(rows[a] as usize));
        let (target, first) =
            (&later[target.start - entries.end..target.end - entries.end], own[0]);
        let through_first = if own.len() == target.len() {
            of_own.iter_mut().zip(target).for_each(|(of, t)| *of -= first * t);
            dot(target, own)
        } else {
            let these = places.split_off(..own.len()).expect("each entry has its places");
            these.iter().zip(own).zip(&mut *of_own).fold(0.0, |sum, ((&place, l), of)| {
                *of -= first * target[place as usize];
                sum + l * target[place as usize]
            })
        };
        of_own[0] -= through_first;
    }
    let reciprocal = column[0];
    of_column[0] = 0.5 * (of_column[0] - reciprocal * (1.0 + dot(&of_column[1..], &column[1..])));
    of_column.iter_mut().for_each(|of| *of *= reciprocal);
    stored[..LENGTH].copy_from_slice(&copy);
}
