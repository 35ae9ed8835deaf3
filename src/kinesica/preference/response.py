"""How the qualities of an output answer to its controls, measured once to plan with."""

from collections.abc import Callable

import torch
from torch import Tensor

Describe = Callable[[Tensor, int, int], Tensor]
"""The qualities (n, qualities) that candidates (n, parameters) show in one take of a trial."""

MOST_TRIALS, PROBED_TRIALS = 32, 8  # on which the usual levels, and the controls, are measured
STEP = 0.7  # by which each control is moved either way
ALIKE = 3  # probed trials from which the response of any other is taken


class Response:
    """A piecewise linear model of the qualities, in standard units.

    0 is the untuned mean, and 1 is a clearly visible change: what the controls can do, together
    with how much trials differ. Qualities that never change are left out.

    Args:
        describe: Measures the qualities.
        start: The untuned candidate, which begins with the controls.
        controls: How many those are.
        trials: How many there are.

    Attributes:
        levels: The untuned qualities of some trials, (trials, qualities).
    """

    def __init__(self, describe: Describe, start: Tensor, controls: int, trials: int) -> None:
        self._describe, self._start = describe, start
        self._untuned: dict[tuple[int, int], Tensor] = {}
        steps = STEP * torch.eye(controls, len(start))
        tried = start + torch.cat([steps, -steps])
        probed = _some(trials, PROBED_TRIALS)
        slopes = torch.stack([describe(tried, t, 0) - self._raw(t, 0) for t in probed]) / STEP
        levels = torch.stack([self._raw(trial, 0) for trial in _some(trials, MOST_TRIALS)])
        scale = (slopes.mean(0).square().sum(0) / 2 + levels.var(0, correction=0)).sqrt()
        self._varies = scale > 1e-4
        self._centre, self._scale = levels.mean(0), scale
        self._slopes = self.in_units(slopes)
        self._probed = torch.stack([self.untuned(trial, 0) for trial in probed])
        self.levels = self.in_units(levels - self._centre)

    def __deepcopy__(self, memo: object) -> "Response":
        """Nothing in it changes, so copies of a tuner share it."""
        return self

    def in_units(self, changes: Tensor) -> Tensor:
        """Differences between measured qualities (..., qualities), in standard units."""
        return (changes / self._scale)[..., self._varies]

    def untuned(self, trial: int, take: int) -> Tensor:
        """The qualities that a take shows as it is."""
        return self.in_units(self._raw(trial, take) - self._centre)

    def measure(self, candidate: Tensor, trial: int, take: int) -> Tensor:
        """The qualities that it really shows under `candidate`."""
        return self.in_units(self._describe(candidate[None], trial, take)[0] - self._centre)

    def slopes(self, levels: Tensor) -> Tensor:
        """For takes at `levels` (n, qualities): the effect of each control, up and then down.

        Each quality answers as it did in the probed trials with the nearest level of it. A gain,
        for one, lowers hands that are high and raises those that are low.
        """
        gaps = (levels[:, None] - self._probed).abs()
        nearest = gaps.argsort(dim=1, stable=True).argsort(dim=1) < ALIKE
        return torch.einsum("npq,pcq->ncq", nearest / nearest.sum(1, keepdim=True), self._slopes)

    def _raw(self, trial: int, take: int) -> Tensor:
        if (trial, take) not in self._untuned:
            self._untuned[trial, take] = self._describe(self._start[None], trial, take)[0]
        return self._untuned[trial, take]


def effect(moves: Tensor, slopes: Tensor) -> Tensor:
    """The change in the qualities for `moves` (..., controls), given a `Response`'s `slopes`."""
    # Written so that at 0 the gradient is the mean of the two slopes.
    ups_and_downs = torch.cat([moves.abs() + moves, moves.abs() - moves], -1) / 2
    return (ups_and_downs[..., None, :] @ slopes)[..., 0, :]


def _some(trials: int, most: int) -> list[int]:
    count = min(most, trials)
    return [step * trials // count for step in range(count)]
