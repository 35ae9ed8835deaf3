"""A model that is adapted to a site."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

import kinesica
from kinesica import InputError, Scene
from kinesica.crowd.data.windows import cut_windows
from kinesica.crowd.model import site as site_module


def corner(people, seed=0, turn=1, start=0.0, wander=0.02):
    """People who walk east for 12 m, and then turn left (`turn` 1) or right (-1) for 20 m."""
    random, rows = np.random.default_rng(seed), []
    for person in range(people):
        walked = random.uniform(0.45, 0.55) * np.arange(64)
        heading = turn * np.pi / 2 * ((walked - 11) / 2).clip(0, 1)
        steps = walked[1] * np.column_stack([np.cos(heading), np.sin(heading)])
        points = random.normal(steps, wander).cumsum(0) + random.normal(0, 0.3, 2)
        time = start + 0.4 * (5 * person + np.arange(64))
        rows.append(np.column_stack([np.full(64, person), time, points]))
    rows = np.concatenate(rows)
    return Scene.from_rows(rows[:, 0], rows[:, 1], rows[:, 2:])


APPROACH = np.outer(np.arange(11, 19), [0.5, 0])[None]  # 3 m before the corner


@pytest.fixture(scope="module")
def adapted(shipped):
    return shipped.adapt(corner(120))


@pytest.mark.parametrize("turn", [1, -1])
def test_paths_bend_where_people_do_for_twenty_seconds(shipped, turn):
    model = shipped.adapt(corner(40, turn=turn))
    forecast = model.forecast(APPROACH - [4, 0], horizon=50)
    assert np.linalg.norm(forecast.path[0, -1] - torch.tensor([12, turn * 18])) < 2
    ends = forecast.representatives(20)[:, 0, -1]
    assert (turn * ends[:10, 1] > 10).all()


def test_a_fork_keeps_both_ways_and_not_the_wall_between(shipped):
    model = shipped.adapt([corner(60), corner(60, seed=1, turn=-1)])
    ends = model.forecast(APPROACH, horizon=24).sample(1000)[:, 0, -1, 1]
    assert min((ends > 4).double().mean(), (ends < -4).double().mean()) > 0.25


def test_the_original_is_unchanged_and_serves_where_nobody_has_walked(shipped, adapted, caplog):
    assert shipped.site is None
    assert (
        abs(shipped.forecast(APPROACH).path[0, -1, 1])
        < 0.5
        < adapted.forecast(APPROACH).path[0, -1, 1]
    )
    for offset, warned in ([0, -15], False), ([5000, 0], True):
        ours, theirs = (model.forecast(APPROACH + offset) for model in (adapted, shipped))
        np.testing.assert_allclose(ours.path, theirs.path, atol=1e-5)
        np.testing.assert_allclose(ours.covariances, theirs.covariances, atol=1e-5)
        assert ("far from the model's Site(120 people" in caplog.text) == warned


def test_a_crowd_that_leaves_room_for_one_moment_is_still_calibrated(shipped, monkeypatch):
    monkeypatch.setattr(site_module, "_MOST_CASES", 5)
    assert shipped.adapt(corner(30)).site.calibration.log_factors.any()


@pytest.mark.parametrize("wander", [0.005, 0.1])
def test_regions_hold_nine_in_ten_for_new_tracks_and_old(shipped, wander):
    model = shipped.adapt(corner(200, wander=wander))
    windows = cut_windows([corner(100, seed=1, wander=wander)], 0.4)
    for seen in (8, 2):
        forecast = model.forecast(windows.history[:, -seen:], groups=windows.window)
        forecast, truth = forecast[windows.complete], windows.future[windows.complete]
        assert 0.84 < (forecast.level(truth) <= 0.9).double().mean() < 0.96


def test_it_is_saved_whole_but_without_ids(adapted, tmp_path):
    named = replace(corner(5), ids=np.array([f"secret{n}" for n in range(5)], dtype=object))
    model = adapted.adapt(named)
    model.save(tmp_path / "model")
    assert b"secret" not in (tmp_path / "model").read_bytes()
    first, second = (m.forecast(APPROACH) for m in (model, kinesica.load(tmp_path / "model")))
    np.testing.assert_array_equal(first.path, second.path)
    np.testing.assert_array_equal(first.covariances, second.covariances)


def test_adapting_again_adds_tracks_and_counts_each_once(shipped):
    first, second = corner(10), corner(10, seed=1, start=100)
    models = shipped.adapt([first, second]), shipped.adapt(first).adapt([first, second])
    assert [model.site.people for model in models] == [20, 20]
    np.testing.assert_array_equal(*(model.forecast(APPROACH).path for model in models))
    assert models[0].trained_on(second) == pytest.approx(1)


def test_map_coordinates_and_a_calendar_clock_make_no_difference(shipped):
    scene, origin = corner(20), np.array([4e5, 5e6])
    moved = replace(scene, time=scene.time + 1.7e9, position=scene.position + origin)
    far = shipped.adapt(moved).forecast(APPROACH + origin).path.numpy() - origin
    np.testing.assert_allclose(far, shipped.adapt(scene).forecast(APPROACH).path, atol=0.02)


def test_only_the_latest_tracks_are_kept(shipped, monkeypatch):
    monkeypatch.setattr(site_module, "MOST_POINTS", 1500)
    model = shipped.adapt([corner(30), corner(30, seed=1, turn=-1)])
    assert 1400 < len(model.site.index.points) < 1600
    assert model.forecast(APPROACH).path[0, -1, 1] < -1


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_few_points_do_no_harm(shipped, rows):
    scene = corner(1).select(np.arange(64) < rows)
    paths = (model.forecast(APPROACH - [7, 0]).path for model in (shipped, shipped.adapt(scene)))
    np.testing.assert_allclose(*paths, atol=0.5)


def test_goals_still_hold_and_nobody_is_no_error(adapted):
    forecast = adapted.forecast(APPROACH, goals=[[14, 0]], goal_times=[4.8], destinations=[[0, 0]])
    np.testing.assert_allclose(forecast.path[0, -1], [14, 0], atol=1e-6)
    assert adapted.forecast(APPROACH[:0]).path.shape == (0, 12, 2)


def test_a_network_that_reads_no_precedents_is_still_improved(shipped):
    plain = copy.deepcopy(shipped)
    plain.network.reader = None
    assert plain.adapt(corner(60)).forecast(APPROACH).path[0, -1, 1] > 1.5


def test_what_cannot_be_adapted_is_refused(shipped):
    with pytest.raises(InputError, match="must be in the model's m, not in px"):
        shipped.adapt(replace(corner(2), unit="px"))
    with pytest.raises(InputError, match="must be a Scene"):
        shipped.adapt("tracks.csv")
    with pytest.raises(InputError, match="must be trained"):
        kinesica.MixtureForecaster().adapt(corner(2))


@pytest.mark.parametrize("reach", [1, 4])
def test_a_model_with_a_short_reach_adapts(reach):
    model = kinesica.MixtureForecaster(reach=reach, memory=4, width=8, components=2)
    model.record_training_data([corner(2)])
    forecast = model.adapt(corner(5)).forecast(APPROACH)
    assert forecast.path.isfinite().all()
    assert forecast.covariances.isfinite().all()


def test_a_wild_point_in_the_site_is_as_good_as_a_missed_one(shipped):
    scene = corner(10)
    lost = np.arange(len(scene)) % 64 == 20 + 2 * scene.person
    wild = replace(scene, position=np.where(lost[:, None], -40.0, scene.position))
    paths = (shipped.adapt(each).forecast(APPROACH).path for each in (wild, scene.select(~lost)))
    np.testing.assert_array_equal(*paths)


def test_nobody_is_followed_to_where_their_id_has_passed(shipped):
    scene = corner(20)
    passed = (scene.person % 5 == 0) & (np.arange(len(scene)) % 64 > 24)
    model = shipped.adapt(replace(scene, position=scene.position + np.outer(passed, [60, 0])))
    assert model.site.people == 24
    assert model.forecast(APPROACH).mean[0, -1, 0] < 13


def test_a_huge_crowd_is_calibrated_on_a_sample(shipped, monkeypatch):
    monkeypatch.setattr(site_module, "_MOST_CASES", 5)
    scene, sizes = corner(50), []

    def predict(inputs, ticks):
        sizes.append(len(ticks))
        return shipped.predict(inputs, ticks)

    together = replace(scene, time=scene.time - 2.0 * scene.person)
    site_module.Site.of([together], 0.4, 0.35).calibrated(shipped.network, predict)
    assert 5 <= sum(sizes) <= 20
