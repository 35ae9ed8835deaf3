"""An MP4 of a motion with its speech."""

import heapq
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
from av.container import OutputContainer
from PIL import Image

from kinesica.base.errors import ArgumentError
from kinesica.base.files import PathLike, atomic_write
from kinesica.base.progress import track
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.render.frames import each_frame

SIZES = range(64, 2161, 2)  # H.264 needs an even number of pixels
_SOUND_BIT_RATE = 96_000


def write_video(
    motion: Motion, audio: Audio, path: PathLike, body: Body | None = None, size: int = 540
) -> None:
    """Write a square video, `size` pixels wide, to `path`."""
    if size not in SIZES:
        span = f"from {SIZES[0]} to {SIZES[-1]}"
        raise ArgumentError("size", f"must be an even number {span}, not {size!r}.")
    pictures = track(each_frame(motion, size, body), "Rendering", len(motion))
    with (
        atomic_write(path) as temporary,
        av.open(temporary, "w", container_options={"movflags": "+faststart"}) as container,
    ):
        video = _add_track(container, pictures, motion.fps, size)
        sound = audio.add_track(container, "aac", _SOUND_BIT_RATE)
        for packet in heapq.merge(video, sound, key=_decoding_time):
            container.mux(packet)


def _decoding_time(packet: av.Packet) -> float:
    return (packet.dts or 0) * float(packet.time_base)


def _add_track(
    container: OutputContainer, pictures: Iterable[Image.Image], fps: float, size: int
) -> Iterator[av.Packet]:
    """Add an H.264 track to `container`, and return the packets of `pictures` to mux into it."""
    rate = Fraction(fps).limit_denominator(1001)
    video = container.add_stream(
        "libx264", rate, {"preset": "veryfast"}, width=size, height=size, pix_fmt="yuv420p"
    )

    def packets() -> Iterator[av.Packet]:
        for picture in pictures:
            yield from video.encode(av.VideoFrame.from_image(picture))
        yield from video.encode(None)

    return packets()
