from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import kinesica
from kinesica import Scene, evaluate_site, split_by_time
from kinesica.crowd.data.options import ReadOptions
from kinesica.crowd.data.read import read_scenes

STEPS = 24


def corner(people=60, fps=2.5, standing=0):
    """People walk east at their own pace, and turn north at x = 4. The last few stand still."""
    rng, frames = np.random.default_rng(0), round(STEPS * 0.4 * fps)
    person, frame = np.indices((people, frames)).reshape(2, -1)
    pace = np.r_[rng.uniform(0.9, 1.3, people - standing), np.zeros(standing)]
    walked = pace[person] * frame / fps
    position = np.c_[np.minimum(walked, 4), np.maximum(walked - 4, 0) + person % 7]
    position += rng.normal(0, 0.01, position.shape)
    return Scene.from_rows(person, frame / fps + 2 * person, position)


class Still:
    def forecast(self, history, dt, horizon):
        return history[:, -1:].repeat(horizon, axis=1)


class Learner(Still):
    """Once adapted, it heads for the mean end of the known tracks. It keeps what it was given."""

    def __init__(self, end=None):
        self.end, self.given = end, []

    def adapt(self, scene):
        self.given.append(scene)
        return Learner(scene.position[scene.offsets[1:] - 1].mean(axis=0))

    def forecast(self, history, dt, horizon):
        now = super().forecast(history, dt, horizon)
        return now if self.end is None else (now + self.end) / 2


def test_the_figures_equal_brute_force():
    scene, cases = corner(), []
    for person, (time, track) in enumerate(scene.tracks()):
        for k in range(7, STEPS - 12):
            misses = np.linalg.norm(track[k + 1 : k + 13] - track[k], axis=1)
            cases.append((time[k], person, misses.mean(), misses[-1]))
    late = np.array(sorted(cases)[-len(cases) // 5 :])
    found = evaluate_site({"still": Still()}, scene)
    table = found.table
    assert table.loc["still", ["ade", "fde"]].tolist() == pytest.approx(late[:, 2:].mean(axis=0))
    assert (found.cases, found.people.ade["still"]) == (len(late), len(set(late[:, 1])))
    assert table.gain["still"] == pytest.approx(1 - table.ade["still"] / table.ade["linear filter"])
    assert found.ranks.ade.to_dict() == {"still": "", "linear filter": "best"}
    assert "more error than the linear filter." in found.notes[0]


@pytest.mark.parametrize("fps", [2.5, 10])
def test_changing_the_future_changes_nothing_that_is_learned(fps, monkeypatch):
    weights, fit = [], kinesica.LinearFilter.fit

    def watched(self, scenes):
        weights.append(fit(self, scenes).weights)
        return self

    monkeypatch.setattr(kinesica.LinearFilter, "fit", watched)
    scene, learner = corner(fps=fps), Learner()
    future = scene.time >= split_by_time(scene).start - 1e-6
    changed = replace(scene, position=np.where(future[:, None], 0.5, 1) * scene.position)
    one, other = (evaluate_site({"mine": learner}, each).table for each in (scene, changed))
    assert list(one.index) == ["mine", "mine (adapted)", "linear filter"]
    assert (one.ade != other.ade).all()
    np.testing.assert_array_equal(*weights)
    for given in learner.given:
        np.testing.assert_array_equal(given.position, scene.position[~future])

    validated = [
        evaluate_site({"mine": learner}, each, split="validation") for each in (scene, changed)
    ]
    assert validated[0].table.equals(validated[1].table)


def test_a_forecaster_that_takes_times_gets_every_detection_and_none_from_the_future():
    class Exact:
        def forecast(self, history, dt, horizon, times=None):
            np.testing.assert_allclose(times, np.arange(-28, 1) / 10, atol=1e-9)
            assert (history[:, -1, 0] < 100).all()
            return history[:, -1:].repeat(horizon, axis=1)

    time = np.arange(78) / 10
    scene = Scene.from_rows(0 * time, time, np.c_[time, 0 * time])
    scene = replace(scene, position=scene.position + 100 * (time[:, None] > 2.95))
    found = evaluate_site({"exact": Exact()}, scene)
    assert found.table.fde["exact"] == pytest.approx(np.hypot(104.8, 100))
    assert found.intervals.isna().all(axis=None)
    assert "Too little precedes the test" in found.warnings[0]


def test_coverage_is_split_between_those_who_walk_and_those_who_stand(model):
    found = evaluate_site({"ours": model}, corner(standing=3))
    row, people = found.table.loc["ours"], found.people.loc["ours"]
    assert (people["coverage/90/walking"], people["coverage/90/standing"]) == (9, 3)
    assert row["coverage/90/walking"] < 0.5 < row["coverage/90/standing"]
    pooled = 0.75 * row["coverage/90/walking"] + 0.25 * row["coverage/90/standing"]
    assert row["coverage/90"] == pytest.approx(pooled)


def test_a_long_test_is_sampled_and_says_so():
    whole, sampled = (evaluate_site({}, corner(200), most_cases=n) for n in (1000, 50))
    assert (whole.cases, sampled.cases) == (200, 50)
    assert "sample of 200" in " ".join(sampled.notes)
    assert "sample" not in " ".join(whole.notes)


def test_many_short_recordings_do_not_outweigh_a_long_one_in_a_sample():
    walking, standing = corner(1000), corner(1, standing=1)
    short = [replace(standing, time=standing.time + 1900 + n) for n in range(40)]
    models = {"still": Still(), "shipped": kinesica.load("pedestrians")}
    whole, sampled = (evaluate_site(models, [walking, *short], most_cases=n) for n in (1000, 50))
    assert sampled.cases == pytest.approx(50, abs=1)
    assert sampled.table.ade["still"] == pytest.approx(whole.table.ade["still"], rel=0.05)


def test_a_site_of_mostly_short_tracks_is_told_what_to_set():
    scene = corner()
    scene = scene.select((scene.person % 3 == 0) | (scene.time - 2 * scene.person < 4.1))
    assert "such as seen=1.2 ahead=2.4" in evaluate_site({}, scene).warnings[0]
    assert "too short" not in str(evaluate_site({}, scene, seen=1.2, ahead=2.4).warnings)


def test_only_a_model_that_knows_the_tested_people_is_named(caplog):
    scene = corner(110)
    early = scene.select_people(np.arange(110) < 20)
    late = scene.select_people(np.arange(110) > 100)
    models = {"fair": kinesica.Joint().fit(kinesica.PedestrianGP(), early)}
    models["unfair"] = kinesica.Joint().fit(kinesica.PedestrianGP(), late)
    (warning,) = evaluate_site(models, scene).warnings
    assert warning.startswith("unfair was trained on")
    assert warning in caplog.text


def test_several_recordings_count_their_people_apart():
    class Several(Still):
        def adapt(self, scenes):
            assert len(scenes) == 2
            return self

    one, two = (evaluate_site({}, corner()), evaluate_site({"m": Several()}, [corner(), corner()]))
    assert two.people.ade.tolist() == [2 * one.people.ade.item()] * 3
    assert two.ranks.ade["m"] == two.ranks.ade["m (adapted)"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ahead": 21}, "ahead"),
        ({"seen": 0}, "seen"),
        ({"split": "train"}, "split"),
        ({"most_cases": 0}, "most_cases"),
        ({"ahead": 12}, "such as seen="),
        ({"forecasters": [Still()]}, "must map"),
        ({"forecasters": {"linear filter": Still()}}, "another row"),
        ({"forecasters": {"a": type("Mute", (Still,), {"adapt": lambda *_: None})()}}, "return"),
        ({"scenes": replace(corner(), unit="px")}, "in m"),
    ],
)
def test_a_bad_argument_is_named(settings, message):
    with pytest.raises(kinesica.InputError, match=message):
        evaluate_site(**{"forecasters": {}, "scenes": corner()} | settings)


def test_the_filter_gets_grand_centrals_known_figure(data):
    scene = kinesica.read_scene(data / "grand_central" / "tracks.csv")
    table = evaluate_site({"mean": kinesica.LinearFilter(0.8, 5, 6)}, scene).table
    assert table.ade.tolist() == pytest.approx([0.73, 0.70], abs=0.015)


def test_tracks_in_degrees_share_one_map_and_move_to_a_models_own():
    frame = corner().to_frame()
    frame = frame.assign(x=11 + frame.x / 74_600, y=48 + frame.y / 111_200)
    sources = [frame, frame.assign(x=frame.x + 0.01)]
    first, second = read_scenes(sources, ReadOptions(degrees=True))
    np.testing.assert_allclose(second.position - first.position - [746, 0], 0, atol=1)
    np.testing.assert_allclose(second.to_pixels(second.position), sources[1][["x", "y"]], atol=1e-9)
    abroad = read_scenes([frame, frame.assign(y=frame.y - 40)], ReadOptions(degrees=True))[1]
    moved = abroad.on_map(first.homography).position
    assert abs(abroad.position).max() < 200 < 4e6 < abs(moved).max()
    np.testing.assert_allclose(moved - moved[0], abroad.position - abroad.position[0], atol=1e-5)
    flat = corner()
    assert flat.on_map(first.homography) is flat

    alone, model = kinesica.read_scene(sources[1], degrees=True), Learner(second.position[-1])
    model.site = SimpleNamespace(map=first.homography)
    one, other = (evaluate_site({"mine": model}, each).table.ade for each in (alone, second))
    np.testing.assert_allclose(one, other, rtol=1e-3)
