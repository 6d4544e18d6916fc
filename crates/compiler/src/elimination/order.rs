//! The order of the sums: always the int whose table is then smallest. Of equals, the last is taken, so
//! that chains which end alike share their sums.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Budget, MAX_ENTRIES, Refusal, Result};

/// It looks only at which ints share a table, so a model that is too large is refused at once.
pub fn order<'a>(
    scopes: impl Iterator<Item = &'a [usize]>,
    sizes: &[usize],
    budget: &mut Budget,
) -> Result<Vec<usize>> {
    // Each int is among its own neighbours.
    let mut neighbours: Vec<BTreeSet<usize>> = (0..sizes.len()).map(|int| [int].into()).collect();
    for scope in scopes {
        scope.iter().for_each(|&int| neighbours[int].extend(scope));
    }
    let cost = |ints: &BTreeSet<usize>| {
        let times = |count: usize, &int: &usize| {
            count.checked_mul(sizes[int]).filter(|&n| n <= MAX_ENTRIES)
        };
        ints.iter().try_fold(1, times).unwrap_or(usize::MAX)
    };
    let mut costs: Vec<usize> = neighbours.iter().map(cost).collect();
    let mut queue: BTreeSet<_> = costs.iter().copied().zip((0..).map(Reverse)).collect();
    let (mut order, mut in_all) = (Vec::new(), 0);
    while let Some((entries, Reverse(int))) = queue.pop_first() {
        let mut tied = std::mem::take(&mut neighbours[int]);
        if entries > MAX_ENTRIES {
            return Err(Refusal::Tied(Vec::from_iter(tied), None));
        }
        tied.remove(&int);
        for &other in &tied {
            neighbours[other].remove(&int);
            neighbours[other].extend(&tied);
            queue.remove(&(costs[other], Reverse(other)));
            costs[other] = cost(&neighbours[other]);
            queue.insert((costs[other], Reverse(other)));
        }
        in_all += entries;
        order.push(int);
    }
    budget.spend(in_all).map(|()| order)
}
