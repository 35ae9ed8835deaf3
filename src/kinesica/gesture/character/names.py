"""What the names of a rig's joints say: "mixamorig:LeftForeArm" and "DEF-forearm.L" are alike."""

import re
import unicodedata
from collections import Counter, defaultdict

from kinesica.gesture.data.skeleton import Skeleton

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[左右]|[^\W\d_A-Za-z左右]+")
# MikuMikuDance's bones have Japanese names.
_JAPANESE = {"左": "l", "右": "r", "首": "neck", "頭": "head", "肩": "clavicle", "腕": "upperarm"}
_JAPANESE |= {"ひじ": "elbow", "手首": "wrist", "足": "thigh", "ひざ": "knee", "足首": "ankle"}
_JAPANESE |= {"つま先": "toe", "親指": "thumb", "人指": "index", "中指": "middle", "薬指": "ring"}
_JAPANESE |= {"小指": "little"}
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
# Words that exporters add to every kind of bone.
_FILLERS = {"b", "base", "bend", "bind", "bip", "bn", "bone", "c", "cc", "def", "f", "j", "jnt"}
_FILLERS |= {"joint", "m", "mixamorig", "org"}
_RIGIFY_BONES = 12  # with so many that begin with "DEF", the others are only controls

# The names of each part. Where a rig has several, the earlier is meant.
_PARTS = {
    "hips": ("hips", "hip", "pelvis"),
    "spine": ("spine",),
    "neck": ("neck", "lowerneck", "necklower"),
    "head": ("head",),
    "Shoulder": ("clavicle", "collar", "collarbone", "shoulder"),
    "UpperArm": ("upperarm", "uparm", "armupper", "humerus", "shldr", "arm", "shoulder"),
    "LowerArm": ("forearm", "lowerarm", "lowarm", "armlower", "elbow", "radius"),
    "Hand": ("wrist", "hand", "fist", "palm"),
    "UpperLeg": ("upperleg", "upleg", "legupper", "thigh", "femur", "leg", "hip"),
    "LowerLeg": ("lowerleg", "lowleg", "leglower", "calf", "shin", "tibia", "knee", "leg"),
    "Foot": ("ankle", "foot"),
    "Toes": ("ball", "toe", "toes", "forefoot", "foot"),
}
_FINGERS = {
    "Thumb": re.compile("thumb"),
    "Index": re.compile("index"),
    "Middle": re.compile("middle|^mid$"),
    "Ring": re.compile("(?<!sp)(?<!ear)(?<!st)ring"),
    "Little": re.compile("little|pinky|pinkie"),
}
_NO_PHALANX = re.compile("(end|nub|tip|master|drv|ik|fk)$|tweak|twist")


class Names:
    """The joints of `skeleton`, by their side and by the words that are left of their names."""

    def __init__(self, skeleton: Skeleton) -> None:
        spelt = list(map(_words, skeleton.names))
        # A word that most names begin with is the rig's own, such as its character's name.
        starts = Counter(words[0] for words in spelt if words)
        fillers = _FILLERS | {word for word, n in starts.items() if n > 0.6 * len(spelt)}
        known = {name for options in _PARTS.values() for name in options}
        self.skeleton = skeleton
        self.joints: dict[tuple[str, str], list[int]] = defaultdict(list)
        deforming = [(joint, words) for joint, words in enumerate(spelt) if words[:1] == ["def"]]
        bones = deforming if len(deforming) >= _RIGIFY_BONES else list(enumerate(spelt))
        # The plainest name comes first: "LeftHip" is the hip of a rig that also has "LHipJoint".
        for joint, words in sorted(bones, key=lambda bone: len(bone[1])):
            side = next((_SIDES[word] for word in words if word in _SIDES), "")
            rest = "".join(word for word in words if word not in fillers and word not in _SIDES)
            for prefix, meant in _SIDES.items():  # "lfemur" has no break after its side
                if not side and rest.startswith(prefix) and rest[len(prefix) :] in known:
                    side, rest = meant, rest[len(prefix) :]
            self.joints[side, rest].append(joint)
        self.has_sides = any(side for side, _ in self.joints)

    def find(self, part: str, side: str = "") -> list[int]:
        """The joints that may be `part`, the likeliest first."""
        return [joint for name in _PARTS[part] for joint in self.joints.get((side, name), [])]

    def finger(self, side: str, finger: str) -> list[int]:
        """The joints that are named for `finger`, from the hand outward."""
        found = [
            joint
            for (its_side, name), joints in self.joints.items()
            if its_side == side and _FINGERS[finger].search(name) and not _NO_PHALANX.search(name)
            for joint in joints
        ]
        lines = [[j for j in self.skeleton.lineage(joint) if j in found] for joint in found]
        longest = max(lines, key=len, default=[])  # which leaves out helpers beside the finger
        return longest if len(longest) > 1 else sorted(found)


def _words(name: str) -> list[str]:
    """In lower case, without numbers or a namespace."""
    plain = unicodedata.normalize("NFKC", re.split("[:|]", name)[-1])
    return [_JAPANESE.get(word, word.lower()) for word in _WORD.findall(plain)]
