"""The social force model: people relax towards a desired velocity and push each other away."""

import math
from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.spatial import KDTree

from kinesica.base.arguments import real_number
from kinesica.crowd.data.plane import as_complex, as_pairs, unit

LONGEST_STEP = 0.2  # seconds; the forces are too stiff for longer Euler steps
REACH = 4.0  # metres; nobody further away is felt
TINY = 1e-9


@dataclass(frozen=True)
class SocialForce:
    """Helbing and Molnár's model, with an elliptical potential stretched by the relative velocity.

    A walker at offset d from another, whose offset will be e after `anticipation`, is pushed down
    the slope of strength · falloff · exp(-b / falloff), where b = ½ √((|d| + |e|)² - |d - e|²).

    Args:
        relaxation: Seconds to take up the desired velocity.
        strength: The push at contact, in m/s².
        falloff: Metres over which the push falls to 1/e.
        anticipation: Seconds by which people look ahead.
        rear_weight: How much someone behind counts, against someone ahead.
    """

    relaxation: float = 0.5
    strength: float = 1.5
    falloff: float = 0.35
    anticipation: float = 1.5
    rear_weight: float = 0.3

    def __post_init__(self) -> None:
        for name in ("relaxation", "falloff"):
            real_number(getattr(self, name), name, above=0)
        for name in ("strength", "anticipation", "rear_weight"):
            real_number(getattr(self, name), name, least=0)

    def step(
        self,
        positions: ndarray,
        velocities: ndarray,
        desired: ndarray,
        dt: float,
        groups: ndarray | int = 0,
    ) -> tuple[ndarray, ndarray]:
        """Positions and velocities `dt` seconds later, given each walker's `desired` velocity.

        All are (agents, 2), in metres and seconds. Only agents with the same number in `groups`
        (agents,) meet, so one call steps many crowds.
        """
        substeps = math.ceil(dt / LONGEST_STEP - TINY)
        dt /= substeps
        kept = math.exp(-dt / self.relaxation)
        for _ in range(substeps):
            push = self.repulsion(positions, velocities, groups)
            velocities = desired + kept * (velocities - desired) + dt * push
            positions = positions + dt * velocities
        return positions, velocities

    def repulsion(
        self, positions: ndarray, velocities: ndarray, groups: ndarray | int = 0
    ) -> ndarray:
        """The acceleration (agents, 2) that everyone gets from the people nearby."""
        first, second = close_pairs(positions, REACH, groups)
        position, velocity = as_complex(positions), as_complex(velocities)
        now = position[first] - position[second]
        later = now + self.anticipation * (velocity[first] - velocity[second])
        near, far = np.abs(now), np.abs(later)
        minor_axis = 0.5 * np.sqrt(np.maximum((near + far) ** 2 - np.abs(now - later) ** 2, 0))
        # The true slope is infinite at the ellipse's foci; the floor keeps it finite.
        slope = (near + far) / (2 * np.sqrt(np.maximum(near * far, 0.01)))
        away = unit(now)
        force = self.strength * np.exp(-minor_axis / self.falloff) * slope
        push = force * unit(away + unit(later))

        heading = unit(velocity)
        total = np.zeros_like(position)
        for walkers, sign in ((first, 1), (second, -1)):
            ahead = (1 - sign * (heading[walkers] * away.conj()).real) / 2
            np.add.at(total, walkers, sign * push * (ahead + self.rear_weight * (1 - ahead)))
        return as_pairs(total)


def towards(goals: ndarray, positions: ndarray, speed: ndarray | float, dt: float) -> ndarray:
    """The velocity (..., 2) towards `goals` at `speed` (...), not passing them within `dt`."""
    way = goals - positions
    distance = np.maximum(np.linalg.norm(way, axis=-1), TINY)
    return way * np.minimum(speed / distance, 1 / dt)[..., None]


def close_pairs(points: ndarray, radius: float, groups: ndarray | int = 0) -> ndarray:
    """(2, pairs) The indices of all `points` (n, 2) in one group and within `radius`, each once."""
    # A third coordinate puts the groups out of each other's reach, so one tree serves them all.
    heights = np.broadcast_to(2.0 * radius * groups, len(points))
    tree = KDTree(np.column_stack([points, heights]), balanced_tree=False)
    return tree.query_pairs(radius, output_type="ndarray").T
