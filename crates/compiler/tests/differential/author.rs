//! Writes a random well-typed program by filling the holes of the grammar's rules.

use std::collections::BTreeSet;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::data::{Dataset, VARIABLES};
use crate::grammar::*;

/// A program with its data. It can declare any variable, and does so for those that it mentions.
#[derive(Clone)]
pub struct Case {
    /// The statements of `model`. Any of them can be left out.
    pub statements: Vec<String>,
    /// Each variable's or function's block, name and definition. One uses only those before it.
    definitions: Vec<(&'static str, &'static str, String)>,
    data: Value,
}

impl Case {
    pub fn new(seed: u64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let reckless = rng.random_bool(0.25);
        let data = Dataset::draw(&mut rng, reckless);
        let mut author =
            Author { rng, reckless, block: Block::Functions, indexes: Vec::new(), names: 0 };
        let mut definitions = Vec::new();
        for (name, rule) in FUNCTIONS {
            definitions.push(("functions", *name, author.fill(rule, '1', 2)));
        }
        definitions
            .extend(VARIABLES.iter().map(|(name, ty)| ("data", *name, format!("{ty} {name};"))));
        for (name, types) in PARAMETERS {
            definitions.push(("parameters", name, format!("{} {name};", author.pick(types))));
        }
        author.block = Block::Declarations;
        for (name, rules) in TRANSFORMED {
            definitions.push(("transformed parameters", name, author.expand(rules, '1', 2)));
        }
        definitions.extend(
            LOCALS.iter().map(|(name, rule, _)| ("model", *name, author.fill(rule, '1', 2))),
        );
        author.block = Block::Model;
        let motifs = *[0.0, 0.5, 0.5, 1.0].choose(&mut author.rng).unwrap();
        let statement = |_| match author.rng.random_bool(motifs) {
            true => author.expand(MOTIFS, '1', 2),
            false => author.expand(STATEMENT, '1', 3),
        };
        let statements = (0..1 + seed % 3 + u64::from(motifs == 0.0)).map(statement).collect();
        Self { statements, definitions, data }
    }

    /// The program's text and its data as JSON.
    pub fn render(&self) -> (String, String) {
        let words = |text| str::split(text, |c: char| !c.is_alphanumeric() && c != '_');
        let mut statements = self.statements.iter().map(String::as_str).collect::<Vec<_>>();
        let mut mentioned: BTreeSet<&str> = statements.iter().copied().flat_map(words).collect();
        statements
            .extend(LOCALS.iter().filter(|local| mentioned.contains(local.0)).map(|local| local.2));
        mentioned.extend(statements.iter().copied().flat_map(words));
        let mut needed = Vec::new();
        for definition @ (_, name, text) in self.definitions.iter().rev() {
            if mentioned.contains(name) {
                mentioned.extend(words(text));
                needed.push(definition);
            }
        }
        let (mut program, mut data) = (String::new(), serde_json::Map::new());
        for block in ["functions", "data", "parameters", "transformed parameters", "model"] {
            let mut lines = Vec::new();
            for (_, name, text) in needed.iter().rev().filter(|definition| definition.0 == block) {
                lines.push(text.as_str());
                if block == "data" {
                    data.insert(name.to_string(), self.data[name].clone());
                }
            }
            if block == "model" {
                lines.append(&mut statements);
            }
            if !lines.is_empty() {
                program += &format!("{block} {{\n  {}\n}}\n", lines.join("\n  "));
            }
        }
        (program, Value::Object(data).to_string())
    }
}

/// Where the text goes, which decides the variables that it can see.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    Functions,
    Declarations,
    Model,
}

struct Author {
    rng: Xoshiro256PlusPlus,
    /// Whether to leave functions' domains, and to write infinities and NaN.
    reckless: bool,
    block: Block,
    /// The loop variables in scope, each with the size that it runs over.
    indexes: Vec<(char, String)>,
    names: usize,
}

impl Author {
    fn pick(&mut self, rules: &[&'static str]) -> &'static str {
        rules.choose(&mut self.rng).unwrap()
    }

    fn expand(&mut self, rules: &[&'static str], shape: char, depth: u32) -> String {
        let rule = self.pick(rules);
        self.fill(rule, shape, depth)
    }

    /// Fills the holes of a rule with text that nests less than `depth` rules deep.
    fn fill(&mut self, rule: &str, shape: char, depth: u32) -> String {
        self.names += 1;
        let (suffix, outer) = (self.names, self.indexes.len());
        let (mut text, mut chars) = (String::new(), rule.chars().peekable());
        while let Some(c) = chars.next() {
            match c {
                '$' => {
                    let hole = chars.next().unwrap();
                    let shape = chars.next_if(|c| "1NKJ".contains(*c)).unwrap_or(shape);
                    text += &self.hole(hole, shape, depth.saturating_sub(1));
                }
                '@' => {
                    let letter = chars.next().unwrap();
                    let name = format!("{}_{suffix}", letter.to_ascii_lowercase());
                    self.indexes.push((letter, name.clone()));
                    text += &name;
                }
                '#' => text += &self.index_in_scope('N').expect("a loop over rows"),
                _ => text.push(c),
            }
        }
        self.indexes.truncate(outer);
        text
    }

    fn index_in_scope(&self, size: char) -> Option<String> {
        self.indexes.iter().rfind(|index| index.0 == size).map(|index| index.1.clone())
    }

    fn hole(&mut self, hole: char, shape: char, depth: u32) -> String {
        let sees_data = self.block != Block::Functions;
        let rules: Rules = match hole {
            'r' | 'p' | 'u' => return self.number(hole, shape, depth),
            'i' => {
                let rule = match (self.index_in_scope(shape), self.rng.random_range(0..4), shape) {
                    (Some(index), 1.., _) => return index,
                    (_, 0, 'K') => "h[$iN]",
                    (_, 0, 'J') => "g[$iN]",
                    (_, 1, _) => return shape.to_string(),
                    (_, 2, _) => return format!("({shape} + 1) %/% 2"),
                    _ => "1",
                };
                return self.fill(rule, shape, depth);
            }
            'l' if self.reckless && self.rng.random_bool(0.1) => {
                &["positive_infinity()", "negative_infinity()", "not_a_number()", "0.0", "1e8"]
            }
            'l' => &["0.5", "2.0", "1.0", "(-1.0)", "(-0.3)", "1.7", "0.01", "3.0"],
            'c' if sees_data && self.rng.random_bool(0.25) => DATA_CONDITION,
            'c' => &CONDITION[..if depth == 0 { 4 } else { CONDITION.len() }],
            'm' => &MATRIX[..if depth == 0 { 3 } else { MATRIX.len() }],
            'v' => COVARIANCE,
            'e' => PREDICTOR,
            'o' => ROW_PREDICTOR,
            'a' => ASSIGNMENT,
            's' if self.index_in_scope('J').is_none() && self.rng.random_bool(0.1) => MOTIFS,
            's' => &STATEMENT[..if depth <= 1 { 8 } else { STATEMENT.len() }],
            'd' => {
                let shape = *['1', '1', 'K', 'J', 'N'].choose(&mut self.rng).unwrap();
                return self.expand(DENSITY, shape, depth.max(2));
            }
            _ => panic!("no such hole: ${hole}"),
        };
        self.expand(rules, shape, depth)
    }

    fn number(&mut self, domain: char, shape: char, depth: u32) -> String {
        let domain = if self.reckless && self.rng.random_bool(0.05) { 'r' } else { domain };
        if depth == 0 || self.rng.random_bool(0.35) {
            let leaves = self.leaves(domain, shape);
            return self.expand(leaves, shape, 0);
        }
        let rules = match (domain, shape, self.rng.random_range(0..6)) {
            ('p', ..) => POSITIVE,
            ('u', ..) => UNIT,
            (_, '1', 0) => SCALAR,
            (_, '1', 1 | 2) if self.block != Block::Functions => REDUCTION,
            (_, 'N', 0 | 1) => ROWS,
            (_, 'K', 0 | 1) => COLUMNS,
            (_, 'N' | 'K' | 'J', 2) => VECTOR,
            _ => REAL,
        };
        self.expand(rules, shape, depth)
    }

    fn leaves(&mut self, domain: char, shape: char) -> Rules {
        let late = self.block == Block::Model && self.rng.random_bool(0.2);
        match (domain, shape) {
            ('r', _) if self.block == Block::Functions => &["x", "y", "x", "y", "$l"],
            ('p', _) if self.block == Block::Functions => &["exp(x)", "(1 + square(y))", "0.8"],
            (_, _) if self.block == Block::Functions => &["inv_logit(x)", "inv_logit(y)", "0.3"],
            ('r', '1') if late => &["s", "t", "derived", "u[$iK]", "A[$iK, $iK]"],
            ('r', 'K') if late => &["u", "v"],
            ('r', 'J') if late => &["effects"],
            ('r', '1') => &["a", "b", "c", "a", "b", "$l", "x[$iN]", "beta[$iK]", "alpha[$iJ]"],
            ('p', '1') => &["sigma", "tau", "sigma", "tau", "1.0", "2.5", "w[$iN]", "spreads[$iK]"],
            ('u', '1') => &["p", "p", "0.3", "theta[$iK]", "q[$iN]"],
            ('r', 'N') => &["x", "y", "alpha[g]", "(b * x)", "(a + z)", "(X * beta)", "latent"],
            ('p', 'N') => &["w", "scales[g]", "(tau * w)", "(w + sigma)"],
            ('u', 'N') => &["q", "(p * q)", "theta[h]"],
            ('r', 'K') => &["beta", "beta", "dK", "(a * dK)", "rep_vector(b, K)"],
            ('p', 'K') => &["spreads", "spreads", "exp(dK)", "rep_vector(tau, K)"],
            ('u', 'K') => &["theta", "inv_logit(dK)"],
            ('r', _) => &["alpha", "alpha", "dJ", "(dJ + c)"],
            ('p', _) => &["scales", "(sigma * exp(dJ))"],
            _ => &["shares", "(p * inv_logit(dJ))"],
        }
    }
}
