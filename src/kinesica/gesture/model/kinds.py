"""What a kind of generator must provide, and the registry through which model files find theirs."""

from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from typing import Any, NamedTuple, Protocol, TypeGuard, TypeVar, runtime_checkable

import numpy as np
from torch import Tensor

from kinesica.base.arguments import whole_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import checksum
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import LOUDNESS, TYPICAL

ENTRY_POINTS = "kinesica.generators"

Seed = int | Sequence[int]
"""One seed for a whole batch, or one for each row."""


class WholeBody(NamedTuple):
    """Frames of a model that moves more than the upper body.

    Args:
        rotvecs: The upper body's, as any `Rollout` gives them.
        others: The whole skeleton, for all the other joints: one row's frames after another's.
        gestures: From a `Chooser`, the gesture that each frame (rows, frames) shows, or -1.
    """

    rotvecs: Tensor
    others: Motion | None
    gestures: Tensor | None = None


Rollout = Callable[[Tensor], Tensor | WholeBody]
"""A batch of performances in progress.

It is called with the context (rows, frames, WIDTH, FEATURES) of the next frames, and returns their
rotation vectors (rows, frames, joints, 3), as `Body.to_rotvecs` defines them, or a `WholeBody`. The
result must not depend on how the frames are divided among the calls.
"""


@runtime_checkable
class MotionModel(Protocol):
    """The part of a `Generator` that differs between kinds: a torch module that moves a body.

    Loading calls `cls(body, **settings)` and then `load_state_dict`. A model whose attribute
    `keeps_hands_clear` is true has its hands moved out of its body, after the taste controls. One
    with a method `restrain(rotvecs, others)` may first limit what those have done.
    """

    settings: dict[str, Any]
    """The constructor's arguments after the body, in JSON's types."""

    def start(self, rngs: Sequence[np.random.Generator]) -> Rollout:
        """Begin one performance for each of `rngs`, which are its only source of randomness."""


class Catalogue(NamedTuple):
    """The gestures of a `Chooser`, in the order of its flattened weights.

    Args:
        rotvecs: An example of each, (gestures, frames, joints, 3).
        families: A number for each, which the variants of one gesture share, such as its two sides.
    """

    rotvecs: Tensor
    families: Tensor


class Chooser(Protocol):
    """A `MotionModel` that chooses among a fixed set of gestures, so that votes can favour some."""

    @property
    def weights(self) -> Tensor:
        """How much each gesture is favoured, roughly in log odds. It is saved with the model."""

    def catalogue(self) -> Catalogue:
        """What the gestures look like."""


def is_chooser(model: object) -> TypeGuard[Chooser]:
    """From Python 3.12 on, `isinstance` with a protocol would miss `weights` that are a buffer."""
    return hasattr(model, "weights") and hasattr(model, "catalogue")


Kind = TypeVar("Kind", bound=type)
_KINDS: dict[str, type] = {}


def register_kind(name: str) -> Callable[[Kind], Kind]:
    """A class decorator that lets a `MotionModel` be saved and loaded.

    Args:
        name: What model files call the kind. For the command line to find it, install its module
            as an entry point of that name in the group `kinesica.generators`.
    """

    def register(kind: Kind) -> Kind:
        taken = _KINDS.get(name, kind)
        # A notebook defines its class anew whenever the cell is run.
        if (taken.__module__, taken.__qualname__) != (kind.__module__, kind.__qualname__):
            raise ArgumentError("name", f"{name!r} already belongs to {taken.__qualname__}.")
        _KINDS[name] = kind
        return kind

    return register


def find_kind(name: str) -> type:
    """The class registered as `name`. Only an installed entry point is ever imported for it."""
    if name not in _KINDS:
        for installed in entry_points(group=ENTRY_POINTS, name=name):
            installed.load()
    if name not in _KINDS:
        raise InputError(
            f"The generator kind {name!r} is unknown: import the module that registers it, or "
            f"install that as an entry point of {ENTRY_POINTS}."
        )
    return _KINDS[name]


def kind_name(model: MotionModel) -> str:
    """The name under which the class of `model` is registered."""
    for name, kind in _KINDS.items():
        if type(model) is kind:
            return name
    raise InputError(f"To save a {type(model).__name__}, decorate its class with register_kind.")


def seed_of(prosody: Tensor) -> int:
    """A seed that comes from the rhythm of the speech (frames, FEATURES), and so is its own."""
    loud = prosody[..., LOUDNESS].detach().cpu() > TYPICAL[LOUDNESS]
    return int(checksum(loud.numpy().tobytes())[:8], 16)


def row_rngs(seed: Seed, rows: int) -> list[np.random.Generator]:
    """An independent source of random numbers for each of `rows` performances.

    A row with a seed of its own draws what a batch of one with that seed would.
    """
    if isinstance(seed, str) or not isinstance(seed, Sequence):
        seeds = [(seed, row) for row in range(rows)]
    elif len(seed) == rows:
        seeds = [(each, 0) for each in seed]
    else:
        raise ArgumentError("seed", f"must be one number or {rows}, one a row, not {seed!r}.")
    return [np.random.default_rng([whole_number(each, "seed", 0), row]) for each, row in seeds]
