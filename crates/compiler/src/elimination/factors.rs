//! The density as a sum of factors, each of which reads as few ints as it can.
//!
//! Sums are taken apart. So are those that are multiplied, divided or selected as a whole, where that
//! separates ints: `w * (a + b)` is `w * a + w * b`.

use std::collections::BTreeMap;
use std::rc::Rc;

use hmcc_autodiff::{Graph, Op, Real, Site};

use super::scopes::{Scope, Scopes};
use super::{Budget, Refusal, Result};

/// What a modifier counts for in the budget, since it takes the memory of so many numbers.
const COST_OF_A_MODIFIER: usize = 8;

/// What is done to a term.
#[derive(Clone, Copy, PartialEq)]
pub enum Modifier {
    Times,
    Over,
    /// It counts only where a node is not zero, or only where it is.
    If,
    Unless,
}

/// `weight * node`, under its modifiers.
pub struct Factor {
    pub weight: f64,
    pub node: Real,
    /// Innermost first.
    pub modifiers: Rc<[(Modifier, Real)]>,
    pub site: Site,
}

/// Weighted nodes that are under the same modifiers.
struct Pending {
    terms: Vec<(f64, Real)>,
    modifiers: Rc<[(Modifier, Real)]>,
    scope: Scope,
    site: Site,
}

/// Visits the weighted operands of a node that is linear in them, and tells whether it is.
pub fn each_term(graph: &Graph, node: usize, mut visit: impl FnMut(f64, Real)) -> bool {
    match (graph.op(node), graph.operands(node)) {
        (Op::Div, &[a, b]) => {
            b.known().filter(|b| b.is_normal()).map(|b| visit(b.recip(), a)).is_some()
        }
        // Zero times an infinite weight is decided case by case.
        (Op::Mul, x) if x.iter().any(|x| x.known().is_some_and(|x| !x.is_finite())) => false,
        (Op::Sum, x) if x[1..].iter().any(|x| x.known().is_some_and(|x| !x.is_finite())) => false,
        _ => graph.each_term(node, visit),
    }
}

pub fn factors(
    graph: &Graph,
    scopes: &Scopes,
    sum: Real,
    budget: &mut Budget,
) -> Result<Vec<Factor>> {
    let (mut found, scope) = (Vec::new(), scopes.of(Real::ZERO).clone());
    let site = sum.node().map_or(0, |node| graph.site(node));
    let mut pending = vec![Pending { terms: vec![(1.0, sum)], modifiers: [].into(), scope, site }];
    while let Some(Pending { mut terms, modifiers, scope, site }) = pending.pop() {
        let (mut weights, mut constant) = (BTreeMap::new(), 0.0);
        let tied = |x: Real, site| {
            let nodes = modifiers.iter().map(|one| one.1).chain([x]).collect();
            Refusal::Tied(scopes.under(nodes), Some(site))
        };
        // A node is taken after all those that read it, and so only once.
        loop {
            for (weight, x) in terms.drain(..).filter(|term| term.0 != 0.0) {
                match x.known() {
                    Some(x) => constant += weight * x,
                    None => {
                        *weights.entry(x.node().expect("it is not known")).or_insert(0.0) += weight
                    }
                }
            }
            let Some((node, weight)) = weights.pop_last() else { break };
            let (x, site) = (Real::of_node(node), graph.site(node));
            if weight == 0.0
                || !scopes.is_free(x) && each_term(graph, node, |w, x| terms.push((weight * w, x)))
            {
                continue;
            }
            let mut modify = |modifier, by: Real, terms: Vec<(f64, Real)>| {
                budget.spend(COST_OF_A_MODIFIER + modifiers.len())?;
                let scope = Some(scopes.join(&scope, scopes.of(by)).ok_or_else(|| tied(x, site))?);
                let modifiers = [(modifier, by)].into_iter().chain(modifiers.iter().copied());
                pending.push(Pending { terms, modifiers: modifiers.collect(), scope, site });
                Ok(())
            };
            let apart = |parts: &[Real], by| separates(scopes, parts, by);
            match (graph.op(node), graph.operands(node)) {
                (Op::Mul, &[a, by] | &[by, a]) if apart(&[a], by) => {
                    modify(Modifier::Times, by, vec![(weight, a)])?
                }
                (Op::Div, &[a, by]) if apart(&[a], by) => {
                    modify(Modifier::Over, by, vec![(weight, a)])?
                }
                (Op::Select, &[condition, yes, no]) if apart(&[yes, no], condition) => {
                    let [common, yes, no] = difference(graph, scopes, weight, [yes, no]);
                    terms.extend(common);
                    modify(Modifier::If, condition, yes)?;
                    modify(Modifier::Unless, condition, no)?;
                }
                _ if scopes.join(&scope, scopes.of(x)).is_none() => return Err(tied(x, site)),
                _ => found.push(Factor { weight, node: x, modifiers: modifiers.clone(), site }),
            }
        }
        if constant != 0.0 {
            found.push(Factor { weight: 1.0, node: constant.into(), modifiers, site });
        }
    }
    Ok(found)
}

/// Whether some nodes read at least two ints that another does not.
fn separates(scopes: &Scopes, parts: &[Real], other: Real) -> bool {
    let own = scopes.of(other);
    let all = parts.iter().fold(own.clone(), |all, &x| scopes.join(&all, scopes.of(x)));
    own.as_ref().is_some_and(|own| all.is_none_or(|all| all.len() >= own.len() + 2))
}

/// The terms that two sums share, and those of each alone. A total that grows under a condition is
/// nearly all shared.
fn difference(
    graph: &Graph,
    scopes: &Scopes,
    weight: f64,
    sums: [Real; 2],
) -> [Vec<(f64, Real)>; 3] {
    let (mut parts, mut weights) = ([const { Vec::new() }; 3], BTreeMap::<usize, [f64; 2]>::new());
    let mut terms = vec![([weight, 0.0], sums[0]), ([0.0, weight], sums[1])];
    let mut settle = |[yes, no]: [f64; 2], x| match yes == no {
        true => parts[0].push((yes, x)),
        false => {
            parts[1].push((yes, x));
            parts[2].push((no, x));
        }
    };
    loop {
        for (pair, x) in terms.drain(..) {
            let Some(node) = x.node() else {
                settle(pair, x);
                continue;
            };
            let total = weights.entry(node).or_default();
            *total = [total[0] + pair[0], total[1] + pair[1]];
        }
        let Some((node, pair)) = weights.pop_last() else { break };
        let (x, scaled) = (Real::of_node(node), |w, x| terms.push((pair.map(|own| own * w), x)));
        if pair[0] == pair[1] || scopes.is_free(x) || !each_term(graph, node, scaled) {
            settle(pair, x);
        }
    }
    parts
}
