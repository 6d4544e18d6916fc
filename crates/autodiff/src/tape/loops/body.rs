//! The steps that compute one tile of a loop's rows.
//!
//! Sums compute the products among their terms as they go. The scalar factors of a term are multiplied
//! outside the loop. Sums over the same arrays are a matrix product, and so are totals of products.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::layout::{Draft, Source};
use super::{Outliner, Place, Routine};
use crate::graph::{Op, Real, terms};
use crate::kernels::tiles::{Input, Step, Stream, Term};
use crate::note::{Change, Note};
use crate::simplify::Lowered;
use crate::tape::emit::{cost, kernel};

/// The most arrays that a term multiplies.
const MOST_FACTORS: usize = 3;
/// The fewest arrays in the sums of a matrix product.
const LEAST_INNER: usize = 6;

/// A product of a weight, scalars and arrays of the old graph.
#[derive(Clone)]
struct Product {
    weight: f64,
    scalars: Vec<Real>,
    arrays: Vec<Real>,
}

struct Body<'a, 'g> {
    outliner: &'a mut Outliner<'g>,
    draft: Draft,
    /// How often each array that is computed here is read here.
    reads: FxHashMap<usize, u32>,
    streams: FxHashMap<usize, Stream>,
    coefficients: Vec<Real>,
    sources: Vec<Place>,
    site: u32,
}

/// Adds the routine that computes these sinks, and gives them their images or places.
pub(super) fn compile(outliner: &mut Outliner, rows: usize, sinks: &[usize]) {
    let old = outliner.old;
    let site = old.site(sinks[sinks.len() / 2]);
    let mut body = Body {
        outliner,
        draft: Draft::new(rows),
        reads: FxHashMap::default(),
        streams: FxHashMap::default(),
        coefficients: Vec::new(),
        sources: Vec::new(),
        site,
    };
    let nodes = body.find_nodes(sinks);
    // What a later loop reads is stored for it, unless it is as cheap to read again.
    let is_kept = |&&node: &&usize| {
        body.outliner.unread[node] > 0
            && !matches!(old.op(node), Lowered::Recorded(Op::Column(_) | Op::Gather(_)))
    };
    let kept: Vec<usize> = nodes.iter().filter(is_kept).copied().collect();

    // From the last reader back, so that a product which its readers compute is never asked for.
    let mut forms = FxHashMap::<usize, Vec<Product>>::default();
    let mut is_needed: rustc_hash::FxHashSet<usize> = kept.iter().copied().collect();
    let mut order: Vec<usize> = nodes.iter().chain(sinks).copied().collect();
    order.sort_unstable();
    for &node in order.iter().rev() {
        if !is_needed.contains(&node) && sinks.binary_search(&node).is_err() {
            continue;
        }
        match body.form(node) {
            Some(form) => {
                is_needed
                    .extend(form.iter().flat_map(|product| &product.arrays).map(|x| x.index()));
                forms.insert(node, form);
            }
            None => is_needed.extend(old.operands(node).iter().filter_map(|x| x.node())),
        }
    }
    order.retain(|node| is_needed.contains(node) || sinks.binary_search(node).is_ok());

    // Totals that differ only in their scalar factors are one.
    let (mut firsts, mut repeats) = (FxHashMap::default(), Vec::new());
    order.retain(|&node| {
        let Some(form) = forms.get(&node).filter(|_| old.is(node, Op::Total)) else { return true };
        let mut arrays: Vec<usize> = form[0].arrays.iter().map(|x| x.index()).collect();
        arrays.sort_unstable();
        let first = *firsts.entry(arrays).or_insert(node);
        repeats.extend((first != node).then_some((node, first)));
        first == node
    });

    let mut products = matrix_products(&order, &forms, old);
    let mut dots = dots(&order, &forms, old);
    let (mut totals, mut arrays, mut counts) =
        (Vec::new(), Vec::new(), BTreeMap::<u32, usize>::new());
    for &node in &order {
        let (op, x) = (old.op(node), old.operands(node));
        body.site = old.site(node);
        *counts.entry(body.site).or_default() += 1;
        if let Some(sums) = products.remove(&node) {
            body.matrix_product(&sums, &mut forms);
        }
        match op {
            Lowered::Recorded(Op::Total) => match dots.remove(&node) {
                Some(Some(block)) => body.dots(&block, &mut totals),
                Some(None) => {}
                None => {
                    let term = body.term(Product {
                        weight: 1.0,
                        scalars: Vec::new(),
                        ..forms[&node][0].clone()
                    });
                    totals.push((node, body.draft.total(|total| Step::Total { term, total })));
                }
            },
            Lowered::TotalLog { plus_one } => {
                let from = body.in_tile(x[0]);
                totals.push((
                    node,
                    body.draft.total(|total| Step::TotalLog { from, plus_one, total }),
                ));
            }
            Lowered::Recorded(Op::Guard) => {
                let (from, low, high) = (body.stream(x[0]), x[1].number(), x[2].number());
                totals
                    .push((node, body.draft.total(|total| Step::Guard { from, low, high, total })));
            }
            Lowered::Reduce => {
                let (product, indexes) = (&forms[&node][0], old.indexes.get(x[1].number() as u32));
                let from = body.stream(product.arrays.first().copied().unwrap_or(Real::ONE));
                let (coefficient, rows) =
                    (body.coefficient(product), old.rows(Real::of_node(node)));
                arrays.push((node, body.draft.reduce(from, coefficient, indexes, rows)));
            }
            Lowered::Store => {
                let from = body.stream(x[0]);
                arrays.push((node, body.draft.store(from)));
            }
            _ => body.compute(node, forms.get(&node).map(Vec::as_slice)),
        }
    }
    for node in kept {
        let stored = sinks.iter().find(|&&sink| {
            old.op(sink) == Lowered::Store && old.operands(sink)[0].node() == Some(node)
        });
        let output = match arrays.iter().find(|array| Some(&array.0) == stored) {
            Some(&(_, output)) => output,
            None => body.draft.store(body.streams[&node]),
        };
        arrays.push((node, output));
    }

    let Body { outliner, draft, coefficients, mut sources, .. } = body;
    let (tiles, starts) = draft.finish(coefficients.len(), outliner.settings);
    let coefficients = if coefficients.is_empty() { vec![Real::ONE] } else { coefficients };
    sources.push(Place { array: outliner.pack(&coefficients, site), start: 0 });
    let array = outliner.call(Routine::tiles(tiles), &sources, site);
    for (node, output) in arrays {
        outliner.places.insert(node, Place { array, start: starts[output] });
    }
    let places: FxHashMap<usize, u32> = totals.iter().copied().collect();
    for (node, total) in
        totals.into_iter().chain(repeats.iter().map(|(node, first)| (*node, places[first])))
    {
        let (site, total) =
            (old.site(node), outliner.element(array, total as usize, old.site(node)));
        outliner.images[node] = match (old.op(node), forms.get(&node)) {
            (Lowered::Recorded(Op::Guard), _) => {
                outliner.new.push(Op::Guard, &[total, Real::ZERO, Real::ZERO], site)
            }
            (_, Some(form)) => outliner.product(&form[0], Some(total), site),
            (_, None) => total,
        };
    }
    let notes = counts.into_iter().map(|(site, count)| Note {
        site,
        change: Change::Tiled,
        before: count * rows,
        after: count,
    });
    outliner.new.notes.extend(notes);
}

/// Sums that have the same arrays as terms of their own, under the first of them.
fn matrix_products(
    order: &[usize],
    forms: &FxHashMap<usize, Vec<Product>>,
    old: &crate::graph::Graph<Lowered>,
) -> FxHashMap<usize, Vec<usize>> {
    let mut alike = BTreeMap::<Vec<usize>, Vec<usize>>::new();
    for &node in order.iter().filter(|&&node| old.is(node, Op::Sum)) {
        let mut arrays: Vec<usize> = forms[&node]
            .iter()
            .filter(|term| term.is_of_matrix())
            .map(|term| term.arrays[0].index())
            .collect();
        arrays.sort_unstable();
        if arrays.len() >= LEAST_INNER {
            alike.entry(arrays).or_default().push(node);
        }
    }
    alike.into_values().filter(|sums| sums.len() > 1).map(|sums| (sums[0], sums)).collect()
}

/// The totals of the products of each of some arrays with each of some others.
struct Dots {
    left: Vec<Real>,
    right: Vec<Real>,
    /// For each on the left in turn, its total with each on the right.
    totals: Vec<usize>,
}

/// The totals that are computed in blocks. The last of a block has it.
fn dots(
    sinks: &[usize],
    forms: &FxHashMap<usize, Vec<Product>>,
    old: &crate::graph::Graph<Lowered>,
) -> FxHashMap<usize, Option<Dots>> {
    // An adjoint is newer than what it multiplies.
    let mut by_newer = BTreeMap::<usize, Vec<(usize, usize)>>::new();
    for &sink in sinks.iter().filter(|&&sink| old.is(sink, Op::Total)) {
        if let [a, b] = forms[&sink][0].arrays[..] {
            by_newer
                .entry(a.index().max(b.index()))
                .or_default()
                .push((a.index().min(b.index()), sink));
        }
    }
    let mut blocks = BTreeMap::<Vec<usize>, (Vec<Real>, Vec<usize>)>::new();
    for (newer, mut older) in by_newer.into_iter().filter(|entry| entry.1.len() > 1) {
        older.sort_unstable();
        let (left, totals) = blocks.entry(older.iter().map(|pair| pair.0).collect()).or_default();
        left.push(Real::of_node(newer));
        totals.extend(older.iter().map(|pair| pair.1));
    }
    let mut found = FxHashMap::default();
    for (right, (left, totals)) in blocks {
        found.extend(totals.iter().map(|&sink| (sink, None)));
        let last = totals.iter().copied().max().unwrap_or_default();
        found.insert(
            last,
            Some(Dots { left, right: right.into_iter().map(Real::of_node).collect(), totals }),
        );
    }
    found
}

impl Product {
    fn is_of_matrix(&self) -> bool {
        self.arrays.len() == 1 && (self.weight.abs() != 1.0 || !self.scalars.is_empty())
    }
}

impl Outliner<'_> {
    /// The scalar part of a product, times `factor`, in the new graph.
    fn product(&mut self, product: &Product, factor: Option<Real>, site: u32) -> Real {
        let factors: Vec<Real> =
            product.scalars.iter().map(|x| x.image(&self.images)).chain(factor).collect();
        let (known, nodes): (Vec<Real>, Vec<Real>) =
            factors.into_iter().partition(|x| x.known().is_some());
        let weight = known.iter().fold(product.weight, |weight, x| weight * x.number());
        match nodes.into_iter().reduce(|a, b| self.new.push(Op::Mul, &[a, b], site)) {
            None => weight.into(),
            Some(x) if weight == 1.0 => x,
            Some(x) => self.new.push(Op::Sum, &[Real::ZERO, weight.into(), x], site),
        }
    }
}

impl Body<'_, '_> {
    /// Whether a node is an array that no earlier routine has stored.
    fn is_computed(&self, x: Real) -> bool {
        self.outliner.old.rows(x) > 1 && !self.outliner.places.contains_key(&x.index())
    }

    /// The arrays that must be computed for these sinks.
    fn find_nodes(&mut self, sinks: &[usize]) -> Vec<usize> {
        let (mut nodes, mut pending) = (Vec::new(), sinks.to_vec());
        while let Some(node) = pending.pop() {
            for &x in self.outliner.old.operands(node) {
                if self.is_computed(x) {
                    self.outliner.unread[x.index()] -= 1;
                    let reads = self.reads.entry(x.index()).or_insert_with(|| {
                        nodes.push(x.index());
                        pending.push(x.index());
                        0
                    });
                    *reads += 1;
                }
            }
        }
        nodes
    }

    /// A sum, a product, or the operand of a total or a reduction, as a sum of products.
    fn form(&self, node: usize) -> Option<Vec<Product>> {
        let (old, new) = (self.outliner.old, |weight| Product {
            weight,
            scalars: Vec::new(),
            arrays: Vec::new(),
        });
        let x = old.operands(node);
        let product = |weight: f64, factors: &[Real]| {
            let mut product = new(weight);
            for (i, &x) in factors.iter().enumerate() {
                let later = factors[i + 1..].iter().filter(|&&x| old.rows(x) > 1).count();
                self.multiply(&mut product, x, MOST_FACTORS - later, 0);
            }
            product
        };
        Some(match old.op(node) {
            Lowered::Recorded(Op::Sum) => {
                let offset = (x[0] != Real::ZERO).then(|| new(x[0].number()));
                offset
                    .into_iter()
                    .chain(terms(x).map(|(weight, x)| product(weight, &[x])))
                    .collect()
            }
            Lowered::Recorded(Op::Mul) => vec![product(1.0, x)],
            Lowered::Recorded(Op::Total) => vec![product(1.0, &x[..1])],
            Lowered::Reduce => {
                let mut scaled = new(1.0);
                self.multiply(&mut scaled, x[2], 1, 0);
                vec![scaled]
            }
            _ => return None,
        })
    }

    /// Multiplies a product by `x`, or by its factors if it then has at most `most` arrays.
    fn multiply(&self, product: &mut Product, x: Real, most: usize, depth: usize) {
        const DEEPEST: usize = 4;
        let old = self.outliner.old;
        if old.rows(x) == 1 {
            return product.scalars.push(x);
        }
        let opens = self.is_computed(x) && depth < DEEPEST;
        let is_read_once = || self.reads[&x.index()] == 1 && self.outliner.unread[x.index()] == 0;
        match (old.op(x.index()), old.operands(x.index())) {
            (Lowered::Recorded(Op::Sum), &[Real::ZERO, weight, inner]) if opens => {
                product.weight *= weight.number();
                self.multiply(product, inner, most, depth + 1);
            }
            (Lowered::Recorded(Op::Mul), &[a, b] | &[b, a]) if opens && old.rows(a) == 1 => {
                product.scalars.push(a);
                self.multiply(product, b, most, depth + 1);
            }
            (Lowered::Recorded(Op::Mul), &[a, b])
                if opens && is_read_once() && product.arrays.len() + 2 <= most =>
            {
                self.multiply(product, a, most - 1, depth + 1);
                self.multiply(product, b, most, depth + 1);
            }
            _ => product.arrays.push(x),
        }
    }

    fn coefficient(&mut self, product: &Product) -> u32 {
        self.coefficients.push(self.outliner.product(product, None, self.site));
        self.coefficients.len() as u32 - 1
    }

    fn term(&mut self, product: Product) -> Term {
        let streams: Vec<Stream> = product.arrays.iter().map(|&x| self.stream(x)).collect();
        Term::new(self.coefficient(&product), &streams)
    }

    fn source(&mut self, x: Real) -> Source {
        let place = self.outliner.places[&x.index()];
        let number =
            self.sources.iter().position(|&other| other == place).unwrap_or(self.sources.len());
        self.sources.extend((number == self.sources.len()).then_some(place));
        Source { number, rows: self.outliner.old.rows(x) }
    }

    /// Where the tile's rows of a node are. A scalar is spread over them.
    fn stream(&mut self, x: Real) -> Stream {
        if self.outliner.old.rows(x) == 1 {
            let term = self.term(Product { weight: 1.0, scalars: vec![x], arrays: Vec::new() });
            return self.draft.compute(|to| Step::Sum { to, terms: vec![term] }, 1);
        }
        if !self.streams.contains_key(&x.index()) {
            let source = self.source(x);
            let stream = self.draft.gather(source, None);
            self.streams.insert(x.index(), stream);
        }
        self.streams[&x.index()]
    }

    /// Like [`Body::stream`], for kernels that cannot read what is given in place.
    fn in_tile(&mut self, x: Real) -> u32 {
        let mut stream = self.stream(x);
        if stream.is_given {
            let term = self.term(Product { weight: 1.0, scalars: Vec::new(), arrays: vec![x] });
            stream = self.draft.compute(|to| Step::Sum { to, terms: vec![term] }, 1);
            self.streams.insert(x.index(), stream);
        }
        stream.place
    }

    fn compute(&mut self, node: usize, form: Option<&[Product]>) {
        let old = self.outliner.old;
        let (op, x) = (old.op(node), old.operands(node));
        let stream = match (op, form) {
            _ if op.is_stored() || self.outliner.places.contains_key(&node) => return,
            (Lowered::Recorded(Op::Column(number)), _) => {
                self.draft.column(old.columns.get(number))
            }
            (Lowered::Recorded(Op::Gather(number)), _) => {
                let source = self.source(x[0]);
                self.draft.gather(source, Some(old.indexes.get(number)))
            }
            (_, Some(form)) => {
                let mut terms: Vec<Term> =
                    form.iter().map(|product| self.term(product.clone())).collect();
                match self.streams.get(&node).copied() {
                    Some(product) if terms.is_empty() => product,
                    product => {
                        let one = Product { weight: 1.0, scalars: Vec::new(), arrays: Vec::new() };
                        terms.extend(
                            product.map(|product| Term::new(self.coefficient(&one), &[product])),
                        );
                        let work = 2 * terms.len();
                        self.draft.compute(|to| Step::Sum { to, terms }, work)
                    }
                }
            }
            (_, None) => {
                let input = |&x: &Real| match old.rows(x) {
                    1 => Input::Coefficient(self.coefficient(&Product {
                        weight: 1.0,
                        scalars: vec![x],
                        arrays: Vec::new(),
                    })),
                    _ => Input::Tile(self.in_tile(x)),
                };
                let inputs = x.iter().map(input).collect();
                self.draft.compute(|to| Step::Map { op: kernel(op), to, inputs }, cost(op, x.len()))
            }
        };
        self.streams.insert(node, stream);
    }

    /// Computes the terms that these sums have in common, and leaves them the rest.
    fn matrix_product(&mut self, sums: &[usize], forms: &mut FxHashMap<usize, Vec<Product>>) {
        let mut rows = Vec::new();
        for sum in sums {
            let form = forms.get_mut(sum).expect("a sum has a form");
            let mut row: Vec<Product> = form.extract_if(.., |term| term.is_of_matrix()).collect();
            row.sort_by_key(|term| term.arrays[0].index());
            rows.push(row);
        }
        let from: Vec<Stream> = rows[0].iter().map(|term| self.stream(term.arrays[0])).collect();
        let first = self.coefficients.len() as u32;
        rows.iter().flatten().for_each(|term| _ = self.coefficient(term));
        let results = self.draft.product(from, first, sums.len());
        self.streams.extend(sums.iter().copied().zip(results));
    }

    fn dots(&mut self, dots: &Dots, totals: &mut Vec<(usize, u32)>) {
        let [left, right] =
            [&dots.left, &dots.right].map(|all| all.iter().map(|&x| self.stream(x)).collect());
        totals.extend(dots.totals.iter().copied().zip(self.draft.dots(left, right)..));
    }
}
