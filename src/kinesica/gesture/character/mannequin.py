"""Our own mannequin as a skinned glTF character, for whoever has none."""

from dataclasses import replace

import numpy as np
import pygltflib
from PIL import ImageColor

from kinesica.gesture.character.bones import both
from kinesica.gesture.character.character import Character
from kinesica.gesture.character.humanoid import find_humanoid
from kinesica.gesture.character.source import zero_pose
from kinesica.gesture.data.body import Body, find_body
from kinesica.gesture.data.gltf import Gltf, Json
from kinesica.gesture.data.gltf_animation import skeleton_gltf
from kinesica.gesture.data.skeleton import Skeleton
from kinesica.gesture.model.speaker.skeleton import speaker_skeleton
from kinesica.gesture.render.mannequin import Mannequin
from kinesica.gesture.render.mesh import Mesh
from kinesica.gesture.render.shapes import MATERIALS, Material

# What is fitted: the distance between the middles of two sets of bones, and the joints whose
# offsets stretch to match it.
_MEASURES = [
    (["leftUpperArm"], ["leftLowerArm"], ["ForeArm"]),
    (["leftLowerArm"], ["leftHand"], ["Hand"]),
    (["leftUpperLeg"], ["leftLowerLeg"], ["Leg"]),
    (["leftLowerLeg"], ["leftFoot"], ["Foot"]),
    (["leftUpperArm"], ["rightUpperArm"], ["Arm"]),
    (both("UpperLeg"), both("UpperArm"), ["Spine", "Spine1", "Spine2"]),
]
_STRETCH = (0.75, 1.35)  # the least and the most that still looks like a person
_ROUGHNESS = 0.75


def mannequin_character(body: Body | None = None) -> Character:
    """The player's mannequin, in metres and in a T-pose, with 52 joints under Mixamo's names.

    Args:
        body: A generator's `body`, to give the mannequin that speaker's proportions.
    """
    ours = find_body([zero_pose(speaker_skeleton())])
    stretches = _stretches(ours, body) if body else {}
    skeleton = _resized(ours.skeleton, ours.scale, stretches)
    mannequin = Mannequin(find_body([zero_pose(skeleton)]))
    metres = 1 / mannequin.body.scale
    hips = np.array([0, -mannequin.mesh.places[:, 1].min(), 0])
    mesh = replace(mannequin.mesh, places=metres * (mannequin.mesh.places + hips))

    gltf = skeleton_gltf(skeleton)
    gltf.all("nodes")[0]["translation"] = (metres * hips).tolist()
    inverse_binds = np.tile(np.eye(4, dtype=np.float32), (len(skeleton), 1, 1))
    inverse_binds[:, 3, :3] = -metres * (mannequin.places + hips)  # glTF stores columns
    skin = {
        "joints": list(range(len(skeleton))),
        "skeleton": 0,
        "inverseBindMatrices": gltf.add_values(inverse_binds.reshape(-1, 16)),
    }
    primitives = [_primitive(gltf, mesh, material) for material in range(len(MATERIALS))]
    node = {
        "name": "Mannequin",
        "mesh": gltf.add("meshes", {"name": "Mannequin", "primitives": primitives}),
        "skin": gltf.add("skins", skin),
    }
    gltf.all("scenes")[0]["nodes"].append(gltf.add("nodes", node))
    return Character(gltf)


def _stretches(ours: Body, theirs: Body) -> dict[str, float]:
    """The factor for each of our joints' offsets, by its name without a side."""

    def lengths(body: Body) -> list[float]:
        places, humanoid = body.mean_pose.positions()[0], find_humanoid(body.mean_pose)
        middles = [
            [places[[humanoid[b] for b in bones]].mean(0) for bones in ends]
            if all(bone in humanoid for bones in ends for bone in bones)
            else None
            for *ends, _ in _MEASURES
        ]
        return [body.scale * float((ends[0] - ends[1]).norm()) if ends else 0 for ends in middles]

    return {
        name: float(np.clip(wanted / drawn, *_STRETCH))
        for (*_, names), drawn, wanted in zip(
            _MEASURES, lengths(ours), lengths(theirs), strict=True
        )
        for name in names
        if wanted
    }


def _resized(skeleton: Skeleton, scale: float, stretches: dict[str, float]) -> Skeleton:
    joints = []
    for joint in skeleton.joints:
        stretch = stretches.get(joint.name.removeprefix("Left").removeprefix("Right"), 1)
        offset = tuple(scale * stretch * value for value in joint.offset)
        tip = joint.tip and tuple(scale * value for value in joint.tip)
        joints.append(replace(joint, offset=offset, tip=tip))
    return Skeleton(tuple(joints))


def _primitive(gltf: Gltf, mesh: Mesh, material: int) -> Json:
    """Add the part of `mesh` that has one material."""
    triangles = mesh.triangles[mesh.materials[mesh.triangles[:, 0]] == material]
    used, indices = np.unique(triangles, return_inverse=True)
    joints, weights = np.zeros((len(used), 4), np.uint16), np.zeros((len(used), 4), np.float32)
    first, second = mesh.joints[used].T
    weights[:, 1] = mesh.shares[used].round(3) * (first != second)  # no joint may be named twice
    weights[:, 0] = 1 - weights[:, 1]
    joints[:, :2] = mesh.joints[used] * (weights[:, :2] > 0)
    columns = {
        "POSITION": mesh.places[used].astype(np.float32),
        "NORMAL": mesh.normals[used].astype(np.float32),
        "JOINTS_0": joints,
        "WEIGHTS_0": weights,
    }
    return {
        "attributes": {
            name: gltf.add_values(rows, bounds=name == "POSITION", target=pygltflib.ARRAY_BUFFER)
            for name, rows in columns.items()
        },
        "indices": gltf.add_values(
            indices.reshape(-1, 1).astype(np.uint16), target=pygltflib.ELEMENT_ARRAY_BUFFER
        ),
        "material": gltf.add("materials", _material(MATERIALS[material])),
    }


def _material(material: Material) -> Json:
    srgb = np.array(ImageColor.getrgb(material.colour)) / 255
    linear = ((srgb + 0.055) / 1.055) ** 2.4
    return {
        "name": material.name,
        "pbrMetallicRoughness": {
            "baseColorFactor": [*linear.round(4).tolist(), 1],
            "metallicFactor": 0,
            "roughnessFactor": _ROUGHNESS,
        },
    }
