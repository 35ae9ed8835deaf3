"""An MP4 of a motion with its speech."""

import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kinesica.base.errors import ArgumentError, InputError
from kinesica.base.files import PathLike, atomic_write
from kinesica.base.progress import track
from kinesica.gesture.data.audio import Audio
from kinesica.gesture.data.body import Body
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.render.frames import each_frame

SIZES = range(64, 2161, 2)  # H.264 needs an even number of pixels


def write_video(
    motion: Motion, audio: Audio, path: PathLike, body: Body | None = None, size: int = 540
) -> None:
    """Write a square video, `size` pixels wide, to `path`. Needs the `video` extra."""
    if size not in SIZES:
        span = f"from {SIZES[0]} to {SIZES[-1]}"
        raise ArgumentError("size", f"must be an even number {span}, not {size!r}.")
    with atomic_write(path) as temporary, TemporaryDirectory() as folder:
        sound, log = Path(folder, "speech.wav"), Path(folder, "log")
        audio.save(sound)
        command = [
            *(_ffmpeg(), "-loglevel", "error"),
            *("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{size}x{size}"),
            *("-r", str(motion.fps), "-i", "-", "-i", str(sound)),
            *("-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p", "-c:a", "aac"),
            *("-movflags", "+faststart", str(temporary)),
        ]
        with (
            log.open("w") as errors,
            suppress(BrokenPipeError),  # ffmpeg has stopped, and its log says why
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=errors) as encoder,
        ):
            assert encoder.stdin
            for picture in track(each_frame(motion, size, body), "Rendering", len(motion)):
                encoder.stdin.write(picture.tobytes())
        if encoder.wait():
            raise OSError(f"ffmpeg could not write {path}: {' '.join(log.read_text().split())}")


def _ffmpeg() -> str:
    try:
        import imageio_ffmpeg
    except ImportError:
        raise InputError("MP4 needs the video extra: pip install imageio-ffmpeg.") from None
    return str(imageio_ffmpeg.get_ffmpeg_exe())
