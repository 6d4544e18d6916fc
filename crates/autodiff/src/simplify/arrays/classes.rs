//! Which rows of an array are equal at every point: those that agree in all the columns and indexes
//! that it is computed from.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::graph::tables::{Bits, Indexes, mix};
use crate::graph::{Graph, Op, Real};

/// A list in which rows may differ.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Column(u32),
    Indexes(u32),
}

/// Rows, sorted into classes of equal ones.
pub struct Classes {
    /// The class of each row.
    pub of_rows: Indexes,
    /// The first row of each class.
    pub firsts: Indexes,
}

impl Classes {
    pub fn count(&self) -> usize {
        self.firsts.len()
    }

    /// The sum of the rows' weights in each class.
    pub fn add_up(&self, weights: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.count()];
        self.of_rows
            .iter()
            .zip(weights)
            .for_each(|(&class, weight)| sums[class as usize] += weight);
        sums
    }
}

/// Lists in which a sample of the rows has many repeats.
pub struct Keys {
    keys: Vec<Key>,
    rows: usize,
    classes: OnceCell<Option<Classes>>,
}

/// The keys of each array whose rows seem to repeat.
pub struct Repeats<'g> {
    graph: &'g Graph,
    of_nodes: FxHashMap<Real, Rc<Keys>>,
    tried: FxHashMap<Vec<Key>, Option<Rc<Keys>>>,
}

impl<'g> Repeats<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        Self { graph, of_nodes: FxHashMap::default(), tried: FxHashMap::default() }
    }

    /// Looks at a node, after its operands.
    pub fn visit(&mut self, node: usize) {
        let (this, graph) = (Real::of_node(node), self.graph);
        let keys = match graph.op(node) {
            _ if !graph.is_by_rows(node) => None,
            Op::Column(number) => self.sample(vec![Key::Column(number)], graph.rows(this)),
            Op::Gather(number) => self.sample(vec![Key::Indexes(number)], graph.rows(this)),
            _ => self.joint(graph.operands(node)),
        };
        self.of_nodes.extend(keys.map(|keys| (this, keys)));
    }

    /// The keys of all the arrays among these nodes.
    pub fn joint(&mut self, nodes: &[Real]) -> Option<Rc<Keys>> {
        let arrays = nodes.iter().filter(|&&x| self.graph.rows(x) > 1);
        let all: Vec<&Rc<Keys>> = arrays.map(|x| self.of_nodes.get(x)).collect::<Option<_>>()?;
        let first = *all.first()?;
        if all.iter().all(|keys| Rc::ptr_eq(keys, first)) {
            return Some(first.clone());
        }
        let mut keys: Vec<Key> = all.iter().flat_map(|one| &one.keys).copied().collect();
        keys.sort_unstable();
        keys.dedup();
        self.sample(keys, first.rows)
    }

    /// If each row has a twin, some 32 of `8 sqrt(n)` rows find theirs among them.
    fn sample(&mut self, keys: Vec<Key>, rows: usize) -> Option<Rc<Keys>> {
        let graph = self.graph;
        let repeats = |keys: &Vec<Key>| {
            let mut sample: Vec<usize> = match 8 * rows.isqrt() {
                size if 2 * size >= rows => (0..rows).collect(),
                size => (0..size as u64).map(|i| (mix(0, i) % rows as u64) as usize).collect(),
            };
            sample.sort_unstable();
            sample.dedup();
            let mut hashes = hashes(graph, keys, sample.iter().copied());
            hashes.sort_unstable();
            hashes.dedup();
            (4 * (sample.len() - hashes.len()) * rows >= sample.len() * sample.len())
                .then(|| Rc::new(Keys { keys: keys.clone(), rows, classes: OnceCell::new() }))
        };
        self.tried.entry(keys).or_insert_with_key(repeats).clone()
    }
}

impl Keys {
    /// The classes, unless there are over half as many as rows.
    pub fn classes(&self, graph: &Graph) -> Option<&Classes> {
        let find = || {
            let (mut numbers, mut firsts) = (FxHashMap::<u64, u32>::default(), Vec::new());
            let mut of_rows = Vec::with_capacity(self.rows);
            for (row, hash) in (0..).zip(hashes(graph, &self.keys, 0..self.rows)) {
                of_rows.push(*numbers.entry(hash).or_insert_with(|| {
                    firsts.push(row);
                    firsts.len() as u32 - 1
                }));
                (2 * firsts.len() <= self.rows).then_some(())?;
            }
            fn agrees<T: Bits>(list: &[T], of_rows: &[u32], firsts: &[u32]) -> bool {
                list.iter()
                    .zip(of_rows)
                    .all(|(x, &class)| x.bits() == list[firsts[class as usize] as usize].bits())
            }
            let is_exact = self.keys.iter().all(|&key| match key {
                Key::Column(number) => agrees(graph.columns.get(number), &of_rows, &firsts),
                Key::Indexes(number) => agrees(graph.indexes.get(number), &of_rows, &firsts),
            });
            is_exact.then(|| Classes { of_rows: of_rows.into(), firsts: firsts.into() })
        };
        self.classes.get_or_init(find).as_ref()
    }
}

fn hashes(
    graph: &Graph,
    keys: &[Key],
    rows: impl ExactSizeIterator<Item = usize> + Clone,
) -> Vec<u64> {
    fn fold<T: Bits>(hashes: &mut [u64], list: &[T], rows: impl Iterator<Item = usize>) {
        hashes.iter_mut().zip(rows).for_each(|(hash, row)| *hash = mix(*hash, list[row].bits()));
    }
    let mut hashes = vec![0; rows.len()];
    for &key in keys {
        match key {
            Key::Column(number) => fold(&mut hashes, graph.columns.get(number), rows.clone()),
            Key::Indexes(number) => fold(&mut hashes, graph.indexes.get(number), rows.clone()),
        }
    }
    hashes
}
