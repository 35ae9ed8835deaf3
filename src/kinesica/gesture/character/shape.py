"""What the shape of a rig says of its hands and legs, where the names say nothing.

`places` (joints, 3) are those of the skeleton's joints in a standing pose.
"""

import math
from collections import defaultdict
from collections.abc import Collection

import numpy as np

from kinesica.gesture.character.bones import FINGERS
from kinesica.gesture.data.anatomy import unit
from kinesica.gesture.data.limbs import Leg
from kinesica.gesture.data.skeleton import Skeleton

_HAND = 0.25  # the most of a skeleton's size that a hand spans
_IN_LINE = math.cos(math.radians(12))  # two bones that bend less may be halves of one


def wrists_with_fingers(skeleton: Skeleton, places: np.ndarray) -> list[int]:
    """Two like joints at which fingers part, or none. Wings, capes and plaits have no fingers."""
    most = _HAND * np.ptp(places, axis=0).max()
    hands = defaultdict(list)
    for joint, children in enumerate(skeleton.children):
        fingers = sum(bool(skeleton.children[child]) for child in children)
        span = np.linalg.norm(places[skeleton.subtree(joint)] - places[joint], axis=1).max()
        if fingers >= 3 and span < most:
            hands[len(skeleton.lineage(joint)), fingers].append(joint)
    pairs = [joints for joints in hands.values() if len(joints) == 2]
    return max(pairs, key=skeleton.fork, default=[])  # toes part too, but nearer to the root


def finger_chains(
    skeleton: Skeleton, places: np.ndarray, wrist: int, palms: Collection[int]
) -> dict[str, list[int]]:
    """The joints of each finger, but for `palms`.

    The thumb is nearest to the wrist, and the others follow in order from it.
    """
    ends = [joint for joint in skeleton.subtree(wrist)[1:] if not skeleton.children[joint]]
    lines = [skeleton.path(wrist, end)[1:] for end in ends]
    shared = {joint for line in lines for joint in line if sum(joint in each for each in lines) > 1}
    own = [[joint for joint in line if joint not in shared.union(palms)] for line in lines]
    chains = sorted(own, key=len, reverse=True)[: len(FINGERS)]
    chains = [chain for chain in chains if 2 * len(chain) > len(chains[0])]
    if len(chains) < 2:
        return {"Middle": chains[0]} if chains and len(chains[0]) > 1 else {}
    middles = places[[chain[len(chain) // 2] for chain in chains]] - places[wrist]
    thumb = np.linalg.norm(middles, axis=1).argmin()
    order = np.linalg.norm(unit(middles) - unit(middles[thumb]), axis=1).argsort()
    return {finger: chains[place] for finger, place in zip(FINGERS, order, strict=False)}


def whole_leg(skeleton: Skeleton, places: np.ndarray, leg: Leg) -> tuple[int, int, int]:
    """The hip, knee and ankle, of which `leg` misses some if unnamed twist bones split it."""
    hip, ankle = leg.hip, leg.ankle
    thigh, shin = unit(np.diff(places[[hip, leg.knee, ankle]], axis=0))
    while hip and unit(places[hip] - places[skeleton.parents[hip]]) @ thigh > _IN_LINE:
        hip = skeleton.parents[hip]
    for joint in skeleton.subtree(ankle)[1:]:
        step = unit(places[joint] - places[ankle])
        if skeleton.parents[joint] == ankle and step @ shin > _IN_LINE:
            ankle = joint
    between, middle = skeleton.path(hip, ankle)[1:-1], (places[hip] + places[ankle]) / 2
    return hip, min(between, key=lambda joint: np.linalg.norm(places[joint] - middle)), ankle
