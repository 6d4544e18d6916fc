//! Which columns a user's patterns name: `beta`, `sigma_*`, `beta[2,*]`, `alpha[Aitkin]`.

use std::ops::Range;

use hmcc_common::error::Error;
use hmcc_common::words::spelled;
use wildmatch::WildMatch;

use crate::layout::{Columns, Layout};

/// The names of a model's columns, which take work to find and are seldom needed.
pub(crate) struct Names {
    /// As CSV files spell them.
    pub columns: Vec<String>,
    /// As the summary prints them.
    pub printed: Vec<String>,
}

/// The columns that match. A pattern that matches none is refused, since it is likely misspelt.
pub(super) fn matching(
    layout: &Layout,
    patterns: &[String],
    names: impl FnOnce() -> Result<Names, Error>,
) -> Result<Columns, Error> {
    let patterns = patterns.iter().flat_map(|list| split(list)).map(unspaced);
    let (elements, variables): (Vec<_>, Vec<_>) =
        patterns.partition(|pattern| pattern.contains(['[', '.', ':']));
    let mut found: Vec<Range<usize>> = Vec::new();
    for pattern in variables {
        let (matcher, before) = (WildMatch::new(&pattern), found.len());
        found
            .extend(layout.ranges().filter(|(one, _)| matcher.matches(&one.name)).map(|one| one.1));
        if found.len() == before && !matcher.matches("lp__") {
            layout.require(&[pattern])?;
        }
    }
    if !elements.is_empty() {
        let Names { columns, printed } = names()?;
        let numbered = columns.iter().map(|name| spelled(name)).collect();
        // Labels come first, since they may look like other numbers.
        let spellings = [printed.iter().map(|name| unspaced(name)).collect(), numbered, columns];
        for pattern in elements {
            let matcher = WildMatch::new(&pattern);
            let matches = |names: &Vec<String>| {
                let all = names.iter().zip(0..).filter(|(name, _)| matcher.matches(name));
                Some(all.map(|(_, at)| at..at + 1).collect::<Vec<_>>())
                    .filter(|all| !all.is_empty())
            };
            let all = spellings.iter().find_map(matches);
            found.extend(all.ok_or_else(|| no_element(layout, &pattern, &printed))?);
        }
    }
    Ok(Columns::union(found))
}

fn no_element(layout: &Layout, pattern: &str, printed: &[String]) -> Error {
    let stem = pattern.split(['[', '.', ':']).next();
    let own = layout.ranges().find(|(variable, _)| Some(variable.name.as_str()) == stem);
    let hint = match own.and_then(|(_, columns)| printed.get(columns)) {
        Some([first, .., last]) => format!("; that variable runs from {first} to {last}"),
        Some([only]) => format!("; that variable has only {only}"),
        _ => String::new(),
    };
    Error::setting(format!("the model has no output column `{pattern}`{hint}"))
}

/// Splits at the commas that are not between brackets.
pub fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0i64;
    list.split(move |c| {
        depth += i64::from(c == '[') - i64::from(c == ']');
        c == ',' && depth <= 0
    })
}

/// The text without its white space.
pub fn unspaced(text: &str) -> String {
    text.split_whitespace().collect()
}
