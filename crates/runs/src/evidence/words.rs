//! An estimate and its findings, as people read them.

use std::fmt;

use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_common::words::{counted, file_and_line, grouped, listed, model_line, wrapped};
use hmcc_compiler::{Program, Span};
use hmcc_inference::evidence::Doubt;

use super::{Evidence, EvidenceMethod};
use crate::summary::finding::{Check, Finding, Trust, write_verdict};
use crate::summary::verdict::Verdict;

/// What the run's verdict found, apart from what concerns only its outputs.
pub(super) fn of_chains(verdict: Verdict) -> Vec<Finding> {
    let found =
        verdict.findings.into_iter().filter(|finding| finding.check != Some(Check::Outputs));
    let mut all: Vec<_> = found.collect();
    if let Some(worst) = all.first_mut() {
        verdict.advice.into_iter().for_each(|advice| worst.message.push(message![" ", advice]));
    }
    all
}

pub(super) fn of_doubt(doubt: Doubt, method: EvidenceMethod) -> Finding {
    let cure = match method {
        EvidenceMethod::Bridge => message!["Try more ", Setting::Draws, "."],
        EvidenceMethod::Importance => message!["Try ", Setting::Method.to("bridge"), "."],
        EvidenceMethod::Uniform { .. } => message![
            "Try a tighter ",
            Setting::Box,
            ", more ",
            Setting::Draws,
            " or ",
            Setting::Method.to("bridge"),
            "."
        ],
    };
    let found = match (doubt, method) {
        (Doubt::FewEffective(count), _) => {
            format!("The estimate rests on too few effective draws ({:.0}).", count.floor())
        }
        (Doubt::HeavyTail(shape), _) => format!(
            "The weights have a heavy tail (Pareto k is {shape:.2}), so the standard error is too \
             small."
        ),
        (Doubt::Missed(share), EvidenceMethod::Uniform { .. }) => {
            return Finding::untrusted(format!(
                "The box cuts off at least about {} of the integral. Widen it: it is in unconstrained \
             coordinates, such as a scale's logarithm or a probability's log odds.",
                percent(share)
            ));
        }
        (Doubt::Missed(share), _) => {
            format!("No proposal reached where {} of the run's draws are.", percent(share))
        }
    };
    Finding::untrusted(message![found, " ", cure])
}

pub(super) fn of_hand_terms(program: &Program, spans: &[Span]) -> Option<Finding> {
    let mut places: Vec<String> = spans.iter().map(|&span| file_and_line(program, span)).collect();
    places.dedup();
    (!places.is_empty()).then(|| {
        Finding::caution(format!(
            "The likelihood is written or weighted by hand at {}. This is the evidence only if that is \
             the whole probability of the data, with all its constants.",
            listed(&places)
        ))
    })
}

fn percent(share: f64) -> String {
    let decimals = if share > 0.0 { (-1.0 - share.log10().floor()).max(0.0) } else { 0.0 };
    format!("{:.*}%", decimals as usize, 100.0 * share)
}

/// A value to the second digit of its standard error.
pub(super) fn with_error(value: f64, error: f64) -> String {
    if error == 0.0 {
        return format!("{value:.6}");
    }
    let decimals =
        if error.is_finite() { (1.0 - error.log10().floor()).clamp(0.0, 6.0) } else { 2.0 };
    format!("{value:.0$} ± {error:.0$}", decimals as usize)
}

impl Evidence {
    fn method_line(&self) -> String {
        let (draws, proposals) = (counted(self.draws, "draw"), counted(self.proposals, "proposal"));
        let how = match self.method {
            _ if self.proposals == 0 => return "exact, since there are no parameters".to_owned(),
            EvidenceMethod::Bridge => format!("bridge sampling between {draws} and {proposals}"),
            EvidenceMethod::Importance => {
                format!("importance sampling, {proposals} fitted to {draws}")
            }
            EvidenceMethod::Uniform { low, high } => {
                format!(
                    "uniform sampling, {} from {low} to {high}",
                    counted(self.proposals, "draw")
                )
            }
        };
        format!("{how}, seed {}", self.seed)
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", model_line(&self.model, &self.data))?;
        writeln!(f, "{}\n", wrapped("Method  ", &self.method_line()))?;
        let names = match self.is_evidence {
            true => ["Log evidence", "Evidence    "],
            false => ["Log integral", "Integral    "],
        };
        writeln!(f, "{}  {}", names[0], with_error(self.log_evidence, self.standard_error))?;
        let value = self.log_evidence.exp();
        if (1e-3..1e6).contains(&value) {
            writeln!(f, "{}  {}", names[1], with_error(value, value * self.standard_error))?;
        }
        if self.method != EvidenceMethod::Bridge && self.proposals > 0 {
            let (share, worth) = (self.share_that_mattered, self.effective_proposals.round());
            let line = format!(
                "{} of the draws hold 99% of the weight; all are worth {} of equal weight",
                percent(share),
                grouped(worth)
            );
            writeln!(f, "{}", wrapped("Mattered      ", &line))?;
        }
        if !self.is_evidence {
            let note = "This is the integral of the density as written, not the model's evidence.";
            writeln!(f, "\n{}", wrapped("Note: ", note))?;
            for why in &self.unnormalised {
                writeln!(f, "{}", wrapped("  - ", &format!("{}: {}", why.place, why.message)))?;
            }
        }
        let verdict = match self.trust {
            Trust::Sound => "No sign of trouble in the estimate.",
            Trust::Caution => "Use this estimate with caution.",
            Trust::Untrusted => "Do not trust this estimate or its standard error.",
        };
        writeln!(f)?;
        write_verdict(f, verdict, &self.findings)
    }
}
