"""A line of speech, or a folder of them, to files of animation."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kinesica.base.arguments import flag, real_number, whole_number
from kinesica.base.errors import InputError, unknown
from kinesica.base.files import PathLike, refuse_overwrite, require_file
from kinesica.base.progress import track
from kinesica.gesture.animation.cues import Cue
from kinesica.gesture.animation.export import Export
from kinesica.gesture.animation.workers import map_on_cores
from kinesica.gesture.data.audio import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from kinesica.gesture.data.motion import Motion
from kinesica.gesture.data.pairing import find_files
from kinesica.gesture.data.prosody import read_prosody
from kinesica.gesture.model.controls import check_controls
from kinesica.gesture.model.generator import LONGEST_IDLE, Generator
from kinesica.gesture.model.overlay import checked_cue

IDLE = "idle"  # the name of the idle loop's clip

_Performed = tuple[Motion, bool]  # a line's clip, and whether a voice was heard in it


@dataclass
class Animated:
    """What `animate_lines` wrote."""

    seconds: dict[str, float] = field(default_factory=dict)  # of each clip, by name
    silent: list[Path] = field(default_factory=list)  # lines in which no voice was heard


def animate_lines(
    generator: Generator,
    speech: PathLike | None,
    output: PathLike,
    *,
    character: PathLike | None = None,
    bones: Mapping[str, str] | None = None,
    format: str | None = None,
    seed: int | None = None,
    settle: bool | None = None,
    idle: bool | float | None = None,
    controls: Mapping[str, float] | None = None,
    cues: Iterable[Cue] | Mapping[str, Iterable[Cue]] = (),
    size: int | None = None,
) -> Animated:
    """Animate each line of `speech` and write the clips, as `kinesica animate` does.

    A line that cannot be animated does not stop the others. Once they are written, an `InputError`
    names every such line and its fault.

    Args:
        generator: Makes the gestures.
        speech: A sound file, or a folder of them at any depth. A line is named by its path in the
            folder, without the suffix. With `idle` it may be None, for the idle alone.
        output: A file, whose suffix picks the format, or a folder for a file of each line.
        character: A glTF or VRM file to move. Without one, the generator's skeleton is moved, in
            the mannequin where the format needs a figure.
        bones: The character's bones, where they cannot be found, as in `read_character`.
        format: Of the files in an `output` folder: by default "glb" with a character, or "bvh".
        seed: As in `Generator.animate`.
        settle: Likewise. By default it is set for a folder of speech, or with `idle`.
        idle: Whether to add a clip "idle" that loops and joins the settled ones, or its seconds.
        controls: As in `Generator.animate`.
        cues: Those of a single line, or each line's by its name.
        size: Of a video, in pixels.
    """
    if speech is None and not idle:
        raise InputError("There is nothing to animate: name the speech, or ask for the idle.")
    source = None if speech is None else Path(speech).expanduser()
    lines, in_folder = find_lines(source) if source else {}, bool(source and source.is_dir())
    several = in_folder or bool(lines and idle)
    cued = _by_line(cues, lines, in_folder)
    settle = several if settle is None else flag(settle, "settle")
    _check_direction(controls, seed, idle)
    if idle and IDLE in map(str.casefold, lines):
        raise InputError(f"{source} has a line named '{IDLE}', as the idle loop is: rename it.")
    directed = [checked_cue(cue) for each in cued.values() for cue in each]
    shared = list(filter(None, {character, *(cue.file for cue in directed)}))
    refuse_overwrite(output, *lines.values(), *shared)
    export = Export(output, generator.body, several, format, character, bones, size)
    export.refuse_lost_character([*lines, IDLE])
    for name, file in lines.items():
        refuse_overwrite(export.path(name), file, *shared)
    if idle:
        refuse_overwrite(export.path(IDLE), *shared)
    for cue in directed:
        cue.clip(generator.body)  # a mistyped cue must not cost its line

    animated = Animated()
    if idle:
        loop = generator.idle() if idle is True else generator.idle(idle)
        export.add(IDLE, export.moved(loop), None)
        animated.seconds[IDLE] = loop.duration
    pose = generator.idle_pose() if settle else False

    def perform(name: str) -> _Performed:
        prosody, own = read_prosody(lines[name]), cued.get(name, ())
        motion = generator.animate(prosody, seed, settle=pose, controls=controls, cues=own)
        return export.moved(motion), bool(prosody.any())

    def write(name: str, moved: Motion, voiced: bool) -> None:
        export.add(name, moved, lines[name])
        animated.seconds[name] = moved.duration
        animated.silent += [] if voiced else [lines[name]]

    faults = []
    if in_folder:
        faults = _each_line(lines, perform, write)
    elif source:
        write(source.stem, *perform(source.stem))
    done = len(lines) - len(faults)
    if done or not faults:
        export.finish()
    if faults:
        raise InputError(f"Wrote {done} of {len(lines)} lines to {output}. {' '.join(faults)}")
    return animated


def find_lines(source: Path) -> dict[str, Path]:
    """The speech in `source`, by name. Of namesakes, all but the plainest keep their suffix."""
    if not source.is_dir():
        return {source.stem: require_file(source)}
    suffixes, lines = (*AUDIO_SUFFIXES, *VIDEO_SUFFIXES), {}
    for file in sorted(
        find_files(source, suffixes), key=lambda f: suffixes.index(f.suffix.lower())
    ):
        path = file.relative_to(source).as_posix()
        name = path.removesuffix(file.suffix)
        lines[path if name in lines else name] = file
    if not lines:
        raise InputError(f"{source} holds no speech: no file ends in {', '.join(AUDIO_SUFFIXES)}.")
    return dict(sorted(lines.items()))


def _each_line(
    lines: dict[str, Path],
    perform: Callable[[str], _Performed],
    write: Callable[[str, Motion, bool], None],
) -> list[str]:
    """Perform the `lines`, perhaps side by side, and write them in order. Returns their faults."""

    def attempt(name: str) -> _Performed | str:
        try:
            return perform(name)
        except (InputError, OSError) as fault:
            return str(fault)

    faults = {}
    with map_on_cores(attempt, list(lines)) as results:
        for result, name in zip(track(results, "Animating", len(lines)), lines, strict=True):
            if isinstance(result, str):
                faults[lines[name]] = result
                continue
            try:
                write(name, *result)
            except InputError as fault:
                faults[lines[name]] = str(fault)
    return [fault if str(file) in fault else f"{file}: {fault}" for file, fault in faults.items()]


def _check_direction(
    controls: Mapping[str, float] | None, seed: int | None, idle: bool | float | None
) -> None:
    """Refuse at once what would otherwise be refused for every line."""
    check_controls({} if controls is None else controls)
    if seed is not None:
        whole_number(seed, "seed", least=0)
    if idle and idle is not True:
        real_number(idle, "idle", least=1, most=LONGEST_IDLE)


def _by_line(
    cues: Iterable[Cue] | Mapping[str, Iterable[Cue]], lines: dict[str, Path], in_folder: bool
) -> dict[str, list[Cue]]:
    if not isinstance(cues, Mapping):
        if (listed := list(cues)) and (in_folder or not lines):
            raise InputError("Give the cues by line, such as {'hello': [cue]}.")
        return dict.fromkeys(lines, listed)
    names = {name + file.suffix: name for name, file in lines.items()} | {n: n for n in lines}
    cued: dict[str, list[Cue]] = defaultdict(list)
    for name, each in cues.items():
        if name not in names:
            raise unknown("line", str(name), lines)
        cued[names[name]] += each
    return cued
