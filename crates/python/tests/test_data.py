"""Whatever form data comes in, the model reads the numbers that the user meant, or refuses."""

import decimal
import pickle

import hmcc
import numpy as np
import pandas as pd
import polars as pl
import pytest
from programs import GROUPS

VECTOR = "data { int N; vector[N] y; }"
INTS = "data { int N; array[N] int y; }"
GRID = np.arange(24).reshape(2, 3, 4)
FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


@pytest.mark.parametrize(
    "array",
    [
        GRID,
        np.asfortranarray(GRID),
        GRID.astype(">f4"),
        GRID.astype(np.uint8),
        np.repeat(GRID, 2, axis=2)[:, :, ::2],
        GRID[::-1, :, ::-1].copy()[::-1, :, ::-1],
        GRID.astype(object),
        GRID.tolist(),
        tuple(GRID),
    ],
)
def test_any_layout_in_memory(array):
    source = """data { array[2] matrix[3, 4] a; }
    generated quantities { array[2] matrix[3, 4] b = a; real one = a[2, 1, 3]; }"""
    outputs = hmcc.Model(source, {"a": array}).outputs([])
    np.testing.assert_array_equal(outputs["b"], GRID)
    assert outputs["one"] == GRID[1, 0, 2]


def test_scalars_bools_empties_and_what_is_not_declared():
    source = "data { int n, b; real x; array[2] int c; matrix[0, 3] e; vector[2] v; }"
    data = {"n": 3.0, "b": np.True_, "x": "-Inf", "c": [True, False], "e": np.empty((0, 3))}
    read = hmcc.Model(source, data | {"v": ["Inf", 2], "other": object(), 7: None}).data
    assert [read[name] for name in "nbce"] == [3, 1, [1, 0], []]
    assert [float(x) for x in (read["x"], *read["v"])] == [-np.inf, np.inf, 2]


@pytest.mark.parametrize("pair", [(1, [2, 3]), {"2": np.array([2, 3]), "1": 1}])
def test_tuples(pair):
    source = """data { array[2] tuple(int, vector[2]) t; }
    generated quantities { array[2] tuple(int, vector[2]) u = t; }"""
    outputs = hmcc.Model(source, {"t": [pair, (4, [5, 6])]}).outputs([])
    assert outputs["u.1"].tolist() == [1, 4]
    assert outputs["u.2"].tolist() == [[2, 3], [5, 6]]


@pytest.mark.parametrize(
    ("source", "y", "message"),
    [
        (INTS, [1, 2.5], "2.5"),
        (INTS, [1, 2**40], "`y"),
        (VECTOR, [1, 10**400], "`y`"),
        (VECTOR, [1, None], "None"),
        (VECTOR, [1, 2j], "real numbers"),
        (VECTOR, [[1], [2, 3]], "rows differ"),
        (VECTOR, np.array([1, 2], dtype="timedelta64[s]"), "real numbers"),
        (VECTOR, np.ma.array([1, 2], mask=[0, 1]), r"missing value at index \[1\]"),
        (VECTOR, [1, np.ma.masked], "missing"),
        (VECTOR, pd.Series([1, None]), "missing"),
        (VECTOR, pd.Series([1, None], dtype="Int64"), "missing"),
        (VECTOR, pd.array([1, None], dtype="Int64"), "missing"),
        (VECTOR, pl.Series([1, None]), "missing"),
        (VECTOR, [1, 2, 3], "3"),
    ],
)
def test_bad_values_are_refused(source, y, message):
    with pytest.raises(hmcc.Error, match=message):
        hmcc.Model(source, {"N": 2, "y": y})


@FRAMES
def test_a_frame_fills_sizes_and_codes_labels(frame):
    columns = {"site": ["b", "NA", "b"], "y": [True, False, True], "unused": [[1], None, [2]]}
    with pytest.raises(hmcc.Error, match="may be a label or a missing value"):
        hmcc.Model(GROUPS, frame(columns), drop_incomplete=True)
    model = hmcc.Model(GROUPS, frame(columns), levels={"site": ["NA", "..."]})
    assert model.data["y"] == [1, 0, 1]
    assert (model.data["N"], model.data["J"]) == (3, 2)
    fit = model.sample(seed=1)
    labels = fit.labels["effect"][0]
    assert [labels[code - 1] for code in model.data["site"]] == columns["site"]
    assert fit.summary()["effect[b]"].mean == pytest.approx(2 / 3, abs=0.05)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"site": ["a", "b", "c"], "y": [1, np.nan, 3]}),
        pd.DataFrame({"site": ["a", "b", "c"], "y": pd.array([1, None, 3], dtype="Int64")}),
        pd.DataFrame({"site": ["a", None, "c"], "y": [1, 2, 3]}),
        pd.DataFrame({"site": pd.Categorical(["a", None, "c"]), "y": [1, 2, 3]}),
        pd.DataFrame({"site": ["a", "b", "c"], "y": [decimal.Decimal(1), None, 3]}),
        pl.DataFrame({"site": ["a", "b", "c"], "y": [1, None, 3]}),
        pl.DataFrame({"site": ["a", "b", "c"], "y": [1.0, np.nan, 3.0]}),
        pl.DataFrame({"site": pl.Series(["a", None, "c"], dtype=pl.Categorical), "y": [1, 2, 3]}),
    ],
)
def test_missing_cells_are_refused_or_dropped_on_request(frame):
    with pytest.raises(hmcc.Error, match="row 2"):
        hmcc.Model(GROUPS, frame)
    model = hmcc.Model(GROUPS, frame, drop_incomplete=True)
    assert (model.data["y"], model.data["site"]) == ([1, 3], [1, 2])
    assert "drop" in " ".join(model.notes).lower()


def test_a_dicts_labels_are_never_dropped():
    data = {"site": ["a", None, "c"], "y": [1, 2, 3]}
    with pytest.raises(hmcc.Error, match="missing"):
        hmcc.Model(GROUPS, data, drop_incomplete=True)


LEVELS = ["low", "middle", "high"]
GRADES = ["high", "low", "middle"]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (pd.DataFrame({"y": pd.Categorical(GRADES, LEVELS, ordered=True)}), {}),
        (pl.DataFrame({"y": pl.Series(GRADES, dtype=pl.Enum(LEVELS))}), {}),
        ({"y": pd.Categorical(GRADES, LEVELS, ordered=True)}, {}),
        ({"y": np.array(GRADES)}, {"levels": {"y": LEVELS}}),
    ],
)
def test_an_ordinal_outcome_keeps_its_order(data, options):
    source = """data { int N, K; array[N] int<lower=1, upper=K> y; }
    parameters { ordered[K - 1] c; }
    model { y ~ ordered_logistic(rep_vector(0, N), c); }"""
    assert hmcc.Model(source, data, **options).data["y"] == [3, 1, 2]
    with pytest.raises(hmcc.Error):
        hmcc.Model(source, pd.DataFrame({"y": pd.Categorical(GRADES)}))


@pytest.mark.parametrize("source", [VECTOR, INTS])
@pytest.mark.parametrize("ordered", [False, True])
def test_categories_that_are_numbers_keep_their_values(source, ordered):
    y = pd.Categorical([30, 10, 30], [30, 20, 10], ordered=ordered)
    assert hmcc.Model(source, pd.DataFrame({"y": y})).data["y"] == [30, 10, 30]
    assert hmcc.Model(source, {"N": 3, "y": y}).data["y"] == [30, 10, 30]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"x": [0.5, 1.5], "site": pd.Categorical([30, 10])}),
        pd.DataFrame({"x": [0.5, 1.5], "site": pd.Categorical(["30", "10"], ordered=True)}),
        pl.DataFrame({"x": [0.5, 1.5], "site": pl.Series(["30", "10"], dtype=pl.Categorical)}),
        pl.DataFrame({"x": [0.5, 1.5], "site": pl.Series(["b", "a"], dtype=pl.Enum(["a", "b"]))}),
    ],
)
def test_a_categorical_is_no_column_of_a_matrix(frame):
    source = "data { int N, K; matrix[N, K] X; }"
    with pytest.raises(hmcc.Error, match="`site` is categorical"):
        hmcc.Model(source, frame, columns={"X": ["x", "site"]})
    for matrix in (frame, [frame["x"], frame["site"]]):
        with pytest.raises(hmcc.Error, match="`site` of `X` is categorical"):
            hmcc.Model(source, {"N": 2, "K": 2, "X": matrix})


def test_values_for_the_columns_of_a_matrix_are_matched_by_name():
    source = "data { int N, K; matrix[N, K] X; vector[K] m; }"
    rows = pd.DataFrame({"age": [1, 2], "income": [3, 4]})
    means = pd.Series({"income": -1, "age": 2}, name="m")
    for priors in ({"m": means}, means.rename_axis("term").to_frame()):
        model = hmcc.Model(source, [rows, priors], columns={"X": ["age", "income"]})
        assert model.data["m"] == [2, -1]


@FRAMES
def test_long_identifiers_stay_apart_and_numbers_keep_their_bits(frame):
    y = [0.1 + 0.2, 1e-300]
    read = hmcc.Model(GROUPS, frame({"site": [2**60, 2**60 + 1], "y": y})).data
    assert (read["site"], read["y"]) == ([1, 2], y)


@pytest.mark.parametrize(
    "y",
    [
        pl.Series([1, 20], dtype=pl.Int128),
        pl.Series([decimal.Decimal("1.000"), decimal.Decimal("20.000")]),
        pd.Series([decimal.Decimal("1.000"), decimal.Decimal("20.000")]),
        pd.Series([1, 20], dtype="Sparse[int]"),
        pd.Series([1, 20], dtype="Float32"),
    ],
)
def test_a_frames_other_kinds_of_number(y):
    assert hmcc.Model(VECTOR, y.rename("y").to_frame()).data["y"] == [1, 20]


def test_a_frame_is_read_by_position_with_its_named_index():
    frame = pd.DataFrame({"site": list("bab"), "dose": [1, 2, 3], "age": [4, 5, 6]})
    source = """data { int N, J; array[N] int<lower=1, upper=J> site; matrix[N, 2] X; real s; }"""
    data = [frame.set_index("site").iloc[::-1], {"s": 2}]
    read = hmcc.Model(source, data, columns={"X": ["age", "dose"]}).data
    assert (read["X"], read["site"], read["s"]) == ([[6, 3], [5, 2], [4, 1]], [2, 1, 2], 2)


def test_a_model_owns_its_data(tmp_path):
    (tmp_path / "part.stan").write_text("real twice(real x) { return 2 * x; }")
    (tmp_path / "m.hmc").write_text(
        "functions {\n#include part.stan\n}" + VECTOR + "model { target += twice(y[2]); }"
    )
    (tmp_path / "m.data.csv").write_text("y\n1\n0.3\n")
    packed = pickle.dumps(hmcc.Model(tmp_path / "m.hmc"))
    for file in tmp_path.iterdir():
        file.unlink()
    assert pickle.loads(packed).log_density([]) == 0.6


def test_both_files_beside_a_program_are_read_as_by_the_command(tmp_path):
    (tmp_path / "m.hmc").write_text("data { int N; vector[N] y; real scale; }")
    (tmp_path / "m.data.csv").write_text("y\n1\n2\n")
    (tmp_path / "m.data.json").write_text('{"scale": 3}')
    assert hmcc.Model(tmp_path / "m.hmc").data == {"N": 2, "y": [1, 2], "scale": 3}
