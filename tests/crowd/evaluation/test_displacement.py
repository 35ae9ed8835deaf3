import math
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
import torch
from scipy.stats import gaussian_kde

import kinesica
from kinesica.crowd.data.datasets import Dataset, benchmark_fold, split_people
from kinesica.crowd.data.scene import Scene
from kinesica.crowd.evaluation.displacement import Displacement


def dataset_of(tracks, apart=0.0):
    """The `tracks` (people, steps, 2), each starting `apart` seconds after the one before."""
    person, step = np.indices(tracks.shape[:2]).reshape(2, -1)
    return Dataset(
        [], [], [Scene.from_rows(person, 0.4 * step + apart * person, tracks.reshape(-1, 2))]
    )


def test_errors_of_someone_who_stops_dead(model):
    track = np.outer(np.arange(20).clip(max=7), [0.5, 0])
    metrics = Displacement(kde_samples=0)(model, dataset_of(track[None])).metrics
    assert metrics["cases"] == 1
    assert metrics["constant_velocity/ade"] == pytest.approx(0.5 * 6.5)
    assert metrics["social_force/fde"] == pytest.approx(0.5 * 12)
    path = model.forecast(track[None, :8]).path[0].numpy()
    assert metrics["fde"] == pytest.approx(np.linalg.norm(path[-1] - track[-1]), abs=1e-4)
    assert "min_ade/two_or_more" not in metrics


def test_futures_drawn_from_the_model_are_covered_as_promised(model):
    past = np.outer(np.arange(8), [0.5, 0])[None]
    futures = model.forecast(past).sample(300)[:, 0].numpy()
    tracks = np.concatenate([past.repeat(300, axis=0), futures], axis=1)
    metrics = Displacement(kde_samples=200)(model, dataset_of(tracks, apart=20)).metrics
    assert metrics["coverage/50"] == pytest.approx(0.5, abs=0.06)
    assert metrics["coverage/90"] == pytest.approx(0.9, abs=0.04)
    assert metrics["min_ade"] < metrics["min_ade/random"] < metrics["ade"]


def test_goals_help_and_so_do_the_scenes_destinations(model):
    dataset = split_people([kinesica.simulate_crowd(60)])
    free, inferred, known = (
        Displacement(kde_samples=0, goals=goals)(model, dataset).metrics["fde"]
        for goals in ("unknown", "destinations", "known")
    )
    assert known < inferred < free


def test_tracks_that_are_too_short_are_refused(model):
    with pytest.raises(kinesica.InputError, match="20 steps"):
        Displacement()(model, dataset_of(np.outer(np.arange(19), [0.5, 0])[None]))


def gappy_scene(seed):
    """Wanderers who come and go, and are now and then unseen. Also each one's point by frame."""
    rng, tracks = np.random.default_rng(seed), []
    for start in rng.integers(20, size=5):
        points = rng.normal(0.3, 0.1, (35, 2)).cumsum(axis=0)
        tracks.append({start + k: point for k, point in enumerate(points) if rng.random() > 0.02})
    rows = [(id_, 0.4 * k, point) for id_, track in enumerate(tracks) for k, point in track.items()]
    return Scene.from_rows(*map(np.array, zip(*rows, strict=True))), tracks


def test_evaluate_and_a_run_both_equal_brute_force(straight):
    (one, first), (other, second), errors = gappy_scene(0), gappy_scene(1), []
    for track in first + second:
        for now in track:
            if all(now + k in track for k in range(-7, 13)):
                step = track[now] - track[now - 1]
                errors.append(
                    [math.dist(track[now] + k * step, track[now + k]) for k in range(1, 13)]
                )
    expected = {"ade": np.mean(errors), "fde": np.mean(errors, axis=0)[-1], "cases": len(errors)}
    table = kinesica.evaluate({"mine": straight}, [one, other])
    metrics = Displacement()(straight, Dataset([], [], [one, other])).metrics
    assert list(table.columns) == ["ade", "fde", "collision_rate", "cases"]
    assert table.loc["mine", list(expected)].to_dict() == pytest.approx(expected)
    assert {name: metrics[name] for name in table} == pytest.approx(table.loc["mine"].to_dict())
    assert metrics["constant_velocity/ade"] == pytest.approx(expected["ade"])


def test_samples_are_scored_as_far_as_they_go(model, straight, caplog):
    class Scattered:
        def __init__(self, samples):
            self.offsets = np.random.default_rng(0).normal(size=(samples, 1, 1, 2))

        def forecast(self, history, dt, horizon):
            return straight.forecast(history, dt, horizon) + self.offsets

    scene, many = dataset_of(np.outer(np.arange(20), [0.5, 0])[None]).test[0], Scattered(50)
    models = {"path": straight, "few": Scattered(19), "many": many, "ours": model}
    table, offsets = kinesica.evaluate(models, scene, kde_samples=50), many.offsets[:, 0, 0]
    assert table.ade["many"] == pytest.approx(np.linalg.norm(offsets.mean(axis=0)))
    assert table.min_fde["many"] == pytest.approx(np.linalg.norm(offsets[:20], axis=1).min())
    assert table.kde_nll["many"] == pytest.approx(-gaussian_kde(offsets.T).logpdf([0, 0])[0])
    assert table.min_ade.isna().tolist() == [True, True, False, False]
    assert table["coverage/90"].isna().tolist() == [True, True, True, False]
    assert "Left out for few: min_ade and min_fde need 20 samples" in caplog.text
    assert "Left out for many: coverage needs a Forecast." in caplog.text
    assert "for ours" not in caplog.text


def test_a_plain_class_that_returns_a_forecast_gets_every_metric(model):
    class Wrapper:
        def forecast(self, history, dt, horizon):
            return model.forecast(history, dt, horizon)

    scene = dataset_of(np.arange(23)[:, None] * [[[0.5, 0]], [[0.4, 0.1]]]).test[0]
    table = kinesica.evaluate({"ours": model, "wrapped": Wrapper()}, scene, kde_samples=50)
    assert not table.isna().any(axis=None)
    np.testing.assert_allclose(*table[["ade", "fde", "min_ade"]].to_numpy(), atol=1e-4)


def test_a_fast_recording_is_scored_in_steps_of_dt(straight):
    time = np.arange(101) / 10
    scene = Scene.from_rows(0 * time, time, np.c_[time**2 / 20, 0 * time])
    for dt, step in ((None, 0.4), (timedelta(milliseconds=200), 0.2)):
        table = kinesica.evaluate({"mine": straight}, scene, dt=dt, horizon=1)
        assert table.fde["mine"] == pytest.approx(0.1 * step**2)  # the acceleration times dt²


@pytest.mark.parametrize(
    "settings",
    [
        {"dt": 1e9},
        {"seed": None},
        {"horizon": 0},
        {"horizn": 3},
        {"split": "validation"},
        {"scenes": "tracks.csv"},
        {"forecasters": [None]},
    ],
)
def test_evaluate_names_a_bad_argument(straight, settings):
    usual = {"forecasters": {"mine": straight}, "scenes": gappy_scene(0)[0]}
    with pytest.raises(kinesica.InputError, match=next(iter(settings))):
        kinesica.evaluate(**usual | settings)


def test_evaluate_refuses_pixels(straight):
    with pytest.raises(kinesica.InputError, match="in m, not in px"):
        kinesica.evaluate({"mine": straight}, replace(gappy_scene(0)[0], unit="px"))


@pytest.mark.parametrize(
    ("fold", "cases", "ade", "fde"),
    [
        ("eth", 364, 1.08, 2.28),
        ("hotel", 1197, 0.32, 0.61),
        ("univ", 24334, 0.52, 1.17),
        ("zara1", 2356, 0.43, 0.95),
        ("zara2", 5910, 0.32, 0.72),
    ],
)
def test_constant_velocity_gets_the_benchmarks_known_figures(data, straight, fold, cases, ade, fde):
    scenes = [
        kinesica.read_scene(file) for file in (data / "eth_ucy" / fold / "test").glob("*.txt")
    ]
    table = kinesica.evaluate({"mine": straight}, scenes)
    assert table.loc["mine", ["cases", "ade", "fde"]].round(2).tolist() == [cases, ade, fde]


def test_a_run_gets_those_figures_too(data, straight):
    metrics = Displacement()(straight, benchmark_fold("eth")).metrics
    for prefix in ("", "constant_velocity/"):
        assert metrics[prefix + "ade"] == pytest.approx(1.075, abs=1e-3)
        assert metrics[prefix + "fde"] == pytest.approx(2.282, abs=1e-3)


def test_evaluate_says_when_a_model_was_trained_on_the_scene(caplog):
    seen, unseen = gappy_scene(0)[0], gappy_scene(1)[0]
    gp = kinesica.Joint().fit(kinesica.PedestrianGP(), [seen])
    kinesica.evaluate({"gp": gp}, unseen, kde_samples=0)
    assert not caplog.text
    kinesica.evaluate({"gp": gp}, replace(seen, name="renamed"), kde_samples=0)
    assert "was trained on people in renamed (about 100%)" in caplog.text


def test_a_forecaster_that_works_in_place_does_not_change_anothers_score():
    class Careless:
        def forecast(self, history, dt, horizon, times=None, groups=None):
            history[:], groups[:] = 0, 0
            return np.zeros((len(history), horizon, 2))

    scene, straight = kinesica.simulate_crowd(10), {"straight": kinesica.ConstantVelocity()}
    alone, second = (kinesica.evaluate(o | straight, scene) for o in ({}, {"first": Careless()}))
    assert second.loc["straight"].equals(alone.loc["straight"])


def test_many_cases_are_sampled_evenly_or_else_scored_in_parts(monkeypatch, caplog):
    # Each stops dead, and the later they come the faster they walked.
    speeds = np.linspace(0.2, 0.8, 200)
    tracks = speeds[:, None, None] * np.outer(np.arange(20).clip(max=7), [1, 0])
    scenes, models = dataset_of(tracks, apart=0.4).test, {"plain": kinesica.ConstantVelocity()}
    some = kinesica.evaluate(models, scenes, most_cases=20).loc["plain"]
    assert "about 20 of the 200 cases" in caplog.text
    assert some["cases"] == pytest.approx(20, abs=1)
    assert some["fde"] == pytest.approx(12 * speeds.mean(), rel=0.05)

    monkeypatch.setattr("kinesica.crowd.evaluation.displacement._MANY_CASES", 100)
    monkeypatch.setattr("kinesica.crowd.evaluation.displacement._PART_POINTS", 10_000)
    every = kinesica.evaluate(models, scenes).loc["plain"]
    assert "Scoring 200 cases may take long" in caplog.text
    assert (every["cases"], every["fde"]) == pytest.approx((200, 12 * speeds.mean()))


def test_many_short_recordings_keep_their_weight_in_a_sample():
    step = np.arange(20)
    stop, stride = np.outer(step.clip(max=7), [0.5, 0]), np.outer(np.arange(919), [0.5, 0])
    scenes = [*dataset_of(stride[None]).test, *dataset_of(stop[None]).test * 100]
    some = kinesica.evaluate({"plain": kinesica.ConstantVelocity()}, scenes, most_cases=20)
    assert some.loc["plain", "cases"] == 20
    assert some.loc["plain", "fde"] == pytest.approx(6 * 100 / 1000)  # a tenth end 6 m off


def test_a_sample_is_taken_where_the_cases_are():
    crowd = dataset_of(np.outer(np.arange(20), [0.5, 0]) + np.arange(30)[:, None, None]).test[0]
    ids, times = np.r_[crowd.person, 30 + np.arange(500)], np.r_[crowd.time, 9 + np.arange(500)]
    scene = Scene.from_rows(ids, times, np.r_[crowd.position, np.zeros((500, 2))])
    some = kinesica.evaluate({"plain": kinesica.ConstantVelocity()}, scene, most_cases=10)
    assert some.loc["plain", "cases"] == 30  # who all share one moment


def test_scores_are_the_same_when_torch_defaults_to_double_precision():
    def scores():
        scene = kinesica.simulate_crowd(10, seed=0)
        return kinesica.evaluate({"ours": kinesica.load("pedestrians").adapt(scene)}, scene)

    usual = scores()
    torch.set_default_dtype(torch.float64)
    try:
        np.testing.assert_allclose(scores(), usual, atol=1e-3)
    finally:
        torch.set_default_dtype(torch.float32)
