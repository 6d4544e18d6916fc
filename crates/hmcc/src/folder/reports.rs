//! A report must not outlive the draws that it shows.

use std::fs;
use std::path::Path;

use super::{REPORT, StoredRun};
use crate::Page;

/// Deletes the pages that `hmcc report` wrote in their usual places, for the run in `folder` and
/// for the array of which it is a job. A page that cannot be deleted is no reason to lose a run.
pub(super) fn remove(folder: &Path) {
    let own_page = |folder: &Path| {
        Some(folder.join(REPORT)).filter(|page| Page::may_replace(page, false).unwrap_or(false))
    };
    let is_array =
        |run: StoredRun| run.chains().len() > 1 && run.folders().len() == run.chains().len();
    let parent = folder.join("..");
    let of_array = own_page(&parent).filter(|_| StoredRun::open(&parent).is_ok_and(is_array));
    for page in [own_page(folder), of_array].into_iter().flatten() {
        let _ = fs::remove_file(page);
    }
}
