"""From the library's columns to named arrays."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native

Array: TypeAlias = NDArray[Any]


class Variable(NamedTuple):
    """An output variable, as far as its columns must be told apart and shaped."""

    name: str
    dims: list[int]
    width: int
    integer: bool
    tuples: bool


def floats(buffer: bytearray) -> NDArray[np.float64]:
    return np.frombuffer(buffer, dtype=np.float64)


def block(read: "_native._Columns") -> Array:
    """The library's draws by (chain, draw, column)."""
    shape = (len(read["names"]), read["chains"], read["length"])
    return floats(read["values"]).reshape(shape).transpose(1, 2, 0)


def named(columns: Array, names: Sequence[str], variables: Iterable[Variable]) -> dict[str, Array]:
    """Splits the last axis of `columns` between variables. A tuple `t` gives `t.1`, `t.2`..."""
    arrays, start = {}, 0
    for variable in variables:
        at = slice(start, start + variable.width)
        own, start = columns[..., at], at.stop
        if variable.tuples:
            arrays.update(_fields(own, names[at]))
        else:
            array = shaped(own, variable.dims)
            # A generated quantity that failed is NaN, which no int can hold.
            is_integer = variable.integer and np.isfinite(array).all()
            arrays[variable.name] = array.astype(np.int64 if is_integer else np.float64, order="C")
    return arrays


def variables(
    source: _native.Source, layout: Iterable[tuple[str, list[int], int]]
) -> dict[str, Variable]:
    """Joins the sizes of a model's outputs to their declarations."""
    declared = {one.name: one for one in source.declared()}
    return {
        name: Variable(name, dims, width, declared[name].integer, declared[name].tuple)
        for name, dims, width in layout
    }


def shaped(columns: Array, dims: Sequence[int]) -> Array:
    """In a variable's columns the first index changes fastest."""
    lead = columns.ndim - 1
    backwards = columns.reshape((*columns.shape[:lead], *reversed(dims)))
    return backwards.transpose((*range(lead), *reversed(range(lead, backwards.ndim))))


def _fields(columns: Array, names: Sequence[str]) -> dict[str, Array]:
    """Column `t.3:2.1` is element [2, 0] of field `t.2`."""
    places: dict[str, dict[tuple[int, ...], int]] = {}
    for at, name in enumerate(names):
        steps = [step.split(".") for step in name.split(":")]
        index = tuple(int(i) - 1 for step in steps for i in step[1:])
        places.setdefault(".".join(step[0] for step in steps), {})[index] = at
    arrays = {}
    for field, own in places.items():
        dims = [last + 1 for last in max(own)]
        chosen = columns[..., [own[index] for index in sorted(own)]]
        arrays[field] = chosen.reshape((*columns.shape[:-1], *dims))
    return arrays
