//! A nonlinear function of parameters left of `~`, with no Jacobian to go with it.

use super::{Density, caution};
use crate::diagnostic::Diagnostic;
use crate::flow::ARITHMETIC;
use crate::typed::{Callee, Expr, ExprKind, StatementKind};
use crate::types::Type;

/// Functions that are linear in all their arguments together.
const LINEAR: &str = "add subtract plus minus transpose sum mean cumulative_sum reverse head tail segment \
    col row block sub_col sub_row diagonal diag_matrix append_row append_col append_array rep_vector \
    rep_row_vector rep_matrix rep_array to_vector to_row_vector to_matrix to_array_1d to_array_2d";

/// Functions that are linear in each argument while the others are constant.
const BILINEAR: &str = "multiply elt_multiply dot_product rows_dot_product columns_dot_product \
    diag_pre_multiply diag_post_multiply csr_matrix_times_vector";

/// How many passes are made over the assignments, since loops carry values to earlier statements.
const PASSES: usize = 3;

/// What is known of a value.
#[derive(Clone, Copy, Default)]
struct Dependence {
    /// As a function of the parameters: 0 constant, 1 linear, 2 anything else.
    degree: u8,
    /// It involves observed reals, as a residual does, or something that an increment to the
    /// density involves, which may be its Jacobian.
    excused: bool,
}

impl Dependence {
    fn or(self, other: Self) -> Self {
        Self { degree: self.degree.max(other.degree), excused: self.excused || other.excused }
    }
}

pub fn cautions(density: &Density) -> Vec<Diagnostic> {
    let adjusted = density.reads(ARITHMETIC);
    let mut variables = vec![Dependence::default(); density.typed.names.len()];
    for parameter in &density.typed.parameters {
        variables[parameter.slot] = Dependence { degree: 1, excused: adjusted[parameter.slot] };
    }
    let stores: Vec<_> = density.statements.iter().flat_map(|&one| one.assignments()).collect();
    for &(slot, value) in stores.iter().cycle().take(PASSES * stores.len()) {
        variables[slot] = variables[slot].or(dependence(value, &variables, density));
    }
    let cautions = density.statements.iter().filter_map(|statement| {
        let StatementKind::Tilde(tilde) = &statement.kind else { return None };
        let outcome = &tilde.arguments[0];
        let Dependence { degree, excused } = dependence(outcome, &variables, density);
        (degree > 1 && !excused).then(|| {
            let message = "the left side of `~` is a nonlinear function of parameters, and has no Jacobian";
            let fix = "put the distribution on the parameter itself, or add the log absolute derivative \
                       with `target +=`";
            caution(message.into(), outcome.span, fix)
        })
    });
    cautions.collect()
}

fn dependence(expr: &Expr, variables: &[Dependence], density: &Density) -> Dependence {
    if !expr.ty.holds(&Type::Real) {
        return Dependence::default();
    }
    if let ExprKind::Variable(slot) = expr.kind {
        // The data blocks' variables have the slots before the first parameter's.
        let is_data = density.typed.parameters.first().is_none_or(|first| slot < first.slot);
        return variables[slot].or(Dependence { degree: 0, excused: is_data });
    }
    let operands: Vec<_> =
        expr.children().into_iter().map(|child| dependence(child, variables, density)).collect();
    let joint = operands.iter().fold(Dependence::default(), |all, operand| all.or(*operand));
    let ExprKind::Call(Callee::Builtin(entry), _) = expr.kind else { return joint };
    let is_among = |names: &str| names.split(' ').any(|name| name == entry.name);
    let is_linear = is_among(LINEAR)
        || (is_among(BILINEAR)
            && operands.iter().filter(|operand| operand.degree > 0).count() == 1)
        || (is_among("divide elt_divide") && operands[1].degree == 0);
    if joint.degree == 0 || is_linear { joint } else { Dependence { degree: 2, ..joint } }
}
