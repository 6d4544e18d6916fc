"""The manual's Python runs, block after block, as a reader would run it."""

import doctest
import re
import shutil
import subprocess
import sys

import hmcc
import pytest
from programs import REPOSITORY


@pytest.mark.parametrize("page", ["python.md", "clusters.md"])
def test_the_page_runs(page, tmp_path):
    text = (REPOSITORY / "docs" / page).read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    shutil.copytree(REPOSITORY / "examples", tmp_path / "examples")
    (tmp_path / "page.py").write_text("\n".join(blocks))
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, check=True)


def test_the_job_array_runs(tmp_path):
    text = (REPOSITORY / "docs/clusters.md").read_text()
    job, reading = re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    shutil.copytree(REPOSITORY / "examples", tmp_path / "examples")
    script = f"for SLURM_ARRAY_TASK_ID in 1 2 3 4; do\n{job}\ndone\n{reading}"
    path = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin"}
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=path, check=True)
    assert hmcc.load(tmp_path / "schools")["theta"].shape == (4, 1000, 8)


def test_the_docstring_runs():
    assert doctest.testmod(hmcc) == (0, 4)
