//! Files that appear whole or not at all, in a folder that others may be writing in.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

/// A hidden file in the folder of `path`, which is deleted unless it is published.
pub fn beside(path: &Path) -> io::Result<NamedTempFile> {
    // A file made in the usual way has the usual permissions, unlike a temporary one.
    let folder = path.parent().unwrap_or(path);
    tempfile::Builder::new().prefix(".hmcc-").make_in(folder, |at| File::create_new(at))
}

/// Gives a draft its name. A file that has taken that name meanwhile stays, unless `replace`.
pub fn publish(draft: NamedTempFile, path: &Path, replace: bool) -> io::Result<()> {
    if replace { draft.persist(path) } else { draft.persist_noclobber(path) }?;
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
            let draft = super::beside(&path).unwrap();
            fs::write(&draft, "ours").unwrap();
            fs::write(&path, "theirs").unwrap();
            assert_eq!(super::publish(draft, &path, replace).is_ok(), replace);
            assert_eq!(fs::read_to_string(&path).unwrap(), left);
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        }
    }
}
