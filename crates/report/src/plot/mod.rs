//! SVG figures and the pages that hold them, for the report and the trajectories.
//!
//! All markup comes from maud's `html!`, which escapes every string that it is given. Nothing here
//! uses its way round that, not even for style sheets, and a test keeps it so. Pages have no script.

pub(crate) mod axis;
pub(crate) mod figure;
pub mod page;
pub(crate) mod sample;
#[cfg(test)]
mod tests;

use std::path::Path;

use maud::{Markup, html};

use figure::{Pen, Point};

/// `text`, with its middle left out if it has more than `most` characters.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    let length = text.chars().count();
    if length <= most {
        return text.to_owned();
    }
    let (head, tail) = (most / 2, (most - 1) / 2);
    text.chars().take(head).chain(['…']).chain(text.chars().skip(length - tail)).collect()
}

/// The last part of a path, in at most `most` characters.
pub(crate) fn file_name(path: &str, most: usize) -> String {
    shortened(&Path::new(path).file_name().unwrap_or_default().to_string_lossy(), most)
}

/// A share as a percentage. One that is not zero never reads as zero.
pub(crate) fn percent(share: f64) -> String {
    match 100.0 * share {
        percent if percent >= 9.95 || percent == 0.0 => format!("{percent:.0}%"),
        percent if percent >= 0.05 => format!("{percent:.1}%"),
        _ => "under 0.1%".to_owned(),
    }
}

/// At most `most` of the indices below `count`, evenly spaced, with the first and the last.
pub(crate) fn spaced(count: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    let taken = count.min(most);
    (0..taken).map(move |index| index * (count - 1) / (taken - 1).max(1))
}

/// The shape of a mark in a legend.
#[derive(Clone, Copy)]
pub(crate) enum Swatch {
    Line,
    Block,
    Dot,
    Cross,
    Diamond,
    Arrow,
}

impl Swatch {
    /// The mark, about 18 wide, centred on a pixel.
    pub fn at(self, class: &'static str, [x, y]: Point) -> Markup {
        let mut pen = Pen::default();
        match self {
            Self::Line => pen.line([[x - 9.0, y], [x + 9.0, y]]),
            Self::Block => pen.rectangle([x - 8.0, y - 5.0], [x + 8.0, y + 5.0]),
            Self::Dot => pen.dot([x, y]),
            Self::Cross => pen.cross([x, y]),
            Self::Diamond => pen.diamond([x, y]),
            Self::Arrow => pen.arrow([x - 7.0, y], [x + 7.0, y]),
        }
        pen.path(class)
    }

    /// The mark and its meaning, for a legend in HTML.
    pub fn key(self, class: &'static str, meaning: &str) -> Markup {
        html! {
            span.key {
                svg viewBox="0 0 20 14" aria-hidden="true" { (self.at(class, [10.0, 7.0])) }
                (meaning)
            }
        }
    }
}
