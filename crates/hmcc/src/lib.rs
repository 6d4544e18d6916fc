//! A probabilistic programming language that compiles a model with its data and samples it.
