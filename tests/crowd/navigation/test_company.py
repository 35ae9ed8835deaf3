import numpy as np
import pytest

from kinesica.crowd.navigation.company import Company


def bonds(places):
    paths, ones = np.repeat(np.array(places)[:, None], 4, axis=1), np.ones(len(places))
    return Company(paths, np.arange(1, 5) / 2, ones / 4, ones).bonds(goal=9)[0][:, 0]


def test_two_pairs_who_stand_side_by_side_are_not_one_group():
    np.testing.assert_allclose(bonds([0, 0.8j, 2, 2 + 0.8j]), [0.4j, 2 + 0.4j])


@pytest.mark.parametrize("count", [2, 3, 4])
def test_everyone_in_a_ring_is_with_everyone_else(count):
    assert len(bonds(np.exp(2j * np.pi * np.arange(count) / count))) == count * (count - 1) / 2
