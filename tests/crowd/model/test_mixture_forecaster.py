from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import kinesica
from kinesica.base.errors import InputError
from kinesica.crowd.data.windows import cut_windows, windows_at

NAN = np.nan


def readings(forecast):
    """Every way to read paths from a forecast, as (paths, agents, horizon, 2)."""
    return np.concatenate([forecast.path[None], forecast.sample(3), forecast.representatives(20)])


def straight(times, velocity=(1.2, 0.5)):
    return np.multiply.outer(times, velocity)[None]


@given(angle=st.floats(0, 6.28), shift=st.sampled_from([0.0, 40.0, 6e6]), told=st.booleans())
def test_forecast_turns_and_shifts_with_the_scene(shipped, crowd, angle, shift, told):
    history = crowd.copy()
    history[0, :-1] = history[1, 2:5] = history[2, -2:] = NAN
    history[3] = history[3, -1]
    places = {"destinations": np.array([[9.0, 1.0], [-7.0, 6.0]])}
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    here = shipped.forecast(history, **places if told else {})
    moved = {name: points @ turn + shift for name, points in places.items()}
    there = shipped.forecast(history @ turn + shift, **moved if told else {})
    np.testing.assert_allclose(readings(there) - shift, readings(here) @ turn, atol=1e-3)


def test_nothing_after_the_last_seen_step_changes_a_forecast(shipped):
    scene = kinesica.simulate_crowd(people=20, seed=0)
    now = scene.time[len(scene) // 2]
    changed = replace(scene, position=scene.position + 5.0 * (scene.time > now)[:, None])
    forecasts = [
        readings(shipped.forecast(windows_at(version, np.array([now]), 0.4, 8, 12).history))
        for version in (scene, changed, scene.select(scene.time <= now))
    ]
    assert forecasts[0].shape[1] > 2
    np.testing.assert_array_equal(forecasts[0], forecasts[1])
    np.testing.assert_array_equal(forecasts[0], forecasts[2])


def test_groups_in_one_call_are_forecast_as_if_apart(shipped):
    windows = cut_windows([kinesica.simulate_crowd(people=20, seed=0)], 0.4)
    together = shipped.forecast(windows.history, groups=windows.window)
    for window in (5, 30, 50):
        rows = windows.window == window
        apart = shipped.forecast(windows.history[rows])
        np.testing.assert_allclose(together[rows].path, apart.path, atol=1e-4)


def test_order_of_agents_does_not_matter(shipped, crowd):
    backwards = shipped.forecast(crowd[::-1]).path.flip(0)
    np.testing.assert_allclose(backwards, shipped.forecast(crowd).path, atol=1e-5)


@pytest.mark.parametrize("dt", [0.04, 0.1, 0.4, 0.5, 1.0])
def test_a_steady_walker_goes_on_at_any_time_step(shipped, dt):
    horizon = round(4 / dt)
    forecast = shipped.forecast(straight(dt * np.arange(-round(3 / dt), 1)), dt, horizon)
    assert forecast.times[-1] == pytest.approx(4)
    assert np.linalg.norm(forecast.path.numpy() - straight(forecast.times), axis=-1).max() < 0.5


@pytest.mark.parametrize("unseen", [[0, 1, 2, 3, 4], [2, 3, 5], [6, 7]])
def test_a_steady_walker_goes_on_through_gaps(shipped, unseen):
    times = np.array([-3.0, -2.7, -2.0, -1.7, -1.1, -0.8, -0.3, 0.0])
    history = straight(times)
    history[0, unseen] = NAN
    forecast = shipped.forecast(history, horizon=5, times=1.7e9 + times)
    assert np.linalg.norm(forecast.path.numpy() - straight(forecast.times), axis=-1).max() < 0.4


def test_less_history_and_more_time_mean_more_doubt(shipped):
    history = straight(0.4 * np.arange(-7, 1))
    spreads = [
        shipped.forecast(past, horizon=40).sample(500).var(0).sum(-1)[0]
        for past in (history, history[:, -1:])
    ]
    assert spreads[1][0] > 10 * spreads[0][0]
    assert (spreads[0][::4].diff() > 0).all()


@pytest.mark.parametrize("steps", [1, 8])
def test_someone_alone_who_has_not_moved_is_expected_to_stay(shipped, steps):
    history = np.full((1, steps, 2), 3.0)
    np.testing.assert_allclose(shipped.forecast(history).path, np.full((1, 12, 2), 3.0))


def test_an_empty_street_has_an_empty_forecast(shipped):
    assert readings(shipped.forecast(np.zeros((0, 8, 2)))).shape == (24, 0, 12, 2)


def test_one_seed_gives_one_result_after_saving(shipped, crowd, tmp_path):
    shipped.save(tmp_path / "model.safetensors")
    loaded = kinesica.load(tmp_path / "model.safetensors")
    first = readings(shipped.forecast(crowd, seed=3))
    np.testing.assert_array_equal(readings(loaded.forecast(crowd, seed=3)), first)
    assert not np.array_equal(readings(loaded.forecast(crowd, seed=4)), first)


def test_no_seed_gives_new_samples_that_the_forecasts_seed_repeats(shipped, crowd):
    first, second = (shipped.forecast(crowd, seed=None) for _ in range(2))
    drawn = first.sample(2)
    assert not torch.equal(drawn, second.sample(2))
    assert torch.equal(drawn, shipped.forecast(crowd, seed=first.seed).sample(2))


def test_lists_tensors_and_masked_arrays_are_histories(shipped, crowd):
    history = crowd.copy()
    history[0, :3] = NAN
    masked = np.ma.masked_array(np.nan_to_num(history), np.isnan(history))
    for form in (history.tolist(), torch.tensor(history, requires_grad=True), masked):
        assert torch.equal(shipped.forecast(form).path, shipped.forecast(history).path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"history": np.zeros((8, 2))}, r"\(agents, steps, 2\), not \(8, 2\)"),
        ({"history": np.full((1, 8, 2), NAN)}, "no position for agent 0"),
        ({"history": np.zeros((1, 0, 2))}, "at least one step"),
        ({"history": np.zeros((0, 0, 2))}, "at least one step"),
        ({"history": np.full((1, 8, 2), np.inf)}, "infinite"),
        ({"history": [[[0, 0]], [[0, 0], [1, 1]]]}, "array of numbers"),
        ({"dt": 0}, "dt must"),
        ({"dt": 1e9}, "dt is in seconds"),
        ({"dt": np.timedelta64(1)}, "dt must"),
        ({"horizon": 10**9}, "horizon must"),
        ({"seed": "one"}, "seed must"),
        ({"seed": -1}, "seed must"),
        ({"times": list("abcdefgh")}, "times must be seconds"),
        ({"goals": np.zeros((6, 2)), "goal_times": np.full(6, 1e9)}, "goal_times count from now"),
        ({"goals": np.zeros((6, 2)), "goal_times": np.zeros(6, "M8[s]")}, "only if times are"),
        ({"horizon": 2.5}, "horizon must"),
        ({"times": np.zeros(8)}, "times must rise"),
        ({"groups": [0, 1]}, "groups must"),
        ({"goals": np.zeros((5, 2))}, "goals must"),
        ({"goal_times": np.ones(6)}, "needs goals"),
        ({"goals": np.zeros((6, 2)), "goal_times": -np.ones(6)}, "negative"),
        ({"destinations": np.zeros((0, 2))}, "at least one place"),
    ],
)
def test_bad_arguments_are_refused(shipped, crowd, arguments, message):
    with pytest.raises(InputError, match=message):
        shipped.forecast(**{"history": crowd, **arguments})
