"""Four indoor scenes, each drawn at random. Points are complex, in metres."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Layout(NamedTuple):
    """A floor, the robot's trip across it, and the people on it."""

    walls: list[ndarray]  # lines through points
    start: complex
    goal: complex
    routes: list[ndarray]  # each walker's points, which are walked there and back
    groups: list[ndarray]  # where the members of each conversation stand


def corridor(rng: np.random.Generator) -> Layout:
    """Twelve metres of a corridor 2 to 3 m wide, with six people walking both ways."""
    half = rng.uniform(1, 1.5)
    lanes = 1j * rng.uniform(-half + 0.4, half - 0.4, (6, 2))
    start, goal = [-6, 6] + 1j * rng.uniform(-half + 0.6, half - 0.6, 2)
    return Layout([_box(11, half)], start, goal, [*(lanes + np.array([-10, 10]))], [])


def doorway(rng: np.random.Generator) -> Layout:
    """Two rooms and a door 0.8 to 1.2 m wide, which three people use too."""
    door, half = 1j * rng.uniform(-1.5, 1.5), 1j * rng.uniform(0.4, 0.6)
    walls = [_box(8, 4), np.array([-4j, door - half]), np.array([door + half, 4j])]
    ends = np.array([-7, 7]) + 1j * rng.uniform(-3, 3, (3, 2))
    routes = [np.array([left, door - 0.7, door + 0.7, right]) for left, right in ends]
    start, goal = [-4, 4] + 1j * rng.uniform(-3, 3, 2)
    return Layout(walls, start, goal, routes, [])


def crossing(rng: np.random.Generator) -> Layout:
    """Two corridors 3 m wide, with eight people. The robot goes straight on or turns."""
    arm = np.array([1.5 - 1.5j, 10 - 1.5j, 10 + 1.5j, 1.5 + 1.5j])
    lanes = np.array([-9, 9]) + 1j * rng.uniform(-1.1, 1.1, (8, 2))
    routes = [*lanes[:2], *(1j * lanes[2:])]
    start, goal = [-5.5, 5.5] + 1j * rng.uniform(-0.8, 0.8, 2)
    walls = [arm * 1j**quarter for quarter in range(4)]
    return Layout(walls, start, goal * rng.choice([1, 1j, -1j]), routes, [])


def groups(rng: np.random.Generator) -> Layout:
    """A hall with two conversations of two to four people on the way, and three passers-by."""
    circles = []
    for centre in [-2.2, 2.2] + 1j * rng.uniform(-0.6, 0.6, 2):
        count = rng.integers(2, 5)
        angles = 2 * np.pi * (rng.random() + np.arange(count) / count)
        circles.append(centre + rng.uniform(0.6, 1.0) * np.exp(1j * angles))
    lanes = np.array([-7, 7]) + 1j * rng.choice([-1, 1], (3, 1)) * rng.uniform(2, 3.4, (3, 2))
    start, goal = [-6, 6] + 1j * rng.uniform(-0.8, 0.8, 2)
    return Layout([_box(8, 4)], start, goal, [*lanes], circles)


LAYOUTS: dict[str, Callable[[np.random.Generator], Layout]] = {
    each.__name__: each for each in (corridor, doorway, crossing, groups)
}


def _box(x: float, y: float) -> ndarray:
    return x * np.array([-1, 1, 1, -1, -1]) + 1j * y * np.array([-1, -1, 1, 1, -1])
