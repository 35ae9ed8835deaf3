"""The planner's view of the crowd, from whatever a tracker gives."""

import copy
import math
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy import ndarray
from scipy.spatial import KDTree

from kinesica.base.errors import ArgumentError, InputError
from kinesica.crowd.data.plane import as_complex, as_pairs
from kinesica.crowd.data.present import PATIENCE, Present
from kinesica.crowd.model.conversion import Duration
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.protocol import Forecaster, Samples
from kinesica.crowd.navigation.barriers import Barriers
from kinesica.crowd.navigation.live import Detections, LiveForecaster, covariance_rows
from kinesica.crowd.navigation.risk import Marginals

_FARTHEST = 1000.0  # metres from the robot; a detection beyond that is a fault
_LARGEST_RADIUS = 2.0  # metres, of a person and of a tracker's noise
_MEMORY_GAIN = 4.0  # seconds for which someone is remembered, for each that they were watched
_GATE, _GATE_GROWTH, _WIDEST_GATE = 0.4, 0.5, 1.0  # m, m/s and m: how far off a changed id may be
_CANDIDATES = 8  # of the nearest unseen people, whose track a new id may take over
_RECENT = 0.8  # seconds over which a rough velocity is measured
_STRAYING = 0.8  # m/s by which someone may depart from that velocity
_MOST_PEOPLE = 24  # are forecast, namely those who are set to come nearest
_OUT_OF_TOUCH = 0.5  # seconds unseen, after which someone is forecast apart from the others


class Lookout:
    """Keeps the usable detections, joins tracks whose id changed, and remembers the hidden.

    Args:
        model: Any forecaster.
        person_radius: That of someone whose own is not given.
        patience: The most seconds for which someone unseen is remembered.
        learn: Whether to learn the site.
    """

    def __init__(
        self, model: Forecaster, person_radius: float, patience: Duration, learn: bool
    ) -> None:
        self.live = LiveForecaster(model, patience, learn=learn)
        self._person_radius = person_radius
        self._radii: dict[Hashable, float] = {}

    def __copy__(self) -> "Lookout":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), live=copy.copy(self.live), _radii=self._radii.copy())
        return twin

    def __deepcopy__(self, memo: dict) -> "Lookout":
        twin = copy.copy(self)  # which keeps the ids themselves
        twin.live = copy.deepcopy(self.live, memo)
        return twin

    def observe(
        self, time: float, robot: complex, people: Detections | None, radii: Any, noise: Any
    ) -> None:
        """Add the `people` seen at `time`, with the `radii` and `noise` that are usable."""
        for name, given in {"people": people, "radii": radii}.items():
            if not isinstance(given, Mapping | None):
                raise ArgumentError(name, "must be a mapping from ids, as in {'ann': ...}.")
        if self.live.now - time > self.live.span:
            return
        places = {id_: _place(point) for id_, point in (people or {}).items()}
        places = {id_: at for id_, at in places.items() if _near(at, robot)}
        self._rejoin(time, places)
        points = {id_: (at.real, at.imag) for id_, at in places.items()}
        self.live.observe(time, points, _usable(noise, places))
        given = {id_: _number(radius) for id_, radius in (radii or {}).items()}
        known = self._radii | {id_: min(r, _LARGEST_RADIUS) for id_, r in given.items() if r > 0}
        self._radii = {id_: known[id_] for id_ in self.live.ids if id_ in known}

    def forecast(
        self,
        now: float,
        robot: complex,
        radius: float,
        speed: float,
        times: ndarray,
        barriers: Barriers,
    ) -> Marginals | None:
        """All whom a `robot` of this `radius` and `speed` might meet, at `times` from `now`."""
        tracks = self.live.tracks
        if not tracks:
            return None
        last, places, velocities, watched = _motions(list(tracks.values()))
        radii = np.array([self._radii.get(id_, self._person_radius) for id_ in tracks])
        ahead = (now - last)[:, None] + times
        apart = abs((places - robot)[:, None] + ahead * velocities[:, None]) - radii[:, None]
        reachable = (apart - _STRAYING * ahead - speed * times).min(axis=1) < radius + _GATE
        memory = np.minimum(PATIENCE + _MEMORY_GAIN * watched, self.live.patience)
        chosen = np.flatnonzero(reachable & (now - last <= memory + 1e-6))
        chosen = chosen[np.argsort(apart[chosen].min(axis=1), stable=True)[:_MOST_PEOPLE]]
        if not len(chosen):
            return None

        rows = list(tracks.values())
        hidden = last[chosen] < self.live.now - _OUT_OF_TOUCH
        forecast = self._from_last_sightings([rows[i] for i in chosen], hidden, times[-1])
        if barriers:
            forecast = barriers.around(forecast, as_pairs(places[chosen]))
        marginals = Marginals.of(forecast).at(ahead[chosen], self.live.forecaster.step)
        return marginals._replace(radii=radii[chosen], watched=watched[chosen])

    def _from_last_sightings(
        self, tracks: list, hidden: ndarray, seconds: float
    ) -> Forecast | Samples:
        """Forecast each track from its own last sighting, which lets them share a factorisation."""
        forecaster, arrays = self.live.forecaster, [np.array(rows) for rows in tracks]
        for rows in arrays:
            rows[:, 0] -= rows[-1, 0]
        present = Present.from_tracks(dict(enumerate(arrays)), 0.0)
        return forecaster.forecast(
            present.history,
            forecaster.step,
            max(math.ceil(round(seconds / forecaster.step, 6)), 2),
            groups=hidden * np.arange(1, len(tracks) + 1) if hidden.any() else None,
            **present.options,
        )

    def _rejoin(self, time: float, places: dict[Hashable, complex]) -> None:
        """Give each new id the track of someone unseen who should by now be at its place."""
        tracks = self.live.tracks
        new = [id_ for id_ in places if id_ not in tracks]
        lost = [id_ for id_, rows in tracks.items() if id_ not in places and rows[-1][0] < time]
        if not (new and lost):
            return
        last, seen, velocities, _ = _motions([tracks[id_] for id_ in lost])
        gates = np.minimum(_GATE + _GATE_GROWTH * (time - last), _WIDEST_GATE)
        expected = seen + (time - last) * velocities
        points, count = np.array([places[id_] for id_ in new]), min(len(lost), _CANDIDATES)
        apart, nearest = KDTree(as_pairs(expected)).query(as_pairs(points), range(1, count + 1))
        misses = apart / gates[nearest]
        for pair in np.argsort(misses, axis=None, stable=True)[: (misses < 1).sum()]:
            old, id_ = lost[nearest.flat[pair]], new[pair // count]
            if old in tracks and id_ not in tracks:
                self.live.rename(old, id_)
                tracks[id_] = tracks.pop(old)
                if old in self._radii:
                    self._radii[id_] = self._radii[old]


def _motions(tracks: list[list[list[float]]]) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Each track's last time, place and rough velocity, and the seconds that it spans."""
    ends = []
    for rows in tracks:
        earlier = next((row for row in reversed(rows) if row[0] <= rows[-1][0] - _RECENT), rows[0])
        ends.append([*rows[-1][:3], *earlier[:3], rows[0][0]])
    table = np.array(ends)
    last, places = table[:, 0], as_complex(table[:, 1:3])
    seconds = np.maximum(last - table[:, 3], _RECENT / 4)  # less would magnify the noise
    return last, places, (places - as_complex(table[:, 4:6])) / seconds, last - table[:, 6]


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _place(point: Any) -> complex:
    """The x + iy of a detection, which may have a height too; NaN if it has no such numbers."""
    if isinstance(point, Mapping) or (hasattr(point, "x") and not isinstance(point, Iterable)):
        # Counting these as missed would drive the robot through people whom the tracker sees.
        raise ArgumentError("people", f"must give each place as (x, y), not as {point!r}.")
    try:
        x, y, *_ = point
    except (TypeError, ValueError):
        return complex(math.nan)
    return complex(_number(x), _number(y))


def _near(place: complex, robot: complex) -> bool:
    offset = place - robot
    return abs(offset.real) < _FARTHEST and abs(offset.imag) < _FARTHEST


def _usable(noise: Any, ids: Collection[Hashable]) -> Any:
    """The stated `noise` of `ids`, without the values that no tracker could have."""
    if _plausible(noise, ids):
        return noise
    if isinstance(noise, Mapping):
        return {id_: noise.get(id_) for id_ in ids if _plausible(noise, [id_])}
    return None


def _plausible(noise: Any, ids: Collection[Hashable]) -> bool:
    try:
        return not (abs(covariance_rows(noise, ids)) > _LARGEST_RADIUS**2).any()
    except InputError:
        return False
