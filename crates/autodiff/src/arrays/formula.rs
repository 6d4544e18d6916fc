//! Applying one formula to every row of some lists.

use super::{Group, by_rows, pays_for};
use crate::graph::{Graph, Real};

/// A function of `N` numbers that has no effect but its value, since one call may stand for many rows.
///
/// Every such closure is one. It is passed as a trait object, so that only the loop over rows is
/// compiled again for each formula.
pub trait Formula<const N: usize> {
    /// Its value at some numbers, which may be arrays.
    fn at(&mut self, numbers: [Real; N]) -> Real;

    /// Appends its value in each of `rows` rows. A list of one number serves for every row.
    fn push_rows(&mut self, lists: [&[Real]; N], rows: usize, results: &mut Vec<Real>);
}

impl<const N: usize, F: FnMut([Real; N]) -> Real> Formula<N> for F {
    fn at(&mut self, numbers: [Real; N]) -> Real {
        self(numbers)
    }

    fn push_rows(&mut self, lists: [&[Real]; N], rows: usize, results: &mut Vec<Real>) {
        results.extend((0..rows).map(|row| self(lists.map(|list| list[row.min(list.len() - 1)]))));
    }
}

impl<const N: usize> dyn Formula<N> + '_ {
    /// Its value in each row of some lists, recorded as array nodes where that pays.
    #[inline(never)]
    pub fn over_lists(&mut self, lists: [&[Real]; N]) -> Vec<Real> {
        let count = lists.iter().map(|list| list.len()).find(|&length| length != 1).unwrap_or(1);
        let height = lists.iter().find_map(|list| height(list)).unwrap_or(count.max(1));
        let mut results = Vec::with_capacity(count);
        for start in (0..count).step_by(height) {
            let lists =
                lists.map(|list| if list.len() == 1 { list } else { &list[start..][..height] });
            let varies = || lists.iter().any(|list| list.iter().any(|x| x.node().is_some()));
            let at_once = |rows: &[u32]| {
                let arrays = lists.map(|list| Real::array_at(list, rows));
                let has_all = arrays.iter().all(Option::is_some);
                has_all.then(|| self.at(arrays.map(Option::unwrap_or_default)))
            };
            match (pays_for(height, &lists) && varies()).then(|| by_rows(height, at_once)).flatten()
            {
                Some(groups) => results.append(&mut Group::joined(height, groups)),
                None => self.push_rows(lists, height, &mut results),
            }
        }
        results
    }
}

impl Real {
    /// A [formula](Formula)'s value in each row of some lists. A list of one number serves for every row.
    pub fn elementwise<const N: usize>(
        lists: [&[Real]; N],
        mut formula: impl FnMut([Real; N]) -> Real,
    ) -> Vec<Real> {
        <dyn Formula<N>>::over_lists(&mut formula, lists)
    }
}

/// The rows of a list that begins with whole arrays of one length, as a tall matrix does with its columns.
fn height(list: &[Real]) -> Option<usize> {
    let (array, 0) = list.first()?.element()? else { return None };
    let rows = Graph::recording(|graph| graph.rows(graph.listed[array]));
    let next = list.get(rows)?.element()?;
    (next.1 == 0 && list.len().is_multiple_of(rows) && pays_for(rows, &[list])).then_some(rows)
}
