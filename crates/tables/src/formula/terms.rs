//! The terms of a formula, in R's order (Wilkinson and Rogers, 1973; Chambers and Hastie, 1992).

use std::collections::{BTreeSet, HashSet};

use super::syntax::Expr;

const MAX_TERMS: usize = 5000;

/// An interaction of variables, by their places in [`Terms::variables`].
pub(super) type Term = BTreeSet<usize>;

pub(super) struct Terms {
    pub intercept: bool,
    /// Columns and functions of them, in the order in which they first appear.
    pub variables: Vec<Expr>,
    /// Main effects come first, then pairs, and so on.
    pub terms: Vec<Term>,
}

impl Terms {
    /// `dot` has the columns that `.` stands for.
    pub fn new(formula: &Expr, dot: &[String]) -> Result<Self, String> {
        let mut this = Self { intercept: true, variables: Vec::new(), terms: Vec::new() };
        this.terms = this.expand(formula, dot, true)?;
        this.terms.sort_by_key(Term::len);
        Ok(this)
    }

    /// The columns that the terms read.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        let used: Term = self.terms.iter().flatten().copied().collect();
        used.into_iter().for_each(|at| self.variables[at].names(&mut names));
        names
    }

    /// Whether a factor of a term has contrasts, rather than a column for every level. It has if
    /// the term without it is the constant, or lies within an earlier term.
    pub fn has_contrasts(&self, term: usize, factor: usize) -> bool {
        let rest: Term = self.terms[term].iter().copied().filter(|&one| one != factor).collect();
        rest.is_empty() || self.terms[..term].iter().any(|earlier| rest.is_subset(earlier))
    }

    fn variable(&mut self, expr: &Expr) -> Term {
        let known = self.variables.iter().position(|one| one == expr);
        Term::from([known.unwrap_or_else(|| {
            self.variables.push(expr.clone());
            self.variables.len() - 1
        })])
    }

    /// The terms of a part of the formula that `adds` them, or else removes them.
    fn expand(&mut self, expr: &Expr, dot: &[String], adds: bool) -> Result<Vec<Term>, String> {
        let terms = match expr {
            Expr::Number(x @ (0.0 | 1.0)) => {
                self.intercept = adds == (*x == 1.0);
                Vec::new()
            }
            Expr::Name(name) if name == "." => {
                dot.iter().map(|name| self.variable(&Expr::Name(name.clone()))).collect()
            }
            Expr::Name(_) | Expr::Call(..) => vec![self.variable(expr)],
            Expr::Brackets(inner) | Expr::Unary("+", inner) => self.expand(inner, dot, adds)?,
            Expr::Unary("-", inner) => self.expand(inner, dot, !adds).map(|_| Vec::new())?,
            Expr::Binary("^", base, power) => {
                let (base, Expr::Number(power @ 1.0..=100.0)) =
                    (self.expand(base, dot, adds)?, &**power)
                else {
                    return Err(format!("`{expr}` needs a whole power; for arithmetic, use `I()`"));
                };
                (1..*power as usize).try_fold(base.clone(), |all, _| crossed(&base, &all))?
            }
            Expr::Binary(symbol @ ("+" | "-" | "*" | ":" | "/" | "%in%"), left, right) => {
                let left = self.expand(left, dot, adds)?;
                let right = self.expand(right, dot, adds != (*symbol == "-"))?;
                let whole = |terms: &[Term]| [terms.iter().flatten().copied().collect()];
                match *symbol {
                    "+" => [left, right].concat(),
                    "-" => left.into_iter().filter(|term| !right.contains(term)).collect(),
                    "*" => [&left[..], &right, &crossed(&left, &right)?].concat(),
                    ":" => crossed(&left, &right)?,
                    "/" => [&left[..], &crossed(&whole(&left), &right)?].concat(),
                    _ => crossed(&left, &whole(&right))?,
                }
            }
            Expr::Binary("|", ..) => {
                return Err(format!(
                    "`{expr}` has varying effects, which the program states for itself"
                ));
            }
            _ => return Err(format!("`{expr}` is not a term; put arithmetic inside `I()`")),
        };
        distinct(terms.into_iter())
    }
}

fn crossed(left: &[Term], right: &[Term]) -> Result<Vec<Term>, String> {
    distinct(left.iter().flat_map(|a| right.iter().map(move |b| a | b)))
}

fn distinct(terms: impl Iterator<Item = Term>) -> Result<Vec<Term>, String> {
    let mut seen = HashSet::new();
    let terms: Vec<Term> =
        terms.filter(|term| seen.insert(term.clone())).take(MAX_TERMS + 1).collect();
    if terms.len() > MAX_TERMS { Err(format!("it has over {MAX_TERMS} terms")) } else { Ok(terms) }
}
