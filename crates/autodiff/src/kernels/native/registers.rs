//! Gives each value one of the sixteen vector registers. When none is free, the value that is needed
//! last gives up its own (Belady's rule), and is spilled unless it is in memory already.

use super::encode::{Assembler, Place, REGISTERS, Register};
use super::ssa::{Address, Binary, Function, LANES, Node, Op, Value};
use crate::kernels::instruction::Slot;

const NEVER: u32 = u32::MAX;

/// A value that is used again within this many nodes is worth loading into a register.
const SOON: u32 = 16;

#[derive(Clone, Copy)]
struct State {
    register: Option<Register>,
    /// Where it goes when it is spilled: to its own slots, if it has any and fills them exactly.
    home: Option<Slot>,
    is_at_home: bool,
    /// The position of the next node that reads it.
    next_use: u32,
}

struct Allocator<'a> {
    function: &'a Function,
    assembler: Assembler,
    states: Vec<State>,
    holders: [Option<Value>; REGISTERS],
    /// A bit for each register that the current node reads.
    locked: u32,
    position: u32,
    /// For each operand of the current node, the position of its next use.
    later: [u32; 3],
    first_spill: Slot,
    spills_end: Slot,
    free_spills: Vec<Slot>,
}

/// The code of a function, and the number of slots that it needs with its spills.
pub fn assemble(function: &Function, first_spill: usize) -> (Assembler, usize) {
    let order = function.schedule();
    let unused = State { register: None, home: None, is_at_home: false, next_use: NEVER };
    let mut states = vec![unused; function.nodes.len()];
    // Until a store's turn has come, an earlier instruction may overrun its slots.
    for (index, node) in function.nodes.iter().enumerate() {
        if let (Op::Store { to, .. }, &[value]) = (node.op, node.operands())
            && value.index() + 1 == index
            && node.lanes == function[value].lanes
            && node.lanes.is_power_of_two()
        {
            states[value.index()].home.get_or_insert(to);
        }
    }
    let mut later = vec![[NEVER; 3]; order.len()];
    for (position, &value) in order.iter().enumerate().rev() {
        let operands = function[value].operands();
        later[position]
            .iter_mut()
            .zip(operands)
            .for_each(|(next, x)| *next = states[x.index()].next_use);
        operands.iter().for_each(|x| states[x.index()].next_use = position as u32);
    }
    let mut allocator = Allocator {
        function,
        assembler: Assembler::new(),
        states,
        holders: [None; REGISTERS],
        locked: 0,
        position: 0,
        later: [NEVER; 3],
        first_spill: Slot::FIRST + first_spill,
        spills_end: Slot::FIRST + first_spill,
        free_spills: Vec::new(),
    };
    for (&value, later) in order.iter().zip(later) {
        allocator.later = later;
        allocator.node(value);
        allocator.free_spills_of(&function[value]);
        allocator.position += 1;
    }
    (allocator.assembler, allocator.spills_end.0 as usize)
}

impl Allocator<'_> {
    fn node(&mut self, value: Value) {
        let node = &self.function[value];
        let (x, lanes) = (node.operands(), node.lanes);
        match node.op {
            Op::Load(_) | Op::Broadcast(_) => unreachable!("it happens where it is used"),
            Op::Binary(op) => {
                let commutes = matches!(op, Binary::Add | Binary::Mul | Binary::And);
                let (a, b) = if commutes && self.is_held(x[1]) { (1, 0) } else { (0, 1) };
                let a = self.register(x[a]);
                let b = self.place(node, b, Assembler::lanes_read(op, lanes));
                let to = self.result(value);
                self.assembler.binary(op, lanes, to, a, b);
            }
            Op::Sqrt => {
                let (a, to) = (self.register(x[0]), self.result(value));
                self.assembler.sqrt(lanes, to, a);
            }
            Op::Permute(order) => {
                let (a, to) = (self.register(x[0]), self.result(value));
                self.assembler.permute(lanes, to, a, order);
            }
            Op::Blend => {
                let (operands, to) = ([0, 1, 2].map(|i| self.register(x[i])), self.result(value));
                self.assembler.blend(lanes, to, operands);
            }
            Op::MulAdd { negate_addend, negate_product } => {
                self.mul_add(value, negate_addend, negate_product)
            }
            Op::Store { to, .. } => {
                let a = self.register(x[0]);
                let state = &mut self.states[x[0].index()];
                if state.home != Some(to) || !std::mem::replace(&mut state.is_at_home, true) {
                    self.assembler.store(lanes, Address::Slot(to), a);
                }
                self.release(node);
            }
            Op::Require { instruction } => {
                let mask = self.register(x[0]);
                self.assembler.require(lanes, mask, instruction);
                self.release(node);
            }
            Op::Apply(address) => {
                let (a, b) = (self.register(x[0]), x.get(1).map(|&b| self.register(b)));
                self.release(node);
                self.evict_all();
                self.assembler.apply(address, a, b);
                self.hold(Register(0), value);
            }
            // The next node has taken over its instructions.
            Op::Interpret { start, end } if start == end => {}
            Op::Interpret { start, end } => {
                self.evict_all();
                self.assembler.interpret(start, end);
            }
        }
    }

    /// The instruction overwrites one of its three operands, and may read another from memory.
    fn mul_add(&mut self, value: Value, negate_addend: bool, negate_product: bool) {
        let node = &self.function[value];
        let x = node.operands();
        let cost_of_overwriting = |&i: &usize| match (self.is_held(x[i]), self.later[i]) {
            (true, NEVER) => 0,
            (false, later) if later - self.position > SOON => 1,
            _ => 2,
        };
        let target = (0..3).min_by_key(cost_of_overwriting).unwrap_or(0);
        let is_spare = cost_of_overwriting(&target) < 2;
        let (a, b) = [(1, 2), (0, 2), (0, 1)][target];
        let (a, b) = if self.is_held(x[b]) { (b, a) } else { (a, b) };
        let (mut to, first) = (self.register(x[target]), self.register(x[a]));
        let second = self.place(node, b, node.lanes);
        if !is_spare {
            let from = std::mem::replace(&mut to, self.vacant());
            self.assembler.copy(to, from);
        }
        self.release(node);
        self.evict(to);
        self.hold(to, value);
        let addend = [target, a, b].iter().position(|&i| i == 0).unwrap_or(0);
        self.assembler.mul_add(
            node.lanes,
            (to, first, second),
            addend,
            negate_addend,
            negate_product,
        );
    }

    fn is_held(&self, value: Value) -> bool {
        self.states[value.index()].register.is_some()
    }

    fn hold(&mut self, register: Register, value: Value) {
        self.holders[usize::from(register.0)] = Some(value);
        self.states[value.index()].register = Some(register);
    }

    /// Where a value that is not in a register can be loaded from, unless it is a broadcast.
    fn address(&self, value: Value) -> Option<Address> {
        match self.function[value].op {
            Op::Load(address) => Some(address),
            Op::Broadcast(_) => None,
            _ => self.states[value.index()].home.map(Address::Slot),
        }
    }

    /// Puts an operand of the current node in a register.
    fn register(&mut self, value: Value) -> Register {
        let register = self.states[value.index()].register.unwrap_or_else(|| {
            let (register, Node { op, lanes, .. }) = (self.vacant(), self.function[value]);
            match (op, self.address(value)) {
                (Op::Broadcast(address), _) => self.assembler.broadcast(lanes, register, address),
                (_, Some(address)) => self.assembler.load(lanes, register, address),
                (_, None) => unreachable!("a value is spilled before it loses its register"),
            }
            self.hold(register, value);
            register
        });
        self.locked |= 1 << register.0;
        register
    }

    /// A place from which an instruction can read `lanes` of an operand of the current node.
    fn place(&mut self, node: &Node, operand: usize, lanes: u8) -> Place {
        let value = node.operands()[operand];
        let stays_in_memory = !self.is_held(value)
            && self.later[operand] - self.position > SOON
            && lanes <= self.function[value].lanes.next_power_of_two();
        match self.address(value) {
            Some(address) if stays_in_memory => Place::Memory(address),
            _ => Place::Register(self.register(value)),
        }
    }

    /// Moves on from the current node's operands, and frees what is no longer needed.
    fn release(&mut self, node: &Node) {
        self.locked = 0;
        for (value, later) in node.operands().iter().zip(self.later) {
            let state = &mut self.states[value.index()];
            state.next_use = later;
            if later == NEVER
                && let Some(register) = state.register.take()
            {
                self.holders[usize::from(register.0)] = None;
            }
        }
    }

    /// Frees the spill slots that a node was the last to read.
    fn free_spills_of(&mut self, node: &Node) {
        for value in node.operands() {
            let state = &mut self.states[value.index()];
            let is_free = |home: &mut Slot| state.next_use == NEVER && *home >= self.first_spill;
            self.free_spills.extend(state.home.take_if(is_free));
        }
    }

    /// A register for the current node's result, which may be that of an operand.
    fn result(&mut self, value: Value) -> Register {
        self.release(&self.function[value]);
        let register = self.vacant();
        self.hold(register, value);
        register
    }

    fn vacant(&mut self) -> Register {
        let next_use =
            |&i: &usize| self.holders[i].map_or(NEVER, |x| self.states[x.index()].next_use);
        let chosen =
            self.holders.iter().position(Option::is_none).or_else(|| {
                (0..REGISTERS).filter(|i| self.locked & 1 << i == 0).max_by_key(next_use)
            });
        let register = Register(chosen.expect("a node locks few registers") as u8);
        self.evict(register);
        register
    }

    fn evict(&mut self, register: Register) {
        let Some(value) = self.holders[usize::from(register.0)].take() else { return };
        let (node, state) = (&self.function[value], &mut self.states[value.index()]);
        state.register = None;
        if !node.is_in_memory() && !std::mem::replace(&mut state.is_at_home, true) {
            let home = *state.home.get_or_insert_with(|| {
                self.free_spills.pop().unwrap_or_else(|| {
                    let end = self.spills_end + LANES;
                    std::mem::replace(&mut self.spills_end, end)
                })
            });
            self.assembler.store(node.lanes, Address::Slot(home), register);
        }
    }

    /// A call may overwrite every vector register.
    fn evict_all(&mut self) {
        (0..REGISTERS as u8).for_each(|register| self.evict(Register(register)));
    }
}
