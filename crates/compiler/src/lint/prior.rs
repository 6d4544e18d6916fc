//! Parameters that nothing uses, or that have no prior.

use super::{Density, caution};
use crate::diagnostic::Diagnostic;
use crate::flow::NOT_GIVEN;
use crate::shape::{Constraint, Element, Shape, Structure};
use crate::typed::{Expr, Statement};

pub fn cautions(density: &Density) -> Vec<Diagnostic> {
    let typed = density.typed;
    let mut used = vec![false; typed.names.len()];
    let statements =
        density.statements.iter().copied().chain(Statement::walk(&typed.generated_quantities));
    let bounds = typed.parameters.iter().flat_map(|parameter| parameter.shape.expressions());
    for (slot, _) in
        statements.flat_map(Statement::expressions).chain(bounds).flat_map(Expr::variables)
    {
        used[slot] = true;
    }
    // A term is a prior of a parameter that it reads anywhere but in a distribution's parameters.
    let has_prior = density.reads(NOT_GIVEN);

    let cautions = typed.parameters.iter().filter_map(|parameter| {
        let name = &parameter.name;
        let (message, fix) = if !used[parameter.slot] {
            (
                format!("nothing uses the parameter `{name}`"),
                "remove it, or use it in the model".into(),
            )
        } else if !has_prior[parameter.slot] && !is_bounded(&parameter.shape) {
            let fix =
                format!("its prior is flat, so the posterior may be improper; add `{name} ~ ...;`");
            (format!("the parameter `{name}` has no prior"), fix)
        } else {
            return None;
        };
        Some(caution(message, parameter.span, fix))
    });
    cautions.collect()
}

/// Whether a flat prior is a proper one.
fn is_bounded(shape: &Shape<Expr, Expr>) -> bool {
    use Structure::*;
    match (&shape.element, &shape.constraint) {
        (Element::Tuple(fields), _) => fields.iter().all(is_bounded),
        (_, Constraint::Bounds { lower, upper }) => lower.is_some() && upper.is_some(),
        (_, Constraint::Structure(structure)) => matches!(
            structure,
            Simplex
                | UnitVector
                | CholeskyFactorCorr
                | CorrMatrix
                | RowStochastic
                | ColumnStochastic
        ),
        _ => false,
    }
}
