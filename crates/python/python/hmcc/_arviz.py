"""A fit in ArviZ's layout."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from . import _native
from ._arrays import Array, block, floats, shaped

Labels: TypeAlias = Callable[[str, Sequence[int]], Sequence[tuple[str, list[str]] | None]]

# ArviZ's names for the sampler's statistics.
STATISTICS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}
_RESERVED = ("chain", "draw")


def statistics(columns: Mapping[str, Array]) -> dict[str, Array]:
    return {STATISTICS[name]: array for name, array in columns.items()}


def observed(outcomes: Sequence["_native._Observed"]) -> dict[str, Array]:
    return {
        one["name"]: shaped(floats(one["values"]), one["dims"]).astype(
            int if one["integer"] else float
        )
        for one in outcomes
    }


def terms(read: "_native._Columns", outcomes: Sequence["_native._Observed"]) -> dict[str, Array]:
    """The log likelihood has its outcome's name and shape, if it has a term for each element."""
    for one in outcomes:
        if one["columns"] == read["names"]:
            return {one["name"]: shaped(block(read), one["dims"])}
    return {"log_likelihood": block(read)}


def convert(groups: Mapping[str, Mapping[str, Array]], labels: Labels) -> Any:
    """`InferenceData`, or from ArviZ 1.0 a `DataTree`."""
    try:
        import arviz
    except ImportError as cause:
        raise ImportError("to_arviz() needs ArviZ: pip install arviz") from cause

    # xarray has one namespace for variables and dimensions.
    taken = {*_RESERVED, *(name for group in groups.values() for name in group)}
    coords: dict[str, list[str]] = {}
    dims: dict[str, list[str]] = {}
    renamed: dict[str, dict[str, Array]] = {}
    for group, arrays in groups.items():
        lead = 0 if group == "observed_data" else len(_RESERVED)
        for name, array in arrays.items():
            new = name + "_" if name in _RESERVED else name
            renamed.setdefault(group, {})[new] = array.copy()
            sets = labels(name, array.shape[lead:])
            if any(sets):
                dims[new] = _dimensions(new, sets, taken, coords)
    attrs = {"inference_library": "hmcc", "inference_library_version": _native.__version__}
    if arviz.__version__.startswith("0."):
        data = arviz.from_dict(**renamed, coords=coords, dims=dims)
    else:
        data = arviz.from_dict(renamed, coords=coords, dims=dims)
    for group in renamed:
        data[group].attrs.update(attrs)
    return data


def _dimensions(
    variable: str,
    sets: Sequence[tuple[str, list[str]] | None],
    taken: set[str],
    coords: dict[str, list[str]],
) -> list[str]:
    """Names a variable's dimensions, all differently, and enters their labels in `coords`."""
    names: list[str] = []
    for axis, labelled in enumerate(sets):
        name, labels = labelled or (f"{variable}_dim_{axis}", None)
        while labels and (name in taken or name in names or coords.get(name, labels) != labels):
            name += "_"
        if labels:
            coords[name] = labels
        names.append(name)
    return names
