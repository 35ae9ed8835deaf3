"""`kinesica animate` with the speaker that ships."""

from pathlib import Path

from benchmarks.harness import Race, case, command, import_torch
from benchmarks.speaker import TAKE
from kinesica.gesture.data.audio import read_audio

CHARACTER = "characters/brunette_mixamo_names.glb"


def write_lines(data: Path, folder: Path, count: int) -> Path:
    """`count` different lines of 10 s."""
    speech = read_audio(data / f"{TAKE}.wav")
    for line in range(count):
        speech.clip(line / 2, line / 2 + 10).save(folder / "lines" / f"{line}.wav")
    return folder / "lines"


@case("`animate` a 10 s line on a character to GLB, whole process")
def line(data: Path, scratch: Path) -> Race:
    files = f"input={write_lines(data, scratch, 1) / '0.wav'}", f"output={scratch / 'out.glb'}"
    ours = command("animate", *files, f"character={data / CHARACTER}")
    return Race(ours, import_torch, against="importing torch", must=1 / 1.5)


@case("`animate` 100 lines of 10 s on a character to one GLB, whole process")
def lines(data: Path, scratch: Path) -> Race:
    files = f"input={write_lines(data, scratch, 100)}", f"output={scratch / 'out.glb'}"
    ours = command("animate", *files, f"character={data / CHARACTER}")
    return Race(ours, 20.0, against="twenty seconds", must=1)
