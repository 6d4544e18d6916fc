//! Priors that no statement gives: squares in the target's arithmetic, and outcomes that are expressions.
//!
//! `-0.5 * square(x) * exp(-v)` is a normal prior on `x` as surely as a `~` is. Nothing says which
//! parameter such a residual belongs to, so it goes to the one that the fewest residuals share.

use hmcc_autodiff::{Graph, Op, Real};
use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::Linear;
use super::prior::{Claims, Prior, Shape, coordinate, parts};
use super::stated;
use crate::trace::Site;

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

pub(super) fn read(graph: &Graph, sites: &[Site], target: Real, claims: &mut Claims) {
    let mut residuals = Vec::new();
    for term in sites
        .iter()
        .flat_map(stated::terms)
        .filter(|term| coordinate(graph, term.outcome).is_none())
    {
        let (value, location) = (term.outcome, term.location);
        residuals.push(Residual { value, location, weight: term.scale.recip(), shape: term.shape });
    }
    find_squares(graph, target, &sites.iter().map(|site| site.total).collect(), &mut residuals);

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

/// Walks down the sums and products of the target, to terms `coefficient * a²` and `coefficient * |a|`.
/// It does not enter the `stated` totals.
fn find_squares(
    graph: &Graph,
    target: Real,
    stated: &FxHashSet<Real>,
    residuals: &mut Vec<Residual>,
) {
    let mut pending = vec![(target, Real::ONE)];
    let mut seen = vec![false; graph.nodes()];
    while let Some((x, coefficient)) = pending.pop() {
        let Some(node) = x.node().filter(|&node| !seen[node] && !stated.contains(&x)) else {
            continue;
        };
        seen[node] = true;
        let mut found = |value, weight, shape| {
            residuals.push(Residual { value, location: Real::ZERO, weight, shape })
        };
        // Signs are dropped: a scale must be positive for the map to be defined everywhere.
        match (graph.op(node), graph.operands(node)) {
            (Op::Add | Op::Sub, &[a, b]) => pending.extend([(b, coefficient), (a, coefficient)]),
            (Op::Sum, [_, terms @ ..]) => {
                let scaled = |weight: Real| {
                    if weight == Real::ONE { coefficient } else { coefficient * weight }
                };
                let terms =
                    terms.chunks_exact(2).rev().filter(|term| may_hold_square(graph, term[1]));
                pending.extend(terms.map(|term| (term[1], scaled(term[0]))));
            }
            (Op::Abs, &[a]) => found(a, coefficient.abs(), Shape::Laplace),
            (Op::Mul | Op::Div, _) => {
                let Product { above, below } = Product::new(graph, x);
                let rest = |skipped: &[usize]| {
                    let kept = (0..above.len()).filter(|i| !skipped.contains(i)).map(|i| above[i]);
                    coefficient * kept.product::<Real>() / below.iter().copied().product::<Real>()
                };
                let pairs = (0..above.len()).flat_map(|j| (0..j).map(move |i| [i, j]));
                let mut squares = pairs.filter(|&[i, j]| {
                    above[i].node().is_some() && same(graph, above[i], above[j], 3)
                });
                let is_linear =
                    |&[i, _]: &[usize; 2]| !Linear::new(graph, above[i]).coordinates.is_empty();
                if let Some(pair) = squares.find(is_linear) {
                    found(above[pair[0]], (2.0 * rest(&pair).abs()).sqrt(), Shape::Normal);
                } else {
                    let inner = (0..above.len()).filter(|&i| may_hold_square(graph, above[i]));
                    pending.extend(inner.map(|i| (above[i], rest(&[i]))));
                }
            }
            _ => {}
        }
    }
}

fn may_hold_square(graph: &Graph, x: Real) -> bool {
    matches!(parts(graph, x), Some((Op::Add | Op::Sub | Op::Sum | Op::Abs | Op::Mul | Op::Div, _)))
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
}

/// Whether two nodes are the same expression, as far down as `depth`.
fn same(graph: &Graph, a: Real, b: Real, depth: u32) -> bool {
    let alike = |((op, ours), (other, theirs)): ((Op, &[Real]), (Op, &[Real]))| {
        let is_formula = !matches!(op, Op::Input | Op::Output);
        let operands_agree =
            || ours.iter().zip(theirs).all(|(&a, &b)| same(graph, a, b, depth - 1));
        is_formula && op == other && ours.len() == theirs.len() && operands_agree()
    };
    a == b || (depth > 0 && parts(graph, a).zip(parts(graph, b)).is_some_and(alike))
}
