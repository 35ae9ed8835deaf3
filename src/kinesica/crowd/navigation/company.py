"""Who is with whom, and the way round people who stand talking. Points are complex."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.sparse.csgraph import connected_components

from kinesica.crowd.data.plane import TINY, unit
from kinesica.crowd.navigation.terrain import OpenGround, Way

_TALKING, _ABREAST = 2.4, 1.6  # metres within which people who stand, or walk, may be together
_LOOSEST = 1.6  # times the distance to one's nearest companion, within which the others are
_IN_STEP = 0.3  # m/s by which companions' velocities differ at most
_ACQUAINTED = 0.4  # seconds that both must have been watched for
_BERTH = 0.25  # metres between the robot and a group that it goes round
_JOINING = 0.5  # metres from the space between two people, within which a goal is among them
_LARGEST = 4.0  # metres of radius; more is a crowd, which has to be crossed


class Detour(NamedTuple):
    """A disc to go round: on the left if `side` is 1, the right if -1, and the nearer if 0."""

    centre: complex
    radius: float
    side: int

    def bend(self, points: ndarray, way: Way) -> Way:
        """The `way` from `points`, along the disc's tangent wherever it led through the disc."""
        offsets = self.centre - points
        distance, off_centre = abs(offsets) + TINY, np.angle(way.ahead * offsets.conj())
        width = np.arcsin(np.minimum(self.radius / distance, 1))
        side = self.side or np.where(off_centre < 0, -1, 1)
        turn = (width - side * off_centre) * ((abs(off_centre) < width) & (distance < way.left))
        tangent = distance * np.cos(width)
        longer = tangent * (1 - np.cos(turn)) + self.radius * (turn - np.sin(turn))
        return way._replace(ahead=way.ahead * np.exp(1j * side * turn), left=way.left + longer)


class Company:
    """Takes people who are near each other and move alike to be together.

    Args:
        paths: (people, steps), where each is expected to be.
        times: (steps,), in seconds.
        radii: (people,).
        watched: (people,), the seconds for which each has been seen.
    """

    def __init__(self, paths: ndarray, times: ndarray, radii: ndarray, watched: ndarray) -> None:
        middle, known = len(times) // 2, watched >= _ACQUAINTED
        velocities = (paths[:, middle] - paths[:, 0]) / (times[middle] - times[0])
        self._paths, self._radii, self._standing = paths, radii, abs(velocities) < _IN_STEP
        alike = (abs(velocities[:, None] - velocities) < _IN_STEP) & known & known[:, None]
        np.fill_diagonal(alike, False)
        apart = np.where(alike, abs(paths[:, :1] - paths[:, 0]), np.inf)
        # Two tight groups side by side are not one, and the gap between them is a way through.
        usual = _LOOSEST * apart.min(axis=1)
        near = apart < np.where(self._standing, _TALKING, _ABREAST)
        self._together = np.triu(near & (apart <= np.maximum(usual, usual[:, None])), 1)

    @property
    def standing(self) -> tuple[ndarray, ndarray]:
        """The places and radii of those who are not walking."""
        return self._paths[self._standing, 0], self._radii[self._standing]

    def bonds(self, goal: complex) -> tuple[ndarray, ndarray]:
        """The discs between companions: their centres (pairs, steps) and radii (pairs,).

        A robot whose `goal` is among standing people was sent to join them: theirs are left out.
        """
        first, second = self._together.nonzero()
        one, other = self._paths[first], self._paths[second]
        centres, spans = (one + other) / 2, abs(one - other)[:, 0] / 2
        joined = self._standing[first] & (abs(centres[:, 0] - goal) < spans + _JOINING)
        return centres[~joined], spans[~joined]

    def detour(self, robot: complex, radius: float, ground: OpenGround) -> Detour | None:
        """Round the nearest standing group ahead of a `robot` of `radius`, if there is room."""
        talking = self._together & self._standing & self._standing[:, None]
        if not talking.any():
            return None
        labels, detours = connected_components(talking, directed=False)[1], []
        course = unit(ground.way(np.array([robot])).ahead)[0]
        for label in np.flatnonzero(np.bincount(labels) > 1):
            members = self._paths[labels == label, 0]
            centre = members.mean()
            reach = (abs(members - centre) + self._radii[labels == label]).max() + radius + _BERTH
            local = (centre - robot) * course.conjugate()
            in_way = local.real > 0 and abs(local.imag) < reach < abs(ground.goal - centre)
            spokes = centre + np.outer(np.linspace(0, reach, 16), [1j * course, -1j * course])
            left, right = ground.gaps(spokes).min(axis=0) > 0
            if in_way and reach < _LARGEST and (left or right):
                detours.append(Detour(centre, reach, int(left) - int(right)))
        return min(detours, key=lambda detour: abs(detour.centre - robot), default=None)
