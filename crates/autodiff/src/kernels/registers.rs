//! Kernels for the code of a [region](crate::Region), in which each lane belongs to one call.
//!
//! A register holds one number for each lane, and has an adjoint beside it. Code runs in every vector
//! from its first lane to its last, so the other lanes hold any numbers at all. Their adjoints are zero,
//! as all are between runs, and a zero adjoint passes on zero whatever the derivative.

use std::sync::Arc;

use super::instruction::{KernelOp, OVERRUN, Operand, Slot};
use super::vector::{Portable, Vector};
use super::{Memory, elementwise};
use crate::graph::{Block, Interval, Real, Scratch};
use crate::settings::Kernels;

/// The number of a register. A step's result has a higher one than all that is still needed.
pub type Register = u32;
/// A set of lanes, one in each bit.
pub type Lanes = u32;

/// The lanes of a set, in order.
pub fn each(mut lanes: Lanes) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

/// Where an operand is a [`Real`], a node stands for the register of its number.
#[derive(Debug)]
pub enum Step {
    /// `a * scale + offset`.
    Affine {
        to: Register,
        a: Register,
        scale: f64,
        offset: f64,
    },
    /// `a + b * weight`.
    Add {
        to: Register,
        a: Register,
        b: Register,
        weight: f64,
    },
    Mul {
        to: Register,
        a: Register,
        b: Register,
    },
    Map {
        op: KernelOp,
        to: Register,
        operands: Box<[Real]>,
    },
    Guard(Register, Interval),
    Block(Box<BlockStep>),
}

/// A block, which runs lane by lane.
#[derive(Debug)]
pub struct BlockStep {
    pub block: Arc<dyn Block>,
    pub inputs: Vec<Real>,
    pub wanted: Vec<bool>,
    /// The register of the first output.
    pub to: Register,
    pub scratch: Scratch,
}

/// A part of the reverse sweep.
#[derive(Debug)]
pub enum Rule {
    /// The next `length` rules pass on the adjoint of `from`, and are skipped if it has none.
    From {
        from: Register,
        length: u32,
    },
    /// Computes a part of a partial derivative.
    Step(Step),
    /// Adds that adjoint, times a factor, to the adjoint of `to`. The last edge clears it.
    Edge {
        to: Register,
        factor: Factor,
        is_last: bool,
    },
    Block(Box<BlockStep>),
}

#[derive(Clone, Copy, Debug)]
pub enum Factor {
    Known(f64),
    In(Register),
    /// One where this register is not zero. Elsewhere not even a NaN is passed on.
    If(Register),
    Unless(Register),
}

/// The slots before the first register, for the known operands of a step.
const FRONT: usize = 8;

#[derive(Debug)]
pub struct Registers {
    kernels: Kernels,
    /// How many lanes a register has, which is a whole number of vectors.
    width: usize,
    /// How many registers both arrays have room for.
    count: usize,
    values: Vec<f64>,
    adjoints: Vec<f64>,
    has_adjoint: Vec<bool>,
}

impl Default for Registers {
    fn default() -> Self {
        let (values, adjoints, has_adjoint) = Default::default();
        Self { kernels: Kernels::Portable, width: 0, count: 0, values, adjoints, has_adjoint }
    }
}

/// Calls a method with the vectors of the registers' kernels, in a function that has their features.
macro_rules! on_kernels {
    ($self:ident.$method:ident($($argument:expr),*)) => {
        on_kernels!(@ $self, $method, ($($argument),*), Avx512 Avx2)
    };
    (@ $self:ident, $method:ident, $arguments:tt, $($family:ident)*) => {
        match $self.kernels {
            $(#[cfg(target_arch = "x86_64")]
            Kernels::$family => super::x86::$family::apart(
                #[inline(always)]
                || $self.$method::<super::x86::$family> $arguments,
            ),)*
            _ => $self.$method::<Portable<2>> $arguments,
        }
    };
}

impl Registers {
    /// The lanes of one vector.
    pub fn narrowest(kernels: Kernels) -> usize {
        match kernels {
            Kernels::Portable => 2,
            Kernels::Avx2 => 4,
            Kernels::Avx512 => 8,
        }
    }

    pub fn is_narrowest(&self) -> bool {
        self.width == Self::narrowest(self.kernels)
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Starts again with at least so many lanes. `kernels` must come from a [`Settings`](crate::Settings).
    pub fn set_width(&mut self, kernels: Kernels, lanes: usize) {
        let width = lanes.next_multiple_of(Self::narrowest(kernels));
        if (kernels, width) != (self.kernels, self.width) {
            (self.kernels, self.width, self.count) = (kernels, width, 0);
        }
    }

    /// Makes room for so many registers.
    #[inline]
    pub fn reserve(&mut self, count: usize) {
        if count > self.count {
            self.count = count;
            let length = self.values.len().max(FRONT + count * self.width + OVERRUN);
            assert!(i32::try_from(length).is_ok(), "the length of a path is limited");
            self.values.resize(length, 0.0);
            self.adjoints.resize(length, 0.0);
            self.has_adjoint.resize(self.has_adjoint.len().max(count), false);
        }
    }

    /// Clears the adjoints after a run that did not reach its end.
    pub fn forget_adjoints(&mut self) {
        for register in 0..self.count {
            if std::mem::take(&mut self.has_adjoint[register]) {
                self.adjoints[FRONT + register * self.width..][..self.width].fill(0.0);
            }
        }
    }

    #[inline]
    pub fn value(&mut self, register: usize, lane: usize) -> &mut f64 {
        &mut self.values[FRONT + register * self.width + lane]
    }

    #[inline]
    pub fn read(&mut self, x: Real, lane: usize) -> f64 {
        x.node().map_or(x.number(), |register| *self.value(register, lane))
    }

    #[inline]
    pub fn add_adjoint(&mut self, register: usize, lane: usize, term: f64) {
        self.has_adjoint[register] = true;
        self.adjoints[FRONT + register * self.width + lane] += term;
    }

    #[inline]
    pub fn take_adjoint(&mut self, register: usize, lane: usize) -> f64 {
        std::mem::take(&mut self.adjoints[FRONT + register * self.width + lane])
    }

    /// Runs steps, and tells whether every guard and block succeeded in `lanes`.
    pub fn forward(&mut self, steps: &mut [Step], lanes: Lanes) -> bool {
        on_kernels!(self.forward_on(steps, lanes))
    }

    pub fn backward(&mut self, rules: &mut [Rule], lanes: Lanes) {
        on_kernels!(self.backward_on(rules, lanes))
    }

    /// Those of `lanes` in which a register lies in an interval.
    pub fn within(&mut self, x: Register, interval: Interval, lanes: Lanes) -> Lanes {
        on_kernels!(self.within_on(x, interval, lanes))
    }

    #[inline(always)]
    fn window<V: Vector>(&mut self, lanes: Lanes) -> Window {
        let first = lanes.trailing_zeros() as usize / V::LANES * V::LANES;
        let end = (Lanes::BITS - lanes.leading_zeros()) as usize;
        assert!(first < end && end <= self.width && self.width.is_multiple_of(V::LANES));
        let memory = |numbers: &mut Vec<f64>| Memory::of_slots(numbers.as_mut_ptr());
        let (values, adjoints) = (memory(&mut self.values), memory(&mut self.adjoints));
        Window { values, adjoints, first, lanes: end - first, width: self.width, count: self.count }
    }

    #[inline(always)]
    fn within_on<V: Vector>(&mut self, x: Register, interval: Interval, lanes: Lanes) -> Lanes {
        let window = self.window::<V>(lanes);
        let (slot, mut inside) = (window.slot(x), 0);
        for lane in (0..window.lanes).step_by(V::LANES) {
            let x: V = window.values.read(Operand::Run(slot), lane);
            inside |= (V::bits(V::splat(interval.low).less_equal(x))
                & V::bits(x.less_equal(V::splat(interval.high))))
                << lane;
        }
        inside << window.first & lanes
    }

    #[inline(always)]
    fn forward_on<V: Vector>(&mut self, steps: &mut [Step], lanes: Lanes) -> bool {
        let mut window = self.window::<V>(lanes);
        for step in steps {
            let succeeded = match step {
                Step::Guard(x, interval) => self.within_on::<V>(*x, *interval, lanes) == lanes,
                Step::Block(step) => self.block(step, lanes),
                step => {
                    window.step::<V>(step);
                    continue;
                }
            };
            if !succeeded {
                return false;
            }
            window = self.window::<V>(lanes);
        }
        true
    }

    #[inline(always)]
    fn backward_on<V: Vector>(&mut self, rules: &mut [Rule], lanes: Lanes) {
        let (mut window, mut next, mut source) = (self.window::<V>(lanes), 0, 0);
        while let Some(rule) = rules.get(next) {
            next += 1;
            match *rule {
                Rule::From { from, length } => {
                    source = from;
                    if !std::mem::take(&mut self.has_adjoint[from as usize]) {
                        next += length as usize;
                    }
                }
                Rule::Step(ref step) => window.step::<V>(step),
                Rule::Edge { to, factor, is_last } => {
                    self.has_adjoint[to as usize] = true;
                    window.edge::<V>(source, to, factor, is_last);
                }
                Rule::Block(ref step) => {
                    self.pull_back(step, lanes);
                    window = self.window::<V>(lanes);
                }
            }
        }
    }

    #[inline(never)]
    fn block(&mut self, step: &mut BlockStep, lanes: Lanes) -> bool {
        let mut outputs = vec![0.0; step.block.outputs()];
        self.values[FRONT + step.to as usize * self.width..][..outputs.len() * self.width]
            .fill(0.0);
        each(lanes).all(|lane| {
            let inputs: Vec<f64> = step.inputs.iter().map(|&x| self.read(x, lane)).collect();
            let result = step.block.evaluate(&inputs, &mut outputs, &mut step.scratch);
            (outputs.iter().zip(step.to as usize..)).for_each(|(&x, to)| *self.value(to, lane) = x);
            result.is_ok()
        })
    }

    /// The block's own rule is arithmetic on [`Real`], which on known numbers is done at once.
    #[inline(never)]
    fn pull_back(&mut self, step: &BlockStep, lanes: Lanes) {
        let registers = step.to as usize..step.to as usize + step.block.outputs();
        for lane in each(lanes) {
            let seeds: Vec<Real> =
                registers.clone().map(|output| self.take_adjoint(output, lane).into()).collect();
            if seeds.iter().all(|seed| seed.number() == 0.0) {
                continue;
            }
            let mut known = |x: Real| Real::new(self.read(x, lane));
            let inputs: Vec<Real> = step.inputs.iter().map(|&x| known(x)).collect();
            let outputs: Vec<Real> = registers.clone().map(Real::of_node).map(known).collect();
            let adjoints = step.block.pull_back(&inputs, &outputs, &seeds, &step.wanted);
            for i in (0..inputs.len()).filter(|&i| step.wanted[i]) {
                self.add_adjoint(step.inputs[i].index(), lane, adjoints[i].number());
            }
        }
        self.has_adjoint[registers].fill(false);
    }
}

/// The vectors in which code runs. Its slots are checked, so its memories stay in bounds.
#[derive(Clone, Copy)]
struct Window {
    values: Memory,
    adjoints: Memory,
    first: usize,
    lanes: usize,
    width: usize,
    count: usize,
}

impl Window {
    #[inline(always)]
    fn slot(&self, register: Register) -> Slot {
        assert!((register as usize) < self.count);
        Slot((FRONT + register as usize * self.width + self.first) as i32)
    }

    #[inline(always)]
    fn step<V: Vector>(&self, step: &Step) {
        let values = self.values;
        macro_rules! lanewise {
            ($to:ident, |$($x:ident),+| $result:expr) => {{
                let (to, $($x),+) = (self.slot($to), $(Operand::Run(self.slot($x))),+);
                let mut lane = 0;
                while lane < self.lanes {
                    $(let $x: V = values.read($x, lane);)+
                    values.store(to, lane, $result);
                    lane += V::LANES;
                }
            }};
        }
        match *step {
            Step::Affine { to, a, scale, offset } => {
                lanewise!(to, |a| a * V::splat(scale) + V::splat(offset))
            }
            Step::Add { to, a, b, weight } => lanewise!(to, |a, b| a + b * V::splat(weight)),
            Step::Mul { to, a, b } => lanewise!(to, |a, b| a * b),
            Step::Map { op, to, ref operands } => V::apart(
                #[inline(always)]
                || self.map::<V>(op, to, operands),
            ),
            Step::Guard(..) | Step::Block(_) => unreachable!("these need the set of lanes"),
        }
    }

    #[inline(always)]
    fn map<V: Vector>(&self, op: KernelOp, to: Register, x: &[Real]) {
        let mut operands = [Operand::Splat(Slot::FIRST); FRONT];
        let operands = &mut operands[..x.len()];
        for (i, (operand, x)) in operands.iter_mut().zip(x).enumerate() {
            *operand = match x.node() {
                Some(register) => Operand::Run(self.slot(register as Register)),
                None => Operand::Splat(Slot::FIRST + i),
            };
            self.values.set(Slot::FIRST + i, x.number());
        }
        elementwise::map::<V>(self.values, op, self.slot(to), self.lanes, operands);
    }

    #[inline(always)]
    fn edge<V: Vector>(&self, from: Register, to: Register, factor: Factor, is_last: bool) {
        let (from, to, zero) = (self.slot(from), self.slot(to), V::splat(0.0));
        macro_rules! pass {
            (|$adjoint:ident $(, $x:ident)?| $term:expr) => {{
                $(let $x = Operand::Run(self.slot($x));)?
                let mut lane = 0;
                while lane < self.lanes {
                    let $adjoint: V = self.adjoints.read(Operand::Run(from), lane);
                    $(let $x: V = self.values.read($x, lane);)?
                    let total = self.adjoints.read::<V>(Operand::Run(to), lane) + $term;
                    self.adjoints.store(to, lane, total);
                    if is_last {
                        self.adjoints.store(from, lane, zero);
                    }
                    lane += V::LANES;
                }
            }};
        }
        match factor {
            Factor::Known(x) if x.is_finite() => pass!(|a| a * V::splat(x)),
            Factor::Known(x) => pass!(|a| V::select(a.equal(zero), zero, a * V::splat(x))),
            Factor::In(x) => pass!(|a, x| V::select(a.equal(zero), zero, a * x)),
            Factor::If(x) => pass!(|a, x| V::select(x.equal(zero), zero, a)),
            Factor::Unless(x) => pass!(|a, x| V::select(x.equal(zero), a, zero)),
        }
    }
}
