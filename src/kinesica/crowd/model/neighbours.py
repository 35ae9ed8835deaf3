"""Who is near whom, at a cost for each person that does not grow with the crowd."""

import torch
from torch import Tensor

# Up to this many people, comparing all pairs takes less time than importing a KD-tree.
_FEW = 100
_AVOIDED = 4  # the nearest paths that each one avoids
_ROUNDS = 4  # the times that it steps aside


def nearest(points: Tensor, groups: Tensor, count: int, radius: float) -> Tensor:
    """The `count` nearest others in each agent's group, nearest first, at each of some moments.

    `points` are (moments, agents, 2) and `groups` (agents,) whole numbers. Returns agents' indices
    (moments, agents, count); where fewer are within `radius`, the agent's own index fills in.
    """
    moments, agents, _ = points.shape
    # A third coordinate puts the groups out of each other's reach.
    layers = (2.0 * radius * groups.to(points.dtype)).expand(moments, agents)
    points = torch.cat([points, layers[..., None]], -1)
    own = torch.arange(agents, device=points.device)[:, None]
    if agents <= _FEW:
        apart = torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")
        apart = torch.nn.functional.pad(apart, (0, count + 1), value=torch.inf)
        distances, indices = apart.topk(count + 1, largest=False)
    else:
        distances, indices = _query_trees(points, count + 1, radius)
    # Of two people on one spot, either may come first.
    others = torch.where(indices[..., 1:] == own, indices[..., :1], indices[..., 1:])
    return torch.where(distances[..., 1:] < radius, others, own)


def _query_trees(points: Tensor, count: int, radius: float) -> tuple[Tensor, Tensor]:
    from scipy.spatial import KDTree

    trees = (KDTree(moment, balanced_tree=False) for moment in points.cpu().numpy())
    ranks = range(1, count + 1)
    found = [tree.query(tree.data, ranks, distance_upper_bound=radius) for tree in trees]
    distances, indices = (
        torch.stack([torch.as_tensor(part, device=points.device) for part in parts])
        for parts in zip(*found, strict=True)
    )
    return distances, indices


def avoid_collisions(paths: Tensor, groups: Tensor, clearance: float) -> Tensor:
    """`paths` (agents, horizon, 2), bent so that people pass `clearance` apart.

    Each walker is forecast apart from the others, so two best paths can cross. Wherever they come
    too close, at a step or between two, both step aside by half of what is missing.
    """
    points = paths.transpose(0, 1).clone()
    if len(points) < 2 or len(paths) < 2:
        return paths
    radius = 2 * clearance + float(points.diff(dim=0).norm(dim=-1).max())
    others = nearest(points[:-1].lerp(points[1:], 0.5), groups, _AVOIDED, radius)
    legs = torch.arange(len(others))[:, None, None]
    for _ in range(_ROUNDS):
        start, end = (ends[:, :, None] - ends[legs, others] for ends in (points[:-1], points[1:]))
        change = end - start
        share = -(start * change).sum(-1, True) / change.square().sum(-1, True).clamp_min(1e-12)
        share = share.clamp(0, 1)
        away = start + share * change
        distance = away.norm(dim=-1, keepdim=True)
        push = away * (clearance - distance).clamp_min(0) / (2 * distance).clamp_min(1e-12)
        points[:-1] += (push * (1 - share)).sum(2)
        points[1:] += (push * share).sum(2)
    return points.transpose(0, 1)
