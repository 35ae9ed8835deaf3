"""A folder of takes, split for training, validation and testing."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from kinesica.base.arguments import flag, real_number
from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, checksum
from kinesica.base.progress import track
from kinesica.gesture.data.body import Body, find_body
from kinesica.gesture.data.dubbing import dubbed
from kinesica.gesture.data.motion_data import FRAME_RATES
from kinesica.gesture.data.pairing import pair_files
from kinesica.gesture.data.prosody import FPS, LOUDNESS
from kinesica.gesture.data.take import MISMATCH, Take, read_take

MIN_FRAMES = 2 * FPS  # in a take, and in each part of a split
_SAMPLED_FRAMES = 1000  # of a take, in which its hands must be seen to move
_LEAST_MOVEMENT = 1e-5  # metres
_BUILD_TOLERANCE = 0.3  # the share of the longest bone by which two actors' joints may differ


@dataclass(frozen=True)
class Dataset:
    """Takes of one skeleton. The `body`, with its mean pose, comes from `train` alone.

    `whole_body` says whether a model may also move the joints that `body` does not.
    """

    body: Body
    train: list[Take]
    validation: list[Take]
    test: list[Take]
    whole_body: bool = True

    def __post_init__(self) -> None:
        # Training and every metric measure the hands against the speaker's.
        for takes in filter(None, self.splits):
            if not any(_hands_move(self.body, take) for take in takes):
                raise InputError(
                    f"The hands never move in {takes[0]}: check the recording, and that the "
                    "joints to animate include the arms."
                )

    @property
    def splits(self) -> tuple[list[Take], list[Take], list[Take]]:
        """`train`, `validation` and `test`."""
        return self.train, self.validation, self.test

    @property
    def checksum(self) -> str:
        """Changes with any byte of any take's files, with the split, and with the moving joints."""
        parts = [[(t.checksum, t.start, len(t)) for t in takes] for takes in self.splits]
        return checksum(repr([parts, self.body.moving]).encode())


def read_dataset(
    path: PathLike,
    validation: float = 0.15,
    test: float = 0.2,
    joints: Sequence[str] | None = None,
    wrists: Sequence[str] | None = None,
    mismatch: float = MISMATCH,
    soundless: bool = False,
    fps: float | None = None,
) -> Dataset:
    """The takes in a folder, split for training, validation and testing.

    Args:
        path: A folder of BVH, SMPL .npz or glTF files, with sound files of the same names.
        validation: The share of the takes that is held out for choosing models.
        test: The share that is held out for the reported scores.
        joints: The names of those to animate, with * as a wildcard. By default they are all that
            the model can move.
        wrists: The names of the left and the right one, if they cannot be found in the skeleton.
        mismatch: The largest share by which a take's sound and motion may differ in length.
        soundless: Whether to learn from motion files without sound too. Those that are trained on
            get a synthetic voice that follows their hands.
        fps: The true frame rate of the motion files, if they state a wrong one.
    """
    real_number(test, "test", above=0, below=1)
    real_number(validation, "validation", above=0, below=1)
    real_number(mismatch, "mismatch", above=0)
    if validation + test >= 1:
        raise InputError(f"Shares of {validation} and {test} held out leave nothing to train on.")
    folder = Path(str(path)).expanduser().absolute()
    takes = read_takes(folder, mismatch, flag(soundless, "soundless"), fps)
    rest, tested = _hold_out(takes, test, spare=2)
    trained, validated = _hold_out(rest, validation / (1 - test), spare=1)
    if min(map(len, [*trained, *validated, *tested])) < MIN_FRAMES:
        raise InputError(
            f"{path}: {sum(map(len, takes)) / FPS:.1f} s of takes is too little to give training, "
            f"validation and testing {MIN_FRAMES // FPS} s each."
        )
    body = find_body([take.motion for take in trained], joints, wrists)
    # Held-out takes keep a voice that tells a model nothing of their motion.
    trained = [take if take.speech else dubbed(take, body) for take in trained]
    return Dataset(body, trained, validated, tested, whole_body=joints is None)


def read_takes(
    folder: PathLike, mismatch: float = MISMATCH, soundless: bool = False, fps: float | None = None
) -> list[Take]:
    """Every take in `folder`. They must share a skeleton, and hold speech."""
    if fps is not None:
        real_number(fps, "fps", least=FRAME_RATES[0], most=FRAME_RATES[1])
    folder = Path(folder).expanduser()
    takes: list[Take] = []
    for motion_file, speech_file in track(pair_files(folder, soundless), "Reading takes"):
        name = motion_file.relative_to(folder).with_suffix("").as_posix()
        take = read_take(name, motion_file, speech_file, mismatch, fps)
        if len(take) < MIN_FRAMES:
            raise InputError(f"{motion_file}: a take lasts {MIN_FRAMES // FPS} s or more.")
        if takes and (difference := _skeleton_difference(take, takes[0])):
            raise InputError(
                f"{motion_file} has another skeleton than take {takes[0].name}: {difference}. "
                "Retarget it, or move it to another folder."
            )
        takes.append(take)
    if not any(take.prosody[:, LOUDNESS].any() for take in takes):
        raise InputError(f"{folder}: no voice can be heard in any take.")
    return takes


def _hands_move(body: Body, take: Take) -> bool:
    wrists = body.track(take.motion[:: 1 + len(take) // _SAMPLED_FRAMES])[:, body.wrists]
    return bool((wrists - wrists[0]).abs().max() > _LEAST_MOVEMENT)


def _hold_out(takes: list[Take], share: float, spare: int) -> tuple[list[Take], list[Take]]:
    """(kept, held out): whole recordings, evenly spread, or the end of the only one.

    Takes with the same speech, such as mirrored copies, are one recording and are never parted.
    At least `spare` recordings are kept, if there are more than that.
    """
    by_speech = defaultdict(list)
    for take in takes:
        by_speech[checksum(take.prosody.numpy())].append(take)
    recordings = list(by_speech.values())
    if len(recordings) == 1:
        cut = round(min(map(len, takes)) * (1 - share))
        return [take[:cut] for take in takes], [take[cut:] for take in takes]
    count = max(1, min(round(share * len(recordings)), len(recordings) - spare))
    places = np.linspace(0, len(recordings), count + 1)[1:].round().astype(int) - 1
    held = [take for place in places for take in recordings[place]]
    return [take for take in takes if take not in held], held


def _skeleton_difference(take: Take, first: Take) -> str:
    """What sets two takes' skeletons apart, if anything does beyond an actor's build."""
    ours, theirs = take.motion.skeleton, first.motion.skeleton
    for place, (name, other) in enumerate(zip_longest(ours.names, theirs.names)):
        if name != other:
            here, there = (repr(text) if text else "missing" for text in (name, other))
            return f"joint {place + 1} is {here} here and {there} there"
    tolerance = _BUILD_TOLERANCE * theirs.offsets[1:].norm(dim=1).numpy().max(initial=0)
    for joint, other_joint in zip(ours.joints, theirs.joints, strict=True):
        if joint.parent != other_joint.parent:
            return f"{joint.name!r} has another parent"
        moved = np.linalg.norm(np.subtract(joint.offset, other_joint.offset))
        if joint.parent >= 0 and moved > tolerance:
            return f"{joint.name!r} has the offset {joint.offset}, not {other_joint.offset}"
    return ""
