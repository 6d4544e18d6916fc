//! `~` statements and their truncation.

use hmcc_parser::ast;

use super::expression::{promote, wrong_type};
use super::overload::types;
use super::privilege::Privilege;
use super::{Checked, Checker, Fault};
use crate::typed::{Callee, Expr, Tilde, Truncation};
use crate::types::Type;

impl Checker<'_> {
    pub(super) fn tilde(
        &mut self,
        outcome: &ast::Expr,
        family: &ast::Name,
        parameters: &[ast::Expr],
        truncation: Option<&ast::Truncation>,
    ) -> Checked<Tilde> {
        let (name, span) = (family.text.as_str(), family.span);
        self.require(Privilege::AddToTarget, "a `~` statement", outcome.span.to(span))?;
        let mut densities = vec![format!("{name}_lpmf"), format!("{name}_lpdf")];
        densities.retain(|density| self.is_function(density));
        if densities.is_empty() {
            return self.absent_distribution(name).at(span);
        }
        let mut arguments = vec![self.expression(outcome)?];
        arguments.extend(self.expressions(parameters)?);
        // A mass function comes first, since an int outcome fits it without promotion.
        for density in &densities {
            if let Some(chosen) = self.choose(density, &types(&arguments), span)? {
                let arguments = self.pass(name, &chosen, 0, arguments)?;
                let discrete = density.ends_with("_lpmf");
                let bounded = truncation.filter(|t| t.lower.is_some() || t.upper.is_some());
                let truncation =
                    bounded.map(|t| self.truncation(t, name, chosen.callee, &arguments, discrete));
                return Ok(Tilde {
                    density: chosen.callee,
                    truncation: truncation.transpose()?,
                    arguments,
                });
            }
        }
        self.mismatch(name, &densities, &arguments, 1, span)
    }

    fn truncation(
        &mut self,
        written: &ast::Truncation,
        family: &str,
        density: Callee,
        arguments: &[Expr],
        discrete: bool,
    ) -> Checked<Truncation> {
        let (ty, wanted) = if discrete { (Type::Int, "an int") } else { (Type::Real, "a number") };
        let mut bound = |bound: &ast::Expr| match self.expression(bound)? {
            value if value.ty.promotions_to(&ty).is_some() => Ok(promote(value, &ty)),
            value => wrong_type("a truncation's bound", wanted, &value),
        };
        let lower = written.lower.as_ref().map(&mut bound).transpose()?;
        let upper = written.upper.as_ref().map(&mut bound).transpose()?;
        let types: Vec<_> = [&ty].into_iter().chain(types(&arguments[1..])).collect();
        let cdf = |ending: &str, needed: bool| -> Checked<Option<Callee>> {
            let name = format!("{family}_{ending}");
            match self.choose(&name, &types, written.span)? {
                None if needed => Fault::NoCdf(name).at(written.span),
                chosen => Ok(chosen.map(|chosen| chosen.callee)),
            }
        };
        let (lcdf, lccdf) = (cdf("lcdf", upper.is_some())?, cdf("lccdf", upper.is_none())?);
        // Each outcome has a mass of its own, but a user's function gives one sum for them all. That
        // serves only where the density is one sum too, and no CDF is subtracted from another.
        let is_own = |callee: Callee| matches!(callee, Callee::User(_));
        let mut cdfs = [upper.as_ref().and(lcdf), lower.as_ref().and(lccdf)].into_iter().flatten();
        let is_vectorised = !types.iter().all(|ty| ty.is_scalar());
        let subtracts = lower.is_some() && upper.is_some() && !arguments[0].ty.is_scalar();
        if is_vectorised
            && cdfs.any(|cdf| is_own(cdf) != is_own(density) || (is_own(cdf) && subtracts))
        {
            return Fault::VectorisedTruncation(family.into()).at(written.span);
        }
        Ok(Truncation { lower, upper, lcdf, lccdf, discrete })
    }
}
