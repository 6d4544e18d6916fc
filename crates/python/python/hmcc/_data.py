"""From NumPy arrays, data frames and files to the library's data."""

import numbers
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import Error, SettingError
from ._options import encoded, require_known

Data: TypeAlias = Any
"""A dict, a pandas or Polars frame, the path of a table or a JSON file, or a list of those."""

# Longer ints are identifiers, which rounding could merge.
_EXACT = 2**53


class TableOptions(TypedDict, total=False):
    """How tables fill a model's data, as the command's options of the same names say."""

    columns: Mapping[str, str | Sequence[str]]
    """The column or columns of a variable, such as `{"X": ["age", "dose"]}`, or its formula."""
    levels: Mapping[str, Sequence[Any]]
    """The order of a column's labels, such as `{"grade": ["low", "high"]}`."""
    keys: Mapping[str, str]
    """The column that names the places along a size, such as `{"J": "county"}`."""
    decimal: Literal["point", "comma"]
    """The decimal mark of a file that leaves it in doubt."""
    drop_incomplete: bool
    """Leave out the rows that lack a value that the model needs."""
    impute: bool
    """Make a parameter of each missing value: `None`, NaN, a masked cell or a frame's gap."""


class Column(NamedTuple):
    """A table's column: numbers with NaN for missing, or text with None."""

    name: str
    cells: bytes | list[str | None]
    levels: list[str] | None = None
    ordered: bool = False


def sources(
    source: _native.Source, data: Data, options: TableOptions, stored: Iterable[str] = ()
) -> _native.DataSources:
    """Everything that is given for a program's data block. A fit has `stored` headings."""
    require_known(options, TableOptions)
    choices = dict[str, Any](options)
    for key in {"columns", "levels"} & set(choices):
        choices[key] = {name: _texts(items) for name, items in choices[key].items()}
    given = _native.DataSources(encoded(choices))
    declared = {one.name: one for one in source.declared() if one.block == "data"}
    headings = set[str]().union(*choices.get("columns", {}).values())
    formulas = " ".join(item for item in headings if item.lstrip().startswith("~"))
    words = {quoted or word for quoted, word in re.findall(r"`([^`]*)`|([\w.]+)", formulas)}
    named = {*declared, *options.get("keys", {}).values(), *headings, *words, *stored}

    parts = list(data) if isinstance(data, list | tuple) else [] if data is None else [data]
    for number, part in enumerate(parts, 1):
        suffix = f" (item {number} of the data)" if len(parts) > 1 else ""
        if isinstance(part, str | os.PathLike):
            given.add_file(part)
        elif _is_a(part, "DataFrame"):
            given.add_table(f"the data frame{suffix}", _frame(part))
        elif isinstance(part, Mapping):
            used = {name: part[name] for name in part if name in named}
            for name in [name for name in used if _is_by_heading(used[name], headings)]:
                series = used.pop(name)
                table = [_column("index", series.index), _column(name, series)]
                given.add_table(f"the series `{name}`", table)
            _add_dict(given, f"the dict{suffix}", used, declared, options.get("impute", False))
        else:
            kind = type(part).__name__
            raise TypeError(f"data must be a dict, a data frame or a path, and not {kind}")
    return given


def parameters(
    source: _native.Source, values: Mapping[str, Any], imputed: Sequence[str] = ()
) -> _native.Values:
    """Values of some or all of a program's parameters, and of the data that are `imputed`."""
    if not isinstance(values, Mapping):
        raise TypeError(f"parameters' values must be a dict, and not {type(values).__name__}")
    declared = {x.name: x for x in source.declared() if x.block != "data" or x.name in imputed}
    for name in values:
        if name not in declared:
            raise SettingError(f"the model has no parameter `{name}`")
    return _values("the values given", values, declared)


def _is_by_heading(value: Any, headings: set[str]) -> bool:
    """Whether a pandas series is indexed by a matrix's columns, and so is matched by name."""
    return _is_a(value, "Series", "pandas") and not headings.isdisjoint(value.index)


def _add_dict(
    given: _native.DataSources,
    title: str,
    values: dict[str, Any],
    declared: Mapping[str, _native.Declared],
    impute: bool,
) -> None:
    """Labels are coded by the library's tables, so lists of them become columns."""
    tables: dict[int, list[Column]] = {}
    for name, value in list(values.items()):
        if name not in declared or _holds_labels(value, declared[name].integer):
            if not impute:
                _require_complete(name, value)
            column = _column(name, values.pop(name))
            # Were its row dropped, the dict's other arrays would be out of step with it.
            if not impute and isinstance(column.cells, list) and None in column.cells:
                raise Error(f"`{name}` has a missing value at index [{column.cells.index(None)}]")
            tables.setdefault(len(value), []).append(column)
        elif impute and not declared[name].tuple:
            _refuse_categoricals(name, value)
            values[name] = _with_nan(value)
    for length, columns in tables.items():
        given.add_table(title if len(tables) == 1 else f"{title} ({length} rows)", columns)
    if values or not tables:
        given.add_values(_values(title, values, declared))


def _values(
    title: str, values: Mapping[str, Any], declared: Mapping[str, _native.Declared]
) -> _native.Values:
    return _native.Values(
        title, {name: _value(name, x, declared[name].tuple) for name, x in values.items()}
    )


def _value(name: str, value: Any, tuples: bool) -> Any:
    """Sizes with row-major numbers; a list, for an array of tuples; or a dict, for a tuple."""
    if tuples and isinstance(value, Mapping):
        if set(map(str, value)) != {str(field + 1) for field in range(len(value))}:
            raise Error(f"the fields of the tuple `{name}` must be numbered from 1")
        value = tuple(value[key] for key in sorted(value, key=int))
    if tuples and isinstance(value, tuple):
        return dict(enumerate(_value(name, field, tuples) for field in value))
    if tuples and isinstance(value, list):
        return [_value(name, item, tuples) for item in value]
    _require_complete(name, value)
    _refuse_categoricals(name, value)
    array = _array(name, value)
    if array.dtype.kind == "O" and all(map(_is_number, array.flat)):
        try:
            array = array.astype(np.float64)
        except OverflowError as cause:
            raise Error(f"`{name}` holds a number that is too large") from cause
    if array.dtype.kind == "U":
        # Stan's JSON has "Inf" and "NaN" as strings.
        with suppress(ValueError):
            array = array.astype(np.float64)
    if array.dtype.kind not in "biuf" and array.size:
        found = next((x for x in array.flat if not _is_number(x)), array.flat[0])
        raise Error(f"`{name}` must hold real numbers, and it holds {found!r}")
    return (array.shape, array.astype(np.float64).tobytes())


def _array(name: str, value: Any) -> np.ndarray[Any, Any]:
    try:
        return np.asarray(value)
    except ValueError as cause:
        raise Error(f"`{name}` is not an array, since its rows differ in length") from cause


def _with_nan(value: Any) -> Any:
    """The value with NaN for each missing cell."""
    if isinstance(value, list | tuple):
        return [_with_nan(item) for item in value]
    if _is_a(value, "Series", "pandas") or _is_a(value, "DataFrame", "pandas"):
        return value.astype(object).where(value.notna(), np.nan).to_numpy()
    if _is_a(value, "Series", "polars") or _is_a(value, "DataFrame", "polars"):
        value = value.to_numpy()
    if np.ma.isMaskedArray(value):
        return np.where(np.ma.getmaskarray(value), np.nan, value.data)
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":
        return _with_nan(value.tolist())
    return np.nan if value is None else value


def _require_complete(name: str, value: Any) -> None:
    """Conversion to an array would turn a missing value into NaN, or unmask it."""
    if isinstance(value, list | tuple):
        for item in value:
            if not isinstance(item, int | float | str):
                _require_complete(name, item)
        return
    if _is_a(value, "Series", "pandas") or _is_a(value, "DataFrame", "pandas"):
        missing = value.isna().to_numpy()
    elif _is_a(value, "Series", "polars"):
        missing = value.is_null().to_numpy()
    elif _is_a(value, "DataFrame", "polars"):
        missing = np.column_stack([column.is_null().to_numpy() for column in value])
    else:
        missing = np.ma.getmask(value)
    if np.any(missing):
        at = np.argwhere(missing)[0].tolist()
        where = f" at index {at}" if at else ""
        raise Error(f"`{name}` has a missing value{where}; a model's data may have `impute=True`")


def _refuse_categoricals(name: str, value: Any) -> None:
    """Conversion to an array would turn categories, or their codes, into numbers."""
    parts: Iterable[Any] = ()
    if _is_a(value, "DataFrame", "pandas"):
        parts = (series for _, series in value.items())
    elif isinstance(value, list | tuple) or _is_a(value, "DataFrame", "polars"):
        parts = value
    for part in parts:
        if isinstance(part, int | float | str):
            continue
        if _categories(part) is not None:
            heading = getattr(part, "name", None)
            column = f"the column `{heading}`" if heading else "a part"
            raise Error(
                f"{column} of `{name}` is categorical, but a matrix holds numbers; "
                "give it a column of 0 and 1 for each category, or convert it to numbers"
            )
        _refuse_categoricals(name, part)


def _holds_labels(value: Any, integer: bool) -> bool:
    if _categories(value) is not None:
        return True
    is_list = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
    if not (integer and (is_list or _is_a(value, "Series"))):
        return False
    return isinstance(next(iter(value), None), str) and not any(
        _is_number(x) and x == x for x in value
    )


def _frame(frame: Any) -> list[Column]:
    if _is_a(frame, "DataFrame", "polars"):
        return [_column(series.name, series) for series in frame]
    columns = [_column(str(name), series) for name, series in frame.items()]
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            columns.append(_column(str(name), frame.index.get_level_values(level)))
    return columns


def _column(name: str, series: Any) -> Column:
    categories = _categories(series)
    reals = _reals(series)
    if reals is not None and not (np.abs(reals) >= _EXACT).any():
        return Column(name, reals.tobytes())
    if _is_a(series, "Series", "polars"):
        cells = series.to_list()
    elif hasattr(series, "isna"):
        cells = [None if gap else x for x, gap in zip(series.tolist(), series.isna(), strict=True)]
    else:
        cells = list(series)
    # Only NaN differs from itself.
    cells = [None if isinstance(x, float) and x != x else x for x in cells]
    if categories is None and all(x is None or _is_exact(x) for x in cells):
        return Column(name, np.array(cells, dtype=np.float64).tobytes())
    texts = [None if x is None else _text(x) for x in cells]
    if categories is None:
        return Column(name, texts)
    levels, ordered = categories
    return Column(name, texts, _texts(levels), ordered)


def _reals(series: Any) -> NDArray[np.float64] | None:
    """A column that is stored as numbers, with NaN for missing, without a pass through Python."""
    if _is_a(series, "Series", "polars"):
        return np.asarray(series.cast(float)) if series.dtype.is_numeric() else None
    dtype = getattr(series, "dtype", None)
    is_plain = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    return np.asarray(series, dtype=np.float64) if is_plain else None


def _categories(series: Any) -> tuple[list[Any], bool] | None:
    """A categorical's levels, and whether their order means anything."""
    dtype = getattr(series, "dtype", None)
    if _is_a(dtype, "CategoricalDtype", "pandas"):
        return list(series.dtype.categories), bool(series.dtype.ordered)
    if _is_a(dtype, "Enum", "polars"):
        return list(series.dtype.categories), True
    if _is_a(dtype, "Categorical", "polars"):
        # Its categories may be shared with other columns, so only its cells say what it holds.
        return [], False
    if _is_a(dtype, "ArrowDtype", "pandas") and hasattr(series.dtype.pyarrow_dtype, "index_type"):
        # Arrow's dictionary type.
        return [], False
    return None


def _is_number(x: Any) -> bool:
    return isinstance(x, numbers.Real | Decimal | np.bool_) and not isinstance(x, np.timedelta64)


def _is_exact(x: Any) -> bool:
    return isinstance(x, float) or (_is_number(x) and abs(x) < _EXACT)


def _text(x: Any) -> str:
    """A label. pandas turns the ints of a column that has a gap into floats."""
    return str(int(x) if isinstance(x, float) and x.is_integer() else x)


def _texts(items: Any) -> list[str]:
    return [items] if isinstance(items, str) else [_text(item) for item in items]


def _is_a(value: Any, kind: str, package: str | None = None) -> bool:
    """Whether a value has a type of pandas or Polars. Neither is imported for the question."""
    modules = map(sys.modules.get, [package] if package else ["pandas", "polars"])
    return any(module and isinstance(value, getattr(module, kind)) for module in modules)
