//! Operations on up to four lanes, in static single assignment form.

use std::ops::Index;

use rustc_hash::FxHashMap;

use crate::kernels::instruction::Slot;

/// The lanes of a register.
pub const LANES: usize = 4;

/// The result of the node of this number. Its first lanes may stand for a narrower value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u32);

impl Value {
    const NONE: Self = Self(u32::MAX);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Slot(Slot),
    /// A place in [`Function::pool`].
    Pool(u32),
}

/// Comparisons give masks, and `Min` and `Max` give the second operand if either is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    Less,
    LessEqual,
    Equal,
    And,
    /// Two single lanes side by side.
    Pair,
    /// Two pairs side by side.
    Join,
}

/// What a node does with its operands `a`, `b`, `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Loads and broadcasts happen where their value is used, and again if need be.
    Load(Address),
    Broadcast(Address),
    Binary(Binary),
    Sqrt,
    /// `a + b * c`, with either term negated.
    MulAdd {
        negate_addend: bool,
        negate_product: bool,
    },
    /// `b` where the mask `c` is set, else `a`.
    Blend,
    /// The lanes of `a` with these numbers.
    Permute([u8; LANES]),
    /// Calls the function at this address on whole registers.
    Apply(usize),
    /// `a` belongs in these slots. It is put there only if something reads them or `a` is spilled.
    Store {
        to: Slot,
        is_read: bool,
    },
    /// Fails this instruction unless every lane of the mask `a` is set.
    Require {
        instruction: u32,
    },
    /// Runs a range of instructions on the interpreter.
    Interpret {
        start: u32,
        end: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    /// Three lanes take a whole register, and the last holds any number.
    pub lanes: u8,
    operands: [Value; 3],
}

impl Node {
    fn new(op: Op, lanes: usize, given: &[Value]) -> Self {
        let operands = std::array::from_fn(|i| given.get(i).copied().unwrap_or(Value::NONE));
        Self { op, lanes: lanes as u8, operands }
    }

    pub fn operands(&self) -> &[Value] {
        &self.operands[..self.operands.iter().filter(|&&x| x != Value::NONE).count()]
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(self.op, Op::Load(_) | Op::Broadcast(_))
    }

    fn has_effect(&self) -> bool {
        matches!(
            self.op,
            Op::Store { is_read: true, .. } | Op::Require { .. } | Op::Interpret { .. }
        )
    }
}

/// Straight-line code, with the numbers that it reads.
#[derive(Default)]
pub struct Function {
    pub nodes: Vec<Node>,
    pub pool: Vec<f64>,
    /// For each node, the cycle at which a processor of endless width would have its result.
    ready: Vec<u32>,
    shared: FxHashMap<Node, Value>,
    constants: FxHashMap<([u64; LANES], usize), Value>,
}

impl Index<Value> for Function {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl Function {
    pub fn push(&mut self, op: Op, lanes: usize, operands: &[Value]) -> Value {
        let latency = match op {
            Op::Load(_) | Op::Broadcast(_) | Op::Store { .. } | Op::Require { .. } => 0,
            Op::Binary(Binary::Div) | Op::Sqrt => 15,
            Op::Apply(_) | Op::Interpret { .. } => 60,
            _ => 3,
        };
        self.ready.push(operands.iter().map(|&x| self.ready(x)).max().unwrap_or(0) + latency);
        self.nodes.push(Node::new(op, lanes, operands));
        Value(self.nodes.len() as u32 - 1)
    }

    /// Like [`Function::push`], but returns an equal node that was shared before.
    pub fn share(&mut self, op: Op, lanes: usize, operands: &[Value]) -> Value {
        let next = Value(self.nodes.len() as u32);
        match *self.shared.entry(Node::new(op, lanes, operands)).or_insert(next) {
            value if value == next => self.push(op, lanes, operands),
            value => value,
        }
    }

    /// Shares no earlier node from here on.
    pub fn stop_sharing(&mut self) {
        self.shared = FxHashMap::default();
    }

    pub fn binary(&mut self, op: Binary, lanes: usize, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op), lanes, &[a, b])
    }

    /// Known numbers, one for each lane.
    pub fn constants(&mut self, numbers: &[f64]) -> Value {
        let width = numbers.len().next_power_of_two();
        let padded: [f64; LANES] = std::array::from_fn(|i| numbers[i.min(numbers.len() - 1)]);
        let next = Value(self.nodes.len() as u32);
        let value = *self.constants.entry((padded.map(f64::to_bits), width)).or_insert(next);
        if value == next {
            let place = self.pool.len().next_multiple_of(width);
            self.pool.resize(place, 0.0);
            self.pool.extend(&padded[..width]);
            self.push(Op::Load(Address::Pool(place as u32)), width, &[]);
        }
        value
    }

    pub fn constant(&mut self, number: f64, lanes: usize) -> Value {
        self.constants(&[number; LANES][..lanes])
    }

    pub fn ready(&self, value: Value) -> u32 {
        self.ready[value.index()]
    }

    /// Notes that a value waits for something that is not its operand.
    pub fn delay(&mut self, value: Value, until: u32) {
        self.ready[value.index()] = self.ready(value).max(until);
    }

    /// The nodes to run, in order. A result that is stored or has several uses keeps its turn. Any
    /// other node comes just before its first use, so that it holds a register only briefly.
    pub fn schedule(&self) -> Vec<Value> {
        let mut uses = vec![0u32; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if uses[index] > 0 || node.has_effect() {
                node.operands().iter().for_each(|x| uses[x.index()] += 1);
            }
        }
        let mut done: Vec<bool> = self.nodes.iter().map(Node::is_in_memory).collect();
        let (mut order, mut stack) = (Vec::new(), Vec::new());
        for (index, node) in (0..).zip(&self.nodes) {
            match node.op {
                _ if node.has_effect() => stack.push(Value(index)),
                Op::Store { .. } if uses[node.operands[0].index()] > 1 => {
                    stack.push(node.operands[0])
                }
                _ => {}
            }
            while let Some(&top) = stack.last() {
                if let Some(&operand) = self[top].operands().iter().find(|x| !done[x.index()]) {
                    stack.push(operand);
                    continue;
                }
                stack.pop();
                if !std::mem::replace(&mut done[top.index()], true) {
                    order.push(top);
                }
            }
        }
        order
    }
}
