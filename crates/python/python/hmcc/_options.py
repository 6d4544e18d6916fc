"""The options of a run, on their way to the library, which has the defaults and the ranges."""

import json
import operator
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from . import _native
from ._errors import SettingError


class SampleOptions(TypedDict, total=False):
    """The options of `hmcc run`, under the same names and with the same defaults."""

    chains: int
    draws: int
    warmup: int | None
    thin: int
    save_warmup: bool
    threads: int
    sampler: Literal["nuts", "hmc", "metropolis", "riemannian"]
    metric: Literal["auto", "unit", "diag", "dense", "low-rank"]
    target_accept: float | None
    max_depth: int
    step_size: float | None
    steps: int | None
    centring: bool
    init: float | Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
    """A radius for random starts, or parameters' values: one dict, or one for each chain."""
    starts: int | None
    keep: Sequence[str]
    prior_only: bool
    until_ess: float | None
    time_limit: float | None
    """In seconds."""
    kernels: Literal["portable", "avx2", "avx512"]


def require_known(options: Mapping[str, Any], known: type) -> None:
    for name in options:
        if name not in known.__annotations__:
            raise TypeError(f"`{name}` is no option; there are {', '.join(known.__annotations__)}")


def encoded(options: Mapping[str, Any]) -> dict[str, str]:
    """Each option that is given, as JSON, so that the library can name the one at fault."""
    return {name: json.dumps(x, default=_plain) for name, x in options.items() if x is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else repr(value)


def whole(name: str, value: int, least: int) -> int:
    """An option that Python itself counts with."""
    if not hasattr(value, "__index__") or not least <= value < 2**64:
        raise SettingError(f"{name} must be a whole number from {least}, and it is {value!r}")
    return operator.index(value)


def seed_or_random(seed: int | None) -> int:
    return _native.random_seed() if seed is None else whole("seed", seed, 0)


def listed(names: str | Sequence[str] | None) -> list[str]:
    """An option that takes one name or several."""
    return [names] if isinstance(names, str) else list(names or ())
