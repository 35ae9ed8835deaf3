"""Scoring performances against a speaker's held-out motion."""

from collections.abc import Sequence

import torch
from torch import Tensor

from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.prosody import FPS, LOUDNESS
from kinesica.gesture.data.take import Take
from kinesica.gesture.metrics import statistics
from kinesica.gesture.metrics.statistics import motion_windows, rate, spread

Tracks = Sequence[Tensor]
"""For each of some takes, the shoulders, elbows and wrists (frames, 6, 3)."""

SHOULDERS, ARMS, WRISTS = slice(0, 2), slice(2, 6), slice(4, 6)
_MISMATCH = 2 * FPS  # the least shift after which speech no longer goes with the motion
_STROKE = 7  # frames before a stress in which a stroke that lands on it is under way
_FRECHET_WINDOWS, _NOVELTY_WINDOWS = 20_000, 300  # the most that each metric samples


class MotionMetrics:
    """Scores performances against a speaker's real motion.

    Args:
        body: The speaker's upper body.
        train: The takes that a generator might copy from, which novelty is measured against.
        held_out: The takes whose motion is the reference for every other metric.
    """

    def __init__(self, body: Body, train: Sequence[Take], held_out: Sequence[Take]) -> None:
        self.body = body
        self.mocap = [self.track(take.motion) for take in train]
        self.human = [self.track(take.motion) for take in held_out]
        # Every cosine frequency gets the same variance, so movement counts as much as place.
        features = statistics.cosine_features(_windows(self.mocap, _FRECHET_WINDOWS))
        self._units = features.var(dim=0).sum(dim=0).mul(statistics.COSINES).sqrt().clamp(min=1e-6)
        self._speeds = _derivatives(self.human, 1)
        self._features = self._window_features(self.human)
        self._sizes = self._sizes_of(self.human)

    def track(self, motion: Motion) -> Tensor:
        """The points of `motion` that `Tracks` hold."""
        body = self.body
        return body.track(motion)[:, [*body.shoulders, *body.elbows, *body.wrists]].detach().cpu()

    def score(self, performances: Sequence[Tracks], takes: Sequence[Take]) -> dict[str, float]:
        """Every metric, averaged over `performances` of the speech in `takes`."""
        each = [
            self._statistics(performance) | coupling(performance, takes)
            for performance in performances
        ]
        scores = mean_scores(each)
        if len(performances) > 1:
            scores["diversity"] = self.diversity(performances)
        return scores

    def diversity(self, performances: Sequence[Tracks]) -> float:
        """How far apart the wrists are between performances, as a share of chance.

        Chance is the distance between the human's wrists at two unrelated moments.
        """
        wrists = torch.stack([torch.cat(list(each))[:, WRISTS] for each in performances])
        apart = (wrists - wrists.roll(1, dims=0)).norm(dim=-1).mean()
        human = torch.cat(self.human)[:, WRISTS]
        shuffled = human[torch.randperm(len(human), generator=torch.Generator().manual_seed(0))]
        return float(apart / (human - shuffled).norm(dim=-1).mean())

    def _statistics(self, performance: Tracks) -> dict[str, float]:
        points = torch.cat(list(performance))
        depths = statistics.trunk_depth(points[:, WRISTS], points[:, SHOULDERS])
        sizes = self._sizes_of(performance)
        scores = {
            **{name: sizes[name] / human for name, human in self._sizes.items()},
            "hellinger": statistics.hellinger(_derivatives(performance, 1), self._speeds),
            "frechet": statistics.frechet(self._window_features(performance), self._features),
            "intrusion": (depths > 0).any(dim=1).float().mean(),
        }
        return {name: float(score) for name, score in scores.items()}

    def _sizes_of(self, performance: Tracks) -> dict[str, Tensor]:
        """What is reported as a share of the human's."""
        queries = _windows(performance, _NOVELTY_WINDOWS)
        nearest = [
            statistics.nearest_distance(queries, motion_windows(t[:, ARMS])) for t in self.mocap
        ]
        return {
            "speed": _derivatives(performance, 1).mean(),
            "jerk": _derivatives(performance, 3).mean(),
            "spread": spread(torch.cat(list(performance))[None, :, ARMS]).square().mean().sqrt(),
            "novelty": torch.stack(nearest).amin(dim=0).mean(),
        }

    def _window_features(self, performance: Tracks) -> Tensor:
        features = statistics.cosine_features(_windows(performance, _FRECHET_WINDOWS))
        return (features / self._units).flatten(1)


def coupling(performance: Tracks, takes: Sequence[Take]) -> dict[str, float]:
    """How wrist speed follows the loudness of its own speech and of other speech, and `stress`.

    Other speech is the same takes, shifted by every amount from two seconds up.
    """
    speed = _derivatives(performance, 1).mean(dim=1)
    loudness = torch.cat([take.prosody[1:, LOUDNESS] for take in takes])
    by_shift = statistics.circular_correlations(speed, loudness)
    least = min(_MISMATCH, len(by_shift) // 3)
    mismatched = by_shift[least:-least]
    return {
        "coupling": float(by_shift[0]),
        "coupling_mismatched": float(mismatched.mean()),
        "coupling_noise": float(mismatched.std()),
    } | stress(performance, takes)


def stress(performance: Tracks, takes: Sequence[Take]) -> dict[str, float]:
    """The wrists' speed just before stressed syllables, over that in the second around them.

    It is left out if the speech has no stress.
    """
    seconds, half = [], FPS // 2
    for track, take in zip(performance, takes, strict=True):
        speed, peaks = _derivatives([track], 1).mean(dim=1), statistics.stresses(take.prosody)
        peaks = peaks[(peaks >= half) & (peaks + half <= len(speed))]
        seconds.append(speed[peaks[:, None] + torch.arange(-half, half)])
    if not len(speeds := torch.cat(seconds)):
        return {}
    stroke, usual = speeds[:, half - _STROKE : half].mean(), speeds.mean()
    return {"stress": float((stroke + statistics.FLOOR) / (usual + statistics.FLOOR))}


def mean_scores(each: Sequence[dict[str, float]]) -> dict[str, float]:
    """The mean of each metric over some performances."""
    return {name: sum(scores[name] for scores in each) / len(each) for name in each[0]}


def _derivatives(performance: Tracks, order: int) -> Tensor:
    return torch.cat([rate(track[None, :, WRISTS], order)[0] for track in performance])


def _windows(performance: Tracks, most: int) -> Tensor:
    """About `most` windows of the arms, evenly spread."""
    step = 1 + sum(map(len, performance)) // most
    return torch.cat([motion_windows(track[:, ARMS])[::step] for track in performance])
