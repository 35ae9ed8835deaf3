"""Each command's arguments, examples and help. The choices are read from conf/ itself."""

import argparse
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kinesica.commands.conf import CONF


def _tool_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("overrides", nargs="*", metavar="KEY=VALUE", help="a setting, or a group's option")
    add("-cd", "--config-dir", metavar="DIR", help="add your own folder of configs")
    add("-cn", "--config-name", default="config", metavar="NAME", help="another main config")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="print the config, and stop")
    add("--resolve", action="store_true", help="with --cfg, fill in the interpolations")


def _job_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over KEY=A,B,C")
    _tool_arguments(parser)


def _compare_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", metavar="FOLDER", help="searched for runs at any depth")
    add("--metrics", type=lambda names: names.split(","), help="names or globs, with commas")
    add("--pivot", action="store_true", help="a row for each metric, a column for each model")
    add("--average", metavar="KEY", help="average over a setting, such as dataset")
    add("-o", "--output", action="append", default=[], help="also write .csv, .md, .tex or .html")


def _download_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a data set, saved under $KINESICA_DATA")
    parser.add_argument("--mirror", metavar="URL", help="a copy of a $KINESICA_DATA folder")


@dataclass(frozen=True)
class Command:
    summary: str
    launcher: str
    add_arguments: Callable[[argparse.ArgumentParser], None]
    examples: list[str]

    @property
    def is_job(self) -> bool:
        """Whether it keeps a run folder, and can be swept."""
        return self.launcher == "sweep"


COMMANDS = {
    "crowd": Command(
        "Fit and evaluate a pedestrian model",
        "sweep",
        _job_arguments,
        [
            "dataset=file dataset.path=tracks.csv",
            "experiment=finetune dataset.path=tracks.csv",
            "experiment=traft2014 strategy=published",
            "-m dataset=ewap_eth strategy=joint,bagged seed=0,1,2 hydra/launcher=joblib",
        ],
    ),
    "gesture": Command(
        "Train a gesture generator, tune it by duels and evaluate it",
        "sweep",
        _job_arguments,
        [
            "dataset=folder dataset.path=takes hydra.run.dir=outputs/speaker",
            "experiment=chiu2012",
            "-m tuner=none,dbgd seed=0,1,2",
        ],
    ),
    "forecast": Command(
        "Forecast everyone present at the end of a file of tracks",
        "tool",
        _tool_arguments,
        ["input=tracks.csv output=forecast.csv"],
    ),
    "evaluate": Command(
        "Score the crowd models on your site, beside its best linear filter",
        "tool",
        _tool_arguments,
        [
            "input=tracks.csv output=report.html",
            "input=tracks.csv model=[outputs/a,outputs/b] ahead=12 split=validation",
        ],
    ),
    "animate": Command(
        "Animate a character from speech: .glb, .vrma, .bvh, .html or .mp4",
        "tool",
        _tool_arguments,
        [
            "input=line.wav character=me.glb output=line.glb",
            "input=lines character=me.vrm output=clips format=vrma idle=true",
            "input=line.wav output=line.html controls.energy=0.5 cues=wave@1,nod@3",
            "model=outputs/speaker input=speech.wav output=gestures.bvh",
        ],
    ),
    "live": Command(
        "Drive a character in Unity, Unreal or Blender as speech arrives, by the VMC protocol",
        "tool",
        _tool_arguments,
        ["input=line.wav character=me.vrm", "input=- rate=16000 controls.energy=0.5"],
    ),
    "refine": Command(
        "Tune a gesture generator by voting in a browser",
        "tool",
        _tool_arguments,
        ["model=outputs/speaker input=speech study=outputs/study"],
    ),
    "compare": Command(
        "Compare the runs in a folder",
        "compare",
        _compare_arguments,
        [
            "outputs/sweep -o report.html",
            "outputs/table2 --pivot --metrics 'entropy/sequence_*' -o table2.tex",
            "outputs/benchmark --average dataset",
        ],
    ),
    "download": Command("Fetch a public data set", "download", _download_arguments, ["ewap"]),
}


def config_folders(name: str) -> list[Path]:
    """Where the configs of a command are. The jobs also share some."""
    return [CONF / name, CONF / "shared"] if COMMANDS[name].is_job else [CONF / name]


def overview() -> str:
    return "\n\n".join(
        [
            "usage: kinesica COMMAND ...",
            "Learn how people move, and judge the result by what matters.",
            _section("commands", [(name, c.summary) for name, c in COMMANDS.items()]),
            _section(
                "examples", [(f"kinesica {n} {c.examples[0]}", "") for n, c in COMMANDS.items()]
            ),
            "`kinesica COMMAND --help` lists a command's choices.",
        ]
    )


def command_help(name: str) -> str:
    command = COMMANDS[name]
    parser = argparse.ArgumentParser(
        f"kinesica {name}", description=command.summary, add_help=False
    )
    command.add_arguments(parser)
    sections = [parser.format_help().rstrip(), *_config_sections(name)]
    sections.append(_section("examples", [(f"kinesica {name} {e}", "") for e in command.examples]))
    return "\n\n".join(sections)


def _config_sections(name: str) -> Iterator[str]:
    """The settings and groups of a command, as the comments in its config files describe them."""
    if name == "download":
        yield _section("data sets", _options(CONF / name))
    main = CONF / name / "config.yaml"
    if not main.exists():
        return
    text = main.read_text(encoding="utf-8")
    if COMMANDS[name].is_job:
        text += (CONF / "shared" / "job.yaml").read_text(encoding="utf-8")
    settings = re.findall(r"^(\w+): (\S.*?) +# (.*)$", text, re.MULTILINE)
    yield _section("settings", [(f"{key}={value}", meaning) for key, value, meaning in settings])
    defaults = dict(re.findall(r"^ +- (\w+): (\w+)", text, re.MULTILINE))
    files = (file for folder in config_folders(name) for file in folder.glob("*/*.yaml"))
    for group in sorted({file.parent for file in files}):
        options = [
            (option + " (default)" * (defaults.get(group.name) == option), meaning)
            for option, meaning in _options(group)
        ]
        yield _section(f"{group.name}=", options)


def _options(group: Path) -> list[tuple[str, str]]:
    """Each option of a group, with the first comment in its file that is not a directive."""
    texts = {file.stem: file.read_text(encoding="utf-8") for file in sorted(group.glob("*.yaml"))}
    return [
        (option, "".join(re.findall(r"^# (?!@)(.*)", text, re.MULTILINE)[:1]))
        for option, text in texts.items()
    ]


def _section(title: str, rows: list[tuple[str, str]]) -> str:
    width = max(len(left) for left, _ in rows)
    heading = title if title.endswith("=") else f"{title}:"
    return "\n".join([heading, *(f"  {left:{width}}  {right}".rstrip() for left, right in rows)])
