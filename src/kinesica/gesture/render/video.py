"""An MP4 of a motion with its speech."""

import heapq
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer
from PIL import Image

from kinesica.base.arguments import whole_number
from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import PathLike, atomic_write
from kinesica.base.progress import track
from kinesica.gesture.data.audio import VIDEO_SUFFIXES, Audio, add_track, open_sound
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.render.frames import each_frame

SIZES = (64, 2160)  # the least and the most pixels
_BT601 = 6  # FFmpeg's number for the matrix by which it converts RGB
_SOUND_BIT_RATE = 96_000


def write_video(
    motion: Motion,
    audio: Audio | PathLike,
    path: PathLike,
    body: Body | None = None,
    size: int = 540,
) -> None:
    """Write a square video of a motion with its speech.

    Args:
        motion: Any humanoid's.
        audio: The speech, which starts with the motion. A file is read a block at a time.
        path: The MP4 file to write.
        body: The figure's build and mean pose. By default they are found in `motion`.
        size: The width in pixels.
    """
    check_video_size(size)
    if Path(path).suffix.lower() not in VIDEO_SUFFIXES:
        raise InputError(f"{path}: a video's name ends in one of {', '.join(VIDEO_SUFFIXES)}.")
    pictures = track(each_frame(motion, size, body), "Rendering", len(motion))
    with (
        atomic_write(path) as temporary,
        open_sound(audio) as (rate, blocks),
        av.open(temporary, "w", container_options={"movflags": "+faststart"}) as container,
    ):
        video = _add_pictures(container, pictures, motion.fps, size)
        sound = add_track(container, rate, blocks, "aac", _SOUND_BIT_RATE)
        for packet in heapq.merge(video, sound, key=_decoding_time):
            container.mux(packet)


def check_video_size(size: int) -> None:
    if whole_number(size, "size", *SIZES) % 2:
        raise ArgumentError("size", f"must be an even number, as H.264 needs, not {size}.")


def _decoding_time(packet: av.Packet) -> float:
    return (packet.dts or 0) * float(packet.time_base)


def _add_pictures(
    container: OutputContainer, pictures: Iterable[Image.Image], fps: float, size: int
) -> Iterator[av.Packet]:
    """Add an H.264 track to `container`, and return the packets of `pictures` to mux into it."""
    rate = Fraction(fps).limit_denominator(1001)
    video = container.add_stream(
        "libx264", rate, {"preset": "veryfast"}, width=size, height=size, pix_fmt="yuv420p"
    )
    video.codec_context.thread_type = "FRAME"  # it then works while the next picture is painted
    video.codec_context.colorspace = _BT601  # or players would guess another for a large video

    def packets() -> Iterator[av.Packet]:
        for picture in pictures:
            yield from video.encode(av.VideoFrame.from_image(picture))
        yield from video.encode(None)

    return packets()
