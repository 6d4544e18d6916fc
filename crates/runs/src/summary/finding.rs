//! Trouble with a result, and how bad it is.

use std::fmt;

use hmcc_common::message::Message;
use hmcc_common::words::wrapped;
use serde::Serialize;

/// How far a result can be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// No check found trouble.
    Sound,
    /// It may serve, but something needs a look.
    Caution,
    /// It must not be used.
    Untrusted,
}

/// One of the things that the verdict looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// The run did not finish.
    Unfinished,
    /// A part of the posterior was found and not given its due weight, or it seems improper.
    Regions,
    /// A chain never moved.
    Stuck,
    /// The chains disagree.
    Rhat,
    /// There are too few effective draws.
    Ess,
    /// Transitions diverged.
    Divergences,
    /// Many trajectories ended at a refined step that could not be reversed.
    Irreversible,
    /// A solver failed.
    Solver,
    /// E-BFMI is low.
    Energy,
    /// Trajectories were cut off at the depth limit.
    Depth,
    /// Many Riemannian trajectories could not be solved.
    Unsolved,
    /// Generated quantities failed.
    Outputs,
    /// A column holds NaN or an infinity.
    NotFinite,
}

/// Trouble with draws, an integral or a mode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The check that found it, if it is trouble with draws.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// How bad it is.
    pub trust: Trust,
    /// What was found and what it means, in plain words.
    pub message: Message,
}

impl Finding {
    pub(crate) fn caution(message: impl Into<Message>) -> Self {
        Self { check: None, trust: Trust::Caution, message: message.into() }
    }

    pub(crate) fn untrusted(message: impl Into<Message>) -> Self {
        Self { check: None, trust: Trust::Untrusted, message: message.into() }
    }

    /// Puts the worst first, and says how bad it is.
    pub(crate) fn sort(findings: &mut [Self]) -> Trust {
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.trust));
        findings.first().map_or(Trust::Sound, |worst| worst.trust)
    }
}

pub(crate) fn write_verdict(f: &mut fmt::Formatter, verdict: &str, all: &[Finding]) -> fmt::Result {
    writeln!(f, "{}", wrapped("Verdict: ", verdict))?;
    all.iter().try_for_each(|finding| writeln!(f, "{}", wrapped("  - ", &finding.message)))
}
