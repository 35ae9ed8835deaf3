"""Statistics of gestures. Positions are in metres, at 30 frames a second."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, max_pool1d

from kinesica.gesture.data.limbs import trunk_axes
from kinesica.gesture.data.prosody import FPS, LOUDNESS, PITCH, TYPICAL

WINDOW = FPS  # frames
FLOOR = 1e-3  # added to a speed or size, so that a still body has a finite log and ratios
SPEED_BINS = 20
COSINES = 5  # a window's mean, and its movement up to 2 Hz
STRESS_GAP, STRESS_QUANTILE = 8, 0.75  # the least frames between stresses, and how high they reach
_TRUNK = (0.13, 0.08)  # half its width and half its depth
_BLOCK = 4096  # windows compared at a time


def rate(points: Tensor, order: int = 1) -> Tensor:
    """Speed, acceleration or jerk (clips, frames - order, joints) of (clips, frames, joints, 3)."""
    return points.diff(n=order, dim=1).norm(dim=-1) * FPS**order


def spread(points: Tensor) -> Tensor:
    """The root mean square distance (clips, joints) of points from their mean place."""
    return points.var(1).sum(-1).sqrt()


def correlation(first: Tensor, second: Tensor) -> Tensor:
    """Pearson's r along the last axis, and 0 where either side is constant."""
    x, y = (series - series.mean(-1, keepdim=True) for series in (first, second))
    return torch.cosine_similarity(x, y, dim=-1)


def stresses(prosody: Tensor) -> Tensor:
    """The frames of `prosody` (frames, FEATURES) at which the voice peaks, both loud and high."""
    prominence = prosody[:, LOUDNESS] * (1 + prosody[:, PITCH].relu())
    prominence = avg_pool1d(prominence[None], 3, 1, 1)[0]
    spoken = prominence[prominence > TYPICAL[LOUDNESS]]
    least = spoken.quantile(STRESS_QUANTILE) if len(spoken) else torch.inf
    highest = max_pool1d(prominence[None], 2 * STRESS_GAP + 1, 1, STRESS_GAP)[0]
    return ((prominence == highest) & (prominence >= least)).nonzero()[:, 0]


def hellinger(values: Tensor, reference: Tensor) -> Tensor:
    """√(1 - Σ √(p q)), over bins that each hold an equal share of `reference`. From 0 to 1."""
    ranked = reference.flatten().sort().values
    edges = ranked[torch.arange(1, SPEED_BINS) * len(ranked) // SPEED_BINS]
    p, q = (
        torch.bucketize(sample.flatten(), edges).bincount(minlength=SPEED_BINS) / sample.numel()
        for sample in (values, reference)
    )
    return (p.sqrt() - q.sqrt()).norm() / 2**0.5


def frechet(features: Tensor, reference: Tensor) -> Tensor:
    """|m₁ - m₂|² + tr(C₁ + C₂ - 2 √(C₁ C₂)), between Gaussians fitted to two sets (n, d)."""
    first, second = features.double(), reference.double()
    ours, theirs = first.T.cov(), second.T.cov()
    cross = torch.linalg.svdvals(_sqrtm(ours) @ _sqrtm(theirs)).sum()
    shift = (first.mean(dim=0) - second.mean(dim=0)).square().sum()
    return (shift + ours.trace() + theirs.trace() - 2 * cross).clamp(min=0)


def motion_windows(points: Tensor) -> Tensor:
    """Every second (windows, joints × 3, WINDOW) of `points` (frames, joints, 3), as a view."""
    return points.flatten(1).unfold(0, WINDOW, 1)


def cosine_features(windows: Tensor) -> Tensor:
    """The slowest cosine coefficients (n, channels, COSINES) of `windows` (n, channels, WINDOW)."""
    phases = torch.outer(torch.arange(WINDOW) + 0.5, torch.arange(COSINES)) * torch.pi / WINDOW
    return windows @ phases.cos() / WINDOW


def circular_correlations(signal: Tensor, other: Tensor) -> Tensor:
    """Pearson's correlation (n,) of two series (n,), with `other` rolled by 0, 1, ... frames.

    A constant series correlates with nothing.
    """
    first, second = (x.double() - x.double().mean() for x in (signal, other))
    products = torch.fft.irfft(torch.fft.rfft(first) * torch.fft.rfft(second).conj(), len(first))
    return products / (first.norm() * second.norm()).clamp(min=1e-9)


def nearest_distance(queries: Tensor, candidates: Tensor) -> Tensor:
    """From each of `queries` (n, channels, WINDOW) to the nearest of `candidates`, point by point.

    The root mean square, over joints and frames, of the distance between the two windows' points.
    """
    flat, nearest = queries.flatten(1), torch.full((len(queries),), torch.inf)
    centre = flat.mean(dim=0)  # cdist loses precision far from the origin
    for block in candidates.split(_BLOCK):
        distances = torch.cdist(flat - centre, block.flatten(1) - centre)
        nearest = nearest.minimum(distances.amin(dim=1))
    return nearest / (flat.shape[1] / 3) ** 0.5


def trunk_depth(points: Tensor, shoulders: Tensor) -> Tensor:
    """How deep (..., n) `points` (..., n, 3) are in the trunk: 0 outside, 1 on its axis.

    The trunk is an elliptic cylinder from the pelvis, at the origin, to between the `shoulders`
    (..., 2, 3). Differentiable.
    """
    spine, local = shoulders.mean(dim=-2), points @ trunk_axes(shoulders)
    depth = (1 - (local[..., :2] / local.new_tensor(_TRUNK)).norm(dim=-1)).relu()
    return depth * ((local[..., 2] > 0) & (local[..., 2] < spine.norm(dim=-1, keepdim=True)))


def _sqrtm(covariance: Tensor) -> Tensor:
    values, vectors = torch.linalg.eigh(covariance)
    return vectors * values.clamp(min=0).sqrt() @ vectors.T
