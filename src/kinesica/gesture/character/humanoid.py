"""Finding the humanoid bones of a skeleton: as they are given, by name, or by the tree's shape."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise, product

import numpy as np

from kinesica.base.errors import ArgumentError, InputError, unknown
from kinesica.gesture.character.bones import (
    ARM,
    ARMS,
    FINGERS,
    LEG,
    LEGS,
    PARENTS,
    SIDES,
    TRUNK,
    Humanoid,
    both,
    finger_bones,
    sided,
)
from kinesica.gesture.character.names import Names
from kinesica.gesture.character.shape import finger_chains, whole_leg, wrists_with_fingers
from kinesica.gesture.data.anatomy import Anatomy, body_axes, find_anatomy, unit
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.limbs import find_legs
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.skeleton import HUMANOID

_FACE = ("leftEye", "rightEye", "jaw")
_PELVIS_REACH = 0.45  # of a leg's length: a joint further from the hip joints is not the pelvis
_STRAIGHT = 0.2  # radians by which an elbow may be bent either way
_KNUCKLE = 0.6  # a joint nearer to the wrist than this share of the next one is inside the palm
_UNEVEN = 2  # the most by which one bone of a limb is longer than the other
_NO_ARMS = "no two arms were found that have a shoulder, an elbow and a wrist"


def find_humanoid(
    pose: Motion, bones: Mapping[str, str] | None = None, skinned: Collection[int] = ()
) -> Humanoid:
    """The humanoid bones of a skeleton that stands in the first frame of `pose`.

    Args:
        pose: The skeleton, with its own map of the bones if it has one.
        bones: The names of some joints, which overrule that map.
        skinned: The joints that move a mesh. They are preferred to controls and end markers.
    """
    skeleton = pose.skeleton
    mapped = {bone: name for bone, name in skeleton.notes.get(HUMANOID, []) if bone in PARENTS}
    given = {bone: skeleton.index(name) for bone, name in _checked(bones or {}).items()}
    found = {
        bone: skeleton.names.index(name)
        for bone, name in mapped.items()
        if name in skeleton.names and skeleton.names.index(name) not in given.values()
    }
    search = _Search(pose, found | given, skinned)
    if not all(bone in found for bone in ("hips", *ARMS)):
        search.limbs()
        search.trunk()
        search.extremities()
    return search.result()


def anatomy_of(humanoid: Humanoid) -> Anatomy:
    """The landmarks among these bones."""
    chest = next(humanoid[bone] for bone in reversed(TRUNK) if bone in humanoid)
    shoulders, elbows, wrists = ((humanoid[f"left{p}"], humanoid[f"right{p}"]) for p in ARM)
    legs = tuple(humanoid[bone] for bone in both("UpperLeg") if bone in humanoid)
    head = humanoid.get("head", chest)
    return Anatomy(humanoid["hips"], chest, head, shoulders, elbows, wrists, legs)


def other_side(bone: str) -> str:
    """The mirror image of `bone`."""
    for side, other in (("left", "right"), ("right", "left")):
        if bone.startswith(side):
            return other + bone.removeprefix(side)
    return bone


def _checked(bones: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(bones, Mapping):
        raise ArgumentError("bones", f"must map VRM's bone names to joints' names, not {bones!r}.")
    for bone in bones:
        if bone not in (*PARENTS, *_FACE):
            raise unknown("humanoid bone", str(bone), PARENTS)
    if len(set(map(str, bones.values()))) < len(bones):
        raise ArgumentError("bones", "must name another joint for each bone.")
    return {bone: str(name) for bone, name in bones.items() if bone in PARENTS}


class _Search:
    """Fills in `found`, in which a bone once set stays, and no joint is used twice."""

    def __init__(self, pose: Motion, found: Humanoid, skinned: Collection[int]) -> None:
        self.pose, self.skeleton, self.found = pose, pose.skeleton, found
        self.places, self.names = pose.positions()[0].double().numpy(), Names(pose.skeleton)
        self.deforming = {above for joint in skinned for above in self.skeleton.lineage(joint)}

    def limbs(self) -> None:
        for limb, bones in ((ARM, ARMS), (LEG, LEGS)):
            joints = [joint for side in SIDES for joint in self._limb_by_name(side, limb)]
            if len(set(joints)) == len(bones):
                self.found.update(zip(bones, joints, strict=True))
        if not self._has(ARMS):
            self._limbs_by_shape()
        elif not self._has(LEGS):
            with suppress(InputError):
                self._limbs_by_shape()

    def trunk(self) -> None:
        skeleton, found = self.skeleton, self.found
        arms = self._fork(both("UpperArm"))
        self._set("head", self._linked_first(self.names.find("head"), arms))
        spine = sorted(self.names.find("spine"))
        if "head" not in found:
            with suppress(InputError):
                self._set("head", self._head_by_shape(arms))
            # Rigify numbers its spine from the hips to the head, and may hang the arms elsewhere.
            if spine and self._height(spine[-1]) > self._height(found["leftUpperArm"]):
                found["head"] = spine[-1]
        line = skeleton.lineage(found.get("head", arms))
        named = [joint for joint in self.names.find("hips") if joint in line]
        if self._has(LEGS):
            self._set("hips", self._hips_above_legs(line, named, spine[:1]))
        else:
            unlinked = spine and spine[0] not in skeleton.lineage(arms)
            self._set("hips", named or (spine if unlinked else [self._anatomy().pelvis]))
        if "hips" not in found:
            raise no_humanoid("no hips were found")
        if found["hips"] not in line:
            line = [found["hips"], *(joint for joint in spine if joint != found["hips"])]
        line = [j for j in line[line.index(found["hips"]) + 1 :] if j != found.get("head")]

        self._set("neck", [joint for joint in self.names.find("neck") if joint in line])
        if arms in line:
            top = line.index(arms) + 1
        else:
            level = self._height(found["leftUpperArm"])
            top = sum(self._height(joint) < 0.9 * level for joint in line)
        if found.get("neck") in line:  # 3ds Max hangs the arms on the neck
            top = min(top, line.index(found["neck"]))
        self._set("neck", line[top : top + 1])
        if not any(bone in found for bone in TRUNK[1:]) or top <= 3:
            back = line[:top] if top <= 3 else [line[0], line[top // 2], line[top - 1]]
            for bone, joint in zip(TRUNK[1:], back, strict=False):
                self._set(bone, [joint])

    def extremities(self) -> None:
        skeleton, found = self.skeleton, self.found
        trunk = skeleton.lineage(self._fork(both("UpperArm")))
        for side in SIDES:
            above = skeleton.lineage(found[f"{side}UpperArm"])[len(trunk) : -1]
            collars = [*self.names.find("Shoulder", side), *above[:1]]
            self._set(f"{side}Shoulder", self._linked_first(collars, found[f"{side}UpperArm"]))
            if self._has(LEGS):
                foot = found[f"{side}Foot"]
                below = skeleton.children[foot]
                toes = [joint for joint in below if self._distance(joint, foot) > 0]
                toes.sort(key=lambda joint: -self._distance(joint, foot))
                toes = [*self.names.find("Toes", side), *toes[:1]]
                self._set(f"{side}Toes", self._linked_first(toes, foot))
            self._fingers(side)

    def result(self) -> Humanoid:
        found = self.found
        if not self._has(LEGS):
            found = {b: j for b, j in found.items() if b not in (*LEGS, *both("Toes"))}
        for side in SIDES:
            for limb in (sided(side, ARM), sided(side, LEG)):
                places = self.places[[found[bone] for bone in limb if bone in found]]
                if not np.linalg.norm(np.diff(places, axis=0), axis=1).all():
                    raise no_humanoid(f"two of {', '.join(limb)} are in one place")
        if not self._distance(found["leftUpperArm"], found["rightUpperArm"]):
            raise no_humanoid("both arms start in one place")
        if self._toes_point_back():  # a mirrored rig has its left arm on the right
            found = {other_side(bone): joint for bone, joint in found.items()}
        return {bone: found[bone] for bone in PARENTS if bone in found}

    def _toes_point_back(self) -> bool:
        if not self._has([*LEGS, *both("Toes")]):
            return False
        toes, feet = (self.places[[self.found[b] for b in both(p)]] for p in ("Toes", "Foot"))
        left, right = self.places[[self.found[bone] for bone in both("UpperLeg")]]
        forward = unit(np.cross(left - right, self._mean(both("UpperArm")) - feet.mean(axis=0)))
        return bool((unit(toes - feet) @ forward < -0.3).all())

    def _fingers(self, side: str) -> None:
        wrist = self.found[f"{side}Hand"]
        fingers = {finger: self.names.finger(side, finger) for finger in FINGERS}
        if not any(fingers.values()):
            palms = self.names.find("Hand", side)  # some rigs have both a wrist and a hand
            fingers = finger_chains(self.skeleton, self.places, wrist, palms)
        for finger, chain in fingers.items():
            chain = [joint for joint in chain if self._distance(joint, wrist) > 0]
            spans = [self._distance(joint, wrist) for joint in chain]
            if finger != "Thumb" and len(chain) > 3 and spans[0] < _KNUCKLE * spans[1]:
                chain = chain[1:]
            for bone, joint in zip(finger_bones(side, finger), chain, strict=False):
                self._set(bone, [joint])

    def _limb_by_name(self, side: str, limb: tuple[str, ...]) -> Sequence[int]:
        """The likeliest three joints, or none. IK targets and poles have the same names."""
        taken = set(self.found.values())
        starts, middles, ends = (
            [self.found[side + part]]
            if side + part in self.found
            else [joint for joint in self.names.find(part, side) if joint not in taken]
            for part in limb
        )

        def links(chain: tuple[int, ...]) -> int:
            return sum(above in self.skeleton.lineage(below) for above, below in pairwise(chain))

        def merit(chain: tuple[int, ...]) -> tuple[int, ...]:
            short, long = sorted(self._distance(*bone) for bone in pairwise(chain))
            start, middle, _ = chain
            numbered = start in middles and middle in starts  # "leg1", "leg2", "leg3": the last two
            deforming = len(self.deforming.intersection(chain))
            return deforming, links(chain), long < _UNEVEN * short, start if numbered else 0

        chains = [
            chain
            for chain in product(starts, middles, ends)
            if len(set(chain)) == len(limb) and (links(chain) or chain[1] in self.deforming)
        ]
        return max(chains, key=merit, default=())

    def _hips_above_legs(self, line: list[int], named: list[int], spine: list[int]) -> list[int]:
        """The joints of `line`, which leads to the head, that may be the hips: likeliest first."""
        centre = self._mean(both("UpperLeg"))
        gaps = np.linalg.norm(self.places - centre, axis=1)
        reach = _PELVIS_REACH * np.linalg.norm(centre - self._mean(both("Foot")))
        forks = self.skeleton.lineage(self._fork([*both("UpperLeg"), "leftUpperArm"]))[::-1]
        likely = [*(joint for joint in named if joint in forks), forks[0], *named, *spine, *forks]
        near = [joint for joint in likely if joint in line and gaps[joint] < reach]
        return [*near, *sorted(line, key=lambda joint: gaps[joint])]

    def _head_by_shape(self, chest: int) -> list[int]:
        head = self._anatomy().head
        below = self.skeleton.parents[head]
        if head not in self.deforming and below in self.deforming and below != chest:
            return [below]  # that joint only marks the crown
        return [] if head == chest else [head]

    def _limbs_by_shape(self) -> None:
        anatomy = self._anatomy(None if self._has(both("Hand")) else self._wrists_by_shape())
        for part, pair in zip(
            ARM, (anatomy.shoulders, anatomy.elbows, anatomy.wrists), strict=True
        ):
            for bone, joint in zip(both(part), pair, strict=True):
                self._set(bone, [joint])
        if not self._has(ARMS):
            raise no_humanoid(_NO_ARMS)
        left = body_axes(anatomy, self.places)[0]
        legs = find_legs(Body(self.pose, anatomy, []))
        legs.sort(key=lambda leg: -self.places[leg.hip] @ left)
        for side, leg in zip(SIDES, legs, strict=False):
            joints = whole_leg(self.skeleton, self.places, leg)
            for bone, joint in zip(sided(side, LEG), joints, strict=True):
                self._set(bone, [joint])

    def _wrists_by_shape(self) -> list[int]:
        """The left and the right one. Without fingers, the longest upper limbs are the arms."""
        guess = self._anatomy()
        wrists = wrists_with_fingers(self.skeleton, self.places) or guess.wrists
        left = body_axes(guess, self.places)[0]
        # Straight arms do not show where the front is, so it is taken to be +z, as in glTF.
        arms = self.places[[guess.shoulders, guess.elbows, guess.wrists]]
        bends = np.diff(unit(np.diff(arms, axis=0)), axis=0)
        if np.abs(bends).max() < _STRAIGHT and not self.names.has_sides and abs(left[0]) > 0.5:
            left = np.eye(3)[0]
        return sorted(wrists, key=lambda wrist: -self.places[wrist] @ left)

    def _anatomy(self, wrists: list[int] | None = None) -> Anatomy:
        wrists = wrists or [self.found[bone] for bone in both("Hand") if bone in self.found]
        hands = [self.skeleton.names[wrist] for wrist in wrists]
        try:
            return find_anatomy(self.skeleton, self.places, hands if len(hands) == 2 else None)
        except ArgumentError:
            raise no_humanoid(_NO_ARMS) from None

    def _linked_first(self, options: list[int], joint: int) -> list[int]:
        """Those above or below `joint`, before their namesakes elsewhere in the tree."""
        linked = {*self.skeleton.lineage(joint), *self.skeleton.subtree(joint)}
        return sorted(options, key=lambda option: option not in linked)

    def _set(self, bone: str, options: list[int]) -> None:
        if free := [joint for joint in options if joint not in self.found.values()]:
            self.found.setdefault(bone, free[0])

    def _has(self, bones: list[str]) -> bool:
        return all(bone in self.found for bone in bones)

    def _fork(self, bones: list[str]) -> int:
        return self.skeleton.fork(self.found[bone] for bone in bones)

    def _mean(self, bones: list[str]) -> np.ndarray:
        return self.places[[self.found[bone] for bone in bones]].mean(axis=0)

    def _distance(self, first: int, second: int) -> float:
        return float(np.linalg.norm(self.places[first] - self.places[second]))

    def _height(self, joint: int) -> float:
        """From 0 at the hip joints, or the root, to 1 at the shoulders."""
        base = self._mean(both("UpperLeg")) if self._has(LEGS) else self.places[0]
        trunk = self._mean(both("UpperArm")) - base
        return float((self.places[joint] - base) @ trunk / max(trunk @ trunk, 1e-12))


def no_humanoid(cause: str) -> InputError:
    return InputError(f"not a humanoid: {cause}. If it is one, name its joints with `bones`.")
