//! Priors that no statement gives: squares in the target's arithmetic, and outcomes that are expressions.
//!
//! `-0.5 * square(x) * exp(-v)` is a normal prior on `x` as surely as a `~` is. Nothing says which
//! parameter such a residual belongs to, so it goes to the one that the fewest residuals share.

use hmcc_autodiff::{Graph, Op, Real};
use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::Linear;
use super::prior::{Claims, Prior, Shape, coordinate, parts};
use super::stated;
use crate::analysis::graph::Call;

/// The most factors of a product that are examined.
const MOST_FACTORS: usize = 8;

/// The density has a term in `(value - location) * weight`, with this shape.
struct Residual {
    value: Real,
    location: Real,
    weight: Real,
    shape: Shape,
}

/// A residual, with the coordinates in which it is linear.
struct Candidate {
    residual: Residual,
    linear: Linear,
}

/// How many residuals a statement has, and whether one of them is measured from a known number.
#[derive(Default)]
struct Statement {
    residuals: usize,
    has_offset: bool,
}

pub(super) fn read(graph: &Graph, calls: &[&Call], target: Real, claims: &mut Claims) {
    let mut residuals = Vec::new();
    for term in calls
        .iter()
        .flat_map(|call| stated::terms(call))
        .filter(|term| coordinate(graph, term.outcome).is_none())
    {
        let (value, location) = (term.outcome, term.location);
        residuals.push(Residual { value, location, weight: term.scale.recip(), shape: term.shape });
    }
    find_squares(
        graph,
        target,
        &calls.iter().flat_map(|call| &call.terms).copied().collect(),
        &mut residuals,
    );

    let (mut statements, mut shares) =
        (FxHashMap::<_, Statement>::default(), vec![0usize; graph.inputs()]);
    let mut candidates = Vec::new();
    for residual in residuals {
        let Some(node) = residual.value.node() else { continue };
        let linear = Linear::new(graph, residual.value);
        let statement = statements.entry(graph.site(node)).or_default();
        statement.residuals += 1;
        statement.has_offset |=
            linear.has_offset || residual.location.known().is_some_and(|known| known != 0.0);
        linear.coordinates.iter().for_each(|&coordinate| shares[coordinate] += 1);
        // A fixed linear residual is the metric's business.
        if !linear.is_affine
            || residual.weight.node().is_some()
            || residual.location.node().is_some()
        {
            candidates.push((graph.site(node), Candidate { residual, linear }));
        }
    }
    for (site, Candidate { residual, linear }) in candidates {
        // Many residuals about known numbers are a likelihood, unless nothing else holds the coordinate.
        let is_likelihood = statements[&site].has_offset && statements[&site].residuals > 1;
        let is_open = |&c: &usize| {
            claims.is_free(c) && (!is_likelihood || (shares[c] == 1 && !claims.is_stated(c)))
        };
        let rank = |&c: &usize| (claims.is_stated(c), shares[c], std::cmp::Reverse(c));
        let Some(coordinate) = linear.coordinates.iter().copied().filter(is_open).min_by_key(rank)
        else {
            continue;
        };
        let Residual { value, location, weight, shape } = residual;
        let (intercept, slope) = linear.split(graph, value, coordinate);
        let (intercept, slope) = ((intercept - location) * weight, slope * weight);
        claims.claim(coordinate, &[intercept, slope], || {
            Prior::new(coordinate, intercept, slope, shape)
        });
    }
}

/// Walks down the sums and products of the target, to terms `c a²`, `c |a|` and `c log(1 + b a²)`.
/// It does not enter the `stated` terms. Signs are dropped, so that a weight is defined everywhere.
/// A coefficient may depend on parameters, which one of `Graph::each_term` cannot.
fn find_squares(
    graph: &Graph,
    target: Real,
    stated: &FxHashSet<Real>,
    residuals: &mut Vec<Residual>,
) {
    // Each node comes with its coefficient, and the shape that a square inside it would have.
    let mut pending = vec![(target, Real::ONE, Shape::Normal)];
    let mut seen = vec![false; graph.nodes()];
    while let Some((x, coefficient, shape)) = pending.pop() {
        let Some(node) = x.node().filter(|&node| !seen[node] && !stated.contains(&x)) else {
            continue;
        };
        seen[node] = true;
        let mut found = |value, weight, shape| {
            residuals.push(Residual { value, location: Real::ZERO, weight, shape })
        };
        let student = |inner: Real| {
            let freedom = (2.0 * coefficient.abs() - 1.0).abs();
            (inner, 0.5 * freedom, Shape::Student(freedom))
        };
        match (graph.op(node), graph.operands(node)) {
            (Op::Add | Op::Sub, &[a, b]) => pending.extend([b, a].map(|x| (x, coefficient, shape))),
            (Op::Sum, [_, terms @ ..]) => {
                let terms =
                    terms.chunks_exact(2).rev().filter(|term| may_hold_square(graph, term[1]));
                pending.extend(terms.map(|term| (term[1], coefficient * term[0], shape)));
            }
            (Op::Abs, &[a]) => found(a, coefficient.abs(), Shape::Laplace),
            (Op::Log1p, &[a]) => pending.push(student(a)),
            (Op::Log, &[a]) => {
                if let Some((Op::Add, &[Real::ONE, a] | &[a, Real::ONE])) = parts(graph, a) {
                    pending.push(student(a));
                }
            }
            (Op::Mul | Op::Div, _) => {
                let product = Product::new(graph, x);
                if let Some(pair) = product.linear_square(graph) {
                    let weight = (2.0 * (coefficient * product.without(&pair)).abs()).sqrt();
                    found(product.above[pair[0]], weight, shape);
                } else {
                    let inner = product
                        .above
                        .iter()
                        .enumerate()
                        .filter(|(_, x)| may_hold_square(graph, **x));
                    pending.extend(
                        inner.map(|(i, &x)| (x, coefficient * product.without(&[i]), shape)),
                    );
                }
            }
            _ => {}
        }
    }
}

fn may_hold_square(graph: &Graph, x: Real) -> bool {
    use Op::{Abs, Add, Div, Log, Log1p, Mul, Sub, Sum};
    matches!(parts(graph, x), Some((Add | Sub | Sum | Abs | Log1p | Log | Mul | Div, _)))
}

/// A node as a product of factors over a product of divisors.
struct Product {
    above: Vec<Real>,
    below: Vec<Real>,
}

impl Product {
    fn new(graph: &Graph, x: Real) -> Self {
        let (mut above, mut below, mut next) = (vec![x], Vec::new(), 0);
        while next < above.len() {
            let has_room = above.len() + below.len() < MOST_FACTORS;
            match parts(graph, above[next]) {
                Some((Op::Mul, &[a, b])) if has_room => {
                    above[next] = a;
                    above.push(b);
                }
                Some((Op::Div, &[a, b])) if has_room => {
                    above[next] = a;
                    below.push(b);
                }
                _ => next += 1,
            }
        }
        Product { above, below }
    }

    /// Two factors that are one expression, linear in some coordinate.
    fn linear_square(&self, graph: &Graph) -> Option<[usize; 2]> {
        let mut pairs = (0..self.above.len()).flat_map(|j| (0..j).map(move |i| [i, j]));
        pairs.find(|pair| {
            let [a, b] = pair.map(|i| self.above[i]);
            same(graph, a, b, 3) && !Linear::new(graph, a).coordinates.is_empty()
        })
    }

    fn without(&self, skipped: &[usize]) -> Real {
        let kept = (0..self.above.len()).filter(|i| !skipped.contains(i)).map(|i| self.above[i]);
        kept.product::<Real>() / self.below.iter().copied().product::<Real>()
    }
}

/// Whether two nodes are the same expression, as far down as `depth`.
fn same(graph: &Graph, a: Real, b: Real, depth: u32) -> bool {
    if a == b {
        return true;
    }
    let (Some((op, ours)), Some((other, theirs)), 1..) = (parts(graph, a), parts(graph, b), depth)
    else {
        return false;
    };
    let is_formula = !matches!(op, Op::Input | Op::Output);
    let operands_agree = || ours.iter().zip(theirs).all(|(&a, &b)| same(graph, a, b, depth - 1));
    is_formula && op == other && ours.len() == theirs.len() && operands_agree()
}
