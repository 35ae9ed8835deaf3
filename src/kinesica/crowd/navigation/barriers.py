"""Keeping forecasts from passing through walls."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kinesica.base.threads import single_threaded
from kinesica.crowd.data.plane import as_complex, as_pairs, cell_keys, unit
from kinesica.crowd.model.forecast import Forecast
from kinesica.crowd.model.inputs import LocalFrame
from kinesica.crowd.model.protocol import Samples
from kinesica.crowd.navigation.maps import OccupancyMap
from kinesica.crowd.navigation.walls import Obstacles, Walls

_HINDERED = 0.2  # the factor on the probability of a forecast's component that runs into a wall
_CELL = 0.1  # metres; the cells that walls touch form a band at least this thick
_BODY = 0.22  # metres from a wall to a person's centre, which is outside that band
_TANGENT_POINTS = 10  # of a wall, from which its direction is taken
_MOST_CHECKS = 1000  # points of a step at which a wall is looked for


class Barriers:
    """The `obstacles` that people cannot pass: a map's unknown cells are not among them."""

    def __init__(self, obstacles: Obstacles) -> None:
        if isinstance(obstacles, OccupancyMap):
            obstacles = replace(obstacles, allow_unknown=True)
        self._walls = Walls(obstacles)
        corners = _CELL / 2 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
        keys = np.unique(_keys(self._walls.points[:, None] + corners))
        self._keys = np.append(keys, np.iinfo(np.int64).max)

    def __bool__(self) -> bool:
        return bool(self._walls)

    def crossed(self, starts: ndarray, ends: ndarray) -> ndarray:
        """Whether a wall stands on each straight line from the complex `starts` to `ends` (n,)."""
        return self._first_hit(np.column_stack([np.broadcast_to(starts, ends.shape), ends]))[0] < 1

    def _confine(self, origins: ndarray, paths: ndarray) -> tuple[ndarray, ndarray]:
        """Complex `paths` (people, n, steps) from `origins`, and which (people, n) met a wall.

        A path slides along the first wall that it meets, and stops at the next. Someone who is seen
        on an occupied cell shows the map to be wrong there, and is left alone.
        """
        away = origins - self._walls.nearest(origins)
        shift = unit(away) * (_BODY - abs(away)).clip(min=0)
        people, count, steps = paths.shape
        lines = (
            np.dstack([np.repeat(origins[:, None], count, axis=1), paths]) + shift[:, None, None]
        )
        lines, confined = lines.reshape(-1, 1 + steps), paths.reshape(-1, steps).copy()
        step, place = self._first_hit(lines)
        hit = (step < steps) & np.repeat(~self._walls.cover(origins), count)
        if hit.any():
            lines = self._slide(lines[hit], step[hit], place[hit])
            step, place = self._first_hit(lines)
            confined[hit] = np.where(
                np.arange(steps) >= step[:, None], place[:, None], lines[:, 1:]
            )
        shifted = (~hit & np.repeat(shift != 0, count))[:, None]
        confined += shifted * np.repeat(shift, count)[:, None]
        return confined.reshape(paths.shape), hit.reshape(people, count)

    @single_threaded()
    def around(self, forecast: Forecast | Samples, origins: ndarray) -> Forecast | Samples:
        """`forecast` of people last seen at `origins` (people, 2), kept within the walls."""
        if isinstance(forecast, Samples):
            return replace(forecast, paths=self.keep(origins, forecast.paths))
        means, hit = self._confine(as_complex(origins), as_complex(forecast.means))
        local = forecast.frame.to_local(torch.from_numpy(as_pairs(means)).transpose(0, 1))
        logs = forecast.mixture.log_weights + torch.from_numpy(np.log(_HINDERED) * hit)
        mixture = replace(
            forecast.mixture, means=local.transpose(0, 1), log_weights=logs.log_softmax(-1)
        )
        parts = {part.name: getattr(forecast, part.name) for part in fields(forecast)}
        parts["prediction"] = replace(forecast.prediction, mixture=mixture)
        return WalledForecast(**parts, barriers=self)

    def keep(self, origins: ndarray, paths: Tensor) -> Tensor:
        """`paths` (n, people, steps, 2) from `origins` (people, 2), kept within the walls."""
        confined, _ = self._confine(as_complex(origins), as_complex(paths.transpose(0, 1)))
        return torch.from_numpy(as_pairs(confined)).transpose(0, 1)

    def _first_hit(self, lines: ndarray) -> tuple[ndarray, ndarray]:
        """The first stride of each of `lines` (n, 1 + steps) that meets a wall, and where.

        A line that meets none gives `steps` and its own end.
        """
        strides = np.diff(lines)
        checks = np.ceil(abs(strides) / _CELL).astype(int).clip(1, _MOST_CHECKS).ravel()
        stride = np.repeat(np.arange(strides.size), checks)
        pieces = (strides.ravel() / checks)[stride]
        passed = np.arange(len(stride)) - (np.cumsum(checks) - checks)[stride]
        points = lines[:, :-1].ravel()[stride] + passed * pieces
        keys = _keys(points + pieces)
        hits = np.flatnonzero(self._keys[self._keys.searchsorted(keys)] == keys)[::-1]
        line, hit_step = np.divmod(stride[hits], strides.shape[1])
        step, place = np.full(len(lines), strides.shape[1]), lines[:, -1].copy()
        step[line], place[line] = hit_step, points[hits]  # backwards, so that the first one stays
        return step, place

    def _slide(self, lines: ndarray, step: ndarray, place: ndarray) -> ndarray:
        """`lines` with what follows `step` kept on this side of the wall that is near `place`."""
        count = min(_TANGENT_POINTS, len(self._walls.points))
        wall = self._walls.points[
            self._walls.tree.query(as_pairs(place), [*range(1, count + 1)])[1]
        ]
        # Squaring doubles angles, so that offsets in opposite directions add up.
        normal = 1j * unit(np.sqrt(((wall - wall.mean(axis=1, keepdims=True)) ** 2).sum(axis=1)))
        normal = (normal * np.sign(((place - wall[:, 0]) * normal.conj()).real))[:, None]
        depth = (_BODY - ((lines - wall[:, :1]) * normal.conj()).real).clip(min=0)
        return lines + normal * depth * (np.arange(lines.shape[1]) > step[:, None])


@dataclass(frozen=True)
class WalledForecast(Forecast):
    """A forecast whose paths keep within `barriers`. Its density may still reach past a wall."""

    barriers: Barriers = field(repr=False, kw_only=True)

    @cached_property
    def path(self) -> Tensor:
        return self._keep(Forecast.path.func(self)[None])[0]  # type: ignore[attr-defined]

    @property
    def mean(self) -> Tensor:
        return self._keep(super().mean[None])[0]

    def _placed(self, paths: Tensor, frame: LocalFrame) -> Tensor:
        free = frame.to_world(paths).transpose(0, 1)
        return self.barriers.keep(frame.origin.numpy(), free).transpose(0, 1)

    def _keep(self, paths: Tensor) -> Tensor:
        return self.barriers.keep(self.frame.origin.numpy(), paths)


def _keys(points: ndarray) -> ndarray:
    x, y = np.floor(points.real / _CELL), np.floor(points.imag / _CELL)
    return cell_keys(x.astype(np.int64), y.astype(np.int64))
