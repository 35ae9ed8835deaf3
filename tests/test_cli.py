import subprocess
import sys

import pytest
import yaml
from hydra.utils import get_object

from kinesica import Stochastic
from kinesica.commands.conf import CONF
from kinesica.commands.manual import COMMANDS

OPTIONS = [
    (command, file.parent.name, file.stem)
    for file in sorted(CONF.glob("*/*/*.yaml"))
    for command in (["crowd", "gesture"] if file.parts[-3] == "shared" else [file.parts[-3]])
]


def test_help_imports_nothing_heavy():
    script = f"""
import sys
from kinesica.cli import main
assert not any(main([name, "--help"]) for name in {[*COMMANDS]})
assert not {{"torch", "numpy", "hydra"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize(("command", "group", "option"), OPTIONS)
def test_every_option_composes_points_at_code_and_is_described(cli, command, group, option):
    outcome = cli(command, f"{group}={option}", "--cfg", "job")
    assert outcome.status == 0, outcome.err
    for line in outcome.out.splitlines():
        if "_target_:" in line:
            assert callable(get_object(line.split()[-1]))
    section = cli(command, "--help").out.split(f"\n{group}=\n")[1].split("\n\n")[0]
    described = {line.split()[0]: line.split()[2:] for line in section.splitlines()}
    assert described[option]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("crwod", "Did you mean 'crowd'?"),
        ("crowd strategy=jont", "Did you mean 'joint'? Choose from: bagged, best_single"),
        ("crowd stratgy=joint", "Did you mean 'strategy'?"),
        ("crowd -m seed=0,1 dataset=file,eth dataset.pth=x", "Did you mean 'dataset.path'?"),
        ("crowd seed=0,1", "add -m"),
        ("crowd seed=abc", "whole number"),
        ("crowd device=tpu", "device must be one of cpu"),
        ("crowd dataset=file", "dataset.path= is required"),
        ("crowd tracks.csv", "write KEY=VALUE"),
        ("crowd =3", "write KEY=VALUE"),
        ("crowd strategy=false", "Unknown strategy 'false'"),
        ("crowd -m dataset=1,2", "Unknown dataset '1'"),
        ("crowd kernel=null", "Unknown kernel 'null'"),
        ("crowd hydra/launcher=submitit_slurm", "add -m"),
        ("crowd ~seed", "seed= is required"),
        ("crowd seed=${nope}", "'nope' not found"),
        ("crowd evaluation._target_=nope.Mine dataset.people=30 strategy=joint", "nope"),
        ("animate trainr=1", "Choose from: bones, character,"),
        ("animate model=a input=b output=c.bvh +sed=1", "sed has no effect"),
        ("animate model=a input=b output=c.bvh hydra.run.dir=d", "hydra has no effect"),
        ("animate model=a input=b output=c.bvh ~seed", "seed= is required"),
        ("crowd --fast", "unrecognized arguments"),
        ("crowd -cd nowhere", "no such config folder"),
        ("forecast output=out.csv", "input= is required"),
        ("forecast input=2024 output=out.csv", "2024: no such file"),
        ("forecast input=a,b.csv output=out.csv", "a,b.csv: no such file"),
        ("forecast input=a.csv output=out.csv seed=None", "seed must be a whole number"),
        ("forecast input=a.csv output=out.csv metres=no", "metres must be true or false"),
        ("animate model=2024_01 input=b output=c.bvh", "No model at 2024_01"),
        ("refine model=[2024_01,b] input=b study=c", "No model at 2024_01"),
    ],
)
def test_a_mistake_gets_one_line(cli, arguments, message):
    outcome = cli(*arguments.split())
    assert outcome.status == 1
    assert message in outcome.err
    assert outcome.err.count("\n") == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"seed: [1", "mine.yaml: while parsing"),
        (b"\xff", "mine.yaml: 'utf-8'"),
        (b"_target_: kinesica.nope.Mine", "mine.yaml: _target_ kinesica.nope.Mine is no class"),
        (b"seed: 1", "begin it with # @package _global_"),
    ],
)
def test_a_mistake_in_a_users_config_gets_one_line(cli, tmp_path, content, message):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / "mine.yaml").write_bytes(content)
    outcome = cli("crowd", "-cd", ".", "experiment=mine")
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert message in outcome.err


@pytest.mark.parametrize("option", ["mine", "simulated"])
def test_a_users_configs_compose_with_ours_and_come_first(cli, tmp_path, option):
    (tmp_path / "conf" / "dataset").mkdir(parents=True)
    (tmp_path / "conf" / "dataset" / f"{option}.yaml").write_text("path: my_tracks.csv")
    config = yaml.safe_load(cli("crowd", "-cd", "conf", f"dataset={option}", "-c", "job").out)
    assert config["dataset"] == {"path": "my_tracks.csv"}
    assert "_target_" in config["model"]


def test_a_reader_that_stops_early_gets_no_complaint():
    command = [sys.executable, "-m", "kinesica", "crowd", "--help"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_default_in_the_code_can_be_printed_and_overridden(cli):
    def shown(*overrides):
        return yaml.safe_load(cli("crowd", "strategy=stochastic", *overrides, "-c", "job").out)

    assert shown()["strategy"]["cycles"] == Stochastic().cycles
    assert shown("strategy.cycles=7")["strategy"]["cycles"] == 7
