//! Expression graphs, their derivatives, and the SIMD kernels that run them.
