"""Reading tracks from any supported source."""

from pathlib import Path

import numpy as np

from kinesica.crowd.data.scene import Scene


def read_scene(
    source: str | Path, *, fps: float | None = None, scale: float | None = None
) -> Scene:
    """Tracks in metres and seconds."""
    path = Path(source)
    if path.suffix == ".csv":
        import pandas as pd

        frame = pd.read_csv(path)
        return Scene.from_rows(frame["id"], frame["time"], frame[["x", "y"]], name=str(path))
    table = np.loadtxt(path)
    position = table[:, [2, 4] if table.shape[1] == 8 else [2, 3]] * (scale or 1)
    extras: dict = {}
    if (path.parent / "H.txt").exists():
        extras["homography"] = np.loadtxt(path.parent / "H.txt")[:, [1, 0, 2]]
        extras["image"] = path.parent / "reference.png"
        extras["destinations"] = np.loadtxt(path.parent / "destinations.txt")
    return Scene.from_rows(table[:, 1], table[:, 0] / (fps or 25), position, str(path), **extras)
