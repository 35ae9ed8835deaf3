"""Writing TrajNet++ files: tracks as a data set, and forecasts for its evaluator."""

import json
import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, atomic_write, refuse_overwrite
from kinesica.crowd.data.formats import trajnet
from kinesica.crowd.data.formats.rows import Options
from kinesica.crowd.data.formats.text import TextFile
from kinesica.crowd.data.read import to_scene
from kinesica.crowd.data.scene import STANDARD_STEP, Scene, id_text
from kinesica.crowd.data.windows import cut_windows, windows_at

OBSERVED, HORIZON = 9, 12  # steps; TrajNet++'s protocol

# (history (agents, steps, 2), dt, horizon) -> (paths, agents, horizon, 2), the best path first
Predictor = Callable[[np.ndarray, float, int], np.ndarray]


def write_trajnet(scene: Scene, path: PathLike, dt: float = STANDARD_STEP) -> None:
    """The tracks at a frame every `dt`, with a scene for each stretch of 21 steps of a person."""
    windows = cut_windows([scene], dt, OBSERVED, HORIZON)
    moments = windows.now[windows.offsets[:-1]]
    steps = np.diff(moments, prepend=0) / dt
    frames = np.cumsum(np.r_[steps[:1].round(), steps[1:].round().clip(min=1)]).astype(int)
    frame, ids = frames[windows.window], scene.ids[windows.person]
    cases = zip(ids[windows.complete], frame[windows.complete].tolist(), strict=True)
    scenes = [
        {"id": index, "p": _person(id_), "s": now - OBSERVED + 1, "e": now + HORIZON}
        | {"fps": 1 / dt, "tag": [0, []]}
        for index, (id_, now) in enumerate(cases)
    ]
    _write(path, scenes, map(_track, frame, ids, windows.history[:, -1]))


def write_trajnet_forecasts(source: PathLike, output: PathLike, predict: Predictor) -> None:
    """Forecast each scene that `source` lists from its first 9 steps, as TrajNet++ scores it."""
    refuse_overwrite(output, source)
    file = TextFile.open(source)
    contents = trajnet.read_contents(file)
    fps, step = contents.rows.fps, contents.step
    if not (fps and step):
        raise InputError(
            f"{file.path}: it lists no TrajNet++ scenes with one frame rate to forecast"
        )
    tracks = to_scene(contents.rows, Options(), str(file.path))

    def forecasts(record: dict) -> Iterator[dict]:
        now = record["s"] + (OBSERVED - 1) * step
        seen = windows_at(tracks, np.array([now / fps]), step / fps, OBSERVED)
        ids = tracks.ids[seen.person]
        if id_text(record["p"]) not in ids:
            raise InputError(
                f"{file.path}: scene {record['id']}'s person is absent at frame {now:.0f}"
            )
        paths = np.asarray(predict(seen.history, step / fps, HORIZON))
        for number, agent, ahead in np.ndindex(paths.shape[:3]):
            if number == 0 or ids[agent] == id_text(record["p"]):  # neighbours' others go unscored
                row = _track(now + (ahead + 1) * step, ids[agent], paths[number, agent, ahead])
                yield row | {"prediction_number": number, "scene_id": record["id"]}

    _write(
        output, contents.scenes, (row for record in contents.scenes for row in forecasts(record))
    )


def _track(frame: float, id_: str, point: np.ndarray) -> dict:
    x, y = (round(value, 4) for value in point.tolist())
    return {"f": round(frame), "p": _person(id_), "x": x, "y": y}


def _person(id_: str) -> int | str:
    return int(id_) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", id_) else id_


def _write(path: PathLike, scenes: Iterable[dict], tracks: Iterable[dict]) -> None:
    with atomic_write(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps({"scene": scene}) + "\n" for scene in scenes)
        file.writelines(json.dumps({"track": track}) + "\n" for track in tracks)
