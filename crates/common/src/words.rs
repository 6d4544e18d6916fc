//! Numbers and sentences as people read them.

use std::fmt;
use std::ops::Range;

use hmcc_compiler::{Program, Span};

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

/// A user's text on one line and with nothing in it that a terminal would obey.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The first `most` items, and how many others there are. A lone other is named too.
pub fn series(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(most.saturating_add(1)).collect();
    let mut last = shown.pop().unwrap_or_default();
    if let more @ 1.. = items.count() {
        last = format!("{} more", grouped(more + 1));
    }
    if shown.is_empty() { last } else { format!("{} and {last}", shown.join(", ")) }
}

/// The [`series`] of the first few items.
pub fn listed(items: &[String]) -> String {
    series(items.iter().cloned(), 3)
}

/// Text as one word of a command that the user may paste into a shell.
pub fn shell_word(text: &str) -> String {
    // Only a NUL cannot be quoted.
    shlex::try_quote(text).map_or_else(|_| plain(text), String::from)
}

/// Chains by their numbers, unless there are none.
pub fn chains(numbers: impl IntoIterator<Item = usize>) -> Option<String> {
    let numbers: Vec<String> = numbers.into_iter().map(|number| number.to_string()).collect();
    let plural = if numbers.len() > 1 { "s" } else { "" };
    (!numbers.is_empty()).then(|| format!("chain{plural} {}", listed(&numbers)))
}

/// A model's name, with where its data came from.
pub fn described(model: &str, data: &[String]) -> String {
    if data.is_empty() { model.to_owned() } else { format!("{model} with {}", data.join(", ")) }
}

/// The line that opens a result.
pub fn model_line(model: &str, data: &[String]) -> String {
    wrapped("Model   ", &described(model, data))
}

/// A CSV column's name as a program spells it: `a.1.2` is `a[1,2]`, and `t:1` is `t.1`.
pub fn spelled(column: &str) -> String {
    let fields = column.split(':').map(|field| match field.split_once('.') {
        Some((stem, indices)) => format!("{stem}[{}]", indices.replace('.', ",")),
        None => field.to_owned(),
    });
    fields.collect::<Vec<_>>().join(".")
}

/// `FILE:LINE`
pub fn file_and_line(program: &Program, span: Span) -> String {
    let (file, line) = program.locate(span);
    format!("{file}:{line}")
}

/// A table with names to the left and numbers to the right, set closer if it is too wide.
pub fn aligned(lines: &[Vec<String>]) -> String {
    let is_narrow = widths(lines).map(|width| width + 2).sum::<usize>() <= WIDTH + 2;
    aligned_with(lines, if is_narrow { "  " } else { " " })
}

/// The same, with `gap` between the columns.
pub fn aligned_with(lines: &[Vec<String>], gap: &str) -> String {
    let widths: Vec<usize> = widths(lines).collect();
    let mut text = String::new();
    for line in lines {
        let numbers =
            line.iter().zip(&widths).skip(1).map(|(cell, &width)| format!("{gap}{cell:>width$}"));
        text += format!("{:1$}{2}", line[0], widths[0], numbers.collect::<String>()).trim_end();
        text += "\n";
    }
    text
}

fn widths(lines: &[Vec<String>]) -> impl Iterator<Item = usize> {
    (0..lines[0].len())
        .map(|at| lines.iter().map(|line| line[at].chars().count()).max().unwrap_or(0))
}

/// `x` rounded to so many significant digits.
pub fn rounded(x: f64, digits: usize) -> f64 {
    format!("{x:.*e}", digits.max(1) - 1).parse().unwrap_or(x)
}

/// `x` to so many significant digits, with an exponent unless it is zero or its size is in `plain`.
pub fn significant(x: f64, digits: usize, plain: Range<f64>) -> String {
    let rounded = rounded(x, digits);
    if x == 0.0 || plain.contains(&x.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

/// Three significant digits.
pub fn rough(x: f64) -> String {
    significant(x, 3, 1e-3..1e6)
}

/// Writes a note. Its first line is wrapped, and an excerpt of the source after it is left as it is.
pub fn write_note(f: &mut fmt::Formatter, lead: &str, note: &str) -> fmt::Result {
    let (sentence, excerpt) = note.split_once('\n').unwrap_or((note, ""));
    writeln!(f, "{}", wrapped(lead, sentence))?;
    excerpt.lines().try_for_each(|line| writeln!(f, "{line}"))
}

/// A table's lines for the elements of each variable. Unless `all` are asked for, a long
/// variable has its first few, and then a line that counts the rest.
pub fn abridged<'a, T: 'a>(
    variables: impl Iterator<Item = &'a [T]>,
    all: bool,
    cells: impl Fn(&T) -> Vec<String>,
) -> Vec<Vec<String>> {
    const SHOWN: usize = 10;
    let mut lines: Vec<Vec<String>> = Vec::new();
    for elements in variables {
        let shown = if all || elements.len() <= SHOWN + 1 { elements.len() } else { SHOWN };
        lines.extend(elements[..shown].iter().map(&cells));
        if shown < elements.len() {
            let mut more = vec![String::new(); lines[0].len()];
            more[0] = format!("... {} more", grouped(elements.len() - shown));
            lines.push(more);
        }
    }
    lines
}

/// Lines of a program by their numbers.
pub fn lines(numbers: &[usize]) -> String {
    let plural = if numbers.len() > 1 { "s" } else { "" };
    format!("line{plural} {}", numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(", "))
}

/// One line of a table.
pub fn cells<const N: usize>(cells: [&str; N]) -> Vec<String> {
    cells.map(String::from).to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_spelled_as_in_a_program() {
        let spelled = ["mu", "a.1.2", "t:1", "t.3:2.1.4"].map(spelled);
        assert_eq!(spelled, ["mu", "a[1,2]", "t.1", "t[3].2[1,4]"]);
    }

    #[test]
    fn thousands_are_grouped() {
        assert_eq!(
            [0, 999, 1000, 123_456, 1_234_567].map(grouped),
            ["0", "999", "1,000", "123,456", "1,234,567"]
        );
    }

    #[test]
    fn a_series_counts_what_it_leaves_out() {
        let series = [0, 1, 2, 3, 4].map(|count| series((1..=count).map(grouped), 2));
        assert_eq!(series, ["", "1", "1 and 2", "1, 2 and 3", "1, 2 and 2 more"]);
    }

    #[test]
    fn lines_hang_under_their_lead() {
        let word = "x".repeat(38);
        assert_eq!(wrapped("- ", &[&*word; 3].join(" ")), format!("- {word} {word}\n  {word}"));
    }
}
