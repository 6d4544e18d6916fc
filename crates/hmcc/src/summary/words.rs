//! Numbers and sentences as people read them.

/// The width of a line of prose.
const WIDTH: usize = 80;

/// A count with commas between its thousands.
pub fn grouped(count: impl ToString) -> String {
    let mut digits = count.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

/// A count and its noun, which takes an `s` unless there is one.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// `text` after `lead`, broken into lines that fit a terminal and hang under its first word.
pub fn wrapped(lead: &str, text: &str) -> String {
    let (mut lines, mut used) = (lead.to_owned(), lead.len());
    for word in text.split_whitespace() {
        let width = word.chars().count();
        if used > lead.len() {
            let fits = used + 1 + width <= WIDTH;
            lines += &if fits { " ".to_owned() } else { format!("\n{:1$}", "", lead.len()) };
            used = if fits { used + 1 } else { lead.len() };
        }
        lines += word;
        used += width;
    }
    lines
}

/// The first few items, and how many others there are.
pub(crate) fn listed(items: &[String]) -> String {
    const MOST: usize = 3;
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [first @ .., last] if items.len() <= MOST + 1 => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} more", items[..MOST].join(", "), grouped(items.len() - MOST)),
    }
}

/// Chains by their numbers, unless there are none.
pub(crate) fn chains(numbers: impl IntoIterator<Item = usize>) -> Option<String> {
    let numbers: Vec<String> = numbers.into_iter().map(|number| number.to_string()).collect();
    let plural = if numbers.len() > 1 { "s" } else { "" };
    (!numbers.is_empty()).then(|| format!("chain{plural} {}", listed(&numbers)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_grouped() {
        assert_eq!(
            [0, 999, 1000, 123_456, 1_234_567].map(grouped),
            ["0", "999", "1,000", "123,456", "1,234,567"]
        );
    }

    #[test]
    fn lines_hang_under_their_lead() {
        let word = "x".repeat(38);
        assert_eq!(wrapped("- ", &[&*word; 3].join(" ")), format!("- {word} {word}\n  {word}"));
    }
}
