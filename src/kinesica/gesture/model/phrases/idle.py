"""Standing at ease: a loop in the speaker's resting pose, and the recorded frames like it."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d

from kinesica.gesture.data.prosody import FPS, LOUDNESS
from kinesica.gesture.model.phrases.channels import HEIGHT, PLACE, SWING, TILT, Channels
from kinesica.gesture.model.resting import resting_pose
from kinesica.gesture.model.signals import SPEAKING

IDLE_FRAMES = 12 * FPS
HARMONICS = 12  # that the loop keeps, which leaves no sway quicker than once a second
MOST_TURN, MOST_SHIFT = 0.02, 0.015  # the sway of a joint in radians, and of the pelvis in metres
# At ease, the wrists are within NEAR metres of the idle pose's and slower than SLOW m/s, and the
# head is within FACING radians of it.
NEAR, SLOW, FACING = 0.12, 0.15, 0.2


def idle_loop(channels: Channels, frames: Tensor, prosody: Tensor) -> Tensor:
    """`IDLE_FRAMES` that begin and end in the idle pose, from recorded `frames` and their speech.

    The pose sways as the speaker did in their calmest seconds, forward and back, and only slightly.
    """
    body, rotvecs = channels.body, channels.rotvecs(frames)
    calm, upper = resting_pose(body, rotvecs[:, body.joints], prosody[:, LOUDNESS])
    pose = frames.new_zeros(channels.size)
    channels.rotvecs(pose)[body.joints] = upper
    for frame, wrist in zip(calm, body.anatomy.wrists, strict=True):
        hand = body.skeleton.subtree(wrist)
        channels.rotvecs(pose)[hand] = rotvecs[frame, hand]
    pose[channels.place] = frames[:, channels.place].mean(0)
    if channels.legs:  # they take the usual stance
        feet, usual = channels.feet(pose), channels.feet(frames)
        planted = usual[usual[..., SWING].sum(1).argsort(stable=True)[: 1 + len(usual) // 2]]
        planted[..., :2] -= planted[..., :2].mean(1, keepdim=True)
        for part in (PLACE, TILT, HEIGHT):
            feet[:, part] = planted[..., part].median(0).values

    swaying, half = slice(channels.place.stop), min(IDLE_FRAMES // 2, len(frames) - 1)
    first = int(avg_pool1d(rotvecs.diff(dim=0).norm(dim=-1).sum(1)[None], half, 1).argmin())
    calmest = frames[first : first + half, swaying]
    spectrum = torch.fft.rfft(torch.cat([calmest, calmest.flip(0)]), dim=0, norm="forward")
    sway = torch.fft.irfft(spectrum[: 1 + HARMONICS], IDLE_FRAMES, dim=0, norm="forward")
    sway = (sway - sway[0]).unflatten(1, (-1, 3))
    most = torch.tensor([*(MOST_TURN for _ in body.skeleton.joints), MOST_SHIFT])
    scales = (most / sway.norm(dim=-1).amax(0).clamp(min=1e-9)).clamp(max=1)
    loop = pose.repeat(IDLE_FRAMES, 1)
    loop[:, swaying] += (scales[:, None] * sway).flatten(1)
    return loop


def at_ease(
    channels: Channels, frames: Tensor, prosody: Tensor, positions: Tensor, turns: Tensor
) -> Tensor:
    """Whether the speaker is silent and still in each of `frames`, much as in the idle pose.

    `positions` and `turns` are the upper body's `pose` in `frames`, and then in the idle loop.
    """
    body, rows = channels.body, slice(len(frames) + 1)
    wrists, gaze = positions[rows, list(body.wrists)], turns[rows, body.head, :, 2]
    return (
        (prosody[:, LOUDNESS] < SPEAKING)
        & ((wrists[:-1] - wrists[-1]).norm(dim=-1) < NEAR).all(1)
        & (FPS * wrists.diff(dim=0).norm(dim=-1) < SLOW).all(1)
        & ((gaze[:-1] - gaze[-1]).norm(dim=-1) < FACING)
        & (channels.feet(frames)[..., SWING] == 0).all(1)
    )
