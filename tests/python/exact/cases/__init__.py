"""The models, by what makes them hard. Their solutions use NumPy and SciPy alone."""

from ..case import Case
from . import discrete, hierarchies, incomplete, mixed, modes, scales, vague

CASES = {
    value.name: value
    for module in (scales, vague, modes, hierarchies, mixed, incomplete, discrete)
    for value in vars(module).values()
    if isinstance(value, Case)
}
