//! The built-in functions that commute with relabelling. One that is absent here orders every axis
//! that it touches, so leaving a function out can only make hmcc ask.

use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use super::Inferred;
use super::infer::Inference;
use super::solve::{AxisId, Link};
use crate::library::Builtin;
use crate::library::signature::Signature;
use crate::typed::{Expr, ExprKind};
use crate::types::Type;

/// These act element by element, though their signatures do not say `each` or `reals`.
const ELEMENTWISE: [&str; 8] =
    ["add", "subtract", "multiply", "divide", "elt_multiply", "elt_divide", "fma", "to_int"];

/// Functions, and their forms in index notation: the axes of each argument, then of the result.
/// The first form that has the ranks of a call applies.
///
/// | written | meaning |
/// | --- | --- |
/// | `i`, `j`, `k`, `l` | an axis that may be permuted, wherever its letter stands |
/// | `n` | the same, but absent if the argument is not vectorised |
/// | `x`, `y`, `z` | an axis whose order matters |
/// | `I`, `J`, `K` | an int that is the length of the axis `i`, `j` or `k` |
/// | `@i` after the axes | the ints are labels of the axis `i` |
/// | `'` | a row vector, where its rank would not tell it from a vector |
const RULES: &[(&str, &str)] = &[
    ("multiply", "i,i-> i,j->ij ij,j->i i,ij->j ij,jk->ik"),
    ("transpose", "i->i ij->ji"),
    ("sum prod min max mean variance sd log_sum_exp norm1 norm2 dot_self", "i-> ij->"),
    ("dot_product distance squared_distance", "i,i->"),
    ("log_mix", "i,ni->"),
    ("quantile", "i,n->n"),
    ("softmax log_softmax", "ni->ni"),
    ("sort_asc sort_desc", "i->x"),
    ("rank", "i,@i->"),
    ("to_vector to_row_vector to_array_1d", "i->i"),
    ("to_matrix to_array_2d", "ij->ij"),
    ("row", "ij,@i->j"),
    ("col", "ij,@j->i"),
    ("diagonal", "ii->i"),
    ("diag_matrix", "i->ii"),
    ("identity_matrix", "I->ii"),
    ("rep_vector rep_row_vector", ",I->i"),
    ("rep_matrix", ",I,J->ij j',I->ij i,J->ij"),
    ("rep_array", ",I->i ,I,J->ij ,I,J,K->ijk j,I->ij k,I,J->ijk jk,I->ijk"),
    ("zeros_array zeros_int_array zeros_vector zeros_row_vector uniform_simplex", "I->i"),
    ("ones_array ones_int_array ones_vector ones_row_vector", "I->i"),
    ("one_hot_array one_hot_int_array one_hot_vector one_hot_row_vector", "I,@i->i"),
    ("append_col", "i,i->iz ix,i->iz i,iy->iz ix,iy->iz"),
    ("append_row", "j,j->zj xj,j->zj j,yj->zj xj,yj->zj"),
    ("rows_dot_product", "ij,ij->i"),
    ("rows_dot_self", "ij->i"),
    ("columns_dot_product", "ij,ij->j"),
    ("columns_dot_self", "ij->j"),
    ("crossprod", "ij->jj"),
    ("tcrossprod", "ij->ii"),
    ("quad_form quad_form_sym", "ii,i-> ii,ij->jj"),
    ("quad_form_diag", "ii,i->ii"),
    ("diag_pre_multiply", "i,ij->ij"),
    ("diag_post_multiply", "ij,j->ij"),
    ("add_diag", "ii,i->ii ii,->ii"),
    ("trace determinant log_determinant log_determinant_spd", "ii->"),
    ("inverse inverse_spd matrix_exp", "ii->ii"),
    ("mdivide_left mdivide_left_spd", "ii,i->i ii,ij->ij"),
    ("mdivide_right mdivide_right_spd", "i,ii->i ji,ii->ji"),
    (
        "gp_exp_quad_cov gp_exponential_cov gp_matern32_cov gp_matern52_cov",
        "i,,->ii ik,,->ii ik,,k->ii i,j,,->ij ik,jk,,->ij ik,jk,,k->ij",
    ),
    ("categorical_lpmf categorical_logit_lpmf", "n@i,i->"),
    ("categorical_rng categorical_logit_rng", "i->@i"),
    ("categorical_logit_glm_lpmf", "n@i,nk,i,ki->"),
    ("ordered_logistic_lpmf ordered_probit_lpmf", "n,n,nx->"),
    ("ordered_logistic_glm_lpmf", "n,nk,k,x->"),
    ("multinomial_lpmf multinomial_logit_lpmf dirichlet_multinomial_lpmf", "i,i->"),
    ("multinomial_rng multinomial_logit_rng dirichlet_multinomial_rng", "i,->i"),
    ("dirichlet_lpdf", "ni,ni->"),
    ("dirichlet_rng", "i->i"),
    ("multi_normal_lpdf multi_normal_prec_lpdf", "ni,ni,ii->"),
    ("multi_normal_rng", "ni,ii->ni"),
    ("multi_normal_cholesky_lpdf", "nx,nx,xx->"),
    ("multi_normal_cholesky_rng", "nx,xx->nx"),
    ("multi_student_t_lpdf", "ni,,ni,ii->"),
    ("multi_student_t_rng", ",ni,ii->ni"),
    ("multi_student_t_cholesky_lpdf", "nx,,nx,xx->"),
    ("multi_student_t_cholesky_rng", ",nx,xx->nx"),
    ("lkj_corr_lpdf", "ii,->"),
    ("wishart_lpdf inv_wishart_lpdf", "ii,,ii->"),
    ("normal_id_glm_lpdf", "n,nk,n,k,n->"),
    ("bernoulli_logit_glm_lpmf poisson_log_glm_lpmf", "n,nk,n,k->"),
    ("neg_binomial_2_log_glm_lpmf", "n,nk,n,k,->"),
    ("binomial_logit_glm_lpmf", "n,n,nk,n,k->"),
    ("bernoulli_logit_glm_rng", "ik,i,k->i"),
];

/// One argument or the result of a form in [`RULES`].
struct Operand {
    axes: Vec<char>,
    /// The axis that its ints label.
    labels: Option<char>,
    /// The axis of which it is the length.
    length: Option<char>,
}

impl Operand {
    /// The operand that `text` describes, if it can have this type.
    fn fitting(text: &str, ty: &Type) -> Option<Self> {
        let (axes, labels) = text.split_once('@').unwrap_or((text, ""));
        let length = axes.chars().find(char::is_ascii_uppercase).map(|c| c.to_ascii_lowercase());
        let mut axes: Vec<char> = axes.chars().filter(char::is_ascii_lowercase).collect();
        if axes.len() > ty.rank() {
            axes.retain(|&letter| letter != 'n');
        }
        let fits = axes.len() == ty.rank() && (!text.contains('\'') || *ty == Type::RowVector);
        fits.then_some(Self { axes, labels: labels.chars().next(), length })
    }
}

/// The arguments and then the result of the first form that fits a call.
fn form(name: &str, arguments: &[Expr], result: &Type) -> Option<Vec<Operand>> {
    let (_, forms) = RULES.iter().find(|(names, _)| names.split(' ').any(|one| one == name))?;
    forms.split(' ').find_map(|form| {
        let (given, returned) = form.split_once("->")?;
        let texts = given.split(',').chain([returned]);
        let types = arguments.iter().map(|one| &one.ty).chain([result]);
        (given.split(',').count() == arguments.len()).then_some(())?;
        texts.zip(types).map(|(text, ty)| Operand::fitting(text, ty)).collect()
    })
}

impl<'p> Inference<'p> {
    pub fn builtin(
        &mut self,
        entry: &Builtin,
        exprs: &'p [Expr],
        ty: &Type,
        span: Span,
    ) -> Inferred {
        let name = entry.name.as_str();
        let mut values: Vec<Inferred> = exprs.iter().map(|one| self.expression(one)).collect();
        let is_outcome = name.starts_with("categorical") || name.starts_with("ordered");
        if is_outcome && name.ends_with("_lpmf") {
            values[0]
                .labels
                .iter()
                .for_each(|&id| self.constraints.labels(id).uses.category = true);
        }
        if let Some(result) = self.structural(name, exprs, &mut values, ty, span) {
            return result;
        }
        if let Some(form) = form(name, exprs, ty) {
            return self.apply(&form, exprs, &values, span);
        }
        let widest = values.iter().map(|value| value.dims.len()).max().unwrap_or(0);
        let is_elementwise =
            ELEMENTWISE.contains(&name) || entry.overloads().iter().all(Signature::is_elementwise);
        // A density of many elements is their sum.
        if is_elementwise && [0, widest].contains(&ty.rank()) {
            values.iter().for_each(|value| self.constraints.use_as_number(value.labels, span));
            let mut dims = self.elementwise(&values, span);
            dims.truncate(ty.rank());
            return Inferred { dims, ..Inferred::default() };
        }
        values.iter().for_each(|value| self.depends_on_order(value, span));
        self.arbitrary_value(ty, span)
    }

    /// The functions that measure, compare or move values without doing arithmetic on them.
    fn structural(
        &mut self,
        name: &str,
        exprs: &[Expr],
        values: &mut Vec<Inferred>,
        ty: &Type,
        span: Span,
    ) -> Option<Inferred> {
        let length =
            |axis: Option<&AxisId>| Inferred { length: axis.copied(), ..Default::default() };
        let (first, dims) = (&exprs.first()?.ty, values[0].dims.clone());
        Some(match (name, first) {
            ("rows", Type::Vector | Type::Matrix) => length(dims.first()),
            ("cols", Type::RowVector | Type::Matrix) => length(dims.last()),
            ("size", Type::Array(_)) => length(dims.first()),
            ("size" | "num_elements", _) if dims.len() == 1 => length(dims.first()),
            ("rows" | "cols" | "size" | "num_elements" | "dims", _) => {
                self.arbitrary_value(ty, span)
            }
            // Where the number of groups is computed as `max(g)`, it is the same in any order.
            ("min" | "max", Type::Array(_))
                if values[0].labels.is_some() && self.is_data(&exprs[0]) =>
            {
                Inferred::default()
            }
            ("logical_eq" | "logical_neq", _) => {
                self.constraints.compare([values[0].labels?, values[1].labels?], span);
                Inferred::default()
            }
            ("to_vector" | "to_row_vector" | "to_array_1d", _) if dims.len() > 1 => {
                let dims = vec![self.constraints.flatten(&dims)];
                let value = Inferred { dims, ..Inferred::default() };
                self.constraints.use_as_number(values[0].labels, span);
                value
            }
            ("append_array", _) => {
                values
                    .iter_mut()
                    .for_each(|part| self.constraints.order(part.dims.remove(0), span));
                let mut whole = self.either(values.remove(0), values.remove(0), span);
                whole.dims.insert(0, self.constraints.ordered_axis(span));
                whole
            }
            ("reduce_sum" | "reduce_sum_static", _) => {
                let ExprKind::Function(function) = exprs[0].kind else { return None };
                // The function gets a slice, and its ends in place of the grain size.
                self.constraints.order(values[1].dims[0], span);
                values[1].dims[0] = self.constraints.ordered_axis(span);
                values.splice(2..3, [Inferred::default(), Inferred::default()]);
                self.function(function, values.split_off(1), ty, span)
            }
            _ => return None,
        })
    }

    fn apply(
        &mut self,
        form: &[Operand],
        exprs: &[Expr],
        all: &[Inferred],
        span: Span,
    ) -> Inferred {
        let mut axes = FxHashMap::<char, AxisId>::default();
        for ((operand, value), expr) in form.iter().zip(all).zip(exprs) {
            let length = operand.length.map(|letter| (letter, self.length_of(value, expr)));
            let dims = operand.axes.iter().copied().zip(value.dims.iter().copied());
            for (letter, axis) in dims.chain(length) {
                let known = *axes.entry(letter).or_insert(axis);
                self.constraints.link(Link::Conform, known, axis, span);
                if matches!(letter, 'x' | 'y' | 'z') {
                    self.constraints.order(axis, span);
                }
            }
        }
        for (operand, value) in form.iter().zip(all) {
            match operand.labels {
                Some(letter) => self.select(value, axes[&letter], false, span),
                None => self.constraints.use_as_number(value.labels, span),
            }
        }
        let result = &form[all.len()];
        let mut axis = |letter: &char| match axes.get(letter) {
            Some(&axis) => axis,
            None => self.constraints.ordered_axis(span),
        };
        let dims = result.axes.iter().map(&mut axis).collect();
        let labels = result.labels.map(|letter| self.constraints.labels_of(axes[&letter], false));
        Inferred { dims, labels, length: None }
    }
}

#[test]
fn every_rule_names_a_function() {
    for name in RULES.iter().flat_map(|(names, _)| names.split(' ')).chain(ELEMENTWISE) {
        assert!(crate::library::LIBRARY.named(name).next().is_some(), "{name}");
    }
}
