//! The constraints between axes, and their solution by union-find.

use hmcc_parser::Span;

use super::Uses;
use super::loops::Loop;

pub(super) type AxisId = usize;
pub(super) type LabelId = usize;

/// What gives an axis its length. A merged axis keeps the later variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Length {
    /// Nothing yet, as for the values of an int without a bound.
    Unknown,
    Computed,
    Literal(i32),
    Data,
    /// The product of other axes, as in `to_vector` of a matrix. It never merges.
    Flattened,
}

/// Why two axes must be relabelled together.
#[derive(Clone, Copy)]
pub(super) enum Link {
    /// One takes the other's place, which proves nothing of their lengths.
    Same,
    /// These labels index a dimension, of a data variable or of another.
    Index { labels: LabelId, of_data: bool },
    /// An operation requires equal lengths.
    Conform,
}

/// The ints that are assigned to one another, and so are used alike.
#[derive(Clone, Copy)]
pub(super) struct Labels {
    pub axis: AxisId,
    pub uses: Uses,
    /// Whether a data array is among them.
    pub has_data: bool,
    /// Where a plain number is stored among them.
    pub number: Option<Span>,
}

#[derive(Clone, Copy)]
struct Axis {
    length: Length,
    ordered: Option<Span>,
    /// Whether the values of a data array lie on it, so that a table may give it labels.
    labelled: bool,
}

#[derive(Default)]
pub(super) struct Constraints<'p> {
    axes: DisjointSets<Axis>,
    labels: DisjointSets<Labels>,
    links: Vec<(Link, AxisId, AxisId, Span)>,
    comparisons: Vec<([LabelId; 2], Span)>,
    /// Each flattened axis, with those that it is the product of.
    flattened: Vec<(AxisId, Vec<AxisId>)>,
    pub loops: Vec<(AxisId, Loop<'p>)>,
}

impl Constraints<'_> {
    pub fn axis(&mut self, length: Length) -> AxisId {
        self.axes.add(Axis { length, ordered: None, labelled: false })
    }

    /// An axis whose order the expression at `span` chose.
    pub fn ordered_axis(&mut self, span: Span) -> AxisId {
        self.axes.add(Axis { length: Length::Computed, ordered: Some(span), labelled: false })
    }

    pub fn flatten(&mut self, dims: &[AxisId]) -> AxisId {
        if let Some((axis, _)) = self.flattened.iter().rev().take(64).find(|(_, of)| of == dims) {
            return *axis;
        }
        let axis = self.axis(Length::Flattened);
        self.flattened.push((axis, dims.to_vec()));
        axis
    }

    pub fn labels_of(&mut self, axis: AxisId, has_data: bool) -> LabelId {
        self.axes.get(axis).labelled |= has_data;
        self.labels.add(Labels { axis, uses: Uses::default(), has_data, number: None })
    }

    pub fn root(&mut self, axis: AxisId) -> AxisId {
        self.axes.root(axis)
    }

    pub fn ordered(&mut self, axis: AxisId) -> Option<Span> {
        self.axes.get(axis).ordered
    }

    pub fn labels(&mut self, labels: LabelId) -> &mut Labels {
        self.labels.get(labels)
    }

    pub fn order(&mut self, axis: AxisId, span: Span) {
        let ordered = &mut self.axes.get(axis).ordered;
        *ordered = first(*ordered, Some(span));
    }

    pub fn use_as_number(&mut self, labels: Option<LabelId>, span: Span) {
        if let Some(labels) = labels {
            let quantity = &mut self.labels(labels).uses.quantity;
            *quantity = first(*quantity, Some(span));
        }
    }

    pub fn link(&mut self, link: Link, a: AxisId, b: AxisId, span: Span) {
        if a != b {
            self.links.push((link, a, b, span));
        }
    }

    pub fn compare(&mut self, sides: [LabelId; 2], span: Span) {
        let [a, b] = sides.map(|side| self.labels(side).axis);
        self.link(Link::Same, a, b, span);
        self.comparisons.push((sides, span));
    }

    /// Records that `variable` may hold `value`, which is labels or else a number.
    pub fn store(&mut self, variable: LabelId, value: Option<LabelId>, span: Span) {
        let Some(value) = value else {
            self.labels(variable).number.get_or_insert(span);
            return;
        };
        let [a, b] = [variable, value].map(|side| self.labels(side).axis);
        self.link(Link::Same, a, b, span);
        self.labels.merge(variable, value, |a, b| Labels {
            axis: if a.has_data { a.axis } else { b.axis },
            uses: Uses {
                index: a.uses.index || b.uses.index,
                category: a.uses.category || b.uses.category,
                quantity: first(a.uses.quantity, b.uses.quantity),
            },
            has_data: a.has_data || b.has_data,
            number: first(a.number, b.number),
        });
    }

    pub fn solve(&mut self) {
        for (sides, span) in std::mem::take(&mut self.comparisons) {
            if sides.iter().any(|&side| self.labels(side).number.is_some()) {
                sides.iter().for_each(|&side| self.use_as_number(Some(side), span));
            }
        }
        for id in 0..self.labels.parents.len() {
            let Labels { axis, uses, number, .. } = *self.labels(id);
            first(uses.quantity, number).into_iter().for_each(|span| self.order(axis, span));
        }
        // The data's own indexes come early, so that later links can see which axes have labels.
        let mut links = std::mem::take(&mut self.links);
        links.sort_by_cached_key(|&(link, ..)| match link {
            Link::Same => 0,
            Link::Index { labels, .. } if self.labels(labels).has_data => 1,
            _ => 2,
        });
        links.into_iter().for_each(|(link, a, b, span)| self.unify(link, a, b, span));

        for (axis, over_it) in std::mem::take(&mut self.loops) {
            let Axis { length, ordered, labelled } = *self.axes.get(axis);
            if (labelled || length == Length::Flattened) && ordered.is_none() {
                over_it.carried_dependence().into_iter().for_each(|span| self.order(axis, span));
            }
        }
        while let Some((axis, dims)) = self.flattened.pop() {
            if let Some(span) = self.ordered(axis) {
                dims.into_iter().for_each(|dim| self.order(dim, span));
            }
        }
    }

    /// Merges two axes. If they may be different things, neither can be relabelled alone.
    fn unify(&mut self, link: Link, a: AxisId, b: AxisId, span: Span) {
        if self.root(a) == self.root(b) {
            return;
        }
        let (left, right) = (*self.axes.get(a), *self.axes.get(b));
        let lengths = [left.length, right.length];
        // Otherwise a loop over one may cover only a part of the other.
        let equal_lengths = lengths.contains(&Length::Unknown)
            || (matches!(left.length, Length::Literal(_)) && left.length == right.length);
        let two_sets_of_labels = left.labelled && right.labelled;
        let merges = match link {
            _ if lengths.contains(&Length::Flattened) => false,
            Link::Same => equal_lengths,
            Link::Index { labels, of_data } if self.labels(labels).has_data => {
                let covers_labels = of_data || right.length != Length::Data;
                equal_lengths || (left.length == Length::Data && covers_labels)
            }
            Link::Index { .. } => equal_lengths && !two_sets_of_labels,
            Link::Conform => !two_sets_of_labels,
        };
        if merges {
            self.axes.merge(a, b, |a, b| Axis {
                length: a.length.max(b.length),
                ordered: first(a.ordered, b.ordered),
                labelled: a.labelled || b.labelled,
            });
        } else {
            [a, b].into_iter().for_each(|axis| self.order(axis, span));
        }
    }
}

/// The earlier of two places in the source.
fn first(a: Option<Span>, b: Option<Span>) -> Option<Span> {
    a.into_iter().chain(b).min_by_key(|span| (span.file, span.range().start))
}

/// A union-find forest with a value for each set.
struct DisjointSets<T> {
    parents: Vec<usize>,
    values: Vec<T>,
}

impl<T> Default for DisjointSets<T> {
    fn default() -> Self {
        Self { parents: Vec::new(), values: Vec::new() }
    }
}

impl<T: Copy> DisjointSets<T> {
    fn add(&mut self, value: T) -> usize {
        self.parents.push(self.values.len());
        self.values.push(value);
        self.values.len() - 1
    }

    fn root(&mut self, mut id: usize) -> usize {
        while self.parents[id] != id {
            self.parents[id] = self.parents[self.parents[id]];
            id = self.parents[id];
        }
        id
    }

    fn get(&mut self, id: usize) -> &mut T {
        let root = self.root(id);
        &mut self.values[root]
    }

    fn merge(&mut self, a: usize, b: usize, combine: impl FnOnce(T, T) -> T) {
        let (a, b) = (self.root(a), self.root(b));
        self.values[b] = combine(self.values[a], self.values[b]);
        self.parents[a] = b;
    }
}
