"""Finding the nearest of many points, in any number of dimensions."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray

from kinesica.crowd.model.parts import in_parts

# Comparing with this many points takes no longer than a KD-tree, and spares importing SciPy.
_FEW = 1000


class PointSearch:
    """Finds the nearest of `points` (n, dimensions), which it keeps as `data` without a copy."""

    def __init__(self, points: ndarray) -> None:
        self.data, self._tree = points, _tree(points) if len(points) > _FEW else None

    def __len__(self) -> int:
        return len(self.data)

    def nearest(self, keys: ndarray, count: int, radius: float) -> ndarray:
        """The rows (keys, count) nearest to each of `keys`, and n for those beyond `radius`."""
        if self._tree is not None:
            return self._tree.query(keys, range(1, count + 1), distance_upper_bound=radius)[1]
        points, found = torch.from_numpy(self.data), np.full((len(keys), count), len(self))

        def compare(some: torch.Tensor) -> torch.Tensor:
            apart = torch.cdist(some, points, compute_mode="donot_use_mm_for_euclid_dist")
            distances, rows = apart.topk(min(count, len(self)), largest=False)
            return rows.masked_fill(distances >= radius, len(self))

        found[:, : len(self)] = in_parts(compare, len(self), torch.from_numpy(keys)).numpy()
        return found


def sort_in_space(points: ndarray) -> ndarray:
    """Reorder `points` in place so that near ones are near in memory, and return their old rows.

    A search among a million such points takes a quarter less time.
    """
    order = _tree(points).indices if len(points) > _FEW else np.arange(len(points))
    for column in points.T:  # one at a time, to save memory
        column[:] = column[order]
    return order


def _tree(points: ndarray) -> Any:
    from scipy.spatial import KDTree

    return KDTree(points, leafsize=32, compact_nodes=False, balanced_tree=False)
