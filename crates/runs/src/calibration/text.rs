//! A calibration, as people read it.

use std::fmt::{self, Display, Formatter};

use hmcc_common::words::{aligned, counted, grouped, listed, model_line, wrapped, write_note};

use super::{Calibration, CalibrationRow};

/// The most rows in the table, other than in the alternate form.
const SHOWN: usize = 30;

/// The alternate form, `{:#}`, shows every row.
impl Display for Calibration {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}", model_line(&self.model, &self.data))?;
        writeln!(
            f,
            "Fits    to {} from the prior, seed {}",
            counted(self.simulations, "data set"),
            self.seed
        )?;
        let mut rows: Vec<&CalibrationRow> = self.rows.iter().collect();
        if rows.len() > SHOWN && !f.alternate() {
            rows.sort_by(|a, b| a.p.total_cmp(&b.p));
            rows.truncate(SHOWN / 2);
        }
        let mut table =
            vec![["", "in 50%", "in 90%", "width", "adjusted p"].map(String::from).to_vec()];
        table.extend(rows.iter().map(|row| {
            let [half, most] =
                [row.cover_50, row.cover_90].map(|share| format!("{:.0}%", 100.0 * share));
            let width =
                if row.width.is_nan() { "-".to_owned() } else { format!("{:.3}", row.width) };
            vec![row.name.clone(), half, most, width, format!("{:.3}", row.p)]
        }));
        write!(f, "\n{}", aligned(&table))?;
        if rows.len() < self.rows.len() {
            writeln!(f, "({} more, none with a smaller p)", grouped(self.rows.len() - rows.len()))?;
        }
        let verdict = match &self.miscalibrated[..] {
            [] => "No sign of miscalibration. The truth falls evenly among the draws.".to_owned(),
            names => format!(
                "The model does not recover {}: the truth falls unevenly among the draws. Check \
                 the fits' convergence, and that each generator of your own matches its density.",
                listed(names)
            ),
        };
        writeln!(f, "\n{}", wrapped("Verdict: ", &verdict))?;
        self.notes.iter().try_for_each(|one| write_note(f, "Note: ", one))
    }
}
