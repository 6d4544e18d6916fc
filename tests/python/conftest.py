"""Fixtures for tests that run the binary, whose path is in $HMCC."""

import os
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("HMCC", REPOSITORY / "target/debug/hmcc")).resolve()


class Command:
    """Runs hmcc in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __call__(self, *words: object, status: int = 0) -> subprocess.CompletedProcess[str]:
        """Runs a command, which must end with `status`."""
        line = [str(word) for word in (BINARY, *words)]
        ended = subprocess.run(line, cwd=self.folder, capture_output=True, text=True, check=False)
        assert ended.returncode == status, ended.stdout + ended.stderr
        return ended


@pytest.fixture
def hmcc(tmp_path: Path) -> Command:
    return Command(tmp_path)


@pytest.fixture
def repository() -> Path:
    return REPOSITORY


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    """A folder that serves as $CMDSTAN and as $BRIDGESTAN, with a space in its path."""
    folder = tmp_path_factory.mktemp("an installation")
    Command(folder)("cmdstan", folder, "--library", BINARY.with_name("libhmcc_c.so"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CMDSTAN", str(folder))
        patch.setenv("BRIDGESTAN", str(folder))
        yield folder
