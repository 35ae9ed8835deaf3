"""Representative paths, as the k-means of samples."""

import torch
from torch import Tensor


def cluster_centres(samples: Tensor, k: int, rounds: int = 8) -> tuple[Tensor, Tensor]:
    """The k-means of each agent's `samples` (agents, n, 2, horizon), which are in random order.

    Returns the centres (agents, k, 2, horizon) and the share of samples in each (agents, k).
    """
    middle = samples.mean(1, keepdim=True)
    points = (samples - middle).flatten(2)
    centres = points[:, :k]
    for _ in range(rounds):
        scores = torch.baddbmm(centres.square().sum(-1)[:, None], points, centres.mT, alpha=-2)
        members = torch.zeros_like(scores).scatter_(-1, scores.argmin(-1, keepdim=True), 1.0)
        counts = members.sum(1)[..., None]
        centres = torch.where(counts > 0, members.mT @ points / counts, centres)
    return centres.unflatten(2, samples.shape[2:]) + middle, counts[..., 0] / samples.shape[1]
