"""Which column of a user's table is which, and in what unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kinesica.base.errors import ArgumentError, InputError

_WHO = "track tracking tracker ped pedestrian person pers agent object obj trajectory traj subject"
_PLACE = "pos position coord coordinate loc location world center centre"
_AXIS = {
    axis: " ".join([f"{axis} c{axis} p{axis}", *(f"{w}{axis} {axis}{w}" for w in _PLACE.split())])
    for axis in "xyz"
}
# Names without case, spaces or punctuation. Of a role's groups, the first that is present counts.
_NAMES = {
    "id": ["id pid " + " ".join(f"{who}id" for who in _WHO.split()), _WHO, "p name tag tagid uuid"],
    "time": ["time t timestamp ts datetime seconds secs sec epoch unixtime elapsed"],
    "frame": [
        "frame frames frameid frameno framenum framenumber frameidx frameindex",
        "f fr step timestep",
    ],
    "date": ["date"],
    "x": [_AXIS["x"], "east easting", "lon lng long longitude"],
    "y": [_AXIS["y"], "north northing", "lat latitude"],
    "z": [_AXIS["z"]],
}
_UNIT_OF = {
    word: words.split()[0]
    for words in (
        *("m metre metres meter meters", "cm", "mm", "ft feet", "px pixel pixels", "deg degrees"),
        *("s sec secs seconds", "ms msec millis milliseconds", "us μs microseconds"),
        *("ns nanoseconds", "min minutes", "frames frame"),
    )
    for word in words.split()
}
_ROLES = [role for role in _NAMES if role != "z"]  # z only shows whether y is a height
_ROLE_OF = {
    name: (role, rank)
    for role, groups in _NAMES.items()
    for rank, group in enumerate(groups)
    for name in group.split()
}


@dataclass(frozen=True)
class Column:
    """A table's column, with the unit that its name states."""

    index: int
    name: str
    unit: str | None


def roles_named(names: Sequence[str], chosen: Mapping[str, str]) -> int:
    """How many of id, clock, x and y the `names` hold."""
    roles = {"time" if role == "frame" else role for role in _candidates(names, chosen)}
    return len(roles - {"date", "z"})


def find_columns(names: Sequence[str], chosen: Mapping[str, str], source: str) -> dict[str, Column]:
    """The columns for id, x, y and a time or frame. `chosen` maps roles to the user's names."""
    if unknown := set(chosen) - set(_ROLES):
        raise ArgumentError("columns", f"takes the keys {', '.join(_ROLES)}, not {unknown.pop()}.")
    found = _candidates(names, chosen)
    for clock, other in (("time", "frame"), ("frame", "time")):
        if clock in chosen and other not in chosen:
            found.pop(other, None)
    if "y" in chosen or len(found.get("z", [])) > 1:
        found.pop("z", None)
    listed = ", ".join(map(repr, names[:20]))
    for role in ("id", "frame" if "frame" in found else "time", "x", "y", *chosen):
        if role not in found:
            raise InputError(
                f"{source}: no {chosen.get(role, role)} column among {listed}; "
                f"map {role} to its name in columns="
            )
    for role, columns in found.items():
        if len(columns) > 1:
            raise InputError(
                f"{source}: both {columns[0].name!r} and {columns[1].name!r} could be the {role}; "
                f"map {role} to one of them in columns="
            )
    return {role: columns[0] for role, columns in found.items()}


def _candidates(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, list[Column]]:
    """For each role, the columns that the user chose or else that have its likeliest names."""
    given = {str(name).strip().casefold(): (role, 0) for role, name in chosen.items()}
    ranked: dict[str, dict[int, list[Column]]] = {}
    for index, name in enumerate(names):
        stem, unit = _stem_and_unit(name)
        match = given.get(name.strip().casefold())
        if match is None and stem in _ROLE_OF and _ROLE_OF[stem][0] not in chosen:
            match = _ROLE_OF[stem]
        if match is not None:
            role, rank = match
            ranked.setdefault(role, {}).setdefault(rank, []).append(Column(index, name, unit))
    return {role: ranks[min(ranks)] for role, ranks in ranked.items()}


def _stem_and_unit(name: str) -> tuple[str, str | None]:
    """For any of Pos X [cm], pos_x_cm and posX/cm: posx and cm."""
    if re.fullmatch(r"[xyz]\W?_?min", name.strip(), re.I):  # a box's edge, not minutes
        return name, None
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    if len(words) > 1 and words[-1] in _UNIT_OF:
        return "".join(words[:-1]), _UNIT_OF[words[-1]]
    if len(words) > 1 and words[0] in ("pixel", "pixels"):
        return "".join(words[1:]), "px"
    stem = "".join(words)
    return stem, "deg" if stem in f"{_NAMES['x'][-1]} {_NAMES['y'][-1]}".split() else None
