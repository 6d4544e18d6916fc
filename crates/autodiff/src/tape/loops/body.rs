//! The steps that compute one tile of a loop's rows.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::forms::{Forms, Product};
use super::layout::{Draft, Source};
use super::matrices::{dots, matrix_products};
use super::{Outliner, Place, Routine};
use crate::graph::{Graph, Op, Real};
use crate::kernels::tiles::{Input, Step, Stream, Term};
use crate::note::{Change, Note};
use crate::simplify::Lowered;
use crate::tape::emit::{cost, kernel};

pub(super) struct Body<'a, 'g> {
    pub outliner: &'a mut Outliner<'g>,
    pub draft: Draft,
    /// How often each array that is computed here is read here.
    pub reads: FxHashMap<usize, u32>,
    pub streams: FxHashMap<usize, Stream>,
    pub coefficients: Vec<Real>,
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

    let (mut order, mut forms) = body.needed(&nodes, &kept, sinks);
    let repeats = take_repeated_totals(&mut order, &forms, old);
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
                    let term = body.term(Product::of_arrays(forms[&node][0].arrays.clone()));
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

/// Totals that differ only in their scalar factors are one. Returns each later one with the first.
fn take_repeated_totals(
    order: &mut Vec<usize>,
    forms: &Forms,
    old: &Graph<Lowered>,
) -> Vec<(usize, usize)> {
    let (mut firsts, mut repeats) = (FxHashMap::default(), Vec::new());
    order.retain(|&node| {
        let Some(form) = forms.get(&node).filter(|_| old.is(node, Op::Total)) else { return true };
        let mut arrays: Vec<usize> = form[0].arrays.iter().map(|x| x.index()).collect();
        arrays.sort_unstable();
        let first = *firsts.entry(arrays).or_insert(node);
        repeats.extend((first != node).then_some((node, first)));
        first == node
    });
    repeats
}

impl Body<'_, '_> {
    /// Whether a node is an array that no earlier routine has stored.
    pub fn is_computed(&self, x: Real) -> bool {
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

    /// The nodes that need a step, in order, and their forms. They are found from the last reader back,
    /// so that a product which its readers compute is never asked for.
    fn needed(&self, nodes: &[usize], kept: &[usize], sinks: &[usize]) -> (Vec<usize>, Forms) {
        let mut forms = Forms::default();
        let mut is_needed: FxHashSet<usize> = kept.iter().copied().collect();
        let mut order: Vec<usize> = nodes.iter().chain(sinks).copied().collect();
        order.sort_unstable();
        for &node in order.iter().rev() {
            if !is_needed.contains(&node) && sinks.binary_search(&node).is_err() {
                continue;
            }
            match self.form(node) {
                Some(form) => {
                    is_needed
                        .extend(form.iter().flat_map(|product| &product.arrays).map(|x| x.index()));
                    forms.insert(node, form);
                }
                None => is_needed
                    .extend(self.outliner.old.operands(node).iter().filter_map(|x| x.node())),
            }
        }
        order.retain(|node| is_needed.contains(node) || sinks.binary_search(node).is_ok());
        (order, forms)
    }

    pub fn coefficient(&mut self, product: &Product) -> u32 {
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
    pub fn stream(&mut self, x: Real) -> Stream {
        if self.outliner.old.rows(x) == 1 {
            let term = self.term(Product::of_scalar(x));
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
            let term = self.term(Product::of_arrays(vec![x]));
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
                        terms.extend(
                            product.map(|product| {
                                Term::new(self.coefficient(&Product::ONE), &[product])
                            }),
                        );
                        let work = 2 * terms.len();
                        self.draft.compute(|to| Step::Sum { to, terms }, work)
                    }
                }
            }
            (_, None) => {
                let input = |&x: &Real| match old.rows(x) {
                    1 => Input::Coefficient(self.coefficient(&Product::of_scalar(x))),
                    _ => Input::Tile(self.in_tile(x)),
                };
                let inputs = x.iter().map(input).collect();
                self.draft.compute(|to| Step::Map { op: kernel(op), to, inputs }, cost(op, x.len()))
            }
        };
        self.streams.insert(node, stream);
    }
}
