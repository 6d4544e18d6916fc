//! Writes data as strict JSON, in Stan's format.

use std::io::{Result, Write};

use hmcc_autodiff::Real;

use super::tree::{Json, float};

const LIST: [&str; 3] = ["[", ",", "]"];

/// One variable on each line.
pub fn document<'a, 'b>(
    members: impl Iterator<Item = (&'a str, &'b Json)>,
    out: &mut impl Write,
) -> Result<()> {
    sequence(members, ["{\n  ", ",\n  ", "\n}\n"], out, member)
}

fn sequence<T, W: Write>(
    items: impl IntoIterator<Item = T>,
    [open, separator, close]: [&str; 3],
    out: &mut W,
    write: impl Fn(T, &mut W) -> Result<()>,
) -> Result<()> {
    out.write_all(open.as_bytes())?;
    for (position, item) in items.into_iter().enumerate() {
        if position > 0 {
            out.write_all(separator.as_bytes())?;
        }
        write(item, out)?;
    }
    out.write_all(close.as_bytes())
}

fn member((name, json): (&str, &Json), out: &mut impl Write) -> Result<()> {
    serde_json::to_writer(&mut *out, name)?;
    out.write_all(b": ")?;
    value(json, out)
}

fn value<W: Write>(json: &Json, out: &mut W) -> Result<()> {
    match json {
        Json::Number(x) => number(x, out),
        Json::Numbers(numbers) => sequence(numbers.iter(), LIST, out, number),
        Json::Rows(rows) => {
            sequence(rows.row_iter(), LIST, out, |row, out| sequence(row, LIST, out, number))
        }
        Json::List(items) => sequence(items, LIST, out, value),
        Json::Object(members) => {
            let members = members.iter().map(|(name, json)| (name.as_str(), json));
            sequence(members, ["{", ", ", "}"], out, member)
        }
        Json::Text(text) => Ok(serde_json::to_writer(out, text)?),
        Json::Word(word) => out.write_all(word.as_bytes()),
    }
}

fn number(x: &Real, out: &mut impl Write) -> Result<()> {
    let x = float(*x);
    match x {
        f64::INFINITY => out.write_all(br#""Inf""#),
        f64::NEG_INFINITY => out.write_all(br#""-Inf""#),
        _ if x.is_nan() => out.write_all(br#""NaN""#),
        // Stan takes an int only without a decimal point.
        _ if f64::from(x as i32).to_bits() == x.to_bits() => {
            Ok(serde_json::to_writer(out, &(x as i32))?)
        }
        _ => Ok(serde_json::to_writer(out, &x)?),
    }
}
