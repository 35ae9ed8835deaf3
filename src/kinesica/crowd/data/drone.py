"""The Stanford Drone benchmark, in its standard split."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from kinesica.base.arguments import real_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import data_root
from kinesica.crowd.data.datasets import Dataset, split_arrivals
from kinesica.crowd.data.options import ReadOptions
from kinesica.crowd.data.read import read_scenes
from kinesica.crowd.data.scene import Scene

_FPS = 30
_SIZES = "H_SDD.txt"
_REMEDY = "run `kinesica download sdd`"


def drone_benchmark(validation: float = 0.1) -> Dataset:
    """The benchmark's scenes in metres, with errors to be given in each one's pixels.

    Args:
        validation: the share of each training scene's people, the last to arrive, to choose
            settings on. The benchmark has no such part of its own.
    """
    real_number(validation, "validation", above=0, below=1)
    folder = data_root() / "sdd_benchmark"
    files = [sorted((folder / part).glob("*.txt")) for part in ("train", "test")]
    if not (all(files) and (folder / _SIZES).is_file()):
        raise InputError(f"{folder} is missing or incomplete: {_REMEDY}.")
    sizes = _pixel_sizes(folder / _SIZES)
    known, test = (
        [_with_pixels(scene, sizes) for scene in read_scenes(part, ReadOptions("eth_ucy", _FPS))]
        for part in files
    )
    parts = zip(*(split_arrivals(scene, [validation]) for scene in known), strict=True)
    train, held_out = ([scene for scene in part if len(scene)] for part in parts)
    if not (train and held_out):
        raise ArgumentError("validation", "must leave some people on each side.")
    return Dataset(train, held_out, test, error_unit="px")


def _pixel_sizes(file: Path) -> dict[str, float]:
    """Metres per pixel by scene, from the first of the two measurements that each one has."""
    try:
        table = pd.read_csv(file, sep="\t").query("Version == 'A'")
        return {Path(row.File).stem: float(row.Ratio) for row in table.itertuples()}
    except (AttributeError, NameError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged: move it away, and {_REMEDY}.") from error


def _with_pixels(scene: Scene, sizes: dict[str, float]) -> Scene:
    size = sizes.get(Path(scene.name).stem, np.nan)
    if not size > 0:
        raise InputError(f"{scene.name} has no pixel size in {_SIZES}: move it out of the folder.")
    return replace(scene, homography=np.diag([size, size, 1.0]))
