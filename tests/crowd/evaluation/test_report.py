"""What holds for every evaluation."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hydra.utils import instantiate

import kinesica
from kinesica.commands.conf import read_conf
from kinesica.crowd.data.datasets import Dataset, split_people
from kinesica.crowd.evaluation.entropy import Entropy
from kinesica.crowd.evaluation.picture import forecast_pictures
from kinesica.crowd.fitting.strategies import Joint
from kinesica.crowd.model.gp import PedestrianGP
from kinesica.crowd.model.igp import Readout

FOLDER = Path(__file__).parents[3] / "conf" / "crowd" / "evaluation"
NAMES = sorted(file.stem for file in FOLDER.glob("*.yaml"))
RECORDED = [name for name in NAMES if name not in ("crowdnav", "indoors")]  # those simulate
QUICK = {
    "displacement": {"kde_samples": 0},
    "full_entropy": {"noise": 1e-4},
    "navigation": {"episodes": 1, "shortest": 2.0},
    "tuning": {"search": {"duels": 1}},
}


def evaluation(name, **settings):
    node = read_conf(f"crowd/evaluation/{name}")
    own = {key: value for key, value in node.items() if "${" not in str(value)}
    return instantiate(own, **QUICK.get(name, {}) | settings)


@pytest.fixture(scope="module")
def dataset():
    scene = kinesica.simulate_crowd(10, arrivals=5)
    return split_people([replace(scene, homography=np.diag([0.02, 0.02, 1]))])


@pytest.mark.parametrize("name", RECORDED)
def test_it_scores_a_plain_forecaster_as_it_does_the_built_in_one(name, straight, dataset):
    if name == "navigation":  # whose animation takes too long to draw twice
        assert evaluation(name)(straight, dataset).metrics["navigation/arrivals"] == 1
        return
    mine, built_in = (
        evaluation(name)(model, dataset).metrics
        for model in (straight, kinesica.ConstantVelocity())
    )
    assert mine == pytest.approx(built_in, nan_ok=True)
    assert mine
    assert all(np.isfinite(x) for key, x in mine.items() if "vorticity" not in key)  # too sparse


@pytest.mark.parametrize("name", NAMES)
def test_a_model_in_another_unit_is_refused(name, model, dataset):
    in_pixels = copy.deepcopy(model)
    in_pixels.unit = "px"
    with pytest.raises(kinesica.InputError, match="works in px, but these positions are in m"):
        evaluation(name)(in_pixels, dataset)
    with pytest.raises(kinesica.InputError, match=r"in m, .* in px"):
        evaluation(name)(model, dataset.in_pixels())


@pytest.mark.parametrize("name", RECORDED)
def test_tracks_that_are_too_short_are_refused_without_a_forecast(name, dataset):
    class Untrained:
        def forecast(self, history, dt, horizon):
            pytest.fail("a check must not forecast")

    brief = [kinesica.Scene.from_rows([0, 0], [0, 0.4], [[0, 0], [0.5, 0]])]
    evaluation(name).check(Untrained(), dataset)
    with pytest.raises(kinesica.InputError, match=r"too short|Nobody is seen|nobody walks"):
        evaluation(name).check(Untrained(), Dataset(dataset.train, brief, brief))


@pytest.mark.parametrize("name", ["displacement", "entropy", "tuning"])
def test_scoring_a_model_on_its_training_data_says_so(name, dataset, caplog):
    gp = Joint().fit(PedestrianGP(), dataset.train)
    evaluation(name)(gp, dataset)
    assert "trained on" not in caplog.text
    evaluation(name)(gp, replace(dataset, test=dataset.train))
    assert "was trained on people in simulated (about 100%)" in caplog.text


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("navigation", {}),
        ("noise", {}),
        ("tuning", {"subject": "social_force"}),
        ("similarity", {"simulator": np.zeros}),
        ("full_entropy", {"simulator": np.zeros}),
    ],
)
def test_a_readout_that_would_be_ignored_is_refused(name, settings, model, dataset):
    with pytest.raises(kinesica.InputError, match="no use for a readout"):
        evaluation(name, **settings)(model, dataset, Readout())


@pytest.mark.parametrize(
    ("name", "settings", "option"),
    [
        ("displacement", {"goals": "known"}, "goals"),
        ("displacement", {"goals": "destinations"}, "destinations"),
        ("entropy", {"goals": True}, "goals"),
        ("entropy", {"absolute_clock": True}, "times"),
        ("similarity", {"goals": True}, "goals"),
        ("full_entropy", {"goals": True}, "goals"),
    ],
)
def test_what_a_forecaster_cannot_use_is_refused(name, settings, option, straight, dataset):
    with pytest.raises(kinesica.InputError, match=f"Straight.forecast takes no {option}"):
        evaluation(name, **settings).check(straight, dataset)


@pytest.mark.parametrize("name", NAMES)
def test_a_seed_of_none_is_refused(name, straight, dataset):
    with pytest.raises(kinesica.InputError, match=r"^seed must be a whole number"):
        evaluation(name)(straight, dataset, seed=None)


def test_a_metric_without_a_value_is_passed_on(straight):
    standing = kinesica.Scene.from_rows([0] * 6, 0.4 * np.arange(6), np.ones((6, 2)))
    assert Entropy()(straight, Dataset([], [], [standing])).metrics == {"entropy": -np.inf}


def test_a_plain_forecaster_has_pictures_too(straight, dataset):
    (axes,) = forecast_pictures(straight, dataset, Entropy(), count=1)["forecast_1"].axes
    _, possible, best, *_ = axes.collections
    np.testing.assert_array_equal(possible.get_segments(), best.get_segments())
