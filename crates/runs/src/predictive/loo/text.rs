//! Leave-one-out scores and predictions, as people read them.

use std::fmt::{self, Display, Formatter};

use hmcc_common::words::{aligned, counted, grouped, listed, wrapped};

use super::compare::Comparison;
use super::loo::{Loo, MOST_UNRELIABLE_P_LOO, PointwiseLoo};
use super::predict::{PredictedRow, Prediction};
use super::score::Score;
use crate::summary::finding::Trust;
use crate::summary::table::{constant, number, spread};

/// The most elements of one variable that a table shows, unless it is asked for all.
const SHOWN: usize = 20;

fn lines(numbers: &[usize]) -> String {
    let plural = if numbers.len() > 1 { "s" } else { "" };
    format!("line{plural} {}", numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(", "))
}

fn cells<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(String::from).to_vec()
}

/// A note's first line is wrapped, and an excerpt after it is left as it is.
pub(crate) fn note(f: &mut Formatter, lead: &str, note: &str) -> fmt::Result {
    let (sentence, excerpt) = note.split_once('\n').unwrap_or((note, ""));
    writeln!(f, "{}", wrapped(lead, sentence))?;
    excerpt.lines().try_for_each(|line| writeln!(f, "{line}"))
}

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
        let (part, most) = (self.unreliable_p_loo, MOST_UNRELIABLE_P_LOO);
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
        note(f, "Terms   ", &self.terms())?;
        self.method().iter().try_for_each(|method| note(f, "Refits  ", method))?;
        writeln!(f)?;
        let [elpd, se, p] = [self.elpd_loo, self.se, self.p_loo].map(|x| format!("{x:.1}"));
        let table = [
            cells(["", "estimate", "se"]),
            cells(["elpd_loo", &elpd, &se]),
            cells(["p_loo", &p, ""]),
        ];
        writeln!(f, "{}", aligned(&table))?;
        match self.caution() {
            Some(caution) => note(f, "Caution: ", &caution)?,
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
        self.notes.iter().try_for_each(|one| note(f, "Note: ", one))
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
            note(f, "", &format!("{}: {}{refits}", loo.run, loo.terms()))?;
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
            note(f, "", &reading)?;
        }
        for loo in self.runs.iter().map(|one| &one.loo) {
            loo.caution()
                .iter()
                .try_for_each(|one| note(f, "Caution: ", &format!("In {}, {one}", loo.run)))?;
            loo.notes.iter().try_for_each(|one| note(f, "Note: ", one))?;
        }
        Ok(())
    }
}

fn row(row: &PredictedRow) -> Vec<String> {
    let spread = spread(row.mean, row.sd, [row.q5, row.q95]);
    let figures = [row.mean, row.mcse.unwrap_or(f64::NAN), row.sd, row.q5, row.q50, row.q95]
        .map(|x| if row.sd == 0.0 { constant(x) } else { number(x, spread) });
    let likeliest = row.shares.iter().max_by(|a, b| a.1.total_cmp(&b.1));
    let likeliest = likeliest.map(|(label, share)| {
        format!("{} {:3.0}%", label.replace(char::is_control, " "), 100.0 * share)
    });
    [row.name.clone()].into_iter().chain(figures).chain([likeliest.unwrap_or_default()]).collect()
}

impl Prediction {
    /// Whether its table leaves out some rows, other than in the alternate form.
    pub fn is_abridged(&self) -> bool {
        self.variables.iter().any(|one| one.columns.len() > SHOWN)
    }
}

/// The alternate form, `{:#}`, shows every row.
impl Display for Prediction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let draws = counted(self.draws.chains().len() * self.draws.length(), "draw");
        let source = if self.prior_only { "prior" } else { "posterior" };
        writeln!(f, "Run     {}, {draws} of the {source} of {}", self.run, self.model)?;
        let data =
            if self.data.is_empty() { "the run's own".to_owned() } else { self.data.join(", ") };
        note(f, "Data    ", &data)?;
        let outcomes = self.variables.iter().filter(|one| !one.lines.is_empty());
        let outcomes: Vec<_> =
            outcomes.map(|one| format!("`{}` ({})", one.name, lines(&one.lines))).collect();
        if !outcomes.is_empty() {
            let (lead, what) =
                if self.expected { ("Means   ", "expected") } else { ("Drawn   ", "new") };
            note(f, lead, &format!("{what} values of {}", outcomes.join(", ")))?;
        }
        let has_labels = self.summary.iter().any(|row| !row.shares.is_empty());
        let mut table = vec![cells([
            "",
            "mean",
            "mcse",
            "sd",
            "5%",
            "50%",
            "95%",
            if has_labels { "likeliest" } else { "" },
        ])];
        for rows in self.variables.iter().map(|one| &self.summary[one.columns.clone()]) {
            let shown = if f.alternate() || rows.len() <= SHOWN { rows.len() } else { SHOWN / 2 };
            table.extend(rows[..shown].iter().map(row));
            if shown < rows.len() {
                let mut more = vec![String::new(); table[0].len()];
                more[0] = format!("({} more)", grouped(rows.len() - shown));
                table.push(more);
            }
        }
        write!(f, "\n{}", aligned(&table))?;
        writeln!(f)?;
        if !self.checks.is_empty() {
            let mut table = vec![cells(["", "observed", "replicates: 5%", "50%", "95%"])];
            for check in &self.checks {
                let spreads = [(check.q95 - check.q5) / 2.0, check.observed.abs()];
                let spread = spreads.into_iter().find(|spread| spread.is_normal()).unwrap_or(1.0);
                let figures =
                    [check.observed, check.q5, check.q50, check.q95].map(|x| number(x, spread));
                table.push([check.name.clone()].into_iter().chain(figures).collect());
            }
            writeln!(f, "{}", aligned(&table))?;
        }
        if let Some(Score { names, elpd, se, .. }) = &self.score {
            let se = if se.is_nan() {
                String::new()
            } else {
                format!(", with a standard error of {se:.1}")
            };
            let count = counted(names.len(), "new observation");
            note(
                f,
                "Score: ",
                &format!("The log predictive density of the {count} is {elpd:.1}{se}."),
            )?;
        }
        self.notes.iter().try_for_each(|one| note(f, "Note: ", one))?;
        self.output.iter().try_for_each(|path| writeln!(f, "The draws are in {path}"))
    }
}
