"""The bones among a glTF file's nodes, as a `Skeleton` whose zero pose is the file's rest pose.

The skeleton has the scene's own axes and units at every joint, so the scales, mirrors and bone
rolls that exporters leave on nodes matter only here.
"""

from collections import Counter
from collections.abc import Collection

import numpy as np
import roma
import torch
from torch import Tensor
from torch.nn.functional import normalize

from kinesica.base.errors import InputError
from kinesica.gesture.data.gltf import Gltf, Json
from kinesica.gesture.data.rotations import mapped, sandwich, swing
from kinesica.gesture.data.skeleton import HUMANOID, Skeleton, SkeletonJoint, forward_kinematics
from kinesica.gesture.data.tree import Tree

_APART = 0.25  # of a figure's size: a skeleton that stands further away is another's
_EVEN = 1.01  # the most by which the axes of an even scale differ
_VRM0_THUMB = {"ThumbProximal": "ThumbMetacarpal", "ThumbIntermediate": "ThumbProximal"}


class Nodes(Tree):
    """Every node of `gltf`, at rest. Arrays have a last row for the scene, which is parent -1."""

    def __init__(self, gltf: Gltf) -> None:
        nodes = gltf.all("nodes")
        self.names = _unique_names(nodes)
        self.children = [node.get("children", []) for node in nodes]
        parents = np.full(len(nodes), -1)
        for index, children in enumerate(self.children):
            parents[children] = index
        self.parents: list[int] = parents.tolist()
        below = [child for children in self.children for child in children]
        if len(set(below)) < len(below) or min(below, default=0) < 0:
            raise ValueError("a node has two parents")
        self.order = [
            n for root in np.flatnonzero(parents < 0).tolist() for n in self.subtree(root)
        ]
        if len(self.order) < len(nodes):
            raise ValueError("a node is its own ancestor")
        parts = zip(*map(_transform, [*nodes, {}]), strict=True)
        self.translations, self.rotations, self.scales = map(np.array, parts)

    def world(self) -> np.ndarray:
        """The matrices (nodes + 1, 4, 4) from each node's space to the scene's."""
        matrices = np.tile(np.eye(4), (len(self.scales), 1, 1))
        turns = roma.unitquat_to_rotmat(torch.from_numpy(self.rotations)).numpy()
        matrices[:, :3, :3], matrices[:, :3, 3] = turns * self.scales[:, None], self.translations
        for node in self.order:
            matrices[node] = matrices[self.parents[node]] @ matrices[node]
        if not np.isfinite(matrices).all():
            raise ValueError("a node's transform is not finite")
        return matrices


class Armature:
    """The bones of one figure in `gltf`. Joint j of `skeleton` is node `bones[j]`.

    Args:
        gltf: The file.
        nodes: Its nodes, if they are at hand.
        named: Names of nodes that are bones, whether or not a skin uses them.
        animated: Nodes that are moved. Of several figures, they or the `named` choose one.
    """

    def __init__(
        self,
        gltf: Gltf,
        nodes: Nodes | None = None,
        named: Collection[str] = (),
        animated: Collection[int] = (),
    ) -> None:
        self.nodes = nodes = nodes or Nodes(gltf)
        self.world = nodes.world()
        humanoid, places = vrm_bones(gltf), self.world[:, :3, 3]
        known = {*humanoid.values(), *(n for n in nodes.order if nodes.names[n] in named)}
        skinned = _one_figure(gltf, nodes, places, known.union(animated))
        self.bones = _find_bones(gltf, nodes, known | skinned)
        row = {node: joint for joint, node in enumerate(self.bones)}
        joints: list[SkeletonJoint] = []
        for node in self.bones:
            parent = nodes.parents[node] if joints else -1
            offset = tuple((places[node] - places[parent]).tolist())
            name = nodes.names[node]
            joints.append(SkeletonJoint(name, row.get(parent, -1), offset, slides=not joints))
        pairs = [[bone, nodes.names[node]] for bone, node in humanoid.items() if node in row]
        self.skeleton = Skeleton(tuple(joints), {HUMANOID: pairs} if pairs else {})

        above = torch.from_numpy(self.world[nodes.parents, :3, :3])
        self._stretches, self._shrinks = above, torch.linalg.pinv(above)
        # A mirror conjugates a rotation as its negative does, which is a rotation itself.
        proper = above * torch.where(above.det() < 0, -1, 1)[:, None, None]
        self._axes = roma.rotmat_to_unitquat(roma.special_procrustes(proper))
        sizes = torch.linalg.svdvals(above[self.bones])
        self._is_stretched = bool((sizes[:, 0] > _EVEN * sizes[:, 2]).any())
        self._rests = torch.from_numpy(nodes.rotations)

    def from_nodes(
        self, nodes: list[int], rotations: Tensor, translations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The rotations (frames, nodes, 4) and translations of `nodes`, in the skeleton's axes.

        `nodes` are those above the skeleton, and then its bones.
        """
        axes = self._axes[nodes]
        after = roma.quat_conjugation(roma.quat_product(axes, self._rests[nodes]))
        turned = mapped(sandwich(axes, after), rotations)
        if not self._is_stretched:
            return turned, mapped(self._stretches[nodes], translations)
        # A bone that turns under an uneven scale changes its length, so it has to slide.
        parents = [-1, *(nodes.index(self.nodes.parents[node]) for node in nodes[1:])]
        scales = rotations.new_tensor(self.nodes.scales[nodes])[:, None]
        matrices = roma.unitquat_to_rotmat(rotations) * scales
        places = forward_kinematics(parents, matrices, translations)[0]
        turns = forward_kinematics(parents, roma.unitquat_to_rotmat(turned), translations)[1]
        steps = ((places - places[:, parents])[..., None, :] @ turns[:, parents])[..., 0, :]
        return turned, torch.cat([places[:, :1], steps[:, 1:]], 1)

    def to_nodes(
        self, rotations: Tensor, translations: Tensor, turning: list[bool]
    ) -> tuple[Tensor, Tensor]:
        """The inverse of `from_nodes`, for some frames of a motion of the whole skeleton.

        `turning` says which joints leave the rest pose anywhere in that motion.
        """
        axes, above = self._axes[self.bones], self.nodes.parents[self.bones[0]]
        after = roma.quat_product(axes, self._rests[self.bones])
        translations = translations.clone()
        translations[:, 0] -= translations.new_tensor(self.world[above, :3, 3])
        turned = mapped(sandwich(roma.quat_conjugation(axes), after), rotations)
        if self._is_stretched:
            self._aim(turned, rotations, turning)
        return turned, mapped(self._shrinks[self.bones], translations)

    def _aim(self, turned: Tensor, rotations: Tensor, turning: list[bool]) -> None:
        """Swing the nodes of `turned` to point as in `rotations`, despite an uneven scale."""
        skeleton, nodes = self.skeleton, self.nodes
        offsets, matrices = skeleton.offsets, roma.unitquat_to_rotmat(rotations)
        wanted = forward_kinematics(skeleton.parents, matrices, offsets)[1]
        spaces = {-1: self._stretches[self.bones[0]].to(turned)}
        for joint, node in enumerate(self.bones):
            above, scale = spaces[skeleton.parents[joint]], turned.new_tensor(nodes.scales[node])
            turn, children = roma.unitquat_to_rotmat(turned[:, joint]), skeleton.children[joint]
            if children and turning[joint]:
                child = max(children, key=lambda c: (len(skeleton.subtree(c)), offsets[c].norm()))
                now = turn @ (scale * turned.new_tensor(nodes.translations[self.bones[child]]))
                goal = torch.linalg.pinv(above) @ wanted[:, joint] @ offsets[child]
                turn = swing(normalize(now), normalize(goal)) @ turn
                turned[:, joint] = roma.rotmat_to_unitquat(turn)
            spaces[joint] = above @ turn * scale


def vrm_bones(gltf: Gltf) -> dict[str, int]:
    """The node of each bone in the file's own humanoid map, if it has one, in VRM 1's names."""
    extensions = gltf.tree.get("extensions", {})
    for name in ("VRMC_vrm", "VRMC_vrm_animation"):
        if bones := extensions.get(name, {}).get("humanoid", {}).get("humanBones"):
            return {bone: entry["node"] for bone, entry in bones.items() if entry}
    nodes = {}
    for entry in extensions.get("VRM", {}).get("humanoid", {}).get("humanBones", []):
        part = entry["bone"].removeprefix("left").removeprefix("right")
        if entry.get("node", -1) >= 0:
            nodes[entry["bone"].replace(part, _VRM0_THUMB.get(part, part))] = entry["node"]
    return nodes


def _one_figure(gltf: Gltf, nodes: Nodes, places: np.ndarray, wanted: set[int]) -> set[int]:
    """The joints in the skins of the figure that has the `wanted` nodes, or else of the largest."""
    skins = [skin["joints"] for skin in gltf.all("skins")]
    if not skins:
        return set()
    main = max(skins, key=lambda joints: (len(wanted.intersection(joints)), len(joints)))
    forks = list(map(nodes.fork, skins))
    top = next((node for node in nodes.lineage(main[0]) if node in forks), -1)
    centre, size = places[main].mean(axis=0), np.ptp(places[main], axis=0).max()

    def belongs(joints: list[int]) -> bool:
        """Clothes may have an armature of their own, which stands where the body's does."""
        aside = np.linalg.norm((places[joints].mean(axis=0) - centre)[::2])
        return top in nodes.lineage(joints[0]) or bool(aside <= _APART * size)

    return {joint for joints in filter(belongs, skins) for joint in joints}


def _find_bones(gltf: Gltf, nodes: Nodes, bones: set[int]) -> list[int]:
    """`bones`, what links them, and the bare nodes below them."""
    items = gltf.all("nodes")
    # Without a skin, a figure is made of rigid parts, or is only an animation.
    bones = bones or {node for node in nodes.order if not nodes.children[node]}
    if not bones:
        raise InputError("it holds no skeleton: export it with its armature.")
    lines = [nodes.lineage(bone) for bone in sorted(bones)]
    top = Counter(line[0] for line in lines).most_common(1)[0][0]
    ends = [line[-1] for line in lines if line[0] == top]
    fork = nodes.fork(ends)
    linked = {node for end in ends for node in nodes.path(fork, end)}
    for node in nodes.subtree(top):
        if nodes.parents[node] in bones and not items[node].keys() & {"mesh", "camera"}:
            bones.add(node)
    return [node for node in nodes.subtree(top) if node in linked or node in bones]


def _unique_names(nodes: list[Json]) -> list[str]:
    names: dict[str, None] = {}
    for index, node in enumerate(nodes):
        name = " ".join(str(node.get("name") or "").split()) or f"node_{index}"
        while name in names:
            name += f"_{index}"
        names[name] = None
    return list(names)


def _transform(node: Json) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A node's translation, rotation and scale."""
    if "matrix" in node:
        matrix = np.array(node["matrix"], float).reshape(4, 4).T
        scale = np.linalg.norm(matrix[:3, :3], axis=0)
        scale[0] *= np.copysign(1, np.linalg.det(matrix[:3, :3]))
        turn = torch.from_numpy(matrix[:3, :3] / np.where(scale, scale, 1))
        return matrix[:3, 3], roma.rotmat_to_unitquat(turn).numpy(), scale
    translation, rotation, scale = (
        np.array(node.get(key, default), float).reshape(len(default))
        for key, default in (
            ("translation", [0] * 3),
            ("rotation", [0, 0, 0, 1]),
            ("scale", [1] * 3),
        )
    )
    if not 0 < np.linalg.norm(rotation) < np.inf:
        raise ValueError("a node's rotation is no rotation")
    return translation, rotation / np.linalg.norm(rotation), scale
