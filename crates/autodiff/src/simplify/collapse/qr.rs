//! The triangular factor of a sparse matrix, built row by row with Givens rotations (George and
//! Heath's method), in the memory of the factor alone.

/// Columns and their values, sorted by column.
pub type Row = Vec<(usize, f64)>;

/// An upper triangular `R` with `R'R = A'A` for the rows of `A` so far.
pub struct Triangle {
    /// Row `c` starts at column `c`, or is empty.
    rows: Vec<Row>,
    /// How many more entries the factor may gain before it is no real saving.
    room: usize,
    /// How many more entries may be rotated before the saving is not worth the wait.
    work: usize,
    spare: Row,
}

impl Triangle {
    /// An empty factor for a matrix with this many columns and entries.
    pub fn new(columns: usize, entries: usize) -> Self {
        Self {
            rows: vec![Row::new(); columns],
            room: entries * 3 / 5,
            work: 150 * entries,
            spare: Row::new(),
        }
    }

    /// Rotates a row into the factor, unless that makes it too large or takes too long.
    pub fn add(&mut self, row: &mut Row) -> Option<()> {
        let mut start = 0;
        while let Some(&(column, value)) = row.get(start) {
            let (ours, rest) = (&mut self.rows[column], &row[start..]);
            if value == 0.0 {
                start += 1;
                continue;
            }
            if ours.is_empty() {
                self.room = self.room.checked_sub(rest.len())?;
                ours.extend(rest);
                break;
            }
            if ours.len() != rest.len() || ours.iter().zip(rest).any(|(a, b)| a.0 != b.0) {
                let before = std::mem::take(ours);
                self.spare.clear();
                merge(&before, rest, |column, a, b| {
                    ours.push((column, a));
                    self.spare.push((column, b));
                });
                self.room = self.room.checked_sub(ours.len() - before.len())?;
                std::mem::swap(row, &mut self.spare);
                start = 0;
            }
            self.work = self.work.checked_sub(ours.len())?;
            let length = (ours[0].1 * ours[0].1 + value * value).sqrt();
            let (cos, sin) = (ours[0].1 / length, value / length);
            for ((_, a), (_, b)) in ours.iter_mut().zip(&mut row[start..]) {
                (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
            }
            start += 1;
        }
        Some(())
    }

    /// The rows that are not empty, unless one has overflowed or underflowed.
    pub fn rows(mut self) -> Option<Vec<Row>> {
        self.rows.retain(|row| !row.is_empty());
        self.rows
            .iter()
            .all(|row| row[0].1 != 0.0 && row.iter().all(|entry| entry.1.is_finite()))
            .then_some(self.rows)
    }
}

/// Visits each column of either row, in order, with both values.
pub fn merge(
    mut a: &[(usize, f64)],
    mut b: &[(usize, f64)],
    mut visit: impl FnMut(usize, f64, f64),
) {
    while let Some(column) = a.first().into_iter().chain(b.first()).map(|entry| entry.0).min() {
        let take = |row: &mut &[(usize, f64)]| match **row {
            [(first, value), ref rest @ ..] if first == column => {
                *row = rest;
                value
            }
            _ => 0.0,
        };
        visit(column, take(&mut a), take(&mut b));
    }
}
