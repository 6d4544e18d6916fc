//! What a file of data holds, which its first bytes tell.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::{self, Read};
use std::panic::{self, UnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::{Once, OnceLock};

use hmcc_common::error::Error;
use hmcc_common::error::table::{Result, TableError, quoted};
use hmcc_common::files::decode_table;
use hmcc_common::words::series;

use crate::table::headings::ExpectedNames;
use crate::table::{Table, delimited, parquet, workbook};

/// The name that stands for standard input.
const STANDARD_INPUT: &str = "-";
const WORKBOOKS: [&str; 5] = ["xlsx", "xlsm", "xlsb", "xls", "ods"];

/// A table as it was given. Text is split only when the program's names can show which line is the
/// header, and which sheet is meant.
#[derive(Clone, Debug)]
pub(crate) enum Given {
    Text { name: String, text: String },
    Sheets { name: String, sheets: Vec<(String, String)> },
    Table(Table),
}

/// The file and the sheet in `book.xlsx:Sheet2`.
pub(crate) fn file_and_sheet(path: &Path) -> (PathBuf, Option<&str>) {
    let parts = path.to_str().and_then(|text| text.rsplit_once(':')).filter(|(file, _)| {
        file.rsplit_once('.').is_some_and(|(_, kind)| WORKBOOKS.contains(&&*kind.to_lowercase()))
    });
    parts.map_or((path.to_owned(), None), |(file, sheet)| (file.into(), Some(sheet)))
}

fn bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Two models may be given the same data.
    static INPUT: OnceLock<Vec<u8>> = OnceLock::new();
    let mut bytes = Vec::new();
    if path == Path::new(STANDARD_INPUT) {
        io::stdin().read_to_end(&mut bytes)?;
        bytes = INPUT.get_or_init(|| bytes).clone();
    } else {
        bytes = std::fs::read(path)?;
    }
    if !bytes.starts_with(b"\x1f\x8b") {
        return Ok(bytes);
    }
    // One byte more than a table may have is enough to refuse it.
    let mut plain = Vec::new();
    flate2::read::MultiGzDecoder::new(&bytes[..]).take(1 << 32).read_to_end(&mut plain)?;
    Ok(plain)
}

/// Runs another crate's reader, which may panic at some kinds of damage. Such a panic is not printed.
fn guarded<T, E: ToString>(
    read: impl FnOnce() -> std::result::Result<T, E> + UnwindSafe,
) -> std::result::Result<T, String> {
    thread_local!(static IS_READING: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_READING.get() {
                usual(panic);
            }
        }));
    });
    IS_READING.set(true);
    let result = panic::catch_unwind(|| read().map_err(|why| why.to_string()));
    IS_READING.set(false);
    result.unwrap_or_else(|_| Err("it is damaged".to_owned()))
}

impl Given {
    pub fn read(path: &Path, sheet: Option<&str>) -> std::result::Result<Self, Error> {
        let name = match path == Path::new(STANDARD_INPUT) {
            true => "standard input".to_owned(),
            false => path.to_string_lossy().into_owned(),
        };
        let bytes = bytes(path).map_err(Error::file("read", name.as_ref()))?;
        let unread = |kind: &str, why: String| {
            Error::content(name.as_ref(), format!("this cannot be read as {kind}: {why}"))
        };
        if bytes.starts_with(b"PAR1\x15") || bytes.starts_with(b"PAR1") && bytes.ends_with(b"PAR1")
        {
            let columns = guarded(|| parquet::columns(bytes)).map_err(|why| unread("Parquet", why));
            return Table::new(&name, columns?).map(Self::Table);
        } else if !bytes.starts_with(b"PK\x03\x04") && !bytes.starts_with(workbook::XLS) {
            return Ok(Self::Text { name, text: decode_table(bytes) });
        }
        let mut sheets =
            guarded(|| workbook::sheets(&bytes)).map_err(|why| unread("a workbook", why))?;
        let Some(wanted) = sheet else { return Ok(Self::Sheets { name, sheets }) };
        match sheets.iter().position(|(sheet, _)| sheet == wanted) {
            Some(at) => Ok(Self::Sheets {
                name: format!("{name}:{wanted}"),
                sheets: vec![sheets.remove(at)],
            }),
            None => {
                let problem =
                    format!("it has no sheet {}, only {}", quoted(wanted), names(&sheets));
                Err(Error::content(path, problem))
            }
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Text { name, .. } | Self::Sheets { name, .. } => name,
            Self::Table(table) => &table.name,
        }
    }

    pub fn table(&self, wanted: &ExpectedNames) -> Result<Cow<'_, Table>> {
        let (name, sheets) = match self {
            Self::Table(table) => return Ok(Cow::Borrowed(table)),
            Self::Text { name, text } => {
                return delimited::read(name, text, wanted).map(Cow::Owned);
            }
            Self::Sheets { name, sheets } => (name, sheets),
        };
        let mut useful = sheets
            .iter()
            .filter(|(_, text)| sheets.len() == 1 || delimited::names_array(text, wanted));
        match (useful.next(), useful.next()) {
            (Some((_, text)), None) => delimited::read_sheet(name, text, wanted).map(Cow::Owned),
            _ if sheets.is_empty() => Err(TableError::new(name, "the workbook is empty")),
            _ => Err(TableError::new(name, format!("it has the sheets {}", names(sheets)))
                .hint(format!("choose one, as in {}", quoted(&format!("{name}:{}", sheets[0].0))))),
        }
    }
}

fn names(sheets: &[(String, String)]) -> String {
    series(sheets.iter().map(|(name, _)| quoted(name)), 12)
}
