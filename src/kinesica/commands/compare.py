"""`kinesica compare`: the runs under some folders as one table."""

import argparse
from pathlib import Path

from kinesica.base.files import write_text
from kinesica.commands.conf import read_goals
from kinesica.runs.comparison import compare, find_runs
from kinesica.runs.export import as_csv, as_text, format_of
from kinesica.runs.table import by_configuration, pivoted
from kinesica.runs.terminal import print_table


def launch(_: str, options: argparse.Namespace) -> None:
    runs, goals = find_runs(map(Path, options.folders)), read_goals()
    layout = pivoted if options.pivot else by_configuration
    comparison = compare(runs, goals, options.metrics, options.average)
    table = layout(comparison)

    def text(output: str) -> str:
        if format_of(output) == ".html":
            from kinesica.runs.report import as_html, plots_of

            title = ", ".join(options.folders)
            return as_html(table, title, plots_of(comparison), settings=comparison.settings)
        if format_of(output) == ".csv":  # it has room for every metric, the baselines' among them
            metrics = options.metrics or ["*"]
            return as_csv(layout(compare(runs, goals, metrics, options.average, baselines=False)))
        return as_text(table, output)

    texts = {output: text(output) for output in options.output}
    print_table(table)
    for output, content in texts.items():
        write_text(content, output)
        print(f"Wrote {output}")
