"""The speaker's skeleton: an adult in a T-pose, with fingers and toes."""

from kinesica.gesture.data.skeleton import Skeleton, SkeletonJoint, Vector

SIDES = {"Left": 1, "Right": -1}
FINGERS = ("Index", "Middle", "Ring", "Pinky")

# Chains of the left side in centimetres: x is left, y up and z forward. "" is where a chain ends.
Chain = dict[str, Vector]
_TRUNK: Chain = {
    "Hips": (0, 97, 0),
    "Spine": (0, 9, 0),
    "Spine1": (0, 12, 0),
    "Spine2": (0, 13, 0),
    "Neck": (0, 17, -1),
    "Head": (0, 8.5, 1),
    "": (0, 17, 0),
}
_ARM: Chain = {
    "Shoulder": (4, 12, 0),
    "Arm": (13.5, -1.5, -1),
    "ForeArm": (29, 0, 0),
    "Hand": (25, 0, 0),
}
_LEG: Chain = {
    "UpLeg": (9, -5, 0),
    "Leg": (0, -43, 0),
    "Foot": (0, -41, 0),
    "ToeBase": (0, -6, 13),
    "": (0, 0, 6),
}
# Each finger's first joint from the wrist, and then its three bones.
_HAND: dict[str, list[Vector]] = {
    "Thumb": [(2.4, -1, 2.2), (3, -0.9, 2.7), (2.5, -0.5, 2), (2.1, -0.4, 1.7)],
    "Index": [(9, 0, 2.7), (4, 0, 0), (2.4, 0, 0), (2.1, 0, 0)],
    "Middle": [(9.2, 0, 0.7), (4.4, 0, 0), (2.8, 0, 0), (2.2, 0, 0)],
    "Ring": [(8.8, 0, -1.3), (4.1, 0, 0), (2.6, 0, 0), (2.1, 0, 0)],
    "Pinky": [(8.1, 0, -3.1), (3.2, 0, 0), (1.9, 0, 0), (1.9, 0, 0)],
}


def speaker_skeleton() -> Skeleton:
    """52 joints under Mixamo's names, which most tools map without help."""
    joints: list[SkeletonJoint] = []

    def attach(chain: Chain, onto: str = "", side: str = "") -> None:
        parent = [joint.name for joint in joints].index(onto) if onto else -1
        bones = {name: (SIDES.get(side, 1) * x, y, z) for name, (x, y, z) in chain.items()}
        tip = bones.pop("", None)
        for count, (name, offset) in enumerate(bones.items(), start=1):
            end = tip if count == len(bones) else None
            joints.append(SkeletonJoint(side + name, parent, offset, "ZXY", parent < 0, end))
            parent = len(joints) - 1

    attach(_TRUNK)
    for side in SIDES:
        attach(_ARM, "Spine2", side)
        for finger, bones in _HAND.items():
            names = [*(f"Hand{finger}{number}" for number in (1, 2, 3)), ""]
            attach(dict(zip(names, bones, strict=True)), f"{side}Hand", side)
    for side in SIDES:
        attach(_LEG, "Hips", side)
    return Skeleton(tuple(joints))
