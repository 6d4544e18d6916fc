//! Parameters that are declared with wider bounds than their distributions allow. The sampler then
//! proposes points of zero density, and diverges.

use hmcc_autodiff::Interval;
use rustc_hash::FxHashMap;

use super::{Density, caution};
use crate::diagnostic::Diagnostic;
use crate::shape::{Constraint, Structure};
use crate::typed::{Access, Callee, Expr, ExprKind, Slot};
use crate::value::show;

/// What a multivariate family needs of its outcome and of each parameter: `+` positive, `s` a
/// simplex, `.` nothing that a declaration could say. A univariate one's entry has its domains.
fn needs(family: &str) -> &'static str {
    match family {
        "normal_id_glm" | "neg_binomial_2_log_glm" => "....+",
        "lkj_corr" | "lkj_corr_cholesky" | "multi_student_t" | "dirichlet_multinomial" => ".+",
        "dirichlet" => "s+",
        "categorical" | "multinomial" => ".s",
        _ => "",
    }
}

#[derive(Clone, Copy)]
enum Need {
    Within(f64, f64),
    Simplex,
}

pub fn cautions(density: &Density) -> Vec<Diagnostic> {
    let mut unreported: FxHashMap<_, _> =
        density.typed.parameters.iter().map(|p| (p.slot, p)).collect();
    let mut cautions = Vec::new();
    for (callee, arguments) in density.calls() {
        let Callee::Builtin(entry) = callee else { continue };
        let Some((family, "lpdf" | "lpmf")) = entry.name.rsplit_once('_') else { continue };
        for (position, argument) in arguments.iter().enumerate() {
            let Some(parameter) =
                variable(argument).and_then(|slot| unreported.get(&slot).copied())
            else {
                continue;
            };
            let Some(need) = need(family, &entry.domains, position, arguments) else { continue };
            if !is_met(need, &parameter.shape.constraint) {
                let (wanted, spelling) = describe(need);
                let message = format!(
                    "`{family}` needs `{}` to be {wanted}, but its declaration does not say so",
                    parameter.name
                );
                let mut found = caution(message, parameter.span, format!("declare it {spelling}"));
                found.related.push((argument.span, "used here".into()));
                cautions.push(found);
                unreported.remove(&parameter.slot);
            }
        }
    }
    cautions
}

/// The variable that an expression is, or is a part of.
fn variable(expr: &Expr) -> Option<Slot> {
    match &expr.kind {
        ExprKind::Variable(slot) => Some(*slot),
        ExprKind::Access(base, Access::Index(_)) => variable(base),
        _ => None,
    }
}

fn need(family: &str, domains: &[Interval], position: usize, arguments: &[Expr]) -> Option<Need> {
    if (family, position) == ("uniform", 0) {
        return Some(Need::Within(arguments[1].literal()?, arguments[2].literal()?));
    }
    if let Some(domain) = domains.get(position).filter(|domain| domain.low >= 0.0) {
        return Some(Need::Within(0.0, if domain.high <= 1.0 { 1.0 } else { f64::INFINITY }));
    }
    match needs(family).as_bytes().get(position)? {
        b'+' => Some(Need::Within(0.0, f64::INFINITY)),
        b's' => Some(Need::Simplex),
        _ => None,
    }
}

/// A bound that is not a literal is trusted.
fn is_met(need: Need, constraint: &Constraint<Expr>) -> bool {
    let (low, high) = match (need, constraint) {
        (_, Constraint::Structure(structure)) => {
            return !matches!(structure, Structure::Ordered | Structure::SumToZero);
        }
        (Need::Simplex, _) => return false,
        (Need::Within(low, high), _) => (low, high),
    };
    let Constraint::Bounds { lower, upper } = constraint else { return false };
    let above = lower.as_ref().is_some_and(|bound| bound.literal().is_none_or(|x| x >= low));
    let below = upper.as_ref().is_some_and(|bound| bound.literal().is_none_or(|x| x <= high));
    above && (below || high == f64::INFINITY)
}

fn describe(need: Need) -> (String, String) {
    match need {
        Need::Simplex => ("a simplex".into(), "as a `simplex`".into()),
        Need::Within(_, f64::INFINITY) => ("positive".into(), "with `<lower=0>`".into()),
        Need::Within(low, high) => {
            let (low, high) = (show(low.into()), show(high.into()));
            (format!("between {low} and {high}"), format!("with `<lower={low}, upper={high}>`"))
        }
    }
}
