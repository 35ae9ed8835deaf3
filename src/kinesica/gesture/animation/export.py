"""Writing clips, in one file or each in its own, on a character or the generator's skeleton."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kinesica.base.arguments import one_of
from kinesica.base.errors import InputError
from kinesica.base.files import PathLike
from kinesica.base.outputs import is_output, write_output
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion

if TYPE_CHECKING:
    from kinesica.gesture.character.character import Character

COLLECTIONS = ("glb", "gltf", "vrm", "vrma")  # which hold any number of clips
PREVIEWS = ("html", "mp4")  # which show the mannequin, with the speech
FORMATS = (*COLLECTIONS, "bvh", "npz", *PREVIEWS)
_SILENT_RATE = 8000  # samples a second, of the sound that goes with a clip without speech


class Export:
    """Where the clips of a generator with this `body` go. `animate_lines` explains the others.

    Characters and painters are imported only when they are needed, to keep the command quick.
    """

    def __init__(
        self,
        output: PathLike,
        body: Body,
        several: bool,
        format: str | None,
        character: PathLike | None,
        bones: Mapping[str, str] | None,
        size: int | None,
    ) -> None:
        self.output, self.body, self.size = Path(output).expanduser(), body, size
        named = self.output.suffix.lower().removeprefix(".")
        self._slashed = os.fspath(output).endswith(("/", os.sep))
        self.is_folder = self._slashed or self.output.is_dir()
        self.is_folder |= named not in FORMATS and bool(several or format)
        format = format and str(format).lower().removeprefix(".")
        self.format = (format or ("glb" if character else "bvh")) if self.is_folder else named
        self._check(several, format, character, bones)
        self.character = self._character(character, bones)
        if self.character:
            self.character.check_path(self.path("*"))
        self._on_mannequin = bool(self.character) and not character
        self._collected: dict[str, Motion] = {}
        self._speech: Path | None = None

    def path(self, name: str) -> Path:
        """The file that the clip `name` goes into."""
        return self.output / f"{name}.{self.format}" if self.is_folder else self.output

    def refuse_lost_character(self, names: Collection[str]) -> None:
        """Refuse to replace a user's character, named as the output by mistake, by the mannequin.

        A file that has one of the clips `names` is taken for an earlier output.
        """
        if not (self._on_mannequin and self.output.is_file()) or is_output(self.output):
            return
        from kinesica.gesture.data.gltf import Gltf

        earlier = Gltf()
        with suppress(InputError):
            earlier = Gltf.read(self.output)
        ours = earlier.tree["asset"].get("generator") == Gltf().tree["asset"]["generator"]
        animated = any(each.get("name") in names for each in earlier.all("animations"))
        if earlier.all("meshes") and not (ours or animated):
            raise InputError(
                f"{self.output} holds a character, which the mannequin would replace: write "
                f"character={self.output} and another output, or delete it first."
            )

    def moved(self, motion: Motion) -> Motion:
        """The generator's `motion`, on the skeleton that is written."""
        return self.character.retarget(motion, self.body) if self.character else motion

    def add(self, name: str, moved: Motion, speech: Path | None) -> None:
        """Write the clip `name`, or keep it for `finish` if all go into one file."""
        if not self.is_folder:
            self._collected[name], self._speech = moved, speech
            return
        with write_output(self.path(name)) as temporary:
            self._write(temporary, {name: moved}, speech)

    def finish(self) -> None:
        """Write the clips that were kept."""
        if self._collected:
            with self._guarded() as path:
                self._write(path, self._collected, self._speech)

    def _check(
        self, several: bool, format: str | None, character: PathLike | None, bones: object
    ) -> None:
        output, suffix = self.output, self.output.suffix
        like_a_file = suffix[1:].isalpha() and not (self._slashed or output.exists())
        if self.is_folder and (output.is_file() or like_a_file):
            raise InputError(
                f"output={output}: name a folder, or a file that ends in one of "
                f"{_listed(COLLECTIONS)}."
            )
        if self.is_folder:
            one_of(self.format, "format", FORMATS)
        elif self.format not in FORMATS:
            raise InputError(f"output={output}: the name must end in one of {_listed(FORMATS)}.")
        elif format and format != self.format:
            raise InputError(f"format= is for a folder, and output={output} names a file.")
        elif several and self.format not in COLLECTIONS:
            raise InputError(
                f"A {suffix} holds one clip. For a file of each, write "
                f"output={output.with_suffix('')} format={self.format}."
            )
        if self.size is not None and self.format != "mp4":
            raise InputError("size= is for a video. For larger gestures, write controls.size=.")
        if self.size is not None:
            from kinesica.gesture.render.video import check_video_size

            check_video_size(self.size)
        if character and self.format in PREVIEWS:
            raise InputError(f"A .{self.format} shows the mannequin: write a .glb for character=.")
        if not character and (bones or self.format == "vrm"):
            raise InputError(
                f"{'bones=' if bones else 'A .vrm'} needs a character: add character=."
            )

    def _character(
        self, file: PathLike | None, bones: Mapping[str, str] | None
    ) -> "Character | None":
        if file:
            from kinesica.gesture.character.character import read_character

            return read_character(file, bones)
        if self.format in COLLECTIONS:
            from kinesica.gesture.character.mannequin import mannequin_character

            return mannequin_character(self.body)
        return None

    @contextmanager
    def _guarded(self) -> Iterator[Path]:
        """Motion named as its speech would pass for a take: it must not replace one, nor be one."""
        namesake = self._speech and self._speech.stem.casefold() == self.output.stem.casefold()
        if namesake and self.format not in PREVIEWS:
            with write_output(self.output) as temporary:
                yield temporary
        else:
            yield self.output

    def _write(self, path: Path, clips: dict[str, Motion], speech: Path | None) -> None:
        name, motion = next(iter(clips.items()))
        if self.character:
            self.character.save(path, clips)
        elif self.format == "html":
            from kinesica.gesture.render.page import write_page

            write_page(motion, speech or _silence(motion), path, self.body, title=name)
        elif self.format == "mp4":
            from kinesica.gesture.render.video import write_video

            size = {} if self.size is None else {"size": self.size}
            write_video(motion, speech or _silence(motion), path, self.body, **size)
        else:
            motion.save(path)


def _silence(motion: Motion) -> Audio:
    return Audio(np.zeros(round(motion.duration * _SILENT_RATE), np.float32), _SILENT_RATE)


def _listed(formats: tuple[str, ...]) -> str:
    return ", ".join(f".{format}" for format in formats)
