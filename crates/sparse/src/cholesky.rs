//! A sparse Cholesky factor with its reverse rule.
//!
//! The matrix has one more row than it has variables, which belongs to a constant of one. That row of
//! the factor is then the forward solve that a mean needs. A column holds its diagonal, then the rows
//! below in ascending order. Once it is factored, the diagonal holds its own reciprocal.

use std::ops::Range;

use multiversion::multiversion;

/// The least pivot. Any positive diagonal gives a valid change of coordinates.
const LEAST_PIVOT: f64 = 1e-200;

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
    /// From the rows below each diagonal, fill included and the constant's left out.
    pub fn new(columns: Vec<Vec<u32>>) -> Self {
        let (mut starts, mut rows, size) = (vec![0], Vec::new(), columns.len() as u32);
        for (mut below, column) in columns.into_iter().zip(0..) {
            below.sort_unstable();
            rows.extend([column].into_iter().chain(below).chain([size]));
            starts.push(rows.len() as u32);
        }
        let mut this = Self { starts, rows, places: Vec::new(), first_places: Vec::new() };
        for column in 0..this.size() {
            this.first_places.push(this.places.len() as u32);
            let entries = this.column(column);
            for entry in entries.start + 1..entries.end - 1 {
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
    fn column(&self, column: usize) -> Range<usize> {
        self.starts[column] as usize..self.starts[column + 1] as usize
    }

    /// The places of a column, and of all that follow.
    #[inline(always)]
    fn places(&self, column: usize) -> &[u32] {
        &self.places[self.first_places[column] as usize..]
    }

    /// Where the entry of two variables is, of which one may be the constant.
    pub fn entry(&self, i: u32, j: u32) -> usize {
        let column = self.column(i.min(j) as usize);
        column.start + self.rows[column].partition_point(|&row| row < i.max(j))
    }

    /// The multiplications of a factorisation: those in contiguous runs, and the others.
    pub fn multiplications(&self) -> [usize; 2] {
        let lengths = (0..self.size()).map(|column| self.column(column).len());
        let all: usize = lengths.map(|length| length * (length - 1) / 2 - 1).sum();
        [all - self.places.len(), self.places.len()]
    }

    /// Solves `Lᵀ x = z` in place. The last element is the constant.
    pub fn solve(&self, factor: &[f64], x: &mut [f64]) {
        for j in (0..self.size()).rev() {
            let (column, rows) = (&factor[self.column(j)], &self.rows[self.column(j)]);
            // The nearest row was solved last, so it is added last.
            let below = column[1..].iter().zip(&rows[1..]).rev();
            x[j] = below.fold(x[j], |rest, (l, &i)| rest - l * x[i as usize]) * column[0];
        }
    }

    /// Undoes [`Pattern::solve`].
    pub fn multiply(&self, factor: &[f64], x: &mut [f64]) {
        for j in 0..self.size() {
            let (column, rows) = (&factor[self.column(j)], &self.rows[self.column(j)]);
            let below = column[1..].iter().zip(&rows[1..]);
            x[j] = below.fold(x[j] / column[0], |sum, (l, &i)| sum + l * x[i as usize]);
        }
    }

    /// Turns the adjoint of `x` in [`Pattern::solve`] into that of `z`.
    pub fn solve_adjoint(&self, factor: &[f64], adjoint: &mut [f64]) {
        for j in 0..self.size() {
            let (column, rows) = (&factor[self.column(j)], &self.rows[self.column(j)]);
            let own = adjoint[j] * column[0];
            adjoint[j] = own;
            let below = column[1..].iter().zip(&rows[1..rows.len() - 1]);
            below.for_each(|(l, &i)| adjoint[i as usize] -= l * own);
        }
    }
}

/// Calls a function with a column's length as a constant where that is short, so that its loops unroll
/// and the column stays in registers. Any other length is passed as zero.
macro_rules! by_length {
    ($length:expr, $function:ident $arguments:tt) => {
        match $length {
            2 => $function::<2> $arguments,
            3 => $function::<3> $arguments,
            4 => $function::<4> $arguments,
            _ => $function::<0> $arguments,
        }
    };
}

/// Factors a matrix in place, and returns `-log det L`.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn factor(pattern: &Pattern, matrix: &mut [f64]) -> f64 {
    let (mut log, mut product) = (0.0, 1.0);
    for j in 0..pattern.size() {
        product *= by_length!(pattern.column(j).len(), factor_column(pattern, j, matrix));
        if !(1e-100..1e100).contains(&product) {
            (log, product) = (log + f64::ln(product), 1.0);
        }
    }
    log + f64::ln(product)
}

/// Factors one column, takes it from the later ones, and returns the reciprocal of its diagonal.
#[inline(always)]
fn factor_column<const LENGTH: usize>(pattern: &Pattern, j: usize, matrix: &mut [f64]) -> f64 {
    let entries = pattern.column(j);
    let length = if LENGTH > 0 { LENGTH } else { entries.len() };
    let (done, later) = matrix.split_at_mut(entries.end);
    let (column, rows) =
        (&mut done[entries.start..][..length], &pattern.rows[entries.start..][..length]);
    let reciprocal = column[0].max(LEAST_PIVOT).sqrt().recip();
    column.iter_mut().for_each(|x| *x *= reciprocal);
    column[0] = reciprocal;
    let copy: [f64; LENGTH] = std::array::from_fn(|a| column[a]);
    let (column, mut places) = (if LENGTH > 0 { &copy[..] } else { column }, pattern.places(j));
    for a in 1..length - 1 {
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
    let of_column = if LENGTH > 0 { &mut copy[..] } else { &mut *stored };
    of_column.iter_mut().zip(rows).for_each(|(of, &i)| *of = -of_z * x[i as usize]);
    for a in 1..length - 1 {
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

/// Its four lanes give the same bits at every vector width.
#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let mut lanes = [0.0; 4];
    a.iter().zip(b).for_each(|(a, b)| (0..4).for_each(|lane| lanes[lane] += a[lane] * b[lane]));
    let rest = a_rest.iter().zip(b_rest).fold(0.0, |sum, (a, b)| sum + a * b);
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]) + rest
}
