"""A comparison laid out as a table, for every output format to print."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kinesica.runs.comparison import Comparison
from kinesica.runs.contest import Role, Row, defeats, varying
from kinesica.runs.estimate import Estimate, Score, printed
from kinesica.runs.goals import Metric

Cell = str | Metric | Score | None


@dataclass(frozen=True)
class Table:
    """`sections` of rows whose first `labels` cells are text, and whose others are estimates.

    `shared` holds what was chosen for all the rows alike. `notes` say how to read the figures, and
    `findings` repeat some of them in words.
    """

    header: Sequence[str | Metric]
    labels: int
    sections: list[list[list[Cell]]]
    notes: list[str]
    failures: list[str]
    warnings: list[str] = field(default_factory=list)
    shared: dict[str, str] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[list[Cell]]:
        return [row for section in self.sections for row in section]

    @property
    def cells(self) -> list[Cell]:
        return [*self.header, *(cell for row in self.rows for cell in row)]

    @property
    def metrics(self) -> list[Metric]:
        return list(dict.fromkeys(cell for cell in self.cells if isinstance(cell, Metric)))

    @property
    def shared_line(self) -> str:
        """The shared settings, as they would be typed."""
        settings = " ".join(f"{key}={value}" for key, value in self.shared.items())
        return settings and f"Shared settings: {settings}"

    def key(self, best: str) -> list[str]:
        """The meaning of each sign that the table uses. `best` is how the format marks the best."""
        goals = [metric.goal for metric in self.metrics if metric.goal is not None]
        scores = [cell for cell in self.cells if isinstance(cell, Score)]
        signs = {
            "↓ means that lower is better.": "min" in goals,
            "↑ means that higher is better.": "max" in goals,
            "→ points to the ideal value.": any(goal not in ("min", "max") for goal in goals),
            f"{best} marks the best.": any(map(is_best, scores)),
            "† marks what loses to a baseline.": any(map(is_beaten, scores)),
        }
        return [meaning for meaning, used in signs.items() if used]


def by_configuration(comparison: Comparison) -> Table:
    """A row for each configuration and then each baseline, and a column for each metric."""
    keys = comparison.keys
    named = not keys and bool(comparison.baselines)  # a baseline's name needs a column

    def labels(row: Row) -> list[Cell]:
        if row.role:
            return [row.name, *[None] * (len(keys) - 1), row.role]
        model = comparison.settings.get("model", "")
        return [*([model] if named else row.settings.values()), str(row.runs)]

    sections = [
        [[*labels(row), *(row.estimates.get(m.name) for m in comparison.metrics)] for row in rows]
        for rows in comparison.contests
    ]
    header = [*(["model"] if named else keys), "runs"]
    return _table(comparison, header, comparison.metrics, sections, [])


def pivoted(comparison: Comparison) -> Table:
    """A row for each metric on each data set, and a column for each model and baseline."""
    contests = comparison.contests
    contested = {key for rows in contests for key in varying(rows)}
    model_keys = [key for key in comparison.keys if key in contested]
    data_keys = [key for key in comparison.keys if key not in model_keys]
    ours = {row.label(model_keys) for row in comparison.rows}

    def heading(row: Row) -> str:
        """A baseline can also be run as a model, under the same name."""
        return row.label(model_keys) + f" ({row.role})" * (row.name in ours)

    models = list(dict.fromkeys(map(heading, [*comparison.rows, *comparison.baselines])))
    sections: list[list[list[Cell]]] = []
    for rows in contests:
        columns = {heading(row): row.estimates for row in rows}
        data = [rows[0].settings[key] for key in data_keys]
        sections.append(
            [
                [*data, metric, *(columns.get(model, {}).get(metric.name) for model in models)]
                for metric in comparison.metrics
                if any(metric.name in row.estimates for row in rows)
            ]
        )
    counts = " or ".join(map(str, sorted({row.runs for row in comparison.rows})))
    columns_note = (", ".join(model_keys) or "one model") + ", then baselines" * bool(
        comparison.baselines
    )
    notes = [f"Columns: {columns_note}. Runs in each: {counts}."]
    return _table(comparison, [*data_keys, "metric"], models, list(filter(None, sections)), notes)


def text_of(cell: Cell) -> str:
    """A cell in plain text. The best has no sign here, since each format has its own bold."""
    if isinstance(cell, Metric):
        return cell.name
    if not isinstance(cell, Score):
        return cell or ""
    return " ".join(filter(None, parts_of(cell)))


def with_hint(cell: Cell) -> str:
    """As `text_of`, with a metric's unit and better way."""
    return f"{cell.name} {cell.hint}".rstrip() if isinstance(cell, Metric) else text_of(cell)


def parts_of(score: Score) -> tuple[str, str, str]:
    """A score's mean, its interval and its signs, as printed. The last two may be empty."""
    interval = "" if score.interval is None else f"± {printed(score.interval, score.decimals)}"
    signs = "≈" * (score.rank == "tied") + "†" * is_beaten(score)
    return printed(score.mean, score.decimals), interval, signs


def is_best(cell: Cell) -> bool:
    return isinstance(cell, Score) and cell.rank == "best"


def is_beaten(cell: Cell) -> bool:
    return isinstance(cell, Estimate) and cell.beaten


def is_baseline(row: Sequence[Cell]) -> bool:
    return any(isinstance(cell, Role) for cell in row)


def _table(
    comparison: Comparison,
    labels: list[str],
    columns: Sequence[str | Metric],
    sections: list[list[list[Cell]]],
    notes: list[str],
) -> Table:
    rows = [*comparison.rows, *comparison.baselines]
    estimates = [estimate for row in rows for estimate in row.estimates.values()]
    if any(estimate.count > 1 for estimate in estimates):
        notes.append("Mean ± 95% interval over seeds.")
    if any(estimate.rank == "tied" for estimate in estimates):
        notes.append("≈ marks what is within the best's noise (Welch's test, 5%).")
    findings = defeats(comparison.contests, comparison.metrics)
    if any(e.rank for e in estimates) and any(row.runs == 1 for row in comparison.rows):
        findings.append("A single seed cannot show whether a lead is noise: add seed=0,1,2.")
    return Table(
        [*labels, *columns],
        len(labels),
        sections,
        notes + comparison.notes,
        comparison.failures,
        comparison.warnings,
        comparison.shared,
        findings,
    )
