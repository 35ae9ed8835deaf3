"""What the generator hears at each frame: the prosody of a third of a second either way."""

from torch import Tensor
from torch.nn.functional import pad

REACH = 10  # frames
WIDTH = 2 * REACH + 1


def sliding(frames: Tensor, width: int = WIDTH) -> Tensor:
    """Every run of `width` frames: (..., T, channels) -> (..., T - width + 1, width, channels)."""
    return frames.unfold(-2, width, 1).transpose(-1, -2)


def windows(prosody: Tensor) -> Tensor:
    """The context (..., T, WIDTH, FEATURES) of each frame of `prosody` (..., T, FEATURES)."""
    return sliding(pad(prosody, (0, 0, REACH, REACH)))  # with silence before and after
