import struct
import subprocess
import sys
import zipfile

import pytest

# Reads each file with a gigabyte of memory and fifteen seconds of processor time.
CAPPED = """
import resource, sys
from kinesica.base.errors import InputError
from kinesica.gesture.data.motion import read_motion
from kinesica.gesture.data.prosody import read_prosody

pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
for path in sys.argv[1:]:
    try:
        print((read_prosody if path.endswith(".wav") else read_motion)(path))
    except InputError as refusal:
        print(refusal)
"""
ROOT = "HIERARCHY\nROOT a\n{\nOFFSET 0 0 0\nCHANNELS 1 Xrotation\n"
JOINT = "JOINT b\n{\nOFFSET 0 1 0\n"
FRAMES = "}\nMOTION\nFrames: 1\nFrame Time: %s\n"


def sparse(path, start, size):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory through /proc")
def test_files_past_the_limits_are_refused_at_once(tmp_path):
    (tmp_path / "deep.bvh").write_text(ROOT + JOINT * 100_000)
    (tmp_path / "wide.bvh").write_text(ROOT + (JOINT + "}\n") * 100_000)
    (tmp_path / "long.bvh").write_text(ROOT + FRAMES % 1 + "0\n" * 1_000_000)
    (tmp_path / "many.bvh").write_text(
        ROOT + (JOINT + "}\n") * 1999 + FRAMES % 0.01 + "0\n" * 60_000
    )
    sparse(tmp_path / "header.bvh", b"", 2**31)
    sparse(tmp_path / "line.bvh", (ROOT + FRAMES % 1).encode(), 2**31)
    size = 7 * 3600 * 8000
    fields = (b"RIFF", size + 36, b"WAVEfmt ", 16, 1, 1, 8000, 8000, 1, 8, b"data", size)
    sparse(tmp_path / "long.wav", struct.pack("<4sI8sIHHIIHH4sI", *fields), size + 44)
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w") as archive:
        archive.writestr("poses.npy", b"")
        archive.filelist[0].file_size = 2**40
    causes = {
        "deep.bvh": "200 deep",
        "wide.bvh": "limit of 2000 joints",
        "long.bvh": "limit of 21,600 frames",
        "many.bvh": "limit of 50,000 frames",
        "header.bvh": "line 1:",
        "line.bvh": "line 10:",
        "long.wav": "limit of 6 hours",
        "bomb.npz": "limit of 2.4 GB",
    }
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, *causes], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    for (name, cause), line in zip(causes.items(), result.stdout.splitlines(), strict=True):
        assert line.startswith(name)
        assert cause in line
