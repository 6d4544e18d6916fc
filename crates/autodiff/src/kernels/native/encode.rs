//! The bytes of x86-64 instructions, as volume 2 of Intel's Software Developer's Manual gives them.
//!
//! While the code runs, `rbx` points to slot zero, `rbp` to the pool and `r12` to the call.

use super::ssa::{Address, Binary, LANES};

pub const REGISTERS: usize = 16;

/// A vector register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Register(pub u8);

#[derive(Clone, Copy)]
pub enum Place {
    Register(Register),
    Memory(Address),
}

const RBX: u8 = 3;
const RBP: u8 = 5;

/// What an instruction has in the place of a source that it lacks.
const UNUSED: Register = Register(0);

/// The fields of a VEX prefix, and the opcode that follows it.
#[derive(Clone, Copy)]
struct Opcode {
    map: u8,
    prefix: u8,
    w: bool,
    is_256: bool,
    byte: u8,
}

impl Opcode {
    /// On two lanes or four, with the prefix 66. The maps 1, 2 and 3 are 0F, 0F38 and 0F3A.
    fn packed(map: u8, byte: u8, lanes: u8) -> Self {
        Self { map, prefix: 1, w: false, is_256: lanes > 2, byte }
    }

    /// In map 1, where the prefix F2 gives the form for one lane.
    fn scalar_or_packed(byte: u8, lanes: u8) -> Self {
        Self { prefix: if lanes == 1 { 3 } else { 1 }, ..Self::packed(1, byte, lanes) }
    }
}

/// A function under way. Its exit comes first, so that every jump goes to a known place.
pub struct Assembler {
    bytes: Vec<u8>,
    entry: usize,
}

const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

impl Assembler {
    pub fn new() -> Self {
        let mut new = Self { bytes: Vec::new(), entry: 0 };
        new.leave();
        new.entry = new.bytes.len();
        // Three pushes also align the stack for calls.
        new.bytes.extend([0x53, 0x55, 0x41, 0x54]); // push rbx; push rbp; push r12
        new.bytes.extend([0x48, 0x89, 0xfb]); // mov rbx, rdi
        new.bytes.extend([0x48, 0x89, 0xf5]); // mov rbp, rsi
        new.bytes.extend([0x49, 0x89, 0xd4]); // mov r12, rdx
        new
    }

    /// The bytes, and where in them the function starts.
    pub fn finish(mut self) -> (Vec<u8>, usize) {
        self.bytes.extend([0x31, 0xc0]); // xor eax, eax
        self.leave();
        (self.bytes, self.entry)
    }

    fn leave(&mut self) {
        self.bytes.extend(VZEROUPPER);
        self.bytes.extend([0x41, 0x5c, 0x5d, 0x5b, 0xc3]); // pop r12; pop rbp; pop rbx; ret
    }

    fn with_u32(&mut self, opcode: &[u8], immediate: u32) {
        self.bytes.extend(opcode);
        self.bytes.extend(immediate.to_le_bytes());
    }

    fn leave_unless_zero(&mut self) {
        self.with_u32(&[0x0f, 0x85], (self.bytes.len() as u32 + 6).wrapping_neg()); // jnz
    }

    fn call(&mut self, address: usize) {
        self.bytes.extend([0x48, 0xb8]); // mov rax, address
        self.bytes.extend((address as u64).to_le_bytes());
        self.bytes.extend([0xff, 0xd0]); // call rax
    }

    pub fn interpret(&mut self, start: u32, end: u32) {
        self.bytes.extend(VZEROUPPER);
        self.bytes.extend([0x4c, 0x89, 0xe7]); // mov rdi, r12
        self.with_u32(&[0xbe], start); // mov esi, start
        self.with_u32(&[0xba], end); // mov edx, end
        self.call(super::interpret as *const () as usize);
        self.bytes.extend([0x85, 0xc0]); // test eax, eax
        self.leave_unless_zero();
    }

    /// Calls a function whose arguments are in registers zero and one, and its result in the first.
    pub fn apply(&mut self, address: usize, a: Register, mut b: Option<Register>) {
        if b == Some(Register(0)) {
            self.copy(*b.insert(Register(if a.0 == 2 { 3 } else { 2 })), Register(0));
        }
        for (to, from) in (0..).map(Register).zip([a].into_iter().chain(b)) {
            if to != from {
                self.copy(to, from);
            }
        }
        self.call(address);
    }

    pub fn require(&mut self, lanes: u8, mask: Register, instruction: u32) {
        let eax = Register(0);
        self.vex(Opcode::packed(1, 0x50, lanes), eax, UNUSED, Place::Register(mask)); // vmovmskpd
        self.bytes.extend([0xf7, 0xd0, 0xa8, (1 << lanes) - 1]); // not eax; test al, lanes
        self.with_u32(&[0xb8], instruction + 1); // mov eax, status
        self.leave_unless_zero();
    }

    fn vex(&mut self, opcode: Opcode, to: Register, first: Register, second: Place) {
        let (mode, base, displacement) = match second {
            Place::Register(register) => (3, register.0, 0),
            Place::Memory(address) => {
                let (base, displacement) = match address {
                    Address::Slot(slot) => (RBX, 8 * slot.0),
                    Address::Pool(place) => (RBP, 8 * place as i32),
                };
                (if i8::try_from(displacement).is_ok() { 1 } else { 2 }, base, displacement)
            }
        };
        let not_r = !to.0 >> 3 << 7;
        let last = (!first.0 & 15) << 3 | u8::from(opcode.is_256) << 2 | opcode.prefix;
        if opcode.map == 1 && !opcode.w && base < 8 {
            self.bytes.extend([0xc5, not_r | last]);
        } else {
            let not_xb = 0x40 | (!base & 8) << 2;
            self.bytes.extend([0xc4, not_r | not_xb | opcode.map, u8::from(opcode.w) << 7 | last]);
        }
        self.bytes.extend([opcode.byte, mode << 6 | (to.0 & 7) << 3 | base & 7]);
        match mode {
            1 => self.bytes.push(displacement as u8),
            2 => self.bytes.extend(displacement.to_le_bytes()),
            _ => {}
        }
    }

    /// `vmovapd`
    pub fn copy(&mut self, to: Register, from: Register) {
        self.vex(Opcode::packed(1, 0x28, LANES as u8), to, UNUSED, Place::Register(from));
    }

    /// `vmovsd` or `vmovupd`
    pub fn load(&mut self, lanes: u8, to: Register, from: Address) {
        self.vex(Opcode::scalar_or_packed(0x10, lanes), to, UNUSED, Place::Memory(from));
    }

    pub fn store(&mut self, lanes: u8, to: Address, from: Register) {
        self.vex(Opcode::scalar_or_packed(0x11, lanes), from, UNUSED, Place::Memory(to));
    }

    /// `vbroadcastsd`, or `vmovddup` for two lanes.
    pub fn broadcast(&mut self, lanes: u8, to: Register, from: Address) {
        let opcode = if lanes > 2 {
            Opcode::packed(2, 0x19, lanes)
        } else {
            Opcode::scalar_or_packed(0x12, 1)
        };
        self.vex(opcode, to, UNUSED, Place::Memory(from));
    }

    /// How many lanes an operation reads of a second operand that is in memory.
    pub fn lanes_read(op: Binary, lanes: u8) -> u8 {
        match op {
            Binary::Pair => 1,
            Binary::Join => 2,
            Binary::And => lanes.max(2),
            _ => lanes,
        }
    }

    pub fn binary(&mut self, op: Binary, lanes: u8, to: Register, a: Register, b: Place) {
        let arithmetic = |byte| Opcode::scalar_or_packed(byte, lanes);
        let (opcode, immediate) = match (op, b) {
            (Binary::Add, _) => (arithmetic(0x58), None),
            (Binary::Mul, _) => (arithmetic(0x59), None),
            (Binary::Sub, _) => (arithmetic(0x5c), None),
            (Binary::Min, _) => (arithmetic(0x5d), None),
            (Binary::Div, _) => (arithmetic(0x5e), None),
            (Binary::Max, _) => (arithmetic(0x5f), None),
            (Binary::Equal, _) => (arithmetic(0xc2), Some(0x00)),
            (Binary::Less, _) => (arithmetic(0xc2), Some(0x11)),
            (Binary::LessEqual, _) => (arithmetic(0xc2), Some(0x12)),
            (Binary::And, _) => (Opcode::packed(1, 0x54, lanes), None),
            (Binary::Pair, Place::Register(_)) => (Opcode::packed(1, 0x14, 2), None), // vunpcklpd
            (Binary::Pair, Place::Memory(_)) => (Opcode::packed(1, 0x16, 2), None),   // vmovhpd
            (Binary::Join, _) => (Opcode::packed(3, 0x18, 4), Some(1)),               // vinsertf128
        };
        self.vex(opcode, to, a, b);
        self.bytes.extend(immediate);
    }

    pub fn sqrt(&mut self, lanes: u8, to: Register, a: Register) {
        let upper = if lanes == 1 { a } else { UNUSED };
        self.vex(Opcode::scalar_or_packed(0x51, lanes), to, upper, Place::Register(a));
    }

    /// `vblendvpd`
    pub fn blend(&mut self, lanes: u8, to: Register, [no, yes, mask]: [Register; 3]) {
        self.vex(Opcode::packed(3, 0x4b, lanes), to, no, Place::Register(yes));
        self.bytes.push(mask.0 << 4);
    }

    pub fn permute(&mut self, lanes: u8, to: Register, a: Register, order: [u8; LANES]) {
        let (from, used) = (Place::Register(a), &order[..usize::from(lanes)]);
        let immediate = match used {
            [0, 0, 0] | [0, 0, 0, 0] => {
                return self.vex(Opcode::packed(2, 0x19, 4), to, UNUSED, from);
            } // vbroadcastsd
            [2] | [2, 3] => {
                self.vex(Opcode::packed(3, 0x19, 4), a, UNUSED, Place::Register(to)); // vextractf128
                1
            }
            [0 | 1] | [0 | 1, 0 | 1] => {
                self.vex(Opcode::packed(1, 0xc6, 2), to, a, from); // vshufpd
                order[0] | (order[1] & 1) << 1
            }
            _ => {
                self.vex(Opcode { w: true, ..Opcode::packed(3, 0x01, 4) }, to, UNUSED, from); // vpermpd
                order.iter().rev().fold(0, |all, lane| all << 2 | lane)
            }
        };
        self.bytes.push(immediate);
    }

    /// Sets the first of three operands to the product of two of them plus the one of number `addend`.
    pub fn mul_add(
        &mut self,
        lanes: u8,
        (to, first, second): (Register, Register, Place),
        addend: usize,
        negate_addend: bool,
        negate_product: bool,
    ) {
        // vfmadd231pd, vfmadd132pd and vfmadd213pd. Their sd, vfmsub and vfnm forms follow each.
        let byte = [0xb8, 0x98, 0xa8][addend]
            | u8::from(lanes == 1)
            | u8::from(negate_addend) << 1
            | u8::from(negate_product) << 2;
        self.vex(Opcode { w: true, ..Opcode::packed(2, byte, lanes) }, to, first, second);
    }
}
