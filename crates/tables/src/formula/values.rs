//! The value of each of a formula's variables in each row. NaN is a missing value.

use hmcc_common::error::table::{Result, TableError, quoted};

use super::factors::Levels;
use super::syntax::{Expr, written};
use super::{Design, polynomials};
use crate::sources::Choices;
use crate::table::Table;
use crate::table::headings::Headings;

/// Beyond this degree, orthogonal polynomials have no digits left.
pub(super) const MAX_DEGREE: usize = 25;
const FUNCTIONS: &str = "I, factor, ordered, relevel, scale, poly, log, log2, log10, log1p, exp, \
                         sqrt, abs, sin, cos, floor, ceiling, pmin, pmax, ifelse, as.numeric, \
                         mean, sd, min and max";

pub(super) enum Values {
    Numbers(Vec<f64>),
    /// Zeros and ones.
    Truths(Vec<f64>),
    /// Each row's place among the levels.
    Factor(Levels, Vec<f64>),
    Matrix(Vec<Vec<f64>>),
}

/// Evaluates expressions on one table.
pub(super) struct Reader<'a> {
    pub table: &'a Table,
    pub headings: Headings<'a>,
    pub choices: &'a Choices,
    pub design: &'a mut Design,
    /// Whether the design is that of other rows, and so has all its levels and centres.
    pub is_new: bool,
    /// Whether each row has all of the formula's columns.
    pub complete: Vec<bool>,
}

fn present(x: &[f64]) -> Vec<f64> {
    x.iter().copied().filter(|x| !x.is_nan()).collect()
}

fn mean(x: &[f64]) -> f64 {
    x.iter().sum::<f64>() / x.len() as f64
}

fn spread_about(x: &[f64], centre: f64) -> f64 {
    (x.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / (x.len() as f64 - 1.0)).sqrt()
}

/// Keeps a missing value missing.
fn pairwise(a: Vec<f64>, b: Vec<f64>, f: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    a.into_iter()
        .zip(b)
        .map(|(a, b)| if a.is_nan() || b.is_nan() { f64::NAN } else { f(a, b) })
        .collect()
}

impl Reader<'_> {
    pub fn row_fault(&self, row: Option<usize>, problem: String) -> TableError {
        let place = row.map(|row| format!("on {}, ", self.table.row_name(row)));
        self.table.fault(place.unwrap_or_default() + &problem)
    }

    pub fn fault(&self, expr: &Expr, problem: &str) -> TableError {
        self.table.fault(format!("in the formula, {} {problem}", quoted(&expr.to_string())))
    }

    pub fn numbers_of(&self, expr: &Expr, values: Values) -> Result<Vec<f64>> {
        match values {
            Values::Numbers(numbers) | Values::Truths(numbers) => Ok(numbers),
            Values::Factor(..) => Err(self.fault(expr, "has labels, where numbers are needed")),
            Values::Matrix(_) => Err(self.fault(expr, "has several columns, where one is needed")),
        }
    }

    fn numbers(&mut self, expr: &Expr) -> Result<Vec<f64>> {
        let values = self.values(expr)?;
        self.numbers_of(expr, values)
    }

    /// The numbers that `learn` gave for this call in the fit.
    fn learnt(&mut self, call: &Expr, learn: impl FnOnce() -> Vec<f64>) -> Result<Vec<f64>> {
        let found = self.design.constants.entry(call.to_string()).or_insert_with(learn).clone();
        match found.iter().all(|x| x.is_finite()) && !found.is_empty() {
            true => Ok(found),
            false => Err(self.fault(call, "has no finite value for these rows")),
        }
    }

    pub fn values(&mut self, expr: &Expr) -> Result<Values> {
        let constant = |x: f64| vec![x; self.table.rows()];
        Ok(match expr {
            Expr::Number(x) => Values::Numbers(constant(*x)),
            Expr::Name(name) if name == "pi" => Values::Numbers(constant(std::f64::consts::PI)),
            Expr::Truth(truth) => Values::Truths(constant(f64::from(*truth))),
            Expr::Name(name) => self.column(name)?,
            Expr::Text(_) => return Err(self.fault(expr, "is text, where numbers are needed")),
            Expr::Brackets(inner) | Expr::Unary("+", inner) => self.values(inner)?,
            Expr::Unary("-", inner) => {
                Values::Numbers(self.numbers(inner)?.iter().map(|x| -x).collect())
            }
            Expr::Unary(_, inner) => {
                Values::Truths(pairwise(constant(0.0), self.numbers(inner)?, |a, b| {
                    (a == b).into()
                }))
            }
            Expr::Binary(symbol, left, right) => self.binary(expr, symbol, left, right)?,
            Expr::Call(function, arguments) => self.call(expr, function, arguments)?,
        })
    }

    fn binary(&mut self, expr: &Expr, symbol: &str, left: &Expr, right: &Expr) -> Result<Values> {
        let values = self.values(left)?;
        if symbol == "%in%" || matches!((symbol, &values), ("==" | "!=", Values::Factor(..))) {
            return self.membership(left, values, right, symbol != "!=");
        }
        let (a, b) = (self.numbers_of(left, values)?, self.numbers(right)?);
        let arithmetic: fn(f64, f64) -> f64 = match symbol {
            "+" => |a, b| a + b,
            "-" => |a, b| a - b,
            "*" => |a, b| a * b,
            "/" => |a, b| a / b,
            "^" => f64::powf,
            "%%" => |a, b| a - b * (a / b).floor(),
            "%/%" => |a, b| (a / b).floor(),
            ":" => return Err(self.fault(expr, "is an interaction inside a function")),
            _ => {
                let holds = |a: f64, b: f64| match symbol {
                    "&" => a != 0.0 && b != 0.0,
                    "|" => a != 0.0 || b != 0.0,
                    "!=" => a != b,
                    _ if a == b => symbol.contains('='),
                    _ => symbol.contains(if a < b { '<' } else { '>' }),
                };
                return Ok(Values::Truths(pairwise(a, b, |a, b| holds(a, b).into())));
            }
        };
        Ok(Values::Numbers(pairwise(a, b, arithmetic)))
    }

    /// Whether each row is among some labels or numbers, or else whether it is not.
    fn membership(&self, expr: &Expr, values: Values, set: &Expr, is_in: bool) -> Result<Values> {
        let labels = self.literals(set)?;
        let (wanted, all) = match values {
            Values::Factor(levels, codes) => {
                let unknown = |at: usize| {
                    self.fault(&Expr::Text(labels[at].clone()), &levels.unknown(&expr.to_string()))
                };
                (levels.places(&labels).map_err(unknown)?, codes)
            }
            other => {
                let numbers = labels.iter().map(|label| label.parse().ok()).collect::<Option<_>>();
                let has_words = || self.fault(set, "has words, where numbers are needed");
                (numbers.ok_or_else(has_words)?, self.numbers_of(expr, other)?)
            }
        };
        let test = |x: f64| if x.is_nan() { x } else { (wanted.contains(&x) == is_in).into() };
        Ok(Values::Truths(all.into_iter().map(test).collect()))
    }

    /// One label or number, or several in `c()`.
    fn literals(&self, expr: &Expr) -> Result<Vec<String>> {
        match expr {
            Expr::Text(text) => Ok(vec![text.clone()]),
            Expr::Number(x) => Ok(vec![written(*x)]),
            Expr::Call(function, items) if function == "c" => {
                let each = items.iter().map(|(_, item)| self.literals(item));
                Ok(each.collect::<Result<Vec<_>>>()?.concat())
            }
            _ => Err(self.fault(expr, "must be a label in quotes, a number, or `c()` of those")),
        }
    }

    /// Matches arguments to `parameters` as R does: by name, and the rest by position.
    fn matched<'e>(
        &self,
        call: &Expr,
        arguments: &'e [(Option<String>, Expr)],
        parameters: &[&str],
    ) -> Result<[Option<&'e Expr>; 3]> {
        let mut found = [None; 3];
        let (named, unnamed): (Vec<_>, Vec<_>) = arguments.iter().partition(|one| one.0.is_some());
        for (name, value) in named.into_iter().chain(unnamed) {
            let fits = |&at: &usize| {
                found[at].is_none() && name.as_ref().is_none_or(|name| name == parameters[at])
            };
            let only = || self.fault(call, &format!("can only take {}", parameters.join(", ")));
            let at = (0..parameters.len()).find(fits).ok_or_else(only)?;
            found[at] = Some(value);
        }
        Ok(found)
    }

    fn call(
        &mut self,
        call: &Expr,
        function: &str,
        arguments: &[(Option<String>, Expr)],
    ) -> Result<Values> {
        let parameters: &[&str] = match function {
            "factor" | "ordered" => &["x", "levels"],
            "relevel" => &["x", "ref"],
            "scale" => &["x", "center", "scale"],
            "poly" => &["x", "degree", "raw"],
            "log" => &["x", "base"],
            "pmin" | "pmax" => &["x", "y"],
            "ifelse" => &["test", "yes", "no"],
            _ => &["x"],
        };
        let incomplete = self.fault(call, &format!("needs {}", parameters.join(", ")));
        let [Some(x), second, third] = self.matched(call, arguments, parameters)? else {
            return Err(incomplete);
        };
        let elementwise: fn(f64) -> f64 = match (function, second, third) {
            ("I", ..) => return self.values(x),
            ("factor" | "as.factor" | "ordered", ..) => {
                let order = second.map(|order| self.literals(order)).transpose()?;
                let values = self.values(x)?;
                let (levels, codes) = self.factor(call, values, order)?;
                let ordered = levels.ordered || function == "ordered";
                return Ok(Values::Factor(Levels { ordered, ..levels }, codes));
            }
            ("relevel", Some(reference), _) => return self.relevel(call, x, reference),
            ("scale", ..) => return self.scale(call, x, [second, third]),
            ("poly", ..) => return self.poly(call, x, second, third),
            ("mean" | "sd" | "min" | "max", ..) => {
                let x = present(&self.numbers(x)?);
                let summary = || match function {
                    "mean" => mean(&x),
                    "sd" => spread_about(&x, mean(&x)),
                    "min" => x.iter().copied().fold(f64::INFINITY, f64::min),
                    _ => x.iter().copied().fold(f64::NEG_INFINITY, f64::max),
                };
                let found = self.learnt(call, || vec![summary()])?[0];
                return Ok(Values::Numbers(vec![found; self.table.rows()]));
            }
            ("log" | "pmin" | "pmax", Some(y), _) => {
                let f = match function {
                    "log" => f64::log,
                    "pmin" => f64::min,
                    _ => f64::max,
                };
                return Ok(Values::Numbers(pairwise(self.numbers(x)?, self.numbers(y)?, f)));
            }
            ("ifelse", Some(yes), Some(no)) => {
                let (test, sides) = (self.numbers(x)?, [self.numbers(no)?, self.numbers(yes)?]);
                let pick = |(row, &test): (usize, &f64)| {
                    if test.is_nan() { test } else { sides[usize::from(test != 0.0)][row] }
                };
                return Ok(Values::Numbers(test.iter().enumerate().map(pick).collect()));
            }
            ("relevel" | "pmin" | "pmax" | "ifelse", ..) => return Err(incomplete),
            ("as.numeric", ..) => |x| x,
            ("log", ..) => f64::ln,
            ("log2", ..) => f64::log2,
            ("log10", ..) => f64::log10,
            ("log1p", ..) => f64::ln_1p,
            ("exp", ..) => f64::exp,
            ("sqrt", ..) => f64::sqrt,
            ("abs", ..) => f64::abs,
            ("sin", ..) => f64::sin,
            ("cos", ..) => f64::cos,
            ("floor", ..) => f64::floor,
            ("ceiling", ..) => f64::ceil,
            ("offset", ..) => {
                return Err(self.fault(call, "has no coefficient; add it in the program"));
            }
            _ => {
                let fault = self.fault(call, "calls a function that formulas do not have");
                return Err(fault.hint(format!("they have {FUNCTIONS}")));
            }
        };
        Ok(Values::Numbers(self.numbers(x)?.into_iter().map(elementwise).collect()))
    }

    fn relevel(&mut self, call: &Expr, x: &Expr, reference: &Expr) -> Result<Values> {
        let values = self.values(x)?;
        let Values::Factor(levels, _) = &values else {
            return Err(self.fault(x, "is not a factor; put it in `factor()`"));
        };
        let first = match reference {
            Expr::Number(place) => levels.labels.get((*place as usize).wrapping_sub(1)),
            Expr::Text(label) => levels.labels.iter().find(|one| *one == label),
            _ => None,
        };
        let first = first.ok_or_else(|| self.fault(reference, &levels.unknown(&x.to_string())))?;
        let order = [first].into_iter().chain(&levels.labels).cloned().collect();
        let (levels, codes) = self.factor(call, values, Some(order))?;
        Ok(Values::Factor(levels, codes))
    }

    fn scale(&mut self, call: &Expr, x: &Expr, options: [Option<&Expr>; 2]) -> Result<Values> {
        let (x, mut given) = (self.numbers(x)?, [None; 2]);
        for ((given, option), neutral) in given.iter_mut().zip(options).zip([0.0, 1.0]) {
            *given = match option.map(|option| (option, option.truth())) {
                None | Some((_, Some(true))) => None,
                Some((_, Some(false))) => Some(neutral),
                Some((option, None)) => self.numbers(option)?.first().copied(),
            };
        }
        let learnt = self.learnt(call, || {
            let centre = given[0].unwrap_or_else(|| mean(&present(&x)));
            vec![centre, given[1].unwrap_or_else(|| spread_about(&present(&x), centre))]
        })?;
        match learnt[..] {
            [centre, scale] if scale != 0.0 => {
                Ok(Values::Numbers(x.iter().map(|x| (x - centre) / scale).collect()))
            }
            _ => Err(self.fault(call, "divides by zero, since the column is constant")),
        }
    }

    fn poly(
        &mut self,
        call: &Expr,
        x: &Expr,
        degree: Option<&Expr>,
        raw: Option<&Expr>,
    ) -> Result<Values> {
        let x = self.numbers(x)?;
        let degree = match degree {
            None => 1,
            Some(&Expr::Number(n)) if (1..=MAX_DEGREE).any(|one| one as f64 == n) => n as usize,
            _ => return Err(self.fault(call, &format!("needs a degree from 1 to {MAX_DEGREE}"))),
        };
        let is_raw = raw.map_or(Some(false), Expr::truth);
        if is_raw.ok_or_else(|| self.fault(call, "needs TRUE or FALSE for `raw`"))? {
            let power = |k| x.iter().map(|x| x.powi(k)).collect();
            return Ok(Values::Matrix((1..=degree as i32).map(power).collect()));
        }
        let mut distinct = present(&x);
        distinct.sort_by(f64::total_cmp);
        distinct.dedup();
        if !self.is_new && distinct.len() <= degree {
            return Err(self.fault(call, "needs more distinct values than its degree"));
        }
        let fitted = self.learnt(call, || polynomials::fit(&present(&x), degree))?;
        Ok(Values::Matrix(polynomials::evaluate(&x, &fitted)))
    }
}
