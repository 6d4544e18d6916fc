//! Differential equations, quadrature and root finding, as blocks that own a sub-graph.
