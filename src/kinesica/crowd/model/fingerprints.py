"""Recognising the tracks that a model was trained on.

A fingerprint is the hashes of four positions of one person, about a second apart. Names, ids and
times play no part, so a recording is recognised after it is renamed, split or written anew,
and so is the original of one that was interpolated to other frames.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from kinesica.crowd.data.scene import Scene

_MOST = 512  # fingerprints of a model, shared evenly by its recordings: about 25 kB
_POINTS = 4  # enough that no other person passes through the same ones by chance
_SPACING = 3  # standard steps between them, if the track is long enough
_PHASES = 30  # of a step, among which are all the frames of video at 15 and at 25 a second
_RESOLUTION = 0.01  # in the scene's unit; finer digits may not survive a change of format
_BLOCK = 2**14  # rows that are hashed at a time, which stay in the processor's cache
_SIEVE = 2**20  # entries of a table that rules out most hashes at a glance
_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)  # odd, with mixed bits


def fingerprints_of(scenes: Sequence[Scene]) -> dict[str, float]:
    """Fingerprints of a sample of the people, each with the number of people that it stands for."""
    found = {}
    for scene in map(_thinned, scenes):
        first, last = scene.offsets[:-1, None], scene.offsets[1:, None] - 1
        spacing = np.minimum((last - first) // (_POINTS - 1), _SPACING)
        rows = (first + last - spacing * (_POINTS - 1)) // 2 + spacing * np.arange(_POINTS)
        marks = _hashes(scene.position[rows])
        marks = marks[np.diff(np.sort(marks)).all(-1)]  # of those who move
        size = min(len(marks), max(_MOST // len(scenes), 1))
        for mark in marks[np.linspace(0, len(marks) - 1, size).astype(int)].astype(">u4"):
            found[mark.tobytes().hex()] = round(len(scene.ids) / size, 3)
    return found


def share_recognised(fingerprints: Mapping[str, float], scene: Scene) -> float:
    """The share of `scene`'s people that `fingerprints` stand for."""
    marks = np.frombuffer(bytes.fromhex("".join(fingerprints)), ">u4").reshape(-1, _POINTS)
    # Each place's visitors, as a version of the scene and a person in it.
    visitors: dict[int, set[tuple[int, int]]] = {}
    sieve = np.zeros(_SIEVE, bool)
    sieve[marks % _SIEVE] = True
    for version, person, position in _versions(scene):
        hashes = _hashes(position)
        rows = sieve[hashes % _SIEVE]
        for place, who in zip(hashes[rows].tolist(), person[rows].tolist(), strict=True):
            visitors.setdefault(place, set()).add((version, who))
    people = sum(
        weight
        for mark, weight in zip(marks.tolist(), fingerprints.values(), strict=True)
        if set.intersection(*(visitors.get(place, set()) for place in mark))
    )
    return min(people / max(len(scene.ids), 1), 1.0)


def _versions(scene: Scene) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Blocks of people and positions: as recorded (-1), and as if sampled at each other phase."""
    for start in range(0, len(scene), _BLOCK):
        yield -1, scene.person[start : start + _BLOCK], scene.position[start : start + _BLOCK]
    scene = _thinned(scene)
    for start in range(0, len(scene), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(scene)))
        person, position = scene.person[rows], scene.position[rows]
        onward = scene.position.take(rows + 1, axis=0, mode="clip") - position
        for phase in range(_PHASES):
            yield phase, person, position + phase / _PHASES * onward


def _thinned(scene: Scene) -> Scene:
    # These import pandas, which loading a model need not wait for.
    from kinesica.crowd.data.scene import STANDARD_STEP
    from kinesica.crowd.data.windows import thin

    return thin(scene, STANDARD_STEP)


def _hashes(positions: np.ndarray) -> np.ndarray:
    """A 32-bit multiply-shift hash (...) of each of `positions` (..., 2)."""
    cells = np.round(positions / _RESOLUTION).astype(np.int64).astype(np.uint64)
    return (cells @ _MULTIPLIERS >> np.uint64(32)).astype(np.uint32)
