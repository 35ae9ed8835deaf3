"""The self-contained HTML report: the table, and a plot for each metric."""

import base64
import io
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from kinesica.runs.comparison import Comparison
from kinesica.runs.estimate import Estimate, Score
from kinesica.runs.goals import Metric
from kinesica.runs.table import (
    Cell,
    Table,
    is_baseline,
    is_beaten,
    is_best,
    parts_of,
    text_of,
    with_hint,
)

_COLOURS = {"best": "#1a7f4b", "tied": "#7bb08f", "": "#5b6b82"}
_LETTER, _PADDING, _LONGEST_WORD = 9.5, 20, 20  # of a cell: two in pixels, and one in letters
_LINE_LETTERS = 60  # that fit across a plot
_WIDEST_RATIO = 100  # of two means on a linear axis


class Entry(NamedTuple):
    """One line of a plot."""

    label: str
    score: Score
    baseline: bool = False


Plot = Sequence[Sequence[Entry]]  # for each contest


class Part(NamedTuple):
    """A table on the page, followed by each of `pictures` under its heading, and by the `plots`.

    `marks` gives some metrics a value to be judged against, which their plots show as a line.
    `settings` are all those that the rows share, which the page keeps folded away.
    """

    table: Table
    plots: Mapping[Metric, Plot]
    pictures: Mapping[str, Figure] = {}
    marks: Mapping[str, float] = {}
    settings: Mapping[str, str] = {}


def as_page(title: str, parts: Sequence[Part]) -> str:
    """A page that needs no other file."""
    templates = Environment(loader=PackageLoader("kinesica.runs", "."), autoescape=True)
    templates.tests |= {
        "metric": lambda cell: isinstance(cell, Metric),
        "score": lambda cell: isinstance(cell, Score),
        "best": is_best,
        "beaten": is_beaten,
        "baseline": is_baseline,
    }
    return templates.get_template("report.html").render(
        title=title,
        parts=list(map(_drawn, parts)),
        width=max(_width(part.table, stacked=True) for part in parts),
        one_line=max(_width(part.table, stacked=False) for part in parts),
        parts_of=parts_of,
        with_hint=with_hint,
    )


def plots_of(comparison: Comparison) -> dict[Metric, Plot]:
    """What to plot for each metric of `comparison`."""
    plots: dict[Metric, Plot] = {}
    comparison = comparison.with_short_paths()
    for metric in comparison.metrics:
        contests = (
            [
                Entry(row.label(comparison.keys), score, bool(row.role))
                for row in rows
                if (score := row.estimates.get(metric.name))
            ]
            for rows in comparison.contests
        )
        plots[metric] = list(filter(None, contests))
    return plots


def plot_metric(metric: Metric, contests: Plot, mark: float | None = None) -> Figure:
    """Each row's mean, interval and seeds. Each contest has an axis of its own."""
    mark = metric.goal if isinstance(metric.goal, int | float) else mark
    sizes = list(map(len, contests))
    figure = Figure((4.2, 0.35 + 0.35 * len(contests) + 0.36 * sum(sizes)), layout="constrained")
    figure.suptitle(with_hint(metric), x=0.01, ha="left", fontsize=11, fontweight="bold")
    panels = figure.subplots(len(contests), height_ratios=sizes, squeeze=False)
    for axes, contest in zip(panels.flat, contests, strict=True):
        for place, entry in enumerate(contest):
            _draw_entry(axes, place, entry)
        if mark is not None:
            axes.axvline(mark, color=_COLOURS[""], linestyle="--", linewidth=1)
        means = [entry.score.mean for entry in contest]
        if 0 < _WIDEST_RATIO * min(means) < max(means):  # or all but the largest would be one dot
            axes.set_xscale("log")
            axes.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
            axes.set_title("log scale", loc="right", size=8, color=_COLOURS[""], y=0.9, pad=0)
        else:
            axes.locator_params("x", nbins=5)
        axes.set(yticks=[], ylim=(len(contest) - 0.6, -0.7))
        axes.tick_params(labelsize=9)
        axes.grid(axis="x", alpha=0.25)
        axes.spines[["top", "right", "left"]].set_visible(False)
    return figure


def _drawn(part: Part) -> dict[str, object]:
    """What the template shows of `part`."""
    # A dollar sign in a user's setting must not start a formula.
    with rc_context({"text.parse_math": False, "svg.hashsalt": "kinesica"}):
        plots = {
            metric.name: _data_url(plot_metric(metric, plot, part.marks.get(metric.name)))
            for metric, plot in part.plots.items()
        }
        pictures = {heading: _data_url(figure) for heading, figure in part.pictures.items()}
    legend = defaultdict(list)
    for metric in filter(lambda metric: metric.meaning, part.table.metrics):
        legend[metric.meaning].append(metric.name)
    seeds = any(isinstance(cell, Estimate) for cell in part.table.cells)
    return part._asdict() | {"plots": plots, "pictures": pictures, "legend": legend, "seeds": seeds}


def _draw_entry(axes: Axes, place: int, entry: Entry) -> None:
    """The label stands above the line, which leaves a phone's whole width to the figures."""
    score, colour = entry.score, _COLOURS[entry.score.rank]
    label, half = entry.label, _LINE_LETTERS // 2
    if len(label) > _LINE_LETTERS:
        label = f"{label[:half]}…{label[-half:]}"
    axes.text(0, place - 0.22, label, size=9, transform=axes.get_yaxis_transform(), in_layout=False)
    axes.axhline(place, color="0.92", linewidth=1, zorder=0)
    if isinstance(score, Estimate):
        axes.plot(score.values, [place] * score.count, "|", color=colour, ms=9)
    shape, fill = ("s", "white") if entry.baseline else ("o", colour)
    axes.errorbar(score.mean, place, xerr=score.interval, fmt=shape, c=colour, mfc=fill, ms=5.5)


def _width(table: Table, stacked: bool) -> int:
    """About the pixels that the table needs, with intervals `stacked` under means or not."""

    def letters(cell: Cell) -> int:
        if not isinstance(cell, Score):  # text wraps between words
            return min(max(map(len, re.split("(?<=[/ ])", text_of(cell)))), _LONGEST_WORD)
        mean, interval, signs = map(len, parts_of(cell))
        return max(mean, interval + signs) if stacked else mean + interval + signs

    columns = zip(table.header, *table.rows, strict=True)
    return round(sum(_PADDING + _LETTER * max(map(letters, column)) for column in columns))


def _data_url(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
