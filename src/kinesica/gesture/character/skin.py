"""What a character's meshes say about it: where its surface is, and the pose it was bound in."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
import pygltflib
import roma
import torch
from torch import Tensor

from kinesica.gesture.character.bones import Humanoid, both
from kinesica.gesture.data.anatomy import unit
from kinesica.gesture.data.gltf import Gltf, Json
from kinesica.gesture.data.gltf_armature import Armature
from kinesica.gesture.data.motion import Motion

SAMPLES = 10_000  # points on the surface
UPRIGHT = 0.9  # the least cosine between a standing trunk and the vertical


class Surface(NamedTuple):
    """Points (n, 3), spread evenly, from the `joints` (n,) that move them most, at rest."""

    points: Tensor
    joints: Tensor


def read_surface(gltf: Gltf, armature: Armature) -> Surface | None:
    """The surface of the meshes that follow `armature`, or None if any is compressed."""
    rows = np.full(len(armature.world), -1)  # the joint that each node moves with
    rows[armature.bones] = range(len(armature.bones))
    for node in armature.nodes.order:
        if rows[node] < 0:
            rows[node] = rows[armature.nodes.parents[node]]
    corners, carriers = [], []
    for node, item in enumerate(gltf.all("nodes")):
        for part in gltf.all("meshes")[item["mesh"]]["primitives"] if "mesh" in item else []:
            if not all(map(gltf.is_plain, part["attributes"].values())):
                return None
            if part.get("mode", pygltflib.TRIANGLES) == pygltflib.TRIANGLES:
                places, nodes = _vertices(gltf, armature.world, node, part["attributes"])
                indices = gltf.values(part["indices"]) if "indices" in part else range(len(places))
                triangles = np.reshape(indices, -1)[: len(indices) // 3 * 3].reshape(-1, 3)
                corners.append(places[triangles])
                carriers.append(rows[nodes][triangles])
    if not corners:
        return None
    faces, joints = np.concatenate(corners), np.concatenate(carriers)
    areas = np.linalg.norm(np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0]), axis=1)
    areas = np.where((joints >= 0).all(axis=1) & np.isfinite(areas), areas, 0)
    if not areas.any():
        return None
    rng = np.random.default_rng(0)
    chosen = rng.choice(len(areas), SAMPLES, p=areas / areas.sum())
    weights = rng.dirichlet(np.ones(3), SAMPLES)
    joints = joints[chosen, weights.argmax(axis=1)]
    points = (weights[:, None] @ faces[chosen])[:, 0]
    points -= armature.world[armature.bones, :3, 3][joints]
    return Surface(torch.from_numpy(points).float(), torch.from_numpy(joints))


def read_skinned(gltf: Gltf, armature: Armature) -> set[int]:
    """The joints that move some vertex. For a compressed mesh, those that its skin lists."""
    nodes = set()
    for item in gltf.all("nodes"):
        if "mesh" in item and "skin" in item:
            listed = np.array(gltf.all("skins")[item["skin"]]["joints"])
            for part in gltf.all("meshes")[item["mesh"]]["primitives"]:
                slots, weights = (part["attributes"].get(key) for key in ("JOINTS_0", "WEIGHTS_0"))
                if slots is not None and gltf.is_plain(slots) and gltf.is_plain(weights):
                    nodes |= set(listed[np.unique(gltf.values(slots)[gltf.values(weights) > 0])])
                else:
                    nodes |= set(listed)
    return {joint for joint, node in enumerate(armature.bones) if node in nodes}


def bind_pose(gltf: Gltf, armature: Armature, humanoid: Humanoid) -> Motion | None:
    """The pose in which the largest skin was bound, standing where the character does.

    An exporter may leave the nodes in any frame of an animation, but a mesh is modelled at ease.
    """
    hips, world, skeleton = armature.bones[humanoid["hips"]], armature.world, armature.skeleton
    skins = [s for s in gltf.all("skins") if hips in s["joints"] and "inverseBindMatrices" in s]
    skin = max(skins, key=lambda skin: len(skin["joints"]), default=None)
    if not (skin and gltf.is_plain(skin["inverseBindMatrices"])):
        return None
    inverses = dict(zip(skin["joints"], _inverse_binds(gltf, skin), strict=False))
    by_hips = world[hips] @ inverses[hips]
    if not abs(np.linalg.det(by_hips)) > 0:
        return None
    into_mesh: list[np.ndarray] = []  # for each joint, from the scene at rest to the mesh's space
    for bone, parent in zip(armature.bones, skeleton.parents, strict=True):
        if bone in inverses:
            into_mesh.append(np.linalg.pinv(world[bone] @ inverses[bone]))
        else:
            into_mesh.append(into_mesh[parent] if into_mesh else np.linalg.inv(by_hips))
    rests, parents = world[armature.bones, :, 3], list(skeleton.parents)
    bound = np.einsum("jab,jb->ja", into_mesh, rests)
    trunk = bound[[humanoid[bone] for bone in both("UpperArm")]].mean(0) - bound[humanoid["hips"]]

    # The file does not say whose space the mesh's is: the scene's, its node's or an armature's.
    holders = [node for node, item in enumerate(gltf.all("nodes")) if "skin" in item]
    above = armature.nodes.lineage(hips)[:-1]
    spaces = [world[node] @ inverses.get(node, np.eye(4)) for node in (-1, *above, *holders)]
    fitting = [
        space
        for space in spaces
        if np.isclose(np.linalg.det(space) / np.linalg.det(by_hips), 1, atol=0.1)
        and unit((space @ trunk)[:3])[1] > UPRIGHT
    ]
    if fitting:
        placing = min(fitting, key=lambda space: np.abs(bound @ space.T - rests).sum())
    else:
        placing = _squared(by_hips)
        placing[:, 3] += rests[humanoid["hips"]] - placing @ bound[humanoid["hips"]]
        placing[1, 3] += rests[:, 1].min() - (bound @ placing[1]).min()
    moves, places = placing @ into_mesh, torch.from_numpy(bound @ placing[:3].T)
    turns = roma.special_procrustes(torch.from_numpy(moves[:, :3, :3]))
    rotations = turns[parents].mT @ turns
    translations = ((places - places[parents])[:, None] @ turns[parents])[:, 0]
    rotations[0], translations[0] = turns[0], places[0]
    rotations = roma.rotmat_to_unitquat(rotations)
    return Motion(skeleton, rotations[None].float(), translations[None].float(), 30)


def _squared(matrix: np.ndarray) -> np.ndarray:
    """`matrix` (4, 4), turned so that its axes lie along the nearest of the scene's."""
    turn, squaring = matrix[:3, :3] / np.linalg.norm(matrix[:3, :3], axis=0), np.eye(4)
    order = max(map(list, permutations(range(3))), key=lambda o: np.abs(turn[o, range(3)]).sum())
    squaring[:3, :3] = np.eye(3)[:, order] * np.sign(turn[order, range(3)]) @ turn.T
    return squaring @ matrix


def _vertices(
    gltf: Gltf, world: np.ndarray, node: int, attributes: Json
) -> tuple[np.ndarray, np.ndarray]:
    """The places (n, 3) at rest of a mesh's vertices on `node`, and the node that moves each."""
    places, item = gltf.values(attributes["POSITION"]), gltf.all("nodes")[node]
    if "skin" in item and "JOINTS_0" in attributes:
        skin = gltf.all("skins")[item["skin"]]
        strongest = gltf.values(attributes["WEIGHTS_0"]).argmax(axis=1)
        slots = gltf.values(attributes["JOINTS_0"])[np.arange(len(places)), strongest].astype(int)
        nodes = np.array(skin["joints"])
        matrices = world[nodes] @ _inverse_binds(gltf, skin)[: len(nodes)]
    else:
        slots, nodes, matrices = np.zeros(len(places), int), np.array([node]), world[[node]]
    places = np.einsum("nab,nb->na", matrices[slots, :3, :3], places) + matrices[slots, :3, 3]
    return places, nodes[slots]


def _inverse_binds(gltf: Gltf, skin: Json) -> np.ndarray:
    if "inverseBindMatrices" not in skin:
        return np.tile(np.eye(4), (len(skin["joints"]), 1, 1))
    return gltf.values(skin["inverseBindMatrices"]).reshape(-1, 4, 4).mT.astype(float)
