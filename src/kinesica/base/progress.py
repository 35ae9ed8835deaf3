"""Progress bars for long work."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """`items`, under a bar that vanishes when they end. Logs and pipes get no bar."""
    if not sys.stderr.isatty():
        return items
    from rich import progress
    from rich.console import Console

    return progress.track(
        items, description, total=total, console=Console(stderr=True), transient=True
    )
