//! Ways to damage a sample.

use std::ops::Range;

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use crate::fuzz::Rng;

pub fn pick<'a, T: ?Sized>(all: &[&'a T], rng: &mut Rng) -> &'a T {
    all.choose(rng).unwrap()
}

/// One edit that knows nothing of the format.
pub fn bytes(input: &mut Vec<u8>, rng: &mut Rng) {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "\0", "\n", "\r", "\"", "\\", "é", "\u{feff}", "\u{2028}", "𝛼", "(", ")", "[", "]", "{", "}", ",", ";", "#",
        "/*", "//", "-", ".", "e", "9", " ", "\t", ":", "<", "=", "'", "#include a\n", "\\u12", "\u{1b}[2J",
    ];
    let at = rng.random_range(0..=input.len());
    let range = at..input.len().min(at + (1 << rng.random_range(0..6)));
    match rng.random_range(0..16) {
        0 => input.truncate(at),
        1..4 => drop(input.drain(range)),
        4..7 => {
            input.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << rng.random_range(0..8))
        }
        7..9 => {
            let (copy, to) = (input[range].to_vec(), rng.random_range(0..=input.len()));
            input.splice(to..to, copy);
        }
        9 => drop(
            input.splice(at..at, pick(PIECES, rng).repeat(1 << rng.random_range(1..10)).bytes()),
        ),
        _ => drop(input.splice(at..at, pick(PIECES, rng).bytes())),
    }
}

/// A damaged copy of a binary file. Most edits keep its length, since it holds offsets.
pub fn binary(sample: &[u8], rng: &mut Rng) -> Vec<u8> {
    const PIECES: &[&[u8]] =
        &[&[0], &[1], &[0x7f], &[0xff], &[0xff, 0xff], &[0xff, 0xff, 0xff, 0x7f], &[0; 4]];
    let mut input = sample.to_vec();
    for _ in 0..rng.random_range(1..=3) {
        let rest = &mut input[rng.random_range(0..sample.len())..];
        match rng.random_bool(0.5) {
            true => rest[0] ^= 1 << rng.random_range(0..8),
            false => rest.iter_mut().zip(pick(PIECES, rng)).for_each(|(old, new)| *old = *new),
        }
    }
    sometimes_bytes(input, rng)
}

/// Where the longest runs of such bytes are.
pub fn runs(text: &str, belongs: impl Fn(u8) -> bool) -> Vec<Range<usize>> {
    let mut end = 0;
    let chunks = text.as_bytes().chunk_by(|&a, &b| belongs(a) == belongs(b));
    let range = |chunk: &[u8]| {
        end += chunk.len();
        belongs(chunk[0]).then_some(end - chunk.len()..end)
    };
    chunks.filter_map(range).collect()
}

/// Drops, repeats or moves a line, among those that `may` be.
pub fn lines(text: &mut String, rng: &mut Rng, may: impl Fn(&str) -> bool) {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let places: Vec<usize> = (0..lines.len()).filter(|&at| may(lines[at])).collect();
    let (Some(&a), Some(&b)) = (places.choose(rng), places.choose(rng)) else { return };
    match rng.random_range(0..3) {
        0 => drop(lines.remove(a)),
        1 => lines.insert(b, lines[a]),
        _ => lines.swap(a, b),
    }
    *text = lines.concat();
}

/// Replaces a cell of delimited text by one of `cells` or by another cell, or edits a line.
pub fn cells(text: &mut String, cells: &[&str], rng: &mut Rng) {
    let all = runs(text, |byte| !b",;\t=\n".contains(&byte));
    match (all.choose(rng), all.choose(rng), rng.random_range(0..4)) {
        (Some(at), _, 0 | 1) => text.replace_range(at.clone(), pick(cells, rng)),
        (Some(at), Some(other), 2) => {
            let other = text[other.clone()].to_owned();
            text.replace_range(at.clone(), &other);
        }
        _ => lines(text, rng, |_| true),
    }
}

/// Changes one part of a document, mostly to a value of the same kind.
pub fn json(value: &mut Value, rng: &mut Rng) {
    let other = |rng: &mut Rng| {
        let all = [
            json!(null),
            json!(true),
            json!([]),
            json!({}),
            json!(1),
            json!("NaN"),
            json!([[]]),
            json!([0.5]),
            json!(-1),
            json!(1e308),
        ];
        all.choose(rng).unwrap().clone()
    };
    let (descends, edit) = (rng.random_bool(0.85), rng.random_range(0..8));
    match value {
        Value::Array(items) if !items.is_empty() && (descends || edit > 0) => {
            let at = rng.random_range(0..items.len());
            match edit {
                _ if descends => json(&mut items[at], rng),
                1..4 => drop(items.remove(at)),
                4 => items.clear(),
                _ => items.push(items[at].clone()),
            }
        }
        Value::Object(members) if !members.is_empty() && (descends || edit > 0) => {
            let key = members.keys().nth(rng.random_range(0..members.len())).unwrap().clone();
            match edit {
                1..4 if !descends => drop(members.remove(&key)),
                _ => json(&mut members[&key], rng),
            }
        }
        Value::Number(number) if edit > 0 && number.is_f64() => {
            *value = json!([0.0, -1.0, 5e-324, 1e308, -1e308, 0.5, 1e-300, 1.0].choose(rng));
        }
        Value::Number(_) | Value::Null if edit > 0 => {
            *value = json!(
                [0, 1, 2, 3, 7, 1000, (1 << 31) - 1, (1 << 32) - 1, 1 << 53, u64::MAX].choose(rng)
            );
        }
        Value::String(_) if edit > 0 => {
            let words = [
                "",
                "x",
                "lp__",
                "é.1:",
                "../up",
                "dense",
                "hmc",
                "parameters",
                "\u{1b}[2J\n",
                "a.99999999999999999999",
            ];
            *value = json!(pick(&words, rng));
        }
        Value::Bool(truth) if edit > 0 => *truth ^= true,
        _ => *value = other(rng),
    }
}

/// A damaged copy of a document. Most are still JSON.
pub fn document(sample: &Value, rng: &mut Rng) -> Vec<u8> {
    let mut value = sample.clone();
    (0..rng.random_range(1..=2)).for_each(|_| json(&mut value, rng));
    sometimes_bytes(value.to_string(), rng)
}

/// Damages the bytes of one input in eight.
pub fn sometimes_bytes(input: impl Into<Vec<u8>>, rng: &mut Rng) -> Vec<u8> {
    let mut input = input.into();
    if rng.random_ratio(1, 8) {
        (0..rng.random_range(1..=3)).for_each(|_| bytes(&mut input, rng));
    }
    input
}
