//! Makes `docs/functions.md` from the library's entries.

use super::{Builtin, LIBRARY};

const INTRODUCTION: &str = "\
# Functions

Every built-in function and distribution. [The language](language.md) explains how to use them.
This page is generated from the library: `HMCC_UPDATE_DOCS=1 cargo test --workspace --test language reference`.

A distribution's `NAME_lpdf` or `NAME_lpmf` can also be written `y ~ NAME(...)`, or with `_lupdf` or
`_lupmf`. Its `_cdf` is the probability of a value up to the outcome, `_lcdf` the log of that, `_lccdf` the
log of the rest, and `_rng` a random draw.

## How to read a signature

An int is accepted wherever a real is. `data` marks an argument that no parameter may affect.

| written | stands for |
| --- | --- |
| `vector\\|matrix` | either type |
| `reals` | a `real`, `vector`, `row_vector` or `array[] real`. Containers must have one size, and a scalar is repeated |
| `ints` | an `int` or `array[] int`, likewise |
| `vectors` | a `vector` or `row_vector`, or an array of them |
| `array[...] X` | `X`, or an array of it with any number of dimensions |
| `T`, `T:vector\\|matrix` | any type, or one of those listed; the same at each mention |
| `each`, `each_int` | a number or a container of numbers, or of ints. The function applies element by element |
| `draws`, `int_draws`, `vector_draws` | one draw, or an array of them if an argument holds several values |
| `function`, `...` | the name of one of the program's functions, and further arguments for it |
";

fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&c| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_'));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

fn row(entry: &Builtin) -> String {
    let overloads: Vec<_> = entry
        .overloads()
        .iter()
        .map(|overload| format!("`{}`", overload.spelled(&entry.name)))
        .collect();
    let cells = [overloads.join("<br>"), entry.doc.clone()].map(|cell| cell.replace('|', "\\|"));
    format!("| {} |\n", cells.join(" | "))
}

/// The manual's page on every built-in function and distribution, in Markdown.
pub fn function_reference() -> String {
    let mut sections: Vec<&str> = Vec::new();
    for entry in LIBRARY.entries() {
        if !sections.contains(&entry.section) {
            sections.push(entry.section);
        }
    }
    let mut page = format!("{INTRODUCTION}\n## Contents\n\n");
    page.extend(sections.iter().map(|section| format!("- [{section}](#{})\n", anchor(section))));
    for section in sections {
        page += &format!("\n## {section}\n\n| function | meaning |\n| --- | --- |\n");
        page.extend(LIBRARY.entries().iter().filter(|entry| entry.section == section).map(row));
    }
    page
}
