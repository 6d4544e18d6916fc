//! The room for a program inside the C library.
//!
//! BridgeStan's clients load one shared library for each model, and may delete its file before they
//! use it. So a model's library is a copy of hmcc's, with the program written into this room.

use hmcc_common::error::Error;

use super::Inputs;

const MARK: [u8; 32] = *b"hmcc keeps a program here, v1.\0\0";
const BYTES: usize = 4 << 20;

/// A mark, and then a model's name and its [packed](Inputs::pack) program, padded with zeros.
#[repr(C)]
pub struct Slot {
    mark: [u8; MARK.len()],
    text: [u8; BYTES],
}

impl Slot {
    /// A slot that holds no program.
    pub const fn empty() -> Self {
        Self { mark: MARK, text: [0; BYTES] }
    }

    /// The room of the empty slot in a library's file.
    pub fn find(library: &mut [u8]) -> Option<&mut [u8]> {
        let room = |at: usize| at + MARK.len()..at + MARK.len() + BYTES;
        let is_empty =
            |at: &usize| library.get(room(*at)).is_some_and(|all| *all == vec![0; BYTES]);
        let at = memchr::memmem::find_iter(library, &MARK).find(is_empty)?;
        Some(&mut library[room(at)])
    }

    /// Writes a model's name, which is one line, and its packed program into a library's file.
    pub fn fill(library: &mut [u8], name: &str, program: &str) -> Result<(), Error> {
        let (text, room) = (format!("{name}\n{program}"), Self::find(library).unwrap_or_default());
        let fault = || {
            Error::setting(format!("the C library has room for a program of {} MiB", BYTES >> 20))
        };
        room.get_mut(..text.len()).ok_or_else(fault)?.copy_from_slice(text.as_bytes());
        Ok(())
    }

    /// The name and the program that it holds.
    pub fn read(&self) -> Result<(&str, Inputs), Error> {
        let text = str::from_utf8(&self.text[..memchr::memchr(0, &self.text).unwrap_or(BYTES)]);
        let why = "this library holds no program; build one with the makefile of `hmcc cmdstan`";
        let (name, packed) =
            text.ok().and_then(|text| text.split_once('\n')).ok_or(Error::setting(why))?;
        Ok((name, Inputs::unpack(packed)?))
    }
}
