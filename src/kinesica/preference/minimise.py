"""Minimise a function of a few numbers through duels."""

from collections.abc import Callable

from torch import Tensor, nn

from kinesica.base.arguments import real_number, whole_number
from kinesica.base.progress import track
from kinesica.preference.dbgd import DBGD
from kinesica.preference.simulate import simulate_duels


def minimise(
    loss: Callable[[Tensor], float], start: Tensor, seed: int, duels: int, step: float
) -> Tensor:
    """The best that DBGD finds from `start` in so many `duels`, as `step` shrinks fourfold.

    Args:
        loss: The function of a vector to minimise. Only comparisons of it are used.
        start: The first vector.
        seed: Fixes the directions that are tried.
        duels: How many are tried.
        step: The length of the first step.
    """
    whole_number(duels, "duels", least=0)
    real_number(step, "step", above=0)
    tuner = DBGD(nn.ParameterList([start.clone()]), step, step, seed=seed)
    outcomes = simulate_duels(tuner, lambda candidate, *_: loss(candidate), duels)
    for done, _ in enumerate(track(outcomes, "Tuning", duels), start=1):
        tuner.explore = tuner.exploit = step * 0.25 ** (done / duels)
    return tuner.best()
