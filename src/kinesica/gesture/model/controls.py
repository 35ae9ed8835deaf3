"""Taste controls: numbers that each change one visible quality of any generator's output.

Zero changes nothing and ±1 is a strong change that still looks human. The filters are causal, so
a tuned generator streams like any other.
"""

import copy
from collections.abc import Mapping
from numbers import Real
from typing import Any

import torch
from torch import Tensor, nn

from kinesica.base.arguments import real_number
from kinesica.base.errors import ArgumentError, unknown
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.prosody import FPS, LOUDNESS
from kinesica.gesture.model.context import REACH
from kinesica.gesture.model.easing import bell
from kinesica.gesture.model.signals import Filter
from kinesica.gesture.model.stances import STANCES, regions, stance_directions

# The log gain that each of these puts on the left arm, the right arm, the torso and the head.
GAINS = {
    "size": (0.5, 0.5, 0.2, 0.0),
    "left_hand": (0.4, -0.4, 0.0, 0.0),
    "torso": (0.0, 0.0, 0.7, 0.0),
    "head": (0.0, 0.0, 0.0, 0.8),
}
DYNAMICS = ("energy", "smoothness", "stillness", "emphasis", "anticipation")
NAMES = (*GAINS, *DYNAMICS, *STANCES)
STRONGEST = 2  # the largest value that may be asked for: beyond it, joints leave a human's range
GLIDE = FPS  # frames that a stream takes to reach new values

# The share of the way to their input that the filters go in one frame.
SLOW, QUICK, RECOVERY = 0.06, 0.45, 0.05
# The strength of each control at 1: in log gain, or for stillness in the share of pace removed.
ENERGY, SMOOTHNESS, STILLNESS, TIMING = 0.6, 1.3, 0.9, 0.7
PAUSE, STRESS = 0.35, 0.7  # the loudness below which speech is a pause, and above which stressed
LEAST_PACE = 0.05  # a body in a pause never quite freezes
MOST_RECOVERY = 2  # the recovery quickens with the pace, up to this factor


def check_controls(named: Mapping[str, float]) -> None:
    """Refuse an unknown name, or a value that no body could follow."""
    if not isinstance(named, Mapping):
        raise ArgumentError("controls", f"must give names their values, not be {named!r}.")
    for name, value in named.items():
        if name not in NAMES:
            raise unknown("control", str(name), NAMES)
        real_number(value, f"controls.{name}", least=-STRONGEST, most=STRONGEST)


class Controls(nn.Module):
    """One value for each of `NAMES`, applied to rotation vectors (batch, frames, joints, 3).

    Each is also an attribute: `controls.energy = 0.5`.
    """

    gains: Tensor
    directions: Tensor

    def __init__(self, body: Body) -> None:
        super().__init__()
        self.values = nn.Parameter(torch.zeros(len(NAMES)), requires_grad=False)
        self.register_buffer("gains", torch.tensor(list(GAINS.values())) @ regions(body))
        self.register_buffer("directions", stance_directions(body))

    def __getattr__(self, name: str) -> Any:
        return float(self.values[NAMES.index(name)]) if name in NAMES else super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Any other number is meant for a control too, and a mistyped name must not pass.
        if name in NAMES or (isinstance(value, Real) and not isinstance(value, bool)):
            self.update({name: value})
        else:
            super().__setattr__(name, value)

    def update(self, named: Mapping[str, float]) -> None:
        """Set the `named` controls, each from -2 to 2, and leave the others as they are."""
        check_controls(named)
        for name, value in named.items():
            self.values.data[NAMES.index(name)] = float(value)

    def forward(
        self, rotvecs: Tensor, context: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """Apply `values`. `state`, from the call before, continues a stream."""
        if not self.values.any() or rotvecs.shape[1] == 0:
            return rotvecs, state
        return self.steer(self.values[None], rotvecs, context, state)

    def steer(
        self, values: Tensor, rotvecs: Tensor, context: Tensor, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Apply any `values`, (batch, controls) or (batch, frames, controls).

        Batch axes of length 1 broadcast.
        """
        values = values.reshape(len(values), -1, len(NAMES))
        gains, dynamics, stances = values.split([len(GAINS), len(DYNAMICS), len(STANCES)], -1)
        energy, smoothness, *timing = dynamics.movedim(-1, 0)[..., None, None]
        # The state is the last frame of each of five series. A new stream starts them at rest.
        slow, once, twice, last, offset = [rotvecs[:, 0]] * 5 if state is None else state

        slow = _low_pass(rotvecs, SLOW, slow)
        once = _low_pass(rotvecs, QUICK, once)
        twice = _low_pass(once, QUICK, twice)
        # Smoothing blends toward the filtered motion. Sharpening overshoots away from it.
        crisp = rotvecs + torch.tanh(SMOOTHNESS * smoothness) * (twice - rotvecs)
        lively = slow + torch.exp(ENERGY * energy) * (crisp - slow)
        if state is None:
            last, offset = lively[:, 0], torch.zeros_like(lively[:, 0])

        # Each step is scaled by the pace. The pose falls behind or runs ahead, then drifts back.
        pace = _pace(context, *timing)
        steps = lively.diff(dim=1, prepend=last[:, None])
        recovery = RECOVERY * pace.clamp(max=MOST_RECOVERY)
        offset = _recurrence(1 - recovery, (pace - 1) * steps, offset)

        gain = torch.exp(gains @ self.gains)[..., None]
        stance = torch.einsum("bfc,cjx->bfjx", stances, self.directions)
        ends = [series[:, -1] for series in (slow, once, twice, lively, offset)]
        return gain * (lively + offset) + stance, torch.stack(torch.broadcast_tensors(*ends))


class Steering:
    """A performance's controls: its `own` added to the model's, gliding to any change in either."""

    def __init__(self, model: Controls, named: Mapping[str, float]) -> None:
        self.model, self.own = model, copy.deepcopy(model)
        self.own.values.data.zero_()
        self.own.update(named)
        self._state: Tensor | None = None
        self._glide: Filter | None = None

    def __call__(self, rotvecs: Tensor, context: Tensor) -> Tensor:
        """The next frames (1, frames, joints, 3), as they are shown."""
        values = (self.model.values + self.own.values)[None, None]
        if self._glide is None:
            kernels = bell(GLIDE + 1).expand(len(NAMES), -1)
            self._glide = Filter(kernels, values.expand(-1, GLIDE, -1))
        if (self._glide.history != values).any():
            values = self._glide(values.expand(-1, rotvecs.shape[1], -1))
        if self._state is not None or values.any():
            rotvecs, self._state = self.model.steer(values, rotvecs, context, self._state)
        return rotvecs


def _pace(context: Tensor, stillness: Tensor, emphasis: Tensor, anticipation: Tensor) -> Tensor:
    """How much faster than untuned each frame moves, as (batch, frames, 1, 1)."""
    loudness = context[..., LOUDNESS]
    lags = torch.arange(-REACH, REACH + 1, device=loudness.device)

    def heard(at: float, width: float) -> Tensor:
        """The loudness under a Gaussian window, `at` frames ahead and `width` frames wide."""
        weights = torch.softmax(-0.5 * ((lags - at) / width) ** 2, 0)
        return (loudness @ weights)[..., None, None]

    # Soft switches: 0 to 1 for a pause, and -1 to 1 for stress and for a rising voice.
    pause = torch.sigmoid(10 * (PAUSE - heard(0, 3)))
    stress = torch.tanh(2 * (heard(0, 2) - STRESS))
    rise = torch.tanh(2 * (heard(5, 2.5) - heard(-5, 2.5)))
    in_pauses = (1 - STILLNESS * stillness * pause).clamp(min=LEAST_PACE)
    return in_pauses * torch.exp(TIMING * emphasis * stress + TIMING * anticipation * rise)


def _low_pass(series: Tensor, share: float, start: Tensor) -> Tensor:
    """A one-pole low-pass filter along the frames."""
    return _recurrence(torch.full_like(series[..., :1, :1], 1 - share), share * series, start)


def _recurrence(keep: Tensor, add: Tensor, value: Tensor) -> Tensor:
    """y_t = keep_t y_(t-1) + add_t along the frames, from y = `value`."""
    values = []
    for kept, added in zip(keep.unbind(1), add.unbind(1), strict=True):
        value = torch.addcmul(added, kept, value)
        values.append(value)
    return torch.stack(values, 1)
