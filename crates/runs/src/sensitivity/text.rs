//! A sensitivity analysis, as people read it.

use std::fmt::{self, Display, Formatter};

use hmcc_common::words::{aligned, grouped, listed, series, wrapped};

use super::{Diagnosis, Sensitivity, SensitivityRow, StatedPrior};

/// The most rows in the table, other than in the alternate form.
const SHOWN: usize = 30;

fn priors(all: &[StatedPrior]) -> String {
    series(all.iter().map(|one| format!("`{}` (line {})", one.text, one.line)), 12)
}

/// The alternate form, `{:#}`, shows every row.
impl Display for Sensitivity {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "Run     {}, of {}", self.run, self.model)?;
        let scaled =
            if self.scaled.is_empty() { "no prior".to_owned() } else { priors(&self.scaled) };
        writeln!(f, "{}", wrapped("Scaled  ", &scaled))?;
        if !self.unscaled.is_empty() {
            writeln!(f, "{}", wrapped("Kept    ", &priors(&self.unscaled)))?;
        }
        let mut rows: Vec<&SensitivityRow> = self.rows.iter().collect();
        if rows.len() > SHOWN && !f.alternate() {
            rows.sort_by(|a, b| b.prior.total_cmp(&a.prior));
            rows.truncate(SHOWN / 2);
        }
        let mut table = vec![["", "prior", "likelihood", ""].map(String::from).to_vec()];
        table.extend(rows.iter().map(|row| {
            let diagnosis = match row.diagnosis {
                Some(Diagnosis::Conflict) => "conflict",
                Some(Diagnosis::WeakData) => "weak data",
                None => "",
            };
            vec![
                row.name.clone(),
                format!("{:.3}", row.prior),
                format!("{:.3}", row.likelihood),
                diagnosis.into(),
            ]
        }));
        write!(f, "\n{}", aligned(&table))?;
        if rows.len() < self.rows.len() {
            writeln!(
                f,
                "({} more, none more sensitive to the prior)",
                grouped(self.rows.len() - rows.len())
            )?;
        }
        writeln!(f)?;
        let weak = self.rows.iter().filter(|row| row.diagnosis == Some(Diagnosis::WeakData));
        let weak: Vec<String> = weak.map(|row| row.name.clone()).collect();
        if !self.conflicts.is_empty() {
            let text = format!(
                "The prior and the data may conflict over {}: the posterior moves with both. Check \
                 that the priors say what you believe, on the scale of the data.",
                series(self.conflicts.iter().cloned(), 8)
            );
            writeln!(f, "{}", wrapped("Caution: ", &text))?;
        }
        if !weak.is_empty() {
            let text = format!(
                "The prior does the work for {}, of which the data say little.",
                listed(&weak)
            );
            writeln!(f, "{}", wrapped("Caution: ", &text))?;
        }
        if self.conflicts.is_empty() && weak.is_empty() {
            writeln!(
                f,
                "No sign of conflict: every sensitivity to the prior is under {}.",
                self.threshold
            )?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", wrapped("Note: ", note)))
    }
}
