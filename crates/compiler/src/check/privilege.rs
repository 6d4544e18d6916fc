//! Where random draws, additions to the target and the like may stand.

use hmcc_parser::Span;
use hmcc_parser::ast::BlockKind;

use super::{Checked, Checker, Fault};
use crate::library::Suffix;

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
