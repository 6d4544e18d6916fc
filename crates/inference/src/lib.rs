//! Hamiltonian Monte Carlo with warmup, and convergence diagnostics.
