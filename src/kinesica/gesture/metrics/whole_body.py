"""Scores of whole motions: realism, repetition, and what the fingers, legs and feet do."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.branches import Branches
from kinesica.gesture.data.limbs import find_fingers, find_legs, hand_directions
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.rotations import rotvecs_between
from kinesica.gesture.data.stretches import sample_stretches
from kinesica.gesture.data.take import Take
from kinesica.gesture.metrics import realism
from kinesica.gesture.metrics.statistics import rate, trunk_depth

EXCERPT = 60 * FPS  # frames of the stretches in which long motion is sampled
SOON = 30 * FPS  # frames within which a repeat is looked for
FLOOR_SHARE = 0.1  # the quantile of a foot's height that is taken as the floor
CONTACT = 0.02  # metres above the floor within which a foot is down
PALM = 0.09  # metres from the wrist to the knuckles
_STILL = 1e-4  # metres or radians a second: a part that is slower was not captured


class WholeBodyMetrics:
    """Scores motions against a speaker's, with every joint of the skeleton.

    Args:
        body: The speaker's upper body.
        train: The takes that a generator learned from, which set the amounts of movement.
        held_out: The takes that the classifier compares with.
    """

    def __init__(self, body: Body, train: Sequence[Take], held_out: Sequence[Take]) -> None:
        self.body, self.legs, self.fingers = body, find_legs(body), find_fingers(body)
        self._hands = hand_directions(body)
        self._train, human = (_excerpts([t.motion for t in takes]) for takes in (train, held_out))
        self._human = list(map(self._arms, human))
        self._amounts = self._movement(self._train)

    def score(self, motions: Sequence[Motion]) -> dict[str, float]:
        """Every metric that the skeleton and the length of the takes allow."""
        motions = _excerpts(motions)
        arms = list(map(self._arms, motions))
        return self._unpaired(motions, arms) | self._auc([arms])

    def score_training(self, samples: int) -> dict[str, float]:
        """`score` of the training motion. The classifier sees `samples` stretches, evenly spread.

        Each is as long as the held-out motion, since a classifier does better with more clips.
        """
        arms = list(map(self._arms, self._train))
        have, need = (sum(map(len, takes)) for takes in (arms, self._human))
        starts = {max(have - need, 0) * step // max(samples - 1, 1) for step in range(samples)}
        stretches = [_stretch(arms, start, need) for start in sorted(starts)]
        return self._unpaired(self._train, arms) | self._auc(stretches)

    def _auc(self, samples: Sequence[Sequence[Tensor]]) -> dict[str, float]:
        if not all(map(realism.has_enough_clips, [self._human, *samples])):
            return {}
        return {"auc": sum(realism.classifier_auc(s, self._human) for s in samples) / len(samples)}

    def _unpaired(self, motions: Sequence[Motion], arms: Sequence[Tensor]) -> dict[str, float]:
        scores = {
            part: amount / self._amounts[part]
            for part, amount in self._movement(motions).items()
            if self._amounts[part] > _STILL
        }
        intrusions, slides = zip(*map(self._contacts, motions), strict=True)
        scores["hand_intrusion"] = float(torch.cat(intrusions).float().mean())
        if self.legs:
            scores["foot_sliding"] = float(torch.cat(slides).mean())
        if long := [points[:, 2:6] for points in arms if len(points) >= realism.PASSAGE]:
            repeats = sum(len(points) * realism.repetition(points, SOON) for points in long)
            scores["repetition"] = repeats / sum(map(len, long))
        return scores

    def _arms(self, motion: Motion) -> Tensor:
        """The shoulders, elbows and wrists, then each hand's knuckles seen from its wrist."""
        body = self.body
        positions, turns = body.pose(motion.rotations[:, body.joints].detach().cpu())
        knuckles = PALM * (turns[:, body.wrists] @ self._hands[..., None])[..., 0]
        return torch.cat([positions[:, [*body.shoulders, *body.elbows, *body.wrists]], knuckles], 1)

    def _movement(self, motions: Sequence[Motion]) -> dict[str, float]:
        """The mean angular speed of the fingers and of the legs, and the pelvis's mean speed."""
        turns = torch.cat([rotvecs_between(m.rotations[:-1], m.rotations[1:]) for m in motions])
        speeds = FPS * turns.norm(dim=-1).mean(0)
        pelvis = Branches(self.body.skeleton, [self.body.anatomy.pelvis])
        paths = (
            self.body.scale * pelvis.pose(m.rotations, m.translations)[0][None] for m in motions
        )
        joints = {"fingers": self.fingers, "legs": [j for leg in self.legs for j in leg[:3]]}
        amounts = {part: float(speeds[rows].mean()) for part, rows in joints.items() if rows}
        return amounts | {"pelvis": float(torch.cat(list(map(rate, paths)), 1).mean())}

    def _contacts(self, motion: Motion) -> tuple[Tensor, Tensor]:
        """Whether each frame has a hand in the trunk, and the speeds of feet that are down."""
        body, anatomy = self.body, self.body.anatomy
        positions, orientations = motion.pose()
        balls = [
            positions[:, leg.ankle] + orientations[:, leg.ankle] @ leg.ball for leg in self.legs
        ]
        slides = [torch.zeros(0)]
        for ball in (body.scale * ball @ body.axes.T for ball in balls):
            down = ball[1:, 1] < ball[:, 1].quantile(FLOOR_SHARE) + CONTACT
            slides.append(FPS * ball[:, ::2].diff(dim=0).norm(dim=-1)[down])
        places = body.scale * (positions - positions[:, [anatomy.pelvis]]) @ body.axes.T
        hands = places[:, [*anatomy.wrists, *self.fingers]]
        inside = trunk_depth(hands, places[:, list(anatomy.shoulders)]) > 0
        return inside.any(1), torch.cat(slides)


def _excerpts(motions: Sequence[Motion]) -> Sequence[Motion]:
    """What is scored of `motions`. Motions of the same lengths give the same stretches."""
    return sample_stretches(motions, EXCERPT, np.random.default_rng(0))


def _stretch(takes: Sequence[Tensor], start: int, frames: int) -> list[Tensor]:
    """The parts of `takes`, laid end to end, that hold `frames` from `start` and fill a clip."""
    parts = []
    for points in takes:
        parts.append(points[max(start, 0) : max(start + frames, 0)])
        start -= len(points)
    return [part for part in parts if len(part) >= realism.CLIP]
