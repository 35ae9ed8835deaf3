"""The self-contained HTML report: the table, and a plot for each metric."""

import base64
import io

from jinja2 import Environment, PackageLoader
from matplotlib import rc_context
from matplotlib.figure import Figure

from kinesica.runs.comparison import Comparison
from kinesica.runs.table import Table, is_best, label, text_of

_COLOURS = {"best": "#1a7f4b", "tied": "#7bb08f", "": "#5b6b82"}


def as_html(table: Table, comparison: Comparison, title: str) -> str:
    # A dollar sign in a user's setting must not start a formula.
    with rc_context({"text.parse_math": False, "svg.hashsalt": "kinesica"}):
        plots = {
            metric: _data_url(plot_metric(comparison, metric)) for metric in comparison.metrics
        }
    templates = Environment(loader=PackageLoader("kinesica.runs", "."), autoescape=True)
    return templates.get_template("report.html").render(
        title=title, table=table, plots=plots, text_of=text_of, is_best=is_best
    )


def plot_metric(comparison: Comparison, metric: str) -> Figure:
    """Each configuration's seeds, mean and interval. Each contest has an axis of its own."""
    rows = [row for row in comparison.rows if metric in row.estimates]
    contests = [[r for r in rows if r.contest == c] for c in sorted({r.contest for r in rows})]
    figure = Figure((5.6, 0.4 + 0.4 * len(contests) + 0.3 * len(rows)), layout="constrained")
    figure.suptitle(metric, x=0.02, ha="left", fontweight="bold")
    panels = figure.subplots(len(contests), height_ratios=list(map(len, contests)), squeeze=False)
    for axes, contest in zip(panels.flat, contests, strict=True):
        for place, row in enumerate(contest):
            estimate = row.estimates[metric]
            colour = _COLOURS[estimate.rank]
            axes.errorbar(estimate.mean, place, xerr=estimate.interval, fmt="o", color=colour)
            axes.plot(estimate.values, [place] * len(estimate.values), "|", color=colour, ms=10)
        axes.set_yticks(range(len(contest)), [label(row, comparison.keys)[-45:] for row in contest])
        axes.set_ylim(len(contest) - 0.5, -0.5)
        axes.tick_params(left=False, labelsize=9)
        axes.locator_params("x", nbins=5)
        axes.grid(axis="x", alpha=0.25)
        axes.spines[["top", "right", "left"]].set_visible(False)
    return figure


def _data_url(figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
