//! Parameters that nothing uses, or that have no prior.

use super::{Density, caution};
use crate::diagnostic::Diagnostic;
use crate::flow::NOT_GIVEN;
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
        } else if !has_prior[parameter.slot] && !parameter.shape.is_bounded() {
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
