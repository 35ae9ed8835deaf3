"""VRM 1's humanoid bones, whose names are used for those of every rig."""

from collections.abc import Container

SIDES = {"left": 1, "right": -1}  # the sign of x, on a body that faces +z
TRUNK = ("hips", "spine", "chest", "upperChest")
ARM = ("UpperArm", "LowerArm", "Hand")
LEG = ("UpperLeg", "LowerLeg", "Foot")
FINGERS = ("Thumb", "Index", "Middle", "Ring", "Little")

Humanoid = dict[str, int]  # the joint of each bone that a skeleton has


def sided(side: str, parts: tuple[str, ...]) -> list[str]:
    return [side + part for part in parts]


def both(part: str) -> list[str]:
    """The left and the right `part`."""
    return [side + part for side in SIDES]


def finger_bones(side: str, finger: str) -> list[str]:
    """From the hand outward."""
    first = ("Metacarpal", "Proximal") if finger == "Thumb" else ("Proximal", "Intermediate")
    return sided(side + finger, (*first, "Distal"))


def _parents() -> dict[str, str]:
    chains = [["", *TRUNK, "neck", "head"]]
    for side in SIDES:
        chains.append(["upperChest", *sided(side, ("Shoulder", *ARM))])
        chains += [[f"{side}Hand", *finger_bones(side, finger)] for finger in FINGERS]
        chains.append(["hips", *sided(side, (*LEG, "Toes"))])
    return {bone: chain[place] for chain in chains for place, bone in enumerate(chain[1:])}


# Each bone's parent, which comes before it. The eyes and the jaw are left to the face's animator.
PARENTS = _parents()
ARMS = [bone for side in SIDES for bone in sided(side, ARM)]
LEGS = [bone for side in SIDES for bone in sided(side, LEG)]


def parent_among(bone: str, present: Container[str]) -> str:
    """The nearest bone above `bone` that is `present`, or "" above the hips."""
    parent = PARENTS[bone]
    return parent if not parent or parent in present else parent_among(parent, present)
