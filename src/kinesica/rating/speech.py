"""The speech of a study, cut into clips. The last quarter is kept for the blind test."""

import logging
import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinesica.base.arguments import real_number
from kinesica.base.errors import InputError
from kinesica.base.files import PathLike, checksum, require_file
from kinesica.base.progress import track
from kinesica.gesture.data.audio import AUDIO_SUFFIXES, RECORDER_SUFFIXES, Audio, read_audio
from kinesica.gesture.data.pairing import find_speech
from kinesica.gesture.data.prosody import FPS, read_prosody
from kinesica.gesture.tuning.clips import LEAD_IN, Clips, cut, spoken_places, spread_evenly

SHORTEST, LONGEST = 4, 8  # seconds in a clip
USUAL_SECONDS = 5.0
MOST_CLIPS = 128
PEAK = 0.7  # of a clip's sound, as a share of full scale

Sources = PathLike | Iterable[PathLike]

log = logging.getLogger(__name__)


class SpeechClips:
    """Clips of about `seconds` from audio files, or folders of them.

    The first `voting` clips are for votes, and the others are `unheard`. A study that resumes
    gives the checksums of the files that it `began_with`.
    """

    def __init__(self, sources: Sources, seconds: float, began_with: Collection[str] = ()) -> None:
        real_number(seconds, "seconds", least=SHORTEST, most=LONGEST)
        # Files are known by their content: a study survives their moving, and a copy of a
        # recording cannot put heard speech into the blind test.
        by_content = dict(sorted((checksum(file), file) for file in _files(sources)))
        # 0.1.0 passed over a folder's recorder files, so its studies must resume without them.
        added = [file for content, file in by_content.items() if content not in began_with]
        if len(added) < len(by_content) and all(
            f.suffix.lower() in RECORDER_SUFFIXES for f in added
        ):
            by_content = {
                content: file for content, file in by_content.items() if file not in added
            }
        self.files = list(by_content.values())
        recordings = [read_prosody(file) for file in track(self.files, "Reading speech")]
        self.frames = round(seconds * FPS)
        places, short = (spoken_places(recordings, n) for n in (self.frames, SHORTEST * FPS))
        if len(short) > 2 * len(places):
            log.warning("Clips last %d s: most recordings are too short for %g.", SHORTEST, seconds)
            self.frames, places = SHORTEST * FPS, short
        self.places = spread_evenly(places, MOST_CLIPS)
        if not self.places:
            raise InputError(f"{sources}: no recording has {SHORTEST} s of speech in a row.")
        self.clips = Clips(cut(recordings, self.places, self.frames, LEAD_IN))
        self.voting = max(1, 3 * len(self.places) // 4)
        self.unheard = range(self.voting, len(self.places))
        self.identity = {"files": list(by_content), "clips": self.places}

    @property
    def seconds(self) -> float:
        """How long a clip lasts."""
        return self.frames / FPS

    def needed_for(self, unheard: int) -> float:
        """The seconds of speech that leave so many clips for the blind test."""
        return 4 * unheard * self.seconds

    def locate(self, clip: int) -> tuple[Path, float, float]:
        """A clip's file, and its start and end there in seconds."""
        recording, start = self.places[clip]
        return self.files[recording], start / FPS, (start + self.frames) / FPS

    def audio(self, clip: int) -> Audio:
        """A clip's sound, at a level that is comfortable however it was recorded."""
        audio = read_audio(*self.locate(clip))
        return replace(audio, samples=audio.samples * (PEAK / np.abs(audio.samples).max()))


def _files(sources: Sources) -> list[Path]:
    listed = [*sources] if isinstance(sources, Iterable) and type(sources) is not str else [sources]
    if not all(isinstance(source, str | os.PathLike) for source in listed):
        raise InputError("Speech is a path, or a list of paths, to audio files or folders.")
    files: list[Path] = []
    for path in (Path(source).expanduser().absolute() for source in listed):
        files += find_speech(path) if path.is_dir() else [require_file(path)]
    if not files:
        raise InputError(f"{sources}: no speech found ({', '.join(AUDIO_SUFFIXES)}).")
    return files
