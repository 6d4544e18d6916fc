//! Messages that suggest options. Each front end spells those in its own way.

use std::fmt;
use std::ops::{Deref, Range};

use serde::{Deserialize, Serialize, Serializer};

use crate::words::{plain, shell_word};

/// An option that a message can name. `docs/commands.md` says what each does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs)]
pub enum Setting {
    Box,
    By,
    Chain,
    Chains,
    Columns,
    Decimal,
    Draws,
    DropIncomplete,
    Folds,
    Force,
    Impute,
    Init,
    Jacobian,
    Key,
    Levels,
    MaxDepth,
    Method,
    NewGroups,
    PriorOnly,
    Refits,
    Sampler,
    Seed,
    Set,
    Simulations,
    Starts,
    StepLimit,
    StepSize,
    Steps,
    TargetAccept,
    Thin,
    Threads,
    Warmup,
}

impl Setting {
    /// Its name, with hyphens between the words.
    pub fn name(self) -> String {
        serde_json::to_string(&self).expect("a name is JSON").replace('"', "")
    }

    /// The option with a value, which is a number or a word.
    pub fn to(self, value: &'static str) -> Hint {
        Hint::Value(self, value)
    }

    /// The option with the name of a variable as its value.
    pub fn naming(self, variable: &str) -> Hint {
        Hint::Name(self, plain(variable))
    }

    /// The option with what it gives one variable, such as its columns or its labels.
    pub fn of(self, variable: &str, items: &[impl AsRef<str>]) -> Hint {
        Hint::Entry(self, plain(variable), items.iter().map(|item| plain(item.as_ref())).collect())
    }
}

/// An option as a message suggests it. It displays as the command takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    /// The option alone.
    Bare(Setting),
    /// See [`Setting::to`].
    Value(Setting, &'static str),
    /// See [`Setting::naming`].
    Name(Setting, String),
    /// See [`Setting::of`].
    Entry(Setting, String, Vec<String>),
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bare(setting) => write!(f, "--{}", setting.name()),
            Self::Value(setting, value) => write!(f, "--{} {value}", setting.name()),
            Self::Name(setting, name) => write!(f, "--{} {}", setting.name(), shell_word(name)),
            Self::Entry(setting, variable, items) => {
                let csv_field = |item: &String| match item.contains([',', '"']) {
                    true => format!("\"{}\"", item.replace('"', "\"\"")),
                    false => item.clone(),
                };
                let list: Vec<String> = items.iter().map(csv_field).collect();
                let entry = format!("{variable}={}", list.join(","));
                let is_safe = |c: char| c.is_ascii_alphanumeric() || "=,.:_".contains(c);
                let word = if entry.chars().all(is_safe) { entry } else { shell_word(&entry) };
                write!(f, "--{} {word}", setting.name())
            }
        }
    }
}

/// Text that knows where it suggests options. It reads as a `str`, with the options as the command
/// spells them until it is [respelled](Self::respell). [`message!`](crate::message!) builds one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    text: String,
    /// Not a `Vec`, which would make every error larger.
    hints: Box<[(Range<usize>, Hint)]>,
}

/// Joins text, [`Setting`]s, [`Hint`]s and other messages into a [`Message`].
#[macro_export]
macro_rules! message {
    ($($piece:expr),+ $(,)?) => {{
        let mut message = $crate::message::Message::default();
        $(message.push($piece);)+
        message
    }};
}

impl Message {
    /// Adds to the end.
    pub fn push(&mut self, more: impl Into<Self>) {
        let (more, end) = (more.into(), self.text.len());
        let moved = |(at, hint): (Range<usize>, Hint)| (end + at.start..end + at.end, hint);
        self.hints = self.hints.iter().cloned().chain(more.hints.into_iter().map(moved)).collect();
        self.text += &more.text;
    }

    /// The options that it suggests.
    pub fn hints(&self) -> impl Iterator<Item = &Hint> {
        self.hints.iter().map(|(_, hint)| hint)
    }

    /// Writes each option as `spell` does, and leaves all other text as it is.
    pub fn respell(&mut self, spell: impl Fn(&Hint) -> String) {
        let (old, mut end) = (std::mem::take(self), 0);
        for (at, hint) in old.hints {
            self.push(&old.text[end..at.start]);
            self.push(Self::spelled(spell(&hint), hint));
            end = at.end;
        }
        self.push(&old.text[end..]);
    }

    fn spelled(text: String, hint: Hint) -> Self {
        Self { hints: Box::new([(0..text.len(), hint)]), text }
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { text, hints: Box::default() }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Hint> for Message {
    fn from(hint: Hint) -> Self {
        Self::spelled(hint.to_string(), hint)
    }
}

impl From<Setting> for Message {
    fn from(setting: Setting) -> Self {
        Hint::Bare(setting).into()
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(self)
    }
}

#[test]
fn only_hints_are_respelled() {
    let levels = Setting::Levels.of("size", &["a, b", "é"]);
    let mut message =
        message!["`--draws` is a label; try ", levels, " or ", Setting::MaxDepth, "."];
    assert_eq!(&*message, r#"`--draws` is a label; try --levels 'size="a, b",é' or --max-depth."#);
    for word in ["a longer word than any", "x"] {
        message.respell(|_| word.to_owned());
        assert_eq!(*message, format!("`--draws` is a label; try {word} or {word}."));
    }
}
