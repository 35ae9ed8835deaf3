"""Generating gestures, and training the generator."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Race, case, command
from benchmarks.speaker import TAKE, untrained
from kinesica.gesture.data.audio import read_audio


def to_bvh(model: str, data: Path, scratch: Path) -> Race:
    generator, speech = untrained(data, model)[0], data / f"{TAKE}.wav"
    return Race(
        lambda: generator.animate(speech).save(scratch / "out.bvh"),
        read_audio(speech).duration,
        against="real time",
        must=50,
    )


case("Speech file to BVH, 69 s on 75 joints")(partial(to_bvh, "phrases"))
case("Speech file to BVH, the lively model")(partial(to_bvh, "lively"))
case("Speech file to BVH, the paper's model")(partial(to_bvh, "paper"))


@case("Stream 20 s of speech in chunks of 100 ms")
def stream(data: Path, scratch: Path) -> Race:
    generator, audio = untrained(data, "phrases")[0], read_audio(data / f"{TAKE}.wav", 0, 20)

    def play() -> None:
        live = generator.stream(audio.rate)
        for chunk in np.array_split(audio.samples, 200):
            live.push(chunk)
        live.finish()

    return Race(play, 20.0, against="real time")


@case("`kinesica gesture` on two minutes of mocap, whole process")
def train(data: Path, scratch: Path) -> Race:
    def run() -> None:
        folder = scratch / f"run_{len(list(scratch.iterdir()))}"  # a finished run is not repeated
        takes = f"dataset.path={data / 'zeggs_neutral'}"
        command("gesture", "dataset=folder", takes, f"hydra.run.dir={folder}")()

    return Race(run, 120.0, against="two minutes", must=1)
