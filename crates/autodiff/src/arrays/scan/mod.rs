//! Scans: a recurrence whose step is compiled once, and run for each pass.
//!
//! The nodes of a traced body that depend on the state become the step's own graph. What they read of
//! the others is computed before the scan, as arrays. A short or light recurrence is better off as
//! scalar nodes, of which the scheduler batches all that is not on its chain.

mod run;
mod step;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::loops::Traced;
use super::policy;
use super::rows::{Group, is_block_of_rows};
use crate::graph::tables::Column;
use crate::graph::{Graph, Interval, Op, Real, Site, apply_block, recorder, set_site};
use crate::note::{Change, Note};
use crate::settings::Optimisation;
use run::{Forward, Scan};
use step::Step;

/// A scan pays from so many operands in a step and so many in all, or from ten times as many in all.
const MIN_IN_A_STEP: usize = 400;
const MIN_IN_ALL: usize = 250_000;

/// The part of a group's body that depends on the state.
struct Cycle {
    nodes: Vec<usize>,
    /// What those read from outside, and what the state is set to there.
    shared: Vec<Real>,
    arrays: Vec<Real>,
    columns: Vec<Real>,
    /// The places of the results that are among the nodes.
    results: Vec<usize>,
    size: usize,
    /// For each node outside that repeats an earlier one, that one.
    originals: FxHashMap<Real, Real>,
}

/// Records the scan of the `carried` numbers of the state, if that pays. It replaces them by their last
/// values, and the results that depend on them by arrays of the graph.
pub(super) fn record(
    groups: &mut [Group<Traced>],
    carried: &[usize],
    state: &mut [Real],
) -> Option<()> {
    let settings = policy().settings.filter(|settings| settings.uses(Optimisation::Scans))?;
    let cycles: Vec<Cycle> =
        Graph::recording(|graph| groups.iter().map(|group| cycle(graph, group, carried)).collect());
    let passes: usize = groups.iter().map(|group| group.rows.len()).sum();
    let size: usize =
        groups.iter().zip(&cycles).map(|(group, cycle)| group.rows.len() * cycle.size).sum();
    let pays = size >= (MIN_IN_A_STEP * passes).max(MIN_IN_ALL)
        || size >= 10 * MIN_IN_ALL
        || settings.eager;
    (pays
        && Graph::recording(|graph| depends_on_parameters(graph, groups, &cycles, carried, state)))
    .then_some(())?;

    let mut inputs: Vec<Real> = carried.iter().map(|&i| state[i]).collect();
    let (mut steps, mut order, mut guards) = (Vec::new(), vec![(0, 0); passes], Vec::<Site>::new());
    for (number, (group, cycle)) in (0..).zip(groups.iter().zip(&cycles)) {
        inputs.extend(&cycle.shared);
        cycle.arrays.iter().for_each(|x| inputs.append(&mut x.elements(group.rows.len())));
        (0..).zip(&group.rows).for_each(|(row, &pass)| order[pass as usize] = (number, row));
        let (graph, outputs) = step_graph(&group.value, cycle, carried);
        guards.extend(
            (0..graph.nodes())
                .filter(|&node| graph.op(node) == Op::Guard)
                .map(|node| graph.site(node)),
        );
        let columns: Vec<Column> = cycle.columns.iter().filter_map(|x| x.as_column()).collect();
        let sizes = [carried.len(), cycle.shared.len(), cycle.arrays.len()];
        steps.push(Step::new(graph, outputs, sizes, columns, group.rows.len(), settings));
    }
    inputs.push(Real::ZERO);
    guards.sort_unstable();
    guards.dedup();
    let site = recorder::with(|recorder| {
        let site = cycles
            .iter()
            .find_map(|cycle| cycle.nodes.last())
            .map_or(recorder.site, |&node| recorder.graph.site(node));
        recorder.graph.abandon(cycles.iter().flat_map(|cycle| cycle.nodes.iter().copied()));
        recorder.graph.notes.push(Note {
            site,
            change: Change::Scanned,
            before: passes,
            after: steps.len(),
        });
        site
    });
    set_site(site);
    let scan = Arc::new(Scan { states: carried.len(), steps, order, guards: guards.clone() });
    let outputs = Real::array(&inputs)?.through(inputs.len(), Arc::new(Forward(scan)));

    let mut next = 0;
    let mut take = |rows: usize| {
        next += rows as u32;
        outputs.gather((next - rows as u32..next).collect())
    };
    carried.iter().for_each(|&i| state[i] = take(1));
    for (group, cycle) in groups.iter_mut().zip(&cycles) {
        cycle
            .results
            .iter()
            .for_each(|&i| group.value.pass.results[i] = Some(take(group.rows.len())));
    }
    for site in guards {
        set_site(site);
        take(1).guard(Interval::new(0.0, 0.0));
    }
    Some(())
}

fn cycle(graph: &Graph, group: &Group<Traced>, carried: &[usize]) -> Cycle {
    let (Traced { placeholders, pass, .. }, all) = (&group.value, group.nodes.clone());
    let place = |x: Real| x.node().filter(|node| all.contains(node)).map(|node| node - all.start);
    let mut is_inside = vec![false; all.len()];
    carried
        .iter()
        .filter_map(|&i| place(placeholders[i]))
        .for_each(|place| is_inside[place] = true);
    for node in all.clone() {
        let reads_inside =
            graph.operands(node).iter().any(|&x| place(x).is_some_and(|place| is_inside[place]));
        is_inside[node - all.start] |= reads_inside || is_block_of_rows(graph, node);
    }
    let inside = |x: Real| place(x).is_some_and(|place| is_inside[place]);
    let results =
        Vec::from_iter((0..pass.results.len()).filter(|&i| pass.results[i].is_some_and(inside)));

    let (mut originals, mut firsts) = (FxHashMap::<Real, Real>::default(), FxHashMap::default());
    for node in all.clone().filter(|&node| !inside(Real::of_node(node))) {
        let (op, this) = (graph.op(node), Real::of_node(node));
        if !matches!(op, Op::Output | Op::Block(_)) {
            let x = graph.operands(node).iter().map(|x| *originals.get(x).unwrap_or(x));
            let first = *firsts.entry((op, x.collect::<Vec<_>>())).or_insert(this);
            originals.extend((first != this).then_some((this, first)));
        }
    }

    let guards = all
        .clone()
        .filter(|&node| graph.op(node) == Op::Guard)
        .map(Real::of_node)
        .filter(|&x| inside(x));
    let mut pending: Vec<Real> = carried.iter().map(|&i| pass.state[i]).collect();
    pending.extend(results.iter().filter_map(|&i| pass.results[i]).chain(guards));
    let (mut seen, mut nodes, mut leaves, mut size) =
        (rustc_hash::FxHashSet::default(), Vec::new(), Vec::new(), 0);
    while let Some(x) = pending.pop() {
        let x = *originals.get(&x).unwrap_or(&x);
        match x.node().filter(|_| seen.insert(x)) {
            Some(node) if inside(x) => {
                nodes.push(node);
                pending.extend(graph.operands(node));
                size += graph.operands(node).len();
            }
            Some(_) => leaves.push(x),
            None => {}
        }
    }
    nodes.sort_unstable();
    leaves.sort_unstable_by_key(|x| x.index());
    let (shared, of_rows): (Vec<Real>, Vec<Real>) =
        leaves.into_iter().partition(|&x| graph.rows(x) == 1);
    let (columns, arrays) = of_rows.into_iter().partition(|&x| graph.column(x).is_some());
    Cycle { nodes, shared, arrays, columns, results, size, originals }
}

/// Whether each carried number comes to depend on the parameters. One that does not is known in each pass
/// of a plain loop, and formulas treat known numbers in their own way.
fn depends_on_parameters(
    graph: &Graph,
    groups: &[Group<Traced>],
    cycles: &[Cycle],
    carried: &[usize],
    initial: &[Real],
) -> bool {
    let mut varies: Vec<bool> = carried.iter().map(|&i| initial[i].node().is_some()).collect();
    loop {
        let before = varies.clone();
        for (Group { value: Traced { placeholders, pass, .. }, .. }, cycle) in
            groups.iter().zip(cycles)
        {
            let mut varying: rustc_hash::FxHashSet<Real> =
                cycle.shared.iter().chain(&cycle.arrays).copied().collect();
            varying.extend(
                carried.iter().zip(&varies).filter(|entry| *entry.1).map(|(&i, _)| placeholders[i]),
            );
            let original = |x| cycle.originals.get(x).unwrap_or(x);
            for &node in &cycle.nodes {
                if graph.operands(node).iter().any(|x| varying.contains(original(x))) {
                    varying.insert(Real::of_node(node));
                }
            }
            varies
                .iter_mut()
                .zip(carried)
                .for_each(|(varies, &i)| *varies |= varying.contains(original(&pass.state[i])));
        }
        if varies == before || !varies.contains(&false) {
            return !varies.contains(&false);
        }
    }
}

/// The graph of one step, with the next state and the results. Its inputs are the state and then the
/// cycle's shared numbers, arrays and columns.
fn step_graph(traced: &Traced, cycle: &Cycle, carried: &[usize]) -> (Graph, Vec<Real>) {
    let leaves = cycle.shared.iter().chain(&cycle.arrays).chain(&cycle.columns).copied();
    let ranges = carried
        .iter()
        .map(|_| None)
        .chain(leaves.clone().map(|x| recorder::range_of(x.index())))
        .collect();
    let inputs = carried.iter().map(|&i| traced.placeholders[i]).chain(leaves);
    let mut images: FxHashMap<Real, Real> = inputs.zip((0..).map(Real::of_node)).collect();
    let image = |images: &FxHashMap<Real, Real>, x: Real| {
        x.node().map_or(x, |_| images[cycle.originals.get(&x).unwrap_or(&x)])
    };

    let outer = recorder::with(|recorder| std::mem::take(&mut recorder.graph));
    let mut graph = Graph::with_input_ranges(ranges);
    graph.extend(|| {
        for &node in
            cycle.nodes.iter().filter(|&&node| !matches!(outer.op(node), Op::State | Op::Output))
        {
            let x: Vec<Real> = outer.operands(node).iter().map(|&x| image(&images, x)).collect();
            set_site(outer.site(node));
            match outer.op(node) {
                Op::Block(number) => {
                    let outputs = apply_block(outer.block(number).clone(), &x)
                        .expect("a block in a loop cannot fail");
                    images.extend(outer.block_outputs(node).map(Real::of_node).zip(outputs));
                }
                op => _ = images.insert(Real::of_node(node), Real::operation(op, &x)),
            }
        }
    });
    recorder::with(|recorder| recorder.graph = outer);
    let results = cycle.results.iter().filter_map(|&i| traced.pass.results[i]);
    (
        graph,
        carried
            .iter()
            .map(|&i| traced.pass.state[i])
            .chain(results)
            .map(|x| image(&images, x))
            .collect(),
    )
}
