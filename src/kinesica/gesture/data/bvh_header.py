"""The part of a BVH file that comes before the frames: the joints and the frame rate."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TextIO

from kinesica.base.errors import InputError
from kinesica.gesture.data.skeleton import MAX_DEPTH, MAX_JOINTS, Skeleton, SkeletonJoint, Vector

MAX_LINE = 1_000_000  # characters
_MAX_HEADER_LINES = 50 * MAX_JOINTS
_LARGEST = 1e30  # well within what a float32 holds
_USUAL_RATES = (12, 15, 24, 30, 45, 48, 60, 72, 75, 90, 96, 120, 144, 180, 240, 360, 480)
_CHANNEL = re.compile(r"[XYZ](POSITION|ROTATION)")
# A brace is a statement of its own, on whichever line; inside a name, it is part of the name.
_BRACE = re.compile(r"(?<!\S)([{}])(?!\S)|(\{)\s*$")


@dataclass(frozen=True)
class Header:
    skeleton: Skeleton
    channels: list[tuple[int, str]]  # each column's joint and meaning, such as "XROTATION"
    frames: int  # as declared, which is often wrong
    fps: float
    lines: int


def read_header(file: TextIO) -> Header:
    """Read `file` up to its first frame."""
    statements = _Statements(file)
    statements.expect("HIERARCHY")
    joints: list[SkeletonJoint] = []
    channels: list[tuple[int, str]] = []
    _read_joint(statements, statements.expect("ROOT"), -1, joints, channels, depth=1)
    statements.expect("MOTION")
    (frames,) = statements.numbers(statements.expect("Frames:"), 1)
    (seconds,) = statements.numbers(statements.expect("Frame Time:"), 1)
    if seconds <= 0 or not channels:
        raise statements.refusal("a motion needs channels and a Frame Time above zero")
    return Header(Skeleton(tuple(joints)), channels, int(frames), _rate(seconds), statements.line)


def format_header(skeleton: Skeleton, frames: int, fps: float) -> str:
    """The text that `read_header` reads."""
    lines = ["HIERARCHY", *_joint_lines(skeleton, 0), "MOTION", f"Frames: {frames}"]
    return "\n".join([*lines, f"Frame Time: {1 / fps:.10f}", ""])


def _rate(frame_time: float) -> float:
    """Frames a second. Exporters round 1/30 to 0.0333, which would drift from the speech."""
    decimals = max(3, len(f"{frame_time:.12f}".rstrip("0").partition(".")[2]))
    usual = min(_USUAL_RATES, key=lambda rate: abs(1 / rate - frame_time))
    written = round(1 / frame_time, 4)
    rounded = abs(1 / usual - frame_time) < 10.0**-decimals and not written.is_integer()
    return float(usual) if rounded else written


class _Statements:
    """The header's statements one by one, with the line number for messages."""

    def __init__(self, file: TextIO) -> None:
        self.line = 0
        self._statements = self._split(file)

    def _split(self, file: TextIO) -> Iterator[str]:
        for text in iter(partial(file.readline, MAX_LINE), ""):
            self.line += 1
            if self.line > _MAX_HEADER_LINES:
                raise self.refusal("the header is too long")
            yield from (part.strip() for part in _BRACE.split(text) if part and part.strip())
        raise self.refusal("the file ends before its frames: it is empty or cut short")

    def choose(self, *keywords: str) -> tuple[str, str]:
        """Which of `keywords` starts the next statement, and the text after it."""
        statement = next(self._statements)
        for keyword in keywords:
            pattern = re.escape(keyword).replace(r"\ ", r"\s*").replace(":", r"\s*:")
            if start := re.match(pattern, statement, re.IGNORECASE):
                return keyword, statement[start.end() :].strip()
        raise self.refusal(f"expected {' or '.join(keywords)}, found {statement[:40]!r}")

    def expect(self, keyword: str) -> str:
        return self.choose(keyword)[1]

    def numbers(self, text: str, count: int) -> Vector:
        try:
            values = tuple(map(float, text.split()))
        except ValueError:
            values = ()
        if len(values) != count or not all(abs(v) < _LARGEST for v in values):
            raise self.refusal(f"expected {count} number{'s' * (count > 1)}, found {text[:40]!r}")
        return values

    def refusal(self, cause: str) -> InputError:
        return InputError(f"line {max(self.line, 1)}: {cause}.")


def _read_joint(
    statements: _Statements,
    name: str,
    parent: int,
    joints: list[SkeletonJoint],
    channels: list[tuple[int, str]],
    depth: int,
) -> None:
    """Append the joint that opens here, and all below it, to `joints` and `channels`."""
    index = len(joints)
    if index >= MAX_JOINTS or depth > MAX_DEPTH:
        raise statements.refusal(f"over the limit of {MAX_JOINTS} joints, {MAX_DEPTH} deep")
    joints.append(SkeletonJoint(name, parent, _read_offset(statements)))
    keyword, text = statements.choose("CHANNELS", "JOINT", "End Site", "}")
    while keyword != "}":
        if keyword == "CHANNELS":
            own = _channel_names(statements, text)
            channels += [(index, channel) for channel in own]
            axes = [channel[0] for channel in own if channel.endswith("ROTATION")]
            order = "".join(dict.fromkeys([*axes, *"ZXY"]))
            joints[index] = replace(joints[index], order=order, slides=len(own) > len(axes))
        elif keyword == "JOINT":
            _read_joint(statements, text, index, joints, channels, depth + 1)
        else:
            joints[index] = replace(joints[index], tip=_read_offset(statements))
            statements.expect("}")
        keyword, text = statements.choose("JOINT", "End Site", "}")


def _read_offset(statements: _Statements) -> Vector:
    statements.expect("{")
    return statements.numbers(statements.expect("OFFSET"), 3)


def _channel_names(statements: _Statements, text: str) -> list[str]:
    count, *names = text.upper().split() or [""]
    if count != str(len(names)) or len(set(filter(_CHANNEL.fullmatch, names))) != len(names):
        raise statements.refusal(
            f"expected a count and that many position or rotation channels, found {text[:90]!r}"
        )
    return names


def _joint_lines(skeleton: Skeleton, index: int) -> list[str]:
    joint = skeleton.joints[index]
    channels = [f"{axis}position" for axis in "XYZ" if joint.slides]
    channels += [f"{axis}rotation" for axis in joint.order]
    inside = [_offset_line(joint.offset), f"CHANNELS {len(channels)} {' '.join(channels)}"]
    for child in skeleton.children[index]:
        inside += _joint_lines(skeleton, child)
    if joint.tip or not skeleton.children[index]:
        inside += ["End Site", "{", f"\t{_offset_line(joint.tip or (0, 0, 0))}", "}"]
    title = f"{'JOINT' if index else 'ROOT'} {joint.name}"
    return [title, "{", *(f"\t{line}" for line in inside), "}"]


def _offset_line(offset: Vector) -> str:
    return "OFFSET " + " ".join(f"{value:.6f}" for value in offset)
