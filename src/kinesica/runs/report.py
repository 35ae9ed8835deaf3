"""The self-contained HTML report: the table, and a plot for each metric."""

import base64
import io
from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader
from matplotlib import rc_context
from matplotlib.figure import Figure

from kinesica.runs.comparison import Comparison
from kinesica.runs.estimate import Estimate, Score
from kinesica.runs.table import Table, is_best, label, text_of

_COLOURS = {"best": "#1a7f4b", "tied": "#7bb08f", "": "#5b6b82"}

Plot = Sequence[Sequence[tuple[str, Score]]]  # for each contest, its rows' labels and scores


def as_html(
    table: Table,
    title: str,
    plots: Mapping[str, Plot],
    pictures: Mapping[str, Figure] = {},
    marks: Mapping[str, float] = {},
) -> str:
    """A page with `table`, each of `pictures` under its heading, and each metric's plot.

    `marks` gives some metrics a value to be judged against, which their plots show as a line.
    """
    # A dollar sign in a user's setting must not start a formula.
    with rc_context({"text.parse_math": False, "svg.hashsalt": "kinesica"}):
        drawn = {
            metric: _data_url(plot_metric(metric, plot, marks.get(metric)))
            for metric, plot in plots.items()
        }
        shown = {heading: _data_url(figure) for heading, figure in pictures.items()}
    seeds = any(isinstance(cell, Estimate) for row in table.rows for cell in row)
    templates = Environment(loader=PackageLoader("kinesica.runs", "."), autoescape=True)
    return templates.get_template("report.html").render(
        title=title,
        table=table,
        plots=drawn,
        pictures=shown,
        seeds=seeds,
        text_of=text_of,
        is_best=is_best,
    )


def plots_of(comparison: Comparison) -> dict[str, Plot]:
    """What to plot for each metric of `comparison`."""
    plots: dict[str, Plot] = {}
    for metric in comparison.metrics:
        rows = [row for row in comparison.rows if metric in row.estimates]
        plots[metric] = [
            [(label(r, comparison.keys), r.estimates[metric]) for r in rows if r.contest == contest]
            for contest in sorted({row.contest for row in rows})
        ]
    return plots


def plot_metric(metric: str, contests: Plot, mark: float | None = None) -> Figure:
    """Each row's mean, interval and seeds. Each contest has an axis of its own."""
    sizes = list(map(len, contests))
    figure = Figure((5.6, 0.4 + 0.4 * len(contests) + 0.3 * sum(sizes)), layout="constrained")
    figure.suptitle(metric, x=0.02, ha="left", fontweight="bold")
    panels = figure.subplots(len(contests), height_ratios=sizes, squeeze=False)
    for axes, contest in zip(panels.flat, contests, strict=True):
        for place, (_, score) in enumerate(contest):
            colour = _COLOURS[score.rank]
            axes.errorbar(score.mean, place, xerr=score.interval, fmt="o", color=colour)
            if isinstance(score, Estimate):
                axes.plot(score.values, [place] * score.count, "|", color=colour, ms=10)
        if mark is not None:
            axes.axvline(mark, color=_COLOURS[""], linestyle="--", linewidth=1)
        axes.set_yticks(range(len(contest)), [name[-45:] for name, _ in contest])
        axes.set_ylim(len(contest) - 0.5, -0.5)
        axes.tick_params(left=False, labelsize=9)
        axes.locator_params("x", nbins=5)
        axes.grid(axis="x", alpha=0.25)
        axes.spines[["top", "right", "left"]].set_visible(False)
    return figure


def _data_url(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", dpi=150, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
