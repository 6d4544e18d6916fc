//! Principal axes for the weights of a dense basis.
//!
//! In `sd * (B * z)`, as in a spline or a phylogenetic model, every row joins most of `z`. Along the
//! eigenvectors of `Bᵀ B` the weights are independent given `sd`, if their prior is the same in every
//! direction. A map that treats each alone is then nearly exact, and needs no factorisation.

use std::collections::{BTreeMap, BTreeSet};

use hmcc_dense::{Layout, Product, symmetric_eigen};
use hmcc_sparse::Rotation;

use super::factors::{Factor, ONE};
use super::rows::Row;

/// The fewest and the most weights that are turned, and the most numbers of their rows.
const SIZES: [usize; 2] = [3, 1000];
const MOST_NUMBERS: usize = 2_000_000;
/// Besides the basis, the weights may meet in this many kinds of row, as in their prior.
const MOST_OTHER_KINDS: usize = 3;

/// Turns the variables of each dense basis in these rows to its axes. The rotations' places are those of
/// the variables among `coordinates`.
pub(super) fn turn(rows: &mut [Row], coordinates: &[usize]) -> Vec<Rotation> {
    // For each factor: its variables, its rows, and its terms.
    let mut bases = BTreeMap::<Factor, (BTreeSet<u32>, BTreeSet<usize>, usize)>::new();
    for (number, row) in rows.iter().enumerate() {
        for term in
            row.terms.iter().filter(|term| term.1 != ONE && (term.0 as usize) < coordinates.len())
        {
            let (variables, own_rows, terms) = bases.entry(term.1).or_default();
            variables.insert(term.0);
            own_rows.insert(number);
            *terms += 1;
        }
    }
    let (mut rotations, mut turned) = (Vec::new(), BTreeSet::new());
    for (factor, (variables, own_rows, terms)) in bases {
        let size = variables.len();
        let is_dense = terms >= own_rows.len() * (size / 4).max(2);
        if is_dense && (SIZES[0]..=SIZES[1]).contains(&size) && variables.is_disjoint(&turned) {
            let list = Vec::from_iter(variables.iter().copied());
            if let Some(axes) = turn_basis(rows, factor, &list) {
                rotations.push(Rotation {
                    places: list.iter().map(|&i| coordinates[i as usize]).collect(),
                    axes,
                });
                turned.extend(variables);
            }
        }
    }
    rotations
}

fn turn_basis(rows: &mut [Row], basis: Factor, variables: &[u32]) -> Option<Vec<f64>> {
    let (size, place) = (variables.len(), |variable: u32| variables.binary_search(&variable).ok());
    // A column of `weights` for each row and factor in which the variables occur.
    let (mut columns, mut kinds, mut weights) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
    for (number, row) in rows.iter().enumerate() {
        for &(variable, factor, weight) in &row.terms {
            let Some(place) = place(variable) else { continue };
            let next = columns.len();
            let column = *columns.entry((number, factor)).or_insert(next);
            kinds.insert((row.scale, factor));
            (kinds.len() <= 1 + MOST_OTHER_KINDS && columns.len() * size <= MOST_NUMBERS)
                .then_some(())?;
            weights.resize(columns.len() * size, 0.0);
            weights[column * size + place] = weight;
        }
    }
    let of_basis = columns.iter().filter(|entry| entry.0.1 == basis);
    let own = Vec::from_iter(
        of_basis.flat_map(|(_, &column)| &weights[column * size..][..size]).copied(),
    );
    let (mut gram, mut axes, work) =
        (vec![0.0; size * (size + 1) / 2], vec![0.0; size * size], &mut Vec::new());
    let right = Layout::FULL.transpose();
    Product { right, lower: true, ..Product::new(size, own.len() / size, size) }
        .compute(&own, &own, &mut gram, work);
    symmetric_eigen(&gram, &mut vec![0.0; size], &mut axes, work);
    (kinds.len() > 1 && hmcc_autodiff::all_finite(&axes)).then_some(())?;

    let mut components = weights.clone();
    let left = Layout::FULL.transpose();
    Product { left, ..Product::new(size, size, columns.len()) }.compute(
        &axes,
        &weights,
        &mut components,
        work,
    );
    rows.iter_mut().for_each(|row| row.terms.retain(|term| place(term.0).is_none()));
    for ((number, factor), column) in columns {
        let own = variables.iter().zip(&components[column * size..]);
        rows[number].terms.extend(own.map(|(&variable, &weight)| (variable, factor, weight)));
    }
    Some(axes)
}
