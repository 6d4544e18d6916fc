//! A report must not outlive the draws that it shows.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use super::REPORT;
use super::stored::StoredRun;

/// How each kind of page begins, by which hmcc knows a file of its own.
const OPENINGS: [&str; 2] =
    [r#"<!DOCTYPE html><html data-generator="hmcc""#, r#"<svg data-generator="hmcc""#];

/// Whether a file is a page that hmcc wrote.
pub fn is_own_page(path: &Path) -> io::Result<bool> {
    let mut opening = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut opening)?;
    Ok(OPENINGS.iter().any(|own| opening.starts_with(own.as_bytes())))
}

/// Deletes the pages that `hmcc report` wrote in their usual places, for the run in `folder` and
/// for the array of which it is a job. A page that cannot be deleted is no reason to lose a run.
pub(super) fn remove(folder: &Path) {
    let own_page = |folder: &Path| {
        Some(folder.join(REPORT))
            .filter(|page| page.is_file() && is_own_page(page).unwrap_or(false))
    };
    let is_array =
        |run: StoredRun| run.chains().len() > 1 && run.folders().len() == run.chains().len();
    let parent = folder.join("..");
    let of_array = own_page(&parent).filter(|_| StoredRun::open(&parent).is_ok_and(is_array));
    for page in [own_page(folder), of_array].into_iter().flatten() {
        let _ = fs::remove_file(page);
    }
}
