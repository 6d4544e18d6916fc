"""The sets of models. What has to be generated or unpacked is kept in `target/benchmarks`."""

import json
import subprocess
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .simulate import DATA

HERE = Path(__file__).resolve().parent
CACHE = HERE.parent / "target" / "benchmarks"


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    data: Path


def _generated(source: str, write: Callable[[Path], object]) -> Path:
    """The folder that `write` fills, which is filled again whenever its source file has changed."""
    folder, text = CACHE / Path(source).stem, (HERE / source).read_text()
    stamp = folder / "source"
    if not stamp.exists() or stamp.read_text() != text:
        folder.mkdir(parents=True, exist_ok=True)
        write(folder)
        stamp.write_text(text)
    return folder


def _paired(models: Path, pattern: str, data: Path) -> list[Case]:
    paths = sorted(models.glob(pattern))
    cases = [Case(path.stem, path, data / f"{path.stem}.data.json") for path in paths]
    return [case for case in cases if case.data.exists()]


def simulated() -> list[Case]:
    def write(folder: Path) -> None:
        for name, (make, size) in DATA.items():
            text = json.dumps(make(size), default=np.ndarray.tolist)
            (folder / f"{name}.data.json").write_text(text)

    return _paired(HERE / "workloads", "*.stan", _generated("simulate.py", write))


def brms() -> list[Case]:
    def write(folder: Path) -> None:
        subprocess.run(["Rscript", HERE / "brms.R", folder], check=True)

    folder = _generated("brms.R", write)
    return _paired(folder, "*.stan", folder)


def examples() -> list[Case]:
    folder = HERE.parent / "examples"
    return _paired(folder, "*.hmc", folder)


def posteriordb(checkout: Path) -> list[Case]:
    database, folder = checkout / "posterior_database", CACHE / "posteriordb"

    def case(posterior: str) -> Case:
        entry = json.loads((database / "posteriors" / f"{posterior}.json").read_text())
        model, data = entry["model_name"], f"{entry['data_name']}.json"
        with zipfile.ZipFile(database / "data" / "data" / f"{data}.zip") as archive:
            member = next(name for name in archive.namelist() if Path(name).name == data)
            unpacked = Path(archive.extract(member, folder))
        return Case(model, database / "models" / "stan" / f"{model}.stan", unpacked)

    lines = (HERE / "posteriordb.txt").read_text().splitlines()
    return [case(line) for line in lines if not line.startswith("#")]
