"""How long work reports on itself: progress bars, and curves for a log."""

import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Log = Callable[[str, float, int], None]
"""Takes a curve's tag, a value and its step."""


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """`items`, under a bar that vanishes when they end. Logs and pipes get no bar."""
    if not sys.stderr.isatty():
        return items
    from rich import progress
    from rich.console import Console

    return progress.track(
        items, description, total=total, console=Console(stderr=True), transient=True
    )
