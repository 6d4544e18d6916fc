//! Who may read the files that hold or reveal a user's data.
//!
//! Such a file gets the usual permissions only if anyone who can reach it could also read all the
//! data. Otherwise only its owner can read it. On systems other than Unix, files inherit their
//! folder's permissions.

use std::fs::{self, File, OpenOptions};
use std::path::{Path, PathBuf};

/// What protects the original data. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    private: bool,
    /// The folders around the data that not everyone may enter.
    closed_folders: Vec<PathBuf>,
}

impl Access {
    /// For data that came from no file, whose readers are unknown.
    pub const PRIVATE: Self = Self { private: true, closed_folders: Vec::new() };

    /// What protects this file. A pipe or a terminal is private.
    pub fn of(path: &Path) -> Self {
        const READ: u32 = 0o044;
        const ENTER: u32 = 0o011;
        match path.canonicalize() {
            Ok(path) if path.is_file() && grants(&path, READ) => {
                let closed = path.ancestors().skip(1).filter(|folder| !grants(folder, ENTER));
                Self { private: false, closed_folders: closed.map(Path::to_owned).collect() }
            }
            _ => Self::PRIVATE,
        }
    }

    /// Adds the protection of more data.
    pub fn restrict(&mut self, other: Self) {
        self.private |= other.private;
        self.closed_folders.extend(other.closed_folders);
    }

    /// Options for writing a file in `folder`, which give a new one its permissions.
    pub fn options(&self, folder: &Path) -> OpenOptions {
        let folder = Path::new(".").join(folder).canonicalize().unwrap_or_default();
        #[cfg_attr(not(unix), expect(unused_variables))]
        let is_shared =
            !self.private && self.closed_folders.iter().all(|closed| folder.starts_with(closed));
        let mut options = File::options();
        options.write(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if is_shared { 0o666 } else { 0o600 },
        );
        options
    }
}

/// Whether a file's group and all other users have these permissions.
#[cfg(unix)]
fn grants(path: &Path, bits: u32) -> bool {
    use std::os::unix::fs::PermissionsExt;
    fs::metadata(path).is_ok_and(|found| found.permissions().mode() & bits == bits)
}

#[cfg(not(unix))]
fn grants(path: &Path, _: u32) -> bool {
    fs::metadata(path).is_ok()
}
