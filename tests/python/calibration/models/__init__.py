"""Small models, each with a simulator and a log density written in NumPy and SciPy alone."""

from . import features, ints, modes, scales

MODELS = [*features.MODELS, *scales.MODELS, *modes.MODELS, *ints.MODELS]
