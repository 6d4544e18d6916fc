//! Cuts a sum into rows: each a weighted term, with the nodes and guards that serve it alone.

use super::Thresholds;
use crate::graph::{Graph, Interval, Op, Real, range};

/// The owner of a node that several rows read, or that no row can hold.
const OUTER: u32 = u32::MAX;
/// The owner of the additions that join the rows.
const JOINING: u32 = u32::MAX - 1;
const UNCLAIMED: u32 = u32::MAX - 2;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Free,
    /// A guard or a block outside the row reads its nodes.
    Pinned,
    Removed,
}

pub struct Rows {
    /// Each row's weight and term.
    pub terms: Vec<(f64, Real)>,
    statuses: Vec<Status>,
    owners: Vec<u32>,
    /// Each node's place in its row, or an outer node's in `ranges`.
    places: Vec<u32>,
    /// Row `i` has `nodes[starts[i]..starts[i + 1]]`.
    starts: Vec<u32>,
    nodes: Vec<u32>,
    ranges: Vec<Option<Interval>>,
}

impl Rows {
    /// The rows of `output`, if there are enough of them.
    pub fn new(graph: &Graph, output: Real, when: Thresholds) -> Option<Self> {
        let uses = graph.uses(&[output]);
        let mut owners = vec![UNCLAIMED; graph.nodes()];
        let terms = split(graph, output, &uses, when.row_nodes, &mut owners);
        if terms.len() < when.rows {
            return None;
        }
        let mut rows = Self {
            statuses: vec![Status::Free; terms.len()],
            starts: vec![0; terms.len() + 1],
            terms,
            owners,
            places: uses,
            nodes: Vec::new(),
            ranges: Vec::new(),
        };
        rows.claim(graph);
        for node in 0..graph.nodes() {
            // Until now `places` holds the uses. What is live and unclaimed serves a guard or a block.
            if rows.owners[node] == UNCLAIMED && rows.places[node] > 0 {
                rows.owners[node] = rows.only_row_read(graph, node);
            }
            rows.place(graph, node);
        }
        rows.list_nodes();
        Some(rows)
    }

    /// Gives each node that the sum needs to the one row that reads it, or else to the outside.
    fn claim(&mut self, graph: &Graph) {
        let claim = |owners: &mut [u32], x: Real, row: u32| {
            if let Some(node) = x.node() {
                owners[node] = if [UNCLAIMED, row].contains(&owners[node]) { row } else { OUTER };
            }
        };
        (0..).zip(&self.terms).for_each(|(row, term)| claim(&mut self.owners, term.1, row));
        for node in (0..graph.nodes()).rev() {
            if matches!(graph.op(node), Op::Input | Op::Output) {
                self.owners[node] = if self.places[node] > 0 { OUTER } else { UNCLAIMED };
            }
            let owner = self.owners[node];
            if owner != UNCLAIMED && owner != JOINING {
                graph.operands(node).iter().for_each(|&x| claim(&mut self.owners, x, owner));
            }
        }
    }

    /// The one row whose nodes a node reads. If there are several, they are pinned.
    fn only_row_read(&mut self, graph: &Graph, node: usize) -> u32 {
        let owners = graph.operands(node).iter().filter_map(|x| Some(self.owners[x.node()?]));
        let rows = owners.filter(|&owner| owner != OUTER);
        match rows.clone().next() {
            Some(row)
                if rows.clone().all(|other| other == row)
                    && !matches!(graph.op(node), Op::Block(_)) =>
            {
                row
            }
            _ => {
                rows.for_each(|row| self.statuses[row as usize] = Status::Pinned);
                OUTER
            }
        }
    }

    fn place(&mut self, graph: &Graph, node: usize) {
        match self.owners[node] {
            UNCLAIMED | JOINING => {}
            OUTER => {
                let range = range::of_node(graph, node, |x| self.range(Real::of_node(x)));
                self.places[node] = self.ranges.len() as u32;
                self.ranges.push(range);
            }
            row => {
                self.places[node] = self.starts[row as usize + 1];
                self.starts[row as usize + 1] += 1;
            }
        }
    }

    /// Turns the rows' sizes into their starts, and lists their nodes.
    fn list_nodes(&mut self) {
        (0..self.terms.len()).for_each(|row| self.starts[row + 1] += self.starts[row]);
        self.nodes = vec![0; self.starts[self.terms.len()] as usize];
        for (node, (&owner, &place)) in (0..).zip(self.owners.iter().zip(&self.places)) {
            if owner < UNCLAIMED {
                self.nodes[(self.starts[owner as usize] + place) as usize] = node;
            }
        }
    }

    /// The nodes of a row that can be taken out of the graph, in order.
    pub fn nodes(&self, row: usize) -> Option<&[u32]> {
        let nodes = &self.nodes[self.starts[row] as usize..self.starts[row + 1] as usize];
        (self.statuses[row] == Status::Free && !nodes.is_empty()).then_some(nodes)
    }

    /// Where a node is in its row, unless it is an outer one.
    pub fn place_in_row(&self, node: usize) -> Option<u32> {
        (self.owners[node] != OUTER).then(|| self.places[node])
    }

    /// Where a known number or an outer node lies. See [`range`].
    pub fn range(&self, x: Real) -> Option<Interval> {
        match x.node() {
            Some(node) if self.owners[node] == OUTER => self.ranges[self.places[node] as usize],
            Some(_) => None,
            None => range::of_number(x.number()),
        }
    }

    pub fn remove(&mut self, row: u32) {
        self.statuses[row as usize] = Status::Removed;
    }

    /// Whether a node is needed by what has not been removed.
    pub fn keeps(&self, node: usize) -> bool {
        match self.owners[node] {
            UNCLAIMED | JOINING => false,
            OUTER => true,
            row => self.statuses[row as usize] != Status::Removed,
        }
    }

    pub fn kept_terms(&self) -> impl Iterator<Item = (f64, Real)> {
        let terms = self.terms.iter().zip(&self.statuses);
        terms.filter(|(_, status)| **status != Status::Removed).map(|(&term, _)| term)
    }
}

/// The terms of `output`, found by opening the sums that are too large to be a row.
fn split(
    graph: &Graph,
    output: Real,
    uses: &[u32],
    row_nodes: u16,
    owners: &mut [u32],
) -> Vec<(f64, Real)> {
    let mut sizes = vec![0u16; graph.nodes()];
    for node in (graph.inputs()..graph.nodes()).filter(|&node| uses[node] == 1) {
        let operands = graph.operands(node).iter().filter_map(|x| x.node());
        sizes[node] = operands.fold(1, |size, operand| size.saturating_add(sizes[operand]));
    }
    let (mut terms, mut pending) = (Vec::new(), vec![(1.0f64, output)]);
    while let Some((scale, x)) = pending.pop() {
        let opens = |&node: &usize| sizes[node] > row_nodes && (1e-30..1e30).contains(&scale.abs());
        match x.node().filter(opens) {
            Some(node) if graph.each_term(node, |weight, x| pending.push((scale * weight, x))) => {
                owners[node] = JOINING;
            }
            _ => terms.push((scale, x)),
        }
    }
    terms.reverse();
    terms
}
