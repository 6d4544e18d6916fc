//! Totals over fewer rows.
//!
//! A total is linear, so it passes through sums, through finite scalar factors and through columns of
//! weights; what is linear in the data is then added up once. Rows that are equal become one, with
//! the sum of their weights. A costly function of rows that repeat is computed once for each class.

use std::rc::Rc;

use super::classes::{Classes, Repeats};
use crate::graph::tables::Column;
use crate::graph::{Graph, Interval, Op, Real, range, set_site, terms};
use crate::note::{Change, Note};
use crate::settings::{Optimisation, Settings};

/// How deeply a total is passed into an expression.
const DEEPEST: usize = 24;

/// A weight for each row.
#[derive(Clone)]
pub struct Weights {
    pub rows: usize,
    /// Without it, every weight is one.
    pub column: Option<Rc<Vec<f64>>>,
}

impl Weights {
    pub fn iter(&self) -> impl Iterator<Item = f64> + Clone {
        let column = self.column.as_deref().map_or(&[][..], Vec::as_slice);
        (0..self.rows).map(move |row| column.get(row).copied().unwrap_or(1.0))
    }

    pub fn times(&self, factors: impl Iterator<Item = f64>) -> Self {
        let products = self.iter().zip(factors).map(|(weight, factor)| weight * factor);
        Self { rows: self.rows, column: Some(Rc::new(products.collect())) }
    }
}

/// One pass over a graph whose sums have been flattened.
pub struct Pass<'g> {
    pub old: &'g Graph,
    pub settings: Settings,
    pub repeats: Repeats<'g>,
    pub ranges: Vec<Option<Interval>>,
    /// Whether each node is computed row by row from some column.
    pub has_column: Vec<bool>,
    /// Whether each node is linear in its columns and gathers, and those are shorter than it.
    is_linear: Vec<bool>,
    uses: &'g [u32],
    notes: Vec<Note>,
}

impl Graph {
    /// An equivalent graph, and `outputs` in it.
    pub(in crate::simplify) fn with_fewer_rows(
        self,
        outputs: &[Real],
        settings: Settings,
    ) -> (Graph, Vec<Real>) {
        let uses = self.uses(outputs);
        let mut pass = Pass {
            old: &self,
            settings,
            repeats: Repeats::new(&self),
            ranges: Vec::with_capacity(self.nodes()),
            has_column: vec![false; self.nodes()],
            is_linear: vec![false; self.nodes()],
            uses: &uses,
            notes: Vec::new(),
        };
        for node in 0..self.nodes() {
            pass.ranges.push(range::of_node(&self, node, |operand| pass.ranges[operand]));
        }
        let (mut graph, outputs) =
            self.recopied(outputs, &uses, |node, images| pass.copy(node, images));
        graph.notes.append(&mut pass.notes);
        (graph, outputs)
    }
}

impl Pass<'_> {
    fn copy(&mut self, node: usize, images: &mut [Real]) {
        let (old, this) = (self.old, Real::of_node(node));
        let (op, x, rows) = (old.op(node), old.operands(node), old.rows(this));
        if old.is_by_rows(node) {
            self.classify(node);
        }
        if op == Op::Total {
            let weights = Weights { rows: x[1].number() as usize, column: None };
            images[node] = self.total(x[0], &weights, images, 0);
            return;
        }
        if op == Op::Guard
            && rows > 1
            && let Some(firsts) = self.with_classes(x[0], |classes| classes.firsts.clone())
        {
            return x[0]
                .image(images)
                .gather(firsts)
                .guard(Interval::new(x[1].number(), x[2].number()));
        }
        old.repeat_for_every_point(node, images);
        // A gather and its reverse take about as long as half of an exponential.
        let least_saving = match op {
            Op::Exp | Op::Log | Op::Log1p | Op::LogSumExp | Op::Softmax2 if rows > 1 => 4,
            Op::Pow | Op::Special(_) if rows > 1 => 2,
            _ => return,
        };
        self.with_classes(this, |classes| {
            if least_saving * classes.count() <= rows {
                images[node] =
                    images[node].gather(classes.firsts.clone()).gather(classes.of_rows.clone());
            }
        });
    }

    fn classify(&mut self, node: usize) {
        let (old, x) = (self.old, self.old.operands(node));
        let is_linear = |x: Real| old.rows(x) == 1 || self.is_linear[x.index()];
        self.is_linear[node] = match old.op(node) {
            Op::Column(_) => self.ranges[node].is_some(),
            Op::Gather(_) => {
                self.ranges[node].is_some() && old.rows(x[0]) < old.rows(Real::of_node(node))
            }
            Op::Sum => terms(x).all(|term| is_linear(term.1)) && !old.adds_large_data(node),
            Op::Mul => self.factor(x).is_some_and(|(_, rest)| is_linear(rest)),
            _ => false,
        };
        self.has_column[node] = match old.op(node) {
            Op::Column(_) => true,
            Op::Gather(_) => false,
            _ => x.iter().any(|x| x.node().is_some_and(|x| self.has_column[x])),
        };
        if self.settings.uses(Optimisation::Sharing) {
            self.repeats.visit(node);
        }
    }

    pub fn range(&self, x: Real) -> Option<Interval> {
        x.node().map_or_else(|| range::of_number(x.number()), |node| self.ranges[node])
    }

    fn with_classes<T>(&mut self, x: Real, work: impl FnOnce(&Classes) -> T) -> Option<T> {
        Some(work(self.repeats.joint(&[x])?.classes(self.old)?))
    }

    /// Splits a product into a finite scalar, or else a finite column, and the rest.
    pub fn factor(&self, x: &[Real]) -> Option<(Real, Real)> {
        let ways =
            [(x[0], x[1]), (x[1], x[0])].into_iter().filter(|way| self.range(way.0).is_some());
        let scalar = ways.clone().find(|way| self.old.rows(way.0) == 1);
        scalar.or_else(|| ways.clone().find(|way| self.old.column(way.0).is_some()))
    }

    pub fn note(&mut self, x: Real, change: Change, before: usize, after: usize) {
        self.notes.push(Note { site: self.old.site(x.index()), change, before, after });
    }

    /// The weighted total of a node of the old graph.
    fn total(&mut self, x: Real, weights: &Weights, images: &[Real], depth: usize) -> Real {
        let old = self.old;
        if old.rows(x) == 1 {
            return x.image(images) * weights.iter().sum::<f64>();
        }
        if let Some(column) = old.column(x) {
            return weights
                .iter()
                .zip(column.iter())
                .map(|(weight, x)| weight * x)
                .sum::<f64>()
                .into();
        }
        let (node, operands) = (x.index(), old.operands(x.index()));
        let opens = self.settings.uses(Optimisation::Sums)
            && depth < DEEPEST
            && (self.uses[node] == 1
                || self.is_linear[node] && depth < DEEPEST / 3
                || operands.len() == 3 && old.op(node) == Op::Sum);
        let inner =
            |this: &mut Self, x: Real, weights: &Weights| this.total(x, weights, images, depth + 1);
        let factors = (opens && old.op(node) == Op::Mul).then(|| self.factor(operands)).flatten();
        if let Some((factor, rest)) = factors {
            return match old.column(factor) {
                Some(column) => inner(self, rest, &weights.times(column.iter().copied())),
                None => factor.image(images) * inner(self, rest, weights),
            };
        }
        match (old.op(node), operands) {
            (Op::Sum, _) if opens && !old.adds_large_data(node) => {
                let terms = terms(operands).chain([(1.0, operands[0])]);
                Real::dot(Vec::from_iter(
                    terms.map(|(weight, x)| (weight.into(), inner(self, x, weights))),
                ))
            }
            (Op::Div, &[a, b])
                if opens && old.rows(b) == 1 && self.range(b).is_some_and(|b| !b.contains(0.0)) =>
            {
                inner(self, a, weights) / b.image(images)
            }
            (Op::Gather(number), &[source]) if opens && self.is_linear[node] => {
                let mut sums = vec![0.0; old.rows(source)];
                old.indexes
                    .get(number)
                    .iter()
                    .zip(weights.iter())
                    .for_each(|(&row, weight)| sums[row as usize] += weight);
                weighted(source.image(images), sums)
            }
            _ => {
                set_site(old.site(node));
                let total = self
                    .collapsed(x, weights, images)
                    .or_else(|| self.outcomes(x, weights, images));
                total.or_else(|| self.merged(x, weights, images)).unwrap_or_else(|| match &weights
                    .column
                {
                    Some(column) => weighted(x.image(images), column.to_vec()),
                    None => x.image(images).total(weights.rows),
                })
            }
        }
    }

    fn merged(&mut self, x: Real, weights: &Weights, images: &[Real]) -> Option<Real> {
        let (total, count) = self.with_classes(x, |classes| {
            let distinct = x.image(images).gather(classes.firsts.clone());
            (weighted(distinct, classes.add_up(weights.iter())), classes.count())
        })?;
        self.note(x, Change::Merged, weights.rows, count);
        Some(total)
    }

    /// The column form of [outcomes](crate::simplify::outcomes): a total of `softplus(s x)` with signs
    /// `s`. Each class of `x` takes its commoner sign, and the other rows add what that leaves out.
    fn outcomes(&mut self, term: Real, weights: &Weights, images: &[Real]) -> Option<Real> {
        let old = self.old;
        let operands_of =
            |x: Real, op: Op| x.node().filter(|&x| old.op(x) == op).map(|x| old.operands(x));
        let &[signed, Real::ZERO] = operands_of(term, Op::LogSumExp)? else { return None };
        let (signs, x) = self.factor(operands_of(signed, Op::Mul)?)?;
        let signs = old.column(signs).filter(|signs| signs.iter().all(|sign| sign.abs() == 1.0))?;
        let is_sound = self.range(x).is_some() && weights.iter().all(|weight| weight >= 0.0);
        (is_sound && self.settings.uses(Optimisation::Outcomes)).then_some(())?;
        let (total, count) = self.with_classes(x, |classes| {
            let all = classes.add_up(weights.iter());
            let excess = classes
                .add_up(weights.iter().zip(signs.iter()).map(|(weight, sign)| weight * sign));
            let commoner =
                Real::column(Column::from_iter(excess.iter().map(|&excess| 1f64.copysign(excess))));
            let others =
                all.iter().zip(&excess).map(|(all, excess)| (all - excess.abs()) / 2.0).collect();
            let signed = commoner * x.image(images).gather(classes.firsts.clone());
            (weighted(signed.softplus(), all) - weighted(signed, others), classes.count())
        })?;
        self.note(term, Change::Merged, weights.rows, count);
        Some(total)
    }
}

/// The total of an array of the new graph, with a weight for each row.
fn weighted(x: Real, weights: Vec<f64>) -> Real {
    let rows = weights.len();
    (Real::column(weights) * x).total(rows)
}
