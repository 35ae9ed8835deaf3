"""The record of who was where and when."""

from __future__ import annotations

import logging
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kinesica.base.errors import ArgumentError, InputError
from kinesica.crowd.data import checks, jumps
from kinesica.crowd.data.homography import project

STANDARD_STEP = 0.4  # seconds; the step of the public benchmarks
_SITE = 5000.0  # metres from a map's origin, within which its scale is true to about 0.1%

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Scene:
    """Tracks in metres and seconds, one row per sighting, sorted by person and then by time.

    Build one with `read_scene` or `Scene.from_rows`, which check it.

    Attributes:
        name: its file, or another name for messages.
        ids: (people,) text, in order of arrival.
        person: (rows,) indices into `ids`.
        time: (rows,) seconds.
        position: (rows, 2) metres.
        homography: (3, 3), from a pixel's (column, row, 1) to metres.
        image: a still of the site, in the homography's pixels.
        destinations: (places, 2), where people here tend to go.
        unit: "m"; or "px", which then stands for metres throughout.
        geographic: whether `homography` is from longitude and latitude, to a map of the site.
    """

    name: str
    ids: np.ndarray
    person: np.ndarray
    time: np.ndarray
    position: np.ndarray
    homography: np.ndarray | None = None
    image: Path | None = None
    destinations: np.ndarray | None = None
    unit: str = "m"
    geographic: bool = False

    def __post_init__(self) -> None:
        for array in (self.ids, self.person, self.time, self.position):
            array.flags.writeable = False

    @classmethod
    def from_rows(
        cls,
        ids: Any,
        time: Any,
        position: Any,
        name: str = "tracks",
        *,
        drop_strays: bool = False,
        **surroundings: Any,
    ) -> Scene:
        """A checked scene from sightings in any order. Rows that repeat one another are merged.

        Args:
            ids: (rows,) text or numbers.
            time: (rows,) seconds.
            position: (rows, 2) metres; NaN is a gap.
            name: the scene's name in messages.
            drop_strays: name and leave out the rows that a tracker has lost or a file cut short.
            surroundings: any of `homography`, `image`, `destinations` and `geographic`.
        """
        try:
            codes, labels = numbered(pd.Series(ids, copy=False))
            time, position = np.asarray(time, dtype=float), np.asarray(position, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{name}: ids must be text or numbers, the rest numbers: {error}"
            ) from None
        seen = checks.sightings(name, codes, time, position)
        codes, time, position = codes[seen], time[seen], position[seen]
        text, person = _in_order_of_arrival(labels.tolist(), codes, time)
        order = _sorting(person, time)
        rows = person.take(order).astype(int), time.take(order), position.take(order, axis=0)
        if "" in text:
            raise InputError(f"{name}: some rows have a blank id")
        scene = cls(name, text, *rows, **surroundings)
        repeated, merged = checks.repeated_rows(name, text, *rows)
        scene = replace(scene, position=merged).select(~repeated) if repeated.any() else scene
        if drop_strays:
            last = (order == len(order) - 1)[~repeated]
            sightings = scene.person, scene.time, scene.position
            scene = scene._without(jumps.strays(*sightings, last, scene.homography))
        checks.check_pace(name, scene.time, scene.position, scene.offsets, scene.dt)
        return scene

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"Scene({self.name!r}, {len(self.ids)} people, {len(self)} rows, dt={self.dt:g} s)"

    @cached_property
    def offsets(self) -> np.ndarray:
        """(people + 1,) Person i has the rows from offsets[i] up to offsets[i + 1]."""
        return np.searchsorted(self.person, np.arange(len(self.ids) + 1))

    @cached_property
    def dt(self) -> float:
        """The usual time between two sightings of a person."""
        rows = checks.sample_rows(len(self) - 1)
        steps = (self.time[rows + 1] - self.time[rows])[self.person[rows + 1] == self.person[rows]]
        if not len(steps):
            return STANDARD_STEP
        return float(f"{np.quantile(steps, 0.5, method='lower'):.5g}")

    def tracks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each person's times (steps,) and positions (steps, 2), in the order of `ids`."""
        for start, stop in zip(self.offsets[:-1], self.offsets[1:], strict=True):
            yield self.time[start:stop], self.position[start:stop]

    def select(self, rows: np.ndarray) -> Scene:
        """The scene with only some `rows`, given as a mask or as rising indices."""
        kept = np.zeros(len(self.ids), bool)
        kept[self.person[rows]] = True
        person = (kept.cumsum() - 1)[self.person[rows]]
        time, position = self.time[rows], self.position[rows]
        return replace(self, ids=self.ids[kept], person=person, time=time, position=position)

    def select_people(self, people: np.ndarray) -> Scene:
        """The scene with only the people that the mask (people,) keeps."""
        return self.select(people[self.person])

    def without_wild_points(self) -> Scene:
        """The scene without single sightings that lie an impossible jump off their track."""
        return self._without(jumps.wild_points(self.person, self.time, self.position))

    def _without(self, wild: np.ndarray) -> Scene:
        if not wild.any():
            return self
        row, count = wild.argmax(), np.count_nonzero(wild)
        log.warning(
            "%s: left out the row in which %r jumps to (%g, %g) at %.15g s, too fast for anyone%s.",
            *(self.name, self.ids[self.person[row]], *self.position[row], self.time[row]),
            f", and {count - 1:,} more like it" if count > 1 else "",
        )
        return self.select(~wild)

    def near(self, homography: np.ndarray) -> bool:
        """Whether a geographic scene is at the site of another's `homography`."""
        return bool(np.linalg.norm(project(homography, self.to_pixels(self.position[:1]))) < _SITE)

    def on_map(self, homography: np.ndarray | None) -> Scene:
        """A geographic scene in the metres of another's `homography`; else this very scene.

        A scene that is not `near` that map goes to its far place there, but keeps its own scale.
        """
        own, places = self.homography, self.destinations
        if not self.geographic or own is None or homography is None:
            return self
        if np.array_equal(matrix := np.asarray(homography, dtype=float), own):
            return self
        if not self.near(matrix):
            origin = project(matrix, self.to_pixels(np.zeros((1, 2))))[0]
            matrix = np.array([[1, 0, origin[0]], [0, 1, origin[1]], [0, 0, 1]]) @ own
        return replace(
            self,
            position=project(matrix, self.to_pixels(self.position)),
            homography=matrix,
            destinations=None if places is None else project(matrix, self.to_pixels(places)),
        )

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        """Metres (..., 2) as the image's (column, row)."""
        if self.homography is None:
            raise InputError(f"{self.name} has no homography, so it has no pixels; use metres")
        return project(np.linalg.inv(self.homography), points)

    def to_frame(self) -> pd.DataFrame:
        """The columns id, time (s), x and y (m)."""
        x, y = self.position.T
        return pd.DataFrame({"id": self.ids[self.person], "time": self.time, "x": x, "y": y})


def as_scenes(given: Any, name: str) -> list[Scene]:
    """The argument `name`, which is one scene or several, as a list."""
    scenes = list(given) if isinstance(given, Iterable) else [given]
    if not (scenes and all(isinstance(scene, Scene) for scene in scenes)):
        raise ArgumentError(name, "must be a Scene, as read_scene gives, or a list of one or more.")
    return scenes


def id_text(label: object) -> str:
    """An id as text, in which the number 7.0 is "7"."""
    if isinstance(label, float) and label.is_integer():
        return f"{label:.0f}"
    return unicodedata.normalize("NFC", str(label).strip())


def numbered(ids: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place (rows,) among the distinct `ids`, or -1 for none; and those, as objects.

    Of a categorical column these are all its categories, even those that no row has.
    """
    if isinstance(ids.dtype, pd.CategoricalDtype):
        codes, distinct = ids.array.codes, ids.cat.categories
    else:
        codes, distinct = pd.factorize(ids, size_hint=2**16)  # else it makes room for every row
    return codes, np.asarray(distinct, object)


def _in_order_of_arrival(
    labels: list, codes: np.ndarray, time: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ids (people,), and each row's index (rows,) into them.

    People who arrive together are ordered by id, so the order of the rows makes no difference.
    """
    arrival = np.full(len(labels), np.inf)
    np.minimum.at(arrival, codes, time)
    text = np.array([id_text(label) for label in labels], dtype=object)
    order = np.argsort(text, stable=True)
    order = order[np.lexsort((np.fromiter(map(len, text), int)[order], arrival[order]))]
    order = order[np.isfinite(arrival[order])]
    person = np.zeros(len(labels), np.min_scalar_type(len(labels)))
    person[order], ids = pd.factorize(text[order])
    return ids, person[codes]


def _sorting(person: np.ndarray, time: np.ndarray) -> np.ndarray:
    """The order by person and then time. Stable sorts are quick on small or nearly sorted keys."""
    if (time[1:] >= time[:-1]).all():
        return np.argsort(person, stable=True)
    by_time = np.argsort(time, stable=True)
    return by_time.take(np.argsort(person.take(by_time), stable=True))
