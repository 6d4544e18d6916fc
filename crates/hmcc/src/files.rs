//! Reading users' text, and writing files that appear whole or not at all.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

/// Text in UTF-8, or in what its byte-order mark names. Other bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A hidden file in the folder of `path`, which is deleted unless it is [`persist`]ed.
pub fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    // A file made in the usual way has the usual permissions, unlike a temporary one.
    let folder = path.parent().unwrap_or(path);
    tempfile::Builder::new().prefix(".hmcc-").make_in(folder, |at| File::create_new(at))
}

/// Gives a temporary file its name. One that has taken that name meanwhile stays, unless `replace`.
pub fn persist(file: NamedTempFile, path: &Path, replace: bool) -> io::Result<()> {
    if replace { file.persist(path) } else { file.persist_noclobber(path) }?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn a_file_that_appears_meanwhile_is_replaced_only_on_request() {
        for (replace, left) in [(false, "theirs"), (true, "ours")] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("draws.csv");
            let file = super::temporary_beside(&path).unwrap();
            fs::write(&file, "ours").unwrap();
            fs::write(&path, "theirs").unwrap();
            assert_eq!(super::persist(file, &path, replace).is_ok(), replace);
            assert_eq!(fs::read_to_string(&path).unwrap(), left);
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        }
    }
}
