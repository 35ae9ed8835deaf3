"""Which column of a user's table is which, and in what unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kinesica.base.errors import InputError

_WHO = "track tracking tracker ped pedestrian person pers agent object obj trajectory traj subject"
_PLACE = "pos position coord coordinate loc location world center centre"
_X, _Y = (
    " ".join([axis, f"c{axis} p{axis}", *(f"{word}{axis} {axis}{word}" for word in _PLACE.split())])
    for axis in "xy"
)
# Names without case, spaces or punctuation. Of a role's groups, the first that is present counts.
_NAMES = {
    "id": ["id pid " + " ".join(f"{who}id" for who in _WHO.split()), _WHO, "p name tag tagid uuid"],
    "time": ["time t timestamp ts datetime seconds secs sec epoch unixtime elapsed"],
    "frame": [
        "frame frames frameid frameno framenum framenumber frameidx frameindex",
        "f fr step timestep",
    ],
    "date": ["date"],
    "x": [_X, "east easting", "lon lng long longitude"],
    "y": [_Y, "north northing", "lat latitude"],
}
_UNITS = {
    "m": "m metre metres meter meters",
    "cm": "cm",
    "mm": "mm",
    "ft": "ft feet",
    "px": "px pixel pixels",
    "deg": "deg degrees",
    "s": "s sec secs seconds",
    "ms": "ms msec millis milliseconds",
    "us": "us μs microseconds",
    "ns": "ns nanoseconds",
    "min": "min minutes",
    "frames": "frame frames",
}
_UNIT_OF = {word: unit for unit, words in _UNITS.items() for word in words.split()}
_ROLE_OF = {
    name: (role, rank)
    for role, groups in _NAMES.items()
    for rank, group in enumerate(groups)
    for name in group.split()
}


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    unit: str | None


def looks_like_header(names: Sequence[str], chosen: Mapping[str, str]) -> int:
    """How many of the roles the `names` fill."""
    return len(_candidates(names, chosen))


def find_columns(names: Sequence[str], chosen: Mapping[str, str], source: str) -> dict[str, Column]:
    """The columns for id, x, y and a time or frame. `chosen` maps roles to the user's names."""
    if unknown := set(chosen) - set(_NAMES):
        raise InputError(f"columns= takes the keys {', '.join(_NAMES)}, not {unknown.pop()}")
    found = _candidates(names, chosen)
    for clock, other in (("time", "frame"), ("frame", "time")):
        if clock in chosen and other not in chosen:
            found.pop(other, None)
    listed = ", ".join(map(repr, names[:20]))
    for role in ("id", "frame" if "frame" in found else "time", "x", "y", *chosen):
        if role not in found:
            raise InputError(
                f"{source}: no {chosen.get(role, role)} column among {listed}; "
                f"name it with columns={{{role}:NAME}}"
            )
    for role, columns in found.items():
        if len(columns) > 1:
            raise InputError(
                f"{source}: both {columns[0].name!r} and {columns[1].name!r} could be the {role}; "
                f"choose with columns={{{role}:NAME}}"
            )
    return {role: columns[0] for role, columns in found.items()}


def _candidates(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, list[Column]]:
    given = {str(name).strip().casefold(): (role, 0) for role, name in chosen.items()}
    ranked: dict[str, dict[int, list[Column]]] = {}
    for index, name in enumerate(names):
        stem, unit = _stem_and_unit(name)
        match = given.get(name.strip().casefold())
        if match is None and stem in _ROLE_OF and _ROLE_OF[stem][0] not in chosen:
            match = _ROLE_OF[stem]
        if match is not None:
            ranked.setdefault(match[0], {}).setdefault(match[1], []).append(
                Column(index, name, unit)
            )
    return {role: ranks[min(ranks)] for role, ranks in ranked.items()}


def _stem_and_unit(name: str) -> tuple[str, str | None]:
    """ "Pos X [cm]", "pos_x_cm" and "posX/cm" all give ("posx", "cm")."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    if len(words) > 1 and words[-1] in _UNIT_OF:
        return "".join(words[:-1]), _UNIT_OF[words[-1]]
    if len(words) > 1 and words[0] in ("pixel", "pixels"):
        return "".join(words[1:]), "px"
    stem = "".join(words)
    return stem, "deg" if stem in f"{_NAMES['x'][-1]} {_NAMES['y'][-1]}".split() else None
