//! Predictions, as people read them.

use std::fmt::{self, Display, Formatter};

use hmcc_common::words::{aligned, cells, counted, grouped, lines, plain, write_note};

use super::score::Score;
use super::{PredictedRow, Prediction};
use crate::summary::table::{constant, number, spread};

/// The most elements of one variable that a table shows, unless it is asked for all.
const SHOWN: usize = 20;

fn row(row: &PredictedRow) -> Vec<String> {
    let spread = spread(row.mean, row.sd, [row.q5, row.q95]);
    let figures = [row.mean, row.mcse.unwrap_or(f64::NAN), row.sd, row.q5, row.q50, row.q95]
        .map(|x| if row.sd == 0.0 { constant(x) } else { number(x, spread) });
    let likeliest = row.shares.iter().max_by(|a, b| a.1.total_cmp(&b.1));
    let likeliest =
        likeliest.map(|(label, share)| format!("{} {:3.0}%", plain(label), 100.0 * share));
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
        let draws = counted(self.draws.count(), "draw");
        let source = if self.prior_only { "prior" } else { "posterior" };
        writeln!(f, "Run     {}, {draws} of the {source} of {}", self.run, self.model)?;
        let data =
            if self.data.is_empty() { "the run's own".to_owned() } else { self.data.join(", ") };
        write_note(f, "Data    ", &data)?;
        let outcomes = self.variables.iter().filter(|one| !one.lines.is_empty());
        let outcomes: Vec<_> =
            outcomes.map(|one| format!("`{}` ({})", one.name, lines(&one.lines))).collect();
        if !outcomes.is_empty() {
            let (lead, what) =
                if self.expected { ("Means   ", "expected") } else { ("Drawn   ", "new") };
            write_note(f, lead, &format!("{what} values of {}", outcomes.join(", ")))?;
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
            write_note(
                f,
                "Score: ",
                &format!("The log predictive density of the {count} is {elpd:.1}{se}."),
            )?;
        }
        self.notes.iter().try_for_each(|one| write_note(f, "Note: ", one))?;
        self.output.iter().try_for_each(|path| writeln!(f, "The draws are in {path}"))
    }
}
