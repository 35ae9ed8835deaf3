from itertools import product

import pytest

from kinesica.commands.job_folders import JobFolders

FIXED = [f"a.long.setting.number_{n}=some_long_value" for n in range(6)]


def test_a_name_is_what_is_swept_and_grows_only_to_differ_from_an_earlier_sweeps():
    swept = {"strategy": ["joint", "bagged"], "seed": ["0", "1"]}
    first = JobFolders(swept)("crowd", ["dataset.path=/data/hall.csv", "seed=1", "strategy=joint"])
    assert first[:-9] == "strategy-joint_seed-1"
    later = JobFolders(swept, [first])("crowd", ["dataset.path=yard", "seed=1", "strategy=joint"])
    assert later[:-9] == "strategy-joint_seed-1_dataset.path-yard"


@pytest.mark.parametrize(
    "swept",
    [
        {"zeta": ["0.1", "0.2"]},
        {"lean": ["-1", "0", "1"]},
        {"goal": ["[-1,2]", "[1,-2]", "[1,2]"]},
        {"dataset.path": ["/data/anna/takes", "/data/ben/takes"]},
        {
            "dataset.path": [
                f"recording_of_the_main_hall_on_{day}.csv" for day in ("monday", "friday")
            ]
        },
        {f"evaluation.planner.temperament.weight_{n}": ["1", "2"] for n in range(5)},
    ],
)
def test_jobs_differ_by_more_than_their_checksums(swept):
    jobs = list(product(*([f"{key}={value}" for value in values] for key, values in swept.items())))
    names = {JobFolders(swept)("crowd", [*FIXED, *job])[:-9] for job in jobs}
    assert len(names) == len(jobs)
    assert max(map(len, names)) <= 100


def test_a_later_sweeps_name_shows_its_setting_however_many_come_before():
    swept, names = {"seed": ["0", "1"]}, []
    fixed = [f"a.long.setting.number_{n}={n}" for n in range(6)]
    for zeta in ("0.1", "0.2", "0.3"):
        names.append(JobFolders(swept, [*names])("crowd", [*fixed, "seed=0", f"zeta={zeta}"]))
    assert len({name[:-9] for name in names}) == 3


def test_a_job_keeps_its_folder_when_another_setting_is_swept():
    job = ["model=gp", "seed=0"]
    first = JobFolders({"seed": ["0", "1"]})("crowd", job)
    assert JobFolders({"model": ["gp", "mixture"]})("crowd", job) != first
    assert JobFolders({"model": ["gp", "mixture"]}, ["other", first])("crowd", job) == first
