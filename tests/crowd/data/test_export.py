import json

import numpy as np
import pandas as pd
import pytest

from kinesica.base.errors import InputError
from kinesica.crowd.data.export import write_trajnet, write_trajnet_forecasts
from kinesica.crowd.data.scene import Scene

STEPS = np.arange(21)
STRAIGHT = np.c_[0.5 * STEPS, 0 * STEPS]
HURRYING = np.c_[0.3 * STEPS + 0.2 * (STEPS - 8).clip(0), 0 * STEPS]  # ends 2.4 m past its line


def crowd(*paths, dt=0.4):
    """Person i walks `paths[i]`, and is unseen where it is NaN."""
    ids = np.repeat(np.arange(len(paths)), len(paths[0]))
    time = np.tile(dt * np.arange(len(paths[0])), len(paths))
    return Scene.from_rows(ids, time, np.concatenate(paths))


def records(path, kind):
    lines = map(json.loads, path.read_text().splitlines())
    return pd.DataFrame([line[kind] for line in lines if kind in line])


def only(path, steps):
    return np.where(np.isin(STEPS, steps)[:, None], path, np.nan)


TAGS = {
    "static": ([0.09 * STRAIGHT], [1, []]),
    "linear, whoever is ahead": ([STRAIGHT, STRAIGHT + np.array([2, 0])], [2, []]),
    "following": ([HURRYING, HURRYING + np.array([2, 0])], [3, [1]]),
    "following too briefly": ([HURRYING, only(HURRYING + np.array([2, 0]), range(13))], [3, [4]]),
    "avoiding": ([HURRYING, np.array([14, 0.3]) - STRAIGHT], [3, [2]]),
    "in a group": ([HURRYING, HURRYING + np.array([0, 0.6])], [3, [3]]),
    "passing a bystander": ([HURRYING, np.array([7, 0.4]) + 0 * STRAIGHT], [3, [4]]),
    "someone too far ahead": ([HURRYING, HURRYING + np.array([6, 0])], [4, []]),
    "someone too far beside": ([HURRYING, HURRYING + np.array([0, 1])], [4, []]),
    "followed": ([HURRYING, HURRYING - np.array([2, 0])], [4, []]),
}


@pytest.mark.parametrize(("paths", "tag"), TAGS.values(), ids=TAGS)
@pytest.mark.parametrize("turn", [np.eye(2), [[-0.6, 0.8], [-0.8, -0.6]]], ids=["east", "turned"])
def test_each_scene_is_tagged_with_its_type(tmp_path, paths, tag, turn):
    write_trajnet(crowd(*(path @ turn for path in paths)), file := tmp_path / "scenes.ndjson")
    assert records(file, "scene").query("p == 0").tag.tolist() == [tag]


@pytest.mark.parametrize(("recorded", "written"), [(0.04, 0.4), (0.25, 0.5), (0.8, 0.8)])
def test_scenes_have_even_steps_at_the_rate_that_they_state(tmp_path, recorded, written):
    seconds = np.arange(0, 20, recorded)
    write_trajnet(crowd(np.c_[seconds, 0 * seconds], dt=recorded), file := tmp_path / "a.ndjson")
    scene, tracks = records(file, "scene").iloc[0], records(file, "track").set_index("f")
    assert scene.fps == pytest.approx(1 / written)
    np.testing.assert_allclose(np.diff(tracks.x[range(scene.s, scene.e + 1)]), written)


def test_tracks_too_short_for_a_scene_are_refused(tmp_path):
    with pytest.raises(InputError, match="21 steps"):
        write_trajnet(crowd(STRAIGHT[:20]), tmp_path / "scenes.ndjson")


def test_everyone_seen_in_the_first_nine_steps_is_forecast_from_those_alone(tmp_path):
    seen = [STEPS, [0], [2, 3, 4], [8, 9], [9, 10]]
    paths = [only(STRAIGHT + np.array([0, lane]), steps) for lane, steps in enumerate(seen)]
    write_trajnet(crowd(*paths), source := tmp_path / "in.ndjson")

    def stand_still(people, primary, dt, horizon):
        last = np.nanmax(people.history, axis=1, keepdims=True)
        assert dt == 0.4
        paths = np.broadcast_to(last, (len(last), horizon, 2))
        return paths, paths[[primary, primary]]

    write_trajnet_forecasts(source, output := tmp_path / "out.ndjson", stand_still)
    assert records(output, "scene").equals(records(source, "scene"))
    rows = records(output, "track")
    assert rows.groupby("p").x.max().to_dict() == {0: 4, 1: 0, 2: 2, 3: 4}
    assert rows.groupby("p").size().to_dict() == {0: 36, 1: 12, 2: 12, 3: 12}
    assert set(rows.f) == set(range(9, 21))
    with pytest.raises(InputError, match="also an input"):
        write_trajnet_forecasts(source, source, stand_still)
