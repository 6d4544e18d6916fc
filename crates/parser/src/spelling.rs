//! Suggestions for misspelt names.

/// The candidate that `name` is most likely a slip for, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distances take quadratic time, and nobody types a longer name.
    const LONGEST: usize = 100;
    let lower = name.to_lowercase();
    let slips = (name.len().min(9) / 3).max(usize::from(name.len() > 1));
    candidates
        .filter(|other| *other != name && other.len() <= LONGEST)
        .filter(|other| other.len().abs_diff(name.len()) <= slips)
        .map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other))
        .filter(|&(distance, other)| {
            distance <= slips && 2 * distance <= other.len().max(name.len())
        })
        .min()
        .map(|(_, other)| other)
}
