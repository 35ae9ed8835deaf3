import numpy as np

from kinesica.crowd.navigation.animation import Footage, animate


def test_a_trip_without_a_guide_or_walls_is_drawn():
    crowd, ones = np.full((3, 1), 1 + 1j), np.ones((3, 1))
    trip = Footage(0.1, 2 + 0j, 0.3, np.linspace(0, 2, 3) + 0j, crowd, 0.3 * ones, ones)
    first, *_, last = animate({"ours": trip})
    assert not np.array_equal(first, last)
