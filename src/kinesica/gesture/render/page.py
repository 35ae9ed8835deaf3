"""A web page that plays a motion with its speech, and needs nothing but itself."""

import base64

import jinja2

from kinesica.base.files import PathLike, write_text
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.render.figure import figure_json


def write_page(
    motion: Motion, audio: Audio, path: PathLike, body: Body | None = None, title: str = "Gestures"
) -> None:
    """Write a player for a motion and its speech.

    Args:
        motion: Any humanoid's.
        audio: The speech, which starts with the motion.
        path: The HTML file to write.
        body: The figure's build and mean pose. By default they are found in `motion`.
        title: The page's.
    """
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    sound = base64.b64encode(audio.encode("FLAC")).decode()
    player = templates.get_template("player.html")
    write_text(player.render(title=title, posed=figure_json(motion, body), sound=sound), path)
