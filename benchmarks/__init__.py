"""Compares hmcc with stanli and nutpie. `docs/performance.md` has the method and the figures."""
