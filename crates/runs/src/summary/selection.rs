//! Which columns a summary prints. The verdict does not depend on that.

use hmcc_common::error::Error;

use super::pattern::{self, Names};
use crate::layout::{Block, Columns, Layout, Variable};

/// The most lines that the variables take in a [`Show::Screenful`].
const LINES: usize = 28;
/// The lines of a derived variable that cannot be shown whole, such as replicated data.
const GLIMPSE: usize = 4;

/// Which variables a summary prints.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Show {
    /// The first elements of each variable in the CSV files, as many as fit a screen.
    #[default]
    Screenful,
    /// What these patterns name: variables or elements, such as `beta` or `beta[2,*]`, in which `*`
    /// and `?` are wildcards. One string may hold several, with commas between them.
    Named(Vec<String>),
    /// Every column.
    All,
}

#[derive(Clone, Debug)]
pub(crate) struct Selection {
    pub printed: Columns,
    /// The columns that are diagnosed: all of them.
    pub watched: Columns,
}

impl Selection {
    /// `names` is called only for a pattern of elements.
    pub fn new(
        layout: &Layout,
        show: &Show,
        names: impl FnOnce() -> Result<Names, Error>,
    ) -> Result<Self, Error> {
        let printed = match show {
            Show::Screenful => return Ok(Self::screenful(layout)),
            Show::Named(patterns) => pattern::matching(layout, patterns, names)?,
            Show::All => Columns::union(layout.ranges().map(|(_, all)| all).collect()),
        };
        Ok(Self::printing(layout, printed))
    }

    pub fn screenful(layout: &Layout) -> Self {
        let firsts = layout.ranges().zip(screenful(layout));
        let firsts = firsts.map(|((_, all), count)| all.start..all.start + count.unwrap_or(0));
        Self::printing(layout, Columns::union(firsts.collect()))
    }

    fn printing(layout: &Layout, printed: Columns) -> Self {
        Self { watched: Columns::union(layout.ranges().map(|(_, all)| all).collect()), printed }
    }
}

/// Gives every variable the same number of lines, or fewer if it needs fewer. One that is cut short
/// spends its last line on saying so. If two lines each are too many, the last variables get none.
fn screenful(layout: &Layout) -> Vec<Option<usize>> {
    let lines = |variable: &Variable, each: usize| match variable.block {
        _ if !variable.kept => 0,
        _ if variable.columns <= each => variable.columns,
        Block::Parameters if !variable.summed => each,
        _ => each.min(GLIMPSE),
    };
    let fits = |&each: &usize| layout.0.iter().map(|one| lines(one, each)).sum::<usize>() <= LINES;
    let each = (2..=LINES).rfind(fits).unwrap_or(2);
    let mut used = 0;
    let share = |variable: &Variable| {
        let lines = lines(variable, each);
        used += lines;
        variable
            .kept
            .then(|| if used > LINES { 0 } else { lines - usize::from(lines < variable.columns) })
    };
    layout.0.iter().map(share).collect()
}

#[cfg(test)]
mod tests {
    use crate::layout::{Block, Layout, Variable};

    fn screenful(parameters: &[usize], derived: &[usize]) -> Vec<usize> {
        let of = |block| {
            move |&columns| Variable {
                name: String::new(),
                block,
                dims: vec![columns],
                columns,
                coordinates: 0,
                bounded: false,
                summed: false,
                kept: true,
            }
        };
        let derived = derived.iter().map(of(Block::GeneratedQuantities));
        let layout = Layout(parameters.iter().map(of(Block::Parameters)).chain(derived).collect());
        super::screenful(&layout).into_iter().flatten().collect()
    }

    #[test]
    fn small_variables_are_whole_and_large_parameters_share_the_rest() {
        assert_eq!(screenful(&[1, 1, 8], &[8]), [1, 1, 8, 8]);
        assert_eq!(screenful(&[10_000, 1, 0, 3, 500], &[]), [11, 1, 0, 3, 11]);
        assert_eq!(screenful(&[20], &[1000, 1000]), [20, 3, 3]);
    }

    #[test]
    fn the_last_of_very_many_variables_are_left_out() {
        assert_eq!(screenful(&[5; 10], &[5; 10]), [[1; 14].as_slice(), &[0; 6]].concat());
    }
}
