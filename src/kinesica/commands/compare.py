"""`kinesica compare`: the runs under some folders as one table."""

import argparse
from pathlib import Path

from kinesica.base.files import write_text
from kinesica.commands.conf import read_goals
from kinesica.runs.comparison import compare, find_runs
from kinesica.runs.export import TEXT_FORMATS, as_csv, format_of
from kinesica.runs.table import by_configuration, pivoted
from kinesica.runs.terminal import print_table


def launch(_: str, options: argparse.Namespace) -> None:
    runs, goals = find_runs(map(Path, options.folders)), read_goals()
    layout = pivoted if options.pivot else by_configuration
    comparison = compare(runs, goals, options.metrics, options.average)
    table = layout(comparison)

    def text(suffix: str) -> str:
        if suffix == ".html":
            from kinesica.runs.report import as_html, plots_of

            return as_html(table, ", ".join(options.folders), plots_of(comparison))
        if suffix == ".csv":  # a spreadsheet has room for every metric
            return as_csv(layout(compare(runs, goals, options.metrics or ["*"], options.average)))
        return TEXT_FORMATS[suffix](table)

    outputs = {output: format_of(output) for output in options.output}
    print_table(table)
    for output, suffix in outputs.items():
        write_text(text(suffix), output)
        print(f"Wrote {output}")
