//! Damaged workbooks, Parquet and gzip. The samples are those of `tests/tables/formats`.

use std::fs;
use std::io::{Cursor, Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use hmcc::{DataSources, Inputs, Source};
use rand::RngExt;
use rand::seq::IndexedRandom;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::data::CELLS;
use crate::fuzz::{Rng, fuzz, ok};
use crate::mutate::{self, pick};
use crate::repository;

const MODEL: &str = "data { int N, J; array[N] int<lower=1, upper=J> county; vector[N] y;
    array[N] int<lower=0, upper=1> seen; }";

fn sample(name: &str) -> Vec<u8> {
    fs::read(repository("tests/tables/formats").join(name)).unwrap()
}

/// A file's first bytes tell its format, so all have one name.
fn fuzz_format(name: &str, damage: impl Fn(&mut Rng) -> Vec<u8>) {
    let (folder, source) = (tempfile::tempdir().unwrap(), Source::new("m.hmc", MODEL).unwrap());
    let path = folder.path().join("table");
    let make = |rng: &mut Rng| (damage(rng), ());
    fuzz(name, &[("read", 0.2), ("bound", 0.1)], make, |input, (), _| {
        fs::write(&path, input).unwrap();
        let mut given = DataSources::default();
        let Some(()) = ok(given.add_file(&path)) else { return 0 };
        1 + usize::from(ok(Inputs::bind(source.clone(), &given)).is_some())
    });
}

/// The name and the text of each file in a zip archive, but for the long one that no reader opens.
fn members(archive: &[u8]) -> Vec<(String, String)> {
    let mut archive = ZipArchive::new(Cursor::new(archive)).unwrap();
    let member = |at| {
        let (mut file, mut text) = (archive.by_index(at).ok()?, String::new());
        file.read_to_string(&mut text).unwrap();
        Some((file.name().unwrap().to_string(), text))
    };
    (0..).map_while(member).filter(|(name, _)| !name.contains("theme")).collect()
}

/// Replaces a value, or drops, repeats or moves a tag.
fn edit_xml(text: &mut String, rng: &mut Rng) {
    #[rustfmt::skip]
    const VALUES: &[&str] = &[
        "A1", "B0", "A1:XFD1048576", "XFD2", "C99999", "ZZ9999", "XFD1048576", "s", "b", "e", "d", "n", "str", "float", "date",
        "time", "boolean", "hidden", "rId9", "4294967295", "&amp;", "&#0;", "&a;", "#DIV/0!", "PT1H",
    ];
    if rng.random_ratio(1, 4) {
        *text = text.replace('<', "\n<");
        mutate::lines(text, rng, |_| true);
        return *text = text.replace("\n<", "<");
    }
    let mut values = mutate::runs(text, |byte| !b"\"<>".contains(&byte));
    values.retain(|at| text[..at.start].ends_with('>') || text[..at.start].ends_with("=\""));
    if let Some(at) = values.choose(rng) {
        let all = if rng.random_bool(0.5) { VALUES } else { CELLS };
        text.replace_range(at.clone(), pick(all, rng));
    }
}

/// Damage to an archive fails its checksums, so most edits are to the XML inside.
#[test]
fn zipped_workbooks() {
    let samples = ["notes_first.xlsx", "table.ods"].map(|name| members(&sample(name)));
    fuzz_format("xlsx and ods", |rng| {
        let mut members = samples.choose(rng).unwrap().clone();
        let has_cells = |name: &str| name.contains("sheet2") || name == "content.xml";
        let sheet = members.iter().position(|(name, _)| has_cells(name)).unwrap();
        let at = if rng.random_bool(0.7) { sheet } else { rng.random_range(0..members.len()) };
        (0..rng.random_range(1..=2)).for_each(|_| edit_xml(&mut members[at].1, rng));
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in members {
            let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
            archive.start_file(name, stored).unwrap();
            archive.write_all(text.as_bytes()).unwrap();
        }
        mutate::sometimes_bytes(archive.finish().unwrap().into_inner(), rng)
    });
}

#[test]
fn xls() {
    let sample = sample("table.xls");
    fuzz_format("xls", |rng| mutate::binary(&sample, rng));
}

#[test]
fn parquet() {
    let samples = ["snappy.parquet", "zstd.parquet"].map(sample);
    fuzz_format("Parquet", |rng| mutate::binary(samples.choose(rng).unwrap(), rng));
}

/// The damage is to the text or to the stream, which may have several members.
#[test]
fn gzip() {
    fuzz_format("gzip", |rng| {
        let mut text = "county,y,seen\nÅre,1.5,TRUE\nAitkin,-987,FALSE\n".to_owned();
        mutate::cells(&mut text, CELLS, rng);
        let mut stream = Vec::new();
        for part in text.as_bytes().chunks(rng.random_range(20..100)) {
            let mut member = GzEncoder::new(&mut stream, Compression::fast());
            member.write_all(part).unwrap();
        }
        if rng.random_bool(0.5) { mutate::binary(&stream, rng) } else { stream }
    });
}
