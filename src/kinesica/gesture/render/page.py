"""A web page that plays a motion with its speech, and needs nothing but itself."""

import base64
from collections.abc import Iterable, Iterator
from itertools import chain, repeat

import jinja2
import numpy as np

from kinesica.base.files import PathLike, atomic_write
from kinesica.gesture.data.audio import Audio, encode_blocks, open_sound
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.render.figure import BACKGROUND, Figure, blocks_json, scene_json

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
_PIECE = 3 << 18  # bytes of sound written at a time: a multiple of three, as base64 needs


def write_page(
    motion: Motion,
    audio: Audio | PathLike,
    path: PathLike,
    body: Body | None = None,
    title: str = "Gestures",
) -> None:
    """Write a player for a motion and its speech.

    Args:
        motion: Any humanoid's.
        audio: The speech, which starts with the motion. A file is read a block at a time.
        path: The HTML file to write.
        body: The figure's build and mean pose. By default they are found in `motion`.
        title: The page's.
    """
    figure, sound = Figure(motion, body), _sound(audio, motion.duration)
    pieces = (sound[first : first + _PIECE] for first in range(0, len(sound), _PIECE))
    page = _TEMPLATES.get_template("player.html").stream(
        title=title,
        background=BACKGROUND,
        sound=(base64.b64encode(piece).decode() for piece in pieces),
        scene=scene_json(figure),
        blocks=blocks_json(figure),
    )
    with atomic_write(path) as temporary:
        page.dump(str(temporary), encoding="utf-8", errors="replace")  # a title may be any bytes


def _sound(audio: Audio | PathLike, seconds: float) -> bytes:
    """An MP3, which every browser seeks in. It lasts `seconds`, as the page has no other clock."""
    with open_sound(audio) as (rate, blocks):
        return encode_blocks(rate, _exactly(round(seconds * rate), blocks), "MP3")


def _exactly(count: int, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """`blocks`, cut short or followed by silence so that they hold `count` samples."""
    for block in chain(blocks, repeat(np.zeros(_PIECE, np.float32))):
        yield block[:count]
        if (count := count - len(block)) <= 0:
            return
