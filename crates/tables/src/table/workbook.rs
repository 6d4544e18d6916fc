//! Excel and OpenDocument workbooks. A sheet becomes delimited text, so that its header is found
//! and its rows are checked as those of a CSV file are.

use std::io::Cursor;

use calamine::{Data, Range, Reader, SheetVisible};

/// The name and the text of each sheet that is visible and has any cells.
pub(crate) fn sheets(bytes: &[u8]) -> Result<Vec<(String, String)>, calamine::Error> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))?;
    let mut sheets = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.visible == SheetVisible::Visible && sheet.typ == calamine::SheetType::WorkSheet {
            let cells = workbook.worksheet_range(&sheet.name)?;
            sheets.extend((!cells.is_empty()).then(|| (sheet.name, text(&cells))));
        }
    }
    Ok(sheets)
}

/// Each line has the number of its row.
fn text(cells: &Range<Data>) -> String {
    let above = "\n".repeat(cells.start().map_or(0, |(row, _)| row as usize));
    let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_writer(above.into_bytes());
    for row in cells.rows() {
        writer.write_record(row.iter().map(cell)).expect("memory takes every write");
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
