//! Between lists of numbers and array nodes.

use std::collections::BTreeMap;

use nalgebra::DMatrix;
use rustc_hash::FxHashMap;

use super::{is_in_rows, least_rows, pays_for, policy, rows};
use crate::graph::tables::{Column, Indexes};
use crate::graph::{Graph, Op, Operation, Real, parts, recorder};

/// Fewer elements of an array than this are read one by one.
const FEW: usize = 16;
/// A list whose sources have so many rows on average is split by source, and not put together.
const ROWS_OF_A_PART: usize = 800;

/// Where a number of a list comes from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Known,
    Scalar,
    Array(usize),
}

#[inline]
fn source(x: Real) -> Source {
    match (x.known(), x.element()) {
        (Some(_), _) => Source::Known,
        (_, Some((array, _))) => Source::Array(array),
        _ => Source::Scalar,
    }
}

/// The positions in a list of the numbers from each source.
fn by_source(list: impl Iterator<Item = Real>) -> BTreeMap<Source, Vec<u32>> {
    let mut sources = BTreeMap::<_, Vec<u32>>::new();
    let mut list = (0..).zip(list.map(source)).peekable();
    while let Some(&(_, first)) = list.peek() {
        let positions = sources.entry(first).or_default();
        positions.extend(std::iter::from_fn(|| Some(list.next_if(|next| next.1 == first)?.0)));
    }
    sources
}

impl Real {
    /// The array of a list that is not empty. It is a scalar if all are the same.
    ///
    /// There is none if the list itself has arrays, as one within [`by_rows`](super::by_rows) may.
    pub fn array(list: &[Real]) -> Option<Real> {
        let first = source(list[0]);
        if list.iter().all(|&x| source(x) == first) {
            return of_one_source(first, list.iter().copied());
        }
        let sources = by_source(list.iter().copied());
        if is_in_rows() && sources.contains_key(&Source::Known) {
            // Formulas treat known numbers in their own way.
            rows::split_by(list.iter().map(|x| x.known().is_some().into()));
            return None;
        }
        let least = if policy().is_eager() { 3 } else { ROWS_OF_A_PART };
        if is_in_rows() && sources.len() <= (list.len() / least).min(rows::FEW_GROUPS) {
            // Each part can then be used in the loop that computes it.
            rows::split_by(list.iter().map(|x| x.element().map_or(u64::MAX, |x| x.0 as u64)));
            return None;
        }
        let part = |(source, positions): (Source, Vec<u32>)| {
            let x = of_one_source(source, positions.iter().map(|&i| list[i as usize]))?;
            Some((positions.into(), x))
        };
        Some(Real::scatter(list.len(), sources.into_iter().map(part).collect::<Option<_>>()?))
    }

    /// The list of an array of so many rows, or of a scalar that serves for them all.
    pub fn elements(self, rows: usize) -> Vec<Real> {
        let structure = |graph: &Graph| {
            let node = self.node().filter(|_| graph.rows(self) > 1)?;
            let op = graph.op(node);
            Some((op, if op.is_structural() { graph.operands(node).to_vec() } else { Vec::new() }))
        };
        let indexes = |number| Graph::recording(|graph| graph.indexes.get(number).clone());
        match Graph::recording(structure) {
            None => vec![self; rows],
            Some((Op::Column(_), _)) => {
                self.as_column().iter().flat_map(|x| x.iter()).map(|&x| x.into()).collect()
            }
            Some((Op::Pack, scalars)) => scalars,
            Some((Op::Gather(number), x)) if x[0].rows() <= 4 * rows => {
                let source = x[0].elements(x[0].rows());
                indexes(number).iter().map(|&row| source[row as usize]).collect()
            }
            Some((Op::Scatter, x)) => {
                let parts: Vec<_> = parts(&x).map(|(number, x)| (indexes(number), x)).collect();
                placed(rows, &parts).unwrap_or_else(|| self.own_elements(rows))
            }
            Some(_) => self.own_elements(rows),
        }
    }

    fn own_elements(self, rows: usize) -> Vec<Real> {
        let number = recorder::with(|recorder| {
            let listed = &mut recorder.graph.listed;
            *recorder.arrays.numbers.entry(self).or_insert_with(|| {
                listed.push(self);
                listed.len() - 1
            })
        });
        match Real::of_elements(number, rows) {
            Some(elements) => elements.collect(),
            None => (0..rows as u32).map(|row| self.row(row)).collect(),
        }
    }

    /// Like [`Real::array`], for some of a list's rows, which ascend. A list of one number serves for all.
    pub fn array_at(list: &[Real], rows: &[u32]) -> Option<Real> {
        match list.len() {
            1 => Some(list[0]),
            length if length == rows.len() => Real::array(list),
            _ => Real::array(&rows.iter().map(|&row| list[row as usize]).collect::<Vec<_>>()),
        }
    }
}

/// The array of a list whose numbers have one source.
fn of_one_source(source: Source, list: impl Iterator<Item = Real> + Clone) -> Option<Real> {
    Some(match source {
        Source::Known => Real::column(Column::from_iter(list.map(Real::number))),
        Source::Array(array) => {
            let rows = list.map(|x| x.element().map_or(0, |element| element.1));
            Graph::recording(|graph| graph.listed[array]).gather(rows.collect())
        }
        Source::Scalar => {
            let (distinct, indexes) = distinct(list.map(Real::index));
            if Graph::recording(|graph| distinct.iter().any(|&x| graph.rows(x) > 1)) {
                return None;
            }
            Real::pack(&distinct).gather(indexes)
        }
    })
}

/// Each of these nodes once, in the graph's order, and where each is among those.
fn distinct(nodes: impl Iterator<Item = usize> + Clone) -> (Vec<Real>, Indexes) {
    let (least, most, count) =
        nodes.clone().fold((usize::MAX, 0, 0), |(least, most, count), node| {
            (least.min(node), most.max(node), count + 1)
        });
    if most - least > 16 * count {
        let mut sorted: Vec<usize> = nodes.clone().collect();
        sorted.sort_unstable();
        sorted.dedup();
        let places: FxHashMap<usize, u32> = sorted.iter().copied().zip(0..).collect();
        return (
            sorted.into_iter().map(Real::of_node).collect(),
            nodes.map(|node| places[&node]).collect(),
        );
    }
    let (mut places, mut found) = (vec![0u32; most - least + 1], Vec::new());
    nodes.clone().for_each(|node| places[node - least] = 1);
    for (node, place) in (least..).zip(&mut places).filter(|entry| *entry.1 == 1) {
        *place = found.len() as u32;
        found.push(Real::of_node(node));
    }
    (found, nodes.map(|node| places[node - least]).collect())
}

/// The list of a scatter, unless two of its numbers meet in a row.
fn placed(rows: usize, parts: &[(Indexes, Real)]) -> Option<Vec<Real>> {
    let mut is_taken = vec![false; rows];
    let mut all = parts.iter().flat_map(|part| part.0.iter());
    all.all(|&row| !std::mem::replace(&mut is_taken[row as usize], true)).then(|| {
        let mut list = vec![Real::ZERO; rows];
        for (indexes, x) in parts {
            indexes
                .iter()
                .zip(x.elements(indexes.len()))
                .for_each(|(&row, x)| list[row as usize] = x);
        }
        list
    })
}

/// Whether a list is taken from an array, and is long enough to stay one.
pub(super) fn is_of_array(list: &[Real]) -> bool {
    list.len() >= FEW
        && [0, list.len() / 2, list.len() - 1].iter().all(|&i| list[i].element().is_some())
}

/// Weighted terms with the same sum as these products, whose second factors are elements.
pub(crate) fn products(pairs: &[(Real, Real)]) -> Vec<(f64, Real)> {
    let mut terms = Vec::new();
    let one_by_one =
        |(a, b): (Real, Real)| a.known().map_or_else(|| (1.0, a * b), |a| (a, b.scalar()));
    if is_in_rows() || policy().is_lazy {
        return pairs.iter().copied().map(one_by_one).collect();
    }
    for (source, positions) in by_source(pairs.iter().map(|pair| pair.1)) {
        let pairs = positions.iter().map(|&i| pairs[i as usize]);
        let Source::Array(array) = source else { unreachable!("these are elements") };
        let rows = Graph::recording(|graph| graph.rows(graph.listed[array]));
        if positions.len() < FEW.max(rows / 2).min(least_rows()) {
            terms.extend(pairs.map(one_by_one));
            continue;
        }
        let factors = Real::array(&pairs.clone().map(|pair| pair.0).collect::<Vec<_>>())
            .zip(of_one_source(source, pairs.map(|pair| pair.1)));
        let (a, b) = factors.expect("only the lists within rows have arrays");
        terms.push((1.0, (a * b).total(positions.len())));
    }
    terms
}

/// Whether a matrix with so many rows and numbers is best kept as an array for each column.
pub fn is_tall(rows: usize, numbers: usize) -> bool {
    pays_for(rows, &[]) || rows >= 2 * FEW && pays_for(numbers / 20, &[])
}

/// `a * b` with an array for each column, if `a` is tall and its columns are best kept as arrays.
pub(crate) fn tall_product(a: &DMatrix<Real>, b: &DMatrix<Real>) -> Option<DMatrix<Real>> {
    /// The most numbers of `b`, for each of which there is a node.
    const MAX_COEFFICIENTS: usize = 1 << 15;
    let (rows, inner) = a.shape();
    let is_known = |x: &DMatrix<Real>| x.iter().all(|x| x.known().is_some());
    if !is_tall(rows, a.len())
        || !(1..=MAX_COEFFICIENTS).contains(&b.len())
        || is_known(b) && is_known(a)
    {
        return None;
    }
    // A square matrix that depends on parameters is a routine's work, and a sparse one the simplifier's.
    let zeros = a.iter().filter(|&&x| x == Real::ZERO).count();
    if !is_known(a) && rows < 4 * inner || 8 * zeros > 7 * a.len() {
        return None;
    }
    let columns: Vec<Real> = a.as_slice().chunks(rows).map(Real::array).collect::<Option<_>>()?;
    let mut result = Vec::with_capacity(rows * b.ncols());
    for coefficients in b.as_slice().chunks(inner) {
        let coefficients = coefficients.iter().map(|x| x.scalar());
        result.append(&mut Real::dot(columns.iter().copied().zip(coefficients)).elements(rows));
    }
    Some(DMatrix::from_vec(rows, b.ncols(), result))
}
