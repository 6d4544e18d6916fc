//! Tracing a loop's body once.
//!
//! What a pass takes over from the one before is a placeholder. How the body uses each placeholder then
//! proves whether the passes are independent, in which case the body's nodes are all that is needed.
//! Otherwise the loop is a [scan](super::scan).

use std::ops::Range;

use super::rows::{self, Group};
use super::scan;
use crate::graph::{Graph, Op, Real};

/// What a loop's body gives.
#[derive(Debug)]
pub struct Pass {
    /// What the next pass takes over.
    pub state: Vec<Real>,
    /// What else is wanted of each pass.
    pub results: Vec<Option<Real>>,
}

/// What a loop gives.
#[derive(Debug)]
pub struct Passes {
    /// The state after the last pass.
    pub state: Vec<Real>,
    /// The passes in groups, each with an array for each of its results.
    pub groups: Vec<Group<Vec<Option<Real>>>>,
}

/// What a pass does with one number of the state.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// It neither reads nor changes it.
    Ignores,
    Reads,
    /// It sets it without reading it.
    Overwrites,
    /// It reads it only to add this to it.
    Adds(Real),
    Updates,
}

/// The body as it was traced for one group.
pub(super) struct Traced {
    pub placeholders: Vec<Real>,
    pub pass: Pass,
    uses: Vec<Use>,
}

/// Traces so many passes of a loop as [`by_rows`](super::by_rows) does. `body` is given the numbers of
/// some passes and the state that they start with, which is `initial` in the first.
pub fn trace_loop(
    passes: usize,
    initial: &[Real],
    mut body: impl FnMut(&[u32], &[Real]) -> Option<Pass>,
) -> Option<Passes> {
    let mut is_constant = vec![false; initial.len()];
    loop {
        let start = rows::nodes();
        let groups = rows::groups(passes, &mut |rows| {
            let first = rows::nodes();
            let placeholder =
                |i: usize| if is_constant[i] { initial[i] } else { Real::state(i, rows.len()) };
            let placeholders: Vec<Real> = (0..initial.len()).map(placeholder).collect();
            let mut pass = body(rows, &placeholders)?;
            let keeps = |i: usize| !is_constant[i] || pass.state[i] == initial[i];
            (0..initial.len()).all(keeps).then_some(())?;
            pass.state
                .iter_mut()
                .chain(pass.results.iter_mut().flatten())
                .for_each(|x| *x = x.scalar());
            // This records what is added to each sum, which a scan must find among the group's nodes.
            let uses = uses(&placeholders, &pass, first..rows::nodes(), &is_constant);
            Some(Traced { placeholders, pass, uses })
        })?;
        let is_only_read = |&i: &usize| {
            groups.iter().any(|group| group.value.uses[i] == Use::Reads)
                && is_only(&groups, i, |one| one == Use::Reads)
        };
        let only_read: Vec<usize> = (0..initial.len()).filter(is_only_read).collect();
        if only_read.is_empty() {
            return finish(initial, groups).or_else(|| {
                rows::abandon(start);
                None
            });
        }
        rows::abandon(start);
        only_read.into_iter().for_each(|i| is_constant[i] = true);
    }
}

/// Whether each group that does anything with a number of the state passes the test.
fn is_only(groups: &[Group<Traced>], i: usize, test: fn(Use) -> bool) -> bool {
    groups.iter().map(|group| group.value.uses[i]).all(|one| one == Use::Ignores || test(one))
}

fn finish(initial: &[Real], mut groups: Vec<Group<Traced>>) -> Option<Passes> {
    let is_carried = |&i: &usize| {
        !is_only(&groups, i, |one| one == Use::Overwrites)
            && !is_only(&groups, i, |one| matches!(one, Use::Adds(_)))
    };
    let carried: Vec<usize> = (0..initial.len()).filter(is_carried).collect();

    // What is set or added in each pass is one more result.
    let own_results = groups[0].value.pass.results.len();
    for group in &mut groups {
        let Traced { pass: Pass { state, results }, uses, .. } = &mut group.value;
        results.extend((0..initial.len()).map(|i| match uses[i] {
            Use::Overwrites => Some(state[i]),
            Use::Adds(term) => Some(term),
            _ => None,
        }));
        carried.iter().for_each(|&i| results[own_results + i] = None);
    }
    let mut state = initial.to_vec();
    if !carried.is_empty() {
        scan::record(&mut groups, &carried, &mut state)?;
    } else if Graph::recording(|graph| {
        groups
            .iter()
            .flat_map(|group| group.nodes.clone())
            .any(|node| rows::is_block_of_rows(graph, node))
    }) {
        return None;
    }

    groups.sort_unstable_by_key(|group| group.rows.last().copied());
    let mut finished = Vec::new();
    for Group { rows, value, nodes } in groups {
        let mut results = value.pass.results;
        for (i, result) in results.split_off(own_results).into_iter().enumerate() {
            match (value.uses[i], result) {
                (Use::Adds(_), Some(term)) => state[i] += term.total(rows.len()),
                (_, Some(value)) => state[i] = value.row(rows.len() as u32 - 1),
                (_, None) => {}
            }
        }
        finished.push(Group { rows, value: results, nodes });
    }
    Some(Passes { state, groups: finished })
}

/// What a group's body does with each number of the state.
fn uses(placeholders: &[Real], pass: &Pass, nodes: Range<usize>, is_constant: &[bool]) -> Vec<Use> {
    let place =
        |x: Real| x.node().filter(|node| nodes.contains(node)).map(|node| node - nodes.start);
    // How often each node is read, and the last node that reads it.
    let mut readers = vec![(0usize, None); nodes.len()];
    Graph::recording(|graph| {
        let of_nodes = nodes
            .clone()
            .flat_map(|node| graph.operands(node).iter().map(move |&x| (x, Some(node))));
        let outputs = pass.state.iter().chain(pass.results.iter().flatten()).map(|&x| (x, None));
        for (place, reader) in
            of_nodes.chain(outputs).filter_map(|(x, reader)| Some((place(x)?, reader)))
        {
            readers[place] = (readers[place].0 + 1, reader);
        }
    });
    let readers = |x: Real| place(x).map_or((0, None), |place| readers[place]);
    let added = |mut sum: Real, last: Real| {
        let mut terms = Vec::new();
        while sum != last {
            let (1, Some(reader)) = readers(sum) else { return None };
            let mut is_plain = true;
            let is_sum = Graph::recording(|graph| {
                graph.op(reader) != Op::Mul
                    && graph.each_term(reader, |weight, x| match x == sum {
                        true => is_plain = weight == 1.0,
                        false => terms.push((weight.into(), x)),
                    })
            });
            sum = (is_sum && is_plain).then_some(Real::of_node(reader))?;
        }
        (readers(last).0 == 1).then_some(terms)
    };
    let one = |((&before, &after), &is_constant): ((&Real, &Real), &bool)| match readers(before).0 {
        _ if is_constant => Use::Ignores,
        0 => Use::Overwrites,
        1 if before == after => Use::Ignores,
        _ if before == after => Use::Reads,
        _ => added(before, after).map_or(Use::Updates, |terms| Use::Adds(Real::dot(terms))),
    };
    placeholders.iter().zip(&pass.state).zip(is_constant).map(one).collect()
}
