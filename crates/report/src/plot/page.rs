//! A finished page, and saving it without harm to other files.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use hmcc_common::access::Access;
use hmcc_common::error::Error;
use hmcc_common::files;
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_runs::folder::reports::is_own_page;
use hmcc_tables::inputs::Inputs;
use maud::{DOCTYPE, Markup, html};

use super::figure::Point;

/// The kind of file that a [`Page`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PageFormat {
    /// A web page.
    #[default]
    Html,
    /// One picture.
    Svg,
}

/// An HTML or SVG document that needs no other file, no script and no network.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    text: String,
    /// Who could read the data that it shows.
    access: Access,
}

impl Page {
    /// `style` is added to the rules that all pages share.
    pub(crate) fn html(title: &str, style: &'static str, body: Markup) -> Self {
        Self::new(html! {
            (DOCTYPE)
            html data-generator="hmcc" lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy"
                        content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                    link rel="icon" href="data:,";
                    title { (title) }
                    style { (include_str!("page.css")) (include_str!("plot.css")) (style) }
                }
                body { main { (body) footer { "Drawn by hmcc " (env!("CARGO_PKG_VERSION")) "." } } }
            }
        })
    }

    pub(crate) fn svg(title: &str, style: &'static str, size: Point, body: Markup) -> Self {
        let [width, height] = size;
        Self::new(html! {
            svg data-generator="hmcc" xmlns="http://www.w3.org/2000/svg" class="plot" role="img"
                width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
                title { (title) }
                style { (include_str!("plot.css")) (style) }
                rect width="100%" height="100%" fill="#fff" {}
                (body)
            }
        })
    }

    /// XML has no way to write most control characters, and a viewer refuses a file that has one.
    fn new(markup: Markup) -> Self {
        let is_barred =
            |c: char| matches!(c, '\u{fffe}' | '\u{ffff}') || c < ' ' && !"\t\n\r".contains(c);
        let text = markup.into_string().replace(is_barred, "\u{fffd}") + "\n";
        Self { text, access: Access::PRIVATE }
    }

    /// The same page, to be saved as readable as the data that it shows.
    pub(crate) fn showing(self, inputs: &Inputs) -> Self {
        Self { access: inputs.access.clone(), ..self }
    }

    /// The document.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Writes the document, whole or not at all. It replaces a page that hmcc wrote, and any other
    /// file only with `force`.
    pub fn save(&self, path: &Path, force: bool) -> Result<(), Error> {
        let folder = path.parent().unwrap_or(path);
        let replace = Self::may_replace(path, force)?;
        let written = fs::create_dir_all(folder).and_then(|()| {
            let mut file = files::temporary_with(path, &self.access)?;
            file.as_file_mut().write_all(self.text.as_bytes())?;
            files::persist(file, path, replace)
        });
        written.map_err(Error::file("write", path))
    }

    /// Whether there is a file at `path` for [`Page::save`] to replace. It is an error if there is
    /// one that must stay, which a caller can learn here before it makes the page.
    pub fn may_replace(path: &Path, force: bool) -> Result<bool, Error> {
        match fs::metadata(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(false),
            Err(cause) => return Err(Error::file("write", path)(cause)),
            Ok(found) if !found.is_file() => {
                return Err(Error::content(
                    path,
                    "this is not a file; give the page a file's name",
                ));
            }
            Ok(_) if force => return Ok(true),
            Ok(_) => {}
        }
        if is_own_page(path).map_err(Error::file("read", path))? {
            return Ok(true);
        }
        let problem = message![
            "this file is not a page that hmcc wrote; choose another name, or replace it \
                with ",
            Setting::Force
        ];
        Err(Error::content(path, problem))
    }
}
