"""Recognising the tracks that a model was trained on.

A fingerprint is the hashes of four successive positions of one person. Names, ids and times play
no part, so a recording is recognised after it is renamed, split or written in another format.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from kinesica.crowd.data.scene import Scene

_MOST = 512  # fingerprints of a model, shared evenly by its recordings: about 25 kB
_POINTS = 4  # enough that no other person passes through the same ones by chance
_RESOLUTION = 1e-3  # in the scene's unit; finer digits rarely survive a change of format
_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)  # odd, with mixed bits


def fingerprints_of(scenes: Sequence[Scene]) -> dict[str, float]:
    """Fingerprints of a sample of the people, each with the number of people that it stands for."""
    found = {}
    for scene in scenes:
        hashes = _hashes(scene.position)
        rows = np.arange(len(scene) - _POINTS + 1)[:, None] + np.arange(_POINTS)
        one_person = scene.person[rows[:, 0]] == scene.person[rows[:, -1]]
        rows = rows[one_person & np.diff(np.sort(hashes[rows])).all(-1)]
        _, first, counts = np.unique(scene.person[rows[:, 0]], True, return_counts=True)
        size = min(len(first), max(_MOST // len(scenes), 1))
        sample = (first + counts // 2)[np.linspace(0, len(first) - 1, size).astype(int)]
        for mark in hashes[rows[sample]].astype(">u4"):
            found[mark.tobytes().hex()] = round(len(scene.ids) / size, 3)
    return found


def share_recognised(fingerprints: Mapping[str, float], scene: Scene) -> float:
    """The share of `scene`'s people that `fingerprints` stand for."""
    marks = np.frombuffer(bytes.fromhex("".join(fingerprints)), ">u4").reshape(-1, _POINTS)
    hashes = _hashes(scene.position)
    rows = np.isin(hashes, marks)
    visitors: dict[int, set[int]] = {}
    for place, person in zip(hashes[rows].tolist(), scene.person[rows].tolist(), strict=True):
        visitors.setdefault(place, set()).add(person)
    people = sum(
        weight
        for mark, weight in zip(marks.tolist(), fingerprints.values(), strict=True)
        if set.intersection(*(visitors.get(place, set()) for place in mark))
    )
    return min(people / max(len(scene.ids), 1), 1.0)


def _hashes(positions: np.ndarray) -> np.ndarray:
    """A 32-bit multiply-shift hash (rows,) of each of `positions` (rows, 2)."""
    cells = np.round(positions / _RESOLUTION).astype(np.int64).astype(np.uint64)
    return ((cells * _MULTIPLIERS).sum(-1) >> np.uint64(32)).astype(np.uint32)
