//! Dense linear algebra as blocks, with reverse rules.
