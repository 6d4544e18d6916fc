//! What to try when the verdict finds trouble.

use crate::Error;
use crate::summary::{Check, Evidence, Finding};

/// Sentences to print under the verdict's findings.
pub(crate) fn advise(_evidence: &Evidence, findings: &[Finding]) -> Result<Vec<String>, Error> {
    let found = |check| findings.iter().any(|finding| finding.check == check);
    let mut advice = Vec::new();
    if found(Check::Divergences) {
        advice.push("Try --target-accept 0.95, or tighter priors on scales.");
    } else if found(Check::Rhat) || found(Check::Ess) {
        advice.push("Try more --draws; if that does not help, the model may not be identified.");
    }
    if found(Check::Depth) {
        advice.push("Try a greater --max-depth.");
    }
    Ok(advice.into_iter().map(String::from).collect())
}
