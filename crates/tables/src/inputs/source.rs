//! A program, read from its files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use hmcc_common::error::Error;
use hmcc_common::files::decode;
use hmcc_compiler::{Limits, Program, Resolver, SourceFile};
use serde::{Deserialize, Serialize};

use super::memory::default_limits;

/// More of a source file is never read. The parser's own limit is lower, and has a message.
const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// A checked program, which remembers what each `#include` found.
#[derive(Clone, Debug)]
pub struct Source {
    program: Program,
    entries: Vec<SourceEntry>,
    step_limit: Option<NonZeroU64>,
}

/// One file of a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceEntry {
    /// Its name in messages.
    pub name: String,
    /// For each name after `#include` in it, the index of the file that was found.
    pub includes: BTreeMap<String, usize>,
}

impl Source {
    /// Checks a program that has no `#include`. `name` stands for its file in messages.
    pub fn new(name: &str, text: &str) -> Result<Self, Error> {
        Self::with_includes(name, text, &mut |_, _| {
            Err("this program has no folder to look in".to_owned())
        })
    }

    /// Checks a program, asking `resolver` for each file that it includes.
    pub fn with_includes(name: &str, text: &str, resolver: &mut Resolver) -> Result<Self, Error> {
        Self::with_limits(name, text, resolver, default_limits())
    }

    /// Reads and checks a program. An included file is sought in the model's folder, and then
    /// beside the file that includes it.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::read_as(path, &path.to_string_lossy(), &[])
    }

    /// The same under another `name` in messages, with `folders` in which included files are sought first.
    pub fn read_as(path: &Path, name: &str, folders: &[PathBuf]) -> Result<Self, Error> {
        Self::with_includes(name, &read_source(path)?, &mut |name, includer| {
            let name = name.trim_start_matches('/');
            let near = [path.with_file_name(name), Path::new(includer).with_file_name(name)];
            let mut places = folders.iter().map(|folder| folder.join(name)).chain(near.clone());
            let found = places.find(|place| place.exists()).unwrap_or_else(|| near[0].clone());
            let text = read_source(&found).map_err(|why| why.to_string())?;
            Ok(SourceFile::new(found.to_string_lossy(), &text))
        })
    }

    /// Checks a stored program again, given the text of each entry.
    pub fn restore(entries: &[SourceEntry], texts: &[String]) -> Result<Self, Error> {
        Self::with_includes(&entries[0].name, &texts[0], &mut |name, includer| {
            let includer = entries.iter().find(|entry| entry.name == includer);
            let index = includer.and_then(|entry| entry.includes.get(name));
            let index =
                *index.filter(|&&index| index < entries.len()).ok_or("the run did not store it")?;
            Ok(SourceFile::new(&entries[index].name, &texts[index]))
        })
    }

    /// Like [`Source::with_includes`], with other limits. All that is done with it keeps to them.
    pub fn with_limits(
        name: &str,
        text: &str,
        find: &mut Resolver,
        limits: Limits,
    ) -> Result<Self, Error> {
        let mut links = Vec::new();
        let mut resolver = |name: &str, includer: &str| {
            find(name, includer)
                .inspect(|file| links.push([includer, name, &file.name].map(String::from)))
        };
        let program = Program::with_limits(name, text, &mut resolver, limits)?;
        let index = |name: &str| program.files().iter().position(|file| file.name == name);
        let entry = |file: &SourceFile| {
            let own = links.iter().filter(|[includer, ..]| *includer == file.name);
            let includes = own.filter_map(|[_, name, found]| Some((name.clone(), index(found)?)));
            SourceEntry { name: file.name.clone(), includes: includes.collect() }
        };
        Ok(Self { entries: program.files().iter().map(entry).collect(), program, step_limit: None })
    }

    /// The same program with more statements at the end of its generated quantities. They are an
    /// included file of this `name`, so that every line keeps its number.
    pub fn with_generated(&self, name: &str, statements: &str) -> Result<Self, Error> {
        const INCLUDE: &str = "\n#include \"generated__\"\n";
        const MARKER: &str = "marker_of_the_block";
        let (main, mut entries) = (&self.program.files()[0].text, self.entries.clone());
        entries[0].includes.insert("generated__".to_owned(), self.entries.len());
        entries.push(SourceEntry { name: name.to_owned(), includes: BTreeMap::new() });
        let restore = |main: &str, statements: &str| {
            let included = self.program.files()[1..].iter().map(|file| &*file.text);
            let texts = [main].into_iter().chain(included).chain([statements]).map(String::from);
            Self::restore(&entries, &Vec::from_iter(texts))
        };
        // The block is new, or ends at the last brace that is in no comment.
        let inside =
            main.rmatch_indices('}').map(|(at, _)| [&main[..at], INCLUDE, &main[at..]].concat());
        let mut places =
            [format!("{main}\ngenerated quantities {{{INCLUDE}}}")].into_iter().chain(inside);
        let has_marker = |one: Self| one.program.declared().any(|one| one.name == MARKER);
        let place =
            places.find(|main| restore(main, &format!("int {MARKER};")).is_ok_and(has_marker));
        let lost = || Error::setting("the generated quantities must end in the model's own file");
        Ok(restore(&place.ok_or_else(lost)?, statements)?.with_step_limit(self.step_limit))
    }

    /// Sets the [limit on steps](Limits::with_steps), if one is given. A stored run remembers it.
    pub fn with_step_limit(self, steps: Option<NonZeroU64>) -> Self {
        let Some(limit) = steps else { return self };
        Self { program: self.program.with_step_limit(limit.get()), step_limit: steps, ..self }
    }

    /// The limit on steps, if one was [set](Self::with_step_limit).
    pub fn step_limit(&self) -> Option<NonZeroU64> {
        self.step_limit
    }

    /// The program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Its files, with the main one first.
    pub fn entries(&self) -> &[SourceEntry] {
        &self.entries
    }
}

/// Bytes that are not text do no harm in a comment, and are a syntax error elsewhere.
fn read_source(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes));
    read.map_err(Error::file("read", path))?;
    Ok(decode(&bytes).into_owned())
}
