//! A cap on what recording may take, for callers that run programs which they did not write.

/// What this thread's recording may still take. What would overdraw it is not done and gives NaN, so
/// whoever sets one must look at what is left before trusting any result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// Memory for nodes. It is negative once overdrawn.
    pub bytes: i64,
    /// Arithmetic operations of blocks and matrix products. It is negative once overdrawn.
    pub work: i64,
}

impl Default for Allowance {
    /// No cap.
    fn default() -> Self {
        Self { bytes: i64::MAX, work: i64::MAX }
    }
}

impl Allowance {
    /// Pays for nodes with so many operands in all, and tells whether there was enough.
    #[inline]
    pub(crate) fn take_nodes(&mut self, nodes: usize, operands: usize) -> bool {
        self.bytes -= 16 * nodes as i64 + 8 * operands as i64;
        self.bytes >= 0
    }

    pub(crate) fn take_work(&mut self, operations: usize) -> bool {
        self.work = self.work.saturating_sub_unsigned(operations as u64);
        self.work >= 0
    }
}
