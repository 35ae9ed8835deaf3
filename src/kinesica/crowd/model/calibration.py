"""Correcting a model's forecasts by its own errors at a site, in closed form.

Two ridge regressions move the forecast, and a factor on its spread makes the 90% regions hold 90%.
The evidence is counted in people, since one person's many cases tell little more than one.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kinesica.crowd.data.plane import as_complex
from kinesica.crowd.model.inputs import ModelInputs
from kinesica.crowd.model.knots import interpolation
from kinesica.crowd.model.mixture import GaussianMixture, Prediction

COVERAGE = 0.9
_BLEND_RIDGE, _STATE_RIDGE, _SPREAD_RIDGE = 15.0, 1000.0, 8.0  # counted in people
_AXES_APART = 0.5  # the scale of a difference between the axes, beside what they share
_ALIKE = 0.4  # paces by which the velocities of people who walk the same way differ
_NEARBY = 5.0  # strides over which a neighbour's weight in the flow falls by a factor of e
_NOBODY = 0.2  # a weight that is added to the neighbours', so that a few far ones count for little
_SOFTENING = 0.3  # of the median error: smaller errors count by their squares, larger by their size
_FACTORS = (0.3, 0.5, 0.7, 1.0, 1.4, 2.2)  # on the spread; the right one is interpolated
_SAMPLES = 19  # with the truth, each rank is worth 5%
_MOST_RANKED = 3000  # cases
_AGES = (1, 5)  # ticks in view, which separate those seen once, new tracks and old ones
_WALKING = 0.35  # strides a tick
_KINDS = 2 * (len(_AGES) + 1)


class Cues(NamedTuple):
    """What a correction depends on, in each agent's frame."""

    velocities: Tensor  # (agents, 2, horizon, n) other guesses at the mean velocity, in paces
    state: Tensor  # (agents, width) the network's
    travel: Tensor  # (agents, 1, horizon) the way covered at one pace
    kind: Tensor  # (agents,) by age and by walking or not; -1 for someone away from the site

    @classmethod
    def of(cls, inputs: ModelInputs, prediction: Prediction, ticks: Tensor) -> "Cues":
        """For a `prediction` at `ticks` (agents or 1, horizon) from `inputs` with precedents.

        As with the network's features, small arrays are quickest in NumPy and complex numbers.
        """
        assert inputs.precedents is not None
        assert prediction.state is not None
        assert inputs.features is not None
        past, pace = _points(inputs.past), inputs.features.pace.double().numpy()[:, None]
        best, ticks = _points(prediction.paths[:, 0]), ticks.nan_to_num()
        elapsed = np.maximum(ticks.numpy(), 1e-6)
        changing = [
            best / elapsed,
            (_points(prediction.mixture.mean) - best) / elapsed,
            inputs.precedents.usual_change(ticks),
        ]
        steady = np.hstack([past[:, 1:] - past[:, :-1], _flow(inputs, past, pace)])
        guesses = np.dstack([*changing, steady[:, None].repeat(best.shape[1], 1)])
        guesses *= 1 / pace[..., None]
        # A second copy, with the sign turned across the heading, lets the two axes differ a little.
        guesses = np.dstack([guesses, _AXES_APART * guesses.conj()])
        velocities = np.stack([guesses.real, guesses.imag], 1)

        span = past.shape[1] - 1
        age, walking = span - inputs.observed.numpy().argmax(1), abs(past[:, 0]) > _WALKING * span
        kind = 2 * np.minimum(_AGES, span).searchsorted(age, "right") + walking
        kind = np.where(inputs.precedents.found.numpy(), kind, -1)
        travel, tensor = (pace * ticks.numpy())[:, None], torch.from_numpy
        state = prediction.state.to(inputs.past)
        return cls(tensor(velocities), state, tensor(travel), tensor(kind))

    @property
    def old(self) -> Tensor:
        """Whether each agent (agents,) has been seen for long enough to have its path moved."""
        return self.kind >= _KINDS - 2


@dataclass(frozen=True)
class Calibration:
    """A site's corrections, each given at the `knots`."""

    knots: Tensor  # (knots,) ticks
    blend: Tensor  # (n, knots) the weights of `Cues.velocities`
    readout: Tensor  # (width, 2, knots) those of `Cues.state`
    log_factors: Tensor  # (kinds, knots) on the spread

    @classmethod
    def fit(
        cls,
        knots: Tensor,
        prediction: Prediction,
        cues: Cues,
        truth: Tensor,
        people: Tensor,
        importance: Tensor,
    ) -> "Calibration":
        """Learn from forecasts at `knots` that did not know their `truth` (cases, 2, knots).

        `truth` is NaN where it is unknown, and `people` (cases,) numbers whose each case is.
        Each case counts by its `importance` (cases,).
        """
        known = ~truth[:, 0].isnan() & (cues.kind >= 0)[:, None]
        misses = ((truth - prediction.paths[:, 0]) / cues.travel).nan_to_num()
        counted, errors = known & cues.old[:, None], misses.norm(dim=1)
        usual = errors.masked_fill(~counted, torch.nan).nanmedian(0).values
        # Least squares with these weights comes close to the least mean distance.
        weights = (counted * cues.travel[:, 0] / (errors + _SOFTENING * usual + 1e-9)).nan_to_num()
        weights *= importance[:, None]
        weights *= _headcount(counted, people) / weights.sum(0).clamp_min(1e-12)

        columns = zip(cues.velocities.unbind(2), misses.unbind(2), weights.T, strict=True)
        blend, readout = zip(*(_regress(*column, cues.state) for column in columns), strict=True)
        unscaled = knots.new_zeros(_KINDS, len(knots))
        moved = cls(knots, torch.stack(blend, -1), torch.stack(readout, -1), unscaled)

        rows = torch.arange(0, len(truth), 1 + len(truth) // _MOST_RANKED)
        mixture = moved.apply(prediction, cues, knots[None]).mixture[rows]
        held, people = _held(mixture, truth[rows]), people[rows]
        weights = (known * importance[:, None])[rows]
        overall = _log_factor(held, weights, people, unscaled[0])
        kinds = cues.kind[rows] == torch.arange(_KINDS)[:, None]
        each = [_log_factor(held, weights * kind[:, None], people, overall) for kind in kinds]
        return replace(moved, log_factors=torch.stack(each))

    def apply(self, prediction: Prediction, cues: Cues, ticks: Tensor) -> Prediction:
        """`prediction` at `ticks` (agents or 1, horizon), corrected for those at the site."""
        basis = interpolation(self.knots, ticks.nan_to_num())
        change = (cues.velocities * (self.blend @ basis).mT[:, None]).sum(-1)
        change += (cues.state @ self.readout.flatten(1)).unflatten(1, (2, -1)) @ basis
        shift = (change * cues.travel * cues.old[:, None, None])[:, None]
        log_factors = self.log_factors[cues.kind] * (cues.kind >= 0)[:, None]
        mixture = prediction.mixture.scaled((log_factors[:, None] @ basis).exp()[:, None])
        mixture = replace(mixture, means=mixture.means + shift)
        return replace(prediction, mixture=mixture, paths=prediction.paths + shift)


def _points(paths: Tensor) -> ndarray:
    """`paths` (..., 2, steps) as complex numbers (..., steps)."""
    return as_complex(paths.numpy().mT)


def _flow(inputs: ModelInputs, past: ndarray, pace: ndarray) -> ndarray:
    """Four means (agents, 4) over the neighbours who walk each agent's way, relative to it.

    They are the latest and the overall velocity of those nearby, and the latest velocity and the
    place of those ahead.
    """
    others, span = _points(inputs.others), past.shape[1] - 1
    own, place = past[:, :1] / -span, others[..., -1]
    lately, overall = (place - others[..., -3]) / 2 - own, (place - others[..., 0]) / span - own
    unlike = (abs(overall) / (_ALIKE * pace)) ** 2
    beside = np.exp(-unlike - abs(place) / _NEARBY) * inputs.present.numpy()
    ahead = beside * (1 + np.tanh(place.real / 2)) / 2  # a sigmoid that cannot overflow
    weights = np.array([beside, beside, ahead, ahead])
    values = np.array([lately, overall, lately, place / (2 * _NEARBY)])
    return ((weights * values).sum(-1) / (weights.sum(-1) + _NOBODY)).T


def _regress(
    velocities: Tensor, misses: Tensor, weights: Tensor, state: Tensor
) -> tuple[Tensor, Tensor]:
    """At one knot: the blend that best explains `misses`, and the read-out for what it leaves."""
    variance = (weights @ misses.square().sum(1) / weights.sum()).nan_to_num()
    rows = velocities.flatten(0, 1), misses.flatten(), weights.repeat_interleave(2)
    blend = _ridge(*rows, _BLEND_RIDGE * variance)
    rest = misses - velocities @ blend
    return blend, _ridge(state, rest, weights, _STATE_RIDGE * state.square().mean())


def _ridge(features: Tensor, targets: Tensor, weights: Tensor, strength: Tensor) -> Tensor:
    """The B that minimises Σ wᵢ |yᵢ - B'xᵢ|² + strength |B|²."""
    weighted = features.T * weights
    penalty = (strength + 1e-9) * torch.eye(features.shape[1])
    return torch.linalg.solve(weighted @ features + penalty, weighted @ targets)


def _headcount(counted: Tensor, people: Tensor) -> Tensor:
    """How many people (knots,) have a case that is `counted` (cases, knots)."""
    return torch.tensor([len(people[column].unique()) for column in counted.T]).double()


def _held(mixture: GaussianMixture, truth: Tensor) -> Tensor:
    """Whether the region holds the truth (factors, cases, knots), under each of `_FACTORS`."""
    mixture, generator = mixture.for_drawing(), torch.Generator()
    # One seed picks the same components, so the draws at any factor lie on a line through these.
    centres, draws = (
        mixture.scaled(factor).sample(_SAMPLES, generator.manual_seed(0)) for factor in (0, 1)
    )
    levels = [mixture.scaled(f).ranks(truth, centres.lerp(draws, f))[0] for f in _FACTORS]
    return torch.stack(levels) <= COVERAGE


def _log_factor(held: Tensor, weights: Tensor, people: Tensor, prior: Tensor) -> Tensor:
    """The log of the factor (knots,) at which `COVERAGE` is held, drawn toward `prior`."""
    shares = ((held * weights).sum(1) / weights.sum(0)).nan_to_num().cummax(0).values
    grid = prior.new_tensor(_FACTORS).log()
    passed = ((COVERAGE - shares[:-1]) / shares.diff(dim=0).clamp_min(1e-6)).clamp(0, 1)
    evidence = _headcount(weights > 0, people)
    return prior.lerp(grid[0] + grid.diff() @ passed, evidence / (evidence + _SPREAD_RIDGE))
