"""Runs as values, for any `concurrent.futures` executor."""

import numbers
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from . import _data, _native
from ._errors import SettingError
from ._folder import Files, Folder
from ._options import SampleOptions, encoded, require_known, whole
from ._progress import Bar, bar
from ._results import Summary

K = TypeVar("K")
T = TypeVar("T")

# The calls that were abandoned. Threads get no Ctrl-C, so the jobs in this process look here.
_abandoned: set[uuid.UUID] = set()


@dataclass(frozen=True)
class Job:
    """All that one run needs. It pickles, and names no file."""

    inputs: _native.Inputs
    settings: dict[str, Any]
    init: list[_native.Values]

    @staticmethod
    def new(inputs: _native.Inputs, seed: int, options: SampleOptions) -> "Job":
        require_known(options, SampleOptions)
        settings: dict[str, Any] = {name: x for name, x in options.items() if x is not None}
        settings["seed"] = seed
        if isinstance(settings.get("keep"), str):
            settings["keep"] = [settings["keep"]]
        init = settings.pop("init", None)
        if isinstance(init, numbers.Real):
            settings["init"], init = [init], None
        sets = [] if init is None else init if isinstance(init, list | tuple) else [init]
        _native.check_settings(encoded(settings))
        return Job(inputs, settings, [_data.parameters(inputs.source, one) for one in sets])

    def chain(self, number: int) -> "Job":
        """One chain alone, as `hmcc run --chain` runs it."""
        settings = {**self.settings, "chain": whole("chain", number, 1)}
        init = self.init[number - 1 : number] if len(self.init) > 1 else self.init
        if self.init and not init:
            raise SettingError(f"there are no initial values for chain {number}")
        return Job(self.inputs, settings, init)

    def apart(self) -> list["Job"]:
        chains = _native.check_settings(encoded(self.settings))
        if len(self.init) not in (0, 1, chains):
            raise SettingError(
                f"give one set of initial values, or one for each of {chains} chains"
            )
        return [self.chain(number + 1) for number in range(chains)]

    def run(self, folder: Path, watcher: Bar, replace: bool = False) -> Summary:
        settings = encoded(self.settings)
        return Summary.of(self.inputs.sample(settings, self.init, folder, replace, watcher))

    def __call__(self, call: uuid.UUID) -> tuple[Files, Summary]:
        """What a worker does. It leaves nothing on its disk."""
        folder = Folder()
        try:
            alone = Job(self.inputs, {"threads": 1, **self.settings}, self.init)
            summary = alone.run(folder.path, Unwatched(call))
            return folder.files(), summary
        finally:
            folder.delete()


class Unwatched(Bar):
    def __init__(self, call: uuid.UUID) -> None:
        super().__init__(None)
        self._call = call

    def show(self, phase: str, done: int, planned: int) -> None:
        if self._call in _abandoned:
            raise CancelledError


def spread(
    jobs: Mapping[K, Callable[[uuid.UUID], T]],
    executor: Executor | None,
    threads: int,
    progress: bool | None,
    unit: str,
    take: Callable[[K, Callable[[], T]], None],
) -> None:
    """Runs jobs on an executor, or else on so many threads of this process.

    As each ends, `take` gets its key and a function that returns its result or raises its error.
    """
    call, futures = uuid.uuid4(), {}
    with ExitStack() as stack:
        watcher = stack.enter_context(bar(progress, unit))
        if executor is None:
            executor = stack.enter_context(ThreadPoolExecutor(threads))
        elif hasattr(executor, "get_executor"):
            # Dask's client has futures of its own kind.
            executor = executor.get_executor()
        try:
            for key, job in jobs.items():
                futures[executor.submit(job, call)] = key
            for done, future in enumerate(as_completed(futures), 1):
                take(futures.pop(future), future.result)
                watcher.show("sampling", done, len(jobs))
        except BaseException:
            _abandoned.add(call)
            for future in futures:
                future.cancel()
            raise
