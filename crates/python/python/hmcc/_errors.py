"""Exceptions and warnings. The native module raises these too."""

import warnings
from typing import Protocol


class Error(Exception):
    """The model, the data or a file's content is at fault."""


class ModelError(Error):
    """The program is wrong, or does not fit its data. The message quotes the source.

    `file` and `line` give the place of the first fault, where it is known.
    """

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.file = file
        self.line = line


class SettingError(Error, ValueError):
    """An argument is out of its range, or names something that the model does not have."""


class UntrustedWarning(UserWarning):
    """A result must not be trusted. The message says why, and what to try."""


class CautionWarning(UserWarning):
    """A result may serve, but something needs a look. Ignoring it hides no `UntrustedWarning`."""


WARNINGS: dict[str, type[Warning]] = {"untrusted": UntrustedWarning, "caution": CautionWarning}


class Judged(Protocol):
    @property
    def trust(self) -> str: ...


def warn_unless_sound(result: Judged, why: str = "") -> None:
    """Warns a public function's caller of a result that is not sound, by default with its text."""
    if result.trust in WARNINGS:
        warnings.warn(why or str(result), WARNINGS[result.trust], stacklevel=3)
