"""Finding the parts of a human body in a skeleton, whatever its names, axes and units.

Names are believed where they are plain ("LeftHand", "wrist_r"). Otherwise the shape decides: limbs
are chains that mirror each other, and the arms are the longest pair above the hips.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kinesica.base.errors import ArgumentError
from kinesica.gesture.data.skeleton import Skeleton

Pair = tuple[int, int]
Limbs = tuple[list[int], list[int]]

_WRIST = re.compile(r"hand(?!le)|wrist", re.IGNORECASE)
# A twist bone lies along another, and takes a share of its turn. "Troll" is only a name.
TWIST = re.compile(r"(?i:twist|(?<![a-z])roll|(arm|wrist|hand|leg|foot)roll)|Roll")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_HEAD = re.compile("head", re.IGNORECASE)
_UPPER_ARM_TO_FOREARM, _ARM_TO_SHOULDER_WIDTH = 1.12, 1.6  # an adult's proportions
_MISFIT_WEIGHTS = (2, 1)  # of those two: rigs differ most in where they put the shoulders
_MOST_BRANCHES, _MOST_ARM_JOINTS = 6, 12  # that are searched, at a fork and along an arm
_LIMB_JOINTS, _COMPARED_BONES = 3, 5  # the fewest in a limb; and how many must mirror each other
_MIRROR_TOLERANCE = 0.2  # the share by which the bones of two mirrored limbs may differ
_SHORTEST_LIMB = 0.4  # as a share of the longest; fingers are shorter
_SKIPPED_JOINT = 0.15  # the misfit of each joint within an arm, or a knuckle might fit better
_WORST_GUESS = 3  # the misfit beyond which an unnamed chain is no arm


@dataclass(frozen=True)
class Anatomy:
    """Indices of a skeleton's landmarks. Pairs are (left, right)."""

    pelvis: int
    chest: int
    head: int  # the chest, if there is no head
    shoulders: Pair
    elbows: Pair
    wrists: Pair
    legs: tuple[int, ...]  # the first joint of each; none in a skeleton of the upper body


def find_anatomy(
    skeleton: Skeleton, positions: np.ndarray, wrists: Sequence[str] | None = None
) -> Anatomy:
    """The landmarks of `skeleton` in an upright pose with joints at `positions` (joints, 3)."""
    tree = _MeasuredTree(skeleton, positions)
    limbs = tree.mirrored_limbs()
    named = _named_wrists(skeleton, wrists)
    if not (named or limbs):
        raise _ask_for_wrists("this skeleton has no plain pair of arms")
    ends = named or [chain[-1] for chain in tree.arms_among(limbs)]
    chest = skeleton.fork(ends)
    arms = [skeleton.path(chest, end)[1:] for end in ends]
    hinges = [tree.without_twists(arm) for arm in arms]
    shoulders, elbows, hands = _arm_joints(hinges, positions, end_at_wrist=bool(named))
    if not named:
        hands = tree.last_in_place(hands[0]), tree.last_in_place(hands[1])
    below = [pair for pair in limbs if chest not in skeleton.lineage(pair[0][0])]
    legs = max(below, key=lambda pair: tree.reach[pair[0][0]], default=())
    pelvis = skeleton.fork([chest, legs[0][0]]) if legs else tree.waist(chest, hands[0])
    head = tree.head(chest, arms, positions[list(shoulders)].mean(axis=0) - positions[pelvis])
    found = Anatomy(pelvis, chest, head, shoulders, elbows, hands, tuple(leg[0] for leg in legs))
    if wrists or _left_comes_first(found, skeleton, positions, legs):
        return found
    return Anatomy(pelvis, chest, head, shoulders[::-1], elbows[::-1], hands[::-1], found.legs)


def body_axes(anatomy: Anatomy, positions: np.ndarray) -> np.ndarray:
    """Rows (3, 3) that point left, up and forward. Up is one of the file's own axes."""
    left_shoulder, right_shoulder = positions[list(anatomy.shoulders)]
    trunk = left_shoulder + right_shoulder + positions[anatomy.head] - 3 * positions[anatomy.pelvis]
    axis = np.abs(trunk).argmax()
    up = np.eye(3)[axis] * np.sign(trunk[axis])
    forward = unit(np.cross(left_shoulder - right_shoulder, up))
    return np.stack([np.cross(up, forward), up, forward])


class _MeasuredTree:
    """A skeleton with the lengths of its bones."""

    def __init__(self, skeleton: Skeleton, positions: np.ndarray) -> None:
        self.skeleton, self.positions = skeleton, positions
        self.bones = np.linalg.norm(positions - positions[list(skeleton.parents)], axis=1)
        self.bones[0] = 0
        self.reach = self.bones.copy()  # from a joint's parent to the furthest end below it
        for joint in reversed(range(len(skeleton))):
            self.reach[joint] += self.reach[skeleton.children[joint]].max(initial=0)

    def depth(self, joint: int) -> float:
        """The distance along the bones from the root to the parent of `joint`."""
        return float(self.bones[self.skeleton.lineage(joint)[:-1]].sum())

    def chain(self, joint: int) -> list[int]:
        """The longest line of joints that starts at `joint`."""
        chain = [joint]
        while children := self.skeleton.children[chain[-1]]:
            chain.append(max(children, key=lambda child: self.reach[child]))
        return chain

    def without_twists(self, arm: list[int]) -> list[int]:
        """`arm` without the twist bones on the way to its end, if an arm is left."""
        kept = [joint for joint in arm[:-1] if not TWIST.search(self.skeleton.names[joint])]
        return [*kept, arm[-1]] if len(kept) >= _LIMB_JOINTS - 1 else arm

    def last_in_place(self, joint: int) -> int:
        """Where a twist bone and the hand that it carries are in one place, the hand."""
        child, *others = self.skeleton.children[joint] or [joint]
        if others or self.bones[child] > 0 or not self.skeleton.children[child]:
            return joint
        return self.last_in_place(child)

    def mirrored_limbs(self) -> list[Limbs]:
        """Pairs of sibling chains with like bones, leaving out small ones such as fingers."""
        pairs = []
        for children in self.skeleton.children:
            longest = sorted(children, key=lambda child: -self.reach[child])[:_MOST_BRANCHES]
            for first, second in combinations(map(self.chain, longest), 2):
                count = min(len(first), len(second), _COMPARED_BONES)
                ours, theirs = self.bones[first[:count]], self.bones[second[:count]]
                alike = np.abs(ours - theirs).sum() < _MIRROR_TOLERANCE * ours.sum()
                if alike and count >= _LIMB_JOINTS:
                    pairs.append((first, second))
        longest_limb = max((self.reach[first[0]] for first, _ in pairs), default=0)
        return [pair for pair in pairs if self.reach[pair[0][0]] > _SHORTEST_LIMB * longest_limb]

    def arms_among(self, limbs: list[Limbs]) -> Limbs:
        """The longest pair that starts above the hips, which rules out legs and skirts."""
        # The hips end a tenth of a limb's length above the lowest fork.
        hips = min(self.depth(first[0]) + 0.1 * self.reach[first[0]] for first, _ in limbs)
        upper = [pair for pair in limbs if self.depth(pair[0][0]) > hips]
        return max(upper or limbs, key=lambda pair: self.reach[pair[0][0]])

    def waist(self, chest: int, wrist: int) -> int:
        """The pelvis of a body without legs: the lowest joint within 1.1 arms of the chest.

        The root may be only a mark on the floor.
        """
        arm = self.depth(wrist) + self.bones[wrist] - self.depth(chest) - self.bones[chest]
        gaps = np.linalg.norm(self.positions - self.positions[chest], axis=1)
        return next(joint for joint in self.skeleton.lineage(chest) if gaps[joint] <= 1.1 * arm)

    def head(self, chest: int, arms: list[list[int]], up: np.ndarray) -> int:
        """The joint named head or, failing that, the one at which the neck forks or ends."""
        children = self.skeleton.children
        necks = [child for child in children[chest] if child not in (arms[0][0], arms[1][0])]
        if not necks:
            return chest
        # By its first joint, since hair may end below a breast, and a wing above the head.
        neck = max(necks, key=lambda child: self.positions[child] @ up)
        for joint in (below for each in [neck, *necks] for below in self.skeleton.subtree(each)):
            if _HEAD.search(self.skeleton.names[joint]):
                return joint
        return next(joint for joint in self.chain(neck) if len(children[joint]) != 1)


def _named_wrists(skeleton: Skeleton, names: Sequence[str] | None) -> list[int]:
    """The two wrists that the user, or else the skeleton's own names, point to; or none."""
    if names is not None:
        if not isinstance(names, list | tuple) or len(names) != 2:
            raise _ask_for_wrists(f"a body has two wrists, not {names!r}")
        return [skeleton.index(str(name)) for name in names]
    words = {
        joint: set(map(str.lower, _WORD.findall(name)))
        for joint, name in enumerate(skeleton.names)
        if _WRIST.search(name) and not TWIST.search(name)
    }
    # A wrist has at least a chest, a shoulder and an elbow above it.
    deep = {joint for joint in words if len(skeleton.lineage(joint)) > 3}
    # Fingers and helpers are named after it: "LeftHandIndex1", "ik_hand_l", "wrist_l_fix".
    derived = {joint for joint in deep if any(words[other] < words[joint] for other in deep)}
    hands = words.keys() - derived
    wrists = [j for j in sorted(deep - derived) if hands.isdisjoint(skeleton.lineage(j)[:-1])]
    if len(wrists) > 2:  # a wristband or a socket has no fingers
        wrists = [joint for joint in wrists if skeleton.children[joint]]
    return wrists if len(wrists) == 2 else []


def _arm_joints(arms: list[list[int]], positions: np.ndarray, end_at_wrist: bool) -> list[Pair]:
    """Shoulders, elbows and wrists: the joints, among collars and twist bones, most like an arm."""
    searched = slice(-_MOST_ARM_JOINTS, None) if end_at_wrist else slice(_MOST_ARM_JOINTS)
    first, second = (arm[searched] for arm in arms)
    pairs = list(zip(first, second, strict=False))
    if end_at_wrist and pairs:
        pairs[-1] = (first[-1], second[-1])

    def misfit(joints: tuple[Pair, ...]) -> float:
        shoulders, elbows, wrists = positions[np.array(joints)]
        upper, fore = np.linalg.norm([elbows - shoulders, wrists - elbows], axis=-1).mean(axis=1)
        width = np.linalg.norm(shoulders[0] - shoulders[1])
        if min(upper, fore, width) <= 0:
            return math.inf
        ratios = (
            upper / fore / _UPPER_ARM_TO_FOREARM,
            (upper + fore) / width / _ARM_TO_SHOULDER_WIDTH,
        )
        skipped = pairs.index(joints[2]) - pairs.index(joints[0])
        return float(np.square(np.log(ratios)) @ _MISFIT_WEIGHTS) + _SKIPPED_JOINT * skipped

    tolerance = math.inf if end_at_wrist else _WORST_GUESS
    options = [trio for trio in combinations(pairs, 3) if trio[2] == pairs[-1] or not end_at_wrist]
    if not options or misfit(best := min(options, key=misfit)) >= tolerance:
        raise _ask_for_wrists("no shoulder, elbow and wrist were found on this skeleton's arms")
    return list(best)


def _left_comes_first(
    anatomy: Anatomy, skeleton: Skeleton, positions: np.ndarray, legs: Sequence[list[int]]
) -> bool:
    """By the letter where the wrists' names part, or else by how elbows bend and feet point."""
    names = (skeleton.names[wrist].lower() for wrist in anatomy.wrists)
    letters = next((a + b for a, b in zip(*names, strict=False) if a != b), "")
    if letters in ("lr", "rl"):
        return letters == "lr"
    shoulders, elbows, wrists = positions[
        np.array([anatomy.shoulders, anatomy.elbows, anatomy.wrists])
    ]
    bends = unit(wrists - elbows) - unit(elbows - shoulders)
    feet = [unit(positions[leg[-1]] - positions[leg[-2]]) for leg in legs if len(leg) > 3]
    return bool(np.sum([*bends, *feet], axis=0) @ body_axes(anatomy, positions)[2] >= 0)


def _ask_for_wrists(cause: str) -> ArgumentError:
    return ArgumentError("wrists", f"must name the left and the right wrist: {cause}.")


def unit(vectors: np.ndarray) -> np.ndarray:
    """`vectors` (..., 3) at length 1. A zero vector stays zero."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)
