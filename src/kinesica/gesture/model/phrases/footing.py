"""Feet that stay where they were put, whichever phrases are joined."""

import numpy as np

CORRECTION = 0.12  # the share of an error in the stance that a lifted foot makes up in a frame
HOMING, MOST_HOMING = 0.4, 0.08  # the share of the way home that a step adds, and its most metres


class Footing:
    """Where two feet stand, as x, z and heading, from `places` (rows, 2, 3) on.

    A join between phrases moves no foot. Feet only take the recorded steps, and a foot that is
    stepping also makes for its recorded place beside the other one.
    """

    def __init__(self, places: np.ndarray) -> None:
        self.places = places.astype(float)

    def __call__(self, recorded: np.ndarray, steps: np.ndarray, swings: np.ndarray) -> np.ndarray:
        """The places (rows, frames, 2, 3) in the next frames.

        Args:
            recorded: Where the feet were in the recording, (rows, frames, 2, 3).
            steps: How they moved there in each frame.
            swings: How free of the floor they were, from 0 to 1, (rows, frames, 2).
        """
        moves, gains = steps.astype(float), CORRECTION * swings.clip(0, 1)[..., None]
        places = np.empty_like(moves)
        for frame, stepping in enumerate(gains.any((0, 2, 3))):
            self.places += moves[:, frame]
            if stepping:
                errors = self.places - recorded[:, frame]
                others = errors[:, ::-1]
                wanted = others - (HOMING * others).clip(-MOST_HOMING, MOST_HOMING)
                wanted[..., 2] = 0
                self.places += gains[:, frame] * (wanted - errors)
            places[:, frame] = self.places
        return places
