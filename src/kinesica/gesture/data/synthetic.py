"""The built-in data: a synthetic speaker whose gestures follow a synthetic voice.

The hands rise for each phrase, to a place of their own choosing, beat on stressed syllables and
sink in long pauses. The head nods and the trunk sways. The takes are written as BVH and WAV files,
and read back like anyone's. The angles and times here only have to look like a speaker.
"""

import atexit
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch

from kinesica.base.arguments import real_number, whole_number
from kinesica.base.files import PathLike, atomic_write, cache_folder, checksum
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.bvh import write_bvh
from kinesica.gesture.data.dataset import Dataset, read_dataset
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS
from kinesica.gesture.data.rotations import from_euler
from kinesica.gesture.data.skeleton import Skeleton, SkeletonJoint, Vector
from kinesica.gesture.data.synthetic_voice import Phrase, compose, speak

MOST_TAKES = 1000

# In centimetres, with the arms hanging; x is left, y up and z forward.
_TRUNK: dict[str, Vector] = {
    "Hips": (0, 95, 0),
    "Spine": (0, 12, 0),
    "Chest": (0, 20, 0),
    "Neck": (0, 22, -1),
    "Head": (0, 9, 1),
}
_ARM: dict[str, Vector] = {
    "Shoulder": (4, 16, 0),
    "Arm": (14, 0, 0),
    "ForeArm": (0, -29, 0),
    "Hand": (0, -25, 0),
}
_LEG: dict[str, Vector] = {"UpLeg": (9, -5, 0), "Leg": (1, -42, 1), "Foot": (0, -41, -2)}
_TIPS: dict[str, Vector] = {"Head": (0, 17, 0), "Hand": (0, -17, 0), "Foot": (2, -6, 15)}
_SIDES = {"Left": 1, "Right": -1}
_ORDER = "ZYX"  # roll, then turn, then bend


def synthetic_dataset(takes: int = 5, seconds: float = 30, seed: int = 0) -> Dataset:
    """The synthetic speaker's takes, split like a user's folder.

    Args:
        takes: How many there are.
        seconds: Of each take.
        seed: Fixes the takes. It is apart from a run's seed, so that runs share their data.
    """
    whole_number(takes, "takes", most=MOST_TAKES)
    real_number(seconds, "seconds", least=3, most=3600)
    whole_number(seed, "seed", least=0)
    code = checksum(*sorted(Path(__file__).parent.glob("synthetic*.py")))[:8]
    folder = cache_folder() / "synthetic" / f"{takes}x{seconds:g}s-seed{seed}-{code}"
    try:
        if len(list(folder.glob("take_*"))) != 2 * takes:
            write_synthetic(folder, takes, seconds, seed)
    except OSError:  # the cache is full or read-only
        folder = Path(tempfile.mkdtemp(prefix="kinesica-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        write_synthetic(folder, takes, seconds, seed)
    return read_dataset(folder)


def write_synthetic(folder: PathLike, takes: int, seconds: float, seed: int) -> None:
    """Write take_1.wav, take_1.bvh and so on, as `synthetic_dataset` describes them."""
    for number in range(1, takes + 1):
        audio, motion = synthetic_take(seconds, seed=MOST_TAKES * seed + number)
        audio.save(Path(folder, f"take_{number}.wav"))
        with atomic_write(Path(folder, f"take_{number}.bvh")) as temporary:
            # As mocap is exported. Runs are compared by these files' checksums, so they must stay.
            write_bvh(motion, temporary, root_offset=_TRUNK["Hips"])


def synthetic_take(seconds: float, seed: int) -> tuple[Audio, Motion]:
    """A stretch of speech, and the gestures that go with it."""
    rng = np.random.default_rng(seed)
    phrases = compose(seconds, rng)
    times = np.arange(round(seconds * FPS)) / FPS
    angles = _trunk_angles(phrases, times, rng)
    for side in _SIDES:
        angles |= _arm_angles(side, phrases, times, rng)
    skeleton = synthetic_skeleton()
    degrees = np.stack([angles.get(name, np.zeros((3, len(times)))) for name in skeleton.names])
    rotations = from_euler(_ORDER, torch.from_numpy(degrees).float().permute(2, 0, 1))
    motion = Motion(skeleton, rotations, skeleton.offsets.expand(len(times), -1, -1), FPS)
    return speak(phrases, seconds, rng), motion


def synthetic_skeleton() -> Skeleton:
    """A plain humanoid of 19 joints."""
    joints: list[SkeletonJoint] = []

    def attach(chain: dict[str, Vector], parent: int, side: str = "") -> None:
        for name, offset in chain.items():
            offset, tip = (
                vector and (_SIDES.get(side, 1) * vector[0], *vector[1:])
                for vector in (offset, _TIPS.get(name, ()))
            )
            joints.append(
                SkeletonJoint(side + name, parent, offset, _ORDER, parent < 0, tip or None)
            )
            parent = len(joints) - 1

    attach(_TRUNK, -1)
    for chain, parent in ((_ARM, list(_TRUNK).index("Chest")), (_LEG, 0)):
        for side in _SIDES:
            attach(chain, parent, side)
    return Skeleton(tuple(joints))


def _trunk_angles(
    phrases: list[Phrase], times: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Roll, turn and bend (3, frames), in degrees, of the spine and head."""
    nod = _beats(phrases, times, np.ones(len(phrases)))
    lean = _held(phrases, times, np.array([phrase.energy for phrase in phrases]))
    sway, glance = _drift(times, 0.8, rng), _drift(times, 0.5, rng)
    return {
        "Spine": sway * [[1], [2], [0.5]] + np.outer([0, 0, 2], lean),
        "Chest": sway * [[0.7], [2], [0.5]] + np.outer([0, 0, 1], nod),
        "Neck": glance * [[1], [3], [1]] + np.outer([0, 0, 3], nod),
        "Head": glance * [[2], [4], [1.5]] + np.outer([0, 0, 6], nod) - np.outer([0, 0, 3], lean),
    }


def _arm_angles(
    side: str, phrases: list[Phrase], times: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Roll, turn and bend (3, frames), in degrees, of one arm. The right hand leads."""
    uses = rng.uniform(0.7 if side == "Right" else 0.3, 1, len(phrases))
    efforts = uses * [0.6 + 0.4 * phrase.energy for phrase in phrases]
    lift = _held(phrases, times, efforts)
    spread = _held(phrases, times, efforts * rng.uniform(-0.3, 1, len(phrases)))
    beat = _beats(phrases, times, efforts)
    wander = _drift(times, 0.2, rng) * (0.1 + _held(phrases, times, efforts, sink=0.1))
    still = np.zeros_like(times)
    angles = {
        "Shoulder": [3 * lift + 2 * beat, still, still],
        "Arm": [
            9 + 8 * lift + 10 * spread + 2 * wander[0],
            -18 + 45 * spread + 10 * beat + 7 * wander[1],
            -3 - 16 * lift - 7 * beat,
        ],
        "ForeArm": [still, still, -28 - 75 * lift + 38 * beat + 7 * wander[2]],
        "Hand": [-8 * lift + 4 * wander[0], 45 * spread + 10 * wander[1], -12 * lift + 22 * beat],
    }
    mirror = np.array([[_SIDES[side]], [_SIDES[side]], [1]])
    return {side + name: mirror * np.array(curves) for name, curves in angles.items()}


def _held(
    phrases: list[Phrase], times: np.ndarray, levels: np.ndarray, sink: float = 2
) -> np.ndarray:
    """A smooth curve that keeps each phrase's level, and then sinks over `sink` seconds."""
    curve = np.zeros_like(times)
    for phrase, level in zip(phrases, levels, strict=True):
        after = times > phrase.start + 0.2
        curve[after] = level * np.exp(-(((times[after] - phrase.end).clip(min=0) / sink) ** 2))
    return _smooth(curve, 0.17)


def _beats(phrases: list[Phrase], times: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """A stroke for each stressed syllable: a small wind-up, then a peak late in the vowel."""
    curve = np.zeros_like(times)
    for phrase, size in zip(phrases, sizes, strict=True):
        for syllable in (syllable for syllable in phrase.syllables if syllable.stress):
            lag = (times - syllable.start - 0.8 * syllable.length) / 0.12
            stroke = np.exp(-(lag**2) / 2) - 0.5 * np.exp(-((lag + 2) ** 2) / 2)
            curve += size * syllable.stress * stroke
    return curve


def _drift(times: np.ndarray, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """Three slow random curves (3, frames) of about unit size."""
    gain = np.sqrt(2 * np.sqrt(np.pi) * seconds * FPS)
    return gain * np.array([_smooth(rng.normal(size=len(times)), seconds) for _ in range(3)])


def _smooth(curve: np.ndarray, seconds: float) -> np.ndarray:
    reach = round(4 * seconds * FPS)
    kernel = np.exp(-((np.arange(-reach, reach + 1) / (seconds * FPS)) ** 2) / 2)
    return np.convolve(curve, kernel / kernel.sum())[reach:-reach]
