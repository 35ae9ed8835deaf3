import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import kinesica
from kinesica.crowd.data.export import write_trajnet


def tracks(fps=2.5, seconds=4.0, start=0.0):
    """Ann and a formula-like id walk to the end; someone else leaves halfway."""
    time = np.arange(round(seconds * fps) + 1) / fps
    frames = [
        pd.DataFrame({"id": "ann", "time": time, "x": 1.3 * time, "y": 0.0}),
        pd.DataFrame({"id": "=1+1", "time": time, "x": 20.0, "y": -time}),
        pd.DataFrame({"id": "gone", "time": time, "x": -time, "y": 9.0})[: len(time) // 2],
    ]
    table = pd.concat(frames)
    return table.assign(time=table.time + start)


def forecast(cli, table, *overrides):
    table.to_csv("in.csv", index=False)
    outcome = cli("forecast", "input=in.csv", "output=out.csv", *overrides)
    assert outcome.status == 0, outcome.err
    return pd.read_csv("out.csv")


def best(result, id_="ann"):
    return result[(result.id == id_) & (result["sample"] == 0)][["time", "x", "y"]].to_numpy()


def test_everyone_at_the_last_time_is_forecast_as_the_library_would(cli):
    result = forecast(cli, tracks(), "picture=out.png")
    assert list(result) == ["id", "sample", "time", "x", "y"]
    assert result.groupby("id").size().to_dict() == {"ann": 21 * 12, "'=1+1": 21 * 12}
    history = tracks().query("id != 'gone'")[["x", "y"]].to_numpy().reshape(2, -1, 2)
    expected = kinesica.load("pedestrians").forecast(history).path[0]
    np.testing.assert_allclose(best(result)[:, 1:], expected, atol=1e-4)
    np.testing.assert_allclose(best(result)[:, 0], 4 + 0.4 * np.arange(1, 13))
    assert Image.open("out.png").width > 500


def test_frame_rate_epoch_and_map_origin_make_no_difference(cli):
    plain = best(forecast(cli, tracks(), "samples=0"))
    table = tracks(fps=30, start=1.7e9)
    moved = best(forecast(cli, table.assign(x=table.x + 5e5, y=table.y + 5e6), "samples=0"))
    np.testing.assert_allclose(moved - [1.7e9, 5e5, 5e6], plain, atol=1e-3)


def test_someone_seen_for_under_a_step_keeps_walking(cli):
    assert best(forecast(cli, tracks(fps=30, seconds=0.3)))[2, 1] > 1.2


def test_reader_options_and_the_inputs_own_unit(cli):
    table, plain = tracks(), best(forecast(cli, tracks()))
    pixels = pd.DataFrame(
        {"id": table.id, "frame": table.time * 25, "x": table.x * 50, "y": table.y * 50}
    )
    options = "fps=25", "homography=[[0.02,0,0],[0,0.02,0],[0,0,1]]"
    np.testing.assert_allclose(best(forecast(cli, pixels, *options)), plain, atol=1e-4)
    back = best(forecast(cli, pixels, *options, "metres=false"))
    np.testing.assert_allclose(back / [1, 50, 50], plain, atol=1e-4)


def test_a_goal_draws_its_person(cli):
    assert best(forecast(cli, tracks(), "goals={ann:[9,4]}"))[-1, 2] > 2


def test_random_samples_follow_the_seed(cli):
    first, again, other = (
        forecast(cli, tracks(), "random=true", f"seed={seed}") for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)


def test_trajnet_scenes_get_trajnet_forecasts(cli):
    write_trajnet(kinesica.read_scene(tracks(seconds=8).query("id == 'ann'")), "in.ndjson")
    assert cli("forecast", "input=in.ndjson", "output=out.ndjson", "samples=2").status == 0
    rows = [json.loads(line).get("track") for line in Path("out.ndjson").read_text().splitlines()]
    assert [row["f"] for row in rows if row] == [*range(9, 21)] * 3


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("output=in.csv", "also an input"),
        ("output=out.xlsx", ".csv"),
        ("picture=out.doc", ".png"),
        ("horizon=0", "horizon"),
        ("dt=-1.0", "dt"),
        ("goals={gone:[0,0]}", "gone"),
        ("goals={ann:[1]}", "goals"),
        ("goals=3", "goals"),
        ("destinations=[1,2,3]", "destinations"),
        ("metres=false", "homography"),
        ("model=nowhere", "No model"),
    ],
)
def test_a_refusal_is_one_line_and_touches_no_file(cli, override, cause):
    tracks().to_csv("in.csv", index=False)
    Path("out.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = cli("forecast", "input=in.csv", "output=out.csv", override)
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert cause in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
