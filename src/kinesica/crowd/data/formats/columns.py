"""Which column of a user's table is which, and in what unit."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kinesica.base.errors import ArgumentError, InputError

_WHO = "(track(ing|er)?|ped(estrian)?|pers(on)?|agent|obj(ect)?|traj(ectory)?|subject)"
_PLACE = "(pos|position|coord|coordinate|loc|location|world|coordcent|foot)"
_BOX, _MIDDLE = "(bb|bbox|box)?", "(c|center|centre|centroid)"
_KIND = "(class|classification|cls|label|category|type)"
# Patterns of names without case, spaces or punctuation. A role's first that is present counts.
_NAMES = {
    "id": [f"p?id|{_WHO}id", _WHO, "p|name|tag|tagid|uuid", "(pedestrian)?no"],
    "time": ["time|t|timestamp|ts|datetime|seconds|secs?|epoch|unixtime|elapsed", ".*simsec"],
    "frame": ["frame(s|id|no|num|number|idx|index)?", "f|fr|step|timestep"],
    "date": ["date"],
    "x": [f"p?x|{_PLACE}x|x{_PLACE}", "east(ing)?", "lon|lng|long|longitude"],
    "y": [f"p?y|{_PLACE}y|y{_PLACE}", "north(ing)?", "lat|latitude"],
    "z": [f"[cp]?z|({_PLACE}|{_MIDDLE})z|z({_PLACE}|{_MIDDLE})"],
    "cx": [f"{_BOX}({_MIDDLE}x|x{_MIDDLE})"],
    "cy": [f"{_BOX}({_MIDDLE}y|y{_MIDDLE})"],
    "left": [f"{_BOX}(left|xmin|minx|x1|xtl)|(bb|bbox|box)x"],
    "top": [f"{_BOX}(top|ymin|miny|y1|ytl)|(bb|bbox|box)y"],
    "right": [f"{_BOX}(right|xmax|maxx|x2|xbr)"],
    "bottom": [f"{_BOX}(bottom|ymax|maxy|y2|ybr)"],
    "width": [f"{_BOX}w(idth)?"],
    "height": [f"{_BOX}h(eight)?"],
    "length": [f"{_BOX}l(ength)?"],
    "label": [f"{_KIND}(name|label)", f"({_WHO}|vehicle|roaduser)?{_KIND}", f"{_KIND}id"],
}
UNIT_OF = {
    word: words.split()[0]
    for words in (
        *("m metre metres meter meters", "cm", "mm", "ft feet", "px pixel pixels", "deg degrees"),
        *("s sec secs seconds", "ms msec millis milliseconds", "us μs microseconds"),
        *("ns nanoseconds", "min minutes", "frames frame"),
    )
    for word in words.split()
}
# The columns that can place someone, in order of preference.
_PLACES = "x y", "left right bottom", "left top width height", "cx cy", "cx y", "x cy"


class Column(NamedTuple):
    """A table's column, with the unit that is stated for it."""

    place: int
    name: str
    unit: str | None


def candidates(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, list[Column]]:
    """For each role, the columns that the user chose or else that have its likeliest names."""
    given = {str(name).strip().casefold(): role for role, name in chosen.items()}
    found: dict[str, dict[int, list[Column]]] = defaultdict(dict)
    for place, name in enumerate(names):
        stem, unit = _stem_and_unit(name)
        if "x0" in names and re.fullmatch("[xy][01]", stem):  # corners that are counted from 0
            stem = f"{stem[0]}{int(stem[1]) + 1}"
        mapped = given.get(name.strip().casefold())
        for role in [mapped] if mapped else _NAMES.keys() - chosen:
            for rank, pattern in enumerate([".*"] if mapped else _NAMES[role]):
                if re.fullmatch(pattern, stem):
                    found[role].setdefault(rank, []).append(Column(place, name, unit))
    return {role: ranks[min(ranks)] for role, ranks in found.items()}


def find_columns(names: Sequence[str], chosen: Mapping[str, str], source: str) -> dict[str, Column]:
    """The columns by role, with a clock and a point or box. `chosen` maps roles to names."""
    if unknown := set(chosen) - set(_NAMES):
        raise ArgumentError("columns", f"takes the keys {', '.join(_NAMES)}, not {unknown.pop()}.")
    found = candidates(names, chosen)
    rivals = {"time": "frame", "frame": "time", "y": "z", "left": "x", "cx": "x"}
    for role in {rivals.get(role) for role in chosen} - {*chosen, None}:
        found.pop(str(role), None)
    place = next((roles for roles in map(str.split, _PLACES) if found.keys() >= {*roles}), "xy")
    for role in (*chosen, "frame" if "frame" in found else "time", *place):
        if role not in found:
            raise InputError(
                f"{source}: no {chosen.get(role, role)} column among "
                f"{', '.join(map(repr, names[:20]))}; map {role} to its name in columns="
            )
    for role in ("id", "time", "frame", "date", *place):
        if len(columns := found.get(role, [])) > 1:
            raise InputError(
                f"{source}: both {columns[0].name!r} and {columns[1].name!r} could be the {role}; "
                f"map {role} to one of them in columns="
            )
    return {role: columns[0] for role, columns in found.items()}


def _stem_and_unit(name: str) -> tuple[str, str | None]:
    """For any of Pos X [cm], pos_x_cm and posX/cm: posx and cm."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    words = re.findall(r"[^\W_]+", re.sub(r"([xyz])[\W_]min", r"\1min", name))  # not minutes
    if len(words) > 1 and words[-1] in UNIT_OF:
        return "".join(words[:-1]), UNIT_OF[words[-1]]
    if len(words) > 1 and words[0] in ("pixel", "pixels"):
        return "".join(words[1:]), "px"
    stem = "".join(words)
    return stem, "deg" if re.fullmatch(f"{_NAMES['x'][-1]}|{_NAMES['y'][-1]}", stem) else None
