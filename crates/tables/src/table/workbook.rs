//! Excel and OpenDocument workbooks. A sheet becomes delimited text, so that its header is found
//! and its rows are checked as those of a CSV file are.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;

use calamine::{
    Cell, Data, DataRef, Error, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, XlsOptions,
};

/// How an `.xls` file starts. The other formats are zip archives.
pub(crate) const XLS: &[u8] = b"\xd0\xcf\x11\xe0";

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;
/// The text of each cell that is not empty, by row and column. The rectangle around them can be vast,
/// since one stray cell may lie a million rows away.
type Cells = BTreeMap<(u32, u32), String>;

/// The name and the text of each sheet that is visible and has any cells.
pub(crate) fn sheets(bytes: &[u8]) -> Result<Vec<(String, String)>, Error> {
    let (mut workbook, mut sheets) = (open(bytes)?, Vec::new());
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet {
            let cells = cells(&mut workbook, &sheet.name)?;
            sheets.extend((!cells.is_empty()).then(|| (sheet.name, text(&cells))));
        }
    }
    Ok(sheets)
}

fn open(bytes: &[u8]) -> Result<Workbook<'_>, Error> {
    if !bytes.starts_with(XLS) {
        return calamine::open_workbook_auto_from_rs(Cursor::new(bytes));
    }
    // This reader fills every rectangle at once. In the file, a cell that is not empty takes several bytes.
    let mut options = XlsOptions::default();
    options.max_cells = bytes.len() + (1 << 20);
    match Xls::new_with_options(Cursor::new(bytes), options) {
        Err(XlsError::CellLimitExceeded { .. }) => Err(Error::Msg(
            "a sheet has cells far outside its table; delete them, or save it as .xlsx",
        )),
        opened => Ok(Sheets::Xls(opened?)),
    }
}

fn cells(workbook: &mut Workbook, sheet: &str) -> Result<Cells, Error> {
    let entry = |one: Cell<DataRef>| match one.get_value() {
        DataRef::Empty => None,
        value => Some((one.get_position(), cell(&value.clone().into()))),
    };
    let mut cells = Cells::new();
    match workbook {
        Sheets::Xlsx(book) => {
            let mut reader = book.worksheet_cells_reader(sheet)?;
            while let Some(one) = reader.next_cell()? {
                cells.extend(entry(one));
            }
        }
        Sheets::Xlsb(book) => {
            let mut reader = book.worksheet_cells_reader(sheet)?;
            while let Some(one) = reader.next_cell()? {
                cells.extend(entry(one));
            }
        }
        Sheets::Xls(_) | Sheets::Ods(_) => {
            let range = workbook.worksheet_range(sheet)?;
            let top = range.start().unwrap_or_default().0;
            let entry = |(row, column, value)| ((top + row as u32, column as u32), cell(value));
            cells.extend(range.used_cells().map(entry));
        }
    }
    Ok(cells)
}

/// Each line has the number of its row. Columns without any cell are left out.
fn text(cells: &Cells) -> String {
    let columns = BTreeSet::from_iter(cells.keys().map(|&(_, column)| column));
    let [first, last] =
        [cells.keys().next(), cells.keys().next_back()].map(|at| at.map_or(0, |at| at.0));
    let above = "\n".repeat(first as usize).into_bytes();
    let mut writer = csv::WriterBuilder::new().delimiter(b'\t').flexible(true).from_writer(above);
    let mut cells = cells.iter().peekable();
    for row in first..=last {
        // Two empty cells make an empty row, and one alone a missing value.
        let width = if cells.peek().is_some_and(|(at, _)| at.0 == row) { columns.len() } else { 2 };
        let cell = |&column| cells.next_if(|(at, _)| **at == (row, column)).map_or("", |one| one.1);
        writer
            .write_record(columns.iter().take(width).map(cell))
            .expect("memory takes every write");
    }
    String::from_utf8(writer.into_inner().expect("memory takes every write")).expect("it is text")
}

fn cell(cell: &Data) -> String {
    match cell {
        Data::Float(x) => match x.to_string() {
            // A fourth decimal shows that `1.234` is not over a thousand.
            text if text.split_once('.').is_some_and(|(_, rest)| rest.len() == 3) => text + "0",
            text => text,
        },
        Data::Bool(truth) => truth.to_string().to_uppercase(),
        // A date must not pass for the count of days that it is stored as.
        Data::DateTime(time) => match time.to_ymd_hms_milli() {
            _ if time.is_duration() => format!("{} days", time.as_f64()),
            (year, month, day, 0, 0, 0, 0) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        Data::Error(_) => "#N/A".to_owned(),
        other => other.to_string().replace(char::is_control, " "),
    }
}

#[test]
fn rows_keep_their_numbers_and_empty_columns_go() {
    let text = |cells: &[(u32, u32, &str)]| {
        text(&cells.iter().map(|&(row, column, cell)| ((row, column), cell.to_owned())).collect())
    };
    let stray = [(1, 2, "x"), (1, 3, "y"), (2, 3, "7"), (4, 16_383, "note")];
    assert_eq!(text(&stray), "\nx\ty\t\n\t7\t\n\t\n\t\tnote\n");
    assert_eq!(text(&[(0, 5, "y"), (2, 5, "7")]), "y\n\"\"\n7\n");
}
