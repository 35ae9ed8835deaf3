"""The model in the package, on crowds that it has never seen."""

from importlib.resources import files

import numpy as np
import pytest

import kinesica
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.simulation.baselines import ConstantVelocity


def test_it_is_small():
    assert len((files("kinesica.crowd") / "pedestrians.safetensors").read_bytes()) < 1.5e6


@pytest.mark.parametrize("noise", [0.05, 0.15])
def test_it_beats_constant_velocity_on_a_noisy_tracker(shipped, noise):
    windows = cut_windows([kinesica.simulate_crowd(people=30, seed=0)], 0.4)
    history = windows.history + np.random.default_rng(0).normal(0, noise, windows.history.shape)
    ours, straight = (
        np.linalg.norm(np.asarray(path) - windows.future, axis=-1)[windows.complete].mean()
        for path in (
            shipped.forecast(history, groups=windows.window).path,
            ConstantVelocity().forecast(history, 0.4, 12),
        )
    )
    assert ours < 0.9 * straight


def test_it_learns_grand_central(shipped, data):
    scene = kinesica.read_scene(data / "grand_central" / "tracks.csv")
    table = kinesica.evaluate_site(
        {"ours": shipped}, scene, split="validation", most_cases=2000
    ).table
    assert table.gain["ours"] > -0.05
    assert table.gain["ours (adapted)"] > 0.13
    assert table["coverage/90"]["ours (adapted)"] == pytest.approx(0.9, abs=0.03)


def test_someone_who_joins_a_group_is_expected_to_walk_with_it(shipped):
    eastward = np.multiply.outer(0.5 * np.arange(-7, 1), [1.0, 0.0])
    history = eastward + np.array([[0.0, 0.0], [0.0, 0.7], [0.0, 1.4]])[:, None]
    history[0, :-1] = np.nan
    assert shipped.forecast(history).path[0, -1, 0] > 3


def test_it_knows_the_recordings_that_it_was_trained_on(shipped, data, caplog):
    folder = data / "eth_ucy"
    known = kinesica.read_scene(folder / "eth" / "test" / "biwi_eth.txt")
    assert shipped.trained_on(kinesica.read_scene(folder / "zara1/val/biwi_eth_val.txt")) == 0
    for original in "seq_eth", "seq_hotel":  # of which the benchmark has other frames
        assert shipped.trained_on(kinesica.read_scene(data / "ewap" / original)) > 0.4
    kinesica.evaluate({"ours": shipped}, known)
    assert "was trained on people in" in caplog.text
