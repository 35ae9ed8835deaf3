"""What the user says about a file of tracks. Every setting takes effect, or is refused."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from kinesica.base.arguments import flag, real_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.crowd.data.scene import id_text

Columns = Mapping[str, str] | Sequence[str]


@dataclass(eq=False)
class ReadOptions:
    """The settings of `read_scene`. A reader that acts on one gets it through `use`.

    Attributes:
        used: the names of the settings that have been acted on.
        classes: the kinds of road user that the readers have met, among which `labels` chooses.
    """

    format: str | None = None
    fps: float | None = None
    scale: float | None = None
    homography: Any = None
    degrees: bool = False
    columns: Columns | None = None
    labels: Sequence[str] | None = None

    def __post_init__(self) -> None:
        self.used: set[str] = set()
        self.classes: set[str] = set()
        for name in ("fps", "scale"):
            if getattr(self, name) is not None:
                real_number(getattr(self, name), name, above=0)
        for name, kinds in (("columns", (Mapping, Sequence)), ("labels", (Sequence,))):
            names = getattr(self, name)
            if names is not None and (
                type(names) is str or not (isinstance(names, kinds) and names)
            ):
                raise ArgumentError(name, f"must be a list of names, not {names!r}.")
        units = self.scale is not None, self.homography is not None, flag(self.degrees, "degrees")
        if sum(units) > 1:
            raise InputError("scale=, homography= and degrees= each settle the unit: give only one")

    @property
    def converts(self) -> bool:
        """Whether a scale or a homography is given, as pixels need."""
        return self.scale is not None or self.homography is not None

    def use(self, name: str) -> Any:
        """The setting `name`, which from now on counts as having taken effect."""
        self.used.add(name)
        return getattr(self, name)

    def check_used(self, source: str) -> None:
        """Refuse what had no effect on `source`, once all of it has been read."""
        refuse_unused(asdict(self), asdict(ReadOptions()), self.used, source)
        known = {folded(kind) for kind in self.classes}
        for label in self.labels or ():
            if folded(id_text(label)) not in known:
                listed = ", ".join(sorted(self.classes))
                raise ArgumentError("labels", f"names {label!r}, but {source} has only {listed}.")


def folded(name: str) -> str:
    """A label or id without the differences that typing makes: case, width and a final period."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def refuse_unused(
    settings: Mapping[str, Any], defaults: Mapping[str, Any], used: Collection[str], target: str
) -> None:
    """Refuse any of `settings` that departs from its default and was not `used` for `target`."""
    for name, value in settings.items():
        default = defaults.get(name)
        if name not in used and (value is not None if default is None else value != default):
            raise ArgumentError(name, f"has no effect on {target}: leave it out.")
