//! Records the call of a marked function or statement as one node.
//!
//! Known reals are inputs of the region as the others are, so that all rows of the data share its paths.
//! Calls share a region if the rest is equal: their sizes, their ints and their large tables of data.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use hmcc_autodiff::{Paths, Real, Region, arrays, set_site};
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use super::outline::Outline;
use super::survey::Survey;
use super::{Part, Role};
use crate::library::Suffix;
use crate::stop::{Cause, Result};
use crate::trace::parts::{Pick, read, replace};
use crate::trace::{Context, Frame, Tracer, label};
use crate::typed::{Statement, StatementKind};
use crate::types::Type;
use crate::value::Value;

/// Once a part has so many regions, the ints and tables of its further calls are inputs too.
const MAX_VARIANTS: usize = 32;
/// A known container of more bytes than this is a table, which stays a constant of the region.
const TABLE_BYTES: usize = 1024;
/// Calls with more numbers than `WIDE` may pass `MAX_NUMBERS` between them. Beyond that, as when each
/// row's call takes all the rows, tracing the whole program again is cheaper.
const WIDE: usize = 256;
const MAX_NUMBERS: usize = 1 << 22;

/// The regions of one trace.
#[derive(Default)]
pub(in crate::trace) struct Calls {
    paths: Arc<Paths>,
    /// There is none for a signature that cannot be a region.
    regions: FxHashMap<(Part, Vec<Real>), Option<Made>>,
    variants: FxHashMap<Part, usize>,
    /// The number of each table, by its sizes and elements.
    tables: FxHashMap<(Vec<usize>, Vec<Real>), usize>,
    /// The same by address, with a handle that keeps the address taken.
    addresses: FxHashMap<usize, (usize, Value)>,
    wide_numbers: usize,
}

/// A region, and the form of its result.
type Made = (Arc<Region>, Value);

/// A call's arguments, split into the region's inputs and all else.
struct Capture {
    /// Whether known ints stay known, and whether a table that no call had before does.
    is_specific: bool,
    takes_tables: bool,
    signature: Vec<Real>,
    inputs: Vec<Real>,
}

impl Capture {
    /// The value with its inputs replaced by those of the region's graph.
    fn value(&mut self, value: &Value, calls: &mut Calls) -> Value {
        if let Some(table) = calls.table(value, self.takes_tables) {
            self.signature.extend([Real::of_node(2), Real::new(table as f64)]);
            return value.clone();
        }
        match value {
            Value::Array(items) | Value::Tuple(items) => {
                self.signature.extend([Real::of_node(3), Real::new(items.len() as f64)]);
                let items = Arc::new(items.iter().map(|item| self.value(item, calls)).collect());
                if matches!(value, Value::Array(_)) {
                    Value::Array(items)
                } else {
                    Value::Tuple(items)
                }
            }
            _ => {
                self.signature.extend(value.dims().into_iter().map(|size| Real::new(size as f64)));
                value.substitute(&mut |x| self.number(x, value.is_int()))
            }
        }
    }

    /// The library has cases of its own for a known infinity, so that stays known.
    fn number(&mut self, x: Real, is_int: bool) -> Real {
        if x.known().is_some_and(|x| !x.is_finite() || is_int && self.is_specific) {
            self.signature.push(x);
            return x;
        }
        self.signature.push(Real::of_node(x.node().is_some().into()));
        self.inputs.push(x);
        Real::of_node(self.inputs.len() - 1)
    }
}

impl Calls {
    /// The number of the table that a value is.
    fn table(&mut self, value: &Value, may_be_new: bool) -> Option<usize> {
        let address = match value {
            _ if value.bytes() <= TABLE_BYTES => return None,
            Value::Vector(v) | Value::RowVector(v) => Arc::as_ptr(v).addr(),
            Value::Matrix(m) => Arc::as_ptr(m).addr(),
            Value::Array(items) => Arc::as_ptr(items).addr(),
            _ => return None,
        };
        if let Some(&(number, _)) = self.addresses.get(&address) {
            return Some(number);
        }
        let contents = (!value.varies()).then(|| (value.dims(), value.reals().into_owned()))?;
        let (known, next) = (self.tables.get(&contents).copied(), self.tables.len());
        if known.is_some() || !may_be_new {
            return known;
        }
        self.tables.insert(contents, next);
        self.addresses.insert(address, (next, value.clone()));
        Some(next)
    }
}

/// All that it takes to trace a region, at any later time.
struct Body {
    context: Context,
    survey: Arc<Survey>,
    code: Code,
    arguments: Vec<Value>,
    outer_calls: usize,
}

enum Code {
    Function(usize),
    Statement(Arc<Outline>),
}

impl Body {
    /// A pair of the result, or else of what was written, and the addition to the target.
    fn run(&self) -> Result<Value> {
        let mut tracer = Tracer::in_frame(&self.context, Frame::new(Vec::new(), &[]), 0);
        (tracer.regions, tracer.outer_calls) = (Role::Inside(&self.survey), self.outer_calls);
        tracer.limit_as_retraced();
        let arguments = self.arguments.clone();
        let result = match &self.code {
            Code::Function(index) => tracer.capped(|one| one.call_user(*index, arguments, None))?,
            Code::Statement(outline) => {
                tracer.frame = Frame::new(Vec::new(), &outline.names);
                let ports = || outline.ports.iter();
                ports().zip(arguments).for_each(|(port, value)| tracer.define(port.inner, value));
                tracer.run(std::slice::from_ref(&outline.statement))?;
                let written = ports().filter(|port| port.is_written);
                Value::tuple(written.map(|port| tracer.frame.values[port.inner].clone()))
            }
        };
        let term = self.adds_to_target().then(|| tracer.target().into());
        Ok(Value::tuple([result, Value::tuple(term)]))
    }

    fn adds_to_target(&self) -> bool {
        use StatementKind::{Jacobian, Target, Tilde};
        let typed = self.context.program.typed();
        match &self.code {
            Code::Function(index) => Suffix::of(&typed.functions[*index].name).adds_to_target(),
            Code::Statement(outline) => Statement::walk(std::slice::from_ref(&outline.statement))
                .any(|one| {
                    matches!(one.kind, Target(_) | Jacobian(_) | Tilde(_))
                        || one.calls().any(|call| typed.suffix(*call.0).adds_to_target())
                }),
        }
    }

    /// A value of the form that [`Body::run`] gives, unless it takes a trace to know its sizes.
    fn form(&self) -> Option<Value> {
        let result = match &self.code {
            Code::Function(index) => {
                let body = &self.context.program.typed().functions[*index].body;
                let returned = Statement::walk(body).find_map(|one| match &one.kind {
                    StatementKind::Return(value) => value.as_ref(),
                    _ => None,
                });
                match returned.map(|expr| &expr.ty) {
                    None => Value::tuple([]),
                    Some(Type::Int) => Value::Int(0),
                    Some(Type::Real) => Real::ZERO.into(),
                    Some(_) => return None,
                }
            }
            Code::Statement(outline) => {
                let ports = outline.ports.iter().zip(&self.arguments);
                Value::tuple(ports.filter(|one| one.0.is_written).map(|one| one.1.clone()))
            }
        };
        let term = self.adds_to_target().then(|| Real::ZERO.into());
        Some(Value::tuple([result, Value::tuple(term)]))
    }

    /// Tries a few made-up points, for the sizes of the result and the cost. There is no region if one
    /// of them meets something that a region cannot express either.
    fn into_region(self, inputs: &[Real], paths: &Arc<Paths>) -> Option<Made> {
        let (mut form, mut operations) = (self.form(), 0);
        for (first, range) in [(0.3, 0.4), (1.7, -0.5), (-0.6, 2.0)] {
            let made_up = |i: usize| first + range * i as f64 / inputs.len() as f64;
            let point = inputs.iter().enumerate().map(|(i, x)| x.known().unwrap_or(made_up(i)));
            let (length, result) =
                Region::sample(&point.collect::<Vec<_>>(), form.is_none(), |_| self.run());
            operations = length;
            match result {
                Some(Ok(result)) => form = Some(result),
                Some(Err(stop)) if stop.0.cause == Cause::Retrace => return None,
                _ => {}
            }
            if form.is_some() {
                break;
            }
        }
        let (form, settings) = (form?, self.context.settings);
        let (expected, outputs) = (form.clone(), form.reals().len());
        let trace = Box::new(move |_: &[Real]| {
            let mut result = expected.clone();
            let ran = self.run().and_then(|found| replace(&mut result, found));
            ran.map(|()| result.reals().into_owned()).map_err(|stop| stop.0.message)
        });
        let varies = inputs.iter().map(|x| x.node().is_some()).collect();
        Some((Region::new(trace, varies, outputs, operations, settings, paths), form))
    }
}

impl<'p> Tracer<'p> {
    /// The result of a user's function, if its call is one of a region.
    pub(in crate::trace) fn function_as_region(
        &mut self,
        index: usize,
        arguments: &[Value],
        from: Option<Span>,
    ) -> Option<Value> {
        let Role::Around(regions, _) = self.regions else { return None };
        let part = Part::Function(index);
        regions.marks.get(&part).filter(|_| !arrays::refuse())?;
        let code = || Code::Function(index);
        self.call_region(part, 0, code, arguments, from.unwrap_or(self.in_block))
    }

    /// Runs a statement as the call of a region, and tells whether it is one.
    #[inline]
    pub(in crate::trace) fn statement_as_region(&mut self, statement: &Statement) -> Result<bool> {
        let Role::Around(regions, _) = self.regions else { return Ok(false) };
        let Some(mark) = regions.marks.get(&Part::of(statement)) else { return Ok(false) };
        if arrays::refuse() {
            return Ok(false);
        }
        for (variant, outline) in mark.outlines.iter().enumerate() {
            if let Some(declaration) = &mark.outlines[1].declared {
                self.declare(declaration)?;
            }
            // An index is found here even if the statement would not get to it, so it must not reject.
            let Some(arguments) = self.under(Real::ZERO, |tracer| tracer.ports(outline)) else {
                continue;
            };
            let (part, code) = (Part::of(statement), || Code::Statement(outline.clone()));
            let Some(results) = self.call_region(part, variant, code, &arguments, statement.span)
            else {
                break;
            };
            drop(arguments);
            let written = outline.ports.iter().filter(|port| port.is_written);
            for (port, result) in written.zip(results.items()) {
                self.assign(&port.outer, result.clone())?;
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// The values of an outline's ports, unless an index is not at hand or out of range, or what is
    /// written through one port could be seen through another.
    fn ports(&mut self, outline: &'p Outline) -> Option<Vec<Value>> {
        let (mut values, mut places) = (Vec::new(), Vec::<Vec<i32>>::new());
        for port in &outline.ports {
            let indexes = port.outer.indexes().map(|index| self.int(index).ok());
            let indexes: Vec<i32> = indexes.collect::<Option<_>>()?;
            let overlaps = outline.ports.iter().zip(&places).any(|(other, theirs)| {
                other.outer.slot == port.outer.slot
                    && (other.is_written || port.is_written)
                    && theirs.iter().zip(&indexes).all(|(a, b)| a == b)
            });
            let picks: Vec<Pick> = indexes.iter().map(|&i| Pick::One(i)).collect();
            values.push(
                read(&self.frame.values[port.outer.slot], &picks).ok().filter(|_| !overlaps)?,
            );
            places.push(indexes);
        }
        Some(values)
    }

    fn call_region(
        &mut self,
        part: Part,
        variant: usize,
        code: impl FnOnce() -> Code,
        arguments: &[Value],
        span: Span,
    ) -> Option<Value> {
        let Role::Around(regions, calls) = &mut self.regions else { return None };
        let has_room = calls.variants.get(&part).is_none_or(|&count| count < MAX_VARIANTS);
        let capture = |calls: &mut Calls, is_specific, takes_tables| {
            let signature = vec![Real::new(variant as f64)];
            let mut capture = Capture { is_specific, takes_tables, signature, inputs: Vec::new() };
            let arguments: Vec<_> = arguments.iter().map(|x| capture.value(x, calls)).collect();
            ((part, capture.signature), capture.inputs, arguments)
        };
        let (mut key, mut inputs, mut arguments) = capture(calls, true, has_room);
        if !has_room && !calls.regions.contains_key(&key) {
            (key, inputs, arguments) = capture(calls, false, false);
        }
        if inputs.iter().all(|x| x.node().is_none()) {
            return None;
        }
        let made = calls.regions.entry(key).or_insert_with(|| {
            *calls.variants.entry(part).or_default() += 1;
            let (context, survey) = (self.context.clone(), regions.survey.clone());
            let outer_calls = self.outer_calls + self.calls.len();
            Body { context, survey, code: code(), arguments, outer_calls }
                .into_region(&inputs, &calls.paths)
        });
        let (region, form) = made.as_ref()?;
        let numbers = inputs.len() + region.outputs();
        if numbers > WIDE {
            calls.wide_numbers += numbers;
            (calls.wide_numbers <= MAX_NUMBERS).then_some(())?;
        }
        regions.marks[&part].is_used.store(true, Ordering::Relaxed);
        set_site(label(span));
        let mut outputs = region.call(self.path, &inputs).into_iter();
        let results = form.substitute(&mut |_| outputs.next().expect("they were counted"));
        if let [term] = results.items()[1].items() {
            self.add_to_target(Some(span), term.real());
        }
        Some(results.items()[0].clone())
    }
}
