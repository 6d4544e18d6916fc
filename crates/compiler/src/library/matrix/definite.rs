//! Which functions give positive semi-definite matrices, and from what.

use crate::library::Library;

/// Why a function's result is positive semi-definite, if it is a square matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definite {
    /// It is a covariance kernel, if it has just one array of points.
    Kernel,
    /// The same, if the points are numbers. A periodic function of the distance in a plane is no kernel.
    KernelOnLine,
    /// It is `B * B'` or `B' * B`.
    Gram,
    /// It is `B' * A * B` for its arguments `A` and `B`, where a vector `B` is a diagonal matrix.
    Congruence,
    /// It is the inverse of its argument.
    Inverse,
    /// It is the sum of its arguments.
    Sum,
    /// It is their matrix product, or a matrix times a number.
    Product,
    /// It is their elementwise product.
    Elementwise,
    /// It is their quotient.
    Quotient,
}

pub(super) fn register(library: &mut Library) {
    for entry in &mut library.entries {
        entry.definite = Some(match &*entry.name {
            "gp_exp_quad_cov" | "gp_exponential_cov" | "gp_matern32_cov" | "gp_matern52_cov"
            | "gp_dot_prod_cov" => Definite::Kernel,
            "gp_periodic_cov" => Definite::KernelOnLine,
            "crossprod" | "tcrossprod" | "multiply_lower_tri_self_transpose" => Definite::Gram,
            "quad_form" | "quad_form_sym" | "quad_form_diag" => Definite::Congruence,
            "inverse" | "inverse_spd" => Definite::Inverse,
            "add" => Definite::Sum,
            "multiply" => Definite::Product,
            "elt_multiply" => Definite::Elementwise,
            "divide" => Definite::Quotient,
            _ => continue,
        });
    }
}
