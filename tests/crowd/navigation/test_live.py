import pickle

import numpy as np
import pytest

from kinesica import InputError, LiveForecaster


def walker(time):
    return (1.2 * time, 0.3 * time)


def test_it_forecasts_as_the_model_does_from_the_same_history(model):
    times = 0.4 * np.arange(20)
    history = np.array([[walker(t) for t in times], [(5, 4 - t**1.1) for t in times]])
    history[1, -3] = np.nan
    live = LiveForecaster(model)
    for step, time in enumerate(times):
        live.observe(1.7e9 + time, {"ann": history[0, step], 7: history[1, step]})
    assert live.ids == ["ann", 7]
    np.testing.assert_allclose(live.forecast().path, model.forecast(history).path, atol=1e-3)


def test_uneven_times_and_skipped_frames_give_nearly_the_same_forecast(model):
    random, even, uneven = np.random.default_rng(0), LiveForecaster(model), LiveForecaster(model)
    for time in np.linspace(0, 6, 16):
        even.observe(time, {"ann": walker(time)})
    for time in [*np.sort(random.uniform(0, 6, 150)), 6.0]:
        uneven.observe(time, {"ann": walker(time)} if random.random() < 0.7 or time == 6 else {})
    np.testing.assert_allclose(uneven.forecast().path, even.forecast().path, atol=0.01)


def test_someone_unseen_is_forecast_from_now_until_patience_runs_out(model):
    live = LiveForecaster(model, patience=1.0)
    for time in np.linspace(0, 4, 11):
        live.observe(time, {"ann": walker(time)})
    live.observe(4.8, {})
    np.testing.assert_allclose(live.forecast(horizon=1).path[0, 0], walker(5.2), atol=0.2)
    live.observe(5.1, {})
    assert live.ids == []
    assert live.forecast().path.shape == (0, 12, 2)


def test_a_known_goal_bends_the_forecast(model):
    live = LiveForecaster(model)
    for time in np.linspace(0, 4, 11):
        live.observe(time, {"ann": walker(time), "bo": (-20, time)})
    free, led = live.forecast().path, live.forecast(goals={"ann": (8, 6)}).path
    assert led[0, -1, 1] > free[0, -1, 1] + 1
    np.testing.assert_allclose(led[1], free[1], atol=1e-3)


def test_memory_is_bounded_whatever_the_rate_and_turnover(model):
    live, sizes = LiveForecaster(model), []
    for frame in range(8000):
        live.observe(frame / 200, {"resident": (0.5, 0.5), f"passer {frame // 100:05}": (1.5, 1.5)})
        sizes += [len(pickle.dumps(live._tracks))] * (frame % 2000 == 1999)
    assert max(sizes) < 1.1 * sizes[0] < 5000


@pytest.mark.parametrize(
    ("time", "detections"),
    [(0.5, {}), (np.nan, {}), (2, [(0, 0)]), (2, {"a": (1, 2, 3)}), (2, {"a": (np.inf, 0)})],
)
def test_a_bad_frame_is_refused_and_changes_nothing(model, time, detections):
    live = LiveForecaster(model)
    live.observe(1.0, {"ann": (0, 0)})
    with pytest.raises(InputError):
        live.observe(time, detections)
    assert (live.now, live.ids) == (1.0, ["ann"])
