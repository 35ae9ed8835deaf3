"""`kinesica refine`: a page on which people tune a gesture generator, or rank several."""

import signal

from omegaconf import DictConfig, ListConfig

from kinesica.base.files import refuse_overwrite
from kinesica.loading import load, model_path
from kinesica.rating.poll import Poll
from kinesica.rating.ranking import Ranking
from kinesica.rating.study import Study
from kinesica.rating.web.schedule import Schedule
from kinesica.rating.web.server import serve
from kinesica.runs.result import MODEL_FILE


def main(config: DictConfig) -> None:
    schedule = Schedule(config.votes, config.blind, config.check_every)
    with _open(config) as poll:

        def announce(link: str) -> None:
            if answers := len(poll.ledger.answers()):
                print(f"Resuming the study in {poll.folder}, which has {answers} answers.")
            print(f"Vote at {link}\nEvery vote is saved at once. Ctrl-C stops.", flush=True)

        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            serve(poll, schedule, str(config.host), config.port, announce)
        finally:
            signal.signal(signal.SIGTERM, previous)
        with poll.lock:
            print("", *_summary(poll), f"Wrote {poll.save()}", sep="\n")


def _open(config: DictConfig) -> Poll:
    models, speech, folder = _paths(config.model), _paths(config.input), str(config.study)
    refuse_overwrite(f"{folder}/{MODEL_FILE}", *map(model_path, models))
    generators = {model: load(model, kind="gesture") for model in models}
    if len(models) == 1:
        return Study(
            generators[models[0]], speech, folder, config.seed, config.tuner, config.seconds
        )
    return Ranking(generators, speech, folder, config.seed, config.seconds)


def _paths(value: object) -> list[str]:
    return list(map(str, value if isinstance(value, ListConfig) else [value]))


def _summary(poll: Poll) -> list[str]:
    lines = [f"{len(poll.counted())} votes count."]
    if isinstance(poll, Ranking):
        for name, elo in poll.scores().items():
            lines.append(f"  {elo.value:+5.0f} Elo ({elo.low:+.0f} to {elo.high:+.0f})  {name}")
    if isinstance(poll, Study):
        lines += [f"  {change}" for change in poll.learned()]
        if won := poll.blind_test():
            lines.append(
                f"The tuned model won {won.value:.0%} of {won.votes} blind duels "
                f"(95% interval {won.low:.0%} to {won.high:.0%})."
            )
    return lines
