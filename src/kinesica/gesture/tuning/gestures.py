"""A generator's gestures as the reward tuner sees them: their qualities, and which look alike."""

from functools import cache

import torch
from torch import Tensor

from kinesica.gesture.data.prosody import FEATURES, FPS
from kinesica.gesture.metrics.performance import Performance
from kinesica.gesture.metrics.qualities import measure_qualities
from kinesica.gesture.model.kinds import is_chooser
from kinesica.gesture.tuning.rollouts import ClipRollouts

TAKES = 8  # of each clip, among which a duel's sides are chosen
ALIKE = 12  # gestures that are listed as most like each
MIRRORED, RELATED = 1.3, 0.1  # factors on the distance to a mirror image, and within a family
BLOCK = 256  # gestures that are measured or compared at a time


class Gestures:
    """The `Items` of a reward tuner, for the `rollouts` of a `Chooser`."""

    fps, takes = FPS, TAKES

    def __init__(self, rollouts: ClipRollouts) -> None:
        body, (rotvecs, families) = rollouts.generator.body, rollouts.generator.model.catalogue()
        silence, qualities, wrists = torch.zeros(1, rotvecs.shape[1], FEATURES), [], []
        for block in rotvecs.split(BLOCK):
            examples = Performance(body, body.from_rotvecs(block), silence)
            qualities.append(measure_qualities(examples))
            wrists.append(examples.wrists)
        self.qualities, self.alike = torch.cat(qualities), _most_alike(torch.cat(wrists), families)
        self.family = int(families.unique(return_counts=True)[1].median())
        self.shown = cache(rollouts.gestures)  # small, so it can outlast the takes themselves

    def __deepcopy__(self, memo: object) -> "Gestures":
        """No answer changes it, so copies of a tuner share it."""
        return self


def gestures_of(rollouts: ClipRollouts) -> Gestures | None:
    """None for a generator that does not choose among gestures."""
    return Gestures(rollouts) if is_chooser(rollouts.generator.model) else None


def _most_alike(wrists: Tensor, families: Tensor) -> Tensor:
    """For each path of the `wrists` (gestures, frames, 2, 3): itself, then those nearest to it."""
    own, mirrored = _looks(wrists), _looks(wrists.flip(2) * torch.tensor([-1, 1, 1]))
    nearest = []
    for rows in torch.arange(len(own)).split(BLOCK):
        distances = torch.cdist(own[rows], own).minimum(MIRRORED * torch.cdist(own[rows], mirrored))
        distances[families[rows, None] == families] *= RELATED
        distances[range(len(rows)), rows] = -1
        nearest.append(distances.topk(min(ALIKE, len(own)), largest=False).indices)
    return torch.cat(nearest)


def _looks(wrists: Tensor) -> Tensor:
    """Where the wrists are and how far they go each way, whenever that is."""
    return torch.cat([wrists.mean(1), wrists.amin(1), wrists.amax(1)], 1).flatten(1)
