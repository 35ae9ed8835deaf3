from dataclasses import replace
from pathlib import Path

import pytest

from kinesica import InputError
from kinesica.runs.comparison import compare
from kinesica.runs.goals import Goals
from kinesica.runs.result import Result
from kinesica.runs.table import by_configuration, pivoted, text_of, with_hint

GOALS = Goals(
    ["ade"],
    {"ade": "min", "entropy*": "min", "wins": "max", "coverage": 0.9},
    ["cv", "ridge"],
    ["mocap"],
    ["gesture", "robot"],
    {"ade": ["ADE", "error", "Mean error."]},
)


def seeds(values, checksum="one", unit="m", metric="ade", hidden=None, **typed):
    return [
        Result(
            "finished",
            {metric: value},
            "crowd",
            seed,
            [f"{key}={setting}" for key, setting in typed.items()],
            typed | (hidden or {}) | {"seed": seed},
            {"checksum": checksum.format(seed=seed), "unit": unit},
        )
        for seed, value in enumerate(values)
    ]


def compared(results, **options):
    return compare({Path(str(i)): result for i, result in enumerate(results)}, GOALS, **options)


def ranks(comparison, metric="ade"):
    return [row.estimates[metric].rank for row in comparison.rows]


def test_seeds_are_pooled_and_a_lead_within_the_noise_is_told_from_a_clear_one():
    comparison = compared(
        seeds([1.0, 1.1, 1.2], model="a")
        + seeds([1.1, 1.2, 1.3], model="b")
        + seeds([3.0, 3.1, 3.2], model="c")
    )
    assert comparison.keys == ["model"]
    assert [row.runs for row in comparison.rows] == [3, 3, 3]
    assert comparison.rows[1].estimates["ade"].mean == pytest.approx(1.2)
    assert ranks(comparison) == ["best", "tied", ""]


def test_rows_that_read_the_same_have_the_same_rank():
    close = seeds([-1.20401] * 3, model="a") + seeds([-1.20403] * 3, model="b")
    assert ranks(compared(close)) == ["", ""]
    assert ranks(compared(close + seeds([-1.0] * 3, model="c"))) == ["best", "best", ""]


def test_one_huge_mean_hides_no_difference_between_small_ones():
    values = {"a": 0.00012, "b": 0.00034, "c": 3.14159e12}
    table = by_configuration(compared([seeds([v], model=m)[0] for m, v in values.items()]))
    assert [text_of(row[-1]) for row in table.rows] == ["0.00012", "0.00034", "3.14e+12"]
    assert [row[-1].rank for row in table.rows] == ["best", "", ""]


def beside(results, **scores):
    return [replace(result, metrics=result.metrics | scores) for result in results]


def test_a_baseline_is_one_row_and_what_it_beats_is_marked():
    results = seeds([1, 1.1], model="a") + seeds([3, 3.1], model="b") + seeds([4], model="c")
    table = by_configuration(compared(beside(results, **{"cv/ade": 2.0, "mocap/ade": 0.0})))
    assert [list(map(text_of, row)) for row in table.rows[1:]] == [
        ["b", "2", "3.050 ± 0.635 †"],
        ["c", "1", "4.000 †"],
        ["cv", "baseline", "2.000 ± 0.000"],
        ["mocap", "reference", "0.000 ± 0.000"],
    ]
    assert [row[-1].rank for row in table.rows] == ["best", "", "", "", ""]
    assert table.findings[0] == "cv beats 2 of 3 configurations on ade."


def test_a_model_with_a_baselines_name_keeps_its_own_column():
    results = beside(seeds([1], model="cv") + seeds([3], model="gp"), **{"cv/ade": 2.0})
    table = pivoted(compared(results))
    assert table.header == ["metric", "cv", "gp", "cv (baseline)"]
    assert [cell.mean for cell in table.rows[0][1:]] == [1, 3, 2]


def test_a_baseline_that_depends_on_a_setting_has_a_row_for_each():
    results = beside(seeds([1], path="/data/few"), **{"cv/ade": 2.0})
    results += beside(seeds([1], path="/data/many"), **{"cv/ade": 0.5})
    found = {row.name: row.estimates["ade"] for row in compared(results).baselines}
    assert {name: (each.mean, each.rank) for name, each in found.items()} == {
        "cv with few": (2.0, ""),
        "cv with many": (0.5, "best"),
    }


@pytest.mark.parametrize(
    ("ours", "theirs"), [("gesture/auc", "ridge/auc"), ("robot/hits", "robot/ridge/hits")]
)
def test_baselines_are_found_under_each_evaluations_names(ours, theirs):
    results = beside(seeds([1], metric=ours), **{theirs: 2.0})
    (row,) = compared(results, metrics=[ours]).baselines
    assert (row.name, row.estimates[ours].mean) == ("ridge", 2)
    assert compared(results, metrics=["*"]).baselines == []


def test_a_driver_of_the_users_gets_a_row():
    others = {"robot/mine/hits": 2.0, "robot/mocap/hits": 3.0}
    found = compared(beside(seeds([1], metric="robot/hits"), **others), metrics=["robot/hits"])
    assert [(row.name, row.role) for row in found.baselines] == [
        ("mine", "baseline"),
        ("mocap", "reference"),
    ]


@pytest.mark.parametrize(
    ("paths", "short"),
    [
        (["/data/anna/takes", "/data/ben/takes/"], ["anna/takes", "ben/takes"]),
        (["/data/hall", "none"], ["hall", "none"]),
        (["/data/hall", "hall"], ["/data/hall", "hall"]),
    ],
)
def test_paths_lose_their_shared_folders_and_stay_distinct(paths, short):
    comparison = compared([seeds([1], path=path)[0] for path in paths]).with_short_paths()
    assert [row.settings["path"] for row in comparison.rows] == short


def test_a_pivot_has_no_row_for_a_metric_that_a_test_lacks():
    results = seeds([1], dataset="eth") + seeds([2], "two", metric="wins", dataset="zara")
    table = pivoted(compared(results, metrics=["*"]))
    assert [list(map(text_of, row)) for row in table.rows] == [
        ["eth", "ade", "1.000"],
        ["zara", "wins", "2.000"],
    ]


def test_what_was_chosen_for_all_runs_is_shown_but_not_what_is_averaged_over():
    hidden = {"model": "gp", "model.noise": 0.1}
    results = seeds([1, 2], "eth", hidden=hidden, dataset="eth", rate=3)
    results += seeds([3, 4], "zara", hidden=hidden, dataset="zara", rate=3)
    comparison = compared(results, average="dataset")
    assert comparison.shared == {"job": "crowd", "model": "gp", "rate": "3", "seed": "0,1"}
    assert comparison.settings["model.noise"] == "0.1"


def test_a_heading_has_the_unit_unless_the_rows_differ_in_it():
    pixels = seeds([9], unit="px", model="b")
    assert with_hint(by_configuration(compared(pixels)).header[-1]) == "ade (px) ↓"
    table = by_configuration(compared(seeds([1], model="a") + pixels))
    assert list(map(with_hint, table.header)) == ["model", "in", "runs", "ade ↓"]
    assert [row[1] for row in table.rows] == ["m", "px"]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [("wins", ["", "", "best"]), ("coverage", ["", "best", ""]), ("unheard_of", ["", "", ""])],
)
def test_each_metric_is_ranked_its_own_way(metric, expected):
    results = [seeds([value], metric=metric, model=value)[0] for value in (0.5, 0.88, 0.99)]
    assert ranks(compared(results), metric) == expected


@pytest.mark.parametrize(
    "other",
    [
        {"checksum": "two"},
        {"unit": "px"},
        {"hidden": {"evaluation.horizon": 4}},
        {"hidden": {"one_step.goals": True}},
    ],
)
def test_runs_that_took_different_tests_are_not_ranked_together(other):
    comparison = compared(seeds([1, 1.1], model="a") + seeds([5, 5.1], model="b", **other))
    assert ranks(comparison) == ["", ""]
    assert "ranked apart" in comparison.notes[-1]


def test_data_generated_from_the_seed_is_one_test_even_with_a_seed_missing():
    drawn = {"checksum": "{seed}", "hidden": {"dataset.seed": "${seed}"}}
    results = seeds([1, 1.1, 1.2], **drawn, model="a") + seeds([5, 5.1], **drawn, model="b")
    assert ranks(compared(results)) == ["best", ""]


def test_a_saved_model_for_each_seed_is_one_row():
    results = seeds([1, 2], checksum="{seed}", hidden={"model.path": "runs/${seed}"})
    assert [row.runs for row in compared(results).rows] == [2]


def test_a_released_runs_test_is_known_by_what_its_interpolations_gave():
    stored = {"evaluation.goals": "${oc.select:paper.goals,false}"}
    told = seeds([1], model="a", hidden=stored | {"paper.goals": True})
    old = seeds([2], model="b", hidden=stored)
    new = seeds([3], model="c", hidden={"evaluation.goals": False})
    assert ranks(compared(told + old + new)) == ["", "best", ""]


def test_an_average_is_not_taken_across_releases():
    (newer,) = seeds([3], "zara", dataset="zara")
    results = [*seeds([1], dataset="eth"), replace(newer, versions={"kinesica": "9"})]
    with pytest.raises(InputError, match="No configuration"):
        compared(results, average="dataset")


def test_a_setting_changed_in_a_file_is_found_and_one_implied_by_a_group_is_not():
    implied = seeds([1], model="a", hidden={"rate": 1}) + seeds([2], model="b", hidden={"rate": 2})
    assert compared(implied).keys == ["model"]
    assert compared(implied + seeds([3], model="b", hidden={"rate": 3})).keys == ["model", "rate"]


def test_a_repeat_counts_once_and_changed_data_is_kept_apart():
    assert [row.runs for row in compared(seeds([1, 2]) + seeds([1, 2])).rows] == [2]
    changed = compared(seeds([1, 2]) + seeds([3, 4], "two"))
    assert [row.settings for row in changed.rows] == [{"data": "one"}, {"data": "two"}]


@pytest.mark.parametrize(
    ("change", "column"),
    [
        ({"data": {"checksum": "two", "unit": "m"}}, "data"),
        ({"data": {"checksum": "one", "unit": "m", "inputs": "other training"}}, "data"),
        ({"versions": {"kinesica": "9"}, "settings": {"added": 1}}, "version"),
        ({"versions": {"mine.py": "edited"}}, "code"),
    ],
)
def test_seeds_on_other_data_or_of_another_release_are_not_pooled(change, column):
    *old, new = seeds([1, 2, 9])
    comparison = compared([*old, replace(new, **change)])
    assert comparison.keys == [column]
    assert sorted(row.estimates["ade"].values for row in comparison.rows) == [(1, 2), (9,)]


def test_an_average_keeps_apart_the_seeds_that_met_changed_data():
    zara = [*seeds([3], "zara", dataset="zara"), seeds([0, 8], "edited", dataset="zara")[1]]
    comparison = compared(seeds([1, 2], "eth", dataset="eth") + zara, average="dataset")
    assert sorted(row.estimates["ade"].values for row in comparison.rows) == [(2,), (5,)]


def test_a_mean_over_fewer_seeds_than_the_row_has_says_so():
    first, second = seeds([1, 2])
    comparison = compared([first, replace(second, metrics={"fde": 1})])
    assert comparison.notes == ["Some runs have no ade: the mean is over the others."]


def test_an_average_over_data_sets_uses_only_complete_seeds():
    results = seeds([1, 2, 9], "eth", dataset="eth") + seeds([3, 6], "zara", dataset="zara")
    (row,) = compared(results, average="dataset").rows
    assert row.estimates["ade"].values == (2, 4)
    with pytest.raises(InputError, match="different units"):
        compared(results + seeds([1], unit="px", dataset="px"), average="dataset")


def test_a_pivot_is_sequence_by_model():
    results = [
        Result(
            "finished", {f"entropy/sequence_{n}": n + gap for n in (10, 2)}, settings={"m": name}
        )
        for name, gap in {"joint": 0.5, "bagged": 0.25}.items()
    ]
    table = pivoted(compared(results, metrics=["entropy/*"]))
    assert table.header == ["metric", "bagged", "joint"]
    assert [list(map(text_of, row)) for row in table.rows] == [
        ["entropy/sequence_2", "2.250", "2.500"],
        ["entropy/sequence_10", "10.250", "10.500"],
    ]
