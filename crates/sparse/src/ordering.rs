//! The order of elimination, by minimum degree, which also gives the factor's pattern.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

/// Each variable in the order of elimination, with its neighbours at that time. There is none if the
/// factorisation would take over `most` multiplications, and finding that out takes no longer.
pub(crate) fn eliminate(
    mut neighbours: Vec<FxHashSet<u32>>,
    most: usize,
) -> Option<Vec<(u32, Vec<u32>)>> {
    let degrees =
        neighbours.iter().zip(0u32..).map(|(all, variable)| Reverse((all.len(), variable)));
    let mut queue: BinaryHeap<_> = degrees.collect();
    let (mut order, mut is_done, mut work) = (Vec::new(), vec![false; neighbours.len()], 0usize);
    while let Some(Reverse((degree, variable))) = queue.pop() {
        if is_done[variable as usize] || degree != neighbours[variable as usize].len() {
            continue;
        }
        // Its neighbours become a dense block, which must be factored too.
        work += degree * degree / 2;
        if work.saturating_add(degree.saturating_pow(3) / 6) > most {
            return None;
        }
        is_done[variable as usize] = true;
        let clique: Vec<u32> =
            std::mem::take(&mut neighbours[variable as usize]).into_iter().collect();
        for &other in &clique {
            let own = &mut neighbours[other as usize];
            own.remove(&variable);
            own.extend(clique.iter().filter(|&&third| third != other));
            queue.push(Reverse((own.len(), other)));
        }
        order.push((variable, clique));
    }
    Some(order)
}
