//! Each predictor and each residual as a row of a sparse design.

use hmcc_autodiff::{Op, Real};
use hmcc_sparse::{Design, Effect, Rotation};
use rustc_hash::FxHashMap;

use super::axes;
use super::dependence::{Dependence, Marked};
use super::factors::{Factor, Factors, ONE};
use super::terms::{Predictor, Square};

/// Linear nodes may have this many terms in all, for each operand in the graph. A long running sum has more.
const MOST_TERMS: usize = 16;
/// Rows with more terms than this keep a scale that moves only if half as many rows share it.
const NARROW: usize = 4;

/// A term of a linear node: a variable or the constant, a factor, and a weight.
type Term = (u32, Factor, f64);

/// A sum of terms, times a scale.
pub(super) struct Row {
    pub scale: Factor,
    pub terms: Vec<Term>,
}

/// The predictors' rows, then the squares'.
#[derive(Debug)]
pub(super) struct Rows {
    pub design: Design,
    /// These take the coordinates to the design's variables.
    pub rotations: Vec<Rotation>,
    /// The factors that the design refers to.
    pub factors: Vec<Factor>,
    /// Each effect's factor without the scale of its rows, as its place among those.
    pub unscaled: Vec<u32>,
    /// The rows whose scales are held at their means, with those scales. Each row with a scale of its own
    /// would otherwise add all the products of its terms to every gradient.
    pub held: Vec<(usize, Factor)>,
}

impl Rows {
    pub fn new(
        marked: &Marked,
        factors: &mut Factors,
        predictors: &[Predictor],
        squares: &[Square],
    ) -> Option<Self> {
        let mut roots =
            Vec::from_iter(predictors.iter().map(|one| (Real::of_node(one.node), (1.0, ONE))));
        roots.extend(squares.iter().map(|one| (one.residual, (1.0, factors.root(one.factor)))));
        for (x, scale) in &mut roots {
            while let Some((inner, by, divides)) = marked.scaling(x.node()?) {
                (*x, *scale) = (inner, factors.scale(*scale, by, divides));
            }
        }
        let coordinates = marked.latent_coordinates();
        let terms = expand(marked, factors, &coordinates, roots.iter().map(|root| root.0))?;
        let constant = coordinates.len() as u32;
        // How many rows have each scale, and the most terms of one.
        let mut sharing = FxHashMap::<Factor, [usize; 2]>::default();
        for &(x, (_, scale)) in &roots {
            let [count, widest] = sharing.entry(scale).or_default();
            let width = terms[x.node()?].iter().filter(|term| term.0 != constant).count();
            (*count, *widest) = (*count + 1, width.max(*widest));
        }

        let (mut held, mut rows) = (Vec::new(), Vec::new());
        for (row, (x, (weight, mut scale))) in roots.into_iter().enumerate() {
            let (terms, [count, widest]) = (&terms[x.node()?], sharing[&scale]);
            if scale != ONE && widest > NARROW.max(2 * count) {
                held.push((row, std::mem::replace(&mut scale, ONE)));
            }
            let terms =
                terms.iter().map(|&(variable, factor, x)| (variable, factor, weight * x)).collect();
            rows.push(Row { scale, terms });
        }
        let rotations = axes::turn(&mut rows, &coordinates);

        let mut table = Table::default();
        table.effect(factors, (ONE, ONE, constant), 0);
        let entries = |Row { scale, terms }| {
            let own = table.effect(factors, (scale, ONE, constant), 0);
            let entry = |(variable, factor, weight)| {
                (table.effect(factors, (scale, factor, variable), own), weight)
            };
            terms.into_iter().map(entry).collect()
        };
        let rows = rows.into_iter().map(entries).collect();
        let mut design = Design::new(coordinates.len(), table.effects, rows, predictors.len());
        // Over the rows of a normal outcome, the axes of a basis are orthogonal.
        for (square, row) in squares.iter().zip(predictors.len()..) {
            if !rotations.is_empty() && held.binary_search_by_key(&row, |one| one.0).is_err() {
                design.fix_precision(row, square.precision);
            }
        }
        Some(Self { design, rotations, factors: table.factors, unscaled: table.unscaled, held })
    }
}

/// The effects and their factors, each numbered once.
#[derive(Default)]
struct Table {
    effects: Vec<Effect>,
    unscaled: Vec<u32>,
    factors: Vec<Factor>,
    effect_numbers: FxHashMap<(Factor, Factor, u32), u32>,
    factor_numbers: FxHashMap<Factor, u32>,
}

impl Table {
    /// The effect with this scale, factor and variable. `of_scale` is the constant's effect with that scale.
    fn effect(
        &mut self,
        factors: &mut Factors,
        key @ (scale, factor, variable): (Factor, Factor, u32),
        of_scale: u32,
    ) -> u32 {
        *self.effect_numbers.entry(key).or_insert_with(|| {
            let [factor, unscaled] = [factors.product(scale, factor), factor].map(|factor| {
                *self.factor_numbers.entry(factor).or_insert_with(|| {
                    self.factors.push(factor);
                    self.factors.len() as u32 - 1
                })
            });
            self.effects.push(Effect { variable, factor, scale: of_scale });
            self.unscaled.push(unscaled);
            self.effects.len() as u32 - 1
        })
    }
}

/// The terms of each linear node at or under `roots`, unless they are too many.
fn expand(
    marked: &Marked,
    factors: &mut Factors,
    coordinates: &[usize],
    roots: impl Iterator<Item = Real>,
) -> Option<Vec<Vec<Term>>> {
    let (graph, constant) = (&marked.graph, coordinates.len() as u32);
    let is_needed = graph.ancestors(roots);
    let mut left =
        MOST_TERMS * (0..graph.nodes()).map(|node| 1 + graph.operands(node).len()).sum::<usize>();
    let mut all: Vec<Vec<Term>> = vec![Vec::new(); graph.nodes()];
    for node in (0..graph.nodes())
        .filter(|&node| is_needed[node] && marked.of(Real::of_node(node)) == Dependence::Linear)
    {
        let mut terms = Vec::new();
        let mut add = |x: Real, by: Real, divides: bool| {
            let offset;
            let own = match x.node().filter(|_| marked.of(x) == Dependence::Linear) {
                Some(node) => &all[node][..],
                None => {
                    let (weight, factor) = factors.scale((1.0, ONE), x, false);
                    offset = [(constant, factor, weight)];
                    &offset
                }
            };
            for &(variable, factor, weight) in own {
                let (weight, factor) = factors.scale((weight, factor), by, divides);
                terms.push((variable, factor, weight));
            }
        };
        match (graph.op(node), marked.scaling(node)) {
            (Op::Input, _) => terms.push((coordinates.binary_search(&node).ok()? as u32, ONE, 1.0)),
            (_, Some((inner, by, divides))) => add(inner, by, divides),
            _ => {
                let operands = graph.operands(node);
                add(operands[0], Real::ONE, false);
                operands[1..].chunks_exact(2).for_each(|term| add(term[1], term[0], false));
            }
        }
        left = left.checked_sub(terms.len())?;
        terms.sort_by_key(|term| (term.0, term.1));
        terms.dedup_by(|next, kept| {
            let is_same = (next.0, next.1) == (kept.0, kept.1);
            kept.2 += if is_same { next.2 } else { 0.0 };
            is_same
        });
        terms.retain(|term| term.2 != 0.0);
        all[node] = terms;
    }
    Some(all)
}
