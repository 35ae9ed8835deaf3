from dataclasses import replace

import numpy as np
import pytest

import kinesica


@pytest.fixture(scope="module")
def scene():
    return kinesica.simulate_crowd(40, seed=0)


def test_training_tracks_are_recognised_however_they_come_back(scene, tmp_path):
    first = np.arange(len(scene.ids)) < 20
    kinesica.Joint().fit(kinesica.PedestrianGP(), scene.select_people(first)).save(tmp_path / "gp")
    model, table = kinesica.load(tmp_path / "gp"), scene.to_frame()
    table = table.assign(id="p" + table.id, time=table.time + 1000).sample(frac=1, random_state=0)
    table.to_csv(tmp_path / "renamed.csv", index=False, float_format="%.2f")
    assert model.trained_on(kinesica.read_scene(tmp_path / "renamed.csv")) == pytest.approx(0.5)
    assert model.trained_on(scene.select_people(np.arange(len(scene.ids)) < 5)) == 1
    assert model.trained_on(scene.select_people(~first)) == 0
    assert model.trained_on(kinesica.simulate_crowd(40, seed=1)) == 0


def test_the_original_of_interpolated_tracks_is_recognised(scene):
    onward = np.r_[np.diff(scene.person) == 0, False]
    later = scene.position + 0.3 * np.diff(scene.position, axis=0, append=0)
    model = kinesica.PedestrianGP()
    model.record_training_data([replace(scene, position=later).select(onward)])
    assert model.trained_on(scene) == pytest.approx(1)


def test_a_sample_estimates_the_share_of_a_large_irregular_recording():
    random = np.random.default_rng(0)
    person, time = np.arange(2000).repeat(40), random.uniform(0.08, 0.12, (2000, 40)).cumsum(1)
    position = random.uniform(0, 20, (2000, 1, 2)) + time[..., None]
    scene = kinesica.Scene.from_rows(person, time.ravel(), position.reshape(-1, 2))
    model = kinesica.PedestrianGP()
    model.record_training_data([scene])
    assert len(model.fingerprints) <= 512
    assert model.trained_on(scene) == pytest.approx(1, abs=0.01)


def test_a_model_takes_the_unit_of_its_tracks(scene):
    pixels = replace(scene, position=40 * scene.position, unit="px")
    assert kinesica.Joint().fit(kinesica.PedestrianGP(), pixels).unit == "px"
    with pytest.raises(kinesica.InputError, match="one unit"):
        kinesica.Joint().fit(kinesica.PedestrianGP(), [scene, pixels])


def test_given_hyperparameters_were_trained_on_nothing(scene):
    model = kinesica.Fixed([2, 0, 0, -3]).fit(kinesica.PedestrianGP(), scene)
    assert model.trained_on(scene) == 0
