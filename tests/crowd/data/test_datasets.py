from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kinesica.base.errors import InputError
from kinesica.base.outputs import write_output
from kinesica.crowd.data.datasets import benchmark_fold, ewap, own_tracks
from kinesica.crowd.data.export import write_trajnet
from kinesica.crowd.data.read import read_scene
from kinesica.crowd.data.windows import cut_windows
from kinesica.runs.estimate import Estimate
from kinesica.runs.export import as_csv
from kinesica.runs.table import Table


def write_site(path, people):
    person, step = np.divmod(np.arange(people * 50), 50)
    table = {
        "id": [f"p{p}" for p in person],
        "frame": 7 * person + step,
        "x": step / 8,
        "y": person,
    }
    pd.DataFrame(table).to_csv(path)


def test_own_tracks_keep_test_people_out_of_training(tmp_path):
    write_site(tmp_path / "monday.csv", 10)
    write_site(tmp_path / "tuesday.CSV", 10)
    dataset = own_tracks(tmp_path, validation=0.2, test=0.3, dt=0.4, fps=10)
    for part, people in (
        (dataset.train, range(5)),
        (dataset.validation, [5, 6]),
        (dataset.test, [7, 8, 9]),
    ):
        assert [scene.ids.tolist() for scene in part] == [[f"p{p}" for p in people]] * 2
        assert part[0].dt == 0.4


def test_any_change_to_the_data_changes_the_checksum_of_the_inputs(tmp_path):
    write_site(tmp_path / "site.csv", 10)
    dataset = own_tracks(tmp_path / "site.csv", 0.2, 0.2, 0.4, fps=10)
    (train,), (validation,), (test,) = dataset.train, dataset.validation, dataset.test
    changes = [
        {},
        {"train": [replace(train, position=train.position + 1e-3)]},
        {"train": [replace(train, ids=train.ids[::-1])]},
        {"train": [replace(train, person=np.roll(train.person, 1))]},
        {"train": [train, validation], "validation": []},
        {"validation": [replace(validation, time=validation.time + 1)]},
        {"test": [replace(test, homography=np.eye(3))]},
        {"test": [replace(test, destinations=np.eye(2))]},
        {"dt": 0.8},
        {"test": [replace(test, unit="px")]},
    ]
    changed = [replace(dataset, **change) for change in changes]
    assert len({other.inputs_checksum() for other in changed}) == len(changes)
    assert {other.checksum() for other in changed} == {dataset.checksum()}
    moved = replace(dataset, train=[replace(train, name="elsewhere.csv")])
    assert moved.inputs_checksum() == dataset.inputs_checksum()


def test_a_folder_leaves_out_kinesicas_own_outputs(tmp_path, cli, caplog):
    write_site(tmp_path / "site.csv", 10)
    expected = own_tracks(tmp_path, fps=10).inputs_checksum()
    write_trajnet(read_scene(tmp_path / "site.csv", fps=10), tmp_path / "in/scenes.ndjson", dt=0.2)
    for arguments in (
        ["input=site.csv", "output=ahead.csv", "fps=10"],
        ["input=in/scenes.ndjson", "output=ahead.ndjson"],
    ):
        assert cli("forecast", *arguments, "samples=0").status == 0
    (tmp_path / "table.csv").write_text(as_csv(Table(["ade"], 0, [[[Estimate((0.5,))]]], [], [])))
    with write_output(tmp_path / "rollout.csv") as temporary:
        write_site(temporary, 5)
    assert own_tracks(tmp_path, fps=10).inputs_checksum() == expected
    assert "ahead.csv, ahead.ndjson, rollout.csv, table.csv" in caplog.text
    assert len(own_tracks(tmp_path / "rollout.csv", fps=10).test[0].ids) == 1


def test_a_setting_must_act_on_some_file_of_a_folder(tmp_path):
    write_site(tmp_path / "frames.csv", 10)
    read_scene(tmp_path / "frames.csv", fps=10).to_frame().to_csv(tmp_path / "seconds.csv")
    assert [scene.dt for scene in own_tracks(tmp_path, fps=10).train] == [0.4, 0.4]
    with pytest.raises(InputError, match="labels has no effect"):
        own_tracks(tmp_path, fps=10, labels=["Biker"])


@pytest.mark.parametrize(
    "setting", [{"dt": 1e9}, {"dt": 0.01}, {"dt": None}, {"test": 1}, {"validation": 0.9}], ids=str
)
def test_bad_settings_are_refused_by_name(tmp_path, setting):
    write_site(tmp_path / "site.csv", 10)
    with pytest.raises(InputError, match=f"^{next(iter(setting))} "):
        own_tracks(tmp_path, **{"validation": 0.2, "test": 0.2, "dt": 0.4} | setting, fps=10)


@pytest.fixture
def small_ewap(tmp_path, monkeypatch):
    """People 0 to 9, each seen in 10 steps of 6 frames."""
    person, step = np.divmod(np.arange(100), 10)
    table = np.zeros((100, 8))
    table[:, [0, 1, 2, 4]] = np.c_[6 * (5 * person + step), person, step / 2, person]
    (tmp_path / "ewap/site").mkdir(parents=True)
    np.savetxt(tmp_path / "ewap/site/obsmat.txt", table)
    monkeypatch.setenv("KINESICA_DATA", str(tmp_path))


@pytest.mark.parametrize(
    "settings",
    [
        {"train_on": 3},
        {"train_on": "3+77", "sequences": [[0, 30]]},
        {"ignore": [77]},
        {"sequences": [[0, 30], [900, 990]]},
        {"sequences": [0, 30]},
    ],
    ids=str,
)
def test_ewap_refuses_people_and_frames_that_it_lacks(small_ewap, settings):
    with pytest.raises(InputError, match=f"^{next(iter(settings))} "):
        ewap("site", 15, **settings)


def test_ewaps_frame_rate_sets_its_step(small_ewap):
    dataset = ewap("site", 30, sequences=[[0, 30]])
    assert (dataset.dt, dataset.test[0].dt, dataset.sequences) == (0.2, 0.2, [(0, 1)])


def test_scenes_and_windows_in_pixels_say_so(tmp_path):
    write_site(tmp_path / "site.csv", 10)
    dataset = own_tracks(tmp_path, fps=10, homography=np.diag([2, 2, 1])).in_pixels()
    assert (dataset.unit, dataset.train[0].unit, cut_windows(dataset.test, 0.4).unit) == ("px",) * 3


def test_too_few_people_are_refused(tmp_path):
    write_site(tmp_path / "site.csv", 2)
    with pytest.raises(InputError, match="too few people"):
        own_tracks(tmp_path / "site.csv", 0.2, 0.2, 0.4, fps=10)


@pytest.mark.parametrize(
    ("fold", "cases"),
    {"eth": 364, "hotel": 1197, "univ": 24334, "zara1": 2356, "zara2": 5910}.items(),
)
def test_folds_have_the_benchmarks_cases(data, fold, cases):
    assert cut_windows(benchmark_fold(fold).test, 0.4).complete.sum() == cases


def test_people_in_a_sequence_train_only_when_named(data):
    dataset = ewap("seq_eth", 15, sequences=[[8859, 9544]])
    (train,), (validation,), (test,) = dataset.train, dataset.validation, dataset.test
    assert "199" in test.ids
    assert len({*train.ids, *validation.ids, *test.ids}) == 360
    assert len(train.ids) + len(validation.ids) + len(test.ids) == 360
    named = ewap("seq_eth", 15, sequences=[[8859, 9544]], train_on="194-196+199")
    assert sorted(named.train[0].ids) == ["194", "195", "196", "199"]
