//! Few directions from whose products a sparse Hessian can be read.
//!
//! Columns that share no row are added up in one direction (Curtis, Powell and Reid, 1974). A
//! hierarchical model also has a few full columns, whose rows every other column shares. Those get a
//! direction each, and by symmetry their rows need not be read from the others.

/// Which columns each direction adds up.
#[derive(Debug)]
pub(super) struct Colouring {
    pub colours: Vec<Vec<u32>>,
    /// The rows to read for each column.
    pub rows: Vec<Vec<u32>>,
}

impl Colouring {
    /// The colouring with the fewest directions, over each limit on the rows of a column that is not full.
    pub fn new(mut pattern: Vec<Vec<u32>>) -> Self {
        let limits = std::iter::successors(Some(1), |limit| Some(2 * limit));
        let mut best = (0, colours(&pattern, 0));
        // A column that is more than half full shares a direction with no other such.
        for limit in limits.take_while(|&limit| limit <= pattern.len() / 2) {
            let colours = colours(&pattern, limit);
            if colours.len() < best.1.len() {
                best = (limit, colours);
            }
        }
        let is_full: Vec<bool> = pattern.iter().map(|rows| rows.len() > best.0).collect();
        for (rows, _) in pattern.iter_mut().zip(&is_full).filter(|entry| !entry.1) {
            rows.retain(|&row| !is_full[row as usize]);
        }
        Self { colours: best.1, rows: pattern }
    }
}

/// Gives each column with more than `limit` rows a colour of its own, and each other the first that fits.
fn colours(pattern: &[Vec<u32>], limit: usize) -> Vec<Vec<u32>> {
    let is_full = |&column: &u32| pattern[column as usize].len() > limit;
    let columns = (0..pattern.len() as u32).filter(|&column| !pattern[column as usize].is_empty());
    let mut colours: Vec<Vec<u32>> = Vec::new();
    // The colours that each row has met, and the last column that each colour was barred to.
    let (mut met, mut barred) = (vec![Vec::new(); pattern.len()], vec![None; pattern.len()]);
    for column in columns.clone().filter(|column| !is_full(column)) {
        let rows =
            || pattern[column as usize].iter().filter(|row| !is_full(row)).map(|&row| row as usize);
        rows().flat_map(|row| &met[row]).for_each(|&colour: &usize| barred[colour] = Some(column));
        let colour = barred.iter().position(|&last| last != Some(column)).expect("one is left");
        colours.resize(colours.len().max(colour + 1), Vec::new());
        colours[colour].push(column);
        rows().for_each(|row| met[row].push(colour));
    }
    colours.extend(columns.filter(is_full).map(|column| vec![column]));
    colours
}
