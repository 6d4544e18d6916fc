//! The endings that give a function's name a meaning, whether it is built in or the user's.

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
