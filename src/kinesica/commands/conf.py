"""The folder of built-in configs."""

from pathlib import Path
from typing import Any

from kinesica.runs.goals import Goals

_PACKAGED = Path(__file__).parents[1] / "conf"

# A wheel carries conf/ inside the package; a checkout keeps it at the top.
CONF = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "conf"


def read_conf(name: str) -> Any:
    """The plain content of a config that is not composed, such as "compare/goals"."""
    import yaml

    return yaml.safe_load((CONF / f"{name}.yaml").read_bytes())


def read_goals() -> Goals:
    return Goals(**read_conf("compare/goals"), legend=read_conf("compare/legend"))
