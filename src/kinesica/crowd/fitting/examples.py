"""The examples on which the mixture is trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import torch
from lightning_utilities import apply_to_collection
from torch import Tensor

from kinesica.base.errors import InputError
from kinesica.crowd.data.sampling import allowances, rows_at, sample_tracks
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.fitting.augmentation import Augmentation, BatchRng
from kinesica.crowd.model.history import recent_past
from kinesica.crowd.model.inputs import ModelInputs
from kinesica.crowd.model.neighbours import nearest
from kinesica.crowd.model.network import NEIGHBOUR_RADIUS, Network
from kinesica.crowd.model.precedents import Precedents, TrackIndex

# The most rows at one tempo, of each scene and of all together.
MOST_EXAMPLES = 100_000, 500_000  # more would hardly be drawn
MOST_SEARCHED = 1_500_000, 2_500_000  # for precedents; an adapted model keeps a million
_OLDER = 2  # ticks kept from before the model's memory, which bridge a gap at its start


@dataclass(frozen=True)
class Batch:
    """Examples in their agents' own frames."""

    inputs: ModelInputs
    ticks: Tensor  # (steps,) first that of the goal, for those who have one, and then rising
    future: Tensor  # (examples, 2, steps) NaN once a track is lost
    noisy_future: Tensor  # the same, with the noise that the past was given

    def __len__(self) -> int:
        return len(self.future)

    def to(self, device: torch.device, **_: bool) -> "Batch":
        return apply_to_collection(self, Tensor, lambda x: x.to(device), allow_frozen=True)


@dataclass(frozen=True)
class Examples:
    """One row for each person at each moment, in strides from where that person then is."""

    network: Network
    index: TrackIndex | None  # for precedents, with a group for each scene at each tempo
    past: Tensor  # (rows, steps, 2) NaN where unseen
    future: Tensor  # (rows, steps, 2) at `_future_ticks`, NaN from the first that is unseen
    others: Tensor  # (rows, 1 + neighbours) the row itself, and then its neighbours' rows
    whereabouts: Tensor  # (rows, 4) the x, y, tick and group in `index`
    cdf: Tensor  # (rows,) the running sum of the probabilities of being drawn

    @classmethod
    def cut(
        cls,
        scenes: Sequence[Scene],
        steps: Sequence[float],
        network: Network,
        balance: float,
        most_searched: tuple[int, int] = MOST_SEARCHED,
    ) -> "Examples":
        """Cut `scenes` with each of `steps` seconds as the tick.

        At a `balance` of 0 every observation is as likely to be drawn, and at 1 every scene.
        """
        table: list[np.ndarray] = []
        tracks, groups = [], count()
        for step in steps:
            tick = abs(step)
            limits = (allowances(scenes, tick, *most) for most in (MOST_EXAMPLES, most_searched))
            for scene, most, searched in zip(scenes, *limits, strict=True):
                played, group = scene if step > 0 else _backwards(scene), next(groups)
                start = len(table[0]) if table else 0
                _extend(table, _columns(played, tick, most, network, balance, start, group))
                if network.precedents:
                    played = sample_tracks(played, searched / max(rows_at(scene, tick), 1))
                    tracks.append(TrackIndex.of(played, tick, float(network.stride), group))
        *columns, weights = map(torch.from_numpy, table)
        if weights.sum() == 0:
            raise InputError(
                f"{scenes[0].name}: nobody is seen for {steps[0]:g} s, which training needs."
            )
        past, future, others, whereabouts = columns
        cdf = weights.cumsum(0) / weights.sum()
        index = TrackIndex.join(tracks) if tracks else None
        return cls(network, index, past, future, others, whereabouts, cdf)

    def draw(self, arrival: int, augmentation: Augmentation, rng: BatchRng) -> Batch:
        """Random, augmented examples. A known goal is the position at the tick `arrival`."""
        network = self.network
        rows = torch.searchsorted(self.cdf, rng.uniform().double(), right=True)
        others = self.others[rows]
        own = others == rows[:, None]
        tracks, whereabouts = (
            column.index_select(0, others.flatten()).unflatten(0, others.shape)
            for column in (self.past, self.whereabouts)
        )
        # As complex numbers, since torch is slow along an axis as short as (x, y).
        points, places = map(torch.view_as_complex, (tracks, whereabouts[..., :2]))
        points += (places - places[:, :1]).to(points)[..., None]
        points.masked_fill_(augmentation.gaps(own, tracks.shape[2], rng), complex("nan+nanj"))

        level = augmentation.noise_levels(rng)
        blurred = level[:, 0, 0].nonzero()[:, 0]
        errors = level[blurred, None] * rng.normal(*tracks.shape[1:])[blurred]
        past, observed, noise = _bridged(tracks.index_add(0, blurred, errors))
        tracked, smoothed = augmentation.detect(tracks[:, 0], level, network.memory, rng)
        past[tracked, 0], observed[tracked], _, noise[tracked] = smoothed
        precedents = self._precedents(rows, past[:, 0], level, augmentation, rng)

        ticks = torch.tensor([arrival, *range(1, network.reach + 1), *network.far_ticks])
        columns = torch.searchsorted(_future_ticks(network), ticks)
        future = self.future.index_select(0, rows)[:, columns]
        move = augmentation.mover(rng)
        past, future = move(augmentation.swirled(past, rng)), move(future)
        if precedents is not None:
            precedents = replace(precedents, points=move(precedents.points))
        noisy = future + level * rng.normal(*future.shape[1:])
        goals = torch.nn.functional.pad(noisy[:, 0], (0, 1), value=arrival)
        goals = goals.masked_fill(~rng.chance(augmentation.told) | goals[:, :1].isnan(), torch.nan)

        present = ~own[:, 1:] & ~rng.chance(augmentation.alone)
        around = torch.where(present[..., None, None], past[:, 1:], past[:, :1])
        now = past.new_zeros(len(past))  # the last step is never hidden
        inputs = ModelInputs.agent_centric(
            past[:, 0], observed, now, goals, around, present, noise, precedents
        )
        return Batch(inputs, ticks, inputs.frame.to_local(future), inputs.frame.to_local(noisy))

    def _precedents(
        self, rows: Tensor, past: Tensor, level: Tensor, augmentation: Augmentation, rng: BatchRng
    ) -> Precedents | None:
        """What the site knew some time before each example, as seen by the same tracker."""
        if self.index is None:
            return None
        staleness = augmentation.staleness(rng)
        familiar = staleness.isfinite()
        place, tick, group = self.whereabouts[rows[familiar]].split([2, 1, 1], -1)
        asked = past[familiar] + place[:, None], tick[:, 0] - staleness[familiar], group[:, 0]
        found = self.network.look_up(self.index, *(part.numpy() for part in asked))
        points = (found.points - place[:, None, None]).float()
        points += level[familiar, None] * torch.randn(points.shape, generator=rng.generator)
        parts = points, found.age, found.left
        return Precedents(
            found.ticks,
            *(x.new_zeros(len(rows), *x.shape[1:]).index_put((familiar,), x) for x in parts),
        )


def _future_ticks(network: Network) -> Tensor:
    """Every tick at which a goal may be reached, and the far ones."""
    return torch.tensor([*range(1, 2 * network.reach + 1), *network.far_ticks]).unique()


def _columns(
    scene: Scene, step: float, most: int, network: Network, balance: float, start: int, group: int
) -> list[Tensor]:
    """The tensors of `Examples`, with rows numbered from `start` and weights for the cdf."""
    stride, ticks = float(network.stride), _future_ticks(network)
    windows = cut_windows([scene], step, network.memory + _OLDER, int(ticks[-1]), most)
    past, future = (torch.from_numpy(part) for part in (windows.history, windows.future))
    lost = future[..., :1].isnan().cummax(1).values[:, ticks - 1]
    past, future = past / stride, future[:, ticks - 1] / stride
    here, moments = past[:, -1:], torch.from_numpy(windows.window)
    near = nearest(here.transpose(0, 1), moments, network.neighbours, NEIGHBOUR_RADIUS)[0]
    others = torch.cat([torch.arange(len(past))[:, None], near], -1)
    # A slower camera's steps between two frames were not seen, but only interpolated.
    frames = torch.arange(past.shape[1] - 1, -1, -1) * step / scene.dt
    between = (frames - frames.round()).abs() * scene.dt > step / 2
    clock = np.column_stack([windows.now / step, np.full(len(windows), group)])
    return [
        (past - here).float().masked_fill(between[:, None], torch.nan),
        (future - here).float().masked_fill(lost, torch.nan),
        (others + start).int(),
        torch.cat([here[:, 0], torch.from_numpy(clock)], -1),
        # A row counts by the share of the model's reach for which its future is known.
        (~lost[:, : network.reach, 0]).double().mean(-1) * len(windows) ** -float(balance),
    ]


def _extend(table: list[np.ndarray], columns: list[Tensor]) -> None:
    """Add rows to `table` in place: to join parts at the end would take twice the memory."""
    if not table:
        table += [column[:0].numpy().copy() for column in columns]
    for whole, column in zip(table, columns, strict=True):
        start = len(whole)
        whole.resize((start + len(column), *column.shape[1:]), refcheck=False)
        whole[start:] = column.numpy()


def _bridged(tracks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """`tracks` (examples, people, steps, 2) over the model's memory, and without gaps.

    With them comes which steps the first person was seen at, and that person's unknown noise.
    """
    steps = tracks.shape[2]
    observed = ~tracks[:, :, _OLDER:, 0].isnan()
    gappy = (~observed.all(-1)).nonzero(as_tuple=True)
    ticks = np.broadcast_to(np.arange(steps, dtype=np.float32), (len(gappy[0]), steps))
    filled = torch.from_numpy(recent_past(tracks[gappy].numpy(), ticks, steps - _OLDER).points)
    past = tracks[:, :, _OLDER:].index_put(gappy, filled)
    return past, observed[:, 0], torch.full((len(tracks),), torch.nan)


def _backwards(scene: Scene) -> Scene:
    order = (scene.offsets[:-1] + scene.offsets[1:] - 1)[scene.person] - np.arange(len(scene))
    return replace(scene, time=-scene.time[order], position=scene.position[order])
