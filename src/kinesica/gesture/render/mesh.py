"""Skinned triangle meshes, made of tubes with rounded ends."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from kinesica.gesture.data.anatomy import unit

Section = tuple[float, float, float, float]
Knot = tuple[float, int]  # a share of the way along a tube, and the joint that carries it there


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices that each ride on two joints. Seen from outside, triangles run anticlockwise."""

    places: np.ndarray  # (vertices, 3)
    joints: np.ndarray  # (vertices, 2)
    shares: np.ndarray  # (vertices,): the second joint's weight
    materials: np.ndarray  # (vertices,)
    triangles: np.ndarray  # (triangles, 3)

    @cached_property
    def normals(self) -> np.ndarray:
        """At each vertex, the mean of its triangles' normals, weighted by their angles there."""
        corners = self.places[self.triangles]
        edges = unit(np.roll(corners, -1, axis=1) - corners)
        angles = np.arccos(-np.vecdot(edges, np.roll(edges, 1, axis=1)).clip(-1, 1))
        faces = unit(np.cross(edges[:, 0], edges[:, 1]))
        sums = [np.bincount(self.triangles.ravel(), (angles * x[:, None]).ravel()) for x in faces.T]
        return unit(np.stack(sums, axis=1))

    def skin(self, matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Places and normals (vertices, n), with the joints moved by `matrices` (joints, n, 4)."""
        first, second = (matrices.T.take(joints, axis=2) for joints in self.joints.T)
        x, y, z, shift = first + self.shares.astype(matrices.dtype) * (second - first)
        places, normals = (x * a + y * b + z * c for a, b, c in self._columns)
        return (places + shift).T, normals.T

    @cached_property
    def _columns(self) -> np.ndarray:
        """The places and normals (2, 3, vertices), laid out for quick arithmetic."""
        return np.array([self.places.T, self.normals.T], np.float32, order="C")


@dataclass(frozen=True)
class Shape:
    """A tube, in metres.

    Args:
        material: Its index among the materials.
        sections: The share of the way along, half the width, half the depth, and how far the
            centre lies off the axis in the direction of the depth.
        sides: Vertices around it.
        caps: How far each rounded end bulges, as a share of that section's lesser radius.
        squareness: The exponent of the sections' outline: 2 is an ellipse, and more is boxier.
    """

    material: int
    sections: Sequence[Section]
    sides: int = 16
    caps: tuple[float, float] = (1, 1)
    squareness: float = 2

    def scaled(self, width: float, depth: float) -> "Shape":
        sections = [(t, width * w, depth * d, depth * off) for t, w, d, off in self.sections]
        return replace(self, sections=sections)


def tube(
    shape: Shape, start: np.ndarray, end: np.ndarray, across: np.ndarray, knots: Sequence[Knot]
) -> Mesh:
    """`shape` from `start` to `end`. Its width lies along `across`, and its depth along across ×
    (end - start). Between two `knots` it passes from the one's joint to the other's.
    """
    along = unit(end - start)
    wide = unit(across - along * (across @ along))
    deep = np.cross(wide, along)
    ways, widths, depths, offsets, bulges = _rings(shape).T
    angles = np.arange(shape.sides) * 2 * np.pi / shape.sides
    outline = np.c_[np.cos(angles), np.sin(angles)]
    outline /= np.linalg.norm(outline, ord=shape.squareness, axis=1, keepdims=True)
    centres = start + np.c_[ways, offsets, bulges] @ [end - start, deep, along]
    spokes = (np.c_[widths, depths][:, None] * outline) @ [wide, deep]

    # The first and the last ring are each a single vertex.
    grid = np.arange(len(ways) * shape.sides).reshape(len(ways), -1)
    kept = slice(grid[0, -1], grid[-1, 0] + 1)
    grid = grid.clip(kept.start, kept.stop - 1) - kept.start
    beside = np.roll(grid, -1, axis=1)
    lower = np.stack([grid[1:-1], grid[2:], beside[1:-1]], -1)
    upper = np.stack([beside[:-2], grid[1:-1], beside[1:-1]], -1)
    triangles = np.concatenate([lower, upper]).reshape(-1, 3)
    places = (centres[:, None] + spokes).reshape(-1, 3)[kept]

    stops, joints = map(np.array, zip(*knots, strict=True))
    knot = np.interp(ways.repeat(shape.sides)[kept], stops, range(len(knots)))
    pairs = joints[np.c_[np.floor(knot), np.ceil(knot)].astype(int)]
    return Mesh(places, pairs, knot % 1, np.full(len(places), shape.material), triangles)


def join(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh that holds them all."""
    firsts = np.cumsum([0, *(len(mesh.places) for mesh in meshes[:-1])])
    meshes = [replace(m, triangles=m.triangles + n) for m, n in zip(meshes, firsts, strict=True)]
    return Mesh(*(np.concatenate([getattr(m, f.name) for m in meshes]) for f in fields(Mesh)))


def _rings(shape: Shape) -> np.ndarray:
    """The sections and those of the two caps (rings, 5), each with its bulge along the axis."""
    angles = np.linspace(0, np.pi / 2, 2 + shape.sides // 5)[1:]

    def cap(section: Section, bulge: float) -> list[tuple[float, ...]]:
        way, width, depth, offset = section
        reach = bulge * min(width, depth)
        return [
            (way, width * np.cos(a), depth * np.cos(a), offset, reach * np.sin(a)) for a in angles
        ]

    first, last = cap(shape.sections[0], -shape.caps[0]), cap(shape.sections[-1], shape.caps[1])
    return np.array([*first[::-1], *((*section, 0) for section in shape.sections), *last])
