"""Bayesian inference for programs in Stan's language, with no compiler toolchain.

>>> import hmcc
>>> source = "data { real y; } parameters { real mu; } model { y ~ normal(mu, 1); }"
>>> fit = hmcc.Model(source, {"y": 3}).sample(seed=1)
>>> fit["mu"].shape
(4, 1000)
"""

from ._batch import BatchError, sample_many
from ._compare import bayes_factor, compare
from ._errors import CautionWarning, Error, ModelError, SettingError, UntrustedWarning
from ._fit import Fit, load, resume
from ._loo import LooOptions
from ._model import Model
from ._native import __version__
from ._options import SampleOptions
from ._results import (
    Approximation,
    BayesFactor,
    Calibration,
    Comparison,
    Evidence,
    Loo,
    Mode,
    Prediction,
    Row,
    Sensitivity,
    Summary,
    Verdict,
)

__all__ = [
    "Approximation",
    "BatchError",
    "BayesFactor",
    "Calibration",
    "CautionWarning",
    "Comparison",
    "Error",
    "Evidence",
    "Fit",
    "Loo",
    "LooOptions",
    "Mode",
    "Model",
    "ModelError",
    "Prediction",
    "Row",
    "SampleOptions",
    "Sensitivity",
    "SettingError",
    "Summary",
    "UntrustedWarning",
    "Verdict",
    "__version__",
    "bayes_factor",
    "compare",
    "load",
    "resume",
    "sample_many",
]
