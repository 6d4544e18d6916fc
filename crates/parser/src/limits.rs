//! Bounds on the text of a program.

/// Bounds on the text of a program, so that a runaway ends in a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxLimits {
    /// The size of a program with its included files, in bytes. Anything over 2 GiB counts as that.
    pub source_bytes: usize,
    /// How many `#include` lines a program may have, those of included files too.
    pub includes: usize,
    /// How long a chain of files that include one another may be.
    pub include_depth: usize,
    /// How deeply brackets of any kind may nest, and how many levels a type may have.
    pub nesting: usize,
    /// How tall the tree may be. Each operator of an expression counts as a level, as does each
    /// statement inside another and each `else if`.
    pub depth: usize,
}

impl Default for SyntaxLimits {
    fn default() -> Self {
        Self {
            source_bytes: 16 << 20,
            includes: 1_000,
            include_depth: 32,
            nesting: 200,
            depth: 5_000,
        }
    }
}

impl SyntaxLimits {
    /// Enough stack to walk any tree that a text of this length gives within these limits, also in an
    /// unoptimised build. Only the pages that are used cost anything.
    pub fn stack_bytes(&self, length: usize) -> usize {
        const EACH_LEVEL: usize = 48 << 10;
        (self.depth.saturating_add(self.nesting).min(length) + 32).saturating_mul(EACH_LEVEL)
    }
}
