"""The temporary folder that holds a fit's run."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import TypeAlias

Files: TypeAlias = dict[str, bytes]
"""A folder by value: the content of each file, by its relative path."""


class Folder:
    """Only its owner can read it, and it is deleted with this object or when Python exits."""

    def __init__(self, files: Files | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="hmcc-")).absolute()
        self.delete = weakref.finalize(self, _delete, self.path, os.getpid())
        self.add(files or {})

    def add(self, files: Files, subfolder: str = "") -> None:
        for name, content in files.items():
            path = self.path / subfolder / name
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)

    def files(self) -> Files:
        found = filter(Path.is_file, self.path.rglob("*"))
        return {file.relative_to(self.path).as_posix(): file.read_bytes() for file in found}

    def __reduce__(self) -> tuple[type["Folder"], tuple[Files]]:
        return Folder, (self.files(),)


def _delete(path: Path, owner: int) -> None:
    # A forked process has copies of its parent's objects, and not of their folders.
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)
