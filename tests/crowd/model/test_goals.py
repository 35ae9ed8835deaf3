import numpy as np
import pytest

import kinesica
from kinesica.crowd.data.windows import cut_windows

EASTWARD = np.multiply.outer(0.5 * np.arange(-7, 1), [1.0, 0.0])[None]


def test_those_with_goals_arrive_and_the_others_are_unmoved(shipped, crowd):
    alone, goals = np.arange(6), np.full((6, 2), np.nan)
    free = shipped.forecast(crowd, groups=alone)
    goals[:2] = free.path[:2, 9].numpy() + np.array([1.0, -1.0])
    told = shipped.forecast(crowd, groups=alone, goals=goals, goal_times=np.full(6, 4.0))
    np.testing.assert_allclose(told.path[:2, 9], goals[:2])
    assert told.sample(200)[:, :2, 9].std(0).max() < 0.2
    np.testing.assert_allclose(told.path[2:], free.path[2:], atol=1e-5)
    np.testing.assert_allclose(told.covariances[2:], free.covariances[2:], atol=1e-4)


@pytest.mark.parametrize("history", [EASTWARD, EASTWARD[:, -1:]], ids=["walking", "seen once"])
def test_a_goal_without_a_time_is_reached_at_a_walking_pace(shipped, history):
    path = shipped.forecast(history, horizon=25, goals=[[4.0, 1.5]]).path[0].numpy()
    distances = np.linalg.norm(path - [4.0, 1.5], axis=-1)
    assert distances.min() < 0.1
    assert 6 < (distances < 0.1).argmax() < 20


@pytest.mark.parametrize("steps", [1, 8])
def test_people_stay_at_a_goal_once_they_are_there(shipped, steps):
    forecast = shipped.forecast(
        EASTWARD[:, -steps:], horizon=25, goals=[[2.0, 0.3]], goal_times=[1.6]
    )
    assert np.linalg.norm(forecast.path[0, 4:].numpy() - [2.0, 0.3], axis=-1).max() < 1e-6


def test_the_destination_ahead_is_inferred_and_draws_the_path(shipped):
    forecast = shipped.forecast(EASTWARD, destinations=[[12.0, 3.0], [-12.0, 0.0]])
    ahead, behind = forecast.destination_probabilities[0]
    assert ahead > 0.7
    assert behind < 0.01
    assert forecast.path[0, -1, 1] > shipped.forecast(EASTWARD).path[0, -1, 1] + 0.2


def test_destinations_are_learned_from_where_tracks_end():
    doors, people = np.array([[5e5, 6e6], [5e5 + 9, 6e6]]), np.arange(21)
    tracks = doors[people % 2, None] + np.multiply.outer(0.5 * np.arange(-9, 1), [0.0, 1.0])
    tracks[-1] -= 30  # still walking when the recording stops
    times = people[:, None] + 0.4 * np.arange(10)
    scene = kinesica.Scene.from_rows(people.repeat(10), times.ravel(), tracks.reshape(-1, 2))
    places = kinesica.learn_destinations(scene, count=2)
    np.testing.assert_allclose(np.sort(places, axis=0), doors, rtol=0, atol=1e-6)


def test_learned_destinations_improve_forecasts_of_other_people(shipped, data):
    folder = data / "eth_ucy" / "hotel"
    earlier, later = (
        kinesica.read_scene(folder / part / f"biwi_eth_{part}.txt", fps=25)
        for part in ("train", "val")
    )
    places, windows = kinesica.learn_destinations(earlier), cut_windows([later], 0.4)
    errors = [
        np.linalg.norm(
            shipped.forecast(windows.history, groups=windows.window, **extra).path.numpy()
            - windows.future,
            axis=-1,
        )[windows.complete].mean()
        for extra in ({}, {"destinations": places})
    ]
    assert errors[1] < 0.95 * errors[0]
