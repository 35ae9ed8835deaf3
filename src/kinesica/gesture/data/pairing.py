"""Finding which sound file goes with which motion file in a folder."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.outputs import is_output
from kinesica.gesture.data.audio import EDITOR_SUFFIXES, RECORDER_SUFFIXES, VIDEO_SUFFIXES
from kinesica.gesture.data.formats import FORMATS

_NAMED = 10  # files listed in one message

log = logging.getLogger(__name__)


def pair_files(folder: Path, soundless: bool = False) -> list[tuple[Path, Path | None]]:
    """(motion, speech) files of one name, side by side or in any sub-folders, in order of path.

    With `soundless`, a motion file that has no partner is paired with None.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    motions, sounds = find_files(folder, FORMATS), find_speech(folder, videos=True)
    by_name = defaultdict(list)
    for sound in sounds:
        by_name[sound.stem.casefold()].append(sound)
    claims = defaultdict(list)
    for motion in motions:
        if namesakes := by_name[motion.stem.casefold()]:
            claims[_nearest(motion, namesakes)].append(motion)
    partners = {_nearest(sound, claimants): sound for sound, claimants in claims.items()}
    pairs = [
        (motion, partners.get(motion)) for motion in motions if soundless or motion in partners
    ]

    alone = sorted({*motions, *sounds}.difference(*pairs))
    listed = ", ".join(str(path.relative_to(folder)) for path in alone[:_NAMED])
    listed += f" and {len(alone) - _NAMED} more" if len(alone) > _NAMED else ""
    if motions and not pairs:
        raise ArgumentError(
            "soundless",
            f"is false, and {folder} holds no take, which is a motion file and a sound file of one "
            f"name: set it to true to learn from motion alone. Without a partner: {listed}.",
        )
    if not pairs:
        raise InputError(
            f"{folder} holds no take, which is a motion file ({', '.join(FORMATS)}) and a sound "
            f"file of one name. {f'Without a partner: {listed}.' if alone else 'It has neither.'}"
        )
    if alone:
        log.warning("Left out of %s, for want of a partner of the same name: %s.", folder, listed)
    return pairs


def find_speech(folder: Path, videos: bool = False) -> list[Path]:
    """The sound files at any depth, as `find_files` finds them, and perhaps the videos.

    People keep a recorder's file or a video beside the WAV that they made of it. So each of those
    counts only where no file of a plainer kind has its name.
    """
    files: list[Path] = []
    for suffixes in (EDITOR_SUFFIXES, RECORDER_SUFFIXES, VIDEO_SUFFIXES if videos else ()):
        names = {file.stem.casefold() for file in files}
        files += [f for f in find_files(folder, suffixes) if f.stem.casefold() not in names]
    return sorted(files)


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files at any depth with one of `suffixes`. Links are followed.

    Hidden files are left out, and so is whatever kinesica itself wrote, which is never data.
    """
    files, seen = [], {folder.resolve()}
    for parent, folders, names in os.walk(folder, followlinks=True):
        visible = {Path(parent, name).resolve(): name for name in sorted(folders) if name[0] != "."}
        folders[:] = [name for target, name in visible.items() if target not in seen]
        seen.update(visible)
        files += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(file for file in files if file.suffix.lower() in suffixes and not is_output(file))


def _nearest(file: Path, namesakes: list[Path]) -> Path:
    """Of several files of one name, the one that shares most folders with `file`."""

    def shared_folders(other: Path) -> tuple[int, bool]:
        return len(set(file.parent.parts) & set(other.parent.parts)), other.parent == file.parent

    best, *others = sorted(namesakes, key=shared_folders, reverse=True)
    if others and shared_folders(others[0]) == shared_folders(best):
        raise InputError(f"{file} could go with {best} or {others[0]}: move one of them away.")
    return best
