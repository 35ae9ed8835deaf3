"""The set-up script on other systems, which a stand-in for Python plays."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]
PYTHON = """#!/bin/sh
case "$*" in
  "-m venv .venv") mkdir -p .venv/$PROGRAMS; cp "$0" .venv/$PROGRAMS; touch .venv/pyvenv.cfg ;;
  "-m pip index versions torch") echo "Available versions: $OFFERED" ;;
  "-m pip install"*) for wanted; do :; done; echo "$wanted" >> installed ;;
  *) exit 1 ;;
esac
"""


@pytest.mark.parametrize(
    ("system", "programs", "offered", "torch", "said"),
    [
        ("Linux", "bin", "2.14.0, 2.13.0+cpu, 2.13.0", ["torch==2.13.0+cpu"], ""),
        ("Linux", "bin", "2.14.0, 2.13.0", ["torch==2.13.0"], "gigabytes of CUDA"),
        ("MINGW64_NT", "Scripts", "2.13.0, 2.12.0", ["torch==2.13.0"], ""),
        ("Darwin", "bin", "2.9.1, 2.9.0", [], "has no torch 2.13.0"),
    ],
)
def test_each_system_gets_the_best_torch_that_it_has(
    tmp_path, system, programs, offered, torch, said
):
    if "+cpu" in offered and shutil.which("nvidia-smi"):
        pytest.skip("a machine with a GPU gets the CUDA build")
    (tmp_path / "scripts").mkdir()
    for name in ("scripts/setup.sh", "pyproject.toml"):
        shutil.copy(REPOSITORY / name, tmp_path / name)
    for name, script in {"python": PYTHON, "uname": f"#!/bin/sh\necho {system}"}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    machine = {"PYTHON": str(tmp_path / "python"), "PROGRAMS": programs, "OFFERED": offered}
    machine["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"

    def set_up():
        command = [tmp_path / "scripts/setup.sh", "dev"]
        return subprocess.check_output(command, env=os.environ | machine, text=True)

    output = set_up()
    assert said in output
    assert ("CUDA" in output) == ("CUDA" in said)
    assert set_up() == ""
    assert (tmp_path / "installed").read_text().split() == [*torch, ".[dev]"]
