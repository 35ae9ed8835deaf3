"""How the qualities of an output change with its controls, measured once to plan duels with."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Describe = Callable[[Tensor, int, Sequence[int]], Tensor]
"""The qualities (n, qualities) of a trial, under n settings (n, controls) or in n takes.

A single setting, or a single take, stands for all n.
"""

MOST_TRIALS, PROBED_TRIALS = 32, 8  # on which the usual levels, and the controls, are measured
STEP = 0.7  # by which each control is moved either way
ALIKE = 3  # probed trials from which the response of any other is taken


class Response:
    """A piecewise linear model of the qualities, in standard units.

    0 is the untuned mean, and 1 is a clearly visible change: what the controls can do, together
    with how much trials differ. Qualities that never change are left out.

    Args:
        describe: Measures the qualities.
        start: The untuned controls.
        trials: How many there are.

    Attributes:
        levels: The untuned qualities of some trials, (trials, qualities).
    """

    def __init__(self, describe: Describe, start: Tensor, trials: int) -> None:
        self._describe = describe
        self._measured: dict[tuple, Tensor] = {}
        steps = STEP * torch.eye(len(start))
        tried = start + torch.cat([steps, -steps])
        probed = _some(trials, PROBED_TRIALS)
        changes = [describe(tried, trial, [0]) - self._raw(start, trial, [0]) for trial in probed]
        slopes = torch.stack(changes) / STEP
        levels = torch.cat([self._raw(start, trial, [0]) for trial in _some(trials, MOST_TRIALS)])
        scale = (slopes.mean(0).square().sum(0) / 2 + levels.var(0, correction=0)).sqrt()
        self._varies = scale > 1e-4
        self._centre, self._scale = levels.mean(0), scale
        self._slopes = self.in_units(slopes)
        self._probed = torch.cat([self.measure(start, trial, [0]) for trial in probed])
        self.levels = self.in_units(levels - self._centre)

    def __deepcopy__(self, memo: object) -> "Response":
        """No answer changes it, so copies of a tuner share it and its measurements."""
        return self

    def in_units(self, changes: Tensor) -> Tensor:
        """Differences between measured qualities (..., qualities), in standard units."""
        return (changes / self._scale)[..., self._varies]

    def measure(self, controls: Tensor, trial: int, takes: Sequence[int]) -> Tensor:
        """The qualities (takes, qualities) that `takes` really show under `controls`."""
        return self.in_units(self._raw(controls, trial, takes) - self._centre)

    def slopes(self, levels: Tensor) -> Tensor:
        """For takes at `levels` (n, qualities): the effect of each control, up and then down.

        The result is (n, 2 * controls, qualities). Each quality changes as it did in the probed
        trials that had the nearest level of it, because an effect can depend on the level: smaller
        gestures lower the hands if they are high, and raise them if they are low.
        """
        gaps = (levels[:, None] - self._probed).abs()
        nearest = gaps.argsort(dim=1, stable=True).argsort(dim=1) < ALIKE
        return torch.einsum("npq,pcq->ncq", nearest / nearest.sum(1, keepdim=True), self._slopes)

    def _raw(self, controls: Tensor, trial: int, takes: Sequence[int]) -> Tensor:
        """Measurements are kept, since an undo or an excluded rater replays many answers."""
        if (key := (tuple(controls.tolist()), trial, tuple(takes))) not in self._measured:
            self._measured[key] = self._describe(controls[None], trial, takes)
        return self._measured[key]


def effect(moves: Tensor, slopes: Tensor) -> Tensor:
    """The change in the qualities for `moves` (..., controls), given a `Response`'s `slopes`."""
    # Written so that at 0 the gradient is the mean of the two slopes.
    ups_and_downs = torch.cat([moves.abs() + moves, moves.abs() - moves], -1) / 2
    return (ups_and_downs[..., None, :] @ slopes)[..., 0, :]


def _some(trials: int, most: int) -> list[int]:
    count = min(most, trials)
    return [step * trials // count for step in range(count)]
