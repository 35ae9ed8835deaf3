from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

import kinesica
from kinesica import LinearFilter, Scene
from kinesica.crowd.data.windows import cut_windows


def scene_of(tracks, dt=0.4):
    """The `tracks` (people, steps, 2), one after another."""
    person, step = np.indices(tracks.shape[:2]).reshape(2, -1)
    return Scene.from_rows(person, dt * (step + 4 * person), tracks.reshape(-1, 2))


def wanderers(seed, people=150, steps=30, noise=0.03):
    rng = np.random.default_rng(seed)
    turns = 0.03 * rng.standard_t(3, (people, steps, 2)).cumsum(axis=1)
    tracks = (rng.normal(0, 0.3, (people, 1, 2)) + turns).cumsum(axis=1)
    return tracks + rng.normal(0, noise, tracks.shape)


def cases_of(scene, observed=8, horizon=12):
    windows = cut_windows([scene], 0.4, observed, horizon)
    return windows.select(windows.complete)


def error(model, cases):
    paths = model.forecast(cases.history, 0.4, cases.future.shape[1])
    return np.linalg.norm(paths - cases.future, axis=-1).mean()


def test_it_comes_as_low_as_a_general_optimizer():
    scene = scene_of(wanderers(0))
    cases = cases_of(scene, observed=4, horizon=1)
    past, future = cases.history[:, :-1] - cases.history[:, -1:], cases.future[:, 0]

    def cost(weights):
        return np.linalg.norm(cases.history[:, -1] + weights @ past - future, axis=-1).mean()

    tuned = LinearFilter(observed=4, horizon=1).fit(scene)
    assert error(tuned, cases) == pytest.approx(minimize(cost, np.zeros(3)).fun, rel=0.002)


@pytest.mark.parametrize("noise", [0.0, 0.05, 0.3])
def test_on_new_tracks_it_beats_the_last_step_and_mean_velocity(noise):
    tuned = LinearFilter().fit(scene_of(wanderers(0, noise=noise)))
    cases = cases_of(scene_of(wanderers(1, noise=noise)))
    assert error(tuned, cases) < error(LinearFilter(), cases)
    assert error(tuned, cases) < 1.01 * error(kinesica.ConstantVelocity(), cases)


def test_it_stays_mean_velocity_where_the_latest_tracks_say_so():
    tracks = wanderers(0, noise=0)
    tracks[110:] = np.arange(30)[:, None] * [0.5, 0] + 0.2 * (np.arange(30)[:, None] % 7 == 0)
    scene, late = scene_of(tracks), cases_of(scene_of(tracks[120:]))
    assert error(LinearFilter().fit(scene), late) <= error(LinearFilter(), late)


@pytest.mark.parametrize("speed", [0.0, 0.5])
def test_exactly_straight_tracks_and_too_few_are_no_trouble(speed):
    tracks = np.arange(30)[:, None] * [speed, 0] + 3.0 * np.arange(20)[:, None, None]
    for scene in scene_of(tracks), scene_of(tracks[:1]), scene_of(tracks[:, :5]):
        assert error(LinearFilter().fit(scene), cases_of(scene_of(tracks))) < 1e-9


def test_every_detection_of_a_noisy_tracker_helps():
    def tracked(seed):
        rng = np.random.default_rng(seed)
        tracks = rng.normal(0, 0.08, (60, 1, 2)) * np.arange(100)[:, None]
        return tracks, tracks + rng.normal(0, 0.1, tracks.shape)

    scene, (truth, seen) = scene_of(tracked(0)[1], dt=0.1), tracked(1)
    sparse, dense = (
        LinearFilter(substeps=n).fit(scene).forecast(seen[:, :29], 0.1, 48) for n in (1, 4)
    )
    assert abs(dense - truth[:, 29:77]).mean() < 0.8 * abs(sparse - truth[:, 29:77]).mean()


def test_it_turns_with_the_tracks_and_serves_any_step_and_gaps():
    tuned, history = LinearFilter().fit(scene_of(wanderers(0))), wanderers(1, 3, 8)
    turn, paths = np.array([[0.6, 0.8], [-0.8, 0.6]]), tuned.forecast(history)
    np.testing.assert_allclose(tuned.forecast(history @ turn + 5e6), paths @ turn + 5e6, atol=1e-6)
    finer = tuned.forecast(history, 0.2, 30, times=0.4 * np.arange(8))
    np.testing.assert_allclose(finer[:, 1:24:2], paths)
    np.testing.assert_allclose(finer[:, 25], 2 * paths[:, -1] - paths[:, -2])
    history[:, :-1] = np.nan
    np.testing.assert_allclose(tuned.forecast(history), history[:, -1:].repeat(12, axis=1))
    assert tuned.forecast(history[:0]).shape == (0, 12, 2)


def test_a_run_tunes_it_on_the_training_tracks_alone():
    from kinesica.crowd.evaluation.displacement import Displacement

    dataset = kinesica.split_people(scene_of(wanderers(0, people=60)))
    expected = error(LinearFilter().fit(dataset.train), cases_of(dataset.test[0]))
    metrics = Displacement()(LinearFilter(), replace(dataset, validation=[])).metrics
    assert metrics["linear_filter/ade"] == pytest.approx(expected)
    assert metrics["linear_filter/ade"] < metrics["ade"]
