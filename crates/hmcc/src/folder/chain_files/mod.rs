//! The two files of a chain: `chain-K.bin` for hmcc, and `chain-K.csv` for other tools.

pub(super) mod binary;
pub(super) mod cmdstan;
pub(super) mod csv;
mod lines;
mod scan;
mod writer;

pub(crate) use scan::Scan;
pub(crate) use writer::ChainWriter;
