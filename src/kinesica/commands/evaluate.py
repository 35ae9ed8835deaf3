"""`kinesica evaluate`: how good the models are on one site, beside its tuned linear filter."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omegaconf import DictConfig

from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import atomic_write, refuse_overwrite
from kinesica.base.outputs import require_own, write_output
from kinesica.commands.composition import resolved
from kinesica.commands.conf import read_goals
from kinesica.commands.tracks import PICTURES, check_picture, read_options
from kinesica.crowd.data.datasets import track_files
from kinesica.crowd.data.read import read_scenes
from kinesica.crowd.evaluation.site import SiteEvaluation, evaluate_site
from kinesica.loading import SHIPPED, load, model_path
from kinesica.runs.estimate import Summary
from kinesica.runs.export import FORMATS, as_text, format_of
from kinesica.runs.table import Cell, Table
from kinesica.runs.terminal import print_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PROTOCOL = ("ahead", "seen", "dt", "split", "most_cases", "seed")


def main(config: DictConfig) -> None:
    settings = resolved(config)
    for key in ("input", "output", "picture"):
        left_out = settings[key] is None and key != "input"
        if not (left_out or (isinstance(settings[key], str) and settings[key])):
            raise ArgumentError(key, "takes one path.")
    sources, outputs = _model_files(settings["model"]), _outputs(config.output, config.picture)
    files = track_files(config.input, config.homography)
    scenes = read_scenes(files, read_options(settings))
    photos = [scene.image for scene in scenes if scene.image]
    for output in outputs:
        refuse_overwrite(output, *files, *sources.values(), *photos, str(config.homography))
    require_own(*(output for output, named in outputs.items() if not named))

    models = {name: load(file, kind="crowd") for name, file in sources.items()}
    found = evaluate_site(models, scenes, **{key: settings[key] for key in _PROTOCOL})
    _print(found)
    if not outputs:
        return
    from kinesica.crowd.evaluation.flows import draw_flows

    site, people = Path(config.input).resolve().name, sum(len(scene.ids) for scene in scenes)
    flows = draw_flows(scenes, f"{site}: {people:,} tracks")
    for output, named in outputs.items():
        with atomic_write(output) if named else write_output(output) as temporary:
            if output.suffix.lower() in PICTURES:
                flows.savefig(temporary, dpi=150)
            else:
                temporary.write_text(_report(output, found, flows, f"Forecasts on {site}"), "utf-8")
        print(f"Wrote {output}")


def _model_files(given: Any) -> dict[str, Path]:
    """The file of the shipped model and of each other one, by the name of its row."""
    files = {"shipped": SHIPPED["pedestrians"]}
    for source in [] if given is None else given if isinstance(given, list) else [given]:
        file = model_path(name := str(source))
        if not any(map(file.samefile, files.values())):
            files[f"./{name}" if name in files else name] = file
    return files


def _outputs(output: str | None, picture: str | None) -> dict[Path, bool]:
    """The files to write, and whether the user named each. No other replaces a file of theirs."""
    outputs = {}
    if output is not None:
        path = Path(output)
        if path.is_dir() or not path.suffix or output.endswith("/"):
            outputs, beside = {path / f"report{end}": False for end in FORMATS}, path / "flows.png"
            if path.is_file():
                raise InputError(
                    f"{path} is a file: name a folder, or end in {', '.join(FORMATS)}."
                )
        else:
            format_of(path)
            outputs, beside = {path: True}, path.with_name(f"{path.stem}_flows.png")
        outputs |= {beside: False} if picture is None else {}
    if picture is not None:
        check_picture(picture)
        outputs[Path(picture)] = True
    return outputs


def _summaries(found: SiteEvaluation, metric: str) -> dict[str, Summary]:
    """The estimate of `metric` for each model that has one."""
    frames = found.table, found.intervals, found.people, found.ranks
    rows = zip(found.table.index, *(frame[metric].tolist() for frame in frames), strict=True)
    return {
        name: Summary(mean, None if math.isnan(interval) else interval, people, rank)
        for name, mean, interval, people, rank in rows
        if people
    }


def _table(found: SiteEvaluation, metrics: list[str], notes: list[str]) -> Table:
    columns = [_summaries(found, metric) for metric in metrics]
    names = [name for name in found.table.index if any(name in column for column in columns)]
    rows: list[list[Cell]] = [[name, *(column.get(name) for column in columns)] for name in names]
    goals = read_goals()
    return Table(
        ["model", *(goals.describe(name, "m", "m") for name in metrics)], 1, [rows], notes, []
    )


def _print(found: SiteEvaluation) -> None:
    """The errors and the coverage as two tables, so that each fits a terminal."""
    coverage = [metric for metric in found.table if metric.startswith("coverage")]
    print_table(_table(found, [metric for metric in found.table if metric not in coverage], []))
    print_table(_table(found, coverage, found.notes))


def _report(output: Path, found: SiteEvaluation, flows: Figure, title: str) -> str:
    table = replace(_table(found, list(found.table), found.notes), warnings=found.warnings)
    if format_of(output) != ".html":
        return as_text(table, output)
    from kinesica.runs.report import Entry, Part, as_page

    plots = {
        metric: [[Entry(*entry) for entry in _summaries(found, metric.name).items()]]
        for metric in table.metrics
    }
    return as_page(title, [Part(table, plots, {"Flows": flows}, {"gain": 0.0})])
