//! Rows of one form, and the table of the leaves in which they differ.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::rows::Rows;
use crate::graph::{Graph, Interval, Op, Real, Site, set_site};
use crate::settings::{Optimisation, Settings};
use crate::tape::Tape;

/// A row's form is its nodes in turn, each as its operands and then itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Token {
    /// A leaf that is a finite number.
    Datum,
    /// A leaf that is a node outside the row.
    Outer,
    /// A number that is part of the form: a guard's limit, or one that is not finite.
    Fixed(Real),
    /// The row's node of this number.
    Inner(u32),
    Node(Op, Site),
    /// The row's node of this number is its term.
    Term(u32),
}

pub struct Template {
    form: Vec<Token>,
    pub rows: Vec<u32>,
    /// For each row, its leaves and then its weight.
    table: Vec<Real>,
    width: usize,
}

/// What one column of a template's table holds.
pub struct Column {
    /// Its first cell.
    pub first: Real,
    pub varies: bool,
    /// Where its cells lie, if each has a range.
    pub range: Option<Interval>,
}

/// Sorts the rows by their form.
pub fn templates(graph: &Graph, rows: &Rows) -> Vec<Template> {
    let (mut templates, mut numbers) = (Vec::new(), FxHashMap::<Vec<Token>, usize>::default());
    let (mut form, mut leaves) = (Vec::new(), Vec::new());
    for (row, &(weight, term)) in rows.terms.iter().enumerate() {
        let Some(nodes) = rows.nodes(row).filter(|_| weight.is_finite()) else { continue };
        form.clear();
        leaves.clear();
        for node in nodes.iter().map(|&node| node as usize) {
            let op = graph.op(node);
            for &x in graph.operands(node) {
                let token = match x.node() {
                    Some(node) => rows.place_in_row(node).map_or(Token::Outer, Token::Inner),
                    None if op != Op::Guard && x.number().is_finite() => Token::Datum,
                    None => Token::Fixed(x),
                };
                if matches!(token, Token::Outer | Token::Datum) {
                    leaves.push(x);
                }
                form.push(token);
            }
            form.push(Token::Node(op, graph.site(node)));
        }
        form.extend(rows.place_in_row(term.index()).map(Token::Term));
        leaves.push(weight.into());
        let number = numbers.get(&form).copied().unwrap_or_else(|| {
            let (form, width) = (form.clone(), leaves.len());
            numbers.insert(form.clone(), templates.len());
            templates.push(Template { form, rows: Vec::new(), table: Vec::new(), width });
            templates.len() - 1
        });
        templates[number].rows.push(row as u32);
        templates[number].table.extend_from_slice(&leaves);
    }
    templates
}

impl Template {
    /// How many nodes and operands a row has.
    pub fn size(&self) -> usize {
        self.form.len()
    }

    fn nodes(&self) -> impl Iterator<Item = (Op, Site)> {
        self.form.iter().filter_map(|token| match *token {
            Token::Node(op, site) => Some((op, site)),
            _ => None,
        })
    }

    /// The site of the last node.
    pub fn site(&self) -> Site {
        self.nodes().last().map_or(0, |node| node.1)
    }

    pub fn selects(&self) -> bool {
        self.nodes().any(|node| node.0 == Op::Select)
    }

    pub fn guard_sites(&self) -> Vec<Site> {
        self.nodes().filter(|node| node.0 == Op::Guard).map(|node| node.1).collect()
    }

    pub fn cells(&self, row: usize) -> &[Real] {
        &self.table[row * self.width..][..self.width]
    }

    /// Records a row with these cells, and returns its weighted term.
    pub fn record(&self, cells: impl IntoIterator<Item = Real>) -> Real {
        let mut cells = cells.into_iter();
        let mut cell = || cells.next().expect("a cell for each column");
        let (mut nodes, mut operands) = (Vec::new(), Vec::new());
        for &token in &self.form {
            match token {
                Token::Datum | Token::Outer => operands.push(cell()),
                Token::Fixed(x) => operands.push(x),
                Token::Inner(node) => operands.push(nodes[node as usize]),
                Token::Node(op, site) => {
                    set_site(site);
                    nodes.push(Real::operation(op, &operands));
                    operands.clear();
                }
                Token::Term(node) => return cell() * nodes[node as usize],
            }
        }
        unreachable!("a form ends with its term")
    }

    /// Adds up the weights of equal rows, if that saves a good part of them.
    pub fn merge_repeats(&mut self, rows: &mut Rows) {
        let leaves = |row: u32| &self.cells(row as usize)[..self.width - 1];
        let hash =
            |row: u32| FxBuildHasher.hash_one(leaves(row)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut firsts = HashTable::<(u64, u32)>::with_capacity(self.rows.len());
        let first = |row: u32| {
            let ours = hash(row).rotate_left(26);
            let same =
                |&(theirs, other): &(u64, u32)| theirs == ours && leaves(other) == leaves(row);
            firsts.entry(ours, same, |entry| entry.0).or_insert((ours, row)).get().1
        };
        let first_equal: Vec<u32> = (0..self.rows.len() as u32).map(first).collect();
        if 4 * firsts.len() > 3 * self.rows.len() {
            return;
        }
        for (&row, &equal) in self.rows.iter().zip(&first_equal) {
            if self.rows[equal as usize] != row {
                rows.terms[self.rows[equal as usize] as usize].0 += rows.terms[row as usize].0;
                rows.remove(row);
            }
        }
        let (mut kept, mut table) = (Vec::new(), Vec::new());
        for (place, &row) in
            (0..).zip(&self.rows).filter(|&(place, _)| first_equal[place as usize] == place)
        {
            kept.push(row);
            table.extend(leaves(place).iter().copied().chain([rows.terms[row as usize].0.into()]));
        }
        (self.rows, self.table) = (kept, table);
    }

    pub fn columns(&self, rows: &Rows) -> Vec<Column> {
        let column = |&first: &Real| Column { first, varies: false, range: rows.range(first) };
        let mut columns: Vec<Column> = self.cells(0).iter().map(column).collect();
        for cells in self.table.chunks_exact(self.width) {
            for (column, &cell) in columns.iter_mut().zip(cells).filter(|(a, b)| a.first != **b) {
                column.varies = true;
                column.range = column.range.zip(rows.range(cell)).map(|(a, b)| a.hull(b));
            }
        }
        columns
    }

    /// What the gradient of a sample of the rows costs once simplified, and how many rows it has.
    /// They are taken from as few groups as can be, so that they share as much as all the rows do.
    pub fn simplified_cost(&self, columns: &[Column], settings: Settings) -> (usize, usize) {
        let count = self.rows.len().min(1024.max(4 * self.width));
        let mut sample: Vec<usize> = (0..self.rows.len()).collect();
        let groups = |&column: &usize| {
            sample.iter().map(|&row| self.cells(row)[column]).collect::<FxHashSet<_>>().len()
        };
        let gathered =
            (0..self.width).filter(|&i| columns[i].varies && columns[i].first.node().is_some());
        if let Some(finest) = gathered.max_by_key(groups) {
            let mut keys: Vec<_> =
                sample.iter().map(|&row| (self.cells(row)[finest].index(), row)).collect();
            keys.select_nth_unstable(count - 1);
            keys[..count].sort_unstable();
            sample = keys[..count].iter().map(|key| key.1).collect();
        }
        sample.truncate(count);

        let (mut inputs, mut ranges) = (FxHashMap::default(), Vec::new());
        for (&cell, column) in sample.iter().flat_map(|&row| self.cells(row).iter().zip(columns)) {
            if cell.node().is_some() {
                inputs.entry(cell).or_insert_with(|| {
                    ranges.push(column.range);
                    Real::of_node(ranges.len() - 1)
                });
            }
        }
        let cell = |cell: &Real| *inputs.get(cell).unwrap_or(cell);
        let mut graph = Graph::with_input_ranges(ranges);
        let total = graph.extend(|| {
            sample.iter().map(|&row| self.record(self.cells(row).iter().map(cell))).sum()
        });
        let settings = settings.without(Optimisation::Rolling);
        (Tape::gradient(graph, total, inputs.len(), settings).cost(), count)
    }
}
