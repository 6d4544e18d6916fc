//! The two files of a chain: `chain-K.bin` for hmcc, and `chain-K.csv` for other tools.

pub mod binary;
pub mod cmdstan;
pub mod csv;
mod lines;
pub(crate) mod scan;
pub(crate) mod writer;
