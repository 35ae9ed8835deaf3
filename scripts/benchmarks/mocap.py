"""Reading motion and speech, and the `animate` command."""

from pathlib import Path

import numpy as np

from benchmarks.harness import Race, case, command, import_torch
from benchmarks.speaker import TAKE, untrained
from kinesica.gesture.data.motion import read_motion
from kinesica.gesture.data.prosody import read_prosody
from kinesica.gesture.data.synthetic import synthetic_take


@case("Read a 100 MB BVH")
def large_bvh(data: Path, scratch: Path) -> Race:
    lines = (data / f"{TAKE}.bvh").read_text().splitlines(keepends=True)
    first = 1 + next(place for place, line in enumerate(lines) if line.startswith("Frame Time"))
    frames = lines[first:] * 26
    lines[first - 2] = f"Frames: {len(frames)}\n"
    path = scratch / "large.bvh"
    path.write_text("".join(lines[:first] + frames))

    def check(motion, table):
        assert len(motion) == len(table)

    return Race(
        lambda: read_motion(path),
        lambda: np.loadtxt(path, skiprows=first),
        against="numpy.loadtxt",
        must=0.5,
        check=check,
    )


@case("Pitch and loudness of 69 s of speech")
def prosody(data: Path, scratch: Path) -> Race:
    return Race(lambda: read_prosody(data / f"{TAKE}.wav"), 68.8, against="real time", must=100)


@case("`animate` 10 s of speech to BVH, whole process")
def animate(data: Path, scratch: Path) -> Race:
    model, speech = scratch / "model.safetensors", scratch / "speech.wav"
    untrained(data, "phrases")[0].save(model)
    synthetic_take(10, seed=0)[0].save(speech)
    ours = command("animate", f"model={model}", f"input={speech}", f"output={scratch / 'out.bvh'}")
    return Race(ours, import_torch, against="importing torch", must=1 / 1.5)
