//! The verdict, put where CmdStan's clients show it. They take a failing status for a crash.
//!
//! CmdStanR and brms show what a chain prints before its last line of progress, and CmdStanR also a
//! line that starts with `Exception:`. CmdStanPy warns of a sampler's lines that start with `Ex` or `Er`.

use hmcc_common::message::{Hint, Message, Setting};
use hmcc_common::words::plain;
use hmcc_runs::summary::finding::{Check, Finding, Trust};
use hmcc_runs::summary::verdict::Verdict;

/// Starts a CSV file's comment on trouble that its columns do not show, for `diagnose` to repeat.
pub const UNSEEN: &str = "hmcc found: ";

/// An option as the clients name it, or else as hmcc's own command does.
pub fn spell(hint: &Hint) -> String {
    let (Hint::Bare(setting)
    | Hint::Value(setting, _)
    | Hint::Name(setting, _)
    | Hint::Entry(setting, ..)) = hint;
    let name = match setting {
        Setting::TargetAccept => "adapt_delta",
        Setting::MaxDepth => "max_treedepth",
        Setting::Draws => "iter_sampling",
        Setting::Warmup => "iter_warmup",
        Setting::StepSize => "step_size",
        Setting::Init => "init",
        Setting::Jacobian => "jacobian",
        _ => return format!("{hint} (an option of hmcc's own commands)"),
    };
    if let Hint::Value(_, value) = hint { format!("{name} = {value}") } else { name.to_owned() }
}

pub fn respell(verdict: &mut Verdict) {
    let messages = verdict.findings.iter_mut().map(|finding| &mut finding.message);
    messages.chain(&mut verdict.advice).for_each(|message| message.respell(spell));
}

/// A verdict on one line, since clients quote only the line that they match.
pub fn line(trust: Trust, message: &str, findings: &[Finding], advice: &[Message]) -> String {
    let lead = match trust {
        Trust::Sound => "Verdict:",
        Trust::Caution => "Examine the result. Verdict:",
        Trust::Untrusted => "Exception: Verdict:",
    };
    let mut line = format!("{lead} {message}");
    for mut more in findings.iter().map(|finding| &finding.message).chain(advice).cloned() {
        more.respell(spell);
        line += &format!(" {more}");
    }
    plain(&line)
}

/// What a process says of its chains, if anything.
///
/// A lone chain is most often one of several, whose R-hat and ESS the client computes. So its own count
/// only where they are beyond use, and then as a caution unless something else is wrong too.
pub fn of_chains(mut verdict: Verdict, chains: usize) -> Option<String> {
    if chains > 1 {
        return Some(line(verdict.trust, &verdict.message, &verdict.findings, &verdict.advice));
    }
    let is_pooled = |finding: &Finding| matches!(finding.check, Some(Check::Rhat | Check::Ess));
    verdict.findings.retain(|finding| !is_pooled(finding) || finding.trust == Trust::Untrusted);
    if !verdict.findings.iter().any(is_pooled) {
        verdict
            .advice
            .retain(|advice| !advice.hints().any(|hint| *hint == Hint::Bare(Setting::Draws)));
    }
    let worst = verdict.findings.iter().map(|finding| finding.trust).max()?;
    let trust = if verdict.findings.iter().all(is_pooled) { Trust::Caution } else { worst };
    let message = match trust {
        Trust::Untrusted => "Do not trust the draws of this chain.",
        _ => "Use the draws of this chain with caution.",
    };
    Some(line(trust, message, &verdict.findings, &verdict.advice))
}

/// The comments for the findings that cannot be made again from a CSV file.
pub fn unseen(verdict: &Verdict) -> Vec<String> {
    let is_unseen = |finding: &&Finding| {
        matches!(finding.check, Some(Check::Regions | Check::Irreversible | Check::Solver))
    };
    verdict
        .findings
        .iter()
        .filter(is_unseen)
        .map(|finding| format!("{UNSEEN}{}", finding.message))
        .collect()
}
