from itertools import combinations

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from kinesica.crowd.model.igp import Readout


@given(st.integers(0, 999), st.floats(0, 1), st.floats(0.1, 2))
def test_potential_is_the_product_over_pairs_and_shared_steps(seed, alpha, h):
    random = np.random.default_rng(seed)
    paths = random.normal(0, 0.3, (4, 2, 6, 3, 2)) + random.uniform(0, 4, (6, 1, 2))
    paths[:, random.random((2, 6, 3)) < 0.2] = np.nan
    groups = np.array([0, 1, 0, 0, 1, 0])
    expected = np.ones((4, 2, 2))
    for one, other in combinations(range(6), 2):
        if groups[one] == groups[other]:
            squares = np.square(paths[:, :, one] - paths[:, :, other]).sum(-1)
            expected[..., groups[one]] *= np.nanprod(1 - alpha * np.exp(-squares / 2 / h**2), -1)
    found = Readout(alpha, h).log_potential(torch.tensor(paths), torch.tensor(groups))
    np.testing.assert_allclose(found.exp(), expected, rtol=2e-3)


def test_read_outs_weigh_the_samples_by_the_potential():
    gaps = torch.tensor([0.0, (2 * np.log(2)) ** 0.5, 50.0]).double().repeat(4000)  # ψ = 0, ½, 1
    paths = torch.zeros(len(gaps), 2, 1, 2).double()
    paths[:, 1, 0, 0] = gaps
    expected = (0.5 * gaps[1] + gaps[2]) / 1.5
    torch.testing.assert_close(Readout(h=1)(paths)[1, 0, 0], expected)
    resampled = Readout(h=1, resample=True)(paths, generator=torch.Generator().manual_seed(0))
    assert 0 < abs(resampled[1, 0, 0] - expected) < 1


def test_people_who_collide_in_every_sample_still_get_paths():
    assert Readout()(torch.ones(5, 2, 30, 2)).allclose(torch.ones(2, 30, 2))
