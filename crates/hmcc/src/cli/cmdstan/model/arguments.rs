//! Reading CmdStan's command line, and stating it again as comments and as JSON.

use std::collections::BTreeMap;
use std::iter::Peekable;

use anyhow::{Result, bail};
use hmcc_common::words::plain;
use serde_json::{Map, Value, json};

use super::grammar::{ARGUMENTS, Kind, Node};

/// The arguments that are in force. Each is known by its group's name and its own, as in `adapt.delta`.
#[derive(Clone)]
pub struct Arguments {
    given: BTreeMap<String, String>,
}

/// An argument or a group that is in force, with its depth in the tree and its key.
type Line = (usize, String, &'static Node);

fn key(group: &str, name: &str) -> String {
    if group.is_empty() { name.to_owned() } else { format!("{group}.{name}") }
}

impl Arguments {
    pub fn parse(words: &[String]) -> Result<Self> {
        let mut this = Self { given: BTreeMap::new() };
        let mut words = words.iter().map(String::as_str).peekable();
        this.parse_group("", ARGUMENTS, &mut words)?;
        if let Some(word) = words.next() {
            bail!("{} is either mistyped or misplaced.", plain(word));
        } else if !this.is_given("method") {
            bail!("A method must be specified!");
        }
        Ok(this)
    }

    /// Takes words for as long as they belong to the group.
    fn parse_group<'a>(
        &mut self,
        group: &str,
        members: &[Node],
        words: &mut Peekable<impl Iterator<Item = &'a str>>,
    ) -> Result<()> {
        while let Some(&word) = words.peek() {
            // The method may be named without `method=`.
            let (name, value) = word.split_once('=').unwrap_or(("method", word));
            let matches = |node: &&Node| match node.kind {
                Kind::Group(_) => node.name == word,
                Kind::Choice(groups) if name == "method" && !word.contains('=') => {
                    node.name == name && groups.iter().any(|group| group.name == word)
                }
                _ => node.name == name,
            };
            let Some(node) = members.iter().find(matches) else { break };
            words.next();
            if !matches!(node.kind, Kind::Group(_)) {
                let value = checked(node, value)?;
                if self
                    .given
                    .insert(key(group, name), value.clone())
                    .is_some_and(|old| old != value)
                {
                    bail!("`{name}` is given twice");
                }
            }
            match node.kind {
                Kind::Group(members) => self.parse_group(node.name, members, words)?,
                Kind::Choice(groups) => {
                    self.parse_group(value, members_of(groups, value), words)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// What is in force, in CmdStan's order. A choice is followed by the group that was chosen.
    fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        self.add_lines(0, "", ARGUMENTS, &mut lines);
        lines
    }

    fn add_lines(
        &self,
        depth: usize,
        group: &str,
        members: &'static [Node],
        lines: &mut Vec<Line>,
    ) {
        for node in members {
            let key = key(group, node.name);
            lines.push((depth, key.clone(), node));
            match node.kind {
                Kind::Group(members) => self.add_lines(depth + 1, node.name, members, lines),
                Kind::Choice(groups) => {
                    let chosen = groups.iter().filter(|group| group.name == self.value(&key, node));
                    chosen.for_each(|one| {
                        self.add_lines(depth + 1, "", std::slice::from_ref(one), lines)
                    });
                }
                _ => {}
            }
        }
    }

    fn value(&self, key: &str, node: &Node) -> &str {
        self.given.get(key).map_or(node.default, String::as_str)
    }

    /// Refuses an argument that hmcc cannot honour.
    pub fn require_honoured(&self) -> Result<()> {
        for (_, key, node) in self.lines() {
            let value = self.value(&key, node);
            let is_same = value == node.default
                || value.parse::<f64>().is_ok_and(|x| Ok(x) == node.default.parse());
            if let Some(why) = node.refusal.filter(|_| !is_same) {
                bail!("hmcc cannot honour {}={value}: {why}", node.name);
            }
        }
        Ok(())
    }

    pub fn is_given(&self, key: &str) -> bool {
        self.given.contains_key(key)
    }

    /// Whether any member of a group is given.
    pub fn is_any_given(&self, group: &str) -> bool {
        self.given.keys().any(|key| key.split_once('.').is_some_and(|(own, _)| own == group))
    }

    /// Gives a top-level argument or a group's member a value, as if the command line had.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        self.given.insert(key.to_owned(), checked(self.node(key), value)?);
        Ok(())
    }

    fn node(&self, key: &str) -> &'static Node {
        let line = self.lines().into_iter().find(|line| line.1 == key);
        line.unwrap_or_else(|| panic!("`{key}` is not in force")).2
    }

    pub fn text(&self, key: &str) -> &str {
        self.value(key, self.node(key))
    }

    pub fn flag(&self, key: &str) -> bool {
        self.text(key) == "true"
    }

    pub fn number(&self, key: &str) -> f64 {
        self.text(key).parse().expect("it was checked")
    }

    pub fn count(&self, key: &str) -> usize {
        self.number(key) as usize
    }

    /// A line for each argument, as CmdStan prints them.
    pub fn listed(&self) -> Vec<String> {
        let line = |(depth, key, node): Line| {
            let lead = format!("{:1$}{2}", "", 2 * depth, node.name);
            let value = self.value(&key, node);
            match node.kind {
                Kind::Group(_) => lead,
                _ if value == node.default => format!("{lead} = {value} (Default)"),
                _ => format!("{lead} = {}", plain(value)),
            }
        };
        self.lines().into_iter().map(line).collect()
    }

    /// The same as an object.
    pub fn json(&self) -> Map<String, Value> {
        self.object(0, &mut self.lines().into_iter().peekable())
    }

    fn object(
        &self,
        depth: usize,
        lines: &mut Peekable<std::vec::IntoIter<Line>>,
    ) -> Map<String, Value> {
        let mut object = Map::new();
        while let Some((_, key, node)) = lines.next_if(|line| line.0 == depth) {
            let (value, mut members) = (self.value(&key, node), self.object(depth + 1, lines));
            let value = match node.kind {
                Kind::Group(_) => members.into(),
                Kind::Choice(_) => {
                    members.insert("value".into(), value.into());
                    members.into()
                }
                Kind::Int(..) => json!(self.number(&key) as i64),
                Kind::Positive(_) | Kind::Probability => json!(self.number(&key)),
                Kind::Flag => json!(self.flag(&key)),
                Kind::Text => json!(value),
            };
            object.insert(node.name.into(), value);
        }
        object
    }
}

fn members_of(groups: &[Node], name: &str) -> &'static [Node] {
    match groups.iter().find(|group| group.name == name).map(|group| &group.kind) {
        Some(Kind::Group(members)) => members,
        _ => &[],
    }
}

/// A value in its usual spelling, if the argument can have it.
fn checked(node: &Node, value: &str) -> Result<String> {
    let number = value.parse::<f64>().unwrap_or(f64::NAN);
    let as_given = |is_valid: bool| is_valid.then(|| value.to_owned());
    let (spelled, valid) = match node.kind {
        Kind::Int(least, most) => {
            let fits = number.fract() == 0.0 && (least as f64..=most as f64).contains(&number);
            (
                fits.then(|| (number as i64).to_string()),
                format!("whole numbers from {least} to {most}"),
            )
        }
        Kind::Positive(limit) => {
            (as_given(number > 0.0 && number < limit), format!("above 0 and below {limit}"))
        }
        Kind::Probability => (as_given((0.0..=1.0).contains(&number)), "from 0 to 1".to_owned()),
        Kind::Flag => {
            let at = ["0", "false", "1", "true"].iter().position(|word| *word == value);
            (at.map(|at| (at >= 2).to_string()), "0, 1, false and true".to_owned())
        }
        Kind::Choice(groups) => {
            let names: Vec<&str> = groups.iter().map(|group| group.name).collect();
            (as_given(names.contains(&value)), names.join(", "))
        }
        Kind::Text | Kind::Group(_) => (as_given(true), String::new()),
    };
    let Some(spelled) = spelled else {
        bail!(
            "{} is not a valid value for \"{}\". The valid values are {valid}.",
            plain(value),
            node.name
        );
    };
    Ok(spelled)
}

/// Every argument of every method, with its default.
pub fn help(depth: usize, members: &[Node]) -> String {
    let line = |node: &Node| {
        let (lead, default) = (format!("{:1$}{2}", "", 2 * depth, node.name), node.default);
        let fixed = if node.refusal.is_some() { " (hmcc takes no other value)" } else { "" };
        match node.kind {
            Kind::Group(members) => format!("{lead}\n{}", help(depth + 1, members)),
            Kind::Choice(groups) => format!("{lead}={default}{fixed}\n{}", help(depth + 1, groups)),
            _ => format!("{lead}={default}{fixed}\n"),
        }
    };
    members.iter().map(line).collect()
}
