import numpy as np
import pytest

from kinesica.crowd.model.search import PointSearch, sort_in_space


@pytest.mark.parametrize("size", [0, 4, 300, 1500])
def test_it_finds_what_sorting_all_the_distances_does(size):
    random = np.random.default_rng(size)
    points, keys = (5e6 + random.uniform(0, 4, (n, 3)) for n in (size, 20))  # map coordinates
    ordered = points.copy()
    rows = np.append(sort_in_space(ordered), -1)
    found = rows[PointSearch(ordered).nearest(keys, 7, radius=0.6)]
    for key, nearest in zip(keys, found, strict=True):
        apart = np.linalg.norm(points - key, axis=1)
        near = [row for row in apart.argsort() if apart[row] < 0.6]
        assert nearest.tolist() == (near + [-1] * 7)[:7]
