//! What the reports of an integral and of a mode have in common.

use std::fmt;

use serde::Serialize;

use crate::Trust;
use crate::words::wrapped;

/// Trouble with an estimate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Concern {
    /// How bad it is.
    pub trust: Trust,
    /// What was found and what to try, in plain words.
    pub message: String,
}

impl Concern {
    pub(crate) fn caution(message: String) -> Self {
        Self { trust: Trust::Caution, message }
    }

    pub(crate) fn untrusted(message: String) -> Self {
        Self { trust: Trust::Untrusted, message }
    }

    /// Puts the worst first, and says how bad it is.
    pub(crate) fn sort(concerns: &mut [Self]) -> Trust {
        concerns.sort_by_key(|concern| std::cmp::Reverse(concern.trust));
        concerns.first().map_or(Trust::Sound, |worst| worst.trust)
    }
}

pub(crate) fn write_verdict(f: &mut fmt::Formatter, verdict: &str, all: &[Concern]) -> fmt::Result {
    writeln!(f, "\n{}", wrapped("Verdict: ", verdict))?;
    all.iter().try_for_each(|concern| writeln!(f, "{}", wrapped("  - ", &concern.message)))
}
