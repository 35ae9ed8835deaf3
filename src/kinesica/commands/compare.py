"""`kinesica compare`: the runs under some folders as a table for each job."""

import argparse
from pathlib import Path

from kinesica.base.files import write_text
from kinesica.commands.conf import read_goals
from kinesica.runs.comparison import compare, compare_jobs
from kinesica.runs.export import as_csv, as_markdown, format_of
from kinesica.runs.folder import find_runs
from kinesica.runs.latex import as_latex
from kinesica.runs.table import by_configuration, pivoted
from kinesica.runs.terminal import print_table


def launch(_: str, options: argparse.Namespace) -> None:
    runs, goals = find_runs(map(Path, options.folders)), read_goals()
    layout = pivoted if options.pivot else by_configuration
    jobs = compare_jobs(runs, goals, options.metrics, options.average)

    def text(output: str) -> str:
        match format_of(output):
            case ".html":
                from kinesica.runs.report import Part, as_page, plots_of

                parts = [Part(layout(job), plots_of(job), settings=job.settings) for job in jobs]
                return as_page(", ".join(options.folders), parts)
            case ".csv":  # it has room for every job and metric, the baselines' among them
                metrics = options.metrics or ["*"]
                whole = compare(runs, goals, metrics, options.average, baselines=False)
                return as_csv(layout(whole))
            case ".tex":
                name = Path(output).stem
                names = [f"{name}-{job.shared.get('job')}" for job in jobs] if jobs[1:] else [name]
                tables = (layout(job.with_short_paths()) for job in jobs)
                return "\n".join(map(as_latex, tables, names))
        return "\n".join(as_markdown(layout(job)) for job in jobs)

    texts = {output: text(output) for output in options.output}
    for job in jobs:
        print_table(layout(job))
    for output, content in texts.items():
        write_text(content, output)
        print(f"Wrote {output}")
