//! Compiles an hmcc or Stan program with its data to a log density and its gradient.
