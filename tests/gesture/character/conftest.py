"""Made-up characters of many kinds, and a glTF player, which share no code with the product."""

import json
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import kinesica

TESTS = Path(__file__).parents[2]
FINGERS = ("Thumb", "Index", "Middle", "Ring", "Little")
LIMBS = [
    ("UpperArm", "LowerArm"),
    ("LowerArm", "Hand"),
    ("UpperLeg", "LowerLeg"),
    ("LowerLeg", "Foot"),
]
PARTS = ("Shoulder", "UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot", "Toes")
# Each style's trunk, limbs and fingers, and its patterns for a bone in the middle and at a side.
# {n} counts from 1, and {m} from 0.
STYLES = {
    "mixamo": "Hips Spine{n} Neck Head, Shoulder Arm ForeArm Hand UpLeg Leg Foot ToeBase, "
    "HandThumb{n} HandIndex{n} HandMiddle{n} HandRing{n} HandPinky{n}, "
    "mixamorig:{}, mixamorig:{Side}{}",
    "unreal": "pelvis spine_0{n} neck_01 head, "
    "clavicle upperarm lowerarm hand thigh calf foot ball, "
    "thumb_0{n} index_0{n} middle_0{n} ring_0{n} pinky_0{n}, {}, {}_{s}",
    "rigify": "spine spine.00{n} spine.008 spine.009, "
    "shoulder upper_arm forearm hand thigh shin foot toe, "
    "thumb.0{n} f_index.0{n} f_middle.0{n} f_ring.0{n} f_pinky.0{n}, DEF-{}, DEF-{}.{S}",
    "vroid": "Hips Spine{n} Neck Head, "
    "Shoulder UpperArm LowerArm Hand UpperLeg LowerLeg Foot ToeBase, "
    "Thumb{n} Index{n} Middle{n} Ring{n} Little{n}, J_Bip_C_{}, J_Bip_{S}_{}",
    "biped": "Pelvis Spine{n} Neck Head, Clavicle UpperArm Forearm Hand Thigh Calf Foot Toe0, "
    "Finger0{m} Finger1{m} Finger2{m} Finger3{m} Finger4{m}, Bip01 {}, Bip01 {S} {}",
    "smplx": "pelvis spine{n} neck head, collar shoulder elbow wrist hip knee ankle foot, "
    "thumb{n} index{n} middle{n} ring{n} pinky{n}, {}, {side}_{}",
    "numbered": "Hip Back{n} Neck Head, Collar Arm1 Arm2 Hand Leg1 Leg2 Foot Toe, "
    "Thumb{n} Index{n} Mid{n} Ring{n} Pinky{n}, Hero_{}, Hero_{S}_{}",
}


@dataclass
class Figure:
    """A character to write. Its bones have keys such as "leftHand", "spine2" and "leftIndex0"."""

    style: str = "mixamo"  # or "anonymous"
    droop: float = 0  # degrees by which the arms hang below a T-pose
    elbow: float = 0  # degrees by which they bend
    spine: int = 3
    arm: float = 1  # as multiples of an adult's
    leg: float = 1
    hips: float = 1
    girth: float = 1
    fingers: bool = True
    legs: bool = True
    twists: str = ""  # "beside" the next bone, or "between" the two
    broken: bool = False  # whether the limbs hang from the root, as in an export of Rigify
    scale: tuple = (1, 1, 1)  # of the armature's node
    unit: float = 1  # of the bones within it
    turn: tuple = (0, 0, 0)  # Euler angles of that node, which the bones undo
    rolls: int | None = None  # the seed of every bone's axes; by default they are the world's
    matrices: bool = False
    posed: bool = False  # whether the nodes are left in another pose than the skin was bound in
    vrm: int | None = None

    def bones(self):
        """key: (parent, place)"""
        height, made = 0.1 + 0.82 * self.leg, {"root": (None, np.zeros(3))}

        def add(key, parent, step):
            made[key] = parent, made[parent][1] + step
            return key

        top = add("hips", "root", [0, height + 0.04, 0])
        for number in range(self.spine):
            top = add(f"spine{number}", top, [0, 0.34 / self.spine, 0.005 * (-1) ** number])
        add("head", add("neck", top, [0, 0.18, -0.01]), [0, 0.1, 0.01])
        for side, x in (("left", 1), ("right", -1)):
            upper = Rotation.from_euler("z", -x * self.droop, degrees=True)
            lower = upper * Rotation.from_euler("y", -x * self.elbow, degrees=True)
            last = add(f"{side}Shoulder", top, [0.03 * x, 0.12, 0])
            last = add(f"{side}UpperArm", last, [0.15 * x, 0, 0])
            for part, turn, length in (("LowerArm", upper, 0.29), ("Hand", lower, 0.26)):
                step = turn.apply([x * length * self.arm, 0, 0])
                twist = self.twists and add(f"{side}{part}Twist", last, step / 2)
                last = add(
                    side + part, *((twist, step / 2) if self.twists == "between" else (last, step))
                )
            for place, finger in enumerate(FINGERS if self.fingers else ()):
                start = [0.09 * x, 0, 0.05 - 0.022 * place] if place else [0.025 * x, -0.01, 0.025]
                last = add(f"{side}{finger}0", f"{side}Hand", lower.apply(start))
                for number in (1, 2):
                    step = [0.03 * x, 0, 0] if place else [0.022 * x, 0, 0.022]
                    last = add(f"{side}{finger}{number}", last, lower.apply(step))
            if self.legs:
                last = add(f"{side}UpperLeg", "hips", [0.09 * x * self.hips, -0.04, 0])
                last = add(f"{side}LowerLeg", last, [0, -0.42 * self.leg, 0.01])
                last = add(f"{side}Foot", last, [0, -0.4 * self.leg, -0.02])
                add(f"{side}Toes", last, [0, -0.08, 0.13])
        for key, (parent, place) in made.items():
            if self.broken and key.endswith(("Shoulder", "UpperArm", "UpperLeg")):
                parent = "root"
            if self.style == "biped" and self.spine > 1 and key.endswith(("Shoulder", "UpperLeg")):
                parent = "neck" if key.endswith("Shoulder") else "spine0"
            made[key] = parent, place
        return made

    def name(self, key):
        if self.style == "anonymous":
            return f"Bone.{int.from_bytes(key.encode()) % 99991:05}"
        side = next((side for side in ("left", "right") if key.startswith(side)), "")
        *lists, middle, paired = STYLES[self.style].split(", ")
        keys = ("hips", "spine", "neck", "head", *PARTS, *FINGERS)
        words = dict(zip(keys, " ".join(lists).split(), strict=True))
        part, number = key.removeprefix(side), 0
        if part[-1].isdigit():
            part, number = part[:-1], int(part[-1])
        if part.endswith("Twist"):
            word = words["UpperArm" if "Lower" in part else "LowerArm"] + "_twist"
        else:
            word = words.get(part, part).format(n=number + 1, m=number)
        sides = {"side": side, "Side": side.title(), "s": side[:1], "S": side[:1].upper()}
        return (paired if side else middle).format(word, **sides)

    @property
    def radii(self):
        """Half the width and half the depth of the trunk, which is an elliptic cylinder."""
        return np.array([0.14, 0.1]) * self.girth

    def gltf(self):
        """The JSON and the buffer."""
        bones, blob = self.bones(), bytearray()
        keys, rng = list(bones), np.random.default_rng(self.rolls)
        tree = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": []}

        def store(rows, kind, **more):
            rows = np.asarray(rows, "<f4" if np.asarray(rows).dtype.kind == "f" else "<u2")
            view = {"buffer": 0, "byteOffset": len(blob), "byteLength": rows.nbytes}
            blob.extend(rows.tobytes() + bytes(-rows.nbytes % 4))
            layout = {"bufferView": len(tree["bufferViews"]), "count": len(rows), "type": kind}
            tree["bufferViews"].append(view)
            tree["accessors"].append(
                layout | more | {"componentType": 5126 if rows.dtype.kind == "f" else 5123}
            )
            return len(tree["accessors"]) - 1

        def node(name, place, turn, scale=(1, 1, 1)):
            if self.matrices:
                return {"name": name, "matrix": transform(place, turn, scale).T.ravel().tolist()}
            parts = {"translation": place, "rotation": turn.as_quat(), "scale": scale}
            return {"name": name} | {k: np.asarray(v, float).tolist() for k, v in parts.items()}

        facing = Rotation.from_euler("y", 180 * (self.vrm == 0), degrees=True)
        turn = Rotation.from_euler("xyz", self.turn, degrees=True)
        axes = {None: turn} | {
            key: Rotation.identity() if self.rolls is None else Rotation.random(random_state=rng)
            for key in keys
        }
        nodes = []
        for key, (parent, place) in bones.items():
            step = facing.apply(place - (bones[parent][1] if parent else 0)) / self.unit
            local = axes[parent].inv() * axes[key]
            if self.posed and key in ("hips", "spine0", "head", "leftUpperArm", "rightFoot"):
                local = local * Rotation.from_rotvec([0.2, 0.25, -0.15])
            nodes.append(node(self.name(key), axes[parent].inv().apply(step), local))
            if parent:
                nodes[keys.index(parent)].setdefault("children", []).append(keys.index(key))
        nodes.append(node("Armature", [0, 0, 0], turn, [self.unit] * 3) | {"children": [0]})
        nodes.append(
            node("Scale", [0, 0, 0], Rotation.identity(), self.scale) | {"children": [len(keys)]}
        )
        if self.matrices and self.scale == (1, 1, 1):
            nodes[-1].pop("matrix")
        nodes.append({"name": "Body", "mesh": 0, "skin": 0})

        # A ring of vertices at each joint of the trunk, and one below the hips.
        rings = ["hips", "hips", *(f"spine{n}" for n in range(self.spine)), "neck"]
        angles = np.arange(24) * np.pi / 12
        ring = np.stack(
            [self.radii[0] * np.cos(angles), 0 * angles, self.radii[1] * np.sin(angles)], 1
        )
        centres = np.array([[0, bones[key][1][1], 0] for key in rings])
        centres[0, 1] -= 0.25
        places = facing.apply((centres[:, None] + ring).reshape(-1, 3)).astype("f4")
        rings[-1] = rings[-2]
        corners = [
            (r * 24 + k, r * 24 + (k + 1) % 24) for r in range(len(rings) - 1) for k in range(24)
        ]
        indices = [[a, a + 24, b, b, a + 24, b + 24] for a, b in corners]
        bounds = {"min": places.min(0).tolist(), "max": places.max(0).tolist()}
        attributes = {
            "POSITION": store(places, "VEC3", **bounds),
            "JOINTS_0": store(
                np.repeat([[keys.index(key), 0, 0, 0] for key in rings], 24, 0), "VEC4"
            ),
            "WEIGHTS_0": store([[1.0, 0, 0, 0]] * len(places), "VEC4"),
        }
        part = {"attributes": attributes, "indices": store(np.ravel(indices), "SCALAR")}
        binds = [transform(facing.apply(bones[key][1]), axes[key], [self.unit] * 3) for key in keys]
        inverses = np.linalg.inv(binds).mT.reshape(-1, 16)
        inverses[:, 3::4] = [0, 0, 0, 1]
        skin = {"joints": list(range(len(keys))), "inverseBindMatrices": store(inverses, "MAT4")}
        tree |= {"nodes": nodes, "meshes": [{"primitives": [part]}], "skins": [skin], "scene": 0}
        tree |= {
            "scenes": [{"nodes": [len(keys) + 1, len(keys) + 2]}],
            "buffers": [{"byteLength": len(blob)}],
        }
        if self.vrm is not None:
            tree |= self._vrm_extension(keys)
        return tree, bytes(blob)

    def _vrm_extension(self, keys):
        names = {"spine0": "spine", "spine1": "chest", "spine2": "upperChest"}
        for key in keys:
            if any(finger in key for finger in FINGERS):
                first = (
                    ["Metacarpal", "Proximal"]
                    if "Thumb" in key and self.vrm
                    else ["Proximal", "Intermediate"]
                )
                names[key] = key[:-1] + [*first, "Distal"][int(key[-1])]
        mapped = {
            names.get(key, key): node
            for node, key in enumerate(keys)
            if node and "Twist" not in key
        }
        if self.vrm:
            humanoid = {"humanBones": {bone: {"node": node} for bone, node in mapped.items()}}
            meta = {
                "name": "Made up",
                "authors": ["kinesica"],
                "licenseUrl": "https://vrm.dev/licenses/1.0/",
            }
            name, extension = "VRMC_vrm", {"specVersion": "1.0", "humanoid": humanoid, "meta": meta}
        else:
            humanoid = {"humanBones": [{"bone": bone, "node": n} for bone, n in mapped.items()]}
            name, extension = "VRM", {"humanoid": humanoid, "meta": {"title": "Made up"}}
        return {"extensionsUsed": [name], "extensions": {name: extension}}

    def write(self, path):
        return Glb(*self.gltf()).write(path)

    def directions(self, places):
        """The unit vectors (8 or 4, frames, 3) of the limbs, from the places of nodes by name."""
        sides = ("left", "right")[:: 1 if np.prod(self.scale) > 0 else -1]
        steps = [
            np.subtract(places[self.name(side + end)], places[self.name(side + start)])
            for start, end in LIMBS[: 4 if self.legs else 2]
            for side in sides
        ]
        return unit(np.array(steps)) * ([-1, 1, -1] if self.vrm == 0 else 1)


@dataclass
class Glb:
    tree: dict
    blob: bytes

    @classmethod
    def read(cls, path):
        data = Path(path).read_bytes()
        assert struct.unpack("<4sII", data[:12]) == (b"glTF", 2, len(data))
        end = 20 + int.from_bytes(data[12:16], "little")
        return cls(json.loads(data[20:end]), data[end + 8 :])

    def write(self, path):
        text = json.dumps(self.tree).encode()
        text, blob = text + b" " * (-len(text) % 4), self.blob + bytes(-len(self.blob) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(blob), b"BIN") + blob
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
        return path

    def index(self, name):
        return [node["name"] for node in self.tree["nodes"]].index(name)

    def hang(self, parent, *links):
        """Add a chain of (name, step) as the first child of `parent`, outside the skin."""
        nodes, above = self.tree["nodes"], self.index(parent)
        for name, step in links:
            nodes[above]["children"] = [len(nodes), *nodes[above].get("children", [])]
            above = len(nodes)
            nodes.append({"name": name, "translation": np.asarray(step, float).tolist()})

    def floats(self, index):
        accessor = self.tree["accessors"][index]
        view = self.tree["bufferViews"][accessor["bufferView"]]
        assert (accessor["componentType"], view["buffer"]) == (5126, 0)
        values = np.frombuffer(self.blob, "<f4", view["byteLength"] // 4, view["byteOffset"])
        return values.reshape(accessor["count"], -1).astype(float)

    def play(self):
        """The world matrices (frames, 4, 4) of each node, by name, at the last animation's keys."""
        animation, nodes, world = self.tree["animations"][-1], self.tree["nodes"], {}
        keys = {}
        for channel in animation["channels"]:
            sampler = animation["samplers"][channel["sampler"]]
            keys[channel["target"]["node"], channel["target"]["path"]] = self.floats(
                sampler["output"]
            )

        def visit(index, above):
            node, defaults = (
                nodes[index],
                {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]},
            )
            place, turn, scale = (keys.get((index, k), node.get(k, v)) for k, v in defaults.items())
            local = transform(place, Rotation.from_quat(turn), scale)
            if "matrix" in node:
                local = np.reshape(node["matrix"], (4, 4)).T
            world[node["name"]] = above @ local
            for child in node.get("children", []):
                visit(child, world[node["name"]])

        frames = len(next(iter(keys.values())))
        for top in self.tree["scenes"][0]["nodes"]:
            visit(top, np.tile(np.eye(4), (frames, 1, 1)))
        return world

    def places(self):
        return {name: matrices[:, :3, 3] for name, matrices in self.play().items()}


def transform(place, turn, scale):
    linear, place = turn.as_matrix() * scale, np.asarray(place, float)
    matrix = np.zeros((*np.broadcast_shapes(linear.shape[:-2], place.shape[:-1]), 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = linear, place, 1
    return matrix


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@dataclass
class Line:
    """What the shipped speaker does for some speech. Its joints have Mixamo's names."""

    motion: object
    body: object

    def places(self, name):
        return self.motion.positions()[:, self.motion.skeleton.index(name)].double().numpy()

    def errors(self, directions, frames=slice(None)):
        """The degrees (limbs, frames) between `directions` and this line's limbs."""
        ends = [("Arm", "ForeArm"), ("ForeArm", "Hand"), ("UpLeg", "Leg"), ("Leg", "Foot")]
        places, index = self.motion.positions().double().numpy()[frames], self.motion.skeleton.index
        steps = [
            places[:, index(s + b)] - places[:, index(s + a)]
            for a, b in ends
            for s in ("Left", "Right")
        ]
        cosines = (unit(np.array(steps))[: len(directions)] * directions).sum(-1)
        return np.degrees(np.arccos(cosines.clip(-1, 1)))


@pytest.fixture(scope="session")
def figure():
    return Figure


@pytest.fixture(scope="session")
def glb():
    return Glb


@pytest.fixture(scope="session")
def line():
    speaker = kinesica.load("speaker")
    return Line(speaker.animate(TESTS / "stored/0.1.0/speech.flac", seed=1)[:360:6], speaker.body)


@pytest.fixture(scope="session")
def oracles():
    """Runs jobs, as `tests/oracles/play.js` describes them."""
    if not (shutil.which("node") and (TESTS / "oracles/node_modules").is_dir()):
        pytest.skip("the oracles are not installed: scripts/test.sh does that, if there is npm")

    def run(jobs):
        command, text = ["node", TESTS / "oracles/play.js"], json.dumps(jobs, default=str)
        return json.loads(subprocess.check_output(command, input=text, text=True))

    return run
