//! Outlining: array nodes become routines, so that the scheduler is left with scalars.
//!
//! A **sink** is a node that needs every row of an array: a total, a guard, a scatter or a store. Sinks
//! with as many rows that are ready together share one loop over tiles, which computes all that they
//! need. The sink that has most others after it goes first, so that the rest wait for company. A
//! model's terms and their derivatives thus take one pass over the data.

mod body;
mod forms;
mod layout;
mod matrices;
mod routine;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

pub(super) use routine::Routine;
use rustc_hash::FxHashMap;

use crate::graph::{Graph, Op, Real, parts};
use crate::settings::Settings;
use crate::simplify::Lowered;

/// Where the rows of a stored array are: in a node of the new graph, from some row on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    array: Real,
    start: usize,
}

struct Outliner<'g> {
    old: &'g Graph<Lowered>,
    new: Graph<Lowered>,
    settings: Settings,
    /// The new node of each scalar.
    images: Vec<Real>,
    places: FxHashMap<usize, Place>,
    /// How many reads of each node are yet to be compiled.
    unread: Vec<u32>,
    routines: Vec<Option<Routine>>,
}

/// An equivalent graph whose only arrays are packs and routines, `outputs` in it, and its routines.
pub(super) fn outline(
    graph: Graph<Lowered>,
    outputs: Vec<Real>,
    settings: Settings,
) -> (Graph<Lowered>, Vec<Real>, Vec<Option<Routine>>) {
    if !graph.has_arrays() {
        return (graph, outputs, Vec::new());
    }
    let uses = graph.uses(&outputs);
    let live = || (graph.inputs()..graph.nodes()).filter(|&node| uses[node] > 0);
    let operands = |node: usize| {
        graph.operands(node).iter().filter_map(|x| x.node()).filter(|&x| x >= graph.inputs())
    };
    // How many sinks lie after each node, how many operands it waits for, and which nodes read it.
    let (mut distances, mut waits, mut starts) =
        (vec![0u32; graph.nodes()], vec![0u32; graph.nodes()], vec![0; graph.nodes() + 1]);
    for node in live().rev() {
        distances[node] += u32::from(rows_of_sink(&graph, node).is_some());
        for operand in operands(node) {
            distances[operand] = distances[operand].max(distances[node]);
            (waits[node], starts[operand]) = (waits[node] + 1, starts[operand] + 1);
        }
    }
    (0..graph.nodes()).for_each(|node| starts[node + 1] += starts[node]);
    let mut readers = vec![0u32; starts[graph.nodes()]];
    for (node, operand) in
        live().flat_map(|node| operands(node).map(move |operand| (node, operand)))
    {
        starts[operand] -= 1;
        readers[starts[operand]] = node as u32;
    }

    let mut outliner = Outliner {
        old: &graph,
        new: graph.alike(),
        settings,
        images: (0..graph.nodes()).map(Real::of_node).collect(),
        places: FxHashMap::default(),
        unread: uses.clone(),
        routines: Vec::new(),
    };
    outliner.new.notes = graph.notes.clone();
    let mut ready: BinaryHeap<_> = live().filter(|&node| waits[node] == 0).map(Reverse).collect();
    let mut sinks = BTreeMap::<usize, (u32, Vec<usize>)>::new();
    loop {
        let mut done = Vec::new();
        let single = ready.pop().map(|Reverse(node)| [node]);
        match single {
            Some([node]) => match rows_of_sink(&graph, node) {
                Some(rows) => {
                    let (farthest, all) = sinks.entry(rows).or_default();
                    *farthest = distances[node].max(*farthest);
                    all.push(node);
                    continue;
                }
                None => outliner.copy(node),
            },
            None => {
                let Some((&rows, _)) =
                    sinks.iter().max_by_key(|(rows, sinks)| (sinks.0, Reverse(**rows)))
                else {
                    break;
                };
                done = sinks.remove(&rows).unwrap_or_default().1;
                done.sort_unstable();
                body::compile(&mut outliner, rows, &done);
            }
        }
        for &node in single.iter().flatten().chain(&done) {
            for &reader in &readers[starts[node]..starts[node + 1]] {
                waits[reader as usize] -= 1;
                ready.extend((waits[reader as usize] == 0).then_some(Reverse(reader as usize)));
            }
        }
    }
    let outputs = outputs.iter().map(|x| x.image(&outliner.images)).collect();
    (outliner.new, outputs, outliner.routines)
}

/// How many rows a node needs, if it is a sink.
fn rows_of_sink(graph: &Graph<Lowered>, node: usize) -> Option<usize> {
    let x = graph.operands(node);
    match graph.op(node) {
        Lowered::Recorded(Op::Guard) | Lowered::TotalLog { .. } => {
            Some(graph.rows(x[0])).filter(|&rows| rows > 1)
        }
        Lowered::Store if x[1] == Real::ONE => None,
        Lowered::Recorded(Op::Total) | Lowered::Store => Some(x[1].number() as usize),
        Lowered::Reduce => Some(graph.indexes.get(x[1].number() as u32).len()),
        _ => None,
    }
}

impl Outliner<'_> {
    /// Copies a node that is no sink. An array that is computed row by row waits for its loop.
    fn copy(&mut self, node: usize) {
        let old = self.old;
        let (op, x, site, rows) =
            (old.op(node), old.operands(node), old.site(node), old.rows(Real::of_node(node)));
        let images = |images: &[Real]| Vec::from_iter(x.iter().map(|x| x.image(images)));
        let array = match op {
            Lowered::Recorded(Op::Pack) => self.pack(&images(&self.images), site),
            Lowered::Store => self.pack(&images(&self.images)[..1], site),
            Lowered::Recorded(Op::Scatter) => {
                let (indexes, places): (Vec<_>, Vec<_>) = parts(x)
                    .map(|(number, x)| (old.indexes.get(number), self.places[&x.index()]))
                    .unzip();
                self.call(Routine::scatter(rows, &indexes), &places, site)
            }
            Lowered::Recorded(Op::ArrayBlock(number)) => {
                let (places, lengths): (Vec<_>, _) = x
                    .chunks(2)
                    .map(|x| (self.places[&x[0].index()], x[1].number() as usize))
                    .unzip();
                let block = old.array_blocks[number as usize].clone();
                self.call(Routine::block(block, lengths), &places, site)
            }
            _ if rows > 1 => return,
            Lowered::Recorded(Op::Output) => return,
            Lowered::Recorded(Op::Element) => {
                let Place { array, start } = self.places[&x[0].index()];
                self.images[node] = self.element(array, start + x[1].number() as usize, site);
                return;
            }
            Lowered::Recorded(Op::Block(number)) => {
                let head =
                    self.new.push_block(old.block(number).clone(), &images(&self.images), site);
                for (old, new) in old.block_outputs(node).zip(head + 1..) {
                    self.images[old] = Real::of_node(new);
                }
                return;
            }
            _ => {
                self.images[node] = self.new.push(op, &images(&self.images), site);
                return;
            }
        };
        self.places.insert(node, Place { array, start: 0 });
    }

    fn pack(&mut self, scalars: &[Real], site: u32) -> Real {
        let pack = self.new.push(Op::Pack, scalars, site);
        self.new.set_rows(pack, scalars.len());
        pack
    }

    fn element(&mut self, array: Real, row: usize, site: u32) -> Real {
        if self.new.is(array.index(), Op::Pack) {
            return self.new.operands(array.index())[row];
        }
        let element = self.new.push(Op::Element, &[array, Real::new(row as f64)], site);
        self.new.set_rows(element, 1);
        element
    }

    /// Adds the node of a routine that reads these arrays.
    fn call(&mut self, routine: Routine, places: &[Place], site: u32) -> Real {
        let arrays: Vec<Real> = places.iter().map(|place| place.array).collect();
        let node = self.new.push(Lowered::Routine(self.routines.len() as u32), &arrays, site);
        self.new.set_rows(node, 1);
        self.routines.push(Some(routine.within(places.iter().map(|place| place.start).collect())));
        node
    }
}
