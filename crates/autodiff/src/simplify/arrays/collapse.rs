//! The column form of the [collapse](crate::simplify::collapse): a total of squares over fewer rows.
//!
//! The residual is read as `r = Σ c[k] x[k]`, for columns of data `x[k]`. A **cell** is a class of rows
//! that share all the coefficients `c[k]`, such as a group with its own intercept. Each row is its
//! cell's centre, which is computed as written, plus `Σ c[k] d[k]` for the differences `d[k]` of its data.
//!
//! Gram-Schmidt within each cell takes the centre, and the coefficients that differ between cells, into
//! one square each. What remains has scalar coefficients, and becomes one triangle. Modified
//! Gram-Schmidt gives as exact a triangle as reflections do (Björck and Paige, 1992).

use rustc_hash::FxHashMap;

use super::classes::Classes;
use super::totals::{Pass, Weights};
use crate::graph::tables::{Column, Indexes};
use crate::graph::{Op, Real, terms};
use crate::note::Change;
use crate::settings::Optimisation;
use crate::simplify::sums::BAND;
use hmcc_dense::slices::{add_multiple, dot};

const DEEPEST: usize = 200;
/// The most multiplications that are spent on one triangle.
const MAX_WORK: usize = 1 << 33;

/// Coefficients in the new graph, each with its column unless that is all ones.
type Form = Vec<(Option<Column>, Real)>;

/// Reads nodes of the old graph as forms.
struct Reader<'a, 'g> {
    pass: &'a Pass<'g>,
    images: &'a [Real],
    forms: FxHashMap<Real, Form>,
    /// The nodes that the coefficients are made of.
    atoms: Vec<Real>,
}

impl Reader<'_, '_> {
    fn atom(&mut self, x: Real) -> Real {
        self.atoms.push(x);
        x.image(self.images)
    }

    fn has_column(&self, x: Real) -> bool {
        x.node().is_some_and(|node| self.pass.has_column[node])
    }

    fn form(&mut self, x: Real, depth: usize) -> Form {
        let old = self.pass.old;
        if !self.has_column(x) || depth == DEEPEST {
            return vec![(None, self.atom(x))];
        }
        if let Some(form) = self.forms.get(&x) {
            return form.clone();
        }
        let scaled = |form: Form, scale: &dyn Fn(Real) -> Real| {
            form.into_iter().map(|(x, c)| (x, scale(c))).collect()
        };
        let form = match (old.op(x.index()), old.operands(x.index())) {
            (Op::Column(number), _) => vec![(Some(old.columns.get(number).clone()), Real::ONE)],
            (Op::Sum, operands) => {
                let (mut places, mut sums) = (FxHashMap::default(), Vec::<(_, Vec<_>)>::new());
                for (weight, term) in terms(operands).chain([(1.0, operands[0])]) {
                    for (column, c) in self.form(term, depth + 1) {
                        let place = *places.entry(column.clone()).or_insert(sums.len());
                        sums.extend((place == sums.len()).then(|| (column, Vec::new())));
                        sums[place].1.push((weight.into(), c));
                    }
                }
                sums.into_iter().map(|(column, terms)| (column, Real::dot(terms))).collect()
            }
            (Op::Mul, &[a, b] | &[b, a]) if !self.has_column(a) => {
                let a = self.atom(a);
                scaled(self.form(b, depth + 1), &|c| a * c)
            }
            (Op::Div, &[a, b]) if !self.has_column(b) => {
                let b = self.atom(b);
                scaled(self.form(a, depth + 1), &|c| c / b)
            }
            (Op::Mul, &[a, b] | &[b, a]) if old.column(a).is_some() => {
                let factors = old.column(a).cloned().unwrap_or_default();
                let times = |column: Option<Column>| match column {
                    Some(column) => column.iter().zip(factors.iter()).map(|(x, y)| x * y).collect(),
                    None => factors.clone(),
                };
                self.form(b, depth + 1)
                    .into_iter()
                    .map(|(column, c)| (Some(times(column)), c))
                    .collect()
            }
            _ => vec![(None, self.atom(x))],
        };
        self.forms.insert(x, form.clone());
        form
    }
}

impl Pass<'_> {
    /// The weighted total of a square, if it can be had from far fewer.
    pub fn collapsed(&mut self, square: Real, weights: &Weights, images: &[Real]) -> Option<Real> {
        let old = self.old;
        let (Op::Mul, &[mut residual, other]) =
            (old.op(square.index()), old.operands(square.index()))
        else {
            return None;
        };
        (residual == other && self.settings.uses(Optimisation::Collapse)).then_some(())?;
        self.range(residual)?;
        let (mut weights, mut scale) = (weights.clone(), Real::ONE);
        loop {
            let (factor, rest, power) =
                match (old.op(residual.index()), old.operands(residual.index())) {
                    (Op::Mul, x) => match self.factor(x) {
                        Some((factor, rest)) => (factor, rest, 2),
                        None => break,
                    },
                    (Op::Div, &[a, b]) if old.rows(b) == 1 || old.column(b).is_some() => (b, a, -2),
                    _ => break,
                };
            match old.column(factor) {
                _ if old.rows(rest) == 1 => break,
                Some(column) => weights = weights.times(column.iter().map(|x| x.powi(power))),
                None => scale *= factor.image(images).pow(f64::from(power)),
            }
            residual = rest;
        }
        let sign = if weights.iter().all(|weight| weight <= 0.0) { -1.0 } else { 1.0 };
        weights
            .iter()
            .all(|weight| (0.0..f64::INFINITY).contains(&(sign * weight)))
            .then_some(())?;

        let mut reader =
            Reader { pass: self, images, forms: FxHashMap::default(), atoms: Vec::new() };
        let form = reader.form(residual, 0);
        let (atoms, rows) = (reader.atoms, weights.rows);
        let (local, global): (Vec<_>, Vec<_>) = form
            .into_iter()
            .filter_map(|(column, c)| Some((column?, c)))
            .partition(|term| term.1.is_array());
        let (keys, one_cell);
        let cells = if atoms.iter().any(|&x| old.rows(x) > 1) {
            keys = self.repeats.joint(&atoms)?;
            keys.classes(old)?
        } else {
            one_cell = Classes { of_rows: vec![0; rows].into(), firsts: vec![0].into() };
            &one_cell
        };
        let (squares, width) =
            (cells.count() * (1 + local.len()) + global.len(), local.len() + global.len());
        (2 * squares <= rows && rows * width * width <= MAX_WORK).then_some(())?;

        let roots: Vec<f64> = weights.iter().map(|weight| weight.abs().sqrt()).collect();
        let total = fewer_squares(residual.image(images), roots, cells, local, global)?;
        self.note(square, Change::Collapsed, rows, squares);
        Some(sign * scale * total)
    }
}

/// The total of `(roots * residual)^2`.
fn fewer_squares(
    residual: Real,
    roots: Vec<f64>,
    cells: &Classes,
    local: Vec<(Column, Real)>,
    global: Vec<(Column, Real)>,
) -> Option<Real> {
    let mut centres = cells.firsts.to_vec();
    for (row, &cell) in cells.of_rows.iter().enumerate() {
        if roots[row] > roots[centres[cell as usize] as usize] {
            centres[cell as usize] = row as u32;
        }
    }
    let differences = |(column, _): &(Column, Real)| -> Vec<f64> {
        let at_centres = column.at(&centres);
        let rows = column.iter().zip(cells.of_rows.iter()).zip(&roots);
        rows.map(|((x, &cell), root)| (x - at_centres[cell as usize]) * root).collect()
    };
    let mut columns: Vec<Vec<f64>> =
        [roots.clone()].into_iter().chain(local.iter().chain(&global).map(differences)).collect();
    // No square may overflow, or lose digits to underflow.
    columns
        .iter()
        .flatten()
        .all(|&x| x == 0.0 || (1e-100..1e100).contains(&x.abs()))
        .then_some(())?;
    let all = [residual].into_iter().chain(local.iter().chain(&global).map(|term| term.1));
    let centres = Indexes::from(centres);
    let coefficients: Vec<Real> = all.map(|c| c.gather(centres.clone())).collect();

    let mut totals = Vec::new();
    for first in 0..=local.len() {
        let row = eliminate(&mut columns[first..], cells);
        let terms = row
            .into_iter()
            .map(Real::column)
            .zip(&coefficients[first..])
            .filter(|term| term.0 != Real::ZERO);
        totals.push(Real::dot(terms.map(|(x, &c)| (x, c))).square().total(cells.count()));
    }
    let (first, width) = (1 + local.len(), global.len());
    for (k, row) in triangle(&columns[first..]).chunks(width.max(1)).enumerate() {
        // Rows with the same terms run side by side.
        let start = width
            .saturating_sub((width - k).next_multiple_of(BAND))
            .min(k)
            .max(if width < BAND { k } else { 0 });
        let terms = row[start..]
            .iter()
            .map(|&x| x.into())
            .zip(coefficients[first + start..].iter().copied());
        totals.push(Real::dot(terms).square());
    }
    Some(totals.into_iter().sum())
}

/// Takes the first column out of the others within each cell, and returns that row of each cell's triangle.
fn eliminate(columns: &mut [Vec<f64>], cells: &Classes) -> Vec<Vec<f64>> {
    let (unit, others) = columns.split_first_mut().expect("there is a column");
    let norms: Vec<f64> =
        cells.add_up(unit.iter().map(|x| x * x)).into_iter().map(f64::sqrt).collect();
    for (x, &cell) in unit.iter_mut().zip(cells.of_rows.iter()) {
        *x = if norms[cell as usize] > 1e-140 { *x / norms[cell as usize] } else { 0.0 };
    }
    let project = |other: &mut Vec<f64>| {
        if cells.count() == 1 {
            let length = dot(unit, other);
            add_multiple(other, -length, unit);
            return vec![length];
        }
        let lengths = cells.add_up(unit.iter().zip(other.iter()).map(|(a, b)| a * b));
        for ((x, unit), &cell) in other.iter_mut().zip(unit.iter()).zip(cells.of_rows.iter()) {
            *x -= lengths[cell as usize] * unit;
        }
        lengths
    };
    [norms].into_iter().chain(others.iter_mut().map(project)).collect()
}

/// The upper triangle `R`, row by row, for which `|R c| = |columns c|`. The rows are taken a block at a
/// time, under the triangle so far, so that the work stays in the cache.
fn triangle(columns: &[Vec<f64>]) -> Vec<f64> {
    const BLOCK: usize = 128;
    let (width, rows) = (columns.len(), columns.first().map_or(0, Vec::len));
    let (mut r, mut block) = (vec![0.0f64; width * width], vec![[0.0; BLOCK]; width]);
    for start in (0..rows).step_by(BLOCK) {
        let height = BLOCK.min(rows - start);
        for (own, column) in block.iter_mut().zip(columns) {
            own[..height].copy_from_slice(&column[start..][..height]);
            own[height..].fill(0.0);
        }
        // A reflection takes each column of the block into the triangle's diagonal.
        for k in 0..width {
            let (x, others) = block[k..].split_first_mut().expect("k is below the width");
            let (row, squares) = (&mut r[k * width + k..(k + 1) * width], dot(x, x));
            if squares < 1e-280 {
                continue;
            }
            let norm = (row[0] * row[0] + squares).sqrt().copysign(row[0]);
            let head = row[0] + norm;
            row[0] = -norm;
            for (above, other) in row[1..].iter_mut().zip(others) {
                let factor = (head * *above + dot(x, other)) / (norm * head);
                *above -= factor * head;
                add_multiple(other, -factor, x);
            }
        }
    }
    r
}
