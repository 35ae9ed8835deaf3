import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import kinesica
from kinesica.crowd.data.export import write_trajnet
from kinesica.crowd.model import parts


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
    result = forecast(cli, tracks(), "picture=out.png", "learn=false")
    assert list(result) == ["id", "sample", "time", "x", "y"]
    assert result.groupby("id").size().to_dict() == {"ann": 21 * 12, "'=1+1": 21 * 12}
    history = tracks().query("id != 'gone'")[["x", "y"]].to_numpy().reshape(2, -1, 2)
    expected = kinesica.load("pedestrians").forecast(history).path[0]
    np.testing.assert_allclose(best(result)[:, 1:], expected, atol=1e-4)
    np.testing.assert_allclose(best(result)[:, 0], 4 + 0.4 * np.arange(1, 13))
    assert Image.open("out.png").width > 500


def test_whoever_the_live_forecaster_keeps_is_forecast_and_the_rest_are_counted(cli):
    time = np.arange(101) / 25
    missed = {"ann": 0, "bob": 1, "cyd": 25, "dee": 26, "eve": 50}  # frames at the end
    table = pd.concat(
        pd.DataFrame({"id": id_, "time": time, "x": 1.3 * time, "y": 9.0 * lane})[: 101 - frames]
        for lane, (id_, frames) in enumerate(missed.items())
    )
    live = kinesica.LiveForecaster(kinesica.load("pedestrians"))
    for now, frame in table.groupby("time"):
        live.observe(now, {row.id: (row.x, row.y) for row in frame.itertuples()})
    result = forecast(cli, table, "samples=0", "learn=false")
    assert list(result.id.unique()) == live.ids == ["ann", "bob", "cyd"]
    np.testing.assert_allclose(
        result[["x", "y"]], live.forecast().path.flatten(0, 1), rtol=0, atol=1e-3
    )
    assert best(result, "cyd")[0] == pytest.approx([4.4, 1.3 * 4.4, 18], abs=0.15)
    assert "Left out: 2 " in cli("forecast", "input=in.csv", "output=out.csv").out
    assert forecast(cli, table, "patience=2").id.nunique() == 5


def test_nobody_is_too_old_before_their_next_sighting_is_due(cli):
    table = tracks(fps=0.5, seconds=8).query("id != 'gone'")
    assert (
        forecast(cli, table.assign(time=table.time + 1.5 * (table.id == "ann"))).id.nunique() == 2
    )


def test_frame_rate_epoch_and_map_origin_make_no_difference(cli):
    plain = best(forecast(cli, tracks(), "samples=0"))
    table = tracks(fps=30, start=1.7e9)
    moved = best(forecast(cli, table.assign(x=table.x + 5e5, y=table.y + 5e6), "samples=0"))
    np.testing.assert_allclose(moved - [1.7e9, 5e5, 5e6], plain, atol=0.01)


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


@pytest.mark.parametrize(("output", "paths"), [("out.ndjson", 21), ("collision_test.ndjson", 1)])
def test_trajnet_scenes_get_trajnet_forecasts(cli, output, paths):
    write_trajnet(kinesica.read_scene(tracks(seconds=8).query("id == 'ann'")), "in.ndjson")
    assert cli("forecast", "input=in.ndjson", f"output={output}").status == 0
    rows = [json.loads(line).get("track") for line in Path(output).read_text().splitlines()]
    assert [row["f"] for row in rows if row] == [*range(9, 21)] * paths


@pytest.mark.parametrize(
    "setting",
    ["horizon=6", "dt=0.2", "scale=0.5", "fps=5", "labels=[a]", "metres=false", "picture=a.png"],
)
def test_trajnet_fixes_all_but_the_samples(cli, setting):
    write_trajnet(kinesica.read_scene(tracks(seconds=8)), "in.ndjson")
    outcome = cli("forecast", "input=in.ndjson", "output=out.ndjson", setting)
    assert f"{setting.partition('=')[0]} has no effect" in outcome.err
    assert not Path("out.ndjson").exists()


def test_a_picture_never_replaces_the_scenes_image(cli):
    Path("annotations.txt").write_text('3 10 30 30 50 12 0 0 0 "Pedestrian"\n')
    Image.new("RGB", (99, 99)).save("reference.jpg")
    arguments = "input=annotations.txt", "scale=0.05", "output=out.csv", "picture=reference.jpg"
    assert "also an input" in cli("forecast", *arguments).err
    assert Image.open("reference.jpg").size == (99, 99)


def test_the_papers_gp_takes_no_destinations(cli):
    kinesica.PedestrianGP("matern").save("gp.safetensors")
    assert len(forecast(cli, tracks(), "model=gp.safetensors", "samples=0")) == 2 * 12
    arguments = "input=in.csv", "output=out.csv", "model=gp.safetensors", "destinations=[[0,3]]"
    assert "destinations has no effect" in cli("forecast", *arguments).err


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("output=in.csv", "also an input"),
        ("output=out.xlsx", ".csv"),
        ("picture=out.doc", ".png"),
        ("picture=.", "names a folder"),
        ("horizon=0", "horizon"),
        ("dt=-1.0", "dt"),
        ("dt=1e9", "dt"),
        ("seed=None", "seed"),
        ("seed=-1", "seed"),
        ("patience=-1", "patience"),
        ("labels=[pedestrian]", "labels has no effect"),
        ("fps=25", "fps has no effect"),
        ("random=true samples=0", "random has no effect"),
        ("+sample=3", "sample has no effect"),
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
    outcome = cli("forecast", "input=in.csv", "output=out.csv", *override.split())
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert cause in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def bend(people, seen):
    """People who turn left after 8 m, one every 2 s. The last one has walked for `seen` steps."""
    steps = [
        (n, k) for n in range(people) for k in range(32) if 5 * n + k < 5 * (people - 1) + seen
    ]
    rows = [(n, 0.4 * (5 * n + k), min(k / 2, 8), max(k / 2 - 8, 0) + n % 3 / 10) for n, k in steps]
    return pd.DataFrame(rows, columns=["id", "time", "x", "y"])


def test_it_learns_from_its_own_input_and_from_more_tracks(cli):
    table, alone = bend(30, seen=13), bend(1, seen=13)
    assert (
        best(forecast(cli, table), 29)[-1, 2]
        > 3
        > 1.5
        > best(forecast(cli, table, "learn=false"), 29)[-1, 2]
    )
    Path("days").mkdir()
    table.assign(time=table.time - 1000).to_csv("days/monday.csv", index=False)
    assert (
        best(forecast(cli, alone, "site=days"), 0)[-1, 2]
        > 3
        > 1
        > best(forecast(cli, alone), 0)[-1, 2]
    )
    outcome = cli("forecast", "input=in.csv", "site=days", "output=days/monday.csv")
    assert outcome.status
    assert len(pd.read_csv("days/monday.csv")) == len(table)


def test_a_site_file_that_holds_the_inputs_future_is_read_only_up_to_now(cli):
    whole, results = bend(30, seen=13), []
    past, later = whole.query("time < 20"), whole.time >= 20
    for turn in (1, -1):
        whole.assign(y=whole.y.mask(later, turn * whole.y)).to_csv("whole.csv", index=False)
        results.append(forecast(cli, past.query("time > 16"), "site=whole.csv"))
    pd.testing.assert_frame_equal(*results)
    assert not results[0].equals(forecast(cli, past.query("time > 16")))


def test_tracks_in_degrees_meet_a_saved_site_on_its_own_map(cli):
    def in_degrees(table):
        return table.assign(x=table.x / 111_320, y=table.y / 110_574)

    afar = pd.DataFrame({"id": 99, "time": np.arange(2000) * 0.4, "x": 300.0, "y": 0.0})
    scene = kinesica.read_scene(in_degrees(pd.concat([bend(30, 13), afar])), degrees=True)
    kinesica.load("pedestrians").adapt(scene).save("site.safetensors")
    options = "degrees=true", "metres=false", "model=site.safetensors"
    assert 110_574 * best(forecast(cli, in_degrees(bend(1, 13)), *options), 0)[-1, 2] > 3


def test_a_stated_noise_reaches_the_model(cli):
    table = tracks().query("id == 'ann'")
    expected = kinesica.load("pedestrians").forecast(table[["x", "y"]].to_numpy()[None], noise=0.3)
    found = forecast(cli, table, "noise=0.3", "learn=false")
    np.testing.assert_allclose(best(found)[:, 1:], expected.path[0], atol=1e-4)


def test_an_excerpt_of_a_site_file_counts_once_and_what_follows_is_reported(cli):
    whole = bend(30, seen=13)
    whole.to_csv("whole.csv", index=False)
    whole.query("16 < time < 19.9").to_csv("now.csv", index=False)
    outcome = cli("forecast", "input=now.csv", "site=whole.csv", "output=out.csv")
    assert f"Left out: {sum(whole.time > 19.9)} rows of site=" in outcome.out
    assert "Learned from 10 tracks" in outcome.out


def test_a_table_written_in_pieces_is_the_same_table(cli, monkeypatch):
    table, settings = tracks().replace("ann", 'a,"n\nn'), ("samples=3", "learn=false")
    whole = forecast(cli, table, *settings)
    assert set(whole.id) == {'a,"n\nn', "'=1+1"}
    monkeypatch.setattr(parts, "PART", 5000)
    pd.testing.assert_frame_equal(forecast(cli, table, *settings), whole, atol=1e-4)


def test_a_table_that_the_disk_cannot_hold_is_refused(cli, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    tracks().to_csv("in.csv", index=False)
    outcome = cli("forecast", "input=in.csv", "output=out.csv", "learn=false")
    assert outcome.status != 0
    assert "504 rows need" in outcome.err
    assert [file.name for file in Path().glob("*.csv")] == ["in.csv"]
