//! Random streams keyed by seed, chain and iteration.
//!
//! No generator outlives an iteration, so draws depend neither on threads nor on where a run was
//! broken off.

use rand::SeedableRng;

/// The generator behind every stream.
pub type Stream = rand::rngs::Xoshiro256PlusPlus;

/// What a stream is for. Streams with different purposes are independent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Choosing a starting point.
    Start,
    /// One transition.
    Transition,
    /// Warmup's searches and probes.
    Adaptation,
    /// The caller's own use at a draw, such as generated quantities.
    Output,
    /// The points with which an integral is estimated.
    Proposal,
    /// The starts and the probes of the search for modes.
    Search,
    /// The jumps between regions, or to a shelf.
    Jump,
    /// The swaps and the moves of a chain's tempered replicas.
    Tempering,
}

/// The stream of one chain at one iteration.
pub fn stream(seed: u64, chain: usize, iteration: usize, purpose: Purpose) -> Stream {
    let mut words = [seed, chain as u64, iteration as u64, purpose as u64];
    // Each step is invertible, so distinct keys give distinct states.
    for step in 0..12 {
        words[(step + 1) % 4] ^= mix(words[step % 4]);
    }
    let mut state = [0; 32];
    for (bytes, word) in state.chunks_exact_mut(8).zip(words) {
        bytes.copy_from_slice(&word.to_le_bytes());
    }
    Stream::from_seed(state)
}

/// One step of SplitMix64.
fn mix(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}
