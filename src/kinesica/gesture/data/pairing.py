"""Finding which sound file goes with which motion file in a folder."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.outputs import MANIFEST, is_output
from kinesica.gesture.data.audio import EDITOR_SUFFIXES, RECORDER_SUFFIXES, VIDEO_SUFFIXES
from kinesica.gesture.data.decoding import lacks_sound
from kinesica.gesture.data.formats import FORMATS, is_unanimated
from kinesica.gesture.data.smplx import is_body_shape

_CAPTURE_SUFFIXES = (".bvh", ".npz")  # the other formats may hold only a character
_UNREAD_MOTION = (".fbx", ".c3d", ".trc", ".amc", ".dae", ".blend", ".h5", ".hdf5", ".pkl", ".npy")
_NAMED = 10  # files listed in one message

log = logging.getLogger(__name__)


def pair_files(folder: Path, soundless: bool = False) -> list[tuple[Path, Path | None]]:
    """(motion, speech) files of one name, side by side or in any sub-folders, in order of path.

    With `soundless`, a motion file that has no partner is paired with None.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    files = find_files(folder)
    sounds = _speech_among(files, videos=True)
    by_name = defaultdict(list)
    for sound in sounds:
        by_name[_name(sound)].append(sound)
    motions = _motion_among(files, by_name)
    claims = defaultdict(list)
    for motion in motions:
        if namesakes := by_name[_name(motion)]:
            claims[_nearest(motion, namesakes)].append(motion)
    partners = {_nearest(sound, claimants): sound for sound, claimants in claims.items()}
    pairs = [
        (motion, partners.get(motion)) for motion in motions if soundless or motion in partners
    ]

    alone = {*motions, *sounds}.difference(*pairs)
    others = set(files).difference(motions, sounds)
    unread = {file for file in others if file.suffix.lower() in _UNREAD_MOTION}
    remarks = [
        _remark("Without a partner", alone, folder),
        _remark("Not read until exported as BVH or glTF", unread, folder),
        _remark("Not used", others - unread, folder),
    ]
    if motions and not pairs:
        raise ArgumentError(
            "soundless",
            f"is false, and {folder} holds no take, which is a motion file and a sound file of one "
            f"name: set it to true to learn from motion alone.{''.join(remarks)}",
        )
    if not pairs:
        raise InputError(
            f"{folder} holds no take, which is a motion file ({', '.join(FORMATS)}) and a sound "
            f"file of one name.{''.join(remarks) or ' It has neither.'}"
        )
    if any(remarks):
        level = logging.WARNING if alone or unread else logging.INFO
        log.log(level, "Some files of %s are left out.%s", folder, "".join(remarks))
    return pairs


def find_speech(folder: Path) -> list[Path]:
    """The sound files that `find_files` finds: one for each recording."""
    return _speech_among(find_files(folder), videos=False)


def find_files(folder: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """The files at any depth, or those with one of `suffixes`. Links are followed.

    Hidden files are left out, and so is whatever kinesica itself wrote, which is never data.
    """
    files, seen = [], {folder.resolve()}
    for parent, folders, names in os.walk(folder, followlinks=True):
        visible = {Path(parent, name).resolve(): name for name in sorted(folders) if name[0] != "."}
        folders[:] = [name for target, name in visible.items() if target not in seen]
        seen.update(visible)
        files += [Path(parent, name) for name in names if name[0] != "." and name != MANIFEST]
    wanted = files if suffixes is None else _ending(files, suffixes)
    return sorted(file for file in wanted if not is_output(file))


def _speech_among(files: list[Path], videos: bool) -> list[Path]:
    """A recorder's file or a video is often kept beside the WAV that was made of it.

    So each counts only where no file of a plainer kind has its name.
    """
    sounds: list[Path] = []
    for suffixes in (EDITOR_SUFFIXES, RECORDER_SUFFIXES, VIDEO_SUFFIXES if videos else ()):
        names = set(map(_name, sounds))
        sounds += [
            file
            for file in _ending(files, suffixes)
            if _name(file) not in names
            and not (file.suffix.lower() in (".webm", *VIDEO_SUFFIXES) and lacks_sound(file))
        ]
    return sorted(sounds)


def _motion_among(files: list[Path], spoken: Collection[str]) -> list[Path]:
    """Captures, and those glTF files that stand in for one: all, or else those with speech."""
    captures = [file for file in _ending(files, _CAPTURE_SUFFIXES) if not is_body_shape(file)]
    names = set(map(_name, captures))
    scenes = _ending(files, FORMATS.keys() - _CAPTURE_SUFFIXES)
    if captures:
        scenes = [file for file in scenes if _name(file) in spoken and _name(file) not in names]
    return sorted([*captures, *(file for file in scenes if not is_unanimated(file))])


def _ending(files: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in suffixes]


def _name(file: Path) -> str:
    return file.stem.casefold()


def _remark(title: str, files: Collection[Path], folder: Path) -> str:
    """A sentence that names `files`, if there are any. Of many, it counts the rest by suffix."""
    ordered = sorted(files)
    listed = [str(file.relative_to(folder)) for file in ordered[:_NAMED]]
    rest = Counter(file.suffix.lower() for file in ordered[_NAMED:])
    listed += [f"{count} more {suffix}".strip() for suffix, count in rest.items()]
    return f" {title}: {', '.join(listed)}." if files else ""


def _nearest(file: Path, namesakes: list[Path]) -> Path:
    """Of several files of one name, the one that shares most folders with `file`."""

    def shared_folders(other: Path) -> tuple[int, bool]:
        return len(set(file.parent.parts) & set(other.parent.parts)), other.parent == file.parent

    best, *others = sorted(namesakes, key=shared_folders, reverse=True)
    if others and shared_folders(others[0]) == shared_folders(best):
        raise InputError(f"{file} could go with {best} or {others[0]}: move one of them away.")
    return best
