//! Collapse: many squares of affine forms with a common scale become a few.
//!
//! A sum of squares is `|A x|^2`, where the last element of `x` is one. That equals `|R x|^2` for
//! the triangular factor of `A = QR`, which has no more rows than columns, however many observations
//! there are. Rotations lose no digits to collinear columns, as `A'A` would.
//!
//! Data far from zero would still lose digits in `R`, so the rows are centred first. They are grouped
//! by their rarest column, such as a group's intercept. One row of each group is its centre, and is
//! computed as written. Each other row is the centre plus a difference, which is small and usually
//! exact. The centre is the row of most weight, so an inexact difference errs no more than it does.

mod design;
mod qr;

use std::collections::BTreeMap;

use self::qr::{Row, Triangle, merge};
use super::builder::{Builder, Form};
use super::sums::BAND;
use crate::graph::{Op, Real};
use crate::note::Change;

/// Weighted squares, each as its weight's magnitude and the node that is squared.
type Squares = Vec<(f64, Real)>;

impl Builder {
    pub fn collapse_squares(&mut self, form: &mut Form) {
        // By the scale that divides the residual, whether it divides after squaring, and the sign.
        let mut groups = BTreeMap::<_, (Squares, Vec<(f64, Real)>)>::new();
        form.terms.retain(|&(weight, term)| {
            let Some((residual, scale, is_variance)) =
                self.as_square(term).filter(|_| weight.is_normal())
            else {
                return true;
            };
            let (squares, terms) =
                groups.entry((scale.node(), is_variance, weight < 0.0)).or_default();
            squares.push((weight.abs(), residual));
            terms.push((weight, term));
            false
        });
        let site = self.site;
        for ((scale, is_variance, negative), (mut squares, terms)) in groups {
            self.site = self.graph.site(terms[terms.len() / 2].1.index());
            if let Some(fewer) =
                self.fewer_squares(&squares, true).or_else(|| self.fewer_squares(&squares, false))
            {
                self.note(self.site, Change::Collapsed, squares.len(), fewer.len());
                squares = fewer;
            } else if scale.is_none() || squares.len() == 1 {
                form.terms.extend(terms);
                continue;
            }
            let squares: Vec<_> = squares
                .into_iter()
                .map(|(weight, residual)| (weight, self.square(residual)))
                .collect();
            let mut total = self.sum_of(squares);
            if let Some(scale) = scale.map(Real::of_node) {
                let inverse = self.apply(Op::Div, &[Real::ONE, scale]);
                let precision = if is_variance { inverse } else { self.square(inverse) };
                total = self.apply(Op::Mul, &[total, precision]);
            }
            form.terms.push((if negative { -1.0 } else { 1.0 }, total));
        }
        self.site = site;
    }

    /// Reads a term as `(r / s)^2` or `r^2 / s`, where `s` may be one.
    fn as_square(&self, term: Real) -> Option<(Real, Real, bool)> {
        let root = |x: Real| self.pair(x, Op::Mul).filter(|(a, b)| a == b).map(|pair| pair.0);
        let quotient = |x: Real| {
            self.pair(x, Op::Div).filter(|(above, below)| above.node().and(below.node()).is_some())
        };
        if let Some((above, variance)) = quotient(term) {
            return Some((root(above)?, variance, true));
        }
        let whole = root(term)?;
        let (residual, scale) = quotient(whole).unwrap_or((whole, Real::ONE));
        Some((residual, scale, false))
    }

    /// Squares with the same sum and far fewer terms, if there are such. With `deep`, the forms are
    /// taken through the sums inside them.
    fn fewer_squares(&mut self, squares: &Squares, deep: bool) -> Option<Squares> {
        const MIN_SQUARES: usize = 4;
        if squares.len() < MIN_SQUARES {
            return None;
        }
        let mut design = self.design(squares, deep)?;
        let mut order = design.order_columns(3 * squares.len() / 4)?;
        let width = order.len();

        let (mut centres, mut weights) = (vec![&[][..]; width], vec![0.0; width]);
        for (row, &(weight, _)) in design.rows().zip(squares) {
            let leader = row[0].0;
            if weight > weights[leader] {
                (weights[leader], centres[leader]) = (weight, row);
            }
        }
        // Column `c` is the centre of the rows that are led by `order[c]`, and column `width + c` is `order[c]`.
        let (mut triangle, mut difference) = (Triangle::new(2 * width, design.len()), Row::new());
        for (row, &(weight, _)) in design.rows().zip(squares) {
            let leader = row[0].0;
            difference.clear();
            difference.push((leader, 1.0));
            merge(row, centres[leader], |column, ours, theirs| {
                difference.extend((ours != theirs).then_some((width + column, ours - theirs)));
            });
            difference.iter_mut().for_each(|entry| entry.1 *= weight.sqrt());
            triangle.add(&mut difference)?;
        }
        let mut triangle = triangle.rows()?;
        pad_in_bands(&mut triangle);
        let mut combine = |row: &[(usize, f64)], columns: &[Real]| {
            self.sum_of(row.iter().map(|&(column, value)| (value, columns[column])))
        };
        let mut columns: Vec<Real> = centres.iter().map(|centre| combine(centre, &order)).collect();
        columns.append(&mut order);
        Some(triangle.iter().map(|row| (1.0, combine(row, &columns))).collect())
    }
}

/// Gives the rows of a dense triangle the same columns in bands, so that each band is one batch.
fn pad_in_bands(rows: &mut [Row]) {
    let is_tail = |row: &Row, of: &Row| {
        row.len() + 1 == of.len() && row.iter().zip(&of[1..]).all(|(a, b)| a.0 == b.0)
    };
    for triangle in rows.chunk_by_mut(|above, row| is_tail(row, above)) {
        for band in triangle.rchunks_exact_mut(BAND) {
            let zeros: Row = band[0].iter().map(|&(column, _)| (column, 0.0)).collect();
            for (missing, row) in band.iter_mut().enumerate() {
                row.splice(..0, zeros[..missing].iter().copied());
            }
        }
    }
}
