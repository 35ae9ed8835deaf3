from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kinesica.base.errors import InputError
from kinesica.crowd.data.datasets import benchmark_fold, ewap, own_tracks
from kinesica.crowd.data.windows import cut_windows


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
        {"unit": "px"},
    ]
    changed = [replace(dataset, **change) for change in changes]
    assert len({other.inputs_checksum() for other in changed}) == len(changes)
    assert {other.checksum() for other in changed} == {dataset.checksum()}
    moved = replace(dataset, train=[replace(train, name="elsewhere.csv")])
    assert moved.inputs_checksum() == dataset.inputs_checksum()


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
