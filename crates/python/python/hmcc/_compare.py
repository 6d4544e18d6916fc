"""Comparing fits: by cross-validation, or by a Bayes factor."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING

from . import _native
from ._errors import warn_unless_sound
from ._fit import Fit
from ._loo import LooOptions, cross_validate
from ._options import encoded, seed_or_random
from ._results import BayesFactor, Comparison, Evidence

if TYPE_CHECKING:
    from typing_extensions import Unpack


def compare(
    fits: Mapping[str, Fit] | Sequence[Fit],
    *,
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: "Unpack[LooOptions]",
) -> Comparison:
    """Ranks fits to the same outcomes, each as `Fit.loo` scores it and all on the same folds.

    A list's fits are named "1", "2"...
    """
    named = fits.items() if isinstance(fits, Mapping) else list(enumerate(fits, 1))
    _require_fits(fit for _, fit in named)
    by_name = {str(name): fit for name, fit in named}
    comparison = Comparison(*cross_validate(by_name, True, None, executor, progress, options))
    warn_unless_sound(comparison)
    return comparison


def bayes_factor(first: Fit, second: Fit, *, seed: int | None = None) -> BayesFactor:
    """How much more probable the data are under the first fit's model than under the second's.

    It is refused if a prior does not integrate to one, or if the observed data differ.
    """
    _require_fits([first, second])
    seed = seed_or_random(seed)
    # Other seeds keep the two errors independent.
    one = _native.evidence_of_run(first._run, encoded({"seed": seed}))
    other = _native.evidence_of_run(second._run, encoded({"seed": seed ^ 1}))
    factor = BayesFactor(*one.over(other))
    estimates = [Evidence(*integral.report()) for integral in (one, other)]
    doubted = [str(estimate) for estimate in estimates if estimate.trust != "sound"]
    warn_unless_sound(factor, "\n\n".join([str(factor), *doubted]))
    return factor


def _require_fits(fits: Iterable[object]) -> None:
    for fit in fits:
        if not isinstance(fit, Fit):
            raise TypeError(f"a Fit is needed, and not {type(fit).__name__}")
