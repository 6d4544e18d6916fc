//! Reading users' text, and writing files that appear whole or not at all.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tempfile::NamedTempFile;

use crate::access::Access;
use crate::error::Error;
use crate::message;
use crate::message::Setting;

/// Text in UTF-8, or in what its byte-order mark names. Other bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A file's text as UTF-8, by the rule of [`decode`], to be read a piece at a time.
pub fn open_text(path: &Path) -> io::Result<impl Read + use<>> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true);
    decoder.build_with_buffer(File::open(path)?, vec![0; 1 << 16])
}

/// The text of a table, which spreadsheets also save in legacy encodings such as Windows-1252.
pub fn decode_table(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|other| decode_legacy(other.as_bytes()).into_owned())
}

fn decode_legacy(bytes: &[u8]) -> Cow<'_, str> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // The detector is slow, and learns nothing from lines of ASCII.
    let sample =
        bytes.split_inclusive(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_ascii());
    sample.take(1000).for_each(|line| _ = detector.feed(line, false));
    detector.feed(b"\n", true);
    // A Western domain makes Windows-1252 the answer wherever it is plausible.
    detector.guess(Some(b"fr"), Utf8Detection::Allow).decode(bytes).0
}

/// A hidden file in the folder of `path`, which is deleted unless it is [`persist`]ed. It is for
/// content that reveals only data with this `access`.
pub fn temporary_with(path: &Path, access: &Access) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    let create = |at: &Path| access.options(folder).create_new(true).open(at);
    tempfile::Builder::new().prefix(".hmcc-").make_in(folder, create)
}

/// Refuses a path that [`persist`] may not take, so that no work is done in vain.
pub fn require_replaceable(path: &Path, replace: bool) -> Result<(), Error> {
    if path.exists() && !path.is_file() {
        Err(Error::content(path, "this is not a plain file"))
    } else if path.exists() && !replace {
        Err(Error::content(
            path,
            message!["the file exists; use ", Setting::Force, " to replace it"],
        ))
    } else {
        Ok(())
    }
}

/// Gives a temporary file its name. One that has taken that name meanwhile stays, unless `replace`.
pub fn persist(file: NamedTempFile, path: &Path, replace: bool) -> io::Result<()> {
    if replace {
        // Otherwise a power cut could leave neither the old content nor the new.
        file.as_file().sync_all()?;
        file.persist(path)?;
    } else {
        file.persist_noclobber(path)?;
    }
    Ok(())
}

/// Forces a folder's files, and their names, to the disk.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        File::options().write(true).open(entry?.path())?.sync_all()?;
    }
    sync_names(folder);
    Ok(())
}

/// Forces a folder's list of names to the disk, on the file systems that can.
pub fn sync_names(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn a_file_that_appears_meanwhile_is_replaced_only_on_request() {
        for (replace, left) in [(false, "theirs"), (true, "ours")] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("draws.csv");
            let file = super::temporary_with(&path, &super::Access::PRIVATE).unwrap();
            fs::write(&file, "ours").unwrap();
            fs::write(&path, "theirs").unwrap();
            assert_eq!(super::persist(file, &path, replace).is_ok(), replace);
            assert_eq!(fs::read_to_string(&path).unwrap(), left);
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        }
    }
}
