"""Painting a figure with a depth buffer, as `figure.js` does in a browser."""

import math
from functools import lru_cache

import numpy as np
from PIL import Image

from kinesica.gesture.render.figure import SCENE, TONES, floor_tiles, palette
from kinesica.gesture.render.mesh import Mesh
from kinesica.gesture.render.raster import COLOUR_BITS, cover, fill

_OVERSAMPLING = 2  # smooths the edges
_DEPTH_STEPS = 10_000  # to the metre


class Painter:
    """Paints `mesh` on pictures of `size` (width, height), for one of a `Figure`'s views."""

    def __init__(
        self, mesh: Mesh, size: tuple[int, int], view: tuple[float, ...], yaw: float
    ) -> None:
        self.mesh, self.palette = mesh, palette().tobytes()
        self.size = _OVERSAMPLING * np.array(size)
        self.centre, across, high = view
        self.scale = float(min(self.size / (across, high)))
        self.reach = max(1, round(SCENE["outline"] * self.scale))  # the outline's width in pixels
        (cy, sy), (cp, sp) = ((math.cos(a), math.sin(a)) for a in np.radians([yaw, SCENE["pitch"]]))
        self.camera = np.array([(cy, 0, sy), (sp * sy, cp, -sp * cy), (-cp * sy, sp, cp * cy)])
        self._corners = np.ascontiguousarray(mesh.triangles.T)
        self._floor = lru_cache(maxsize=1)(self._paint_floor)  # it is still unless the figure walks

    def paint(self, matrices: np.ndarray, slide: np.ndarray) -> Image.Image:
        """The mesh skinned by `matrices` (joints, 3, 4), on a floor that has moved by `slide`."""
        places, normals = self.mesh.skin(matrices)
        light = 0.5 + 0.5 * (normals @ (SCENE["light"] @ self.camera)).clip(-1, 1)
        tones = TONES * (self.mesh.materials + 1) + 1 + (TONES - 2) * light
        cast = places + places[:, 1:2] * (SCENE["shadow"][0], -1, SCENE["shadow"][1])
        (x, y, nearness), (cast_x, cast_y, _) = self._project(places), self._project(cast)

        # Only the box around the figure and its shadow is painted anew.
        floor, picture = self._floor(*(slide * self.scale).round())
        left, top, right, bottom = self._box(np.block([[x, cast_x], [y, cast_y]]))
        colours = floor[top:bottom, left:right].copy()
        cover(colours, self._corners, cast_x - left, cast_y - top, TONES - 1)
        pixels = colours.astype(np.int32)
        fill(pixels, self._corners, x - left, y - top, nearness, tones)
        picture, corner = picture.copy(), (left // _OVERSAMPLING, top // _OVERSAMPLING)
        picture.paste(self._picture(self._outlined(pixels)), corner)
        return picture

    def _paint_floor(self, *slide: float) -> tuple[np.ndarray, Image.Image]:
        """The colours and the picture of the bare floor, once it has slid by so many pixels."""
        tiles = floor_tiles() + np.divide(slide, self.scale)
        fade = (1 - np.square(tiles).sum(axis=1) / SCENE["floor"] ** 2).clip(min=0)
        pixels = np.zeros(self.size[::-1], np.int32)
        corners = np.arange(len(tiles)).reshape(-1, 3).T
        x, y, _ = self._project(tiles)
        fill(pixels, corners, x, y, 0 * fade, (TONES - 2) * fade)
        colours = pixels.astype(np.uint8)
        return colours, self._picture(colours)

    def _project(self, places: np.ndarray) -> np.ndarray:
        """The columns, rows and nearnesses (3, places) of `places`."""
        across, up, near = self.camera @ (places - (0, self.centre, 0)).T
        zoom = self.scale * SCENE["distance"] / (SCENE["distance"] - near).clip(min=0.5)
        columns, rows = self.size[0] / 2 + zoom * across, self.size[1] / 2 - zoom * up
        return np.stack([columns, rows, _DEPTH_STEPS * (SCENE["distance"] + near)])

    def _box(self, points: np.ndarray) -> np.ndarray:
        """The left, top, right and bottom of `points` (2, n), with room to find their outline."""
        room = self.reach + _OVERSAMPLING
        points = np.c_[points, self.size / 2]  # so that a figure out of sight has a box too
        ends = np.array([points.min(axis=1) - room, points.max(axis=1) + room]).clip(0, self.size)
        return (ends.astype(int) // _OVERSAMPLING * _OVERSAMPLING).ravel()

    def _outlined(self, pixels: np.ndarray) -> np.ndarray:
        """Each pixel's colour, which is its material's first where a neighbour is far behind."""
        flat, beside, below = pixels.ravel(), self.reach, self.reach * pixels.shape[1]
        inner = flat[below:-below]
        furthest = np.minimum(flat[: -2 * below], flat[2 * below :])
        for step in (-beside, beside):
            np.minimum(furthest, flat[below + step :][: len(inner)], out=furthest)
        furthest += (
            int((SCENE["ledge"] + 3 * self.reach / self.scale) * _DEPTH_STEPS) << COLOUR_BITS
        )
        inner[inner > furthest] &= -TONES
        return pixels.astype(np.uint8)

    def _picture(self, colours: np.ndarray) -> Image.Image:
        picture = Image.fromarray(colours)
        picture.putpalette(self.palette)
        return picture.convert("RGB").reduce(_OVERSAMPLING)
