"""Simulation-based calibration of `hmcc run` (Talts et al., arXiv:1804.06788)."""
