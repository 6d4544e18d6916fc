//! The endings that give a function's name a meaning, and where such functions may be used.

use hmcc_parser::Span;
use hmcc_parser::ast::BlockKind;

use super::{Checked, Checker, Fault};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suffix {
    None,
    Rng,
    Lp,
    Jacobian,
    Lpdf,
    Lpmf,
    /// `_lupdf` or `_lupmf`.
    Unnormalised,
    /// `_cdf`, `_lcdf` or `_lccdf`.
    Cdf,
}

impl Suffix {
    pub fn of(name: &str) -> Self {
        match name.rsplit_once('_').map_or("", |(_, ending)| ending) {
            "rng" => Self::Rng,
            "lp" => Self::Lp,
            "jacobian" => Self::Jacobian,
            "lpdf" => Self::Lpdf,
            "lpmf" => Self::Lpmf,
            "lupdf" | "lupmf" => Self::Unnormalised,
            "cdf" | "lcdf" | "lccdf" => Self::Cdf,
            _ => Self::None,
        }
    }

    /// Whether a call has `|` after its first argument.
    pub fn is_probability(self) -> bool {
        matches!(self, Self::Lpdf | Self::Lpmf | Self::Unnormalised | Self::Cdf)
    }

    /// Whether it is a log density, under the name by which it is defined.
    pub fn is_density(self) -> bool {
        matches!(self, Self::Lpdf | Self::Lpmf)
    }

    /// Whether a call may add to the target.
    pub fn adds_to_target(self) -> bool {
        matches!(self, Self::Lp | Self::Jacobian)
    }

    /// Whether a call does more than return a value.
    pub fn has_effect(self) -> bool {
        matches!(self, Self::Rng | Self::Lp | Self::Jacobian)
    }
}

/// The name under which a function is defined: `_lupdf` and `_lupmf` stand for `_lpdf` and `_lpmf`.
pub fn defined_name(name: &str) -> String {
    match name.rsplit_once('_') {
        Some((family, "lupdf")) => format!("{family}_lpdf"),
        Some((family, "lupmf")) => format!("{family}_lpmf"),
        _ => name.to_owned(),
    }
}

/// Something that only some blocks and functions may do.
#[derive(Clone, Copy, Debug)]
pub enum Privilege {
    Draw,
    AddToTarget,
    ReadTarget,
    AddToJacobian,
    DropConstants,
}

impl Privilege {
    pub fn needed_to_call(name: &str) -> Option<Self> {
        match Suffix::of(name) {
            Suffix::Rng => Some(Self::Draw),
            Suffix::Lp => Some(Self::ReadTarget),
            Suffix::Jacobian => Some(Self::AddToJacobian),
            Suffix::Unnormalised => Some(Self::DropConstants),
            _ => None,
        }
    }

    fn holders(self) -> (&'static [BlockKind], &'static [Suffix]) {
        use BlockKind::*;
        match self {
            Self::Draw => (&[TransformedData, GeneratedQuantities], &[Suffix::Rng]),
            Self::AddToTarget => (&[Model], &[Suffix::Lp]),
            Self::ReadTarget => (&[Model, TransformedParameters], &[Suffix::Lp]),
            Self::AddToJacobian => (&[TransformedParameters], &[Suffix::Jacobian]),
            Self::DropConstants => (&[Model], &[Suffix::Lpdf, Suffix::Lpmf]),
        }
    }
}

impl Checker<'_> {
    /// Refuses `what` unless this block or function has the privilege.
    pub(super) fn require(&self, privilege: Privilege, what: &str, span: Span) -> Checked<()> {
        let (blocks, suffixes) = privilege.holders();
        let allowed = match self.function {
            Some(index) => suffixes.contains(&Suffix::of(&self.functions[index].name.text)),
            None => blocks.contains(&self.block),
        };
        if allowed {
            return Ok(());
        }
        let place = match self.function {
            Some(index) => format!("the function `{}`", self.functions[index].name.text),
            None => format!("the `{}` block", self.block.spelling()),
        };
        Fault::Misplaced { what: what.into(), place, privilege }.at(span)
    }
}
