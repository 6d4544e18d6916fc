//! Products in which either side, or the result, may be a lower triangle.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

use crate::packed::{column, pack, packed_length, unpack};
use crate::scratch::matrices;
use crate::slices::{add_multiple, dot, vectorised};

/// How the numbers of a factor lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// They are a packed lower triangle.
    pub lower: bool,
    /// The factor is the transpose of the matrix that they make.
    pub transposed: bool,
}

impl Layout {
    /// A whole matrix.
    pub const FULL: Self = Self { lower: false, transposed: false };
    /// A packed lower triangle.
    pub const LOWER: Self = Self { lower: true, transposed: false };

    /// The same numbers, read as the transpose.
    pub const fn transpose(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    fn length(self, rows: usize, columns: usize) -> usize {
        if self.lower { packed_length(rows) } else { rows * columns }
    }

    fn structure(self) -> BlockStructure {
        match (self.lower, self.transposed) {
            (false, _) => BlockStructure::Rectangular,
            (true, false) => BlockStructure::TriangularLower,
            (true, true) => BlockStructure::TriangularUpper,
        }
    }

    /// The factor as a matrix. A triangle is unpacked into `room`.
    fn view<'a>(
        self,
        numbers: &'a [f64],
        (rows, columns): (usize, usize),
        mut room: MatMut<'a, f64>,
    ) -> MatRef<'a, f64> {
        let stored = if self.lower {
            unpack(numbers, room.rb_mut());
            faer::reborrow::IntoConst::into_const(room)
        } else if self.transposed {
            MatRef::from_column_major_slice(numbers, columns, rows)
        } else {
            MatRef::from_column_major_slice(numbers, rows, columns)
        };
        if self.transposed { stored.transpose() } else { stored }
    }
}

/// The product of a `rows` by `inner` factor and an `inner` by `columns` factor.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub rows: usize,
    pub inner: usize,
    pub columns: usize,
    pub left: Layout,
    pub right: Layout,
    /// Only the lower triangle of the square result is computed, and it is packed.
    pub lower: bool,
    /// The result's sign is changed.
    pub negated: bool,
}

impl Product {
    /// The plain product of whole matrices.
    pub const fn new(rows: usize, inner: usize, columns: usize) -> Self {
        let (left, right) = (Layout::FULL, Layout::FULL);
        Self { rows, inner, columns, left, right, lower: false, negated: false }
    }

    /// How many numbers the left factor, the right factor and the result have.
    pub fn lengths(&self) -> [usize; 3] {
        [
            self.left.length(self.rows, self.inner),
            self.right.length(self.inner, self.columns),
            self.result().length(self.rows, self.columns),
        ]
    }

    /// How the result lies.
    pub fn result(&self) -> Layout {
        Layout { lower: self.lower, transposed: false }
    }

    /// Writes the product of `a` and `b` to `c`.
    pub fn compute(&self, a: &[f64], b: &[f64], c: &mut [f64], work: &mut Vec<f64>) {
        let Self { rows, inner, columns, left, right, lower, negated } = *self;
        let sign = if negated { -1.0 } else { 1.0 };
        if left.lower && columns == 1 {
            return triangle_times_vector(sign, a, left.transposed, b, c);
        } else if right.lower && rows == 1 {
            return triangle_times_vector(sign, b, !right.transposed, a, c);
        } else if lower && inner == 1 {
            return lower_outer_product(sign, a, b, c);
        }
        let room = |is_packed: bool, n: usize| if is_packed { (n, n) } else { (0, 0) };
        let [for_a, for_b, mut for_c] =
            matrices(work, [room(left.lower, inner), room(right.lower, inner), room(lower, rows)]);
        let (a, b) = (left.view(a, (rows, inner), for_a), right.view(b, (inner, columns), for_b));
        let result = match lower {
            true => for_c.rb_mut(),
            false => MatMut::from_column_major_slice_mut(c, rows, columns),
        };
        let [of_c, of_a, of_b] = [self.result(), left, right].map(Layout::structure);
        matmul(result, of_c, Accum::Replace, a, of_a, b, of_b, sign, Par::Seq);
        if lower {
            pack(for_c.rb(), c);
        }
    }
}

fn triangle_times_vector(sign: f64, l: &[f64], transposed: bool, x: &[f64], y: &mut [f64]) {
    let n = x.len();
    y.fill(0.0);
    vectorised(
        #[inline(always)]
        || {
            for j in 0..n {
                if transposed {
                    y[j] = sign * dot(&l[column(n, j)], &x[j..]);
                } else {
                    add_multiple(&mut y[j..], sign * x[j], &l[column(n, j)]);
                }
            }
        },
    );
}

fn lower_outer_product(sign: f64, x: &[f64], y: &[f64], c: &mut [f64]) {
    vectorised(
        #[inline(always)]
        || {
            for (j, y) in y.iter().enumerate() {
                for (c, x) in c[column(x.len(), j)].iter_mut().zip(&x[j..]) {
                    *c = x * (sign * y);
                }
            }
        },
    );
}
