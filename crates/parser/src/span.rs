//! Places in source text.

/// A range of bytes in one source file. File 0 is the model; included files follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`, or just this span if an `#include` lies
    /// between them.
    pub fn to(self, last: Span) -> Span {
        if last.file == self.file { Span { end: last.end.max(self.end), ..self } } else { self }
    }

    /// The bytes that the span covers in its file.
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}
