"""`kinesica animate`: gestures for a line of speech, or for a folder of lines."""

from pathlib import Path

from omegaconf import DictConfig

from kinesica.base.errors import InputError
from kinesica.base.files import refuse_overwrite
from kinesica.commands.composition import resolved
from kinesica.gesture.animation.cue_sheet import parse_cues
from kinesica.gesture.animation.lines import animate_lines
from kinesica.loading import SHIPPED, load, model_path


def main(config: DictConfig) -> None:
    if config.input is None and not config.idle:
        raise InputError("input= is required.")
    settings = resolved(config)
    model, speech, output = (settings.pop(key) for key in ("model", "input", "output"))
    model, output = SHIPPED["speaker"] if model is None else str(model), str(output)
    speech = None if speech is None else str(speech)
    refuse_overwrite(output, model_path(model))
    in_folder = speech is not None and Path(speech).expanduser().is_dir()
    settings["cues"] = parse_cues(settings["cues"], by_line=in_folder)
    settings["character"] = settings["character"] and str(settings["character"])
    if settings["seed"] == "speech":
        settings["seed"] = None
    animated = animate_lines(load(model, kind="gesture"), speech, output, **settings)

    clips = f" in {len(animated.seconds)} clips" if len(animated.seconds) > 1 else ""
    print(f"Wrote {sum(animated.seconds.values()):.1f} s of gestures{clips} to {output}")
    for file in animated.silent:
        print(f"No voice was heard in {file}, so the body rests.")
