"""The paper's protocol: its GP conditioned on every prefix of every track, on the scene's clock.

Put a track's goal first and its points after it. Whatever is known at any moment is then a leading
block, so one Cholesky factor L serves all moments: with w = L⁻¹y, the path after point k is
L[:, :k] w[:k] + L[:, k:] ε, with y and the path measured from the prior's mean.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kinesica.base.errors import ArgumentError
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.model.batches import LONGEST, like_lengths
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.igp import Readout

_ROWS = 250  # sampled at a time
_MOST_PAIRS = 100_000_000  # of points on one track, summed over a scene; each takes 24 bytes


def track_lengths(scene: Scene) -> list[int]:
    """The number of points in each track, if they are short and few enough to factorise whole."""
    lengths = np.diff(scene.offsets).tolist()
    if max(lengths) > LONGEST:
        complaint = f"needs tracks of up to {LONGEST} points, and {scene.name} has longer."
        raise ArgumentError("absolute_clock", complaint)
    if sum(length**2 for length in lengths) > _MOST_PAIRS:
        complaint = f"holds every track whole, and {scene.name} has too many: score a part of it."
        raise ArgumentError("absolute_clock", complaint)
    return lengths


@dataclass(frozen=True, eq=False)
class Prefixes:
    """A GP's posterior after every prefix of every track in a scene."""

    scene: Scene
    # Each is (2, points, points) for each person, and is read at [axis, j, k].
    means: list[Tensor]  # the expected point j, given the points up to k
    choleskys: list[Tensor]  # how point j depends on the noise that enters at point k

    @classmethod
    @torch.no_grad()
    def of(cls, gp: PedestrianGP, scene: Scene, goals: bool) -> "Prefixes":
        """With `goals`, each track's last point is known from the start."""
        lengths = track_lengths(scene)
        table = np.column_stack([scene.time / gp.step, scene.position])
        tracks = next(gp.parameters()).new_tensor(table).split(lengths)
        means, factors = {}, {}
        for people in like_lengths(lengths):
            points = pad_sequence([tracks[person] for person in people], True, torch.nan)
            last = torch.stack([tracks[person][-1:] for person in people])
            points = torch.cat([last if goals else last * torch.nan, points], 1)
            prior, factor = gp.marginal(points[..., 0])
            values = (points[..., 1:].nan_to_num().mT - prior)[..., None]
            white = torch.linalg.solve_triangular(factor, values, upper=False)
            mean = (factor * white.mT).cumsum(-1).add_(prior[..., None]).cpu()
            factor = factor.float().cpu()
            for index, person in enumerate(people):
                own = slice(1, lengths[person] + 1)
                means[person], factors[person] = (x[index, :, own, own] for x in (mean, factor))
        return cls(scene, *([found[p] for p in range(len(lengths))] for found in (means, factors)))

    def next_means(self) -> Tensor:
        """(rows, 2) The expected position at the row after each; NaN at a track's end."""
        end = torch.full((1, 2), torch.nan)
        return torch.cat([part for mean in self.means for part in (mean.diagonal(-1, 1, 2).T, end)])

    def read_out(
        self, rows: np.ndarray, readout: Readout, repeats: int, generator: torch.Generator
    ) -> Tensor:
        """(repeats, rows, 2) The next position after `rows`, which hold whole moments."""
        moment = np.unique(self.scene.time, return_inverse=True)[1]
        arrived = np.bincount(moment[rows]).cumsum()
        batch = arrived[moment[rows]] // _ROWS
        guess = torch.empty(repeats, len(rows), 2, dtype=torch.float64)
        count = readout.samples * repeats
        for chosen in (batch == number for number in np.unique(batch)):
            points, origin, target = self._sample(rows[chosen], count, generator)
            crowd = torch.from_numpy(moment[origin] - moment[origin].min())
            logs = readout.log_potential_of(points, crowd, torch.from_numpy(moment[target]))
            shares = readout.shares(logs.T.unflatten(0, (-1, repeats)), generator)
            first = torch.from_numpy(np.flatnonzero(target == origin + 1))
            draws = points[:, first].unflatten(-1, (-1, repeats)).permute(2, 3, 1, 0)
            guess[:, chosen] = (shares[..., crowd[first], None] * draws).sum(0).double()
        return guess

    def _sample(
        self, rows: np.ndarray, draws: int, generator: torch.Generator
    ) -> tuple[Tensor, np.ndarray, np.ndarray]:
        """Sample each path from one of `rows` to the end of its track.

        Returns the points (2, n, draws) of all paths, and for each point the scene's row that its
        path starts from (n,) and the row that it predicts (n,).
        A person's paths from different rows share their noise, decorrelated by random signs.
        """
        people, offsets = self.scene.person[rows], self.scene.offsets
        counts = offsets[people + 1] - rows - 1
        ends, origin = counts.cumsum(), rows.repeat(counts)
        target = origin + 1 + np.arange(len(origin)) - (ends - counts).repeat(counts)
        start = offsets[people].repeat(counts)
        now, later = torch.from_numpy(origin - start), torch.from_numpy(target - start)
        points = torch.empty(2, len(origin), draws)
        edges = [0, *ends[np.diff(people, append=-1) != 0]]
        for person, first, stop in zip(np.unique(people), edges[:-1], edges[1:], strict=True):
            k, j, cholesky = now[first:stop], later[first:stop], self.choleskys[person]
            unknown = cholesky.shape[-1] - int(k[0])
            signs = 2 * torch.randint(2, (2, unknown, unknown), generator=generator) - 1
            loads = cholesky[:, j, -unknown:] * signs.triu(1)[:, k - k[0]]
            noise = torch.randn(2, unknown, draws, generator=generator)
            # The first column is zero, as that point is known, so it can carry the mean.
            loads[..., 0], noise[:, 0] = self.means[person][:, j, k], 1
            for axis in range(2):
                torch.mm(loads[axis], noise[axis], out=points[axis, first:stop])
        return points, origin, target
