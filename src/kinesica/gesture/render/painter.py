"""Painting a figure with a depth buffer, as `figure.js` does in a browser.

Each pixel holds one whole number: its nearness in the high bits, and its colour in the low eight.
The greatest that is painted there wins.
"""

import math

import numpy as np
from PIL import Image

from kinesica.gesture.render.figure import SCENE, TONES, floor_tiles, palette
from kinesica.gesture.render.mesh import Mesh

_OVERSAMPLING = 2  # smooths the edges
_DEPTH_STEPS = 10_000  # to the metre


class Painter:
    """Paints `mesh` on pictures of `size` (width, height), for one of a `Figure`'s views."""

    def __init__(
        self, mesh: Mesh, size: tuple[int, int], view: tuple[float, ...], yaw: float
    ) -> None:
        self.mesh, self.tiles, self.palette = mesh, floor_tiles(), palette().tobytes()
        self.width, self.height = (_OVERSAMPLING * pixels for pixels in size)
        self.centre, across, high = view
        self.scale = min(self.width / across, self.height / high)
        (cy, sy), (cp, sp) = ((math.cos(a), math.sin(a)) for a in np.radians([yaw, SCENE["pitch"]]))
        self.camera = np.array([(cy, 0, sy), (sp * sy, cp, -sp * cy), (-cp * sy, sp, cp * cy)])

    def paint(self, matrices: np.ndarray, slide: np.ndarray) -> Image.Image:
        """The mesh skinned by `matrices` (joints, 3, 4), on a floor that has moved by `slide`."""
        pixels = np.zeros((self.height, self.width), np.int32)
        places, normals = self.mesh.skin(matrices)
        tiles = self.tiles + slide
        fade = (1 - np.square(tiles).sum(axis=1) / SCENE["floor"] ** 2).clip(min=0)
        corners = np.arange(len(tiles)).reshape(-1, 3)
        _fill(pixels, corners, *self._project(tiles)[:2], 0 * fade, (TONES - 2) * fade)

        shadow = places + places[:, 1:2] * (SCENE["shadow"][0], -1, SCENE["shadow"][1])
        flat = np.zeros(len(places))
        _fill(pixels, self.mesh.triangles, *self._project(shadow)[:2], flat, flat + TONES - 1)

        light = 0.5 + 0.5 * (normals @ (SCENE["light"] @ self.camera)).clip(-1, 1)
        colours = TONES * (self.mesh.materials + 1) + 1 + (TONES - 2) * light
        _fill(pixels, self.mesh.triangles, *self._project(places), colours)
        picture = Image.fromarray(self._outlined(pixels))
        picture.putpalette(self.palette)
        return picture.convert("RGB").reduce(_OVERSAMPLING)

    def _project(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each place's column, row and nearness."""
        across, up, near = self.camera @ (places - (0, self.centre, 0)).T
        zoom = self.scale * SCENE["distance"] / (SCENE["distance"] - near).clip(min=0.5)
        columns, rows = self.width / 2 + zoom * across, self.height / 2 - zoom * up
        return columns, rows, _DEPTH_STEPS * (SCENE["distance"] + near)

    def _outlined(self, pixels: np.ndarray) -> np.ndarray:
        """Each pixel's colour, which is its material's first where a neighbour is far behind."""
        reach, flat = max(1, round(SCENE["outline"] * self.scale)), pixels.ravel()
        figure = np.flatnonzero(flat > 255)
        steps = (reach, -reach, reach * self.width, -reach * self.width)
        furthest = np.min([flat.take(figure + step, mode="clip") for step in steps], axis=0)
        ledge = (SCENE["ledge"] + 3 * reach / self.scale) * _DEPTH_STEPS * 256
        flat[figure[flat[figure] - furthest > ledge]] &= -TONES
        return pixels.astype(np.uint8)


def _fill(pixels: np.ndarray, triangles: np.ndarray, *vertices: np.ndarray) -> None:
    """Paint the `triangles` that face us. `vertices` are columns, rows, nearnesses and colours."""
    height, width = pixels.shape
    (x0, x1, x2), (y0, y1, y2) = (values[triangles.T] for values in vertices[:2])
    triangles = triangles[(x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0) < -1e-3]
    downward = np.take_along_axis(triangles, vertices[1][triangles].argsort(axis=1), axis=1).T
    (x0, x1, x2), (y0, y1, y2), *painted = (each.astype(np.float32)[downward] for each in vertices)

    # Each triangle is cut into rows, which run between its longest edge and one of the others.
    triangle, y = _ranges(y0, y2, height)
    upper, lower, longest = (
        ((xb - xa) / (yb - ya).clip(min=1e-6))[triangle]
        for xa, ya, xb, yb in ((x0, y0, x1, y1), (x1, y1, x2, y2), (x0, y0, x2, y2))
    )
    below_top, below_middle = y - y0[triangle], y - y1[triangle]
    one = x0[triangle] + below_top * longest
    other = x1[triangle] + below_middle * np.where(below_middle < 0, upper, lower)
    row, x = _ranges(np.minimum(one, other), np.maximum(one, other), width)

    area, beside = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0), x - one[row]
    values = []
    for v0, v1, v2 in painted:
        rightward = ((v1 - v0) * (y2 - y0) - (v2 - v0) * (y1 - y0)) / area
        at_one = (v0 + 0.5)[triangle] + below_top * ((v2 - v0) / (y2 - y0))[triangle]
        values.append((at_one[row] + beside * rightward[triangle][row]).astype(np.int32))
    places = (y.astype(np.intp) * width)[row] + x.astype(np.intp)
    np.maximum.at(pixels.ravel(), places, values[0] << 8 | values[1])


def _ranges(starts: np.ndarray, stops: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """The whole numbers below `limit` from each start up to its stop, and the range of each."""
    firsts, ends = (np.ceil(each).clip(0, limit).astype(np.intp) for each in (starts, stops))
    counts = ends - firsts
    owners = np.arange(len(counts)).repeat(counts)
    return owners, (np.arange(len(owners)) + (ends - counts.cumsum())[owners]).astype(np.float32)
