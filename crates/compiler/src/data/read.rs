//! Reads a value against its declaration, and describes what does not fit.

use std::fmt::Write;

use hmcc_autodiff::Real;
use hmcc_parser::nearest;

use super::Data;
use super::json::RECORDS;
use super::tree::{Json, float};
use crate::diagnostic::Diagnostic;
use crate::shape::{Element, Shape};
use crate::typed::Declaration;
use crate::value::{Matrix, Value, show, sizes};

/// How many faults of one variable are spelled out. The rest are counted.
const FAULTS_SHOWN: usize = 5;

/// What stands for a variable or a field that is left out.
const EMPTY: Entry = Entry::Json(&NOTHING);
static NOTHING: Json = Json::List(Vec::new());

/// The hint on a missing cell of a model's own data.
const COULD_BE_IMPUTED: &str = "fill in a missing value, leave its case out, or impute it";

/// What becomes of a missing cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Refused,
    CouldBeImputed,
    /// It is read as a node.
    Imputed,
}

impl Diagnostic {
    /// Whether the fault is a missing cell, which [imputing](Data::imputed) would allow.
    pub fn is_missing_cell(&self) -> bool {
        self.notes.last().is_some_and(|note| note == COULD_BE_IMPUTED)
    }
}

impl Data {
    /// The value of a variable, with the type and sizes of `shape`. Constraints are checked afterwards.
    pub(crate) fn read(
        &self,
        declaration: &Declaration,
        shape: &Shape,
        missing: Missing,
    ) -> Result<Value, Vec<Diagnostic>> {
        let name = &declaration.name;
        let mut reader =
            Reader { path: Vec::new(), faults: Vec::new(), count: 0, hint: None, missing };
        let Some(all) = self.values.get(name) else {
            // As in Stan, a variable without elements may be left out.
            let value = reader.variable(EMPTY, shape);
            return value.ok_or_else(|| vec![self.missing(declaration)]);
        };
        let (first, source) = (&all[0], &all[0].source);
        if let Some(other) = all[1..].iter().find(|other| other.value != first.value) {
            let (ours, theirs) =
                (Entry::Json(&first.value).describe(), Entry::Json(&other.value).describe());
            let message = format!(
                "`{name}` is given twice, and differently: {ours} in {source}, and {theirs} in {}",
                other.source
            );
            return Err(vec![Diagnostic::error(message, Some(declaration.span))]);
        }
        if is_transposed(&first.value, shape) {
            reader.hint = Some("it looks transposed: write one inner list for each row");
        }
        reader.variable(Entry::Json(&first.value), shape).ok_or_else(|| {
            let mut lines =
                reader.faults.iter().map(|(path, fault)| format!("`{name}{path}` {fault}"));
            let message = format!("in {source}, {}", lines.next().unwrap_or_default());
            let unshown = reader.count - reader.faults.len();
            let more = (unshown > 0).then(|| format!("and {unshown} more in `{name}`"));
            let notes = lines.chain(more).chain(reader.hint.map(Into::into));
            vec![Diagnostic::error(message, Some(declaration.span)).with_notes(notes)]
        })
    }

    /// The fault of a variable that has no value.
    pub(crate) fn missing(&self, declaration: &Declaration) -> Diagnostic {
        let name = &declaration.name;
        let message = match self.sources.is_empty() {
            true => format!("the model needs a value for `{name}`, but no data was given"),
            false => format!("`{name}` is missing from {}", self.sources.join(" and ")),
        };
        // A name with another first letter is more likely another variable than a slip.
        let initial = |name: &str| name.bytes().next().map(|byte| byte.to_ascii_lowercase());
        let similar = self.names().filter(|other| initial(other) == initial(name));
        let hint = nearest(name, similar).map(|other| match other.eq_ignore_ascii_case(name) {
            true => format!("the data has `{other}`, and upper and lower case differ"),
            false => format!("the nearest name in the data is `{other}`"),
        });
        let is_field =
            |json: &Json| matches!(json, Json::Object(fields) if fields.contains_key(name));
        let records = self.values.iter().find(
            |(_, all)| matches!(&*all[0].value, Json::List(items) if items.iter().any(is_field)),
        );
        let records = records.map(|(list, _)| format!("`{}` holds {RECORDS}", list.escape_debug()));
        Diagnostic::error(message, Some(declaration.span)).with_notes(records.or(hint))
    }
}

/// A value, or one number or row of a list of them.
#[derive(Clone, Copy)]
enum Entry<'a> {
    Json(&'a Json),
    Number(Real),
    Row(&'a Matrix, usize),
}

impl<'a> Entry<'a> {
    fn length(self) -> Option<usize> {
        match self {
            Entry::Json(Json::Numbers(numbers)) => Some(numbers.len()),
            Entry::Json(Json::Rows(rows)) => Some(rows.nrows()),
            Entry::Row(rows, _) => Some(rows.ncols()),
            Entry::Json(Json::List(items)) => Some(items.len()),
            _ => None,
        }
    }

    /// An item of a list. `[]` stands for any number of empty lists.
    fn item(self, index: usize) -> Entry<'a> {
        match self {
            Entry::Json(Json::Numbers(numbers)) => {
                numbers.get(index).map_or(self, |x| Entry::Number(*x))
            }
            Entry::Json(Json::Rows(rows)) => Entry::Row(rows, index),
            Entry::Row(rows, row) => Entry::Number(rows[(row, index)]),
            Entry::Json(Json::List(items)) => items.get(index).map_or(self, Entry::Json),
            _ => unreachable!("only a list has items"),
        }
    }

    /// Whether it holds no value, as `[]`, `[[], []]` and `{}` do.
    fn is_empty(self) -> bool {
        match self {
            Entry::Json(Json::Numbers(numbers)) => numbers.is_empty(),
            Entry::Json(Json::List(items)) => items.iter().all(|item| Entry::Json(item).is_empty()),
            Entry::Json(Json::Object(members)) => members.is_empty(),
            _ => false,
        }
    }

    fn is_missing(self) -> bool {
        match self {
            Entry::Json(Json::Text(text)) => matches!(text.as_str(), "" | "NA" | "N/A" | "n/a"),
            other => matches!(other, Entry::Json(Json::Word("null"))),
        }
    }

    /// Whether it is a list of nothing but numbers.
    fn is_flat(self) -> bool {
        matches!(self, Entry::Json(Json::Numbers(_)) | Entry::Row(..)) || self.length() == Some(0)
    }

    fn number(self) -> Option<Real> {
        match self {
            Entry::Number(x) | Entry::Json(&Json::Number(x)) => Some(x),
            _ => None,
        }
    }

    /// The lengths of the list, of its first item, and so on.
    fn dims(self) -> Vec<usize> {
        let first =
            |entry: &Self| entry.length().filter(|&length| length > 0).map(|_| entry.item(0));
        std::iter::successors(Some(self), first).map_while(Entry::length).collect()
    }

    fn describe(self) -> String {
        match self {
            Entry::Number(x) | Entry::Json(&Json::Number(x)) => show(x),
            Entry::Json(Json::Numbers(_) | Json::Rows(_) | Json::List(_)) | Entry::Row(..) => {
                format!("a list of {}", sizes(&self.dims()))
            }
            Entry::Json(Json::Object(_)) => "an object".into(),
            Entry::Json(Json::Text(text)) => format!("the text {:?}", format!("{text:.40}")),
            Entry::Json(Json::Word(word)) => (*word).into(),
        }
    }
}

/// The lengths of a list, of its first item, and so on.
pub(super) fn dims(json: &Json) -> Vec<usize> {
    Entry::Json(json).dims()
}

fn is_transposed(json: &Json, shape: &Shape) -> bool {
    let (found, declared) = (dims(json), shape.all_dims());
    found != declared && found.iter().eq(declared.iter().rev())
}

/// A whole list of numbers that fits its declaration. A vector or a matrix is shared.
fn at_once(entry: Entry, dims: &[usize], element: &Element) -> Option<Value> {
    let Entry::Json(json) = entry else { return None };
    Some(match (json, dims, element) {
        (Json::Rows(x), [], &Element::Matrix(rows, columns)) if x.shape() == (rows, columns) => {
            Value::Matrix(x.clone())
        }
        (Json::Numbers(x), [], &Element::Vector(n)) if x.len() == n => Value::Vector(x.clone()),
        (Json::Numbers(x), [], &Element::RowVector(n)) if x.len() == n => {
            Value::RowVector(x.clone())
        }
        (Json::Numbers(x), &[n], Element::Real) if x.len() == n => Value::array(x.iter().copied()),
        (Json::Numbers(x), &[n], Element::Int) if x.len() == n && x.iter().all(is_int) => {
            Value::array(x.iter().map(|&x| float(x) as i32))
        }
        _ => return None,
    })
}

fn is_int(&x: &Real) -> bool {
    f64::from(float(x) as i32) == float(x)
}

enum Step {
    Index(usize),
    Field(usize),
}

/// Each method returns `None` only after it has recorded a fault.
struct Reader {
    path: Vec<Step>,
    /// The indices of an entry as they are written, and what is wrong with it.
    faults: Vec<(String, String)>,
    count: usize,
    hint: Option<&'static str>,
    missing: Missing,
}

impl Reader {
    fn fault<T>(
        &mut self,
        wording: impl FnOnce() -> String,
        hint: Option<&'static str>,
    ) -> Option<T> {
        self.count += 1;
        self.hint = self.hint.or(hint);
        if self.faults.len() < FAULTS_SHOWN {
            let mut path = String::new();
            for step in &self.path {
                let _infallible = match step {
                    Step::Index(index) => write!(path, "[{}]", index + 1),
                    Step::Field(field) => write!(path, ".{}", field + 1),
                };
            }
            self.faults.push((path.replace("][", ", "), wording()));
        }
        None
    }

    /// Reads each of `count` parts, going on after one that is faulty.
    fn each<T>(
        &mut self,
        count: usize,
        step: fn(usize) -> Step,
        mut read: impl FnMut(&mut Self, usize) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut values = Vec::with_capacity(count);
        for index in 0..count {
            self.path.push(step(index));
            values.extend(read(self, index));
            self.path.pop();
        }
        (values.len() == count).then_some(values)
    }

    /// Reads the items of a list whose declared sizes are `dims`.
    fn list<T>(
        &mut self,
        entry: Entry,
        dims: &[usize],
        mut read: impl FnMut(&mut Self, Entry) -> Option<T>,
    ) -> Option<Vec<T>> {
        // Writers of Stan's JSON differ on how many brackets a container without elements has.
        let empty = dims.contains(&0) && entry.is_empty();
        let entry = if empty { EMPTY } else { entry };
        let flattened = dims.len() > 1 && entry.is_flat();
        if empty || (entry.length() == Some(dims[0]) && !flattened) {
            return self
                .each(dims[0], Step::Index, |reader, index| read(reader, entry.item(index)));
        }
        let hint = match entry {
            _ if flattened => Some("write nested lists, with one inner list for each row"),
            _ if entry.number().is_some() && dims == [1] => {
                Some("write it in brackets, even though it has one element")
            }
            _ => None,
        };
        let wording = || match entry.length() {
            Some(_) => format!(
                "has size {}, but is declared with size {}",
                sizes(&entry.dims()),
                sizes(dims)
            ),
            None => {
                format!(
                    "is {}, but is declared as a list of size {}",
                    entry.describe(),
                    sizes(dims)
                )
            }
        };
        self.fault(wording, hint)
    }

    fn variable(&mut self, entry: Entry, shape: &Shape) -> Option<Value> {
        self.array(entry, shape, &shape.all_dims(), 0)
    }

    /// Reads from array dimension `level` inwards. `dims` are all the sizes of `shape`.
    fn array(
        &mut self,
        entry: Entry,
        shape: &Shape,
        dims: &[usize],
        level: usize,
    ) -> Option<Value> {
        if let Some(value) = at_once(entry, &shape.dims[level..], &shape.element) {
            return Some(value);
        }
        if level < shape.dims.len() {
            let items = self.list(entry, &dims[level..], |reader, item| {
                reader.array(item, shape, dims, level + 1)
            });
            return items.map(|items| Value::Array(items.into()));
        }
        Some(match &shape.element {
            Element::Int if self.imputes(entry) => Value::VaryingInt(Real::of_node(0)),
            Element::Int => Value::Int(self.int(entry)?),
            Element::Real => Value::Real(self.real(entry)?),
            &Element::Vector(n) => Value::Vector(self.list(entry, &[n], Self::real)?.into()),
            &Element::RowVector(n) => Value::RowVector(self.list(entry, &[n], Self::real)?.into()),
            &Element::Matrix(rows, columns) => {
                let mut numbers = Vec::new();
                self.list(entry, &[rows, columns], |reader, row| {
                    reader
                        .list(row, &[columns], |reader, x| reader.real(x).map(|x| numbers.push(x)))
                        .map(drop)
                })?;
                Matrix::from_row_slice(rows, columns, &numbers).into()
            }
            Element::Tuple(fields) => Value::tuple(self.tuple(entry, fields)?),
        })
    }

    fn tuple(&mut self, entry: Entry, fields: &[Shape]) -> Option<Vec<Value>> {
        let key = |field: usize| (field + 1).to_string();
        let count = fields.len();
        let member = |field: usize| match entry {
            Entry::Json(Json::Object(members)) => members.get(&key(field)),
            _ => None,
        };
        let given = (0..count).filter_map(member).count();
        let has_no_others = match entry {
            Entry::Json(Json::Object(members)) => members.len() == given,
            _ => entry.is_empty(),
        };
        // As in Stan, a field without elements may be left out.
        let is_complete = (0..count).all(|at| member(at).is_some() || fields[at].numbers() == 0);
        match has_no_others && is_complete {
            true => self.each(count, Step::Field, |reader, field| {
                reader.variable(member(field).map_or(EMPTY, Entry::Json), &fields[field])
            }),
            false => self.fault(
                || {
                    format!(
                        "is {}, but must be an object with just the keys \"1\" to \"{count}\"",
                        entry.describe()
                    )
                },
                Some(r#"a tuple is written as in {"1": 0.5, "2": [1, 2]}"#),
            ),
        }
    }

    fn imputes(&self, entry: Entry) -> bool {
        self.missing == Missing::Imputed && entry.is_missing()
    }

    fn real(&mut self, entry: Entry) -> Option<Real> {
        let unknown = self.imputes(entry).then_some(Real::of_node(0));
        entry.number().or(unknown).or_else(|| self.not_a_number(entry, "a real"))
    }

    fn int(&mut self, entry: Entry) -> Option<i32> {
        let Some(x) = entry.number() else { return self.not_a_number(entry, "an int") };
        if is_int(&x) {
            return Some(float(x) as i32);
        }
        let hint =
            (float(x).fract() == 0.0).then_some("an int lies between -2147483648 and 2147483647");
        self.fault(|| format!("is {}, but is declared as an int", entry.describe()), hint)
    }

    fn not_a_number<T>(&mut self, entry: Entry, wanted: &str) -> Option<T> {
        let hint = match entry {
            _ if entry.is_missing() && self.missing == Missing::Refused => {
                Some("fill in a missing value, or leave it out")
            }
            _ if entry.is_missing() => Some(COULD_BE_IMPUTED),
            Entry::Json(Json::Word(_)) => Some("write 1 for true and 0 for false"),
            Entry::Json(Json::Text(text)) if text.trim().parse::<f64>().is_ok() => {
                Some("write numbers without quotes")
            }
            Entry::Json(Json::Text(_)) => Some("give each label a number, counting from 1"),
            _ if entry.length() == Some(1) => Some("write a single number without brackets"),
            _ => None,
        };
        self.fault(|| format!("is {}, but is declared as {wanted}", entry.describe()), hint)
    }
}
