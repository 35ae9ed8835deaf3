"""All that a painter needs to show a motion. `painter.py` and `figure.js` paint the same figure."""

import base64
import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from PIL import ImageColor

from kinesica.base.errors import InputError
from kinesica.gesture.data.body import Body, check_body, find_body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.render.mannequin import Mannequin
from kinesica.gesture.render.shapes import MATERIALS

BACKGROUND, TILE, SHADOW = "#f3f0ea", "#dfd9cd", "#c9c2b4"
TONES = 32  # of each material in the palette, from its outline to its highlight
# Lengths are in metres and angles in degrees.
SCENE: dict[str, Any] = {
    "yaw": 15,  # by which the figure is turned from facing us
    "pitch": 9,  # at which we look down
    "distance": 4.5,
    "light": (-0.45, 0.55, 0.7),  # the direction of the lamp: right, up and toward us
    "shadow": (0.18, -0.25),  # how far a point's shadow falls, for each metre of its height
    "floor": 0.85,  # the radius at which it has faded out
    "outline": 0.0035,  # its width
    "ledge": 0.016,  # the step in depth that gets an outline
    "tones": TONES,
}
BLOCK = 300  # frames that a page unpacks at a time
_TILE_WIDTH = 0.25
_ROAMING = 0.3  # how far the pelvis may stray from the middle before the camera follows
_FLOOR_FRAMES = 60  # the most that the floor's height is judged from
_STEPS = 4096  # to the metre, and to a quaternion's unit, in the whole numbers that a page is sent

_mannequin = lru_cache(maxsize=8)(Mannequin)


class Figure:
    """A mannequin that acts out `motion` on a floor. Figures to be compared should share a `body`.

    `views` are the parts of the scene to show: the height of each one's centre, and the width and
    height that must fit in the picture.
    """

    def __init__(self, motion: Motion, body: Body | None = None) -> None:
        if not (len(motion) and motion.is_finite):
            raise InputError("A motion that is empty or not finite cannot be drawn.")
        check_body(body, motion.skeleton)
        self.motion, self.mannequin = motion, _mannequin(body or find_body([motion]))
        stature = float(np.ptp(self.mannequin.mesh.places[:, 1]))
        self.views = {
            "whole": (stature / 2 + 0.02, 1.4, stature + 0.36),
            "close": (stature - 0.42, 1.25, 1.2),
        }
        self._origins = self._camera_path()

    def __getitem__(self, frames: slice) -> tuple[Motion, np.ndarray]:
        """The mannequin's motion before the camera, and how far (frames, 3) the floor has slid."""
        followed, origins = self.mannequin.follow(self.motion[frames]), self._origins[frames]
        followed.translations[:, 0] -= torch.from_numpy(origins)
        slides = (_TILE_WIDTH - origins) % (2 * _TILE_WIDTH) - _TILE_WIDTH
        return followed, slides * (1, 0, 1)

    def blocks(self) -> Iterator[tuple[Motion, np.ndarray]]:
        return (self[first : first + BLOCK] for first in range(0, len(self.motion), BLOCK))

    def _camera_path(self) -> np.ndarray:
        """The point (frames, 3) of the floor that the camera looks at. It moves only if it must."""
        mannequin, motion, body = self.mannequin, self.motion, self.mannequin.body
        places = torch.cat([b.positions()[:, [body.anatomy.pelvis]] for b in motion.blocks()])
        pelvis = (body.scale * places[:, 0].detach().cpu().float() @ body.axes.T).numpy()
        middle = np.median(pelvis, axis=0)
        strayed = pelvis - middle
        path = middle + strayed - _ROAMING * np.tanh(strayed / _ROAMING)

        sample = mannequin.follow(motion[:: 1 + len(motion) // _FLOOR_FRAMES])
        heights = mannequin.matrices(sample)[:, :, 1:2]  # the rows that give y
        lowest = [mannequin.mesh.skin(each)[0].min() for each in heights]
        path[:, 1] = np.quantile(lowest, 0.25)
        return path


def floor_tiles() -> np.ndarray:
    """The corners (triangles * 3, 3) of the floor's darker squares."""
    count = round(SCENE["floor"] / _TILE_WIDTH) + 1
    squares = [(x, 0, z) for x in range(-count, count) for z in range(-count, count) if (x + z) % 2]
    corners = [(0, 0, 0), (0, 0, 1), (1, 0, 1), (0, 0, 0), (1, 0, 1), (1, 0, 0)]
    return _TILE_WIDTH * (np.array(squares)[:, None] + corners).reshape(-1, 3)


def palette() -> np.ndarray:
    """`TONES` colours (colours, 3) for the floor, ending in its shadow, then for each material."""
    ramps = [_ramp({0: BACKGROUND, TONES - 2: TILE, TONES - 1: SHADOW})]
    for _, outline, shade, colour, highlight in MATERIALS:
        stops = {0: outline, 1: shade, 0.4 * TONES: shade, 0.75 * TONES: colour}
        ramps.append(_ramp(stops | {TONES - 1: highlight}))
    return np.concatenate(ramps).round().astype(np.uint8)


def _ramp(stops: dict[float, str]) -> np.ndarray:
    channels = np.array(list(map(ImageColor.getrgb, stops.values()))).T
    return np.array([np.interp(range(TONES), list(stops), each) for each in channels]).T


def figure_json(motion: Motion, body: Body | None = None) -> dict[str, Any]:
    """All of a `Figure` in JSON's types, for `figure.js`."""
    figure = Figure(motion, body)
    return {**scene_json(figure), "blocks": list(blocks_json(figure))}


def scene_json(figure: Figure) -> dict[str, Any]:
    """What is the same in every frame."""
    mesh = figure.mannequin.mesh
    vertices = np.c_[mesh.places, mesh.normals, mesh.shares]
    return {
        **SCENE,
        "views": figure.views,
        "palette": palette().tolist(),
        "steps": _STEPS,
        "fps": figure.motion.fps,
        "frames": len(figure.motion),
        "block": BLOCK,
        "parents": figure.motion.skeleton.parents,
        "joints": figure.mannequin.places.round(5).tolist(),
        "vertices": _packed(np.c_[_STEPS * vertices, mesh.joints, mesh.materials]),
        "triangles": _packed(mesh.triangles),
        "tiles": _packed(_STEPS * floor_tiles()),
    }


def blocks_json(figure: Figure) -> Iterator[dict[str, Any]]:
    """A table for each block: every joint's quaternion and translation, then the floor's slide."""
    for motion, slides in figure.blocks():
        rotations = motion.rotations.where(motion.rotations[..., 3:] >= 0, -motion.rotations)
        poses = torch.cat([rotations, motion.translations], -1).flatten(1).numpy()
        yield _packed(_STEPS * np.c_[poses, slides])


def _packed(table: np.ndarray) -> dict[str, Any]:
    """A table (rows, columns), rounded to whole numbers and compressed.

    Smooth columns have small second differences. With the sign in the lowest bit, only their
    lowest bytes are used, so the bytes are sorted by rank before they are deflated.
    """
    bends = np.diff(
        table.T.round().astype("<i4"), n=2, prepend=np.zeros((table.shape[1], 2), "<i4")
    )
    folded = np.ascontiguousarray((bends << 1) ^ (bends >> 31))
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    data = deflater.compress(folded.view(np.uint8).reshape(-1, 4).T.tobytes()) + deflater.flush()
    return {"columns": table.shape[1], "data": base64.b64encode(data).decode()}
