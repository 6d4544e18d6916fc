//! What each slot holds while code is generated, and the cheapest way to read it.
//!
//! A processor hands a pending store on to a load that lies within it. A load that spans several
//! must wait until all have reached the cache, so such a vector is put together from its parts.

use std::ops::Range;

use super::ssa::{Address, Binary, Function, LANES, Op, Value};
use crate::kernels::instruction::{Code, Slot};

/// For about this many nodes after a store, it has not reached the cache.
const PENDING: usize = 200;
/// For about this many nodes after it was computed, a value is quicker to shuffle than to load.
const FRESH: usize = 24;

/// One write to the arena.
#[derive(Clone, Copy)]
struct Write {
    first: Slot,
    /// The lanes of each store that it is made of.
    width: usize,
    /// The node that does it.
    node: Value,
    /// What was written, unless the interpreter wrote it.
    value: Option<Value>,
    time: usize,
}

pub struct Slots<'a> {
    code: &'a Code,
    pub function: Function,
    writes: Vec<Write>,
    /// For each slot from zero up, one more than the number of its write, or zero.
    writers: Vec<u32>,
    /// The writes before this one are forgotten.
    first_write: usize,
    /// The time spent in calls. Each node counts as one unit of time.
    called: usize,
}

impl<'a> Slots<'a> {
    pub fn new(code: &'a Code) -> Self {
        Self {
            code,
            function: Function::default(),
            writes: Vec::new(),
            writers: vec![0; code.slots + LANES],
            first_write: 0,
            called: 0,
        }
    }

    /// The number in a constant slot.
    pub fn known(&self, slot: Slot) -> Option<f64> {
        usize::try_from(-1 - slot.0).ok().map(|place| self.code.constants[place])
    }

    fn now(&self) -> usize {
        self.function.nodes.len() + self.called
    }

    fn writer(&self, slot: Slot) -> Option<&Write> {
        let number = *self.writers.get(usize::try_from(slot.0).ok()?)? as usize;
        (number > self.first_write).then(|| &self.writes[number - 1])
    }

    fn record(&mut self, write: Write, lanes: usize) {
        self.writes.push(write);
        self.writers[write.first.0 as usize..][..lanes].fill(self.writes.len() as u32);
    }

    pub fn write(&mut self, to: Slot, lanes: usize, value: Value) {
        let node = self.function.push(Op::Store { to, is_read: false }, lanes, &[value]);
        let width = lanes.next_power_of_two();
        self.record(Write { first: to, width, node, value: Some(value), time: self.now() }, lanes);
    }

    /// Makes sure that a slot's number is in the arena, and tells when it is ready.
    pub fn keep(&mut self, slot: Slot) -> u32 {
        self.writer(slot).map(|write| write.node).map_or(0, |node| self.keep_store(node))
    }

    fn keep_store(&mut self, node: Value) -> u32 {
        if let Op::Store { is_read, .. } = &mut self.function.nodes[node.index()].op {
            *is_read = true;
        }
        self.function.ready(node)
    }

    /// Puts every result in the arena and forgets it, for an instruction that may touch any slot.
    pub fn flush(&mut self) {
        for write in self.first_write..self.writes.len() {
            self.keep_store(self.writes[write].node);
        }
        self.first_write = self.writes.len();
        self.function.stop_sharing();
    }

    /// Notes that a call takes about as long as this many nodes.
    pub fn pass(&mut self, time: usize) {
        self.called += time;
    }

    /// Notes that the interpreter wrote these slots at `node`, `width` lanes at a time.
    pub fn written(&mut self, slots: Range<Slot>, width: usize, node: Value) {
        let write = Write { first: slots.start, width, node, value: None, time: self.now() };
        self.record(write, (slots.end.0 - slots.start.0) as usize);
    }

    /// Whether a load of `lanes` from `first` on would wait for stores.
    fn stalls(&self, first: Slot, lanes: usize) -> bool {
        let width = lanes.next_power_of_two();
        let mut writes = (0..width).filter_map(|lane| self.writer(first + lane));
        let is_forwarded = self.writer(first).is_some_and(|write| {
            (first.0 - write.first.0) as usize % write.width + width <= write.width
                && writes.clone().all(|other| other.node == write.node)
        });
        !is_forwarded && writes.any(|write| self.now() - write.time < PENDING)
    }

    /// The one value that these slots are lanes of, those lanes, and whether it is likely to be in a register.
    fn lanes_of_value(&self, slots: &[Slot]) -> Option<(Value, [u8; LANES], bool)> {
        let write = self.writer(slots[0])?;
        let (value, mut lanes) = (write.value?, [0, 1, 2, 3]);
        for (lane, &slot) in lanes.iter_mut().zip(slots) {
            self.writer(slot).filter(|other| other.node == write.node)?;
            *lane = (slot.0 - write.first.0) as u8;
        }
        let is_fresh = self.now() - write.time < FRESH && !self.function[value].is_in_memory();
        Some((value, lanes, is_fresh))
    }

    /// A load or a broadcast that reads these slots.
    fn fetch(&mut self, op: Op, lanes: usize, slots: &[Slot]) -> Value {
        let ready = slots.iter().map(|&slot| self.keep(slot)).max().unwrap_or(0);
        let value = self.function.share(op, lanes, &[]);
        self.function.delay(value, ready + 8);
        value
    }

    /// A value with these slots as its lanes.
    pub fn read(&mut self, slots: &[Slot]) -> Value {
        let (first, lanes) = (slots[0], slots.len());
        if slots.iter().all(|&slot| slot < Slot::FIRST) {
            let mut numbers = [0.0; LANES];
            numbers
                .iter_mut()
                .zip(slots)
                .for_each(|(x, &slot)| *x = self.known(slot).unwrap_or(0.0));
            return self.function.constants(&numbers[..lanes]);
        }
        match self.lanes_of_value(slots) {
            Some((value, [0, 1, 2, 3], _)) => return value,
            Some((value, order, true)) => {
                return self.function.share(Op::Permute(order), lanes, &[value]);
            }
            _ => {}
        }
        let is_run = (0..lanes).all(|lane| slots[lane] == first + lane);
        if lanes == 1 || is_run && !self.stalls(first, lanes) {
            return self.fetch(Op::Load(Address::Slot(first)), lanes, slots);
        }
        if slots.iter().all(|&slot| slot == first) {
            return self.fetch(
                Op::Broadcast(Address::Slot(first)),
                lanes.next_power_of_two(),
                slots,
            );
        }
        let (least, most) = slots.iter().fold((first, first), |(a, b), &x| (a.min(x), b.max(x)));
        let span = (most.0 - least.0) as usize + 1;
        if lanes > 2 && span <= LANES && !self.stalls(least, span) {
            let near = self.fetch(Op::Load(Address::Slot(least)), span, slots);
            let order = std::array::from_fn(|lane| (slots[lane.min(lanes - 1)].0 - least.0) as u8);
            return self.function.share(Op::Permute(order), lanes, &[near]);
        }
        let (op, half) = if lanes == 2 { (Binary::Pair, 1) } else { (Binary::Join, 2) };
        let halves = [self.read(&slots[..half]), self.read(&slots[half..])];
        self.function.share(Op::Binary(op), lanes, &halves)
    }
}
