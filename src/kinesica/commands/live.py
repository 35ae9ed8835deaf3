"""`kinesica live`: a character in another program gestures to speech as it arrives."""

import sys
import time
from contextlib import ExitStack, suppress
from io import BufferedReader
from pathlib import Path
from typing import Any, cast

from omegaconf import DictConfig

from kinesica.base.errors import InputError
from kinesica.base.files import require_file
from kinesica.commands.composition import given
from kinesica.commands.tool import sigterm_as_ctrl_c
from kinesica.gesture.character.character import read_character
from kinesica.gesture.character.live import Live
from kinesica.gesture.data.pipe import read_pipe
from kinesica.loading import load

STANDARD_INPUT = Path("-")


def main(config: DictConfig) -> None:
    source = Path(str(config.input))
    raw = given(config, "rate", "channels", "format")
    if raw and "rate" not in raw:
        raise InputError(f"{next(iter(raw))}= is for raw samples: state their rate= too.")
    if source == STANDARD_INPUT and sys.stdin.isatty():
        raise InputError("input=- reads standard input, which is a terminal: pipe sound into it.")
    piped = source == STANDARD_INPUT or source.is_fifo()
    if not piped:
        require_file(source)
    if config.bones and config.character is None:
        raise InputError("bones= names the joints of a character=, and there is none.")
    generator = load(None if config.model is None else str(config.model), kind="gesture")
    character = config.character and read_character(str(config.character), config.bones or None)
    settings = given(config, "host", "port", "seed", "controls")

    with (
        sigterm_as_ctrl_c(),
        suppress(KeyboardInterrupt),  # the usual way to stop
        Live(generator, character, **settings) as live,
    ):
        print(f"Sending poses to {live.address} by the VMC protocol. Ctrl-C stops.", flush=True)
        if piped or raw:
            _listen(live, source, raw, config.stay)
        else:
            live.say(source)
        while config.stay:
            time.sleep(1)


def _listen(live: Live, source: Path, raw: dict[str, Any], stay: bool) -> None:
    """Pass on the sound in a pipe, until its last writer closes it."""
    with ExitStack() as files:
        pipe = sys.stdin.buffer
        if source != STANDARD_INPUT:
            pipe = files.enter_context(source.open("rb"))
            if stay and source.is_fifo():  # with us as a writer, it stays open between the others
                files.enter_context(source.open("wb"))
        for piece in read_pipe(cast(BufferedReader, pipe), **raw):
            live.say(piece)
