"""`kinesica animate`: gestures for a speech recording."""

from pathlib import Path

from omegaconf import DictConfig

from kinesica.base.errors import InputError
from kinesica.base.files import refuse_overwrite
from kinesica.base.outputs import write_output
from kinesica.gesture.data.audio import read_audio
from kinesica.gesture.data.formats import FORMATS
from kinesica.gesture.data.prosody import read_prosody
from kinesica.loading import load, model_path

_SUFFIXES = (*FORMATS, ".html", ".mp4")


def main(config: DictConfig) -> None:
    speech, output = Path(str(config.input)), Path(str(config.output))
    suffix = output.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"output={output}: the name must end in one of {', '.join(_SUFFIXES)}.")
    if config.size is not None and suffix != ".mp4":
        raise InputError(f"size= is for a video, and output={output} is none.")
    refuse_overwrite(output, speech, model_path(str(config.model)))
    generator = load(str(config.model), kind="gesture")
    prosody = read_prosody(speech)
    motion = generator.animate(prosody, seed=None if config.seed == "speech" else config.seed)

    # The painters are imported only when they are needed, to keep this command quick.
    if suffix == ".html":
        from kinesica.gesture.render.page import write_page

        write_page(motion, read_audio(speech), output, generator.body, title=speech.stem)
    elif suffix == ".mp4":
        from kinesica.gesture.render.video import write_video

        size = {} if config.size is None else {"size": config.size}
        write_video(motion, read_audio(speech), output, generator.body, **size)
    elif output.stem.casefold() == speech.stem.casefold():
        # With its speech, this would pass for a take: it must not replace one, nor be trained on.
        with write_output(output) as temporary:
            motion.save(temporary)
    else:
        motion.save(output)
    print(f"Wrote {motion.duration:.1f} s of gestures to {output}")
    if not prosody.any():
        print(f"No voice was heard in {speech}, so the body rests.")
