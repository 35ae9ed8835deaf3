"""A rigged character: reading it, giving it motion, and saving the two together."""

import logging
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import torch

from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import PathLike, atomic_write, require_file
from kinesica.gesture.character.hands import Hands
from kinesica.gesture.character.humanoid import find_humanoid
from kinesica.gesture.character.joints import Joints
from kinesica.gesture.character.retarget import Retargeter
from kinesica.gesture.character.skin import read_skinned, read_surface
from kinesica.gesture.character.source import zero_pose
from kinesica.gesture.character.stance import require_upright, rig_at_ease
from kinesica.gesture.character.vrma import EXTENSION, Normalizer, vrma_gltf
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.gltf import Gltf, refusing_damage
from kinesica.gesture.data.gltf_animation import add_animation
from kinesica.gesture.data.gltf_armature import Armature, vrm_bones
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.skeleton import Skeleton

SUFFIXES = (".glb", ".gltf", ".vrm", ".vrma", ".bvh", ".npz")  # of the files that `save` writes
_ONE_MOTION = (".bvh", ".npz")

log = logging.getLogger(__name__)


class Character:
    """A humanoid in a glTF or VRM file. `read_character` makes one from a path.

    Args:
        gltf: The file.
        bones: The names of the joints that are not found unaided, by VRM's bone names.

    Attributes:
        skeleton: Its joints, in the file's units and axes. The zero pose is the file's rest pose.
        humanoid: The index in `skeleton` of each humanoid bone, by VRM 1's names.
    """

    def __init__(self, gltf: Gltf, bones: Mapping[str, str] | None = None) -> None:
        self._gltf = gltf
        named = list(map(str, bones.values())) if isinstance(bones, Mapping) else []
        with refusing_damage():
            if EXTENSION in gltf.all("extensionsUsed"):
                raise InputError("a VRM animation, not a character: name the avatar's .vrm.")
            self._armature = armature = Armature(gltf, named=named)
            self._is_vrm = bool(vrm_bones(gltf))
            surface, skinned = read_surface(gltf, armature), read_skinned(gltf, armature)
        humanoid = find_humanoid(zero_pose(armature.skeleton), bones, skinned)
        with refusing_damage():
            self._rig = rig = rig_at_ease(gltf, armature, humanoid)
        if not (self._is_vrm or bones):
            require_upright(rig)
        self._joints = Joints(rig, skinned)
        self.skeleton, self.humanoid = self._joints.skeleton, rig.humanoid
        self._hands = Hands(self._joints, surface)
        self._last: tuple[Body, Retargeter] | None = None

    def __repr__(self) -> str:
        return f"Character({len(self.skeleton)} joints, {len(self.humanoid)} of them humanoid)"

    def retarget(self, motion: Motion, body: Body | None = None) -> Motion:
        """`motion` on this character's skeleton.

        Args:
            motion: Of any humanoid skeleton.
            body: The `body` of the generator that made it. With it, all of a speaker's clips stand
                in one place, facing the way that the character does.
        """
        if not isinstance(motion, Motion):
            raise ArgumentError("motion", f"must be a Motion, not {type(motion).__name__}.")
        return self.retargeter(motion.skeleton, body)(motion)

    def retargeter(self, skeleton: Skeleton, body: Body | None = None) -> Retargeter:
        """A function that does what `retarget` does to each chunk of a stream on `skeleton`."""
        if self._last and self._last[0] is body and skeleton.names == body.skeleton.names:
            return self._last[1]  # given a body it has no state, so many lines can share it
        retargeter = Retargeter(self._joints, self._hands, skeleton, body)
        if body:
            self._last = body, retargeter
        return retargeter

    def normalized(self, motion: Motion) -> Motion:
        """A retargeted `motion` as VRM states poses, for any avatar to play.

        The joints are the humanoid bones, by VRM 1's names. No joint is turned in the T-pose, which
        faces +z with y up. The hips' translation is in metres from the floor.
        """
        return self._normalizer(self._own(motion))

    def save(self, path: PathLike, motions: Mapping[str, Motion] | Motion) -> list[str]:
        """Write retargeted `motions` to `path`, and return the names that they have there.

        Args:
            path: A .glb, .gltf or .vrm for the character with the animations added, a .vrma for
                the animations alone, or a .bvh or .npz for one of them on the character's skeleton.
            motions: By name. A single one is named after the file.
        """
        suffix = self.check_path(path)
        named = {Path(path).stem: motions} if isinstance(motions, Motion) else motions
        named = {str(name): self._own(motion).writable(path) for name, motion in named.items()}
        if suffix in _ONE_MOTION:
            if len(named) != 1:
                raise InputError(f"{path}: a {suffix} holds one motion, not {len(named)}.")
            next(iter(named.values())).save(path)
            return list(named)
        if suffix == ".vrma":
            if not named:
                raise InputError(f"{path}: not written, because there is no motion.")
            normalized = {name: self._normalizer(motion) for name, motion in named.items()}
            gltf, names = vrma_gltf(self._normalizer.skeleton, normalized), list(named)
        else:
            gltf, keyed = self._gltf.copy(), tuple(self._rig.joints)
            names = [add_animation(gltf, self._armature, *item, keyed) for item in named.items()]
        with atomic_write(path) as temporary:
            try:
                gltf.write(temporary)
            except InputError as refusal:
                raise InputError(f"{path}: the character was not written, as {refusal}") from None
        for wanted, name in zip(named, names, strict=True):
            if name != wanted:
                log.warning(
                    "%s already has an animation %r: the new one is %r.", path, wanted, name
                )
        return names

    def check_path(self, path: PathLike) -> str:
        """The suffix of `path`, if `save` can write this character to such a file."""
        suffix = Path(path).suffix.lower()
        if suffix not in SUFFIXES:
            raise InputError(f"{path}: the name must end in one of {', '.join(SUFFIXES)}.")
        if suffix == ".vrm" and not self._is_vrm:
            raise InputError(f"{path}: the character is no VRM, so write a .glb or a .vrma.")
        return suffix

    @cached_property
    def _normalizer(self) -> Normalizer:
        return Normalizer(self._rig, self._is_vrm)

    def _own(self, motion: Motion) -> Motion:
        """`motion`, once it is known to be on this character's skeleton."""
        ours = self.skeleton
        if isinstance(motion, Motion) and motion.skeleton.names == ours.names:
            tolerance = 1e-3 * float(ours.offsets[1:].abs().max())
            if motion.skeleton is ours or torch.allclose(
                motion.skeleton.offsets[1:], ours.offsets[1:], atol=tolerance
            ):
                return motion
        raise InputError("The motion is not on this character's skeleton: `retarget` it first.")


def read_character(path: PathLike, bones: Mapping[str, str] | None = None) -> Character:
    """The humanoid in a .glb, .gltf or .vrm file.

    Args:
        path: The file.
        bones: The names of the joints that are not found unaided, by VRM's bone names, such as
            {"hips": "Pelvis", "leftHand": "Paw.L"}.
    """
    file = require_file(path)
    try:
        return Character(Gltf.read(file), bones)
    except ArgumentError:
        raise
    except InputError as refusal:
        raise InputError(f"{file}: {refusal}") from None
