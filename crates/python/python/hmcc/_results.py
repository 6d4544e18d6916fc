"""Results. Each prints as its command does, and pickles."""

import json
import re
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from ._arrays import Array, Variable, named

Trust: TypeAlias = Literal["sound", "caution", "untrusted"]


class _Report:
    details: dict[str, Any]
    """All that the command's `--json` has. A number that is not finite is a string there."""
    trust: Trust

    def __init__(self, text: str, document: str) -> None:
        self._text = text.rstrip()
        self.details = json.loads(document)
        self.trust = self.details["trust"]

    def __repr__(self) -> str:
        return self._text


class Verdict(_Report):
    """Whether to trust a run's draws: "sound", "caution" or "untrusted", with the reasons."""

    def __init__(self, text: str, document: str) -> None:
        super().__init__(text, document)
        self.message: str = self.details["message"]
        self.findings: list[str] = [one["message"] for one in self.details["findings"]]
        self.advice: list[str] = self.details["advice"]


@dataclass(frozen=True)
class Row:
    """What the draws say of one element. An undefined statistic is NaN.

    So is the `mcse` of an element whose tails are too heavy for one.
    """

    name: str
    mean: float
    mcse: float
    sd: float
    q5: float
    q50: float
    q95: float
    ess_bulk: float
    ess_tail: float
    rhat: float
    probabilities: dict[int, float]
    """For an int parameter, the probability of each value that was drawn. Otherwise it is empty."""


@dataclass(frozen=True, repr=False)
class Summary:
    """The table and the verdict. `summary["theta[1]"]` is a row."""

    text: str
    rows: list[Row]
    """`lp__`, every element of the parameters, and the other elements that are printed."""
    verdict: Verdict
    notes: list[str]
    divergences: int
    irreversible: int | None
    depth_limited: int
    e_bfmi: list[float]

    @staticmethod
    def of(fields: dict[str, Any]) -> "Summary":
        rows, verdict = [Row(**row) for row in fields["rows"]], Verdict(*fields["verdict"])
        fields = fields | {"rows": rows, "verdict": verdict}
        return Summary(**fields)

    def __repr__(self) -> str:
        return self.text.rstrip()

    def __getitem__(self, name: str) -> Row:
        for row in self.rows:
            if row.name == name:
                return row
        raise KeyError(name)

    def to_pandas(self) -> Any:
        """The rows as a data frame, indexed by name."""
        import pandas

        columns = [name for name in Row.__annotations__ if name != "probabilities"]
        return pandas.DataFrame(map(asdict, self.rows), columns=columns).set_index("name")


class Mode(_Report):
    """The highest point that was found. `mode["theta"]` is a variable's value there."""

    def __init__(
        self, text: str, document: str, columns: list[str], variables: dict[str, Variable]
    ) -> None:
        super().__init__(text, document)
        estimates = self.details["estimates"]
        widths = Counter(one["variable"] for one in estimates)
        # Sizes that `transformed data` draws at random may not be those that the model has.
        own = [
            one if one.width == width else Variable(name, [width], width, False, False)
            for name, width in widths.items()
            for one in [variables[name]]
        ]

        def arrays(key: str) -> dict[str, Array]:
            return named(np.array([float(one[key]) for one in estimates]), columns, own)

        self.log_density = float(self.details["log_density"])
        self.estimates = arrays("estimate")
        self.standard_errors = arrays("standard_error")

    def __getitem__(self, name: str) -> Array:
        return self.estimates[name]


class Approximation(_Report):
    """Approximate draws, resampled by importance. `draws["theta"]` has the shape (draw, ...)."""

    def __init__(
        self, text: str, document: str, rows: Array, names: list[str], variables: list[Variable]
    ) -> None:
        super().__init__(text, document)
        self.pareto_k = float(self.details["pareto_k"])
        self.draws = named(rows, names, variables)

    def __getitem__(self, name: str) -> Array:
        return self.draws[name]


class Evidence(_Report):
    """The logarithm of a model's integral. It `is_evidence` only if the priors integrate to one."""

    def __init__(self, text: str, document: str) -> None:
        super().__init__(text, document)
        self.log_evidence = float(self.details["log_evidence"])
        self.standard_error = float(self.details["standard_error"])
        self.is_evidence: bool = self.details["is_evidence"]


class BayesFactor(_Report):
    """The first model's log evidence less the second's."""

    def __init__(self, text: str, document: str) -> None:
        super().__init__(text, document)
        self.log_bayes_factor = float(self.details["log_bayes_factor"])
        self.standard_error = float(self.details["standard_error"])


class Loo(_Report):
    """The expected log predictive density of left-out observations. Higher is better."""

    def __init__(self, text: str, document: str) -> None:
        super().__init__(text, document)
        pointwise = self.details["pointwise"]
        self.elpd = float(self.details["elpd_loo"])
        self.standard_error = float(self.details["se"])
        self.p_loo = float(self.details["p_loo"])
        self.names: list[str] = pointwise["names"]
        self.pointwise: Array = np.array([float(x) for x in pointwise["elpd_loo"]])
        self.pareto_k: Array = np.array([float(k) for k in pointwise["pareto_k"]])


class Sensitivity(_Report):
    """By name, how much each posterior moves with the power of the `prior` and the `likelihood`."""

    def __init__(self, text: str, document: str) -> None:
        super().__init__(text, document)
        rows = self.details["rows"]
        self.prior = {row["name"]: float(row["prior"]) for row in rows}
        self.likelihood = {row["name"]: float(row["likelihood"]) for row in rows}
        self.conflicts: list[str] = self.details["conflicts"]


class Calibration(_Report):
    """By name, the truth's `ranks` among 99 draws of each fit, which should be uniform."""

    def __init__(self, text: str, document: str) -> None:
        super().__init__(text, document)
        self.ranks = {row["name"]: np.array(row["ranks"]) for row in self.details["rows"]}
        self.miscalibrated: list[str] = self.details["miscalibrated"]


class Comparison(_Report):
    """Fits by name, best first, with each one's elpd less the best's and its standard error."""

    def __init__(self, text: str, document: str) -> None:
        super().__init__(text, document)
        runs = {one["run"]: one for one in self.details["runs"]}
        self.ranking: list[str] = list(runs)
        self.differences = {name: float(one["elpd_diff"]) for name, one in runs.items()}
        self.standard_errors = {name: float(one["se_diff"]) for name, one in runs.items()}


class Prediction(_Report):
    """`prediction["y"]` has the shape (chain, draw, ...). A replicate has its outcome's name."""

    def __init__(self, text: str, document: str, columns: Array, names: list[str]) -> None:
        super().__init__(text, document)
        stems = [re.split("[.:]", name, maxsplit=1)[0] for name in names]
        widths = Counter(stems)
        tuples = {stem for stem, name in zip(stems, names, strict=True) if ":" in name}
        variables = [
            Variable(name, one["dims"], widths[name], one["integer"], name in tuples)
            for one in self.details["variables"]
            for name in [one["name"]]
        ]
        self.draws = named(columns, names, variables)
        score = self.details["score"]
        self.elpd = score and float(score["elpd"])
        """The log predictive density of new rows, if they have outcomes."""

    def __getitem__(self, name: str) -> Array:
        return self.draws[name]
