"""What the search compares. Its costs are squared distances between keys of unit variance."""

import numpy as np
import torch
from torch import Tensor

from kinesica.gesture.data.limbs import hand_directions
from kinesica.gesture.data.prosody import FEATURES, FPS, LOUDNESS, PITCH
from kinesica.gesture.model.context import WIDTH, windows
from kinesica.gesture.model.phrases.channels import STEP
from kinesica.gesture.model.phrases.library import Library
from kinesica.gesture.model.signals import SPEAKING

JOIN, SPEECH, PROPOSAL = 1.5, 0.5, 0.3  # what each kind of key counts for
# And what each part counts for within a join.
PARTS = {"arms": 1.0, "speeds": 0.4, "hands": 0.3, "trunk": 0.2, "stance": 0.2, "steps": 0.1}
LEVER = 0.2  # the metres that a radian of the head or the pelvis counts for
AHEAD = FPS // 2  # frames after which a phrase should be where the proposal is
SNAP = FPS // 5  # frames
BINS = 7  # into which a window of prosody is averaged
PITCH_WEIGHT = 1.5  # beside loudness
SPEED_WEIGHT = 0.5  # beside the places of the wrists, in following the proposal


class Keys:
    """The keys of every frame in `library`, and of the speech and the proposal to match with them.

    `positions` and `turns` are the upper body's `pose` in those frames.

    Attributes:
        join: The keys of the pose and its velocity.
        wanted: The keys of the speech, and of where the wrists are about to be and how fast.
        usual_speed: The hands' mean speed, in metres a frame.
        speed: Their speed in each frame, as a share of that.
        stroke, vigour: The root of its mean over the next `AHEAD` frames, and over the next second.
        snap: The same for their acceleration, over the next `SNAP` frames.
        effort: The `speed` that the speech alone would lead one to expect.
        spoken_effort: The mean effort wherever there is a voice.
        openers: Which columns of `join`, then of `wanted`, are the stance and the coming speech.
    """

    def __init__(self, library: Library, positions: Tensor, turns: Tensor) -> None:
        channels, frames = library.channels, library.frames.cpu()
        body = channels.body
        rotvecs = channels.rotvecs(frames)
        remaining = library.remaining.cpu()

        def later(series: Tensor, by: int) -> Tensor:
            return series[torch.arange(len(frames)) + remaining.clamp(max=by)]

        def coming(series: Tensor, span: int) -> Tensor:
            return torch.stack([later(series, by) for by in range(span)]).mean(0)

        arms, feet = positions[:, [*body.wrists, *body.elbows]], channels.feet(frames)
        trunk = [positions[:, list(body.shoulders)].flatten(1), LEVER * turns[:, body.head, :, 2]]
        pelvis = [frames[:, channels.place], LEVER * rotvecs[:, channels.pelvis]]
        parts = {
            "arms": arms,
            "speeds": (later(arms, 2) - arms)[:, :2],
            "hands": turns[:, list(body.wrists)] @ hand_directions(body)[..., None],
            "trunk": torch.cat(trunk, 1),
            "stance": torch.cat([*pelvis, feet[..., :2].diff(dim=1).flatten(1)], 1),
            "steps": feet[..., STEP][..., :2],
        }
        self.join = np.hstack(
            [(JOIN * PARTS[name]) ** 0.5 * _standard(part) for name, part in parts.items()]
        )

        context = windows(library.prosody.cpu())
        self._voice = _spread(self._binned(context))
        self.effort = library.response.effort(context.to(library.frames)).cpu().numpy()
        voiced = (context[..., LOUDNESS].amax(-1) > SPEAKING).numpy()
        self.spoken_effort = float(self.effort[voiced].mean()) if voiced.any() else 1.0

        wrists = arms[:, :2]
        speed = (later(wrists, 1) - wrists).norm(dim=-1)
        soon = coming(speed, AHEAD)
        self.usual_speed = max(float(speed.mean()), 1e-9)
        self.speed = (speed.mean(1) / self.usual_speed).numpy()
        self.stroke, self.vigour = (
            (each.mean(1) / self.usual_speed).sqrt().numpy() for each in (soon, coming(speed, FPS))
        )
        snap = coming((later(wrists, 2) - 2 * later(wrists, 1) + wrists).norm(dim=-1), SNAP).mean(1)
        self.snap = (snap / snap.mean().clamp(min=1e-9)).sqrt().numpy()
        self._centre = wrists.mean(0)
        self._reach, self._haste = _spread(wrists), _spread(soon.sqrt())
        self.wanted = self.of(context, later(wrists, AHEAD), soon)
        legs = [
            name in ("stance", "steps") for name, part in parts.items() for _ in part[0].ravel()
        ]
        columns = np.arange(self.wanted.shape[1])
        self.openers = np.append(legs, (columns < BINS * FEATURES) & (columns % BINS >= BINS // 2))

    def of(self, context: Tensor, wrists: Tensor, speeds: Tensor) -> np.ndarray:
        """The keys (..., size) to compare with `wanted`.

        Args:
            context: The speech, (..., WIDTH, FEATURES).
            wrists: Their places, (..., 2, 3).
            speeds: Theirs, in metres a frame, (..., 2).
        """
        keys = [
            SPEECH**0.5 * self._binned(context) / self._voice,
            PROPOSAL**0.5 * (wrists - self._centre).flatten(-2) / self._reach,
            (PROPOSAL * SPEED_WEIGHT * speeds).sqrt() / self._haste,
        ]
        return torch.cat(keys, -1).numpy()

    @staticmethod
    def _binned(context: Tensor) -> Tensor:
        bins = context.unflatten(-2, (BINS, WIDTH // BINS)).mean(-2)
        return torch.cat([bins[..., LOUDNESS], PITCH_WEIGHT * bins[..., PITCH]], -1)


def _spread(values: Tensor) -> float:
    """The root of the total variance of `values` (frames, ...)."""
    return max(float((values - values.mean(0)).square().sum() / len(values)) ** 0.5, 1e-6)


def _standard(values: Tensor) -> np.ndarray:
    return ((values - values.mean(0)).flatten(1) / _spread(values)).numpy()
