from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.fft import dct
from scipy.linalg import sqrtm

from kinesica.gesture.metrics import statistics
from kinesica.gesture.metrics.motion import stress


def normal(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def test_hellinger_between_gaussians_has_its_closed_form():
    reference = normal(200_000)
    expected = np.sqrt(1 - np.exp(-(0.5**2) / 8))
    assert statistics.hellinger(normal(200_000, seed=1) + 0.5, reference) == pytest.approx(
        expected, abs=0.005
    )
    assert statistics.hellinger(reference, reference) == 0


def test_frechet_matches_the_matrix_square_root():
    first, second = normal(300, 6) @ normal(6, 6, seed=1), normal(200, 6, seed=2) + 1
    a, b = np.cov(first.T), np.cov(second.T)
    shift = (first.mean(0) - second.mean(0)).square().sum().item()
    expected = shift + np.trace(a + b - 2 * sqrtm(a @ b)).real
    assert statistics.frechet(first, second) == pytest.approx(expected, rel=1e-6)
    assert statistics.frechet(first[:3], first[:3]) == pytest.approx(0, abs=1e-6)


def test_window_features_are_cosine_coefficients():
    windows = statistics.motion_windows(normal(40, 2, 3))
    expected = dct(windows.numpy())[..., :5] / 60
    np.testing.assert_allclose(statistics.cosine_features(windows), expected, atol=1e-5)


def test_correlations_match_numpy_at_every_shift():
    signal, other = normal(21), normal(21, seed=1)
    expected = [np.corrcoef(signal, other.roll(shift))[0, 1] for shift in range(21)]
    np.testing.assert_allclose(statistics.circular_correlations(signal, other), expected, atol=1e-6)
    assert not statistics.circular_correlations(torch.ones(21), other).any()


def test_a_shifted_copy_is_as_far_as_its_shift():
    track = normal(5000, 4, 3)
    copies = statistics.motion_windows(track[4500:4540] + torch.tensor([0.03, 0, 0.04]))
    np.testing.assert_allclose(
        statistics.nearest_distance(copies, statistics.motion_windows(track)), 0.05, atol=1e-3
    )


def test_a_wrist_is_inside_the_trunk_only_there():
    shoulders = torch.tensor([[[0.18, 0.45, 0], [-0.18, 0.45, 0]]])
    points = torch.tensor(
        [[[0.1, 0.2, 0], [0, 0.2, 0.1], [0.2, 0.2, 0], [0, 0.6, 0], [0, -0.1, 0]]]
    )
    np.testing.assert_allclose(
        statistics.trunk_depth(points, shoulders), [[3 / 13, 0, 0, 0, 0]], atol=1e-6
    )


def test_stress_compares_the_speed_before_the_loudest_syllables_with_that_around_them():
    prosody, steps = torch.zeros(200, 2), torch.full((200,), 0.01)
    for peak, loudness in zip(range(20, 200, 20), [0.7, 0.7, 1.4] * 3, strict=True):
        prosody[peak - 2 : peak + 3, 1] = loudness * torch.tensor([0.7, 0.9, 1, 0.9, 0.7])
    assert statistics.stresses(prosody).tolist() == [60, 120, 180]
    for peak in (60, 120, 180):
        steps[peak - 6 : peak + 1] = 0.03
    track = steps.cumsum(0)[:, None, None].expand(-1, 6, 3)
    expected = 3 / ((7 * 3 + 23) / 30)
    assert stress([track], [SimpleNamespace(prosody=prosody)]) == {
        "stress": pytest.approx(expected, rel=0.01)
    }
    assert stress([track], [SimpleNamespace(prosody=0 * prosody)]) == {}
