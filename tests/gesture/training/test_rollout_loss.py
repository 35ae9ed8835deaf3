import numpy as np
import pytest
import torch
from scipy import stats

from kinesica.gesture.data.synthetic import synthetic_dataset
from kinesica.gesture.model.hfcrbm import HFCRBM
from kinesica.gesture.training.crops import Pool
from kinesica.gesture.training.rollout_loss import REPEATS, discrepancy, rollout_loss, with_repeats


@pytest.fixture(scope="module")
def score():
    """The terms of the loss for some change to the speaker's own poses."""
    dataset, random = synthetic_dataset(takes=3, seconds=20, seed=0), np.random.default_rng(0)
    model = HFCRBM(dataset.body)
    pool = Pool.draw(dataset.train, dataset.body, random)
    model.space.fit(pool.rotations, pool.rotations[0])
    crops = next(pool.batches(12, 48, random))
    recorded = model.space.encode(crops.rotations)

    def terms(change, repeats=lambda poses: torch.cat([poses, poses[-REPEATS:]])):
        poses = repeats(change(recorded)).requires_grad_()
        found = rollout_loss(model, poses, recorded, crops.context)
        sum(found.values()).backward()
        assert poses.grad.isfinite().all()
        return {name: value.item() for name, value in found.items()}

    return terms


def test_discrepancy_is_the_energy_distance_plus_the_gap_in_second_moments():
    first, second = torch.randn(2, 1500, 1, 1, generator=torch.Generator().manual_seed(0))
    second = 2 * second + 1
    energy = stats.energy_distance(first.flatten(), second.flatten()) ** 2
    gap = (first.square().mean() - second.square().mean()).square().item()
    assert discrepancy(first, second, 0).item() == pytest.approx(energy, abs=0.005)
    assert discrepancy(first, second, 2).item() == pytest.approx(energy + 2 * gap, rel=0.01)


def test_the_speaker_matches_their_own_statistics(score):
    own = score(lambda poses: poses)
    assert all(abs(own[term]) < 1e-6 for term in ("speed", "jerk", "travel", "timing"))


@pytest.mark.parametrize(
    ("change", "term"),
    [
        (lambda poses: poses[:, :1].expand_as(poses), "speed"),
        (lambda poses: poses + 0.1 * (-1) ** torch.arange(48)[:, None], "jerk"),
        (lambda poses: poses / 2, "travel"),
        (lambda poses: poses + 1, "strokes"),
        (lambda poses: poses.roll(1, 0), "coupling"),
    ],
    ids=["frozen", "trembling", "timid", "displaced", "deaf"],
)
def test_each_fault_raises_its_term(score, change, term):
    assert score(change)[term] > score(lambda poses: poses)[term] + 0.3


def test_ignoring_the_noise_costs(score):
    assert score(lambda poses: poses, with_repeats)["variety"] > 1
    assert score(lambda poses: poses)["variety"] < 0.2
