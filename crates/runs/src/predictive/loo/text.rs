//! Leave-one-out scores, as people read them.

use std::fmt::{self, Display, Formatter};

use hmcc_common::words::{aligned, cells, counted, grouped, lines, listed, write_note};

use super::compare::Comparison;
use super::{Loo, MAX_UNRELIABLE_P_LOO, PointwiseLoo};
use crate::summary::finding::Trust;

impl Loo {
    /// The observations and where they come from.
    pub(super) fn terms(&self) -> String {
        let origins =
            self.origins.iter().map(|one| format!("`{}` ({})", one.variable, lines(&one.lines)));
        let (count, origins) =
            (counted(self.observations, "observation"), origins.collect::<Vec<_>>().join(", "));
        format!("{count}, from {origins} of {}", self.model)
    }

    /// Which observations are unreliable and whether that matters, if any are.
    pub fn caution(&self) -> Option<String> {
        let PointwiseLoo { names, pareto_k, refit, reliable, .. } = &self.pointwise;
        let unreliable = (0..names.len()).filter(|&at| !reliable[at]);
        let (refitted, mut high): (Vec<usize>, Vec<usize>) =
            unreliable.partition(|&at| refit[at].is_some());
        high.sort_by(|&a, &b| pareto_k[b].total_cmp(&pareto_k[a]));
        let of_all = |some: &[usize]| {
            format!("{} of {}", grouped(some.len()), counted(self.observations, "observation"))
        };
        let mut sentences = Vec::new();
        if !high.is_empty() {
            let each = Vec::from_iter(
                high.iter().map(|&at| format!("{} ({:.2})", names[at], pareto_k[at])),
            );
            sentences.push(format!(
                "Pareto k is over {:.2} for {}: {}.",
                self.k_threshold,
                of_all(&high),
                listed(&each)
            ));
        }
        if !refitted.is_empty() {
            let each = Vec::from_iter(refitted.iter().map(|&at| names[at].clone()));
            sentences.push(format!(
                "Too few good draws of a refit come near {}: {}.",
                of_all(&refitted),
                listed(&each)
            ));
        }
        let (part, most) = (self.unreliable_p_loo, MAX_UNRELIABLE_P_LOO);
        let effect = if part <= most {
            format!(
                "but make up only {part:.2} of p_loo, so elpd_loo is probably just a little off"
            )
        } else {
            format!(
                "and make up {part:.2} of p_loo, which is over {most}. Do not trust elpd_loo: it may be far off"
            )
        };
        let cure = "Look at them: they may be outliers, or each may have a parameter to itself.";
        let cure = self.advice.as_deref().unwrap_or(cure);
        (!sentences.is_empty()).then(|| {
            format!("{} Their estimates are unreliable, {effect}. {cure}", sentences.join(" "))
        })
    }

    /// How the model was fitted again, if it was.
    fn method(&self) -> Option<String> {
        let refitted =
            self.pointwise.names.iter().zip(&self.pointwise.refit).filter(|one| one.1.is_some());
        let refitted: Vec<String> = refitted.map(|(name, _)| name.clone()).collect();
        match (self.folds, &self.by) {
            (Some(folds), Some(by)) => {
                Some(format!("{} of whole groups of `{by}`", counted(folds, "fold")))
            }
            (Some(folds), None) => Some(counted(folds, "fold")),
            _ if refitted.is_empty() => None,
            _ => Some(format!(
                "{}, each without an observation whose Pareto k is near or over {:.2}: {}",
                grouped(refitted.len()),
                self.k_threshold,
                listed(&refitted)
            )),
        }
    }

    fn largest_k(&self) -> f64 {
        self.pointwise.pareto_k.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }
}

impl Display for Loo {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "Run     {}, {}", self.run, counted(self.draws, "draw"))?;
        write_note(f, "Terms   ", &self.terms())?;
        self.method().iter().try_for_each(|method| write_note(f, "Refits  ", method))?;
        writeln!(f)?;
        let [elpd, se, p] = [self.elpd_loo, self.se, self.p_loo].map(|x| format!("{x:.1}"));
        let table = [
            cells(["", "estimate", "se"]),
            cells(["elpd_loo", &elpd, &se]),
            cells(["p_loo", &p, ""]),
        ];
        writeln!(f, "{}", aligned(&table))?;
        match self.caution() {
            Some(caution) => write_note(f, "Caution: ", &caution)?,
            None if self.folds.is_some() => {
                writeln!(f, "Each fold was scored by a fit to the others.")?
            }
            None if self.refits > 0 => writeln!(f, "With those refits, the estimate is reliable.")?,
            None => writeln!(
                f,
                "Every Pareto k is at most {:.2} (the largest is {:.2}), so the estimate is reliable.",
                self.k_threshold,
                self.largest_k()
            )?,
        }
        self.notes.iter().try_for_each(|one| write_note(f, "Note: ", one))
    }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut table =
            vec![cells(["", "elpd_diff", "se_diff", "elpd_loo", "se", "p_loo", "max_k"])];
        for one in &self.runs {
            let loo = &one.loo;
            let refits = match (loo.method(), loo.folds) {
                (Some(folds), Some(_)) => format!(", in {folds}"),
                (Some(_), None) => format!(", with {}", counted(loo.refits, "refit")),
                (None, _) => String::new(),
            };
            write_note(f, "", &format!("{}: {}{refits}", loo.run, loo.terms()))?;
            let figures = [one.elpd_diff, one.se_diff, loo.elpd_loo, loo.se, loo.p_loo]
                .map(|x| format!("{x:.1}"));
            let largest = format!("{:.2}", loo.largest_k());
            table.push([loo.run.clone()].into_iter().chain(figures).chain([largest]).collect());
        }
        if self.runs.iter().any(|one| one.loo.folds.is_some()) {
            table.iter_mut().for_each(|line| drop(line.pop()));
        }
        writeln!(f, "\n{}", aligned(&table))?;
        if let [best, next, ..] = &self.runs[..] {
            let (gap, names) = (-next.elpd_diff, (&best.loo.run, &next.loo.run));
            let reading = if self.trust == Trust::Untrusted {
                "Do not trust this ranking, for the reasons below.".to_owned()
            } else if gap < 4.0 {
                format!(
                    "{} and {} predict about equally well: they differ by less than 4.",
                    names.0, names.1
                )
            } else if gap < 2.0 * next.se_diff {
                format!(
                    "{} is ahead of {}, but by less than two standard errors.",
                    names.0, names.1
                )
            } else {
                format!(
                    "{} predicts better than {}, by more than two standard errors.",
                    names.0, names.1
                )
            };
            write_note(f, "", &reading)?;
        }
        for loo in self.runs.iter().map(|one| &one.loo) {
            loo.caution().iter().try_for_each(|one| {
                write_note(f, "Caution: ", &format!("In {}, {one}", loo.run))
            })?;
            loo.notes.iter().try_for_each(|one| write_note(f, "Note: ", one))?;
        }
        Ok(())
    }
}
