//! Collapse: many squares of affine forms with a common scale become a few.
//!
//! A sum of squares is `|A x|^2`, where the last element of `x` is one. That equals `|R x|^2` for
//! the triangular factor of `A = QR`, which has no more rows than columns, however many observations
//! there are. Rotations lose no digits to collinear columns, as `A'A` would.
//!
//! Data far from zero would still lose digits in `R`. So the rows that share their rarest column,
//! such as a group's intercept, are taken about one of them: that one stays a node, computed as
//! written, and the others are it plus their differences from it, which are small and exact. It is the
//! one of most weight, so that where they are not exact, they err no more than it does itself.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::builder::{Builder, Form};
use super::qr::{Row, Triangle, merge};
use super::sums::{BAND, LARGE_OFFSET};
use crate::{Change, Op, Real};

/// Weighted squares, each as its weight's magnitude and the node that is squared.
type Squares = Vec<(f64, Real)>;

/// The rows of `A`, one after another, each sorted by node with its offset on `Real::ONE`.
#[derive(Default)]
struct Design {
    entries: Vec<(f64, Real)>,
    ends: Vec<usize>,
}

impl Design {
    fn rows(&self) -> impl Iterator<Item = &[(f64, Real)]> {
        self.ends
            .iter()
            .scan(0, |start, &end| Some(&self.entries[std::mem::replace(start, end)..end]))
    }
}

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
        const FEWEST_SQUARES: usize = 4;
        if squares.len() < FEWEST_SQUARES {
            return None;
        }
        let design = self.design(squares, deep)?;
        let mut counts = FxHashMap::<Real, usize>::default();
        design.entries.iter().for_each(|&(_, x)| *counts.entry(x).or_default() += 1);
        if 4 * counts.len() > 3 * squares.len() {
            return None;
        }
        // Rare columns go first, so that a group's column fills in nothing but its own row.
        let mut order: Vec<Real> = counts.keys().copied().collect();
        order.sort_by_key(|x| x.node().map_or((usize::MAX, 0), |node| (counts[x], node)));
        let (width, positions) =
            (order.len(), order.iter().copied().zip(0..).collect::<FxHashMap<Real, usize>>());

        // Column `c` is the centre of the rows that are led by `order[c]`, and column `width + c` is `order[c]`.
        let mut triangle = Triangle::new(2 * width, design.entries.len());
        let (mut row, mut difference) = (Row::new(), Row::new());
        let read = |entries: &[(f64, Real)], row: &mut Row| {
            row.clear();
            row.extend(entries.iter().map(|(value, x)| (width + positions[x], *value)));
            row.sort_unstable_by_key(|entry| entry.0);
            row[0].0 - width
        };
        let (mut centres, mut weights) = (vec![Row::new(); width], vec![0.0; width]);
        for (entries, &(weight, _)) in design.rows().zip(squares) {
            let leader = read(entries, &mut row);
            if weight > weights[leader] {
                weights[leader] = weight;
                centres[leader].clone_from(&row);
            }
        }
        for (entries, &(weight, _)) in design.rows().zip(squares) {
            let leader = read(entries, &mut row);
            difference.clear();
            difference.push((leader, 1.0));
            merge(&row, &centres[leader], |column, ours, theirs| {
                difference.extend((ours != theirs).then_some((column, ours - theirs)));
            });
            difference.iter_mut().for_each(|entry| entry.1 *= weight.sqrt());
            triangle.add(&mut difference)?;
        }
        let mut triangle = triangle.rows()?;
        pad_in_bands(&mut triangle);
        let mut columns = vec![Real::ZERO; width];
        columns.append(&mut order);
        for (leader, centre) in centres.iter().enumerate() {
            columns[leader] =
                self.sum_of(centre.iter().map(|&(column, value)| (value, columns[column])));
        }
        Some(
            triangle
                .iter()
                .map(|row| {
                    (1.0, self.sum_of(row.iter().map(|&(column, value)| (value, columns[column]))))
                })
                .collect(),
        )
    }

    /// The forms as rows, if they are finite and not much larger for being written out.
    fn design(&self, squares: &Squares, deep: bool) -> Option<Design> {
        const MOST_SUMS_IN_A_ROW: usize = 16;
        let (mut design, mut form, mut pending) = (Design::default(), Form::default(), Vec::new());
        for &(_, residual) in squares {
            self.range(residual)?;
            form.offset = 0.0;
            form.terms.clear();
            pending.push((1.0, residual));
            let mut sums = 0;
            while let Some((weight, x)) = pending.pop() {
                // A sum with a large offset is exact only as it stands.
                let opens = |offset: f64| {
                    sums == 0 || deep && (offset.abs() <= LARGE_OFFSET || form.offset == 0.0)
                };
                match self.affine(x).filter(|(offset, _)| opens(*offset)) {
                    Some(_) if sums == MOST_SUMS_IN_A_ROW => return None,
                    Some((offset, terms)) => {
                        sums += 1;
                        form.offset += weight * offset;
                        pending.extend(terms.map(|(inner, x)| (weight * inner, x)));
                    }
                    None => form.terms.extend((weight != 0.0).then_some((weight, x))),
                }
            }
            form.terms.sort_unstable_by_key(|(_, x)| x.index());
            let merged = form
                .terms
                .chunk_by(|a, b| a.1 == b.1)
                .map(|same| (same.iter().map(|term| term.0).sum(), same[0].1));
            design.entries.extend(merged.chain([(form.offset, Real::ONE)]));
            design.ends.push(design.entries.len());
        }
        Some(design)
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
