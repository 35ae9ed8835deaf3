"""The record that every motion file becomes, and that every generator returns."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Self

import roma
import torch
from torch import Tensor

from kinesica.base.arguments import real_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.file_kinds import file_kind
from kinesica.base.files import PathLike, atomic_write, require_file
from kinesica.gesture.data.formats import FORMATS, motion_format
from kinesica.gesture.data.motion_data import MotionData, check_size, frame_blocks
from kinesica.gesture.data.rotations import slerp
from kinesica.gesture.data.skeleton import Skeleton, forward_kinematics


class Motion(MotionData):
    """A skeleton's poses over time, each joint relative to its parent, in the file's own units.

    Args:
        skeleton: The joints, each after its parent.
        rotations: Unit quaternions (frames, joints, 4), ordered xyzw.
        translations: (frames, joints, 3). Each is the joint's offset, unless the joint slides.
        fps: Frames a second.
    """

    def __getitem__(self, frames: slice) -> Self:
        if not isinstance(frames, slice) or (frames.step or 1) < 0:
            raise InputError(f"Pick frames by a forward slice, such as [3:4], not by {frames!r}.")
        return replace(
            self,
            rotations=self.rotations[frames],
            translations=self.translations[frames],
            fps=self.fps / (frames.step or 1),
        )

    def __repr__(self) -> str:
        return f"Motion({len(self.skeleton)} joints, {len(self)} frames at {self.fps:g} fps)"

    @property
    def duration(self) -> float:
        """In seconds."""
        return len(self) / self.fps

    @property
    def is_finite(self) -> bool:
        return bool((self.rotations.sum() + self.translations.sum()).isfinite())

    def blocks(self) -> Iterator[Self]:
        """The motion in pieces that are small enough to pose at once."""
        return (self[frames] for frames in frame_blocks(len(self)))

    def converted(
        self, skeleton: Skeleton, convert: Callable[[Self], tuple[Tensor, Tensor]]
    ) -> "Motion":
        """The motion on `skeleton` whose rotations and translations `convert` gives, by blocks."""
        rotations, translations = (torch.empty(len(self), len(skeleton), n) for n in (4, 3))
        for frames in frame_blocks(len(self)):
            rotations[frames], translations[frames] = convert(self[frames])
        return Motion(skeleton, rotations, translations, self.fps)

    def pose(self) -> tuple[Tensor, Tensor]:
        """World positions (frames, joints, 3) and orientations (frames, joints, 3, 3)."""
        matrices = roma.unitquat_to_rotmat(self.rotations)
        return forward_kinematics(self.skeleton.parents, matrices, self.translations)

    def positions(self) -> Tensor:
        """World positions (frames, joints, 3)."""
        return self.pose()[0]

    def resample(self, fps: float) -> Self:
        """The same motion at `fps` frames a second, with rotations interpolated on the sphere."""
        real_number(fps, "fps", above=0)
        check_size(round(self.duration * fps), len(self.skeleton), fps)
        step = self.fps / fps
        if step.is_integer() or not len(self):
            return replace(self[:: math.ceil(step)], fps=fps)
        frames = max(1, round(self.duration * fps))
        places = (torch.arange(frames, dtype=torch.float64) * step).clamp(max=len(self) - 1)
        parts = (self._between(places[block]) for block in frame_blocks(frames))
        rotations, translations = zip(*parts, strict=True)
        return replace(
            self, rotations=torch.cat(rotations), translations=torch.cat(translations), fps=fps
        )

    def save(self, path: PathLike) -> None:
        """Write the .bvh, .npz, .glb or .gltf file `path`, which holds the bare skeleton.

        `Character.save` writes a motion together with a character's meshes.
        """
        write = motion_format(Path(path)).write
        if write is None:
            raise InputError(
                f"{path}: this format needs a character. Read one with `read_character`, and call "
                "`character.save(path, {name: character.retarget(motion)})`."
            )
        data = self.writable(path)
        with atomic_write(path) as temporary:
            write(data, temporary)

    def writable(self, path: PathLike) -> Self:
        """This motion on the CPU, once it is known to be fit for the file `path`."""
        rotations, translations = self.rotations.detach().cpu(), self.translations.detach().cpu()
        if not (len(self) and self.is_finite):
            raise InputError(f"{path}: not written, because the motion is empty or not finite.")
        return replace(self, rotations=rotations, translations=translations)

    def _between(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """The rotations and translations at fractional frame numbers."""
        before, after = places.floor().long(), places.ceil().long()
        share = places.frac().to(self.rotations)[:, None, None]
        return (
            slerp(self.rotations[before], self.rotations[after], share),
            self.translations[before].lerp(self.translations[after], share),
        )


def read_motion(
    path: PathLike, animation: str | int | None = None, fps: float | None = None
) -> Motion:
    """The motion in a file, at the file's own frame rate.

    Args:
        path: A .bvh, SMPL-X .npz, .glb, .gltf, .vrm or .vrma file.
        animation: The name or index of one in a glTF file. By default it is the last, which is
            where kinesica adds its own, or the first of a .vrma.
        fps: The true frame rate, if the file's is wrong. The frames stay as they are.
    """
    file = require_file(path)
    if fps is not None:
        real_number(fps, "fps", above=0)
    found = None if file.suffix.lower() in FORMATS else file_kind(file)
    if found not in (None, "a BVH file", "a glTF file"):  # those two only have the wrong name
        raise InputError(f"{file}: it is {found}, which is not read: export it as BVH or glTF.")
    kind = motion_format(file)
    if animation is not None and not kind.has_several:
        raise ArgumentError("animation", f"chooses among those of a glTF file, and {file} is none.")
    try:
        data = kind.read(file) if animation is None else kind.read(file, animation)
        check_size(len(data), len(data.skeleton), fps or data.fps)
        return Motion(data.skeleton, data.rotations, data.translations, fps or data.fps)
    except InputError as refusal:
        raise InputError(f"{file}: {refusal}") from None
