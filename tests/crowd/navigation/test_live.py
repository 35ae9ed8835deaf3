import copy
import pickle
import threading
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import kinesica
from kinesica import InputError, LiveForecaster
from kinesica.crowd.navigation import learner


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
    assert max(sizes) < 1.1 * sizes[0] < 15_000


@pytest.mark.parametrize(
    ("time", "detections"),
    [
        (-5, {}),
        (np.nan, {}),
        (None, {}),
        (datetime(2024, 1, 15), {}),
        (2, [(0, 0)]),
        (2, {"a": (1, 2, 3)}),
        (2, {"a": (np.inf, 0)}),
    ],
)
def test_a_bad_frame_is_refused_and_changes_nothing(model, time, detections):
    live = LiveForecaster(model)
    live.observe(1.0, {"ann": (0, 0)})
    with pytest.raises(InputError):
        live.observe(time, detections)
    assert (live.now, live.ids) == (1.0, ["ann"])


@pytest.mark.parametrize(
    "clock",
    [
        lambda ms: timedelta(milliseconds=ms),
        lambda ms: np.timedelta64(ms * 10**6, "ns"),
        lambda ms: datetime(2024, 1, 15) + timedelta(milliseconds=ms),
        lambda ms: np.datetime64("2024-01-15") + np.timedelta64(ms, "ms"),
        lambda ms: pd.Timestamp("2024-01-15", tz="Europe/Zurich") + pd.Timedelta(ms, "ms"),
    ],
)
def test_datetimes_and_timedeltas_act_as_seconds(model, clock):
    plain, live = LiveForecaster(model), LiveForecaster(model, patience=timedelta(seconds=1))
    for ms in range(0, 3000, 250):
        people = {"ann": walker(ms / 1000)} | ({"gone": (0, 5)} if ms < 1600 else {})
        plain.observe(ms / 1000, people)
        live.observe(clock(ms), people)
    assert live.ids == ["ann"]
    found = live.forecast(timedelta(milliseconds=400)).path
    np.testing.assert_allclose(found, plain.forecast().path, atol=1e-4)


def test_a_plain_forecaster_runs_live_on_an_uneven_clock():
    live = LiveForecaster(kinesica.ConstantVelocity())
    assert live.forecast().path.shape == (0, 12, 2)
    for time in (0.0, 0.13, 0.5, 1.1):
        live.observe(time, {"ann": walker(time)})
    live.observe(1.3, {"new": (7, 7)})
    expected = [[walker(1.8), walker(2.3)], [(7, 7), (7, 7)]]
    np.testing.assert_allclose(live.forecast(0.5, 2).path, expected)
    with pytest.raises(InputError, match="takes no goals"):
        live.forecast(goals={"ann": (9, 9)})


def test_a_model_runs_only_on_detections_in_its_own_unit(model):
    in_pixels = copy.deepcopy(model)
    in_pixels.unit = "px"
    assert LiveForecaster(in_pixels, unit="px").model is in_pixels
    for wrong, unit in ((in_pixels, "m"), (model, "px")):
        with pytest.raises(InputError, match=f"these positions are in {unit}"):
            LiveForecaster(wrong, unit=unit)
    with pytest.raises(InputError, match="works in px"):
        kinesica.Planner(in_pixels, (1, 1))


@pytest.mark.parametrize(
    "settings", [{"dt": 1e9}, {"dt": None}, {"horizon": 10**9}, {"goals": [(1, 2)]}]
)
def test_a_bad_request_is_refused_by_name(settings):
    live = LiveForecaster(kinesica.SocialForceForecaster())
    live.observe(0, {"ann": (0, 0)})
    with pytest.raises(InputError, match=f"^{next(iter(settings))} must"):
        live.forecast(**settings)


def test_late_frames_give_the_forecast_of_punctual_ones(model):
    random, times = np.random.default_rng(0), np.arange(40) / 10
    seen = random.normal([walker(time) for time in times], 0.05)
    punctual, late = LiveForecaster(model), LiveForecaster(model)
    for live, delays in (punctual, 0), (late, random.uniform(0, 0.5, 40)):
        for frame in np.argsort(times + delays):
            live.observe(times[frame], {"ann": seen[frame]})
    assert late.now == 3.9
    np.testing.assert_allclose(late.forecast().path, punctual.forecast().path, atol=1e-6)


def test_each_detections_noise_reaches_the_model(model):
    random, times = np.random.default_rng(0), 0.4 * np.arange(8)
    history, roots = random.normal(size=(2, 8, 2)).cumsum(1) / 5, random.normal(size=(8, 2, 2)) / 10
    noise, live = np.stack([roots @ roots.mT, np.full((8, 2, 2), np.nan)]), LiveForecaster(model)
    for step, time in enumerate(times):
        live.observe(time, dict(enumerate(history[:, step])), noise={0: noise[0, step]})
    told, untold = model.forecast(history, noise=noise).path, model.forecast(history).path
    np.testing.assert_allclose(live.forecast().path, told, atol=1e-5)
    assert (told - untold)[0].abs().max() > 0.05
    with pytest.raises(InputError, match="takes no noise"):
        LiveForecaster(kinesica.ConstantVelocity()).observe(0, {}, noise=0.1)


def watch(live, frames, turn=lambda frame: 1):
    """People set off east every 2 s, and turn after 8 m. Yields each one's forecast from 6 m."""
    for frame in frames:
        walked = {n: 0.5 * (frame - n) for n in range(0, frame + 1, 5) if frame - n < 32}
        people = {
            n: (min(x, 8), turn(frame) * max(x - 8, 0) + n % 3 / 10) for n, x in walked.items()
        }
        live.observe(0.4 * frame, people)
        if frame % 5 == 2 and frame > 12:
            yield live.forecast().path[live.ids.index(frame - 12), -1].numpy()


def test_it_learns_the_site_as_it_watches_and_only_from_the_past(model):
    same = np.array([*watch(live := LiveForecaster(model), range(200))])
    changed = [*watch(LiveForecaster(model), range(200), lambda frame: 1 if frame < 110 else -1)]
    assert abs(same[0, 1]) < 1 < 3 < same[-1, 1]
    np.testing.assert_array_equal(same[:19], changed[:19])
    assert changed[-1][1] < same[-1, 1] - 1
    assert live.model.site is None
    assert live.adapted.site.people > 25


def test_it_learns_nothing_if_asked_not_to(model):
    live = LiveForecaster(model, learn=False)
    assert abs([*watch(live, range(80))][-1][1]) < 1.5
    assert live.adapted is model


def test_what_it_learns_is_bounded_and_survives_copying(model, monkeypatch):
    monkeypatch.setattr(learner, "MOST_ROWS", 400)
    live = LiveForecaster(model)
    [*watch(live, range(150))]
    assert sum(map(len, live.adapted.site.recordings)) <= 400
    twins = live, copy.copy(live), copy.deepcopy(live), pickle.loads(pickle.dumps(live))
    first, *others = ([*watch(twin, range(150, 175))] for twin in twins)
    np.testing.assert_allclose(others, [first] * 3, atol=1e-6)


def test_a_live_stream_does_not_wait_for_a_slow_adaptation(model, monkeypatch):
    released, clock, adapted = threading.Event(), [0.0], copy.copy(model)
    monkeypatch.setattr(learner, "_adapt", lambda *_: released.wait(20) and adapted)
    monkeypatch.setattr(learner, "monotonic", lambda: clock[0])
    site = learner.SiteLearner(model)
    for clock[0] in np.arange(20.0):
        site.record(clock[0], np.zeros((50, 4)))
    assert site.model is model
    released.set()
    site._result()
    site.record(20.0, np.zeros((0, 4)))
    assert site.model is adapted
