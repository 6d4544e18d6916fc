//! Runs the commands that a page of the manual shows.

use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

use crate::harness::{HMCC, Said, Scratch, repository};

/// What each command of a page printed, and the folder in which they all ran.
pub struct Transcript {
    pub scratch: Scratch,
    commands: Vec<(String, Said)>,
}

impl Transcript {
    /// Runs each line of the page's `sh` blocks, in order, in a new folder with a copy of
    /// `examples/`. A line must exit with 0, unless it ends in `# exits with N`. Lines may be joined
    /// by a backslash. A block that is fenced as `shell` or `text` is not run.
    pub fn of(page: &str) -> Self {
        let scratch = Scratch::with("");
        scratch.copy_in("examples", "examples");
        let binaries = scratch.path(".bin");
        fs::create_dir(&binaries).unwrap();
        symlink(HMCC, binaries.join("hmcc")).unwrap();
        let usual = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([binaries].into_iter().chain(env::split_paths(&usual))).unwrap();

        let text = fs::read_to_string(repository(page)).unwrap().replace("\\\n", "");
        let blocks = text.split("\n```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let run = |line: &str| {
            let status = line.rsplit_once("# exits with ").map_or(0, |end| end.1.parse().unwrap());
            println!("$ {line}");
            let mut shell = Command::new("sh");
            shell.args(["-c", line]).env("PATH", &path).current_dir(scratch.path(""));
            (line.to_owned(), Said::new(shell.output().unwrap(), status))
        };
        let commands: Vec<_> = blocks.flat_map(str::lines).map(run).collect();
        assert!(!commands.is_empty(), "{page} shows no command");
        Self { scratch, commands }
    }

    /// What was printed by the one command that contains `part`.
    #[track_caller]
    pub fn said(&self, part: &str) -> &Said {
        let found: Vec<_> = self.commands.iter().filter(|(line, _)| line.contains(part)).collect();
        assert_eq!(found.len(), 1, "commands that contain `{part}`");
        &found[0].1
    }
}
