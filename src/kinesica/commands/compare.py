"""`kinesica compare`: the runs under some folders as one table."""

import argparse
from pathlib import Path

from kinesica.base.errors import unknown
from kinesica.base.files import write_text
from kinesica.commands.conf import read_goals
from kinesica.runs import export
from kinesica.runs.comparison import compare, find_runs
from kinesica.runs.table import by_configuration, pivoted
from kinesica.runs.terminal import print_table


def launch(_: str, options: argparse.Namespace) -> None:
    runs, goals = find_runs(map(Path, options.folders)), read_goals()
    layout = pivoted if options.pivot else by_configuration
    comparison = compare(runs, goals, options.metrics, options.average)
    table = layout(comparison)

    def csv() -> str:
        """A spreadsheet has room for every metric."""
        return export.as_csv(
            layout(compare(runs, goals, options.metrics or ["*"], options.average))
        )

    def html() -> str:
        from kinesica.runs.report import as_html

        return as_html(table, comparison, ", ".join(options.folders))

    writers = {
        ".csv": csv,
        ".md": lambda: export.as_markdown(table),
        ".tex": lambda: export.as_latex(table),
        ".html": html,
    }
    outputs = {output: Path(output).suffix.lower() for output in options.output}
    if strange := set(outputs.values()) - set(writers):
        raise unknown("output format", strange.pop(), writers)
    print_table(table)
    for output, suffix in outputs.items():
        write_text(writers[suffix](), output)
        print(f"Wrote {output}")
