//! The dense border of a Cholesky factor.
//!
//! The variables that are eliminated last, such as fixed effects, meet nearly all others. So every column
//! keeps its entries for them as one dense **row**, and vector instructions do most of the work. The other
//! variables make the sparse **head**.
//!
//! The border ends with a constant of one. Its entries of the factor are the forward solve that a mean needs.
//! A vector has the head's variables, the border's, the constant, and zeros up to a whole block.

use multiversion::multiversion;

use crate::cholesky::{LogProduct, Pattern, reciprocal_root};
use crate::lanes::{LANES, add_scaled, block_dot, combination, scaled};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Border {
    /// The variables before it.
    pub head: usize,
    /// Its own, without the constant.
    pub variables: usize,
}

/// The numbers of a factor. Before it is factored, they are the matrix's lower triangle.
#[derive(Clone, Debug)]
pub(crate) struct Factor {
    /// The head's entries, as its [`Pattern`] lays them out.
    pub sparse: Vec<f64>,
    /// A row for each element of a vector. In the border's own rows, the factor has zeros up to the diagonal.
    pub rows: Vec<f64>,
    /// The reciprocals of the border's diagonal.
    reciprocals: Vec<f64>,
}

/// Calls a function with the lanes of a block, and with the blocks of a row unless there are several.
macro_rules! by_width {
    ($border:expr, $function:ident $arguments:tt) => {
        match $border.width() {
            1 => $function::<1, 1> $arguments,
            LANES => $function::<LANES, 1> $arguments,
            _ => $function::<LANES, 0> $arguments,
        }
    };
}

impl Border {
    /// The numbers in a row.
    #[inline(always)]
    pub fn width(self) -> usize {
        if self.variables == 0 { 1 } else { (self.variables + 1).next_multiple_of(LANES) }
    }

    #[inline(always)]
    fn blocks<const B: usize>(self) -> usize {
        if B > 0 { B } else { self.width() / LANES }
    }

    pub fn zeros(self, pattern: &Pattern) -> Factor {
        Factor {
            sparse: vec![0.0; pattern.entries()],
            rows: vec![0.0; (self.head + self.width()) * self.width()],
            reciprocals: vec![0.0; self.variables],
        }
    }

    /// What it adds to two solves, in the operations of a vectorised gradient.
    pub fn solve_operations(self) -> usize {
        (self.head + self.variables) * (4 + self.width()) + 150 * self.variables
    }

    /// What it adds to a factorisation and its gradient, if the head has so many entries below its diagonal.
    pub fn operations(self, below: usize) -> usize {
        let (width, square) = (self.width(), self.width().pow(2));
        (self.head + below) * (15 + 3 * width)
            + self.head * square * 2 / 3
            + self.variables * (350 + square / 5)
    }
}

/// Completes a factor whose head is factored, and returns the border's share of `-log det L`.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn factor(border: Border, pattern: &Pattern, matrix: &mut Factor) -> f64 {
    by_width!(border, factor_rows(border, pattern, matrix))
}

#[inline(always)]
fn factor_rows<const L: usize, const B: usize>(
    border: Border,
    pattern: &Pattern,
    matrix: &mut Factor,
) -> f64 {
    let (rows, blocks) = (matrix.rows.as_chunks_mut::<L>().0, border.blocks::<B>());
    for j in 0..border.head {
        let (column, below) = pattern.read(&matrix.sparse, j);
        for q in 0..blocks {
            let own = scaled(column[0], rows[j * blocks + q]);
            rows[j * blocks + q] = own;
            for (l, &i) in column[1..].iter().zip(below) {
                add_scaled(&mut rows[i as usize * blocks + q], -l, own);
            }
        }
    }
    let mut determinant = LogProduct::ONE;
    for (p, reciprocals) in matrix.reciprocals.chunks_mut(L).enumerate() {
        let (earlier, own) = rows.split_at_mut((border.head + p * L) * blocks);
        for q in p..blocks {
            let mut sums = [[0.0; L]; L];
            for row in earlier.chunks_exact(blocks) {
                for (sum, &l) in sums.iter_mut().zip(&row[p]) {
                    add_scaled(sum, l, row[q]);
                }
            }
            for (k, sum) in sums.into_iter().enumerate() {
                add_scaled(&mut own[k * blocks + q], -1.0, sum);
            }
        }
        for (k, reciprocal) in reciprocals.iter_mut().enumerate() {
            *reciprocal = reciprocal_root(own[k * blocks + p][k]);
            determinant.multiply(*reciprocal);
            let mut weights = scaled(*reciprocal, own[k * blocks + p]);
            for (lane, weight) in weights.iter_mut().enumerate() {
                *weight = if lane > k { *weight } else { 0.0 };
            }
            for q in p..blocks {
                let block = if q == p { weights } else { scaled(*reciprocal, own[k * blocks + q]) };
                own[k * blocks + q] = block;
                for later in k + 1..L {
                    add_scaled(&mut own[later * blocks + q], -weights[later], block);
                }
            }
        }
    }
    determinant.log()
}

/// Solves `Lᵀ x = z` for the border, and takes its part from the head's `z`.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn solve(border: Border, factor: &Factor, x: &mut [f64]) {
    by_width!(border, solve_rows(border, factor, x));
}

#[inline(always)]
fn solve_rows<const L: usize, const B: usize>(border: Border, factor: &Factor, x: &mut [f64]) {
    let (rows, blocks) = (factor.rows.as_chunks::<L>().0, border.blocks::<B>());
    let (head, own) = x.split_at_mut(border.head);
    let own = &mut own.as_chunks_mut::<L>().0[..blocks];
    for (k, reciprocal) in factor.reciprocals.iter().enumerate().rev() {
        let (row, p) = (&rows[(border.head + k) * blocks..][..blocks], k / L);
        own[p][k % L] = (own[p][k % L] - block_dot(&row[p..], &own[p..])) * reciprocal;
    }
    for (x, row) in head.iter_mut().zip(rows.chunks_exact(blocks)) {
        *x -= block_dot(row, own);
    }
}

/// Undoes [`solve`].
pub(crate) fn multiply(border: Border, factor: &Factor, x: &mut [f64]) {
    let rows = factor.rows.chunks_exact(border.width());
    for (j, row) in rows.take(border.head + border.variables).enumerate() {
        let reciprocal = j.checked_sub(border.head).map_or(1.0, |k| factor.reciprocals[k]);
        x[j] = x[j] / reciprocal + crate::lanes::dot(row, &x[border.head..]);
    }
}

/// Turns the adjoint of `x` in [`solve`] into that of `z`, once the head's has been turned.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn solve_adjoint(border: Border, factor: &Factor, adjoint: &mut [f64]) {
    if border.variables > 0 {
        by_width!(border, solve_adjoint_rows(border, factor, adjoint));
    }
}

#[inline(always)]
fn solve_adjoint_rows<const L: usize, const B: usize>(
    border: Border,
    factor: &Factor,
    adjoint: &mut [f64],
) {
    let (rows, blocks) = (factor.rows.as_chunks::<L>().0, border.blocks::<B>());
    for (p, reciprocals) in factor.reciprocals.chunks(L).enumerate() {
        let (earlier, own) = adjoint.split_at_mut(border.head + p * L);
        let mut rest = own.as_chunks::<L>().0[0];
        for (of_z, row) in earlier.iter().zip(rows.chunks_exact(blocks)) {
            add_scaled(&mut rest, -of_z, row[p]);
        }
        for (k, reciprocal) in reciprocals.iter().enumerate() {
            own[k] = rest[k] * reciprocal;
            add_scaled(&mut rest, -own[k], rows[(earlier.len() + k) * blocks + p]);
        }
    }
}

/// Writes the adjoint of the matrix's rows, and the part of the head's that passes through them.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn pull_back(
    border: Border,
    pattern: &Pattern,
    factor: &Factor,
    [x, of_z]: [&[f64]; 2],
    adjoint: &mut Factor,
) {
    by_width!(border, pull_back_rows(border, pattern, factor, [x, of_z], adjoint));
}

#[inline(always)]
fn pull_back_rows<const L: usize, const B: usize>(
    border: Border,
    pattern: &Pattern,
    factor: &Factor,
    [x, of_z]: [&[f64]; 2],
    adjoint: &mut Factor,
) {
    let (Border { head, variables }, blocks) = (border, border.blocks::<B>());
    let row_of = |j: usize| &factor.rows.as_chunks::<L>().0[j * blocks..][..blocks];
    let of_border = &x[head..].as_chunks::<L>().0[..blocks];
    // The border's own adjoint is kept whole and symmetric, which doubles its diagonal.
    let (of_head, symmetric) = adjoint.rows.as_chunks_mut::<L>().0.split_at_mut(head * blocks);
    symmetric.fill([0.0; L]);
    for (k, &reciprocal) in factor.reciprocals.iter().enumerate().rev() {
        let (row, p) = (row_of(head + k), k / L);
        for q in p..blocks {
            let mut sum = combination(&row[p..], &symmetric[p * L * blocks..], blocks, q);
            add_scaled(&mut sum, of_z[head + k], of_border[q]);
            symmetric[k * blocks + q] = scaled(-reciprocal, sum);
        }
        let (own, later) = symmetric[k * blocks..(variables + 1) * blocks].split_at_mut(blocks);
        let below = block_dot(&own[p..], &row[p..]);
        own[p][k % L] = -reciprocal * (of_z[head + k] * x[head + k] + reciprocal + below);
        for (other, &entry) in later.chunks_exact_mut(blocks).zip(&own.as_flattened()[k + 1..]) {
            other[p][k % L] = entry;
        }
    }
    for j in (0..head).rev() {
        let ((column, below), row) = (pattern.read(&factor.sparse, j), row_of(j));
        for q in 0..blocks {
            let mut sum = if L > 1 { combination(row, symmetric, blocks, q) } else { [0.0; L] };
            add_scaled(&mut sum, of_z[j], of_border[q]);
            for (&l, &i) in column[1..].iter().zip(below) {
                add_scaled(&mut sum, l, of_head[i as usize * blocks + q]);
            }
            of_head[j * blocks + q] = scaled(-column[0], sum);
        }
        let entries = pattern.column(j);
        for (of_entry, &i) in adjoint.sparse[entries.clone()].iter_mut().zip(pattern.rows(entries))
        {
            *of_entry = -block_dot(&of_head[i as usize * blocks..][..blocks], row);
        }
    }
    (0..variables).for_each(|k| symmetric[k * blocks + k / L][k % L] *= 0.5);
}
