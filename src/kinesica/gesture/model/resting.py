"""The pose that a speaker rests in."""

import torch
from torch import Tensor

from kinesica.gesture.data.body import Body
from kinesica.gesture.model.clearance import depths
from kinesica.gesture.model.stances import regions

CALM_SHARE = 0.05  # of the frames, among which the resting pose is chosen
# What a resting hand's frame gains in activity for each standard deviation of its height, and for
# each metre that it is inside the body.
HEIGHT_COST, INTRUSION_COST = 2, 50


def calm_frame(wrists: Tensor, loudness: Tensor, penalty: Tensor | float = 0) -> int:
    """The medoid of the frames with low, slow `wrists` (frames, wrists, 3) and little voice."""
    speeds = torch.gradient(wrists, dim=0)[0].norm(dim=-1).sum(-1)
    signs = [wrists[..., 1].sum(-1), speeds, loudness]
    activity = torch.stack(list(map(_standard, signs))).sum(0) + penalty
    calmest = activity.argsort(stable=True)[: 1 + int(CALM_SHARE * len(wrists))]
    places = wrists[calmest].flatten(1)
    return int(calmest[torch.cdist(places, places).sum(1).argmin()])


def resting_pose(body: Body, rotvecs: Tensor, loudness: Tensor) -> tuple[list[int], Tensor]:
    """For each arm a calm frame with its hand down and clear of the body, and the pose (K, 3).

    The arms are chosen apart, since a speaker may never drop both at once. The trunk and head take
    their mean pose, which faces the listener.

    Args:
        body: The speaker's upper body.
        rotvecs: The recorded poses, (frames, K, 3).
        loudness: Of the speech that went with them, (frames,).
    """
    arms = regions(body)[:2, :, None]
    poses = rotvecs * arms.sum(0)
    wrists = body.positions(body.from_rotvecs(poses))[:, list(body.wrists)]
    penalties = (
        HEIGHT_COST * _standard(wrists[..., 1]) + INTRUSION_COST * depths(body, poses).relu()
    )
    frames = [calm_frame(wrists[:, [side]], loudness, penalties[:, side]) for side in range(2)]
    return frames, (poses[frames] * arms).sum(0)


def _standard(values: Tensor) -> Tensor:
    return (values - values.mean()) / values.std().clamp(min=1e-6)
